"""Find the pictures that are resized, recompressed or grey copies of one another.

A picture's *outline* is the lowest frequencies of its cosine transform, which do not depend on its
size. A k-d tree over the very lowest gives each picture a few candidates, so the cost is about
linear. A candidate is a copy if the two outlines, drawn again, differ *nowhere* by more than
resampling and compression explain. Two photos of one person can agree on average as closely as two
copies do, but somewhere an eye or an edge has moved. Large pictures hold far more than their
outlines, so those that pass are decoded and compared in detail.

`benchmarks/copies.py` measures what is found, rightly and wrongly.
"""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import numpy as np
import PIL.Image

from biofw.api import Array

DETAIL = 20
"""The frequencies that an outline keeps along each side."""
COLOUR_DETAIL = 12
LONGEST_SIDE = 512
"""A longer side is first averaged down to this, which changes no outline and bounds its cost."""
LEAST_CONTRAST = 4.0
"""A picture whose outline has a lower standard deviation, in levels, is too blank to judge."""

OUTLINE = np.dtype(
    [
        ("size", "<i4", 2),
        ("luma", "<f2", (DETAIL, DETAIL)),
        ("colour", "<f2", (2, COLOUR_DETAIL, COLOUR_DETAIL)),
    ]
)
"""Height and width, then the transforms of the luma and of red and blue, each less green."""

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
OTHER_GREYS = ([0.2126, 0.7152, 0.0722], [1 / 3, 1 / 3, 1 / 3])
"""What else programs mean by grey: ITU-R BT.709's weights, and the channels' mean."""

SEARCHED = 5
"""The frequencies along each side by which candidates are found."""
CANDIDATES = 8
RADIUS = 0.2
SLACK = 3.0
"""The tree skips cells that lie further than `RADIUS / (1 + SLACK)`. A copy differs a little in
every frequency and much in none, so it is hardly ever in such a cell."""

TOLERANCE = 0.05
"""How far copies of a large picture may differ at any point, as a share of its contrast."""
COMPRESSION_LEVELS = 28.0
"""What compression may add to a pixel, in levels. Less is left where many pixels are averaged."""
MOST_LEVELS = 7.0
"""The most that is allowed for it. With more, two thumbnails of one person would be copies."""
REACH = 0.4
"""The share of the smaller picture's frequencies that a change of size leaves fit to compare."""
SURELY_RESIZED, PERHAPS_RESIZED = 0.4, 6.0
"""Between these `differences`, pictures of two sizes are brought to one and compared again."""
CELL = 8
CELL_LEVELS = 20.0
"""Large pictures must also agree within so many levels in every square of `CELL` pixels."""
PIECE = 4096

Pixels = Callable[[int], Array]
"""Decodes the picture at a position."""


def outline(pixels: Array) -> Array:
    """Return the `OUTLINE` of grey (height, width) or RGB (height, width, 3) pixels."""
    record = np.zeros((), OUTLINE)
    record["size"] = pixels.shape[:2]
    if not pixels.size:
        return record
    if max(pixels.shape[:2]) > LONGEST_SIDE:
        import cv2

        height, width = np.minimum(pixels.shape[:2], LONGEST_SIDE).tolist()
        levels = pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32)
        pixels = cv2.resize(levels, (width, height), interpolation=cv2.INTER_AREA)
    height, width = pixels.shape[:2]
    down = _cosines(height) @ pixels.reshape(height, -1).astype(np.float32)
    channels = down.reshape(DETAIL, width, -1).transpose(2, 0, 1) @ _cosines(width).T
    channels /= height * width
    if len(channels) < 3:
        record["luma"] = channels[0]
    else:
        record["luma"] = np.tensordot(LUMA, channels[:3], 1)
        record["colour"] = (channels[[0, 2]] - channels[1])[:, :COLOUR_DETAIL, :COLOUR_DETAIL]
    return record


def originals(outlines: Array, content: Array, pixels: Pixels) -> Array:
    """Return, for each picture, the position of the one that it copies, or else its own.

    The largest picture of a group stands for it. Being alike is not passed along a chain, so the
    frames of a film in which someone moves do not become one picture.

    Args:
        outlines: (pictures,) of the type `OUTLINE`.
        content: (pictures,) integers that are equal for equal pixels. They also break ties, so
            that the groups do not depend on the pictures' order.
        pixels: Called only for pictures that seem to be copies.
    """
    _, firsts, places = np.unique(content, return_index=True, return_inverse=True)
    original = firsts[places]
    areas = outlines["size"][firsts].prod(axis=1, dtype=np.int64)
    open_ones = firsts[np.argsort(-areas, kind="stable")]

    @cache
    def confirmed(first: int, second: int) -> bool:
        height, width = np.minimum(*outlines["size"][[first, second]]) // CELL
        is_small = max(height, width) < 2 * DETAIL or not min(height, width)
        return is_small or _alike_in_detail(pixels(first), pixels(second), height, width)

    # A picture with more copies than candidates needs another round, among the groups so far.
    while len(pairs := _copied_pairs(outlines, open_ones, pixels)):
        leaders, settled = np.arange(len(open_ones)), set()
        for first, second in pairs.tolist():
            # Each picture is held against its likest leader only, which bounds the decoding.
            if leaders[first] == first and second not in settled:
                settled.add(second)
                leaders[second] = first if confirmed(*open_ones[[first, second]]) else second
        if np.array_equal(leaders, np.arange(len(open_ones))):
            break
        merged = np.arange(len(outlines))
        merged[open_ones] = open_ones[leaders]
        original = merged[original]
        open_ones = open_ones[np.unique(leaders[pairs])]
    return np.asarray(original)


def differences(first: Array, second: Array, grey: Array = LUMA) -> Array:
    """Return how far pairs of outlines differ, where 1 is the most that compression explains.

    Args:
        first: (pairs,) outlines, whose colours are made grey with the weights `grey`.
        second: (pairs,) outlines.
        grey: The weights of red, green and blue.
    """
    sizes = np.minimum(first["size"], second["size"]).astype(np.float32)
    reach = np.minimum(np.where(_resized(first, second)[:, None], REACH, 1) * sizes, 0.7 * DETAIL)
    fading = np.exp(-np.square(np.arange(DETAIL) / reach[..., None]), dtype=np.float32)
    window = fading[:, 0, :, None] * fading[:, 1, None, :]
    (one, its_contrast), (other, contrast) = (
        _normalised(luma * window) for luma in (_grey(first, grey), _grey(second, LUMA))
    )
    drawn = _cosines(2 * DETAIL).T @ (one - other) @ _cosines(2 * DETAIL)
    noise = np.minimum(COMPRESSION_LEVELS * np.sqrt((reach / sizes).prod(axis=1)), MOST_LEVELS)
    allowed = TOLERANCE + noise / np.maximum(contrast, its_contrast)
    return np.asarray(np.abs(drawn).max(axis=(1, 2)) / allowed)


def _judged(outlines: Array, pairs: Array, grey: Array, pixels: Pixels) -> Array:
    """Return the differences of (pairs, 2) positions. A doubtful change of size is made again."""
    first, second = (outlines[side] for side in pairs.T)
    found, resized = differences(first, second, grey), _resized(first, second)
    for pair in np.flatnonzero(resized & (found > SURELY_RESIZED) & (found <= PERHAPS_RESIZED)):
        both, again = outlines[pairs[pair]], []
        larger = int(np.argmax(both["size"].prod(axis=1)))
        for shrunk in _resampled(pixels(pairs[pair, larger]), *both["size"][1 - larger].tolist()):
            both[larger] = outline(shrunk)
            again.append(differences(both[:1], both[1:], grey)[0])
            if again[-1] <= SURELY_RESIZED:
                break
        found[pair] = min(again)
    return found


def _alike_in_detail(first: Array, second: Array, height: int, width: int) -> bool:
    """Compare cell by cell. Two frames of one scene may differ only in somebody far away."""
    import cv2

    cells = (
        cv2.resize(
            picture.clip(0, 255).astype(np.uint8), (width, height), interpolation=cv2.INTER_AREA
        )
        for picture in (first, second)
    )
    gaps = np.subtract(*map(np.atleast_3d, cells), dtype=np.float32)
    if gaps.shape[2] >= 3:
        gaps = gaps[..., :3] @ np.transpose([LUMA, *OTHER_GREYS])
    return bool(np.abs(gaps - gaps.mean(axis=(0, 1))).max(axis=(0, 1)).min() <= CELL_LEVELS)


def _resampled(pixels: Array, height: int, width: int) -> Iterator[Array]:
    """Yield a picture at another size, in each of the ways that common programs give."""
    import cv2

    pixels = pixels.clip(0, 255).astype(np.uint8)
    for name in ("AREA", "LINEAR", "CUBIC", "NEAREST_EXACT"):
        yield cv2.resize(pixels, (width, height), interpolation=getattr(cv2, f"INTER_{name}"))
    picture = PIL.Image.fromarray(pixels)
    for name in ("BICUBIC", "BILINEAR", "LANCZOS", "NEAREST"):
        yield np.asarray(picture.resize((width, height), PIL.Image.Resampling[name]))


def _resized(first: Array, second: Array) -> Array:
    return np.asarray((first["size"] != second["size"]).any(axis=1))


def _copied_pairs(outlines: Array, among: Array, pixels: Pixels) -> Array:
    """Return the copies as (pairs, 2) places in `among`, each with the lower place first.

    They are in the order of the higher place, and then of their likeness.
    """
    pairs, gaps = [np.empty((0, 2), np.intp)], [np.empty(0)]
    if len(among) < 2:
        return pairs[0]
    is_grey = np.concatenate(
        [np.abs(outlines["colour"][part]).max(axis=(1, 2, 3)) < 0.5 for part in _pieces(among)]
    )
    every, grey, coloured = np.arange(len(among)), np.flatnonzero(is_grey), np.flatnonzero(~is_grey)
    searches = [(every, every, LUMA)]
    if len(grey) and len(coloured):
        searches += [(coloured, grey, np.array(mix, np.float32)) for mix in OTHER_GREYS]
    for searching, searched, weights in searches:
        rows, columns = _candidates(outlines, among[searching], among[searched], weights)
        found = np.column_stack([searching[rows], searched[columns]])
        if weights is LUMA:  # Each of two pictures finds the other.
            found = np.unique(np.sort(found[found[:, 0] != found[:, 1]], axis=1), axis=0)
        for piece in _pieces(found):
            gap = _judged(outlines, among[piece], weights, pixels)
            pairs.append(np.sort(piece[gap <= 1], axis=1))
            gaps.append(gap[gap <= 1])
    copies = np.vstack(pairs)
    return copies[np.lexsort((np.concatenate(gaps), copies[:, 1]))]


def _candidates(
    outlines: Array, searching: Array, searched: Array, grey: Array
) -> tuple[Array, Array]:
    """Return places in `searching`, and the places in `searched` of their near neighbours."""
    from scipy.spatial import KDTree

    (rows, points), (columns, others) = (
        _points(outlines, searching, grey),
        _points(outlines, searched, LUMA),
    )
    distances, nearest = KDTree(others).query(
        points, CANDIDATES + 1, eps=SLACK, distance_upper_bound=RADIUS
    )
    found = np.isfinite(distances)
    return rows[np.nonzero(found)[0]], columns[nearest[found]]


def _points(outlines: Array, among: Array, grey: Array) -> tuple[Array, Array]:
    """Return the places in `among` of the pictures that are not blank, and their coordinates."""
    lowest = [
        _grey(outlines[piece], grey)[:, :SEARCHED, :SEARCHED].copy() for piece in _pieces(among)
    ]
    points, contrast = _normalised(np.concatenate(lowest))
    judged = np.flatnonzero(contrast >= LEAST_CONTRAST)
    return judged, points[judged].reshape(-1, SEARCHED**2)


def _grey(outlines: Array, weights: Array) -> Array:
    """Return the transforms that the pictures would have if made grey with these weights."""
    transforms: Array = outlines["luma"].astype(np.float32)
    if (shift := (weights - LUMA)[[0, 2]]).any():
        colour = np.einsum("c,ncij->nij", shift, outlines["colour"].astype(np.float32))
        transforms[:, :COLOUR_DETAIL, :COLOUR_DETAIL] += colour
    return transforms


def _normalised(transforms: Array) -> tuple[Array, Array]:
    """Give (pictures, n, n) transforms a mean of 0 and a contrast of 1. Return what that was."""
    centred = np.nan_to_num(transforms, posinf=0, neginf=0)
    centred[:, 0, 0] = 0
    contrast = np.maximum(np.linalg.norm(centred, axis=(1, 2)), 1e-6)
    return centred / contrast[:, None, None], contrast


@lru_cache(maxsize=LONGEST_SIDE)
def _cosines(side: int) -> Array:
    """Return the transform's basis at the pixels' centres: (DETAIL, side), each of power 1."""
    frequencies = np.arange(DETAIL)[:, None]
    basis = np.sqrt(2) * np.cos(np.pi * frequencies * (np.arange(side) + 0.5) / side)
    basis[0], basis[side:] = 1, 0
    return np.asarray(basis, np.float32)


def _pieces(values: Array) -> Iterator[Array]:
    return (values[start : start + PIECE] for start in range(0, len(values), PIECE))
