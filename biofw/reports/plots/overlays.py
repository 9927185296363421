"""Draw results' curves in axes one call after another, as one plot with one legend."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from biofw.reports.plots.curve_plots import curve_drawings
from biofw.reports.plots.curves import Curves
from biofw.reports.plots.legends import as_figure, draw_into

_ATTRIBUTE = "_biofw_curves"


@dataclass(frozen=True)
class _Drawn:
    """The curves that some axes show, and the axes' place before and after the legend took room."""

    kind: str
    curves: Sequence[Curves]
    artists: Sequence[Artist]
    before: Bbox
    after: Bbox


def draw_curves(curves: Sequence[Curves], kind: str, axes: Axes | None) -> Axes:
    """Draw some curves, with any of that kind that the axes still show. None makes a figure.

    The earlier ones are drawn again, so that each has its own look and all are within the limits.
    """
    if axes is None:
        figure = as_figure(curve_drawings(curves)[kind])
        axes, before = figure.axes[0], figure.axes[0].get_position()
        artists: list[Artist] = [*axes.lines, *figure.legends]
    else:
        curves = [*_taken_off(axes, kind), *curves]
        others, before = len(axes.lines), axes.get_position()
        draw_into(axes, curve_drawings(curves)[kind])
        artists = [*axes.lines[others:]]
    vars(axes)[_ATTRIBUTE] = _Drawn(kind, curves, artists, before, axes.get_position())
    return axes


def _taken_off(axes: Axes, kind: str) -> Sequence[Curves]:
    """Remove the curves that were drawn before, and return them. Cleared axes have none."""
    drawn: _Drawn | None = vars(axes).get(_ATTRIBUTE)
    if drawn is None or drawn.kind != kind or any(each.figure is None for each in drawn.artists):
        return []
    for artist in drawn.artists:
        artist.remove()
    if axes.get_position().bounds == drawn.after.bounds != drawn.before.bounds:
        axes.set_position(drawn.before)
        axes.set_in_layout(True)
    return drawn.curves
