"""Lay out the table of methods against benchmarks, for every format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rich.console import RenderableType

from biofw.metrics.inference.significance import ALPHA
from biofw.reports import figures
from biofw.reports.board_table import sheets_report
from biofw.reports.remarks import missing, uses_in_words
from biofw.reports.sheet import MARK, UNTESTED_NOTE, Cell, CellGrid, Sheet, figure_cell
from biofw.results.result import Result
from biofw.results.scorecard import supplied_seed_remarks
from biofw.results.table import Column, MainTable


class _Footnote(NamedTuple):
    sign: str
    applies: Callable[[Result], Any]
    meaning: str


_FOOTNOTES = (
    _Footnote(
        "†",
        lambda result: result.beyond_protocol,
        "Not ranked: it uses more than the protocol permits, or is one point of a sweep.",
    ),
    _Footnote("‡", lambda result: result.uses.outside_data, "Trained on outside data."),
    _Footnote(
        "§",
        lambda result: result.uses.supplied,
        "Computed elsewhere, so biofw could not check what was seen or learned.",
    ),
    _Footnote("¶", lambda result: result.uses.transduction, "Transductive."),
)
_IN_CSV = ("mean", "sem", "low", "high", "rank", "level_with_best", "p", "beyond_protocol", "uses")


def main_table_report(table: MainTable) -> RenderableType:
    """Return the table and its notes, for the terminal."""
    return sheets_report([main_sheet(table)])


def main_sheet(table: MainTable) -> Sheet:
    """Return the table as cells. A sign that holds for a whole row stands at its name."""
    headings = [
        (column.protocol, f"{column.board.metric} {'↓' if column.lower_is_better else '↑'}")
        for column in table.columns
    ]
    rows = [_row(method, table.columns) for method in table.methods]
    grid = CellGrid(["method", *map(" ".join, headings)], rows, [], [("", "method"), *headings])
    protocols = ", ".join(dict.fromkeys(column.protocol for column in table.columns))
    untested = any(cell.untested for row in rows for cell in row)
    return Sheet(f"Results on {protocols}", [grid], list(_notes(table, untested)))


def main_records(table: MainTable) -> Iterator[dict[str, Any]]:
    """Return one CSV row for each method, with the figures first and what goes with them after."""
    for method in table.methods:
        record: dict[str, Any] = {"method": method}
        record |= {column.name: None for column in table.columns}
        for column in table.columns:
            fields = _fields(column, method)
            record[column.name] = fields.pop("mean")
            record |= {f"{column.name} {name}": value for name, value in fields.items()}
        yield record


def _fields(column: Column, method: str) -> dict[str, Any]:
    entry, result = column.entry(method), column.result_of(method)
    if entry is None or result is None:
        return dict.fromkeys(_IN_CSV)
    entry["low"], entry["high"] = entry["interval"] or (None, None)
    entry["beyond_protocol"] = ", ".join(result.beyond_protocol)
    entry["uses"] = uses_in_words(result.uses).strip("-")
    beside = result.metrics[column.board.metric].beside
    fields = {name: entry[name] for name in _IN_CSV} | dict([beside] if beside else [])
    if "seeds" in entry:
        fields |= {"seeds": len(entry["seeds"]), "seed_sd": entry["seed_sd"]}
    return fields


def _row(method: str, columns: Sequence[Column]) -> list[Cell]:
    results = [column.result_of(method) for column in columns]
    present = [result for result in results if result]
    of_the_row = [note for note in _FOOTNOTES if all(map(note.applies, present))]
    of_cells = [note for note in _FOOTNOTES if note not in of_the_row]

    def signed(cell: Cell, result: Result, footnotes: Sequence[_Footnote]) -> Cell:
        signs = "".join(note.sign for note in footnotes if note.applies(result))
        return replace(cell, text=f"{cell.text} {signs}") if signs else cell

    cells = [
        signed(figure_cell(result, column.board.standing), result, of_cells) if result else Cell("")
        for column, result in zip(columns, results, strict=True)
    ]
    return [signed(Cell(method), present[0], of_the_row), *cells]


def _notes(table: MainTable, untested: bool) -> Iterator[str]:
    columns = table.columns
    results = [result for column in columns for result in column.board.results]
    if synthetic := [column.protocol for column in columns if column.board.experiment.synthetic]:
        names = ", ".join(dict.fromkeys(synthetic))
        yield f"The data of {names} is synthetic, and says nothing about real people."
    shown = [
        (column, result.metrics[column.board.metric])
        for column in columns
        for result in column.board.results
    ]
    yield figures.legend_of([summary for _, summary in shown])
    yield from _seed_notes(columns)
    yield from supplied_seed_remarks(result.scorecard for result in results)
    yield (
        f"{MARK} marks the best of a column, and those not significantly worse at {ALPHA:.0%}, by "
        "paired tests with Holm's correction within the column."
    )
    yield from [UNTESTED_NOTE] * untested
    for note in _FOOTNOTES:
        if any(map(note.applies, results)):
            yield f"{note.sign} {note.meaning}"
    yield from dict.fromkeys(
        f"{column.protocol}: from stored evidence and not recomputed, since {absence}."
        for column in columns
        for result in column.board.results
        if (absence := result.scorecard.absent)
    )
    yield from dict.fromkeys(
        f"{column.protocol}: {reason}"
        for column, summary in shown
        for reason in missing([{column.board.metric.partition("/")[0]: summary}])
    )
    yield from dict.fromkeys(
        f"{column.protocol}: {failed:,} of {result.method}'s {result.counts['comparisons']:,} "
        "comparisons failed, and count as no match."
        for column in columns
        for result in column.board.results
        if (failed := result.counts["failed_comparisons"])
    )


def _seed_notes(columns: Sequence[Column]) -> Iterator[str]:
    """Say over how many seeds the figures with an sd are, by method where that differs."""
    entries: dict[int, dict[str, None]] = {}
    for column in columns:
        for result in column.board.results:
            if len(result.runs) > 1:
                entries.setdefault(len(result.runs), {})[
                    f"{result.method} on {column.protocol}"
                ] = None
    if entries:
        usual, *others = sorted(entries, key=lambda count: -len(entries[count]))
        exceptions = "; ".join(f"{count} for {', '.join(entries[count])}" for count in others)
        seeds = f"{usual} seeds ({exceptions})" if others else f"{usual} seeds"
        yield (
            f"{figures.SEED_SPREAD} Such a figure is the mean over {seeds}, whose variation is "
            "included in errors, intervals and tests."
        )
