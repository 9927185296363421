"""Check that folds and scores fit their samples, since NumPy would index with almost anything."""

import numpy as np

from biofw.api import Fold, InputError, Members, Outcome
from biofw.metrics.tallies.tally import Tally, are_positions, are_scores


def check_fold(fold: Fold, count: int) -> None:
    """Raise `InputError` unless a fold holds positions among `count` samples."""
    for name, positions in {"train": fold.train, **fold.test.positions}.items():
        if not isinstance(positions, np.ndarray) or positions.ndim != 1:
            raise InputError(f"a fold's '{name}' must be a one-dimensional array.")
        if len(positions) and not are_positions(positions, count):
            raise InputError(f"a fold's '{name}' must hold positions among the {count} samples.")
    fold.test.check()
    if fold.train_pairs is not None and not np.isin(fold.train_pairs, fold.train).all():
        raise InputError("a fold's training pairs must lie within its training samples.")
    if fold.groups is not None and len(fold.groups) != len(fold.train):
        raise InputError("a fold's groups must number each of its training samples.")


def check_members(members: Members, templates: int) -> None:
    """Raise `InputError` unless each of so many templates has members, with what each needs."""
    if len(members) != templates or members.sizes.min() < 1:
        raise InputError("its 'members' must give each template a size of at least 1.")
    arrays = (members.items, members.media, members.quality)
    if any(each is not None and len(each) != members.sizes.sum() for each in arrays):
        raise InputError("its 'members' must have as many items and media as their sizes say.")


def check_outcome(outcome: Outcome) -> None:
    """Raise `InputError` unless the scores, or their tally, have the shape of the trials."""
    test, scores = outcome.fold.test, outcome.scores
    if isinstance(scores, Tally):
        fits = len(test.shape) == 2 and scores.fits(*test.shape)
    else:
        points = () if test.compares else (*np.shape(scores)[1:2], 2)
        fits = are_scores(scores, (*test.shape, *points))
    if not fits or not isinstance(outcome.threshold, float | int | None):
        raise InputError("a fold's scores do not fit its test.")
