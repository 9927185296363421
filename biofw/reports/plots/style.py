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

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
LONGEST_NAME = 40
_LOOK: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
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


def canvas(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    """Return a new figure and its labelled axes."""
    figure = Figure(figsize=(6.4, 3.9))
    return figure, figure.add_subplot(xlabel=printable(x_label), ylabel=printable(y_label))


def line_style(position: int) -> dict[str, Any]:
    """Return the look of the line at a position among the methods."""
    turn, colour = divmod(position, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": DASHES[turn % len(DASHES)]}


def short(name: str) -> str:
    """Fit a user's text to a label."""
    name = printable(name)
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def add_legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Name the lines of a figure."""
    legend = figure.legend(
        handles, ["."] * len(names), loc="outside right upper", ncols=1 + len(names) // 22
    )
    for label, name in zip(legend.get_texts(), names, strict=True):
        label.set_text(short(name))  # Passed in, a name that starts with "_" would be hidden.


def rendered(figure: Figure, kind: str) -> bytes:
    """Return a figure as the bytes of a file."""
    stream = io.BytesIO()
    with styled():
        figure.savefig(stream, format=kind, dpi=200, facecolor="white")
    return stream.getvalue()


def save_plots(plots: Mapping[str, Figure], folder: Path, kinds: Sequence[str]) -> None:
    """Save each plot under its name in a folder, in each of the formats."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in plots.items():
        for kind in kinds:
            (folder / f"{name}.{kind}").write_bytes(rendered(figure, kind))
