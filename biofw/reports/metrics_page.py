"""What `biofw metrics` prints, with its plots, as one HTML page."""

from collections.abc import Sequence
from pathlib import Path

from biofw.reports.metrics_table import metrics_sheet
from biofw.reports.page import filled, shown_plots, write_page
from biofw.reports.plots.board_plots import scorecard_plots
from biofw.results.scorecard import Scorecard


def save_metrics_page(
    results: Sequence[Scorecard], drop_failures: bool, warnings: Sequence[str], file: Path
) -> None:
    """Write the figures, the metrics' own tables, the notes and the plots, under any warnings."""

    def page() -> str:
        sheet = metrics_sheet(results, drop_failures)
        return filled(
            title=sheet.title,
            lead=sheet,
            unreadable=[],
            lead_warnings=warnings,
            lead_plots=shown_plots(scorecard_plots(results)),
        )

    write_page(file, page)
