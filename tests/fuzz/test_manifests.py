"""Manifests and their feature files."""

import io
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import biofw
from fuzz import mutations
from fuzz.mutations import WORDS, edited, examples, little_memory, rearranged, refusal_allowed

HEADER = ["path", "subject", "pose", "box_x", "box_y", "box_width", "box_height"]
HEADER += ["landmark_1_x", "landmark_1_y"]
ROWS = [[f"{name}.png", f"s{name}", "up", "1.5", "2", "30", "40", "5", "6"] for name in "ABCD"]
FEATURES = np.arange(3000.0).reshape(3, 1000)


def read(content, **parameters):
    Path("list.csv").write_bytes(content)
    with refusal_allowed(r"list\.csv|e\.np[yz]"):
        return biofw.create("dataset", "manifest", path="list.csv", **parameters).read(Path())


def text_of(rows, delimiter=","):
    return "".join(delimiter.join(row) + "\n" for row in rows).encode()


@examples(30)
@given(edited(text_of([HEADER, *ROWS])))
def test_damaged_text_loses_or_changes_no_whole_row(content):
    if listing := read(content):
        subjects = {sample.id: sample.subject for sample in listing.samples}
        for row in ROWS:
            assert subjects.get(row[0]) == row[1] or text_of([row]) not in content.splitlines(True)


@examples(15)
@given(st.lists(st.tuples(st.integers(0, 70), st.sampled_from("\",;\n\r#' \\")), max_size=3))
def test_stray_punctuation_loses_no_row(insertions):
    text = "path,subject,note\n" + "".join(f"{name},s{name},x\n" for name in "ABCDEFG")
    for at, character in insertions:
        text = text[:at] + character + text[at:]
    listing = read(text.encode())
    assert listing is None or len(listing.samples) == 7


@examples(30)
@given(rearranged([HEADER, *ROWS], [*WORDS, "landmark1_x", "landmark_2_y", "role", "id"]))
def test_a_damaged_table_is_read_as_written_or_refused(table):
    if listing := read(text_of(table, ";")):
        header, *rows = table[[{"path", "id"} & set(row) != set() for row in table].index(True) :]
        rows = [row for row in dict.fromkeys(map(tuple, rows)) if any(row) and list(row) != header]
        assert len(rows) == len({tuple(row) for row in table if any(row)}) - 1
        for sample, row in zip(listing.samples, rows, strict=True):
            cells = dict(zip(header, row, strict=False))
            assert sample.subject == cells["subject"]
            if sample.box is not None:
                box = [float(cells[name].replace(",", ".")) for name in HEADER[3:7]]
                assert sample.box.tolist() == box and np.isfinite(box).all()
            assert sample.landmarks is None or np.isfinite(sample.landmarks).all()


def features_in(name, content):
    Path(name).unlink(missing_ok=True)  # An earlier example's may still be mapped.
    Path(name).write_bytes(content)
    with little_memory():
        listing = read(b"id,subject\nc,1\nb,1\na,2\n", features=name)
        return listing and np.array([sample.features for sample in listing.samples])


def npz(save):
    save(stream := io.BytesIO(), ids=["a", "b", "c"], features=FEATURES)
    return stream.getvalue()


@examples(20)
@given(st.sampled_from([np.savez, np.savez_compressed]).map(npz).flatmap(mutations.overwritten))
def test_damaged_bytes_in_an_npz_give_the_right_features_or_a_clear_error(content):
    found = features_in("e.npz", content)
    assert found is None or np.array_equal(found, FEATURES[::-1])


@examples(20)
@given(mutations.repacked(npz(np.savez)))
def test_a_changed_array_in_an_npz_is_read_whole_or_refused(content):
    if (found := features_in("e.npz", content)) is not None:
        stored = np.load(stream := io.BytesIO(mutations.members(content)["features.npy"]))
        assert not stream.read()
        np.testing.assert_equal(found, stored[::-1])


ARRAY = mutations.npy(FEATURES)


@examples(20)
@given(mutations.misdeclared(ARRAY) | mutations.overwritten(ARRAY) | edited(ARRAY))
def test_a_damaged_npy_is_read_whole_or_refused(content):
    if (found := features_in("e.npy", content)) is not None:
        stored = np.load(stream := io.BytesIO(content))
        assert not stream.read()
        np.testing.assert_equal(found, stored)
