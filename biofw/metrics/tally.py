"""What is kept of a block of scores that is too large to hold."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from biofw.api import Array


@dataclass(frozen=True, eq=False)
class SearchTally:
    """Each mated score, and where it stands in its own search.

    Where a subject's scores are fused, an entry is a subject, and its column any one of theirs.
    """

    rows: Array
    columns: Array
    scores: Array
    """In order of row and then of score, with failures last."""
    ahead: Array
    """The search's non-mates above each mated score."""
    tied: Array
    top: Array
    """(probes,) each search's best non-mated score."""
    candidates: int
    """How many entries a search ranks."""
    comparisons: int
    failed: int

    def of_probes(self, kept: Array) -> "SearchTally":
        """Return the tally of some of the searches. The counts of comparisons stay the whole's."""
        part = self.of_mates(kept[self.rows])
        return replace(part, rows=(np.cumsum(kept) - 1)[part.rows], top=self.top[kept])

    def of_mates(self, kept: Array) -> "SearchTally":
        """Return the tally with the other mates left out of the searches."""
        names = ("rows", "columns", "scores", "ahead", "tied")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})


@dataclass(frozen=True, eq=False)
class PairTally:
    """Each mated score, where it stands among all the non-mated ones, and the highest of those."""

    rows: Array
    columns: Array
    scores: Array
    ahead: Array
    tied: Array
    tail_rows: Array
    tail_columns: Array
    tail_scores: Array
    """Every non-mated score above `floor`, in increasing order."""
    floor: float
    """The highest non-mated score that is not in the tail, or NaN if all are."""
    comparisons: int
    failed: int


Tally: TypeAlias = SearchTally | PairTally
_KINDS: dict[str, type[Tally]] = {"searches": SearchTally, "pairs": PairTally}


def plain_scores(scores: Array | Tally) -> Any:
    """Return a fold's scores as arrays and JSON values."""
    for kind, tally in _KINDS.items():
        if isinstance(scores, tally):
            return {"tally": kind, **vars(scores)}
    return scores


def restored_scores(plain: Any) -> Any:
    """Undo `plain_scores`."""
    if not isinstance(plain, dict):
        return plain
    return _KINDS[plain["tally"]](**{name: plain[name] for name in plain if name != "tally"})
