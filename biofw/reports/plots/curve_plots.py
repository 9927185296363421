"""DET, ROC, CMC and cumulative error curves, and score histograms."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator
from scipy.special import ndtri

from biofw.api import Array
from biofw.reports.plots.curves import MAX_ERROR, Curves
from biofw.reports.plots.style import COLOURS, add_legend, canvas, line_style, short, styled

_DECADES = [10.0**power for power in range(-9, -2)]
_DET_TICKS = np.array([*_DECADES, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95, 0.99])
_FMR = "False match rate (%)"


def curve_plots(methods: Sequence[Curves]) -> dict[str, Figure]:
    """Return the plots that these methods' scores allow. A method keeps its colour in all."""
    plots = {}
    with styled():
        if any(method.rankings for method in methods):
            plots["cmc"] = _cmc(methods)
        if any(method.rocs for method in methods):
            plots |= {"det": _det(methods), "roc": _roc(methods)}
        if any(method.whole for method in methods):
            plots["scores"] = _histograms(methods)
        if any(method.errors for method in methods):
            plots["ced"] = _cumulative_errors(methods)
    return plots


def _cumulative_errors(methods: Sequence[Curves]) -> Figure:
    figure, axes = canvas("Landmark error (eye distances)", "Points under this error (%)")
    shown = {
        index: method.cumulative_errors() for index, method in enumerate(methods) if method.errors
    }
    lines = [axes.plot(x, 100 * y, **line_style(index))[0] for index, (x, y) in shown.items()]
    axes.set(xlim=(0, MAX_ERROR), ylim=(0, 100.5))
    add_legend(figure, lines, [methods[index].name for index in shown])
    return figure


def _cmc(methods: Sequence[Curves]) -> Figure:
    figure, axes = canvas("Rank", "Identification rate (%)")
    shown = {
        index: method.cumulative_matches()
        for index, method in enumerate(methods)
        if method.rankings
    }
    lines = [
        axes.plot(ranks, 100 * rates, **line_style(index))[0]
        for index, (ranks, rates) in shown.items()
    ]
    last = max(ranks[-1] for ranks, _ in shown.values())
    lowest = min(rates[0] for _, rates in shown.values())
    axes.set(xlim=(1, max(last, 2)), ylim=(min(np.floor(10 * lowest) * 10, 90), 100.5))
    axes.set_xticks(range(1, last + 1) if last <= 12 else [1, *range(5, last + 1, 5)])
    add_legend(figure, lines, [methods[index].name for index in shown])
    return figure


def _det(methods: Sequence[Curves]) -> Figure:
    figure, axes = canvas(_FMR, "False non-match rate (%)")
    shown = {index: method.error_rates() for index, method in enumerate(methods) if method.rocs}
    lines = [
        axes.plot(_deviate(x), _deviate(y), **line_style(index))[0]
        for index, (x, y) in shown.items()
    ]
    right = (
        0.8 if max(curve.eer for index in shown for curve in methods[index].rocs) < 0.6 else 0.99
    )
    mated = max(sum(curve.mated_count for curve in methods[index].rocs) for index in shown)
    lowest = max(min(y[x <= right].min(initial=1) for x, y in shown.values()), 1 / mated)
    x_range = min(0.01, *(x[0] for x, _ in shown.values())), right
    y_range = min(lowest, 0.05), np.clip(max(y[0] for _, y in shown.values()), 0.4, 0.99)
    for axis, (low, high) in ((axes.xaxis, x_range), (axes.yaxis, y_range)):
        # Where the axis is long, the ticks between the decades would run into one another.
        ticks = _DET_TICKS if low > 5e-4 else np.setdiff1d(_DET_TICKS, [0.02, 0.1, 0.6])
        ticks = ticks[(ticks >= 0.99 * low) & (ticks <= high)]
        axis.set_ticks(ndtri(ticks), _percentages(ticks))
    axes.axline((0, 0), slope=1, color="#bbbbbb", linewidth=0.8, zorder=1)
    axes.set(xlim=ndtri(x_range), ylim=ndtri(y_range))
    add_legend(figure, lines, [methods[index].name for index in shown])
    return figure


def _roc(methods: Sequence[Curves]) -> Figure:
    figure, axes = canvas(_FMR, "True match rate (%)")
    shown = {index: method.error_rates() for index, method in enumerate(methods) if method.rocs}
    lines = [axes.plot(x, 100 * (1 - y), **line_style(index))[0] for index, (x, y) in shown.items()]
    low = min(0.1, *(x[0] for x, _ in shown.values()))
    ticks = 10.0 ** np.arange(np.ceil(np.log10(low)), 1)
    lowest = min(1 - y[0] for _, y in shown.values())
    axes.set(xscale="log", xlim=(low, 1), ylim=(min(np.floor(10 * lowest) * 10, 90), 100.5))
    axes.set_xticks(ticks, _percentages(ticks))
    axes.xaxis.set_minor_locator(NullLocator())
    add_legend(figure, lines, [methods[index].name for index in shown])
    return figure


def _histograms(methods: Sequence[Curves]) -> Figure:
    shown = [method for method in methods if method.whole]
    columns = min(len(shown), 2 if len(shown) <= 4 else 3)
    rows = -(-len(shown) // columns)
    figure = Figure(figsize=(6.4, max(3.9, 0.7 + 1.5 * rows)))
    areas = []
    for index, method in enumerate(shown):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(short(method.name), fontsize=9)
        axes.xaxis.set_major_locator(MaxNLocator(4))
        kinds = [scores.astype(float) for scores in method.scores()]
        # A few far outliers would squeeze the rest into one bar, so they join the outermost bars.
        ends = [np.quantile(scores, [0.002, 0.998]) for scores in kinds if len(scores)]
        edges = np.histogram_bin_edges(np.ravel(ends), bins=40)
        areas = [
            axes.stairs(
                100
                * np.histogram(scores.clip(edges[0], edges[-1]), edges)[0]
                / max(len(scores), 1),
                edges,
                fill=True,
                alpha=0.55,
                color=colour,
            )
            for scores, colour in zip(kinds, COLOURS, strict=False)
        ]
    figure.supxlabel("Score", fontsize=9)
    figure.supylabel("Share of its kind (%)", fontsize=9)
    figure.legend(areas, ["mated", "non-mated"], loc="outside upper right", ncols=2)
    return figure


def _deviate(rates: Array) -> Array:
    return np.asarray(ndtri(np.clip(rates, 1e-12, 1 - 1e-12)))


def _percentages(rates: Array) -> list[str]:
    return [np.format_float_positional(100 * rate, precision=8, trim="-") for rate in rates]
