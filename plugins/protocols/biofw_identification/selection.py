"""Choose samples by their roles, and subjects by lot."""

from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from biofw.api import Array, Block, Fold, InputError
from biofw.numerics.samples import Samples

Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**32)]


def with_role(samples: Samples, role: str) -> Array:
    """Return whether each sample has a role, which perhaps none has."""
    return samples.where("role", [role])


def with_distractors(samples: Samples, fold: Fold, probing: Array | None = None) -> Fold:
    """Add the distractors to a fold that was cut without them.

    Each goes where its role says, and else to the gallery, whichever subjects were drawn. Those
    without a role that the mask `probing` selects are probes instead.
    """
    if not (strangers := samples.distractors).any():
        return fold
    train, probes = (strangers & with_role(samples, role) for role in ("train", "probe"))
    if probing is not None:
        probes |= strangers & probing & ~samples.having("role")
    parts = zip(
        (fold.train, fold.test.probes, fold.test.enrolled),
        (train, probes, strangers & ~train & ~probes),
        strict=True,
    )
    learning, *test = (np.union1d(people, np.flatnonzero(added)) for people, added in parts)
    return Fold(learning, Block(*test))


def in_both(first: Array, second: Array) -> Array:
    """Return the subjects that two lists have in common, in order."""
    return np.flatnonzero(np.bincount(first[np.isin(first, second)]))


def drawn_subjects(
    subjects: Array, eligible: Array, count: int, rng: np.random.RandomState
) -> Array:
    """Return whether each sample belongs to one of `count` subjects drawn among the eligible."""
    if count > len(eligible):
        raise InputError(
            f"'test_subjects' is {count}, and only {len(eligible)} subjects can be tested."
        )
    return np.isin(subjects, rng.permutation(np.sort(eligible))[:count])
