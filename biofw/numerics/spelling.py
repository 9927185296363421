"""Labels that a typist or a spreadsheet has spelled in two ways."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from biofw.api import InputError

_NUMBER = re.compile(r"\+?(-?)0*([1-9][0-9]*|0)([.,]0+)?")


def loosely(value: str) -> str:
    """Return a label's value without what people change by accident: case, spaces, leading zeros.

    >>> loosely("Ann  Lee"), loosely("007"), loosely("7.0")
    ('ann lee', '7', '7')
    """
    if not value.isascii():
        value = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", value)))
    number = _NUMBER.fullmatch(value)
    return number[1] + number[2] if number else " ".join(value.casefold().split())


def check_selection(name: str, wanted: Collection[str], values: Iterable[str | None]) -> None:
    """Refuse to select a label's value 'indoor' and pass over its value 'Indoor'.

    Args:
        name: The label, for the message.
        wanted: The values that are selected.
        values: Every sample's value, or None where it has none.

    Raises:
        InputError: If a value that is not wanted is `loosely` the same as one that is.
    """
    asked = {loosely(value): value for value in sorted(wanted)}
    for value in dict.fromkeys(values):
        if value and value not in wanted and loosely(value) in asked:
            raise InputError(
                f"the {name} {asked[loosely(value)]!r} is selected, and {value!r} may or may not "
                "be the same. Select both, or spell them plainly apart, in the data or with "
                "'rename'."
            )
