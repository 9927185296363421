import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

import biofw
from biofw.api import Training
from biofw.numerics.pairs import draw_pairs
from biofw.testing import rows
from biofw_itml import itml


def problem(count, dimension):
    x = np.random.default_rng(0).standard_normal((count, dimension)) / np.arange(1, dimension + 1)
    return x, *draw_pairs(np.arange(count) // 2, count, 1, np.random.RandomState(0))


def fitted(x, pairs, mated, **parameters):
    comparator = biofw.create("comparator", "itml", **parameters)
    comparator.fit(rows(x), Training(pairs=pairs, mated=mated))
    return comparator


def matrix(comparator):
    return comparator.factor_ @ comparator.factor_.T


def projections(x, pairs, mated, bounds, gamma):
    """The paper's algorithm: Bregman projections onto one constraint after another."""
    m, duals, slacks = np.eye(x.shape[1]), np.zeros(len(pairs)), np.where(mated, *bounds)
    for _ in range(1500 if gamma > 1 else 300):
        for c, (i, j) in enumerate(pairs):
            v, sign = x[i] - x[j], 1 if mated[c] else -1
            distance = v @ m @ v
            alpha = min(duals[c], sign * gamma / (gamma + 1) * (1 / distance - 1 / slacks[c]))
            duals[c] -= alpha
            slacks[c] = 1 / (1 / slacks[c] + sign * alpha / gamma)
            m += sign * alpha / (1 - sign * alpha * distance) * np.outer(m @ v, m @ v)
    return m


@pytest.mark.parametrize("gamma", [0.1, 1, 10])
@pytest.mark.parametrize("shape", [(40, 6), (10, 25)], ids=["tall", "rank-deficient"])
def test_it_reaches_the_matrix_of_bregman_projections(shape, gamma):
    x, pairs, mated = problem(*shape)
    comparator = fitted(x, pairs, mated, gamma=gamma, tolerance=1e-6)
    bounds = np.percentile(np.sum((x[pairs[:, 0]] - x[pairs[:, 1]]) ** 2, axis=1), [5, 95])
    assert comparator.bounds_ == pytest.approx(bounds)
    expected = projections(x, pairs, mated, bounds, gamma)
    assert np.abs(expected - np.eye(len(expected))).max() > 0.05
    assert matrix(comparator) == pytest.approx(expected, abs=1e-4, rel=1e-4)


def test_it_reaches_the_optimum_that_a_general_solver_finds():
    """The problem as the paper states it, with a slack variable and a constraint for each pair."""
    x, pairs, mated = problem(8, 2)
    v, bounds = x[pairs[:, 0]] - x[pairs[:, 1]], np.where(mated, 0.8, 3.0)

    def unpacked(values):
        return values[[0, 1, 1, 2]].reshape(2, 2), values[3:]

    def objective(values):
        m, slacks = unpacked(values)
        spectra = np.maximum(np.linalg.eigvalsh(m), 1e-12), slacks / bounds
        return np.dot([1, 2], [np.sum(each - np.log(each) - 1) for each in spectra])

    def room(values):
        m, slacks = unpacked(values)
        return np.where(mated, 1, -1) * (slacks - np.sum(v @ m * v, axis=1))

    best = minimize(
        objective,
        np.r_[1, 0, 1, np.sum(v**2, axis=1)],
        method="SLSQP",
        bounds=[(None, None)] * 3 + [(1e-6, None)] * len(pairs),
        constraints={"type": "ineq", "fun": room},
        options={"ftol": 1e-12, "maxiter": 500},
    )
    comparator = fitted(x, pairs, mated, gamma=2, bounds=(0.8, 3.0))
    assert matrix(comparator) == pytest.approx(unpacked(best.x)[0], abs=1e-3)
    value = itml.Problem(x, pairs, mated, bounds, 2).objective(comparator.factor_)[0]
    assert value == pytest.approx(best.fun)


def test_the_gradient_matches_finite_differences():
    x, pairs, mated = problem(300, 4)
    objective = itml.Problem(x, pairs, mated, np.where(mated, 1.0, 4.0), 0.7).objective
    factor = np.eye(4) + 0.2 * np.random.default_rng(1).standard_normal((4, 4))
    numeric = approx_fprime(factor.ravel(), lambda f: objective(f.reshape(4, 4))[0])
    assert objective(factor)[1].ravel() == pytest.approx(numeric, abs=1e-3)


def test_the_score_is_minus_the_mahalanobis_distance():
    x, pairs, mated = problem(40, 6)
    comparator = fitted(x.reshape(40, 2, 3), pairs, mated)
    templates, v = comparator.embed(rows(x.reshape(40, 2, 3))), x[:5, None] - x[5:10]
    expected = -np.sum(v @ matrix(comparator) * v, axis=2)
    assert comparator.score_block(templates[:5], templates[5:10]) == pytest.approx(expected, 1e-5)
    paired = comparator.score_pairs(templates[:5], templates[5:10])
    assert paired == pytest.approx(np.diag(expected), 1e-5)


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_the_unit_of_the_features_changes_nothing(unit):
    x, pairs, mated = problem(40, 6)
    expected = matrix(fitted(x, pairs, mated))
    assert matrix(fitted(x * unit, pairs, mated)) == pytest.approx(expected, abs=1e-3)


def test_pairs_of_equal_vectors_are_left_out():
    x, pairs, mated = problem(40, 6)
    more = np.vstack([x, x[:1]]), np.vstack([pairs, [[0, 40]] * 6]), np.r_[mated, [True, False] * 3]
    assert matrix(fitted(*more)) == pytest.approx(matrix(fitted(x, pairs, mated)), abs=1e-3)


def test_bounds_that_already_hold_leave_the_euclidean_distance():
    x, pairs = np.array([[0, 0], [0, 1], [9, 0.0]]), np.array([[0, 1], [0, 2]])
    comparator = fitted(x, pairs, np.array([True, False]), bounds=(2, 3))
    assert matrix(comparator) == pytest.approx(np.eye(2))


@pytest.mark.parametrize("direction", [[1.0], [0.6, 0.8, 0.0]])
def test_samples_on_one_line_reach_the_optimum(direction):
    x, pairs, mated = problem(40, 1)
    comparator = fitted(x * direction, pairs, mated)
    expected = projections(x * direction, pairs, mated, comparator.bounds_, 1)
    assert matrix(comparator) == pytest.approx(expected, abs=1e-4)


def test_bad_input_is_an_error_that_names_the_cause():
    x, pairs, mated = problem(10, 3)
    with pytest.raises(biofw.InputError, match="at most 1,000 dimensions, not 1,001.*PCA"):
        fitted(*problem(10, 1001))
    with pytest.raises(biofw.InputError, match="both mated and non-mated"):
        fitted(x, pairs[mated], mated[mated])
    with pytest.raises(biofw.InputError, match="all alike"):
        fitted(np.ones_like(x), pairs, mated)
    for name in ("percentiles", "bounds"):
        with pytest.raises(biofw.InputError, match=f"'{name}'.*Swap"):
            fitted(x, pairs, mated, **{name: (95, 5)})
