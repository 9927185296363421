"""The rows of a score file or a trial list, whatever its format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from biofw.api import Array
from biofw.data import Coded


@dataclass(frozen=True, eq=False)
class Trials:
    """One entry for each row of a file, with its ids still as text. Nothing is left out yet."""

    name: str
    format: str
    where: Callable[[int], str]
    """Names the place of a row, for messages."""
    scores: Array | None = None
    classes: Array | None = None
    """What the labels say of each row: `labels.MATED`, `NON_MATED` or `ATTACK`."""
    columns: Mapping[str, Coded] = field(default_factory=dict)
    """By role: `probe`, `reference`, `probe_subject`, `reference_subject`, `fold` and so on."""
    conditions: Mapping[str, Coded] = field(default_factory=dict)
    sides_known: bool = True
    """Whether the file says which sample is the probe."""
    header: Sequence[str] = ()
    unread: Sequence[str] = ()
    """The named columns that had no role."""
    left_out: Mapping[str, int] = field(default_factory=dict)

    def take(self, rows: Array) -> "Trials":
        """Keep the rows that a mask selects."""
        where = self.where
        return replace(
            self,
            where=lambda row: where(int(np.flatnonzero(rows)[row])),
            scores=None if self.scores is None else self.scores[rows],
            classes=None if self.classes is None else self.classes[rows],
            columns={role: column.take(rows) for role, column in self.columns.items()},
            conditions={name: column.take(rows) for name, column in self.conditions.items()},
        )

    def without(self, rows: Array, reason: str) -> "Trials":
        """Leave out the rows that a mask selects, and count them under a reason."""
        if not (count := int(np.count_nonzero(rows))):
            return self
        return replace(self.take(~rows), left_out={**self.left_out, reason: count})
