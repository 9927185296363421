"""Arrays and JSON values in one `.npz` file, which is read without unpickling anything."""

import json
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from biofw.api import Array

DAMAGE = (
    OSError,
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
            is_text = set(map(type, item)) <= {str, type(None)}  # As a million labels are.
            return item if is_text else [tree(each) for each in item]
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
        return tuple(content) if tag == "tuple" else dict(content)

    return json.loads(text, object_hook=value)


def write(file: IO[bytes], value: Any) -> None:
    text, arrays = pack(value)
    np.savez(file, allow_pickle=False, tree=np.frombuffer(text.encode(), np.uint8), **arrays)


def read(file: Path) -> Any:
    with file.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
        return unpack(arrays["tree"].tobytes().decode(), arrays)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
