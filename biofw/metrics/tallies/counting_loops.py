"""The compiled loops of `counting`. NaN compares false with everything, so it counts nowhere."""

import numpy as np

from biofw.api import Array
from biofw.numerics.compiling import compiled

FEW_MATES = 48
"""Up to here, a vectorised pass for each mate beats a binary search for each score."""


@compiled()
def count_in_searches(
    scores: Array, starts: Array, stops: Array, mates: Array, ahead: Array, tied: Array, top: Array
) -> int:
    """Add each row's scores to the counts of its sorted `mates[start:stop]`. Return the NaNs."""
    missing = 0
    for probe in range(len(scores)):
        row, best = scores[probe], top[probe]
        failed, better = np.int32(0), np.int32(0)
        for column in range(len(row)):
            failed = np.int32(failed + np.int32(row[column] != row[column]))
            better = np.int32(better + np.int32(row[column] > best))
        missing += int(failed)
        if better or best != best:
            for score in row:
                if score > best or best != best:
                    best = score
            top[probe] = best
        own = slice(starts[probe], stops[probe])
        if stops[probe] - starts[probe] > FEW_MATES:
            _count_by_search(row, mates[own], ahead[own], tied[own])
            continue
        for mate in range(starts[probe], stops[probe]):
            level = mates[mate]
            if not level <= best:
                break
            above, equal = np.int32(0), np.int32(0)
            for column in range(len(row)):
                above = np.int32(above + np.int32(row[column] > level))
                equal = np.int32(equal + np.int32(row[column] == level))
            ahead[mate] += above
            tied[mate] += equal
            if not above and not equal:
                break
    return missing


@compiled()
def _count_by_search(row: Array, mates: Array, ahead: Array, tied: Array) -> None:
    beaten = np.zeros(len(mates) + 1, np.int64)
    for score in row:
        if score >= mates[0]:
            place = np.searchsorted(mates, score)
            beaten[place] += 1
            while place < len(mates) and mates[place] == score:
                tied[place] += 1
                place += 1
    ahead += beaten.sum() - np.cumsum(beaten)[:-1]


@compiled()
def best_of_groups(scores: Array, groups: Array, count: int) -> Array:
    """Return each row's maximum in each group of columns, over the completed comparisons."""
    best = np.full((len(scores), count), np.nan, scores.dtype)
    for probe in range(len(scores)):
        row, fused = scores[probe], best[probe]
        for column in range(len(row)):
            fused[groups[column]] = np.fmax(fused[groups[column]], row[column])
    return best
