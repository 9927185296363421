"""A matrix of scores, with a row for each probe and a column for each gallery sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

from biofw.api import Array, InputError
from biofw.data import Coded
from biofw.data.tables.dialect import cells
from biofw.data.tables.table import Text
from biofw.data.tables.values import is_number_or_missing, numbers
from biofw.scores.formats import arrays
from biofw.scores.formats.columns import PROBE, PROBE_SUBJECT, matching
from biofw.scores.formats.identities import whole_numbers_plainly


@dataclass(frozen=True, eq=False)
class Matrix:
    name: str
    scores: Array
    rows: Sequence[str] | None = None
    """The ids that a table writes before its rows, if it does."""
    columns: Sequence[str] | None = None
    """Those that it writes above its columns."""


def read_matrix(stream: IO[bytes], name: str, variable: str | None = None) -> Matrix:
    """Read a two-dimensional array, or a table of numbers with or without ids round it."""
    if arrays.kind_of(stream):
        scores = arrays.read_numbers(stream, name, variable)
        if scores.ndim != 2:
            raise InputError(f"{name} has shape {scores.shape}, and a matrix has two dimensions.")
        return Matrix(name, scores)
    text = Text(stream, name, _names_of_columns)
    header, delimiter = text.dialect.header, text.dialect.delimiter
    lines: list[int] = []
    firsts, batches, width = [], [], 0
    has_ids, are_open_ended = None, True
    for start, block in text.blocks():
        batch: list[str] = []
        for number, line in enumerate(block.split("\n"), start):
            if not line:
                continue
            row = cells(line, delimiter)
            if has_ids is None:
                width = len(row)
                has_ids = not is_number_or_missing(row[0]) or _has_corner(header, width)
            if len(row) != width:
                raise InputError(
                    f"{name}, line {number}: this row has {len(row):,} fields, and line "
                    f"{lines[0]} has {width:,}."
                )
            are_open_ended &= not row[-1]  # MATLAB's loops often end a row with a delimiter.
            lines.append(number)
            firsts.append(row[0])
            batch += row[has_ids:]
        batches.append(pa.array(batch, pa.string()))
    if not lines or width == has_ids:
        raise InputError(f"{name} has no scores.")
    count = width - bool(has_ids)
    scores = numbers(
        pa.chunked_array(batches), delimiter, lambda cell: f"{name}, line {lines[cell // count]}"
    )
    scores = scores.reshape(len(lines), count)
    if are_open_ended:
        scores, count = scores[:, :-1], count - 1
    names = [each for each in header or () if each][-count:]
    columns = _ids(names) if len(names) == count else None
    return Matrix(name, scores, _ids(firsts) if has_ids else None, columns)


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
