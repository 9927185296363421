"""Axes of error rates: their scales, and ticks that suit any range and any size of plot.

A rate of false matches is a fraction, as in `fnmr@fmr=0.001`. Every other rate is in %.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, NullLocator
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from biofw.api import Array

_DECADES = [10.0**-power for power in (3, 2, 4, 1, *range(5, 14))]
_DET_TICKS = (
    [*_DECADES, 0.5, 0.9, 0.99, 0.999, 0.9999],
    [0.2, 0.8, 0.05, 0.95, 0.98, *(step * decade for step in (5, 2) for decade in _DECADES)],
    [0.3, 0.7, 0.4, 0.6, *(3 * decade for decade in _DECADES)],
)
"""The roundest first. A later list is used only while the ticks are few."""
_LOG_TICKS = ([1, *_DECADES], [3 * decade for decade in _DECADES])
_ENOUGH_TICKS = 4
_NEAREST_TO_AN_END = 1e-14


def deviate(rates: ArrayLike, whole: float = 1) -> Array:
    """Return the normal deviate of rates that are out of `whole`, which is 1 or 100."""
    shares = np.clip(np.divide(rates, whole), _NEAREST_TO_AN_END, 1 - _NEAREST_TO_AN_END)
    return np.asarray(ndtri(shares))


def rate_of(deviates: ArrayLike, whole: float = 1) -> Array:
    """Undo `deviate`."""
    return np.asarray(whole * ndtr(np.asarray(deviates)))


def use_det_scales(axes: Axes) -> None:
    """Put both axes on the normal deviate scale: x as a fraction, and y in %."""
    use_rate_scale(axes, "x", "det", 1)
    use_rate_scale(axes, "y", "det", 100)


def use_log_false_rate(axes: Axes) -> None:
    """Put the x axis, a fraction, on a logarithmic scale."""
    use_rate_scale(axes, "x", "log", 1)


def use_rate_scale(axes: Axes, side: str, scale: str, whole: float) -> None:
    """Put the axis "x" or "y", of rates out of `whole`, on the scale "det" or "log"."""
    set_scale = getattr(axes, f"set_{side}scale")
    if scale == "det":
        functions = partial(deviate, whole=whole), partial(rate_of, whole=whole)
        set_scale("function", functions=functions)
    else:
        set_scale("log")
    _tick(getattr(axes, f"{side}axis"), whole, _DET_TICKS if scale == "det" else _LOG_TICKS)


def _tick(axis: Axis, whole: float, choices: Sequence[Sequence[float]]) -> None:
    axis.set_major_locator(_RoundRates(whole, choices))
    axis.set_major_formatter(FuncFormatter(partial(_label, whole=whole)))
    axis.set_minor_locator(NullLocator())


def _label(rate: float, _position: int | None = None, *, whole: float) -> str:
    if whole == 1 and rate < 0.00099:
        digits, _, exponent = f"{rate:.3e}".partition("e")
        return f"{float(digits):g}e{int(exponent)}"
    return np.format_float_positional(rate, precision=10, trim="-")


class _RoundRates(Locator):
    """Round rates that do not crowd one another, so that they follow a user's limits and size."""

    def __init__(self, whole: float, choices: Sequence[Sequence[float]]) -> None:
        self._whole, self._choices = whole, choices

    def __call__(self) -> Sequence[float]:
        axis = self.axis
        assert isinstance(axis, Axis)
        low, high = sorted(axis.get_view_interval())
        is_x, scale = axis is axis.axes.xaxis, axis.get_transform().transform
        # Lengths are in sizes of the labels' font.
        pixels = axis.axes.bbox.width if is_x else axis.axes.bbox.height
        font_size = float(axis.get_major_ticks(1)[0].label1.get_fontsize())
        room = 72 * pixels / axis.axes.figure.dpi / font_size
        stretch = room / np.ptp(scale(np.array([low, high])))
        kept: dict[float, tuple[float, float]] = {}
        for rates in self._choices:
            for tick in (tick for rate in rates if low <= (tick := rate * self._whole) <= high):
                place = stretch * scale(np.array([tick])).item()
                length = 0.58 * len(_label(tick, whole=self._whole)) if is_x else 0.9
                if all(abs(place - at) > (length + its) / 2 + 0.4 for at, its in kept.values()):
                    kept[tick] = place, length
            if len(kept) >= _ENOUGH_TICKS:
                break
        return sorted(kept)
