import numpy as np
import pytest
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import chi2_kernel

import biofw
from biofw.api import Training

X, UNSEEN = np.split(np.random.default_rng(0).dirichlet(np.arange(1, 13) / 4, 220), [200])


def fitted(x, seed=0, **parameters):
    transform = biofw.create("transform", "kernel-pca", **parameters)
    transform.fit(x, Training(seed))
    return transform


def assert_equal_but_for_signs(ours, theirs):
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=1e-8)


@pytest.mark.parametrize("dimension", [4, 40], ids=["lanczos", "dense"])
def test_it_agrees_with_scikit_learn(dimension):
    peer = KernelPCA(dimension, kernel="precomputed", eigen_solver="dense").fit(chi2_kernel(X))
    ours = fitted(X, kernel="rbf-chi2", dimension=dimension).apply(UNSEEN)
    assert_equal_but_for_signs(ours, peer.transform(chi2_kernel(UNSEEN, X)))


@pytest.mark.parametrize("whiten", [False, True])
def test_the_linear_kernel_gives_pca(whiten):
    pca = biofw.create("transform", "pca", dimension=5, whiten=whiten)
    pca.fit(X, Training())
    ours = fitted(X, kernel="linear", dimension=5, whiten=whiten).apply(UNSEEN)
    assert_equal_but_for_signs(ours, pca.apply(UNSEEN))


def test_whitened_components_have_unit_covariance():
    features = fitted(X.reshape(200, 3, 4), dimension=20, whiten=True).apply(X.reshape(200, 3, 4))
    assert np.cov(features.T) == pytest.approx(np.eye(20), abs=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("dimension", [8, 500])
def test_components_that_are_only_rounding_are_left_out(dtype, dimension):
    x = (X[:, -3:] + 1).astype(dtype)
    features = fitted(x, kernel="linear", dimension=dimension, whiten=True).apply(x)
    assert (features.shape, features.dtype) == ((200, 3), dtype)


@pytest.mark.parametrize("dimension", [2, 10, 30])
def test_a_kernel_so_narrow_that_all_eigenvalues_are_equal_still_gives_components(dimension):
    features = fitted(1e6 * X, kernel="rbf-chi2", dimension=dimension).apply(1e6 * X)
    assert features.T @ features == pytest.approx(np.eye(dimension), abs=1e-6)


def test_beyond_max_samples_it_fits_on_a_seeded_draw():
    first, again, other = (fitted(X, seed, max_samples=50, dimension=3) for seed in (1, 1, 2))
    assert len(np.unique(first.support_, axis=0)) == 50
    assert np.array_equal(first.apply(UNSEEN), again.apply(UNSEEN))
    assert not np.array_equal(first.support_, other.support_)
    assert first.apply(UNSEEN) == pytest.approx(fitted(first.support_, dimension=3).apply(UNSEEN))


@pytest.mark.parametrize("count", [1, 5, 100])
def test_samples_that_are_all_alike_are_an_error(count):
    with pytest.raises(biofw.InputError, match="all alike"):
        fitted(np.tile(X[0], (count, 1)), dimension=2)
