"""List the images of a gallery folder."""

import os
from collections.abc import Iterator
from pathlib import Path

import PIL.Image

from biofw.api import InputError, Sample
from biofw.data.decoding import FORMATS

_PHOTOS_NOT_READ = (".heic", ".heif", ".avif")


def read_gallery(folder: Path) -> tuple[list[Sample], list[Path]]:
    """Return the samples and the stray files.

    Each sub-folder is a subject. A loose image is a subject too, named after its file.
    """
    if not folder.is_dir():
        raise InputError(f"the gallery {folder} is not a folder.")
    samples, strays = [], []
    for file in _files(folder, ()):
        first, *rest = file.relative_to(folder).parts
        if _is_meant_as_image(file):
            samples.append(Sample(str(file), first if rest else file.stem, file))
        else:
            strays.append(file)
    if not samples:
        raise InputError(
            f"there are no images in {folder}. Put in one folder for each subject, or one image."
        )
    return samples, strays


def _files(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Walk in order of name, through links but not round them, and past hidden files."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__MACOSX":
            continue
        if path.is_dir():
            yield from _files(path, (*above, real))
        elif path.is_file() or not os.path.exists(path):
            yield path


def _is_meant_as_image(file: Path) -> bool:
    """A damaged photo counts, so that it is reported as a failure and not dropped."""
    suffix = file.suffix.lower()
    if suffix in _PHOTOS_NOT_READ or PIL.Image.registered_extensions().get(suffix) in FORMATS:
        return True
    try:
        PIL.Image.open(file, formats=FORMATS).close()
    except PIL.Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False
    return True
