from functools import partial

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import biofw
from biofw.api import Training
from biofw.numerics import low_rank
from biofw.numerics.logistic import best_bias, logistic_loss
from biofw.numerics.pairs import draw_pairs
from biofw.testing import rows
from biofw_ldml.ldml import energy_gradient

rng, SUBJECTS = np.random.default_rng(0), np.arange(300) // 3
X = rng.standard_normal((300, 5))
X[:, :2] += 3 * rng.standard_normal((100, 2))[SUBJECTS]
PAIRS, MATED = draw_pairs(SUBJECTS, 200, 2, np.random.RandomState(0))
DIFFERENCES = X[PAIRS[:, 0]] - X[PAIRS[:, 1]]
both = pytest.mark.parametrize("name", ["ldml", "ldca"])


def fitted(name, x=X, pairs=PAIRS, mated=MATED, **parameters):
    comparator = biofw.create("comparator", name, **parameters)
    comparator.fit(rows(x), Training(pairs=pairs, mated=mated))
    return comparator


def scores(comparator, x=X):
    return comparator.score_pairs(*comparator.embed(rows(x))[PAIRS.T])


def slow_energy(matrix):
    distances = np.array([each @ matrix @ each for each in DIFFERENCES])
    p = expit(best_bias(distances, MATED) - distances)
    return -np.sum(np.log(np.where(MATED, p, 1 - p)))


def test_the_gradient_of_ldml_matches_finite_differences():
    matrix = 0.02 * np.random.default_rng(1).standard_normal((5, 5))
    numeric = approx_fprime(matrix.ravel(), lambda flat: slow_energy(flat.reshape(5, 5)), 1e-8)
    energy, gradient = energy_gradient(matrix, DIFFERENCES, MATED)
    assert energy == pytest.approx(slow_energy(matrix))
    assert gradient.ravel() == pytest.approx(numeric, rel=1e-4, abs=1e-3)


def test_the_gradient_of_ldca_matches_finite_differences():
    weights = 0.1 * np.random.default_rng(1).standard_normal((5, 2))
    numeric = approx_fprime(
        weights.ravel(), lambda flat: slow_energy(flat.reshape(5, 2) @ flat.reshape(5, 2).T), 1e-8
    )
    gradient = low_rank.energy_gradient(X @ weights, PAIRS, partial(logistic_loss, mated=MATED))[1]
    assert (X.T @ gradient).ravel() == pytest.approx(numeric, rel=1e-4, abs=1e-3)


def test_ldml_converges_to_logistic_regression_on_outer_products():
    first, second = np.triu_indices(5)
    products = DIFFERENCES[:, first] * DIFFERENCES[:, second]
    peer = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(products, MATED)
    ldml = fitted("ldml", steps=1000)
    assert not ldml.positive_.all()
    assert scores(ldml) == pytest.approx(peer.decision_function(products), rel=2e-3, abs=5e-3)


@both
def test_scores_are_log_odds_that_expect_as_many_mated_pairs_as_there_are(name):
    assert expit(scores(fitted(name))).sum() == pytest.approx(MATED.sum(), rel=1e-5)


@both
def test_it_learns_to_ignore_noise_and_to_match_from_zero(name):
    rng = np.random.default_rng(2)
    train, test = (
        np.c_[rng.standard_normal((100, 4))[SUBJECTS], np.zeros((300, 4))]
        + rng.standard_normal((300, 8)) * np.repeat([0.1, 1.5], 4)
        for _ in range(2)
    )
    comparator = fitted(name, train)
    assert np.mean((scores(comparator, test) >= comparator.threshold) == MATED) > 0.93


@both
def test_a_block_holds_the_scores_of_its_pairs(name):
    comparator = fitted(name, steps=100)
    templates = comparator.embed(rows(X))
    block = comparator.score_block(templates, templates)
    assert block[tuple(PAIRS.T)] == pytest.approx(scores(comparator), abs=1e-4)


@both
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_features_unit_changes_nothing(name, unit):
    expected = scores(fitted(name))
    assert scores(fitted(name, unit * X), unit * X) == pytest.approx(expected, abs=1e-3)


@both
def test_many_steps_on_separable_pairs_stay_finite(name):
    x = np.random.default_rng(0).random((12, 20), np.float32)
    pairs, mated = draw_pairs(np.arange(12) // 3, 12, 1, np.random.RandomState(0))
    comparator = fitted(name, x, pairs, mated, steps=300)
    given = comparator.score_pairs(*comparator.embed(rows(x))[pairs.T])
    assert np.isfinite(given).all() and ((given >= 0) == mated).all()


@both
def test_pairs_that_teach_nothing_are_an_error(name):
    with pytest.raises(biofw.InputError, match="both mated and non-mated"):
        fitted(name, X, PAIRS[MATED], MATED[MATED])
    with pytest.raises(biofw.InputError, match="two equal samples"):
        fitted(name, X[[0, 0, 1, 1]], np.array([[0, 1], [2, 3]]), np.array([True, False]))


def test_ldml_refuses_long_vectors_and_names_pca():
    with pytest.raises(biofw.InputError, match="not 1,025. Reduce them with PCA"):
        fitted("ldml", np.zeros((300, 1025)))
