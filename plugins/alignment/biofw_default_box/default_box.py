from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field

from biofw.api import Aligner, Image


@dataclass
class DefaultBox(Aligner):
    """Give a box to each image that has none: the whole image, less a margin.

    Before 'box-crop', it lets one method take a dataset of ready crops and a dataset with boxes.

    Args:
        margin: What lies outside the box on each side, as a share of the box's width or height.
            'box-crop' with the same margin then cuts out the whole image.
    """

    needs = optional_needs = provides = ("box",)
    margin: Annotated[float, Field(ge=0, le=2)] = 0.0

    def apply(self, images: Sequence[Image]) -> list[Image]:
        return [self._boxed(image) if image.box is None else image for image in images]

    def _boxed(self, image: Image) -> Image:
        # A hair smaller, or rounding error could grow the box back to a pixel more than the image.
        extent = np.array(image.pixels.shape[1::-1]) / (1 + 2 * self.margin) * (1 - 1e-12)
        return replace(image, box=np.r_[self.margin * extent, extent])
