"""Error against discard: how the misses fall as the comparisons of lowest quality are refused."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biofw.api import Array
from biofw.metrics.inference.subjects import Subjects
from biofw.metrics.inference.uncertainty import Evidence
from biofw.metrics.targets import IN_A_FOLD, REACH, influence_on_mean
from biofw.metrics.verification import allowed_errors, matches

FEWEST_MISSED = 20
"""With misses of fewer subjects, an interval of the area would cover too rarely."""


@dataclass(frozen=True, eq=False)
class DiscardCurve:
    """The FNMR of the mated comparisons that remain, as the worst are discarded.

    Comparisons of equal quality go together, so the curve has a step for each quality.

    Args:
        scores: (mated,) scores. NaN is a failure, which is a miss until it is discarded.
        levels: (mated,) each one's place among the distinct qualities, from 0 for the lowest.
        threshold: A comparison is a miss unless `score >= threshold`.

    >>> curve = DiscardCurve.of(np.array([0.1, 0.9, 0.2, 0.8]), np.array([1, 2, 2, 3]), 0.5)
    >>> curve.discarded.tolist(), curve.at(0.8), curve.area(0.25)
    ([0.0, 0.25, 0.75], 0.0, 0.125)
    """

    scores: Array
    levels: Array
    threshold: float

    @classmethod
    def of(cls, scores: Array, qualities: Array, threshold: float) -> "DiscardCurve":
        """Take (mated,) scores and their qualities, of which higher is better and none is NaN."""
        return cls(scores, np.unique(qualities, return_inverse=True)[1], threshold)

    def moved_to(self, threshold: float) -> "DiscardCurve":
        """Return the curve of the same comparisons at another threshold."""
        return DiscardCurve(self.scores, self.levels, threshold)

    @cached_property
    def misses(self) -> Array:
        """(mated,) booleans."""
        return np.asarray(~matches(self.scores, self.threshold))

    @cached_property
    def discarded(self) -> Array:
        """(steps,) the share that is discarded where each step begins. The first is 0."""
        return np.asarray((len(self.scores) - self._remaining) / len(self.scores))

    @cached_property
    def fnmr(self) -> Array:
        """(steps,) the FNMR of the rest, which holds until the next step."""
        return np.asarray(_from_the_top(np.bincount(self.levels, self.misses)) / self._remaining)

    def at(self, share: float) -> float:
        """Return the FNMR after discarding as much as the ties allow, up to a share."""
        return float(self.along(np.array([share]))[0])

    def along(self, shares: Array) -> Array:
        """Return `at` for each of some shares."""
        return np.asarray(self.fnmr[np.searchsorted(self.discarded, shares, "right") - 1])

    def area(self, limit: float) -> float:
        """Return the area under the steps, up to a share discarded."""
        return float(np.sum(self._widths(limit) * self.fnmr))

    def evidence(self, subjects: Subjects, limit: float) -> Evidence:
        """Return each comparison's pull on the area, were the threshold fixed beforehand.

        A comparison moves the height of each step that it is left in, and where every step begins.
        """
        if subjects[self.misses].distinct < FEWEST_MISSED:
            return Evidence.doubted(
                subjects, f"they need errors of {FEWEST_MISSED} subjects{IN_A_FOLD}"
            )
        weights = self._widths(limit) / self._remaining
        own = self.misses * np.cumsum(weights)[self.levels]
        drops = -np.diff(self.fnmr, prepend=self.fnmr[0]) * (self.discarded < limit)
        by_level = np.cumsum(weights * self.fnmr) + np.cumsum(drops) / len(own)
        influence = own - by_level[self.levels]
        return Evidence(influence - influence.mean(), subjects, outcomes=own)

    @cached_property
    def _remaining(self) -> Array:
        return _from_the_top(np.bincount(self.levels))

    def _widths(self, limit: float) -> Array:
        return np.asarray(np.diff(np.minimum(np.append(self.discarded, 1), limit)))


def threshold_at_fnmr(scores: Array, target: float) -> float | str:
    """Return the highest threshold whose FNMR does not pass a target, or why there is none.

    Args:
        scores: (mated,) scores. NaN is a failure, which is missed at any threshold.
        target: The FNMR, under 1.

    >>> threshold_at_fnmr(np.array([0.4, np.nan, 0.2, 0.3]), 0.5)
    0.3
    """
    allowed, failed = allowed_errors(target, len(scores)), int(np.isnan(scores).sum())
    if not allowed:
        return f"it needs {math.ceil(1 / target):,} mated scores, and there are {len(scores):,}"
    if failed > allowed:
        return f"{failed:,} of {len(scores):,} mated comparisons failed, which is over the target"
    return _allowing(np.sort(scores), allowed)


def pull_of_fnmr_threshold(
    curve: DiscardCurve, subjects: Subjects, figure: Callable[[float], float]
) -> Array | str:
    """Return each comparison's pull on a figure through `threshold_at_fnmr`, or why it is unknown.

    One more miss lowers the threshold, and so excuses another.

    Args:
        curve: The comparisons, at that threshold.
        subjects: Theirs.
        figure: The figure at any threshold.
    """
    count, missed = len(subjects), int(curve.misses.sum())
    pulls = influence_on_mean(curve.misses.astype(float))
    spread = max(Evidence(pulls, subjects).error * count, 1)
    ordered = np.sort(curve.scores)
    below = _allowing(ordered, missed - 1)
    if max(np.count_nonzero(ordered == score) for score in (below, curve.threshold)) > spread:
        return "so many scores tie at the threshold that the starting FNMR would jump"
    reach = math.ceil(REACH * spread)
    lax, strict = (_allowing(ordered, missed + step) for step in (-reach, reach))
    span = np.count_nonzero(matches(ordered, lax) != matches(ordered, strict)) / count
    return np.asarray(-pulls * ((figure(strict) - figure(lax)) / span if span else 0))


def _allowing(ordered: Array, misses: int) -> float:
    """Return the highest of some sorted scores that makes at most so many misses, or the lowest."""
    failed = int(np.isnan(ordered).sum())
    return float(ordered[np.clip(misses, failed, len(ordered) - 1) - failed])


def _from_the_top(counts: Array) -> Array:
    return np.cumsum(counts[::-1])[::-1]
