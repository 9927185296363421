"""One fold's curve of error against discard, and its area with the evidence."""

from dataclasses import dataclass, replace
from functools import cached_property

from biofw.api import Array, NoFigureError
from biofw.metrics import Measure, Subjects
from biofw.metrics.discard import DiscardCurve, pull_of_fnmr_threshold, threshold_at_fnmr
from biofw.metrics.inference.uncertainty import Evidence
from biofw.metrics.targets import AtTarget
from biofw.trials import Scored

MOST_DISCARDED = 0.2


@dataclass(frozen=True, eq=False)
class Discarding:
    """A curve, whose comparisons it is of, and the target FMR that fixed its threshold, if any."""

    curve: DiscardCurve
    subjects: Subjects
    at_fmr: AtTarget | None = None

    @classmethod
    def from_fnmr(cls, scored: Scored, qualities: Array, target: float) -> "Discarding":
        """Start at the highest threshold whose FNMR does not pass the target."""
        mates = scored.mates
        if isinstance(threshold := threshold_at_fnmr(mates.scores, target), str):
            raise NoFigureError(threshold)
        return cls(DiscardCurve.of(mates.scores, qualities, threshold), mates.subjects)

    @classmethod
    def from_fmr(cls, scored: Scored, qualities: Array, fnmr: Measure) -> "Discarding":
        """Start at the threshold of a figure such as `fnmr@fmr=0.01`."""
        if fnmr.value is None:
            raise NoFigureError(str(fnmr.reason))
        curve = DiscardCurve.of(scored.mates.scores, qualities, fnmr.details["threshold"])
        return cls(curve, scored.mates.subjects, fnmr.at_target)

    @property
    def area(self) -> Measure:
        """The area under the curve, up to `MOST_DISCARDED`."""
        return Measure(
            self.curve.area(MOST_DISCARDED),
            details={"threshold": self.curve.threshold, "fnmr": self.curve.at(0)},
            lower_is_better=True,
            is_rate=False,
            evidence=lambda: self._evidence,
        )

    @cached_property
    def _evidence(self) -> Evidence:
        """The threshold too would be another with other subjects."""
        fixed = self.curve.evidence(self.subjects, MOST_DISCARDED)
        if fixed.doubt:
            return fixed
        if self.at_fmr:
            if isinstance(bulk := self.at_fmr.pull_on(self._area_at), str):
                return Evidence.doubted(self.subjects, bulk)
            return replace(fixed, bulk=bulk)
        if isinstance(
            pull := pull_of_fnmr_threshold(self.curve, self.subjects, self._area_at), str
        ):
            return Evidence.doubted(self.subjects, pull)
        return replace(fixed, influence=fixed.influence + pull)

    def _area_at(self, threshold: float) -> float:
        return self.curve.moved_to(threshold).area(MOST_DISCARDED)
