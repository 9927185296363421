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
def bucket_of(score: float, low: float, scale: float, buckets: int) -> int:
    """Return a score's bucket. It never falls as the score rises, which is all a search needs."""
    return int(min(max((np.float64(score) - low) * scale, 0.0), buckets - 1))


@compiled()
def bucket_starts(levels: Array, low: float, scale: float, buckets: int) -> Array:
    """Return where each bucket starts among the sorted levels, and then their number."""
    sizes = np.zeros(buckets + 1, np.int64)
    for level in levels:
        sizes[bucket_of(level, low, scale, buckets) + 1] += 1
    return np.cumsum(sizes)


@compiled()
def count_in_all(
    scores: Array, levels: Array, starts: Array, low: float, scale: float, places: Array
) -> None:
    """Count a score at 2i + 1 if it equals the sorted level i, and at 2i if it is just below."""
    for score in scores:
        if score >= levels[0]:
            bucket = bucket_of(score, low, scale, len(starts) - 1)
            left, right = starts[bucket], starts[bucket + 1]
            while left < right:
                middle = (left + right) // 2
                if levels[middle] < score:
                    left = middle + 1
                else:
                    right = middle
            places[2 * left + (left < len(levels) and levels[left] == score)] += 1


@compiled()
def best_of_groups(scores: Array, groups: Array, count: int) -> Array:
    """Return each row's maximum in each group of columns, over the completed comparisons."""
    best = np.full((len(scores), count), np.nan, scores.dtype)
    for probe in range(len(scores)):
        row, fused = scores[probe], best[probe]
        for column in range(len(row)):
            fused[groups[column]] = np.fmax(fused[groups[column]], row[column])
    return best
