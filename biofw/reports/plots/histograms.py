"""Each method's mated and non-mated scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from biofw.api import Array
from biofw.reports.plots.curves import Curves
from biofw.reports.plots.style import COLOURS, COLUMN, TWO_COLUMNS, short, styled
from biofw.reports.plots.wording import wording_for

_BARS = 50
_LOOKS: dict[str, dict[str, Any]] = {
    "mated": {"color": COLOURS[0], "linewidth": 1.2, "zorder": 3},
    "non-mated": {"color": "#bbbbbb", "fill": True, "zorder": 2},
}


def histograms(methods: Sequence[Curves]) -> Figure:
    """Return a panel for each method that has every score."""
    shown = [method for method in methods if method.has_every_score]
    columns = 1 if len(shown) <= 3 else 2 if len(shown) == 4 else 3
    rows = -(-len(shown) // columns)
    words = wording_for(shown)
    with styled():
        size = COLUMN if columns == 1 else TWO_COLUMNS, max(2.6, 0.6 + 1.15 * rows)
        figure = Figure(size)
        for index, method in enumerate(shown):
            axes = figure.add_subplot(rows, columns, index + 1)
            axes.set_title(short(method.name, 40 if columns < 3 else 30), fontsize=8)
            _draw(axes, method.scores())
        figure.supxlabel(words.score, fontsize=8)
        figure.supylabel("Share of its kind (%)", fontsize=8)
        figure.legend(axes.patches, words.classes, loc="outside upper right", ncols=2)
    return figure


def _draw(axes: Axes, kinds: Sequence[Array]) -> None:
    """The scale is logarithmic, since a good method's errors are a thin tail."""
    finite = (scores[np.isfinite(scores)] for scores in kinds)
    edges = _edges([scores for scores in finite if len(scores)])
    for scores, look in zip(kinds, _LOOKS.values(), strict=True):
        counts = np.histogram(scores, np.r_[-np.inf, edges[1:-1], np.inf])[0]
        axes.stairs(100 * counts / max(len(scores), 1), edges, **look)
    axes.set_ylim(50 / max(1, *map(len, kinds)), 120)
    axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.yaxis.set_major_locator(LogLocator(numticks=4))
    axes.yaxis.set_major_formatter(FuncFormatter("{:g}".format))
    axes.yaxis.set_minor_locator(NullLocator())


def _edges(kinds: Sequence[Array]) -> Array:
    """A few far outliers would squeeze the rest into one bar, so they join the outermost bars."""
    ends = np.array([np.quantile(each, [0, 0.002, 0.998, 1]) for each in kinds or [np.zeros(1)]])
    low, high = float(ends[:, 1].min()), float(ends[:, 2].max())
    reach = (high - low) / 4
    span = max(float(ends.min()), low - reach), min(float(ends.max()), high + reach)
    margin = max(0, 1e-6 * max(map(abs, span)) - (span[1] - span[0])) or (span[0] == span[1])
    return np.linspace(span[0] - margin, span[1] + margin, _BARS + 1)
