"""The figures of located landmarks, in distances between the annotated eyes (Mignon 2012)."""

from dataclasses import dataclass
from typing import ClassVar

from biofw.api import InputError, Metric
from biofw.metrics import Measure
from biofw.trials import Scored


@dataclass
class LandmarksWithin(Metric):
    """The share of points whose error is under a limit. One that was not located is under none.

    Args:
        limit: The limit, in distances between the eyes. It follows the name, as in
            landmarks-within-0.1.
    """

    lower_is_better = False
    reads = "landmarks"
    numbered_by = "limit"
    check_parameters: ClassVar[dict[str, float]] = {"limit": 0.1}
    limit: float

    def __post_init__(self) -> None:
        if not self.limit > 0:
            raise InputError(f"a limit is above 0, such as 0.1, not {self.limit}.")

    def measure(self, scored: Scored) -> Measure:
        return scored.landmarks.within(self.limit)


@dataclass
class LandmarkError(Metric):
    """The mean error of the points, in distances between the eyes. There is none if one failed."""

    lower_is_better = True
    is_rate = False
    reads = "landmarks"

    def measure(self, scored: Scored) -> Measure:
        return scored.landmarks.mean_error()
