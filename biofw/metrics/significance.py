"""Whether two methods really differ on the same trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.api import Array, InputError
from biofw.metrics.measure import Summary
from biofw.metrics.uncertainty import Bulk, Evidence, quantile

ALPHA = 0.05


@dataclass(frozen=True)
class Difference:
    """The first method's figure minus the second's. `p` is two-sided, and decides."""

    value: float
    interval: tuple[float, float] | None = None
    p: float | None = None
    test: str = "none"
    mcnemar_p: float | None = None
    only_first_right: int | None = None
    only_second_right: int | None = None

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < ALPHA


def difference(first: Summary, second: Summary, distinct_trials: bool = True) -> Difference:
    """Test two methods' figures, given whether no trial stands in more than one fold.

    McNemar's test takes trials for independent. Where they share subjects it is too bold, so the
    larger of its p and the subject bootstrap's decides.
    """
    from scipy.special import stdtr

    if first.mean is None or second.mean is None:
        raise InputError(f"there is no figure to compare: {first.reason or second.reason}.")
    value, mine, theirs = first.mean - second.mean, first.evidence(), second.evidence()
    if mine is None or theirs is None or mine.doubt or theirs.doubt:
        return Difference(value)
    if mine.subjects.degrees_of_freedom < 1:
        return Difference(value)
    if not np.array_equal(mine.subjects.first, theirs.subjects.first):
        raise InputError("the two figures do not come from the same trials.")
    bulk = Bulk.total([mine.bulk, theirs.bulk], [1, -1])
    error = replace(mine, influence=mine.influence - theirs.influence, bulk=bulk).error
    freedom = mine.subjects.degrees_of_freedom
    if error > 1e-12:
        p = float(2 * stdtr(freedom, -abs(value) / error))
    else:
        # Every subject shows the same difference: that is a sign test's most extreme outcome.
        p = 1.0 if abs(value) < 1e-12 else 0.5**freedom
    reach = quantile(freedom) * error
    result = Difference(value, (value - reach, value + reach), p, "subject bootstrap")
    if not distinct_trials or mine.right is None or theirs.right is None:
        return result
    return _with_mcnemar(result, p, mine, mine.right.astype(float) - theirs.right)


def mcnemar(only_first: int, only_second: int) -> float:
    """Return the exact two-sided p for the trials that just one of two methods gets right."""
    from scipy.special import bdtr

    fewer, count = min(only_first, only_second), only_first + only_second
    return min(1.0, 2 * float(bdtr(fewer, count, 0.5)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false finding among them stays at their level."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return [float(p) for p in np.minimum(adjusted, 1)[np.argsort(order)]]


def _with_mcnemar(result: Difference, p: float, evidence: Evidence, gains: Array) -> Difference:
    if not np.isin(gains, (-1, 0, 1)).all():
        return result  # Ties at a rank give partial credit, which is no decision to count.
    wins, losses = int((gains > 0).sum()), int((gains < 0).sum())
    exact = mcnemar(wins, losses)
    result = replace(result, mcnemar_p=exact, only_first_right=wins, only_second_right=losses)
    if evidence.subjects.shared and p > exact:
        return result
    return replace(result, p=exact, test="exact McNemar")
