import numpy as np
import pytest
from scipy.optimize import approx_fprime

import biofw
import toys
from biofw.api import Training
from biofw.engine.methods.pair_drawing import PairDrawing
from biofw.numerics.pairs import draw_pairs
from biofw.testing import rows
from biofw_prdc import prdc

SUBJECTS = np.arange(30) // 3
rng = np.random.default_rng(0)
X = rng.standard_normal((30, 6)) + rng.standard_normal((10, 6))[SUBJECTS]
PAIRS, MATED = draw_pairs(SUBJECTS, 30, 2, np.random.RandomState(0))
TRIPLETS = [
    (close, far)
    for close in np.flatnonzero(MATED)
    for far in np.flatnonzero(~MATED)
    if set(PAIRS[close]) & set(PAIRS[far])
]
DIFFERENCES = np.abs(X[PAIRS[:, 0]] - X[PAIRS[:, 1]])


def slow_energy(weights):
    d = np.sum((DIFFERENCES @ weights) ** 2, axis=1)
    return np.mean([np.log1p(np.exp(d[close] - d[far])) for close, far in TRIPLETS])


def fitted(x, pairs=PAIRS, mated=MATED, **parameters):
    comparator = biofw.create("comparator", "prdc", **parameters)
    comparator.fit(rows(x), Training(pairs=pairs, mated=mated))
    return comparator


def test_triplets_are_the_pairs_of_pairs_that_share_a_sample():
    every, some = (prdc.draw_triplets(PAIRS, MATED, n, np.random.default_rng(0)) for n in (999, 50))
    assert sorted(map(tuple, every)) == TRIPLETS
    assert len(set(map(tuple, some)) & set(TRIPLETS)) == len(some) == 50


def test_the_gradient_matches_finite_differences():
    first, column = 0.3 * np.random.default_rng(1).standard_normal((2, 6))
    triplets, unit = np.array(TRIPLETS), first / np.linalg.norm(first)
    margins = np.subtract(*(DIFFERENCES @ first)[triplets.T] ** 2)

    def slow(column):
        return slow_energy(np.c_[first, column - (column @ unit) * unit])

    energy, gradient = prdc.column_energy(column, DIFFERENCES, triplets, margins, unit[:, None])
    assert energy == pytest.approx(slow(column))
    assert gradient == pytest.approx(approx_fprime(column, slow), abs=1e-6)


def test_a_column_starts_along_the_lowest_eigenvector_that_is_left():
    slopes = np.where(MATED, 2.0, -1.0)
    axes = np.linalg.eigh((DIFFERENCES.T * slopes) @ DIFFERENCES)[1]
    for taken in (0, 1, 5):
        direction = prdc.steepest_direction(DIFFERENCES, slopes, axes[:, :taken])
        assert abs(direction @ axes[:, taken]) == pytest.approx(1)


def test_each_column_is_orthogonal_to_the_others_and_lowers_the_energy():
    comparator = fitted(X)
    weights = comparator.weights_
    products = weights.T @ weights
    assert len(products) > 1
    assert products == pytest.approx(np.diag(np.diag(products)), abs=1e-6)
    expected = [slow_energy(weights[:, :count]) for count in range(len(products) + 1)]
    assert comparator.energies_ == pytest.approx(expected, 1e-5)
    assert np.all(np.diff(expected) < 0)


def test_the_score_is_minus_the_distance_of_the_absolute_difference():
    comparator, x = fitted(X), np.random.default_rng(2).integers(256, size=(200, 6), dtype=np.uint8)
    templates = comparator.embed(rows(x))
    expected = -np.sum((np.abs(x[:, None] - x.astype(float)) @ comparator.weights_) ** 2, axis=2)
    assert np.allclose(comparator.score_block(templates, templates), expected, rtol=1e-4)
    paired = comparator.score_pairs(templates, templates[::-1])
    assert paired == pytest.approx(np.diag(expected[:, ::-1]), 1e-4)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_it_learns_to_ignore_noise_in_any_unit(unit):
    subjects, rng = np.arange(400) // 2, np.random.default_rng(0)
    x = np.c_[rng.standard_normal((200, 4))[subjects], np.zeros((400, 6))]
    x = unit * (x + rng.standard_normal(x.shape) * np.r_[[0.05] * 4, [2] * 6])
    comparator = fitted(x[:300], *draw_pairs(subjects[:300], 150, 10, np.random.RandomState(0)))
    block = comparator.score_block(x[300::2], x[301::2])
    assert np.mean(block.argmax(axis=1) == np.arange(50)) > 0.9


def test_one_dimension_is_enough():
    assert fitted(X[:, :1]).energies_[-1] < np.log(2) - 0.01


def test_bad_input_is_an_error_that_names_the_cause(monkeypatch):
    with pytest.raises(biofw.InputError, match="both mated and non-mated"):
        fitted(X, PAIRS[MATED], MATED[MATED])
    with pytest.raises(biofw.InputError, match="no training sample is in both"):
        fitted(X, np.array([[0, 1], [3, 6]]), np.array([True, False]))
    with pytest.raises(biofw.InputError, match="nothing to learn"):
        fitted(np.ones_like(X))
    monkeypatch.setattr(prdc, "MAX_VALUES", 100)
    with pytest.raises(biofw.InputError, match="of 6 dimensions.*PCA"):
        fitted(X)


@pytest.mark.parametrize(
    ("method", "ratio"),
    [
        ({"comparator": "prdc"}, 10),
        ({"comparator": "kissme"}, 10),
        ({"comparator": "itml"}, 10),
        ({"comparator": "pcca"}, 1),
        ({"comparator": "prdc", "pairs": {"non_mated_per_mated": 2}}, 2),
    ],
    ids=str,
)
def test_learners_without_a_threshold_get_ten_non_mated_pairs_by_default(method, ratio):
    protocol = {"reidentification": {"test_subjects": 10, "trials": 1}}
    (report,) = toys.run(method, toys.clusters(), protocol).reports
    assert (report["mated_pairs"], report["non_mated_pairs"]) == (120, 120 * ratio)


@pytest.mark.parametrize(("subjects", "non_mated"), [(5_000, 20_000), (30_000, 20_000)])
def test_the_default_draws_no_more_pairs_than_for_any_other_learner(subjects, non_mated):
    labels = np.arange(2 * subjects) // 2
    drawing = PairDrawing.default(biofw.create("comparator", "prdc"), labels)
    assert np.sum(~drawing.drawn(Training(subjects=labels)).mated) == non_mated
