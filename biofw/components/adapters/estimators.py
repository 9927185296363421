"""What a scikit-learn estimator reads and brings, and how a fresh clone of it is fitted."""

import copy
import inspect
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from biofw.api import Array, InputError, Supervision, Training
from biofw.components.held import Held
from biofw.components.live_objects import objects_within
from biofw.components.recipe import as_json
from biofw.storage.nested import found

log = logging.getLogger("biofw")
MOST_WRITTEN = 100
"""The most numbers of an array that a result records. Of a larger one, it records the shape."""


def is_estimator(value: Any) -> bool:
    """Tell whether a value is an estimator that scikit-learn can clone."""
    return not isinstance(value, type) and hasattr(value, "get_params") and hasattr(value, "fit")


def settings_for(estimator: Any) -> dict[str, Any]:
    """Return the parameters of an adapter: the estimator, and all that it must declare."""
    clone = _clone(estimator)
    if any(_is_fitted(part) for part in _learners(estimator)):
        log.warning(
            "%s is fitted already, and each fold fits a new clone of it. To use it as it is, as "
            "outside data, wrap it in sklearn.frozen.FrozenEstimator.",
            type(estimator).__name__,
        )
    brings_data = vars(estimator).get("outside_data")
    return {
        "estimator": Held.of(estimator, written(clone)),
        "supervision": _supervision(clone),
        "outside_data": _brings_data(clone) if brings_data is None else bool(brings_data),
        "needs_fit": not _is_frozen(clone) and _tag(clone, lambda tags: tags.requires_fit, True),
    }


def fitted_clone(
    held: Held, features: Array, training: Training, supervision: Supervision
) -> tuple[Any, dict[str, int]]:
    """Fit a new clone of an estimator.

    Args:
        held: The user's estimator.
        features: (rows, d) floats, which it may change.
        training: Their labels.
        supervision: Those that it takes: none, a subject for each row, or pairs marked 1 and -1.

    Returns:
        The fitted clone, and the seed that it was given for each `random_state` that had none.
    """
    estimator = _clone(copy.deepcopy(held.value))  # A frozen part is its own clone.
    seeds = {
        name: training.reseeded(name).seed % 2**31
        for name, value in estimator.get_params(deep=True).items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    estimator.set_params(**seeds)
    with _global_seed(training.reseeded("numpy").seed % 2**31):
        if supervision == "pairs":
            assert training.pairs is not None and training.mated is not None
            estimator.fit(features[training.pairs], np.where(training.mated, 1, -1))
        elif supervision == "identities":
            estimator.fit(features, np.array(training.subjects))
        else:
            estimator.fit(features)
    return estimator, seeds


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """Seed what `set_params` cannot reach, such as a search's `KFold(shuffle=True)`."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(before)  # noqa: NPY002


def written(value: Any) -> Any:
    """Return an estimator as `{class: get_params()}`, or one of its parameters, in JSON values."""
    if is_estimator(value):
        return {type(value).__name__: written(value.get_params(deep=False))}
    if isinstance(value, Mapping):
        return {str(name): written(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(written, value))
    if isinstance(value, np.ndarray | np.generic):
        return written(value.tolist()) if value.size <= MOST_WRITTEN else f"<array {value.shape}>"
    return f"<{value.__name__}>" if hasattr(value, "__name__") else as_json(value)


def _supervision(estimator: Any) -> Supervision:
    """Return the labels that an estimator cannot do without. Optional ones are not given."""
    parts = list(_learners(estimator))
    inputs = {next(iter(inspect.signature(part.fit).parameters), None) for part in parts}
    if inputs & {"triplets", "quadruplets"}:
        raise InputError(
            f"{type(estimator).__name__} learns from triplets or quadruplets, and a protocol "
            "grants pairs or identities. Use its supervised form, such as LSML_Supervised."
        )
    for part in parts:
        if _tag(part, lambda tags: tags.estimator_type == "regressor", False):
            raise InputError(
                f"{type(part).__name__} is a regressor, and would take the subjects' numbers for "
                "quantities. Use an estimator that learns from classes."
            )
    if "pairs" in inputs:
        return "pairs"
    return "identities" if any(map(_requires_labels, parts)) else "none"


def _requires_labels(estimator: Any) -> bool:
    """A selector such as `SelectKBest` requires them if the function that it scores by does."""
    functions = filter(callable, [estimator.fit, getattr(estimator, "score_func", None)])
    is_required = any(
        labels.default is labels.empty and labels.kind is labels.POSITIONAL_OR_KEYWORD
        for function in functions
        for labels in list(inspect.signature(function).parameters.values())[1:2]
    )
    return is_required or _tag(estimator, lambda tags: tags.target_tags.required, False)


def _brings_data(clone: Any) -> bool:
    """Tell whether a clone still holds anything learned: a fitted estimator, or an array.

    It may lie in a parameter, or in a variable that a function takes from its script. A parameter
    that is a vector, such as a grid of values to search, is taken for a setting, unless it is
    an argument of a `FunctionTransformer`.
    """
    settings = [part.get_params(deep=False) | {"kw_args": None} for part in _learners(clone)]
    vectors = {id(each) for each in found(settings, np.ndarray) if each.ndim < 2}
    held = list(objects_within(clone))
    if any(isinstance(each, np.random.RandomState | np.random.Generator) for each in held):
        held = [each for each in held if getattr(each, "dtype", None) != np.uint32]  # Its state.
    return any(
        _is_frozen(each) or _is_fitted(each) if is_estimator(each) else _is_array(each)
        for each in held
        if id(each) not in vectors
    )


def _learners(estimator: Any) -> Iterator[Any]:
    """Yield an estimator and those nested in it, but for any that is frozen."""
    if not _is_frozen(estimator):
        yield estimator
        waiting = list(estimator.get_params(deep=False).values())
        while waiting:
            if is_estimator(value := waiting.pop()):
                yield from _learners(value)
            elif isinstance(value, list | tuple | dict):
                waiting += value.values() if isinstance(value, dict) else value


def _tag(estimator: Any, read: Any, default: bool) -> bool:
    """Read one of scikit-learn's tags. An estimator need not have them."""
    from sklearn.utils import get_tags

    with suppress(AttributeError):
        if hasattr(estimator, "__sklearn_tags__"):
            return bool(read(get_tags(estimator)))
    return default


def _clone(estimator: Any) -> Any:
    from sklearn.base import clone

    try:
        return clone(estimator)
    except (AttributeError, RuntimeError, TypeError) as error:
        raise InputError(f"each fold needs its own clone of the estimator: {error}") from error


def _is_frozen(estimator: Any) -> bool:
    from sklearn.frozen import FrozenEstimator

    return isinstance(estimator, FrozenEstimator)


def _is_fitted(estimator: Any) -> bool:
    names = vars(estimator).keys() - estimator.get_params(deep=False).keys()
    return any(name.endswith("_") and not name.startswith("__") for name in names)


def _is_array(value: Any) -> bool:
    """Tell whether a value is an array, a tensor or a table of more than one number."""
    shape = getattr(value, "shape", None)
    return isinstance(shape, tuple) and bool(np.prod(shape) > 1)
