"""A matrix of scores, with a row for each probe and a column for each gallery sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa

from biofw.api import Array, InputError
from biofw.data import Coded
from biofw.data.tables.columns import PROBE, PROBE_SUBJECT, matching
from biofw.data.tables.dialect import cells
from biofw.data.tables.ids import whole_numbers_plainly
from biofw.data.tables.table import TableText
from biofw.data.tables.values import is_number_or_missing, numbers
from biofw.scores.formats import arrays
from biofw.scores.formats.trials import FileTrials


@dataclass(frozen=True, eq=False)
class Matrix:
    """A file's (rows, columns) float64 scores, with the file's name for messages."""

    name: str
    scores: Array
    rows: Sequence[str] | None = None
    """The ids that a table writes before its rows, if it does."""
    columns: Sequence[str] | None = None
    """Those that it writes above its columns."""

    def trials(self) -> FileTrials:
        """Return each cell as a comparison of the samples that its row and its column name."""
        if self.rows is None or self.columns is None:
            raise InputError(
                f"{self.name} does not name its samples. Write each probe's name before its row, "
                "and each reference's above its column."
            )
        name, (height, width) = self.name, self.scores.shape
        probes = Coded.of(self.rows, np.arange(height, dtype=np.int32).repeat(width))
        references = Coded.of(self.columns, np.tile(np.arange(width, dtype=np.int32), height))
        return FileTrials(
            self.name,
            "matrix",
            lambda cell: f"{name}, row {cell // width + 1}, column {cell % width + 1}",
            self.scores.ravel(),
            columns={"probe": probes, "reference": references},
        )


def read_matrix(stream: IO[bytes], name: str, variable: str | None = None) -> Matrix:
    """Read a two-dimensional array, or a table of numbers with or without ids round it.

    Args:
        stream: What `biofw.data.opened` gives.
        name: The file's name, for messages.
        variable: The array's name, in a file that has several.
    """
    if not arrays.kind_of(stream):
        return _from_text(TableText(stream, name, _names_of_columns))
    scores = arrays.read_numbers(stream, name, variable)
    if scores.ndim != 2:
        raise InputError(f"{name} has shape {scores.shape}, and a matrix has two dimensions.")
    return Matrix(name, scores)


def _from_text(text: TableText) -> Matrix:
    """Read the cells row by row, since a matrix may have more columns than a `Table` may."""
    name, header, delimiter = text.name, text.dialect.header, text.dialect.delimiter
    lines: list[int] = []
    first_cells, batches = [], []
    width, has_ids = 0, False  # The first row settles both.
    last_cells_are_empty = True  # MATLAB's loops often end every row with a delimiter.
    for start, block in text.blocks():
        batch: list[str] = []
        for number, line in enumerate(block.split("\n"), start):
            if not line:
                continue
            row = cells(line, delimiter)
            if not lines:
                width = len(row)
                has_ids = not is_number_or_missing(row[0]) or _has_corner(header, width)
            if len(row) != width:
                raise InputError(
                    f"{name}, line {number}: this row has {len(row):,} fields, and line "
                    f"{lines[0]} has {width:,}."
                )
            last_cells_are_empty &= not row[-1]
            lines.append(number)
            first_cells.append(row[0])
            batch += row[1:] if has_ids else row
        batches.append(pa.array(batch, pa.string()))
    count = width - 1 if has_ids else width
    if not count:
        raise InputError(f"{name} has no scores.")
    scores = numbers(
        pa.chunked_array(batches), delimiter, lambda cell: f"{name}, line {lines[cell // count]}"
    )
    scores = scores.reshape(len(lines), count)
    if last_cells_are_empty:
        scores, count = scores[:, :-1], count - 1
    headings = [heading for heading in header or () if heading][-count:]
    columns = _ids(headings) if len(headings) == count else None
    return Matrix(name, scores, _ids(first_cells) if has_ids else None, columns)


def _names_of_columns(row: Sequence[str]) -> list[int]:
    """A header is all words, or whole numbers after a corner, as pandas writes."""
    if len(row) < 2 or not all(row[1:-1]) or not any(row):
        return []
    are_words = not any(cell and is_number_or_missing(cell) for cell in row)
    are_whole = _is_corner(row[0]) and all(cell.isdecimal() for cell in row[1:])
    return list(range(1, len(row))) if are_words or are_whole else []


def _has_corner(header: Sequence[str] | None, width: int) -> bool:
    """Tell whether the header leaves room for a column of ids."""
    if not header:
        return False
    return _is_corner(header[0]) or len(header) == width - 1


def _is_corner(cell: str) -> bool:
    """Tell whether a cell is empty, or names the column of the rows' ids."""
    return bool(matching([cell], ("", "id", "subject", *PROBE, *PROBE_SUBJECT)))


def _ids(texts: Sequence[str]) -> list[str]:
    codes, names = whole_numbers_plainly(Coded.of(texts))
    return [names[code] for code in codes]
