"""Find the pictures under a folder, whatever they are called, and tell them from stray files.

A picture that biofw cannot decode is still a picture: it is listed, so that it gets reported.
"""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from biofw.api import InputError

_EXTENSIONS = (
    "jpe?g|jpe|jfif|mpo|a?png|bmp|dib|gif|tiff?|webp|avif|p[bgpnaf]m|jp[2x]|j2[kc]|jxl|hei[cf]|hif"
    "|tga|pcx|ras|psd|qoi|exr|wsq|dcm|raw|dng|cr[23w]|nef|nrw|arw|orf|raf|rw2|pef|srw"
)
EXTENSION = re.compile(rf"(\.({_EXTENSIONS}))+\Z", re.IGNORECASE)
_SIGNATURE = re.compile(
    rb"""
      \xff\xd8\xff | \x89PNG | GIF8[79]a | BM.{12}[\x0c-\x7c]\0\0\0 | RIFF....WEBP
    | P[1-7fF]\s+(\#|[0-9]+\s+[0-9]|WIDTH)                  # PGM and its family
    | II[*+U]\0 | IIR[OS] | MM\0[*+] | FUJIFILM              # TIFF and cameras' raw files
    | \0\0\0\x0c(jP|JXL) | \xff\x4f\xff\x51 | \xff\x0a       # JPEG 2000 and JPEG XL
    | ....ftyp(hei|hev|mif1|msf1|avi[fs]|crx)                # HEIC, AVIF and Canon's raw files
    | 8BPS | qoif | \xff\xa0\xff | .{128}DICM                # Photoshop, QOI, WSQ and DICOM
    """,
    re.VERBOSE | re.DOTALL,
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def find_pictures(root: Path, ignore: Sequence[str]) -> tuple[list[tuple[str, Path]], list[str]]:
    """Return each picture's id and file, and the stray files' names, in natural order."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    pictures, strays = [], []
    try:
        for name, file in _files(root, "", ignore, frozenset()):
            if _is_picture(file):
                pictures.append((name, file))
            else:
                strays.append(name)
    except OSError as error:
        raise InputError(
            f"cannot read {error.filename}: {error.strerror}. Make it readable, or 'ignore' it."
        ) from error
    return pictures, strays


def _files(
    folder: Path, prefix: str, ignore: Sequence[str], above: frozenset[Path]
) -> Iterator[tuple[str, Path]]:
    if (real := folder.resolve()) in above:  # A link back to a folder that is being read.
        return
    with os.scandir(folder) as listed:
        items = [(_text(item.name), item) for item in listed]
    for own, item in sorted(items, key=lambda pair: _natural(pair[0])):
        name = prefix + own
        if any(fnmatchcase(name, glob.rstrip("/")) for glob in ignore):
            continue
        if not item.is_dir():
            yield name, folder / item.name
        elif not own.startswith(".") and own not in _SYSTEM_FOLDERS:
            yield from _files(folder / item.name, f"{name}/", ignore, above | {real})


def _is_picture(file: Path) -> bool:
    # macOS leaves a '._photo.jpg' beside each photo, so a hidden file is judged by its content.
    if EXTENSION.search(file.name) and not file.name.startswith("."):
        return file.is_file() or not file.exists()
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(_SIGNATURE.match(stream.read(132)))


def _text(name: str) -> str:
    """Return a file's name as text that any file can hold, even if its bytes are not UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name
