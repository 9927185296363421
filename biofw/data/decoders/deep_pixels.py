"""Pictures with more than 8 bits to a channel, or with signed ones.

Pillow identifies these files and does not decode them, because it drops the low byte of colour and
misreads planar and signed TIFFs.
"""

import io
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageFile
from PIL.ExifTags import Base as Tag

from biofw.api import Array

DEEP_FORMATS = ("PNG", "PPM", "TIFF", "JPEG2000")
DEPTHS = (8, 10, 12, 14, 16)
"""The numbers of bits that a camera may use of a 16-bit file."""

_WHITE_IS_ZERO = 0
_SIGNED = 2
_PREMULTIPLIED = 1
_CODESTREAM = b"\xff\x4f\xff\x51"
_FIRST_PRECISION = 42
"""JPEG 2000 gives the first channel's bits, less one, so many bytes into the codestream."""
_NO_SCALE = (
    "floating-point, 32-bit and deep signed pixels have no fixed scale, so save it in 8 or 16 bits"
)


class DeepPixels(NamedTuple):
    """A picture's levels as its file holds them, with 0 for black.

    Attributes:
        colour: (height, width, channels): grey, RGB or CMYK.
        alpha: (height, width), where the picture has transparency.
        levels: How many levels the file declares. 65,536 says nothing of how many are in use.
        negative: Whether 0 is white after all.
    """

    colour: Array
    alpha: Array | None
    levels: int
    negative: bool = False

    def eight_bits(self, bits: int) -> PIL.Image.Image:
        """Keep the top 8 of the bits that the file declares, or else of `bits`."""
        levels = 2**bits if self.levels == 2**16 else self.levels
        channels = _scaled(self.colour, levels)
        if self.negative:
            channels = 255 - channels
        mode = {1: "L", 3: "RGB", 4: "CMYK"}[channels.shape[2]]
        image = PIL.Image.frombytes(mode, channels.shape[1::-1], channels.tobytes())
        if self.alpha is not None:
            # Beside 12 bits of colour, opaque may be either 4,095 or 65,535.
            alpha = _scaled(self.alpha, max(levels, 2 ** depth_holding(int(self.alpha.max()))))
            image = image.convert("RGB")
            image.putalpha(PIL.Image.fromarray(alpha))
        return image


def depth_holding(level: int) -> int:
    """Return the smallest of `DEPTHS` that has this level."""
    return next(bits for bits in DEPTHS if level < 2**bits)


def deep_levels(image: PIL.ImageFile.ImageFile) -> int | None:
    """Return how many levels an opened file declares, or None if Pillow reads it correctly.

    Raises:
        ValueError: If its pixels have no fixed scale.
    """
    if image.mode == "F" or (image.mode == "I" and image.format == "TIFF"):
        raise ValueError(_NO_SCALE)
    if image.format == "TIFF":
        tags = image.tag_v2  # type: ignore[attr-defined]
        levels = 2 ** int(tags.get(Tag.BitsPerSample, [1])[0])
        return levels if levels > 256 or _SIGNED in tags.get(Tag.SampleFormat, []) else None
    if image.format == "JPEG2000":
        assert image.fp is not None
        image.fp.seek(0)
        content = image.fp.read()
        precision = content[content.index(_CODESTREAM) + _FIRST_PRECISION]
        levels = 2 ** (precision % 128 + 1)  # The top bit marks signed pixels.
        if levels > 2**16 or (levels > 256 and precision >= 128):
            raise ValueError(_NO_SCALE)
        return levels if levels > 256 else None
    if image.format in ("PNG", "PPM"):
        # Pillow hands its decoder a raw mode such as 'RGB;16B', or a PPM's mode and highest level.
        layout = image.tile[0].args
        if isinstance(layout, tuple) and layout[-1] > 255:
            return int(layout[-1]) + 1
        return 2**16 if ";16" in str(layout) else None
    return None


def deep_pixels(image: PIL.ImageFile.ImageFile, content: bytes, levels: int) -> DeepPixels:
    """Decode the file that Pillow has opened as `image`, given its `deep_levels`."""
    if image.format == "TIFF":
        return _tiff_pixels(image, content, levels)
    if image.format == "PPM":
        import cv2

        # OpenCV wants a blank after the last number of a plain-text file.
        ending = b"\n" if content[:2] in (b"P2", b"P3") else b""
        bgr = cv2.imdecode(np.frombuffer(content + ending, np.uint8), cv2.IMREAD_UNCHANGED)
        if bgr is None:
            raise ValueError("it is damaged")
        return DeepPixels(np.atleast_3d(bgr)[..., ::-1], None, levels)
    import imagecodecs

    decoder = imagecodecs.png_decode if image.format == "PNG" else imagecodecs.jpeg2k_decode
    channels = np.atleast_3d(decoder(content))
    if channels.shape[2] in (2, 4) and image.mode != "CMYK":
        return DeepPixels(channels[..., :-1], channels[..., -1], levels)
    return DeepPixels(channels, None, levels)


def _tiff_pixels(image: PIL.Image.Image, content: bytes, levels: int) -> DeepPixels:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        page = tiff.pages.first
        channels = page.asarray(maxworkers=1)
    channels = np.atleast_3d(np.moveaxis(channels, 0, 2) if page.axes == "SYX" else channels)
    if channels.dtype == np.int8:
        channels = channels.astype(np.int16) + 128
    colours = channels.shape[2] - len(page.extrasamples)
    alpha = None
    if image.mode == "RGBA":
        colours = 3
        # Colour that is multiplied by its alpha lies on black already.
        alpha = None if _PREMULTIPLIED in page.extrasamples else channels[..., 3]
    return DeepPixels(channels[..., :colours], alpha, levels, page.photometric == _WHITE_IS_ZERO)


def _scaled(values: Array, levels: int) -> Array:
    return np.asarray(np.minimum(values.astype(np.uint32) * 256 // levels, 255), np.uint8)
