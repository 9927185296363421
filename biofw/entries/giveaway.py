"""What a list of pairs tells by its shape, whatever the samples are called.

Where most mated pairs of a few people are listed, they form cliques, and a pair whose samples have
a partner in common is mated. Where only some people have mates, a sample in many pairs has one.
"""

import numpy as np

from biofw.api import Array
from biofw.entries.direction import is_clearly_below_chance
from biofw.metrics import roc

MOST_PAIRS = 5_000
TOLERATED = 0.6
"""The area under the ROC curve that a guess may reach before the organiser is told."""


def guessed_auc(pairs: Array, mated: Array) -> float | None:
    """Return the AUC of the better of two guesses from the list alone, or None if both are poor.

    Args:
        pairs: (pairs, 2) positions of samples.
        mated: (pairs,) booleans.
    """
    import scipy.sparse

    ends = np.vstack([pairs, pairs[:, ::-1]]).T
    partners = scipy.sparse.csr_array((np.ones(ends.shape[1], bool), ends), (ends.max() + 1,) * 2)
    drawn = np.random.default_rng(0).choice(len(pairs), min(len(pairs), MOST_PAIRS), replace=False)
    (first, second), mated, counts = pairs[drawn].T, mated[drawn], np.diff(partners.indptr)
    if mated.all() or not mated.any():
        return None
    guesses = partners[first].multiply(partners[second]).sum(axis=1), counts[first] * counts[second]
    aucs = [roc(guess[mated] * 1.0, guess[~mated] * 1.0).auc for guess in guesses]
    best = max(max(auc, 1 - auc) for auc in aucs)
    is_real = is_clearly_below_chance(1 - best, int(mated.sum()), int((~mated).sum()))
    return best if is_real and best > TOLERATED else None
