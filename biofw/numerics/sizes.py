"""How many bytes some templates take."""

from typing import Any

import numpy as np


def size_of(value: Any) -> float | None:
    """Return the size of `bytes`, of whatever has `nbytes`, or of the items in an array of those.

    It is None where something does not tell its size.

    >>> size_of(np.array([b"abc", np.zeros(2, np.float32)], object))
    11
    """
    if isinstance(value, np.ndarray) and value.dtype == object:
        sizes: list[Any] = list(map(size_of, value.flat))
        return None if None in sizes else sum(sizes)
    return len(value) if isinstance(value, bytes) else getattr(value, "nbytes", None)
