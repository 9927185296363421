"""Run a component's `load` once in a process, and hand what it made to every later instance.

Each fold and each batch has its own instance, and none of them should open a network again.
"""

import hashlib
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from biofw.api import Component, InputError, Method
from biofw.components.calls import blaming
from biofw.components.recipe import Recipe, children
from biofw.storage.nested import found

_made: dict[tuple[type, str], dict[str, Any]] = {}
"""The attributes that `load` has set, by class and parameters."""
Part = TypeVar("Part", bound=Component)


def loaded(component: Part) -> Part:
    """Give a component and those nested in it what their `load` makes, and return it.

    A nested method is passed over, since it loads each of its parts when it uses it.
    """
    if component._loaded is not None or isinstance(component, Method):
        return component
    for child in children(component):
        loaded(child)
    if type(component).load is not Component.load:
        attributes = _attributes_for(Recipe.of(component))
        vars(component).update(attributes, _loaded=tuple(attributes))
    return component


def forget_loaded() -> None:
    """Let go of all that has been loaded, as each new run does."""
    _made.clear()


def _attributes_for(recipe: Recipe) -> dict[str, Any]:
    if (identity := (recipe.component, _digest_of(recipe))) not in _made:
        fresh = recipe.build()
        for child in children(fresh):
            loaded(child)
        before = dict(vars(fresh))
        with blaming(fresh):
            fresh.load()
            made = {
                name: value
                for name, value in vars(fresh).items()
                if name not in before or before[name] is not value
            }
            for name in made.keys() & recipe.parameters.keys():
                raise InputError(
                    f"`load` replaces its parameter '{name}'. Give what it makes another name."
                )
        _made[identity] = made
    return _made[identity]


def _digest_of(recipe: Recipe) -> str:
    """Tell parameters apart, and the versions of the files that they name."""
    paths = found(dict(recipe.parameters), Path)
    files = [file for path in paths for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
    versions = [(each.st_size, each.st_ctime_ns) for each in map(Path.stat, files)]
    return hashlib.sha256(cloudpickle.dumps((recipe.parameters, versions))).hexdigest()
