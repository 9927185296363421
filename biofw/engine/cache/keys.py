"""Cache keys: a SHA-256 of everything that determines a value, and of nothing else."""

import hashlib
import inspect
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

import biofw
from biofw.api import Component, InputError
from biofw.components import opened_files
from biofw.components.imports import forget_imports, imports_of, library_of
from biofw.components.lifecycle import forget_loaded
from biofw.components.recipe import Recipe
from biofw.components.versions import distributions_of, library_versions, plugin_packages
from biofw.storage.hashing import Key, file_digest, key
from biofw.storage.nested import replaced
from biofw.storage.npz import NotPlainError

_NO_PART = {"cli", "models", "reports", "scores", "starter", "testing", "__pycache__"}
"""The folders of biofw whose code cannot change a cached value. Any new one counts until listed."""

_recipe_keys: WeakKeyDictionary[Recipe, Key] = WeakKeyDictionary()
"""A recipe may hold a fold's copy of a large model, which must not be kept for its key."""

LARGE_FILE = 32e6
"""The bytes from which a worker takes a file's digest from the main process, if it is unchanged."""
large_files: dict[tuple[Path | int, ...], str] = {}
"""The digests of the large files that this run has read, by their paths, sizes and times."""


def recipe_key(recipe: Recipe) -> Key:
    """Return a key for a component's source, imports, parameters, named files and nested parts."""
    if recipe not in _recipe_keys:
        _recipe_keys[recipe] = _recipe_key(recipe)
    return _recipe_keys[recipe]


def _recipe_key(recipe: Recipe) -> Key:
    parameters = replaced(dict(recipe.parameters), Recipe, recipe_key)
    parameters = replaced(parameters, Path, path_key)
    try:
        return key(*map(_class_key, recipe.classes), parameters)
    except NotPlainError:
        return _transient(recipe, recipe.component)


def forget_sources() -> None:
    """Look at the source files and the named files afresh, as each run must."""
    _recipe_keys.clear()
    large_files.clear()
    for remembered in (_class_key, _package_key, path_key):
        remembered.cache_clear()
    forget_imports()
    forget_loaded()
    watch_plugins()


def watch_plugins() -> None:
    """Note the files that installed plugins open. Some do so as soon as they are imported."""
    opened_files.watch(plugin_packages())


@cache
def engine_key() -> Key:
    """Return a key for biofw's own code and the versions of its libraries."""
    parts = sorted(Path(biofw.__file__).parent.iterdir())
    code = [part for part in parts if part.is_dir() or part.suffix == ".py"]
    sources = _source_key([part for part in code if part.name not in _NO_PART])
    return key(sources, library_versions(["biofw"]))


def code_of(component: type) -> dict[str, str]:
    """Name the versions and source that a class's keys cover, for two machines to compare."""
    code = library_versions(distributions_of(component)) | _program_keys(component)
    for package in _packages_of(component):
        code |= imports_of(package).versions
        code[f"source of {package}"] = _package_key(package).digest
    return code


def engine_code() -> dict[str, str]:
    """Return what `code_of` does, for biofw itself."""
    return {**library_versions(["biofw"]), "source of biofw": engine_key().digest}


@cache
def _class_key(component: type) -> Key:
    package = component.__module__.partition(".")[0]
    if package == "biofw":
        return key(component.__qualname__, engine_key())
    if package not in plugin_packages() or "<locals>" in component.__qualname__:
        # It may close over anything in a script or a notebook, which no source file would show.
        return _transient(component, component)
    packages = _packages_of(component)
    sources = [(_package_key(each), dict(imports_of(each).versions)) for each in packages]
    versions = library_versions(distributions_of(component))
    code = sources, versions, _program_keys(component), engine_key()
    whole = key(component.__module__, component.__qualname__, *code)
    return replace(whole, plugins=frozenset(packages))


def _program_keys(component: type) -> dict[str, str]:
    files = component.program_files() if issubclass(component, Component) else []
    return {f"program {n}, {file.name}": path_key(file).digest for n, file in enumerate(files, 1)}


def _packages_of(component: type) -> list[str]:
    """Name the packages of a class and of its bases. A library among them counts by its version."""
    packages = {base.__module__.partition(".")[0] for base in component.__mro__}
    return [
        package
        for package in sorted(packages - {"biofw", "__main__", *sys.stdlib_module_names})
        if package in plugin_packages()
        or not ((spec := sys.modules[package].__spec__) and library_of(spec))
    ]


@cache
def _package_key(package: str) -> Key:
    """Cover every file of a package, and the source of what it imports from outside libraries."""
    module = sys.modules[package]
    paths = getattr(module, "__path__", None) or [inspect.getfile(module)]
    return _source_key([*map(Path, paths), *imports_of(package).sources.values()])


def _source_key(paths: list[Path]) -> Key:
    """Return a key for source files, which is not lasting if one was edited since biofw's import.

    The code that runs may then still be the old, so nothing that it makes may be kept.
    """
    changes = (file.stat().st_mtime for path in paths for file in _files(path))
    edited = any(biofw._IMPORTED_AT < change <= time.time() for change in changes)
    return Key(key([_files_key(path) for path in paths]).digest, lasting=not edited)


@cache
def path_key(path: Path) -> Key:
    """Return a key for the content of a file, or of all files in a folder, read once a run."""
    return _files_key(path)


def _files_key(path: Path) -> Key:
    return key(sorted((file.relative_to(path).as_posix(), _digest(file)) for file in _files(path)))


def _digest(file: Path) -> str:
    if (status := file.stat()).st_size < LARGE_FILE:
        return file_digest(file)
    state = file, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if state not in large_files:
        large_files[state] = file_digest(file)
    return large_files[state]


def _files(path: Path) -> list[Path]:
    within = (file for file in path.rglob("*") if "__pycache__" not in file.relative_to(path).parts)
    return [file for file in (path, *within) if file.is_file()]


def _transient(value: Any, component: type) -> Key:
    """Return a key that holds for this run only, from a value's pickle."""
    try:
        return Key(hashlib.sha256(cloudpickle.dumps(value)).hexdigest(), lasting=False)
    except Exception as error:
        raise InputError(
            f"{component.__name__} cannot be copied to a worker ({error}). "
            "Give it plain parameters, such as the path of a model in place of the model."
        ) from error
