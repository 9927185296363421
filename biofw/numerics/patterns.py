"""Local patterns: how each pixel compares with eight points on a circle around it."""

from functools import cache

import numpy as np

from biofw.api import Array, Failure

POINTS = 8
UNIFORM_BINS = POINTS * (POINTS - 1) + 3


def circle_differences(grey: Array, radius: float) -> Array:
    """Subtract each pixel from its eight interpolated neighbours on a circle.

    Args:
        grey: (height, width) grey levels. Beyond the border, the edge is repeated.
        radius: The circle's radius in pixels.

    Returns:
        (8, height, width) differences. The neighbours run anticlockwise from the right.
    """
    margin = int(np.ceil(radius)) + 1
    padded = np.pad(grey.astype(np.float32), margin, mode="edge")
    height, width = grey.shape

    def shifted(down: int, right: int) -> Array:
        top, left = margin + down, margin + right
        return padded[top : top + height, left : left + width]

    differences = np.zeros((POINTS, height, width), np.float32)
    for point, angle in enumerate(2 * np.pi * np.arange(POINTS) / POINTS):
        row, below = divmod(round(-radius * float(np.sin(angle)), 6), 1)
        column, beyond = divmod(round(radius * float(np.cos(angle)), 6), 1)
        for down, vertical in enumerate((1 - below, below), int(row)):
            for right, horizontal in enumerate((1 - beyond, beyond), int(column)):
                if weight := vertical * horizontal:
                    # Interpolating differences keeps a flat region at exactly zero.
                    differences[point] += weight * (shifted(down, right) - shifted(0, 0))
    return differences


def uniform_codes(bits: Array) -> Array:
    """Number each pixel's pattern of bits, from 0 to 58.

    Each pattern with at most two transitions has its own number, and the rest share the last
    (Ojala, Pietikäinen and Mäenpää 2002).

    Args:
        bits: (8, height, width) booleans, such as `circle_differences(grey, 1) >= 0`.

    Returns:
        (height, width) codes.
    """
    codes = np.zeros(bits.shape[1:], np.uint8)
    for point, bit in enumerate(bits):
        codes |= bit.view(np.uint8) << point
    return _uniform_table().take(codes)


def cell_histograms(codes: Array, bins: int, rows: int, columns: int) -> Array:
    """Compute the share of each code in each cell of an even grid.

    Args:
        codes: (height, width) integers below `bins`.
        bins: How many codes there are.
        rows: How many cells the grid has downwards.
        columns: How many it has across.

    Returns:
        (rows, columns, bins) shares, which sum to 1 in each cell.

    >>> cell_histograms(np.array([[0, 0, 0, 1]]), bins=2, rows=1, columns=2).tolist()
    [[[1.0, 0.0], [0.5, 0.5]]]
    """
    height, width = codes.shape
    cell_rows, cell_columns = (
        np.arange(height) * rows // height,
        np.arange(width) * columns // width,
    )
    cells = cell_rows[:, None] * columns + cell_columns
    counts = np.bincount((cells * bins + codes).ravel(), minlength=rows * columns * bins)
    grid = counts.reshape(rows, columns, bins)
    return np.asarray(grid / grid.sum(axis=2, keepdims=True), np.float32)


def unfit(grey: Array, grid: tuple[int, int]) -> Failure | None:
    """Return why an image cannot be described on a grid, or None if it can.

    Args:
        grey: (height, width) grey levels.
        grid: The numbers of cells, as (columns, rows).
    """
    if grey.shape[0] < grid[1] or grey.shape[1] < grid[0]:
        return Failure("the image has fewer pixels than the grid has cells")
    return Failure("the image is blank") if grey.min() == grey.max() else None


@cache
def _uniform_table() -> Array:
    codes = np.arange(256)
    uniform = np.bitwise_count(codes ^ (codes >> 1 | (codes & 1) << 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, UNIFORM_BINS - 1).astype(np.uint8)
