"""Samples for a component to be tried on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, Array, Image, Rows, Sample
from biofw.engine.graph.lazy_rows import LazyRows

FACE = (96, 96)
EACH = 4
# Eyes (outer, inner), mouth, lips, eyes (inner, outer) and nose, as x + iy from the face's centre.
_POINTS = np.array([-18, -7, -11, 11, 0, 0, 7, 18, -6, 6]) + 1j * np.array(
    [-9, -9, 19, 19, 23, 17, -9, -9, 8, 8]
)


def rows(values: Array | Sequence[Image]) -> Rows:
    """Return features or images as `Rows`, to call a comparator's `fit` or `embed` with.

    Args:
        values: (rows, ...) features, or a sequence of images. They are given with any box and
            landmarks that they have.

    >>> rows(np.eye(3))[1:].features.shape
    (2, 3)
    """
    samples = [
        Sample("", "", pixels=value.pixels, box=value.box, landmarks=value.landmarks)
        if isinstance(value, Image)
        else Sample("", "", features=np.asarray(value))
        for value in values
    ]
    return LazyRows.in_memory(samples, IMAGE_ANNOTATIONS)


def histograms(subjects: int, shape: tuple[int, ...]) -> list[Sample]:
    """Return features that sum to 1, with a few empty bins, scattered round one per subject."""
    rng, samples = np.random.default_rng(0), []
    for subject in range(subjects):
        centre = rng.normal(0, 0.7, shape)
        for number in range(EACH):
            mass = np.exp(centre + rng.normal(0, 0.45, shape))
            mass[mass < 0.15 * mass.mean()] = 0
            features = (mass / mass.sum()).astype(np.float32)
            samples.append(_sample(subject, number, subjects, features=features))
    return samples


def codes(subjects: int, shape: tuple[int, ...]) -> list[Sample]:
    """Return booleans, of which a tenth differ from those of the subject's own code."""
    rng, samples = np.random.default_rng(0), []
    for subject in range(subjects):
        own = rng.random(shape) < 0.5
        for number in range(EACH):
            features = own ^ (rng.random(shape) < 0.1)
            samples.append(_sample(subject, number, subjects, features=features))
    return samples


def faces(subjects: int, shape: tuple[int, ...] = FACE) -> list[Sample]:
    """Return faces made of blots, (height, width), each with a box and ten landmarks."""
    rng, samples = np.random.default_rng(0), []
    height, width = shape[:2]
    plane, zoom = np.arange(width) + 1j * np.arange(height)[:, None], min(height, width) / 96
    for subject in range(subjects):
        points = _POINTS + rng.normal(0, 1, (len(_POINTS), 2)) @ [1, 1j]
        marks = rng.uniform(-22, 22, (6, 2)) @ [1, 1j]
        skin = rng.uniform(0.8, 1, 3) * [235, 190, 160]
        for number in range(EACH):
            pose = zoom * rng.uniform(0.92, 1.08) * np.exp(1j * rng.uniform(-0.15, 0.15))
            centre = ([width / 2, height / 2] + zoom * rng.uniform(-3, 3, 2)) @ [1, 1j]
            face = (plane - centre) / pose
            blots = np.exp(-(np.abs(face[..., None] - np.r_[points, marks]) ** 2) / 14)
            shade = np.clip(1 - blots @ np.r_[[0.7] * len(points), [0.3] * len(marks)], 0, 1)
            inside = np.hypot(face.real / 30, face.imag / 38) < 1
            colour = np.where(inside[..., None], shade[..., None] * skin, rng.uniform(30, 120, 3))
            noisy = rng.uniform(0.8, 1) * colour + rng.normal(0, 4, (height, width, 1))
            placed, side = centre + pose * points, 66 * abs(pose)
            sample = _sample(
                subject,
                number,
                subjects,
                pixels=np.clip(noisy, 0, 255).astype(np.uint8),
                box=np.round([centre.real - side / 2, centre.imag - side / 2, side, side]),
                landmarks=np.c_[placed.real, placed.imag],
            )
            samples.append(sample)
    return samples


def with_five_landmarks(face: Sample) -> Sample:
    """Return one of `faces` with only its eyes' centres, its nose and its mouth's corners."""
    assert face.landmarks is not None
    groups = [[0, 1], [6, 7], [8, 9], [2, 2], [3, 3]]
    return replace(face, landmarks=face.landmarks[groups].mean(axis=1))


def _sample(subject: int, number: int, subjects: int, **content: Array) -> Sample:
    """Half of the subjects are for training, and the last two are enrolled nowhere."""
    enrolled = number == 0 and subject < subjects - 2
    return Sample(
        f"{subject}-{number}",
        str(subject),
        camera="ab"[number % 2],
        modality="ab"[number % 2],
        role="train" if subject < subjects / 2 else "gallery" if enrolled else "probe",
        conditions={"image": str(number + 1)},
        **content,  # type: ignore[arg-type]
    )
