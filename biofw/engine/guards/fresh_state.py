"""Keep what a fit writes outside its own instance from reaching the next fit.

One fold's training set is another's test. So a `seen = {}` in a class's body, or an estimator that
a script makes once and every fit trains further, would leak the test's labels.
"""

import copy
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from biofw import WORKER_OPTION
from biofw.api import Component
from biofw.components.declarations import is_transductive
from biofw.components.held import Held
from biofw.components.live_objects import home_of, is_users_own, names_in, objects_within
from biofw.components.recipe import family, markers, parameters_of
from biofw.components.versions import distributions_of
from biofw.storage.nested import found

Variable = tuple[Any, Callable[[Any], None]]
"""A value that outlives an instance, and a function that puts another in its place."""
_RECORDS = (list, dict, set, int, float)


@contextmanager
def fresh_state(component: Component) -> Iterator[None]:
    """Within this, the components that learn work on copies of all that they share with others.

    That is the attributes of their classes, and the variables that their code takes from its module
    or from an enclosing function. Afterwards the originals are back, as they were.

    A script that runs its own class in its own process does so to watch it, so there the lists,
    dictionaries and counters in which it keeps its records stay shared.
    """
    learners = [each for each in family(component) if each.learns or is_transductive(each)]
    classes = {base for each in learners for base in type(each).__mro__ if _is_plugin_code(base)}
    classes.update(base for each in learners for base in _own_estimator_classes(each))
    functions = [member for each in classes for member in vars(each).values()]
    functions += [value for each in learners for value in found(parameters_of(each), FunctionType)]
    watched = WORKER_OPTION not in sys._xoptions and not all(map(distributions_of, classes))
    variables = [*_class_attributes(classes)] + [
        (value, assign)
        for value, assign in _outer_variables(functions)
        if not (watched and isinstance(value, _RECORDS))
    ]
    copies = markers(value for value, _ in variables)  # Two names for one object still name one.
    with ExitStack() as undo:
        for each in classes:
            undo.callback(_drop_attributes, each, but=set(vars(each)))
        for value, assign in variables:
            undo.callback(assign, value)
            with suppress(Exception):  # What cannot be copied, such as an open model, stays shared.
                assign(copy.deepcopy(value, copies))
        yield


def _own_estimator_classes(learner: Component) -> Iterator[type]:
    """Yield the classes with a `fit` that the user wrote, among the objects that it holds."""
    for held in found(parameters_of(learner), Held):
        for each in objects_within(held.value):
            if isinstance(each, type) and hasattr(each, "fit") and is_users_own(home_of(each)):
                yield from (base for base in each.__mro__ if is_users_own(home_of(base)))


def _class_attributes(classes: Iterable[type]) -> Iterator[Variable]:
    for owner in classes:
        for name, value in _data(owner).items():
            yield value, partial(setattr, owner, name)


def _outer_variables(members: Iterable[Any]) -> Iterator[Variable]:
    """Yield the outer variables that some functions name, and those of the functions they call."""
    waiting, seen = list(members), set[FunctionType]()
    while waiting:
        member = waiting.pop()
        function = member.__func__ if isinstance(member, staticmethod | classmethod) else member
        if type(function) is not FunctionType or function in seen or not _is_plugin_code(function):
            continue
        seen.add(function)
        for value, assign in _named_by(function):
            if isinstance(value, FunctionType):
                # Another package's functions are a library's, whose own state is left alone.
                waiting += [value] * (_package(value) == _package(function))
            elif not isinstance(value, type | ModuleType) and not inspect.isroutine(value):
                yield value, assign


def _named_by(function: FunctionType) -> Iterator[Variable]:
    module = function.__globals__
    for name in names_in(function.__code__) & module.keys():
        yield module[name], partial(module.__setitem__, name)
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The enclosing function has not set it yet.
            yield cell.cell_contents, partial(setattr, cell, "cell_contents")


def _drop_attributes(owner: type, but: set[str]) -> None:
    for name in _data(owner).keys() - but:
        delattr(owner, name)


def _data(owner: type) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(owner).items()
        if not name.startswith(("__", "_abc_")) and not hasattr(type(value), "__get__")
    }


def _is_plugin_code(code: type | FunctionType) -> bool:
    return _package(code) not in ("biofw", *sys.stdlib_module_names)


def _package(code: type | FunctionType) -> str:
    return (code.__module__ or "").partition(".")[0]
