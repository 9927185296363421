"""Tell which landmarks are the eyes, whose distance is the unit of every landmark error."""

from collections.abc import Sequence

import numpy as np

from biofw.api import Array

Eyes = list[list[int]]
"""For each eye, the points whose mean is its centre, counted from 0."""

KNOWN_ORDERS = {10: [[0, 1], [6, 7]], 68: [[36, 39], [42, 45]]}
"""LFW's and iBUG's. For any other number of points, the eyes may be the first two."""
IBUG_NOSE_AND_MOUTH = [*range(30, 36), *range(48, 68)]
LEAST_DROP = 0.2
"""How far the nose and the mouth lie below the eyes at least, in eye distances."""
MOST_SIDEWAYS = 0.25
"""How far their middle may lie to the side of the eyes' middle, in eye distances."""


def recognised_eyes(landmarks: Sequence[Array]) -> Eyes | None:
    """Return the eyes of a common order of points, if their typical shape bears it out.

    Args:
        landmarks: Each sample's (points, 2) landmarks, in pixels.
    """
    count = len(landmarks[0])
    eyes = KNOWN_ORDERS.get(count, [[0], [1]])
    points = np.array([each for each in landmarks if len(each) == count]) @ np.array([1, 1j])
    one, other = (points[:, eye].mean(axis=1, keepdims=True) for eye in eyes)
    usable = np.isfinite(points).all(axis=1) & (one != other)[:, 0]
    if not usable.any():
        return None
    points, one, other = points[usable], one[usable], other[usable]
    # Turn and scale each shape so that its eyes lie at -0.5 and 0.5, whichever is listed first.
    axis = np.where(other.real < one.real, one - other, other - one)
    level = (points - (one + other) / 2) / axis
    sideways, drop = np.median(level.real, axis=0), np.median(level.imag, axis=0)
    own = [*eyes[0], *eyes[1]]
    below = IBUG_NOSE_AND_MOUTH if count == 68 else np.setdiff1d(np.arange(count), own)
    if np.abs(drop[own]).max() > LEAST_DROP or (drop[below] < LEAST_DROP).any():
        return None
    return None if len(below) and abs(sideways[below].mean()) > MOST_SIDEWAYS else eyes
