"""Whether two groups' rates differ by more than the choice of their subjects explains."""

import math
from collections.abc import Mapping
from itertools import combinations
from statistics import NormalDist

from biofw.metrics import Value, holm

_Z = NormalDist().inv_cdf(0.975)


def tests_between(rates: Mapping[str, Mapping[str, Value]]) -> dict[tuple[str, str, str], float]:
    """Return the p of each two groups in each rate, with Holm's correction over them all.

    Args:
        rates: For each kind of rate, each group's value, with its interval at a fixed threshold. A
            group that has no interval has no test.

    Returns:
        The p by the kind of rate and the two groups.
    """
    found = {
        (kind, one, other): _p(values[one], values[other])
        for kind, values in rates.items()
        for one, other in combinations([name for name in values if values[name].interval], 2)
    }
    return dict(zip(found, holm(list(found.values())), strict=True))


def _p(one: Value, other: Value) -> float:
    """Groups have different subjects, so their intervals add in squares (Newcombe 1998).

    Each counts by the side that faces the other. So a group with no error keeps its bound, where a
    standard error would be 0.
    """
    assert one.value is not None and one.interval and other.value is not None and other.interval
    if one.value < other.value:
        return _p(other, one)
    reach = math.hypot(one.value - one.interval[0], other.interval[1] - other.value)
    return math.erfc(_Z * (one.value - other.value) / reach / math.sqrt(2)) if reach else 1.0
