"""Tell whether a picture's file holds anything but pixels, such as a name, a date or a camera."""

import warnings
from pathlib import Path

import PIL.ImageFile

from biofw.data.decoders.decoding import opened
from biofw.data.decoders.unreadable import UnreadableFileError

UNREAD = "unread"
"""The format of a file that biofw does not read as a picture."""
_OF_THE_ENCODING = {
    *("jfif", "jfif_version", "jfif_unit", "jfif_density", "dpi", "aspect", "progressive"),
    *("progression", "interlace", "compression", "transparency", "gamma", "srgb", "chromaticity"),
}
"""What Pillow finds in a picture with no metadata."""
_PNG_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"tRNS", b"gAMA", b"sRGB", b"cHRM", b"pHYs", b"sBIT"}
"""The chunks of such a PNG, before its last."""


def bare_format(file: Path) -> str | None:
    """Return Pillow's name for a file's format, or UNREAD, or None if it may have metadata."""
    try:
        with warnings.catch_warnings(action="ignore"), opened(file, file) as image:
            is_bare = set(image.info) <= _OF_THE_ENCODING and _has_no_more(image, file.read_bytes())
            return image.format if is_bare else None
    except UnreadableFileError:
        return UNREAD


def _has_no_more(image: PIL.ImageFile.ImageFile, content: bytes) -> bool:
    """Look at what Pillow passes over. In a format that is not named here, it could go unseen."""
    if image.format == "JPEG":
        segments = {name for name, _ in getattr(image, "applist", ())}
        end_mark = content.find(b"\xff\xd9", content.find(b"\xff\xda"))
        return segments <= {"APP0"} and end_mark == len(content) - 2
    if image.format == "PNG":
        start = 8  # A chunk is its length, its type, its data and a checksum.
        while content[start + 4 : start + 8] in _PNG_CHUNKS:
            start += 12 + int.from_bytes(content[start : start + 4])
        return content[start + 4 : -4] == b"IEND"
    if image.format == "PPM":
        pixels_start = image.tile[0][2]
        return b"#" not in content[:pixels_start]
    return image.format == "BMP"
