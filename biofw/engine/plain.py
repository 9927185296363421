"""Arrays and JSON values in one `.npz` file, which is read without unpickling anything."""

import io
import itertools
import json
import math
import warnings
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from biofw.api import Array

DAMAGE = (
    OSError,
    ArithmeticError,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    SyntaxError,
    TokenError,
)
"""What reading a damaged file can raise. The zip's checksums catch altered bytes."""

MAX_EMPTY_ROWS = 10_000_000
"""The rows of an array with no columns take no bytes, so the file's size does not bound them."""
_MAX_HEADER = 16_384


class NotPlainError(TypeError):
    """A value is neither an array nor JSON."""


def pack(value: Any) -> tuple[str, dict[str, Array]]:
    """Split a value into JSON text and the arrays to which that text refers."""
    arrays: dict[str, Array] = {}

    def tree(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic) and not item.dtype.hasobject:
            name = f"a{len(arrays)}"
            arrays[name] = np.asarray(item)
            return {"array" if isinstance(item, np.ndarray) else "scalar": name}
        if item is None or isinstance(item, str | int | float):
            return item
        if isinstance(item, list):
            return [tree(each) for each in item]
        if isinstance(item, tuple):
            return {"tuple": [tree(each) for each in item]}
        if isinstance(item, dict):
            return {"dict": [[tree(key), tree(each)] for key, each in item.items()]}
        raise NotPlainError(type(item).__name__)

    return json.dumps(tree(value)), arrays


def unpack(text: str, arrays: Any) -> Any:
    """Undo `pack`. The arrays come back read-only."""

    def value(tagged: dict[str, Any]) -> Any:
        ((tag, content),) = tagged.items()
        if tag in ("array", "scalar"):
            return read_only(arrays[content]) if tag == "array" else arrays[content][()]
        if not isinstance(content, list):
            raise ValueError(f"a {tag} is not a list")
        return {"tuple": tuple, "dict": dict}[tag](content)

    return json.loads(text, object_hook=value)


def write(file: IO[bytes], value: Any) -> None:
    text, arrays = pack(value)
    np.savez(file, allow_pickle=False, tree=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(file: Path) -> Any:
    """Undo `write`, in memory that the file's size bounds. Damage raises one of `DAMAGE`."""
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        compressed = any(each.compress_type != zipfile.ZIP_STORED for each in members)
        if compressed or sum(each.file_size for each in members) > file.stat().st_size:
            raise ValueError("it is compressed")
        arrays = _Members(archive)
        return unpack(arrays["tree"].tobytes().decode(), arrays)


def read_array(stream: IO[bytes], size: int) -> Array:
    """Read an .npy file of `size` bytes, if its header describes exactly those.

    NumPy allocates whatever a header declares, and stops there. So it would pass over a second
    array, and never reach the end of a zip's member, where the checksum is compared.
    """
    # A header declares its own length too.
    npy, head = np.lib.format, io.BytesIO(stream.read(_MAX_HEADER))
    with warnings.catch_warnings(action="ignore"):
        # Version 3 differs from 2 only in how the names of fields are encoded.
        first = npy.read_magic(head) == (1, 0)
        read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        try:
            shape, _, dtype = read_header(head)
        except MemoryError as error:  # How Python's parser refuses deep nesting.
            raise ValueError("its header is not valid") from error
        if dtype.hasobject:
            raise ValueError("it holds Python objects")
        held = size - head.tell()
        if math.prod(shape) * dtype.itemsize != held:
            raise ValueError(f"its header does not fit its {held:,} bytes of data")
        rows = itertools.takewhile(bool, shape)
        if not held and math.prod(rows) > MAX_EMPTY_ROWS:
            raise ValueError("it has no data for its rows")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


class _Members:
    """Gives each array of a zip once, since a tree that named one many times would multiply it."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._unread = {each.filename: each for each in archive.infolist()}

    def __getitem__(self, name: str) -> Array:
        member = self._unread.pop(f"{name}.npy")
        with self._archive.open(member) as stream:
            return read_array(stream, member.file_size)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
