"""Check that LFW's landmarks belong to the images at hand.

LFW is also published funneled, deep-funneled and aligned, with the same file names and the same
size. The faces have moved in those copies, so the landmarks of the original images miss them.

Faces look most alike when each is cut out by its true landmarks, and aligning an image moves its
face towards the mean shape. So if the faces look more alike once their landmarks are moved halfway
to the mean shape, the images have been aligned. A copy that was only recompressed passes.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image

from biofw.api import Array, InputError, Sample

FEWEST_FACES = 10
MOST_FACES = 200
STANDARD_ERRORS = 4
"""By how much the moved landmarks must win. Of 200 original images they lose by about 5."""
LEAST_GAIN = 0.01
"""They must also gain so much correlation, since moving them smooths away the annotators' noise."""
FACE = 30
CUT_OUT = 40
"""The landmarks' extent in a cut-out face, and the side of that picture, in pixels."""


def check_agreement(samples: Sequence[Sample], file: Path, size: tuple[int, int] | None) -> None:
    """Refuse images that are not those on which the landmarks were placed.

    Args:
        samples: The images, of which a few with landmarks are read.
        file: Where the landmarks come from, for the message.
        size: The width and height of the images that were annotated, if that is known.
    """
    fix = (
        "Use the original images, which 'biofw data fetch lfw' gets once these are moved away. "
        "For methods that need no landmarks, you can give the dataset 'annotations: false'."
    )
    faces = _some_faces(samples)
    for sample, grey in faces.items():
        height, width = grey.shape
        if size not in (None, (width, height)):
            raise InputError(
                f"{sample.file} is {width} × {height} pixels, so it is not the original image that "
                f"{file} describes. {fix}"
            )
    shapes = np.array([sample.landmarks for sample in faces])
    if len(faces) >= FEWEST_FACES and _are_aligned(list(faces.values()), shapes):
        raise InputError(
            f"the images in {file.with_name('lfw')} are funneled or otherwise aligned, so the "
            f"landmarks in {file.name} miss their faces. {fix}"
        )


def _some_faces(samples: Sequence[Sample]) -> dict[Sample, Array]:
    """Return the grey pixels of annotated samples from all over the list."""
    annotated = [sample for sample in samples if sample.landmarks is not None]
    faces = {}
    for sample in annotated[:: len(annotated) // MOST_FACES + 1]:
        # A damaged file is named when the run reads it.
        with suppress(Exception), PIL.Image.open(str(sample.file)) as image:
            faces[sample] = np.asarray(image.convert("L"))
    return faces


def _are_aligned(images: Sequence[Array], shapes: Array) -> bool:
    """Tell whether faces lie nearer to the mean of `shapes`, (faces, points, 2), than those say."""
    mean_shape = shapes.mean(axis=0)
    centred = mean_shape - mean_shape.mean(axis=0)
    template = centred * FACE / max(np.ptp(centred, axis=0).max(), 1) + CUT_OUT / 2
    halfway = (shapes + mean_shape) / 2
    gains = _likeness(images, halfway, template) - _likeness(images, shapes, template)
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > max(STANDARD_ERRORS * standard_error, LEAST_GAIN))


def _likeness(images: Sequence[Array], shapes: Array, template: Array) -> Array:
    """Return each cut-out face's mean correlation with the others: (faces,)."""
    import cv2  # Only now, since a run of embeddings does without it.

    details = []
    for image, shape in zip(images, shapes, strict=True):
        warp = _similarity(shape, template)
        face = cv2.warpAffine(image, warp, (CUT_OUT, CUT_OUT), borderMode=cv2.BORDER_REPLICATE)
        fine, coarse = (cv2.GaussianBlur(face.astype(float), (0, 0), sigma) for sigma in (1, 3))
        details.append((fine - coarse).ravel())
    units = np.array(details) / np.maximum(np.linalg.norm(details, axis=1, keepdims=True), 1)
    return np.asarray((units * (units.sum(axis=0) - units)).sum(axis=1) / (len(units) - 1))


def _similarity(shape: Array, template: Array) -> Array:
    """Return the (2, 3) rotation, scaling and shift that best lays one shape on the other."""
    source, target = shape @ [1, 1j], template @ [1, 1j]
    turn, shift = np.linalg.lstsq(np.c_[source, np.ones(len(source))], target)[0]
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
