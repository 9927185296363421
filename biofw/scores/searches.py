"""Ranks and open-set figures, for a table in which every probe met everyone enrolled."""

from dataclasses import dataclass

import numpy as np

from biofw import metrics
from biofw.api import Array, FigureRules
from biofw.metrics import Measure, Subjects
from biofw.scores.table import ScoreTable

NEEDS = (
    "ranks need the probes to be named as such, in a header or with --columns, and each to be "
    "compared with every enrolled subject. An open set needs probes without a mate too."
)


@dataclass(frozen=True, eq=False)
class SearchGrid:
    """A row for each probe, and a column for each enrolled subject or sample."""

    scores: Array
    mated: Array
    subjects: Subjects
    """The probes'."""
    ignored: Array | None = None

    def without_failures(self) -> "SearchGrid":
        # A probe whose mates all failed is dropped whole, or it would pass for a stranger.
        done = ~np.isnan(self.scores)
        kept = np.where(self.mated.any(axis=1), (self.mated & done).any(axis=1), done.any(axis=1))
        return SearchGrid(self.scores[kept], self.mated[kept], self.subjects[kept], ~done[kept])


def search_measures(
    table: ScoreTable, rules: FigureRules, threshold: float | None, drop_failures: bool
) -> dict[str, Measure]:
    """Return ranks, mAP and open-set figures, or nothing if the table's searches are not whole."""
    if not table.sides_known or not (rules.ranks or rules.fpir):
        return {}
    fusion = rules.fusion or "max"
    of_samples = grid_of(table, table.references, fusion)
    of_subjects = None
    if rules.fusion or table.references is None:
        of_subjects = grid_of(table, table.reference_subjects, fusion, by_subject=True)
    ranked = of_subjects or of_samples
    averaged = of_subjects if table.references is None else of_samples
    if ranked is None:
        return {}
    if drop_failures:
        ranked, averaged = ranked.without_failures(), averaged and averaged.without_failures()
    searches = ranked.scores, ranked.mated, ranked.subjects
    measures = metrics.rank_measures(*searches, rules.ranks, ranked.ignored)
    if rules.fpir and not ranked.mated.any(axis=1).all():
        measures |= metrics.open_set_measures(*searches, rules.fpir)
        if threshold is not None:
            measures |= _at_threshold(ranked, threshold)
    if averaged is not None:
        measures |= metrics.precision_measures(
            averaged.scores, averaged.mated, averaged.subjects, averaged.ignored
        )
    return measures


def grid_of(
    table: ScoreTable, enrolled: Array | None, fusion: str, by_subject: bool = False
) -> SearchGrid | None:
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
    return SearchGrid(scores.reshape(shape), mated.reshape(shape), Subjects.of(owners))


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


def _at_threshold(grid: SearchGrid, threshold: float) -> dict[str, Measure]:
    """Return `fpir` and `fnir`. A mated search succeeds if its mate is both first and a match."""
    found = metrics.open_set(grid.scores, grid.mated)
    matched = (found.scores >= threshold).astype(float)
    return {
        name: metrics.mean_of(
            errors[kind],
            grid.subjects[kind],
            lower_is_better=True,
            details={"threshold": threshold},
        )
        for name, errors, kind in (
            ("fpir", matched, ~found.has_mate),
            ("fnir", 1 - found.first * matched, found.has_mate),
        )
    }
