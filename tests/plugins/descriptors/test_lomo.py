import colorsys

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import biofw
from biofw.api import Failure, Image
from biofw_lomo import retinex

RGB = np.random.default_rng(0).uniform(0, 255, (45, 27, 3)).astype(np.float32)


def described(pixels, **parameters):
    return biofw.create("descriptor", "lomo", **parameters).apply([Image(pixels)])[0]


def halved(pixels):
    rows, columns = (range(0, size - 1, 2) for size in pixels.shape[:2])
    return np.array([[pixels[y : y + 2, x : x + 2].mean((0, 1)) for x in columns] for y in rows])


def colour(rgb, y, x):
    h, s, v = (min(int(each * 4), 3) for each in colorsys.rgb_to_hsv(*rgb[y, x] / 255))
    return 16 * h + 4 * s + v


def pattern(radius):
    def code(grey, y, x):
        digits = ""
        for dy, dx in ((0, radius), (-radius, 0), (0, -radius), (radius, 0)):
            other = grey[np.clip(y + dy, 0, len(grey) - 1), np.clip(x + dx, 0, grey.shape[1] - 1)]
            digits += "1" if other < 0.7 * grey[y, x] else "2" if other > 1.3 * grey[y, x] else "0"
        return int(digits, 3)

    return code


def slow_occurrences(pixels, code, bins):
    rows = []
    for level in (pixels, halved(pixels)):
        for top in range(0, len(level) - 5, 3):
            rows.append(np.zeros(bins))
            for left in range(0, level.shape[1] - 5, 3):
                counts = np.zeros(bins)
                for y, x in np.ndindex(6, 6):
                    counts[code(level, top + y, left + x)] += 1
                rows[-1] = np.maximum(rows[-1], counts)
    logs = np.log(np.array(rows) + 1)
    return logs / np.sqrt(np.sum(logs**2))


def slow_retinex(values):
    ratios = sum(np.log(values / gaussian_filter(values, s, axes=(0, 1))) for s in (5, 20))
    low, high = np.quantile(ratios, [0.01, 0.99])
    return np.interp(ratios, [low, high], [0, 255])


@pytest.mark.parametrize("kind", ["none", "channels", "intensity"])
def test_it_matches_a_count_pixel_by_pixel(kind):
    evened = RGB if kind == "none" else getattr(retinex, f"of_{kind}")(RGB)
    grey = RGB @ [0.299, 0.587, 0.114]
    parts = [slow_occurrences(evened, colour, 64)]
    parts += [slow_occurrences(grey, pattern(radius), 81) for radius in (1, 4)]
    found = described(RGB, retinex=kind, scales=2, window=6, bins=4, radii=(1, 4))
    np.testing.assert_allclose(found, np.hstack(parts), atol=1e-6)


def test_retinex_matches_its_formula():
    lit = RGB.astype(float) + 1
    np.testing.assert_allclose(retinex.of_channels(RGB), slow_retinex(lit), atol=0.01)
    evened = retinex.of_intensity(RGB) * 256 / 255
    np.testing.assert_allclose(evened / evened[..., :1], lit / lit[..., :1], rtol=1e-5)
    assert evened.max() == pytest.approx(256)
    free = evened.max(axis=2) < 255.9
    wanted = slow_retinex(lit.mean(axis=2)) + 1
    np.testing.assert_allclose(evened.mean(axis=2)[free], wanted[free], atol=0.01)


def test_retinex_of_the_channels_removes_a_cast():
    cast = (RGB + 1) * np.float32([1, 0.5, 0.8]) - 1
    np.testing.assert_allclose(retinex.of_channels(cast), retinex.of_channels(RGB), atol=0.01)


def test_the_defaults_give_the_papers_26960_values():
    assert described(np.resize(RGB, (128, 48, 3))).size == 26_960


def test_moving_sideways_changes_nothing():
    first, second = np.full((2, 20, 60, 3), 90.0)
    first[:, 15:25] = second[:, 35:45] = RGB[:20, :10]
    settings = {"retinex": "none", "scales": 1}
    assert np.array_equal(described(first, **settings), described(second, **settings))


def test_grey_images_work_and_blank_or_small_ones_fail():
    grey = np.resize(RGB, (40, 40))
    assert np.array_equal(described(grey), described(np.dstack([grey] * 3)))
    assert described(np.full((40, 40), 7)) == Failure("the image is blank")
    assert described(grey[:, :39]) == Failure("the image is under 40 pixels wide or high")


def test_the_default_retinex_keeps_the_colours():
    larger = RGB.repeat(3, 0).repeat(3, 1)
    assert np.array_equal(
        described(larger),
        described(larger, retinex="intensity"),
    )
    assert not np.allclose(
        described(larger),
        described(larger, retinex="channels"),
    )
