import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

import biofw
import tiny_onnx
import toys
from biofw import InputError
from biofw.api import Failure, Image
from biofw_yunet.yunet import WEIGHTS, YuNet

EXAMPLE = Path(__file__).parents[3] / "examples" / "mobilefacenet" / "method.yaml"


@pytest.fixture
def find(data, monkeypatch):
    monkeypatch.setenv("BIOFW_DATA", str(data))

    def found(pixels, **settings):
        return biofw.create("aligner", "yunet", **settings).apply([Image(pixels)])[0]

    return found


def file_of(data, name, number=1):
    return data / "lfw" / "lfw" / name / f"{name}_{number:04}.jpg"


@pytest.fixture
def photo(data):
    return np.asarray(PIL.Image.open(file_of(data, "Aaron_Peirsol")))


def test_it_gives_opencvs_face_with_the_points_from_left_to_right(find, photo, data, capfd):
    found = find(photo)
    assert capfd.readouterr() == ("", "")
    peer = cv2.FaceDetectorYN.create(str(data / "networks" / WEIGHTS.name), "", (250, 250))
    (face,) = peer.detect(cv2.cvtColor(photo, cv2.COLOR_RGB2BGR))[1]
    assert np.r_[found.box, found.landmarks.ravel(), found.confidence] == pytest.approx(face)
    assert found.pixels is photo
    x = found.landmarks[:, 0]
    assert x[0] < x[1] and x[3] < x[4]


@pytest.mark.parametrize("zoom", [0.3, 12])
def test_a_picture_of_any_size_has_its_points_in_its_own_pixels(find, photo, zoom):
    wide = np.pad(photo, [(0, 0), (0, 100), (0, 0)])
    found, expected = find(cv2.resize(wide, None, fx=zoom, fy=zoom)), find(photo)
    assert found.landmarks / zoom == pytest.approx(expected.landmarks, abs=8)
    assert found.box / zoom == pytest.approx(expected.box, abs=12)


def test_a_face_too_small_for_the_first_search_is_found_by_a_later_one(find, photo):
    found = find(np.pad(photo, [(900, 400), (300, 1000), (0, 0)]), resolution=100)
    assert found.landmarks - [300, 900] == pytest.approx(find(photo).landmarks, abs=15)


@pytest.mark.parametrize("margins", [[(300, 200), (100, 400)], [(0, 500), (500, 0)]])
def test_a_face_that_is_small_in_the_searched_copy_gets_precise_points(find, photo, margins):
    picture = np.pad(photo[50:, :200], [*margins, (0, 0)], constant_values=128)
    whole = find(picture, resolution=800)
    assert find(picture, resolution=100).landmarks == pytest.approx(whole.landmarks, abs=3.5)


def test_grey_and_fractional_levels_are_taken(find, photo):
    assert find(Image(photo).grey()).landmarks == pytest.approx(find(photo).landmarks, abs=5)


@pytest.mark.parametrize("zoom", [1, 4])
@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_face_on_its_side_or_upside_down_is_a_failure(find, photo, turns, zoom):
    found = find(np.rot90(cv2.resize(photo, None, fx=zoom, fy=zoom), turns))
    assert found == Failure("the face is on its side or upside down")


@pytest.mark.parametrize("degrees", [45, -55])
def test_a_face_that_leans_far_has_its_own_points(find, photo, degrees):
    turn = cv2.getRotationMatrix2D((125, 125), degrees, 1.5)
    turn[:, 2] += [250, 50]
    expected = find(photo).landmarks @ turn[:, :2].T + turn[:, 2]
    found = find(cv2.warpAffine(photo, turn, (550, 350)))
    assert found.landmarks == pytest.approx(expected, abs=10)


def test_of_several_faces_it_takes_the_most_central_or_as_told(find, photo):
    group = np.zeros((250, 700, 3), np.uint8)
    group[:, :250], group[60:185, 290:415] = photo, photo[::2, ::2]
    assert 290 < find(group).box[0] < 415
    assert find(group, several="largest").box[0] < 250
    assert find(group, several="fail") == Failure("several faces were found")


@pytest.mark.parametrize("shape", [(200, 200, 3), (1, 1), (10, 3000), (5, 300, 3)])
def test_no_face_is_a_failure(find, shape):
    assert isinstance(find(toys.noise(0, shape)), Failure)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n", None])
def test_a_file_that_is_not_yunet_is_named(tmp_path, content):
    if content is None:
        tiny_onnx.save(tmp_path / "m.onnx")
    else:
        (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(InputError, match="cannot run .*m.onnx as YuNet"):
        biofw.create("aligner", "yunet", model="m.onnx")


@pytest.mark.parametrize("aligner", ["yunet", YuNet()])
def test_without_the_published_file_it_says_how_to_get_it(tmp_path, monkeypatch, aligner):
    monkeypatch.delenv("BIOFW_DATA", raising=False)
    method = {**toys.PIXELS, "aligner": aligner}
    with pytest.raises(InputError, match="BIOFW_DATA, and run `biofw data fetch yunet`"):
        toys.run(method)
    with pytest.raises(InputError, match="does not exist. Run `biofw data fetch yunet`"):
        toys.run(method, data=tmp_path)
    (tmp_path / "networks").mkdir()
    (tmp_path / "networks" / WEIGHTS.name).write_bytes(b"half of it")
    with pytest.raises(InputError, match="is not the published file"):
        toys.run(method, data=tmp_path)


def test_embed_finds_the_published_file_in_the_data_folder_that_is_given(tmp_path, cli):
    (tmp_path / "m.yaml").write_text(json.dumps({"format": 1, **toys.PIXELS, "aligner": "yunet"}))
    error = cli("embed", "demo", "--method", "m.yaml", "--out", "f.npz", "--data", "sets")[2]
    assert f"sets/networks/{WEIGHTS.name} does not exist" in error


def test_the_example_trains_a_model_that_verifies_raw_photos(data, tmp_path, cli, monkeypatch):
    monkeypatch.delenv("BIOFW_DATA")
    shutil.copytree(
        data / "networks", tmp_path / "sets" / "networks", copy_function=shutil.copyfile
    )
    (tmp_path / "sets" / "networks").chmod(0o700)
    shutil.copy(EXAMPLE, tmp_path / "sets" / "networks")
    dataset = {"synthetic-faces": {"subjects": 6, "images": 2}}
    file = {"name": "toy", "dataset": dataset, "protocol": toys.VERIFICATION}
    biofw.train(file, "sets/networks/method.yaml", "model", data="sets", threshold=0.3, jobs=1)
    shutil.rmtree(tmp_path / "sets")

    def verified(other):
        return json.loads(
            cli("verify", "model", file_of(data, "Aaron_Peirsol"), other, "--json")[1]
        )

    assert verified(file_of(data, "Aaron_Peirsol", 2))["score"] > 0.5
    assert verified(file_of(data, "Aaron_Sorkin"))["score"] < 0.2
    assert verified(toys.save_image(tmp_path / "blank.png", toys.noise(0)))["score"] is None
