"""Score two templates by pooling the scores between their members."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from biofw.api import Array, Comparator, Members, Method, Rows, Training

TILE = 512
"""About how many members of one side are scored in a call."""


@dataclass
class MemberScores(Comparator):
    """Compare every member of one template with every member of the other, and pool the scores.

    A comparison of two members that fails is left out. That of two templates fails only if all do.

    Args:
        method: The method that compares two members.
        pool: `max` takes the highest score. `mean` averages within each two media, and then over
            those.
    """

    method: Method
    pool: Literal["mean", "max"] = "mean"
    thread_safe = True
    pools_members = True
    relays = True

    @property
    def learns(self) -> bool:
        return self.method.learns

    def fit(self, rows: Rows, training: Training) -> None:
        self.method.fit(rows, training)

    def report(self) -> Mapping[str, float | str]:
        return self.method.report()

    def observe(self, rows: Rows, pairs: Array | None) -> None:
        members = rows.members
        sides = (side[members.templates] for side in rows.sides)
        of_members = None if pairs is None else _of_members(pairs, members)
        self.method.observe(members.items.with_sides(*sides), of_members)

    def embed(self, rows: Rows) -> Members:
        """Return the members' own templates, with the frames of each medium together."""
        members = rows.members
        members = members.of_items(np.argsort(members.groups, kind="stable"))
        return members.holding(self.method.embed(members.items))

    def score_block(self, probes: Members, gallery: Members) -> Array:
        rows, columns = probes.pieces(TILE), list(gallery.pieces(TILE))
        return np.block([[self._pooled(row, column) for column in columns] for row in rows])

    def score_pairs(self, probes: Members, references: Members) -> Array:
        pairs = (slice(index, index + 1) for index in range(len(probes)))
        return np.array([self._pooled(probes[pair], references[pair])[0, 0] for pair in pairs])

    def _pooled(self, first: Members, second: Members) -> Array:
        scores, sides = self.method.score_block(first.items, second.items), (first, second)
        if self.pool == "max":
            return _reduced(np.fmax, scores, first.starts, second.starts)
        media = (np.flatnonzero(np.diff(side.groups, prepend=-1)) for side in sides)
        means = _means(_means(scores, *media), *(side.groups[side.starts] for side in sides))
        return means.astype(scores.dtype)


def _reduced(function: np.ufunc, values: Array, rows: Array, columns: Array) -> Array:
    """Reduce each block of a matrix to one value, given the rows and columns where they begin."""
    return function.reduceat(function.reduceat(values, columns, axis=1), rows)


def _means(scores: Array, rows: Array, columns: Array) -> Array:
    """Return the mean of each block, without its failed scores. It is NaN if all have failed."""
    done = ~np.isnan(scores)
    sums = _reduced(np.add, np.where(done, scores, np.float64(0)), rows, columns)
    with np.errstate(invalid="ignore"):
        return np.asarray(sums / _reduced(np.add, done.astype(int), rows, columns))


def _of_members(pairs: Array, members: Members) -> Array:
    """Return the (comparisons, 2) members that (pairs, 2) templates are scored by."""
    sizes = members.sizes[pairs]
    counts = sizes.prod(axis=1)
    pair = np.arange(len(pairs)).repeat(counts)
    number = np.arange(len(pair)) - (counts.cumsum() - counts)[pair]
    within = np.column_stack(np.divmod(number, sizes[pair, 1]))
    return np.asarray(members.starts[pairs[pair]] + within)
