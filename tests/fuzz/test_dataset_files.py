"""The publishers' pair lists, lists of people, landmarks and boxes."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import biofw
from fuzz.mutations import WORDS, edited, examples, little_memory, rearranged, refusal_allowed

POINTS = " ".join(map(str, range(20)))
FILES = {
    "pairs.txt": "2 1\nA 1 2\nA 1 B 1\nC 1 2\nC 2 D 1\n",
    "people.txt": "2\n2\nA 2\nB 2\n2\nC 2\nD 2\n",
    "lfw_ffd_ann.txt": f"# header\nA/A_0001.jpg 10 20 90 80 -1 10 {POINTS}\n"
    f"C/C_0002.jpg 1.5 2 30 40 0 10 {POINTS}\n",
}


def damaged(text):
    rows = rearranged([line.split() for line in text.splitlines()], [*WORDS, "A", "2", "99999"])
    return edited(text.encode()) | rows.map(lambda table: "\n".join(map(" ".join, table)).encode())


@pytest.fixture(scope="module")
def lfw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lfw")
    for person in "ABCD":
        (folder / "lfw" / person).mkdir(parents=True)
        for number in (1, 2):
            (folder / "lfw" / person / f"{person}_{number:04}.jpg").touch()
    return folder


def read(folder, name, content):
    for each, text in FILES.items():
        (folder / each).write_bytes(content if each == name else text.encode())
    with refusal_allowed(name), little_memory():
        return biofw.create("dataset", "lfw", people=name == "people.txt").read(folder)


def fields(content):
    return [line.split() for line in content.decode("utf-8-sig").splitlines() if line.strip()]


@examples(105)
@given(content=damaged(FILES["pairs.txt"]))
def test_every_line_of_a_damaged_pair_list_is_one_pair_or_an_error(lfw, content):
    if listing := read(lfw, "pairs.txt", content):
        pairs = np.vstack([split.test for split in listing.pair_splits])
        for (i, j), line in zip(pairs, fields(content)[1:], strict=True):
            first, second = listing.samples[i], listing.samples[j]
            assert (first.subject, second.subject) == (line[0], line[2 * (len(line) == 4)])
            assert (int(first.id[-8:-4]), int(second.id[-8:-4])) == (int(line[1]), int(line[-1]))
            assert i != j


@examples(70)
@given(content=damaged(FILES["people.txt"]))
def test_a_damaged_list_of_people_changes_no_pair(lfw, content):
    if listing := read(lfw, "people.txt", content):
        ids = np.array([sample.file.stem for sample in listing.samples])
        assert ids[listing.pair_splits[1].test].tolist() == [
            ["C_0001", "C_0002"],
            ["C_0002", "D_0001"],
        ]
        assert all(each.file.is_file() and each.subject in "ABCD" for each in listing.samples)


@examples(105)
@given(content=damaged(FILES["lfw_ffd_ann.txt"]))
def test_damaged_landmarks_are_read_as_written_or_refused(lfw, content):
    if listing := read(lfw, "lfw_ffd_ann.txt", content):
        rows = {name.replace("\\", "/"): rest for name, *rest in fields(content)}
        for sample in listing.samples:
            assert (sample.box is None) == (sample.id not in rows)
            if sample.box is not None:
                x, y, width, height, _, count, *points = map(float, rows[sample.id])
                assert sample.box.tolist() == [x, y, width, height] and min(width, height) > 0
                assert sample.landmarks.shape == (count, 2)
                assert np.array_equal(sample.landmarks.ravel(), np.add(points, [x, y] * 10))
                assert np.isfinite(sample.landmarks.astype(np.float32)).all()


@examples(70)
@given(damaged("person01100-90+0.jpg\n\nFace\n180\n150\n90\n100\n"))
def test_a_damaged_box_is_read_as_written_or_refused(content):
    Path("Person01").mkdir(exist_ok=True)
    Path("Person01/person01100-90+0.jpg").touch()
    Path("Person01/person01100-90+0.txt").write_bytes(content)
    with refusal_allowed(r"person01100-90\+0\.txt"):
        (sample,) = biofw.create("dataset", "pointing04").read(Path()).samples
        x, y, width, height = map(int, content.split()[-4:])
        assert sample.box.tolist() == [x - width / 2, y - height / 2, width, height]
        assert min(width, height) > 0
