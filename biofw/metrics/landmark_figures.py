"""How far located points lie from the annotated ones, under the standard names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.api import Array
from biofw.metrics.inference.measure import Measure, mean_of, with_parts
from biofw.metrics.inference.subjects import Subjects
from biofw.metrics.pair_figures import rate

Eyes = tuple[Sequence[int], Sequence[int]]
"""The points whose means are the centres of the two eyes."""


@dataclass(frozen=True, eq=False)
class LandmarkErrors:
    """The errors of located points. A trial is an image, since its points' errors go together.

    Each figure has that of every point among its `parts`.

    Args:
        errors: (images, points) errors. NaN is a point that was not located.
        subjects: The subject of each image.
        points: A name for each point.
        trials: (images,) which of the fold's probes these are. By default, all of them.

    >>> located = LandmarkErrors(np.array([[0.05, 0.25]]), Subjects.unknown(1), ["eye", "nose"])
    >>> located.within(0.1).value, located.mean_error().parts["nose"].value
    (0.5, 0.25)
    """

    errors: Array
    subjects: Subjects
    points: Sequence[str]
    trials: Array | None = None

    def within(self, limit: float) -> Measure:
        """Return the share of points whose error is under a limit. A failed one's is not."""

        def share(errors: Array) -> Measure:
            shares = (errors < limit).mean(axis=1)
            return mean_of(shares, self.subjects, self.trials, lower_is_better=False)

        return self._with_points(share)

    def mean_error(self) -> Measure:
        """Return the mean error, unless a point failed.

        The mean of the rest would reward a method for giving up on hard images.
        """

        def mean(errors: Array) -> Measure:
            means = errors.mean(axis=1)
            error = mean_of(means, self.subjects, self.trials, lower_is_better=True, is_rate=False)
            if not np.isnan(errors).any():
                return error
            reason = "some images failed; 'biofw metrics --drop-failures' gives it for the others"
            return replace(error, value=None, reason=reason, evidence=None)

        return self._with_points(mean)

    def _with_points(self, figure: Callable[[Array], Measure]) -> Measure:
        columns = zip(self.points, self.errors.T, strict=True)
        parts = {point: figure(column[:, None]) for point, column in columns}
        return replace(figure(self.errors), errors=self.errors, parts=parts)


def eye_distances(points: Array, eyes: Eyes) -> Array:
    """Return the (images,) distances between the centres of the two eyes.

    Args:
        points: (images, points, 2) positions.
        eyes: For each eye, the points whose mean is its centre.

    >>> eye_distances(np.array([[[0.0, 0.0], [3.0, 4.0]]]), ([0], [1]))
    array([5.])
    """
    first, second = (points[:, list(eye)].mean(axis=1) for eye in eyes)
    return np.asarray(np.linalg.norm(first - second, axis=1))


def landmark_errors(located: Array, annotated: Array, eyes: Eyes) -> Array:
    """Return (images, points) errors, in distances between the annotated eyes.

    Args:
        located: (images, points, 2) positions. NaN is a point that was not located.
        annotated: (images, points, 2) true positions.
        eyes: For each eye, the points whose mean is its centre.

    >>> truth = np.array([[[0.0, 0.0], [10.0, 0.0]]])
    >>> landmark_errors(truth + [0, 1], truth, ([0], [1]))
    array([[0.1, 0.1]])
    """
    errors = np.linalg.norm(located - annotated, axis=2) / eye_distances(annotated, eyes)[:, None]
    return np.where(np.isfinite(errors), errors, np.nan)


def landmark_names(within: Sequence[float]) -> list[str]:
    """Name the standard metrics of landmarks, with the one that ranks first.

    Args:
        within: The errors under which to give the share of points.

    >>> landmark_names([0.1])
    ['landmarks-within-0.1', 'landmark-error']
    """
    return [*(f"landmarks-within-{rate(limit)}" for limit in within), "landmark-error"]


def landmark_measures(
    errors: Array,
    subjects: Subjects,
    within: Sequence[float],
    points: Sequence[str],
    trials: Array | None = None,
) -> dict[str, Measure]:
    """Return `landmarks-within-0.1` and `landmark-error`, and each again as `name/point`.

    Args:
        errors: (images, points) errors. NaN is a point that was not located.
        subjects: The subject of each image.
        within: The errors under which to give the share of points.
        points: A name for each point.
        trials: (images,) which of the fold's probes these are. By default, all of them.

    >>> found = landmark_measures(np.array([[0.05, 0.25]]), Subjects.unknown(1), [0.1], "ab")
    >>> found["landmarks-within-0.1"].value, found["landmark-error/b"].value
    (0.5, 0.25)
    """
    located = LandmarkErrors(errors, subjects, points, trials)
    measures = [*map(located.within, within), located.mean_error()]
    return with_parts(dict(zip(landmark_names(within), measures, strict=True)))
