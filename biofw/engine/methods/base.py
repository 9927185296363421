"""What the engine's two kinds of method have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from biofw.api import Method, Rows, Training
from biofw.components.recipe import Recipe
from biofw.engine.guards.fresh_state import fresh_state


class EngineMethod(Method):
    """A method that is built from a recipe, and so can make fresh copies of itself."""

    @contextmanager
    def fitted_copy(self, rows: Rows, training: Training) -> Iterator[Method]:
        copy: Method = Recipe.of(self).build()
        with fresh_state(copy):
            copy.fit(rows, training)
            yield copy
