"""The comparator `calibrated`, and its maps."""

import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import biofw
import toys
from biofw.numerics.calibration import fit_map, mapped

RNG = np.random.default_rng(0)
MATED = np.arange(4000) % 4 == 0
SCORES = RNG.standard_normal(4000) + 2 * MATED
WHITENED = {"transform": {"pca": {"whiten": True, "dimension": 500}}, "comparator": "euclidean"}


def test_the_logistic_map_is_a_regression_in_which_both_classes_count_alike():
    peer = LogisticRegression(C=1e9, class_weight="balanced", tol=1e-9).fit(SCORES[:, None], MATED)
    mine = mapped(1e6 * SCORES, fit_map(1e6 * SCORES, MATED, "logistic"))
    assert mine == pytest.approx(peer.decision_function(SCORES[:, None]), abs=0.01)


def test_the_isotonic_map_follows_a_curve_keeps_the_order_and_stays_finite():
    scores = np.exp(SCORES)
    fitted = fit_map(np.r_[scores, np.nan, np.inf], np.r_[MATED, True, False], "isotonic")
    shares = IsotonicRegression().fit(scores, MATED).predict(fitted["knots"][0][2:-2])
    assert fitted["knots"][1][2:-2] == pytest.approx(np.log(3 * shares / (1 - shares)), abs=0.01)
    ratios = mapped(np.r_[-np.inf, -1e9, np.sort(scores), 1e9, np.inf, np.nan], fitted)
    assert (np.diff(ratios[:-1]) > 0).all() and np.isnan(ratios[-1])
    assert np.abs(ratios[:-1]).max() < np.log(4000)


@pytest.mark.parametrize("kind", ["logistic", "isotonic"])
def test_calibration_keeps_the_order_and_lowers_the_cost(kind):
    plain = {"comparator": "euclidean"}
    methods = {
        "plain": plain,
        "new": {"comparator": {"calibrated": {"method": plain, "map": kind}}},
    }
    run = toys.run_all(methods, toys.clusters(120), metrics=["cllr"])
    assert run["new"].metrics["auc"].folds == run["plain"].metrics["auc"].folds
    before, after = (run[name].tables["calibration"].records[0] for name in methods)
    assert after["loss"] < 0.1 and before["loss"] > 0.5


def test_the_ratios_hold_for_a_learner_whose_scale_follows_the_size_of_its_training_set():
    method = {"comparator": {"calibrated": {"method": WHITENED}}}
    result = toys.run(method, toys.clusters(100, noise=0.3, dimension=220), metrics=["cllr"])
    assert result.metrics["cllr"].mean < 0.1  # A fit on everything, with the same map, costs 0.9.


@pytest.mark.parametrize(
    ("before", "nested", "cause"),
    [
        (WHITENED, {"comparator": "euclidean"}, "Put that stage within its 'method'"),
        ({}, {"comparator": "k-reciprocal"}, "the size of the test"),
    ],
)
def test_scores_that_are_unlike_the_tests_are_not_calibrated(before, nested, cause):
    with pytest.raises(biofw.InputError, match=cause):
        toys.run({**before, "comparator": {"calibrated": {"method": nested}}}, toys.clusters())


@pytest.mark.parametrize("kind", ["logistic", "isotonic"])
def test_calibrated_ms1m_loses_under_a_hundredth_of_a_bit_on_lfw(data, kind):
    comparator = {"calibrated": {"method": {"comparator": "cosine"}, "map": kind}}
    method = {"features": data / "lfw-embeddings" / "ms1m.npz", "comparator": comparator}
    result = biofw.run("lfw", {"ms1m": method}, metrics=["cllr"], jobs=1)["ms1m"]
    table = result.tables["calibration"]
    assert "10 folds pooled." in table.notes and 0 < table.records[0]["loss"] < 0.01
