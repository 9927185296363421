"""Run a component's `load` once in a process, and hand what it made to every later instance.

Each fold and each batch has its own instance, and none of them should open a network again.
"""

import hashlib
import inspect
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from biofw.api import Component, InputError, Method
from biofw.components.calls import blaming
from biofw.components.held import Held, forget_held
from biofw.components.recipe import Recipe, children
from biofw.storage.nested import found, replaced

DECLARATIONS = (
    *("supervision", "needs", "provides", "outside_data", "threshold"),
    *("max_batch", "runs_on", "device_bytes"),
)
"""The attributes that the engine reads before anything is loaded."""
_made: dict[tuple[type, str], dict[str, Any]] = {}
"""The attributes that `load` has set, by class and parameters."""
Part = TypeVar("Part", bound=Component)


def loaded(component: Part) -> Part:
    """Give a component and those nested in it what their `load` makes, and return it.

    A nested method is passed over, since it loads each of its parts when it uses it.
    """
    if component._made_by_load is not None or isinstance(component, Method):
        return component
    for child in children(component):
        loaded(child)
    if _has_load(type(component)):
        attributes = _attributes_for(Recipe.of(component))
        vars(component).update(attributes, _made_by_load=tuple(attributes))
    return component


def forget_loaded() -> None:
    """Let go of all that has been loaded, as each new run does."""
    _made.clear()
    forget_held()


def pickled_digest(value: Any) -> str | None:
    """Return a digest that shows whether a value has changed, or None if it cannot be pickled.

    A component within the value counts by its identity alone.
    """
    try:
        return hashlib.sha256(cloudpickle.dumps(replaced(value, Component, id))).hexdigest()
    except Exception:
        return None


def _has_load(component: type[Component]) -> bool:
    """Tell whether a class has the hook. A parameter, or a helper that needs arguments, is not."""
    load = inspect.getattr_static(component, "load")
    if load is Component.load or not callable(load) or isinstance(load, staticmethod):
        return False
    try:
        inspect.signature(load).bind("self")
    except TypeError:
        return False
    return True


def _attributes_for(recipe: Recipe) -> dict[str, Any]:
    if (identity := (recipe.component, _digest_of(recipe))) not in _made:
        fresh = recipe.build()
        for child in children(fresh):
            loaded(child)
        with blaming(fresh):
            _made[identity] = _run_load(fresh, recipe)
    return _made[identity]


def _run_load(fresh: Component, recipe: Recipe) -> dict[str, Any]:
    """Return the attributes that `load` sets, or fills in, as with a network's weights."""
    declared = {name: getattr(fresh, name, None) for name in DECLARATIONS}
    before = dict(vars(fresh))
    digests = {name: pickled_digest(value) for name, value in before.items()}
    fresh.load()
    made = {}
    for name, value in vars(fresh).items():
        if name not in before or before[name] is not value:
            change = "replaces"
        elif digests[name] is None or digests[name] != pickled_digest(value):
            change = "changes"
        else:
            continue
        if name in recipe.parameters:
            raise InputError(
                f"`load` {change} its parameter '{name}'. Give what it makes another name."
            )
        made[name] = value
    for name, value in declared.items():
        if getattr(fresh, name, None) != value:
            raise InputError(
                f"`load` sets '{name}', which is read before it runs. Set that in the class or in "
                "the constructor."
            )
    return made


def _digest_of(recipe: Recipe) -> str:
    """Tell parameters apart, and the versions of the files that they name."""
    paths = found(dict(recipe.parameters), Path)
    files = [file for path in paths for file in (path, *sorted(path.rglob("*"))) if file.is_file()]
    versions = [(each.st_size, each.st_ctime_ns) for each in map(Path.stat, files)]
    parameters = replaced(dict(recipe.parameters), Held, lambda held: held.digest)
    return hashlib.sha256(cloudpickle.dumps((parameters, versions))).hexdigest()
