"""Kernel PCA in two passes over the Gram matrix (Halko, Martinsson and Tropp 2011)."""

import numpy as np

from biofw.api import Array, InputError

SPARE = 100
"""The sketch has this many more columns than are kept."""


def sketched_axes(gram: Array, dimension: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return the leading axes as weights of the samples, and the samples on them: both (n, k).

    The axes are exactly orthonormal, so only their choice is approximate, and it is exact where
    the sketch spans the samples. The (n, n) Gram matrix is centred in place.
    """
    if not np.isfinite(trace := np.trace(gram)):
        raise InputError("the kernel gave values that are not finite. Scale the features down.")
    gram -= gram.mean(axis=0, dtype=np.float64).astype(gram.dtype)
    gram -= gram.mean(axis=1, keepdims=True)
    rounding = np.finfo(gram.dtype).eps * abs(trace)
    if np.trace(gram) <= 4 * rounding:
        raise InputError("the training samples are all alike, so there is nothing to learn.")
    noise = rng.standard_normal((len(gram), min(dimension, len(gram)) + SPARE), np.float32)
    sketch = (gram @ noise).astype(np.float64)
    basis = (sketch @ _inverse_root(sketch.T @ sketch, 0)).astype(gram.dtype)
    products = (gram @ basis).astype(np.float64)
    orthonormal = _inverse_root(basis.T @ products, rounding)
    variances = orthonormal.T @ (products.T @ products) @ orthonormal
    mix = (orthonormal @ np.linalg.eigh(variances)[1][:, ::-1][:, :dimension]).astype(gram.dtype)
    weights = basis @ mix
    # Weights that sum to zero spare each new Gram row its centring.
    return weights - weights.mean(axis=0), products.astype(gram.dtype) @ mix


def _inverse_root(matrix: Array, floor: float) -> Array:
    """Return R with Rᵀ M R = I, without the directions in which M is only rounding."""
    values, axes = np.linalg.eigh(matrix)
    kept = values > max(floor, 1e-12 * values[-1])
    return np.asarray(axes[:, kept] / np.sqrt(values[kept]))
