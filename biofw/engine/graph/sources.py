"""Where a method's first input comes from: the samples' captures, or features made elsewhere.

A source is the root of the graph. From there on, features that were supplied and features that a
descriptor made take the same path.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from biofw.api import Annotation, Array, Failure, Form, InputError, Sample, Stage
from biofw.components.calls import as_any_length, as_features
from biofw.data.decoders.decoding import placeholders
from biofw.data.forms import usual_form
from biofw.engine.cache.keys import path_key
from biofw.engine.graph.captures import Aligned
from biofw.engine.graph.chunks import Chunk
from biofw.engine.graph.values import Values, values_of, with_features
from biofw.messages import PluginError
from biofw.storage.hashing import Key

SMALL_FILE = 32e6
"""The bytes up to which a file of features is read once for a fold, and not at every use."""


class SampleSource(ABC):
    """Gives a chunk's values before any stage."""

    gives: Form
    any_length: bool = False
    """Whether it gives features that may each have their own shape."""
    has_captures: ClassVar[bool] = False
    """Whether there is anything to decode, and so to check for copies."""

    @property
    def label(self) -> str:
        """What a message calls it."""
        return "the dataset"

    @property
    def key(self) -> Key | None:
        """What tells it from the samples' own content, in a cache key."""
        return None

    def within(self, chunk: Chunk) -> Chunk:
        """Return a chunk's samples as this source has them."""
        return chunk

    @abstractmethod
    def values(self, chunk: Chunk, granted: tuple[Annotation, ...]) -> Values:
        """Return the chunk's samples, with those of their annotations that are granted."""

    def is_worth_holding(self, chunk: Chunk) -> bool:
        """Tell whether to hold a chunk's values in memory, and not to read them again."""
        return True


@dataclass(frozen=True)
class Captures(SampleSource):
    """Files or captures, which are decoded only when a stage reads them, to the form that it takes.

    Args:
        gives: What most of them are.
    """

    gives: Form = "images"
    has_captures = True

    def values(self, chunk: Chunk, granted: tuple[Annotation, ...]) -> Values:
        captures = [Aligned.of(sample, granted) for sample in chunk.samples]
        return values_of(captures, self.gives, "the dataset")


class Unread(Captures):
    """Samples of which only the labels are known, since every method brings its own features."""

    has_captures = False


@dataclass(frozen=True)
class Features(SampleSource):
    """Features that the samples bring. A row that is not finite is a failed sample.

    Args:
        zeros_fail: Whether a row of zeros is one too, as it is in a file of a model's embeddings.
    """

    gives = "features"
    zeros_fail: bool = True

    def values(self, chunk: Chunk, granted: tuple[Annotation, ...]) -> Values:
        samples = self.within(chunk).samples
        if (mapped := samples.mapped) and not placeholders(whole := mapped.read()).any():
            notes = {"failures": [None] * len(whole), "batch_dependent": [], "integer_dtypes": []}
            return with_features(notes, whole)
        return values_of(list(map(self._checked, samples)), self.gives, self.label)

    def is_worth_holding(self, chunk: Chunk) -> bool:
        mapped = self.within(chunk).samples.mapped
        return not mapped or mapped.stored.stamp[0] <= SMALL_FILE

    def _checked(self, sample: Sample) -> Array | Failure:
        try:
            features = as_features(sample.features)
        except InputError as error:
            raise PluginError(f"{self.label}: {error}") from error
        if isinstance(features, Failure):
            return Failure(f"{self.label}: its features are not finite")
        if self.zeros_fail and placeholders(features[None])[0]:
            return Failure(f"{self.label}: its features are all zero")
        return features


@dataclass(frozen=True, kw_only=True)
class Supplied(Features):
    """Features from a file that a method names."""

    file: Path

    @property
    def label(self) -> str:
        return self.file.name

    @property
    def key(self) -> Key:
        return path_key(self.file)

    def within(self, chunk: Chunk) -> Chunk:
        if self.file not in chunk.supplied:
            raise PluginError(f"these samples are not those of the embeddings in {self.label}.")
        return chunk.supplied[self.file]


@dataclass
class FromFile(Stage):
    """A method's first stage, which turns from the samples to their rows in a file."""

    file: Path

    def apply(self, inputs: Any, /) -> Any:
        raise InputError("embeddings are looked up by their samples, and are never computed.")


class AnyLengthFeatures(SampleSource):
    """Features in memory that each have their own shape, or are bytes."""

    gives = "features"
    any_length = True

    def values(self, chunk: Chunk, granted: tuple[Annotation, ...]) -> Values:
        items = [as_any_length(sample.features) for sample in chunk.samples]
        return values_of(items, self.gives, self.label, any_length=True)


@dataclass
class AsTheyAre(Stage):
    """The stage before a comparator or a fit that takes captures. Unusable ones fail in it."""

    kind = "aligner"
    form: Form

    def __post_init__(self) -> None:
        self.takes = self.gives = self.form

    def apply(self, inputs: Any, /) -> Any:
        return inputs


def source_of(chunk: Chunk, zeros_fail: bool = True) -> SampleSource:
    """Return the source of a chunk's own content. `zeros_fail` is as in `Features`."""
    if not chunk.samples.has_content:
        return Unread()
    form = usual_form(chunk.samples)
    return Features(zeros_fail) if form == "features" else Captures(form)
