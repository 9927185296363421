"""A target that one fold is too small for is read from all folds together."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys

SAMPLES = toys.clusters(40, noise=0.9, dimension=16)
TAR, COSINE = "tar@far=0.02", {"comparator": "cosine"}


def best_tar(scores, mated, far):
    """Return the highest TAR of any threshold that keeps to a FAR, and that threshold."""
    allowed = [t for t in scores[~np.isnan(scores)] if (scores[~mated] >= t).mean() <= far]
    return (scores[mated] >= min(allowed)).mean(), min(allowed)


def pairs_of(result):
    subjects = result.experiment.samples.codes("subject")
    mated = [fold.test.mated(subjects) for fold in result.experiment.folds]
    return toys.scores(result), np.concatenate(mated)


@pytest.fixture
def listed():
    """A list in uneven folds, with ties, a failed sample and a label that no subjects follow."""
    ids, rows = [each.id for each in SAMPLES], np.array([each.features for each in SAMPLES])
    rows = np.sign(rows)
    rows[5] = 0
    np.savez("model.npz", ids=ids, features=rows)
    within = [pair for s in range(0, 160, 4) for pair in combinations(range(s, s + 4), 2)]
    lines = [f"{ids[a]} {ids[b]} {int((a, b) != (0, 2))}" for a, b in within]
    lines += [f"{ids[a]} {ids[a + 7]} 0" for a in range(153)]
    Path("pairs.txt").write_text("\n".join(lines))

    def run(folds, **options):
        dataset, protocol = {"pair-list": {"path": "pairs.txt"}}, {"pair-list": {"folds": folds}}
        method = {"features": "model.npz", **COSINE}
        return toys.run(method, dataset, protocol, metrics=[TAR, "tar@far=0.1"], **options)

    return run


def test_a_pooled_figure_is_that_of_the_list_as_one_fold(listed, cli):
    result, whole = listed(7, out="out", seeds="0-1"), listed(1).metrics[TAR]
    scores, mated = pairs_of(result)
    assert np.isnan(scores).any() and (~mated).sum() == 154
    assert result.metrics[TAR].mean == pytest.approx(best_tar(scores, mated, 0.02)[0])
    assert result.metrics[TAR].mean == whole.mean and not whole.pooled
    assert len(result.metrics["tar@far=0.1"].folds) == 7
    (row,) = json.loads(cli("table", "out", "--column", f"toy:{TAR}", "--json")[1])["rows"]
    assert row["cells"][0]["pooled"] and row["cells"][0]["mean"] == whole.mean
    for command in (["leaderboard", "out"], ["compare", "out", "out"]):
        assert f"{TAR} pools the folds" in cli(*command, "--metric", TAR)[1]


def test_conditions_take_the_pooled_threshold():
    result = toys.run(COSINE, SAMPLES, {"verification": {"folds": 10}}, metrics=[TAR], by=["image"])
    scores, mated = pairs_of(result)
    tar, threshold = best_tar(scores, mated, 0.02)
    probes = np.concatenate([fold.test.probes for fold in result.experiment.folds])
    first = mated & (result.experiment.samples.label("image")[probes] == "1")
    assert result.metrics[TAR].pooled and result.metrics[TAR].mean == pytest.approx(tar)
    assert result.metrics[f"{TAR}/image1"].mean == pytest.approx(
        (scores[first] >= threshold).mean()
    )


def test_a_method_that_is_fitted_for_each_fold_has_no_pooled_figure_and_no_rank():
    methods = {"fixed": COSINE, "fitted": {"transform": {"pca": {"dimension": 8}}, **COSINE}}
    toys.run_all(methods, SAMPLES, {"verification": {"folds": 10}}, out="out")
    (board,) = biofw.leaderboard("out", metric=TAR).boards
    assert board.standing.ranks == {"fixed": 1}
    assert "fitted for each" in board.results[1].metrics[TAR].reason


def test_folds_that_share_pairs_are_not_pooled(listed):
    with Path("pairs.txt").open("a") as stream:
        stream.write("\n0-0 0-1 1")
    figure = listed(7).metrics[TAR]
    assert figure.mean is None and "pair-list with folds: 1" in figure.reason
    assert listed(1).metrics[TAR].mean > 0


def test_a_score_file_names_the_option_that_pools_it(listed, cli):
    result = listed(7, out="out")
    cli("export", "out", "--out", "scores.csv")
    assert "--pool-folds takes" in " ".join(
        cli("metrics", "scores.csv", "--metric", TAR)[1].split()
    )
    _, out, _ = cli("metrics", "scores.csv", "--metric", TAR, "--pool-folds", "--json")
    assert json.loads(out)["results"][0]["metrics"][TAR]["mean"] == result.metrics[TAR].mean
