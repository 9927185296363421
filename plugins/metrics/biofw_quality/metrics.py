"""Error against discard, as a metric."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from biofw.api import InputError, Metric, NoFigureError
from biofw.metrics import Measure, Plot, Table
from biofw.metrics.pair_figures import rate
from biofw.trials import Scored
from biofw_quality.curves import Discarding
from biofw_quality.side_by_side import SideBySide


@dataclass
class Edc(Metric):
    """The area under the FNMR as up to 20% of the mated comparisons are discarded, worst first.

    A comparison has the lower of its two samples' qualities, and ties are discarded together.

    Args:
        fnmr: Fix the highest threshold whose false non-match rate is at most this.
        fmr: Or the lowest whose false match rate is at most this.
        quality: A label of numbers, of which higher is better, or `length` or `confidence` as a
            run measured them. --quality NAME fills it in.
    """

    lower_is_better = True
    is_rate = False
    has_target = True
    by_condition = False
    check_parameters: ClassVar[dict[str, Any]] = {"fmr": 0.1, "quality": "quality"}
    fnmr: float | None = None
    fmr: float | None = None
    quality: str | None = None

    def __post_init__(self) -> None:
        targets = [target for target in (self.fnmr, self.fmr) if target is not None]
        if len(targets) != 1 or not 0 < targets[0] < 1:
            raise InputError("give one target between 0 and 1: edc@fnmr=0.05 or edc@fmr=0.001.")
        self._shown = [self.quality] if self.quality else []

    def measure(self, scored: Scored) -> Measure:
        if self.quality is None:
            raise NoFigureError("it needs a quality, so give --quality NAME")
        if self.fmr is not None and (fnmr := scored.errors.at_target(self.fmr)).value is None:
            return fnmr  # It tells whether folds that are too small can be pooled.
        return self._discarding(scored, self.quality).area

    def beside(self, metrics: Sequence[Metric]) -> Metric:
        twin = copy.copy(self)
        kin = [each for each in metrics if isinstance(each, Edc) and each._name == self._name]
        twin._shown = [each.quality for each in kin if each.quality]
        return twin

    def tables(self) -> Mapping[str, Callable[[Sequence[Scored]], Table]]:
        return {self._name: lambda folds: self._side_by_side(folds).table()} if self._shown else {}

    def plots(self) -> Mapping[str, Callable[[Sequence[Scored]], Plot]]:
        return {self._name: lambda folds: self._side_by_side(folds).plot()} if self._shown else {}

    @property
    def _name(self) -> str:
        return f"edc@fnmr={rate(self.fnmr)}" if self.fnmr else f"edc@fmr={rate(self.fmr or 0)}"

    def _discarding(self, scored: Scored, quality: str) -> Discarding:
        if not len(scored.mates.scores):
            raise NoFigureError("there are no mated comparisons")
        qualities = scored.qualities(quality)
        if self.fmr is not None:
            return Discarding.from_fmr(scored, qualities, scored.errors.at_target(self.fmr))
        return Discarding.from_fnmr(scored, qualities, self.fnmr or 0)

    def _side_by_side(self, folds: Sequence[Scored]) -> SideBySide:
        def of_folds(quality: str) -> list[Discarding]:
            return list(map(partial(self._discarding, quality=quality), folds))

        return SideBySide.of(self._name, self._shown, of_folds)
