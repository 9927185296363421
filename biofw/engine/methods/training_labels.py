"""Give each component the training rows that it can use, and the labels that it declares."""

from dataclasses import replace
from typing import Any

import numpy as np

from biofw.api import Array, Component, Method, Rows, Training
from biofw.api.basics import TRAINING_ANNOTATIONS
from biofw.components.declarations import needs_of, supervision_of
from biofw.components.recipe import family
from biofw.engine.methods.pair_drawing import PairDrawing
from biofw.messages import PluginError
from biofw.storage.npz import read_only


def granted_to(training: Training, component: Component) -> Training:
    """Return read-only labels, and only those that a component declares."""
    level = supervision_of(component)
    withheld = {"pairs", "mated", "groups"} if level == "none" else set()
    draws_pairs = level == "pairs" and any(isinstance(each, Method) for each in family(component))
    if level != "identities" and not draws_pairs:
        withheld.add("subjects")
    needs = needs_of(component)
    withheld.update(field for name, field in TRAINING_ANNOTATIONS.items() if name not in needs)
    labels: dict[str, Any] = {
        name: None if name in withheld else read_only(values)
        for name, values in vars(training).items()
        if isinstance(values, np.ndarray)
    }
    return replace(training, **labels)


def without_failed_rows(rows: Rows, training: Training) -> tuple[Rows, Training]:
    """Return the rows that have not failed, with their labels. There must be some."""
    if not len(rows):
        raise PluginError(
            "the method learns, and the protocol gives it no training samples. Name a dataset to "
            "learn from with 'train_on', or use a method that learns nothing."
        )
    kept = np.flatnonzero(succeeded_rows(rows))
    if not len(kept) and (first := rows.failures[0]):
        raise PluginError(f"every sample failed in {first.reason}.")
    return rows[kept], training.take(kept)


def succeeded_rows(rows: Rows) -> Array:
    """Return a (rows,) mask of those that have not failed."""
    return np.array([failure is None for failure in rows.failures], bool)


def rows_of_modality(name: str, rows: Rows, training: Training) -> tuple[Rows, Training]:
    """Keep one modality's rows. Pairs drawn across modalities are drawn again within it."""
    own = rows.annotation("modality") == name
    if not own.any():
        raise PluginError(
            f"the method learns from the modality '{name}', which has no training samples."
        )
    return rows[own], PairDrawing().drawn(training.take(own))
