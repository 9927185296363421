"""List the samples of a gallery, and the probes that search it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from biofw.api import Form, InputError, Sample
from biofw.data.finding import find_samples
from biofw.data.forms import NOUNS

Capture: TypeAlias = str | os.PathLike[str] | Sample
"""A file, or a sample with its annotations, pixels or features."""
ONE_CAPTURE = (str, os.PathLike, Sample)


def as_sample(capture: Capture) -> Sample:
    """Return a capture as a sample. A file is named by its path as it was given."""
    if not isinstance(capture, ONE_CAPTURE):
        raise InputError(
            f"a model takes an image's path or a Sample, not {type(capture).__name__}. Give an "
            "array as Sample(id, subject, pixels=...) or Sample(id, subject, features=...)."
        )
    return capture if isinstance(capture, Sample) else Sample(str(capture), "", Path(capture))


def read_probes(
    captures: Capture | Iterable[Capture], form: Form = "images"
) -> tuple[list[Sample], list[Path]]:
    """Return the probes in the order given, each once, and the stray files in their folders.

    A folder stands for its files of a `form`, at any depth. Hidden files are passed over.
    """
    probes: dict[str, Sample] = {}
    strays: list[Path] = []
    for capture in [captures] if isinstance(captures, ONE_CAPTURE) else captures:
        found = [capture]
        if isinstance(capture, str | os.PathLike) and os.path.isdir(capture):
            listed, others = find_samples(Path(capture), hidden_files=False, form=form)
            if not listed:
                raise InputError(f"there are no {NOUNS[form]}s in {capture}.")
            found = [each.file for each in listed]
            strays += [stray.file for stray in others]
        for sample in map(as_sample, found):
            if sample.file is not None and not os.path.exists(sample.file):
                raise InputError(f"there is no file or folder {sample.file}.")
            first = probes.setdefault(sample.id, sample)
            if first is not sample and (sample.file is None or sample.file != first.file):
                raise InputError(f"two probes have the id '{sample.id}'. Give each its own.")
    return list(probes.values()), strays


def read_gallery(folder: Path, form: Form = "images") -> tuple[list[Sample], list[Path]]:
    """Return a gallery's samples and its stray files, both in the order of their paths.

    Each sub-folder is a subject. A loose file of the `form` is a subject too, named after its
    file. Hidden files are passed over.
    """
    if not folder.is_dir():
        raise InputError(f"the gallery {folder} is not a folder.")
    listed, strays = find_samples(folder, hidden_files=False, form=form)
    samples = []
    for file in sorted(each.file for each in listed):
        first, *rest = file.relative_to(folder).parts
        samples.append(Sample(str(file), first if rest else file.stem, file))
    if not samples:
        raise InputError(
            f"there are no {NOUNS[form]}s in {folder}. Put in one folder for each subject, or "
            f"one {NOUNS[form]}."
        )
    return samples, sorted(stray.file for stray in strays)
