"""What a method is given of the samples: images and training labels, with no names."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace

from biofw.api.basics import Array


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels, (height, width) or RGB (height, width, 3), on a scale of 0 to 255.

    `box` is (x, y, width, height) and `landmarks` is (points, 2) as (x, y), with the centre of
    the top left pixel at (0, 0).
    """

    pixels: Array
    box: Array | None = None
    landmarks: Array | None = None

    def grey(self) -> Array:
        """Return the luma, (height, width) in float32. Equal channels keep their value exactly."""
        pixels = self.pixels.astype("float32")
        if pixels.ndim == 2:
            return pixels
        luma: Array = 299 * pixels[..., 0] + 587 * pixels[..., 1] + 114 * pixels[..., 2]
        return luma / 1000

    def rgb(self) -> Array:
        """Return the pixels as (height, width, 3)."""
        return self.pixels if self.pixels.ndim == 3 else self.pixels[..., None].repeat(3, axis=2)


@dataclass(frozen=True)
class Failure:
    """Returned in place of one sample's output. The sample stays in every denominator."""

    reason: str


@dataclass(frozen=True, eq=False)
class Training:
    """What is known of the training rows. Whatever was not declared and granted is None."""

    seed: int = 0
    pairs: Array | None = None
    """(pairs, 2) row numbers."""
    mated: Array | None = None
    """(pairs,) booleans."""
    subjects: Array | None = None
    """(rows,) integers that say only which rows share a subject."""
    groups: Array | None = None
    """(rows,) integers that cut the rows into inner folds with no subject in common."""
    landmarks: Array | None = None
    """(rows, points, 2) annotated points in the original images, NaN where there are none.

    A stage that reads them may follow no aligner that moves the pixels.
    """

    def take(self, rows: Array) -> Training:
        """Keep the labels of `rows[these]`, for positions or a mask, and the pairs within them."""
        import numpy as np

        rows = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows, int)
        labels = {name: getattr(self, name) for name in ("subjects", "groups", "landmarks")}
        kept = {name: values[rows] for name, values in labels.items() if values is not None}
        if self.pairs is not None and self.mated is not None:
            whole, order = np.isin(self.pairs, rows).all(axis=1), np.argsort(rows)
            pairs = order[np.searchsorted(rows, self.pairs[whole], sorter=order)]
            kept.update(pairs=pairs, mated=self.mated[whole])
        return replace(self, **kept)

    def reseeded(self, part: str) -> Training:
        """Return the same labels with a seed of its own for one part of a method."""
        digest = hashlib.sha256(f"{self.seed}/{part}".encode()).digest()
        return replace(self, seed=int.from_bytes(digest[:4], "big"))
