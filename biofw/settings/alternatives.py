"""`{search: [...]}` and `{sweep: [...]}`, which may stand for any value within a method."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import truediv
from typing import Any

from biofw.api import Component
from biofw.components.adapters.estimators import is_estimator
from biofw.components.adapters.network import Network, name_of
from biofw.components.place import Location, Place
from biofw.components.recipe import Recipe, as_json
from biofw.storage.nested import replaced

MAX_VARIANTS = 500
"""The most values of one sweep, and the most combinations of one search."""
MAX_TOTAL = 10_000
MAX_TOTAL_VALUES = 1_000_000
"""The most combinations of all chosen methods together, and the most values in them."""

_WORDS = ("sweep", "search")
_COUNTLESS = 10**12


@dataclass(frozen=True)
class Variant:
    """A method with one of each marked list's values, which `choices` gives by parameter."""

    body: Any
    choices: dict[str, Any]


def check_sizes(methods: Iterable[tuple[Any, Place]]) -> None:
    """Refuse methods whose sweeps and searches are too large, by counting and not by listing."""
    total = values = 0
    for body, place in methods:
        counts = [combinations(body, word) for word in _WORDS]
        for word, count in zip(_WORDS, counts, strict=True):
            if count > MAX_VARIANTS:
                shown = f"{count:,}" + " or more" * (count == _COUNTLESS)
                place.fail(
                    f"this {word} has {shown} combinations, and the limit is {MAX_VARIANTS}."
                )
        total += math.prod(counts)
        values += math.prod(counts) * _values(body)
        for count, limit, unit in (
            (total, MAX_TOTAL, "combinations"),
            (values, MAX_TOTAL_VALUES, "values"),
        ):
            if count > limit:
                place.fail(
                    f"with their sweeps and searches, the methods up to this one have {count:,} "
                    f"{unit}, and the limit is {limit:,}. Try fewer values, or run fewer methods "
                    "at once."
                )


def combinations(value: Any, word: str) -> int:
    """Count a sweep's variants, or those of the largest search among them."""
    if options := _options(value, word):
        return min(sum(combinations(option, word) for option in options), _COUNTLESS)
    if options := _options(value, "sweep"):
        return max(combinations(option, word) for option in options)
    count = 1
    for _, item in _items(value):
        count = min(count * combinations(item, word), _COUNTLESS)
    return count


def variants(body: Any, word: str, place: Place) -> list[Variant]:
    """Return every combination of the values marked with a word. With no mark there is one.

    `check_sizes` comes first.
    """
    marked = dict(_marks(body, word, place, ()))
    if not marked:
        return [Variant(body, {})]
    names, found = _names(list(marked)), []
    labels = product(*map(_labels, marked.values()))
    for values, written in zip(product(*marked.values()), labels, strict=True):
        choices = dict(zip(names, written, strict=True))
        chosen = _with_values(body, dict(zip(marked, values, strict=True)), ())
        # A value that is a whole component may hold marks of its own.
        found += [
            Variant(inner.body, choices | inner.choices) for inner in variants(chosen, word, place)
        ]
    return found


def in_words(choices: Mapping[str, Any]) -> str:
    """Return a variant's choices as they appear in a method's name, such as 'cell=8, grey=true'."""
    return ", ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in choices.items()
    )


def _is_mark(value: Any, word: str) -> bool:
    return (
        isinstance(value, Mapping)
        and list(value) == [word]
        and not isinstance(value[word], Mapping)
    )


def _options(value: Any, word: str) -> Sequence[Any]:
    """Return a valid mark's values, and nothing for anything else."""
    return value[word] if _is_mark(value, word) and isinstance(value[word], list | tuple) else ()


def _items(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        return value.items()
    return enumerate(value) if isinstance(value, list | tuple) else ()


def _values(value: Any) -> int:
    """Count the values in the largest variant. A long text counts as several."""
    if options := _options(value, "sweep") or _options(value, "search"):
        return max(map(_values, options))
    if isinstance(value, str):
        return 1 + len(value) // 100
    return 1 + sum(len(str(step)) // 100 + _values(item) for step, item in _items(value))


def _marks(
    value: Any, word: str, top: Place, location: Location
) -> Iterator[tuple[Location, list[Any]]]:
    """Yield the location and the values of each outermost mark within a value."""
    if location and _is_mark(value, word):
        place, values = reduce(truediv, location, top), value[word]
        if not isinstance(values, list | tuple) or not values:
            place.fail(f"a {word} needs a list of values, as in {{{word}: [1, 2, 4]}}.")
        if len({id(each) if _is_live(each) else repr(each) for each in values}) < len(values):
            place.fail(f"this {word} has one value twice.")
        yield location, list(values)
    else:
        for step, item in _items(value):
            yield from _marks(item, word, top, (*location, step))


def _with_values(value: Any, chosen: Mapping[Location, Any], location: Location) -> Any:
    if location in chosen:
        return chosen[location]
    if isinstance(value, Mapping):
        return {step: _with_values(item, chosen, (*location, step)) for step, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_values(item, chosen, (*location, step)) for step, item in enumerate(value)]
    return value


def _names(locations: list[Location]) -> list[str]:
    """Name each parameter by the shortest end of its location that tells it from the others."""
    ends = Counter(steps[start:] for steps in locations for start in range(len(steps)))

    def name(location: Location) -> str:
        for length in range(1, len(location) + 1):
            end = location[-length:]
            if isinstance(end[0], str) and ends[end] == 1:
                return ".".join(map(str, end))
        return ".".join(map(str, location))

    return list(map(name, locations))


def _labels(values: Sequence[Any]) -> list[Any]:
    """Return a mark's values as a name shows them. Those that look alike get their position."""
    labels = list(map(_plain, values))
    counts = Counter(map(repr, labels))
    return [
        f"{label} #{position}" if counts[repr(label)] > 1 and _is_live(value) else label
        for position, (value, label) in enumerate(zip(values, labels, strict=True), 1)
    ]


def _plain(value: Any) -> Any:
    if is_estimator(value):
        return " ".join(repr(value).split())
    if _is_live(value):
        return name_of(value.model if isinstance(value, Network) else value)
    return as_json(replaced(value, Component, Recipe.of))


def _is_live(value: Any) -> bool:
    """Tell whether a value is a network or an estimator, whose weights no text shows."""
    if isinstance(value, Component):
        return isinstance(value, Network)
    return callable(value) or is_estimator(value)
