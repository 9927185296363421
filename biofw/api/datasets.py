"""Datasets, and the labelled samples that only they and the protocols see."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from biofw.api.basics import Annotation, Array
from biofw.api.component import Component


@dataclass(frozen=True, eq=False, slots=True)
class Sample:
    """One capture, as an image `file`, as `pixels` or as `features` computed elsewhere."""

    id: str
    subject: str
    file: Path | None = None
    pixels: Array | None = None
    features: Array | None = None
    camera: str | None = None
    modality: str | None = None
    role: Literal["train", "gallery", "probe"] | None = None
    conditions: Mapping[str, str] = field(default_factory=dict)
    box: Array | None = None
    landmarks: Array | None = None
    bits: int | None = None
    """How many bits are in use, if `file` has 16. By default the engine finds out."""
    distractor: bool = False
    """Whether it shows a stranger, whose `subject` no other sample has.

    Unless its role says otherwise, a protocol that searches puts it in every gallery.
    """

    @property
    def labels(self) -> dict[str, str]:
        """Its subject, and whichever of camera, modality, role and conditions it has."""
        own = {name: getattr(self, name) for name in ("subject", "camera", "modality", "role")}
        return {**self.conditions, **{name: own[name] for name in own if own[name] is not None}}


@dataclass(frozen=True, eq=False)
class PairSplit:
    """A publisher's pair lists for one fold, each (pairs, 2) positions among the samples."""

    train: Sequence[Array]
    test: Array
    members: Sequence[Array] | None = None
    """For each training list, all the samples of its subjects, where the publisher names them."""


@dataclass(frozen=True, eq=False)
class Listing:
    """A dataset's samples, in an order that does not depend on the file system."""

    samples: Sequence[Sample]
    pair_splits: Sequence[PairSplit] = ()
    strays: Sequence[str] = ()
    """The files that were passed over because they are not pictures."""
    left_out: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The ids of the samples that were left out, under the name by which a result counts them."""
    doubts: Mapping[str, str] = field(default_factory=dict)
    """Subjects that may stand for many people, each with the error to raise if it is used."""


@dataclass(frozen=True)
class Download:
    """What `biofw data fetch` needs to put one file or folder, `name`, in a dataset's folder."""

    name: str
    url: str
    sha256: str
    archive: bool = False
    """Whether the address gives a tar or zip archive that has `name` at its top."""


class Dataset(Component, ABC):
    """Lists samples. It sets `outside_data` if they are the features of a pretrained model."""

    kind = "dataset"
    folder: str | None = None
    """Its sub-folder of the data folder, or None if it needs none."""
    source: ClassVar[str] = ""
    """Where to get it and how to lay it out."""
    downloads: ClassVar[Sequence[Download]] = ()
    """Its files, where the publisher lets anyone download them."""
    synthetic: ClassVar[bool] = False

    @abstractmethod
    def read(self, folder: Path, /) -> Listing:
        """List the samples without decoding them."""

    def missing_annotations(self, folder: Path, /) -> Mapping[Annotation, Path]:
        """Name the absent file of each annotation, for the error of a method that needs it."""
        return {}
