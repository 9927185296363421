"""The rows of a table, parsed by Arrow with no Python object for each.

Every line that is not blank becomes one row, or an error. The parsed cells wait in a temporary
file, so that only the column being read is in memory.
"""

import functools
import itertools
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from biofw.api import Array, InputError
from biofw.data.tables import values
from biofw.data.tables.dialect import SPACES, Recogniser, cells, find_dialect
from biofw.data.tables.sources import sheets_of

HEAD_LINES = 200
"""A header must be within these."""
MOST_COLUMNS = 2_000
_ONE_COLUMN = pa.schema({"cells": pa.string()})


class Text:
    """A table whose dialect is known, and whose rows are yet to be read, once."""

    def __init__(
        self, stream: IO[bytes], name: str, recognise: Recogniser, width: int | None = None
    ) -> None:
        found = {}
        for sheet, blocks in sheets_of(stream, name).items():
            first = next(blocks, "")
            head = first.split("\n", HEAD_LINES)[:HEAD_LINES]
            if dialect := find_dialect(head, name, recognise, width):
                found[sheet] = dialect, first, blocks
        if not found:
            raise InputError(f"{name} is empty, or has only comments.")
        # Beside a sheet with the header that is sought, any other holds notes.
        sheets = [sheet for sheet in found if found[sheet][0].header] or list(found)
        if len(sheets) > 1:
            raise InputError(
                f"{name} has {len(sheets)} sheets that could be meant, such as {sheets[0]!r} and "
                f"{sheets[1]!r}. Save the one that is as a file of its own."
            )
        self.name = name
        self.dialect, self._first, self._blocks = found[sheets[0]]

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Yield tidy lines, many at a time, with the number of the first. A blank one is empty."""
        dialect = self.dialect
        *above, rest = self._first.split("\n", dialect.skip)
        header = self._tidy(above[-1] + "\n") if dialect.header else None
        number = dialect.skip + 1
        for block in filter(None, itertools.chain([rest], self._blocks)):
            lines = self._tidy(block)
            if header:  # Files that were joined end to end repeat it.
                lines = lines.replace(header, "\n\n")
            yield number, lines[1:]
            number += block.count("\n")

    def _tidy(self, block: str) -> str:
        """Return the lines after one more line feed, so that a pattern can start with one."""
        lines, delimiter = "\n" + block, self.dialect.delimiter
        if delimiter == SPACES:
            lines = lines.replace("\t", " ").replace("\xa0", " ")
            while "  " in lines:
                lines = lines.replace("  ", " ")
            lines = lines.replace("\n ", "\n").replace(" \n", "\n")
        elif '"' in lines and ' "' in lines:  # Arrow sees a quote only at the very start of a cell.
            lines = re.sub(rf'(?<=[\n{delimiter}]) *+("(?:[^"]++|"")*+")', r"\1", lines)
        # A spreadsheet saves an empty row as its delimiters.
        filler = rf'[ \t\x1a{delimiter}]|""' if self.dialect.width > 1 else r"[ \t\x1a]"
        return re.sub(rf"\n(?:{filler})++(?=\n)", "\n", lines)


@contextmanager
def open_table(
    stream: IO[bytes], name: str, recognise: Recogniser, width: int | None = None
) -> Iterator["Table"]:
    """Parse a table of text, Parquet or xlsx.

    Args:
        stream: What `opened` gives.
        name: The file's name, for messages.
        recognise: Given a line's cells, returns the positions of the names that make it a
            header, or none. If no line is one, the table has no header.
        width: The number of columns, if it is known.
    """
    text = Text(stream, name, recognise, width)
    if text.dialect.width > MOST_COLUMNS:
        raise InputError(
            f"{name} has {text.dialect.width:,} columns, and the limit is {MOST_COLUMNS:,}."
        )
    with tempfile.TemporaryFile() as spool:
        yield Table(text, spool)
    pa.default_memory_pool().release_unused()


class Table:
    """Columns go by their position, and rows are in the file's order."""

    def __init__(self, text: Text, spool: IO[bytes]) -> None:
        self.name, self.dialect = text.name, text.dialect
        self.header, self.width = text.dialect.header, text.dialect.width
        self.head: list[list[str]] = []
        """The cells of the first rows."""
        self.hashed: list[int] = []
        """The lines among the rows that start with #, which may have been meant as comments."""
        self._lines: list[Sequence[int] | Array] = []
        self._coded: dict[int, values.Coded] = {}
        with pa.ipc.new_file(spool, _ONE_COLUMN) as writer:
            for number, block in text.blocks():
                if "#" in block:
                    lines = enumerate(block.split("\n"), number)
                    self.hashed += [at for at, line in lines if line.startswith("#")]
                self._store(writer, *self._parsed(number, block))
        self._reader = pa.ipc.open_file(spool)

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    @property
    def lines(self) -> Array:
        """Each row's line in the file."""
        return np.concatenate([np.empty(0, int), *self._lines])

    @property
    def where(self) -> Callable[[int], str]:
        """A function that names the file and the line of a row, also after the table is closed."""
        return functools.partial(_place, self.name, self._lines)

    def texts(self, column: int) -> pa.ChunkedArray:
        """Return a column's cells as they are written."""
        pa.default_memory_pool().release_unused()
        batches = range(column, self._reader.num_record_batches, self.width)
        return pa.chunked_array([self._reader.get_batch(at)[0] for at in batches], pa.string())

    def coded(self, column: int) -> values.Coded:
        """Return a column's texts, trimmed and with their accents composed."""
        if column not in self._coded:
            self._coded[column] = values.coded(self.texts(column))
        return self._coded[column]

    def cells(self, column: int) -> Array:
        """Return the same texts as an array of objects, in which equal ones are held once."""
        names, codes = values.distinct(self.texts(column))
        texts: Array = np.array(names, object)[codes]
        return texts

    def numbers(self, column: int) -> Array:
        """Return a column as float64, with NaN for a missing value."""
        return values.numbers(self.texts(column), self.dialect.delimiter, self.where)

    def first(self, column: int, pattern: str, matches: bool = True, start: int = 0) -> int | None:
        """Return the first row from `start` that matches a regular expression, or does not."""
        row = values.first_match(self.texts(column)[start:], pattern, matches)
        return None if row is None else start + row

    def _store(self, writer: Any, columns: list[pa.Array], lines: Sequence[int] | Array) -> None:
        if not len(lines):
            return
        if not self.head:
            head = (pc.utf8_trim_whitespace(each[:HEAD_LINES]).to_pylist() for each in columns)
            self.head = [list(row) for row in zip(*head, strict=True)]
        for column in columns:
            writer.write_batch(pa.record_batch([column], schema=_ONE_COLUMN))
        self._lines.append(lines)

    def _parsed(self, number: int, block: str) -> tuple[list[pa.Array], Sequence[int] | Array]:
        """Return a block's columns and each row's line, without the blank lines."""
        names, content = list(map(str, range(self.width))), block.encode()
        try:
            parsed = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(content) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.dialect.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid as error:
            raise self._broken_line(number, block) from error
        columns = [column.combine_chunks() for column in parsed.columns]
        lines: Sequence[int] | Array = range(number, number + len(parsed))
        if '"' in block and (len(parsed) != block.count("\n") or block.count('"') % 2):
            lines = self._lines_of_long_cells(columns, np.array(lines))
        if all(column.null_count for column in columns):
            filled = functools.reduce(pc.or_, (column.is_valid() for column in columns))
            columns = [column.filter(filled) for column in columns]
            lines = np.asarray(lines)[np.array(filled)]
        return [each.fill_null("") if each.null_count else each for each in columns], lines

    def _lines_of_long_cells(self, columns: list[pa.Array], lines: Array) -> Array:
        """Allow for cells of several lines, unless one has enough in it to be a lost row."""
        texts = [column.fill_null("") for column in columns]
        breaks = np.array([pc.count_substring(each, "\n") for each in texts])
        marks = np.array([pc.count_substring(each, self.dialect.delimiter) for each in texts])
        lines = lines + np.cumsum(breaks.sum(axis=0)) - breaks.sum(axis=0)
        if (swallows := ((breaks > 0) & (marks >= self.width - 1)).any(axis=0)).any():
            raise InputError(
                f"{self.name}, line {lines[swallows.argmax()]}: a quote opens here and swallows "
                "the next row. Close it, or put the cell on one line."
            )
        return np.asarray(lines)

    def _broken_line(self, start: int, block: str) -> InputError:
        delimiter, in_cell = self.dialect.delimiter, None
        model = "the header" if self.header else f"line {self.dialect.skip + 1}"
        for number, line in enumerate(block.split("\n"), start):
            if line.count('"') % 2:
                in_cell = None if in_cell else number
            elif line and not in_cell and (width := len(cells(line, delimiter))) != self.width:
                hint = " A field with a comma in it needs quotes." * (
                    delimiter == "," and width > self.width
                )
                if width == self.width + 1 and line.startswith(f'"1"{delimiter}'):
                    hint = " If R wrote the file, write it again with row.names=FALSE."
                return InputError(
                    f"{self.name}, line {number}: {line[:80]!r} has {width} "
                    f"field{'s' * (width != 1)}, and {model} has {self.width}. Correct or delete "
                    f"the one that is wrong.{hint}"
                )
        where = f"{self.name}, line {in_cell}" if in_cell else self.name
        return InputError(f"{where}: the fields cannot be told apart. Look for a stray quote.")


def _place(name: str, lines: Iterable[Sequence[int] | Array], row: int) -> str:
    return f"{name}, line {next(itertools.islice(itertools.chain(*lines), int(row), None))}"
