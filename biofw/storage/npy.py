"""Read an .npy file only if its header describes exactly the bytes that follow.

NumPy allocates whatever a header declares, and stops there. So it would pass over a second
array, and never reach the end of a zip's member, where the checksum is compared.
"""

import io
import itertools
import math
import warnings
from typing import IO, Any, NamedTuple

import numpy as np

from biofw.api import Array

MAX_EMPTY_ROWS = 10_000_000
"""The rows of an array with no columns take no bytes, so the file's size does not bound them."""
_MAX_HEADER = 16_384


class Header(NamedTuple):
    """What an .npy file says of its array.

    Attributes:
        shape: The array's shape.
        by_column: Whether it is stored in Fortran's order.
        dtype: The type of its values.
        length: The header's own size in bytes, which is where the values start.
    """

    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]
    length: int


def read_header(stream: IO[bytes], size: int) -> Header:
    """Return the header of an .npy file, without reading its values.

    Args:
        stream: The file or a zip's member, at its start.
        size: Its size in bytes.

    Raises:
        ValueError: If the header is not valid, does not fit `size`, or declares Python objects.
    """
    # A header declares its own length too.
    npy, head = np.lib.format, io.BytesIO(stream.read(_MAX_HEADER))
    with warnings.catch_warnings(action="ignore"):
        # Version 3 differs from 2 only in how the names of fields are encoded.
        first = npy.read_magic(head) == (1, 0)
        read = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        try:
            shape, by_column, dtype = read(head)
        except MemoryError as error:  # How Python's parser refuses deep nesting.
            raise ValueError("its header is not valid") from error
    if dtype.hasobject:
        raise ValueError("it holds Python objects")
    held = size - head.tell()
    if math.prod(shape) * dtype.itemsize != held or min(shape, default=0) < 0:
        raise ValueError(f"its header does not fit its {held:,} bytes of data")
    if not held and math.prod(itertools.takewhile(bool, shape)) > MAX_EMPTY_ROWS:
        raise ValueError("it has no data for its rows")
    return Header(shape, by_column, dtype, head.tell())


def read_array(stream: IO[bytes], size: int) -> Array:
    """Return the array in an .npy file, with the shape and dtype that it was saved with.

    Args:
        stream: The file or a zip's member, at its start. It must be able to seek.
        size: Its size in bytes.

    Raises:
        ValueError: If `read_header` refuses it.
    """
    read_header(stream, size)
    stream.seek(0)
    with warnings.catch_warnings(action="ignore"):
        return np.lib.format.read_array(stream, allow_pickle=False)
