from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biofw.api import Array, Descriptor, Image


@dataclass
class Pixels(Descriptor):
    """The image itself, on a scale of 0 to 1.

    Args:
        colour: Keep red, green and blue. By default, the grey level.
    """

    colour: bool = False

    def apply(self, images: Sequence[Image]) -> list[Array]:
        levels = (image.rgb() if self.colour else image.grey() for image in images)
        return [each.astype(np.float32) / 255 for each in levels]
