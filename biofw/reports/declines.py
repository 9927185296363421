"""The table of a figure against the level of a protocol's `degrade`."""

from biofw.reports import figures
from biofw.reports.remarks import SYNTHETIC
from biofw.reports.sheet import Cell, CellGrid, Sheet, sheet_of
from biofw.results.leaderboard import Leaderboard, leaderboard
from biofw.results.levels import Decline, RunOfLevels
from biofw.results.result import Result


def decline_sheet(decline: Decline) -> Sheet:
    """Lay out a row for each method, and a column for each level."""

    def cell(result: Result | None) -> Cell:
        if result is None or (summary := result.metrics[decline.metric]).mean is None:
            return Cell(figures.ABSENT)
        bounds = f" {figures.bounds(summary.interval, summary.unit)}" if summary.interval else ""
        return Cell(figures.number(summary.mean, summary.unit) + bounds, summary.mean)

    ranked, apart = list[list[Cell]](), list[list[Cell]]()
    for method, line in decline.lines.items():
        rows = apart if any(result.beyond_protocol for result in line.values()) else ranked
        rows.append([Cell(method), *(cell(line.get(level)) for level in decline.levels)])
    header = ["method", *(f"{decline.parameter}={level:g}" for level in decline.levels)]
    notes = [SYNTHETIC] * decline.experiment.synthetic
    notes += [
        figures.legend(1),
        f"Only the probes are degraded, by {decline.stages}. Each level is a board of its own.",
    ]
    title = f"{decline.protocol}: {decline.metric} against {decline.stage} {decline.parameter}"
    return Sheet(title, [CellGrid(header, ranked, apart)], notes)


def sheets_of(found: Leaderboard) -> list[Sheet]:
    """Lay out each board, and then each decline."""
    return [*map(sheet_of, found.boards), *map(decline_sheet, found.declines)]


def declines_of(run: RunOfLevels) -> list[Decline]:
    """Return the declines that a run's results show."""
    return leaderboard(*run.results).declines if len(run.failed) < len(run.results) else []
