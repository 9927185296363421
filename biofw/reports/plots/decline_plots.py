"""A figure against the level of a protocol's `degrade`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biofw.reports.plots.legends import Key, as_figure
from biofw.reports.plots.style import label_axes, line_style, save_plots
from biofw.results.folder import file_name
from biofw.results.levels import Decline
from biofw.storage.hashing import key

CAPTION = "The ranking figure, with its 95% interval, against what was done to the probes."


def draw_decline(decline: Decline, axes: Axes) -> Key:
    """Draw a line for each method, in a band of its intervals."""
    entries, lines = [], decline.lines
    first = next(iter(decline.levels.values())).results[0]
    in_percent = first.metrics[decline.metric].unit == "percent"
    label_axes(axes, f"{decline.stage} {decline.parameter}", decline.metric + " (%)" * in_percent)
    for index, (method, line) in enumerate(lines.items()):
        summaries = (result.metrics[decline.metric] for result in line.values())
        rows = [(each.mean, *(each.interval or (None, None))) for each in summaries]
        mean, low, high = (100 if in_percent else 1) * np.array(rows, float).T
        style = line_style(index)
        axes.fill_between(list(line), low, high, color=style["color"], alpha=0.15, linewidth=0)
        is_apart = any(result.beyond_protocol for result in line.values())
        entries.append(
            (axes.plot(list(line), mean, **style)[0], method + " (not ranked)" * is_apart)
        )
    return Key(entries)


def decline_plot(decline: Decline) -> Figure:
    """Return `draw_decline` as a figure of its own."""
    return as_figure(partial(draw_decline, decline))


def save_decline_plots(
    declines: Sequence[Decline], folder: Path, kinds: Sequence[str]
) -> list[Path]:
    """Save each in some formats, and return the files without their extensions."""
    plots = {}
    for each in declines:
        boards = [board.experiment.fingerprint for board in each.levels.values()]
        mark = key(boards, list(each.lines)).digest[:6]
        plots[f"{file_name(each.protocol)}-{mark}-{each.name}"] = decline_plot(each)
    save_plots(plots, folder, kinds)
    return [folder / name for name in plots]
