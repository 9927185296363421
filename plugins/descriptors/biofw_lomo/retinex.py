"""Multiscale Retinex (Jobson, Rahman and Woodell 1997; Petro, Sbert and Morel 2014)."""

import cv2
import numpy as np

from biofw.api import Array

SURROUNDS = (5.0, 20.0)
"""The standard deviations, in pixels, that Liao and others (2015) use."""
SATURATED = 1.0
"""The percentage that is clipped at each end, so that a few pixels do not set the contrast."""


def of_channels(rgb: Array) -> Array:
    """Even out each channel of (height, width, 3). This removes a cast, and fades plain colours."""
    return _stretched(_log_ratios(rgb + 1))


def of_intensity(rgb: Array) -> Array:
    """Even out the mean of the channels, and keep each pixel's hue and saturation."""
    lit = rgb + 1
    intensity = lit.mean(axis=2)
    gain = np.minimum((_stretched(_log_ratios(intensity)) + 1) / intensity, 256 / lit.max(axis=2))
    return np.asarray(lit * gain[..., None] * (255 / 256))


def _log_ratios(values: Array) -> Array:
    surrounds = [
        cv2.GaussianBlur(values, (0, 0), deviation, borderType=cv2.BORDER_REFLECT)
        for deviation in SURROUNDS
    ]
    return np.asarray(np.log(values) - np.log(surrounds).mean(axis=0))


def _stretched(values: Array) -> Array:
    low, high = np.percentile(values, [SATURATED, 100 - SATURATED]).tolist()
    # Less than one level in 255 is rounding, which must not be stretched into a picture.
    return np.asarray(255 * np.clip((values - low) / max(high - low, 1 / 255), 0, 1))
