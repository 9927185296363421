"""Read YAML as plain data that remembers where each value was written.

PyYAML parses, and the scalars are read here by YAML 1.2's rules, because by 1.1's `1e-3` is
text, `010` is 8, `no` is false and a repeated key wins silently.
"""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import yaml

from biofw.api import InputError
from biofw.components.place import Place

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000
MAX_CHARACTERS = 10_000_000
MAX_DEPTH = 50


_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")
_TOO_DEEP = f"the file nests deeper than the limit of {MAX_DEPTH} levels."
_UNTAGGED = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map")}


def read_yaml(file: Path) -> tuple[Any, Place]:
    """Return a file's content and the place of its top."""
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        node = yaml.compose(content, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_error(file, error)) from error
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode" and error.character:
            raise InputError(
                f"{file} has the control character U+{error.character:04X}. Remove it."
            ) from error
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{file} has a \\U escape or a %YAML version that is too large."
        ) from error
    except RecursionError as error:
        raise InputError(f"{file} nests deeper than the limit of {MAX_DEPTH} levels.") from error
    if node is None:
        raise InputError(f"{file} is empty.")
    top = Place(file)
    return plain_value(node, top), top


def _syntax_error(file: Path, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    problem = error.problem or "unreadable"
    if "'\\t'" in problem:
        return f"{file}, line {line}: YAML does not allow a tab here. Use spaces."
    if error.problem_mark and "\xa0" in (error.problem_mark.buffer or ""):
        problem += ". The file has no-break spaces, which YAML takes for letters: use plain ones"
    if error.context and error.context_mark:
        problem = f"{error.context} (line {error.context_mark.line + 1}), {problem}"
    return f"{file}, line {line}: this is not valid YAML: {problem}."


def plain_value(node: yaml.Node, place: Place) -> Any:
    """Return a node's content, once it is known that expanding its aliases is safe."""
    _size(node, place, {}, 0)
    return _expanded(node, place)


_Size = tuple[int, int]


def _size(node: yaml.Node, top: Place, known: dict[int, _Size | None], depth: int) -> _Size:
    """Count values and characters as if every alias were a copy, visiting each node once."""

    def fail(message: str) -> NoReturn:
        replace(top, lines={(): node.start_mark.line + 1}).fail(message)

    if isinstance(node, yaml.ScalarNode):
        return 1, len(node.value)
    if id(node) in known:
        return known[id(node)] or fail("a value cannot hold or merge itself. Remove the alias.")
    if depth > MAX_DEPTH:
        fail(_TOO_DEEP)
    known[id(node)] = None
    values, characters = 1, 0
    for entry in node.value:
        # A key is no value of its own, but its text counts.
        *keys, item = entry if isinstance(node, yaml.MappingNode) else [entry]
        its_values, its_characters = _size(item, top, known, depth + 1)
        values += its_values
        characters += its_characters + sum(_size(key, top, known, depth + 1)[1] for key in keys)
    for count, limit, unit in (
        (values, MAX_VALUES, "values"),
        (characters, MAX_CHARACTERS, "characters"),
    ):
        if count > limit:
            fail(f"with its aliases expanded, the file passes the limit of {limit:,} {unit}.")
    known[id(node)] = values, characters
    return values, characters


def _expanded(node: yaml.Node, place: Place) -> Any:
    place.lines.setdefault(place.location, node.start_mark.line + 1)
    if len(place.location) > MAX_DEPTH:
        place.fail(_TOO_DEEP)
    if node.tag not in _UNTAGGED:
        place.fail(f"the tag '{node.tag}' is not allowed: these files hold plain data only.")
    if isinstance(node, yaml.SequenceNode):
        return [_expanded(item, place / position) for position, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        entries = _entries(node, place, {})
        for key, (line, _) in entries.items():
            place.lines[(*place.location, key)] = line
        return {key: _expanded(item, place / key) for key, (_, item) in entries.items()}
    assert isinstance(node, yaml.ScalarNode)
    _check_text(node, place)
    place.texts[place.location] = node.value
    return node.value if node.style else _scalar(node.value)


def _check_text(node: yaml.ScalarNode, place: Place) -> None:
    if found := _UNWRITABLE.search(node.value):
        place.fail(
            f"an escape gives U+{ord(found[0]):04X}, which is no character. Type the character "
            "itself or, to keep a backslash, use single quotes."
        )


_Entries = dict[str, tuple[int, yaml.Node]]


def _entries(node: yaml.Node, place: Place, merged: dict[int, _Entries]) -> _Entries:
    """Return a mapping's keys with their lines and values, after any `<<` merge."""
    if id(node) in merged:
        return merged[id(node)]
    if not isinstance(node, yaml.MappingNode):
        place.fail("'<<' can only merge mappings.")
    if len(merged) > MAX_DEPTH:
        place.fail(f"a mapping merges more than the limit of {MAX_DEPTH} others.")
    merged[id(node)] = {}
    own: _Entries = {}
    for key, item in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"{place.file}, line {line}: a key must be a plain name.")
        _check_text(key, place)
        if key.value in own:
            raise InputError(
                f"{place.file}, line {line}: '{key.value}' is repeated "
                f"(first on line {own[key.value][0]}). Keep one."
            )
        own[key.value] = (line, item)
    inherited: _Entries = {}
    if "<<" in own:
        parents = own.pop("<<")[1]
        for parent in parents.value if isinstance(parents, yaml.SequenceNode) else [parents]:
            inherited = _entries(parent, place, merged) | inherited
    merged[id(node)] = entries = inherited | own
    return entries


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text
