"""Tell distances from similarities: read the wrong way, they do clearly worse than chance."""

import math
from collections.abc import Sequence

import numpy as np

from biofw.api import Outcome
from biofw.metrics import roc
from biofw.numerics.samples import Samples


def reversed_auc(outcomes: Sequence[Outcome], samples: Samples) -> float | None:
    """Return the folds' mean AUC if it is clearly worse than chance. Failures have no say."""
    subjects, aucs, sizes = samples.codes("subject"), [], np.zeros(2, int)
    for outcome in outcomes:
        test, scores = outcome.fold.test, outcome.scores
        done = test.counted(samples) & ~np.isnan(scores)
        mated = test.mated(subjects)
        classes = scores[done & mated], scores[done & ~mated]
        if all(map(len, classes)):
            aucs.append(roc(*classes).auc)
            sizes += list(map(len, classes))
    if aucs and is_clearly_below_chance(auc := float(np.mean(aucs)), *sizes.tolist()):
        return auc
    return None


def is_clearly_below_chance(auc: float, mated: int, non_mated: int) -> bool:
    """Tell whether an AUC is too low for random scores, given the number of each class.

    That is three standard errors of the Mann-Whitney statistic below one half. However many the
    scores, 0.45 is not clear, and however few, 0.1 is.
    """
    error = math.sqrt((mated + non_mated + 1) / (12 * mated * non_mated))
    return auc < min(0.45, max(0.5 - 3 * error, 0.1))
