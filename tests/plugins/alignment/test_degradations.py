"""The aligners that spoil a picture, against other libraries and their own definitions."""

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

import biofw
from biofw.api import Image

PIXELS = np.random.default_rng(0).integers(100, 156, (60, 40, 3), np.uint8)


def spoiled(stage, pixels=PIXELS, **settings):
    return biofw.create("aligner", stage, **settings).apply([Image(pixels)])[0].pixels.astype(float)


def test_blur_is_scipys():
    wanted = ndimage.gaussian_filter(PIXELS.astype(float), (1.5, 1.5, 0), mode="mirror")
    assert abs(spoiled("blur", sigma=1.5) - wanted).max() < 0.51


def test_resolution_is_pillows():
    small = PIL.Image.fromarray(PIXELS).reduce(4)
    wanted = np.asarray(small.resize((40, 60), PIL.Image.Resampling.BILINEAR))
    assert abs(spoiled("resolution", scale=0.25) - wanted).max() <= 2


def test_noise_has_its_deviation_and_follows_the_picture():
    weak, strong = (spoiled("noise", sigma=sigma) - PIXELS for sigma in (10, 20))
    assert strong.std() == pytest.approx(20, rel=0.05)
    assert abs(strong - 2 * weak).max() <= 1
    assert not np.ptp(strong, axis=2).any()
    assert abs(spoiled("noise", PIXELS + 1, sigma=20) - PIXELS - strong).mean() > 10


def test_occlusion_covers_its_area_and_grows_in_place():
    small, large = (spoiled("occlusion", area=area)[..., 0] == 0 for area in (0.04, 0.25))
    assert (small.mean(), large.mean()) == (0.04, 0.25)
    assert large[small].all()


@pytest.mark.parametrize(
    ("stage", "settings"),
    [
        ("blur", {"sigma": 0}),
        ("resolution", {"scale": 1}),
        ("noise", {"sigma": 0}),
        ("occlusion", {"area": 0}),
    ],
)
def test_the_mildest_level_changes_nothing(stage, settings):
    assert np.array_equal(spoiled(stage, **settings), PIXELS)
