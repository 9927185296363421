"""Find the files that a plugin's code names, since a library may open them out of Python's sight.

OpenCV, onnxruntime and HDF5 read their files in C. But the path comes from Python: it is written in
the source, held in a module's variable or an environment variable, or joined from a folder and a
name that are. To take a file for an input that is none costs at worst one more computation.
"""

import ast
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from biofw.components.imports import imports_of

VARIABLE = "$"
"""Starts the name of an input that is an environment variable."""

_FILE_NAME = re.compile(r"[^\0\n]{1,255}\.\w{1,12}")


@cache
def named_by(package: str) -> frozenset[str]:
    """Return the existing files that a package's code names, and the variables that it reads.

    The code includes the modules that it imports, other than libraries. It is read once a run.
    """
    names: set[str] = set()
    texts: set[str] = set()
    folders = {""}
    for module, source in imports_of(package).sources.items():
        tree = _parsed(source)
        for variable in _variables_read(tree):
            names.add(VARIABLE + variable)
            texts.add(os.environ.get(variable, ""))
        texts.update(_written_texts(tree), _held_texts(module))
        folders.update(map(str, source.parents[:2]))
    texts = {
        os.path.expanduser(text) for text in texts if 0 < len(text) < 4096 and "\0" not in text
    }
    folders |= {text for text in texts if os.path.isdir(text)}
    leaves = [text.lstrip("/") for text in texts if _FILE_NAME.fullmatch(text)]
    joined = (os.path.join(folder, leaf) for folder in folders for leaf in leaves)
    return frozenset(names | set(filter(os.path.isfile, [*texts, *joined])))


def _parsed(source: Path) -> ast.AST:
    with suppress(OSError, SyntaxError, ValueError):
        if source.suffix == ".py":
            return ast.parse(source.read_bytes())
    return ast.parse("")


def _written_texts(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def _held_texts(module: str) -> Iterator[str]:
    """Yield the texts and paths in an imported module's variables, and in those of its classes."""
    variables = dict(getattr(sys.modules.get(module), "__dict__", {}))
    values = [value for name, value in variables.items() if not name.startswith("__")]
    classes = [each for each in values if isinstance(each, type) and each.__module__ == module]
    for value in [*values, *(member for each in classes for member in vars(each).values())]:
        if isinstance(value, str | Path):
            yield str(value)


def _variables_read(tree: ast.AST) -> Iterator[str]:
    """Yield the names in `os.environ[...]`, `os.environ.get(...)` and `os.getenv(...)`."""
    for node in ast.walk(tree):
        match node:
            case (
                ast.Subscript(value=reader, slice=ast.Constant(value=str(name)))
                | ast.Call(func=reader, args=[ast.Constant(value=str(name)), *_])
            ) if ast.unparse(reader).endswith(("environ", "environ.get", "getenv")):
                yield name
