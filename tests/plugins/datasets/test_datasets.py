from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError

PAIRS = "2\t1\nA\t1\t2\nA\t1\tB\t1\nC\t1\t2\nC\t2\tD\t1\n"
ROW = "A/A_0001.jpg 10 20 100 100 -1 10 " + " ".join(map(str, range(20)))


def read(name, folder, **parameters):
    return biofw.create("dataset", name, **parameters).read(folder)


@pytest.fixture
def lfw(tmp_path):
    for at, name in enumerate(["A_0001", "A_0002", "B_0001", "C_0001", "C_0002", "D_0001"]):
        toys.save_image(tmp_path / "lfw" / name[0] / f"{name}.jpg", toys.noise(at))
    (tmp_path / "pairs.txt").write_text(PAIRS)
    (tmp_path / "lfw_ffd_ann.txt").write_text(f"# header\nleft_eye_left_y more\n{ROW}\n")
    return tmp_path


@pytest.mark.parametrize(
    "text", [PAIRS, "\ufeff" + PAIRS.replace("\n", " \r\n\r\n").replace("\t", " ")]
)
def test_lfw_gives_each_fold_its_pairs_and_absolute_landmarks(lfw, text):
    (lfw / "pairs.txt").write_text(text, newline="")
    listing = read("lfw", lfw)
    assert [split.test.tolist() for split in listing.pair_splits] == [
        [[0, 1], [0, 2]],
        [[3, 4], [4, 5]],
    ]
    assert [split.train[0].tolist() for split in listing.pair_splits] == [
        [[3, 4], [4, 5]],
        [[0, 1], [0, 2]],
    ]
    first, second = listing.samples[:2]
    assert (first.landmarks[1].tolist(), first.conditions) == ([12, 23], {"pose": "-1"})
    assert second.landmarks is None


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (
            "pairs.txt",
            PAIRS.replace("D\t1", "D\t7"),
            "line 5 names .*D_0007.jpg, which does not exist",
        ),
        ("pairs.txt", PAIRS.rpartition("C\t2\tD")[0], "has 3 pairs, and its header promises 4"),
        ("pairs.txt", PAIRS.replace("A\t1\t2", "A\t1"), "line 2: expected a matched pair"),
        ("pairs.txt", PAIRS.replace("B\t1", "A\t2"), "line 3: expected two people"),
        ("pairs.txt", PAIRS.replace("B\t1", "B\tx"), "line 3: 'x' is not an image's number"),
        ("pairs.txt", "", "must start with"),
        ("pairs.txt", PAIRS.replace("A\t1\t2", "A\t1\t01"), "line 2: .* an image with itself"),
        ("pairs.txt", PAIRS.replace("B\t1", "B\t" + "9" * 5000), "line 3: .* not an image's"),
        ("pairs.txt", PAIRS.replace("B", "B" * 250), "line 3 names .* does not exist"),
        ("pairs.txt", PAIRS.replace("B", "../B"), "line 3: '../B' is not a person's name"),
        ("pairs.txt", "9" * 5000, "must start with"),
        ("pairs.txt", "101 1", "101 sets of pairs, and it may have at most 100"),
        ("pairs.txt", "\n" * 20_000_001, "larger than the limit"),
        ("lfw_ffd_ann.txt", ROW[:-3], "line 1: expected a path and 26 numbers"),
        ("lfw_ffd_ann.txt", ROW.replace(" 20 ", " 1e308 "), "line 1: expected a path and 26"),
        ("lfw_ffd_ann.txt", ROW.replace("100 100", "100 0"), "line 1: expected a box with an area"),
        (
            "lfw_ffd_ann.txt",
            ROW.replace("-1 10", "10 -1"),
            "line 1: expected .* a pose and then 10",
        ),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_wrong_lfw_line_is_named(lfw, file, text, message):
    (lfw / file).write_text(text)
    with pytest.raises(InputError, match=f"{file}.*{message}"):
        toys.run(toys.PIXELS, toys.Given(read("lfw", lfw)), "verification")


def test_view_1_takes_no_test_pairs_for_training_ones(lfw):
    (lfw / "pairsDevTrain.txt").write_text("1\nA 1 2\nA 1 B 1\n")
    (lfw / "pairsDevTest.txt").write_text(PAIRS)
    with pytest.raises(InputError, match="pairsDevTest.txt has 2 sets"):
        read("lfw", lfw, view=1)


@pytest.mark.parametrize("text", [f"lfw/{ROW}", ""])
def test_landmarks_with_windows_paths_are_found_and_none_at_all_is_an_error(lfw, text):
    (lfw / "lfw_ffd_ann.txt").write_text(ROW.replace("/", "\\"))
    assert read("lfw", lfw).samples[0].box.tolist() == [10, 20, 100, 100]
    (lfw / "lfw_ffd_ann.txt").write_text(text)
    with pytest.raises(InputError, match="names none of the images"):
        read("lfw", lfw)


def test_a_list_of_people_is_limited_before_its_images_are_listed(lfw):
    (lfw / "people.txt").write_text("2\n1\nA 999999999\n")
    with pytest.raises(InputError, match="line 3: .* limit of 100,000 images"):
        read("lfw", lfw, people=True)


@pytest.mark.parametrize("numbers", ["1 2 0 4", "1 2 3 -4", "1 2 3 " + "9" * 400])
def test_a_box_of_pointing04_has_an_area(tmp_path, numbers):
    image = toys.save_image(tmp_path / "Person01/person01100-90+0.jpg", toys.noise(0))
    image.with_suffix(".txt").write_text(f"Face {numbers}")
    with pytest.raises(InputError, match="a positive width and height"):
        read("pointing04", tmp_path)


def test_two_files_may_not_be_one_image_of_orl(tmp_path):
    orl = toys.orl_folder(tmp_path) / "orl"
    (orl / "s1/01.pgm").touch()
    with pytest.raises(InputError, match="both s1/01.pgm and s1/1.pgm"):
        read("orl", orl)


def test_lfws_people_add_the_images_that_are_present_to_their_own_fold(lfw, caplog):
    toys.save_image(lfw / "lfw/E/E_0002.jpg", toys.noise(9))
    (lfw / "people.txt").write_text("2\n2\nA\t2\nB\t1\n3\nC\t2\nD\t1\nE\t3\n")
    listing = read("lfw", lfw, people=True)
    first, _ = biofw.create("protocol", "verification", supervision="identities").split(listing)
    assert [listing.samples[at].subject for at in first.train] == ["C", "C", "D", "E"]
    assert len(biofw.create("protocol", "verification").split(listing)[0].train) == 3
    assert "only 7 of the 9 images" in caplog.text
    (lfw / "people.txt").write_text("2\n2\nA\t2\n3\nC\t2\n")
    with pytest.raises(InputError, match="line 4: expected 'name images'"):
        read("lfw", lfw, people=True)


def test_stray_files_are_passed_over_and_a_missing_one_is_named(tmp_path):
    orl = toys.orl_folder(tmp_path, subjects=11) / "orl"
    for stray in ("README", "s1/Thumbs.db", "s1/._1.pgm"):
        (orl / stray).write_text("")
    assert [sample.id for sample in read("orl", orl).samples][3:5] == ["s2/1.pgm", "s2/2.pgm"]
    (orl / "s3/2.pgm").unlink()
    with pytest.raises(InputError, match="s3/2.pgm is missing"):
        read("orl", orl)


def test_a_pedestrian_seen_by_one_camera_only_is_named(tmp_path):
    for name in ("cam_a/000_0.bmp", "cam_b/000_90.bmp", "cam_a/001_45.bmp"):
        toys.save_image(tmp_path / name, toys.noise(0))
    with pytest.raises(InputError, match="001_45.bmp has no counterpart"):
        read("viper", tmp_path)


def test_synthetic_faces_depend_only_on_the_seed():
    few, more, other = (
        read("synthetic-faces", Path(), subjects=count, seed=seed).samples[3].pixels
        for count, seed in ((1, 0), (2, 0), (1, 1))
    )
    assert np.array_equal(few, more)
    assert not np.array_equal(few, other)


def test_real_lfw_has_its_published_folds(data):
    listing = read("lfw", data / "lfw")
    subjects = np.array([sample.subject for sample in listing.samples])
    assert (len(subjects), len(listing.pair_splits)) == (7701, 10)
    for split in listing.pair_splits:
        assert np.equal(*subjects[split.test].T).tolist() == [True] * 300 + [False] * 300
    assert all(sample.landmarks.shape == (10, 2) for sample in listing.samples)


def test_real_viper_and_orl_are_whole(data):
    for name, counts in {"viper": (1264, 632), "orl": (400, 40)}.items():
        samples = read(name, data / name).samples
        assert (len(samples), len({sample.subject for sample in samples})) == counts


@pytest.mark.parametrize(
    ("protocol", "whole"), [("orl-identification", 40), ("viper-316", 632), ("viper-532", 632)]
)
def test_a_bundled_protocol_refuses_a_set_that_lacks_whole_people(tmp_path, protocol, whole):
    toys.orl_folder(tmp_path, subjects=1, images=10)
    for name in ("cam_a/000_0.bmp", "cam_b/000_90.bmp"):
        toys.save_image(tmp_path / "viper" / name, toys.noise(0))
    with pytest.raises(InputError, match=f"is for {whole} people, and .* has 1[.]"):
        biofw.run(protocol, data=tmp_path, jobs=1)
