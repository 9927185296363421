from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from biofw.api import Array, InputError, Kernel, Training
from biofw.numerics.blocks import vectors


@dataclass
class Rbf(Kernel):
    """exp(-alpha ‖x - y‖² / m), where m is the mean of ‖x - y‖² over all pairs of training samples.

    So the features' unit does not matter, and they may be negative.

    Args:
        alpha: The inverse width.
    """

    alpha: PositiveFloat = 1.0

    def fit(self, features: Array, training: Training) -> None:
        x = vectors(features)
        if (x == x[0]).all():
            raise InputError("the training samples are all alike, so they give it no width.")
        self.mean_ = x.mean(axis=0, dtype=np.float64).astype(x.dtype)
        self.mean_square_ = 2 * float(_squares(x - self.mean_).mean())

    def gram(self, x: Array, y: Array) -> Array:
        if not hasattr(self, "mean_square_"):
            raise InputError("'rbf' learns its width. Fit it on training samples first.")
        # About the mean the terms hardly cancel, so the product needs no more precision than x.
        u, v = x - self.mean_, y - self.mean_
        distances = np.maximum(_squares(u)[:, None] + _squares(v) - 2 * (u @ v.T), 0)
        return np.asarray(np.exp(-self.alpha / self.mean_square_ * distances), x.dtype)


def _squares(x: Array) -> Array:
    return np.asarray(np.vecdot(x, x), np.float64)
