"""Whether a new version of a method is worse than the old one, for a job that must pass or fail."""

import math
from dataclasses import dataclass

from biofw.api import InputError
from biofw.messages import counted
from biofw.metrics.inference.significance import ALPHA
from biofw.results.comparison import Comparison

FEWEST_SUBJECTS = math.ceil(math.log2(2 / ALPHA))
"""With fewer, even a loss on every subject is not significant."""


@dataclass(frozen=True)
class Regression:
    """The verdict on a comparison's second method, by the metric that decides it."""

    worse: bool | None
    """Whether it is significantly worse by more than the margin. None if that cannot be tested."""
    margin: float
    """The loss that is put up with, in the figure's own unit. For a rate, that is a fraction."""
    reason: str | None = None
    """Why it cannot be tested, as the end of a sentence."""


def regression(comparison: Comparison, margin: float = 0.0) -> Regression:
    """Judge the second method of a comparison against the first.

    It is worse if the first wins the paired test and, given a margin, the whole 95% interval of
    the difference lies beyond that.

    Args:
        comparison: The old version against the new.
        margin: The loss to put up with. 0.005 is half a percentage point of a rate.
    """
    figure = comparison.figures[0][comparison.metric]
    if not 0 <= margin < math.inf or (figure.is_rate and margin > 1):
        example = "a fraction such as 0.005, or 0.5%" if figure.is_rate else "0 or more"
        raise InputError(f"a margin of {comparison.metric} is {example}, not {margin:g}.")
    if reason := _why_untestable(comparison):
        return Regression(None, margin, reason)
    found = comparison.differences[comparison.metric]
    least_loss = min(
        -end if figure.lower_is_better else end for end in found.interval or [found.value]
    )
    old_wins = comparison.winner == comparison.names[0]
    return Regression(old_wins and (not margin or least_loss > margin), margin)


def _why_untestable(comparison: Comparison) -> str | None:
    if comparison.missing_figure:
        return comparison.missing_figure
    if comparison.reversed_scores:
        return " ".join(comparison.reversed_scores).removesuffix(".")
    for figure in (figures[comparison.metric] for figures in comparison.figures):
        if figure.cannot_rank:
            return figure.cannot_rank
        if (evidence := figure.evidence()) is None:
            return "the metric gives no evidence for a test"
        if evidence.doubt:
            return f"it has no interval or test: {evidence.doubt}"
        if (count := evidence.distinct_subjects) < FEWEST_SUBJECTS:
            return f"no difference on only {counted(count, 'subject')} can be significant"
    return None
