from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from biofw.api import Aligner, Failure, Image

Side = Annotated[int, Field(ge=1, le=4096)]


@dataclass
class Crop(Aligner):
    """Cut the same region out of every image, resize it, or both.

    An image that does not hold the whole region is a counted failure.

    Args:
        region: [x, y, width, height] in pixels. By default, the whole image.
        size: [width, height] of the result. By default, the region's.
    """

    region: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    size: tuple[Side, Side] | None = None

    def apply(self, images: Sequence[Image]) -> list[Image | Failure]:
        return [self._cropped(image) for image in images]

    def _cropped(self, image: Image) -> Image | Failure:
        rows, columns = image.pixels.shape[:2]
        x, y, width, height = self.region or (0, 0, columns, rows)
        if x + width > columns or y + height > rows:
            return Failure(f"the region reaches beyond an image of {columns} × {rows} pixels")
        return cut(image, x, y, width, height, self.size or (width, height))


@dataclass
class BoxCrop(Aligner):
    """Cut out each image's box and resize it. Beyond the image's border, its edge is repeated.

    An image without a box, or with less than a quarter of it inside, is a counted failure.

    Args:
        size: [width, height] of the result.
        margin: What to add on each side, as a share of the box's width or height.
    """

    needs = ("box",)
    size: tuple[Side, Side] = (128, 128)
    margin: Annotated[float, Field(gt=-0.5, le=2)] = 0.0

    def apply(self, images: Sequence[Image]) -> list[Image | Failure]:
        return [self._cropped(image) for image in images]

    def _cropped(self, image: Image) -> Image | Failure:
        if image.box is None:
            return Failure("the image has no box")
        corner, extent = image.box[:2], image.box[2:]
        inside = np.minimum(corner + extent, image.pixels.shape[1::-1]) - np.maximum(corner, 0)
        if not (inside >= 1).all() or inside.prod() < extent.prod() / 4:
            return Failure("the box is empty or lies outside the image")
        x, y = np.round(corner - self.margin * extent).astype(int)
        width, height = np.ceil(extent * (1 + 2 * self.margin)).astype(int)
        return cut(image, x, y, width, height, self.size)


def cut(image: Image, x: int, y: int, width: int, height: int, size: tuple[int, int]) -> Image:
    pixels = image.pixels.take(np.arange(y, y + height), axis=0, mode="clip")
    pixels = pixels.take(np.arange(x, x + width), axis=1, mode="clip")
    scale, corner = np.divide(size, (width, height)), np.array([x, y])
    interpolation = cv2.INTER_AREA if scale.max() <= 1 else cv2.INTER_LINEAR
    pixels = cv2.resize(pixels, tuple(size), interpolation=interpolation)
    box, points = image.box, image.landmarks
    return Image(
        pixels,
        None if box is None else np.r_[(box[:2] - corner) * scale, box[2:] * scale],
        None if points is None else (points - corner + 0.5) * scale - 0.5,
    )
