"""Check one plain value against its type, and word pydantic's complaint for a person."""

import reprlib
from collections.abc import Iterable, Mapping
from functools import reduce
from operator import truediv
from typing import Any, NoReturn

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from biofw.components.place import Location, Place
from biofw.messages import nearest

_CONFIG = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True)
_WANTS_A_LIST = {"list_type", "tuple_type", "is_instance_of"}


def validated(value: Any, hint: Any, label: str, place: Place) -> Any:
    """Return a plain value as its type hint asks. One item stands for a list of one.

    Args:
        value: The value as it was written.
        hint: Its type, with any of pydantic's constraints.
        label: What a message calls the setting.
        place: Where it was written.
    """
    adapter: TypeAdapter[Any] = TypeAdapter(tuple[hint], config=_CONFIG)
    try:
        (result,) = adapter.validate_python([value])
    except ValidationError as error:
        problem = max(error.errors(), key=lambda complaint: complaint["type"] not in _WANTS_A_LIST)
        if _is_scalar(value) and any(
            complaint["type"] in _WANTS_A_LIST and len(complaint["loc"]) <= 2
            for complaint in error.errors()
        ):
            try:
                (result,) = adapter.validate_python([[value]])
            except ValidationError as again:
                problem = again.errors()[0] if again.errors()[0]["loc"] == (0, 0) else problem
            else:
                return _as_typed(value, result, label, place)
        _refuse(value, problem, label, place)
    return _as_typed(value, result, label, place)


def mapping(value: Any, label: str, place: Place) -> Mapping[str, Any]:
    """Return a value that must be a mapping. Nothing stands for an empty one."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        place.fail(f"{label} should be a mapping, as in {{key: value}}, not {_shown(value)}.")
    return value


def check_keys(given: Iterable[str], known: Iterable[str], label: str, place: Place) -> None:
    """Refuse a setting that is not among the known ones, and suggest the nearest."""
    valid = list(known)
    for key in given:
        if key not in valid:
            hint = "Put a space after the colon." if ":" in str(key) else nearest(str(key), valid)
            (place / key).fail(f"{label} has no setting '{key}'. {hint}")


def _refuse(value: Any, problem: ErrorDetails, label: str, place: Place) -> NoReturn:
    """Raise pydantic's complaint in plain words, at the line of the item that it is about."""
    inner: Place = reduce(truediv, _steps(value, problem["loc"][1:]), place)
    wanted = problem["msg"].split(", unable")[0].removeprefix("Value error, ")
    wanted = wanted.replace("Input should", "should").replace("valid tuple", "list")
    if problem["type"] == "missing":
        wanted = "should have more items"
    inner.fail(f"{label}: {wanted[0].lower()}{wanted[1:]}, not {_shown(problem['input'])}.")


def _as_typed(given: Any, result: Any, label: str, place: Place) -> Any:
    """Undo two of pydantic's conversions: true is not 1, and the name 007 is not '7'."""
    if isinstance(result, list | tuple) and isinstance(given, list | tuple):
        items = enumerate(zip(given, result, strict=True))
        return type(result)(_as_typed(old, new, label, place / step) for step, (old, new) in items)
    if isinstance(result, list | tuple) and _is_scalar(given):
        return type(result)(_as_typed(given, new, label, place) for new in result)
    if isinstance(result, dict) and isinstance(given, Mapping):
        entries = zip(given.items(), result.items(), strict=True)
        return {
            key: _as_typed(old, new, label, place / step) for (step, old), (key, new) in entries
        }
    if isinstance(given, bool) and not isinstance(result, bool):
        place.fail(f"{label}: should be a number, not {_shown(given)}.")
    if isinstance(result, str) and not isinstance(given, str):
        return place.text or result
    return result


def _steps(value: Any, location: Location) -> Location:
    """Drop from pydantic's location the names that it gives to the members of a union."""
    return tuple(step for step in location if isinstance(step, int) or step in _keys_within(value))


def _keys_within(value: Any) -> set[str]:
    if isinstance(value, Mapping):
        return set(value).union(*map(_keys_within, value.values()))
    return set().union(*map(_keys_within, value)) if isinstance(value, list) else set()


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)


def _shown(value: Any) -> str:
    if value is None:
        return "nothing"
    return str(value).lower() if isinstance(value, bool) else reprlib.repr(value)
