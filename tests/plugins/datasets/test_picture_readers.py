"""The readers `folders` and `pattern`."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import biofw
import toys
from biofw import InputError

HEIC = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"


def files(root, *names, content=b""):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def read(reader, root, **parameters):
    return biofw.create("dataset", reader, path=root, **parameters).read(Path())


def labels(reader, root, **parameters):
    return {sample.id: sample.labels for sample in read(reader, root, **parameters).samples}


def test_folders_name_the_subjects_and_number_their_pictures_naturally(tmp_path):
    files(tmp_path, "ann/10.jpg", "ann/9.PNG", "ann/trip/1.jpg", "007/a.bmp")
    assert list(labels("folders", tmp_path).items()) == [
        ("007/a.bmp", {"subject": "007", "image": "1"}),
        ("ann/9.PNG", {"subject": "ann", "image": "1"}),
        ("ann/10.jpg", {"subject": "ann", "image": "2"}),
        ("ann/trip/1.jpg", {"subject": "ann", "image": "3"}),
    ]


def test_a_picture_is_found_under_any_name_and_a_stray_file_is_not(tmp_path):
    pictures = ["a/photo", "a/photo.txt", "a/.hidden", "a/new\nline", "a/back\\slash"]
    for kind in ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "GIF", "JPEG2000", "AVIF"):
        content = toys.save_image(tmp_path / "a" / kind, toys.noise(0), format=kind).read_bytes()
        pictures.append(f"a/{kind}")
    files(tmp_path, *pictures[:5], content=content)
    files(tmp_path, "a/phone", "a/phone.HEIC", content=HEIC)
    files(tmp_path, "a/empty.jpg", "a/.thumbnails/1.jpg", "__MACOSX/a/1.jpg", "a/@eaDir/1.jpg")
    (tmp_path / "a/gone.jpg").symlink_to("nowhere")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "a/pipe.jpg")
    strays = ["README", "a/._photo.jpg", "a/Thumbs.db", "a/notes.txt"]
    listing = read("folders", files(tmp_path, *strays, content=b"BMI and P1 of each person"))
    reported = ["a/phone", "a/phone.HEIC", "a/empty.jpg", "a/gone.jpg"]
    assert sorted(sample.id for sample in listing.samples) == sorted(pictures + reported)
    assert sorted(listing.strays) == sorted([*strays, "a/pipe.jpg"])


def test_names_are_the_same_text_on_every_file_system(tmp_path):
    files(tmp_path, "Jose\u0301/1.jpg", os.fsdecode(b"Ren\xe9/1.jpg"))
    samples = read("folders", tmp_path).samples
    assert [sample.subject for sample in samples] == ["José", "Ren\\xe9"]
    assert all(sample.file.exists() for sample in samples)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["ann_1.jpg", "bob_1.jpg"], "lie directly in .*pattern"),
        (["train/ann/1.jpg", "test/bob/1.jpg"], "part of a split"),
        (["7/1.jpg", "007/1.jpg"], "'7' .* may or may not be '007'"),
        (["ann/notes.txt"], "no samples in .*one folder per subject"),
    ],
)
def test_a_layout_that_would_be_misread_is_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        read("folders", files(tmp_path, *names))


def test_what_is_left_out_unasked_is_warned_of(tmp_path, caplog):
    files(tmp_path, "ann/1.jpg", "ann/2.jpg", "ann/masks/1.png", "loose.jpg")
    found = labels("folders", tmp_path, exclude=["ann\\1.jpg", "ann/3.jpg"], ignore="*/masks")
    assert found == {"ann/2.jpg": {"subject": "ann", "image": "2"}}
    assert "loose.jpg" in caplog.text and "'ann/3.jpg', which the data does not" in caplog.text


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        (
            "{subject}_{session}_*_{camera}_{light}",
            "session01/001/001_01_02_051_07.png",
            {"subject": "001", "session": "01", "camera": "051", "light": "07"},
        ),
        ("{subject:[mw]-[0-9]+}-{n}.bmp", "M-001-14.BMP", {"subject": "M-001", "n": "14"}),
        ("{subject}_{n:[0-9]+}", "Jo_Doe_01.jpg.jpg", {"subject": "Jo_Doe", "n": "01"}),
        ("{subject}/{subject}_*", "Jo_Doe/Jo_Doe_1.jpg", {"subject": "Jo_Doe"}),
        (
            r"{Modality}\{subject:\d{5}}*",
            "sketch/00001fb010.tif",
            {"subject": "00001", "modality": "sketch"},
        ),
        ("{role}/**/{subject}.*", "Query/a/b/St. J.jpg", {"subject": "St. J", "role": "probe"}),
        (["{subject}-sz", "{subject}"], "x (1).jpg", {"subject": "x (1)"}),
    ],
)
def test_a_pattern_turns_fields_into_labels(tmp_path, pattern, name, expected):
    assert labels("pattern", files(tmp_path, name), pattern=pattern) == {name: expected}


@pytest.mark.parametrize(
    ("pattern", "name", "message"),
    [
        ("{subject}_{n}", "Jo_Doe_01.jpg", "may be 'Jo_Doe' or 'Jo'"),
        ("{subject}_*", "Jo_Doe_01.jpg", "may be 'Jo_Doe' or 'Jo'"),
        ("{subject}_{n}", "jo.jpg", "'jo.jpg' .* does not match"),
        ("{subject}.png", "jo.heic", "'jo.heic' .* does not match"),
        ("{role}/{subject}", "val/jo.jpg", "the role 'val' is not"),
        ("{person}", "jo.jpg", "needs the field {subject}"),
        ("{subject", "jo.jpg", "is not valid"),
        ("{subject:(}", "jo.jpg", "is not valid"),
        ("{subject.__class__}", "jo.jpg", "is not valid"),
    ],
)
def test_a_pattern_never_guesses(tmp_path, pattern, name, message):
    with pytest.raises(InputError, match=message):
        read("pattern", files(tmp_path, name), pattern=pattern)


def test_labels_can_be_renamed_and_selected(tmp_path):
    files(tmp_path, "007_1.jpg", "7_2.jpg", "8_3.jpg")
    settings = {"pattern": "{subject}_{session}", "rename": {"subject": {"7": "007"}}}
    found = labels("pattern", tmp_path, only={"session": [1, 2]}, **settings)
    assert [each["subject"] for each in found.values()] == ["007", "007"]
    with pytest.raises(InputError, match="the session '4', which no sample has"):
        read("pattern", tmp_path, only={"session": 4}, **settings)


def test_data_is_at_one_place_only(tmp_path):
    for settings in ({}, {"path": tmp_path, "subfolder": "a"}):
        with pytest.raises(InputError, match="one of 'path' and 'subfolder'"):
            biofw.create("dataset", "folders", **settings)


def test_embeddings_of_pictures_need_ids(tmp_path):
    root = files(tmp_path / "faces", "ann/1.jpg", "bob/1.jpg")
    np.savez("e.npz", ids=["bob\\1.jpg", "./ann/1.jpg"], features=[[2.0], [1.0]])
    samples = read("folders", root, features="e.npz").samples
    assert [(s.subject, s.file, *s.features) for s in samples] == [
        ("ann", None, 1),
        ("bob", None, 2),
    ]
    np.save("e.npy", [[2.0], [1.0]])
    with pytest.raises(InputError, match="which row is which sample"):
        read("folders", root, features="e.npy")


@given(st.text("{}:*/_.\\([+!subject", max_size=12), st.text("ab_.-1 ", min_size=1, max_size=8))
def test_any_pattern_gives_labels_from_the_name_or_a_clear_error(rest, name):
    with tempfile.TemporaryDirectory() as folder:
        root = files(Path(folder), f"x{name}.jpg")
        try:
            (found,) = labels("pattern", root, pattern="{subject}" + rest).values()
        except InputError as error:
            refusal = str(error)
        else:
            refusal = ""
            assert found["subject"] and all(value in f"x{name}" for value in found.values())
        assert "Error" not in refusal


def test_market_1501_on_a_generated_folder(tmp_path):
    def save(name, person, shot, brighter=0):
        colour = toys.noise(person, (6, 1, 3)).repeat(4, 0).repeat(12, 1) // 4 * 3
        pixels = colour + toys.noise([person, shot], (24, 12, 3)) // 16
        pixels[0, 0] += brighter
        toys.save_image(tmp_path / "market-1501" / name, pixels, format="PNG")

    for person in range(1, 13):
        part = "bounding_box_train" if person > 3 else "bounding_box_test"
        for camera in (1, 2):
            save(f"{part}/{person:04}_c{camera}s1_000451_03.jpg", person, camera)
    for person in (1, 2, 3):
        save(f"query/{person:04}_c1s1_000451_00.jpg{'.jpg' * (person == 2)}", person, 1)
    # Near-copies of two queries: the junk must be dropped, and the distractor must come first.
    save("bounding_box_test/-1_c3s2_000001_00.jpg", 1, 1)
    save("bounding_box_test/0000_c3s2_000001_00.jpg", 2, 1, brighter=1)
    save("gt_bbox/0001_c1s1_000451_00.jpg", 1, 1)
    files(tmp_path / "market-1501", "query/Thumbs.db", "gt_query/0001_good.mat", "readme.txt")
    run = biofw.run("market-1501", data=tmp_path, jobs=1)
    (fold,) = run.experiment.folds
    assert [len(each) for each in (fold.train, fold.test.probes, fold.test.gallery)] == [18, 3, 7]
    assert not run.failed and run["hellinger"].counts["left_out_as_junk"] == 1
    metrics = run["hellinger"].metrics
    assert (metrics["rank1"].mean, metrics["rank5"].mean) == (pytest.approx(2 / 3), 1)
