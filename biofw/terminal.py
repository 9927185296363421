"""Print so that users' text stays text."""

import io
import unicodedata
from typing import Any

from rich.console import Console
from rich.text import Text

UNLIMITED = 10_000
_REORDERING = ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI")
"""The bidirectional classes of the characters that change the order of those that follow."""


def printable(value: object) -> str:
    """Spell out the characters that a terminal would obey or could not encode."""
    return "".join(
        ascii(character)[1:-1] if _is_control(character) else character for character in str(value)
    )


def text(value: object, style: str = "") -> Text:
    """Return text that is never read as markup."""
    return Text(printable(value), style)


def console(stderr: bool = False, file: Any = None) -> Console:
    """Return a console that wraps to a terminal's width, and leaves lines whole in a file."""
    plain = Console(stderr=stderr, file=file, markup=False, emoji=False, highlight=False)
    if not plain.is_terminal:
        plain.width = UNLIMITED
    return plain


def as_text(renderable: Any) -> str:
    """Return what rich would print for something, without colours or wrapping."""
    stream = io.StringIO()
    Console(file=stream, width=UNLIMITED, force_jupyter=False, force_terminal=False).print(
        renderable
    )
    return stream.getvalue().rstrip()


def _is_control(character: str) -> bool:
    reorders = unicodedata.bidirectional(character) in _REORDERING
    return reorders or unicodedata.category(character) in ("Cc", "Cs")
