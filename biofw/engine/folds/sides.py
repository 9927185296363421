"""A fold's test as a method meets it: a row for each side of a trial, and trials among those."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from biofw.api import Array, Block, Rows, Trials
from biofw.api.trials import distinct_positions
from biofw.engine.graph.template_rows import TemplateRows
from biofw.storage.long_arrays import by_stretches, looked_up
from biofw.trials.of_templates import OfTemplates, in_order

DENSE = 1 / 8
"""Pairs that fill this share of the block of their two sides are the faster to score as that."""


@dataclass(frozen=True, eq=False)
class Sides:
    """The samples or the templates of a test.

    Args:
        rows: One for each.
        trials: What to score, as positions among the rows.
        samples: For each row, the position in the layout of its sample, or of one of its members.
        listed: If `trials` is a block that stands for listed pairs, takes their scores out of its.
    """

    rows: Rows
    trials: Trials
    samples: Array
    listed: Callable[[Array], Array] | None = None

    @classmethod
    def of(cls, rows: Rows, test: Trials, as_listed: bool) -> "Sides":
        """Take a test.

        Args:
            rows: All samples of the layout.
            test: The trials among them.
            as_listed: Whether listed pairs must stay so, for a method that observes them, or pays
                for each comparison.
        """
        if not isinstance(test, OfTemplates):
            samples = test.samples
            return cls(
                rows[samples], test.renumbered(partial(looked_up, _places(samples))), samples
            )
        # Templates come in the order of their members, which says nothing of their labels.
        members, used = in_order(test.members), test.templates.samples
        used = used[np.argsort(members.items[members.starts[used]], kind="stable")]
        members, trials, row_of = members[used], test.templates, _places(used)
        pooled = TemplateRows(members.holding(rows[members.items]))
        samples = members.items[members.starts]
        if not (as_listed or len(trials.enrolled)):
            sides = [distinct_positions(side) for side in trials.sides]
            if len(trials.probes) >= DENSE * len(sides[0]) * len(sides[1]):
                sides = [side[np.argsort(row_of[side])] for side in sides]
                block = Block(*(row_of[side].astype(np.intp) for side in sides))
                return cls(pooled, block, samples, partial(_out_of_block, trials, *sides))
        return cls(pooled, trials.renumbered(partial(looked_up, row_of)), samples)

    def wanted(self, scores: Array) -> Array:
        """Return the scores of the test, given those of `trials`."""
        return scores if self.listed is None else self.listed(scores)


def _out_of_block(pairs: Trials, probes: Array, gallery: Array, scores: Array) -> Array:
    """Return some pairs' scores, given those of all their probes against all their references."""
    starts, columns = _places(probes).astype(np.intp) * len(gallery), _places(gallery)
    cells = scores.ravel()
    return by_stretches(lambda a, b: cells.take(starts.take(a) + columns.take(b)), *pairs.sides)


def _places(positions: Array) -> Array:
    """Return an array that gives each of some distinct positions its number among them."""
    places = np.zeros(positions.max() + 1, np.int32)
    places[positions] = np.arange(len(positions))
    return places
