"""Annotated landmarks are positions in the original image, whose pixels are never stored."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.api import Aligner, Image, InputError, Training
from biofw.engine.graph import captures, pipeline
from biofw.testing import rows

PROTOCOL = {"landmarks": {"folds": 2}}
SHRINK = {"crop": {"size": [48, 48]}}


class Negative(Aligner):
    moves_pixels = False

    def apply(self, images):
        return [replace(image, pixels=255 - image.pixels) for image in images]


class Mirror(Aligner):
    def apply(self, images):
        return [replace(image, pixels=image.pixels[:, ::-1]) for image in images]


def located(*aligners):
    return toys.scores(toys.run({"aligner": list(aligners)}, protocol=PROTOCOL))


@pytest.mark.parametrize(
    ("aligners", "message"),
    [
        ([SHRINK, "mean-shape"], "Put it before .*crop"),
        ([Mirror(), Negative(), "mean-shape"], "Put it before .*Mirror"),
        (["mean-shape", "similarity"], "similarity.* moves the pixels"),
    ],
)
def test_points_in_another_frame_are_refused(aligners, message):
    with pytest.raises(InputError, match=message):
        located(*aligners)


def test_aligners_that_leave_pixels_in_place_change_no_point():
    plain = located("mean-shape")
    assert np.array_equal(located(Negative(), "mean-shape", Negative()), plain)
    assert np.array_equal(located("crop", "mean-shape"), plain)


def test_boxes_and_points_are_stored_without_the_pixels():
    located("crop", "mean-shape")
    stored = sum(file.stat().st_size for file in Path("cache").rglob("*.npz"))
    assert stored < 80 * 96 * 96 * 3 / 4


class Glance(Negative):
    def fit(self, images, training):
        self.count_, self.last_ = len(images), images[1:][1].pixels


def test_a_fit_decodes_only_the_images_that_it_reads(monkeypatch):
    some = rows([Image(toys.noise(seed)) for seed in range(5)])[np.array([3, 1, 4])]
    read, real = [], captures.decoded_as
    monkeypatch.setattr(captures, "decoded_as", lambda *sample: read.append(1) or real(*sample))
    some.fit(glance := Glance(), Training())
    assert np.array_equal(glance.last_, toys.noise(4))
    assert (glance.count_, len(read)) == (3, 1)


def test_smaller_batches_of_large_images_keep_each_with_its_own_box(monkeypatch):
    samples = list(biofw.create("dataset", "synthetic-faces", subjects=10).read(Path()).samples)
    samples[3] = replace(samples[3], box=None)
    warp = {"similarity": {"size": [16, 16], "scale": 8}}
    method = {**toys.PIXELS, "aligner": ["crop", "mean-shape", warp]}
    usual = toys.scores(toys.run(method, samples, cache=False))
    monkeypatch.setattr(pipeline, "BATCH_BYTES", 1e5)
    assert np.array_equal(toys.scores(toys.run(method, samples, cache=False)), usual, True)
