from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import xlogy
from sklearn.kernel_approximation import AdditiveChi2Sampler
from sklearn.linear_model import LogisticRegression

import biofw
from biofw.api import Kernel, Training
from biofw.numerics.blocks import limited_threads, squared_distances, vectors
from biofw.numerics.pairs import draw_pairs
from biofw_feature_maps.learned_density import band_distances, logistic_weights
from biofw_feature_maps.signature import spectrum_of

rng = np.random.default_rng(0)
X = rng.dirichlet(np.ones(60), 30) * (rng.random((30, 60)) < 0.8)


@dataclass
class Termwise(Kernel):
    """A third party's additive kernel."""

    term: object

    def gram(self, x, y):
        return self.term(x[:, None], y[None]).sum(-1)


def jensen_shannon(x, y):
    return (xlogy(x + y, x + y) - xlogy(x, x) - xlogy(y, y)) / np.log(4)


def mapped(x, **parameters):
    return biofw.create("transform", "feature-map", **parameters).apply(x)


@pytest.mark.parametrize("gamma", [0.2, 1, 3, 50])
def test_the_derived_density_is_equation_6_13(gamma):
    kernel = biofw.create("kernel", "power-mean", gamma=gamma)
    expected = 0.1 * kernel.density(0.1 * np.arange(13)) * np.r_[1, [2] * 12]
    assert spectrum_of(kernel, 12, 0.1).weights == pytest.approx(expected, abs=1e-5)


def test_the_chi2_map_agrees_with_scikit_learn():
    theirs = AdditiveChi2Sampler(sample_steps=4, sample_interval=0.15).fit_transform(X)
    ours = mapped(X, frequencies=3, step=0.15)
    assert ours == pytest.approx(theirs.reshape(30, 7, 60).transpose(0, 2, 1), abs=1e-5)


@pytest.mark.parametrize(
    ("kernel", "frequencies", "tolerance"),
    [
        ("chi2", 1, 0.05),
        ("chi2", 3, 0.01),
        ("chi2", 32, 1e-5),
        ("intersection", 32, 0.03),
        ("bhattacharyya", 0, 1e-12),
        ("bhattacharyya", 2, 1e-12),
        ("linear", 1, 1e-12),
        ({"power-mean": {"gamma": 1e-3}}, 2, 2e-3),
        ({"weighted-sum": {"kernels": ["chi2", "bhattacharyya"], "weights": [5, 2]}}, 8, 2e-3),
        (Termwise(jensen_shannon), 8, 0.02),
        (Termwise(lambda x, y: 2 * x * y / (x + y + 1e-10)), 8, 1e-3),
        (Termwise(lambda x, y: np.sqrt(2 * x * y / (x + y + 1e-300))), 16, 5e-3),
    ],
)
def test_dot_products_of_the_map_approximate_the_kernel(kernel, frequencies, tolerance):
    transform = biofw.create("transform", "feature-map", kernel=kernel, frequencies=frequencies)
    features = vectors(transform.apply(X))
    np.testing.assert_allclose(features @ features.T, transform.kernel(X), rtol=tolerance)


def test_the_map_keeps_grids_precision_and_zeros():
    grid = X.reshape(30, 6, 10).astype(np.float32)
    features = mapped(grid)
    assert (features.shape, features.dtype) == ((30, 6, 10, 3), np.float32)
    assert not features[grid == 0].any()
    assert np.array_equal(mapped(grid[4:5]), features[4:5])


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("rbf-chi2", "not additive"),
        (Termwise(lambda x, y: x * y * np.arange(1, x.shape[-1] + 1)), "not additive"),
        (Termwise(lambda x, y: np.exp(-((x - y) ** 2))), "not homogeneous"),
        ({"weighted-sum": {"kernels": ["chi2", "linear"]}}, "not homogeneous"),
        (Termwise(np.maximum), "not positive definite"),
        (Termwise(lambda x, y: np.minimum(x, y) ** 0.25 * np.maximum(x, y) ** 0.75), "definite"),
        (Termwise(lambda x, y: np.where(x + y > 0, x * y, np.nan)), "not finite"),
    ],
)
def test_a_kernel_without_a_map_is_refused(kernel, message):
    with pytest.raises(biofw.InputError, match=message):
        mapped(X, kernel=kernel)


def test_the_map_refuses_negative_values():
    with pytest.raises(biofw.InputError, match="negative value -1"):
        mapped(np.array([[1.0, -1.0]]))


def test_each_band_is_the_squared_distance_of_its_cosine_kernel():
    x, y = X[:15] + 1e-3, X[15:] + 1e-3
    expected = [(x + y - 2 * np.sqrt(x * y) * np.cos(f * np.log(y / x))).sum(1) for f in (0, 0.7)]
    assert band_distances(x, y, np.array([0, 0.7])) == pytest.approx(np.transpose(expected))


def test_the_weights_are_a_logistic_regression_without_the_misleading_bands():
    rng = np.random.default_rng(0)
    distances = rng.random((3000, 3))
    mated = distances @ [6, -3, 2] + rng.logistic(size=3000) < 1
    peer = LogisticRegression(C=1e9, class_weight="balanced", tol=1e-10)
    first, last = peer.fit(distances[:, [0, 2]], mated).coef_[0]
    expected = np.array([first, 0, last]) / (first + last)
    assert logistic_weights(distances, mated) == pytest.approx(expected, abs=1e-4)
    assert logistic_weights(distances[:, [1, 1]], mated).tolist() == [1, 0]


def contaminated(seed):
    """A subject's values repeat closely, but for a few that are replaced by far larger ones."""
    rng, subjects = np.random.default_rng(seed), np.arange(300) // 3
    x = rng.lognormal(0, 0.5, (100, 40))[subjects] * rng.lognormal(0, 0.05, (300, 40))
    x *= np.where(rng.random(x.shape) < 0.03, 8, 1)
    return x, *draw_pairs(subjects, 300, 1, np.random.RandomState(seed))


def test_a_learned_density_beats_chi2_where_high_frequencies_tell_subjects_apart():
    x, pairs, mated = contaminated(0)
    learned = biofw.create("kernel", "learned-density", frequencies=6)
    learned.fit(x, Training(pairs=pairs, mated=mated))
    x, pairs, mated = contaminated(1)

    def eer(kernel):
        gram = kernel(x)
        scores = 2 * gram[*pairs.T] - np.diagonal(gram)[pairs].sum(axis=1)
        return biofw.metrics.roc(scores[mated], scores[~mated]).eer

    assert learned.weights_.min() >= 0 and learned.weights_.sum() == pytest.approx(1)
    assert eer(learned) < eer(biofw.create("kernel", "chi2")) - 0.05


@pytest.mark.parametrize("threads", [1, 3])
def test_a_learned_density_matches_its_formula_and_its_map_is_exact(threads):
    kernel, x = biofw.create("kernel", "learned-density"), contaminated(0)[0][:, :8]
    kernel.weights_ = np.array([0.2, 0, 0.5, 0.3])
    signature = np.cos(np.log(x[:, None] / x)[..., None] * [0, 0.5, 1, 1.5]) @ kernel.weights_
    with limited_threads(threads):
        gram = kernel(x)
    np.testing.assert_allclose(gram, (np.sqrt(x[:, None] * x) * signature).sum(-1), atol=1e-12)
    features = vectors(spectrum_of(kernel, 3, None).map(x))
    distances = np.diagonal(gram)[:, None] + np.diagonal(gram) - 2 * gram
    np.testing.assert_allclose(squared_distances(features, features), distances, atol=1e-10)


def test_a_learned_density_needs_a_fit_on_both_kinds_of_pair():
    kernel = biofw.create("kernel", "learned-density")
    with pytest.raises(biofw.InputError, match="must be fitted"):
        kernel(X)
    with pytest.raises(biofw.InputError, match="both mated and non-mated"):
        kernel.fit(X, Training(pairs=np.array([[0, 1]]), mated=np.array([True])))
