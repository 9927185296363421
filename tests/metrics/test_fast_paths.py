"""The short cuts that large score files take, each against its obvious twin."""

import numpy as np
import pytest
from scipy.special import stdtrit

from biofw.metrics import Subjects
from biofw.metrics.inference.student import t_quantile


@pytest.mark.parametrize("freedom", [1, 99.9, 100, 499.5, 1e7])
def test_students_t_is_scipys(freedom):
    assert t_quantile(freedom, 0.975) == pytest.approx(stdtrit(freedom, 0.975), rel=1e-9)


@pytest.mark.parametrize("count", [5, 40, 70_000])
def test_couples_are_numbered_as_numpy_unique_does(count):
    sides = np.random.default_rng(0).integers(0, count, (2, 500), np.int32)
    members, numbers = np.unique(np.sort(sides, axis=0), axis=1, return_inverse=True)
    couple, couples = Subjects(*sides).couples
    assert np.array_equal(couple, numbers.ravel())
    assert np.array_equal([couples.first, couples.second], members)
