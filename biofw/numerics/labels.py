"""The labels of training pairs."""

import numpy as np

from biofw.api import Array, InputError, Training


def labelled_pairs(training: Training) -> tuple[Array, Array]:
    """Return the pairs (pairs, 2) and whether each is mated, which must hold both kinds."""
    pairs, mated = training.pairs, training.mated
    if pairs is None or mated is None or mated.all() or not mated.any():
        raise InputError("it needs both mated and non-mated training pairs.")
    return pairs, mated


def mated_pairs(training: Training) -> Array:
    """Return the mated pairs (pairs, 2), of which there must be one."""
    if training.pairs is None or training.mated is None or not training.mated.any():
        raise InputError("it needs mated training pairs: two samples of one subject.")
    return np.asarray(training.pairs[training.mated])


def class_weights(mated: Array, mated_share: float = 0.5) -> Array:
    """Return a weight for each pair, 1 on average, so that the mated ones have this share."""
    present = float(mated.mean())
    return np.where(mated, mated_share / present, (1 - mated_share) / (1 - present))
