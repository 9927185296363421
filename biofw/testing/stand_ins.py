"""Plain components, for the required parameters of one that nests others."""

import inspect
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biofw.api import Aligner, Array, Comparator, Component, Descriptor, Image, Kernel, Transform
from biofw.components.recipe import signature
from biofw.components.resolving import type_hints
from biofw.engine.methods.chain import Chain
from biofw.numerics.blocks import squared_distances, vectors


class Unaligned(Aligner):
    """An aligner that changes nothing."""

    def apply(self, images: Sequence[Image]) -> Sequence[Image]:
        return images


class Thumbnail(Descriptor):
    """A descriptor: 6×6 of the grey levels, as a histogram."""

    def apply(self, images: Sequence[Image]) -> list[Array]:
        levels = (image.grey() + 1 for image in images)
        small = (
            each[np.ix_(*(np.linspace(0, side - 1, 6, dtype=int) for side in each.shape))]
            for each in levels
        )
        return [each.ravel() / each.sum() for each in small]


class Unchanged(Transform):
    """A transform that changes nothing."""

    def apply(self, features: Array) -> Array:
        return features


class Dot(Kernel):
    """The linear kernel."""

    def gram(self, x: Array, y: Array) -> Array:
        return np.asarray(x @ y.T)


class Distance(Comparator):
    """A comparator: minus the squared Euclidean distance."""

    def score_block(self, probes: Array, gallery: Array) -> Array:
        return -squared_distances(vectors(probes), vectors(gallery))


@dataclass
class KernelHolder(Distance):
    """Makes a method of a kernel, so that it is fitted and saved as in any other."""

    kernel: Kernel


def stand_ins(component: type[Component]) -> dict[str, Any]:
    """Return a value for each required parameter that holds components."""
    hints = type_hints(component)
    values = {
        name: _stand_in(hints.get(name))
        for name, parameter in signature(component).items()
        if parameter.default is inspect.Parameter.empty
    }
    return {name: value for name, value in values.items() if value is not None}


def _stand_in(hint: Any) -> Any:
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if origin is None:
        made = (
            Unaligned(),
            Thumbnail(),
            Unchanged(),
            Dot(),
            Distance(),
            Chain(comparator=Distance()),
        )
        fits = isinstance(hint, type) and issubclass(hint, Component)
        return next((each for each in made if fits and isinstance(each, hint)), None)
    inner = next((each for each in members if _stand_in(each) is not None), None)
    if inner is None:
        return None
    if origin in (dict, Mapping):
        return {modality: _stand_in(inner) for modality in "ab"}
    return (
        [_stand_in(inner), _stand_in(inner)]
        if origin in (list, tuple, Sequence)
        else _stand_in(inner)
    )
