import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.api import Comparator, Training, Transform
from biofw.components.place import Place
from biofw.components.resolving import resolve_method

DRAWN = {"identification": {"enrol": 1, "test_subjects": 10}}
IDENTITIES = {"verification": {"folds": 5, "supervision": "identities"}}
SEEN = []


@dataclass
class Keep(Transform):
    column: int

    def apply(self, features):
        return features[:, [self.column]]


def searching(*values):
    return {"transform": {"search": [Keep(each) for each in values]}, "comparator": "euclidean"}


def informative(column, samples):
    """Make one column tell the subjects apart, and the others noise."""
    rng = np.random.default_rng(column)
    return [
        replace(s, features=np.where(np.arange(3) == column, s.features[0], rng.standard_normal(3)))
        for s in samples
    ]


@pytest.mark.parametrize("protocol", [toys.VERIFICATION, IDENTITIES, DRAWN])
def test_a_search_finds_the_setting_that_generalises(protocol):
    result = toys.run(searching(0, 1, 2), informative(1, toys.clusters(60, noise=0.01)), protocol)
    assert {fold["search"] for fold in result.reports} == {'transform={"Keep": {"column": 1}}'}
    assert result.uses.supervision != "none"


def test_a_search_never_sees_the_test_fold():
    samples = toys.clusters(60, noise=0.01)
    protocol = {"identification": {"train": {"camera": "train"}, "enrol": 1}}
    train = [replace(each, camera="train") for each in informative(0, samples[:120])]
    result = toys.run(searching(0, 1), train + informative(1, samples[120:]), protocol)
    assert '"column": 0' in result.reports[0]["search"]
    assert result.metrics["rank1"].mean < 0.2


@dataclass
class Watches(Comparator):
    supervision = "identities"
    setting: int = 0

    def fit(self, rows, training):
        self.seen_ = set(rows.features[:, 0].round())

    def embed(self, rows):
        SEEN.append((len(self.seen_), self.seen_ & set(rows.features[:, 0].round())))
        return rows.features

    def score_block(self, probes, gallery):
        return probes @ gallery.T


def test_inner_folds_share_no_subject_and_the_winner_is_fitted_on_all():
    SEEN.clear()
    samples = [
        replace(s, features=np.array([int(s.subject[1:]), at]))
        for at, s in enumerate(toys.clusters())
    ]
    toys.run(
        {"comparator": {"search": [Watches(0), Watches(1)]}, "search": {"folds": 2}}, samples, DRAWN
    )
    assert [size < 20 for size, _ in SEEN[:5]] == [True] * 4 + [False]
    assert not any(shared for _, shared in SEEN)


def test_several_searched_values_make_a_grid_whose_winner_keeps_its_own_threshold(tmp_path):
    pcca = {"dimension": {"search": [1, 8]}, "steps": 3, "beta": {"search": [1, 3]}}
    result = toys.run({"comparator": {"pcca": pcca}}, toys.clusters(), out=tmp_path)
    assert len(result.settings["candidates"]) == 4
    assert all(fold["search"].startswith("dimension=8, beta=") for fold in result.reports)
    assert result.outcomes[0].threshold == -1
    assert biofw.load(result.folder).reports == result.reports
    assert resolve_method(result.settings, Place()).written() == result.settings


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"comparator": {"pcca": {"beta": {"search": 3}}}}, "needs a list of values"),
        ({"comparator": {"pcca": {"beta": {"sweep": [1, 1]}}}}, "one value twice"),
        ({"comparator": {"pcca": {"beta": {"search": [1, -1]}}}}, "'beta'.*greater than 0"),
        ({"comparator": "cosine", "search": {"folds": 2}}, "nothing is searched"),
        ({**searching(0, 1), "search": {"metric": "map"}}, "learns from identities"),
        (
            {"comparator": {"pcca": {"beta": {"sweep": [1]}, "steps": {"sweep": [1]}}}},
            "one parameter",
        ),
        (
            {
                "comparator": {
                    "pcca": {name: {"search": [*range(1, 30)]} for name in ("beta", "steps")}
                }
            },
            "841 combinations, and the limit is 500",
        ),
    ],
)
def test_a_wrong_search_or_sweep_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        toys.run(method, toys.clusters())


def test_a_sweep_gives_each_values_own_result_and_a_plot(cli):
    Path("p.yaml").write_text(
        "dataset: {synthetic-faces: {subjects: 20}}\nprotocol: verification\nmethods:\n"
        "  m: {descriptor: {lbp: {radius: {sweep: [1, 2.5]}}}, comparator: cosine}\n"
        "  plain: {descriptor: {lbp: {radius: 2.5}}, comparator: cosine}\n"
    )
    status, out, err = cli("run", "p.yaml", "--json", "--jobs", 1)
    first, second, plain = json.loads(out)["results"]
    assert (status, first["method"], second["sweep"]["value"]) == (0, "m[radius=1]", 2.5)
    assert second["metrics"] == plain["metrics"] != first["metrics"]
    assert str(next(Path("results/p").glob("sweep-radius-*.png"))) in err


def test_pairs_drawn_per_fold_stay_within_it_and_are_counted():
    @dataclass
    class Keeps(Comparator):
        supervision = "pairs"
        threshold = 0

        def fit(self, rows, training):
            assert np.equal(*training.groups[training.pairs].T).all()

        def score_block(self, probes, gallery):
            return probes @ gallery.T

    for per_fold, counts in {50: (100, 100), 200: (144, 656)}.items():
        method = {"comparator": Keeps(), "pairs": {"per_fold": per_fold}}
        report = toys.run(method, toys.clusters(), IDENTITIES).reports[0]
        assert (report["mated_pairs"], report["non_mated_pairs"]) == counts


@pytest.mark.parametrize("rows", [[False, True, True, True], [3, 1, 2]])
def test_taking_rows_by_mask_or_in_any_order_keeps_each_pairs_members(rows):
    training = Training(
        pairs=np.array([[0, 1], [2, 3]]), mated=np.array([True, False]), subjects=np.arange(4)
    )
    taken = training.take(np.array(rows))
    assert (taken.subjects[taken.pairs].tolist(), taken.mated.tolist()) == ([[2, 3]], [False])


def test_a_searched_component_may_hold_a_search():
    choices = ["cosine", {"pcca": {"steps": {"search": [1, 2]}}}]
    result = toys.run({"comparator": {"search": choices}}, toys.clusters(), IDENTITIES)
    assert len(result.settings["candidates"]) == 3


def test_a_sweeps_points_are_never_ranked(tmp_path):
    methods = {"plain": {"comparator": "cosine"}, "swept": {"comparator": {"sweep": ["euclidean"]}}}
    toys.run_all(methods, toys.clusters(), out=tmp_path / "out")
    (board,) = biofw.leaderboard(tmp_path / "out").boards
    assert (list(board.standing.ranks), board.apart[0].beyond_protocol) == (["plain"], ["sweep"])
