"""The weights of a linear fusion of scores, by logistic regression."""

import numpy as np

from biofw.api import Array
from biofw.numerics.labels import class_weights

PENALTY = 0.01
"""Slight beside a few trials' loss. It keeps the weights finite where no trial is wrong."""
LEAST_WEIGHT = 1e-6
"""Above zero, so that the scores keep their order even where no method seems of any use."""


def logistic_weights(scores: Array, mated: Array, penalty: float) -> tuple[Array, float]:
    """Return the w ≥ 0 and b for which (pairs, methods) @ w + b is the log-likelihood ratio.

    Each kind of pair counts in all as much as the rarer kind has pairs.

    Args:
        scores: (pairs, methods) finite scores, each method's on a scale of about 1.
        mated: (pairs,) booleans, of both kinds.
        penalty: λ in the penalty λ‖w‖²/2, which keeps w finite where the kinds do not overlap.
    """
    from scipy.optimize import minimize

    counts = class_weights(mated) * 2 * min(mated.mean(), 1 - mated.mean())
    signed = np.column_stack([scores, np.ones(len(scores))]) * np.where(mated, -1, 1)[:, None]
    penalties = np.append(np.full(scores.shape[1], penalty), 0)

    def objective(theta: Array) -> tuple[float, Array]:
        margins = signed @ theta
        softplus = np.logaddexp(0, margins)
        slope = counts * np.exp(margins - softplus) @ signed + penalties * theta
        return counts @ softplus + penalties @ theta**2 / 2, slope

    bounds = [(LEAST_WEIGHT, None)] * scores.shape[1] + [(None, None)]
    theta = minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-12).x
    return theta[:-1], float(theta[-1])


def unscaled_weights(scores: Array, mated: Array) -> tuple[Array, float]:
    """Return the `logistic_weights` of scores on any scales, with a slight penalty.

    Args:
        scores: (pairs, methods) finite scores.
        mated: (pairs,) booleans, of both kinds.
    """
    centres, spreads = np.array([usual_spread(column, mated) for column in scores.T]).T
    weights, offset = logistic_weights((scores - centres) / spreads, mated, PENALTY)
    return weights / spreads, offset - float(weights / spreads @ centres)


def usual_spread(scores: Array, mated: Array) -> tuple[float, float]:
    """Return the median non-mated score, and how far from it the farther kind usually lies.

    Medians are not moved by a few wild scores. Ties with the centre are left out, since some
    matchers give 0 to most trials.

    Args:
        scores: (pairs,) finite scores.
        mated: (pairs,) booleans, of both kinds.
    """
    centre = float(np.median(scores[~mated]))
    gaps = [np.abs(scores[kind & (scores != centre)] - centre) for kind in (mated, ~mated)]
    return centre, max((float(np.median(each)) for each in gaps if len(each)), default=1.0)
