"""The components of a method, and the rows that a comparator is given."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from biofw.api.basics import Annotation, Array, Form
from biofw.api.component import Component
from biofw.api.inputs import Failure, Image, Training

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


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


class Stage(Component, ABC):
    """An optional `fit`, then a map in which no sample's output depends on its batch."""

    takes: ClassVar[Form] = "images"
    gives: ClassVar[Form] = "features"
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
    """A stage from images to images: a detector, a warp, or a change of the light."""

    kind = "aligner"
    gives = "images"
    moves_pixels: bool = True
    """Whether pixels that it changes may also have moved. One that only evens the light says no."""

    @abstractmethod
    def apply(self, images: Sequence[Image], /) -> Sequence[Image | Failure]:
        """Return one image for each, with the box and landmarks moved along with the pixels."""


class Descriptor(Stage):
    """A stage from images to features."""

    kind = "descriptor"

    @abstractmethod
    def apply(self, images: Sequence[Image], /) -> Sequence[Array | Failure] | Array:
        """Return one array for each image, all of one shape: a vector or a grid."""


class Transform(Stage):
    """A stage from features to features."""

    kind = "transform"
    takes = "features"

    @abstractmethod
    def apply(self, features: Array, /) -> Sequence[Array | Failure] | Array:
        """Map (samples, ...) to (samples, ...)."""


class Kernel(Component, ABC):
    """A symmetric, positive semi-definite function of two vectors, called as `kernel(X, Y)`."""

    kind = "kernel"
    takes: ClassVar[Form] = "features"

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

    @abstractmethod
    def fitted_copy(self, rows: Rows, training: Training, /) -> AbstractContextManager[Method]:
        """Fit a new copy of the method, for use within a `with` block. This one stays as it is.

        It is how an inner fold is held out: nothing that the copy learns reaches any other fit.

        Args:
            rows: The rows to learn from, such as `rows[~held]`.
            training: Their labels, such as `training.take(~held)`.
        """
