"""Put one fold's scores in the order in which another experiment has the same trials."""

from dataclasses import replace
from typing import Any

import numpy as np

from biofw.api import Array, Trials
from biofw.metrics import PairTally, SearchTally
from biofw.metrics.tallies.counting import once_each, turns
from biofw.trials.rules import EachPairOnce


def rows_of(wanted: Trials, own: Trials) -> Array:
    """Return where each pair or probe is among some others, or -1. A repeat takes the next one."""
    sides = wanted.decisions, own.decisions
    shape = np.vstack(sides).max(axis=0) + 1
    return _found(*(np.ravel_multi_index(tuple(side.T), shape) for side in sides))


def reordered(scores: Any, own: Trials, wanted: Trials) -> Any:
    """Return scores or their tally for other trials. With nothing to move, they are not copied.

    Args:
        scores: What a method gave for its `own` trials.
        own: Those trials, as positions among the same samples as `wanted`.
        wanted: The same trials in another order, or some of its pairs.
    """
    if all(map(np.array_equal, own.positions.values(), wanted.positions.values())):
        return scores
    rows, columns = rows_of(wanted, own), _found(wanted.enrolled, own.enrolled)
    if isinstance(scores, SearchTally):
        return _searches(scores, rows, columns)
    if isinstance(scores, PairTally):
        return _pairs(scores, rows, columns, wanted)
    if not len(columns):
        return scores[rows]
    moved = scores[np.ix_(rows, columns)]
    if wanted.rule == EachPairOnce():
        # A pair that counted one way round now counts the other, and keeps its score.
        down, across = np.nonzero(once_each(wanted) & ~once_each(own)[np.ix_(rows, columns)])
        moved[down, across] = moved[_mirrored(down, across, wanted)]
    return moved


def _searches(tally: SearchTally, rows: Array, columns: Array) -> SearchTally:
    down, across = np.argsort(rows)[tally.rows], np.argsort(columns)[tally.columns]
    moved = replace(tally, rows=down, columns=across, top=tally.top[rows])
    return moved.of_mates(np.lexsort((across, tally.scores, down)))


def _pairs(tally: PairTally, rows: Array, columns: Array, wanted: Trials) -> PairTally:
    first, second = turns(wanted)

    def cells(old_rows: Array, old_columns: Array) -> tuple[Array, Array]:
        down, across = np.argsort(rows)[old_rows], np.argsort(columns)[old_columns]
        turned = first[down] >= second[across]
        down[turned], across[turned] = _mirrored(down[turned], across[turned], wanted)
        return down, across

    down, across = cells(tally.rows, tally.columns)
    order = np.lexsort((across, down))
    mated = {name: getattr(tally, name)[order] for name in ("scores", "ahead", "tied")}
    tail_rows, tail_columns = cells(tally.tail_rows, tally.tail_columns)
    tally = replace(tally, tail_rows=tail_rows, tail_columns=tail_columns)
    return replace(tally, rows=down[order], columns=across[order], **mated)


def _mirrored(rows: Array, columns: Array, block: Trials) -> tuple[Array, Array]:
    """Return the cells that have the same two samples the other way round."""
    row_of, column_of = np.zeros((2, block.samples.max() + 1), np.intp)
    row_of[block.probes] = np.arange(len(block.probes))
    column_of[block.enrolled] = np.arange(len(block.enrolled))
    return row_of[block.enrolled[columns]], column_of[block.probes[rows]]


def _found(wanted: Array, own: Array) -> Array:
    """Return where each number is among others, or -1. Its n-th repeat finds their n-th."""
    order, theirs = np.argsort(wanted, kind="stable"), np.argsort(own, kind="stable")
    values, among = wanted[order], own[theirs]
    places = np.searchsorted(among, values) + np.arange(len(values))
    places -= np.searchsorted(values, values)
    found = np.full(len(wanted), -1)
    is_there = places < np.searchsorted(among, values, "right")
    found[order[is_there]] = theirs[places[is_there]]
    return found
