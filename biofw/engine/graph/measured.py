"""What a method's stages tell of each sample on the way, which may serve as its quality."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from biofw.api import Array
from biofw.engine.graph.captures import Aligned
from biofw.engine.graph.values import Values


class Described(NamedTuple):
    """A descriptor's output for one sample, and the confidence that its capture came with."""

    features: Any
    confidence: float | None


def apart(items: Sequence[Any]) -> tuple[list[Any], list[float | None]]:
    """Return a chunk's outputs, and the confidences of those that were `Described`."""
    described = [item if isinstance(item, Described) else Described(item, None) for item in items]
    return [item.features for item in described], [item.confidence for item in described]


def measured_in(values: Values) -> dict[str, Array]:
    """Return each sample's `confidence` and `length` or NaN, as far as any sample has one."""
    kept = np.array([reason is None for reason in values["failures"]], bool)
    confidence, length = np.full((2, len(kept)), np.nan, np.float32)
    if "captures" in values:
        confidence[kept] = [Aligned(*stored).confidence for stored in values["captures"]]
    else:
        confidence[:] = values.get("confidences")
        length[kept] = lengths_of(values["features"])
    found = {"confidence": np.where(kept, confidence, np.nan), "length": length}
    return {name: column for name, column in found.items() if not np.isnan(column).all()}


def lengths_of(features: Array) -> Array:
    """Return (samples,) lengths. They are NaN unless the features are reals of one shape."""
    if features.dtype.kind != "f" or not len(features):
        return np.full(len(features), np.nan, np.float32)
    rows = features.reshape(len(features), -1)
    with np.errstate(over="ignore"):
        return np.asarray(np.sqrt(np.einsum("id,id->i", rows, rows, dtype=float)), np.float32)
