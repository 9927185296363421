"""How far located points lie from the annotated ones, under the standard names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import Array
from biofw.metrics.measure import Measure, mean_of
from biofw.metrics.pair_figures import rate
from biofw.metrics.subjects import Subjects

Eyes = tuple[Sequence[int], Sequence[int]]
"""The points whose means are the centres of the two eyes."""


def eye_distances(points: Array, eyes: Eyes) -> Array:
    """Map (images, points, 2) to the (images,) distances between the eye centres."""
    first, second = (points[:, list(eye)].mean(axis=1) for eye in eyes)
    return np.asarray(np.linalg.norm(first - second, axis=1))


def landmark_errors(located: Array, annotated: Array, eyes: Eyes) -> Array:
    """Return (images, points) errors in annotated eye distances. NaN is a point not located."""
    errors = np.linalg.norm(located - annotated, axis=2) / eye_distances(annotated, eyes)[:, None]
    return np.where(np.isfinite(errors), errors, np.nan)


def landmark_names(within: Sequence[float]) -> list[str]:
    return [*(f"landmarks-within-{rate(limit)}" for limit in within), "landmark-error"]


def landmark_measures(
    errors: Array,
    subjects: Subjects,
    within: Sequence[float],
    points: Sequence[str],
    trials: Array | None = None,
) -> dict[str, Measure]:
    """Return `landmarks-within-0.1` and `landmark-error`, and each again as `name/point`.

    A trial is an image, since the errors of one face go together. A point that was not located is
    within no limit. It leaves no mean error, because the mean of the rest would reward a method
    for giving up on hard faces.
    """

    def measures(some: Array) -> list[Measure]:
        shares = [
            mean_of((some < limit).mean(axis=1), subjects, trials, lower_is_better=False)
            for limit in within
        ]
        error = mean_of(some.mean(axis=1), subjects, trials, lower_is_better=True, is_rate=False)
        if np.isnan(some).any():
            reason = "some images failed; 'biofw metrics --drop-failures' gives it for the others"
            error = replace(error, value=None, reason=reason, evidence=None)
        return [*shares, error]

    names = landmark_names(within)
    found = {
        name: replace(each, errors=errors)
        for name, each in zip(names, measures(errors), strict=True)
    }
    for point, column in zip(points, errors.T, strict=True):
        own = zip(names, measures(column[:, None]), strict=True)
        found |= {f"{name}/{point}": each for name, each in own}
    return found
