"""A test as a matcher meets it: a list of only those comparisons that count."""

from dataclasses import dataclass

import numpy as np

from biofw.api import Array, Comparator, InputError, Pairs, Trials
from biofw.components.declarations import is_transductive
from biofw.engine.folds.tiling import Keeping
from biofw.engine.methods.matcher_keys import has_matcher
from biofw.metrics.tallies.counting import tally_of_whole
from biofw.metrics.tallies.tally import Tally
from biofw.trials.rules import in_their_places

MOST = 200_000_000
"""The most cells that a matcher's block may have, since each is listed and its score is held."""


def scores_counted_pairs(method: Comparator) -> bool:
    """Tell whether a method is spared the rest. One that observes the test is asked for all."""
    return has_matcher(method) and not is_transductive(method)


def check_size(test: Trials) -> None:
    """Refuse a test that is too large to be listed."""
    if (size := int(np.prod(test.shape))) > MOST:
        raise InputError(
            f"a fold has {size:,} comparisons, and a matcher that makes one at a time takes "
            f"{MOST:,} at most. Test fewer samples, or write its `score_block`."
        )


@dataclass(frozen=True, eq=False)
class CountedPairs:
    """Some trials, and the list of those that count.

    Args:
        trials: Pairs or a block.
        counted: Booleans in the shape of their scores.
        pairs: Those that count, row by row.
    """

    trials: Trials
    counted: Array
    pairs: Pairs

    @classmethod
    def of(cls, trials: Trials, counted: Array) -> "CountedPairs":
        """Take some trials, and a mask of those that count."""
        sides = (np.broadcast_to(side, trials.shape)[counted] for side in trials.sides)
        return cls(trials, counted, Pairs(*sides))

    def kept(self, scores: Array, keeping: Keeping | None) -> Array | Tally:
        """Return the scores of the trials or their tally, given those of `pairs`."""
        whole = in_their_places(self.trials, self.counted, scores)
        if keeping is None or keeping.whole or not len(self.trials.enrolled):
            return whole
        return tally_of_whole(whole, self.trials, keeping.subjects, keeping.rule)
