"""Train on one dataset and test on another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import Array, Fold, InputError, Sample
from biofw.data.findings import DataFinding
from biofw.messages import some
from biofw.numerics.pairs import draw_pairs
from biofw.numerics.samples import Samples

PREFIX = "train_on:"
"""What the training dataset's ids and subjects begin with, since two sets may share a name."""


def trained_on(
    training: Sequence[Sample],
    samples: Sequence[Sample],
    folds: Sequence[Fold],
    disjoint: bool,
    members: Sequence[Sample] | None = None,
    training_members: Sequence[Sample] | None = None,
) -> tuple[list[Sample], list[Fold]]:
    """Return the samples of both sets, and the folds with `training` in place of their own.

    Args:
        training: The dataset to train on. Its samples come last, under `PREFIX`.
        samples: The dataset to test on.
        folds: The protocol's folds of `samples`.
        disjoint: Whether the protocol allows no subject in both training and test.
        members: If `samples` are templates, their members.
        training_members: Likewise for `training`.
    """
    _check_alike(training_members or training, members or samples)
    if disjoint:
        _check_strangers(training_members or training, members or samples)
    for sample in (*samples, *(members or ())):
        if sample.id.startswith(PREFIX) or sample.subject.startswith(PREFIX):
            raise InputError(f"'{PREFIX}' is kept for training samples. Rename '{sample.id}'.")
    own, subjects = (np.array([sample.subject for sample in part]) for part in (samples, training))
    train = len(samples) + np.arange(len(training))
    changed = []
    for fold in folds:
        pairs = fold.train_pairs
        pairs = None if pairs is None else train[_pairs_like(own[pairs], subjects)]
        changed.append(Fold(train, fold.test, pairs))
    return [*samples, *map(as_borrowed, training)], changed


def as_borrowed(sample: Sample) -> Sample:
    """Return a sample of the training dataset as it stands beside the test's."""
    return replace(
        sample, id=PREFIX + sample.id, subject=PREFIX + sample.subject, role="train", conditions={}
    )


def _pairs_like(own: Array, subjects: Array) -> Array:
    """Draw as many mated pairs as the fold had, or all there are, and non-mated in proportion."""
    count = max(int(np.sum(own[:, 0] == own[:, 1])), 1)
    ratio = max(len(own) - count, 1) / count
    pairs, mated = draw_pairs(subjects, count, ratio, np.random.RandomState(0))
    if mated.all() or not mated.any():
        raise InputError(
            "this protocol trains on mated and non-mated pairs, so 'train_on' needs several "
            "subjects, some with several samples."
        )
    return pairs


def _check_alike(training: Sequence[Sample], samples: Sequence[Sample]) -> None:
    here, there = (_content(part[0]) for part in (samples, training))
    if here != there:
        raise InputError(f"'dataset' has {here} and 'train_on' has {there}. Give both alike.")
    counts = {
        len(sample.landmarks) for sample in (*samples, *training) if sample.landmarks is not None
    }
    if len(counts) > 1:
        raise InputError(
            f"'dataset' and 'train_on' have different landmarks: {min(counts)} and {max(counts)} "
            "points. Give both the same points, or one of them none."
        )


def _content(sample: Sample) -> str:
    return "images" if sample.features is None else f"features of shape {sample.features.shape}"


def _check_strangers(training: Sequence[Sample], samples: Sequence[Sample]) -> None:
    """Refuse people who seem to be in both sets.

    Two sets number their subjects as they please, but a name or a folder may be one person's.
    """
    here, there = (
        {(sample.subject, sample.file and sample.file.parent) for sample in part}
        for part in (samples, training)
    )
    if shared := sorted({subject for subject, folder in here & there if folder}):
        raise InputError(
            f"'dataset' and 'train_on' read the same subjects from the same folder: "
            f"{some(map(repr, shared))}. Leave them out of one of the two."
        )
    names = {sample.subject for sample in samples if not sample.distractor}
    names &= {sample.subject for sample in training}
    if shared := sorted(name for name in names if not name.isdigit()):
        raise InputError(
            f"'dataset' and 'train_on' both have subjects named {some(map(repr, shared))}. If they "
            "are the same people, leave them out of one of the two. If not, tell them apart with "
            "the reader's 'prefix' or 'rename'."
        )


def numbered_alike(training: Sequence[Sample], samples: Sequence[Sample]) -> dict[str, DataFinding]:
    """Count the numbers that both sets give to a subject, so that the result tells of them."""
    here, there = (set(Samples.of(part).coded("subject")[0]) for part in (samples, training))
    shared = sorted(name for name in here & there if name.isdigit())
    return {"subject_numbers_in_both_sets_taken_for_different_people": DataFinding.of(shared)}
