"""Find how many bits the pictures in 16-bit files use.

A camera of 10, 12 or 14 bits writes 16-bit files, which do not say so. One picture cannot tell,
since it may be dark. So all such pictures of a dataset get one depth, the smallest that holds the
brightest of them. No label and no fold enters into it.
"""

import warnings
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from biofw.api import InputError
from biofw.data.decoders.decoding import opened
from biofw.data.decoders.deep_pixels import DEEP_FORMATS, deep_levels, deep_pixels, depth_holding
from biofw.data.decoders.unreadable import UnreadableFileError
from biofw.numerics.samples import Samples

MOST_DARK = {4: 0.25, 2: 0.9}
"""The largest share of one camera's pictures that may leave so many of its bits unused."""
THREADS = 4


class LevelsInUse(NamedTuple):
    """The levels that one picture has.

    Attributes:
        highest: The brightest of them.
        distinct: How many there are.
        widened: Whether they are 8-bit levels times 256 or 257, which fill 16 bits however dark.
    """

    highest: int
    distinct: int
    widened: bool

    def fades(self, depth: int, unused: int) -> bool:
        """Tell whether it leaves so many of a depth's bits unused, and would lose detail there."""
        kept = 1 << (8 - unused)  # The most levels that such a picture would have left.
        return self.highest < 1 << (depth - unused) and self.distinct > 2 * kept


def with_depths(samples: Samples, known: int | None = None) -> Samples:
    """Return the samples with `bits` for each 16-bit file that has none yet.

    Args:
        samples: All of a dataset, or the pictures that a model is given.
        known: The depth of a model's training pictures. Only a picture that it cannot hold or
            would leave nearly black, or that was widened from 8 bits, gets another.

    Raises:
        InputError: If the pictures seem to be of two depths.
    """
    if "file" not in samples.columns:
        return samples
    files, bits = samples.column("file"), samples.column("bits").copy()
    unsettled = np.flatnonzero(samples.having("file") & ~samples.having("bits")).tolist()
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(THREADS) as pool:
        deep = list(filter(_has_sixteen_bits, dict.fromkeys(files[unsettled])))
        found = zip(deep, pool.map(_levels_in_use, deep), strict=True)
        pictures = {file: levels for file, levels in found if levels}
    if not pictures:
        return samples
    shared = known or _shared_depth(pictures)
    for index in unsettled:
        if levels := pictures.get(files[index]):
            own = depth_holding(levels.highest)
            # Nearly black pictures are all alike, so a model would match any two of them.
            is_shallower = known and levels.fades(known, max(MOST_DARK))
            bits[index] = 16 if levels.widened else own if is_shallower else max(shared, own)
    return Samples({**samples.columns, "bits": bits}, samples.conditions)


def usual_depth(samples: Samples) -> int | None:
    """Return the commonest `bits` among samples, or None if none has any."""
    depths = samples.column("bits")[samples.having("bits")].astype(int)
    return int(np.bincount(depths).argmax()) if len(depths) else None


def _has_sixteen_bits(file: Path) -> bool:
    """Read the header alone. A file that cannot be read is named later, if it is used."""
    try:
        with opened(file, file, DEEP_FORMATS) as image:
            return deep_levels(image) == 2**16
    except UnreadableFileError:
        return False


def _levels_in_use(file: Path) -> LevelsInUse | None:
    try:
        with opened(file, file, DEEP_FORMATS) as image:
            colour = deep_pixels(image, file.read_bytes(), 2**16).colour
    except UnreadableFileError:
        return None
    levels = np.flatnonzero(np.bincount(colour.ravel()))
    # A few levels of a very dark picture could be multiples of 256 by chance.
    widened = not (levels % 257).any() or (len(levels) > 4 and not (levels % 256).any())
    return LevelsInUse(int(levels[-1]), len(levels), widened)


def _shared_depth(pictures: Mapping[Path, LevelsInUse]) -> int:
    """Return the depth that holds all, unless it would lose the detail of too many."""
    pictures = {file: levels for file, levels in pictures.items() if not levels.widened}
    if not pictures:
        return 16
    brightest = max(pictures, key=lambda file: pictures[file].highest)
    depth = depth_holding(pictures[brightest].highest)
    for unused, most in MOST_DARK.items():
        dark = [file for file, levels in pictures.items() if levels.fades(depth, unused)]
        if len(dark) > most * len(pictures):
            raise InputError(
                f"the 16-bit files seem to be of two depths: {brightest} uses {depth} bits, and "
                f"{len(dark):,} of {len(pictures):,} use at most {depth - unused}, such as "
                f"{dark[0]}. On one scale those would be nearly black. Save them all at one "
                "depth, or in 8 bits."
            )
    return depth
