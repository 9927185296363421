"""Read the boxes, landmarks, cameras and modalities of new images from a file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat

from biofw.api import Sample
from biofw.components.place import Place
from biofw.components.validation import check_keys, mapping, validated
from biofw.settings.document import read_yaml

FORMAT = 1
_TYPES = {
    "box": tuple[float, float, PositiveFloat, PositiveFloat],
    "landmarks": Annotated[list[tuple[float, float]], Field(min_length=1)],
    "camera": str,
    "modality": str,
}


def annotated(samples: Sequence[Sample], file: Path) -> list[Sample]:
    """Return the samples with whatever the file says of their images."""
    content, place = read_yaml(file)
    content = mapping(content, "an annotation file", place)
    check_keys(content, ("format", "images"), "an annotation file", place)
    if (version := validated(content.get("format", FORMAT), int, "'format'", place)) != FORMAT:
        (place / "format").fail(f"this biofw reads format {FORMAT}, not {version}. Upgrade biofw.")
    known: dict[Path, dict[str, Any]] = {}
    for name, entry in mapping(content.get("images"), "'images'", place / "images").items():
        at, image = place / "images" / name, place.folder / name.replace("\\", "/")
        if not os.path.isfile(image):
            at.fail(f"there is no file {image}. Paths are relative to this file.")
        if image.resolve() in known:
            at.fail(f"'{name}' has another entry already. Keep one.")
        known[image.resolve()] = _entry(name, entry, at)
    return [
        replace(sample, **known.get(sample.file.resolve(), {})) if sample.file else sample
        for sample in samples
    ]


def _entry(name: str, entry: Any, place: Place) -> dict[str, Any]:
    entry = mapping(entry, f"the annotations of '{name}'", place)
    check_keys(entry, _TYPES, "an image", place)
    values = {key: validated(entry[key], _TYPES[key], f"'{key}'", place / key) for key in entry}
    return {key: each if isinstance(each, str) else np.array(each) for key, each in values.items()}
