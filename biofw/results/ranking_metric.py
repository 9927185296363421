"""Which figure ranks methods."""

from collections.abc import Iterable, Mapping, Sequence

from biofw.evaluation.names import known_metric
from biofw.evaluation.own_figures import STAND_INS
from biofw.metrics import Summary
from biofw.metrics.inference.measure import UNBALANCED

Figures = Mapping[str, Summary]


def ranking_metric(results: Sequence[Figures]) -> str:
    """Name the first metric that all results have or, if that cannot rank, a stand-in."""
    common = [name for name in results[0] if all(name in figures for figures in results)]
    able = [
        name
        for name in (common[0], *STAND_INS)
        if name in common and not why_it_cannot_rank(name, results)
    ]
    return (able or common)[0]


def metric_by_condition(metric: str, results: Sequence[Figures]) -> str:
    """Name what stands for a metric in its conditions.

    A condition's classes may differ in number where the whole set's do not. `hter` then stands in
    for `accuracy`, since it has the same threshold.
    """
    parts = (name for figures in results for name in figures if name.startswith(f"{metric}/"))
    unbalanced = any(why_it_cannot_rank(name, results) == UNBALANCED for name in parts)
    stand_in = plugin.when_unbalanced if unbalanced and (plugin := known_metric(metric)) else None
    return stand_in if stand_in and all(stand_in in figures for figures in results) else metric


def why_it_cannot_rank(metric: str, results: Iterable[Figures]) -> str | None:
    """Return why a better value would not mean a better method here, or None if it would."""
    reasons = (figures[metric].cannot_rank for figures in results if metric in figures)
    return next(filter(None, reasons), None)


def ranking_remarks(metric: str, results: Sequence[Figures]) -> list[str]:
    """Say why `metric` does not rank, or why the protocol's first was passed over."""

    def why(name: str) -> str | None:
        lacked = not all(name in figures for figures in results)
        return why_it_cannot_rank(name, results) or ("not every result has it" if lacked else None)

    firsts = dict.fromkeys([*(next(iter(figures)) for figures in results), metric])
    return [f"{name} does not rank: {reason}." for name in firsts if (reason := why(name))]
