"""A user's file as lines of text. Its content says what kind it is, and its name plays no part."""

import csv
import gzip
import io
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import chardet
import pyarrow as pa

from biofw.api import InputError

BLOCK = 1 << 22
"""How many characters are handled at a time."""
LONGEST_LINE = 10_000_000
ZIP = b"PK\3\4"

# What Excel and PowerShell write: Unicode, or the code page of the machine's language.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "cp932", "gb18030")
_BYTES_FOR_ENCODING = 1 << 22
# Workbooks and Parquet become text with a delimiter that no number can hold.
_BAR = "|"


@contextmanager
def opened(file: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a file or a pipe as bytes that can be read more than once, unpacking gzip.

    Args:
        file: Its path.

    Yields:
        A binary stream that can seek.

    Raises:
        InputError: If it cannot be read, at first or within the block.
    """
    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(open(file, "rb"))
            if not stream.seekable():
                pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, stream)
            if starts_with(stream, b"\x1f\x8b"):
                stream = stack.enter_context(gzip.open(stream))
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {os.fspath(file)}: {cause}.") from error


def starts_with(stream: IO[bytes], signature: bytes) -> bool:
    """Tell whether a stream has these first bytes, and leave it at its start."""
    stream.seek(0)
    start = stream.read(len(signature))
    stream.seek(0)
    return start == signature


def sheets_of(stream: IO[bytes], name: str) -> dict[str, Iterator[str]]:
    """Return a workbook's filled sheets by name, or any other file as one sheet.

    Each yields whole lines, many at a time, with a line feed at the end of every line.
    """
    if starts_with(stream, ZIP):
        return _workbook(stream, name)
    return {name: (_parquet if starts_with(stream, b"PAR1") else _text)(stream, name)}


def _text(stream: IO[bytes], name: str) -> Iterator[str]:
    """Yield the decoded text in blocks that end with a line, and not within a quoted cell."""
    not_text = InputError(
        f"{name} is not text, Parquet or an xlsx workbook, or it holds control characters. "
        "Unpack it if it is an archive, or save it as CSV."
    )
    # ASCII is alike in all the code pages, so the sample is the first part that has more.
    sample = stream.read(_BYTES_FOR_ENCODING)
    while sample.isascii() and (more := stream.read(_BYTES_FOR_ENCODING)):
        sample = more
    found = chardet.detect(sample, max_bytes=_BYTES_FOR_ENCODING, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise not_text
    stream.seek(0)
    text = io.TextIOWrapper(stream, found["encoding"])
    try:
        while block := text.read(BLOCK):
            block += (rest := text.readline(LONGEST_LINE))
            if len(rest) == LONGEST_LINE:
                raise InputError(f"{name} has a line of over {LONGEST_LINE:,} characters.")
            if '"' in block and block.count('"') % 2:  # A cell may go on over more lines.
                block += _rest_of_cell(text)
            if "\0" in block:
                raise not_text
            # Joining files with `cat` leaves byte-order marks in the middle.
            yield block.replace("\ufeff", "") + "\n" * (not block.endswith("\n"))
    except UnicodeError as error:
        raise InputError(
            f"{name} starts as {found['encoding']} text, and then is cut short or in another "
            "encoding. Save all of it as UTF-8."
        ) from error
    finally:
        if not stream.closed:
            text.detach()


def _rest_of_cell(text: IO[str]) -> str:
    """Read on to the line that closes an open quote, for at most 100 lines."""
    lines = [text.readline(LONGEST_LINE)]
    while lines[-1] and not lines[-1].count('"') % 2 and len(lines) < 100:
        lines.append(text.readline(LONGEST_LINE))
    return "".join(lines)


def _parquet(stream: IO[bytes], name: str) -> Iterator[str]:
    import pyarrow.csv
    import pyarrow.parquet

    try:
        # Reading ahead would call Python from a thread, which can abort an exit.
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
        for index, batch in enumerate(file.iter_batches(use_threads=False)):
            texts = [column.cast(pa.string()).fill_null("") for column in batch.columns]
            options = pyarrow.csv.WriteOptions(include_header=not index, delimiter=_BAR)
            lines = io.BytesIO()
            pyarrow.csv.write_csv(pa.record_batch(texts, batch.schema.names), lines, options)
            yield lines.getvalue().decode()
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(
            f"{name} is not a whole Parquet file of text and numbers ({str(error)[:120]!r})."
        ) from error


def _workbook(stream: IO[bytes], name: str) -> dict[str, Iterator[str]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(stream)
        every = (
            book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names
        )
        sheets = [sheet for sheet in every if sheet.height]
    except CalamineError as error:
        raise InputError(
            f"{name} is a zip archive, and no whole xlsx workbook. Unpack it, or save it again."
        ) from error
    return {sheet.name: _lines_of_sheet(sheet) for sheet in sheets}


def _lines_of_sheet(sheet: Any) -> Iterator[str]:
    lines = io.StringIO()
    lines.write("\n" * sheet.start[0])  # So that lines are the sheet's rows.
    writer = csv.writer(lines, delimiter=_BAR, lineterminator="\n")
    for row in sheet.to_python(preserve_errors=True):
        writer.writerow([] if row == [""] else map(_as_shown, row))
    yield lines.getvalue()


def _as_shown(cell: object) -> str:
    """Return a cell as people see it. A workbook holds 7 as 7.0, and #N/A as an object."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))
