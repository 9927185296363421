"""Derive a kernel's density from nothing but its values (Mignon 2012, §6.2.2).

A kernel of degree d is k(x, y) = (xy)^(d/2) K(log(y/x)), and its density κ is the Fourier
transform of the signature K.
"""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from biofw.api import Array, InputError, Kernel
from biofw_feature_maps.spectrum import Spectrum

POINTS = 512
STEPS = np.arange(2, 41) / 20
TOLERANCE = 1e-4
"""Loose enough for a kernel that computes in float32, or guards a division with a small term."""


def spectrum_of(kernel: Kernel, frequencies: int, step: float | None) -> Spectrum:
    """Sample the density. Without a step, take the one of `STEPS` that best renders the kernel."""
    degree = degree_of(kernel)

    def signature(log_ratios: Array) -> Array:
        values = kernel([[1.0]], np.exp(log_ratios)[:, None])[0] * np.exp(-degree * log_ratios / 2)
        if not np.isfinite(values).all():
            _refuse("gives values that are not finite")
        return np.asarray(values, np.float64)

    log_ratios = np.linspace(0, 16, POINTS)
    exact = signature(log_ratios)
    if np.abs(exact).max() > (1 + TOLERANCE) * exact[0]:
        _refuse("is not positive definite: k(x, y)² exceeds k(x, x) k(y, y)")

    def error(spectrum: Spectrum) -> float:
        # The error of k(x, y), as a share of the mean of k(x, x) and k(y, y).
        shares = (spectrum.signature(log_ratios) - exact) / np.cosh(degree * log_ratios / 2)
        return float(shares @ shares)

    steps = STEPS.tolist() if step is None else [step]
    return min((Spectrum(weights(signature, frequencies, s), s, degree) for s in steps), key=error)


def weights(signature: Callable[[Array], Array], frequencies: int, step: float) -> Array:
    """Return equation 6.7 at each multiple of the step, times the band that it stands for.

    The integral covers one period of the map, 2π/step, as in Vedaldi and Zisserman (2012). It then
    exists even where the signature never decays and the density is a spike, as Bhattacharyya's is.
    """
    angles = np.pi * (np.arange(POINTS) + 0.5) / POINTS
    orders = np.arange(frequencies + 1)
    series = np.cos(orders[:, None] * angles) @ signature(angles / step) / POINTS
    # Cutting the signature off can leave a small negative weight, which has no square root.
    return np.asarray(np.where(orders > 0, 2, 1) * np.maximum(series, 0))


def degree_of(kernel: Kernel) -> float:
    """Return the d of k(cx, cy) = c^d k(x, y), and refuse a kernel that equation 6.1 leaves out."""
    x = np.random.default_rng(0).uniform(0.1, 1, (6, 5)) ** 2
    x[0, :2] = x[1, 1:3] = 0
    gram = kernel(x)
    if not np.isfinite(gram).all():
        _refuse("gives values that are not finite")
    if not _close(np.sum([kernel(column[:, None]) for column in x.T], axis=0), gram):
        _refuse("is not additive: it is no sum of one same function of each component")
    one, two = np.diagonal(kernel([[1.0], [2.0]]))
    if not 0 < one < two:
        _refuse("is not homogeneous of a positive degree: k(x, x) must grow from 0 with x")
    degree = round(float(np.log2(two / one)), 6)
    if not all(_close(kernel(scale * x) / scale**degree, gram) for scale in (0.01, 0.3, 100)):
        _refuse("is not homogeneous: k(cx, cy) is no power of c times k(x, y)")
    if abs(kernel([[0.0]], [[1.0]])[0, 0]) > TOLERANCE * one:
        _refuse("is not positive definite: k(0, 0) is 0 and k(0, y) is not")
    return degree


def _close(values: Array, expected: Array) -> bool:
    return bool(np.abs(values - expected).max() <= TOLERANCE * np.abs(expected).max())


def _refuse(reason: str) -> NoReturn:
    raise InputError(
        f"its kernel {reason}. Give it a homogeneous additive kernel, such as 'chi2', "
        "'intersection' or 'power-mean', or use the transform 'kernel-pca'."
    )
