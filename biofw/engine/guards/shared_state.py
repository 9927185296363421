"""Refuse a `fit` that keeps what it learns where it would be lost, or where folds share it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from biofw.api import Component, InputError, Method
from biofw.components.lifecycle import pickled_digest
from biofw.components.recipe import children, family
from biofw.components.state import learned_names


@contextmanager
def state_kept_in_place(component: Component, rebuilt: bool) -> Iterator[None]:
    """Refuse a `fit`, made within this, that keeps what it learns in the wrong place.

    Args:
        component: The one that is fitted. It may change nothing that the next fold would find: its
            classes' attributes, and what `load` made.
        rebuilt: Whether it will be built anew from its learned state, as a stage is. It would then
            lose whatever it keeps in other attributes of its own, so that is refused too.
    """
    before = _attributes(component, rebuilt)
    yield
    for (position, name), digest in _attributes(component, rebuilt).items():
        if before.get((position, name)) != digest:
            owner, _, attribute = name.partition(".")
            if attribute in (list(_own_parts(component))[position]._made_by_load or ()):
                raise InputError(
                    f"`fit` changes {name}, which `load` made and every fold shares. Fit a copy."
                )
            shared = ", which every fold shares" * (owner != "self")
            raise InputError(
                f"`fit` changes {name}{shared}. Name what it learns self.{attribute.strip('_')}_, "
                "and create it in `fit`."
            )
    if rebuilt and not any(map(learned_names, family(component))):
        raise InputError(
            "`fit` keeps nothing. Put what it learns in attributes such as self.mean_. "
            "Where there is nothing to learn, make its property `learns` false."
        )


def _attributes(component: Component, own: bool) -> dict[tuple[int, str], str]:
    """Return a digest of each attribute, of a component and of those nested in it."""
    return {
        (position, name): _digest(value)
        for position, member in enumerate(_own_parts(component))
        for name, value in _values(member, own).items()
    }


def _own_parts(component: Component) -> Iterator[Component]:
    """Yield a component and those nested in it. A nested method checks its own parts."""
    yield component
    for child in children(component):
        if not isinstance(child, Method):
            yield from _own_parts(child)


def _values(component: Component, own: bool) -> dict[str, Any]:
    found = {
        f"{base.__name__}.{name}": value
        for base in type(component).__mro__
        if base.__module__.partition(".")[0] not in ("biofw", "builtins", "abc")
        for name, value in vars(base).items()
        if not name.startswith(("__", "_abc_")) and not hasattr(value, "__get__")
    }
    if own:
        found |= {
            f"self.{name}": value
            for name, value in vars(component).items()
            if not name.endswith("_")
            and not isinstance(getattr(type(component), name, None), cached_property)
        }
    return found | {f"self.{name}": vars(component)[name] for name in component._made_by_load or ()}


def _digest(value: Any) -> str:
    # Of what cannot be pickled, such as an open model, only a replacement can be seen.
    return pickled_digest(value) or str(id(value))
