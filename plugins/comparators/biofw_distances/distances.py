from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from biofw.api import Array, Comparator, Kernel, Rows, named
from biofw.numerics.blocks import diagonal, paired_squared_distances, squared_distances, vectors

CLOSE = 1e-3
"""A difference under this share of its terms has lost half of float32's digits, or more."""


class Euclidean(Comparator):
    """Minus the Euclidean distance, -‖x - y‖."""

    thread_safe = True

    def embed(self, rows: Rows) -> Array:
        return vectors(rows.features)

    def score_block(self, probes: Array, gallery: Array) -> Array:
        return _rounded(-np.sqrt(squared_distances(probes, gallery)), probes)

    def score_pairs(self, probes: Array, references: Array) -> Array:
        return _rounded(-np.sqrt(paired_squared_distances(probes, references)), probes)


class Cosine(Comparator):
    """x·y / (‖x‖ ‖y‖). A vector of zeros has no direction, so its comparisons are failures.

    Features with a large component in common have cosines too near 1 for float32 to tell apart. So
    a score that near is computed again in float64.
    """

    thread_safe = True

    def embed(self, rows: Rows) -> Array:
        x = vectors(rows.features)
        lengths = np.sqrt(np.einsum("id,id->i", x, x, dtype=np.float64))
        with np.errstate(invalid="ignore"):
            return np.asarray(x / lengths[:, None].astype(x.dtype))

    def score_block(self, probes: Array, gallery: Array) -> Array:
        scores = np.asarray(probes @ gallery.T)
        if np.fmax.reduce(scores, axis=None, initial=0) <= 1 - CLOSE:
            return scores
        close = scores > 1 - CLOSE
        return _with_exact(scores, close, _again(close, _exact_cosines, probes, gallery))

    def score_pairs(self, probes: Array, references: Array) -> Array:
        scores = np.asarray((probes * references).sum(axis=1))
        if not (close := scores > 1 - CLOSE).any():
            return scores
        gaps = paired_squared_distances(_unit(probes[close]), _unit(references[close]))
        return _with_exact(scores, close, 1 - gaps / 2)


@dataclass
class KernelDistance(Comparator):
    """Minus the squared distance in a kernel's feature space, 2k(x, y) - k(x, x) - k(y, y).

    Where the terms nearly cancel, they are computed again in float64.

    Args:
        kernel: With 'chi2' this is the χ² distance, and with 'bhattacharyya' the squared Hellinger.
    """

    kernel: Kernel = named("chi2")

    def embed(self, rows: Rows) -> Array:
        """Return each vector with k(x, x) appended."""
        x = vectors(rows.features)
        return np.column_stack([x, diagonal(self.kernel, x, x)])

    def score_block(self, probes: Array, gallery: Array) -> Array:
        own = probes[:, -1:] + gallery[:, -1]
        scores = np.asarray(2 * self.kernel(probes[:, :-1], gallery[:, :-1]) - own)
        if scores.dtype == np.float32 and (close := -scores < CLOSE * own).any():
            scores[close] = _again(close, self._exact_block, probes[:, :-1], gallery[:, :-1])
        return scores

    def score_pairs(self, probes: Array, references: Array) -> Array:
        own = probes[:, -1] + references[:, -1]
        scores = np.asarray(2 * diagonal(self.kernel, probes[:, :-1], references[:, :-1]) - own)
        if scores.dtype == np.float32 and (close := -scores < CLOSE * own).any():
            scores[close] = diagonal(self._exact_block, probes[close, :-1], references[close, :-1])
        return scores

    def _exact_block(self, x: Array, y: Array) -> Array:
        x, y = x.astype(np.float64), y.astype(np.float64)
        own = diagonal(self.kernel, x, x)[:, None] + diagonal(self.kernel, y, y)
        return np.asarray(2 * self.kernel(x, y) - own)


def _again(wanted: Array, score: Callable[[Array, Array], Array], x: Array, y: Array) -> Array:
    """Return the scores at an (n, m) mask, having computed only the rows and columns in it."""
    rows, columns = wanted.any(axis=1), wanted.any(axis=0)
    return np.asarray(score(x[rows], y[columns])[wanted[np.ix_(rows, columns)]])


def _exact_cosines(x: Array, y: Array) -> Array:
    return np.asarray(_unit(x) @ _unit(y).T)


def _unit(x: Array) -> Array:
    """Scale to length 1 once more, in float64."""
    x = x.astype(np.float64)
    return np.asarray(x / np.linalg.norm(x, axis=1, keepdims=True))


def _with_exact(scores: Array, places: Array, exact: Array) -> Array:
    """Put in exact cosines. Vectors that are the same do not make all scores take float64."""
    exact = np.where(exact > 1 - 1e-14, 1, exact)
    scores = scores.astype(np.float64 if (exact < 1).any() else scores.dtype, copy=False)
    scores[places] = exact
    return scores


def _rounded(scores: Array, templates: Array) -> Array:
    """Round to the features' own precision, so that equal distances tie."""
    return scores.astype(templates.dtype)
