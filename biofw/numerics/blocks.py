"""Distances and kernels between rows, computed in blocks of a fixed size."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biofw.api import Array, InputError, Kernel

BLOCK = 256
Distances = Callable[[Array, Array], Array]
"""`squared_distances` or `paired_squared_distances`, for a score that is written once for both."""

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    """Limit the threads that `tiled` uses, within a `with` block.

    Args:
        count: How many. Outside the block it is NUMBA_NUM_THREADS, or else all cores.
    """
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


def tiled(function: Callable[[Array, Array], Array], x: Array, y: Array) -> Array:
    """Compute a symmetric function between all rows, a tile at a time and on several threads.

    Args:
        function: Maps (a, d) and (b, d) to (a, b). It should release the GIL.
        x: (n, d) rows.
        y: (m, d) rows. If it is `x` itself, only half of the tiles are computed.

    Returns:
        (n, m) values, in the dtype of the rows.
    """
    result = np.empty((len(x), len(y)), np.result_type(x, y))
    mirrored = x is y

    def fill(corner: tuple[int, int]) -> None:
        rows, columns = (slice(start, start + BLOCK) for start in corner)
        result[rows, columns] = tile = function(x[rows], y[columns])
        if mirrored and rows != columns:
            result[columns, rows] = tile.T

    corners = [
        (row, column)
        for row in range(0, len(x), BLOCK)
        for column in range(row if mirrored else 0, len(y), BLOCK)
    ]
    threads = _threads.get() or int(os.environ.get("NUMBA_NUM_THREADS", os.cpu_count() or 1))
    if min(threads, len(corners)) > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, corners))
    else:
        list(map(fill, corners))
    return result


def diagonal(function: Callable[[Any, Any], Array], x: Any, y: Any, step: int = 16) -> Array:
    """Compute only the diagonal of `function(x, y)`, at a cost that grows with its length.

    Args:
        function: Maps a items of `x` and b items of `y` to (a, b).
        x: n items, in anything that an integer array can index.
        y: n others.
        step: The side of the square blocks that are computed along the diagonal.

    Returns:
        (n,) values.
    """
    parts = np.split(np.arange(len(x)), range(step, len(x), step))
    return np.concatenate([np.diagonal(function(x[part], y[part])) for part in parts])


def squared_distances(x: Array, y: Array) -> Array:
    """Compute the squared Euclidean distance ‖xᵢ - yⱼ‖² between every two rows.

    Args:
        x: (n, d) numbers.
        y: (m, d) numbers.

    Returns:
        (n, m) distances, in float64 because the terms cancel.

    >>> squared_distances(np.array([[0, 0], [1, 1]]), np.array([[3, 4]])).tolist()
    [[25.0], [13.0]]
    """
    x, y = x.astype(np.float64), y.astype(np.float64)
    if len(y) and _huddled(x, y):
        x, y = x - y[0], y - y[0]
    squares = np.einsum("id,id->i", x, x)[:, None] + np.einsum("jd,jd->j", y, y)
    return np.asarray(np.maximum(squares - 2 * x @ y.T, 0))


def paired_squared_distances(x: Array, y: Array) -> Array:
    """Compute the squared Euclidean distance ‖xᵢ - yᵢ‖² between rows in the same position.

    Args:
        x: (n, d) numbers.
        y: (n, d) numbers.

    Returns:
        (n,) distances in float64.
    """
    differences = x.astype(np.float64) - y
    return np.asarray(np.einsum("id,id->i", differences, differences))


def pair_distances(x: Array, pairs: Array) -> Array:
    """Compute ‖xᵢ - xⱼ‖² for listed pairs of rows, without holding all of the differences.

    Args:
        x: (n, d) numbers.
        pairs: (pairs, 2) row numbers.

    Returns:
        (pairs,) squared distances in float64.
    """
    if 8 * len(pairs) < len(x) ** 2:
        return _differenced(x, pairs)
    # With so many pairs, one product is the faster. It cancels where two vectors nearly coincide.
    distances = squared_distances(x, x)[pairs[:, 0], pairs[:, 1]]
    lengths = np.einsum("id,id->i", x, x, dtype=np.float64)
    close = distances < 1e-4 * lengths[pairs[:, 0]]
    distances[close] = _differenced(x, pairs[close])
    return np.asarray(distances)


def _differenced(x: Array, pairs: Array) -> Array:
    blocks = np.split(pairs, range(BLOCK, len(pairs), BLOCK))
    return np.concatenate([paired_squared_distances(*x[each.T]) for each in blocks])


def as_floats(features: Array) -> Array:
    """Return features that arithmetic is safe on: integers become floats wide enough for them.

    Args:
        features: Numbers of any shape. Those in float32 or float64 are returned as they are.
    """
    return features.astype(np.result_type(features, np.float32), copy=False)


def vectors(features: Array) -> Array:
    """Flatten each sample's grid to a vector of floats.

    Args:
        features: (n, ...) numbers.

    Returns:
        (n, d) floats.

    >>> grids = np.zeros((5, 2, 3), np.uint8)
    >>> vectors(grids).shape, vectors(grids).dtype.name
    ((5, 6), 'float32')
    """
    return as_floats(features).reshape(len(features), int(np.prod(features.shape[1:])))


def require_histograms(*arrays: Array) -> None:
    """Refuse values that a histogram cannot have.

    Args:
        arrays: Features of any shape.

    Raises:
        InputError: If a value is negative or not finite.
    """
    for array in arrays:
        least, most = array.min(initial=0), array.max(initial=0)
        if not np.isfinite(most) or least < 0:
            got = f"the negative value {least:g}" if least < 0 else "a value that is not finite"
            raise InputError(
                f"a histogram kernel got {got}. Use it on histograms, before any transform that "
                "centres them, or use the kernel 'linear'."
            )


def checked_gram(kernel: Kernel, x: ArrayLike, y: ArrayLike) -> Array:
    """Call a kernel on float vectors of one length, in float32 where that loses nothing.

    Args:
        kernel: The kernel.
        x: (n, ...) numbers.
        y: (m, ...) numbers, as many in a row as `x` has.

    Returns:
        The (n, m) values of `kernel.gram`.
    """
    first, second = np.asarray(x), np.asarray(y)
    if first.ndim < 2 or second.ndim < 2:
        raise InputError(
            f"a kernel takes one row per sample, not shapes {first.shape} and {second.shape}."
        )
    first, second = vectors(first), vectors(second)
    if first.shape[1] != second.shape[1]:
        raise InputError(
            f"a kernel takes vectors of one length, not {first.shape[1]} and {second.shape[1]}."
        )
    single = first.dtype == second.dtype == np.float32 and not _huddled(first, second)
    first, second = (
        each.astype(np.float32 if single else np.float64, copy=False) for each in (first, second)
    )
    return kernel.gram(first, first if x is y else second)


def _huddled(x: Array, y: Array) -> bool:
    """Tell whether vectors lie far from the origin for their spread, going by the first few.

    What sets them apart is then in the last digits of their products.
    """
    some = np.vstack([x[:3], y[:3]])
    differences = some - some[:1]
    return bool(0 < np.vdot(differences, differences) < 1e-3 * np.vdot(some, some))
