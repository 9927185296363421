"""Every contract that a plugin implements.

A component takes its parameters in its constructor and keeps each under the same name (a
dataclass does both). What `fit` learns goes in attributes whose names end in an underscore, as
arrays and JSON values. A parameter typed as another component is chosen by name in a protocol
file. Inputs are read-only, and every fold gets fresh instances.

This module imports no numerical library, so that listing plugins stays instant.
"""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import pluggy

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from biofw.metrics import Measure

    Array: TypeAlias = NDArray[Any]
else:
    Array = Any

Supervision: TypeAlias = Literal["none", "pairs", "identities"]
Annotation: TypeAlias = Literal["box", "landmarks", "camera", "modality", "training-landmarks"]


class InputError(ValueError):
    """Something that the user can put right. The message says what, and is shown on its own."""


# Discovery

hookimpl = pluggy.HookimplMarker("biofw")


@dataclass(frozen=True)
class Plugin:
    """What the `biofw_plugins` hook returns for each component. `target` is `"module:Class"`."""

    kind: str
    name: str
    target: str
    summary: str


class Component:
    """The base of all seven kinds. A method is given only what its components declare here."""

    kind: ClassVar[str]
    supervision: Supervision = "none"
    """The labels that `fit` reads."""
    needs: tuple[Annotation, ...] = ()
    """The annotations that it reads."""
    optional: tuple[Annotation, ...] = ()
    """Those of them that a sample may lack, once the component has been fitted."""
    outside_data: bool = False
    """Whether it was trained on anything but the protocol's training set."""
    gram_bytes: int | None = None
    """What `fit` holds for each two training samples. By default 4, for a comparator's kernel."""

    @property
    def learns(self) -> bool:
        """Whether `fit` is called: by default, if it has one. If not, folds share its work."""
        fit = getattr(type(self), "fit", None)
        return fit not in (None, Stage.fit, Kernel.fit, Comparator.fit)


def named(name: str) -> Any:
    """Give a component parameter a default: `kernel: Kernel = named("chi2")`."""
    return name


# What a method sees


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels, (height, width) or RGB (height, width, 3), on a scale of 0 to 255.

    `box` is (x, y, width, height) and `landmarks` is (points, 2) as (x, y), with the centre of
    the top left pixel at (0, 0).
    """

    pixels: Array
    box: Array | None = None
    landmarks: Array | None = None

    def grey(self) -> Array:
        """Return the luma, (height, width) in float32. Equal channels keep their value exactly."""
        pixels = self.pixels.astype("float32")
        if pixels.ndim == 2:
            return pixels
        luma: Array = 299 * pixels[..., 0] + 587 * pixels[..., 1] + 114 * pixels[..., 2]
        return luma / 1000

    def rgb(self) -> Array:
        """Return the pixels as (height, width, 3)."""
        return self.pixels if self.pixels.ndim == 3 else self.pixels[..., None].repeat(3, axis=2)


@dataclass(frozen=True)
class Failure:
    """Returned in place of one sample's output. The sample stays in every denominator."""

    reason: str


@dataclass(frozen=True, eq=False)
class Training:
    """What is known of the training rows. Whatever was not declared and granted is None."""

    seed: int = 0
    pairs: Array | None = None
    """(pairs, 2) row numbers."""
    mated: Array | None = None
    """(pairs,) booleans."""
    subjects: Array | None = None
    """(rows,) integers that say only which rows share a subject."""
    groups: Array | None = None
    """(rows,) integers that cut the rows into inner folds with no subject in common."""
    landmarks: Array | None = None
    """(rows, points, 2) annotated points in the original images, NaN where there are none.

    A stage that reads them may follow no aligner that moves the pixels.
    """

    def take(self, rows: Array) -> Training:
        """Keep the labels of `rows[these]`, for positions or a mask, and the pairs within them."""
        import numpy as np

        rows = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows, int)
        labels = {name: getattr(self, name) for name in ("subjects", "groups", "landmarks")}
        kept = {name: values[rows] for name, values in labels.items() if values is not None}
        if self.pairs is not None and self.mated is not None:
            whole, order = np.isin(self.pairs, rows).all(axis=1), np.argsort(rows)
            pairs = order[np.searchsorted(rows, self.pairs[whole], sorter=order)]
            kept.update(pairs=pairs, mated=self.mated[whole])
        return replace(self, **kept)

    def reseeded(self, part: str) -> Training:
        """Return the same labels with a seed of its own for one part of a method."""
        digest = hashlib.sha256(f"{self.seed}/{part}".encode()).digest()
        return replace(self, seed=int.from_bytes(digest[:4], "big"))


class Rows(ABC):
    """Samples without names. Work asked of them is lazy, and shared between folds and methods."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, selection: Array | slice) -> Rows: ...

    @property
    @abstractmethod
    def features(self) -> Array:
        """One array per row, stacked: (rows, ...). Integers keep their dtype."""

    @property
    @abstractmethod
    def images(self) -> Sequence[Image]:
        """One image per row, where no descriptor has run yet."""

    @property
    @abstractmethod
    def failures(self) -> Sequence[Failure | None]:
        """Why each row failed. A comparator is never given a failed row."""

    @abstractmethod
    def annotation(self, name: Literal["camera", "modality"]) -> Array:
        """Return each row's camera or modality, which the component must list in `needs`."""

    @abstractmethod
    def gram(self, kernel: Kernel, other: Rows) -> Array:
        """Return the kernel between these rows and the other's: (len(self), len(other))."""

    @abstractmethod
    def map(self, stage: Stage) -> Rows:
        """Return the rows after a stage."""

    @abstractmethod
    def joined(self, other: Rows) -> Rows:
        """Return these rows and then the other's, which may have been through other stages."""

    @abstractmethod
    def fit(self, stage: Stage | Kernel, training: Training) -> None:
        """Fit a stage or a kernel on these rows, or restore an identical earlier fit."""


# The components of a method


class Stage(Component, ABC):
    """An optional `fit`, then a map in which no sample's output depends on its batch."""

    provides: tuple[Annotation, ...] = ()
    """The annotations that it predicts, which later stages then need not be granted."""

    def fit(self, inputs: Any, training: Training, /) -> None:
        """Learn from the training rows, which come in the form that `apply` takes.

        An image may be decoded each time that it is read, so that all need not fit in memory.
        """

    def report(self) -> Mapping[str, float | str]:
        """Return facts about the fit to keep in the result, such as rows that it left out."""
        return {}

    @abstractmethod
    def apply(self, inputs: Any, /) -> Any: ...


class Aligner(Stage):
    kind = "aligner"
    moves_pixels: bool = True
    """Whether pixels that it changes may also have moved. One that only evens the light says no."""

    @abstractmethod
    def apply(self, images: Sequence[Image], /) -> Sequence[Image | Failure]:
        """Return one image for each, with the box and landmarks moved along with the pixels."""


class Descriptor(Stage):
    kind = "descriptor"

    @abstractmethod
    def apply(self, images: Sequence[Image], /) -> Sequence[Array | Failure] | Array:
        """Return one array for each image, all of one shape: a vector or a grid."""


class Transform(Stage):
    kind = "transform"

    @abstractmethod
    def apply(self, features: Array, /) -> Sequence[Array | Failure] | Array:
        """Map (samples, ...) to (samples, ...)."""


class Kernel(Component, ABC):
    """A symmetric, positive semi-definite function of two vectors, called as `kernel(X, Y)`."""

    kind = "kernel"

    def fit(self, features: Array, training: Training, /) -> None:
        """Learn from the training rows."""

    @abstractmethod
    def gram(self, x: Array, y: Array, /) -> Array:
        """Map floats of shapes (n, d) and (m, d) to (n, m)."""

    def __call__(self, x: ArrayLike, y: ArrayLike | None = None) -> Array:
        from biofw.numerics.blocks import checked_gram

        return checked_gram(self, x, x if y is None else y)


class Comparator(Component, ABC):
    """Learns, turns each sample into a template once, and scores templates.

    Higher is more alike, and NaN is a comparison that could not be made. Scores need not be
    symmetric: the probe comes first. Templates are anything that an integer array can index.
    """

    kind = "comparator"
    threshold: float | None = None
    """The score from which it declares a match, where it has one of its own."""
    non_mated_wanted: float = 1
    """How many non-mated pairs to draw for each mated one, where its method sets no `pairs`."""
    blind_to_modality: bool = False
    """Whether it claims not to know a probe's modality, which then may not choose its stages."""
    holds_out: bool = False
    """Whether `fit` takes inner folds for unseen, so no earlier stage may learn from labels."""
    thread_safe: bool = False
    """Whether `score_block` may run in several threads at once, on a large gallery."""
    relays: ClassVar[bool] = False
    """Whether `observe` is only for its nested methods, and so is called only if they need it."""

    def fit(self, rows: Rows, training: Training, /) -> None:
        """Learn from the training rows."""

    def observe(self, rows: Rows, pairs: Array | None, /) -> None:
        """See the unlabelled test rows and pairs. Overriding this declares transduction."""

    def report(self) -> Mapping[str, float | str]:
        """Return facts about the fit to keep in the result, such as a dimension that it chose."""
        return {}

    def embed(self, rows: Rows, /) -> Any:
        """Return one template per row."""
        return rows.features

    @abstractmethod
    def score_block(self, probes: Any, gallery: Any, /) -> Array:
        """Score every probe against every gallery template: (probes, gallery)."""

    def score_pairs(self, probes: Any, references: Any, /) -> Array:
        """Score each probe against the reference in the same position: (pairs,)."""
        from biofw.numerics.blocks import diagonal

        return diagonal(self.score_block, probes, references)


class Method(Comparator):
    """Aligners, descriptors, transforms and a comparator, any of which may be absent.

    The engine implements it. A comparator nests whole methods by having parameters of this type.
    """

    kind = "method"

    @abstractmethod
    def apply(self, rows: Rows, /) -> Rows:
        """Return the rows after every stage that precedes the comparator."""


# What only datasets and protocols see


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

    def missing(self, folder: Path, /) -> Mapping[Annotation, Path]:
        """Name the absent file of each annotation, for the error of a method that needs it."""
        return {}


@dataclass(frozen=True, eq=False)
class Pairs:
    """Score each probe against the reference in the same position."""

    probes: Array
    references: Array

    @property
    def sides(self) -> tuple[Array, Array]:
        """The two samples of each score, as arrays that broadcast to the scores' shape."""
        return self.probes, self.references


@dataclass(frozen=True, eq=False)
class Block:
    """Score every probe against every gallery sample."""

    probes: Array
    gallery: Array

    @property
    def sides(self) -> tuple[Array, Array]:
        """The two samples of each score, as arrays that broadcast to the scores' shape."""
        return self.probes[:, None], self.gallery[None, :]


@dataclass(frozen=True, eq=False)
class Points:
    """Locate each probe's landmarks, with aligners that leave the pixels where they are."""

    probes: Array


@dataclass(frozen=True, eq=False)
class Fold:
    """One training set and its test. The arrays hold positions among the samples."""

    train: Array
    test: Pairs | Block | Points
    train_pairs: Array | None = None
    """(pairs, 2). Where given, the engine also fixes a decision threshold without the test."""
    groups: Array | None = None
    """An inner fold for each of `train`. By default the engine cuts them by subject."""

    def renumbered(self, new: Callable[[Array], Array]) -> Fold:
        """Return the same fold with every position passed through `new`."""
        test = type(self.test)(**{name: new(old) for name, old in vars(self.test).items()})
        pairs = None if self.train_pairs is None else new(self.train_pairs)
        return Fold(new(self.train), test, pairs, self.groups)


@dataclass(frozen=True)
class Tallying:
    """What a protocol's metrics need of a block. A comparison within one subject is mated."""

    kind: Literal["searches", "pairs"]
    """Where each mated score stands in its own search, or among all the pairs."""
    fusion: Literal["max", "mean"] | None = None
    """How a subject's scores combine, where searches rank subjects."""
    tail: int = 2_000_000
    """How many of the highest non-mated scores to keep, of pairs."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a method gave on one fold."""

    fold: Fold
    scores: Any
    """(pairs,), (probes, gallery) or (probes, points, 2), or else the tally of a large block."""
    threshold: float | None = None


@dataclass(frozen=True)
class Evaluation:
    """One fold's figures, and counts of anything that a reader should be told of."""

    metrics: Mapping[str, Measure]
    counts: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class FigureRules:
    """How a protocol reads its figures from the comparisons that count.

    An export records these, so that its scores give the same figures without the protocol.
    """

    ranks: Sequence[int] = (1, 5, 10)
    fmr: Sequence[float] = (0.01, 0.001)
    fpir: Sequence[float] = (0.01,)
    fusion: Literal["max", "mean"] | None = "max"
    """How the scores of a subject's enrolled samples combine. With None, samples are ranked."""
    across_modalities: bool = False
    """Whether a figure is the mean over each modality of probes against each other modality."""
    both_sides: bool = False
    """Whether a pair is in the conditions of both its samples, since either may be the probe."""


class Protocol(Component, ABC):
    """Cuts a dataset into folds and turns scores into metrics. It alone sees the test labels."""

    kind = "protocol"
    supervision: Supervision = "identities"
    """The training labels that it grants."""
    grants: tuple[Annotation, ...] = ()
    """The annotations that methods may read."""
    permits: tuple[Literal["transduction", "outside-data"], ...] = ()
    """What a method may use and still be ranked with the rest."""
    subject_disjoint: bool = True
    """Whether training must share no subject with the test, the gallery included."""
    probes_in_gallery: bool = False
    """Whether a probe's own image may be in the gallery, because the metrics leave it out."""
    junk: tuple[str, ...] = ()
    """The subjects that it leaves out altogether."""
    needs_threshold: bool = True
    """Whether a figure reads `outcome.threshold`. Fixing one costs further fits of a method."""
    tallying: Tallying | None = None
    """With this, `evaluate` is given a tally in place of a block that is too large to hold."""

    @property
    @abstractmethod
    def metrics(self) -> Sequence[str]:
        """The names of its metrics. The first is the one that ranks methods."""

    @abstractmethod
    def split(self, listing: Listing, /) -> Sequence[Fold]: ...

    @abstractmethod
    def evaluate(self, samples: Sequence[Sample], outcome: Outcome, /) -> Evaluation: ...

    def counted(self, samples: Sequence[Sample], test: Pairs | Block, /) -> Array:
        """Return which of a test's scores enter the figures, as booleans that broadcast to them.

        Counts, pictures and exports leave the others out too. By default all count, but a block
        that is tallied as pairs has each two samples once.
        """
        import numpy as np

        from biofw.metrics.counting import turns

        if isinstance(test, Block) and self.tallying and self.tallying.kind == "pairs":
            rows, columns = turns(test)
            return np.asarray(rows[:, None] < columns)
        return np.array(True)

    def figure_rules(self, test: Pairs | Block, /) -> FigureRules:
        """Return what an export must record for its scores to give this protocol's figures."""
        return FigureRules(fusion=self.tallying.fusion if self.tallying else None)


KINDS: Mapping[str, type[Component]] = {
    base.kind: base
    for base in (Dataset, Protocol, Aligner, Descriptor, Transform, Kernel, Comparator)
}
