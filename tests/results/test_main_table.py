"""`biofw table`: methods as rows, and boards as columns."""

import csv
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.api import Transform

SAMPLES = toys.clusters(60, noise=0.8, dimension=24)
ODD = "=a_b & 5% <i>|"


@dataclass
class Leading(Transform):
    count: int
    outside_data: bool = False

    def apply(self, features):
        return features[:, : self.count]


def run(name, protocol, counts, outsider=None, samples=SAMPLES, more=None):
    methods = {
        method: {"transform": Leading(count, method == outsider), "comparator": "euclidean"}
        for method, count in counts.items()
    }
    file = {"name": name, "dataset": toys.Given(samples), "protocol": protocol}
    return biofw.run({**file, "methods": methods | (more or {})}, jobs=1, out="out")


@pytest.fixture
def runs():
    counts = {"weak": 1, "strong": 16, ODD: 15, "outsider": 24}
    return (
        run("pairs", toys.VERIFICATION, counts, "outsider"),
        run("v2:search", toys.ONE_SHOT, {"weak": 1, "strong": 16, "outsider": 24}),
    )


def test_each_column_is_its_own_leaderboard(runs, cli):
    columns = ["pairs:eer", "v2:search", "pairs:tar@far=1e-1"]
    table = json.loads(cli("table", "out", "--json", *(f"--column={it}" for it in columns))[1])
    assert [(column["name"], column["lower_is_better"]) for column in table["columns"]] == [
        ("pairs:eer", True),
        ("v2:search:rank1", False),
        ("pairs:tar@far=0.1", False),
    ]
    rows = {row["method"]: row["cells"] for row in table["rows"]}
    assert list(rows) == ["strong", ODD, "weak", "outsider"] and rows[ODD][1] is None
    assert [cells[0]["level_with_best"] for cells in rows.values()] == [True, True, False, None]
    for index, (column, run) in enumerate(zip(table["columns"], [*runs, runs[0]], strict=True)):
        (board,) = biofw.leaderboard(*run.results, metric=column["metric"]).to_json()["boards"]
        for entry in board["results"] + board["apart"]:
            cell = rows[entry["method"]][index]
            assert cell["mean"] == entry["metrics"][column["metric"]]["mean"]
            assert all(cell[key] == entry[key] for key in ("rank", "level_with_best", "uses"))


def test_every_format_has_the_marks_and_keeps_names_as_text(runs, cli, monkeypatch):
    def lines(form):
        return cli("table", "out", "--format", form)[1].splitlines()

    header, *rows = csv.reader(io.StringIO("\n".join(lines("csv"))))
    assert header[:3] == ["method", "pairs:accuracy", "v2:search:rank1"]
    assert rows[1][0] == f"'{ODD}" and rows[1][2] == ""
    assert float(rows[0][1]) == runs[0]["strong"].metrics["accuracy"].mean
    _, pairs, search = next(line for line in lines("markdown") if "outsider" in line).split(" | ")
    assert pairs.endswith("†‡") and "*" not in pairs and search.startswith("**")
    latex = next(line for line in lines("latex") if "a\\_b" in line)
    assert latex.startswith(r"=a\_b \& 5\% \textless{}") and latex.endswith(r"}* &  \\")
    monkeypatch.setattr("biofw.reports.page.board_plots", lambda board: {})  # They are slow.
    assert cli("table", "out", "--html", "page.html")[0] == 0
    page = Path("page.html").read_text()
    assert "pairs accuracy ↑" in page and "<i>" not in page
    assert cli("table", "out")[1].strip() == str(biofw.table("out")).strip()


def test_supplied_embeddings_are_marked_at_the_name(cli):
    np.savez("net.npz", ids=[s.id for s in SAMPLES], features=[s.features for s in SAMPLES])
    net = {"features": "net.npz", "pretrained": False, "comparator": "cosine"}
    run("pairs", toys.VERIFICATION, {}, more={"net": net})
    out = cli("table", "out")[1]
    assert "net §" in out and "§ Computed elsewhere" in out and "†" not in out


def test_a_name_with_two_boards_is_an_error_and_a_fingerprint_chooses(cli):
    first = run("pairs", toys.VERIFICATION, {"one": 4})
    run("pairs", {"verification": {"folds": 3}}, {"other": 4})
    for arguments in ([], ["--column", "pairs:eer"]):
        status, _, err = cli("table", "out", *arguments)
        assert (
            status == 2
            and "2 boards" in err
            and "differ in trials" in err
            and first.fingerprint[:12] in err
        )
    assert biofw.table("out", columns=f"{first.fingerprint[:8]}:eer").methods == ["one"]


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("pair:eer", "Did you mean 'pairs'"),
        ("eer", "PROTOCOL:METRIC"),
        ("pairs:err", "Did you mean 'eer'"),
        ("pairs:rank1", "it needs searches"),
        ("pairs:tar@far=1e-6", "1,000,000 non-mated"),
    ],
)
def test_a_wrong_column_is_an_error(cli, column, message):
    run("pairs", toys.VERIFICATION, {"one": 4})
    status, out, err = cli("table", "out", "--column", column)
    assert status == 2 and message in err and not out


def test_greek_letters_and_signs_in_a_name_are_set_as_maths(cli):
    run("pairs", toys.VERIFICATION, {"ℓ₂ λ≥1": 4})
    latex = cli("table", "out", "--format", "latex")[1]
    assert r"$\ell$$_2$ $\lambda$$\geq$1 &" in latex and latex.isascii()
