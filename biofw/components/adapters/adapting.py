"""Choose the adapter for an object that a user has put where a component goes."""

from collections.abc import Mapping
from typing import Any

from biofw.api import Component, InputError
from biofw.components.adapters.estimators import is_estimator
from biofw.components.adapters.learners import EstimatorComparator, EstimatorTransform
from biofw.components.adapters.network import Network

_OTHER_FORMS = {
    "descriptor": "a torch module or a function",
    "transform": "a scikit-learn transformer",
    "comparator": "a metric-learn estimator",
}


def adapted(kind: str, value: Any) -> Any:
    """Return a component for a foreign object, and anything else as it is.

    Args:
        kind: The kind of component that is needed.
        value: What the user gave.
    """
    if isinstance(value, Component | str | Mapping) or not (
        callable(value) or hasattr(value, "fit")
    ):
        return value
    if isinstance(value, type):
        raise InputError(f"{value.__name__} is a class. Give an instance: {value.__name__}().")
    if kind == "descriptor" and callable(value):
        return Network(value)
    if kind == "transform" and is_estimator(value):
        return EstimatorTransform.of(value)
    if kind == "comparator" and is_estimator(value):
        return EstimatorComparator.of(value)
    name = getattr(value, "__name__", type(value).__name__)
    forms = "".join(f", or {_OTHER_FORMS[each]}" for each in _OTHER_FORMS.keys() & {kind})
    hint = {
        (True, "descriptor"): " Put it under 'transform', after a descriptor such as 'pixels'.",
        (False, "transform"): " scikit-learn's FunctionTransformer makes one of a function.",
    }.get((is_estimator(value), kind), "")
    raise InputError(f"{name} is no {kind}. Give a name, a biofw.api.{kind.title()}{forms}.{hint}")
