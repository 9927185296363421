import io
import re
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from biofw.data.tables.values import MISSING
from biofw.scores.reading import read_score_pair, read_scores
from fuzz import mutations
from fuzz.mutations import WORDS, edited, examples, little_memory, rearranged, refusal_allowed

SCORES = ["0.75", "-0.125", "nan", "1.5e-07"]
MATED = [True, False, False, True]
FORMATS = {
    "bob-csv": (
        "probe_key probe_subject_id bio_ref_key bio_ref_subject_id score",
        ["q 7 n 7", "q 7 m 007", "p 007 n 7", "p 007 m 007"],
    ),
    "csv": ("label score", ["genuine", "impostor", "impostor", "genuine"]),
    "bob-2col": ("", ["1", "-1", "-1", "1"]),
    "bob-4col": ("", ["7 7 q", "007 7 q", "7 007 p", "007 007 p"]),
    "bob-5col": ("", ["7 n 7 q", "007 m 7 q", "7 n 007 p", "007 m 007 p"]),
    "pyeer-cmc": ("", ["q n", "q m", "p n", "p m"]),
    "list": ("", [""] * 4),
}
TRUE_PAIRS = b"q n\np m\n"
FORMAT, DELIMITER = st.sampled_from(list(FORMATS)), st.sampled_from(", ;\t|")


def table_of(format):
    header, rows = FORMATS[format]
    return header.split(), [[*row.split(), score] for row, score in zip(rows, SCORES, strict=True)]


def text_of(rows, delimiter):
    return "".join(delimiter.join(row) + "\n" for row in rows).encode()


def read(format, content, pairs=TRUE_PAIRS):
    """Return the scores and which are mated, or None for a refusal."""
    Path("scores").write_bytes(content)
    Path("pairs").write_bytes(pairs)
    with refusal_allowed("^(cannot read )?(scores|pairs)"):
        if format == "list":
            table = read_score_pair("scores", "scores")
            return table.scores[table.mated], None
        table = read_scores("scores", true_pairs="pairs" if format == "pyeer-cmc" else None)
        arrays = [value for value in vars(table).values() if isinstance(value, np.ndarray)]
        assert {array.shape for array in arrays} == {(len(table.scores),)}
        assert (table.scores.dtype, table.mated.dtype) == (np.float64, bool)
        return table.scores, table.mated
    return None


@examples(35)
@given(FORMAT, DELIMITER, st.data())
def test_damaged_text_loses_or_changes_no_whole_row(format, delimiter, data):
    header, rows = table_of(format)
    content = data.draw(edited(text_of([header, *rows], delimiter), ["score", "label"]))
    if found := read(format, content):
        lines = content.splitlines()
        scores = list(map(repr, found[0].tolist()))
        for row, mated in zip(rows, MATED, strict=True):
            if delimiter.join(row).encode() in lines:
                assert row[-1] in scores
                if found[1] is not None and scores.count(row[-1]) == 1:
                    assert found[1][scores.index(row[-1])] == mated


@examples(35)
@given(FORMAT, st.sampled_from(";\t|"), st.data())
def test_every_row_of_a_damaged_table_is_one_score_or_an_error(format, delimiter, data):
    header, rows = table_of(format)
    rows = data.draw(rearranged(rows, [*WORDS, "NA", "1e", "--1", "1.2.3", "1f", "5%", "1 000"]))
    if found := read(format, text_of([header, *rows], delimiter)):
        cells = [row[-1] for row in rows if any(row)]
        if format == "list":  # Its score is the last field that a line has.
            cells = [re.split("[ ;\t|]", cell)[-1] for cell in cells]
        expected = ["nan" if cell.lower() in MISSING else cell.replace(",", ".") for cell in cells]
        np.testing.assert_equal(found[0], list(map(float, expected)))


@examples(10)
@given(edited(TRUE_PAIRS))
def test_damaged_true_pairs_change_no_score_and_keep_each_whole_pair(pairs):
    if found := read("pyeer-cmc", text_of(table_of("pyeer-cmc")[1], " "), pairs):
        np.testing.assert_equal(found[0], list(map(float, SCORES)))
        assert found[1][0] or b"q n" not in pairs.splitlines()
        assert found[1][3] or b"p m" not in pairs.splitlines()


ARRAY = mutations.npy(np.c_[MATED, list(map(float, SCORES))])


@examples(105)
@given(mutations.misdeclared(ARRAY) | mutations.overwritten(ARRAY) | edited(ARRAY))
def test_a_damaged_array_is_read_whole_or_refused(content):
    with little_memory():
        found = read("npy", content)
    if found:
        array = np.load(stream := io.BytesIO(content))
        assert not stream.read()
        np.testing.assert_equal(found[0], array[:, 1])
