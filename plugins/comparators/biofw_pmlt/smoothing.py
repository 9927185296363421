"""Turbo Kalman smoothing: inference on a grid of continuous states.

The states φ have the log density Σ_sites (h φ - p φ² / 2) - Σ_neighbours (φ - φ')² / 2S. Rows and
columns take turns as 1-D random walks, as in `turbo`, with Gaussian messages in the form (p, h).
The means converge to the exact ones. Variances and determinants are exact on one row or one
column. On a grid the variances are too small, and the more so the smaller S is.

Arrays are (rows, columns, ...), and each entry of the later axes is an independent problem.
"""

from dataclasses import dataclass

import numpy as np

from biofw.api import Array


@dataclass(frozen=True, eq=False)
class Field:
    mean: Array
    variance: Array
    sides: tuple[tuple[Array, Array], ...]
    """For rows and for columns, the precisions at both ends of each step if it were cut."""
    step_variance: Array

    def squared_steps(self) -> Array:
        """Return Σ (φ - φ')² over the neighbours, at the mean."""
        across, down = (_total(np.diff(self.mean, axis=axis) ** 2) for axis in (1, 0))
        return np.asarray(across + down)

    def expected_squared_steps(self) -> Array:
        across, down = (
            _total(1 / (1 / self.step_variance + a * b / (a + b))) for a, b in self.sides
        )
        return np.asarray(self.squared_steps() + across + down)

    def log_determinant(self) -> Array:
        """Return Bethe's approximation to the log determinant of the states' joint precision.

        It is -Σ_sites log variance - Σ_neighbours log(1 - ρ²), where ρ is their correlation.
        """
        s = self.step_variance
        across, down = (_total(np.log1p(1 / (s * (a + b + s * a * b)))) for a, b in self.sides)
        return np.asarray(across + down - _total(np.log(self.variance)))


def smooth(precision: Array, information: Array, step_variance: Array, rounds: int) -> Field:
    """Infer the states from each site's p and h. S broadcasts against the later axes."""
    own = np.stack([precision, information], axis=2)
    from_columns = np.zeros_like(own)
    for _ in range(rounds):
        from_rows, across = _walks((own + from_columns).swapaxes(0, 1), step_variance)
        with_rows = own + from_rows.swapaxes(0, 1)
        from_columns, down = _walks(with_rows, step_variance)
    p, h = np.moveaxis(with_rows + from_columns, 2, 0)
    return Field(h / p, 1 / p, (across, down), step_variance)


def _walks(sites: Array, step_variance: Array) -> tuple[Array, tuple[Array, Array]]:
    """Return what the rest of its walk says of each site, as (length, walks, 2, ...)."""
    forward, before = _filtered(sites, step_variance)
    backward, after = _filtered(sites[::-1], step_variance)
    before += after[::-1]
    return before, (forward[:-1, :, 0], backward[::-1][1:, :, 0])


def _filtered(sites: Array, step_variance: Array) -> tuple[Array, Array]:
    """Run Kalman's filter, and return each site's (p, h) with and without its own."""
    filtered, predicted = np.empty((2, *sites.shape), sites.dtype)
    predicted[0] = 0
    for at, state in enumerate(filtered):
        if at:
            last = filtered[at - 1]
            np.divide(last, 1 + step_variance * last[:, :1], out=predicted[at])
        np.add(predicted[at], sites[at], out=state)
    return filtered, predicted


def _total(values: Array) -> Array:
    return np.asarray(values.sum(axis=(0, 1), dtype=np.float64))
