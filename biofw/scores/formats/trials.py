"""The rows of a score file or a trial list, whatever its format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from biofw.api import Array
from biofw.data import Coded

OF_REFERENCES = "reference:"
"""Before a condition's name, the role of the column that has the references' values of it."""


@dataclass(frozen=True, eq=False)
class FileTrials:
    """The comparisons that a file lists, one entry for each row, with the ids still as text.

    Attributes:
        name: The file's name, for messages.
        format: What reports call the file's layout.
        where: Names the place of a row in the file, for messages.
        scores: (rows,) float64, or None for a file without scores, such as a key.
        classes: (rows,) what the labels say: `labels.MATED`, `NON_MATED` or `ATTACK`.
        columns: By role: `probe`, `reference`, `probe_subject`, `reference_subject`, `fold` and so
            on. Their codes may be `narrowed`, so widen them before any arithmetic.
        conditions: The columns that the user asked to have figures by.
        sides_known: Whether the file says which sample is the probe.
        header: The names of the columns, for messages.
        unread: The named columns that had no role.
        left_out: How many rows are no longer here, by reason.
        of_detector: Whether the mated rows are bona fide samples, and the others attacks.
    """

    name: str
    format: str
    where: Callable[[int], str]
    scores: Array | None = None
    classes: Array | None = None
    columns: Mapping[str, Coded] = field(default_factory=dict)
    conditions: Mapping[str, Coded] = field(default_factory=dict)
    sides_known: bool = True
    header: Sequence[str] = ()
    unread: Sequence[str] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    of_detector: bool = False

    @property
    def reference_conditions(self) -> dict[str, Coded]:
        """The references' values of those conditions that the file gives for both sides."""
        roles = {name: OF_REFERENCES + name for name in self.conditions}
        return {name: self.columns[role] for name, role in roles.items() if role in self.columns}

    def take(self, rows: Array) -> "FileTrials":
        """Keep the rows that a mask selects."""
        where = self.where  # A closure over `self` would keep all the old rows in memory.
        return replace(
            self,
            where=lambda row: where(int(np.flatnonzero(rows)[row])),
            scores=None if self.scores is None else self.scores[rows],
            classes=None if self.classes is None else self.classes[rows],
            columns={role: column.take(rows) for role, column in self.columns.items()},
            conditions={name: column.take(rows) for name, column in self.conditions.items()},
        )

    def without(self, rows: Array, reason: str) -> "FileTrials":
        """Leave out the rows that a mask selects, and count them under a reason."""
        if not (count := int(np.count_nonzero(rows))):
            return self
        return replace(self.take(~rows), left_out={**self.left_out, reason: count})
