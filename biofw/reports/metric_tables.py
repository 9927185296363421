"""The tables that metrics bring, with all methods' rows in each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import RenderableType

from biofw.metrics import Table, Value
from biofw.reports.figures import ABSENT, bounds, number, probability
from biofw.reports.tables import Grid
from biofw.results.scorecard import Scorecard
from biofw.terminal import text


@dataclass(frozen=True)
class JoinedTable:
    """One table of all methods. A cell is its text, and the number that sorts it."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[tuple[str, float | None]]]
    words: Sequence[str]
    """The columns that hold words."""


def joined_tables(results: Sequence[Scorecard]) -> Iterator[JoinedTable]:
    """Join the methods' tables that have one name and the same columns."""
    alike: dict[tuple[str, ...], list[tuple[str, Table]]] = {}
    for result in results:
        for name, table in result.tables.items():
            alike.setdefault((name, table.title, *table.header), []).append((result.method, table))
    for (_, title, *columns), tables in alike.items():
        header = ["method", *columns]
        rows = [[method, *row] for method, table in tables for row in table.rows]
        words = [
            name for at, name in enumerate(header) if any(isinstance(row[at], str) for row in rows)
        ]
        yield JoinedTable(title, header, [list(map(_cell, row)) for row in rows], words)


def table_notes(results: Sequence[Scorecard]) -> Iterator[str]:
    """Return the tables' notes, and say why any is absent. One that not all share names its own."""
    said: dict[tuple[str, str], list[str]] = {}
    for result in results:
        notes = [(each.title, note) for each in result.tables.values() for note in each.notes]
        told = {summary.reason for summary in result.metrics.values()}
        absent = result.exhibits.tables.absent.items()
        notes += [(f"No table {name}", f"{why}.") for name, why in absent if why not in told]
        for note in dict.fromkeys(notes):
            said.setdefault(note, []).append(result.method)
    by_heading: dict[str, list[str]] = {}
    for (title, sentence), methods in said.items():
        whose = f" ({', '.join(methods)})" * (len(methods) < len(results))
        by_heading.setdefault(title + whose, []).append(sentence)
    yield from (f"{heading}: {' '.join(notes)}" for heading, notes in by_heading.items())


def tables_report(results: Sequence[Scorecard]) -> Iterator[RenderableType]:
    """Return each table under its title, for the terminal."""
    for table in joined_tables(results):
        rows = [[words for words, _ in row] for row in table.rows]
        yield from ("", text(table.title, "bold"), Grid(table.header, rows, table.words, keys=2))


def _cell(cell: str | int | Value | None) -> tuple[str, float | None]:
    if cell is None or isinstance(cell, str):
        return ABSENT if cell is None else cell, None
    if not isinstance(cell, Value):
        return f"{cell:,}", cell
    if cell.unit == "p":
        return probability(cell.value), cell.value
    interval = f" {bounds(cell.interval, cell.unit)}" * bool(cell.interval)
    return number(cell.value, cell.unit) + interval, cell.value
