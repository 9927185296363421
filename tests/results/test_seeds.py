"""Results that differ only in their seed are one entry."""

import csv
import io
import json
import linecache
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.api import Transform
from biofw.results.seeds import seeds_of

SAMPLES = toys.clusters(40, noise=0.8, dimension=16)


@dataclass
class Projection(Transform):
    """A random projection, which some seeds draw better than others."""

    count: int
    edited = 0

    def fit(self, features, training):
        rng = np.random.default_rng([training.seed, self.edited])
        self.matrix_ = rng.standard_normal((features.shape[1], self.count))

    def apply(self, features):
        return features @ self.matrix_


def projected(count):
    return {"transform": Projection(count), "comparator": "euclidean"}


METHODS = {"random": projected(4), "plain": {"comparator": "euclidean"}}


def run(methods=METHODS, protocol=toys.VERIFICATION, **options):
    return toys.run_all(methods, SAMPLES, protocol, **{"out": "out", **options})


def entries(*sources, **options):
    (board,) = biofw.leaderboard(*sources, **options).boards
    return {result.method: result for result in board.results}


def test_seeds_give_one_row_however_they_were_run(cli):
    together = run(seeds="0-2", metrics=["d-prime"])
    apart = [run(seed=seed, out=f"apart/{seed}")["random"] for seed in (2, 0, 1, 0)]
    eers = [result.metrics["eer"].mean for result in (apart[1], apart[2], apart[0])]
    assert [result.method for result in together.results] == ["random", "plain"]
    boards = [
        entries(*sources) for sources in (["out"], ["apart"], ["out", "apart", *together.results])
    ]
    for entry in (together["random"], *(board["random"] for board in boards)):
        eer = entry.metrics["eer"]
        assert (eer.mean, eer.seed_sd) == pytest.approx((np.mean(eers), np.std(eers, ddof=1)))
        assert eer.interval == together["random"].metrics["eer"].interval
    assert together["random"].metrics["d-prime"].seed_sd > 0
    document, single = together.to_json()["results"][0], apart[0].to_json()
    assert document["seeds"] == [0, 1, 2] and document["metrics"]["eer"]["seeds"] == eers
    assert single.keys() <= document.keys()
    for name, value in single["metrics"]["accuracy"].items():
        assert np.shape(document["metrics"]["accuracy"][name]) == np.shape(value)
    spread = f"(sd {100 * np.std(eers, ddof=1):.2f})"
    assert spread in str(together) and "3 seeds (0-2)" in str(together)
    for command in (["leaderboard", "--metric", "eer"], ["table", "--column", "toy:eer"]):
        assert spread in cli(*command, "apart")[1]
        rows = list(csv.DictReader(io.StringIO(cli(*command, "apart", "--format", "csv")[1])))
        assert len(rows) == 2 and any(name.endswith("seed_sd") for name in rows[0])


def test_a_method_that_ignores_its_seed_keeps_its_interval_and_its_test():
    methods = {name: {"comparator": name} for name in ("cosine", "euclidean")}
    once, thrice = (run(methods, toys.ONE_SHOT, seeds=seeds).results for seeds in ([0], range(3)))
    assert thrice[0].metrics["rank1"].interval == once[0].metrics["rank1"].interval
    assert biofw.compare(*thrice).differences == biofw.compare(*once).differences


def test_a_lucky_seed_does_not_win():
    lucky = run({"random": projected(4)}, seeds=range(6))["random"]
    rates = [each.metrics["auc"].mean for each in lucky.runs]
    steady = run({"steady": projected(4)}, seed=int(np.argsort(rates)[-2]))["steady"]
    steady = steady.metrics["auc"].mean
    assert np.mean(rates) < steady < max(rates)
    assert list(entries("out", metric="auc")) == ["steady", "random"]


def test_conditions_and_other_metrics_are_means_over_the_seeds_too():
    runs = run({"random": projected(4)}, seeds=[3, 7])["random"].runs
    name = "tar@far=0.1/a"
    own = [each.split_by(["camera"]).with_metrics([name]).metrics[name].mean for each in runs]
    entry = entries("out", metric=name, by=["camera"])["random"]
    assert entry.metrics[name].mean == pytest.approx(np.mean(own))


def test_tallied_and_whole_seeds_are_joined():
    def joined(out, limits):
        for seed, limit in enumerate(limits):
            protocol = {"all-pairs": {"folds": 2}}
            result = run({"m": projected(4)}, protocol, seed=seed, out=out, max_scores=limit)["m"]
            assert result.tallied == bool(limit)
        return entries(out, metric="tar@far=0.05")["m"].metrics["tar@far=0.05"]

    mixed, whole = joined("mixed", [None, 10]), joined("whole", [None, None])
    assert (mixed.mean, *mixed.interval) == pytest.approx((whole.mean, *whole.interval))


def test_other_settings_and_other_splits_are_not_joined():
    run({"random": projected(4)}, seed=0)
    run({"random": projected(5)}, seed=1)
    assert [len(entry.runs) for entry in entries("out").values()] == [1, 1]
    run({"random": projected(4)}, {"verification": {"folds": 2, "seed": 1}}, seed=2)
    boards = biofw.leaderboard("out").boards
    assert sorted(len(board.results) for board in boards) == [1, 2]


def test_seeds_that_are_run_again_after_an_edit_make_a_second_entry(monkeypatch):
    before = run({"random": projected(4)}, seeds="0-2")["random"]
    monkeypatch.setattr(Projection, "edited", 1)
    after = run({"random": projected(4)}, seeds="1-2")["random"]
    found = {len(entry.runs): entry.metrics["eer"].mean for entry in entries("out").values()}
    assert found == {3: before.metrics["eer"].mean, 2: after.metrics["eer"].mean}
    assert len(biofw.table("out", columns="toy:eer").methods) == 2


def test_two_files_of_embeddings_with_one_name_are_not_seeds_of_one_method():
    ids, rows = [each.id for each in SAMPLES], np.array([each.features for each in SAMPLES])
    eers = {}
    for seed, count in enumerate([16, 3, 16]):
        file = Path(f"{seed}/model.npz")
        file.parent.mkdir()
        if seed == 2:
            shutil.copy("0/model.npz", file)
        else:
            np.savez(file, ids=ids, features=rows[:, :count])
        result = run({"m": {"features": file, "comparator": "cosine"}}, seed=seed)["m"]
        eers[count] = result.metrics["eer"].mean
    found = {len(entry.runs): entry.metrics["eer"].mean for entry in entries("out").values()}
    assert found == {2: eers[16], 1: eers[3]}
    for report in (biofw.leaderboard("out"), biofw.table("out")):
        assert str(report).count("every seed had the same embeddings") == 1


def edited_projection(source):
    Path("script.py").write_text(
        f"from {__name__} import Projection\nclass Mine(Projection):\n    {source}\n"
    )
    linecache.clearcache()
    module = sys.modules["script"]
    exec(compile(Path("script.py").read_text(), module.__file__, "exec"), vars(module))
    return {"m": {"transform": module.Mine(4), "comparator": "euclidean"}}


def test_seeds_of_other_code_are_not_joined_unless_the_edit_moved_nothing(monkeypatch):
    monkeypatch.setitem(sys.modules, "script", ModuleType("script"))
    sys.modules["script"].__file__ = str(Path("script.py").resolve())
    for source, seeds in [("edited = 0", "2-3"), ("edited = 1", "0-1"), ("edited = 0", "4")]:
        run(edited_projection(source), seeds=seeds)
    run(edited_projection("edited = 1  # A comment."), seeds="0")
    found = [[each.seed for each in entry.runs] for entry in entries("out").values()]
    assert sorted(found) == [[0, 1], [2, 3, 4]]


def test_compare_takes_a_folder_of_seeds(cli):
    run({"m": projected(16)}, seeds="0-2", out="old")
    run({"m": projected(2)}, seeds="0-2", out="new")
    run({"m": projected(2)}, out="single")
    status, out, _ = cli("compare", "old", "new", "--fail-if-worse")
    assert status == 1 and "subjects and seeds" in out
    assert cli("compare", "single", "old", "--fail-if-worse")[0] == 0
    assert json.loads(cli("compare", "old", "old", "--json")[1])["winner"] is None


def test_one_failed_seed_fails_its_method(monkeypatch):
    fit = Projection.fit

    def diverging(self, features, training):
        if Path("out/toy").exists():
            raise ValueError("diverged")
        fit(self, features, training)

    monkeypatch.setattr(Projection, "fit", diverging)
    (failed,) = run({"random": projected(4)}, seeds="0-1").failed
    assert "diverged" in failed.error and "only with the seeds 0" in failed.error


def test_data_that_changes_between_seeds_is_refused(monkeypatch):
    draws = iter(range(99))
    read = lambda self, folder: biofw.api.Listing(toys.clusters(seed=next(draws)))  # noqa: E731
    monkeypatch.setattr(toys.Given, "read", read)
    with pytest.raises(InputError, match="from one seed to the next"):
        run({"plain": METHODS["plain"]}, seeds="0-1")


def test_the_command_takes_seeds(cli):
    Path("toy.yaml").write_text(
        json.dumps(
            {
                "name": "toy",
                "dataset": toys.FACES,
                "protocol": toys.VERIFICATION,
                "methods": {"m": toys.PIXELS},
            }
        )
    )
    status, out, _ = cli("run", "toy.yaml", "--seeds", "3, 0", "--jobs", 1, "--json")
    assert status == 0 and [each["seeds"] for each in json.loads(out)["results"]] == [[0, 3]]


@pytest.mark.parametrize(
    "given", ["", "4-0", "-1", "0-4,", "a", "1.5", "0-99999999999", 5, [], [-1], [0.5]]
)
def test_wrong_seeds_are_refused(given):
    with pytest.raises(InputError, match="such as 0-4 or 0,3,7"):
        seeds_of(given)
