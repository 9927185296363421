"""The rows of a table, parsed by Arrow with no Python object for each.

Every line that is not blank becomes one row, or an error. The parsed cells wait in a temporary
file, so that only the column being read is in memory. A column whose cells repeat, as those of a
long list of pairs do, waits in memory as a small code for each cell.
"""

import functools
import itertools
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from biofw.api import Array, InputError
from biofw.data.tables import values
from biofw.data.tables.dialect import SPACES, Dialect, Recogniser, cells, find_dialect
from biofw.data.tables.sources import sheets_of
from biofw.storage.long_arrays import looked_up, narrowest

HEAD_LINES = 200
"""A header must be within these."""
MOST_COLUMNS = 2_000
REPEATS = 8
"""A column is held as codes while its cells come so many times each in a block, on average."""
_ONE_COLUMN = pa.schema({"cells": pa.string()})


class TableText:
    """A table's lines, whose dialect is known and whose rows are yet to be read, once.

    It takes the arguments of `open_table`.
    """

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
        """Yield blocks of tidy lines, each with the number of its first line.

        A blank line or a repeated header is left empty, so that the other lines keep their numbers.
        """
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
            is_blank = np.frombuffer(lines.encode(), np.uint8) <= ord(" ")
            if '"' not in lines and not (is_blank[1:] & is_blank[:-1]).any():
                return lines  # As most are, which this tells ten times as fast as what follows.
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

    Yields:
        The table, whose columns can be read until the block ends.

    Raises:
        InputError: If the file is empty or is no table, naming the line at fault.
    """
    text = TableText(stream, name, recognise, width)
    if text.dialect.width > MOST_COLUMNS:
        raise InputError(
            f"{name} has {text.dialect.width:,} columns, and the limit is {MOST_COLUMNS:,}."
        )
    with tempfile.TemporaryFile() as spool:
        yield Table(text, spool)
    pa.default_memory_pool().release_unused()


class Table:
    """A parsed table, as `open_table` gives it. Its rows are in the file's order.

    A method's `column` is a position, from 0.

    Attributes:
        name: The file's name, for messages.
        dialect: How the file writes the table.
        header: The names of the columns, or None if the file has none.
        width: The number of columns.
        head: The cells of the first rows.
        hashed: The lines among the rows that start with #, which may have been meant as comments.
    """

    def __init__(self, text: TableText, spool: IO[bytes]) -> None:
        self.name, self.dialect = text.name, text.dialect
        self.header, self.width = text.dialect.header, text.dialect.width
        self.head: list[list[str]] = []
        self.hashed: list[int] = []
        self._lines: list[Sequence[int] | Array] = []
        self._coded: dict[int, values.Coded] = {}
        # Arrow's own file reader would call Python from a thread, which can abort an exit.
        self._spool = spool
        # Each column's blocks: first those held as codes, then places and sizes in the spool.
        self._held: list[list[pa.DictionaryArray]] = [[] for _ in range(self.width)]
        self._batches: list[list[tuple[int, int]]] = [[] for _ in range(self.width)]
        for start, block in text.blocks():
            if "#" in block:
                lines = enumerate(block.split("\n"), start)
                self.hashed += [number for number, line in lines if line.startswith("#")]
            self._store(*self._parsed(start, block))

    def __len__(self) -> int:
        return sum(map(len, self._lines))

    @property
    def lines(self) -> Array:
        """(rows,) the number of each row's line in the file, from 1."""
        return np.concatenate([np.empty(0, int), *self._lines])

    @property
    def where(self) -> Callable[[int], str]:
        """A function that names the file and the line of a row, also after the table is closed."""
        return functools.partial(_place, self.name, self._lines)

    def texts(self, column: int) -> pa.ChunkedArray:
        """Return a column's (rows,) cells as they are written."""
        held = (block.dictionary_decode() for block in self._held[column])
        return pa.chunked_array([*held, *self._spooled(column)], pa.string())

    def coded(self, column: int) -> values.Coded:
        """Return a column's texts, trimmed and with their accents composed."""
        if column not in self._coded:
            self._coded[column] = values.Coded.of(*self._distinct(column))
        return self._coded[column]

    def cells(self, column: int) -> Array:
        """Return what `coded` has as (rows,) objects, among which equal texts are held once."""
        names, codes = self._distinct(column)
        texts: Array = np.array(names, object)[codes]
        return texts

    def numbers(self, column: int) -> Array:
        """Return a column as (rows,) float64, with NaN for a missing value."""
        return values.numbers(self.texts(column), self.dialect.delimiter, self.where)

    def first(self, column: int, pattern: str, matches: bool = True, start: int = 0) -> int | None:
        """Return the first row whose cell matches a pattern, or None if there is none.

        Args:
            column: The column's position.
            pattern: A regular expression, in RE2's syntax, that may match anywhere in a cell.
            matches: If false, look for the first cell that does not match.
            start: The row to start from.
        """
        row = values.first_match(self.texts(column)[start:], pattern, matches)
        return None if row is None else start + row

    def check_comments(self) -> None:
        """Refuse a line with # among lines without, which may be a row that someone put aside."""
        if 0 < len(self.hashed) < len(self):
            raise InputError(
                f"{self.name}, line {self.hashed[0]}: this may be a comment or a row. Delete it "
                "or, if the # is part of an id, put the id in quotes."
            )

    def _distinct(self, column: int) -> tuple[list[str], Array]:
        blocks = self._held[column]
        texts = [*(block.dictionary for block in blocks), *self._spooled(column)]
        names, numbers = values.distinct(pa.chunked_array(texts, pa.string()))
        if not blocks:
            return names, numbers
        codes, row = np.empty(len(self), np.min_scalar_type(len(names))), 0
        for block in blocks:
            own, numbers = np.split(numbers, [len(block.dictionary)])
            codes[row : (row := row + len(block))] = looked_up(own, block.indices.to_numpy())
        codes[row:] = numbers
        return names, codes

    def _spooled(self, column: int) -> Iterator[pa.Array]:
        pa.default_memory_pool().release_unused()
        for start, size in self._batches[column]:
            self._spool.seek(start)
            yield pa.ipc.read_record_batch(self._spool.read(size), _ONE_COLUMN)[0]

    def _store(self, columns: list[pa.Array], lines: Sequence[int] | Array) -> None:
        """Keep each of a block's columns as codes, or as a batch in the temporary file."""
        if not len(lines):
            return
        if not self.head:
            head = (pc.utf8_trim_whitespace(column[:HEAD_LINES]).to_pylist() for column in columns)
            self.head = [list(row) for row in zip(*head, strict=True)]
        for column, held, batches in zip(columns, self._held, self._batches, strict=True):
            coded = None if batches else column.dictionary_encode()
            if coded is not None and len(coded.dictionary) * REPEATS <= len(column):
                codes = narrowest(coded.indices.to_numpy())
                held.append(pa.DictionaryArray.from_arrays(codes, coded.dictionary, safe=False))
            else:
                batch = pa.record_batch([column], schema=_ONE_COLUMN).serialize()
                batches.append((self._spool.tell(), self._spool.write(batch)))
        self._lines.append(lines)

    def _parsed(self, start: int, block: str) -> tuple[list[pa.Array], Sequence[int] | Array]:
        """Return a block's columns and each row's line, without the blank lines."""
        try:
            parsed = _read_csv(block, self.dialect)
        except pa.ArrowInvalid as error:
            raise self._broken_line(start, block) from error
        columns = [column.combine_chunks() for column in parsed.columns]
        lines: Sequence[int] | Array = range(start, start + len(parsed))
        if '"' in block and (len(parsed) != block.count("\n") or block.count('"') % 2):
            lines = self._lines_of_long_cells(columns, np.array(lines))
        if all(column.null_count for column in columns):
            # A row without a single value is a blank line.
            filled = functools.reduce(pc.or_, (column.is_valid() for column in columns))
            columns = [column.filter(filled) for column in columns]
            lines = np.asarray(lines)[np.array(filled)]
        return [column.fill_null("") if column.null_count else column for column in columns], lines

    def _lines_of_long_cells(self, columns: list[pa.Array], lines: Array) -> Array:
        """Return each row's line, where cells may have several lines.

        Such a cell with as many delimiters as a row is refused, since it may be a lost row.
        """
        texts = [column.fill_null("") for column in columns]
        breaks = np.array([pc.count_substring(text, "\n") for text in texts])
        delimiters = np.array([pc.count_substring(text, self.dialect.delimiter) for text in texts])
        lines = lines + np.cumsum(breaks.sum(axis=0)) - breaks.sum(axis=0)
        if (swallows := ((breaks > 0) & (delimiters >= self.width - 1)).any(axis=0)).any():
            raise InputError(
                f"{self.name}, line {lines[swallows.argmax()]}: a quote opens here and swallows "
                "the next row. Close it, or put the cell on one line."
            )
        return np.asarray(lines)

    def _broken_line(self, start: int, block: str) -> InputError:
        """Find the line for which Arrow refused a block, and return the error that names it."""
        delimiter, open_quote = self.dialect.delimiter, None
        example = "the header" if self.header else f"line {self.dialect.skip + 1}"
        for number, line in enumerate(block.split("\n"), start):
            if line.count('"') % 2:
                open_quote = None if open_quote else number
            elif line and not open_quote and (width := len(cells(line, delimiter))) != self.width:
                hint = ""
                if delimiter == "," and width > self.width:
                    hint = " A field with a comma in it needs quotes."
                if width == self.width + 1 and line.startswith(f'"1"{delimiter}'):
                    hint = " If R wrote the file, write it again with row.names=FALSE."
                return InputError(
                    f"{self.name}, line {number}: {line[:80]!r} has {width} "
                    f"field{'s' * (width != 1)}, and {example} has {self.width}. Correct or delete "
                    f"the one that is wrong.{hint}"
                )
        where = f"{self.name}, line {open_quote}" if open_quote else self.name
        return InputError(f"{where}: the fields cannot be told apart. Look for a stray quote.")


def _read_csv(block: str, dialect: Dialect) -> pa.Table:
    """Parse every line as a row of text, with a null for each cell that has nothing in it."""
    names, content = list(map(str, range(dialect.width))), block.encode()
    return pyarrow.csv.read_csv(
        pa.py_buffer(content),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter,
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


def _place(name: str, lines: Iterable[Sequence[int] | Array], row: int) -> str:
    return f"{name}, line {next(itertools.islice(itertools.chain(*lines), int(row), None))}"
