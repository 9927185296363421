"""One number for how unevenly the groups bear the errors."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from biofw.api import Array, NoFigureError
from biofw_groups.rates import RATES, GroupRates

NO_INTERVAL = "chance alone makes equal groups look unequal, so read the tests between the groups"


def ratio(kind: str, over: str, rates: GroupRates) -> float:
    """Return the highest group's rate over the `lowest`, or over the geometric `mean`."""
    values = _of_each(kind, rates)
    if not values.all():
        name = list(rates.within)[int(values.argmin())]
        raise NoFigureError(f"the {kind} of {name} is 0, which leaves nothing to divide by")
    return float(
        values.max() / (values.min() if over == "lowest" else np.exp(np.log(values).mean()))
    )


def garbe(rates: GroupRates) -> float:
    """Return the mean of the two rates' Gini coefficients, each times n / (n - 1)."""
    ginis = []
    for kind in RATES:
        if not (values := _of_each(kind, rates)).any():
            raise NoFigureError(f"every group's {kind} is 0, which has no Gini coefficient")
        gaps = np.abs(np.subtract.outer(values, values)).sum()
        ginis.append(gaps / (2 * (len(values) - 1) * values.sum()))
    return float(np.mean(ginis))


def fdr(rates: GroupRates) -> float:
    """Return one less the mean of the two rates' ranges."""
    return 1 - float(np.mean([np.ptp(_of_each(kind, rates)) for kind in RATES]))


SUMMARIES: dict[str, Callable[[GroupRates], float]] = {
    "fmr-ratio": partial(ratio, "FMR", "mean"),
    "FMR, highest over lowest": partial(ratio, "FMR", "lowest"),
    "fnmr-ratio": partial(ratio, "FNMR", "mean"),
    "FNMR, highest over lowest": partial(ratio, "FNMR", "lowest"),
    "garbe": garbe,
    "fdr": fdr,
}


def _of_each(kind: str, rates: GroupRates) -> Array:
    """Return every group's rate. Leaving out a group that has none might hide the worst."""
    if len(rates.within) < 2:
        raise NoFigureError("it needs comparisons within two groups")
    needed, values = math.ceil(1 / rates.target), []
    for name, part in rates.within.items():
        if (measure := rates.rate(kind, name)).value is None:
            raise NoFigureError(f"within {name} {measure.reason}")
        if kind == "FMR" and part.non_mated_count < needed:
            raise NoFigureError(
                f"it needs {needed:,} non-mated pairs in each group, and {name} has "
                f"{part.non_mated_count:,}"
            )
        values.append(measure.value)
    return np.array(values)
