"""Trials that locate landmarks, in place of comparing samples."""

from collections.abc import Sequence

import numpy as np

from biofw.api import Array, Failure, InputError, Method, Rows
from biofw.engine.graph.chunks import Chunk
from biofw.engine.graph.lazy_rows import LazyRows


def located_points(method: Method, probes: Rows, chunks: Sequence[Chunk]) -> Array:
    """Return the (probes, points, 2) landmarks that a method's aligners give. A failure is NaN.

    Args:
        method: A fitted method.
        probes: The rows to locate them in.
        chunks: All samples, whose annotations say how many points there must be.
    """
    aligned = method.apply(probes)
    assert isinstance(aligned, LazyRows)
    located = aligned.located("landmarks")
    truths = (sample.landmarks for chunk in chunks for sample in chunk.samples)
    shape = next((truth.shape for truth in truths if truth is not None), (0, 2))
    points = np.full((len(aligned), *shape), np.nan)
    for row, found in enumerate(located):
        if isinstance(found, Failure):
            continue
        if found is None or found.shape != shape:
            raise InputError(
                f"the method must end with an aligner that gives {shape[0]} landmarks."
            )
        points[row] = found
    return points
