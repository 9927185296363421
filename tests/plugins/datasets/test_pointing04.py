from collections import Counter

import pytest

import biofw
import toys
from biofw import InputError

BOX = "person03152-15+90.jpg\n\nFace\n175\n171\n100\n106\n"


def read(folder):
    return biofw.create("dataset", "pointing04").read(folder).samples


@pytest.fixture
def box_file(tmp_path):
    for name in ("Person03/person03152-15+90.jpg", "Front/person03146+0+0.jpg"):
        toys.save_image(tmp_path / name, toys.noise(0))
    return tmp_path / "Person03" / "person03152-15+90.txt"


@pytest.mark.parametrize("text", [BOX, "\ufeff" + BOX.replace("\n", " \r\n") + "\r\n"])
def test_the_name_gives_the_pose_and_the_text_file_the_box(tmp_path, box_file, text):
    box_file.write_text(text, newline="")
    (sample,) = read(tmp_path)
    assert sample.subject == "03"
    assert sample.conditions == {"series": "1", "tilt": "-15", "pan": "90"}
    assert sample.box.tolist() == [125, 118, 100, 106]


def test_a_missing_or_short_box_file_is_named(tmp_path, box_file):
    with pytest.raises(InputError, match="90.txt, which gives the face's box, does not exist"):
        read(tmp_path)
    box_file.write_text(BOX.removesuffix("106\n"))
    with pytest.raises(InputError, match="90.txt must end with four whole numbers"):
        read(tmp_path)


def test_every_real_pose_has_15_people_in_two_series(data):
    samples = read(data / "pointing04")
    poses = Counter((each.conditions["tilt"], each.conditions["pan"]) for each in samples)
    assert set(poses.values()) == {30}
    assert {("0", "0"), ("0", "-15"), ("30", "0")} <= set(poses)
    assert len({each.subject for each in samples}) == 15
