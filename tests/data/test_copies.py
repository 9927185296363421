"""Resized and recompressed copies are found, and similar photos are not taken for them."""

import io
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.fft import dctn

import biofw
import toys
from biofw.api import Listing, PairSplit
from biofw.data import copies
from biofw.data.decoders.decoding import decode


@cache
def faces():
    return biofw.create("dataset", "synthetic-faces", subjects=12, images=3).read(Path()).samples


def resized(pixels, scale=0.5, how=Image.Resampling.BICUBIC):
    size = round(pixels.shape[1] * scale), round(pixels.shape[0] * scale)
    return np.asarray(Image.fromarray(pixels).resize(size, how))


def saved(pixels, form="JPEG", quality=60):
    Image.fromarray(pixels).save(stream := io.BytesIO(), form, quality=quality)
    return decode(stream.getvalue(), Path())


def grouped(pictures):
    outlines = np.array([copies.outline(each) for each in pictures], copies.OUTLINE)
    return copies.originals(outlines, np.arange(len(pictures)), pictures.__getitem__)


def test_an_outline_is_the_lowest_of_the_cosine_transform():
    pixels = toys.noise(0, (50, 37))
    expected = dctn(pixels.astype(float), norm="ortho")[:20, :20] / np.sqrt(pixels.size)
    assert copies.outline(pixels)["luma"] == pytest.approx(expected, rel=1e-3, abs=1e-3)


CHANGES = {
    "quarter": lambda pixels: resized(pixels, 0.25),
    "twice": lambda pixels: resized(pixels, 2),
    "very large": lambda pixels: resized(pixels, 7),
    "nearest": lambda pixels: resized(pixels, 0.5, Image.Resampling.NEAREST),
    "unfiltered and stretched": lambda pixels: cv2.resize(pixels, (30, 41)),
    "jpeg 30": lambda pixels: saved(pixels, quality=30),
    "webp": lambda pixels: saved(pixels, "WEBP"),
    "half and jpeg": lambda pixels: saved(resized(pixels)),
    "grey": lambda pixels: np.asarray(Image.fromarray(pixels).convert("L")),
    "mean grey": lambda pixels: pixels.mean(axis=2).astype(np.uint8),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_copy_joins_its_original_and_no_other(change):
    pictures = [each.pixels for each in faces()]
    groups = grouped([*pictures, *map(CHANGES[change], pictures)])
    assert np.array_equal(groups[:36], groups[36:]) and len(set(groups)) == 36


def test_more_copies_than_candidates_are_one_group_under_the_largest():
    pixels = faces()[0].pixels
    pictures = [saved(pixels, quality=quality) for quality in range(50, 96)]
    assert set(grouped([*pictures, resized(pixels, 1.5)])) == {46}


def test_the_search_finds_what_comparing_every_pair_does():
    pictures = [each.pixels for each in faces()]
    pictures += [saved(each, quality=30) for each in pictures[::2]]
    outlines = np.array([copies.outline(each) for each in pictures], copies.OUTLINE)
    first, second = np.triu_indices(len(pictures), 1)
    groups = grouped(pictures)
    alike = copies.differences(outlines[first], outlines[second]) <= 1
    assert alike.sum() == 18 and np.array_equal(alike, groups[first] == groups[second])


def test_the_frames_of_a_slow_pan_do_not_become_one_picture():
    wide = resized(np.hstack([each.pixels for each in faces()[:2]]), 4)
    frames = [wide[:, start : start + 384].astype(float) for start in (0, 200)]
    fade = [(frames[0] * (1 - t) + frames[1] * t).astype(np.uint8) for t in np.linspace(0, 1, 200)]
    groups = grouped(fade)
    assert 5 < len(set(groups)) < 200 and np.abs(groups - np.arange(200)).max() < 20


def test_frames_that_differ_only_in_a_distant_face_are_told_apart_and_their_copies_found():
    frames = [resized(faces()[0].pixels, 8).copy() for _ in range(12)]
    for frame, face in zip(frames, faces()[::3], strict=True):
        frame[100:132, 100:132] = resized(face.pixels, 1 / 3)
    assert grouped([*frames, saved(frames[5], quality=90)]).tolist() == [*range(12), 5]


def test_blank_and_tiny_pictures_are_no_copies():
    pictures = [np.full((30, 30), level, np.uint8) for level in (0, 1, 200)]
    pictures += [toys.noise(seed, (1, 1 + seed % 2)) for seed in range(2)]
    assert grouped(pictures).tolist() == list(range(5))


@pytest.mark.parametrize("name", ["orl", "yaleb", "pointing04", "viper", "cufs", "fvc2002"])
def test_similar_photos_of_real_sets_are_not_copies(data, name):
    files = [f for f in (data / name).rglob("*") if f.suffix in (".pgm", ".jpg", ".bmp", ".tif")]
    groups = grouped([decode(file.read_bytes(), file) for file in files])
    assert len(set(groups)) == len(files) > 0


def copy_of(sample, **changes):
    pixels = saved(resized(sample.pixels))
    return replace(sample, id="copy", pixels=pixels, box=None, landmarks=None, **changes)


def with_roles():
    return [
        replace(each, role="train" if at >= 18 else "probe" if at % 3 else "gallery")
        for at, each in enumerate(faces())
    ]


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"role": "gallery"}, "probes_with_a_copy_in_the_gallery"),
        ({"role": "train", "subject": "other"}, "test_samples_with_a_copy_in_training"),
    ],
)
def test_a_run_counts_a_copy_that_crosses_whatever_was_cached(changes, name):
    samples = [*with_roles(), copy_of(with_roles()[1], **changes)]
    runs = [
        toys.run_all({"m": toys.PIXELS}, samples, "identification", out="out", cache=cached)
        for cached in (True, True, False)
    ]
    for run in runs:
        stored = biofw.load(run["m"].folder).to_json()
        assert run["m"].counts[name] == stored["counts"][name] == 1
        assert stored["examples"] == {name: "synthetic-1-2 and copy"}
        assert "1 (synthetic-1-2 and copy)." in repr(run)
    assert len({run["m"].folder for run in runs}) == 1


@pytest.mark.parametrize(("camera", "count"), [("b", 0), ("a", 1)])
def test_a_copy_that_the_same_camera_rule_leaves_out_is_not_counted(camera, count):
    samples = [*with_roles(), copy_of(with_roles()[1], role="gallery", camera=camera)]
    counts = toys.run(toys.PIXELS, samples, "reidentification").counts
    assert counts.get("probes_with_a_copy_in_the_gallery", 0) == count


def test_a_mated_pair_of_copies_is_counted_and_stays():
    test = np.array([[6, 12], [6, 7], [6, 9], [7, 10]])
    split = PairSplit([np.array([[0, 1], [0, 3], [3, 4], [1, 4]])], test)
    listing = Listing([*faces()[:12], copy_of(faces()[6])], [split])
    counts = toys.run(toys.PIXELS, listing, "verification").counts
    assert (counts["mated_test_pairs_of_copies"], counts["comparisons"]) == (1, 4)


def test_init_keeps_the_largest_copy_and_none_of_two_subjects(cli):
    for each in faces():
        toys.save_image(Path("faces", each.subject, f"{each.conditions['image']}.png"), each.pixels)
    toys.save_image(Path("faces/1/0.jpg"), resized(faces()[0].pixels))
    toys.save_image(Path("faces/3/4.webp"), faces()[3].pixels)
    status, out, _ = cli("init", "faces", "--task", "identification", "--out", "my.yaml")
    assert status == 0 and "Left out 1/0.jpg: a resized or recompressed copy of 1/1.png." in out
    assert "Left out 2/1.png: a resized or recompressed copy of 3/4.webp, which has another" in out
    result = biofw.run("my.yaml", "pixels", jobs=1)["pixels"]
    assert {name: each.count for name, each in result.experiment.findings.items()} == {
        "left_out_by_exclude": 3
    }
