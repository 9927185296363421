"""The files that a protocol's parameters name, which a result needs in order to open anywhere."""

import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Array, InputError, Protocol
from biofw.components.place import Place
from biofw.components.recipe import Recipe
from biofw.components.resolving import resolve
from biofw.storage.nested import replaced

MOST_BYTES = 50_000_000


def written_with_files(recipe: Recipe) -> tuple[Any, dict[str, Array]]:
    """Return a protocol as a file writes it, and the bytes of the files that it names.

    Only their names are kept, since a whole path would give away the user's folders. A file or a
    folder past the limit is data to cut folds from, and is left where it is.
    """
    names: dict[Path, str] = {}

    def renamed(value: Recipe | Path) -> Recipe | Path:
        if isinstance(value, Recipe):
            return Recipe(value.component, replaced(value.parameters, (Recipe, Path), renamed))
        taken = value.name in names.values()
        return Path(names.setdefault(value, f"{len(names)}-" * taken + value.name))

    portable, files = renamed(recipe), {}
    assert isinstance(portable, Recipe)
    for path, name in names.items():
        for file in _files_within_limit(path):
            files[(name / file.relative_to(path)).as_posix()] = np.fromfile(file, np.uint8)
    return portable.written(), files


def restored_protocol(written: Mapping[str, Any], files: Mapping[str, Array]) -> Protocol:
    """Undo `written_with_files`. The files last as long as the protocol."""
    holder = tempfile.TemporaryDirectory(prefix="biofw-protocol-")
    folder = Path(holder.name).resolve()
    try:
        for name, content in files.items():
            if not (file := (folder / name).resolve()).is_relative_to(folder):
                raise InputError(f"the file name '{name}' leads out of the result.")
            file.parent.mkdir(parents=True, exist_ok=True)
            content.tofile(file)
        protocol: Protocol = resolve("protocol", written, Place(unpacked=folder)).build()
    except BaseException:
        holder.cleanup()
        raise
    weakref.finalize(protocol, holder.cleanup)
    return protocol


def _files_within_limit(path: Path) -> list[Path]:
    files, size = [], 0
    for file in filter(Path.is_file, path.rglob("*") if path.is_dir() else [path]):
        files.append(file)
        if (size := size + file.stat().st_size) > MOST_BYTES:
            return []
    return sorted(files)
