import tracemalloc

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import biofw
from biofw.api import Training
from biofw.numerics.pairs import draw_pairs
from biofw.testing import rows
from biofw_pcca.minibatch import Batch

SUBJECTS = np.arange(400) // 4
PAIRS, MATED = draw_pairs(SUBJECTS, 600, 1, np.random.RandomState(0))


def noisy(seed, noise=0.1):
    """Four components tell subjects apart, and six larger ones are noise."""
    rng = np.random.default_rng(seed)
    x = np.c_[rng.standard_normal((100, 4))[SUBJECTS], np.zeros((400, 6))]
    return x + rng.standard_normal(x.shape) * np.r_[[noise] * 4, [2] * 6]


def fitted(x, pairs=PAIRS, mated=MATED, seed=0, name="pcca-minibatch", **parameters):
    pcca = biofw.create("comparator", name, **parameters)
    pcca.fit(rows(x), Training(seed, pairs, mated))
    return pcca


def scores(pcca, x):
    return pcca.score_pairs(*pcca.embed(rows(x))[PAIRS.T])


def accuracy(pcca, x):
    return np.mean((scores(pcca, x) >= pcca.threshold) == MATED)


def test_a_step_follows_the_gradient_of_the_weighted_energy():
    rng = np.random.default_rng(0)
    differences, mated = rng.standard_normal((9, 5)), np.arange(9) < 3
    start = 0.3 * rng.standard_normal((5, 2))

    def energy(flat):
        margins = np.where(mated, 1, -1) * (((differences @ flat.reshape(5, 2)) ** 2).sum(1) - 1)
        return np.where(mated, 1.5, 0.75) @ np.log1p(np.exp(3 * margins)) / 3

    weights = start.copy()
    before = Batch(differences, mated, (1.5, 0.75), 3).descend(weights, 1e-3)
    assert before == pytest.approx(energy(start.ravel()))
    gradient = approx_fprime(start.ravel(), energy)
    assert (start - weights).ravel() / 1e-3 == pytest.approx(gradient, abs=1e-5)


def test_it_starts_where_pcca_does():
    x = noisy(0)
    exact = fitted(x, name="pcca", dimension=3, steps=0)
    assert scores(fitted(x, dimension=3, epochs=0), x) == pytest.approx(scores(exact, x), rel=1e-4)


@pytest.mark.parametrize("parameters", [{"epochs": 30}, {"rate": 1e4}, {"batch": 7, "epochs": 2}])
def test_it_learns_to_ignore_noise_and_to_match_at_minus_one(parameters):
    assert accuracy(fitted(noisy(0), **parameters), noisy(1)) > 0.95


def test_on_a_chi2_map_it_is_as_accurate_as_the_exact_kernel():
    train, test = (np.exp(noisy(seed, 0.3) / 3, dtype=np.float32) for seed in (0, 1))
    chi2 = biofw.create("transform", "feature-map").apply
    exact = accuracy(fitted(train, name="pcca", kernel="chi2"), test)
    assert accuracy(fitted(chi2(train), epochs=30), chi2(test)) > exact - 0.01 > 0.85


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_the_features_changes_nothing(scale):
    x = noisy(0).astype(np.float32)
    expected = scores(fitted(x), x)
    assert scores(fitted(scale * x), scale * x) == pytest.approx(expected, rel=1e-3)


def test_balancing_is_the_same_as_repeating_the_rarer_class():
    x, few = noisy(0, 0.5), np.r_[0:200, 600:1200]
    repeated = np.r_[few, 0:200, 0:200]
    settings = {"batch": 10**12, "epochs": 1000, "dimension": 2}
    expected = scores(fitted(x, PAIRS[repeated], MATED[repeated], **settings), x)
    balanced = scores(fitted(x, PAIRS[few], MATED[few], balanced=True, **settings), x)
    assert balanced == pytest.approx(expected, rel=0.02, abs=0.01)
    assert scores(fitted(x, PAIRS[few], MATED[few], **settings), x).mean() < 1.2 * expected.mean()


def test_the_seed_decides_the_result_and_blocks_agree_with_pairs():
    x = noisy(0)
    first, again, other = (fitted(x, seed=seed, epochs=1) for seed in (1, 1, 2))
    assert np.array_equal(scores(first, x), scores(again, x))
    assert not np.array_equal(scores(first, x), scores(other, x))
    block = first.score_block(*[first.embed(rows(x))] * 2)
    assert block[*PAIRS.T] == pytest.approx(scores(first, x), rel=1e-5)


def test_it_holds_no_gram_matrix_and_no_matrix_of_all_pairs():
    x = np.random.default_rng(0).random((4000, 600), np.float32)
    training = Training(0, *draw_pairs(np.arange(4000) // 20, 20_000, 1, np.random.RandomState(0)))
    samples, pcca = rows(x), biofw.create("comparator", "pcca-minibatch", epochs=1, dimension=5)
    tracemalloc.start()
    pcca.fit(samples, training)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * x.nbytes  # A Gram matrix is 6.7 times as large, and all pairs 10 times.


def test_pairs_that_teach_nothing_are_an_error():
    with pytest.raises(biofw.InputError, match="both mated and non-mated"):
        fitted(noisy(0), PAIRS[MATED], MATED[MATED])
    with pytest.raises(biofw.InputError, match="two equal samples"):
        fitted(noisy(0), PAIRS[:, [0, 0]], MATED)
