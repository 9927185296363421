import csv
import gzip
import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import biofw
import toys
from biofw import InputError

CLEAN = """path,subject,role,camera,pose,box_x,box_y,box_width,box_height,landmark_1_x,landmark_1_y
a/1.jpg,007,gallery,1,-30,1.5,2,30,40,5.25,6
a/#2.jpg,O'Neil,probe,2,,,,,,,
"""
SEMICOLONS = CLEAN.replace(",", ";").replace("1.5", "1,5").replace("5.25", "5,25")
IDS = "id,subject\n007,a\n8,b\n"


def read(content, name="list.csv", folder=Path(), **parameters):
    file = folder / name
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return biofw.create("dataset", "manifest", path=file, **parameters).read(Path()).samples


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 1).rstrip(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        'Our faces, by "subject\n\n' + CLEAN.replace("\n", "\n \n,,,,,,,,,,\n"),
        "Faces;;;;;;;;;;\n" + SEMICOLONS,
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("path,subject", "PATH,Subject").replace("box_", "Box ").replace("pro", "PRO"),
        CLEAN.replace("a/", ".\\a\\"),
        CLEAN.replace("1.5", '"1,5"').replace("5.25", '"5,25"'),
        CLEAN.replace(",,,,,,,", ",,NA,NA,NA,NA,nan,nan"),
        CLEAN + CLEAN,
        "".join(
            f"{index},{line}\n" for index, line in zip(["", 0, 1], CLEAN.splitlines(), strict=True)
        ),
        gzip.compress(CLEAN.encode()),
        "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    ],
)
def test_a_manifest_is_the_same_however_it_is_saved(tmp_path, content):
    first, second = read(content)
    assert (first.id, first.file) == ("a/1.jpg", tmp_path / "a/1.jpg")
    assert first.labels == {"subject": "007", "role": "gallery", "camera": "1", "pose": "-30"}
    assert (first.box.tolist(), first.landmarks.tolist()) == ([1.5, 2, 30, 40], [[5.25, 6]])
    assert (second.id, second.box, second.landmarks) == ("a/#2.jpg", None, None)
    assert second.labels == {"subject": "O'Neil", "role": "probe", "camera": "2"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("file,person\na,b\n", "needs a header .*'file,person'"),
        (",subject\na,b\n", "first column has no name.*index_label"),
        ("path,subject\na,1\nb,1.0\n", "'1.0' .* may or may not be '1'"),
        (b"PK\3\4\0\0" + bytes(20), "a zip archive"),
        ("path,subject\n", "no samples"),
        ("subject\na\n", "'subject' and 'path' or 'id'"),
        ("path,subject,Subject\na,b,c\n", "2 columns named 'subject'"),
        ("a.png,ann\npath,subject\nb.png,bob\n", "line 1: this looks like a row"),
        ("title\n\npath,subject\n\na,b\nc,Doe, Jo\nd,e\n", "line 6: .* has 3 fields"),
        ("path,subject,camera\na,1\nb,c,1\nc,c,1\n", "line 2: .* has 2 fields"),
        ('path,subject\na,b\n"c,d\ne,f\n', "line 3: .*quote"),
        ('path,subject,note\na,b,"tall\nc,d,6 feet"\n', "line 2: a quote .* swallows"),
        ('path,subject,note\na,b,"two\n\nlines"\n\nc,,\n', "line 6: '' names no subject"),
        ("path,subject\na,#N/A\n", "line 2: '#N/A' names no subject"),
        ("path,subject\na,1.23E+11\n", "line 2: a spreadsheet has rounded"),
        ("path,subject\n,a\n", "line 2: the path is empty"),
        ("path,subject\na,b\na,c\n", "line 3: 'a' is on line 2 already"),
        ("path,subject\na,Ann\nb,ann\n", "'ann' .*line 3.* may or may not be 'Ann' .*line 2"),
        ("path,subject\na,Ann\nb,Ann\u200b\n", "line 3.* may or may not be 'Ann'"),
        ("path,subject\na,007\nb,7\n", "'7' .* may or may not be '007'"),
        ("path,subject,role\na,b,val\n", "line 2: the role 'val' is not"),
        ("path,subject,box\na,b,1 2 3 4\n", "a box is the columns box_x"),
        ("path,subject,landmark_1_x\na,b,1\n", "each landmark is two columns"),
        (CLEAN.replace(",30,", ",,"), "line 2: box_width is ''"),
        (CLEAN.replace(",30,", ",inf,"), "line 2: box_width is 'inf'"),
        (CLEAN.replace(",30,", ",0,"), "line 2: the box has no area"),
        (CLEAN.replace("1.5", '"1,500"'), "line 2: the comma in '1,500' may mark"),
        (SEMICOLONS.replace(";30;", ";1.030;"), "line 2: the comma in '1,5' may mark"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_excels_own_encoding_is_read():
    samples = read("path,subject\nJosé/1.png,José\nZoë/1.png,Zoë\n".encode("cp1252"))
    assert [sample.subject for sample in samples] == ["José", "Zoë"]


def test_ids_that_pandas_made_decimals_of_find_their_numbered_features():
    np.savez("e.npz", ids=[8, 7], features=[[8.0], [7.0]])
    samples = read("id,subject\n7.0,a\n8.0,b\n", features="e.npz")
    assert [sample.features.tolist() for sample in samples] == [[7], [8]]


def test_a_condition_spelled_in_two_ways_is_warned_of(caplog):
    assert len(read("path,subject,pose\na,b,-30\nc,d,-30.0\ne,f,30\n")) == 3
    (warning,) = caplog.messages
    assert "the pose '-30.0'" in warning and "may not be '-30'" in warning


def test_a_bad_row_is_found_far_down_a_file():
    rows = "".join(f"{at}.jpg,{at // 3}\n" for at in range(30_000))
    with pytest.raises(InputError, match="line 30002: .* has 3 fields"):
        read(f"path,subject\n{rows}a,b,c\n")


@pytest.mark.parametrize("name", ["*.csv", "[l]ist.csv", "it's.csv.gz", "s3:list.parquet"])
def test_a_file_name_is_only_a_name(name):
    read("path,subject\nother.jpg,b\n")
    assert [sample.id for sample in read("path,subject\nown.jpg,a\n", name)] == ["own.jpg"]


def test_numbered_landmarks_come_in_their_numbers_order():
    header = "path,subject,landmark_10_y,landmark_10_x,landmark_2_x,landmark_2_y"
    assert read(f"{header}\na,b,4,3,1,2\n")[0].landmarks.tolist() == [[1, 2], [3, 4]]


def test_paths_start_from_the_manifest_or_from_images(tmp_path):
    file = toys.save_image(tmp_path / "pictures/e\u0301.png", toys.noise(0))
    assert read("path,subject\né.png,a\n", images="pictures")[0].file == file
    assert read(f"path,subject\n{file},a\n")[0].file == file


CELL = st.text("ab,;\t|\"'#\\ é0", max_size=6)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_another_library_writes_comes_back(cells, delimiter, quoting):
    rows = [(f"#{at}", f"s{at}", *pair) for at, pair in enumerate(cells)]
    writer = csv.writer(stream := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerows([("path", "subject", "one", "two"), *rows])
    with tempfile.TemporaryDirectory() as folder:
        samples = read(stream.getvalue(), folder=Path(folder))
    assert [(s.id, s.subject, *map(s.conditions.get, ("one", "two"))) for s in samples] == [
        tuple(cell.strip() or None for cell in row) for row in rows
    ]


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("landmark_1_x,landmark_1_y,landmark1_x", "1,2,3", "both 'landmark_1_x' and 'landmark1_x'"),
        ("landmark_1_x,landmark_1_y,landmark_01_y", "1,2,3", "and 'landmark_01_y'"),
        ("landmark_1_x,landmark_1_y", "1," + "9" * 400, "line 2: .* not a plain number"),
        ("landmark_1_x,landmark_1_y", "1," + "9" * 90_000 + "x", "line 2: .* not a plain number"),
    ],
    ids=["two spellings", "leading zero", "infinite", "long"],
)
def test_a_landmark_has_one_finite_value(columns, cells, message):
    with pytest.raises(InputError, match=message):
        read(f"path,subject,{columns}\na,b,{cells}\n")


@pytest.mark.parametrize(
    "ids",
    [["x", "8", "007"], [b"x", b"8", b"007"], [9, 8, 7], [9.0, 8.0, 7.0], [["x"], ["8"], ["007"]]],
)
def test_an_npz_is_joined_by_id(ids):
    np.savez_compressed("e.npz", ids=ids, features=np.array([[0, 0], [8, 200], [7, 1]], np.uint8))
    samples = read(IDS, features="e.npz")
    assert [sample.features.tolist() for sample in samples] == [[7, 1], [8, 200]]
    assert samples[0].features.dtype == np.uint8


def test_an_npy_is_mapped_and_keeps_its_rows_when_some_are_left_out():
    np.save("e.npy", np.array([[7], [8]], np.float32))
    samples = read(IDS.replace("\n", "\n,\n"), features="e.npy", exclude="007")
    assert [(each.id, each.features.tolist()) for each in samples] == [("8", [8])]
    assert samples.mapped.rows.tolist() == [1]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": ["7", "8"]}, "lacks 1 of the 2 ids, such as '007' .*line 2.* look like '7'"),
        ({"ids": ["8", "8"]}, "the id '8' twice"),
        ({"ids": ["007"]}, "one for each of the 2 rows"),
        ({"ids": np.array(["007", "8"], object)}, "the ids in .*e.npz are Python objects"),
        ({"names": ["007", "8"]}, "must hold 'ids' and 'features', and has: features, names"),
        ({"ids": ["007", "8"], "features": [1, 2]}, "one row per sample"),
        ({"ids": ["007", "8"], "features": [["a"], ["b"]]}, "real numbers"),
    ],
)
def test_embeddings_that_do_not_fit_are_refused(arrays, message):
    np.savez("e.npz", **{"features": np.eye(2), **arrays})
    with pytest.raises(InputError, match=message):
        read(IDS, features="e.npz")


def test_an_npy_must_have_the_manifests_rows():
    np.save("e.npy", np.eye(3))
    with pytest.raises(InputError, match="has 3 rows, and the manifest has 2"):
        read(IDS, features="e.npy")


def test_a_manifest_in_the_data_folder_gives_the_scores_of_its_embeddings(tmp_path):
    samples = toys.clusters(10)
    (tmp_path / "set").mkdir()
    rows = "".join(f"{sample.id},{sample.subject}\n" for sample in samples)
    (tmp_path / "set/manifest.csv").write_text(f"id,subject\n{rows}")
    np.save("e.npy", [sample.features for sample in samples])
    dataset = {"manifest": {"subfolder": "set", "features": "e.npy"}}
    method = {"comparator": "cosine"}
    own = toys.scores(toys.run(method, dataset, data=tmp_path))
    assert np.array_equal(own, toys.scores(toys.run(method, samples)))


def test_embeddings_declare_outside_data_unless_told_otherwise():
    np.save("e.npy", np.eye(2))
    cases = [{}, {"features": "e.npy"}, {"features": "e.npy", "pretrained": False}]
    readers = [biofw.create("dataset", "manifest", path=".", **case) for case in cases]
    assert [reader.outside_data for reader in readers] == [False, True, False]
