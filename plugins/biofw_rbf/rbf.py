from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat

from biofw.api import Array, InputError, Kernel, Training
from biofw.numerics.blocks import squared_distances, vectors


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
        centred = x - x.mean(axis=0, dtype=np.float64)
        self.mean_square_ = 2 * float(np.vdot(centred, centred)) / len(x)

    def gram(self, x: Array, y: Array) -> Array:
        if not hasattr(self, "mean_square_"):
            raise InputError("'rbf' learns its width. Fit it on training samples first.")
        return np.asarray(
            np.exp(-self.alpha / self.mean_square_ * squared_distances(x, y)), x.dtype
        )
