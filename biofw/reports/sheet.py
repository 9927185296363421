"""A board as rows of cells, which the terminal, Markdown, LaTeX and the page all lay out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from biofw.evaluation.conditions import Crossed
from biofw.evaluation.names import known_metric
from biofw.metrics import Summary
from biofw.metrics.inference.significance import ALPHA
from biofw.reports import figures
from biofw.reports.metric_tables import joined_tables, table_notes
from biofw.reports.remarks import SYNTHETIC, caveats, heading, overall, uses_in_words
from biofw.results.leaderboard import Board, Standing
from biofw.results.ranking_metric import why_it_cannot_rank
from biofw.results.result import Result
from biofw.results.scorecard import Scorecard

MARK, UNTESTED = "*", "?"
APART = "Not ranked, because they use more than the protocol permits"
UNTESTED_NOTE = (
    f"{UNTESTED} marks a figure that cannot be tested against the best, so it may be just as good."
)
_BESIDE_NOTE = (
    "All conditions share the whole set's threshold. In round brackets is the rate of false "
    "matches that each then suffers, which the marks do not weigh."
)
WORDS = ("method", "uses", "gallery")


@dataclass(frozen=True)
class Cell:
    """One cell of a table. `value` sorts its column, and `best` marks it as level with the best."""

    text: str
    value: float | None = None
    best: bool = False
    untested: bool = False
    """Whether it could not be tested against the best, and so is not known to be worse."""

    @property
    def unmarked(self) -> str:
        """The text for a format that shows the best in its own way."""
        return f"{self.text} {UNTESTED}" if self.untested else self.text

    @property
    def marked(self) -> str:
        """The text with its mark, if it has one."""
        return f"{self.text} {MARK}" if self.best else self.unmarked


@dataclass(frozen=True)
class CellGrid:
    """The rows of the ranked methods, and of those that stand `apart`."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    apart: Sequence[Sequence[Cell]]
    stacked: Sequence[tuple[str, str]] = ()
    """The header on two lines, for print. Neighbours with the same upper title share it."""
    title: str = ""
    """What a metric's own table shows."""
    words: Sequence[str] = WORDS
    """The columns that hold words, and not figures."""


@dataclass(frozen=True)
class Sheet:
    """A board as tables and notes, which every format then writes in its own way."""

    title: str
    tables: Sequence[CellGrid]
    notes: Sequence[str]


def sheet_of(board: Board) -> Sheet:
    """Lay out a board: its main table, and any by condition."""
    names = overall(result.metrics for result in board.results)
    trusted = [n for n in names if not why_it_cannot_rank(n, (r.metrics for r in board.results))]
    others = [n for n in names if n != board.metric and _repeated_by(n) not in trusted]
    tables = [_main_table(board, others)]
    standings = {standing.metric: standing for standing in board.by_condition.values()}
    if (crossed := Crossed.among(standings)).names:
        tables.append(_crossed_table(board, crossed, standings))
    if rest := [
        standing for name, standing in standings.items() if name not in crossed.names.values()
    ]:
        tables.append(_condition_table(board, rest))
    scorecards = [result.scorecard for result in board.results]
    tables += own_grids(scorecards)
    cells = [cell for table in tables for row in table.rows for cell in row]
    notes = [
        *[SYNTHETIC] * board.experiment.synthetic,
        *board.notes,
        figures.legend(len(board.experiment.folds)),
        f"{MARK} marks the best, and those not significantly worse at {ALPHA:.0%}. p is the paired "
        "test against the best, with Holm's correction over all pairs of methods.",
        *[_BESIDE_NOTE] * any(_has_a_rate_beside(board, name) for name in standings),
        *[UNTESTED_NOTE] * any(cell.untested for cell in cells),
        *[f"The table of galleries by probes gives {board.metric.partition('/')[0]}."]
        * bool(crossed.names),
        "Times are for one core of the machine that ran the method.",
        *caveats(scorecards),
        *table_notes(scorecards),
    ]
    return Sheet(heading(board.experiment), tables, notes)


def own_grids(results: Sequence[Scorecard]) -> Iterator[CellGrid]:
    """Lay out the tables that these methods' metrics bring."""
    for own in joined_tables(results):
        rows = [[Cell(*cell) for cell in row] for row in own.rows]
        yield CellGrid(own.header, rows, [], title=own.title, words=own.words)


def _has_a_rate_beside(board: Board, metric: str) -> bool:
    return any(
        metric in result.metrics and result.metrics[metric].beside for result in board.results
    )


def _repeated_by(name: str) -> str | None:
    """Name the column that a metric only repeats. It is then shown only if it ranks the board."""
    metric = known_metric(name)
    return metric.repeats if metric else None


def _main_table(board: Board, others: Sequence[str]) -> CellGrid:
    standing, has_folds = board.standing, len(board.experiment.folds) > 1

    def row(result: Result) -> list[Cell]:
        rank, test = standing.ranks.get(result.method), standing.against_best(result.method)
        summary, p = result.metrics[board.metric], test.p if test else None
        verdict = "no test" if standing.untested(result.method) else figures.probability(p)
        seconds = result.timings.get("per_sample")
        return [
            Cell(str(rank or figures.ABSENT), rank),
            Cell(result.method),
            figure_cell(result, standing),
            *[Cell(figures.bounds(summary.interval, summary.unit), summary.mean)] * has_folds,
            Cell(verdict, 1 if rank == 1 else p),
            *(_cell(result.metrics.get(name)) for name in others),
            Cell(figures.duration(seconds), seconds),
            Cell(figures.size(result.template_bytes), result.template_bytes),
            Cell(uses_in_words(result.uses)),
        ]

    header = ["#", "method", board.metric, *["95% interval"] * has_folds, "p", *others]
    return CellGrid(
        [*header, "per sample", "template", "uses"],
        list(map(row, standing.results)),
        list(map(row, board.apart)),
    )


def _condition_table(board: Board, standings: Sequence[Standing]) -> CellGrid:
    def row(result: Result) -> list[Cell]:
        return [Cell(result.method), *(figure_cell(result, standing) for standing in standings)]

    header = ["method", *(standing.metric for standing in standings)]
    return CellGrid(header, list(map(row, board.standing.results)), list(map(row, board.apart)))


def _crossed_table(board: Board, crossed: Crossed, standings: Mapping[str, Standing]) -> CellGrid:
    def rows(results: Sequence[Result]) -> list[list[Cell]]:
        return [
            [
                Cell(result.method),
                Cell(gallery),
                *(figure_cell(result, standings[name]) if name else _cell(None) for name in names),
            ]
            for result in results
            for gallery, names in crossed.rows.items()
        ]

    header = ["method", "gallery", *(f"probe {probe}" for probe in crossed.probes)]
    return CellGrid(header, rows(board.standing.results), rows(board.apart))


def figure_cell(result: Result, standing: Standing) -> Cell:
    """Return a result's figure, marked by how it stands against the best."""
    return replace(
        _cell(result.metrics.get(standing.metric)),
        best=bool(standing.level_with_best(result.method)),
        untested=standing.untested(result.method),
    )


def _cell(summary: Summary | None) -> Cell:
    return Cell(figures.with_error(summary), summary.mean if summary else None)
