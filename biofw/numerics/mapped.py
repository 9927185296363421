"""Features that stay in their file until a few rows are asked for."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from biofw.api import Array, InputError


@dataclass(frozen=True)
class StoredArray:
    """Where an array lies in a file.

    Attributes:
        file: The file, as an absolute path.
        offset: The number of bytes before the first value.
        shape: The array's shape, (rows, ...).
        dtype: The type of its values, as `numpy.dtype.str` gives it.
        order: "C" if it is stored row by row, and "F" if column by column.
        stamp: The file's `stamp_of`, which shows whether it is still the same.
    """

    file: Path
    offset: int
    shape: tuple[int, ...]
    dtype: str
    order: Literal["C", "F"]
    stamp: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Mapped:
    """Some rows of a stored array. A copy for another process holds only their numbers.

    Attributes:
        stored: The whole array.
        rows: (rows,) positions in it.
    """

    stored: StoredArray
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, selection: Array | slice) -> "Mapped":
        return replace(self, rows=self.rows[selection])

    def read(self) -> Array:
        """Return the (rows, ...) features, `as_supplied`. A file that has changed is an error."""
        try:
            if stamp_of(self.stored.file) != self.stored.stamp:
                raise InputError(f"{self.stored.file} changed during the run. Run it again.")
            values = _map(self.stored)[self.rows]
        except OSError as error:
            raise InputError(f"cannot read {self.stored.file}: {error.strerror}.") from error
        return as_supplied(values)


def as_supplied(values: Array) -> Array:
    """Return features read-only, in their own dtype and in this machine's byte order.

    Half precision alone is widened, which loses nothing: its sums would overflow.

    Args:
        values: Real numbers of any shape, which the result keeps.
    """
    dtype = values.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    features = values.astype(dtype, "C", copy=False).view()
    features.flags.writeable = False
    return features


def stamp_of(file: Path) -> tuple[int, int]:
    """Return a file's size in bytes and the time of its last change in nanoseconds."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns


def release_maps() -> None:
    """Give back the pages that were read, which count as this process's memory until then."""
    _map.cache_clear()


@lru_cache(maxsize=4)
def _map(stored: StoredArray) -> Array:
    mapped = np.memmap(stored.file, stored.dtype, "r", stored.offset, stored.shape, stored.order)
    return np.asarray(mapped)
