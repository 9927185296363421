"""Arrange a table's rows as searches, if every probe met everyone enrolled."""

import numpy as np

from biofw.api import Array
from biofw.metrics import Subjects
from biofw.metrics.rankings import WholeRankings
from biofw.scores.table import ScoreTable

NEEDS = (
    "ranks need the probes to be named as such, in a header or with --columns, and each to be "
    "compared with every enrolled subject. An open set needs probes without a mate too."
)


def without_failures(searches: WholeRankings) -> WholeRankings:
    """Leave out the comparisons that failed."""
    # A probe whose mates all failed is dropped whole, or it would pass for a stranger.
    mated, done = searches.mated, ~np.isnan(searches.scores)
    kept = np.where(mated.any(axis=1), (mated & done).any(axis=1), done.any(axis=1))
    return WholeRankings(searches.scores[kept], mated[kept], searches.subjects[kept], ~done[kept])


def grid_of(
    table: ScoreTable, enrolled: Array | None, fusion: str, by_subject: bool = False
) -> WholeRankings | None:
    """Arrange the scores by probe and by the codes `enrolled`, if no comparison is lacking.

    One that was left out on purpose becomes a non-mated failure, which moves no rank.
    """
    if table.probes is None or enrolled is None or not len(enrolled):
        return None
    (probes, rows), (entries, columns) = _compact(table.probes), _compact(enrolled)
    shape, size = (len(probes), len(entries)), len(probes) * len(entries)
    if shape[1] < 2 or size > 4 * len(rows):
        return None
    cells = rows.astype(np.int64) * shape[1] + columns
    owners = probes.copy()
    if table.probe_subjects is not None:
        owners[rows] = table.probe_subjects
    elif table.linked_subjects is not None:
        owners[rows] = table.linked_subjects[:, 0]
    present = np.zeros(size, bool)
    present[cells] = True
    gap_rows, gap_columns = np.divmod(np.flatnonzero(~present), shape[1])
    # A sample is not compared with itself, and a protocol may leave out any of a probe's mates.
    samples = np.full(shape[1], -1)
    if table.references is not None:
        samples[columns] = table.references
        if by_subject:  # Only a subject with one sample can be wholly the probe.
            samples[columns[samples[columns] != table.references]] = -1
    are_meant = samples[gap_columns] == probes[gap_rows]
    if table.rules and table.reference_subjects is not None:
        theirs = np.empty(shape[1], int)
        theirs[columns] = table.reference_subjects
        are_meant |= theirs[gap_columns] == owners[gap_rows]
    if not are_meant.all():
        return None
    mated = np.zeros(size, bool)
    mated[cells[table.mated]] = True
    scores = _fused(table.scores, cells, size, fusion)
    return WholeRankings(scores.reshape(shape), mated.reshape(shape), Subjects.of(owners))


def lacks_only_sides(table: ScoreTable) -> bool:
    """Tell whether a table would give ranks if it said which of its samples are the probes."""
    if table.sides_known:
        return False
    return grid_of(table, table.references, "max") is not None


def _compact(codes: Array) -> tuple[Array, Array]:
    """Return the codes in use, and each row's position among them."""
    used = np.zeros(codes.max() + 1, bool)
    used[codes] = True
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[codes]


def _fused(scores: Array, cells: Array, size: int, fusion: str) -> Array:
    """Combine the completed scores of each cell."""
    if fusion == "max":
        fused = np.full(size, np.nan)
        np.fmax.at(fused, cells, scores)
        return fused
    done = np.flatnonzero(~np.isnan(scores))
    done = done[np.argsort(scores[done])]  # So that the rows' order rounds no sum.
    with np.errstate(invalid="ignore"):
        return np.bincount(cells[done], scores[done], size) / np.bincount(cells[done], None, size)
