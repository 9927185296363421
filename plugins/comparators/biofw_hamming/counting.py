"""The compiled loops that count bits, 64 to a word.

A template has one *plane*, its code, or two, with its mask. Both entry points take:

    rings: (probes, planes, bytes) uint8, in which each angle's bits fill whole bytes.
    others: (references, planes, words) uint64, the same bytes with zeros after them.
    max_shift: The steps to try in each direction.
    step_bits: The bits at one angle.
    least: The fewest valid bits with which a shift counts.
    scores: What to fill with minus the least distance, or with NaN if no shift counts.
"""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from biofw.api import Array
from biofw.numerics.compiling import compiled

LANES = 128
"""How many references are scored side by side, so that the processor's vectors run across them."""
HALF = np.uint64(32)
LOW_HALF = np.uint64(2**32 - 1)
ALL = np.uint64(2**64 - 1)


@intrinsic  # type: ignore[untyped-decorator]
def _ones(context: Any, word: Any) -> Any:
    """Count a word's ones with the processor's own instruction."""
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@compiled(inline="always")
def _counts(code: Any, mask: Any, other_code: Any, other_mask: Any) -> Any:
    """Return a word's valid bits in the high half of a number, and those that differ in the low."""
    valid = mask & other_mask
    return (_ones(valid) << HALF) + _ones((code ^ other_code) & valid)


@compiled(error_model="numpy")
def score_block(
    rings: Array, others: Array, max_shift: int, step_bits: int, least: int, scores: Array
) -> None:
    """Fill (probes, references) scores."""
    count, planes, words = others.shape
    padded = -(-words // 4) * 4
    shifted = np.zeros((2 * max_shift + 1, 2, padded), np.uint64)
    full = _full_mask(rings.shape[2], step_bits, padded)
    shifted[:, 1] = full
    lanes = np.zeros((2, padded, LANES), np.uint64)
    lanes[1] = ALL
    sums, best = np.empty(LANES, np.uint64), np.empty(LANES)
    for start in range(0, count, LANES):
        used = min(LANES, count - start)
        for lane in range(used):
            for plane in range(planes):
                for word in range(words):
                    lanes[plane, word, lane] = others[start + lane, plane, word]
        for probe in range(len(rings)):
            _shift(rings[probe], max_shift, step_bits, shifted)
            best[:] = np.inf
            for shift in range(len(shifted)):
                _sum_lanes(shifted[shift], lanes, used, sums)
                for lane in range(used):
                    best[lane] = min(best[lane], _distance(sums[lane], least))
            for lane in range(used):
                scores[probe, start + lane] = _score(best[lane])


@compiled(error_model="numpy")
def score_pairs(
    rings: Array, others: Array, max_shift: int, step_bits: int, least: int, scores: Array
) -> None:
    """Fill (pairs,) scores."""
    _, planes, words = others.shape
    shifted = np.zeros((2 * max_shift + 1, 2, words), np.uint64)
    full = _full_mask(rings.shape[2], step_bits, words)
    shifted[:, 1] = full
    for pair in range(len(rings)):
        _shift(rings[pair], max_shift, step_bits, shifted)
        code, mask = others[pair, 0], others[pair, 1] if planes == 2 else full
        best = np.inf
        for shift in range(len(shifted)):
            total = np.uint64(0)
            for word in range(words):
                own_code, own_mask = shifted[shift, 0, word], shifted[shift, 1, word]
                total += _counts(own_code, own_mask, code[word], mask[word])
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


@compiled()
def _shift(ring: Array, max_shift: int, step_bits: int, shifted: Array) -> None:
    """Write every rotation of a template's planes into (shifts, 2, words)."""
    length, target = ring.shape[1], shifted.view(np.uint8)
    for shift in range(len(shifted)):
        cut = (shift - max_shift) * -(-step_bits // 8) % length
        # Unsigned places cannot count from the end, which lets the compiler copy in bulk.
        head, tail = np.uint64(cut), np.uint64(length - cut)
        for plane in range(len(ring)):
            for place in range(tail):
                target[shift, plane, place] = ring[plane, head + place]
            for place in range(head):
                target[shift, plane, tail + place] = ring[plane, place]


@compiled()
def _full_mask(length: int, step_bits: int, words: int) -> Array:
    """Return the (words,) mask of a code that has none: all bits but those that fill bytes up."""
    mask, step = np.zeros(8 * words, np.uint8), -(-step_bits // 8)
    mask[:length] = 255
    mask[step - 1 : length : step] = 255 << (8 * step - step_bits) & 255
    return mask.view(np.uint64)


@compiled(inline="always", error_model="numpy")
def _distance(total: Any, least: int) -> float:
    valid, differing = np.int32(total >> HALF), np.int32(total & LOW_HALF)
    return float(differing / valid) if valid >= least else np.inf


@compiled(inline="always")
def _score(distance: float) -> float:
    return 0.0 - distance if distance <= 1 else np.nan
