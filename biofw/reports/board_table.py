"""A leaderboard in the terminal."""

from collections.abc import Iterable

from rich.console import Group, RenderableType

from biofw.reports.declines import decline_sheet
from biofw.reports.sheet import APART, Sheet, sheet_of
from biofw.reports.tables import Grid
from biofw.results.leaderboard import Leaderboard
from biofw.terminal import text


def leaderboard_report(leaderboard: Leaderboard) -> RenderableType:
    """Return each board's tables and notes, for the terminal."""
    declines = map(decline_sheet, leaderboard.declines)
    return sheets_report([*map(sheet_of, leaderboard.boards), *declines])


def sheets_report(sheets: Iterable[Sheet]) -> RenderableType:
    """Return each sheet's title, tables and notes, for the terminal."""
    parts: list[RenderableType] = []
    for sheet in sheets:
        parts += [*[""] * bool(parts), text(sheet.title, "bold")]
        for table in sheet.tables:
            parts += ["", text(table.title, "bold")] * bool(table.title)
            for rows in filter(None, (table.rows, table.apart)):
                if rows is table.apart:
                    parts += ["", text(f"{APART}:", "yellow")]
                cells = [[cell.marked for cell in row] for row in rows]
                keys = table.header.index("method") + 1 + bool(table.title)
                parts.append(Grid(table.header, cells, table.words, keys))
        parts += ["", *(text(note, "dim") for note in sheet.notes)]
    return Group(*parts)
