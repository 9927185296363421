from dataclasses import dataclass, replace
from itertools import permutations

import cv2
import numpy as np
import pytest
from skimage.transform import SimilarityTransform

import biofw
import toys
from biofw import InputError
from biofw.api import Aligner, Descriptor, Failure, Image
from biofw_warp.warp import FACE, Warp

# insightface's templates: the usual one, and that of a face in profile.
FRONTAL = np.column_stack(
    [[38.2946, 73.5318, 56.0252, 41.5493, 70.7299], [51.6963, 51.5014, 71.7366, 92.3655, 92.2041]]
)
PROFILE = np.column_stack([[51.6, 57.6, 35.7, 51.2, 57.0], [50.1, 50.0, 69.0, 89.1, 89.7]])
PIXELS = cv2.resize(toys.noise(0, (20, 20, 3)), (150, 170))


def cropped(*landmarks, **settings):
    images = [Image(PIXELS, landmarks=points) for points in landmarks]
    return biofw.create("aligner", "arcface", **settings).apply(images)


@pytest.mark.parametrize("face", [FRONTAL, PROFILE])
@pytest.mark.parametrize(
    ("size", "template"),
    [((112, 112), FRONTAL), ((96, 112), FRONTAL - [8, 0]), ((224, 224), 2 * FRONTAL)],
)
def test_it_is_insightfaces_crop_with_black_beyond_the_image(face, size, template):
    jitter = np.random.default_rng(0).normal(0, 1, (5, 2))
    points = SimilarityTransform(scale=1.3, rotation=0.5, translation=[20, -30])(face + jitter)
    warp = SimilarityTransform.from_estimate(points, template)
    expected = cv2.warpAffine(PIXELS, warp.params[:2], size, borderValue=0)
    (crop,) = cropped(points, size=size)
    assert crop.landmarks == pytest.approx(warp(points))
    assert np.abs(crop.pixels.astype(int) - expected).mean() < 0.01
    assert (expected == 0).all(axis=2).any()


def test_no_other_order_of_the_points_is_aligned():
    right, *others = (FRONTAL[list(order)] for order in permutations(range(5)))
    for points in others:
        *aligned, stray = cropped(right, right, points)
        assert isinstance(stray, Failure) and "left to right" in stray.reason
        assert all(isinstance(each, Image) for each in aligned)


def test_another_order_throughout_is_an_error():
    with pytest.raises(InputError, match="left to right.*landmark-means"):
        cropped(*[FRONTAL[[1, 0, 2, 4, 3]]] * 8)


def test_ten_points_are_an_error_until_they_are_mapped():
    image = Image(PIXELS, landmarks=40 * np.array(FACE) + 80)
    with pytest.raises(InputError, match="10 landmarks.*landmark-means"):
        cropped(image.landmarks)
    means = biofw.create("aligner", "landmark-means", groups=[[0, 1], [6, 7], [8, 9], [2], [3]])
    (crop,) = cropped(means.apply([image])[0].landmarks)
    assert crop.landmarks == pytest.approx(FRONTAL, abs=4)


@pytest.mark.parametrize("points", [None, np.full((5, 2), np.nan), np.ones((5, 2)), FRONTAL + 900])
def test_missing_or_degenerate_points_are_a_failure(points):
    assert isinstance(cropped(points)[0], Failure)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("similarity", {"size": [112, 112], "template": FRONTAL.tolist()}),
        ("similarity", {"size": [63, 128]}),
        ("affine", {"size": [128, 65]}),
        ("arcface", {"size": [30, 112]}),
        ("frontal", {"size": [32, 32], "shape": [[x, y, 0] for x, y in FACE]}),
    ],
)
def test_a_template_outside_the_result_is_an_error(name, settings):
    with pytest.raises(InputError, match=f"'{name}'.*landmark . at .* outside a result"):
        biofw.create("aligner", name, **settings)


def test_a_template_just_within_the_result_is_none():
    assert biofw.create("aligner", "similarity", size=[64, 66]).size == (64, 66)


def test_so_is_a_learned_template_and_that_of_an_instance():
    instance = replace(biofw.create("aligner", "similarity"), size=(16, 16))
    for aligner in ({"frontal": {"size": [16, 16]}}, instance):
        with pytest.raises(InputError, match="outside a result of 16 × 16"):
            toys.run({**toys.PIXELS, "aligner": aligner})


def test_a_saved_model_is_not_held_to_a_later_rule(monkeypatch):
    method = {"m": {**toys.PIXELS, "aligner": {"similarity": {"size": [16, 16]}}}}
    file = {"name": "toy", "dataset": toys.FACES, "protocol": toys.VERIFICATION}
    with monkeypatch.context() as earlier:
        earlier.setattr(Warp, "check_settings", lambda self: None)
        biofw.train(file, method, "model", threshold=0.5, jobs=1)
    assert biofw.load_model("model").method.aligner[0].size == (16, 16)


@dataclass
class Detector(Aligner):
    provides = ("box",)
    confidence: float | None = 0.25

    def apply(self, images):
        box = np.array([0.0, 0, 40, 40])
        return [Image(each.pixels, box, each.landmarks, self.confidence) for each in images]


@pytest.mark.parametrize(
    ("later", "kept"), [("box-crop", 0.25), ("mean-shape", 0.25), (Detector(None), 0)]
)
def test_a_confidence_stays_through_aligners_until_another_box_is_found(later, kept):
    seen = []

    class Reader(Descriptor):
        def apply(self, images):
            seen.extend(each.confidence or 0 for each in images)
            return np.ones((len(images), 2))

    toys.run({"aligner": [Detector(), later], "descriptor": Reader(), "comparator": "cosine"})
    assert set(seen) == {kept}
