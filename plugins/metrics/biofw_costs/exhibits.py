"""The table of calibration, the Tippett plot and the plot of Bayes errors."""

from collections.abc import Sequence

import numpy as np

from biofw.api import Array, NoFigureError
from biofw.metrics import Axis, Line, Lines, Roc, Table, Value, error_rate_measures, summarise
from biofw.metrics.costs import Costs, Pools, cllr, min_cllr
from biofw.metrics.targets import lacking
from biofw.trials import Scored

QUANTILES = np.linspace(0, 1, 501)
LOG_ODDS = np.linspace(-6, 6, 241)


def calibration_table(folds: Sequence[Scored]) -> Table:
    """Return what the scores cost, what a better map would save, and how often they mislead."""
    _curves(folds)
    pairs = [fold.pairs for fold in folds]
    figures = {"cllr": list(map(cllr, pairs)), "min-cllr": list(map(min_cllr, pairs))}
    actual, least = map(Value.of, figures.values())
    notes = ["The loss is cllr less min-cllr. An error at 0 is a ratio for the wrong class."]
    if not least.interval and (evidence := summarise(figures["min-cllr"]).evidence()):
        notes.append(f"No interval for min-cllr: {evidence.doubt or 'it does not vary'}.")
    lost = None if actual.value is None or least.value is None else actual.value - least.value
    rates = [error_rate_measures(each.scores, each.mated, each.subjects, 0) for each in pairs]
    misleading = [Value.of([fold[name] for fold in rates]) for name in ("fnmr", "fmr")]
    return Table(
        "Calibration",
        ["cllr", "min-cllr", "loss", "FNMR at 0", "FMR at 0"],
        [[actual, least, Value(lost, "plain"), *misleading]],
        notes,
    )


def tippett(folds: Sequence[Scored]) -> Lines:
    """Return the share of each class that lies on the wrong side of every score."""
    lines = []
    for curve in _curves(folds):
        x = _places(curve.mated)
        above = len(curve.mated) - curve.mated.searchsorted(x, "right")
        lines.append(Line("mated, up to it", x, 1 - above / curve.mated_count))
        x = _places(curve.non_mated)
        above = len(curve.non_mated) - curve.non_mated.searchsorted(x, "right")
        lines.append(Line("non-mated, above it", x, above / curve.non_mated_count))
    return Lines(
        "Tippett plot. Well calibrated curves cross near 0, and the farther apart they lie, the "
        "stronger the evidence. A failed comparison lies below every score.",
        Axis("Score, as a natural log-likelihood ratio", "plain"),
        Axis("Comparisons", limits=(0, 1)),
        lines,
    )


def bayes_error(folds: Sequence[Scored]) -> Lines:
    """Return `act-dcf` and `min-dcf` at every prior."""
    every = [Costs.of(prior) for prior in 1 / (1 + np.exp(-LOG_ODDS))]
    lines = [Line("the prior alone", LOG_ODDS, np.ones(len(LOG_ODDS)), guide=True)]
    for curve in _curves(folds):
        actual = [costs.at(curve.at(costs.threshold)) for costs in every]
        least = list(map(Pools.of(curve).least_cost, every))
        lines.append(Line("actual", LOG_ODDS, np.array(actual), steps=False))
        lines.append(Line("least", LOG_ODDS, np.array(least), steps=False))
    return Lines(
        "Normalised Bayes error: act-dcf and min-dcf at each prior. The gap between them is lost "
        "to calibration. Above the grey line, the scores do more harm than good.",
        Axis("Prior log-odds of a mated comparison", "plain"),
        Axis("Detection cost", "plain", limits=(0, 1.2)),
        lines,
    )


def _curves(folds: Sequence[Scored]) -> list[Roc]:
    for fold in folds:
        if fold.pairs.lacks_a_class:
            raise NoFigureError(lacking(mated=not fold.pairs.mated.any()))
    return [fold.pairs.curve for fold in folds]


def _places(scores: Array) -> Array:
    """Return some hundreds of the sorted finite scores, after a place just below them all."""
    if not len(finite := scores[np.isfinite(scores)]):
        return np.zeros(1, scores.dtype)
    chosen = np.unique(finite[np.rint(QUANTILES * (len(finite) - 1)).astype(int)])
    return np.asarray(np.r_[np.nextafter(chosen[:1], -np.inf), chosen])
