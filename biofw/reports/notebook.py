"""What the terminal shows, as HTML for a notebook. Users' text stays text."""

from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

from rich.console import Group
from rich.text import Text

from biofw.reports.tables import Grid
from biofw.terminal import printable

_WARNING = "border-left:3px solid #e0a000;padding-left:0.5em"
_STYLES = {
    "bold": "font-weight:bold;margin-top:1em",
    "dim": "opacity:0.75;font-size:0.9em",
    "yellow": _WARNING,
    "red": "border-left:3px solid #d03030;padding-left:0.5em",
}
"""None sets the colour of text, so they suit a dark theme as well as a light one."""


def as_html(shown: Any, warnings: Iterable[str] = ()) -> str:
    """Return the tables and notes of something that has `__rich__`, and then any warnings."""
    parts = [*_parts(shown.__rich__()), *(_paragraph(line, _WARNING) for line in warnings)]
    # The classes keep a notebook from setting what lies between two $ as a formula.
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"


def _parts(part: object) -> Iterator[str]:
    if isinstance(part, Group):
        for member in part.renderables:
            yield from _parts(member)
    elif isinstance(part, Grid):
        yield _table(part)
    elif words := str(part):
        yield _paragraph(words, _STYLES.get(str(part.style), "") if isinstance(part, Text) else "")


def _paragraph(words: str, style: str) -> str:
    return f'<p style="margin:0.3em 0;{style}">{escape(printable(words))}</p>'


def _table(grid: Grid) -> str:
    sides = [
        "left" if not index or title in grid.left else "right"
        for index, title in enumerate(grid.header)
    ]

    def row(tag: str, cells: Iterable[str]) -> str:
        tagged = (
            f'<{tag} style="text-align:{side};white-space:pre;padding:0.3em 0.6em">'
            f"{escape(printable(cell))}</{tag}>"
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{''.join(tagged)}</tr>"

    body = "\n".join(row("td", cells) for cells in grid.rows)
    return (
        '<div style="overflow-x:auto"><table style="margin:0.5em 0;table-layout:auto;'
        f'font-variant-numeric:tabular-nums">\n<thead>{row("th", grid.header)}</thead>\n'
        f"<tbody>\n{body}\n</tbody></table></div>"
    )
