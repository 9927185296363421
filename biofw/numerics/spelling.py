"""Labels that a typist or a spreadsheet has spelled in two ways."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from biofw.api import InputError

_NUMBER = re.compile(r"\+?(-?)0*([1-9][0-9]*|0)([.,]0+)?")


def loosely(value: str) -> str:
    """Drop what people change without meaning to: letter case, spaces and leading zeros."""
    if not value.isascii():
        value = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", value)))
    number = _NUMBER.fullmatch(value)
    return number[1] + number[2] if number else " ".join(value.casefold().split())


def check_selection(name: str, wanted: Collection[str], values: Iterable[str | None]) -> None:
    """Refuse to select a label's value 'indoor' and pass over its value 'Indoor'."""
    asked = {loosely(value): value for value in sorted(wanted)}
    for value in dict.fromkeys(values):
        if value and value not in wanted and loosely(value) in asked:
            raise InputError(
                f"the {name} {asked[loosely(value)]!r} is selected, and {value!r} may or may not "
                "be the same. Select both, or spell them plainly apart, in the data or with "
                "'rename'."
            )
