"""Turn `name` or `{name: {parameter: value}}` into a recipe, guided by constructors' type hints."""

import inspect
import os
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any

from biofw.api import Component, Download, InputError, Method
from biofw.components.adapters.adapting import adapted
from biofw.components.adapters.network import Network
from biofw.components.calls import blaming
from biofw.components.lifecycle import DECLARATIONS
from biofw.components.place import Place
from biofw.components.recipe import Recipe, signature
from biofw.components.validation import check_keys, mapping, validated
from biofw.data.data_folder import fetched_file
from biofw.messages import cause
from biofw.registry import registry
from biofw.storage.nested import replaced

_METHOD_CLASSES: dict[str | None, tuple[type[Method], str]] = {}


def resolve(kind: str, value: Any, place: Place) -> Recipe:
    """Return the recipe of one component, as a user gives it.

    Args:
        kind: The kind that it must be, such as "kernel".
        value: An installed component's name, `{name: {parameter: value}}`, or an instance.
            From Python, it may also be another library's object, for which there is an adapter.
        place: Where that was written.
    """
    value = adapted(kind, value)
    if isinstance(value, Component):
        if value.kind != kind:
            place.fail(f"{type(value).__name__} is a {value.kind}, where a {kind} is needed.")
        return _recipe_of(value, place)
    if isinstance(value, str):
        name, given = value, None
    elif isinstance(value, Mapping) and len(value) == 1:
        ((name, given),) = value.items()
        if not isinstance(name, str):
            written = getattr(name, "__name__", name)
            place.fail(
                f"the key {written} names no {kind}. Give an installed one's name, as text. "
                "In Python, give an instance of your own class, with its parameters as arguments."
            )
        place /= name
    else:
        example = "{name: {parameter: value}}"
        hint = " Indent the parameters under the name." if isinstance(value, Mapping) else ""
        place.fail(f"give one {kind}, as a name or as {example}.{hint}")
    try:
        component = registry().load(kind, name)
    except InputError as error:
        place.fail(str(error))
    return configure(component, given, f"the {kind} '{name}'", place)


def resolve_method(value: Any, place: Place) -> Recipe:
    """Return the recipe of a whole method, from its settings as a protocol file writes them."""
    keys = value.keys() if isinstance(value, Mapping) else ()
    component, label = _METHOD_CLASSES[next((key for key in keys if key in _METHOD_CLASSES), None)]
    return configure(component, value, label, place)


def register_method_class(component: type[Method], label: str, key: str | None = None) -> None:
    """Let the engine say which of its classes implement `Method`.

    Args:
        component: The class.
        label: What a message calls it.
        key: The setting that tells its methods from others. None is for all others.
    """
    _METHOD_CLASSES[key] = component, label


def configure(component: type[Component], given: Any, label: str, place: Place) -> Recipe:
    """Return the recipe of a class: check its settings, add the defaults, and try its constructor.

    Args:
        component: The class.
        given: The settings as they were written, or None.
        label: What a message calls the component.
        place: Where the settings were written.
    """
    given = mapping(given, f"the settings of {label}", place)
    check_keys(given, signature(component), label, place)
    hints = type_hints(component)
    parameters = {}
    for name, parameter in signature(component).items():
        hint = hints.get(name, Any)
        if name in given:
            parameters[name] = _parameter(given[name], hint, f"'{name}' of {label}", place / name)
        elif parameter.default is inspect.Parameter.empty:
            place.fail(f"{label} needs the setting '{name}'.")
        else:
            value = default(component, name)
            nested = _holds_components(hint)
            parameters[name] = _parameter(value, hint, name, place) if nested else value
    recipe = Recipe(component, _with_fetched_files(component, parameters, place))
    try:
        instance = recipe.build()
        if not place.saved:
            instance.check_settings()
    except Exception as error:
        place.fail(f"{label}: {cause(error)}")
    return recipe


def downloads_of(component: type[Component]) -> list[Download]:
    """Return the files that are the defaults of a class's parameters."""
    defaults = (parameter.default for parameter in signature(component).values())
    return [value for value in defaults if isinstance(value, Download)]


def default(component: type[Component], name: str) -> Any:
    """Return the default of one of a class's parameters, made afresh if it has a factory."""
    field = getattr(component, "__dataclass_fields__", {}).get(name)
    if field is not None and callable(field.default_factory):
        return field.default_factory()
    return signature(component)[name].default


def type_hints(component: type[Component]) -> dict[str, Any]:
    """Return the type of each of a class's parameters, with any constraints on it."""
    # A dataclass's fields may come from several modules, which its __init__ cannot tell apart.
    annotated = component if hasattr(component, "__dataclass_fields__") else component.__init__
    try:
        return typing.get_type_hints(annotated, include_extras=True)
    except NameError as error:
        raise InputError(
            f"the type hints of {component.__name__} cannot be read: {error}. "
            "Import the types of its parameters at run time."
        ) from error


def _parameter(value: Any, hint: Any, label: str, place: Place) -> Any:
    """Check one setting against its type hint, and turn the components within it into recipes."""
    if not _holds_components(hint):
        plain = validated(value, hint, label, place)
        return replaced(plain, Path, lambda path: _existing(path, label, place))
    origin, members = typing.get_origin(hint), typing.get_args(hint)
    if origin in (UnionType, typing.Union):
        if NoneType in members and (value is None or str(value).lower() == "none"):
            return None
        return _parameter(value, next(filter(_holds_components, members)), label, place)
    if origin in (list, tuple, Sequence):
        if not isinstance(value, list | tuple):
            return [] if value is None else [_parameter(value, members[0], label, place)]
        return [
            _parameter(item, members[0], label, place / index) for index, item in enumerate(value)
        ]
    if origin in (dict, Mapping):
        entries = mapping(value, label, place).items()
        return {str(key): _parameter(item, members[1], label, place / key) for key, item in entries}
    if isinstance(value, Component):
        if isinstance(value, hint):
            return _recipe_of(value, place)
        return resolve(hint.kind, value, place)
    if hint is Method:
        return resolve_method(value, place)
    if not inspect.isabstract(hint):
        return configure(hint, value, label, place)
    return resolve(hint.kind, value, place)


def _recipe_of(instance: Component, place: Place) -> Recipe:
    """Return an instance's recipe, resolving nested components that are still given by name."""
    instance = instance.held() if isinstance(instance, Network) else instance
    recipe = Recipe.of(instance)
    parameters = dict(recipe.parameters)
    for name, hint in type_hints(recipe.component).items():
        if name in parameters and _holds_components(hint):
            parameters[name] = _parameter(getattr(instance, name), hint, f"'{name}'", place)
    resolved = Recipe(recipe.component, _with_fetched_files(recipe.component, parameters, place))
    fresh = resolved.build()
    if not place.saved:
        with blaming(fresh):
            fresh.check_settings()
    for name in DECLARATIONS:
        if getattr(instance, name, None) != getattr(fresh, name, None):
            raise InputError(
                f"'{name}' was set on an instance of {type(instance).__name__}, and every fold "
                "builds a new one from its parameters. Set it in the class, or make it a parameter."
            )
    return resolved


def _with_fetched_files(
    component: type[Component], parameters: Mapping[str, Any], place: Place
) -> dict[str, Any]:
    """Return parameters with a path in place of each default that `biofw data fetch` gets."""
    paths = {}
    for parameter, value in parameters.items():
        if isinstance(value, Download):
            name = registry().name_of(component)
            try:
                paths[parameter] = fetched_file(value, name, place.data)
            except InputError as error:
                place.fail(f"the {component.kind} '{name}' needs a '{parameter}', and {error}")
    return {**parameters, **paths}


def _holds_components(hint: Any) -> bool:
    if isinstance(hint, type) and issubclass(hint, Component):
        return True
    return any(map(_holds_components, typing.get_args(hint)))


def _existing(path: Path, label: str, place: Place) -> Path:
    whole = place.folder / os.path.expanduser(path)
    if not os.path.exists(whole) and not place.unpacked:
        place.fail(f"{label}: {whole} does not exist.")
    return whole
