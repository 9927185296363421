"""Learn a fusion's weights from development scores, in which higher is more alike."""

import logging
from collections.abc import Sequence

import numpy as np

from biofw import metrics
from biofw.api import Array, InputError
from biofw.numerics.score_fusion import logistic_weights
from biofw.scores.figures import require_both_kinds

PENALTY = 0.01
"""Slight beside a few trials' loss. It keeps the weights finite where no trial is wrong."""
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
    weights, offset = _fitted(scores, mated)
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
        weights, offset = _fitted(scores[~held], mated[~held])
        fused[held] = scores[held] @ weights + offset
    return fused


def _spread(column: Array, mated: Array) -> tuple[float, float]:
    """Return the median non-mated score, and how far from it the farther kind usually lies.

    Medians are not moved by a few wild scores. Ties with the centre are left out, since some
    matchers give 0 to most trials.
    """
    centre = float(np.median(column[~mated]))
    gaps = [np.abs(column[kind & (column != centre)] - centre) for kind in (mated, ~mated)]
    return centre, max((float(np.median(each)) for each in gaps if len(each)), default=1.0)


def _fitted(scores: Array, mated: Array) -> tuple[Array, float]:
    centres, spreads = np.array([_spread(column, mated) for column in scores.T]).T
    weights, offset = logistic_weights((scores - centres) / spreads, mated, PENALTY)
    return weights / spreads, offset - float(weights / spreads @ centres)


def _check_system(name: str, column: Array, mated: Array) -> None:
    if column.min() == column.max():
        raise InputError(f"{name} gives every trial the same score. Leave that system out.")
    centre, spread = _spread(column, mated)
    if np.abs(column - centre).max() > FARTHEST * spread:
        raise InputError(
            f"{name} has a score over {FARTHEST:,} times as far out as its usual ones, which would "
            "decide its weight alone. If that is a code for a failure, write nan. If the scores "
            "are likelihood ratios, give their logarithms."
        )
    auc, count = metrics.roc(column[mated], column[~mated]).auc, int(mated.sum())
    by_chance = np.sqrt((len(mated) + 1) / (12 * count * (len(mated) - count)))  # Mann-Whitney.
    if auc < max(0.5 - 3 * by_chance, 0.25):
        raise InputError(
            f"{name} has an AUC of {auc:.3f}, which is worse than chance. Put 'distance' after a "
            "system's files if lower is more alike, and only then."
        )
