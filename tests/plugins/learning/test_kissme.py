import numpy as np
import pytest
from scipy.linalg import polar
from scipy.stats import multivariate_normal

import biofw
from biofw.api import Training
from biofw.testing import rows
from biofw_kissme import kissme

SUBJECTS, rng = np.arange(40) // 2, np.random.default_rng(0)
X = (rng.standard_normal((40, 4)) + 3 * rng.standard_normal((20, 4))[SUBJECTS]) @ rng.random((4, 4))
PAIRS = np.column_stack(np.triu_indices(40, 1))
MATED = SUBJECTS[PAIRS[:, 0]] == SUBJECTS[PAIRS[:, 1]]


def scores(x, mated=MATED, **parameters):
    comparator = biofw.create("comparator", "kissme", **parameters)
    comparator.fit(rows(x), Training(pairs=PAIRS, mated=mated))
    templates = comparator.embed(rows(x))
    return comparator.score_block(templates, templates)


def covariances(x):
    outers = np.array([np.outer(x[i] - x[j], x[i] - x[j]) for i, j in PAIRS])
    return outers[MATED].mean(axis=0), outers[~MATED].mean(axis=0)


def test_the_score_is_twice_the_log_likelihood_ratio_less_its_peak(monkeypatch):
    monkeypatch.setattr(kissme, "BLOCK", 7)
    same, different = (multivariate_normal(cov=each) for each in covariances(X))
    ratios = same.logpdf(X[:, None] - X) - different.logpdf(X[:, None] - X)
    np.testing.assert_allclose(scores(X), 2 * (ratios - ratios[0, 0]), atol=1e-3)


@pytest.mark.parametrize("ridge", [0, 0.1])
def test_the_matrix_is_the_nearest_one_without_negative_eigenvalues(ridge):
    x = np.c_[X, np.arange(40) % 2]  # Mates always differ in the last component.
    same, different = covariances(x)
    added = ridge * same.diagonal().mean() * np.eye(5)
    matrix = np.linalg.inv(same + added) - np.linalg.inv(different + added)
    assert np.linalg.eigvalsh(matrix)[0] < 0
    nearest, v = (matrix + polar(matrix)[1]) / 2, x[:, None] - x
    np.testing.assert_allclose(scores(x, ridge=ridge), -np.sum(v @ nearest * v, axis=2), atol=1e-3)


def test_components_that_add_nothing_change_nothing():
    np.testing.assert_allclose(
        scores(np.c_[X, 1 - X.sum(axis=1), np.ones(40)]), scores(X), atol=1e-3
    )


def test_bad_input_is_an_error_that_names_the_cause():
    wide = np.random.default_rng(0).random((40, 30))
    with pytest.raises(biofw.InputError, match="mated pairs span only 20 of the 30.*'ridge'"):
        scores(wide)
    assert np.isfinite(scores(wide, ridge=0.1)).all()
    with pytest.raises(biofw.InputError, match="at most 2,000 dimensions, not 2,001"):
        scores(np.ones((40, 2001)))
    with pytest.raises(biofw.InputError, match="differ as much as the others"):
        scores(X, ~MATED)
    with pytest.raises(biofw.InputError, match="all alike"):
        scores(np.ones_like(X))
