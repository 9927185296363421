"""Grow a low-rank embedding until it is optimal (Mignon 2012, appendix C).

Where the loss is convex, so is the energy as a function of M = LᵀL. M is optimal when the gradient
S by M has no negative eigenvalue and ⟨S, M⟩ = 0. Otherwise the eigenvector of the smallest
eigenvalue λ is a row that lowers the energy. The appendix says the Hessian's, but for M it is the
gradient's.

By convexity, no matrix of any rank with up to twice the trace of M has an energy lower by more than

    ⟨S, M⟩ + 2 tr(M) max(0, -λ).

Nor can it save more than the energy itself, since losses are not negative. The lesser of the two,
divided by the number of pairs, is the optimality gap. It is zero only at the global optimum. Some
limit on the trace is needed, because separable pairs have no finite optimum.
"""

from typing import Protocol

import numpy as np

from biofw.api import Array
from biofw.numerics.low_rank import (
    Loss,
    Solution,
    Space,
    descend,
    nearest_minimum,
    pair_differences,
    pair_sums,
)

STEPS = 25
"""Steps of conjugate gradients in a round."""
SPARE_ROUNDS = 40
"""How many rounds may pass without adding a row."""


class TracedSpace(Space, Protocol):
    """A `Space` that can also measure its weights, as `FeatureSpace` and `KernelSpace` can."""

    def trace(self, weights: Array) -> float:
        """Return tr(M), the squared norm of the directions that some weights describe.

        Args:
            weights: W, with k columns.
        """


def grow(
    space: TracedSpace,
    weights: Array,
    pairs: Array,
    loss: Loss,
    dimension: int,
    tolerance: float,
    rng: np.random.Generator,
) -> Solution:
    """Descend in rounds, and add a row to L whenever that gains more than the last round did.

    It stops when the gap is within the tolerance, when L needs more than `dimension` rows, or when
    the rounds run out.

    Args:
        space: The training samples.
        weights: W at the start, with a column for each row of L.
        pairs: (pairs, 2) row numbers.
        loss: A convex loss of their squared distances.
        dimension: The most rows that L may have.
        tolerance: The optimality gap that is small enough.
        rng: For the start of each search for an eigenvector.

    Returns:
        The last weights with their gap, however it stopped, and the energies on the way.
    """
    energies: list[float] = []
    spare = SPARE_ROUNDS
    while True:
        descent = descend(space, weights, pairs, loss, STEPS, conjugate=True)
        weights, gained = descent.weights, descent.energies[0] - descent.energies[-1]
        energies += descent.energies[1 if energies else 0 :]
        embedding, trace = space.embed(weights), space.trace(weights)
        distances = np.sum(pair_differences(embedding, pairs) ** 2, axis=1)
        energy, slopes = loss(distances)
        # A rough eigenvector is enough to go on with. Only a stop needs the exact eigenvalue.
        for precision in (1e-3, 1e-6):
            value, row = smallest_eigenpair(space, len(embedding), pairs, slopes, rng, precision)
            gap = np.clip(slopes @ distances + 2 * trace * max(0, -value), 0, energy) / len(pairs)
            added = pair_differences(space.embed(row), pairs)[:, 0] ** 2
            share = _best_share(distances, added, loss)
            grown = loss(distances + share * added)[0]
            grows = energy - grown > max(gained, 0)
            if gap > tolerance and (weights.shape[1] < dimension if grows else spare):
                break
        else:
            return Solution(weights, energies, float(gap))
        if grows:
            weights = np.hstack([weights, np.sqrt(share) * row])
            energies.append(grown)
        else:
            spare -= 1


def optimality(weights: Array, gap: float | None) -> dict[str, float]:
    """Return what a comparator reports of the rank increment: nothing, where it did not run.

    Args:
        weights: A solution's weights, with a column for each dimension.
        gap: That solution's gap.
    """
    return {} if gap is None else {"dimension": float(weights.shape[1]), "optimality-gap": gap}


def smallest_eigenpair(
    space: Space,
    count: int,
    pairs: Array,
    slopes: Array,
    rng: np.random.Generator,
    precision: float,
) -> tuple[float, Array]:
    """Find the smallest eigenvalue of S, the gradient by M, and its eigenvector.

    S = Σ slope (φᵢ - φⱼ)(φᵢ - φⱼ)ᵀ = ΦᵀAΦ is never formed. ΦΦᵀA has the same eigenvalues, apart
    from zeros, and acts on embeddings, which every space can give.

    Args:
        space: The training samples.
        count: How many there are.
        pairs: (pairs, 2) row numbers.
        slopes: (pairs,) derivatives of the energy by the squared distances.
        rng: For the start of the search.
        precision: The eigenvalue's, relative to the size of S.

    Returns:
        The eigenvalue, and the eigenvector as one column of weights, in any scale.
    """
    from scipy.sparse.linalg import LinearOperator, eigs

    # Slopes shrink without limit as pairs separate.
    size = np.abs(slopes).max() or 1.0

    def pulled(embedded: Array) -> Array:
        pulls = slopes / size * pair_differences(embedded, pairs)
        return space.pull_back(pair_sums(pulls, pairs, count)[:, None])

    def product(embedded: Array) -> Array:
        return space.embed(pulled(embedded.ravel()))[:, 0]

    start = product(rng.standard_normal(count))
    if not (following := product(start)).any():
        return 0.0, pulled(start)
    # ARPACK's tolerance is relative to the eigenvalue, which is zero at the optimum: move it away.
    shift = np.linalg.norm(following) / np.linalg.norm(start)
    shifted = LinearOperator((count, count), lambda z: product(z) / shift - z.ravel(), dtype=float)
    values, vectors = eigs(shifted, 1, which="SR", v0=start, ncv=min(count, 30), tol=precision)
    return float((values[0].real + 1) * shift * size), pulled(vectors[:, 0].real)


def _best_share(distances: Array, added: Array, loss: Loss) -> float:
    """Return how much of a new row's squared distances to add. The energy is convex in it."""
    if not added.any():
        return 0.0
    guess = 0.01 * (distances.sum() or 1) / added.sum()
    return nearest_minimum(lambda share: float(loss(distances + share * added)[1] @ added), guess)
