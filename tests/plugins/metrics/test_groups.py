"""Each group's errors against plain loops, from whole scores, tallies and score files."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import biofw
from biofw.api import Block, InputError, Tallying
from biofw.data.label_tables import read_labels
from biofw.metrics import tally_of_whole
from biofw.metrics.tallies.tally_parts import completed, part_of_tally
from biofw.scores.figures import Asked, evaluate
from biofw.scores.reading import read_scores

TARGET = 0.02
AT = f"@fmr={TARGET}"
NAMES = [name + AT for name in ("fmr-ratio", "fnmr-ratio", "garbe", "fdr")]
NAMES += [f"fmr-ratio{AT},over=lowest"]


class People:
    """Three samples each of 45 subjects, in three groups and none. Whole numbers make ties."""

    def __init__(self, folder, roles):
        rng = np.random.default_rng(0)
        self.subjects = rng.permutation(np.arange(45).repeat(3))
        self.groups = np.array(["a"] * 12 + ["b"] * 14 + ["c"] * 16 + [""] * 3)[self.subjects]
        self.poses = rng.choice(["left", "right"], 135)
        self.rows = rng.integers(-2, 3, (45, 6))[self.subjects] + rng.integers(-1, 2, (135, 6))
        self.roles = rng.choice(["probe", "gallery"], 135) if roles else ["test"] * 135
        np.save(folder / "rows.npy", self.rows.astype(np.float32))
        lines = [f"s{at},p{self.subjects[at]},{self.roles[at]}" for at in range(135)]
        (folder / "list.csv").write_text("\n".join(["id,subject,role", *lines]))
        lines = [f"s{at},{self.groups[at]},{self.poses[at]}" for at in range(135)]
        (folder / "labels.csv").write_text("\n".join(["id,kind,pose", *lines[::-1]]))
        self.folder = folder
        self.pairs = [
            (one, other, -float(np.linalg.norm(self.rows[one] - self.rows[other])))
            for one, other in combinations(range(135), 2)
            if not roles or self.roles[one] != self.roles[other]
        ]

    def result(self, tail=None, **options):
        manifest = {"path": self.folder / "list.csv", "features": self.folder / "rows.npy"}
        protocol = {
            "format": 1,
            "name": "people",
            "dataset": {"manifest": {name: str(path) for name, path in manifest.items()}},
            "protocol": {"all-pairs": {"fmr": [TARGET]}},
            "methods": {"it": {"comparator": "euclidean"}},
        }
        result = biofw.run(protocol, jobs=1, **options)["it"]
        if tail is None:
            return result
        (outcome,), subjects = result.outcomes, result.experiment.samples.codes("subject")
        rule = Tallying("pairs", tail=tail)
        tally = tally_of_whole(outcome.scores, outcome.fold.test, subjects, rule)
        return replace(result, outcomes=[replace(outcome, scores=tally)])

    def scores(self, mated, groups=None):
        return np.array(
            [
                score
                for one, other, score in self.pairs
                if (self.subjects[one] == self.subjects[other]) == mated
                and groups in (None, "".join(sorted(self.groups[one] + self.groups[other])))
            ]
        )

    def check(self, card):
        others = self.scores(False)
        levels = np.unique(np.r_[others, self.scores(True)])
        threshold = min(level for level in levels if np.mean(others >= level) <= TARGET)
        fmr = np.array([np.mean(self.scores(False, name * 2) >= threshold) for name in "abc"])
        fnmr = np.array([np.mean(self.scores(True, name * 2) < threshold) for name in "abc"])
        rows = card.tables["groups" + AT].records
        assert [row["group"] for row in rows] == ["a", "b", "c"]
        assert [row["FMR"] for row in rows] == pytest.approx(fmr)
        assert [row["FNMR"] for row in rows] == pytest.approx(fnmr)
        assert [card.metrics[f"fnmr{AT}/{name}"].mean for name in "abc"] == pytest.approx(fnmr)
        counts = [len(self.scores(False, name * 2)) for name in "abc"]
        assert [row["non-mated pairs"] for row in rows] == counts
        across = [np.mean(self.scores(False, names) >= threshold) for names in ("ab", "ac", "bc")]
        found = [row["FMR across"] for row in card.tables["group-pairs" + AT].records]
        assert found == pytest.approx(across)

        def gini(rates):
            gaps = sum(abs(one - other) for one in rates for other in rates)
            return 3 / 2 * gaps / (2 * 3**2 * rates.mean())

        expected = [rates.max() / rates.prod() ** (1 / 3) for rates in (fmr, fnmr)]
        expected += [(gini(fmr) + gini(fnmr)) / 2, 1 - (np.ptp(fmr) + np.ptp(fnmr)) / 2]
        expected += [fmr.max() / fmr.min()]
        assert [card.metrics[name].mean for name in NAMES] == pytest.approx(expected)
        assert f"{NAMES[0]}/a" not in card.metrics
        assert not [name for name in card.metrics if name.endswith("/kind=")]


def by_kind(result):
    return result.with_labels("labels.csv").split_by(["kind", "pose"]).with_metrics(NAMES)


@pytest.mark.parametrize("roles", [False, True])
def test_whole_scores_and_tallies_give_what_plain_loops_do(tmp_path, roles):
    people = People(tmp_path, roles)
    whole, kept, cut = (by_kind(people.result(tail)) for tail in (None, 10_000, 600))
    for result in (whole, kept, cut):
        people.check(result)
    assert kept.to_json()["metrics"] == whole.to_json()["metrics"]
    assert cut.tables == whole.tables
    assert cut.metrics[f"fnmr{AT}/left"].to_json() == whole.metrics[f"fnmr{AT}/left"].to_json()
    assert "--max-scores" in cut.metrics["eer/a"].reason


def test_a_score_file_gives_them_too(tmp_path, cli):
    people = People(tmp_path, False)
    lines = ["probe_subject,reference_subject,probe_kind,reference_kind,score"]
    for *sides, score in people.pairs:
        lines.append(",".join(map(str, [*people.subjects[sides], *people.groups[sides], score])))
    (tmp_path / "scores.csv").write_text("\n".join(lines))
    asked = Asked(fmr=[TARGET], metrics=NAMES)
    people.check(evaluate("file", read_scores("scores.csv", by=["kind"]), asked))
    rows = (f"{each},{kind}\n" for each, kind in zip(people.subjects, people.groups, strict=True))
    (tmp_path / "people.csv").write_text("subject,sort\n" + "".join(rows))
    ways = ["--by=kind"], ["--by=sort", "--labels=people.csv"]
    own, joined = (json.loads(cli("metrics", "scores.csv", "--json", *way)[1]) for way in ways)
    renamed = {n.replace("sort", "kind"): it for n, it in joined["results"][0]["metrics"].items()}
    assert own["results"][0]["metrics"] == renamed


def test_a_groups_tally_is_completed_to_the_one_that_counting_afresh_gives():
    rng, everyone = np.random.default_rng(0), Block(np.arange(60), np.arange(60))
    subjects, scores = rng.integers(15, size=60), rng.integers(30, size=(60, 60)).astype(np.float32)
    scores[rng.random(scores.shape) < 0.1] = np.nan
    rule, members = Tallying("pairs", tail=200), np.flatnonzero(subjects < 9)
    part, own = Block(members, members), scores[np.ix_(members, members)]
    cut = part_of_tally(tally_of_whole(scores, everyone, subjects, rule), everyone, part)
    found, expected = completed(cut, part, own), tally_of_whole(own, part, subjects, rule)
    for name in ("rows", "columns", "scores", "ahead", "tied", "comparisons", "failed"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)


def test_a_threshold_below_the_tally_says_what_to_run(tmp_path):
    result = by_kind(People(tmp_path, False).result(tail=20))
    assert (
        "higher --max-scores" in result.metrics[NAMES[0]].reason
        and "groups" + AT not in result.tables
    )


def test_a_group_with_too_few_pairs_or_no_error_gets_a_bound_or_a_reason(tmp_path):
    result = People(tmp_path, False).result()
    kinds = ["one", "two", "two", *["many"] * 42]
    lines = [f"p{subject},{kind}" for subject, kind in enumerate(kinds)]
    (tmp_path / "labels.csv").write_text("\n".join(["subject,kind", *lines]))
    result = result.with_labels("labels.csv").split_by(["kind"]).with_metrics(NAMES)
    _, one, two = (table := result.tables["groups" + AT]).records
    assert one["FMR"] is None and "No FMR of one: there are no non-mated" in " ".join(table.notes)
    assert two["FMR"] == 0 and two["FMR high"] == 1
    assert "within one there are no non-mated" in result.metrics[NAMES[0]].reason
    verdicts = [row[-1] for row in result.tables["group-pairs" + AT].rows]
    assert verdicts == ["no test", "neither", "no test"]


def test_a_board_joins_labels_and_shows_the_tables_unasked(tmp_path, cli):
    People(tmp_path, False).result(out="results", max_scores=1)
    options = "results", "--labels", "labels.csv", "--by", "kind"
    status, out, _ = cli("leaderboard", *options)
    assert status == 0 and "Errors by kind" in out and "garbe" in out
    (entry,) = json.loads(cli("metrics", *options, "--json")[1])["results"]
    assert entry["tallied"] and len(entry["tables"]["group-pairs" + AT]["rows"]) == 3
    assert "needs --by LABEL" in cli("metrics", "results", "--metric", NAMES[0])[1]


def test_joined_labels_may_be_numbers_as_a_spreadsheet_saves_them(tmp_path):
    result = People(tmp_path, False).result()
    (tmp_path / "more.csv").write_text("ID;Face Size\ns0.jpg;0,25\ns1.jpg;NA\ns1.jpg;NA\n")
    joined = result.with_labels("more.csv")
    assert joined.experiment.samples.label("face_size")[:3].tolist() == ["0.25", None, None]
    assert joined.experiment.fingerprint == result.experiment.fingerprint


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,kind\ns0,a\ns0,b\n", "line 3: 's0' has another kind on line 2"),
        ("id,kind\nx,a\n", "no row for any sample"),
        ("name,kind\ns0,a\n", "needs a header"),
        ("id,subject\ns0,a\n", "has no labels"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(tmp_path, content, message):
    result = People(tmp_path, False).result()
    (tmp_path / "more.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        result.with_labels("more.csv")


def test_an_id_that_may_be_either_of_two_is_refused_in_a_partial_table_too(tmp_path):
    (tmp_path / "more.csv").write_text("id,kind\na.jpg,x\nb.jpg,y\n")
    with pytest.raises(InputError, match=r"may be 'a.png' or 'a.tif'"):
        read_labels("more.csv").rows_of(["a.png", "a.tif", "c.png"])


def test_missing_rows_are_told_once_for_all_results(tmp_path, caplog):
    (tmp_path / "more.csv").write_text("id,kind\na,x\n")
    table = read_labels("more.csv")
    assert [table.rows_of(["b", "a"]).tolist() for _ in range(2)] == [[-1, 0]] * 2
    assert caplog.text.count("no row for 1 sample") == 1


@pytest.mark.parametrize(
    "rows",
    [
        "probe,reference,label,score\n1,1,0,0.2\n1,2,1,0.9\n2,1,1,0.8\n2,2,0,0.3\n3,1,0,0.1",
        "probe,reference,probe_subject,reference_subject,score\n1,2,a,a,0.9\n1,3,b,a,0.2",
    ],
)
def test_labels_are_not_joined_by_an_id_that_names_two_samples(tmp_path, cli, rows):
    (tmp_path / "scores.csv").write_text(rows)
    (tmp_path / "more.csv").write_text("id,kind\n1,x\n2,y\n3,x\n")
    status, _, error = cli("metrics", "scores.csv", "--labels=more.csv", "--by=kind")
    assert status and "give '1' to two samples" in " ".join(error.split())


def test_the_figure_of_lfws_ten_folds_is_that_of_its_table(data):
    folder = data / "lfw-embeddings"
    result = biofw.run("lfw", features=folder / "casia.npz", data=data, jobs=1)["casia"]
    result = result.with_labels(folder / "faces.csv").split_by(["gender"])
    figure = result.with_metrics(["fdr@fmr=0.01"]).metrics["fdr@fmr=0.01"]
    assert (
        figure.pooled and figure.mean == result.tables["group-summary@fmr=0.01"].rows[-1][1].value
    )


def test_all_pairs_of_lfws_faces_by_gender(data):
    folder, name = data / "lfw-embeddings", "fnmr@fmr=0.0001"
    manifest = {"path": str(folder / "faces.csv"), "features": str(folder / "ms1m.npz")}
    protocol = {"format": 1, "name": "faces", "dataset": {"manifest": manifest}}
    protocol["protocol"] = {"all-pairs": {"fmr": [1e-4]}}
    files = [folder / "ms1m.npz", folder / "casia.npz"]
    run = biofw.run(protocol, features=files, by=["gender"], max_scores=1, jobs=1)
    assert run["ms1m"].tallied and run["ms1m"].counts["comparisons"] == 8_101 + 29_640_749
    found = [run[method].metrics[name].mean for method in ("ms1m", "casia")]
    assert found == pytest.approx([0.022343, 0.149735], abs=5e-7)
    rows = run["ms1m"].tables["groups@fmr=0.0001"].records
    assert [row["FMR"] for row in rows] == pytest.approx([3.00e-4, 1.39e-4], abs=5e-7)
    assert [row["FNMR"] for row in rows] == pytest.approx([0.036062, 0.018597], abs=5e-7)
    (across,) = run["ms1m"].tables["group-pairs@fmr=0.0001"].records
    assert across["FMR across"] == pytest.approx(8e-6, abs=5e-7)
