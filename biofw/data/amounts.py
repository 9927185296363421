"""Sizes and ages as people type them. A number without its unit could mean anything."""

import re
from collections.abc import Mapping

from biofw.api import InputError

_SECONDS = {
    name: seconds
    for unit, seconds in {"hour": 3600, "day": 86_400, "week": 604_800}.items()
    for name in (unit[0], unit, f"{unit}s")
}
_BYTES = {"b": 1} | {
    prefix + ending: base**power
    for power, prefix in enumerate("kmgt", 1)
    for ending, base in {"": 1000, "b": 1000, "ib": 1024}.items()
}


def bytes_in(given: str, option: str) -> float:
    """Return the bytes in a size such as '5GB'. `option` names it in an error."""
    return _amount(given, option, _BYTES, "500MB or 5GB")


def seconds_in(given: str, option: str) -> float:
    """Return the seconds in an age such as '30d'. `option` names it in an error."""
    return _amount(given, option, _SECONDS, "12h, 30d or 8w")


def _amount(given: str, option: str, units: Mapping[str, int], example: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", given.strip().lower())
    if match and (match[2] in units or (not match[2] and float(match[1]) == 0)):
        return float(match[1]) * units.get(match[2], 0)
    raise InputError(f"{option} takes a number and its unit, such as {example}, not '{given}'.")
