"""Notice that an entrant fitted a method for each fold, and so gave each a scale of its own.

A file of scores does not say so. But on one scale, the non-mated scores of every fold are spread
alike, give or take the luck of its subjects.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import rel_entr

from biofw.api import Array, Outcome
from biofw.numerics.samples import Samples

CUTS = (0.1, 0.5, 0.9)
"""The quantiles of all folds' non-mated scores that cut them into four parts."""
LEAST_DIVERGENCE = 0.05
"""Of a fold's shares of those parts from all folds'. A shift by a third of the spread gives it."""
LEAST_EVIDENCE = 16
"""That divergence times the independent scores. Luck gives it to one fold in two million."""
MOST_SCORES = 20_000


def scales_differ(outcomes: Sequence[Outcome], samples: Samples) -> bool:
    """Tell whether some fold's scores are clearly on another scale than the rest.

    They are not where no fold has a training set, since nothing could be fitted for it.
    """
    if len(outcomes) == 1 or not any(len(outcome.fold.train) for outcome in outcomes):
        return False
    folds = [fold for outcome in outcomes if (fold := _non_mated(outcome, samples))]
    if not folds:
        return False
    every = np.concatenate([scores for scores, _ in folds])
    cuts = np.quantile(every, CUTS, method="lower")

    def shares(scores: Array) -> Array:
        return np.bincount(np.searchsorted(cuts, scores), minlength=len(cuts) + 1) / len(scores)

    def stands_out(scores: Array, independent: float) -> bool:
        others = 1 - len(scores) / len(every)  # A fold is among all, and so nearer to them by luck.
        least = max(LEAST_DIVERGENCE, LEAST_EVIDENCE * others / independent)
        return bool(rel_entr(shares(scores), usual).sum() > least)

    usual = shares(every)
    return any(stands_out(*fold) for fold in folds)


def _non_mated(outcome: Outcome, samples: Samples) -> tuple[Array, float] | None:
    """Return a fold's non-mated scores, and how many independent ones they are worth at least."""
    test, subjects = outcome.fold.test, samples.codes("subject")
    kept = np.flatnonzero(test.counted(samples) & ~test.mated(subjects) & ~np.isnan(outcome.scores))
    if not len(kept):
        return None
    drawn = np.random.default_rng(0).choice(kept, min(len(kept), MOST_SCORES), replace=False)
    sides = [np.broadcast_to(side, test.shape).flat[drawn] for side in test.sides]
    appearances = np.bincount(subjects[np.concatenate(sides)])
    return outcome.scores.flat[drawn], 2 * len(drawn) ** 2 / float(np.sum(appearances**2))
