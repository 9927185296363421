"""The cells of a column as numbers, or as codes for their texts."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biofw.api import Array, InputError
from biofw.storage.long_arrays import looked_up

MISSING = ("", "nan", "na", "n/a", "#n/a", "none", "null")
"""How tools write a missing value, in lower case."""

_NUMBER = re.compile(
    r"[-+−]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[-+−]?[0-9]+)?|inf|infinity|nan)", re.I
)


def is_number(text: str) -> bool:
    """Tell whether a cell is one number, with a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(text))


def is_number_or_missing(text: str) -> bool:
    """Tell whether a cell is a number, or what a tool writes in place of one."""
    return is_number(text) or text.lower() in MISSING


class Coded(NamedTuple):
    """A column of text, as a code for each row and the text that each code stands for.

    The names are sorted and all in use, so the order of the rows changes no code.

    Attributes:
        codes: (rows,) integers, which are positions in `names`.
        names: The different texts.

    >>> column = Coded.of(["bob", "ann", "bob"])
    >>> column.codes.tolist(), column.names
    ([1, 0, 1], ['ann', 'bob'])
    """

    codes: Array
    names: list[str]

    @classmethod
    def of(cls, texts: Sequence[str], codes: Array | None = None) -> "Coded":
        """Return texts as a column with int32 codes.

        Args:
            texts: Each row's text or, with `codes`, the texts that the rows pick from.
            codes: (rows,) positions in `texts`. If some go unused, follow with `pruned`.
        """
        names = sorted(set(texts))
        numbers = dict(zip(names, range(len(names)), strict=True))
        renumbered = np.fromiter(map(numbers.__getitem__, texts), np.int32, len(texts))
        return cls(renumbered if codes is None else _renumbered(codes, renumbered), names)

    def text(self, row: int) -> str:
        """Return the text of the row with this index."""
        return self.names[int(self.codes[row])]

    def take(self, rows: Array) -> "Coded":
        """Return the column of some `rows`, given as positions or as a (rows,) mask."""
        return Coded(self.codes[rows], self.names).pruned()

    def pruned(self) -> "Coded":
        """Return the column without the names that no row has."""
        used = np.zeros(len(self.names), bool)
        used[self.codes] = True
        if used.all():
            return self
        renumbered = (np.cumsum(used) - 1).astype(self.codes.dtype)
        return Coded(renumbered[self.codes], [self.names[code] for code in np.flatnonzero(used)])

    def narrowed(self) -> "Coded":
        """Return the column in the smallest integers that hold it. Sums of those may overflow."""
        signed = np.min_scalar_type(-len(self.names) - 1)
        return Coded(self.codes.astype(signed, copy=False), self.names)

    def holds(self, test: Callable[[str], object]) -> Array:
        """Return (rows,) booleans: whether `test`, called once for each name, passes the row's."""
        return looked_up(np.array([bool(test(name)) for name in self.names], bool), self.codes)


def _renumbered(codes: Array, numbers: Array) -> Array:
    is_same = codes.dtype == numbers.dtype and (numbers == np.arange(len(numbers))).all()
    return codes if is_same else looked_up(numbers, codes)


def together(*columns: Coded) -> tuple[list[Array], list[str]]:
    """Number several columns' texts as one list. Return each column's codes, and the list."""
    every = Coded.of([name for column in columns for name in column.names])
    parts = np.split(every.codes, np.cumsum([len(column.names) for column in columns])[:-1])
    codes = [looked_up(part, column.codes) for part, column in zip(parts, columns, strict=True)]
    return codes, every.names


def distinct(texts: pa.ChunkedArray) -> tuple[list[str], Array]:
    """Return the different cells, trimmed and with accents composed, and which each row is."""
    if not len(texts):
        return [], np.empty(0, np.int32)
    encoded = texts.dictionary_encode()
    names = pc.utf8_trim_whitespace(encoded.chunks[-1].dictionary).to_pylist()
    if not "".join(names).isascii():
        names = [unicodedata.normalize("NFC", name) for name in names]
    return names, np.concatenate([part.indices.to_numpy() for part in encoded.chunks])


def numbers(texts: pa.ChunkedArray, delimiter: str, where: Callable[[int], str]) -> Array:
    """Read cells as numbers, with a decimal point or a decimal comma.

    Args:
        texts: The cells.
        delimiter: The file's. With semicolons, a point may mark thousands, and otherwise a comma.
        where: Names the place of a cell, for messages.

    Returns:
        (cells,) float64, with NaN for a missing value.
    """

    def refuse(row: int, why: str) -> InputError:
        return InputError(f"{where(row)}: the score {texts[row].as_py()[:60]!r} {why}")

    if delimiter != ";":
        with suppress(pa.ArrowInvalid):  # Most files need nothing more.
            return np.array(texts.cast(pa.float64()))
    texts = pc.utf8_trim_whitespace(texts)
    plain = pc.if_else(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING)), "nan", texts)
    if (row := first_match(plain, f"(?i)^{_NUMBER.pattern}$", False)) is not None:
        why = "is not a plain number. Correct it, or write nan for a failed comparison."
        raise refuse(row, why)
    comma, point = first_match(plain, ","), first_match(plain, r"\.")
    if comma is not None and point is not None:
        why = "has another decimal mark than the scores above. Use one, and none for thousands."
        raise refuse(max(comma, point), why)
    # 1,234 may be a thousand, unless another cell has the mark where no thousands could be.
    mark, row = (".", point) if delimiter == ";" else (",", comma)
    may_be_grouped = rf"^(?:[^{mark}]*|[-+−]?[1-9]\d{{0,2}}[{mark}]\d{{3}})$"
    if row is not None and first_match(plain, may_be_grouped, False) is None:
        raise refuse(
            row,
            f"is ambiguous: '{mark}' may mark decimals or thousands. Save the scores with no mark "
            "for thousands, or with a fourth decimal.",
        )
    plain = pc.replace_substring(pc.replace_substring(plain, ",", "."), "−", "-")
    return np.array(plain.cast(pa.float64()))


def first_match(texts: pa.ChunkedArray, pattern: str, matches: bool = True) -> int | None:
    """Return the first row that matches a regular expression, or else the first that does not."""
    row: int = pc.index(pc.match_substring_regex(texts, pattern), matches).as_py()
    return None if row < 0 else row
