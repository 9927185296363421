"""Find the files that a plugin's code names, since a library may open them out of Python's sight.

OpenCV, onnxruntime and HDF5 read their files in C. But the path comes from Python: it is written in
the source, held in a module's variable or an environment variable, or joined from folders and a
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
_VARIABLE_NAME = re.compile(r"(?:^(?=\w+$)|\$\{?)([A-Za-z]\w*)")
"""A text that is one word, or a word after a dollar sign."""
_DEEPEST = 3
"""How many folders' names the code may join to a folder that it has."""


@cache
def named_by(package: str) -> frozenset[str]:
    """Return the existing files that a package's code names, and the variables that it reads.

    The code includes the modules that it imports, other than libraries. It is read once a run.
    """
    texts: set[str] = set()
    variables: set[str] = set()
    folders, reads_any = {"", os.path.expanduser("~")}, False
    for module, source in imports_of(package).sources.items():
        tree = _parsed(source)
        texts.update(own := {*_written_texts(tree), *_held_texts(module)})
        folders.update(map(str, source.parents[:2]))
        if _reads_variables(tree):  # A name may reach `os.environ` through a constant or a call.
            reads_any = True
            variables.update(name for text in own for name in _VARIABLE_NAME.findall(text))
    if reads_any:  # A helper in another module may be given the name.
        variables.update(text for text in texts if text.isidentifier() and text.isupper())
    texts.update(os.environ.get(name, "") for name in variables)
    texts = {
        os.path.expanduser(os.path.expandvars(text))
        for text in texts
        if 0 < len(text) < 4096 and "\0" not in text
    }
    return frozenset({VARIABLE + name for name in variables} | _files_among(texts, folders))


def _files_among(texts: set[str], folders: set[str]) -> set[str]:
    """Return the files that texts name, alone or joined to each other and to some folders."""
    parts = {part for text in texts for part in text.split("/")}
    found = folders = folders | set(filter(os.path.isdir, texts))
    for _ in range(_DEEPEST):
        found = {name for folder in found for name in _folders_in(folder, parts)} - folders
        folders = folders | found
    leaves = [text.lstrip("/") for text in texts if _FILE_NAME.fullmatch(text)]
    joined = (os.path.join(folder, leaf) for folder in folders for leaf in leaves)
    return set(filter(os.path.isfile, [*texts, *joined]))


def _folders_in(folder: str, names: set[str]) -> list[str]:
    with suppress(OSError):
        inside = (os.path.join(folder, name) for name in names & {*os.listdir(folder or ".")})
        return list(filter(os.path.isdir, inside))
    return []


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


def _reads_variables(tree: ast.AST) -> bool:
    names = (getattr(node, "attr", None) or getattr(node, "id", None) for node in ast.walk(tree))
    return not {"environ", "getenv", "expandvars"}.isdisjoint(names)
