"""`hamming` with masks and 17 shifts against NumPy's `bitwise_count`, in one core's processor time.

NumPy works on 64-bit words, in place, in the best of several sizes of tile. It is given the shifted
probes for nothing, while biofw's time includes making them.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

import biofw
from biofw import testing
from biofw.api import Array
from timing import report, seconds

ROWS, ANGLES, BITS_PER_ANGLE, MAX_SHIFT, LEAST = 8, 128, 2, 8, 410
PROBES, GALLERY = 64, 8192
timed = partial(seconds, repeats=5, clock=time.process_time)


def words(bits: Array) -> Array:
    """Turn (n, 2, rows, bits) booleans into (2, words, n), so that sums run along whole rows."""
    packed = np.packbits(bits.reshape(len(bits), 2, -1), axis=-1).view(np.uint64)
    return np.ascontiguousarray(packed.transpose(1, 2, 0))


def least_distances(shifted: Array, others: Array) -> Array:
    """Score (shifts, 2, words, 1 or n) against (2, words, n)."""
    valid, differing = np.empty_like(others)
    counts = np.empty((2, len(shifted), *valid.shape), np.uint8)
    for shift, (code, mask) in enumerate(shifted):
        np.bitwise_and(others[1], mask, out=valid)
        np.bitwise_xor(others[0], code, out=differing)
        differing &= valid
        np.bitwise_count(differing, out=counts[0, shift])
        np.bitwise_count(valid, out=counts[1, shift])
    wrong, compared = counts.sum(axis=2, dtype=np.uint16)
    return -np.where(compared >= LEAST, wrong / compared, np.inf).min(axis=0)


def tiles(array: Array, size: int) -> list[Array]:
    return [array[..., start : start + size].copy() for start in range(0, array.shape[-1], size)]


def numpy_block(shifted: Array, gallery: list[Array]) -> Array:
    probes = [shifted[..., probe, None] for probe in range(PROBES)]
    return np.hstack([[least_distances(probe, tile) for probe in probes] for tile in gallery])


def numpy_pairs(shifted: list[Array], references: list[Array]) -> Array:
    return np.concatenate(list(map(least_distances, shifted, references)))


def measure(job: str, ours: Callable[[], Array], peers: list[Callable[[], Array]]) -> float:
    scores = ours()
    for peer in peers:
        np.testing.assert_array_equal(scores, peer())
    mine, theirs = timed(ours), min(map(timed, peers))
    rates = [scores.size / each / 1e6 for each in (mine, theirs)]
    print(f"{job}: biofw {rates[0]:.1f} million comparisons a second, NumPy {rates[1]:.2f}")
    return theirs / mine


def main() -> None:
    shape = (2, GALLERY, 2, ROWS, ANGLES * BITS_PER_ANGLE)
    probes, gallery = np.random.default_rng(0).random(shape, np.float32) < [[[0.5]], [[0.8]]]
    settings = {"angles": ANGLES, "bits_per_angle": BITS_PER_ANGLE, "max_shift": MAX_SHIFT}
    hamming = biofw.create("comparator", "hamming", **settings, mask="valid", bit_order="big")
    first, second = (
        hamming.embed(testing.rows(np.packbits(side, axis=-1))) for side in (probes, gallery)
    )
    steps = BITS_PER_ANGLE * np.arange(-MAX_SHIFT, MAX_SHIFT + 1)
    shifted = np.stack([words(np.roll(probes, step, axis=-1)) for step in steps])
    references, sizes = words(gallery), (256, 512, 1024, 2048, 4096, 8192)
    search = measure(
        f"{PROBES} probes in {GALLERY:,} codes",
        partial(hamming.score_block, first[:PROBES], second),
        [partial(numpy_block, shifted, tiles(references, size)) for size in sizes],
    )
    report("a search, times as fast as NumPy", search, at_least=5)
    pairs = measure(
        f"{GALLERY:,} pairs",
        partial(hamming.score_pairs, first, second),
        [partial(numpy_pairs, tiles(shifted, size), tiles(references, size)) for size in sizes],
    )
    print(f"pairs, times as fast as NumPy with its shifts made beforehand: {pairs:.3g}")


if __name__ == "__main__":
    main()
