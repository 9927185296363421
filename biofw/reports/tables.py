"""A table that never cuts a figure short."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table

from biofw.terminal import printable, text

GAP = 3


@dataclass(frozen=True)
class Grid:
    """Columns that do not fit the terminal go on below, under the first column again."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: Sequence[str] = ()
    """The columns of words, beside the first. The others hold figures."""
    keys: int = 1
    """How many of the first columns say what a row is."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = [
            [title, *(cells if index == 0 or title in self.left else _aligned(cells))]
            for index, (title, *cells) in enumerate(zip(self.header, *self.rows, strict=True))
        ]
        widths = [max(cell_len(printable(cell)) for cell in column) + GAP for column in columns]
        parts: list[list[int]] = [list(range(self.keys))]
        for column in range(self.keys, len(widths)):
            full = (
                sum(widths[shown] for shown in parts[-1]) + widths[column] > options.max_width + GAP
            )
            if full and len(parts[-1]) > self.keys:
                parts.append(list(range(self.keys)))
            parts[-1].append(column)
        for part in parts:
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for column in part:
                table.add_column(text(self.header[column]), overflow="fold")
            for row in range(1, len(self.rows) + 1):
                table.add_row(*(text(columns[column][row]) for column in part))
            yield ""
            yield table


def _aligned(cells: Sequence[str]) -> list[str]:
    """Pad figures so that their first numbers end in one place, whatever follows them."""
    width = max((_lead(cell) for cell in cells), default=0)
    return [" " * (width - _lead(cell)) + cell for cell in cells]


def _lead(cell: str) -> int:
    return len(cell.partition(" ")[0])
