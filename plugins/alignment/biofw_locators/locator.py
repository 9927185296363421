"""What the locators that read HOLD descriptors share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from biofw.api import Aligner, Array, Failure, Image, InputError, Training
from biofw_locators.mean_shape import examples, located, unusable
from biofw_locators.window import Window

FEWEST = 10
Cell = Annotated[float, Field(ge=1, le=64)]
Sigma = Annotated[float, Field(ge=1.5, le=32)]
Size = Annotated[int, Field(ge=32, le=256)]


@dataclass
class Locator(Aligner):
    """Regress the landmarks on what a window about the mean shape shows.

    Args:
        size: The side of the window in pixels. The eyes are about a third of it apart.
    """

    needs = ("box", "training-landmarks")
    provides = ("landmarks",)
    size: Size = 96

    def fit(self, images: Sequence[Image], training: Training) -> None:
        rows, shapes = examples(images, training)
        if len(rows) < FEWEST:
            raise InputError(
                f"it needs {FEWEST} training images with landmarks and a usable box, and has "
                f"{len(rows)}. Add images, or use 'mean-shape'."
            )
        self.shape_, self.left_out_ = shapes.mean(axis=0), len(images) - len(rows)
        self.learn(images, rows, self.window.points(shapes), np.random.RandomState(training.seed))

    def report(self) -> dict[str, float]:
        return {"training_images_left_out": self.left_out_}

    def apply(self, images: Sequence[Image]) -> list[Image | Failure]:
        window = self.window
        greys = [unusable(image) or _seen(window, image) for image in images]
        kept = [at for at, grey in enumerate(greys) if not isinstance(grey, Failure)]
        seen = [grey for grey in greys if not isinstance(grey, Failure)]
        points = iter(self.locate(seen, [images[at] for at in kept]) if kept else ())
        return [
            grey if isinstance(grey, Failure) else located(image, window.shapes(next(points)))
            for image, grey in zip(images, greys, strict=True)
        ]

    @property
    def window(self) -> Window:
        return Window.about(self.shape_, self.size)

    @property
    def start(self) -> Array:
        """The mean shape in the window's pixels."""
        return self.window.points(self.shape_)

    @abstractmethod
    def learn(
        self, images: Sequence[Image], rows: Array, points: Array, rng: np.random.RandomState
    ) -> None:
        """Learn from some rows of the images, and (rows, points, 2) positions in their windows."""

    @abstractmethod
    def locate(self, greys: Sequence[Array], images: Sequence[Image]) -> Array:
        """Return the (images, points, 2) positions in the windows."""


def _seen(window: Window, image: Image) -> Array | Failure:
    grey = window.grey(image)
    return grey if np.ptp(grey) > 0.01 else Failure("the image is blank within the box")
