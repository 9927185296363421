import gzip
from pathlib import Path

import pytest

from biofw.api import InputError
from biofw.data.pair_lists import is_pair_list, read_pair_list

ROWS = [("a1", "a2", True), ("a1", "b1", False), ("b1", "b2", True), ("b2", "c1", False)]


def lines(form, yes="1", no="0", header=""):
    return header + "".join(form.format(a, b, yes if mated else no) for a, b, mated in ROWS)


def read(text):
    Path("list.txt").write_text(text)
    return read_pair_list("list.txt")


def rows_of(listed):
    pairs = zip(listed.pairs.tolist(), listed.mated.tolist(), strict=True)
    return [(listed.ids[a], listed.ids[b], mated) for (a, b), mated in pairs]


@pytest.mark.parametrize(
    "text",
    [
        lines("{0} {1} {2}\n"),
        lines("{2} {0} {1}\n"),
        lines("{1} {0} {2}\n", "target", "nontarget"),
        lines("{0} {2}\r\n{1} {2}\r\n"),
        lines("{0} {2}\n{1} {2}\n", header="name same_person\n"),
        lines("{0},{1},{2}\n", "True", "False", "img1,img2,issame\n"),
        lines("{2};{1};{0}\n", header="My pairs\n\nLabel;Reference;Probe\n"),
        lines("{1},{0},{2}\n", header="enroll,test,target\n"),
        lines("{1} {0} {2}\n", "target", "nontarget", "enroll_id test_id target\n"),
        lines("{0},{1},{2}\n", header="face_x,face_y,same\n"),
        lines("{2} {0} {1}\n", "TRUE", "FALSE", "Genuine one other\n"),
        lines("{0} {1} {2}\n", "same", "different"),
        lines("7,{0},{1},{2}\n", "1.0", "0.0", ",audio_x,audio_y,label\n"),
        lines("{0},{1},0.5,{2}\n", header="one,other,score,label\n"),
        lines("./{0}\t{1}\t{2}\n\n", "+1", "-1", "# made today\n"),
    ],
)
def test_every_layout_gives_the_same_pairs(text):
    assert rows_of(read(text)) == ROWS
    assert is_pair_list("list.txt")
    Path("list.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    assert rows_of(read_pair_list("list.gz")) == ROWS


def test_numbered_ids_are_not_taken_for_the_labels():
    listed = read(
        "".join(f"{int(row < 300)} {row + 2} {row % 2}\n" for row in range(301)) + "2 3 0"
    )
    assert rows_of(listed)[:2] == [("1", "2", False), ("1", "3", True)]


def test_lfws_layout_has_subjects_and_folds():
    listed = read("2\t1\nAnn\t1\t4\nAnn 1 Bo_Li 12\n\nCy,2,3,\nCy 2 Di 1\n")
    assert rows_of(listed)[:2] == [
        ("Ann/Ann_0001.jpg", "Ann/Ann_0004.jpg", True),
        ("Ann/Ann_0001.jpg", "Bo_Li/Bo_Li_0012.jpg", False),
    ]
    assert listed.folds.codes.tolist() == [0, 0, 1, 1]
    assert listed.subjects.names == ["Ann", "Bo_Li", "Cy", "Di"]
    assert listed.place_of("Cy/Cy_0003.jpg") == "list.txt, line 5"


def test_lfws_layout_may_number_its_people():
    assert rows_of(read("1 1\n0 1 2\n0 1 1 3\n")) == [
        ("0/0_0001.jpg", "0/0_0002.jpg", True),
        ("0/0_0001.jpg", "1/1_0003.jpg", False),
    ]


def test_subjects_can_replace_the_labels():
    header = "probe,reference,probe_subject,reference_subject\n"
    assert rows_of(read(header + "".join(f"{a},{b},{a[0]},{b[0]}\n" for a, b, _ in ROWS))) == ROWS


@pytest.mark.parametrize(
    "text",
    ["path,subject\na,1\nb,0\n", "path,label\na,1\nb,1\n", "id,subject,left,right\na,1,2,0\n"],
)
def test_a_manifest_is_no_pair_list(text):
    Path("list.csv").write_text(text)
    assert not is_pair_list("list.csv")


SUBJECTS = "first,second,subject_1,subject_2,label\n"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (
            "a b 1\nc d 0\n\nb a 0\n",
            r"line 4: 'b' and 'a' are non-mated here, and mated in .*line 1",
        ),
        ("a b 1\nc d 0\ne f 2\n", "line 3: the label '2' is not known.*Write 1"),
        ("x y z\na b 1\nc d 0\ne f 0\n", "line 1: .*If this line is a header"),
        ("a b 1\nc d\n", "line 2: .* has 2 fields"),
        ("a,b,1\n,d,0\n", "line 2: an id is empty"),
        ("a b 1 1\nc d 0 2\n", "line 1: .*4 fields. Put a header"),
        ("a b 0.3\nc d 0.7\n", "which column has the labels"),
        ("a b target\nc d nontarget\ne f spoof\n", "line 3: .* marks an attack"),
        ("a 1\nb 1\nc 1\nd 0\ne 0\n", "line 4: this label differs"),
        ("a 1\nb 1\nc 0\n", "line 3: this row has no partner"),
        ("x1,x2,y\na,b,1\nc,d,0\n", "line 1: it is not clear which two columns"),
        ("id1,path1,id2,path2,label\nA,a,A,b,1\n", "line 1: two pairs of columns could be"),
        ("x,y,z,label\na,b,c,1\n", "line 1: it is not clear which two columns"),
        ("first,second,label,fold\na,b,1,1\nc,d,0,\n", "line 3: the fold is empty"),
        (SUBJECTS + "a,b,A,A,1\nc,d,C,D,1\n", "line 3: .* labelled mated, .* 'C' and 'D'"),
        (SUBJECTS + "a,b,A,A,1\na,d,C,D,0\n", "line 2: 'a' has the subject 'A' here, and 'C' in"),
        ("1 2\nAnn 1 2\nAnn 1 Bo 1\n", "line 1: this promises 4 pairs, and there are 2"),
        ("1\nAnn 1 2\nAnn 1 Bo\n", "line 3: .* is neither"),
        ("1\nAnn 1 2\nAnn 1 Ann 3\n", "line 3: .* non-mated, but .* both the subject 'Ann'"),
    ],
)
def test_a_fault_is_an_error_with_its_line(text, error):
    with pytest.raises(InputError, match=error):
        read(text)
