"""A component's class and parameters, from which fresh instances are built."""

import copy
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from biofw.api import KINDS, Component, Dataset, InputError
from biofw.components.held import Held
from biofw.components.opened_files import note_parameters
from biofw.registry import registry
from biofw.storage.nested import found, replaced

_signature: Callable[[type], inspect.Signature] = cache(inspect.signature)


@dataclass(frozen=True, eq=False)
class Recipe:
    """A component's class and parameters: all that is needed to build a fresh instance of it.

    Args:
        component: The class.
        parameters: Every parameter, defaults included. A nested component is a recipe too.
    """

    component: type[Component]
    parameters: Mapping[str, Any]

    @classmethod
    def of(cls, instance: Component) -> "Recipe":
        """Return the recipe of an instance, without anything that it has learned."""
        nested = replaced(parameters_of(instance), Component, cls.of)
        return cls(type(instance), nested)

    def build(self) -> Any:
        """Return a new instance, which shares no parameter with any other."""
        arguments = replaced(self._cloned_parameters(), Recipe, Recipe.build)
        package = self.component.__module__.partition(".")[0]
        note_parameters(package, found(arguments, Path), found(arguments, str))
        instance = self.component(**arguments)
        for name, kept in parameters_of(instance).items():
            if kept is not arguments[name] and not _equal(kept, arguments[name]):
                raise InputError(
                    f"{label(instance)} changes its parameter '{name}' in its constructor. "
                    f"Keep it as given in self.{name}, and derived values under other names."
                )
        return instance

    @property
    def classes(self) -> list[type]:
        """Its class, and those of the plugins that it calls by name, as a search does a metric."""
        return [self.component, *self.component.classes_named_in(self.parameters)]

    def written(self) -> Any:
        """Return the recipe as a protocol file would write it, in JSON values."""
        parameters = as_json(self.parameters)
        if self.component.kind not in KINDS:
            return parameters
        return {registry().name_of(self.component): parameters}

    def _cloned_parameters(self) -> Mapping[str, Any]:
        """Copy the parameters, since `fit` may change one that is an object, such as an estimator.

        A dataset learns nothing, and its parameters may be all of its samples.
        """
        if issubclass(self.component, Dataset):
            return self.parameters
        # deepcopy takes what is in its memo for copied already.
        memo = {id(each): each for each in found(self.parameters, (Recipe, Path, ModuleType))}
        memo |= markers(self.parameters.values())
        try:
            return copy.deepcopy(self.parameters, memo)
        except Exception as error:
            raise InputError(
                f"each fold needs its own copy of the parameters of {self.component.__name__}, and "
                f"they cannot be copied ({error}). Give it plain parameters, such as the path of a "
                "model in place of the model."
            ) from error


def markers(values: Iterable[Any]) -> dict[int, Any]:
    """Return a memo for `deepcopy` that keeps each `UNSET = object()`, which `is` must know."""
    return {id(value): value for value in values if type(value) is object}


def signature(component: type) -> Mapping[str, inspect.Parameter]:
    """Return the parameters of a class's constructor, by name."""
    return _signature(component).parameters


def parameters_of(instance: Component) -> dict[str, Any]:
    """Return an instance's parameters, which it must keep under the constructor's names."""
    for name in signature(type(instance)):
        if not hasattr(instance, name):
            raise InputError(f"{label(instance)} must keep its parameter '{name}' in self.{name}.")
    return {name: getattr(instance, name) for name in signature(type(instance))}


def children(instance: Component) -> list[Component]:
    """Return the components among an instance's parameters, in their order."""
    return list(found(parameters_of(instance), Component))


def family(instance: Component) -> Iterator[Component]:
    """Yield an instance and every component nested in it."""
    yield instance
    for child in children(instance):
        yield from family(child)


def label(instance: Component) -> str:
    """Name a component for a message, as in "the kernel 'chi2'"."""
    return f"the {instance.kind} '{registry().name_of(type(instance))}'"


def as_json(value: Any) -> Any:
    """Return a parameter's value as JSON values."""
    if isinstance(value, Recipe):
        return value.written()
    if isinstance(value, Held):
        return value.written
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(as_json, value), key=repr)
    if isinstance(value, Enum):
        return as_json(value.value)
    if isinstance(value, Path):
        # Results are shared, and a whole path would give away the user's folders.
        return value.name
    if isinstance(value, float) and value - value != 0:
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, date | time | timedelta | Decimal | re.Pattern | BaseModel):
        return as_json(to_jsonable_python(value))
    return f"<{type(value).__name__}>"


def _equal(first: Any, second: Any) -> bool:
    return type(first) is type(second) and (first == second) is True
