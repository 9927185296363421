"""Write samples under blind names, in files that tell no more than their content."""

import logging
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from biofw.api import Array, Audio, InputError, Sample
from biofw.data.decoders.audio import save_wav
from biofw.data.decoders.bit_depth import with_depths
from biofw.data.decoders.decoding import content_digest, decode, decoded_as
from biofw.data.forms import OTHER_AUDIO, form_of, usual_form
from biofw.entries.metadata import UNREAD, bare_format
from biofw.numerics.samples import Samples

log = logging.getLogger("biofw")
FILE_TIME = 946_728_000
"""The time of every file: noon on 1 January 2000, which a zip archive can hold."""


class SampleFiles:
    """How some samples are written.

    Files that are all of one type, and have no metadata, are copied byte for byte. Other pictures
    are all written as PNG, with the pixels that a run would see. Features are written as .npy.
    Audio is always written anew as WAV, with no tags. Files of a type that biofw does not read are
    copied with a warning.

    Args:
        samples: The samples, which have content.

    Attributes:
        extension: That of every file, with its dot.
    """

    def __init__(self, samples: Samples) -> None:
        files = samples.column("file").tolist()
        extensions = {file.suffix.lower() if file else None for file in files}
        common = extensions.pop() if len(extensions) == 1 else None
        self._form = usual_form(samples)
        is_plain = common and common[1:].isalnum() and self._form != "audio"
        formats = set(map(bare_format, files)) if is_plain else {None}
        self._copies, self._unread = len(formats) == 1 and None not in formats, formats == {UNREAD}
        own = {"features": ".npy", "audio": ".wav", "bytes": ".bin", "images": ".png"}[self._form]
        self._samples, self.extension = samples, str(common) if self._copies else own

    def write(self, names: Sequence[str], folder: Path) -> None:
        """Write the samples into a new folder, in their order, given each one's file name."""
        folder.mkdir()
        samples = self._samples if self._copies else with_depths(self._samples)
        for name, sample in zip(names, samples, strict=True):
            self._write(sample, folder / name)
            os.utime(folder / name, (FILE_TIME, FILE_TIME))
        if self._unread or self._form == "bytes":
            log.warning(
                "biofw cannot look into %s files, and has copied them whole. Before you publish "
                "them, check that they hold no name or date.",
                self.extension,
            )

    def _write(self, sample: Sample, target: Path) -> None:
        if sample.features is not None:
            np.save(target, sample.features)
        elif sample.file and OTHER_AUDIO.search(sample.file.name):
            raise InputError(
                f"biofw cannot take the tags out of {sample.file}. Convert it to WAV or FLAC."
            )
        elif self._form == "audio" or (self._form == "bytes" and not self._copies):
            if form_of(sample) != self._form:
                raise InputError(f"'{sample.id}' is of another kind than the other samples.")
            content = decoded_as(self._form, sample, content_digest(sample))
            if isinstance(content, Audio):
                save_wav(content, target)
            else:
                assert isinstance(content, bytes)
                target.write_bytes(content)
        elif sample.file is None:
            _save_png(np.asarray(sample.pixels), target)
        elif self._copies:
            shutil.copyfile(sample.file, target)
        else:
            _save_png(decode(sample.file.read_bytes(), sample.file, sample.bits), target)


def are_at_hand(samples: Samples) -> bool:
    """Tell whether the samples have content, and each that is a file is on disk."""
    return samples.has_content and first_absent(samples) is None


def first_absent(samples: Samples) -> Path | None:
    """Return the first of the samples' files that is not on disk, if there is one."""
    files = filter(None, samples.column("file").tolist())
    return next((file for file in files if not os.path.isfile(file)), None)


def check_unused(folder: Path) -> None:
    """Refuse a folder for samples that already holds anything."""
    if os.path.lexists(folder) and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists. Give --samples a new folder, or an empty one.")


def _save_png(pixels: Array, target: Path) -> None:
    PIL.Image.fromarray(np.clip(np.rint(pixels), 0, 255).astype(np.uint8)).save(target, "PNG")
