"""From a sample's file to its pixels, its audio or its bytes."""

import hashlib
import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageFile

from biofw.api import Array, Audio, Form, InputError, Sample
from biofw.data.decoders.audio import decode_audio
from biofw.data.decoders.deep_pixels import deep_levels, deep_pixels
from biofw.data.decoders.unreadable import UnreadableFileError, unreadable
from biofw.data.forms import NOUNS, form_of, form_of_file
from biofw.storage.hashing import file_digest, key

Decoded: TypeAlias = "Array | Audio | bytes"

MAX_PIXELS = 64_000_000
FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF", "JPEG2000", "AVIF")

_USE_A_COMMON_FORMAT = "Replace it with a good copy in JPEG or PNG."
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


def content_digest(sample: Sample) -> str:
    """Return the SHA-256 of what a sample holds, wherever that is stored."""
    if sample.file is None:
        if isinstance(
            held := sample.content if sample.features is None else sample.features, bytes
        ):
            return hashlib.sha256(held).hexdigest()
        if isinstance(held, Audio):
            return decoded_digest(held)
        if sample.pixels is None and sample.features is None:
            raise InputError(f"the sample '{sample.id}' has no file, pixels or features.")
        if sample.features is not None and placeholders(sample.features[None])[0]:
            # Two samples on which a model failed are not copies of one another.
            return key(sample.id, sample.features).digest
        return key(sample.pixels, sample.features).digest
    try:
        return _with_depth(file_digest(sample.file), sample.bits)
    except OSError as error:
        raise _unopened(sample.file, error) from error


def placeholders(features: Array) -> Array:
    """Tell which of (samples, ...) are what people store where their model gave no features.

    That is a row that is not finite, or a row of zeros. A lone number is a measurement, even at 0.
    """
    rows = features.reshape(len(features), int(np.prod(features.shape[1:])))
    found = np.zeros(len(rows), bool)
    # One quick pass clears nearly all: a finite sum other than 0 has only finite terms, not all 0.
    sums = np.einsum("ij->i", rows)
    rows = rows[doubted := (sums == 0) | ~np.isfinite(sums)]
    found[doubted] = (~rows.any(axis=1) & (rows.shape[1] != 1)) | ~np.isfinite(rows).all(axis=1)
    return found


def decoded_digest(decoded: Decoded) -> str:
    """Return the SHA-256 of what `decoded_as` gave, which no file format or tag alters."""
    if isinstance(decoded, Audio):
        return key(decoded.samples, decoded.rate).digest
    return key(decoded).digest


def decoded_as(form: Form | None, sample: Sample, digest: str) -> Decoded:
    """Return a sample's pixels, its audio or its bytes, if it still has this `content_digest`.

    Args:
        form: Which of those. With None, whichever the sample is.
        sample: The sample.
        digest: What it held when it was listed.
    """
    if (form := form or form_of(sample)) == "images":
        return pixels_of(sample, digest)
    if sample.file is None:
        if sample.content is None or form_of(sample) != form:
            raise InputError(f"it reads {form}, and the samples are no such files.")
        return sample.content
    if not (content := _bytes_of(sample, digest)):
        raise unreadable(sample.file, "it is empty", noun=NOUNS[form])
    return decode_audio(content, sample.file) if form == "audio" else content


def pixels_of(sample: Sample, digest: str) -> Array:
    """Return a sample's pixels, if it still has this `content_digest`."""
    if sample.file is not None:
        return decode(_bytes_of(sample, digest), sample.file, sample.bits)
    if sample.content is not None:
        raise InputError(f"it reads pictures, and was given {form_of(sample)}.")
    if sample.pixels is None:
        raise InputError("it reads pictures, and the method has only embeddings.")
    return np.asarray(sample.pixels)


def _bytes_of(sample: Sample, digest: str) -> bytes:
    assert sample.file is not None
    try:
        content = sample.file.read_bytes()
    except OSError as error:
        raise _unopened(sample.file, error) from error
    if _with_depth(hashlib.sha256(content).hexdigest(), sample.bits) != digest:
        raise UnreadableFileError(f"{sample.file} changed during the run. Run it again.")
    return content


def _unopened(file: Path, error: OSError) -> UnreadableFileError:
    return unreadable(file, str(error.strerror), noun=NOUNS[form_of_file(file)])


def decode(content: bytes, file: Path, bits: int | None = None) -> Array:
    """Return 8-bit RGB, upright, with any transparency laid on black.

    Args:
        content: The file's bytes.
        file: Its name, for errors.
        bits: How many bits are in use, if it is a 16-bit file. By default, all.
    """
    if not content:
        raise unreadable(file, "it is empty", _USE_A_COMMON_FORMAT)
    with warnings.catch_warnings(action="ignore"), opened(io.BytesIO(content), file) as image:
        shown: PIL.Image.Image = image
        if levels := deep_levels(image):
            shown = deep_pixels(image, content, levels).eight_bits(bits or 16)
        else:
            image.load()  # This turns a TIFF upright, and drops its orientation.
        turn = None
        with suppress(SyntaxError, struct.error):  # Viewers, too, pass over unreadable metadata.
            turn = _UPRIGHT.get(image.getexif().get(PIL.ExifTags.Base.Orientation, 1))
        if shown.has_transparency_data:
            black = PIL.Image.new("RGBA", shown.size, "black")
            shown = PIL.Image.alpha_composite(black, shown.convert("RGBA"))
        shown = shown if shown.mode == "RGB" else shown.convert("RGB")
        return np.asarray(shown if turn is None else shown.transpose(turn))


@contextmanager
def opened(
    source: Path | IO[bytes], file: Path, formats: tuple[str, ...] = FORMATS
) -> Iterator[PIL.ImageFile.ImageFile]:
    """Read an image's header. Any failure, then or within the block, is put down to `file`."""
    too_large = f"it is larger than the limit of {MAX_PIXELS:,} pixels"
    try:
        with PIL.Image.open(source, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            yield image
    except PIL.Image.DecompressionBombError as error:
        raise unreadable(file, too_large, "Scale it down.") from error
    except PIL.UnidentifiedImageError as error:
        if form_of_file(Path(file)) == "audio":
            raise unreadable(file, "it is audio", "A picture is needed here.") from error
        why = "it is damaged, or in a format that biofw does not read"
        raise unreadable(file, why, _USE_A_COMMON_FORMAT) from error
    except MemoryError:
        raise
    except Exception as error:  # The decoders answer damage with errors of many types.
        raise unreadable(file, str(error)) from error


def _with_depth(digest: str, bits: int | None) -> str:
    """Add a depth to a file's digest, since one file read at two depths is two pictures."""
    return digest if bits in (None, 16) else key(digest, bits).digest
