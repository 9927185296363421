import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import biofw
from biofw.api import Training

rng = np.random.default_rng(0)
SUBJECTS = np.arange(60) % 4
X = (
    rng.standard_normal((60, 7)) @ rng.standard_normal((7, 7))
    + 2 * rng.standard_normal((4, 7))[SUBJECTS]
)


def fitted(name, x, subjects=SUBJECTS, **parameters):
    transform = biofw.create("transform", name, **parameters)
    transform.fit(x, Training(subjects=subjects))
    return transform


@pytest.mark.parametrize("count", [60, 6])
def test_pca_projects_on_the_leading_eigenvectors_of_the_covariance(count):
    x = X[:count]
    expected = (X - x.mean(axis=0)) @ np.linalg.eigh(np.cov(x.T))[1][:, :-4:-1]
    assert np.abs(fitted("pca", x, dimension=3).apply(X)) == pytest.approx(np.abs(expected))


@pytest.mark.parametrize("shape", [(200, 50), (50, 200), (50, 50)])
@pytest.mark.parametrize("dimension", [1, 5, 30, 500])
def test_pca_agrees_with_a_full_svd_to_the_sign(shape, dimension):
    x = np.random.default_rng(1).standard_normal(shape) / np.arange(1, shape[1] + 1) + 3
    theirs = PCA(min(dimension, shape[0] - 1, shape[1]), whiten=True, svd_solver="full").fit(x)
    ours = fitted("pca", x, dimension=dimension, whiten=True)
    assert ours.apply(2 * x) == pytest.approx(theirs.transform(2 * x), rel=1e-5, abs=1e-6)


def test_whitening_gives_unit_variance_and_drops_what_has_none():
    x = (np.c_[X, X[:, :2]] + 100).astype(np.float32)
    assert np.cov(fitted("pca", x, whiten=True).apply(x).T) == pytest.approx(np.eye(7), abs=1e-3)


def test_fisher_agrees_with_scikit_learn():
    ours = fitted("fisher", X, shrinkage=0).apply(X)
    theirs = (
        LinearDiscriminantAnalysis(solver="eigen").fit(X, SUBJECTS).transform(X - X.mean(axis=0))
    )
    assert np.abs(ours) == pytest.approx(np.abs(theirs))


def test_fisher_copes_with_more_dimensions_than_samples():
    wide = np.c_[X, rng.standard_normal((60, 300))]
    assert fitted("fisher", wide).apply(wide).shape == (60, 3)


def test_fisher_needs_repeated_subjects():
    with pytest.raises(biofw.InputError, match="one with two samples"):
        fitted("fisher", X, np.arange(60))


def test_sqrt_takes_roots_and_refuses_negative_values():
    sqrt = biofw.create("transform", "sqrt")
    assert sqrt.apply(np.array([[0.0, 4]])).tolist() == [[0, 2]]
    with pytest.raises(biofw.InputError, match="negative value -1"):
        sqrt.apply(np.array([[-1.0]]))
