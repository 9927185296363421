"""Average precision: how early all of a probe's mates come."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from biofw.api import Array
from biofw.metrics.ranking import searched


@dataclass(frozen=True, eq=False)
class AveragePrecision:
    """One entry for each probe that has a mate in the gallery. `probes` gives their rows."""

    probes: Array
    stepped: Array
    """The mean of the precision at each mate, with tied scores taken as one step."""
    trapezoid: Array
    """As in Market-1501's script, each is averaged with the precision one place earlier."""
    last: Array
    """The precision at the last mate: the number of mates over its rank, or 0 if one failed."""


def average_precision(
    scores: ArrayLike, mated: ArrayLike, ignored: ArrayLike | None = None
) -> AveragePrecision:
    """Return the average precision of each probe that has a mate.

    A mate whose comparison failed is never retrieved.

    Args:
        scores: (probes, gallery) scores. NaN is a comparison that failed.
        mated: (probes, gallery) booleans.
        ignored: (probes, gallery) booleans for the comparisons to leave out. By default, none.

    >>> average_precision([[0.9, 0.5, 0.1]], [[False, True, False]]).stepped
    array([0.5])
    """
    probes, values, mates, non_mates = searched(scores, mated, ignored)
    averages = np.zeros((3, len(probes)))
    for index, row in enumerate(values):
        completed = ~np.isnan(row)
        found, others = (
            np.sort(row[mates[index] & completed]),
            np.sort(row[non_mates[index] & completed]),
        )
        level_or_above = len(others) - np.searchsorted(others, found)
        averages[:, index] = precisions(found, level_or_above, mates[index].sum())
    return AveragePrecision(probes, *averages)


def precisions(found: Array, non_mates: Array, mates: int) -> tuple[float, float, float]:
    """Return one search's figures, from its sorted mated scores and the non-mates so high."""
    hits = len(found) - np.searchsorted(found, found)
    places = hits + non_mates
    earlier = np.where(places > 1, (hits - 1) / np.maximum(places - 1, 1), 1)
    stepped = np.sum(hits / places) / mates
    last = mates / places[0] if len(found) == mates else 0.0
    return stepped, (stepped + earlier.sum() / mates) / 2, last
