"""What `biofw metrics` prints, with its plots, as one HTML page."""

from collections.abc import Sequence
from pathlib import Path

from biofw.messages import some
from biofw.metrics import Summary
from biofw.reports.metrics_table import figure_text, metrics_notes, shown_figures
from biofw.reports.page import filled, shown_plots, write_page
from biofw.reports.plots.board_plots import scorecard_plots
from biofw.reports.sheet import Cell, CellGrid, Sheet, own_grids
from biofw.results.scorecard import Scorecard


def save_metrics_page(
    results: Sequence[Scorecard], drop_failures: bool, warnings: Sequence[str], file: Path
) -> None:
    """Write the figures, the metrics' own tables, the notes and the plots, under any warnings."""

    def page() -> str:
        sheet = _sheet(results, drop_failures)
        return filled(
            title=sheet.title,
            lead=sheet,
            unreadable=[],
            lead_warnings=warnings,
            lead_plots=shown_plots(scorecard_plots(results)),
        )

    write_page(file, page)


def _sheet(results: Sequence[Scorecard], drop_failures: bool) -> Sheet:
    """Return the tables and the remarks of `metrics_report`, for a page."""
    methods = [result.method for result in results]
    rows = [
        [Cell(name), *(_cell(result.metrics.get(name)) for result in results)]
        for name in shown_figures(results)
    ]
    tables = [CellGrid(["metric", *methods], rows, [], words=["metric"]), *own_grids(results)]
    notes = list(dict.fromkeys(metrics_notes(results, drop_failures)))
    return Sheet(f"Figures of {some(methods)}", tables, notes)


def _cell(summary: Summary | None) -> Cell:
    return Cell(figure_text(summary), None if summary is None else summary.mean)
