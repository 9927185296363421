"""The compiled loops that count bits, 64 to a word.

A template has one *plane*, its code, or two, with its mask. A plane is a ring of bits, angle after
angle, from the lowest bit of its first word. Its last word is no part of the ring. Both entry
points take:

    probes, others: (n, planes, words + 1) uint64 templates.
    size: The bits in a ring.
    starts: (shifts,) uint64, the bit of a probe's ring at which each of its rotations starts.
    least: The fewest valid bits with which a shift counts.
    scores: What to fill with minus the least distance, or with NaN if no shift counts.

Places in the inner loops are unsigned, since the compiler cannot vectorise over a place that may
count from the end.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from biofw.api import Array
from biofw.numerics.compiling import compiled

LANES = 128
"""How many references are scored side by side, so that the processor's vectors run across them."""
ONE, HALF, LAST, BITS = map(np.uint64, (1, 32, 63, 64))
LOW_HALF, ALL = np.uint64(2**32 - 1), np.uint64(2**64 - 1)


@compiled(error_model="numpy")
def score_block(
    probes: Array, others: Array, size: int, starts: Array, least: int, scores: Array
) -> None:
    """Fill (probes, others) scores."""
    count, planes, words = len(others), others.shape[1], others.shape[2] - 1
    padded = -(-words // 4) * 4
    twice, turned = np.full((2, 2 * words + 2), ALL), np.zeros((2, padded), np.uint64)
    lanes = np.zeros((2, padded, LANES), np.uint64)
    for word, mask in enumerate(_full_mask(size)):
        lanes[1, word] = mask
    sums, best = np.empty(LANES, np.uint64), np.empty(LANES)
    for first in range(0, count, LANES):
        used = min(LANES, count - first)
        for lane in range(used):
            for plane in range(planes):
                for word in range(words):
                    lanes[plane, word, lane] = others[first + lane, plane, word]
        for probe in range(len(probes)):
            _write_twice(probes, probe, size, twice)
            best[:] = np.inf
            for start in starts:
                for plane in range(2):
                    for word in range(np.uint64(words)):
                        turned[plane, word] = _word(twice, plane, start, word)
                _sum_lanes(turned, lanes, used, sums)
                for lane in range(used):
                    best[lane] = min(best[lane], _distance(sums[lane], least))
            for lane in range(used):
                scores[probe, first + lane] = _score(best[lane])


@compiled(error_model="numpy")
def score_pairs(
    probes: Array, others: Array, size: int, starts: Array, least: int, scores: Array
) -> None:
    """Fill (pairs,) scores."""
    planes, words = others.shape[1], others.shape[2] - 1
    twice, other = np.full((2, 2 * words + 2), ALL), np.empty((2, words), np.uint64)
    other[1] = _full_mask(size)
    for pair in range(len(probes)):
        _write_twice(probes, pair, size, twice)
        for plane in range(planes):
            for word in range(words):
                other[plane, word] = others[pair, plane, word]
        best = np.inf
        for shift in range(len(starts)):
            start, total = starts[shift], np.uint64(0)
            for word in range(np.uint64(words)):
                code, mask = _word(twice, 0, start, word), _word(twice, 1, start, word)
                total += _counts(code, mask, other[0, word], other[1, word])
            best = min(best, _distance(total, least))
        scores[pair] = _score(best)


@compiled(inline="always")
def _sum_lanes(probe: Array, lanes: Array, used: int, sums: Array) -> None:
    """Sum the counts of a (2, words) probe with each lane, four words for each write of a sum."""
    sums[:] = 0
    for first in range(0, probe.shape[1], 4):
        codes, masks = lanes[0, first : first + 4], lanes[1, first : first + 4]
        code0, code1, code2, code3 = probe[0, first : first + 4]
        mask0, mask1, mask2, mask3 = probe[1, first : first + 4]
        for lane in range(used):
            sums[lane] += (
                _counts(code0, mask0, codes[0, lane], masks[0, lane])
                + _counts(code1, mask1, codes[1, lane], masks[1, lane])
                + _counts(code2, mask2, codes[2, lane], masks[2, lane])
                + _counts(code3, mask3, codes[3, lane], masks[3, lane])
            )


@compiled(inline="always")
def _write_twice(templates: Array, row: int, size: int, twice: Array) -> None:
    """Write a template's rings twice in a row, so that any rotation is one stretch of bits."""
    words, end, spare = templates.shape[2] - 1, np.uint64(size // 64), np.uint64(size % 64)
    for plane in range(templates.shape[1]):
        twice[plane, end] = 0
        for word in range(np.uint64(words)):
            twice[plane, word] = templates[row, plane, word]
        twice[plane, end] |= templates[row, plane, 0] << spare
        for word in range(np.uint64(words)):
            # Past the ring's last word this reads the template's, into bits that no one uses.
            low, high = templates[row, plane, word], templates[row, plane, word + ONE]
            twice[plane, end + word + ONE] = high << spare | low >> ONE >> (LAST - spare)


@compiled(inline="always")
def _word(twice: Array, plane: int, start: Any, word: Any) -> Any:
    """Return a word of the rotation that starts at a bit. No shift may be by all 64 bits."""
    place, skipped = start // BITS + word, start % BITS
    return twice[plane, place] >> skipped | twice[plane, place + ONE] << ONE << (LAST - skipped)


@compiled()
def _full_mask(size: int) -> Array:
    """Return the (words,) mask of a code that has none."""
    mask = np.full(-(-size // 64), ALL)
    mask[-1] >>= np.uint64(-size % 64)
    return mask


@intrinsic
def _ones(context: Any, word: Any) -> Any:
    """Count a word's ones with the processor's own instruction."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@compiled(inline="always")
def _counts(code: Any, mask: Any, other_code: Any, other_mask: Any) -> Any:
    """Count a word's valid bits in the high half of a number, and those that differ in the low."""
    valid = mask & other_mask
    return (_ones(valid) << HALF) + _ones((code ^ other_code) & valid)  # type: ignore[call-arg]


@compiled(inline="always", error_model="numpy")
def _distance(total: Any, least: int) -> float:
    valid, differing = np.int32(total >> HALF), np.int32(total & LOW_HALF)
    return float(differing / valid) if valid >= least else np.inf


@compiled(inline="always")
def _score(distance: float) -> float:
    return 0.0 - distance if distance <= 1 else np.nan
