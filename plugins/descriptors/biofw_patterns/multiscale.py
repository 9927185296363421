from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from biofw.api import Array, Descriptor, Failure, Image
from biofw.numerics.captures.patches import Zooms, landmark_patches
from biofw.numerics.patterns import UNIFORM_BINS, cell_histograms, circle_differences, uniform_codes


@dataclass
class MultiscaleLbp(Descriptor):
    """High-dimensional LBP (Chen, Cao, Wen and Sun 2013): at each landmark, at several scales.

    A patch has the same size in pixels at every zoom, so it shows more of a smaller image. Each
    of its cells has a histogram of uniform patterns of radius 1. The result is (landmarks, zooms,
    cells² × 59) and sums to 1. A blank image is a counted failure.

    Args:
        zooms: The factors by which to resize the image.
        cells: How many cells a patch has along each side.
        cell: The width of a cell, in pixels.
    """

    needs = ("landmarks",)
    zooms: Zooms = (1.0, 0.71, 0.5, 0.35)
    cells: Annotated[int, Field(ge=1, le=16)] = 4
    cell: Annotated[int, Field(ge=2, le=64)] = 8

    def apply(self, images: Sequence[Image]) -> list[Array | Failure]:
        side = self.cells * self.cell + 2
        every = (landmark_patches(image, self.zooms, side) for image in images)
        return [each if isinstance(each, Failure) else self._histograms(each) for each in every]

    def _histograms(self, patches: Array) -> Array:
        points, zooms, side, _ = patches.shape
        # One tall image takes one pass. The rim of each patch keeps it apart from the next.
        codes = uniform_codes(circle_differences(patches.reshape(-1, side), 1) > 0)
        codes = codes.reshape(patches.shape)[..., 1:-1, 1:-1].reshape(-1, side - 2)
        rows = points * zooms * self.cells
        cells = cell_histograms(codes, UNIFORM_BINS, rows, self.cells)
        return np.asarray(cells.reshape(points, zooms, -1) / (rows * self.cells))
