"""A digest of the files and the code that a method is made of, which its settings only name.

Results are seeds of one method only if this is equal. Unlike a cache key it leaves out the versions
of Python and of other libraries, so that the seeds may come from several machines.
"""

import inspect
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import biofw
from biofw.components.held import Held
from biofw.components.imports import library_of
from biofw.components.recipe import Recipe, as_json
from biofw.components.versions import distributions_of
from biofw.engine.cache.keys import code_of, path_key
from biofw.storage.hashing import key

_ADDRESS = re.compile(r" at 0x[0-9A-Fa-f]+")


def origin_of(method: Recipe) -> str:
    """Return a digest of a method's parts: their source, and the content of the files they name."""
    return key(biofw.__version__, _described(method)).digest


def _described(value: Any) -> Any:
    """Return a parameter as keys, arrays and JSON values that are the same in every process."""
    if isinstance(value, Recipe):
        return [list(map(_code, value.classes)), _described(value.parameters)]
    if isinstance(value, Held):
        return value.content
    if isinstance(value, Mapping):
        return [[str(name), _described(value[name])] for name in sorted(value, key=str)]
    if isinstance(value, list | tuple):
        return list(map(_described, value))
    if isinstance(value, Path):
        return path_key(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value
    if inspect.isroutine(value) or inspect.isclass(value):
        return _source(value)
    if (written := as_json(value)) == f"<{type(value).__name__}>":
        return [_source(type(value)), _ADDRESS.sub("", repr(value))]
    return written


def _code(component: type) -> list[str]:
    """An installed plugin counts by its whole package, and a script's class by its own lines."""
    if not distributions_of(component):
        return list(map(_source, component.__mro__))
    return [digest for name, digest in code_of(component).items() if name.startswith("source of")]


def _source(code: Any) -> str:
    """Return the lines of a class or a function. A library's counts by its name alone."""
    package = str(getattr(code, "__module__", "")).partition(".")[0]
    spec = getattr(sys.modules.get(package), "__spec__", None)
    if package not in {"biofw", *sys.stdlib_module_names} and not (spec and library_of(spec)):
        with suppress(OSError, TypeError, SyntaxError):  # Python may not have kept the lines.
            return inspect.getsource(code)
    return str(getattr(code, "__qualname__", ""))
