"""SHA-256 digests of files, and of arrays and JSON values."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from biofw.storage.nested import replaced
from biofw.storage.npz import pack


@dataclass(frozen=True)
class Key:
    """The digest of a value, or of all that went into computing it.

    A key that is not `lasting` is sound within one run only, and so is every key made from it.
    """

    digest: str
    lasting: bool = True
    plugins: frozenset[str] = frozenset()
    """The packages whose code has a part in the value."""


def key(*parts: Any) -> Key:
    """Return one key for any number of other keys, arrays and JSON values, in their order."""
    lasting, plugins = True, frozenset[str]()

    def inline(other: Key) -> str:
        nonlocal lasting, plugins
        lasting &= other.lasting
        plugins |= other.plugins
        return other.digest

    text, arrays = pack(replaced(parts, Key, inline))
    digest = hashlib.sha256(text.encode())
    for array in arrays.values():
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return Key(digest.hexdigest(), lasting, plugins)


def file_digest(file: Path) -> str:
    """Return the SHA-256 of a file's bytes, in hexadecimal."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
