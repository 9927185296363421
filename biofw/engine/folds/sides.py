"""A fold's test as a method meets it: a row for each side of a trial, and trials among those."""

from dataclasses import dataclass

import numpy as np

from biofw.api import Array, Block, Rows, Trials
from biofw.api.trials import distinct_positions
from biofw.engine.graph.template_rows import TemplateRows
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
        listed: If `trials` is a block that stands for listed pairs, those pairs.
    """

    rows: Rows
    trials: Trials
    samples: Array
    listed: Trials | None = None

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
            return cls(rows[samples], test.renumbered(_places(samples).__getitem__), samples)
        # Templates come in the order of their members, which says nothing of their labels.
        members, used = in_order(test.members), test.templates.samples
        used = used[np.argsort(members.items[members.starts[used]], kind="stable")]
        members, trials = members[used], test.templates.renumbered(_places(used).__getitem__)
        pooled = TemplateRows(members.holding(rows[members.items]))
        samples = members.items[members.starts]
        if not (as_listed or len(trials.enrolled)):
            block = Block(*(distinct_positions(side) for side in trials.sides))
            if len(trials.probes) >= DENSE * len(block.probes) * len(block.gallery):
                return cls(pooled, block, samples, trials)
        return cls(pooled, trials, samples)

    def wanted(self, scores: Array) -> Array:
        """Return the scores of the test, given those of `trials`."""
        if self.listed is None:
            return scores
        sides = zip(self.trials.positions.values(), self.listed.sides, strict=True)
        return np.asarray(scores[tuple(_places(own)[side] for own, side in sides)])


def _places(positions: Array) -> Array:
    """Return an array that gives each of some distinct positions its number among them."""
    places = np.zeros(positions.max() + 1, np.int32)
    places[positions] = np.arange(len(positions))
    return places
