import numpy as np
import pytest
from scipy.spatial.distance import cdist

import biofw
from biofw.testing import rows

X, Y = np.random.default_rng(0).random((2, 40, 3, 4))


@pytest.mark.parametrize(
    ("name", "parameters", "similarity"),
    [
        ("euclidean", {}, lambda x, y: -np.linalg.norm(x - y)),
        ("cosine", {}, lambda x, y: x @ y / np.sqrt((x @ x) * (y @ y))),
        ("kernel-distance", {}, lambda x, y: -np.sum((x - y) ** 2 / (x + y))),
        ("kernel-distance", {"kernel": "intersection"}, lambda x, y: -np.abs(x - y).sum()),
    ],
)
def test_block_and_pair_scores_match_the_formula_on_grids(name, parameters, similarity):
    comparator = biofw.create("comparator", name, **parameters)
    first, second = comparator.embed(rows(X)), comparator.embed(rows(Y))
    expected = cdist(X.reshape(40, -1), Y.reshape(40, -1), similarity)
    assert comparator.score_block(first, second) == pytest.approx(expected)
    assert comparator.score_pairs(first, second) == pytest.approx(np.diag(expected))


def test_a_vector_of_zeros_has_no_cosine():
    cosine = biofw.create("comparator", "cosine")
    templates = cosine.embed(rows(np.array([[0.0, 0], [1, 0]])))
    assert np.array_equal(
        cosine.score_block(templates, templates), [[np.nan] * 2, [np.nan, 1]], True
    )


def test_small_distances_far_from_the_origin_survive_float32():
    x = np.float32([[1000, 1000], [1000, 1000.5]])
    assert biofw.create("comparator", "euclidean").score_block(x, x)[0, 1] == -0.5
