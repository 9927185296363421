import numpy as np
import pytest

import biofw
import toys
from biofw.api import Image


@pytest.mark.parametrize("margin", [0, 0.1, 0.15, 0.3, 2])
def test_box_crop_with_the_same_margin_gives_back_the_whole_image(margin):
    boxing = biofw.create("aligner", "default-box", margin=margin)
    for width in range(60, 100):
        image = Image(toys.noise(0, (112, width)))
        crop = biofw.create("aligner", "box-crop", size=[width, 112], margin=margin)
        assert np.array_equal(crop.apply(boxing.apply([image]))[0].pixels, image.pixels)


def test_an_image_keeps_the_box_that_it_has():
    image = Image(toys.noise(0), box=np.array([1.0, 2, 3, 4]))
    assert biofw.create("aligner", "default-box").apply([image])[0].box.tolist() == [1, 2, 3, 4]
