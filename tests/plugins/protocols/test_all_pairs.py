import json
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.metrics import roc

EUCLIDEAN = {"comparator": "euclidean"}
PROTOCOL = {"all-pairs": {"fmr": [0.01]}}


def curve_of(pairs):
    scores = np.array([-np.linalg.norm(a.features - b.features) for a, b in pairs])
    mated = np.array([a.subject == b.subject for a, b in pairs])
    return roc(scores[mated], scores[~mated])


def check(result, pairs):
    curve = curve_of(pairs)
    expected = {"fnmr@fmr=0.01": curve.at_fmr(0.01).fnmr, "eer": curve.eer, "auc": curve.auc}
    assert {name: each.mean for name, each in result.metrics.items()} == pytest.approx(expected)
    assert result.counts["comparisons"] == len(pairs)


def test_each_two_samples_are_compared_once_and_none_with_itself():
    samples = toys.clusters(noise=0.8)
    check(toys.run(EUCLIDEAN, samples, PROTOCOL), list(combinations(samples, 2)))


def test_roles_set_the_training_set_and_the_two_sides():
    samples = toys.clusters(noise=0.8)
    roles = ["train"] * 20 + ["probe", "gallery"] * 50
    samples = [replace(each, role=role) for each, role in zip(samples, roles, strict=True)]
    result = toys.run(EUCLIDEAN, samples, PROTOCOL)
    check(result, list(product(samples[20::2], samples[21::2])))
    assert result.experiment.folds[0].train.tolist() == list(range(20))


def test_folds_test_every_sample_once_and_train_on_the_rest():
    result = toys.run({"comparator": "pcca"}, toys.clusters(), {"all-pairs": {"folds": 3}})
    folds = result.experiment.folds
    assert sorted(np.concatenate([fold.test.probes for fold in folds])) == list(range(120))
    assert [len(fold.train) for fold in folds] == [80] * 3 and result.metrics["auc"].mean > 0.9


def test_a_copy_of_a_sample_is_refused_since_it_would_be_a_perfect_match():
    samples = toys.clusters()
    with pytest.raises(InputError, match="are the same image"):
        toys.run(EUCLIDEAN, [*samples, replace(samples[0], id="copy")], PROTOCOL)


@pytest.mark.parametrize(
    ("samples", "settings", "message"),
    [
        (toys.clusters(each=1), {}, "must share a subject"),
        (toys.clusters(1), {}, "needs two subjects"),
        (toys.clusters(4), {"folds": 4}, "Set 'folds' to a lower number"),
    ],
)
def test_a_test_without_both_kinds_of_pair_is_refused(samples, settings, message):
    with pytest.raises(InputError, match=message):
        toys.run(EUCLIDEAN, samples, {"all-pairs": settings})


def test_exported_scores_give_the_runs_figures(cli):
    result = toys.run(EUCLIDEAN, toys.clusters(noise=0.8), PROTOCOL, out="out")
    assert cli("export", result.folder, "--out", "scores.csv")[0] == 0
    (found,) = json.loads(cli("metrics", "scores.csv", "--json")[1])["results"]
    for name, figure in result.metrics.items():
        assert found["metrics"][name]["mean"] == pytest.approx(figure.mean)


def test_a_condition_has_the_pairs_with_either_sample_in_it():
    samples = toys.clusters(noise=0.8)
    pairs = [(a, b) for a, b in combinations(samples, 2) if "b" in (a.camera, b.camera)]
    result = toys.run(EUCLIDEAN, samples, PROTOCOL, by=["camera"])
    assert result.metrics["eer/b"].mean == pytest.approx(curve_of(pairs).eer)


def test_a_tally_takes_on_the_conditions_of_a_result_that_it_stands_beside():
    samples = toys.clusters(noise=0.8)
    whole = toys.run(EUCLIDEAN, samples, PROTOCOL, by=["camera"])
    tallied = toys.run({"comparator": "cosine"}, samples, PROTOCOL, max_scores=0)
    assert list(biofw.compare(whole, tallied).differences) == list(whole.metrics)
    assert len(biofw.leaderboard(whole, tallied).boards[0].results) == 2


def test_mated_scores_past_the_budget_are_refused():
    with pytest.raises(InputError, match="2,880,000 mated scores"):
        toys.run(EUCLIDEAN, toys.clusters(2, 1200), PROTOCOL, memory="500MB")
