"""Samples in chunks of a fixed size, and the lazy, cached stages and Gram tiles over them.

Chunks, batches and tiles never depend on the fold, the workers or the memory, so neither does
the last bit of any result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from biofw.api import (
    Aligner,
    Annotation,
    Array,
    Failure,
    Image,
    InputError,
    Kernel,
    Sample,
    Stage,
    Transform,
)
from biofw.engine.cache import Cache, Memory
from biofw.engine.contracts import PluginError, applied, as_features, blaming, shaped, stacked
from biofw.engine.copies import OUTLINE, outline
from biofw.engine.images import pixels_of, placeholders
from biofw.engine.independence import RECHECKED, outputs_are_independent, same_outputs
from biofw.engine.keys import Key, engine_key, key, recipe_key
from biofw.engine.plain import read_only
from biofw.engine.state import State, restore, state_of
from biofw.engine.tracking import Tracked, shared
from biofw.numerics.samples import Samples
from biofw.settings.recipe import Recipe, label

CHUNK = 256
BATCH = 32
BATCH_BYTES = 100e6
IMAGE_MEMORY = 250e6

Values = dict[str, Any]
"""One chunk after a stage: each sample's `failures`, and the `features` or `images` of the rest."""


@dataclass(frozen=True, eq=False)
class Chunk:
    samples: Samples
    hashes: Array
    """Each sample's digest, as bytes."""
    key: Key

    @classmethod
    def cut(cls, samples: Sequence[Sample], digests: Sequence[str] | Array) -> list["Chunk"]:
        samples, hashes, chunks = Samples.of(samples), np.asarray(digests, "S64"), []
        for start in range(0, len(samples), CHUNK):
            some, theirs = samples[start : start + CHUNK], hashes[start : start + CHUNK]
            annotations = [some.column(name).tolist() for name in ("box", "landmarks")]
            chunks.append(cls(some, theirs, key(theirs, annotations)))
        return chunks

    def digest(self, position: int) -> str:
        return str(self.hashes[position].decode())


@dataclass(frozen=True, eq=False)
class Frozen:
    """A stage or a kernel as it was at one moment. Every call is made on a fresh copy."""

    recipe: Recipe
    state: State
    key: Key
    label: str
    moves_pixels: bool

    @classmethod
    def of(cls, component: Stage | Kernel) -> "Frozen":
        recipe, state = Recipe.of(component), state_of(component)
        # What follows a fit differs from fold to fold, and is kept only if it takes every image
        # through the stages again.
        worth_keeping = isinstance(component, Aligner) or not component.learns
        whole = key(recipe_key(recipe), state)
        whole = replace(whole, lasting=whole.lasting and worth_keeping)
        moves = isinstance(component, Aligner) and component.moves_pixels
        return cls(recipe, state, whole, label(component), moves)

    def thawed(self) -> Any:
        component = self.recipe.build()
        restore(component, self.state)
        return component


@dataclass(frozen=True, eq=False)
class Node:
    """The samples after some stages. The root is the samples with the granted annotations."""

    annotations: tuple[Annotation, ...]
    holds_features: bool
    parent: "Node | None" = None
    stage: Frozen | None = None
    fitted: bool = False
    zeros_fail: bool = True
    """Whether the root's features were supplied, so that a row of zeros stands for a failure."""

    def then(self, stage: Stage) -> "Node":
        if isinstance(stage, Transform) != self.holds_features:
            raise PluginError(
                f"{label(stage)} takes images, and these samples are features already."
                if self.holds_features
                else f"{label(stage)} takes features, not images. Put a descriptor before it."
            )
        fitted = self.fitted or stage.learns
        return Node(self.annotations, stage.kind != "aligner", self, Frozen.of(stage), fitted)

    @cached_property
    def key(self) -> Key:
        if self.parent is None or self.stage is None:
            return key(engine_key(), [name in self.annotations for name in ("box", "landmarks")])
        return key(self.parent.key, self.stage.key)

    @property
    def shares_a_stage(self) -> bool:
        """Whether any stage comes before the first fitted one."""
        return self.parent is not None and (not self.fitted or self.parent.shares_a_stage)

    @property
    def label(self) -> str:
        return self.stage.label if self.stage else "the dataset"


def values_key(node: Node, chunk: Chunk) -> Key:
    return key("values", node.key, chunk.key)


def pictures_key(chunk: Chunk) -> Key:
    return key("pictures", engine_key(), chunk.hashes)


Side = tuple[Node, Chunk]


def _content(side: Side) -> str:
    """Orient tiles by the data alone, since k(x, y) and k(y, x) may round differently."""
    return side[1].key.digest


def tile_key(kernel: Frozen, first: Side, second: Side) -> Key:
    sides = [values_key(*side) for side in sorted([first, second], key=_content)]
    whole = key("tile", kernel.key, sides)
    return replace(whole, lasting=whole.lasting and not (first[0].fitted or second[0].fitted))


class Pipeline:
    """Computes what is asked of it, for one task of one worker.

    With `integers_as`, it hands out integers as that type, and needs a cache of its own.
    """

    def __init__(self, cache: Cache, integers_as: type | None = None) -> None:
        self.cache, self._integers_as = cache, integers_as
        self.narrow_integers: set[str] = set()
        """The dtypes, among the features handed out, that could wrap round or truncate."""
        self.failed: dict[int, str] = {}
        """The reason for each failed sample that a method has asked about, by position."""
        self.batch_dependent: set[str] = set()
        """The components whose output for a sample was found to depend on the other samples."""
        self._images = (Memory(IMAGE_MEMORY),)

    def values(self, node: Node, chunk: Chunk) -> Values:
        # A dataset's own features are already on disk.
        given = node.stage is None and node.holds_features
        stored: Values = self.cache.fetch(
            "features",
            values_key(node, chunk),
            lambda: _given(node, chunk) if given else self._computed(node, chunk),
            (() if chunk.samples.mapped else self._images) if given else None,
        )
        self.batch_dependent.update(stored["batch_dependent"])
        self.narrow_integers.update(stored["narrow_integers"])
        if self._integers_as and node.holds_features and _can_wrap(stored["features"].dtype):
            return {**stored, "features": read_only(stored["features"].astype(self._integers_as))}
        return stored

    def failures(self, node: Node, chunk: Chunk) -> list[str | None]:
        """Return why each sample failed. It is kept apart, since features may be slow to read."""

        def compute() -> Values:
            values = self.values(node, chunk)
            return {name: values[name] for name in values.keys() - {"features", "images"}}

        if node.stage is None:
            return list(compute()["failures"])
        stored = self.cache.fetch("features", key("failures", values_key(node, chunk)), compute)
        self.batch_dependent.update(stored["batch_dependent"])
        self.narrow_integers.update(stored["narrow_integers"])
        return list(stored["failures"])

    def tile(self, kernel: Frozen, first: Side, second: Side) -> Array:
        """Return the Gram block between the samples of two chunks that did not fail."""
        if _content(first) > _content(second):
            return self.tile(kernel, second, first).T

        def compute() -> Array:
            x, y = (self.values(*side)["features"] for side in (first, second))
            with blaming(instance := kernel.thawed()):
                return read_only(shaped(instance(x, y), (len(x), len(y)), "gram"))

        return np.asarray(self.cache.fetch("kernel", tile_key(kernel, first, second), compute))

    def pictures(self, chunk: Chunk) -> tuple[list[str], Array]:
        """Return each sample's digest of its pixels, which no file format alters, and outline."""

        def compute() -> tuple[list[str], Array]:
            digests: list[str] = []
            outlines = np.zeros(len(chunk.samples), OUTLINE)
            while len(digests) < len(chunk.samples):
                for pixels in self._decoded(chunk, len(digests)):
                    outlines[len(digests)] = outline(pixels)
                    digests.append(key(pixels).digest)
            return digests, outlines.view(np.uint8)

        digests, outlines = self.cache.fetch("check", pictures_key(chunk), compute)
        return digests, outlines.view(OUTLINE)

    def _computed(self, node: Node, chunk: Chunk) -> Values:
        items: list[Any] = []
        dependent: set[str] = set()
        integers: list[str] = []
        if node.parent and node.parent.holds_features and node.stage:
            before = self.values(node.parent, chunk)
            outputs, dependent = self._applied(node.stage, before["features"], recheck=True)
            items = _among_failures(before["failures"], outputs)
            dependent.update(before["batch_dependent"])
            integers = before["narrow_integers"]
        elif node.parent is None:
            items = [_annotated(sample, node.annotations) for sample in chunk.samples]
        while len(items) < len(chunk.samples):
            batch, found = self._batch(node, chunk, len(items))
            items += batch
            dependent.update(found)
        return _values(items, node, dependent, integers)

    def _applied(self, stage: Frozen, inputs: Any, recheck: bool) -> tuple[list[Any], set[str]]:
        """Return a stage's outputs, and its name if they depend on the rest of the batch."""
        outputs = applied(stage.thawed(), inputs) if len(inputs) else []
        if not recheck or len(inputs) <= RECHECKED:
            return outputs, set()

        def depends() -> bool:
            if outputs_are_independent(lambda some: applied(stage.thawed(), some), inputs, outputs):
                return False
            if same_outputs(outputs, applied(stage.thawed(), inputs)):
                return True
            raise PluginError(
                f"{stage.label} gave two different outputs for the same input. Seed its random "
                "numbers, or draw them in `fit`, and keep nothing from one call to the next."
            )

        return outputs, {stage.label} if self.cache.fetch(
            "check", stage.key, depends, ()
        ) else set()

    def _batch(self, node: Node, chunk: Chunk, start: int) -> tuple[list[Any], set[str]]:
        """Take a few images at a time through the stages, so that large ones fit in memory."""
        parent, stage = node.parent, node.stage
        if parent is None or stage is None:
            samples = chunk.samples[start : start + len(self._decoded(chunk, start))]
            return [_annotated(sample, node.annotations) for sample in samples], set()

        def compute() -> tuple[list[Any], set[str]]:
            # The fixed stages before a fitted one are stored, so that folds share them. So are
            # the aligners before a comparator, whose nested methods share them.
            stored = parent.stage is not None and self.cache.has(values_key(parent, chunk))
            if stored or (node.fitted and not parent.fitted):
                before = self.values(parent, chunk)
                items = _among_failures(before["failures"], [Tracked(*i) for i in before["images"]])
                inputs, dependent = items[start : start + BATCH], set(before["batch_dependent"])
            else:
                inputs, dependent = self._batch(parent, chunk, start)
            own: Sequence[Array | None] = [None] * len(inputs)
            if any(isinstance(each, Tracked) and each.pixels is None for each in inputs):
                own = self._decoded(chunk, start)
                inputs = inputs[: len(own)]
            kept = [at for at, each in enumerate(inputs) if isinstance(each, Tracked)]
            images = [inputs[at].image(own[at]) for at in kept]
            outputs, found = self._applied(stage, images, recheck=start == 0)
            mover = stage.label if stage.moves_pixels else None
            outputs = [
                inputs[at].after(image, output, mover) if isinstance(output, Image) else output
                for at, image, output in zip(kept, images, outputs, strict=True)
            ]
            failures = [each.reason if isinstance(each, Failure) else None for each in inputs]
            return _among_failures(failures, outputs), dependent | found

        batch_key = key(values_key(node, chunk), start)
        items, dependent = self.cache.fetch("features", batch_key, compute, self._images)
        return items, dependent

    def _decoded(self, chunk: Chunk, start: int) -> list[Array]:
        def compute() -> list[Array]:
            batch: list[Array] = []
            for position in range(start, min(start + BATCH, len(chunk.samples))):
                batch.append(read_only(pixels_of(chunk.samples[position], chunk.digest(position))))
                if sum(pixels.nbytes for pixels in batch) > BATCH_BYTES:
                    break
            return batch

        return list(self.cache.fetch("features", key(chunk.key, start), compute, self._images))


def _annotated(sample: Sample, granted: tuple[Annotation, ...]) -> Tracked:
    box = sample.box if "box" in granted else None
    return Tracked(None, shared(box), shared(sample.landmarks if "landmarks" in granted else None))


def _among_failures(failures: Sequence[str | None], others: Sequence[Any]) -> list[Any]:
    rest = iter(others)
    return [next(rest) if reason is None else Failure(reason) for reason in failures]


def _given(node: Node, chunk: Chunk) -> Values:
    """Return a dataset's own features. A row of NaN or of zeros stands for a model's failure."""
    if (mapped := chunk.samples.mapped) and not placeholders(features := mapped.read()).any():
        integers = [features.dtype.name] * _can_wrap(features.dtype)
        notes = {"batch_dependent": [], "narrow_integers": integers}
        return {"failures": [None] * len(features), "features": features, **notes}
    try:
        items = [as_features(sample.features) for sample in chunk.samples]
    except InputError as error:
        raise PluginError(f"the dataset: {error}") from error
    for position, item in enumerate(items):
        if isinstance(item, Failure):
            items[position] = Failure("the dataset: its features are not finite")
        elif node.zeros_fail and not item.any():
            items[position] = Failure("the dataset: its features are all zero")
    return _values(items, node, set(), [])


def _values(
    items: Sequence[Any], node: Node, batch_dependent: set[str], integers: list[str]
) -> Values:
    failures = [item.reason if isinstance(item, Failure) else None for item in items]
    rest = [item for item in items if not isinstance(item, Failure)]
    values: Values = {"failures": failures, "batch_dependent": sorted(batch_dependent)}
    if not node.holds_features:
        return {**values, "narrow_integers": [], "images": rest}
    features = read_only(stacked(rest, node.label))
    integers = integers + [features.dtype.name] * _can_wrap(features.dtype)
    return {**values, "narrow_integers": integers, "features": features}


def _can_wrap(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biu"
