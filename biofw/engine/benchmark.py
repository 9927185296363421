"""What methods are run on: a dataset and a protocol, with their settings resolved."""

from collections.abc import Sequence
from dataclasses import dataclass

from biofw.components.place import Place
from biofw.components.recipe import Recipe

Conditions = dict[str, dict[str, dict[str, list[str]]]]
"""For each new label and each of its values, the labels that select its samples."""


@dataclass(frozen=True)
class Benchmark:
    """All that a protocol file says, apart from its methods."""

    name: str
    dataset: Recipe
    train_on: Recipe | None
    """The dataset to train on, if it is not `dataset`."""
    conditions: Conditions
    protocol: Recipe
    protocol_settings: frozenset[str]
    """The names of the protocol's settings that the file gives, and does not leave to a default."""
    by: Sequence[str]
    """The labels for each value of which the figures are given too."""
    place: Place
