"""Where a table's rows start, and what separates their cells.

A sniffer may take ragged leading rows for a title and skip them. So a header is found by its
names, and a file without one starts at its first line that is no comment.
"""

import csv
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from biofw.api import InputError
from biofw.data.tables.values import is_number, is_number_or_missing

SPACES = " "
"""As a delimiter, any run of spaces and tabs."""
Recogniser: TypeAlias = Callable[[Sequence[str]], Sequence[int]]
"""Given a line's cells, returns the positions of the names that make it a header, if it is one."""

_MARKS = ";\t|,"


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    width: int
    skip: int
    """The lines above the first row."""
    header: Sequence[str] | None = None
    comments: int = 0
    """How many of those lines are comments. Under a header that is none, they are its title."""


def cells(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == SPACES else line
    try:
        row = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # One cell is longer than the csv module allows.
        row = [line]
    return [cell.strip() for cell in row]


def find_dialect(
    head: Sequence[str], name: str, recognise: Recogniser, width: int | None = None
) -> Dialect | None:
    """Read a file's first lines. Return None if they are all blank or comments.

    `width`, where the number of columns is known, settles the delimiter of a file with no header.
    """
    lines = {n: line for n, line in enumerate(head, 1) if re.search(r'[^\s,;|"\x1a]', line)}
    if found := _with_header(lines, name, recognise):
        return found
    for comments, (number, line) in enumerate(lines.items()):
        delimiter = _delimiter(line, lines[max(lines)], width)
        row = cells(line, delimiter)
        # An id may be something like #12, and then its line is as wide as the last one.
        is_row = line[1:2] not in " \t#" and len(row) == len(cells(lines[max(lines)], delimiter))
        if not line.startswith("#") or (is_row and len(row) > 1):
            return Dialect(delimiter, len(row), number - 1, None, comments)
    return None


def _with_header(lines: dict[int, str], name: str, recognise: Recogniser) -> Dialect | None:
    """Take the line with the most known names, since a title may have one of them too."""
    candidates = []
    for (number, line), below in zip(lines.items(), [*list(lines.values())[1:], ""], strict=False):
        line = line.lstrip("# ")  # numpy.savetxt writes its header as a comment.
        for delimiter in [mark for mark in _MARKS if mark in line] + [SPACES]:
            row = cells(line, delimiter)
            # Any title is words between spaces, so such a header must also fit the line below it.
            fits = delimiter != SPACES or not below or len(row) == len(cells(below, SPACES))
            if fits and (known := recognise(row)):
                candidates.append((known, row, delimiter, number, below))
    if not candidates:
        return None
    known, header, delimiter, start, below = max(candidates, key=lambda each: len(each[0]))
    first_row = dict(enumerate(cells(below, delimiter)))
    for number in range(1, start):
        row = cells(line := lines.get(number, "#"), delimiter)
        is_prose = line.startswith("#") or (", " in line and delimiter == "," and ", " not in below)
        # Sorting a sheet can move its header down, and the rows above must not pass for titles.
        if len(row) >= len(header) and not is_prose:
            numeric = [column for column in known if is_number(first_row.get(column, ""))]
            filled = all(row[column] for column in known if column not in numeric)
            if (
                filled
                and all(is_number_or_missing(row[c]) for c in numeric)
                and any(row[1:] or row)
            ):
                raise InputError(
                    f"{name}, line {number}: this looks like a row, but the header is on line "
                    f"{start}. Move the header to the top or, if this is a title, start it with #."
                )
    comments = sum(line.startswith("#") for number, line in lines.items() if number <= start)
    return Dialect(delimiter, len(header), start, header, comments * lines[start].startswith("#"))


def _delimiter(line: str, last: str, width: int | None) -> str:
    """Find the mark between a line's cells, with the last of the first lines as a check."""
    words = cells(line, SPACES)
    marks = [mark for mark in _MARKS if len(cells(line, mark)) > 1]
    for mark in marks:
        row = cells(line, mark)
        is_decimal = (
            mark == ","
            and _has_decimal_comma(line)
            and (mark not in last or _has_decimal_comma(last))
        )
        only_aligns = mark == "\t" and (not all(row[1:-1]) or len(row) == 2 < len(words))
        is_within_ids = any(map(is_number, words)) and not any(map(is_number_or_missing, row))
        if len(row) == width or not (
            is_decimal or only_aligns or is_within_ids or len(words) == width
        ):
            return mark
    return SPACES


def _has_decimal_comma(line: str) -> bool:
    return any(is_number(word) and "," in word for word in cells(line, SPACES))
