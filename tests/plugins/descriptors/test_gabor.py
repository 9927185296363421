import numpy as np
import pytest
from scipy.signal import convolve2d

import biofw
from biofw.api import Failure, Image

PIXELS = np.random.default_rng(0).integers(256, size=(21, 30), dtype=np.uint8)


def described(pixels, **parameters):
    return biofw.create("descriptor", "gabor", **parameters).apply([Image(pixels)])[0]


def convolved(grey, frequencies, orientations, sigma):
    magnitudes = []
    for k in frequencies:
        radius = round(4 * sigma / k)
        y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1]
        envelope = k**2 / sigma**2 * np.exp(-(k**2) * (x**2 + y**2) / (2 * sigma**2))
        for angle in np.pi * np.arange(orientations) / orientations:
            wave = np.exp(1j * k * (x * np.cos(angle) + y * np.sin(angle)))
            kernel = envelope * (wave - np.average(wave, weights=envelope))
            padded = np.pad(grey, radius, mode="symmetric")
            magnitudes.append(np.abs(convolve2d(padded, kernel, mode="valid")))
    return np.dstack(magnitudes)


def test_the_default_bank_matches_direct_convolution_of_the_log_image():
    frequencies = np.pi / 2 * 2 ** (-np.arange(4) / 2)
    expected = convolved(np.log(1.0 + PIXELS.astype(float)), frequencies, 6, np.pi)
    expected /= np.linalg.norm(expected, axis=2, keepdims=True)
    assert described(PIXELS) == pytest.approx(expected[::8, ::8], abs=1e-6)
    assert described(PIXELS, step=3) == pytest.approx(expected[::3, ::3], abs=1e-6)


def test_another_bank_matches_direct_convolution_of_the_plain_image():
    bank = {"scales": 2, "orientations": 5, "frequency": 1.1, "spacing": 2, "sigma": 2}
    grid = described(PIXELS, **bank, step=1, log=False, normalise=False)
    assert grid == pytest.approx(convolved(PIXELS.astype(float), [1.1, 0.55], 5, 2), 1e-5)


def test_a_grating_excites_the_filter_of_its_frequency_and_direction():
    y, x = np.mgrid[:65, :65]
    grating = 128 + 50 * np.cos(np.pi / 4 * (x * np.cos(np.pi / 3) + y * np.sin(np.pi / 3)))
    assert divmod(described(grating)[4, 4].argmax(), 6) == (2, 2)


def test_a_flat_region_gets_equal_components_and_a_blank_image_fails():
    pixels = np.full((8, 80), 200.0)
    assert described(pixels) == Failure("the image is blank")
    pixels[0, 0] = -3
    grid = described(pixels)
    assert grid[0, -1] == pytest.approx(np.full(24, 24**-0.5))
    assert np.linalg.norm(grid, axis=2) == pytest.approx(1)


def test_a_filter_past_the_limit_is_refused():
    with pytest.raises(biofw.InputError, match="limit is 64. Lower 'scales'"):
        described(PIXELS, scales=16)
