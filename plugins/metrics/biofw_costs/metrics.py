"""Detection costs, and the cost of log-likelihood ratios (Brümmer and du Preez 2006)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from biofw.api import InputError, Metric
from biofw.metrics import Measure, Plot, Table
from biofw.metrics.costs import Costs, act_dcf, cllr, min_cllr, min_dcf
from biofw.trials import Scored
from biofw_costs.exhibits import bayes_error, calibration_table, tippett

_MOST_UNEVEN = 1e12


@dataclass
class _Dcf(Metric):
    lower_is_better = True
    is_rate = False
    check_parameters: ClassVar[dict[str, float]] = {"p": 0.05}
    p: float
    miss: float = 1.0
    false_match: float = 1.0

    def __post_init__(self) -> None:
        if not 1 / _MOST_UNEVEN <= self.p < 1:
            raise InputError(f"'p' is a prior between 0 and 1, such as 0.05, not {self.p}.")
        for cost in (self.miss, self.false_match):
            if not 1 / _MOST_UNEVEN <= cost <= _MOST_UNEVEN:
                raise InputError(f"a cost is a positive number from 1e-12 to 1e12, not {cost}.")

    @property
    def costs(self) -> Costs:
        return Costs.of(self.p, self.miss, self.false_match)

    def plots(self) -> Mapping[str, Callable[[Sequence[Scored]], Plot]]:
        return {"bayes-error": bayes_error}


@dataclass
class MinDcf(_Dcf):
    """The least of p·miss·FNMR + (1 - p)·false_match·FMR, over the cost of the better fixed answer.

    Args:
        p: The prior of a mated comparison.
        miss: The cost of a false non-match.
        false_match: The cost of a false match.
    """

    def measure(self, scored: Scored) -> Measure:
        return min_dcf(scored.errors, self.costs)


@dataclass
class ActDcf(_Dcf):
    """The cost of min-dcf at the threshold that is best for natural log-likelihood ratios.

    Args:
        p: The prior of a mated comparison.
        miss: The cost of a false non-match.
        false_match: The cost of a false match.
    """

    def measure(self, scored: Scored) -> Measure:
        return act_dcf(scored.pairs, self.costs)


class _Bits(Metric):
    lower_is_better = True
    is_rate = False
    assumes_one_scale = True

    def tables(self) -> Mapping[str, Callable[[Sequence[Scored]], Table]]:
        return {"calibration": calibration_table}

    def plots(self) -> Mapping[str, Callable[[Sequence[Scored]], Plot]]:
        return {"tippett": tippett, "bayes-error": bayes_error}


@dataclass
class Cllr(_Bits):
    """The mean cost in bits of scores that are natural log-likelihood ratios.

    Both classes count alike. A score of 0 says nothing and costs 1, and so does a failure.
    """

    def measure(self, scored: Scored) -> Measure:
        return cllr(scored.pairs)


@dataclass
class MinCllr(_Bits):
    """The cllr after the best increasing map of the scores, which only their order decides."""

    def measure(self, scored: Scored) -> Measure:
        return min_cllr(scored.pairs)
