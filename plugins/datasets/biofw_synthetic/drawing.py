"""Draw a face. Lengths are in pixels from the centre of the face, with y downwards."""

from dataclasses import dataclass

import cv2
import numpy as np

from biofw.api import Array, Image

SIZE = 96
_SUBPIXEL_BITS = 4
_CIRCLE = np.exp(2j * np.pi * np.arange(24) / 24)


@dataclass(frozen=True, eq=False)
class Person:
    """What stays the same in all the images of one face."""

    head: Array
    """Half-width, half-height, and the height of the hairline."""
    eye: Array
    """Distance from the middle, height, half-width, half-opening."""
    brow: Array
    """Height above the eye, slope, half-thickness."""
    nose: Array
    """Height of its base, half-width."""
    mouth: Array
    """Height, half-width, half-thickness."""
    marks: Array
    """(marks, 4): x, y, radius and shade of blotches on the skin."""
    skin: Array
    hair: Array

    @classmethod
    def drawn(cls, rng: np.random.RandomState) -> "Person":
        """Return a random person."""
        return cls(
            head=rng.uniform([26, 34, -27], [32, 40, -19]),
            eye=rng.uniform([11, -9, 4.2, 1.7], [14, -6, 6, 3]),
            brow=rng.uniform([4.5, -0.25, 0.6], [7.5, 0.25, 1.7]),
            nose=rng.uniform([5, 3.5], [10, 6.5]),
            mouth=rng.uniform([17, 7.5, 1.8], [22, 11.5, 3.4]),
            marks=rng.uniform([-19, -14, 1.2, 0.8], [19, 24, 3.5, 1.12], (8, 4)),
            skin=np.array([235, 190, 160]) * rng.uniform(0.5, 1),
            hair=np.array([150, 110, 70]) * rng.uniform(0.1, 1),
        )


@dataclass(frozen=True, eq=False)
class Capture:
    """What changes between the images of one face: pose, light and expression."""

    yaw: float
    pose: complex
    """Scale and roll, as one complex factor."""
    shift: complex
    light: Array
    """How fast the brightness rises to the right and downwards."""
    gain: float
    smile: float
    squint: float

    @classmethod
    def drawn(cls, rng: np.random.RandomState) -> "Capture":
        """Return a random capture."""
        return cls(
            yaw=rng.uniform(-0.45, 0.45),
            pose=rng.uniform(0.9, 1.1) * np.exp(1j * rng.uniform(-0.2, 0.2)),
            shift=complex(*rng.uniform(-3, 3, 2)),
            light=rng.uniform([-0.8, -0.4], [0.8, 0.4]),
            gain=rng.uniform(0.65, 1.05),
            smile=rng.uniform(-0.5, 1),
            squint=rng.uniform(0.65, 1.15),
        )


def draw(person: Person, capture: Capture, rng: np.random.RandomState) -> Image:
    """Return the image, with a box and landmarks that are a little off, as annotations are."""
    backdrop = rng.uniform(40, 220, (3, 3, 3)).astype(np.uint8)
    canvas = cv2.resize(backdrop, (SIZE, SIZE), interpolation=cv2.INTER_LINEAR)
    half_width, half_height, hairline = person.head
    centre = (SIZE - 1) / 2 * (1 + 1j) + capture.shift

    def placed(points: Array, relief: float | None) -> Array:
        """Turn points that stand `relief` above the head's surface, or with None its outline."""
        if relief is not None:
            depth = 0.6 * np.sqrt(np.maximum(half_width**2 - points.real**2, 0)) + relief
            points = (
                points.real * np.cos(capture.yaw) + depth * np.sin(capture.yaw) + 1j * points.imag
            )
        flat = centre + capture.pose * points
        return np.column_stack([flat.real, flat.imag])

    def fill(points: Array, colour: Array, relief: float | None = 0) -> None:
        outline = np.round(placed(points, relief) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(
            canvas, [outline], np.clip(colour, 0, 255).tolist(), cv2.LINE_AA, _SUBPIXEL_BITS
        )

    fill(_oval(0, -5, half_width + 3, half_height), person.hair, None)
    head = _oval(0, 0, half_width, half_height)
    fill(head.real + 1j * np.maximum(head.imag, hairline), person.skin, None)
    for x, y, radius, shade in person.marks:
        fill(_oval(x, y, radius, radius), person.skin * shade)

    apart, eyes, eye_width, opening = person.eye
    raised, slope, thickness = person.brow
    base, nostrils = person.nose
    fill(np.array([1j * eyes, nostrils + 1j * base, -nostrils + 1j * base]), person.skin * 0.86, 3)
    for side in (-1, 1):
        fill(_oval(side * apart, eyes, eye_width, opening * capture.squint), np.full(3, 235))
        fill(_oval(side * apart, eyes, 2, opening * capture.squint), person.hair * 0.5)
        brow = _oval(0, 0, eye_width + 1.5, thickness) * np.exp(1j * side * slope)
        fill(brow + side * apart + 1j * (eyes - raised - capture.smile), person.hair)
        fill(_oval(side * nostrils * 0.6, base, 1.5, 1), person.skin * 0.45, 3)

    height, width, lips = person.mouth
    width, lift = width + capture.smile, 2.5 * capture.smile
    mouth = _oval(0, height, width, lips)
    fill(mouth - 1j * lift * (mouth.real / width) ** 2, person.skin * [0.8, 0.5, 0.5])

    corners = np.array([-apart - eye_width, -apart + eye_width]) + 1j * eyes
    lip_points = (
        np.array([-width - 1j * lift, width - 1j * lift, 1j * lips, -1j * lips]) + 1j * height
    )
    face = placed(np.concatenate([corners, lip_points, -corners[::-1].conj()]), 0)
    points = np.vstack([face, placed(np.array([-nostrils, nostrils]) + 1j * base, 3)])
    side_length = 2.2 * half_width * abs(capture.pose)
    box = np.array(
        [centre.real - side_length / 2, centre.imag - side_length / 2, *[side_length] * 2]
    )
    points += rng.normal(0, 0.9, points.shape)
    return Image(_lit(canvas, capture, rng), box.round(), points.round(1))


def _oval(x: float, y: float, half_width: float, half_height: float) -> Array:
    return np.asarray(x + half_width * _CIRCLE.real + 1j * (y + half_height * _CIRCLE.imag))


def _lit(canvas: Array, capture: Capture, rng: np.random.RandomState) -> Array:
    ramp = np.linspace(-1, 1, SIZE)
    light = capture.gain * (1 + capture.light[0] * ramp) * (1 + capture.light[1] * ramp[:, None])
    blurred = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 1.1))
    noisy = blurred * light[..., None] + rng.normal(0, 4, (SIZE, SIZE, 1))
    return np.asarray(np.clip(noisy, 0, 255).round(), np.uint8)
