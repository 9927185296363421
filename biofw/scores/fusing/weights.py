"""Learn a fusion's weights from development scores, in which higher is more alike."""

import logging
from collections.abc import Sequence

import numpy as np

from biofw import metrics
from biofw.api import Array, InputError
from biofw.numerics.score_fusion import unscaled_weights, usual_spread
from biofw.scores.figures import require_both_kinds

PARTS = 5
FARTHEST = 1000
"""How many times its system's usual spread a development score may lie from the others."""


def learned(names: Sequence[str], scores: Array, mated: Array) -> tuple[Array, float]:
    """Return the w ≥ 0 and b for which scores @ w + b is the log-likelihood ratio.

    Args:
        names: Each system's file, for messages.
        scores: (trials, systems) finite scores.
        mated: (trials,) booleans.
    """
    require_both_kinds(f"the part of {names[0]} that no system failed on", mated)
    for name, column in zip(names, scores.T, strict=True):
        _check_system(name, column, mated)
    weights, offset = unscaled_weights(scores, mated)
    fused = scores @ weights
    if fused[mated].min() > fused[~mated].max():
        logging.getLogger("biofw").warning(
            "the fusion makes no error on the development trials, so they say little of the best "
            "weights, and the fused scores are no true likelihood ratios. Use more or harder ones."
        )
    return weights, offset


def held_out_scores(scores: Array, mated: Array, groups: Array) -> Array:
    """Fuse each of `PARTS` parts of the trials with weights that were learned on the others.

    Args:
        scores: (trials, systems) finite scores.
        mated: (trials,) booleans.
        groups: (trials,) integers from 0. Trials of one group stay together.
    """
    # Groups with mated trials are dealt first, so that each part has its share of those.
    order = np.argsort(np.bincount(groups, mated) == 0, kind="stable")
    parts, fused = np.argsort(order)[groups] % PARTS, np.empty(len(scores))
    for part in np.unique(parts):
        held = parts == part
        if mated[~held].all() or not mated[~held].any():
            raise InputError(
                "--dev-out needs mated and non-mated development trials of several probes and "
                "subjects, since each is fused with weights from the others."
            )
        weights, offset = unscaled_weights(scores[~held], mated[~held])
        fused[held] = scores[held] @ weights + offset
    return fused


def refuse_wild_scores(name: str, column: Array, mated: Array) -> None:
    """Raise `InputError` if one of a file's finite scores would decide a regression alone."""
    centre, spread = usual_spread(column, mated)
    if np.abs(column - centre).max() > FARTHEST * spread:
        raise InputError(
            f"{name} has a score over {FARTHEST:,} times as far out as its usual ones, which would "
            "decide its weight alone. If that is a code for a failure, write nan. If the scores "
            "are likelihood ratios, give their logarithms."
        )


def is_worse_than_chance(auc: float, mated: Array) -> bool:
    """Tell whether the AUC of these trials shows that their scores run the wrong way."""
    count = int(mated.sum())
    by_chance = np.sqrt((len(mated) + 1) / (12 * count * (len(mated) - count)))  # Mann-Whitney.
    return bool(auc < max(0.5 - 3 * by_chance, 0.25))


def _check_system(name: str, column: Array, mated: Array) -> None:
    if column.min() == column.max():
        raise InputError(f"{name} gives every trial the same score. Leave that system out.")
    refuse_wild_scores(name, column, mated)
    if is_worse_than_chance(auc := metrics.roc(column[mated], column[~mated]).auc, mated):
        raise InputError(
            f"{name} has an AUC of {auc:.3f}, which is worse than chance. Put 'distance' after a "
            "system's files if lower is more alike, and only then."
        )
