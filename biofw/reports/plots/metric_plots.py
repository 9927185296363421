"""Draw the plots that metrics bring as plain data."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from biofw.api import Array, InputError
from biofw.metrics import Axis, Dots, HeatMap, Lines
from biofw.reports.figures import number
from biofw.reports.plots.curve_plots import spaced_markers
from biofw.reports.plots.legends import PLOT_HEIGHT, Drawing, Key, as_figure, draw_anywhere
from biofw.reports.plots.rate_axes import use_rate_scale
from biofw.reports.plots.style import COLUMN, DASHES, TWO_COLUMNS, line_style, short
from biofw.results.folder import file_name
from biofw.results.scorecard import Scorecard
from biofw.terminal import printable

_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_WRITTEN = 12
"""The columns of a heat map up to which its cells have room for their numbers."""


class MetricPlot(NamedTuple):
    """How to draw a plot, what the page says under it, and its size in inches."""

    draw: Drawing
    caption: str
    size: tuple[float, float] = (COLUMN, PLOT_HEIGHT)


def metric_drawings(results: Sequence[Scorecard]) -> dict[str, MetricPlot]:
    """Return the plots of these methods' metrics. Several methods' heat maps are `NAME-METHOD`."""
    drawings = {}
    made = [result.exhibits.plots for result in results]
    for name in dict.fromkeys(name for each in made for name in each.found):
        plots = {at: each.found[name] for at, each in enumerate(made) if name in each.found}
        methods = {at: results[at].method for at in plots}
        first, note = (
            next(iter(plots.values())),
            _note({at: made[at].note for at in plots}, methods),
        )
        if isinstance(first, HeatMap):
            for at, plot in plots.items():
                width = COLUMN if len(plot.columns) <= 5 else TWO_COLUMNS
                draw = partial(_heat_map, plot, f"{short(methods[at])}. {made[at].note}")
                own = f"{name}-{methods[at]}" if len(results) > 1 else name
                drawings[own] = MetricPlot(draw, plot.caption, (width, 0.7 * width))
        elif isinstance(first, Dots):
            rows = list(dict.fromkeys(row for plot in plots.values() for row in plot.values))
            height = min(0.7 + len(rows) * (0.15 + 0.08 * len(plots)), 20)
            draw = partial(_dots, plots, methods, rows, note)
            drawings[name] = MetricPlot(draw, first.caption, (COLUMN, height))
        else:
            drawings[name] = MetricPlot(partial(_lines, plots, methods, note), first.caption)
    return drawings


def metric_plots(results: Sequence[Scorecard]) -> dict[str, Figure]:
    """Return each of `metric_drawings` by a name for its file. Its label is its caption."""
    figures: dict[str, Figure] = {}
    for name, plot in metric_drawings(results).items():
        stem = "-".join(map(file_name, name.replace("=", "@").split("@")))
        stem += f"-{len(figures)}" * (stem in figures)
        figures[stem] = as_figure(plot.draw, plot.size)
        figures[stem].set_label(plot.caption)
    return figures


def plot_metric(
    results: Sequence[Scorecard], kind: str, axes: Axes | None, others: Sequence[str]
) -> Axes:
    """Draw the one plot that is named `kind`, or `kind@...`. An error offers the `others` too."""
    drawings = metric_drawings(results)
    names = [kind] if kind in drawings else [n for n in drawings if n.startswith(f"{kind}@")]
    if len(names) == 1:
        return draw_anywhere(axes, drawings[names[0]].draw, drawings[names[0]].size)
    for result in results:
        for name, reason in result.exhibits.plots.absent.items():
            if kind in (name, name.partition("@")[0]) and not names:
                raise InputError(f"'{result.method}' has no plot '{kind}': {reason}.")
    raise InputError(
        f"there is no plot '{kind}' to draw. Choose among: "
        f"{', '.join([*others, *drawings]) or 'none'}. A metric's own come once it is asked for."
    )


def _note(notes: Mapping[int, str], methods: Mapping[int, str]) -> str:
    """Say how the folds were joined, by method where that differs."""
    if len(ways := dict.fromkeys(notes.values())) == 1:
        return next(iter(ways))
    return " ".join(
        f"{', '.join(short(methods[at]) for at in notes if notes[at] == way)}: {way}"
        for way in filter(None, ways)
    )


def _lines(plots: Mapping[int, Lines], methods: Mapping[int, str], note: str, axes: Axes) -> Key:
    """A method has its colour and marker, and its lines their dashes. A lone one's have all."""
    first, means = next(iter(plots.values())), {at: plot.means for at, plot in plots.items()}
    names = list(dict.fromkeys(ln.name for each in means.values() for ln in each if not ln.guide))
    _use(axes, "x", first.x)
    _use(axes, "y", first.y)
    entries, guides, xs, ys = [], {}, [], []
    for at, lines in means.items():
        for line in lines:
            if line.name in guides:
                continue
            x, y = _shown(line.x, first.x), _shown(line.y, first.y)
            steps = "steps-post" if line.steps else "default"
            if line.guide:
                grey = {"color": "#999999", "linewidth": 0.7, "zorder": 1.8}
                guides[line.name] = axes.plot(x, y, drawstyle=steps, **grey)[0]
                continue
            place = names.index(line.name)
            style = line_style(at if len(plots) > 1 or len(names) == 1 else place)
            if len(plots) > 1 and len(names) > 1:
                style["linestyle"] = DASHES[place % len(DASHES)]
            marked = spaced_markers(len(entries), len(x))
            (drawn,) = axes.plot(x, y, drawstyle=steps, markevery=marked, **style)
            label = [methods[at]] * (len(plots) > 1 or len(names) == 1) + [line.name]
            entries.append((drawn, ": ".join(filter(None, label))))
            xs, ys = [*xs, line.x], [*ys, line.y]
    _fit(axes, "x", first.x, xs)
    _fit(axes, "y", first.y, ys)
    whose = f"{short(*methods.values())}. " if len(plots) == 1 and len(names) > 1 else ""
    return Key([*entries, *((line, name) for name, line in guides.items() if name)], whose + note)


def _dots(
    plots: Mapping[int, Dots], methods: Mapping[int, str], rows: list[str], note: str, axes: Axes
) -> Key:
    axis, entries, seen = next(iter(plots.values())).axis, [], []
    _use(axes, "x", axis)
    for order, (at, plot) in enumerate(plots.items()):
        style = line_style(at) | {"linestyle": "none"}
        shift = 0.7 * (order - (len(plots) - 1) / 2) / len(plots)
        y = np.array([rows.index(row) + shift for row in plot.values])
        x = np.array([each.value for each in plot.values.values()], float)
        ends = np.array([each.interval or (np.nan,) * 2 for each in plot.values.values()], float)
        for height, interval in zip(y, ends, strict=True):
            axes.plot(_shown(interval, axis), [height] * 2, color=style["color"])
        entries.append((axes.plot(_shown(x, axis), y, **style)[0], methods[at]))
        seen += [x, ends.ravel()]
    _fit(axes, "x", axis, seen)
    axes.set_yticks(range(len(rows)), [short(row, 24) for row in rows], **_TEXT)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(False, axis="y")
    off = axis.scale != "linear" and any((each == 0).any() for each in seen[::2])
    return Key(entries, f"{note} {'A rate of 0 has no dot.' * off}".strip())


def _heat_map(plot: HeatMap, note: str, axes: Axes) -> Key:
    values, axis = np.asarray(plot.values, float), plot.axis
    low, high = axis.limits or _extent([values.ravel()], axis) or (1, 1)
    norm = (Normalize if axis.scale == "linear" else LogNorm)(low, high if high > low else low + 1)
    shades = np.asarray(norm(values.clip(low, high).ravel())).reshape(values.shape)
    shades = np.where(np.isnan(values), np.nan, shades)
    axes.imshow(shades, cmap="Blues", vmin=-0.1, vmax=1.1, aspect="auto", interpolation="none")
    if len(plot.columns) <= _MOST_WRITTEN:
        for (row, column), value in np.ndenumerate(values):
            words = number(None if np.isnan(value) else value, axis.unit)
            colour = "white" if shades[row, column] > 0.6 else "black"
            axes.text(column, row, words, ha="center", va="center", fontsize=6.5, color=colour)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor", **_TEXT}
    axes.set_xticks(range(len(plot.columns)), [short(name, 20) for name in plot.columns], **slant)
    axes.set_yticks(range(len(plot.rows)), [short(name, 20) for name in plot.rows], **_TEXT)
    axes.tick_params(length=0)
    axes.set_frame_on(False)
    axes.grid(False)
    ends = f"from {number(low, axis.unit)} (light) to {number(high, axis.unit)} (dark)"
    return Key([], f"{note.strip()} {_label(axis)}, {ends}.")


def _label(axis: Axis) -> str:
    return printable(axis.label) + " (%)" * (axis.unit == "percent")


def _whole(axis: Axis) -> int:
    return 100 if axis.unit == "percent" else 1


def _shown(values: Any, axis: Axis) -> Array:
    return _whole(axis) * np.asarray(values, float)


def _use(axes: Axes, side: Literal["x", "y"], axis: Axis) -> None:
    getattr(axes, f"set_{side}label")(_label(axis), **_TEXT)
    if axis.scale != "linear" and axis.unit != "plain":
        use_rate_scale(axes, side, axis.scale, _whole(axis))
    elif axis.scale == "log":
        axes.set(**{f"{side}scale": "log"})


def _extent(arrays: Sequence[Array], axis: Axis) -> tuple[float, float] | None:
    """Return the least and the greatest of the values that have a place on an axis."""
    values = np.concatenate([[], *arrays])
    low, high = {"linear": (-np.inf, np.inf), "log": (0, np.inf), "det": (0, 1)}[axis.scale]
    values = values[(low < values) & (values < high)]
    return (values.min(), values.max()) if len(values) else None


def _fit(axes: Axes, side: Literal["x", "y"], axis: Axis, arrays: Sequence[Array]) -> None:
    if ends := axis.limits or _extent(arrays, axis):
        scale = getattr(axes, f"{side}axis").get_transform()
        low, high = scale.transform(_shown(ends, axis))
        margin = 0.04 * (high - low) or 0.5
        axes.set(**{f"{side}lim": scale.inverted().transform(np.r_[low - margin, high + margin])})
