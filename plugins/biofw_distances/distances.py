from dataclasses import dataclass

import numpy as np

from biofw.api import Array, Comparator, Kernel, Rows, named
from biofw.numerics.blocks import diagonal, paired_squared_distances, squared_distances, vectors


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
    """x·y / (‖x‖ ‖y‖). A vector of zeros has no direction, so its comparisons are failures."""

    thread_safe = True

    def embed(self, rows: Rows) -> Array:
        x = vectors(rows.features)
        lengths = np.sqrt(np.einsum("id,id->i", x, x, dtype=np.float64))
        with np.errstate(invalid="ignore"):
            return np.asarray(x / lengths[:, None].astype(x.dtype))

    def score_block(self, probes: Array, gallery: Array) -> Array:
        return np.asarray(probes @ gallery.T)

    def score_pairs(self, probes: Array, references: Array) -> Array:
        return np.asarray((probes * references).sum(axis=1))


@dataclass
class KernelDistance(Comparator):
    """Minus the squared distance in a kernel's feature space, 2k(x, y) - k(x, x) - k(y, y).

    Args:
        kernel: With 'chi2' this is the χ² distance, and with 'bhattacharyya' the squared Hellinger.
    """

    kernel: Kernel = named("chi2")

    def embed(self, rows: Rows) -> Array:
        """Return each vector with k(x, x) appended."""
        x = vectors(rows.features)
        return np.column_stack([x, diagonal(self.kernel, x, x)])

    def score_block(self, probes: Array, gallery: Array) -> Array:
        cross = self.kernel(probes[:, :-1], gallery[:, :-1])
        return np.asarray(2 * cross - (probes[:, -1:] + gallery[:, -1]))

    def score_pairs(self, probes: Array, references: Array) -> Array:
        cross = diagonal(self.kernel, probes[:, :-1], references[:, :-1])
        return np.asarray(2 * cross - (probes[:, -1] + references[:, -1]))


def _rounded(scores: Array, templates: Array) -> Array:
    """Round to the features' own precision, so that equal distances tie."""
    return scores.astype(templates.dtype)
