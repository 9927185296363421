import numpy as np
import pytest

from biofw.numerics.blocks import pair_distances


@pytest.mark.parametrize("count", [20, 2000])
def test_few_or_many_pairs_have_their_differences_lengths_even_where_vectors_coincide(count):
    rng = np.random.default_rng(0)
    x = 10 + rng.standard_normal((40, 7))
    x[1], x[2] = x[0], x[0] + 1e-9
    pairs = np.r_[[[0, 1], [0, 2]], rng.integers(0, 40, (count, 2))]
    expected = ((x[pairs[:, 0]] - x[pairs[:, 1]]) ** 2).sum(axis=1)
    np.testing.assert_allclose(pair_distances(x, pairs), expected, rtol=1e-10)
