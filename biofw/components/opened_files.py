"""Note the files that a plugin opens by itself, so that no cached value outlives their content.

A cache key covers what can be known beforehand: source, imports and `Path` parameters. Weights at a
path in the code, or a module whose name is computed, show only when the plugin runs. So each cache
entry lists such files with their digests, and is computed again once one of them has changed.
What a library opens in C never shows, so the files that the code names are listed too.
"""

import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from biofw.components.imports import imports_of
from biofw.components.named_files import VARIABLE, named_by
from biofw.storage.hashing import file_digest

Opened = dict[str, dict[str, str | None]]
"""For each plugin package, each file's digest by its path as it was opened. None is no file."""

_NUMBA_CACHE = (".nbi", ".nbc")
_LARGEST_HASHED = 2**30
"""A larger file, such as a data set that a lab's module names, is known by its size and time."""

_packages: set[str] = set()
_opened: Opened = defaultdict(dict)
"""By this process, which may hold what it read for as long as it lives."""
_inherited: Opened = defaultdict(dict)
"""By whoever made the cache entries that this run has used."""
_no_input: set[Path] = set()
"""What plugins write, and the files and folders that keys cover already."""
_within_hook = threading.local()


def watch(packages: Iterable[str]) -> None:
    """Begin a run, and note from now on what the code of these packages opens."""
    _install_hook()
    _packages.update(packages)
    _inherited.clear()
    named_by.cache_clear()
    _digest_in_this_run.cache_clear()


def note_parameters(package: str, paths: Iterable[Path], texts: Iterable[str]) -> None:
    """Note the files that a component's parameters name, as it is built.

    Args:
        package: The package of its class.
        paths: Its `Path` parameters, which its cache key covers already.
        texts: Its strings. One that names a file counts as that file, which a library may open out
            of sight.
    """
    _no_input.update(map(Path.absolute, paths))
    for text in texts:
        if package in _packages and os.path.isfile(name := os.path.expanduser(text)):
            _note_unseen(package, name)


def opened_by(packages: Collection[str]) -> Opened:
    """Return the files that a value depends on, if these packages had a part in it."""
    every = {
        package: {**_inherited[package], **dict(_inputs_of(package))}
        for package in sorted(packages)
    }
    return {package: files for package, files in every.items() if files}


def unchanged(opened: Mapping[str, Mapping[str, str | None]]) -> bool:
    """Tell whether the files that a cache entry was made from still have the same content."""
    return all(
        _digest_in_this_run(name) == digest
        for files in opened.values()
        for name, digest in files.items()
    )


def inherit(opened: Mapping[str, Mapping[str, str | None]]) -> None:
    """Make what follows from a cached value depend on that value's files."""
    for package, files in opened.items():
        _inherited[package].update(files)


def _note_unseen(package: str, name: str) -> None:
    """Note an input that is read out of sight. If it has changed, either version may be in use."""
    digest = _digest_in_this_run(name)
    if _opened[package].setdefault(name, digest) != digest:
        _opened[package][name] = "changed while the process lived"


def _inputs_of(package: str) -> Iterator[tuple[str, str | None]]:
    for name in named_by(package):
        if not name.startswith(_not_the_users()):
            _note_unseen(package, name)
    for name, digest in list(_opened[package].items()):
        if name.startswith(VARIABLE):
            yield name, digest
            continue
        file = Path(name).absolute()
        covered = file in imports_of(package).sources.values()
        temporary = digest is not None and not file.exists()
        if not covered and not temporary and _no_input.isdisjoint([file, *file.parents]):
            yield name, digest


@cache
def _install_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    """Python calls this for all that it audits, so it returns at once for nearly everything."""
    if (event != "open" and event != "import") or getattr(_within_hook, "now", False):
        return
    path, flags = (arguments[0], arguments[2]) if event == "open" else (arguments[1], 0)
    if not isinstance(path, str | bytes | os.PathLike):
        return
    name = _source_of(os.fsdecode(path))
    if name.startswith(_not_the_users()) or name.endswith(_NUMBA_CACHE):
        return
    if not (packages := _callers(sys._getframe().f_back)):
        return
    _within_hook.now = True
    try:
        if flags & (os.O_WRONLY | os.O_RDWR):
            _no_input.add(Path(name).absolute())
        elif os.path.isfile(name) or not os.path.exists(name):
            digest = _digest(name)
            for package in packages:
                _opened[package][name] = digest
    finally:
        _within_hook.now = False


def _callers(frame: FrameType | None) -> set[str]:
    """Name the plugins on the stack since biofw's own code last ran."""
    packages = set()
    while frame and (package := str(frame.f_globals.get("__name__")).partition(".")[0]) != "biofw":
        packages.add(package)
        frame = frame.f_back
    return packages & _packages


def _source_of(name: str) -> str:
    """Return the source of a compiled module, which imports read in its place, or else `name`."""
    with suppress(ValueError, NotImplementedError):
        return importlib.util.source_from_cache(name) if name.endswith(".pyc") else name
    return name


@cache
def _not_the_users() -> tuple[str, ...]:
    installed = [
        sysconfig.get_path(each) for each in ("stdlib", "platstdlib", "purelib", "platlib")
    ]
    system = ["/dev", "/etc", "/proc", "/sys"]
    return tuple(each + os.sep for each in [*installed, site.getusersitepackages(), *system])


def _digest(name: str) -> str | None:
    if name.startswith(VARIABLE):
        value = os.environ.get(name.removeprefix(VARIABLE))
        return None if value is None else hashlib.sha256(os.fsencode(value)).hexdigest()
    try:
        status = os.stat(name)
        if status.st_size > _LARGEST_HASHED:
            return f"{status.st_size} bytes at {status.st_ctime_ns}"
        return _digest_of_version(name, status.st_ino, status.st_size, status.st_ctime_ns)
    except (OSError, ValueError):
        return None


@cache
def _digest_of_version(name: str, *version: int) -> str:
    """Hash a file once, however often a plugin opens it."""
    return file_digest(Path(name))


_digest_in_this_run = cache(_digest)
