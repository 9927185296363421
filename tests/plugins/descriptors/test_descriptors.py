import colorsys

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from skimage.feature import local_binary_pattern

import biofw
import toys
from biofw.api import Failure, Image
from biofw.numerics.patterns import circle_differences, uniform_codes

GREY = toys.noise(0, (36, 30))


def describe(name, pixels, landmarks=None, **parameters):
    image = Image(pixels, landmarks=None if landmarks is None else np.array(landmarks, float))
    return biofw.create("descriptor", name, **parameters).apply([image])[0]


def slow_differences(grey, radius):
    angles, (rows, columns) = np.arange(8) * np.pi / 4, np.indices(grey.shape)
    places = [(rows - radius * np.sin(a), columns + radius * np.cos(a)) for a in angles]
    return (
        np.array([map_coordinates(grey * 1.0, at, order=1, mode="nearest") for at in places]) - grey
    )


@pytest.mark.parametrize("radius", [1, 2, 2.5])
def test_neighbours_are_interpolated_on_the_circle(radius):
    assert circle_differences(GREY, radius) == pytest.approx(
        slow_differences(GREY, radius), abs=1e-3
    )


def test_uniform_patterns_group_pixels_as_scikit_image_does():
    grey = np.random.default_rng(0).permutation(200 * 200).reshape(200, 200).astype(np.uint16)
    ours = uniform_codes(circle_differences(grey, 1) > 0)[2:-2, 2:-2].ravel()
    theirs = local_binary_pattern(grey, 8, 1, "nri_uniform")[2:-2, 2:-2].ravel().astype(int)
    table = np.zeros((59, 59))
    np.add.at(table, (ours, theirs), 1)
    assert len(set(table.argmax(axis=1))) == 59
    assert table.max(axis=1).sum() > 0.9999 * len(ours)


@pytest.mark.parametrize(
    ("name", "limits"), [("lbp", [(1, 1e-4)]), ("ltp", [(1, 5.0001), (-1, 5.0001)])]
)
def test_each_cell_holds_the_histograms_of_its_own_pixels(name, limits):
    grid = describe(name, GREY, grid=[2, 3])
    codes = [uniform_codes(sign * slow_differences(GREY, 2) > limit) for sign, limit in limits]
    cell = np.concatenate([np.bincount(each[24:, :15].ravel(), minlength=59) for each in codes])
    assert grid.shape == (3, 2, 59 * len(limits))
    assert grid[2, 0] == pytest.approx(cell / cell.sum() / 6)


def test_pixels_are_the_luma_or_the_colours():
    pixels = np.uint8([[[255, 0, 0], [0, 255, 0], [51, 51, 51]]])
    assert describe("pixels", pixels) == pytest.approx(np.array([[0.299, 0.587, 0.2]]))
    assert describe("pixels", pixels, colour=True) == pytest.approx(pixels / 255)


def test_sift_gives_each_patch_equal_mass():
    patches = describe("sift", toys.noise(0, (90, 90)), [[40, 40], [0, 89]])
    assert patches.sum(axis=2) == pytest.approx(np.full((2, 3), 1 / 6))


def test_sift_is_upright():
    ramp = np.tile(np.arange(0, 200, 2, dtype=np.uint8), (100, 1))
    across, down = (
        describe("sift", each, [[50, 50]]).reshape(-1, 8).sum(0) for each in (ramp, ramp.T)
    )
    assert across[0] == pytest.approx(1, abs=0.01)
    assert down[2] + down[6] == pytest.approx(1, abs=0.01)


def test_a_sift_patch_is_as_wide_as_its_size():
    image = toys.noise(0, (140, 140))
    near, far = image.copy(), image.copy()
    near[:, 70 + 18 :], far[:, 70 + 38 :] = 0, 0
    plain, near, far = (describe("sift", each, [[70, 70]], sizes=48) for each in (image, near, far))
    assert np.array_equal(plain, far)
    assert np.abs(plain - near).sum() > 0.2


def test_each_stripe_has_its_own_colours():
    pixels = np.zeros((12, 8, 3), np.uint8)
    pixels[:6], pixels[6:] = (200, 40, 40), (20, 90, 230)
    histograms = describe("stripes", pixels, stripes=2)
    assert histograms.shape == (2, 8 * 16 + 2 * 59)
    assert histograms.sum() == pytest.approx(1)
    for stripe, (r, g, b) in zip(histograms, pixels[::6, 0].tolist(), strict=True):
        y = 0.299 * r + 0.587 * g + 0.114 * b
        hue, saturation, _ = colorsys.rgb_to_hsv(r, g, b)
        levels = [
            r,
            g,
            b,
            y,
            128 + 0.492 * (b - y),
            128 + 0.877 * (r - y),
            256 * hue,
            255 * saturation,
        ]
        assert stripe[:128].reshape(8, 16).argmax(axis=1).tolist() == [v // 16 for v in levels]


@pytest.mark.parametrize("name", ["lbp", "ltp", "sift", "stripes"])
def test_a_blank_image_is_a_failure(name):
    assert isinstance(describe(name, np.full((60, 60), 77, np.uint8), [[30, 30]]), Failure)
