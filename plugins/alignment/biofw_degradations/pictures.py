import hashlib
import io
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import cv2
import numpy as np
import PIL.Image
from pydantic import Field, NonNegativeInt

from biofw.api import Aligner, Array, Image


class _Spoiler(Aligner):
    """Takes and gives 8-bit pictures, as a camera would, and moves nothing in them."""

    moves_pixels = False

    def apply(self, images: Sequence[Image]) -> list[Image]:
        return [
            replace(image, pixels=_eight_bits(self.spoiled(_eight_bits(image.pixels))))
            for image in images
        ]

    @abstractmethod
    def spoiled(self, pixels: Array) -> Array:
        """Return other pixels of the same shape."""


@dataclass
class Blur(_Spoiler):
    """Blur with a Gaussian, as a lens out of focus roughly does. The border is mirrored.

    Args:
        sigma: Its standard deviation, in pixels. 0 changes nothing.
    """

    sigma: Annotated[float, Field(ge=0, le=100)] = 2.0

    def spoiled(self, pixels: Array) -> Array:
        if not self.sigma:
            return pixels
        return cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), self.sigma)


@dataclass
class Resolution(_Spoiler):
    """Shrink by averaging, as a coarser sensor does, and enlarge bilinearly to the same size.

    Args:
        scale: The share of the width and of the height that is left. 1 changes nothing.
    """

    scale: Annotated[float, Field(gt=0, le=1)] = 0.25

    def spoiled(self, pixels: Array) -> Array:
        size = pixels.shape[1], pixels.shape[0]
        width, height = (max(round(side * self.scale), 1) for side in size)
        small = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        return cv2.resize(small.astype(np.float32), size, interpolation=cv2.INTER_LINEAR)


@dataclass
class Jpeg(_Spoiler):
    """Compress as JPEG with Pillow, with colour at half the resolution, and decode again.

    Args:
        quality: From 1, the worst, to 100, which still changes the pixels a little.
    """

    quality: Annotated[int, Field(ge=1, le=100)] = 20

    def spoiled(self, pixels: Array) -> Array:
        stream = io.BytesIO()
        PIL.Image.fromarray(pixels).save(stream, "JPEG", quality=self.quality, subsampling=2)
        return np.asarray(PIL.Image.open(stream))


@dataclass
class Noise(_Spoiler):
    """Add Gaussian noise to the brightness, so a grey picture stays grey.

    The noise comes from the picture's pixels and the seed. So a picture gets the same in any
    batch, and only a stronger form of it at each level of a sweep.

    Args:
        sigma: Its standard deviation, on the scale of 0 to 255. 0 changes nothing.
        seed: Another seed gives other noise.
    """

    sigma: Annotated[float, Field(ge=0, le=1000)] = 20.0
    seed: NonNegativeInt = 0

    def spoiled(self, pixels: Array) -> Array:
        noise = _generator(pixels, self.seed).standard_normal(pixels.shape[:2])
        return np.asarray(pixels + self.sigma * (noise[..., None] if pixels.ndim == 3 else noise))


@dataclass
class Occlusion(_Spoiler):
    """Cover a rectangle of the picture's own proportions, anywhere within the picture.

    The place comes from the picture's pixels and the seed. So a picture gets the same in any
    batch, and each rectangle of a sweep holds the smaller ones.

    Args:
        area: The share of the picture that is covered. 0 changes nothing.
        grey: The rectangle's level, from 0 to 255.
        seed: Another seed gives other places.
    """

    area: Annotated[float, Field(ge=0, le=1)] = 0.2
    grey: Annotated[int, Field(ge=0, le=255)] = 0
    seed: NonNegativeInt = 0

    def spoiled(self, pixels: Array) -> Array:
        whole = np.array(pixels.shape[:2])
        sides = np.rint(whole * self.area**0.5).astype(int)
        top, left = (_generator(pixels, self.seed).random(2) * (whole - sides + 1)).astype(int)
        covered = pixels.copy()
        covered[top : top + sides[0], left : left + sides[1]] = self.grey
        return covered


def _generator(pixels: Array, seed: int) -> np.random.Generator:
    content = int.from_bytes(hashlib.sha256(pixels.tobytes()).digest())
    return np.random.default_rng([content, seed])


def _eight_bits(pixels: Array) -> Array:
    return pixels if pixels.dtype == np.uint8 else np.rint(pixels).clip(0, 255).astype(np.uint8)
