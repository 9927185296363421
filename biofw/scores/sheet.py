"""The rows of a text file as arrays, parsed by DuckDB with no Python object per row.

DuckDB reads a private copy, so it never sees a name that it could take for a pattern, an address
or an archive. Every line that is not blank must become one row.
"""

import csv
import glob
import io
import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np

from biofw.api import Array, InputError
from biofw.scores.layout import FAILED, SPACES, Layout

HEAD_LINES = 200
LONGEST_LINE = 100_000
MOST_COLUMNS = 2_000
_CHUNK = 1 << 20


class Text:
    """An open file whose first lines can be looked at before its rows are read."""

    def __init__(self, stream: io.BufferedReader, name: str) -> None:
        self.name = name
        # Ids are only compared, and escaping keeps those in another encoding distinct.
        self._stream = io.TextIOWrapper(stream, "utf-8-sig", "backslashreplace")
        lines = iter(lambda: self._stream.readline(LONGEST_LINE), "")
        self.head = list(itertools.islice(lines, HEAD_LINES))
        for number, line in enumerate(self.head, 1):
            if "\0" in line:
                raise InputError(
                    f"{name}, line {number}: this is not UTF-8 text. Unpack it if it is an "
                    "archive; save a workbook or UTF-16 text as 'CSV UTF-8'."
                )
            if len(line) == LONGEST_LINE:
                raise InputError(f"{name}, line {number}: {_TOO_LONG}")

    def chunks(self, skip: int) -> Iterator[str]:
        """Yield whole lines, many at a time."""
        yield "".join(self.head[skip:])
        while chunk := self._stream.read(_CHUNK):
            yield chunk + self._stream.readline()


_TOO_LONG = f"it has {LONGEST_LINE:,} characters or more. Write one comparison per line."


@contextmanager
def opened(text: Text, layout: Layout, wanted: Iterable[int]) -> Iterator["Sheet"]:
    """Load these columns of the rows."""
    if layout.width > MOST_COLUMNS:
        raise InputError(f"{text.name} has {layout.width:,} columns. Write a comparison per line.")
    with tempfile.TemporaryDirectory(prefix="biofw-") as folder:
        settings: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": folder,
        }
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            yield Sheet(database, Path(folder, "rows"), text, layout, sorted(set(wanted)))


class Sheet:
    """Columns go by their position. Arrays hold the rows that are kept, in the file's order."""

    def __init__(
        self,
        database: duckdb.DuckDBPyConnection,
        copy: Path,
        text: Text,
        layout: Layout,
        wanted: Sequence[int],
    ) -> None:
        self._database, self._copy, self._layout, self.name = database, copy, layout, text.name
        count, hashed = _write_copy(text.chunks(layout.skip), copy, layout)
        if not count:
            raise InputError(f"{self.name} has a header and no rows.")
        if 0 < hashed < count:
            number = next(number for number, line in self._lines() if line.startswith("#"))
            raise InputError(
                f"{self.name}, line {number}: this may be a comment or a row. Delete it or, if "
                "the # is part of an id, put the id in quotes."
            )
        types = ", ".join(f"c{at}: 'VARCHAR'" for at in range(layout.width))
        columns = ", ".join(f"coalesce(c{at}, '') AS c{at}" for at in wanted)
        try:
            database.execute(f"""
                CREATE TABLE every AS SELECT {columns} FROM read_csv(
                    {_literal(glob.escape(str(copy)))}, columns = {{{types}}},
                    delim = {_literal(layout.delimiter)}, quote = '"', escape = '"',
                    auto_detect = false, header = false, strict_mode = true,
                    allow_quoted_nulls = false, hive_partitioning = false
                ) {"WHERE c0 IS NOT NULL" if layout.width == 1 else ""}""")
        except duckdb.InvalidInputException as error:
            raise self._broken_line() from error
        if self._column("SELECT count(*) FROM every")[0] != count:
            raise self._broken_line()
        database.execute("CREATE VIEW kept AS SELECT rowid AS row, * FROM every")
        self._rows = np.arange(count)

    def __len__(self) -> int:
        return len(self._rows)

    def where(self, row: int) -> str:
        """Name the line of a row. It reads the file again, so it is for messages only."""
        number, _ = next(itertools.islice(self._lines(), int(self._rows[row]), None))
        return f"{self.name}, line {number}"

    def keep(self, column: int, values: Sequence[str]) -> int:
        """Keep the rows with one of these lower-case values, and return how many others go."""
        self._database.execute(f"""
            CREATE OR REPLACE VIEW kept AS SELECT rowid AS row, * FROM every
            WHERE lower({_trimmed(f"c{column}")}) IN ({", ".join(map(_literal, values))})""")
        before, self._rows = len(self._rows), self._column("SELECT row FROM kept")
        return before - len(self._rows)

    def codes(self, *columns: int) -> tuple[list[Array], bool]:
        """Number the columns' values together, and say whether code 0 is the empty value."""
        values = " UNION ALL ".join(f"SELECT c{at} AS raw FROM kept" for at in columns)
        self._database.execute(f"""
            CREATE OR REPLACE TABLE names AS
            SELECT raw, name, (dense_rank() OVER (ORDER BY name) - 1)::INTEGER AS code
            FROM (
                SELECT raw, nfc_normalize({_trimmed("raw")}) AS name
                FROM (SELECT DISTINCT raw FROM ({values}))
            )
        """)
        coded = []
        for at in columns:
            # A join may reorder the rows.
            query = f"SELECT row, code FROM kept JOIN names ON c{at} = raw"
            found = self._database.execute(query).fetchnumpy()
            codes = np.empty(self._rows[-1] + 1, np.intp)
            codes[found["row"]] = found["code"]
            coded.append(codes[self._rows])
        return coded, bool(self._column("SELECT count(*) FROM names WHERE name = ''")[0])

    def named_codes(self, column: int, most: int | None = None) -> tuple[Array, list[str]]:
        """Return a column's codes, and the first `most` of the values that they stand for."""
        (codes,), _ = self.codes(column)
        query = f"SELECT DISTINCT name FROM names ORDER BY name LIMIT {most or 'ALL'}"
        return codes, self._column(query).tolist()

    def scores(self, column: int) -> Array:
        """Read numbers with a decimal point or a decimal comma. A missing one is NaN."""
        raw = f"c{column}"
        scores = self._column(f"SELECT try_cast({raw} AS DOUBLE) FROM kept")
        if np.ma.is_masked(scores):
            text = _trimmed(raw)
            scores = self._column(f"""
                SELECT coalesce(
                    try_cast(replace(replace({text}, ',', '.'), '−', '-') AS DOUBLE),
                    CASE WHEN lower({text}) IN {FAILED} THEN 'nan'::DOUBLE END
                ) FROM kept""")
            if np.ma.is_masked(scores):
                row = int(np.argmax(np.ma.getmaskarray(scores)))
                raise self._refusal(
                    column,
                    row,
                    "is not a plain number. Correct it, or write nan for a failed comparison.",
                )
            self._check_commas(column)
        if self._layout.delimiter == ";":
            self._check_thousands(column, ".")
        return np.array(scores, np.float64)

    def first(self, column: int, pattern: str, *, unless: str | None = None) -> int | None:
        """Return the first row whose value has one regular expression in it and not the other."""
        test = f"regexp_matches(c{column}, {_literal(pattern)})"
        if unless is not None:
            test += f" AND NOT regexp_matches(c{column}, {_literal(unless)})"
        found = self._column(f"SELECT row FROM kept WHERE {test} LIMIT 1")
        return int(np.searchsorted(self._rows, found[0])) if len(found) else None

    def _check_commas(self, column: int) -> None:
        if (comma := self.first(column, ",")) is None:
            return
        if (point := self.first(column, r"\.")) is not None:
            why = "has another decimal mark than the scores above. Use one, and none for thousands."
            raise self._refusal(column, max(comma, point), why)
        if self._layout.delimiter != ";":
            self._check_thousands(column, ",")
        # No whole number starts with a zero, and a second field would be on every line.
        bare = self._layout.width == 1 and self._layout.header is None
        if bare and self.first(column, r"^[^,]*$|,0\d|^-0,|[eE]") is None:
            why = "may be one score with a decimal comma, or two fields. Put 'score' on a line "
            raise self._refusal(column, comma, why + "above if it is one; if two, use a space.")

    def _check_thousands(self, column: int, mark: str) -> None:
        """Refuse a mark that this kind of file uses for thousands, unless a score rules it out."""
        grouped = rf"^\s*[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*$"
        row = self.first(column, f"[{mark}]")
        if row is not None and self.first(column, f"[{mark}]", unless=grouped) is None:
            raise self._refusal(
                column,
                row,
                f"is ambiguous: '{mark}' may mark decimals or thousands. Save the scores with "
                "no mark for thousands, or with a fourth decimal.",
            )

    def _refusal(self, column: int, row: int, why: str) -> InputError:
        value = self._column(f"SELECT c{column} FROM kept WHERE row = {self._rows[row]}")[0]
        return InputError(f"{self.where(row)}: the score {value[:60]!r} {why}")

    def _broken_line(self) -> InputError:
        layout = self._layout
        model = "the header" if layout.header else f"line {layout.skip + 1}"
        for number, line in self._lines():
            where = f"{self.name}, line {number}"
            if len(line) >= LONGEST_LINE:
                return InputError(f"{where}: {_TOO_LONG}")
            reader = csv.reader(
                [line], delimiter=layout.delimiter, skipinitialspace=True, strict=True
            )
            try:
                width = len(next(reader))
            except csv.Error:
                return InputError(f"{where}: a quoted field must end at a delimiter on its line.")
            mark = re.escape(layout.delimiter)
            if re.search(rf'(?:^|{mark})  +"[^"]*{mark}', line):
                return InputError(f"{where}: remove the spaces before the quoted fields.")
            if width != layout.width:
                commas = layout.delimiter == "," and width > layout.width
                return InputError(
                    f"{where}: {line[:80]!r} has {width} field{'s' * (width != 1)}, and {model} "
                    f"has {layout.width}. Correct or delete the one that is wrong."
                    + " A field with a comma in it needs quotes."
                    * commas
                )
        return InputError(f"{self.name} cannot be read as a table. Check its quotation marks.")

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self._copy.open(encoding="utf-8") as stream:
            for number, line in enumerate(stream, self._layout.skip + 1):
                if line != "\n":
                    yield number, line.rstrip("\n")

    def _column(self, query: str) -> Array:
        (values,) = self._database.execute(query).fetchnumpy().values()
        return np.asanyarray(values)


def _write_copy(chunks: Iterable[str], copy: Path, layout: Layout) -> tuple[int, int]:
    """Write the lines with the blank ones emptied. Count the others, and those starting with #."""
    # A spreadsheet saves an empty row as its delimiters.
    filler = rf'[ \t\x1a{layout.delimiter}]|""' if layout.width > 1 else r"[ \t\x1a]"
    blank, count, hashed = re.compile(rf"\n(?:{filler})*+(?=\n)"), 0, 0
    with copy.open("wb") as stream:
        for chunk in filter(None, chunks):
            # Joining files with `cat` leaves byte-order marks in the middle.
            lines = "\n" + chunk.replace("\ufeff", "") + "\n" * (not chunk.endswith("\n"))
            if layout.delimiter == SPACES:
                lines = lines.replace("\t", " ").replace("\xa0", " ")
                while "  " in lines:
                    lines = lines.replace("  ", " ")
                lines = lines.replace("\n ", "\n").replace(" \n", "\n")
            lines, blanks = blank.subn("\n", lines)
            hashed += lines.count("\n#") if "#" in lines else 0
            encoded = lines.encode()
            count += int(np.count_nonzero(np.frombuffer(encoded, np.uint8) == 10)) - 1 - blanks
            stream.write(memoryview(encoded)[1:])
    return count, hashed


def _trimmed(column: str) -> str:
    """DuckDB leaves the quotes on a field that comes after several spaces."""
    return f"trim({column}, ' \t\xa0\"')"


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
