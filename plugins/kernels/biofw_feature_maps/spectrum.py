"""A kernel's density at evenly spaced frequencies, and the map that it defines."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from biofw.api import Array

Frequencies = Annotated[int, Field(ge=0, le=32)]
Step = Annotated[float, Field(ge=0.05, le=10)]


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The kernel k(x, y) = (xy)^(degree/2) Σⱼ weights[j] cos(j step log(y/x)).

    In the terms of Mignon (2012, §6.2.3), the weights are Lκ(0), 2Lκ(L), 2Lκ(2L)...
    """

    weights: Array
    step: float
    degree: float = 1.0

    def signature(self, log_ratios: Array) -> Array:
        frequencies = self.step * np.arange(len(self.weights))
        return np.asarray(np.cos(log_ratios[:, None] * frequencies) @ self.weights)

    def map(self, x: Array) -> Array:
        """Return equation 6.8 for each value, along a new last axis of 2 len(weights) - 1."""
        amplitudes, angles = x ** (self.degree / 2), self.step * logarithms(x)
        roots = np.sqrt(self.weights).astype(amplitudes.dtype)
        mapped = np.empty((*x.shape, 2 * len(roots) - 1), amplitudes.dtype)
        mapped[..., 0] = roots[0] * amplitudes
        for j in range(1, len(roots)):
            mapped[..., 2 * j - 1] = roots[j] * amplitudes * np.cos(j * angles)
            mapped[..., 2 * j] = roots[j] * amplitudes * np.sin(j * angles)
        return mapped


def logarithms(x: Array) -> Array:
    """Return log x, and 0 at 0, where the amplitude is 0 and any angle would do."""
    return np.asarray(np.log(np.where(x > 0, x, 1)))
