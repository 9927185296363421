import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import rbf_kernel

import biofw
from biofw.api import Training

X, Y = np.random.default_rng(0).standard_normal((2, 9, 4))


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_it_matches_scikit_learn_in_any_unit(unit):
    kernel = biofw.create("kernel", "rbf", alpha=3)
    kernel.fit(X * unit, Training())
    wanted = rbf_kernel(X, Y, gamma=3 / cdist(X, X, "sqeuclidean").mean())
    np.testing.assert_allclose(kernel(X * unit, Y * unit), wanted)


def test_single_precision_survives_a_large_offset():
    kernel, x = biofw.create("kernel", "rbf"), (X + 1000).astype(np.float32)
    kernel.fit(x, Training())
    distances = cdist(x, x, "sqeuclidean")
    np.testing.assert_allclose(kernel(x), np.exp(-distances / distances.mean()), atol=1e-5)


def test_it_needs_training_samples_that_differ():
    kernel = biofw.create("kernel", "rbf")
    with pytest.raises(biofw.InputError, match="Fit it"):
        kernel(X)
    with pytest.raises(biofw.InputError, match="all alike"):
        kernel.fit(np.ones((3, 2)), Training())
