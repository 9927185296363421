"""LFW's landmarks beside other copies of its images, and LFW without them."""

import cv2
import numpy as np
import pytest
from skimage.transform import SimilarityTransform

import biofw
from biofw import InputError

HEADING = "# LFW Facial Feature Point annotation v1.0\n"


@pytest.fixture(scope="module", params=["drawn", "real"])
def faces(request):
    """Forty pictures of 250 × 250 pixels, with their ten landmarks."""
    if request.param == "real":
        samples = read(request.getfixturevalue("data") / "lfw").samples[::190][:40]
        return [(cv2.imread(str(sample.file)), sample.landmarks) for sample in samples]
    rng, faces = np.random.default_rng(0), []
    for sample in biofw.create("dataset", "synthetic-faces", subjects=40).read(None).samples:
        shift = 125 - sample.landmarks.mean(axis=0) + rng.normal(0, 4, 2)
        pixels = cv2.warpAffine(sample.pixels, np.c_[np.eye(2), shift], (250, 250))
        faces.append((pixels, sample.landmarks + shift))
    return faces[:: len(faces) // 40]


def read(folder):
    return biofw.create("dataset", "lfw").read(folder)


def write(folder, faces, images="lfw", heading=HEADING):
    """Lay the faces out as LFW, with two images of each person and two sets of pairs."""
    rows, people = [], len(faces) // 2
    for index, (pixels, points) in enumerate(faces):
        name = f"P{index // 2}/P{index // 2}_000{index % 2 + 1}.jpg"
        (folder / images / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / images / name), pixels, [cv2.IMWRITE_JPEG_QUALITY, 60])
        rows.append(f"{name} 0 0 250 250 0 10 {' '.join(map(str, points.ravel()))}\n")
    lines = [f"2 {people // 2}"]
    for half in np.split(np.arange(people), 2):
        lines += [f"P{person} 1 2" for person in half]
        lines += [f"P{one} 1 P{other} 2" for one, other in zip(half, np.roll(half, 1), strict=True)]
    (folder / "pairs.txt").write_text("\n".join(lines))
    (folder / "lfw_ffd_ann.txt").write_text(heading + "".join(rows))
    return folder


def aligned(faces, share):
    """Move each face a share of the way to the mean shape. Return it with its new landmarks."""
    mean_shape, moved = np.mean([points for _, points in faces], axis=0), []
    for pixels, points in faces:
        warp = SimilarityTransform.from_estimate(points, points + share * (mean_shape - points))
        moved.append((cv2.warpAffine(pixels, warp.params[:2], (250, 250)), warp(points)))
    return moved


def test_recompressed_originals_keep_their_landmarks(tmp_path, faces):
    assert sum(each.landmarks is not None for each in read(write(tmp_path, faces)).samples) == 40


@pytest.mark.parametrize("share", [0.6, 1])
def test_aligned_images_are_refused_with_the_originals_landmarks_only(tmp_path, faces, share):
    moved = aligned(faces, share)
    write(tmp_path, [(new[0], old[1]) for new, old in zip(moved, faces, strict=True)])
    with pytest.raises(InputError, match="funneled or otherwise aligned.*lfw_ffd_ann.txt"):
        read(tmp_path)
    (tmp_path / "lfw_ffd_ann.txt").unlink()
    assert len(read(tmp_path).samples) == 40
    assert len(read(write(tmp_path, moved)).samples) == 40


def test_cropped_images_are_refused_with_the_published_landmarks(tmp_path, faces):
    write(tmp_path, [(pixels[50:200, 60:190], points) for pixels, points in faces])
    with pytest.raises(InputError, match="is 130 × 150 pixels, so it is not the original"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["lfw_funneled", "lfw-deepfunneled"])
def test_an_aligned_folder_in_place_of_the_originals_is_named(tmp_path, name):
    (tmp_path / name).mkdir()
    with pytest.raises(InputError, match=f"{name} holds funneled"):
        read(tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        ["run", "lfw-restricted", "--method", "hellinger"],
        ["run", "lfw-automatic", "--method", "pcca-rbf-chi2"],
        ["run", "lfw-cross-descriptor", "--method", "pls"],
        ["run", "lfw-landmarks", "--method", "mean-shape"],
        ["train", "lfw-restricted", "--method", "pcca-sqrt", "--out", "model.npz"],
        ["preview", "lfw-restricted", "--method", "hellinger"],
    ],
    ids=" ".join,
)
def test_a_missing_file_of_landmarks_is_named(cli, tmp_path, command):
    blank = [(np.zeros((8, 8), np.uint8), np.zeros((10, 2)))] * 8
    (write(tmp_path / "sets/lfw", blank) / "lfw_ffd_ann.txt").unlink()
    status, _, errors = cli(*command, "--data", "sets")
    assert status == 2 and "lfw_ffd_ann.txt" in errors and "biofw data fetch lfw" in errors


def test_a_method_that_needs_no_landmarks_runs_without_their_file(tmp_path, faces):
    (write(tmp_path / "lfw", faces) / "lfw_ffd_ann.txt").unlink()
    method = {"aligner": {"crop": {"size": [8, 8]}}, "descriptor": "pixels", "comparator": "cosine"}
    run = biofw.run("lfw-restricted", {"pixels": method}, data=tmp_path, jobs=1)
    assert not run.failed and run.results[0].counts["samples"] == 40
