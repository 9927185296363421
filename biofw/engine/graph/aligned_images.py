"""An image on its way through the aligners, with what has become of its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from biofw.api import Array, Image, Sample
from biofw.data.decoding import pixels_of
from biofw.storage.npz import read_only


class Tracked(NamedTuple):
    """A tuple, so that it can be stored. The sample's own pixels are not, and are None here."""

    pixels: Array | None
    box: Array | None
    landmarks: Array | None
    moved_by: str | None = None
    """The first aligner after which positions are no longer those of the original image."""

    def after(self, given: Image, output: Image, mover: str | None) -> "Tracked":
        """Follow an aligner. `mover` is its name, unless it promises to leave pixels in place."""
        same = output.pixels is given.pixels or np.array_equal(output.pixels, given.pixels)
        own = same and self.pixels is None and output.pixels.dtype == given.pixels.dtype
        return Tracked(
            None if own else read_only(output.pixels),
            shared(output.box),
            shared(output.landmarks),
            self.moved_by or (None if same else mover),
        )

    def image(self, own_pixels: Array | None) -> Image:
        pixels = own_pixels if self.pixels is None else self.pixels
        assert pixels is not None
        return Image(pixels, self.box, self.landmarks)


@dataclass(frozen=True, eq=False, repr=False)
class LazyImages(Sequence[Image]):
    """Decodes a sample each time that it is read, so that a fit need not hold them all."""

    _items: Sequence[tuple[Tracked, Sample, str]]

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return LazyImages(self._items[at])
        tracked, sample, digest = self._items[at]
        return tracked.image(shared(pixels_of(sample, digest)) if tracked.pixels is None else None)


def shared(array: Array | None) -> Array | None:
    return None if array is None else read_only(np.asarray(array))
