"""Read a table of labels, and give them to samples that were listed without them."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np

from biofw.api import Array, InputError
from biofw.data.ids import column_name, matched, plain_ids
from biofw.data.tables import columns
from biofw.data.tables.ids import numbered, whole_numbers_plainly
from biofw.data.tables.sources import opened
from biofw.data.tables.table import Table, open_table
from biofw.data.tables.values import MISSING, is_number_or_missing
from biofw.messages import counted
from biofw.numerics.samples import OWN_LABELS, Samples, objects
from biofw.numerics.spelling import loosely

log = logging.getLogger("biofw")

KEYS = ("id", "path", "subject")
"""The columns that can say whose a row is. The first of them that a table has is used."""


@dataclass(frozen=True, eq=False)
class LabelTable:
    """Labels of samples or of subjects, as `read_labels` gives them.

    Attributes:
        name: The file's name, for messages.
        of_subjects: Whether a row is a subject's, and so holds for all of their samples.
        keys: Each row's sample or subject. No two are equal.
        labels: For each label, (rows,) texts, with None for an empty cell.
    """

    name: str
    of_subjects: bool
    keys: Sequence[str]
    labels: Mapping[str, Array]
    _told: set[tuple[int, str]] = field(default_factory=set, init=False)

    def rows_of(self, names: Sequence[str]) -> Array:
        """Return the row of each sample's id or subject, or -1. At least one must have a row."""
        distinct = list(dict.fromkeys(names := plain_ids(names)))
        found = matched(distinct, self.keys, self.name)
        kind = "subject" if self.of_subjects else "sample"
        if (missing := np.flatnonzero(found < 0)).size == len(distinct):
            raise InputError(
                f"{self.name} has no row for any {kind} of the result. It has such as "
                f"'{self.keys[0]}', and the result such as '{distinct[0]}'."
            )
        if missing.size:
            # An id that may be either of two is refused only where all are found.
            matched(list(compress(distinct, found >= 0)), self.keys, self.name)
        if missing.size and (gap := (missing.size, distinct[missing[0]])) not in self._told:
            self._told.add(gap)  # A board's results all lack the same rows.
            message = "%s has no row for %s, such as '%s'. They get none of its labels."
            log.warning(message, self.name, counted(missing.size, kind), distinct[missing[0]])
        places = dict(zip(distinct, found.tolist(), strict=True))
        return np.fromiter(map(places.__getitem__, names), np.intp, len(names))

    def joined_to(self, samples: Samples) -> Samples:
        """Return the samples with these labels, in place of any conditions of the same names."""
        names = samples.column("subject" if self.of_subjects else "id").tolist()
        rows = self.rows_of([name or "" for name in names])
        # The row -1 is the None at the end.
        added = {name: objects([*cells, None])[rows] for name, cells in self.labels.items()}
        return Samples(samples.columns, {**samples.conditions, **added})


def read_labels(path: str | os.PathLike[str]) -> LabelTable:
    """Read a table with a column `id`, `path` or `subject`. Each other column is a label.

    A subject, role, camera or modality is not read, since it may decide which comparisons count.
    """
    with opened(Path(path)) as stream, open_table(stream, str(path), _keys) as table:
        if table.header is None:
            raise InputError(f"{path} needs a header with a column 'id', 'path' or 'subject'.")
        names = list(map(column_name, table.header))
        for name, count in Counter(filter(None, names)).items():
            if count > 1:
                raise InputError(f"{path} has {count} columns named '{name}'. Rename all but one.")
        key, *others = _keys(table.header)
        labels = {
            name: _cells(table, column)
            for column, name in enumerate(names)
            if name and name not in OWN_LABELS and column not in (key, *others)
        }
        if not labels or not len(table):
            raise InputError(f"{path} has no labels. It needs rows, and a column such as 'gender'.")
        (codes,), texts = numbered(str(path), whole_numbers_plainly(table.coded(key)))
        keys = objects(plain_ids(texts))[codes].tolist()
        rows = _first_rows(keys, labels, table)
    of_subjects = names[key] == "subject"
    kept = {name: cells[rows] for name, cells in labels.items()}
    return LabelTable(str(path), of_subjects, [keys[row] for row in rows], kept)


def _keys(cells: Sequence[str]) -> list[int]:
    """Beside any of `KEYS`, a column `sample` is more likely a label, such as a number."""
    return columns.matching(cells, KEYS) or columns.matching(cells, ["sample"])


def _cells(table: Table, column: int) -> Array:
    """Return a column's texts. Numbers get a decimal point, so that `float` reads them."""
    coded = whole_numbers_plainly(table.coded(column))
    if not all(map(is_number_or_missing, coded.names)):
        _warn_of_spellings(table.name, coded.names)
        return objects(name or None for name in coded.names)[coded.codes]
    if any("," in name or "−" in name for name in coded.names):
        numbers = table.numbers(column).tolist()
        return objects(None if each != each else repr(each).removesuffix(".0") for each in numbers)
    return objects(None if name.lower() in MISSING else name for name in coded.names)[coded.codes]


def _warn_of_spellings(name: str, values: Sequence[str]) -> None:
    """A column may be free text that nothing reads, so 'Male' beside 'male' is no error."""
    first: dict[str, str] = {}
    for value in values:
        if (other := first.setdefault(loosely(value), value)) != value:
            log.warning("%s has both %r and %r, which count as two values.", name, other, value)
            return


def _first_rows(keys: Sequence[str], labels: Mapping[str, Array], table: Table) -> list[int]:
    """Return the first row of each key. A key may come again only with the same labels."""
    first: dict[str, int] = {}
    for row, key in enumerate(keys):
        if not key:
            raise InputError(f"{table.where(row)}: the row does not say whose labels it has.")
        if (earlier := first.setdefault(key, row)) == row:
            continue
        for name, cells in labels.items():
            if cells[row] != cells[earlier]:
                raise InputError(
                    f"{table.where(row)}: '{key}' has another {name} on line "
                    f"{table.lines[earlier]}. Keep one of the rows."
                )
    return list(first.values())
