"""Expectation-maximisation of PMLT's parameters on mated pairs."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from biofw.api import Array
from biofw_pmlt.lattice import Lattice
from biofw_pmlt.model import Match, Model, Parameters

VARIANCE_FLOOR = 0.1
"""As a share of the variance of the unshifted pairs' differences."""
RAREST = 1e-6
"""The least probability of a component or a transition, which keeps float32 from underflowing."""
LIGHT_START = 0.05
"""S begins at this share of that variance."""
LIGHT_LEAP = 4
"""The largest factor by which one round changes S."""


def initial(lattice: Lattice, variance: Array, components: int, photometric: bool) -> Parameters:
    """Start from narrow to wide components, and from shifts that change by about one point."""
    rows, columns = lattice.sites.shape[:2]
    widths = 2.0 ** (np.arange(components) - (components - 1) / 2)
    variances = np.tile(np.outer(widths ** (2 / components), variance), (rows, columns, 1, 1))
    changes = _distribution(np.exp(-(lattice.changes**2).sum(axis=1) / 2))
    return Parameters(
        weights=_distribution(np.ones((rows, columns, components))),
        offsets=np.zeros(variances.shape, np.float32),
        variances=variances.astype(np.float32),
        across=np.tile(changes, (rows, columns - 1, 1)),
        down=np.tile(changes, (rows - 1, columns, 1)),
        light_variances=(LIGHT_START * variance).astype(np.float32) if photometric else None,
    )


def maximised(
    matches: Iterable[Match], model: Model, variance: Array, pooling: float
) -> Parameters:
    """Return the parameters that best explain the matches, which are met one batch at a time."""
    mass, first, second, across, down, *light = reduce(
        lambda total, more: list(map(np.add, total, more)), map(_statistics, matches)
    )
    rows, columns = mass.shape[:2]
    pairs = mass[0, 0].sum()
    across, down = (_by_change(counts, model.lattice) for counts in (across, down))
    mass, first, second, across, down = (
        (1 - pooling) * each + pooling * each.mean(axis=(0, 1)) if each.size else each
        for each in (mass, first, second, across, down)
    )
    mass = np.maximum(mass, RAREST)
    offsets = first / mass
    variances = np.maximum(second / mass - offsets**2, VARIANCE_FLOOR * variance)
    s = model.parameters.light_variances
    if s is not None:
        s = _light_variances(s, light[0], light[1], free=pairs * (rows * columns - 1))
        s = np.maximum(s, RAREST * variance).astype(np.float32)
    return Parameters(
        weights=_distribution(mass[..., 0]),
        offsets=offsets.astype(np.float32),
        variances=variances.astype(np.float32),
        across=_distribution(across),
        down=_distribution(down),
        light_variances=s,
    )


def _light_variances(s: Array, at_mean: Array, expected: Array, free: float) -> Array:
    """Return the next S, from the squared steps at the mean and their expectation.

    EM's own update, expected / free, hardly moves where the data says little of each step. MacKay's
    has the same fixed points, and divides by the number of steps that the data does determine.
    """
    determined = np.maximum(free - (expected - at_mean) / s, RAREST)
    return np.asarray(np.clip(at_mean / determined, s / LIGHT_LEAP, s * LIGHT_LEAP))


def _statistics(match: Match) -> list[Array]:
    mass, first, second = match.residual_moments()
    light = []
    if match.light is not None:
        second = second + mass * match.light.variance[:, :, :, None]
        steps = match.light.squared_steps(), match.light.expected_squared_steps()
        light = [each.sum(axis=0) for each in steps]
    moments = (each.sum(axis=2, dtype=np.float64) for each in (mass, first, second))
    return [*moments, *match.beliefs.counts, *light]


def _by_change(counts: Array, lattice: Lattice) -> Array:
    """Map (rows, columns, from, to) to (rows, columns, changes)."""
    totals = np.zeros((*counts.shape[:2], len(lattice.changes)))
    for start, changes in enumerate(lattice.change_between):
        totals[..., changes] += counts[:, :, start]
    return totals


def _distribution(counts: Array) -> Array:
    shares = counts / counts.sum(axis=-1, keepdims=True) + RAREST
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True), np.float32)
