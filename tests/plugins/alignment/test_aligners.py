import numpy as np
import pytest
from skimage.transform import AffineTransform, SimilarityTransform

import biofw
from biofw.api import Failure, Image
from biofw_warp.warp import FACE

HALVES = np.repeat([[0] * 10 + [255] * 10], 12, axis=0).astype(np.uint8)


def align(name, image, **parameters):
    return biofw.create("aligner", name, **parameters).apply([image])[0]


def spotted(points, shape, width):
    """A dark image with a Gaussian spot on the first point."""
    rows, columns = np.indices(shape)
    squares = (columns - points[0, 0]) ** 2 + (rows - points[0, 1]) ** 2
    return Image((255 * np.exp(-squares / (2 * width**2))).astype(np.float32), landmarks=points)


def centroid(pixels):
    return [np.average(grid, weights=pixels) for grid in np.indices(pixels.shape)[::-1]]


@pytest.mark.parametrize("size", [None, [5, 6], [30, 40]])
def test_a_crop_to_the_white_half_is_all_white(size):
    pixels = align("crop", Image(HALVES), region=[10, 0, 10, 12], size=size).pixels
    assert pixels.shape[::-1] == tuple(size or (10, 12))
    assert (pixels == 255).all()


def test_a_box_on_the_white_half_is_all_white_even_past_the_border():
    aligned = align("box-crop", Image(HALVES, box=np.array([10.0, -2, 14, 12])), size=[8, 8])
    assert (aligned.pixels == 255).all()
    assert aligned.box == pytest.approx([0, 0, 8, 8])


@pytest.mark.parametrize("size", [[20, 15], [100, 90]])
def test_a_crop_moves_the_landmarks_with_the_pixels(size):
    image = spotted(np.array([[31.0, 22.0]]), (60, 70), 3)
    aligned = align("crop", image, region=[10, 5, 40, 45], size=size)
    assert aligned.landmarks[0] == pytest.approx(centroid(aligned.pixels), abs=0.05)


@pytest.mark.parametrize(
    ("name", "peer"), [("similarity", SimilarityTransform), ("affine", AffineTransform)]
)
@pytest.mark.parametrize("scale", [30, 200])
def test_a_warp_is_the_least_squares_fit_and_moves_the_pixels_alike(name, peer, scale):
    jitter = np.random.default_rng(0).normal(0, 0.01, (10, 2))
    points = SimilarityTransform(scale=scale, rotation=0.4, translation=[1.5 * scale] * 2)(
        FACE + jitter
    )
    aligned = align(name, spotted(points, (3 * scale, 3 * scale + 7), scale / 15))
    expected = peer.from_estimate(points, 44 * np.array(FACE) + 63.5)(points)
    assert aligned.landmarks == pytest.approx(expected, abs=0.02)
    assert centroid(aligned.pixels) == pytest.approx(expected[0], abs=0.1)


@pytest.mark.parametrize(
    ("name", "annotations"),
    [
        ("similarity", {}),
        ("similarity", {"landmarks": np.full((10, 2), 5.0)}),
        ("similarity", {"landmarks": np.array(FACE) + 900}),
        ("affine", {"landmarks": np.arange(10.0).repeat(2).reshape(10, 2)}),
        ("box-crop", {}),
        ("box-crop", {"box": np.array([50.0, 0, 9, 9])}),
        ("box-crop", {"box": np.array([2.0, 2, 0, 9])}),
    ],
)
def test_a_missing_or_degenerate_annotation_is_a_failure(name, annotations):
    assert isinstance(align(name, Image(HALVES, **annotations)), Failure)
