"""Images on their way through the aligners."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, Annotation, Array, Image, Sample
from biofw.data.decoding import pixels_of
from biofw.storage.npz import read_only


class AlignedImage(NamedTuple):
    """An image between two aligners, and whether its pixels have moved.

    It is a tuple, so that the cache can store it.
    """

    pixels: Array | None
    """None while they are still the sample's own, which are decoded again and never stored."""
    annotations: dict[str, Array | None]
    """The other fields of its `Image`, which the engine passes along without reading."""
    moved_by: str | None = None
    """The first aligner after which positions are no longer those of the original image."""
    confidence: float | None = None

    @classmethod
    def of(cls, sample: Sample, granted: tuple[Annotation, ...]) -> "AlignedImage":
        """Return a sample before any aligner, with only the annotations that are granted."""
        return cls(None, _annotations_of(sample, granted))

    def after(self, given: Image, output: Image, mover: str | None) -> "AlignedImage":
        """Return what it is after an aligner.

        Args:
            given: What the aligner was given.
            output: What it returned.
            mover: Its name, unless it promises to leave the pixels in place.
        """
        same = output.pixels is given.pixels or np.array_equal(output.pixels, given.pixels)
        own = same and self.pixels is None and output.pixels.dtype == given.pixels.dtype
        return AlignedImage(
            None if own else read_only(output.pixels),
            _annotations_of(output, IMAGE_ANNOTATIONS),
            self.moved_by or (None if same else mover),
            output.confidence,
        )

    def image(self, decoded: Array | None) -> Image:
        """Return it as a stage takes it. `decoded` is the sample's own pixels, if it has those."""
        pixels = decoded if self.pixels is None else self.pixels
        assert pixels is not None
        return Image(pixels, confidence=self.confidence, **self.annotations)


@dataclass(frozen=True, eq=False, repr=False)
class LazyImages(Sequence[Image]):
    """Decodes a sample each time that it is read, so that a fit need not hold them all."""

    _items: Sequence[tuple[AlignedImage, Sample, str]]
    """Each image, its sample, and that sample's content digest."""

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return LazyImages(self._items[index])
        aligned, sample, digest = self._items[index]
        return aligned.image(
            read_only(pixels_of(sample, digest)) if aligned.pixels is None else None
        )


def _annotations_of(
    holder: Sample | Image, granted: tuple[Annotation, ...]
) -> dict[str, Array | None]:
    values = {name: getattr(holder, name) for name in IMAGE_ANNOTATIONS if name in granted}
    return {
        name: None if value is None else read_only(np.asarray(value))
        for name, value in values.items()
    }
