"""Score two templates by pooling the scores between their members."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from biofw.api import Array, Comparator, Members, Method, Rows, Training

TILE = 512
"""The most members of one side that are scored in a call, unless one template has more."""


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
        self.method.observe(members.items.with_sides(*sides), None)

    def embed(self, rows: Rows) -> Members:
        members = rows.members
        return members.holding(self.method.embed(members.items))

    def score_block(self, probes: Members, gallery: Members) -> Array:
        columns = list(_pieces(gallery))
        return np.block([[self._pooled(row, each) for each in columns] for row in _pieces(probes)])

    def score_pairs(self, probes: Members, references: Members) -> Array:
        pairs = (slice(index, index + 1) for index in range(len(probes)))
        return np.array([self._pooled(probes[pair], references[pair])[0, 0] for pair in pairs])

    def _pooled(self, first: Members, second: Members) -> Array:
        scores = self.method.score_block(first.items, second.items)

        def reduced(function: np.ufunc, values: Array) -> Array:
            return function.reduceat(function.reduceat(values, second.starts, 1), first.starts)

        if self.pool == "max":
            return reduced(np.fmax, scores)
        done = ~np.isnan(scores)
        weights = np.outer(first.weights, second.weights) * done
        with np.errstate(invalid="ignore"):
            means = reduced(np.add, np.where(done, scores, 0) * weights) / reduced(np.add, weights)
        return np.asarray(means, scores.dtype)


def _pieces(members: Members) -> Iterator[Members]:
    cuts = np.flatnonzero(np.diff(members.starts // TILE)) + 1
    return (members[numbers] for numbers in np.split(np.arange(len(members)), cuts))
