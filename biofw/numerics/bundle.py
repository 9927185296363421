"""Templates that have several parts."""

from dataclasses import dataclass
from typing import Any

from biofw.api import Array
from biofw.numerics.sizes import size_of


@dataclass(frozen=True, eq=False)
class Bundle:
    """Several sets of templates of the same samples, indexed together. A model can store it.

    Args:
        parts: The sets, such as arrays of (samples, ...), all of one length.

    >>> import numpy as np
    >>> bundle = Bundle((np.zeros((5, 3)), np.ones(5)))
    >>> [part.shape for part in bundle[np.array([0, 4])].parts]
    [(2, 3), (2,)]
    """

    parts: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, selection: Array | slice) -> "Bundle":
        return Bundle(tuple(part[selection] for part in self.parts))

    @property
    def nbytes(self) -> float | None:
        """The size of all parts together, or None if one does not tell its own."""
        sizes: list[Any] = [size_of(part) for part in self.parts]
        return None if None in sizes else float(sum(sizes))
