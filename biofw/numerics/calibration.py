"""Increasing maps from scores to natural log-likelihood ratios, learned from labelled scores."""

from typing import Literal, TypeAlias

import numpy as np

from biofw.api import Array, InputError
from biofw.numerics.score_fusion import unscaled_weights, usual_spread

Kind: TypeAlias = Literal["logistic", "isotonic"]

LEAST_RISE = 1e-3
"""How much an isotonic map rises over the scores' usual spread, where it would be level."""
_LARGEST = np.finfo(float).max


def pooled_violators(mated: Array, non_mated: Array) -> Array:
    """Join neighbouring bins of scores until their share of mated comparisons only rises.

    Args:
        mated: (bins,) counts, from the lowest scores up.
        non_mated: The same of the other comparisons. No bin may lack both.

    Returns:
        The first bin of each pool.

    >>> pooled_violators(np.array([0, 1, 0, 2]), np.array([3, 0, 1, 0])).tolist()
    [0, 1, 3]
    """
    from scipy.optimize import isotonic_regression

    sizes = mated + non_mated
    return np.asarray(isotonic_regression(mated / sizes, weights=sizes).blocks[:-1])


def fit_map(scores: Array, mated: Array, kind: Kind) -> dict[str, Array]:
    """Return the arrays of a map, for `mapped`. Both classes count alike, whatever their sizes.

    Args:
        scores: (pairs,) scores. Those that failed or are infinite teach it nothing.
        mated: (pairs,) booleans.
        kind: `logistic` is a straight line, and `isotonic` takes any increasing shape.

    Raises:
        InputError: If either class has no finite score.
    """
    finite = np.isfinite(scores)
    scores, mated = np.asarray(scores[finite], float), mated[finite]
    if mated.all() or not mated.any():
        raise InputError("a calibration needs mated and non-mated comparisons that did not fail.")
    if kind == "logistic":
        slope, offset = unscaled_weights(scores[:, None], mated)
        return {"line": np.r_[slope, offset]}
    return {"knots": _knots(scores, mated), "spread": np.array(usual_spread(scores, mated))}


def mapped(scores: Array, fitted: dict[str, Array]) -> Array:
    """Return log-likelihood ratios, in the same order as the scores. A failure stays one.

    Args:
        scores: Scores of any shape.
        fitted: What `fit_map` returned.
    """
    scores = np.asarray(scores, float)
    if "line" in fitted:
        return np.asarray(fitted["line"][0] * scores + fitted["line"][1])
    centre, spread = fitted["spread"]
    rise = LEAST_RISE * np.arcsinh(np.clip((scores - centre) / spread, -_LARGEST, _LARGEST))
    return np.asarray(np.interp(scores, *fitted["knots"]) + rise)


def _knots(scores: Array, mated: Array) -> Array:
    """Return (2, pools): the mean score of each pool of adjacent violators, and its ratio.

    The lowest score gets one more mated comparison and the highest one more non-mated, as by
    Laplace's rule, so that no ratio claims more than the number of comparisons can show.
    """
    values, bins = np.unique(scores, return_inverse=True)
    counts = np.array([np.bincount(bins[kind], minlength=len(values)) for kind in (mated, ~mated)])
    counts[0, 0] += 1
    counts[1, -1] += 1
    starts, sizes = pooled_violators(*counts), counts.sum(axis=0)
    shares = np.add.reduceat(counts, starts, axis=1) / counts.sum(axis=1, keepdims=True)
    means = np.add.reduceat(values * sizes, starts) / np.add.reduceat(sizes, starts)
    return np.array([means, np.log(shares[0] / shares[1])])
