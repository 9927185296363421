"""The power mean as min(x, y) h(t), where t = |log x - log y| and h(t) = (2/(1 + e^(-γt)))^(1/γ).

Nothing is raised to the power γ in this form, so it holds from γ = 0, where h = e^(t/2), to the
largest γ, where h = 1.
"""

from functools import lru_cache

import numpy as np

from biofw.api import Array, InputError

PIECES_PER_UNIT = 32
"""Quintics on pieces this short, in the larger of t and γt, follow h to about 1e-14."""
LEVEL = 40
"""Beyond this γt, h is constant in float64."""
WIDEST = 1418
"""The t between the smallest and the largest normal float64, at which e^(t/2) is still finite."""
GAUSSIAN = 1e-7
"""Below this γ, the Gaussian limit of the density is closer than the rounding of log Γ."""


@lru_cache(maxsize=8)
def tabulate(gamma: float) -> tuple[Array, float]:
    """Return h as (pieces, 6) coefficients, and how many pieces there are to a unit of t."""
    gamma = min(max(gamma, 1e-30), 1e30)  # Beyond these, float64 cannot tell h from its limit.
    per_unit = PIECES_PER_UNIT * max(float(gamma), 1.0)
    count = int(per_unit * min(LEVEL / gamma, WIDEST)) + 1
    nodes = (1 - np.cos(np.linspace(0, np.pi, 6))) / 2
    t = (np.arange(count) + nodes[:, None]) / per_unit
    h = np.exp(-np.log1p(np.expm1(-gamma * t) / 2) / gamma)
    # Each piece starts from its exact value, so that k(x, x) is x to the last bit.
    rises = np.linalg.solve(nodes[1:, None] ** np.arange(1, 6), h[1:] / h[0] - 1)
    return np.ascontiguousarray(np.vstack([h[0], rises * h[0]]).T), per_unit


def density(frequencies: Array, gamma: float) -> Array:
    """Return equation 6.13: 2^(1/γ - 1) B((1/2 + iλ)/γ, (1/2 - iλ)/γ) / γπ."""
    from scipy.special import loggamma

    if gamma == 0:
        raise InputError("at gamma 0 all the mass is at frequency 0, so there is no density.")
    if gamma < GAUSSIAN:
        return np.asarray(np.sqrt(2 / (np.pi * gamma)) * np.exp(-2 * frequencies**2 / gamma))
    log_beta = 2 * loggamma((0.5 + 1j * frequencies) / gamma).real - loggamma(1 / gamma)
    return np.asarray(np.exp(log_beta + (1 / gamma - 1) * np.log(2) - np.log(gamma)) / np.pi)
