"""What all plots share: their look, and how they are written."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biofw.terminal import printable

# Seven are Okabe and Ito's, which readers with any common colour blindness can tell apart.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#777777", "#332288"),
)
# In grey print, these two alone tell the lines apart.
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2.2, 2.6)))
MARKERS = ("o", "s", "^", "D", "x", "*", "+", "<", "P", ">", "|")
COLUMN, TWO_COLUMNS = 3.4, 7.0
"""The widths of a paper's figures, in inches."""
_LOOK: Any = {
    "figure.dpi": 300,
    "font.size": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "figure.constrained_layout.use": True,
    "text.parse_math": False,
    "text.usetex": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "biofw",
}


@contextmanager
def styled() -> Iterator[None]:
    """Return the context within which every plot is drawn and saved."""
    with matplotlib.rc_context(_LOOK), warnings.catch_warnings():
        # SVG leaves a name in another script to the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def label_axes(axes: Axes, x_label: str, y_label: str) -> None:
    """Label the axes with words that may be a user's."""
    axes.set_xlabel(printable(x_label), parse_math=False, usetex=False)
    axes.set_ylabel(printable(y_label), parse_math=False, usetex=False)


def line_style(position: int) -> dict[str, Any]:
    """Return the look of the line at a position among the methods.

    The first 55 differ in their dashes or their marker, and every other marker is hollow.
    """
    colour, marker = COLOURS[position % len(COLOURS)], MARKERS[position % len(MARKERS)]
    return {
        "color": colour,
        "linestyle": DASHES[position % len(DASHES)],
        "marker": marker,
        "markersize": {"*": 6, "+": 5.5, "|": 7, "D": 3.5}.get(marker, 4.2),
        "markerfacecolor": "white" if position % 2 else colour,
        "markeredgewidth": 1.1 if marker in "x+" else 0.7,
    }


def short(name: str, longest: int = 40) -> str:
    """Fit a user's text to a label, by cutting out its middle."""
    name, half = printable(name), longest // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"


def rendered(figure: Figure, kind: str) -> bytes:
    """Return a figure as the bytes of a file."""
    stream = io.BytesIO()
    with styled():
        figure.savefig(stream, format=kind, dpi="figure", facecolor="white")
    return stream.getvalue()


def save_plots(plots: Mapping[str, Figure], folder: Path, kinds: Sequence[str]) -> None:
    """Save each plot under its name in a folder, in each of the formats."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in plots.items():
        for kind in kinds:
            (folder / f"{name}.{kind}").write_bytes(rendered(figure, kind))
