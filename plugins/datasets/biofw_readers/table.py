"""A manifest's cells, as text, with the line of each row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from biofw.api import Array, InputError
from biofw.data import open_table, opened
from biofw.data.ids import column_name

MAX_BYTES = 2_000_000_000


@dataclass(frozen=True, eq=False)
class ManifestCells:
    """A manifest's rows. The names of its `columns` are in lower case, or '' if there is none."""

    columns: Sequence[str]
    cells: Array
    """(rows, columns) of text."""
    lines: Array
    """Each row's line in the file."""
    delimiter: str

    def __getitem__(self, rows: Array) -> "ManifestCells":
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def column(self, name: str) -> list[str]:
        """Return a column's cells, which are all empty if there is no such column."""
        if name not in self.columns:
            return [""] * len(self.lines)
        return list(self.cells[:, self.columns.index(name)].tolist())


def read_cells(file: Path) -> ManifestCells:
    """Read a table whose header names the subject, and the path or the id."""
    with opened(file) as stream:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is larger than the limit of {MAX_BYTES:,} bytes.")
        with open_table(stream, str(file), _required_names) as table:
            if table.header is None:
                raise InputError(
                    f"{file} needs a header with the columns 'subject' and 'path' or 'id'. "
                    f"It starts with: {table.dialect.delimiter.join(table.head[0])[:80]!r}."
                )
            columns = list(map(table.cells, range(table.width)))
            names = list(map(column_name, table.header))
            sheet = ManifestCells(
                names, np.column_stack(columns), table.lines, table.dialect.delimiter
            )
    if not {"path", "id"} & set(names):
        raise InputError(
            f"{file} has no column 'path' or 'id', and its first column has no name. If that one "
            "holds them, name it: in pandas, to_csv(file, index_label='id')."
        )
    return sheet[(sheet.cells != "").any(axis=1)]


def _required_names(cells: Sequence[str]) -> list[int]:
    """Find 'subject' and 'path' or 'id', or in their place the unnamed index that pandas writes."""
    names = list(map(column_name, cells))
    sample = next((name for name in ("path", "id") if name in names), "")
    if "subject" not in names or not (sample or names[0] == ""):
        return []
    return [names.index("subject"), *[names.index(sample)] * bool(sample)]
