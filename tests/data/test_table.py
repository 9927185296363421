"""The one reader of tables, on each kind of file."""

import csv
import gzip
import io
import tempfile
import threading
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from biofw import InputError
from biofw.data import open_table, opened
from biofw.data.tables import sources

HEADER = ["name", "number", "score"]
ROWS = [["José, Zoë", 7, 0.1], ['a|"b"', 123456789012, None], ["007", -1, -1.5e-300]]
TEXTS = [["José, Zoë", 'a|"b"', "007"], ["7", "123456789012", "-1"]]


def as_csv(rows, **options):
    csv.writer(stream := io.StringIO(), **options).writerows(rows)
    return stream.getvalue()


def as_workbook(rows, *other_sheets):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for content in other_sheets:
        book.create_sheet().append(content)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def as_parquet(**columns):
    pyarrow.parquet.write_table(pa.table(columns), stream := io.BytesIO())
    return stream.getvalue()


def read(content):
    """Return the columns of text, the last column's numbers, and the rows' lines."""
    Path("table").write_bytes(content)
    with (
        opened("table") as stream,
        open_table(stream, "table", lambda row: [0] * ("score" in row)) as table,
    ):
        columns = [table.coded(column) for column in range(table.width - 1)]
        texts = [[column.text(row) for row in range(len(table))] for column in columns]
        return texts, table.numbers(table.width - 1), table.lines.tolist()


TEXT = as_csv([HEADER, *ROWS])
PARQUET = as_parquet(**dict(zip(HEADER, zip(*ROWS, strict=True), strict=True)))
FILES = {
    **{name: TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "gzip": gzip.compress(TEXT.encode("utf-16")),
    "tabs": as_csv([HEADER, *ROWS], delimiter="\t", quoting=csv.QUOTE_ALL).encode(),
    "xlsx": as_workbook([HEADER, *ROWS], [], ["Read me", 1]),
    "parquet": PARQUET,
    "gzip of parquet": gzip.compress(PARQUET),
}


@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file_gives_the_same_cells_and_lines(kind):
    texts, scores, lines = read(FILES[kind])
    assert (texts, lines) == (TEXTS, [2, 3, 4])
    np.testing.assert_equal(scores, [0.1, np.nan, -1.5e-300])


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (["Иванов", "Петров"], "cp1251"),
        (["张伟", "王芳"], "gbk"),
        (["山田太郎", "さとう"], "cp932"),
    ],
)
def test_excels_code_pages_for_other_scripts(names, encoding):
    rows = [["name", "score"], *([name, 1] for name in names * 5)]
    assert read(as_csv(rows).encode(encoding))[0] == [names * 5]


def test_lines_are_a_workbooks_rows_and_a_missing_value_in_parquet_is_a_row():
    assert read(as_workbook([[], ["Our run"], [], HEADER, *ROWS]))[2] == [5, 6, 7]
    np.testing.assert_equal(read(as_parquet(score=[0.5, None, 2]))[1], [0.5, np.nan, 2])


@pytest.mark.parametrize("block", [30, 47, 1000])
def test_the_size_of_a_block_changes_nothing(block, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", block)
    rows = [[f"one\ntwo {n}" if n % 3 else f"plain {n}", n, n / 4] for n in range(40)]
    text = as_csv([HEADER, *rows[:20], [], HEADER, *rows[20:]])
    texts, scores, lines = read(text.encode())
    assert (texts[0], scores.tolist()) == ([row[0] for row in rows], [row[2] for row in rows])
    starts = [
        n for n, line in enumerate(text.splitlines(), 1) if line.startswith(('"one', "plain"))
    ]
    assert lines == starts


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_workbook([HEADER, *ROWS], HEADER), "2 sheets that could be meant"),
        (as_workbook([HEADER, ["a", 1, "#DIV/0!"]]), "line 2: the score '#DIV/0!'"),
        (FILES["xlsx"][:-50], "no whole xlsx workbook"),
        (PARQUET[:-9], "not a whole Parquet file"),
        (as_parquet(score=[[1], [2]]), "Parquet file of text and numbers"),
        (FILES["gzip"][:-9], "cannot read table"),
        (b"name,score\n" + b"a,1\n" * 9999 + b"b\0,2\n", "control characters"),
        (b"x" * 15_000_000, "a line of over 10,000,000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_ambiguous_file_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_first_accent_may_come_late(encoding, monkeypatch):
    monkeypatch.setattr(sources, "_BYTES_FOR_ENCODING", 1000)
    text = "name,score\n" + "Ann,1\n" * 400 + "José,2\n"
    assert read(text.encode(encoding))[0][0][-1] == "José"


def test_a_change_of_encoding_does_not_make_two_names_of_one(monkeypatch):
    monkeypatch.setattr(sources, "_BYTES_FOR_ENCODING", 1000)
    start = "name,score\n" + "José,1\n" * 400
    with pytest.raises(InputError, match="another encoding"):
        read(start.encode() + "José,2\n".encode("cp1252"))


def test_rs_row_names_are_named_as_the_cause():
    with pytest.raises(InputError, match=r"row\.names=FALSE"):
        read(b'"name" "score"\n"1" "a" 0.5\n"2" "b" 0.25\n')


def test_no_other_thread_reads_a_python_file(monkeypatch):
    """One that is still at it when an error ends the program aborts the process."""
    threads = set()

    class Watched(io.BytesIO):
        def read(self, *size):
            threads.add(threading.get_ident())
            return super().read(*size)

    monkeypatch.setattr(tempfile, "TemporaryFile", Watched)
    pyarrow.parquet.write_table(pa.table({"name": ["a", "b"], "number": [1, 2]}), "t.parquet")
    stream = Watched(Path("t.parquet").read_bytes())
    with open_table(stream, "t.parquet", lambda row: [0] * ("name" in row)) as table:
        assert table.cells(1).tolist() == ["1", "2"]
    assert threads == {threading.get_ident()}
