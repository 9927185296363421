import colorsys
import math

import cv2
import numpy as np
import pytest
from scipy.linalg import logm

import biofw
from biofw.api import Failure, Image, Training
from biofw_gog.pixels import colours

RGB = np.random.default_rng(0).integers(0, 256, (16, 9, 3)).astype(np.uint8)
RGB[:6, :6] = 0  # Plain patches have no covariance, and black has no shares.


def described(pixels, **parameters):
    return biofw.create("descriptor", "gog", **parameters).apply([Image(pixels)])[0]


def slow_pixel(y, x, space):
    def grey(y, x):
        return RGB[np.clip(y, 0, 15), np.clip(x, 0, 8)] @ [0.299, 0.587, 0.114] / 255

    right, down = grey(y, x + 1) - grey(y, x - 1), grey(y + 1, x) - grey(y - 1, x)
    quarter, rest = divmod(math.degrees(math.atan2(down, right)), 90)
    votes = np.zeros(4)
    votes[[int(quarter) % 4, int(quarter + 1) % 4]] = 1 - rest / 90, rest / 90
    rgb = RGB[y, x] / 255
    colour = {"rgb": rgb, "hsv": colorsys.rgb_to_hsv(*rgb), "nrng": rgb[:2] / (rgb.sum() or 1)}
    return [(y + 1) / 16, *votes * math.hypot(right, down), *colour[space]]


def slow_vector(mean, covariance):
    d = len(mean)
    covariance = covariance + 1e-3 * max(np.trace(covariance), 0.01) * np.eye(d)
    matrix = np.block([[covariance + np.outer(mean, mean), mean[:, None]], [mean, 1]])
    log = logm(np.linalg.det(covariance) ** (-1 / (d + 1)) * matrix)
    return [log[i, j] * (1 if i == j else 2**0.5) for i in range(d + 1) for j in range(i, d + 1)]


def slow_patch(y, x, space):
    near = [(v, u) for v, u in np.ndindex(16, 9) if abs(v - y) <= 2 and abs(u - x) <= 2]
    pixels = np.array([slow_pixel(v, u, space) for v, u in near])
    return slow_vector(pixels.mean(axis=0), np.cov(pixels.T))


@pytest.mark.filterwarnings("ignore:logm result may be inaccurate")
@pytest.mark.parametrize("space", ["rgb", "hsv", "nrng"])
def test_it_matches_the_formulas_patch_by_patch(space):
    patches = {(y, x): slow_patch(y, x, space) for y in range(0, 16, 2) for x in range(0, 9, 2)}
    for stripe, found in enumerate(described(RGB, spaces=[space], stripes=3)[0]):
        places = [(y, x) for y, x in patches if 4 * stripe <= y < 4 * stripe + 8]
        members = np.array([patches[place] for place in places])
        weights = [math.exp(-((x - 4) ** 2) / (2 * (9 / 4) ** 2)) for _, x in places]
        mean = np.average(members, axis=0, weights=weights)
        wanted = slow_vector(mean, np.cov(members.T, aweights=weights, ddof=0))
        np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_lab_matches_opencv():
    wanted = cv2.cvtColor(RGB / np.float32(255), cv2.COLOR_RGB2Lab) + np.array([0, 50, 50])
    np.testing.assert_allclose(100 * colours(RGB.astype(np.float32), "lab"), wanted, atol=0.5)


def test_the_defaults_give_the_papers_27622_values():
    grid = described(RGB)
    assert grid.shape == (4, 7, 1081) and np.count_nonzero(grid) == 27_622
    assert np.array_equal(grid[3, :, :703], described(RGB, spaces=["nrng"])[0])


def test_grey_images_work_and_blank_or_small_ones_fail():
    assert np.isfinite(described(RGB[..., 0])).all()
    assert described(np.full((16, 9), 7)) == Failure("the image is blank")
    assert described(RGB[:15]) == Failure("the image is under 16 pixels high")
    with pytest.raises(biofw.InputError, match="'patch' must be odd"):
        described(RGB, patch=4)


def test_unit_parts_uses_the_training_mean_and_scales_each_part():
    transform = biofw.create("transform", "unit-parts")
    transform.fit(np.array([[[0.0, 0], [1, 1]], [[2, 4], [1, 1]]]), Training())
    found = transform.apply(np.array([[[4.0, 6], [1, 1]], [[1, 0], [6, 13]]]))
    np.testing.assert_allclose(found, [[[0.6, 0.8], [0, 0]], [[0, -1], [5 / 13, 12 / 13]]])
    transform.fit(np.array([[0.0, 0], [2, 4]]), Training())
    np.testing.assert_allclose(transform.apply(np.array([[4.0, 6]])), [[0.6, 0.8]])
