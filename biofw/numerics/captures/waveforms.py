"""A clip's samples at the rate and on the scale that a stage was made for."""

from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field
from scipy import signal

from biofw.api import Array, Audio, Failure

LOWEST_RATE, HIGHEST_RATE = 4_000, 768_000

Rate: TypeAlias = Annotated[int, Field(ge=LOWEST_RATE, le=HIGHEST_RATE)]
Scale: TypeAlias = Literal["unit", "int16", "standardised"]
"""Full scale at ±1, or at ±32,768, or a mean of 0 and a deviation of 1 in each clip."""


def waveform(clip: Audio, rate: int, scale: Scale, upsample: bool = False) -> Array | Failure:
    """Return a clip's (samples,) in float32, at a rate and on a scale.

    A clip of a lower rate fails, unless `upsample` is set. No resampling gives it the top of the
    band, so it would be told from the others by its rate.
    """
    if not LOWEST_RATE <= clip.rate <= HIGHEST_RATE:
        return Failure(f"its rate of {clip.rate} Hz is not from {LOWEST_RATE} to {HIGHEST_RATE}")
    if clip.rate < rate and not upsample:
        return Failure(
            f"its rate of {clip.rate} Hz is below the 'rate' of {rate}. Lower that, or set "
            "'upsample: true' if a model fixes it"
        )
    samples = np.asarray(clip.samples, np.float32)
    # The usual rates have exact ratios within this limit, which bounds the filter's length.
    up, down = Fraction(rate, clip.rate).limit_denominator(2000).as_integer_ratio()
    if up != down:
        samples = signal.resample_poly(samples, up, down, window=_low_pass(max(up, down)))
    if scale == "standardised":
        deviation = float(samples.std(dtype=float))
        return (samples - samples.mean()) / deviation if deviation else Failure("it is silent")
    return samples * (2**15 if scale == "int16" else 1)


@lru_cache(8)
def _low_pass(factor: int) -> Array:
    """A filter that is flat over 95% of the band. SciPy's own fades from about 85%."""
    return np.asarray(signal.firwin(128 * factor + 1, 1 / factor, window=("kaiser", 8.6)), "f4")
