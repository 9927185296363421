"""A manifest's cells, as text, with the line of each row.

DuckDB finds the delimiter in the header and parses the rest strictly. Left to judge a whole file,
it takes a ragged row for the end of a title, and drops all that precedes it.
"""

import glob
import io
import json
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from biofw.api import Array, InputError
from biofw.numerics.samples import objects
from biofw_readers.labels import column_name, plain

MAX_BYTES = 2_000_000_000
MAX_TITLE_LINES = 100

_CELL = r'(^|[,;|\t])[ "]*({})[ "]*($|[,;|\t])'
_REQUIRED = [re.compile(_CELL.format(names), re.IGNORECASE) for names in ("subject", "path|id")]
_NO_EXTENSIONS = ("autoinstall_known_extensions", "autoload_known_extensions")
_DIALECT = """quote='"', escape='"', comment='', skip=0, header=false"""


@dataclass(frozen=True, eq=False)
class Table:
    """`columns` are in lower case, and one without a name is ''."""

    columns: Sequence[str]
    cells: Array
    """(rows, columns) of text."""
    lines: Array
    """Each row's line in the file."""
    delimiter: str

    def __getitem__(self, rows: Array) -> "Table":
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def column(self, name: str) -> list[str]:
        """Return a column's cells, which are all empty if there is no such column."""
        if name not in self.columns:
            return [""] * len(self.lines)
        return list(self.cells[:, self.columns.index(name)].tolist())


def read_table(file: Path) -> Table:
    lines = _lines(file)
    for start, line in enumerate(lines[: MAX_TITLE_LINES + 1]):  # noqa: B007
        if len(line) < 100_000 and all(cell.search(line) for cell in _REQUIRED):
            break
    else:
        first = next(filter(None, lines), "")[:80]
        raise InputError(
            f"{file} needs a header with the columns 'subject' and 'path' or 'id', separated by "
            f"commas, semicolons or tabs. It starts with: '{first}'."
        )
    delimiter, parsed = _parsed(lines, start, file)
    _check_titles(lines[:start], lines[start], delimiter, file)
    numbers = _line_numbers(parsed, lines, start, delimiter, file)
    cells = np.column_stack([_plain(column) for column in parsed])
    # Files that were joined end to end repeat their header.
    rows = (cells != "").any(axis=1) & (cells != cells[0]).any(axis=1)
    return Table(list(map(column_name, cells[0])), cells, numbers, delimiter)[rows]


def _check_titles(titles: Sequence[str], header: str, delimiter: str, file: Path) -> None:
    """Sorting a sheet can move its header down, and the rows above it must not pass for titles."""
    for number, line in enumerate(titles, 1):
        is_prose = line.startswith("#") or (f"{delimiter} " in line) > (f"{delimiter} " in header)
        filled = sum(bool(cell.strip()) for cell in line.split(delimiter))
        if filled > 1 and line.count(delimiter) >= header.count(delimiter) and not is_prose:
            raise InputError(
                f"{file}, line {number}: this looks like a row, and it is above the header on line "
                f"{len(titles) + 1}. Move the header to the top, or start a title with '#'."
            )


def _lines(file: Path) -> list[str]:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is larger than the limit of {MAX_BYTES:,} bytes.")
        content = file.read_bytes()
        text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except OSError as error:
        raise InputError(f"cannot read the manifest {file}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    if "\0" in text:
        raise InputError(f"{file} is not UTF-8 text. Save it as CSV in UTF-8.")
    return [line if line.strip() else "" for line in text.replace("\ufeff", "").split("\n")]


def _parsed(lines: Sequence[str], start: int, file: Path) -> tuple[str, list[list[str]]]:
    import duckdb

    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(config={"threads": 1, **dict.fromkeys(_NO_EXTENSIONS, False)}) as database,
    ):
        # DuckDB is given a copy, because it would take the user's name for a glob or an address.
        copy = Path(folder, "table.csv")
        name = glob.escape(str(copy))
        database.execute("SET enable_progress_bar = false")
        try:
            copy.write_bytes(f"{lines[start]}\n".encode())
            sniff = f"SELECT Delimiter, len(Columns) FROM sniff_csv(?, {_DIALECT})"
            ((delimiter, count),) = database.execute(sniff, [name]).fetchall()
            copy.write_bytes("\n".join([*lines[start:], ""]).encode())
            query = (
                f"FROM read_csv(?, delim=?, columns=?, {_DIALECT}, "
                "auto_detect=false, strict_mode=true, parallel=false)"
            )
            columns = {f"c{at}": "VARCHAR" for at in range(count)}
            found = database.execute(query, [name, delimiter, columns]).fetchnumpy()
            return delimiter, [np.ma.filled(each, "").tolist() for each in found.values()]
        except duckdb.Error as error:
            raise InputError(_complaint(str(error), start, file)) from error


def _complaint(message: str, start: int, file: Path) -> str:
    line = re.search(r"Error on Line: ([0-9]+)", message)
    where = f"{file}, line {start + (int(line[1]) if line else 1)}"
    if counts := re.search(r"Expected Number of Columns: ([0-9]+) Found: ([0-9]+)", message):
        more = "more" if int(counts[2]) > int(counts[1]) else "fewer"
        return (
            f"{where}: this row has {more} cells than the header's {counts[1]}. Give every row "
            "all its cells, and put quotes round a cell that holds the separator."
        )
    return f"{where}: this is not valid CSV. Look for a quote that is not closed."


def _line_numbers(
    columns: Sequence[list[str]], lines: Sequence[str], at: int, delimiter: str, file: Path
) -> Array:
    """Give each row its line, and make sure that every line went into a row."""
    filled = at + 1 + np.flatnonzero(np.fromiter(map(bool, lines[at:]), bool))
    if len(filled) == len(columns[0]):
        return filled
    numbers = []
    for cells in zip(*columns, strict=True):
        while at < len(lines) and not lines[at]:
            at += 1
        numbers.append(at + 1)
        for cell in cells:
            if "\n" in cell:
                if cell.count(delimiter) >= len(cells) - 1:
                    raise InputError(
                        f"{file}, line {at + 1}: a quote opens here and swallows the next row. "
                        "Close it, or put the cell on one line."
                    )
                at += cell.count("\n")
        at += 1
    if any(lines[at:]):
        raise InputError(_complaint("", at, file))
    return np.array(numbers)


def _plain(cells: list[str]) -> Array:
    """Where a few texts recur, as roles do, each is held once."""
    common = {cell: cell for cell in cells[:1000]}
    is_ascii = "".join(cells).isascii()
    return objects(map(str.strip if is_ascii else plain, map(common.get, cells, cells)))
