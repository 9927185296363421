"""Protocol files and method files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from biofw.api import Comparator, InputError, Protocol
from biofw.components.place import Place
from biofw.components.recipe import Recipe, signature
from biofw.components.resolving import resolve, resolve_method
from biofw.components.validation import check_keys, mapping, validated
from biofw.data.selection import Selector
from biofw.engine.benchmark import Benchmark, Conditions
from biofw.engine.graph.degradation import Degradation
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.named import NamedMethod
from biofw.evaluation.names import kin_of
from biofw.messages import nearest
from biofw.results.fingerprint import BY_IDS
from biofw.results.rules import FIRST_VERSION
from biofw.results.sweep import Sweep
from biofw.settings.alternatives import check_sizes, in_words, variants
from biofw.settings.bundled import named_protocol, protocol_names
from biofw.settings.degrade import degradations
from biofw.settings.document import read_yaml

FORMAT = 1
_KEYS = (
    "format",
    "name",
    "version",
    "fingerprint",
    "description",
    "dataset",
    "train_on",
    "conditions",
    "protocol",
    "degrade",
    "by",
    "methods",
)
_METHOD_KEYS = ("published", "search")
_Name = Annotated[str, Field(min_length=1, max_length=200)]
_FINGERPRINT = re.compile(f"{BY_IDS}[0-9a-f]{{8,60}}|[0-9a-f]{{12,64}}")
_Entry = tuple[str, Any, Place]
"""A method's name, its settings as written, and where they are."""

MethodChoice = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class ProtocolFile(Benchmark):
    """A protocol file that has been read: a benchmark, and the methods listed for it.

    Its methods are resolved only when chosen, so a missing plugin costs only its own.
    """

    description: str
    listed: Mapping[str, Any]
    """Each method's settings as they were written, by name."""
    degradations: Mapping[str, Degradation]
    """Each level of its `degrade`, by a name such as 'sigma=2', which is '' without a sweep."""

    @property
    def levels(self) -> dict[str, "ProtocolFile"]:
        """The file at each of those levels. Without a sweep of them, it is the only one."""
        levels = self.degradations.items()
        return {name: replace(self, degradation=level) for name, level in levels} or {"": self}

    def methods(
        self, choices: Iterable[MethodChoice], data: str | os.PathLike[str] | None = None
    ) -> list[NamedMethod]:
        """Resolve some methods.

        Args:
            choices: Listed names, method files and `{name: method}` mappings. If none, all listed.
            data: The data folder, for components' fetched files. By default, `$BIOFW_DATA`.
        """
        protocol = self.protocol.build()
        unique = {choice if isinstance(choice, str) else id(choice): choice for choice in choices}
        entries = [
            (name, body, replace(place, data=data))
            for choice in unique.values() or self.listed
            for name, body, place in self._entries(choice)
        ]
        if not entries:
            self.place.fail(
                "the file lists no methods. Add one under 'methods', or use --features."
            )
        check_sizes((body, place) for _, body, place in entries)
        chosen = [method for entry in entries for method in _methods(*entry, protocol)]
        for name, count in Counter(method.name for method in chosen).items():
            if count > 1:
                raise InputError(f"two methods are named '{name}'. Rename one with 'name:'.")
        return chosen

    def _entries(self, choice: MethodChoice) -> list[_Entry]:
        if isinstance(choice, Mapping):
            return [(name, body, Place()) for name, body in choice.items()]
        if isinstance(choice, str) and choice in self.listed:
            return [(choice, self.listed[choice], self.place / "methods" / choice)]
        if os.path.isfile(choice):
            return [_method_file(Path(choice))]
        raise InputError(
            f"'{choice}' is neither a method of {self.name} nor a file. "
            f"{nearest(str(choice), self.listed)}"
        )


def read_protocol(source: str | os.PathLike[str] | Mapping[str, Any]) -> ProtocolFile:
    """Read a bundled or installed protocol by name, a file, or a mapping with a file's content."""
    content, place = (source, Place()) if isinstance(source, Mapping) else read_yaml(_find(source))
    content = mapping(content, "a protocol file", place)
    _check_format(content, place)
    if "dataset" not in content and content.keys() & signature(Chain).keys():
        place.fail("this is a method file. Run it with: biofw run PROTOCOL --method FILE")
    check_keys(content, _KEYS, "a protocol file", place)
    for key in ("dataset", "protocol"):
        if key not in content:
            place.fail(f"a protocol file needs the setting '{key}'.")
    description = content.get("description") or ""
    file = ProtocolFile(
        name=_name(content, place),
        description=validated(description, str, "'description'", place / "description").strip(),
        dataset=resolve("dataset", content["dataset"], place / "dataset"),
        train_on=resolve("dataset", content["train_on"], place / "train_on")
        if "train_on" in content
        else None,
        conditions=_conditions(content.get("conditions"), place / "conditions"),
        protocol=resolve("protocol", content["protocol"], place / "protocol"),
        by=validated(content.get("by") or [], list[str], "'by'", place / "by"),
        listed=mapping(content.get("methods"), "'methods'", place / "methods"),
        place=place,
        version=_version(content, place),
        fingerprints=_fingerprints(content.get("fingerprint"), place / "fingerprint"),
        protocol_settings=_settings_given(content["protocol"]),
        degradation=None,
        degradations={},
    )
    if "degrade" not in content:
        return file
    levels = degradations(content["degrade"], file.protocol.build(), place)
    return replace(file, degradation=next(iter(levels.values())), degradations=levels)


def identity_of(protocol: str) -> tuple[str, list[str], str | None]:
    """Return the name, fingerprints and version of a protocol file, which need not be here."""
    if protocol not in protocol_names() and not os.path.isfile(protocol):
        return protocol, [], None
    content, place = read_yaml(_find(protocol))
    content = mapping(content, "a protocol file", place)
    stated = _fingerprints(content.get("fingerprint"), place / "fingerprint")
    return _name(content, place), stated, _version(content, place)


def _version(content: Mapping[str, Any], place: Place) -> str:
    version = content.get("version", FIRST_VERSION)
    return str(validated(version, _Name, "'version'", place / "version"))


def _name(content: Mapping[str, Any], place: Place) -> str:
    name = content.get("name", place.file.stem if place.file else "unnamed")
    return str(validated(name, _Name, "'name'", place / "name"))


def _fingerprints(given: Any, place: Place) -> list[str]:
    stated: list[str] = validated([] if given is None else given, list[str], "'fingerprint'", place)
    for each in stated:
        if not _FINGERPRINT.fullmatch(each):
            place.fail(
                f"'{each}' is no fingerprint. Give at least the 12 characters that a run prints."
            )
    return stated


def _settings_given(component: Any) -> frozenset[str]:
    """Name the settings in a `{name: {setting: value}}` that has been resolved already."""
    settings = next(iter(component.values())) if isinstance(component, Mapping) else None
    return frozenset(settings if isinstance(settings, Mapping) else ())


def _find(source: str | os.PathLike[str]) -> Path:
    if isinstance(source, str) and source in protocol_names():
        return named_protocol(source)
    if os.path.isfile(source):
        return Path(source)
    raise InputError(
        f"'{source}' is neither an installed protocol nor a file. "
        f"{nearest(str(source), protocol_names())}"
    )


def _check_format(content: Mapping[str, Any], place: Place) -> None:
    version = validated(content.get("format", FORMAT), int, "'format'", place / "format")
    if version != FORMAT:
        (place / "format").fail(
            f"this biofw reads format {FORMAT}, not format {version}. Upgrade biofw."
        )


def _conditions(given: Any, place: Place) -> Conditions:
    return {
        str(name): {
            str(value): _selector(selector, f"the {name} '{value}'", place / name / value)
            for value, selector in mapping(values, f"the condition '{name}'", place / name).items()
        }
        for name, values in mapping(given, "'conditions'", place).items()
    }


def _selector(given: Any, label: str, place: Place) -> Selector:
    if not (selector := mapping(given, label, place)):
        place.fail(f"{label} must select its samples by their labels, as in {{image: [1, 2]}}.")
    checked: Selector = validated(selector, Selector, label, place)
    return checked


def _method_file(file: Path) -> _Entry:
    """Read a method file. Without a `name`, the method takes its file's or its folder's."""
    content, place = read_yaml(file)
    body = dict(mapping(content, "a method file", place))
    _check_format(body, place)
    body.pop("format", None)
    if len(body) == 1 and not body.keys() & {"name", *_METHOD_KEYS, *signature(Chain)}:
        # An entry copied from a protocol file, with its name as the only key.
        ((name, entry),) = body.items()
        if isinstance(entry, Mapping) and entry.keys() & signature(Chain).keys():
            return name, entry, place / name
    implied = file.absolute().parent.name if file.stem == "method" else file.stem
    name = validated(body.pop("name", implied), _Name, "'name'", place / "name")
    return name, body, place


def _methods(name: str, body: Any, place: Place, protocol: Protocol) -> list[NamedMethod]:
    """Return the method, or one for each value of its sweep."""
    if isinstance(body, Comparator):
        body = {"comparator": body}
    body = dict(mapping(body, f"the method '{name}'", place))
    check_keys(body, [*signature(Chain), *_METHOD_KEYS], f"the method '{name}'", place)
    published = _published(body.pop("published", None), place / "published", protocol)
    name, methods = validated(name, _Name, "a method's name", replace(place, texts={})), []
    for position, variant in enumerate(variants(body, "sweep", place)):
        if len(variant.choices) > 1:
            place.fail(f"a method may sweep one parameter, not {' and '.join(variant.choices)}.")
        sweep = next((Sweep(name, *choice, position) for choice in variant.choices.items()), None)
        if sweep and published:
            (place / "published").fail("a published figure is for one setting, not for a sweep.")
        full_name = f"{name}[{in_words(variant.choices)}]" if sweep else name
        recipe = _searching(variant.body, place, protocol)
        methods.append(NamedMethod(full_name, recipe, published, place, sweep))
    return methods


def _searching(body: dict[str, Any], place: Place, protocol: Protocol) -> Recipe:
    """Return a method's recipe, as a choice among candidates if any value is marked `search`."""
    options = mapping(body.pop("search", None), "'search'", place / "search")
    check_keys(options, ("metric", "folds"), "'search'", place / "search")
    found = variants(body, "search", place)
    if not found[0].choices:
        if options:
            (place / "search").fail("nothing is searched. Mark a value, as in {search: [1, 2]}.")
        return resolve_method(body, place)
    preferred = (metric.searched_by for name in protocol.metrics for metric in kin_of(name))
    settings = {
        "candidates": [resolve_method(variant.body, place).build() for variant in found],
        "labels": [in_words(variant.choices) for variant in found],
        "metric": next(filter(None, preferred), "accuracy"),
        **options,
    }
    return resolve_method(settings, place / "search")


def _published(value: Any, place: Place, protocol: Protocol) -> dict[str, Any]:
    figures = mapping(value, "'published'", place)
    check_keys(figures, [*protocol.metrics, "source"], "'published'", place)
    fraction = Annotated[float, Field(ge=0, le=1)]
    return {
        key: validated(figure, str, "'source'", place / key)
        if key == "source"
        else validated(figure, fraction, f"the published {key} is a fraction", place / key)
        for key, figure in figures.items()
    }
