from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

import biofw
import toys
from biofw import InputError
from biofw.api import Training
from biofw.numerics.pairs import draw_pairs


def fitted(x, **settings):
    pairs, mated = draw_pairs(np.arange(len(x)) // 3, 1000, 1, np.random.RandomState(0))
    bic = biofw.create("comparator", "bic", **settings)
    bic.fit(SimpleNamespace(features=x), Training(pairs=pairs, mated=mated))
    differences = x[pairs[:, 0]] - x[pairs[:, 1]]
    return bic, differences[mated], differences[~mated]


def log_density(training, dimension, differences):
    """The full covariance, with its small eigenvalues averaged, relative to no difference."""
    values, vectors = np.linalg.eigh(training.T @ training / len(training))
    values[:-dimension] = values[:-dimension].mean()
    gaussian = multivariate_normal(cov=vectors * values @ vectors.T)
    return gaussian.logpdf(differences) - gaussian.logpdf(np.zeros(len(values)))


@pytest.mark.parametrize("non_mated", [False, True])
@pytest.mark.parametrize("features", [8, 50])
def test_scores_are_gaussian_log_densities(features, non_mated):
    x = np.random.default_rng(0).standard_normal((35, features)) * np.arange(1, features + 1) + 50
    bic, within, between = fitted(x[:30], dimension=5, non_mated=non_mated)
    differences = x[30:33, None] - x[32:]
    expected = log_density(within, 5, differences)
    expected -= non_mated * log_density(between, 5, differences)
    templates = bic.embed(SimpleNamespace(features=x[30:]))
    np.testing.assert_allclose(bic.score_block(templates[:3], templates[2:]), expected, atol=1e-4)
    paired = bic.score_pairs(templates[:3], templates[2:])
    np.testing.assert_allclose(paired, expected.diagonal(), atol=1e-4)


def test_few_pairs_leave_one_direction_to_the_rest():
    x = np.random.default_rng(0).standard_normal((9, 40))
    bic = fitted(x[:6])[0]
    assert bic.report() == {"dimension": 3}
    assert np.isfinite(bic.embed(SimpleNamespace(features=x))).all()


def test_pairs_that_do_not_differ_are_refused():
    with pytest.raises(InputError, match="every training pair are alike"):
        fitted(np.random.default_rng(0).standard_normal((4, 5)).repeat(3, axis=0))


def test_it_learns_to_ignore_what_varies_within_a_subject():
    samples, rng = toys.clusters(noise=0.1), np.random.default_rng(0)
    for sample in samples:
        sample.features[:2] += 10 * rng.standard_normal(2)
    methods = {
        "bic": {"comparator": {"bic": {"dimension": 2}}},
        "plain": {"comparator": "euclidean"},
    }
    run = toys.run_all(methods, samples, {"identification": {"test_subjects": 15, "enrol": 1}})
    assert run["bic"].metrics["rank1"].mean == 1 and run["plain"].metrics["rank1"].mean < 0.5
