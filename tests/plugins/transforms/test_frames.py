import numpy as np
import pytest

import biofw
from biofw import InputError

FRAMES = np.array([[1, 5, 0], [3, 5, 8]], np.uint8)


def applied(name, *features, **settings):
    return biofw.create("transform", name, **settings).apply(features)


def test_pooling_gives_the_means_and_then_the_deviations():
    two, one = applied("mean-deviation", FRAMES, FRAMES[:1])
    assert (two.tolist(), one.tolist()) == ([2, 5, 4, 1, 0, 4], [1, 5, 0, 0, 0, 0])


def test_centring_takes_out_each_samples_own_mean():
    first, second, lone = applied("centre-frames", FRAMES, FRAMES + 9, FRAMES[:1])
    assert first.tolist() == second.tolist() == [[-1, 0, -4], [1, 0, 4]]
    assert "no two frames that differ" in lone.reason
    (scaled,) = applied("centre-frames", FRAMES, unit_deviation=True)
    assert scaled.tolist() == [[-1, 0, -1], [1, 0, 1]]


@pytest.mark.parametrize("name", ["mean-deviation", "centre-frames"])
@pytest.mark.parametrize("features", [np.ones(4), b"opaque"])
def test_what_is_not_frames_is_refused(name, features):
    with pytest.raises(InputError, match=r"it takes \(frames, features\)"):
        applied(name, features)
