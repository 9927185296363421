"""Lay out a plot with a legend that hides no data, in a figure of its own or in a user's axes."""

import io
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import ScaledTranslation

from biofw.reports.plots.style import COLUMN, short, styled

PLOT_HEIGHT = 2.6
"""In inches, with the axes' labels and without the note and the legend."""
_NAME_WIDTH, _NAME_LINES = 44, 2
_HANDLE = 3.2
"""In font sizes: long enough to show a marker between two whole patterns of dashes."""


@dataclass(frozen=True)
class Key:
    """What a reader needs to read a plot.

    Args:
        entries: Each line or patch, with its name. Names are users' text.
        note: What the lines are, such as how the folds were joined.
    """

    entries: Sequence[tuple[Any, str]]
    note: str = ""


Drawing: TypeAlias = Callable[[Axes], Key]


def as_figure(draw: Drawing, size: tuple[float, float] = (COLUMN, PLOT_HEIGHT)) -> Figure:
    """Draw a plot as wide as a paper's column. The legend goes below, and adds to its height."""
    with styled():
        figure = Figure(size)
        key = draw(axes := figure.add_subplot())
        height = size[1] + _add_note(axes, key.note, size[0] - 0.6)
        for columns in range(min(len(key.entries), 3), 0, -1):
            legend = _legend(figure, key, loc="outside lower center", ncols=columns)
            box = legend.get_window_extent()
            if columns == 1 or box.width / figure.dpi <= size[0] - 0.1:
                height += box.height / figure.dpi + 0.05
                break
            legend.remove()
        figure.set_figheight(height)
    return figure


def draw_into(axes: Axes, draw: Drawing) -> None:
    """Draw in a user's axes and style. The legend takes a free corner, or else goes below."""
    key = draw(axes)
    _add_note(axes, key.note, axes.bbox.width / axes.figure.dpi)
    if not key.entries:
        return
    for corner in ("upper right", "lower right", "lower left", "upper left"):
        if not _hides_data(axes, _legend(axes, key, loc=corner, fontsize="small")):
            return
    _legend_below(axes, key)


def draw_anywhere(
    axes: Axes | None, draw: Drawing, size: tuple[float, float] = (COLUMN, PLOT_HEIGHT)
) -> Axes:
    """Draw in a user's axes, or else in a new figure, and return the axes."""
    if axes is None:
        return for_a_notebook(as_figure(draw, size).axes[0])
    draw_into(axes, draw)
    return axes


def for_a_notebook(axes: Axes) -> Axes:
    """A notebook shows only pyplot's figures by itself, so have new axes offer it their picture."""
    vars(axes)["_repr_png_"] = partial(_png, axes)
    return axes


def _png(axes: Axes) -> bytes:
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(stream := io.BytesIO(), format="png", dpi=150)
    return stream.getvalue()


def _legend_below(axes: Axes, key: Key) -> None:
    figure = axes.figure
    labels = axes.bbox.y0 - (axes.xaxis.get_tightbbox() or axes.bbox).y0
    anchor = axes.transAxes + ScaledTranslation(0, -labels / figure.dpi, figure.dpi_scale_trans)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": anchor}
    for columns in (3, 2, 1):
        box = _legend(axes, key, ncols=columns, fontsize="small", **place).get_window_extent()
        if box.width <= 1.1 * axes.bbox.width:
            break
    if figure.get_layout_engine() is None:  # Nothing else will make room for it.
        left, bottom, width, height = axes.get_position().bounds
        taken = height * min((box.height + 0.1 * figure.dpi) / axes.bbox.height, 0.6)
        axes.set_position((left, bottom + taken, width, height - taken))
        axes.set_in_layout(True)  # A later `tight_layout` should still count it.


def _hides_data(axes: Axes, legend: Legend) -> bool:
    # The margin is for markers, and for a layout that makes the axes a little smaller.
    box = legend.get_window_extent()
    padded = box.padded(0.1 * axes.figure.dpi)
    paths = (line.get_transform().transform_path(line.get_path()) for line in axes.lines)
    return (
        not all(axes.bbox.contains(*corner) for corner in box.corners())
        or any(patch.get_window_extent().overlaps(box) for patch in axes.patches)
        or any(
            path.intersects_bbox(padded, filled=False) or padded.count_contains(path.vertices)
            for path in paths
        )
    )


def _legend(parent: Figure | Axes, key: Key, **place: Any) -> Legend:
    handles = [handle for handle, _ in key.entries]
    legend = parent.legend(
        handles, ["."] * len(handles), handlelength=_HANDLE, columnspacing=1.2, **place
    )
    # Passed in, a name that starts with "_" would be hidden, and one with "$" would be maths.
    for label, (_, name) in zip(legend.get_texts(), key.entries, strict=True):
        name = short(name, _NAME_WIDTH * _NAME_LINES)
        lines = textwrap.wrap(name, _NAME_WIDTH) if len(name) > _NAME_WIDTH else [name]
        label.set(text="\n".join(lines), parse_math=False, usetex=False)
    return legend


def _add_note(axes: Axes, note: str, width: float) -> float:
    """Put a note above the axes, within a width. Return its height. Both are in inches."""
    if not note:
        return 0
    size: float = 0.82 * matplotlib.rcParams["font.size"]
    lines = textwrap.wrap(note, max(round(72 * width / (0.52 * size)), 20))
    style = {"fontsize": size, "color": "#444444", "parse_math": False, "usetex": False}
    axes.set_title("\n".join(lines), style, loc="left")
    return (1.2 * len(lines) + 1) * size / 72
