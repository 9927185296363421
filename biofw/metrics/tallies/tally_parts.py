"""Cut the tally of some samples' pairs out of the tally of all pairs."""

import math
from dataclasses import replace

import numpy as np

from biofw.api import Array, Trials
from biofw.metrics.tallies.counting import turns
from biofw.metrics.tallies.tally import PairTally, PartialTally

_AT_A_TIME = 1 << 21


def part_of_tally(tally: PairTally, whole: Trials, part: Trials) -> PairTally:
    """Return the tally of a block whose probes and gallery are among another's.

    It is a `PartialTally`, unless the whole has kept every non-mated score.
    """
    both = len(np.intersect1d(part.probes, part.enrolled))
    comparisons = len(part.probes) * len(part.enrolled) - both * (both + 1) // 2
    mated, rows, columns = _moved(tally.rows, tally.columns, whole, part)
    high, tail_rows, tail_columns = _moved(tally.tail_rows, tally.tail_columns, whole, part)
    order = np.lexsort((columns, rows))
    scores, tail = tally.scores[mated][order], tally.tail_scores[high]
    below, not_above = (np.searchsorted(tail, scores, side) for side in ("left", "right"))
    failed = int(np.isnan(scores).sum())
    counted = PairTally(
        *(rows[order], columns[order], scores, len(tail) - not_above, not_above - below),
        *(tail_rows, tail_columns, tail),
        floor=tally.floor,
        comparisons=comparisons,
        failed=failed,
    )
    if not math.isnan(tally.floor):
        return PartialTally(**vars(counted))
    return replace(counted, failed=failed + comparisons - len(scores) - len(tail))


def completed(tally: PairTally, test: Trials, scores: Array) -> PairTally:
    """Count what a `PartialTally` lacks, from its block's (probes, gallery) scores."""
    (early, late), order = turns(test), np.argsort(tally.scores)
    levels = tally.scores[order]

    def counts(values: Array) -> Array:
        """How many are above each mated score, how many reach it, and how many failed."""
        done = values[: np.searchsorted(values, values.dtype.type(np.nan))]
        above, reaching = (
            len(done) - np.searchsorted(done, levels, at) for at in ("right", "left")
        )
        return np.concatenate([above, reaching, [len(values) - len(done)]])

    total, step = np.zeros(2 * len(levels) + 1, np.int64), max(_AT_A_TIME // len(late), 1)
    for start in range(0, len(early), step):
        rows = slice(start, start + step)
        total += counts(np.sort(scores[rows][early[rows, None] < late]))
    above, reaching = (total - counts(levels))[:-1].reshape(2, -1)[:, np.argsort(order)]
    exact = {"ahead": above, "tied": reaching - above, "failed": int(total[-1])}
    return PairTally(**vars(tally) | exact)


def _moved(rows: Array, columns: Array, whole: Trials, part: Trials) -> tuple[Array, Array, Array]:
    """Return which cells of the whole hold a pair of the part, and its row and column there.

    The whole has each pair once, so the part may need it the other way round.
    """
    size = int(whole.samples.max()) + 1
    row_of, column_of = np.full((2, size), -1, np.int32)
    row_of[part.probes] = np.arange(len(part.probes))
    column_of[part.enrolled] = np.arange(len(part.enrolled))
    is_in = (row_of >= 0) | (column_of >= 0)
    cells = np.flatnonzero(is_in[whole.probes][rows] & is_in[whole.enrolled][columns])
    one, other = whole.probes[rows[cells]], whole.enrolled[columns[cells]]
    # The last entries are for a sample that is not on that side, and make no pair count.
    early, late = turns(part)
    early, late = np.r_[early, size][row_of], np.r_[late, -size][column_of]
    as_it_is, turned = early[one] < late[other], early[other] < late[one]
    kept = as_it_is | turned
    probes, references = np.where(as_it_is, one, other)[kept], np.where(as_it_is, other, one)[kept]
    return cells[kept], row_of[probes], column_of[references]
