"""What a component has learned, as arrays and JSON values."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

from biofw.api import KINDS, Component, InputError, Method
from biofw.components.held import Held
from biofw.components.lifecycle import loaded
from biofw.components.place import Place
from biofw.components.recipe import Recipe, family, label
from biofw.components.resolving import configure, resolve_method
from biofw.registry import registry
from biofw.storage.nested import replaced
from biofw.storage.npz import NotPlainError, pack, unpack

State = list[dict[str, Any]]
"""The learned attributes of a component and of each one nested in it."""

TAG = "biofw:stored"
"""The key of a dictionary that stands for something other than a dictionary."""


def learned_names(component: Component) -> list[str]:
    """Name the attributes in which a component keeps what it has learned."""
    made = component._made_by_load or ()
    return [name for name in vars(component) if name.endswith("_") and name not in made]


def state_of(component: Component) -> State:
    """Return a copy of what a component, and each one nested in it, has learned."""
    return Codec(family(component)).state_of(component)


def restore(component: Component, state: State) -> None:
    """Give a component what `state_of` returned for another of the same recipe."""
    Codec(family(component)).restore(component, state)


class Codec:
    """Turns state into plain values and back. A component in it becomes its recipe and its state.

    Classes are found by name among the installed plugins, or else among those of `unpackaged`.
    """

    stores: ClassVar[tuple[type, ...]] = (Component, Recipe, Path)

    def __init__(self, unpackaged: Iterable[Component] = ()) -> None:
        self._unpackaged = {type(each) for each in unpackaged}

    def state_of(self, component: Component) -> State:
        """Return what a component and those nested in it have learned, as plain values."""
        return [
            {name: self._learned(member, name) for name in learned_names(member)}
            for member in family(component)
        ]

    def restore(self, component: Component, state: State) -> None:
        """Set the attributes of a component and of those nested in it from their `state_of`."""
        for member, learned in zip(family(component), state, strict=True):
            live = {name: each for name, each in learned.items() if isinstance(each, Held)}
            plain = {name: each for name, each in learned.items() if name not in live}
            vars(member).update(self.revived(unpack(*pack(plain))), **live)

    def stored(self, value: Any) -> Any:
        """Return a value with a tagged dictionary in place of each component, recipe and path."""
        return replaced(value, self.stores, self._tagged)

    def revived(self, value: Any) -> Any:
        """Undo `stored`."""

        def visit(entries: dict[Any, Any]) -> Any:
            if TAG in entries:
                return self._untagged(entries[TAG], entries)
            return {name: self.revived(item) for name, item in entries.items()}

        return replaced(value, dict, visit)

    def _tagged(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Path):
            return {TAG: "path", "path": str(value)}
        if isinstance(value, Recipe):
            parameters: dict[str, Any] = self.stored(dict(value.parameters))
            kind = value.component.kind
            if kind not in (*KINDS, Method.kind):
                return parameters  # A group of settings, which its owner's type hints identify.
            name = self._name(value.component)
            return {TAG: "recipe", "kind": kind, "name": name, "parameters": parameters}
        if value.kind not in (*KINDS, Method.kind):
            raise NotPlainError(type(value).__name__)
        recipe = self._tagged(Recipe.of(value))
        return {TAG: "component", "recipe": recipe, "state": self.state_of(value)}

    def _untagged(self, tag: str, entries: dict[str, Any]) -> Any:
        if tag == "path":
            return Path(entries["path"])
        if tag == "component":
            self.restore(component := self.revived(entries["recipe"]), entries["state"])
            return loaded(component)
        if tag != "recipe":
            raise ValueError(f"it holds a '{tag}'")
        kind, name = entries["kind"], entries["name"]
        parameters = self.revived(entries["parameters"])
        if kind == Method.kind:
            return resolve_method(parameters, Place(saved=True)).build()
        known = (each for each in self._unpackaged if (each.kind, _name_of(each)) == (kind, name))
        component = next(known, None) or registry().load(kind, name)
        return configure(component, parameters, f"the {kind} '{name}'", Place(saved=True)).build()

    def _name(self, component: type[Component]) -> str:
        name = _name_of(component)
        if component.kind == Method.kind or component in self._unpackaged:
            return name
        installed = (component.kind, name) in registry().installed
        if not installed or registry().load(component.kind, name) is not component:
            raise InputError(
                f"the {component.kind} '{name}' is not an installed plugin, so it could not be "
                "found again. Package it: `biofw plugin new` writes a start."
            )
        return name

    def _learned(self, component: Component, name: str) -> Any:
        try:
            value = self.stored(getattr(component, name))
            # What is held stays in this process, and is never written.
            return value if isinstance(value, Held) else unpack(*pack(value))
        except NotPlainError as error:
            raise InputError(
                f"{label(component)} keeps a {error} in self.{name}. "
                "What `fit` learns must be arrays and JSON values, so that it can be stored."
            ) from error


def _name_of(component: type[Component]) -> str:
    return registry().name_of(component)
