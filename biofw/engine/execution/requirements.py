"""What another machine must share with this one to give this run's scores."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from biofw.api import InputError
from biofw.components.recipe import Recipe
from biofw.engine.cache.keys import code_of, engine_code, path_key
from biofw.engine.cache.store import Disk
from biofw.engine.execution.workers import warm_up
from biofw.engine.graph.chunks import Chunk
from biofw.messages import cause
from biofw.numerics.mapped import Mapped, StoredArray
from biofw.storage.hashing import file_digest
from biofw.storage.nested import found

_SAME = "Install the same on every machine."
_SEE = "Every worker must see it at the same path."


@dataclass(frozen=True)
class Requirements:
    """The code, the files and the folders that a worker on another machine must have as here."""

    engine: Mapping[str, str]
    classes: Mapping[str, Mapping[str, str]]
    """The code of each class that a worker imports, by `module:Class`."""
    named_files: Mapping[Path, str]
    images: Mapping[Path, str]
    """One image of each chunk. Every other is compared with its digest when it is read."""
    features: Mapping[StoredArray, Mapped]
    """A row of each file of embeddings. Reading it shows whether the file is the same."""
    scratch: Path
    working_folder: Path

    @classmethod
    def of(cls, methods: Sequence[Recipe], chunks: Sequence[Chunk], disk: Disk) -> "Requirements":
        """Return what it takes to run some methods on some samples, with a run's cache."""
        recipes = [each for method in methods for each in _family(method)]
        # A class from a script or a notebook is sent along, and its bases are not.
        used = {component for recipe in recipes for component in recipe.classes}
        classes = {base for component in used for base in component.__mro__ if _imported(base)}
        paths = {path for each in recipes for path in found(dict(each.parameters), Path)}
        return cls(
            engine_code(),
            dict(sorted((f"{c.__module__}:{c.__qualname__}", code_of(c)) for c in classes)),
            {path: path_key(path).digest for path in paths},
            {
                file: file_digest(file)
                for each in chunks
                if (file := each.samples.column("file")[0])
            },
            {
                mapped.stored: mapped[:1]
                for chunk in chunks
                for each in (chunk, *chunk.supplied.values())
                if (mapped := each.samples.mapped)
            },
            disk.scratch,
            Path.cwd(),
        )

    def check(self) -> None:
        """Raise, in a worker's process, the first way in which it falls short."""
        with suppress(OSError):  # It matters only if a path is relative, which shows below.
            os.chdir(self.working_folder)
        _compare(self.engine, engine_code())
        warm_up()
        for target, code in self.classes.items():
            try:
                component = resolve_name(target)
            except (Exception, SystemExit) as error:
                raise InputError(f"it cannot load {target} ({cause(error)}). {_SAME}") from error
            _compare(code, code_of(component))
        try:
            tempfile.TemporaryFile(dir=self.scratch).close()
        except OSError as error:
            raise InputError(
                f"it cannot write to this run's folder in the cache, {self.scratch}: "
                f"{error.strerror}. Set BIOFW_CACHE to a folder that every machine shares."
            ) from error
        for digest_of, files in (
            (lambda path: path_key(path).digest, self.named_files),
            (file_digest, self.images),
        ):
            for path, digest in files.items():
                if not os.access(path, os.R_OK):
                    raise InputError(f"it cannot read {path}. {_SEE}")
                if digest_of(path) != digest:
                    raise InputError(f"its {path} has other content than the one here.")
        for row in self.features.values():
            try:
                row.read()
            except InputError as error:
                raise InputError(f"it cannot read the same {row.stored.file}. {_SEE}") from error


def _compare(here: Mapping[str, str], there: Mapping[str, str]) -> None:
    for name, expected in here.items():
        if name.startswith("source") and there.get(name) != expected:
            raise InputError(f"its {name} differs from the one here. {_SAME}")
        if there.get(name) != expected:
            has = f"{name} {there[name]}" if name in there else f"no {name}"
            raise InputError(f"it has {has}, and this machine has {expected}. {_SAME}")
    for name in there.keys() - here.keys():
        raise InputError(f"it has {name} {there[name]}, and this machine has none. {_SAME}")


def _family(recipe: Recipe) -> Iterator[Recipe]:
    yield recipe
    for child in found(dict(recipe.parameters), Recipe):
        yield from _family(child)


def _imported(component: type) -> bool:
    package = component.__module__.partition(".")[0]
    if package in ("biofw", "__main__", *sys.stdlib_module_names):
        return False
    return component.__module__ in sys.modules and "<locals>" not in component.__qualname__
