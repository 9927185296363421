"""How unevenly groups of people bear the errors, at one threshold for all."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal

from biofw.api import InputError, Metric
from biofw.metrics import Evidence, Measure, Plot, Table
from biofw.metrics.pair_figures import rate
from biofw.trials import Scored
from biofw_groups import summaries
from biofw_groups.exhibits import Report
from biofw_groups.rates import GroupRates


@dataclass
class GroupMetric(Metric):
    """A summary of the groups' rates, which brings their tables and plots."""

    lower_is_better = True
    is_rate = False
    by_condition = False
    pools_folds = True
    check_parameters: ClassVar[dict[str, float]] = {"fmr": 0.01}
    fmr: float
    by: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.fmr <= 1:
            raise InputError(f"a target rate is a fraction above 0, such as 0.01, not {self.fmr}.")

    @abstractmethod
    def summary(self, rates: GroupRates) -> float:
        """Return the figure, or raise `NoFigureError`."""

    def measure(self, scored: Scored) -> Measure:
        rates = self._rates(scored)
        if (whole := scored.errors.at_target(self.fmr)).value is None:
            return whole  # It has the reason.
        doubt = Evidence.doubted(scored.errors.mated_subjects, summaries.NO_INTERVAL)
        details = {"threshold": rates.threshold}
        return Measure(self.summary(rates), details=details, evidence=lambda: doubt)

    def tables(self) -> Mapping[str, Callable[[Sequence[Scored]], Table]]:
        return self._named(
            {
                "groups": Report.rates_table,
                "group-pairs": Report.pairs_table,
                "group-summary": Report.summary_table,
            }
        )

    def plots(self) -> Mapping[str, Callable[[Sequence[Scored]], Plot]]:
        return self._named(
            {
                "group-fmr": partial(Report.dots, kind="FMR"),
                "group-fnmr": partial(Report.dots, kind="FNMR"),
                "group-matrix": Report.heat_map,
            }
        )

    def _rates(self, scored: Scored) -> GroupRates:
        return GroupRates(scored.groups(self.by), self.fmr)

    def _named(self, makers: Mapping[str, Callable[[Report], Any]]) -> dict[str, Any]:
        def made(make: Callable[[Report], Any], folds: Sequence[Scored]) -> Any:
            return make(Report(list(map(self._rates, folds))))

        ending = f"@fmr={rate(self.fmr)}"
        ending += f",by={self.by}" * bool(self.by)
        return {name + ending: partial(made, make) for name, make in makers.items()}


@dataclass
class FmrRatio(GroupMetric):
    """The highest group's false match rate over the geometric mean of the groups'.

    Args:
        fmr: The target that fixes one threshold for all, as in fmr-ratio@fmr=1e-4.
        by: The label of people, where --by gives several.
        over: With lowest, divide by the lowest group's rate instead.
    """

    over: Literal["mean", "lowest"] = "mean"

    def summary(self, rates: GroupRates) -> float:
        return summaries.ratio("FMR", self.over, rates)


@dataclass
class FnmrRatio(GroupMetric):
    """The highest group's false non-match rate over the geometric mean of the groups'.

    Args:
        fmr: The target that fixes one threshold for all, as in fnmr-ratio@fmr=1e-4.
        by: The label of people, where --by gives several.
        over: With lowest, divide by the lowest group's rate instead.
    """

    over: Literal["mean", "lowest"] = "mean"

    def summary(self, rates: GroupRates) -> float:
        return summaries.ratio("FNMR", self.over, rates)


@dataclass
class Garbe(GroupMetric):
    """The mean of the Gini coefficients of the groups' FMRs and FNMRs. Equal groups have 0.

    Args:
        fmr: The target that fixes one threshold for all, as in garbe@fmr=1e-4.
        by: The label of people, where --by gives several.
    """

    def summary(self, rates: GroupRates) -> float:
        return summaries.garbe(rates)


@dataclass
class Fdr(GroupMetric):
    """One less the mean of the ranges of the groups' FMRs and FNMRs. Equal groups have 1.

    Args:
        fmr: The target that fixes one threshold for all, as in fdr@fmr=1e-4.
        by: The label of people, where --by gives several.
    """

    lower_is_better = False

    def summary(self, rates: GroupRates) -> float:
        return summaries.fdr(rates)
