"""Columns of ids, which pandas and spreadsheets may have taken for numbers."""

import re

from biofw.api import Array, InputError
from biofw.data.tables.values import Coded, together

_WHOLE_AS_FLOAT = re.compile(r"(-?[0-9]+)[.,]0")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+")


def whole_numbers_plainly(column: Coded) -> Coded:
    """Read `7.0` as `7` in a column that is all like that, as pandas writes one that had gaps."""
    if all(map(_WHOLE_AS_FLOAT.fullmatch, filter(None, column.names))):
        return Coded.of([name[:-2] for name in column.names], column.codes)
    return column


def numbered(name: str, *columns: Coded) -> tuple[list[Array], list[str]]:
    """Give several columns of ids one numbering, unless a tool has made an id ambiguous.

    Args:
        name: The file's name, for messages.
        columns: The ids.

    Returns:
        Each column's (rows,) int32 codes, and the id that each code stands for.
    """
    codes, names = together(*columns)
    known = set(names)
    for text in names:
        if (match := _WHOLE_AS_FLOAT.fullmatch(text)) and match[1] in known:
            raise InputError(
                f"{name}: the id {text!r} may or may not be {match[1]!r}. If a tool has turned "
                "whole numbers into decimals, write them again as whole numbers or as text."
            )
        if _ROUNDED.fullmatch(text):
            raise InputError(
                f"{name}: a spreadsheet has rounded an id to {text}. Format its column as text, "
                "and enter it again."
            )
    return codes, names
