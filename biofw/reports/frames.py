"""Results as pandas data frames, with the columns of their CSV. pandas is optional."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from biofw.reports.formats import board_records, figure_fields
from biofw.reports.main_table import main_records
from biofw.results.leaderboard import Board
from biofw.results.result import Failed, Result
from biofw.results.table import MainTable


def results_frame(results: Iterable[Result | Failed]) -> Any:
    """Return a row for each result. That of a method that failed has only its `error`."""
    return _frame(
        {"method": result.method, "error": result.error}
        if isinstance(result, Failed)
        else {
            "method": result.method,
            **figure_fields(result),
            "failed_comparisons": result.counts["failed_comparisons"],
        }
        for result in results
    )


def boards_frame(boards: Iterable[Board]) -> Any:
    """Return a row for each result of each board."""
    return _frame(record for board in boards for record in board_records(board))


def table_frame(table: MainTable) -> Any:
    """Return a row for each method of a table of boards."""
    return _frame(main_records(table))


def _frame(records: Iterable[Mapping[str, Any]]) -> Any:
    """An absent figure is NaN, so that its column stays one of numbers."""
    try:
        import pandas as pd
    except ImportError as error:
        raise ImportError("to_frame() needs pandas. Install it with: pip install pandas") from error
    return pd.DataFrame(
        {name: math.nan if value is None else value for name, value in record.items()}
        for record in records
    )
