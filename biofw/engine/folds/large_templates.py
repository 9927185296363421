"""Make the templates of many samples a piece at a time, and keep them in a mapped file."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Method, Rows
from biofw.engine.cache.store import CacheWriteError
from biofw.engine.methods.templates import Templates
from biofw.numerics.mapped import release_maps

MANY = 20_000
PIECE = 2048


def templates_of(method: Method, rows: Rows, scratch: Path) -> Any:
    """Return a method's templates of some rows, in a file in `scratch` if they are many.

    Only plain arrays of one type can be joined in a file. Other templates are made all at once.
    """
    if len(rows) <= MANY:
        return method.embed(rows)
    positions, count, kinds = [], 0, set()
    with tempfile.TemporaryFile(dir=scratch) as file:
        for start in range(0, len(rows), PIECE):
            piece = method.embed(rows[start : start + PIECE])
            positions.append(np.where(piece.positions < 0, -1, piece.positions + count))
            if (inner := piece.inner) is None:
                continue
            is_plain = type(inner) is np.ndarray and not inner.dtype.hasobject and inner.size
            kinds.add((inner.dtype, inner.shape[1:]) if is_plain else None)
            if not is_plain or len(kinds) > 1:
                return method.embed(rows)
            try:
                np.ascontiguousarray(inner).tofile(file)
            except OSError as error:
                raise CacheWriteError(error.strerror or "the disk is full") from error
            count += len(inner)
        release_maps()
        mapped = None
        for dtype, shape in filter(None, kinds):
            mapped = np.asarray(np.memmap(file, dtype, "r", shape=(count, *shape)))
    return Templates(mapped, np.concatenate(positions))
