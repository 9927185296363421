import gzip
import os
import random
import threading
from contextlib import chdir
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from biofw import InputError
from biofw.data.tables import sources
from biofw.scores.reading import read_score_pair, read_scores
from fuzz.mutations import little_memory, npy, with_header

SCORES = [0.75, -0.125, np.nan, 1.5e-07]
MATED = [True, False, False, True]
CLEAN = {
    "bob-csv": "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score\n"
    "q,7,n,7,0.75\nq,7,m,007,-0.125\np,007,n,7,nan\np,007,m,007,1.5e-07\n",
    "csv": "score,label\n0.75,genuine\n-0.125,impostor\nnan,impostor\n1.5e-07,genuine\n",
    "bob-2col": "1,0.75\n-1,-0.125\n-1,nan\n1,1.5e-07\n",
    "bob-4col": "7,7,q,0.75\n007,7,q,-0.125\n7,007,p,nan\n007,007,p,1.5e-07\n",
    "bob-5col": "7,n,7,q,0.75\n007,m,7,q,-0.125\n7,n,007,p,nan\n007,m,007,p,1.5e-07\n",
    "pyeer-cmc": "q,n,0.75\nq,m,-0.125\np,n,nan\np,m,1.5e-07\n",
}
TRUE_PAIRS = "q,n\np,m\n"


def quoted(text, between=","):
    return "".join('"' + line.replace(",", f'"{between}"') + '"\n' for line in text.splitlines())


SAVED = {
    "commas": lambda text: text,
    "spaces": lambda text: text.replace(",", " "),
    "aligned": lambda text: "  " + text.replace(",", " \t  ").replace("\n", " \n "),
    "tabs": lambda text: text.replace(",", "\t"),
    "padded": lambda text: text.replace(",", " ,  "),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mixed endings": lambda text: text.replace("\n", "\r\n", 2).rstrip(),
    "byte-order mark": lambda text: "\ufeff" + text,
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "spaces, decimal commas": lambda text: text.replace(",", " ").replace(".", ","),
    "quoted decimal commas": lambda text: quoted(text).replace(".", ","),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
    "empty rows": lambda text: ",,\n" + text.replace("\n", '\n,,,\n"",""\n'),
    "upper case": str.upper,
    "quoted": quoted,
    "quoted and padded": lambda text: quoted(text, ",  "),
    "empty failures": lambda text: text.replace("nan", ""),
    "R's failures": lambda text: text.replace("nan", "NA"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "minus signs": lambda text: text.replace("-", "−"),
}


def saved(content, name="scores.txt"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(content, **options):
    return read_scores(saved(content), **options)


def read_as(format, save=lambda text: text):
    pairs = saved(save(TRUE_PAIRS), "pairs.txt") if format == "pyeer-cmc" else None
    return read(save(CLEAN[format]), true_pairs=pairs)


def assert_same(table, other):
    np.testing.assert_equal(asdict(table), asdict(other))


@pytest.mark.parametrize("format", CLEAN)
def test_each_format_is_recognised_and_ids_stay_text(format):
    table = read_as(format)
    assert (table.format, table.mated.tolist(), table.left_out) == (format, MATED, {})
    assert table.scores.dtype == np.float64
    np.testing.assert_equal(table.scores, SCORES)
    ids, subjects = format not in ("csv", "bob-2col"), format in ("bob-csv", "bob-4col", "bob-5col")
    np.testing.assert_equal(
        table.probes, ([1, 1, 0, 0] if format == "bob-4col" else [3, 3, 2, 2]) if ids else None
    )
    np.testing.assert_equal(
        table.references, [1, 0, 1, 0] if ids and format != "bob-4col" else None
    )
    np.testing.assert_equal(table.probe_subjects, [1, 1, 0, 0] if subjects else None)
    np.testing.assert_equal(table.reference_subjects, [1, 0, 1, 0] if subjects else None)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("clean")):
        return {format: read_as(format) for format in CLEAN}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(clean, way):
    for format, table in clean.items():
        assert_same(read_as(format, SAVED[way]), table)


@pytest.mark.parametrize(
    "title",
    [
        "Run 12\n",
        "Label and score file\n\n",
        "sep=,\n",
        "Scores,,,\nMade 2024-01-02,,,\n",
        "# 1,2\n",
    ],
)
def test_a_title_above_the_header_changes_nothing(title):
    for format in ("csv", "bob-csv"):
        assert_same(read(title + CLEAN[format]), read(CLEAN[format]))


def test_an_accent_as_macos_writes_it_makes_no_other_subject():
    assert read("Zo\xeb Zoe\u0308 p 0.5\nZoe Zo\xeb q 0.25\n").mated.tolist() == [True, False]


def test_comments_are_counted_where_there_is_no_header_and_an_id_may_start_with_a_hash():
    table = read("# run 3\n#no\n#1 #1 p 0.5\n#2 #1 p 0.25\n")
    assert (table.mated.tolist(), table.left_out) == ([True, False], {"comment_lines": 2})


def test_what_numpy_savetxt_writes():
    np.savetxt("s.txt", np.c_[MATED, SCORES], header="label score")
    assert_same(read_scores("s.txt"), read_as("csv"))


def test_a_large_file_gives_what_a_plain_loop_gives(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 50_000)
    rng = random.Random(0)
    rows = [
        (f"s{rng.randrange(90)}", f"s{rng.randrange(9, 99)}", rng.choice("ab"), rng.gauss(0, 1))
        for _ in range(300_000)
    ]
    header = "probe_subject_id,bio_ref_subject_id,pose,score\n"
    text = header + "".join(f"{a},{b},{pose},{score!r}\n" for a, b, pose, score in rows)
    table = read(text, by=["Pose"])
    probes, references, poses, scores = map(list, zip(*rows, strict=True))
    names = np.array(sorted({*probes, *references}))
    assert names[table.probe_subjects].tolist() == probes
    assert names[table.reference_subjects].tolist() == references
    assert table.scores.tolist() == scores
    codes, values = table.conditions["Pose"]
    assert (values, np.array(values)[codes].tolist()) == (["a", "b"], poses)
    with pytest.raises(InputError, match="line 300003: the score 'x'"):
        read(text + "\na,b,c,x\n")


def test_the_order_of_the_rows_changes_no_code():
    lines = CLEAN["bob-5col"].splitlines()
    table, backwards = read("\n".join(lines)), read("\n".join(lines[::-1]))
    arrays = {name: v[::-1] for name, v in vars(backwards).items() if isinstance(v, np.ndarray)}
    assert_same(replace(backwards, **arrays), table)


def test_attacks_are_counted_and_leave_no_trace():
    table = read(
        "bio_ref_subject_id,probe_subject_id,probe_attack_type,light,score\n"
        "a,a,print,dim,9\nb,b,,sun,0.5\nb,,mask,dim,8\nb,c,None,,0.25\n",
        by=["light"],
    )
    assert (table.scores.tolist(), table.left_out) == ([0.5, 0.25], {"presentation_attacks": 2})
    assert (table.probe_subjects.tolist(), table.conditions["light"][1]) == ([0, 1], ["", "sun"])


def test_two_subjects_images_with_one_name_are_two_probes():
    assert read("a a 1 .9\na b 1 .1\na b 2 .2\nb b 1 .8\n").probes.tolist() == [0, 1, 2, 1]


def test_one_name_for_every_probe_names_none():
    table = read("a x a x .9\nb x a x .1\nb x b x .8\n")
    assert (table.probes, table.references.tolist()) == (None, [0, 1, 1])


def test_ids_may_hold_spaces_delimiters_and_other_encodings():
    assert read("A B\tA B\tp 1\t.9\nA C\tA B\tp 1\t.1\n").mated.tolist() == [True, False]
    assert read('"A, B" "A, B" p .9\n"A, C" "A, B" p .1\n').mated.tolist() == [True, False]
    assert read("é é p .9\nè é p .1\n".encode("cp1252")).mated.tolist() == [True, False]


def test_columns_and_the_mated_label_can_be_given():
    text = "Kind;Cosine Sim;score\nA;0,5;9\nB;0,25;9\na;1;9\n"
    table = read(text, label="kind", score="cosine_sim", mated_label="a")
    assert (table.scores.tolist(), table.mated.tolist()) == ([0.5, 0.25, 1], [True, False, True])
    assert read("0 .5\n1.0 .2\n", mated_label="0").mated.tolist() == [True, False]
    assert read("1,50\n0,20\n", format="bob-2col").scores.tolist() == [50, 20]


def test_labels_that_contradict_the_subjects_need_a_choice():
    text = "probe_subject_id,bio_ref_subject_id,label,score\na,a,1,.9\na,b,1,.8\na,c,0,.1\n"
    with pytest.raises(InputError, match="line 3: the label and the subjects disagree"):
        read(text)
    table = read(text, label="label")
    assert (table.mated.tolist(), table.probe_subjects) == ([True, True, False], None)
    assert read(text, format="bob-csv").mated.tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("label,score\n\n", {}, "a header and no rows"),
        ("label,score\n1\n1,.5\n0,.2\n0,.1\n", {}, "line 2: '1' has 1 field, and the header has 2"),
        ("label,score\n\n1,0,5\n0,0,2\n", {}, "line 3: .* has 3 fields.*needs quotes"),
        ("a a p\na a p .5\nb a p .1\n", {}, "line 2: .* has 4 fields, and line 1 has 3"),
        ("a a .5\nb a .1\n", {"format": "bob-4col"}, "line 1: .* 3 fields do not fit"),
        ("a a x p .5\na a p .5\nb a p .1\n", {}, "line 2: .* has 4 fields, and line 1 has 5"),
        ("1,.5\nlabel,score\n1,.5\n0,.2\n", {}, "line 1: this looks like a row"),
        ('label,score,note\n1,.5,"\n0,.2,"\n0,.1,x\n', {}, "line 2: a quote opens here"),
        ("a a p .5\n#b b q .9\nb a p .1\n", {}, "line 2: this may be a comment or a row"),
        ("label,score\n1,.5\n\n0,85%\n", {}, "line 4: the score '85%' is not a plain number"),
        ("label;score\n1;0,5\n0;0.2\n", {}, "line 3: .* another decimal mark"),
        ("label;score\n1;987\n0;1.234\n", {}, "line 3: .* decimals or thousands"),
        ('label,score\n1,987\n0,"1,234"\n', {}, "line 3: .* decimals or thousands"),
        ("a,b,0,5\nb,a,1,25\n", {}, "line 1: the comma before '5' may be a decimal comma"),
        ("0,5\n1,25\n", {}, "line 1: .* a score alone.* --format bob-2col"),
        ("label,score\n1,.5\n,.2\n", {}, "line 3: the label '' is empty"),
        ("label,score\n1,.5\n2,.2\n", {}, "line 3: the label '2' .* --mated-label"),
        ("1 .5\n0 .2\n0 .3\n-1 .1\n", {}, "line 4: the label '-1' makes a third class"),
        ("label score\na .5\nb .2\n", {"mated_label": "c"}, "is not 'c', nor is any other"),
        ("label score\n" + "".join(f"{n} 1\n" for n in range(200)), {}, "over 100 values"),
        ("a,a,p,.5\n,,p,.1\n", {}, "line 2: a subject's id is empty"),
        ("a,a,p,.5\nb,a,,.1\n", {}, "line 2: the probe's id is empty"),
        ("label,distance\n1,.5\n", {}, "--score COLUMN, and --distance"),
        ("kind,score\n1,.5\n", {}, "--label COLUMN.*'kind', 'score'"),
        ("label,match,score\n1,1,.5\n", {}, "both 'label' and 'match'"),
        ("label,score,score\n1,1,.5\n", {}, "2 columns are named 'score'"),
        ("label,score,pose\n1,.5,a\n", {"by": ["poes"]}, "Did you mean 'pose'"),
        ("label,score\n1,.5\n", {"score": "scor"}, "Did you mean 'score'"),
        ("label,score\n1,.5\n", {"label": "score"}, "both the label and the score"),
        ("1 .5\n", {"by": ["pose"]}, "has no column 'pose'"),
        ("1 .5\n", {"format": "bob-2cols"}, "Did you mean 'bob-2col'"),
        ("1 .5\n", {"true_pairs": "x"}, "do not fit pyeer-cmc"),
        (CLEAN["bob-csv"], {"mated_label": "1"}, "--mated-label does not apply"),
        ("p m .5\n", {}, "--key FILE or --true-pairs FILE"),
        ("label,probe_attack_type,score\n1,mask,.5\n", {}, "only presentation attacks"),
        (bytes(range(256)), {}, "is not text"),
        (gzip.compress(b"1 .5\n", mtime=0)[:-5], {}, "cannot read"),
        ("1 " * 60_000, {}, "60,000 columns, and the limit"),
        (npy(np.ones(3)), {}, r"shape \(3,\).*--genuine"),
        (npy(np.ones((0, 2))), {}, "no scores"),
        (npy(np.ones((3, 2), complex)), {}, "holds complex128"),
        (npy(np.ones((3, 2)))[:-1], {}, "not a whole .npy array"),
        (npy([[1, 0.5], [0.25, 0]]), {}, r"element \[1, 0\]: the label '0.25'"),
        (npy(np.ones((3, 2))), {"by": ["pose"]}, "do not apply"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_is_refused_with_its_line_and_cause(content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("n q\nm p\n", "line 1: neither this pair nor any other"),
        ("q n\n\np z\n", "line 3: .* no score against its mate"),
        ("q n 1\n", "line 1: .* a true pair is `probe template`"),
        ("", "is empty"),
    ],
)
def test_true_pairs_that_do_not_fit_are_refused(pairs, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN["pyeer-cmc"], true_pairs=saved(pairs, "pairs.txt"))


def test_true_pairs_of_other_probes_are_counted():
    pairs = saved("template,probe\nn,q\nm,z\n", "pairs.txt")
    table = read("probe template score\n" + SAVED["spaces"](CLEAN["pyeer-cmc"]), true_pairs=pairs)
    assert table.mated.tolist() == [True, False, False, False]
    assert table.left_out == {"true_pairs_without_a_score": 1}


@pytest.mark.parametrize(
    "content",
    [
        "0.5\n0.0625\nnan\n",
        "\ufeff 0.5\r\n\r\n 0.0625\r\nNaN",
        "a b 0.5\nc d 0.0625\ne f nan\n",
        "a,0.5\nb,0.0625\nc,\n",
        "0,5\n0,0625\nnan\n",
        ",0\n0,0.5\n1,0.0625\n2,\n",
        "1 2 0.5\n3 4 0.0625\n5 6 nan\n",
        "0.5 a b\n0.0625 c d\nnan e f\n",
        "# Scores of today\na b 0.5\nc c 1.0\nc d 0.0625\ne f nan\n",
        'Genuine scores\nScore\n0.5\n0.0625\n""\n',
        "Run A\nscore;id\n0,5;1\n0,0625;2\n;3\n",
        npy(np.array([0.5, 0.0625, np.nan], ">f4")),
        npy([[0.5], [0.0625], [np.nan]]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_pair_of_files(content):
    table = read_score_pair(saved(content), saved("3\n-inf\n", "impostor.txt"))
    np.testing.assert_equal(table.scores, [0.5, 0.0625, np.nan, 3, -np.inf])
    assert table.mated.tolist() == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,5\n2,25\n", "line 1: .* one score with a decimal comma, or two fields"),
        ("a,0,5\nb,0,25\n", "line 1: the comma before '5' may be a decimal comma"),
        ("Experiment 1\n0.5\n0.25\n", "line 2: '0.5' has 1 field, and line 1 has 2"),
        ("0\n0.5\n0.25\n", "line 1: '0' may be a row, or the names that pandas"),
        ("0.9,0.75\n0.8,0.1\n", "2 columns that could be scores. Give --format matrix"),
        ("9 7 5\n8 1 2\n", "3 columns that could be scores.*--columns -,-,score"),
        (npy(np.ones((3, 2))), r"shape \(3, 2\)"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_ambiguous_list_of_scores_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_score_pair(saved(content), saved("3\n", "impostor.txt"))


def test_an_array_of_labels_and_scores():
    assert_same(read(npy(np.c_[MATED, SCORES])), replace(read_as("csv"), format="npy"))


def test_an_array_is_never_unpickled():
    class Marker:
        def __reduce__(self):
            return os.mkdir, ("unpickled",)

    with pytest.raises(InputError, match="array of numbers"):
        read(npy(np.array([Marker()])))
    assert not Path("unpickled").exists()


@pytest.mark.parametrize("name", ["s*.csv", "s[1].csv", "it's.csv.gz", "~"])
def test_a_file_name_is_only_a_name(name):
    saved("label,score\n1,9\n", "s1.csv")
    with pytest.raises(InputError, match="No such file"):
        read_scores(name)
    np.testing.assert_equal(read_scores(saved(CLEAN["csv"], name)).scores, SCORES)


def test_the_temporary_folder_may_have_any_name_and_is_left_empty(tmp_path, monkeypatch):
    (folder := tmp_path / "o'[a]*" / "c0=1").mkdir(parents=True)
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    assert read_as("csv").mated.tolist() == MATED
    assert not list(folder.iterdir())


@pytest.mark.parametrize("content", [CLEAN["csv"], npy(np.c_[MATED, SCORES])], ids=["csv", "npy"])
def test_a_pipe_is_read(content):
    os.mkfifo("pipe")
    threading.Thread(target=saved, args=(content, "pipe"), daemon=True).start()
    np.testing.assert_equal(read_scores("pipe").scores, SCORES)


@pytest.mark.parametrize(
    "content",
    [
        npy(np.c_[MATED, SCORES]) * 2,
        npy(np.c_[MATED, SCORES]).replace(b"(4, 2)", b"(3, 2)"),
        with_header(npy(np.c_[MATED, SCORES]), shape=(2**27, 2)),
        b"\x93NUMPY\2\0\xff\xff\xff\x7f",
    ],
    ids=["two arrays", "fewer rows", "more rows", "long header"],
)
def test_an_array_must_be_as_long_as_its_header_says(content):
    with little_memory(), pytest.raises(InputError, match="not a whole .npy array"):
        read(content)
