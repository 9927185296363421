"""From a sample's file to its pixels."""

import hashlib
import io
import struct
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageFile

from biofw.api import Array, InputError, Sample
from biofw.engine.contracts import PluginError
from biofw.engine.keys import file_digest, key

MAX_PIXELS = 64_000_000
FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF", "JPEG2000", "AVIF")

_WHITE_IS_ZERO = 0
# Pillow's exif_transpose also rewrites the metadata, and fails where a camera's is malformed.
_UPRIGHT = {
    2: PIL.Image.Transpose.FLIP_LEFT_RIGHT,
    3: PIL.Image.Transpose.ROTATE_180,
    4: PIL.Image.Transpose.FLIP_TOP_BOTTOM,
    5: PIL.Image.Transpose.TRANSPOSE,
    6: PIL.Image.Transpose.ROTATE_270,
    7: PIL.Image.Transpose.TRANSVERSE,
    8: PIL.Image.Transpose.ROTATE_90,
}


class UnreadableImageError(PluginError):
    """No plugin is to blame for this, and it stops the whole run."""

    why: str = "it changed while it was read"


def content_digest(sample: Sample) -> str:
    """Return the SHA-256 of what a sample holds, wherever that is stored."""
    if sample.file is None:
        if sample.pixels is None and sample.features is None:
            raise InputError(f"the sample '{sample.id}' has no file, pixels or features.")
        if sample.features is not None and placeholders(sample.features[None])[0]:
            # Two samples on which a model failed are not copies of one another.
            return key(sample.id, sample.features).digest
        return key(sample.pixels, sample.features).digest
    try:
        return file_digest(sample.file)
    except OSError as error:
        raise _unreadable(sample.file, str(error.strerror)) from error


def placeholders(features: Array) -> Array:
    """Tell which of (samples, ...) are what people store where their model gave no features."""
    rows = features.reshape(len(features), -1)
    return np.asarray(~(rows.any(axis=1) & np.isfinite(rows).all(axis=1)))


def pixels_of(sample: Sample, digest: str) -> Array:
    if sample.file is None:
        return np.asarray(sample.pixels)
    try:
        content = sample.file.read_bytes()
    except OSError as error:
        raise _unreadable(sample.file, str(error.strerror)) from error
    if hashlib.sha256(content).hexdigest() != digest:
        raise UnreadableImageError(f"{sample.file} changed during the run. Run it again.")
    return decode(content, sample.file)


def decode(content: bytes, file: Path) -> Array:
    """Return 8-bit RGB, upright, with any transparency laid on black."""
    too_large = f"it is larger than the limit of {MAX_PIXELS:,} pixels"
    try:
        with warnings.catch_warnings(action="ignore"):
            image = PIL.Image.open(io.BytesIO(content), formats=FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            return _rgb(image)
    except PIL.Image.DecompressionBombError as error:
        raise _unreadable(file, too_large, "Scale it down.") from error
    except PIL.UnidentifiedImageError as error:
        why = "it is damaged, or in a format that biofw does not read" if content else "it is empty"
        raise _unreadable(file, why, "Replace it with a good copy in JPEG or PNG.") from error
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders answer damage with errors of many types.
        raise _unreadable(file, str(error)) from error


def _rgb(image: PIL.ImageFile.ImageFile) -> Array:
    if image.format == "PPM" and image.mode == "RGB":
        # Pillow rounds 16-bit colour in this format, and keeps the high byte in the others.
        image.tile = [
            tile._replace(codec_name="raw", args="RGB;16B")
            if (tile.codec_name, tile.args) == ("ppm", ("RGB", 65535))
            else tile
            for tile in image.tile
        ]
    image.load()
    turn = None
    with suppress(SyntaxError, struct.error):  # Viewers, too, pass over unreadable metadata.
        turn = _UPRIGHT.get(image.getexif().get(PIL.ExifTags.Base.Orientation, 1))
    shown = _eight_bits(image) if image.mode[0] in "IF" else image
    if shown.has_transparency_data:
        black = PIL.Image.new("RGBA", shown.size, "black")
        shown = PIL.Image.alpha_composite(black, shown.convert("RGBA"))
    shown = shown.convert("RGB")
    return np.asarray(shown if turn is None else shown.transpose(turn))


def _eight_bits(image: PIL.Image.Image) -> PIL.Image.Image:
    """Keep the high byte of deep grey, which Pillow's own conversion would clip."""
    if image.mode == "F" or (image.mode == "I" and image.format == "TIFF"):
        raise ValueError(
            "floating-point, signed and 32-bit pixels have no fixed scale, "
            "so save it in 8 or 16 bits"
        )
    deep, tags = np.asarray(image), getattr(image, "tag_v2", {})
    (bits, *_) = tags.get(PIL.ExifTags.Base.BitsPerSample, [16])
    grey = (deep >> (bits - 8)).astype(np.uint8)
    if tags.get(PIL.ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        grey = 255 - grey
    grey[deep == image.info.get("transparency", -1)] = 0
    return PIL.Image.fromarray(grey)


def _unreadable(
    file: Path, why: str, fix: str = "Replace it with a good copy."
) -> UnreadableImageError:
    error = UnreadableImageError(f"cannot read the image {file}: {why}. {fix}")
    error.why = why
    return error
