"""Cut subjects into folds."""

import numpy as np

from biofw.api import Array


def dealt(sizes: Array, folds: int, rng: np.random.RandomState) -> Array:
    """Return each subject's fold. From the largest down, so that their mated pairs stay even."""
    return np.argsort(np.lexsort((rng.permutation(len(sizes)), -sizes))) % folds
