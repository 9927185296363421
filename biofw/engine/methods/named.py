"""A method as a run is asked for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from biofw.components.place import Place
from biofw.components.recipe import Recipe
from biofw.results.sweep import Sweep


@dataclass(frozen=True)
class NamedMethod:
    """A method's recipe, with its name on the board and where its settings were written."""

    name: str
    recipe: Recipe
    published: Mapping[str, Any]
    place: Place
    sweep: Sweep | None
