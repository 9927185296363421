from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from biofw.api import Array
from biofw.numerics.blocks import squared_distances
from biofw_latent.latent import BLOCK, Latent, require_non_mated
from biofw_latent.views import View


@dataclass
class Cdfe(Latent):
    """Common Discriminant Feature Extraction (Lin and Tang 2006; Mignon 2012, §5.2).

    Over orthonormal [A B], it minimises the mean of ‖Ax - By‖² over mated pairs, less α times its
    mean over non-mated pairs, plus β times each modality's mean of v ‖Ax - Ax′‖² over neighbours
    x and x′, where v is a Gaussian of their distance.

    Args:
        alpha: The weight of the non-mated pairs.
        beta: The weight of keeping neighbours together.
        neighbours: How many neighbours each sample has.
    """

    alpha: PositiveFloat = 0.3
    beta: NonNegativeFloat = 0.1
    neighbours: PositiveInt = 5

    def maps(self, views: Sequence[View], pairs: Array, mated: Array) -> list[Array]:
        from scipy.linalg import block_diag

        require_non_mated(mated)
        x, y = (view.coordinates for view in views)
        gaps = np.hstack([x[pairs[:, 0]], -y[pairs[:, 1] - len(x)]])  # Equation 5.5.
        weights = np.where(mated, 1 / mated.sum(), -self.alpha / (~mated).sum())
        local = block_diag(*(local_scatter(each, self.neighbours) for each in (x, y)))
        cost = gaps.T @ (weights[:, None] * gaps) + self.beta * local
        axes = np.linalg.eigh(cost)[1][:, : self.dimension]
        parts = np.split(axes, [x.shape[1]])
        return [view.axes @ part for view, part in zip(views, parts, strict=True)]


def local_scatter(x: Array, neighbours: int) -> Array:
    """Return the mean of v (x - x′)(x - x′)ᵀ over each of (n, d) samples' neighbours: (d, d)."""
    from scipy.sparse import csgraph, csr_array

    count, nearest, squares = min(neighbours, len(x) - 1), [], []
    for start in range(0, len(x), BLOCK):
        distances = squared_distances(x[start : start + BLOCK], x)
        np.fill_diagonal(distances[:, start:], np.inf)
        nearest.append(np.argpartition(distances, count - 1)[:, :count].copy())
        squares.append(np.take_along_axis(distances, nearest[-1], axis=1))
    gaps = np.concatenate(squares).ravel()
    closeness = np.exp(-gaps / (gaps.mean() or 1)) / len(gaps)
    links = np.arange(len(x)).repeat(count), np.concatenate(nearest).ravel()
    graph = csr_array((closeness, links), shape=(len(x), len(x)))
    return np.asarray(x.T @ (csgraph.laplacian(graph + graph.T) @ x))
