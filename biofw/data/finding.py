"""Find the samples under a folder: pictures, audio, or files of a format that biofw cannot name."""

import re
from collections.abc import Sequence
from pathlib import Path
from statistics import multimode

from biofw.api import Form, InputError
from biofw.data.forms import OTHER_AUDIO, form_of_file
from biofw.data.pictures import FoundFile, find_pictures

CLIPS_PER_PICTURE = 10
"""Beside more than so many clips each, pictures are covers or plots, and not the samples."""
_NO_SAMPLE = re.compile(
    r"(\.(txt|md|rst|[ct]sv|json|xml|ya?ml|toml|ini|cfg|log|lst|html?|pdf|docx?|xlsx?|parquet|db"
    r"|py|sh|np[yz]|zip|tar|t?gz|7z|rar|md5|sha\d*|url|lnk|bak|tmp))?",
    re.IGNORECASE,
)
"""The extensions of what people keep beside their samples, or no extension."""


def find_samples(
    root: Path,
    ignore: Sequence[str] | None = None,
    *,
    hidden_files: bool = True,
    form: Form | None = None,
) -> tuple[list[FoundFile], list[FoundFile]]:
    """List the files under a folder as samples of one kind, and stray files.

    The samples are the pictures, unless there are far more clips. With neither, they are the files
    with the commonest extension that is not a document's.

    Args:
        root: The folder.
        ignore: As in `find_pictures`.
        hidden_files: As in `find_pictures`.
        form: "images" or "audio", if nothing else will do.

    Returns:
        The samples in natural order, and the stray files.
    """
    pictures, others = find_pictures(root, ignore, hidden_files=hidden_files)
    if form == "images" or (form != "audio" and 0 < len(others) <= len(pictures)):
        return pictures, others
    shown = [found for found in others if not found.file.name.startswith(".")]
    chosen = [found for found in shown if _is_audio(found.file)]
    if form != "audio":
        if pictures and len(chosen) <= CLIPS_PER_PICTURE * len(pictures):
            return pictures, others
        chosen = chosen or _of_the_commonest_extension(shown, root)
    taken = set(chosen)
    return chosen, [found for found in [*pictures, *others] if found not in taken]


def _is_audio(file: Path) -> bool:
    """A clip that biofw cannot decode is still a clip, and a broken link is one that is lost."""
    if file.exists() and not file.is_file():
        return False
    return bool(OTHER_AUDIO.search(file.name)) or form_of_file(file) == "audio"


def _of_the_commonest_extension(files: Sequence[FoundFile], root: Path) -> list[FoundFile]:
    files = [it for it in files if it.file.is_file() and not _NO_SAMPLE.fullmatch(it.file.suffix)]
    commonest = multimode(found.file.suffix.lower() for found in files)
    if len(commonest) > 1:
        raise InputError(
            f"{root} has as many {commonest[0]} files as {commonest[1]} files, and either may be "
            f"the samples. Move the others out, or give 'ignore' a glob such as '*{commonest[0]}'."
        )
    return [found for found in files if found.file.suffix.lower() in commonest]
