"""Find the code that a plugin imports, by reading its source and running none of it.

Reading finds an import inside a function before that function has run, and gives the same answer
in every process, whatever else each has imported.
"""

import ast
import importlib.util
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Literal

LARGEST_PROJECT = 1000
"""A distribution with more files counts as a library, wherever it was installed from."""


@dataclass(frozen=True)
class Imports:
    """The code that a package depends on."""

    sources: Mapping[str, Path]
    """The file of each module that can change with no new version, such as a lab's own helper."""
    versions: Mapping[str, str]
    """The version of each library."""


@cache
def imports_of(package: str) -> Imports:
    """Return a package's modules and all that they import, apart from Python and biofw."""
    sources: dict[str, Path] = {}
    versions: dict[str, str] = {}
    waiting, seen = list(_modules_in(package)), set[str]()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        top = name.partition(".")[0]
        if top in ("biofw", "__main__", *sys.stdlib_module_names) or not (spec := _spec(top)):
            continue
        if top != package and (owners := library_of(spec)):
            versions |= owners
            continue
        waiting.append(name.rpartition(".")[0] or name)  # Importing a module runs its parents.
        if (spec := _spec(name)) and spec.has_location and spec.origin:
            sources[name] = file = Path(spec.origin)
            waiting += _named_in(file, name if _is_package(spec) else name.rpartition(".")[0])
    return Imports(dict(sorted(sources.items())), dict(sorted(versions.items())))


def library_of(spec: ModuleSpec) -> dict[str, str]:
    """Return the names and versions of the libraries that installed a top-level module, if any."""
    places = map(Path, spec.submodule_search_locations or [spec.origin or ""])
    installed = _libraries()
    owners = [owner for place in places for owner in installed.get(place, ())]
    return {field_of(owner, "Name").lower(): field_of(owner, "Version") for owner in owners}


@cache
def field_of(distribution: metadata.Distribution, field: Literal["Name", "Version"]) -> str:
    """Return a field from the head of the metadata, without parsing the licences and the README."""
    line = re.search(rf"^{field}: *(\S+)$", distribution.read_text("METADATA") or "", re.MULTILINE)
    return line[1] if line else distribution.metadata[field]


def forget_imports() -> None:
    """Read the sources afresh, as each run must."""
    imports_of.cache_clear()
    _spec.cache_clear()


@cache
def _libraries() -> dict[Path, list[metadata.Distribution]]:
    """Map each top-level file or folder that came from a package index to its distributions.

    What was installed from a folder or a repository keeps its version through every change.
    """
    owners: dict[Path, list[metadata.Distribution]] = {}
    for distribution in metadata.distributions():
        names = re.findall(r"^[^/,\n]+", distribution.read_text("RECORD") or "", re.MULTILINE)
        if len(names) > LARGEST_PROJECT or not distribution.read_text("direct_url.json"):
            for name in set(names):
                owners.setdefault(Path(str(distribution.locate_file(name))), []).append(
                    distribution
                )
    return owners


def _modules_in(package: str) -> Iterator[str]:
    yield package
    spec = _spec(package)
    for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
        for file in folder.rglob("*.py"):
            parts = file.relative_to(folder).with_suffix("").parts
            yield ".".join([package, *parts]).removesuffix(".__init__")


@cache
def _spec(name: str) -> ModuleSpec | None:
    """Find a module without importing it or its parents."""
    parent, _, last = name.rpartition(".")
    if parent:
        above = _spec(parent)
        folders = list((above and above.submodule_search_locations) or ())
        return PathFinder.find_spec(last, folders) if folders else None
    try:
        return importlib.util.find_spec(name) if name else None
    except (ImportError, ValueError):  # A module that was made in memory has no file.
        return None


def _is_package(spec: ModuleSpec) -> bool:
    return spec.submodule_search_locations is not None


def _named_in(file: Path, package: str) -> Iterator[str]:
    """Yield each name in a file's imports that may be a module. `package` is the one it is in."""
    try:
        tree = ast.parse(file.read_bytes() if file.suffix == ".py" else "")
    except (OSError, SyntaxError, ValueError):  # If it is ever imported, that will say why.
        return
    for node in ast.walk(tree):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                start = package.rsplit(".", level - 1)[0] if level else ""
                base = ".".join(filter(None, [start, module]))
                yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(
                func=ast.Attribute(attr="import_module")
                | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield package + name if name.startswith(".") else name
