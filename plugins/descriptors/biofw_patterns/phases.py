from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from biofw.api import Array, Descriptor, Failure, Image, InputError
from biofw.numerics.patterns import cell_histograms, unfit

FAINT = 0.05
"""In grey levels. A smaller coefficient is rounding, and has no sign."""


@dataclass
class Lpq(Descriptor):
    """Local phase quantisation (Ojansivu and Heikkilä 2008), which blur hardly changes.

    A pixel's code is the signs of the real and imaginary parts of the four lowest Fourier
    coefficients of the window about it. They are not decorrelated first. The result is (rows,
    columns, 256 × windows) and sums to 1. A blank image is a counted failure.

    Args:
        grid: [columns, rows] of cells.
        windows: The widths of the windows, in odd numbers of pixels.
    """

    grid: tuple[PositiveInt, PositiveInt] = (7, 7)
    windows: Annotated[tuple[Annotated[int, Field(ge=3, le=63)], ...], Field(min_length=1)] = (7,)

    def __post_init__(self) -> None:
        if not all(window % 2 for window in self.windows):
            raise InputError("'windows' must be odd, so that each has a pixel at its centre.")

    def apply(self, images: Sequence[Image]) -> list[Array | Failure]:
        greys = (image.grey() for image in images)
        return [unfit(grey, self.grid) or self._histograms(grey) for grey in greys]

    def _histograms(self, grey: Array) -> Array:
        codes = (phase_codes(grey, window) for window in self.windows)
        cells = np.dstack([cell_histograms(each, 256, *self.grid[::-1]) for each in codes])
        return np.asarray(cells / cells.sum())


def phase_codes(grey: Array, window: int) -> Array:
    """Return the codes for the frequencies (1, 0), (0, 1), (1, 1) and (1, -1) over the window."""
    angles = 2 * np.pi * (np.arange(window) - window // 2) / window
    cos, sin, flat = np.cos(angles), -np.sin(angles), np.ones(window)

    def filtered(across: Array, down: Array) -> Array:
        return cv2.sepFilter2D(grey, -1, across, down, borderType=cv2.BORDER_REFLECT)

    cc, cs, sc, ss = (filtered(across, down) for across in (cos, sin) for down in (cos, sin))
    level = filtered(cos, flat), filtered(sin, flat), filtered(flat, cos), filtered(flat, sin)
    codes = np.zeros(grey.shape, np.uint8)
    for bit, part in enumerate([*level, cc - ss, sc + cs, cc + ss, sc - cs]):
        codes |= (part > FAINT).view(np.uint8) << bit
    return codes
