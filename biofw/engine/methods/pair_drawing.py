"""Draw training pairs from identities, for the components that learn from pairs."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from biofw.api import Array, Comparator, Component, InputError, Method, Rows, Training
from biofw.components.declarations import is_cross_modal
from biofw.numerics.pairs import draw_between, draw_pairs, draw_total


@dataclass
class PairDrawing(Component):
    """How many training pairs to draw, where the protocol grants identities.

    Args:
        non_mated_per_mated: Non-mated pairs for each mated pair.
        max_mated: The most mated pairs to take. Where there are more, they are drawn at random.
        per_fold: In place of those two, draw so many pairs within each inner fold. Half are mated,
            or all the mated pairs where there are fewer.
    """

    kind = "settings"
    non_mated_per_mated: PositiveFloat = 1.0
    max_mated: PositiveInt = 20_000
    per_fold: Annotated[int, Field(ge=2)] | None = None

    def __post_init__(self) -> None:
        others = self.non_mated_per_mated, self.max_mated
        if self.per_fold and others != (PairDrawing.non_mated_per_mated, PairDrawing.max_mated):
            raise InputError("'per_fold' goes without 'non_mated_per_mated' and 'max_mated'.")

    @classmethod
    def default(cls, comparator: Comparator | None, subjects: Array | None) -> "PairDrawing":
        """Give a comparator the non-mated pairs that it wants, up to `max_mated` in all."""
        if comparator is None or subjects is None:
            return cls()
        sizes = np.unique(subjects, return_counts=True)[1]
        mated = max(int(np.sum(sizes * (sizes - 1) // 2)), 1)
        return cls(min(comparator.non_mated_wanted, max(cls.max_mated / mated, 1)))

    def drawn(self, training: Training, modalities: Array | None = None) -> Training:
        """Return the labels with pairs drawn from their subjects, or as they are if they have none.

        Args:
            training: The labels.
            modalities: Each row's modality, to draw only pairs of two modalities.
        """
        if (subjects := training.subjects) is None:
            return training
        rng = np.random.RandomState(training.reseeded("pairs").seed)
        amounts = self.max_mated, self.non_mated_per_mated
        if self.per_fold is not None and training.groups is not None:
            lists = []
            for group in np.unique(training.groups):
                rows = np.flatnonzero(training.groups == group)
                theirs = None if modalities is None else modalities[rows]
                lists.append(rows[draw_total(subjects[rows], self.per_fold, rng, theirs)])
            pairs = np.vstack(lists)
        elif modalities is None:
            pairs = draw_pairs(subjects, *amounts, rng)[0]
        else:
            pairs = draw_between(subjects, modalities, *amounts, rng)
        return replace(training, pairs=pairs, mated=subjects[pairs[:, 0]] == subjects[pairs[:, 1]])


def modalities_for(method: Method, rows: Rows) -> Array | None:
    """Return each row's modality, if the method is one that matches across them."""
    return rows.annotation("modality") if is_cross_modal(method) else None
