"""Where a result stands in a sweep of one parameter."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Sweep:
    """Which point of which method's sweep a result is."""

    method: str
    parameter: str
    value: Any
    position: int
