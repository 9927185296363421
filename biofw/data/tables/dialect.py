"""Where a table's rows start, and what separates their cells.

A sniffer may take ragged leading rows for a title and skip them. So a header is found by its
names, and a file without one starts at its first line that is no comment.
"""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from biofw.api import InputError
from biofw.data.tables.values import is_number, is_number_or_missing

SPACES = " "
"""As a delimiter, any run of spaces and tabs."""
Recogniser: TypeAlias = Callable[[Sequence[str]], Sequence[int]]
"""Given a line's cells, returns the positions of the names that make it a header, if it is one."""

MARKS = ";\t|,"
"""The delimiters that are tried before `SPACES`, in order."""
_NOT_BLANK = re.compile(r'[^\s,;|"\x1a]')


@dataclass(frozen=True)
class Dialect:
    """How one file writes its table.

    Attributes:
        delimiter: The mark between cells, or `SPACES`.
        width: The number of columns.
        skip: The number of lines above the first row.
        header: The names of the columns, if the file has them.
        comments: How many of the skipped lines are comments. Those above a header that is no
            comment itself are its title, and do not count.
    """

    delimiter: str
    width: int
    skip: int
    header: Sequence[str] | None = None
    comments: int = 0


class _Header(NamedTuple):
    """A line that may be the header, when it is split at one delimiter."""

    number: int
    delimiter: str
    names: list[str]
    known: Sequence[int]
    """The positions of the names that were recognised."""
    below: str
    """The next line that is not blank."""


def cells(line: str, delimiter: str) -> list[str]:
    """Split one line into trimmed cells, minding quotes."""
    line = " ".join(line.split()) if delimiter == SPACES else line
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # One cell is longer than the csv module allows.
        row = [line]
    return [cell.strip() for cell in row]


def find_dialect(
    head: Sequence[str], name: str, recognise: Recogniser, width: int | None = None
) -> Dialect | None:
    """Return a file's dialect, or None if its first lines are all blank or comments.

    Args:
        head: The first lines.
        name: The file's name, for messages.
        recognise: Tells a header from other lines.
        width: The number of columns, if it is known. It settles the delimiter without a header.
    """
    lines = {number: line for number, line in enumerate(head, 1) if _NOT_BLANK.search(line)}
    header = _likeliest_header(lines, recognise)
    if header is None:
        return _without_header(lines, width)
    _check_no_row_above(header, lines, name)
    comments = 0
    if lines[header.number].startswith("#"):
        comments = sum(lines[number].startswith("#") for number in lines if number <= header.number)
    return Dialect(header.delimiter, len(header.names), header.number, header.names, comments)


def _likeliest_header(lines: dict[int, str], recognise: Recogniser) -> _Header | None:
    """Take the line with the most known names, since a title may have one of them too."""
    candidates = []
    for (number, line), below in zip(lines.items(), [*list(lines.values())[1:], ""], strict=False):
        line = line.lstrip("# ")  # numpy.savetxt writes its header as a comment.
        for delimiter in [mark for mark in MARKS if mark in line] + [SPACES]:
            names = cells(line, delimiter)
            # Any title is words between spaces, so such a header must also fit the line below it.
            fits = delimiter != SPACES or not below or len(names) == len(cells(below, SPACES))
            if fits and (known := recognise(names)):
                candidates.append(_Header(number, delimiter, names, known, below))
    return max(candidates, key=lambda header: len(header.known), default=None)


def _check_no_row_above(header: _Header, lines: dict[int, str], name: str) -> None:
    """Refuse to skip rows as if they were titles. Sorting a sheet can move its header down."""
    for number, line in lines.items():
        if number < header.number and _looks_like_row(line, header):
            raise InputError(
                f"{name}, line {number}: this looks like a row, but the header is on line "
                f"{header.number}. Move the header to the top or, if this is a title, start it "
                "with #."
            )


def _looks_like_row(line: str, header: _Header) -> bool:
    """Tell whether a line fills the known columns as the first row does, with numbers or text."""
    is_sentence = header.delimiter == "," and ", " in line and ", " not in header.below
    row = cells(line, header.delimiter)
    if line.startswith("#") or is_sentence or len(row) < len(header.names):
        return False
    first_row = dict(enumerate(cells(header.below, header.delimiter)))
    fits = all(
        is_number_or_missing(row[column]) if is_number(first_row.get(column, "")) else row[column]
        for column in header.known
    )
    return fits and any(row[1:] or row)  # A spreadsheet pads a title with empty cells.


def _without_header(lines: dict[int, str], width: int | None) -> Dialect | None:
    """Start the table at the first line that is no comment."""
    for comments, (number, line) in enumerate(lines.items()):
        last = lines[max(lines)]
        delimiter = _delimiter(line, last, width)
        count = len(cells(line, delimiter))
        # An id may be something like #12, and then its line is as wide as the last one.
        starts_with_id = line[1:2] not in " \t#" and count == len(cells(last, delimiter)) > 1
        if not line.startswith("#") or starts_with_id:
            return Dialect(delimiter, count, number - 1, None, comments)
    return None


def _delimiter(line: str, last: str, width: int | None) -> str:
    """Find the mark between a line's cells, with the last of the first lines as a check."""
    words = cells(line, SPACES)
    marks = [mark for mark in MARKS if len(cells(line, mark)) > 1]
    for mark in marks:
        row = cells(line, mark)
        is_decimal = (
            mark == ","
            and _has_decimal_comma(line)
            and (mark not in last or _has_decimal_comma(last))
        )
        only_aligns = mark == "\t" and (not all(row[1:-1]) or len(row) == 2 < len(words))
        is_within_ids = any(map(is_number, words)) and not any(map(is_number_or_missing, row))
        spaces_fit_better = is_decimal or only_aligns or is_within_ids or len(words) == width
        if len(row) == width or not spaces_fit_better:
            return mark
    return SPACES


def _has_decimal_comma(line: str) -> bool:
    return any(is_number(word) and "," in word for word in cells(line, SPACES))
