"""Check that folds and scores fit their samples, since NumPy would index with almost anything."""

from typing import Any

import numpy as np

from biofw.api import Fold, InputError, Outcome
from biofw.metrics.tally import PairTally, SearchTally, Tally


def check_fold(fold: Fold, count: int) -> None:
    for name, positions in {"train": fold.train, **fold.test.positions}.items():
        if not isinstance(positions, np.ndarray) or positions.ndim != 1:
            raise InputError(f"a fold's '{name}' must be a one-dimensional array.")
        if len(positions) and not _within(positions, count):
            raise InputError(f"a fold's '{name}' must hold positions among the {count} samples.")
    fold.test.check()
    if fold.train_pairs is not None and not np.isin(fold.train_pairs, fold.train).all():
        raise InputError("a fold's training pairs must lie within its training samples.")
    if fold.groups is not None and len(fold.groups) != len(fold.train):
        raise InputError("a fold's groups must number each of its training samples.")


def check_outcome(outcome: Outcome) -> None:
    test, scores = outcome.fold.test, outcome.scores
    if isinstance(scores, Tally):
        fits = len(test.shape) == 2 and _tally_fits(scores, *test.shape)
    else:
        points = () if test.compares else (*np.shape(scores)[1:2], 2)
        fits = _are(scores, (*test.shape, *points))
    if not fits or not isinstance(outcome.threshold, float | int | None):
        raise InputError("a fold's scores do not fit its test.")


def _tally_fits(tally: Tally, probes: int, gallery: int) -> bool:
    total, mates = probes * gallery, (len(tally.scores),)
    fits = (
        _are(tally.scores, mates)
        and all(
            np.shape(values) == mates and _within(values, limit)
            for values, limit in zip(
                (tally.rows, tally.columns, tally.ahead, tally.tied),
                (probes, gallery, total, total),
                strict=True,
            )
        )
        and type(tally.failed) is type(tally.comparisons) is int
        and 0 <= tally.failed <= tally.comparisons <= total
    )
    if isinstance(tally, SearchTally):
        enrolled = type(tally.candidates) is int and 0 < tally.candidates <= gallery
        return fits and enrolled and _are(tally.top, (probes,))
    assert isinstance(tally, PairTally)
    tail = (len(tally.tail_scores),)
    return (
        fits
        and isinstance(tally.floor, float)
        and mates[0] + tail[0] <= tally.comparisons
        and _are(tally.tail_scores, tail)
        and np.shape(tally.tail_rows) == np.shape(tally.tail_columns) == tail
        and _within(tally.tail_rows, probes)
        and _within(tally.tail_columns, gallery)
    )


def _are(scores: Any, shape: tuple[int, ...]) -> bool:
    return isinstance(scores, np.ndarray) and scores.dtype.kind == "f" and scores.shape == shape


def _within(positions: Any, count: int) -> bool:
    if not isinstance(positions, np.ndarray) or positions.dtype.kind not in "iu":
        return False
    return bool(((positions >= 0) & (positions < count)).all())
