"""Error rates from a tally. They are exact, since a curve turns only at a mated score."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biofw.api import Array
from biofw.metrics.tallies.tally import PairTally, PartialTally
from biofw.metrics.verification import OperatingPoint, Roc, allowed_errors


@dataclass(frozen=True, eq=False)
class TalliedCurve:
    """The ROC curve of a tally of pairs. Its figures are defined as `Roc`'s are."""

    tally: PairTally

    @property
    def mated_count(self) -> int:
        """The mated comparisons, failures included."""
        return len(self.tally.scores)

    @property
    def non_mated_count(self) -> int:
        """The non-mated comparisons, failures included."""
        return self.tally.comparisons - self.mated_count

    @cached_property
    def corners(self) -> tuple[Array, Array]:
        """FMR and FNMR, from rejecting all to accepting all, failures included."""
        _, accepted, ahead, tied = self._levels
        above = np.r_[0, accepted]
        failed = self.tally.failed - (self.mated_count - above[-1])
        false = np.r_[0, np.c_[ahead, ahead + tied].ravel(), self.non_mated_count - failed]
        true = np.r_[0, np.c_[above[:-1], accepted].ravel(), above[-1]]
        return np.r_[false / self.non_mated_count, 1], np.r_[1 - true / self.mated_count, 0]

    @property
    def auc(self) -> float:
        """The area under the curve."""
        fmr, fnmr = self.corners
        return float(1 - np.trapezoid(fnmr, fmr))

    @property
    def eer(self) -> float:
        """The rate at which FMR and FNMR are equal."""
        return self.crossing(0)[0]

    def crossing(self, gap: float) -> tuple[float, float]:
        """Return the FMR and FNMR at which the first exceeds the second by the gap."""
        fmr, fnmr = self.corners
        return float(np.interp(gap, fmr - fnmr, fmr)), float(np.interp(gap, fmr - fnmr, fnmr))

    def at_fmr(self, target: float) -> OperatingPoint | None:
        """Below the tail, the threshold is the lowest mated score that meets the target."""
        allowed = allowed_errors(target, self.non_mated_count)
        if allowed < len(self._tail.non_mated) or math.isnan(self.tally.floor):
            return self._tail.at_fmr(target)
        if isinstance(self.tally, PartialTally):
            return None
        levels, accepted, ahead, tied = self._levels
        if (at := np.searchsorted(ahead + tied, allowed, "right") - 1) < 0:
            return OperatingPoint(math.nan, 0, 1)
        fmr = int(ahead[at] + tied[at]) / self.non_mated_count
        fnmr = int(self.mated_count - accepted[at]) / self.mated_count
        return OperatingPoint(float(levels[at]), fmr, fnmr)

    def cheapest(self, miss: float, false_match: float) -> OperatingPoint:
        """Return the point of least cost, given what each rate costs. Of equals, the lowest."""
        levels, accepted, ahead, tied = self._levels
        fmr = np.r_[0, ahead + tied] / self.non_mated_count
        fnmr = (self.mated_count - np.r_[0, accepted]) / self.mated_count
        at = len(levels) - np.argmin((miss * fnmr + false_match * fmr)[::-1])
        if not at:
            return self._tail.at(math.nan)
        return OperatingPoint(float(levels[at - 1]), float(fmr[at]), float(fnmr[at]))

    def without_false_matches(self) -> OperatingPoint:
        """Return the lowest threshold that makes no false match."""
        return self._tail.allowing(0)

    @cached_property
    def _levels(self) -> tuple[Array, Array, Array, Array]:
        """The distinct mated scores from the top, the mated ones so high, `ahead` and `tied`."""
        done = np.flatnonzero(~np.isnan(self.tally.scores))
        levels, first, counts = (
            column[::-1]
            for column in np.unique(self.tally.scores[done], return_index=True, return_counts=True)
        )
        first = done[first]
        return levels, np.cumsum(counts), self.tally.ahead[first], self.tally.tied[first]

    @cached_property
    def _tail(self) -> Roc:
        """A curve that is right at every threshold above the floor."""
        tally = self.tally
        mated = np.sort(tally.scores[~np.isnan(tally.scores)]).astype(float)
        floor = [] if math.isnan(tally.floor) else [tally.floor]
        tail = np.r_[floor, tally.tail_scores].astype(float)
        return Roc(mated, tail, self.mated_count, self.non_mated_count)
