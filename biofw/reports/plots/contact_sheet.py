"""Images in a grid, with their boxes and landmarks, and the reason for each failure."""

import textwrap
from collections.abc import Sequence

import numpy as np
import PIL.Image
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from biofw.api import Failure, Image
from biofw.engine.preview import Step
from biofw.reports.plots.style import COLOURS, styled
from biofw.terminal import printable

CELL, GAP, TITLE, HEADER = 1.2, 0.05, 0.2, 0.3
"""In inches."""
NARROWEST = 4
PIXELS = 240


def contact_sheet(ids: Sequence[str], steps: Sequence[Step]) -> Figure:
    """Return a column for each sample, and a row for each step."""
    width = GAP + max(len(ids), NARROWEST) * (CELL + GAP)
    height = HEADER + len(steps) * (TITLE + CELL) + GAP
    with styled():
        figure = Figure((width, height), dpi=PIXELS / CELL)
        figure.set_layout_engine("none")
        lefts = (GAP + np.arange(len(ids)) * (CELL + GAP)) / width
        for left, name in zip(lefts, ids, strict=True):
            figure.text(left, 1 - GAP / height, _wrapped(name, 28, 3), size=4.5, va="top")
        for row, step in enumerate(steps, 1):
            bottom = height - HEADER - row * (TITLE + CELL)
            title = _wrapped(step.title, round(17 * width), 1)
            figure.text(GAP / width, (bottom + CELL + GAP) / height, title, size=7)
            for left, output in zip(lefts, step.outputs, strict=True):
                axes = figure.add_axes((left, bottom / height, CELL / width, CELL / height))
                axes.set_axis_off()
                if isinstance(output, Failure):
                    _draw_failure(axes, output)
                else:
                    _draw_image(axes, output)
    return figure


def _draw_failure(axes: Axes, failure: Failure) -> None:
    axes.add_patch(Rectangle((0, 0), 1, 1, facecolor="#fbe9e0"))
    words = _wrapped(f"Failed in {failure.reason}", 24, 9)
    axes.text(0.5, 0.5, words, size=6, ha="center", va="center", color=COLOURS[1])


def _draw_image(axes: Axes, image: Image) -> None:
    pixels = image.rgb()
    rows, columns = pixels.shape[:2]
    note = f"{columns} × {rows}"
    if pixels.dtype != np.uint8:
        low, high = float(pixels.min()), float(pixels.max())
        if low < 0 or high > 255 or high <= 1:
            note += f", values {low:.3g} to {high:.3g}"
            pixels = (pixels - low) * (255 / (high - low or 1))
        pixels = pixels.round().astype(np.uint8)
    picture = PIL.Image.fromarray(pixels)
    picture.thumbnail((PIXELS, PIXELS))
    edges = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    axes.imshow(picture, extent=edges, interpolation="nearest")
    if image.box is not None:
        x, y, width, height = image.box
        axes.add_patch(Rectangle((x - 0.5, y - 0.5), width, height, fill=False, ec=COLOURS[4]))
    if image.landmarks is not None:
        axes.plot(*image.landmarks.T, "o", ms=2, mfc="#00ff66", mec="black", mew=0.25)
        within = (image.landmarks >= -0.5) & (image.landmarks <= edges[1:3])
        if lost := int((~within.all(axis=1)).sum()):
            note += f", {lost} outside"
    axes.set(xlim=edges[:2], ylim=edges[2:])
    plate = {"facecolor": "white", "linewidth": 0, "pad": 0.8}
    axes.text(0.015, 0.015, note, size=4.5, va="bottom", transform=axes.transAxes, bbox=plate)


def _wrapped(words: str, width: int, lines: int) -> str:
    """Cut out the middle of what is too long: ids and titles differ most at their ends."""
    words, half = printable(words), width * lines // 2
    if len(words) > 2 * half:
        words = f"{words[: half - 1]}…{words[-half:]}"
    return textwrap.fill(words, width)
