"""Histograms of oriented local differences (Mignon 2012, §2.2.4).

The costly step is the maps, once for an image. A descriptor is then a few look-ups in them.
"""

from functools import cache

import numpy as np

from biofw.api import Array

GRID = 4
STRIDE = 2
"""The maps are smooth, so every second pixel of them is enough."""
EPSILON = 1e-3
FAINT = 1e-2
"""In grey levels. A smaller difference is rounding, and has no sign."""


def hold_maps(grey: Array, samples: int = 8, radius: float = 2.0, sigma: float = 4.0) -> Array:
    """Compute the maps H = (M * k) / (I * k + ε) of an image, at every second pixel.

    M holds the magnitudes of the positive, then of the negative differences between a circle's
    points and its centre, I says where they are not zero, and k is a Gaussian.

    Args:
        grey: (height, width) grey levels, from 0 to 255.
        samples: How many points the circle has.
        radius: Its radius in pixels.
        sigma: The Gaussian's width in pixels, above 1.

    Returns:
        (rows, columns, 2 × samples) maps, of half the image's height and width.
    """
    import cv2

    grey = np.ascontiguousarray(grey, np.float32)
    # Halving the image blurs it with a width of 1, which leaves this much to do.
    rest = np.sqrt(sigma**2 - 1) / STRIDE
    taps = (2 * int(np.ceil(3 * rest)) + 1,) * 2
    planes = []
    for kernel in _differences(samples, radius):
        difference = cv2.filter2D(grey, -1, kernel, borderType=cv2.BORDER_REPLICATE)
        for signed in (difference, -difference):
            planes += [
                cv2.pyrDown(cv2.threshold(signed, FAINT, 1, kind)[1])
                for kind in (cv2.THRESH_TOZERO, cv2.THRESH_BINARY)
            ]
    magnitudes, shares = (
        cv2.GaussianBlur(cv2.merge(planes[first::4] + planes[first + 2 :: 4]), taps, rest)
        for first in (0, 1)
    )
    return np.asarray(magnitudes / (shares + np.float32(EPSILON)))


def hold_at(maps: Array, points: Array, cell: float, width: float = 3.0) -> Array:
    """Describe positions in an image, each by a 4×4 grid of cells about it.

    Args:
        maps: (rows, columns, channels), from `hold_maps`. Beyond them, their edge is repeated.
        points: (points, 2) as (x, y), in the image's pixels.
        cell: The side of a cell in pixels.
        width: The width, in cells, of the Gaussian that weights them.

    Returns:
        (points, 16 × channels) histograms. Each sums to 1, and is even where the image is blank.
    """
    offsets, weights = _grid(width)
    rows, columns, channels = maps.shape
    last = np.array([columns - 1, rows - 1])
    places = np.clip((points[:, None] + cell * offsets).reshape(-1, 2) / STRIDE, 0, last)
    low = places.astype(int)
    ends, part = np.stack([low, np.minimum(low + 1, last)], 1), (places - low).astype(np.float32)
    shares = np.stack([1 - part, part], 1)
    corners = (ends[:, :, None, 1] * columns + ends[:, None, :, 0]).reshape(-1, 4)
    mix = (shares[:, :, None, 1] * shares[:, None, :, 0]).reshape(-1, 1, 4)
    values = mix @ maps.reshape(-1, channels).take(corners, axis=0).astype(np.float32, copy=False)
    cells = values.reshape(len(points), GRID**2, channels) * weights + np.float32(1e-9)
    histograms = cells.reshape(len(points), -1)
    return np.asarray(histograms / histograms.sum(axis=1, keepdims=True))


@cache
def _grid(width: float) -> tuple[Array, Array]:
    """Return the (16, 2) centres of the cells, in cells and row by row, and (16, 1) weights."""
    steps = np.arange(GRID) - (GRID - 1) / 2
    offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    squares = (offsets**2).sum(axis=1, keepdims=True)
    return offsets, np.exp((squares.min() - squares) / (2 * width**2)).astype(np.float32)


@cache
def _differences(samples: int, radius: float) -> list[Array]:
    """Return the filters that take the centre from each interpolated point of the circle."""
    reach = int(np.ceil(radius))
    steps, kernels = np.arange(-reach, reach + 1), []
    for angle in 2 * np.pi * np.arange(samples) / samples:
        x, y = np.round(radius * np.array([np.cos(angle), np.sin(angle)]), 9)
        kernel = np.outer(np.maximum(1 - abs(steps - y), 0), np.maximum(1 - abs(steps - x), 0))
        kernel[reach, reach] -= 1
        kernels.append(kernel.astype(np.float32))
    return kernels
