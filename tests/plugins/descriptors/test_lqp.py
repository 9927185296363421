import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates

import biofw
from biofw.api import Failure, Image, Training
from biofw_lqp.lqp import codebook

NOISE = np.random.default_rng(0).uniform(0, 255, (6, 12, 18))
IMAGES = [Image(gaussian_filter(each, 1)) for each in NOISE]
BLANK = Image(np.full((12, 18), 80))


def fitted(images=IMAGES, seed=0, **parameters):
    lqp = biofw.create("descriptor", "lqp", **{"words": 10, "grid": (3, 2), **parameters})
    lqp.fit(images, Training(seed=seed))
    return lqp


@pytest.mark.parametrize("radii", [(1.5,), (2, 4), (1, 2, 3)])
def test_it_matches_a_count_pixel_by_pixel(radii):
    lqp, grey = fitted(IMAGES[1:], radii=radii), IMAGES[0].pixels
    circles = np.outer(radii, np.exp(2j * np.pi * np.arange(8) / 8)).ravel()
    expected = np.zeros((2, 3, 2, 10))
    for y, x in np.ndindex(grey.shape):
        around = map_coordinates(
            grey, [y - circles.imag, x + circles.real], order=1, mode="nearest"
        )
        for half, (sign, words) in enumerate(((1, lqp.brighter_), (-1, lqp.darker_))):
            pattern = sign * (around - grey[y, x]) > 5
            expected[y // 6, x // 6, half, np.argmin(np.sum((words - pattern) ** 2, axis=1))] += 1
    assert lqp.apply(IMAGES[:1])[0] == pytest.approx(expected.reshape(2, 3, 20) / expected.sum())


def test_words_are_means_of_patterns_weighted_by_their_counts():
    counts = np.zeros(16, int)
    counts[[0b0000, 0b0001, 0b1111, 0b0111]] = 30, 10, 70, 10
    words = codebook(counts, 4, 2, np.random.default_rng(0))
    assert sorted(words.tolist()) == [[0.25, 0, 0, 0], [1, 1, 1, 0.875]]


def test_the_seed_alone_decides_the_codebook():
    first, again, other = (fitted(seed=seed, max_images=3).brighter_ for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_fewer_patterns_than_words_keep_the_shape():
    edge = Image(np.tile(np.repeat([0, 200], 9), (12, 1)))
    lqp = fitted([edge], words=150)
    assert len(lqp.brighter_) < 150
    grid = lqp.apply(IMAGES[:1])[0]
    assert grid.shape == (2, 3, 300) and grid.sum() == pytest.approx(1)


def test_blank_and_tiny_images_are_failures_and_teach_nothing():
    lqp = fitted([BLANK, IMAGES[0], BLANK], max_images=1, words=500)
    assert np.array_equal(lqp.darker_, fitted(IMAGES[:1], words=500).darker_)
    blank, tiny = lqp.apply([BLANK, Image(NOISE[0, :1])])
    assert blank == Failure("the image is blank") and "fewer pixels" in tiny.reason


def test_training_images_without_patterns_are_an_error():
    with pytest.raises(biofw.InputError, match="every training image is blank"):
        fitted([BLANK])
    with pytest.raises(biofw.InputError, match="Lower 'tolerance'"):
        fitted([Image(NOISE[0] / 255)])
