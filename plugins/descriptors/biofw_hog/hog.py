from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from biofw.api import Array, Descriptor, Failure, Image


@dataclass
class Hog(Descriptor):
    """Histograms of oriented gradients (Dalal and Triggs 2005; Mignon 2012, §1.2.1.1).

    Each pixel of the grey image adds its gradient's magnitude to one bin of its cell. Blocks of
    cells overlap, one cell apart, and each is scaled to length 1, clipped at 0.2 and scaled again.
    The result is (rows, columns, block² × orientations), as scikit-image computes it. Pixels beyond
    the last whole cell are left out. A blank image is a counted failure.

    Args:
        cell: The side of a cell, in pixels.
        block: The side of a block, in cells.
        orientations: The bins between 0° and 180°.
    """

    cell: Annotated[int, Field(ge=2)] = 8
    block: PositiveInt = 2
    orientations: Annotated[int, Field(ge=2, le=180)] = 9

    def apply(self, images: Sequence[Image]) -> list[Array | Failure]:
        return [self._histograms(image.grey()) for image in images]

    def _histograms(self, grey: Array) -> Array | Failure:
        from skimage.feature import hog

        if min(grey.shape) < self.cell * self.block:
            return Failure("the image is smaller than one block of cells")
        blocks = hog(
            grey.astype(np.float64),
            orientations=self.orientations,
            pixels_per_cell=(self.cell, self.cell),
            cells_per_block=(self.block, self.block),
            block_norm="L2-Hys",
            feature_vector=False,
        )
        if not blocks.any():
            return Failure("the image is blank")
        return np.asarray(blocks.reshape(*blocks.shape[:2], -1), np.float32)
