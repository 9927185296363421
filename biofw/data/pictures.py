"""Find the pictures under a folder, whatever they are called, and tell them from stray files.

A picture that biofw cannot decode is still a picture: it is listed, so that it gets reported.
"""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from biofw.api import InputError

_EXTENSIONS = (
    "jpe?g|jpe|jfif|mpo|a?png|bmp|dib|gif|tiff?|webp|avif|p[bgpnaf]m|jp[2x]|j2[kc]|jxl|hei[cf]|hif"
    "|tga|pcx|ras|psd|qoi|exr|wsq|dcm|raw|dng|cr[23w]|nef|nrw|arw|orf|raf|rw2|pef|srw"
)
EXTENSION = re.compile(rf"(\.({_EXTENSIONS}))+\Z", re.IGNORECASE)
"""Matches the extension at the end of a picture's name, or all of several, as in '.jpg.png'."""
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


class FoundFile(NamedTuple):
    """A file under the folder that was searched.

    Attributes:
        name: Its path from that folder, with '/' between the parts and its accents composed. That
            is the same text on every system, so it can be a sample's id.
        file: The path by which to open it.
    """

    name: str
    file: Path


def find_pictures(
    root: Path, ignore: Sequence[str] | None = None, *, hidden_files: bool = True
) -> tuple[list[FoundFile], list[FoundFile]]:
    """List the files under a folder, at any depth, as pictures and stray files.

    A file is a picture if its extension or its first bytes say so. Links are followed, but not
    back into a folder that is being read. Hidden folders are passed over, and so are those in
    which systems keep thumbnails and deleted files.

    Args:
        root: The folder.
        ignore: The user's setting of that name, if there is one: the paths from `root` of files
            and folders to pass over, with * as a wildcard.
        hidden_files: Whether to list the files whose names start with a dot. Such a file is a
            picture only if its first bytes say so.

    Returns:
        The pictures and the stray files, both in natural order, in which 2 comes before 10.

    Raises:
        InputError: If `root` is no folder, or if something that may hold a picture cannot be read.
    """
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    pictures: list[FoundFile] = []
    strays: list[FoundFile] = []
    try:
        for found in _walk(root, "", ignore or (), hidden_files, frozenset()):
            (pictures if is_picture(found.file) else strays).append(found)
    except OSError as error:
        otherwise = "move it away" if ignore is None else "'ignore' it"
        raise InputError(
            f"cannot read {error.filename}: {error.strerror}. Make it readable, or {otherwise}."
        ) from error
    return pictures, strays


def _walk(
    folder: Path, prefix: str, ignore: Sequence[str], hidden_files: bool, above: frozenset[Path]
) -> Iterator[FoundFile]:
    """Yield the files under a folder, whose names start with `prefix`."""
    if (real := folder.resolve()) in above:  # A link back to a folder that is being read.
        return
    with os.scandir(folder) as listed:
        entries = [(_portable(entry.name), entry) for entry in listed]
    for own_name, entry in sorted(entries, key=lambda pair: _natural_order(pair[0])):
        name, path, is_hidden = prefix + own_name, folder / entry.name, own_name.startswith(".")
        if is_hidden and not hidden_files:
            continue
        if any(fnmatchcase(name, glob.rstrip("/")) for glob in ignore):
            continue
        if not entry.is_dir():
            yield FoundFile(name, path)
        elif not is_hidden and own_name not in _SYSTEM_FOLDERS:
            yield from _walk(path, f"{name}/", ignore, hidden_files, above | {real})


def is_picture(file: Path) -> bool:
    """Tell whether a file's extension or its first bytes are a picture's."""
    # macOS leaves a '._photo.jpg' beside each photo, so a hidden file is judged by its content.
    if EXTENSION.search(file.name) and not file.name.startswith("."):
        return file.is_file() or not file.exists()  # A broken link is a picture that is lost.
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(_SIGNATURE.match(stream.read(132)))


def _portable(name: str) -> str:
    """Return a file's name as text that any file can hold, even if its bytes are not UTF-8."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def _natural_order(name: str) -> tuple[list[str | int], str]:
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name
