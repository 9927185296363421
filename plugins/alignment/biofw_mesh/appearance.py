"""What the image looks like at each vertex: dense SIFT, and a linear SVM on it."""

import cv2
import numpy as np

from biofw.api import Array

ORIENTATIONS, CELLS, CELL = 8, 4, 4
LENGTH = CELLS * CELLS * ORIENTATIONS
MARGIN = (CELLS - 1) * CELL // 2
"""From the centre of a descriptor to the centres of its outer cells."""
NEGATIVES = 8
NEAREST = 2.5
"""A negative closer than this to a vertex, in pixels, is left out of its training."""


def descriptors(grey: Array) -> Array:
    """Return upright RootSIFT at each pixel but a margin: (height, width, 128), each less 12."""
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    turns = np.arctan2(dy, dx)[..., None] * np.float32(ORIENTATIONS / (2 * np.pi))
    apart = np.abs(turns - np.arange(ORIENTATIONS, dtype=np.float32) + ORIENTATIONS // 2)
    votes = np.maximum(1 - np.minimum(apart, ORIENTATIONS - apart), 0) * np.hypot(dx, dy)[..., None]
    tent = np.convolve(np.ones(CELL), np.ones(CELL)) / CELL**2
    cells = cv2.sepFilter2D(votes, -1, tent, tent)

    def patches(values: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(values, (2 * MARGIN + 1,) * 2, (0, 1))
        return np.moveaxis(windows[..., ::CELL, ::CELL], 2, -1)

    # The constant keeps the noise of a flat region from being raised to full contrast.
    mass = patches(cells.sum(axis=2, keepdims=True)).sum(axis=(2, 3, 4)) + CELLS**2
    roots = patches(np.sqrt(np.maximum(cells, 0))).reshape(*mass.shape, LENGTH)
    return np.asarray(roots / np.sqrt(mass)[..., None])


def responses(dense: Array, models: Array) -> Array:
    """Return each of (vertices, 129) SVMs' value at each place: (height, width, vertices)."""
    values = dense.reshape(-1, LENGTH) @ models[:, :-1].T + models[:, -1]
    return np.asarray(values.reshape(*dense.shape[:2], len(models)))


def examples(dense: Array, places: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Return descriptors at (vertices, 2) places, some at random, and which of those are far."""
    last = np.array(dense.shape[1::-1]) - 1
    low, high = places.min(axis=0) - 2 * CELL, places.max(axis=0) + 2 * CELL
    others = rng.uniform(low, high, (NEGATIVES, 2))
    far = np.linalg.norm(others[:, None] - places, axis=2) > NEAREST
    both = np.clip(np.vstack([places, others]), 0, last - 1e-3)
    (column, row), (x, y) = both.astype(int).T, (both % 1).T[..., None].astype(np.float32)
    above = (1 - x) * dense[row, column] + x * dense[row, column + 1]
    below = (1 - x) * dense[row + 1, column] + x * dense[row + 1, column + 1]
    found = (1 - y) * above + y * below
    return found[: len(places)], found[len(places) :], far


def trained(found: list[tuple[Array, Array, Array]], c: float) -> Array:
    """Return each vertex's weights and bias from the images' examples: (vertices, 129)."""
    from sklearn.svm import LinearSVC

    own, others, far = zip(*found, strict=True)
    negatives, models = np.vstack(others), []
    for positives, kept in zip(np.stack(own, axis=1), np.vstack(far).T, strict=True):
        rows = np.vstack([positives, negatives[kept]])
        # Centring spares the solver most of its steps, and keeps the penalty off the bias.
        mean = rows.mean(axis=0)
        svm = LinearSVC(C=c, dual=False, tol=0.01, class_weight="balanced")
        svm.fit(rows - mean, np.arange(len(rows)) < len(positives))
        models.append(np.r_[svm.coef_[0], svm.intercept_ - svm.coef_ @ mean])
    return np.array(models, np.float32)
