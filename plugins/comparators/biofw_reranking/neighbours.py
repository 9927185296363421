"""Every point's nearest and farthest others, found in blocks of the distance matrix."""

import numpy as np

from biofw.api import Array
from biofw.numerics.compiling import compiled

BLOCK = 1024


def nearest_and_farthest(points: Array, count: int) -> tuple[Array, Array]:
    """Search all points among themselves, holding one block of their distances at a time.

    Args:
        points: (n, d) floats, in whose precision the products are taken.
        count: How many neighbours to find, at most n.

    Returns:
        (n, count) each point's neighbours, beginning with itself, of which the earlier point wins a
        tie; and (n,) the point that is farthest from each.
    """
    points = _centred(points)
    squares = np.einsum("id,id->i", points, points)
    nearest = np.repeat(np.arange(len(points))[:, None], count, axis=1)
    near = np.full(nearest.shape, np.inf, points.dtype)
    near[:, 0] = -np.inf  # No rounding can put another point before the point itself.
    farthest, far = np.arange(len(points)), np.zeros(len(points), points.dtype)
    for top in range(0, len(points), BLOCK):
        for left in range(top, len(points), BLOCK):
            products = points[top : top + BLOCK] @ points[left : left + BLOCK].T
            _take_in(products, top, left, squares, nearest, near, farthest, far)
    return nearest, farthest


def _centred(points: Array) -> Array:
    """Move the most central point to the origin, and scale by a power of two.

    The terms of ‖x‖² + ‖y‖² - 2x·y then neither cancel nor overflow, and whole numbers stay exact.
    """
    points = np.ldexp(points, -np.frexp(max(points.max(), -points.min()))[1])
    offsets = points - points.mean(axis=0)
    return np.asarray(points - points[np.einsum("id,id->i", offsets, offsets).argmin()])


@compiled()
def _take_in(
    products: Array,
    top: int,
    left: int,
    squares: Array,
    nearest: Array,
    near: Array,
    farthest: Array,
    far: Array,
) -> None:
    """Offer each distance above the diagonal in a block to both of its points.

    `near` and `far` are the squared distances to the `nearest` and the `farthest` so far.
    """
    last = near.shape[1] - 1
    width = products.shape[1]
    limits = near[left : left + width, last].copy()
    for row in range(products.shape[0]):
        i = top + row
        for column in range(max(0, i + 1 - left), width):
            j, product = left + column, products[row, column]
            distance = squares[i] + squares[j] - product - product
            if distance < near[i, last]:
                _insert(nearest[i], near[i], j, distance)
            if distance < limits[column]:
                _insert(nearest[j], near[j], i, distance)
                limits[column] = near[j, last]
            if distance > far[i]:
                farthest[i], far[i] = j, distance
            if distance > far[j]:
                farthest[j], far[j] = i, distance


@compiled()
def _insert(nearest: Array, near: Array, point: int, distance: float) -> None:
    """Put a point into a sorted list, after those that are as near, and drop the last."""
    place = len(near) - 1
    while near[place - 1] > distance:
        nearest[place], near[place] = nearest[place - 1], near[place - 1]
        place -= 1
    nearest[place], near[place] = point, distance


@compiled(fastmath={"reassoc"})
def squared_gaps(points: Array, first: Array, second: Array) -> Array:
    """Return the (pairs,) squared distances between the points of two lists, in float64."""
    gaps = np.empty(len(first))
    for pair in range(len(first)):
        x, y, total = points[first[pair]], points[second[pair]], 0.0
        for axis in range(len(x)):
            total += (np.float64(x[axis]) - y[axis]) ** 2
        gaps[pair] = total
    return gaps
