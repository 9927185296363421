import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

import biofw
from biofw.api import Training
from biofw.testing import rows
from biofw_mcc import mcc

SUBJECTS = np.array([7, 7, 7, 2, 2, 9, 4, 4, 4, 4, 5, 5])
rng = np.random.default_rng(0)
X = rng.standard_normal((12, 3)) + rng.standard_normal((10, 3))[SUBJECTS]


def slow_divergence(matrix):
    divergences = []
    for i in range(len(X)):
        odds = {j: np.exp(-(X[i] - X[j]) @ matrix @ (X[i] - X[j])) for j in range(len(X)) if j != i}
        if mates := [j for j in odds if SUBJECTS[j] == SUBJECTS[i]]:
            ideal, total = 1 / len(mates), sum(odds.values())
            divergences.append(sum(ideal * np.log(ideal * total / odds[j]) for j in mates))
    return np.mean(divergences)


def fitted(x, subjects=SUBJECTS, **parameters):
    comparator = biofw.create("comparator", "mcc", **parameters)
    comparator.fit(rows(x), Training(subjects=subjects))
    return comparator


def scores(comparator, x):
    templates = comparator.embed(rows(x))
    return comparator.score_block(templates, templates)


@pytest.mark.parametrize("block", [5, 256])
def test_the_gradient_matches_finite_differences(block, monkeypatch):
    monkeypatch.setattr(mcc, "BLOCK", block)
    matrix = np.cov(np.random.default_rng(1).standard_normal((3, 5)))
    energy, gradient = mcc.divergence(X, SUBJECTS, matrix)
    numeric = approx_fprime(matrix.ravel(), lambda m: slow_divergence(m.reshape(3, 3)))
    assert energy == pytest.approx(slow_divergence(matrix))
    assert gradient.ravel() == pytest.approx(numeric, abs=1e-5)


def test_it_reaches_the_optimum_that_a_general_solver_finds():
    best = minimize(
        lambda f: slow_divergence(f.reshape(3, 3) @ f.reshape(3, 3).T), np.eye(3).ravel() / 2
    )
    comparator = fitted(X, steps=300)
    root, v = best.x.reshape(3, 3), X[:, None] - X
    assert comparator.energies_[-1] == pytest.approx(best.fun)
    assert np.all(np.diff(comparator.energies_) < 0)
    assert scores(comparator, X) == pytest.approx(-np.sum((v @ root) ** 2, axis=2), abs=1e-2)


def test_it_learns_to_ignore_noise():
    subjects, rng = np.arange(300) // 2, np.random.default_rng(0)
    x = np.c_[rng.standard_normal((150, 4))[subjects], np.zeros((300, 6))]
    x += rng.standard_normal(x.shape) * np.r_[[0.05] * 4, [2] * 6]
    rank1 = []
    for steps in (0, 20):
        block = scores(fitted(x[:200], subjects[:200], steps=steps), x[200:])[::2, 1::2]
        rank1.append(np.mean(block.argmax(axis=1) == np.arange(50)))
    assert rank1[0] < 0.3 and rank1[1] > 0.9


def test_the_unit_of_the_features_changes_nothing():
    assert scores(fitted(X * 1e6), X * 1e6) == pytest.approx(scores(fitted(X), X), abs=1e-4)


def test_many_steps_on_separable_subjects_stay_finite():
    x = np.random.default_rng(0).random((12, 30), np.float32)
    block = scores(fitted(x, np.arange(12) // 2, steps=1200), x)
    assert np.isfinite(block).all()
    np.fill_diagonal(block, -np.inf)
    assert (block.argmax(axis=1) == np.arange(12) ^ 1).all()


def test_bad_input_is_an_error_that_names_the_cause(monkeypatch):
    with pytest.raises(biofw.InputError, match="at most 1,000 dimensions, not 1,001.*PCA"):
        fitted(np.ones((12, 1001)))
    for subjects in (np.arange(12), np.zeros(12, int)):
        with pytest.raises(biofw.InputError, match="two or more training subjects"):
            fitted(X, subjects)
    with pytest.raises(biofw.InputError, match="all alike"):
        fitted(np.ones_like(X))
    monkeypatch.setattr(mcc, "MAX_SAMPLES", 11)
    with pytest.raises(biofw.InputError, match="at most 11, not 12"):
        fitted(X)
