"""Find or replace the values of one type within nested lists, tuples and dictionaries."""

from collections.abc import Callable
from typing import Any

_NESTS = (dict, list, tuple)


def replaced(value: Any, wanted: Any, change: Callable[[Any], Any]) -> Any:
    """Copy nested lists, tuples and dicts, passing each value of a wanted type through `change`."""
    if isinstance(value, wanted):
        return change(value)
    if isinstance(value, dict):
        return {key: replaced(item, wanted, change) for key, item in value.items()}
    if type(value) in (list, tuple):
        kinds = set(map(type, value))
        if not any(issubclass(kind, wanted) or issubclass(kind, _NESTS) for kind in kinds):
            return type(value)(value)
        return type(value)(replaced(item, wanted, change) for item in value)
    return value


def found(value: Any, wanted: Any) -> list[Any]:
    """Return each value of a wanted type within nested lists, tuples and dicts."""
    values: list[Any] = []
    replaced(value, wanted, values.append)
    return values
