"""Fit one stage or kernel, under the same checks whatever kind of rows it is given."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from biofw.api import Array, Form, InputError, Kernel, Rows, Stage, Training
from biofw.api.basics import TRAINING_ANNOTATIONS
from biofw.components.calls import blaming
from biofw.components.lifecycle import loaded
from biofw.components.recipe import Recipe
from biofw.components.state import State, state_of
from biofw.engine.guards.shared_state import state_kept_in_place


class AnyLengthError(InputError):
    """Features of any length were read as if they had one shape."""


class EngineRows(Rows):
    """What the engine knows of its rows, beyond what it tells plugins."""

    @abstractmethod
    def mover(self) -> str | None:
        """Name an aligner that has moved the pixels of any row, if one has."""

    def of_modality(self, name: str) -> tuple[Array, Rows]:
        """Return a mask of the rows of one modality, and those rows."""
        own = self.annotation("modality") == name
        return own, self[own]

    def for_a_fit(self, form: Form) -> Sequence[Any]:
        """Return the captures for a fit, which need not all be in memory at once."""
        return list(self.each(form))


def learned_state(stage: Stage | Kernel, rows: EngineRows, training: Training) -> State:
    """Fit a fresh copy of a stage or a kernel, and return what it has learned."""
    with blaming(fresh := loaded(Recipe.of(stage).build())):
        inputs: Any
        if fresh.takes != "features":
            inputs = rows.for_a_fit(fresh.takes)
            _require_pixels_in_place(rows, training)
        elif isinstance(fresh, Stage) and fresh.takes_any_length:
            inputs = rows.each("features")
        else:
            inputs = rows.features
        with state_kept_in_place(fresh, rebuilt=True):
            fresh.fit(inputs, training)
    return state_of(fresh)


def first_mover(parts: Iterable[Rows]) -> str | None:
    """Name the first aligner that has moved the pixels in any of several sets of rows."""
    movers = (part.mover() for part in parts if isinstance(part, EngineRows))
    return next(filter(None, movers), None)


def _require_pixels_in_place(rows: EngineRows, training: Training) -> None:
    for field in TRAINING_ANNOTATIONS.values():
        if getattr(training, field) is not None and (mover := rows.mover()):
            raise InputError(
                f"it learns from {field} in the original images, and {mover} has moved "
                f"the pixels. Put it before {mover}."
            )
