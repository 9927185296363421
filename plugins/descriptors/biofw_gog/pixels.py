"""What describes each pixel of an image, (height, width, 3) in float32 from 0 to 255."""

from typing import Literal, TypeAlias

import cv2
import numpy as np

from biofw.api import Array, Image

Space: TypeAlias = Literal["rgb", "lab", "hsv", "nrng"]
DIRECTIONS = 4


def height_and_gradient(rgb: Array) -> Array:
    """Return the row's share of the height, and the gradient shared between its nearest axes."""
    grey = np.pad(Image(rgb).grey().astype(np.float64) / 255, 1, mode="edge")
    right, down = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
    turns = np.arctan2(down, right)[..., None] / (2 * np.pi) - np.arange(DIRECTIONS) / DIRECTIONS
    votes = np.maximum(1 - DIRECTIONS * np.abs(turns - turns.round()), 0)
    heights = (np.indices(right.shape)[0] + 1) / len(right)
    return np.dstack([heights, votes * np.hypot(right, down)[..., None]])


def colours(rgb: Array, space: Space) -> Array:
    """Return the channels of a colour space, each on a scale of about 0 to 1."""
    if space == "lab":
        # OpenCV's conversion interpolates in a coarse table.
        from skimage.color import rgb2lab

        return np.asarray((rgb2lab(rgb / 255) + np.array([0, 50, 50])) / 100)
    if space == "hsv":
        return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV) / np.array([360, 1, 255]))
    if space == "nrng":
        return np.asarray(rgb[..., :2] / np.maximum(rgb.sum(axis=2, keepdims=True), 1))
    return rgb / 255
