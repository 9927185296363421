"""Write CSV files in which users' text stays text, and can be read back as it was."""

import csv
import io
import os
import re
from collections.abc import Iterable
from pathlib import Path

from biofw.api import InputError
from biofw.data.tables.values import MISSING
from biofw.storage.atomic import draft_folder

# What a spreadsheet would run, also after splitting at semicolons, or a reader would trim.
_UNSAFE = re.compile(r"""^[-=+@#'"\s]|["\s]$|;[\s"]*[-=+@]""")
# bob takes these for missing values, and so for subjects that equal no other.
_MISSING = {*MISSING, "-nan", "#na", "<na>", "#n/a n/a", "1.#ind", "1.#qnan"}
_ESCAPED = re.compile(
    r"(?:[ -\[\]-~]|\\(?:[\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4}))*"
)


def inert(text: str) -> str:
    """Put unsafe text between apostrophes, escaped so that different texts stay different.

    >>> inert("ann/1.png"), inert("=1+1")
    ('ann/1.png', "'=1+1'")
    """
    if text.isprintable() and not _UNSAFE.search(text) and text.lower() not in _MISSING:
        return text
    return "'" + text.encode("unicode_escape").decode().replace(";", r"\x3b") + "'"


def from_inert(cell: str) -> str:
    """Undo `inert`. A cell that it cannot have written is returned as it is."""
    if len(cell) < 2 or not cell[0] == cell[-1] == "'" or not _ESCAPED.fullmatch(cell):
        return cell
    return cell[1:-1].encode().decode("unicode_escape")


def csv_line(fields: Iterable[str]) -> str:
    """Join fields with commas, in quotes where they need them, and with no line feed."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return line.getvalue()


def write_lines(lines: Iterable[str], file: str | os.PathLike[str], what: str) -> None:
    """Write a text file whole or not at all.

    Args:
        lines: Pieces of the text, with their line feeds.
        file: It is replaced if it exists.
        what: What it holds, for messages.
    """
    target, failure = Path(os.path.realpath(file)), f"cannot write {what} to {os.fspath(file)}"
    if target.exists() and not target.is_file():
        raise InputError(f"{failure}: it is not a regular file.")
    try:
        with draft_folder(target.parent) as holder:
            partial = Path(holder, "lines")
            with partial.open("w", encoding="utf-8", newline="") as stream:
                stream.writelines(lines)
            partial.replace(target)
    except OSError as error:
        raise InputError(f"{failure}: {error.strerror}.") from error
