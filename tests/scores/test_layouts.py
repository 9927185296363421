"""One set of trials in every layout gives the right figure or a refusal, and never another."""

import itertools
import os
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biofw import InputError
from biofw.scores.reading import read_score_pair, read_scores

EFFORT = int(os.environ.get("BIOFW_FUZZ", 1))
LABELS = [("0", "1"), ("-1", "1"), ("nontarget", "target"), ("False", "True"), ("0.0", "1.0")]
IDS = ("reference", "probe")


def orders(*blocks):
    return [sum(order, ()) for order in itertools.permutations(blocks)]


WHOLE = [*orders(("label",), ("score",)), *orders(IDS, ("label",), ("score",))]
BOB = [
    ("reference_subject", "probe_subject", "probe", "score"),
    ("reference_subject", "reference", "probe_subject", "probe", "score"),
]
WITH_A_ROW_NUMBER = [("-", *names) for names in [*WHOLE, BOB[0]]]
KEYED = list(itertools.product(orders(IDS, ("score",)), orders(IDS, ("label",))))


def trials_of(seed, subjects, numbers_as_ids, whole_scores, with_self, labels):
    """Compare some pairs of the samples, three to a subject, and perhaps each with itself."""
    rng, trials = np.random.default_rng(seed), []
    sample, subject = ("{}", "{}") if numbers_as_ids else ("im{}.png", "s{}")
    for one, other in itertools.product(range(3 * subjects), repeat=2):
        mated = one // 3 == other // 3
        if (one == other and not with_self) or (not mated and rng.random() < 0.3):
            continue
        score = 9 if one == other else rng.normal(mated)
        trials.append(
            {
                "reference": sample.format(one),
                "probe": sample.format(other),
                "reference_subject": subject.format(one // 3),
                "probe_subject": subject.format(other // 3),
                "label": labels[mated],
                "score": str(round(50 + 9 * score)) if whole_scores else f"{score:.5f}",
                "mated": mated,
            }
        )
    if seed % 2:
        rng.shuffle(trials)
    return [trial | {"-": str(row)} for row, trial in enumerate(trials)]


def written(file, trials, names, delimiter=" ", header=False):
    rows = [names] * header + [[trial[name] for name in names] for trial in trials]
    Path(file).write_text("".join(delimiter.join(row) + "\n" for row in rows))
    return file


def assert_holds(table, trials, names):
    """Every figure of verification follows from the mated and the non-mated scores."""
    if set(IDS) <= set(names):
        trials = [trial for trial in trials if trial["probe"] != trial["reference"]]
    for kind in (True, False):
        expected = sorted(float(trial["score"]) for trial in trials if trial["mated"] == kind)
        assert sorted(table.scores[table.mated == kind]) == expected, (names, table.format)


@settings(max_examples=8 * EFFORT)
@given(
    st.tuples(
        st.integers(0, 99),
        st.integers(2, 4),
        *[st.booleans()] * 3,
        st.sampled_from(LABELS),
    ),
    st.sampled_from(" ,\t;"),
)
def test_every_layout_gives_the_right_trials_or_is_refused(choices, delimiter):
    trials = trials_of(*choices)
    is_plain = not (choices[2] or choices[3])  # Its ids are text, and its scores have decimals.
    for names in [*WHOLE, *BOB, *WITH_A_ROW_NUMBER]:
        file = written("scores", trials, names, delimiter)
        table = unless_refused(is_plain and names[0] != "-", read_scores, file)
        written("scores", trials, names, delimiter, header=True)
        for each in (table or read_scores(file, columns=names), read_scores(file)):
            assert_holds(each, trials, names)
    for names, key_names in KEYED:
        file = written("scores", trials[::-1], names, delimiter)
        key = written("key", trials, key_names, delimiter)
        table = unless_refused(is_plain, read_scores, file, key=key)
        table = table or read_scores(file, key=key, columns=names, key_columns=key_names)
        assert_holds(table, trials, names)
    for names in [("score",), *orders(IDS, ("score",))]:
        files = [
            written(str(kind), [each for each in trials if each["mated"] == kind], names, delimiter)
            for kind in (True, False)
        ]
        table = unless_refused(is_plain, read_score_pair, *files)
        assert_holds(table or read_score_pair(*files, columns=names), trials, names)


def unless_refused(must_be_read, reader, *files, **options):
    """Return the table, or None for a refusal that says what would settle it."""
    try:
        return reader(*files, **options)
    except InputError as error:
        if must_be_read or not re.search("--(key-)?columns|--format|header above", str(error)):
            raise
        return None


def read(text, **options):
    Path("scores").write_text(text)
    return read_scores("scores", **options)


def test_the_layout_is_named():
    assert read("a b 1 .5\na c 0 .25\n").format == "first,second,label,score"
    assert read(".5 target\n.25 nontarget\n").format == "score,label"
    assert read("a a p .5\nb a p .25\n").format == "bob-4col"
    assert read("x 1 .5\ny 0 .25\n", columns="-,label,score").format == "-,label,score"
    assert read("note,label,score\nx,1,.5\ny,0,.25\n").unread == ["note"]


def test_the_columns_that_a_refusal_suggests_settle_it():
    text = "7 a b 1 .5\n8 a a 1 .9\n7 a c 0 .25\n7 b c 0 .1\n"
    with pytest.raises(InputError, match="line 1: '7 a b 1 .5' ") as refusal:
        read(text)
    table = read(text, columns=re.search(r"--columns (\S+?)\.?( |$)", str(refusal.value))[1])
    assert (table.mated.tolist(), table.left_out) == ([1, 0, 0], {"self_comparisons": 1})


def test_bobs_file_is_read_though_its_ids_are_0_and_1():
    for subjects, probes in ((2, 3), (4, 2)):
        rows = list(itertools.product(range(subjects), range(subjects), range(probes)))
        text = "".join(f"{a} {b} {probe} 0.{n + 1}1\n" for n, (a, b, probe) in enumerate(rows))
        assert read(text.replace(" 0 0.", " x 0.") if subjects == 2 else text).format == "bob-4col"


def test_a_bad_label_is_named_and_does_not_make_the_file_bobs():
    trials = trials_of(0, 3, False, False, True, LABELS[0])
    trials[5]["label"] = "?"
    with pytest.raises(InputError, match=r"line 6: the label '\?'"):
        read_scores(written("scores", trials, (*IDS, "label", "score")))


def test_labels_of_the_users_own_do_not_make_the_file_bobs():
    trials, names = trials_of(0, 3, False, False, True, ("B", "A")), (*IDS, "label", "score")
    with pytest.raises(InputError, match="--mated-label"):
        read_scores(written("scores", trials, names))
    assert_holds(read_scores("scores", mated_label="A"), trials, names)


def test_what_pandas_writes_without_names():
    assert read(",0,1\n0,1,0.5\n1,0,0.25\n").mated.tolist() == [True, False]
    assert read(",label,score\n0,1.0,0.5\n1,0.0,0.25\n").mated.tolist() == [True, False]
    with pytest.raises(InputError, match="'0,1' may be a row, or the names that pandas"):
        read("0,1\n1,0.5\n0,0.25\n")


def test_columns_rename_a_header_of_unknown_names():
    table = read("a,b,same?,cos\nx,y,1,.5\nx,z,0,.25\n", columns="probe,reference,label,score")
    assert table.scores.tolist() == [0.5, 0.25]


def test_ids_that_pandas_made_decimals_of():
    header = "probe_subject,reference_subject,score\n"
    assert read(header + "1.0,1,.9\n1.0,2,.1\n2.0,2,.8\n").mated.tolist() == [True, False, True]
    with pytest.raises(InputError, match="'1.0' may or may not be '1'"):
        read(header + "1.0,1,.9\n1,2,.1\n")


def test_asvspoofs_files():
    table = read("bonafide target 2.5\nbonafide nontarget -1.5\nA07 spoof 1.5\n")
    assert (table.mated.tolist(), table.left_out) == ([True, False], {"presentation_attacks": 1})
    assert read("u1 - bonafide 2.5\nu2 A07 spoof 1.5\n").mated.tolist() == [True, False]


@pytest.mark.parametrize(
    ("rows", "equal_ids", "left_out"),
    [
        ("a,a,1,1.0 a,b,1,.5 a,c,0,.1", None, 1),
        ("a,a,1,.4 a,b,1,.5 a,c,0,.1", None, 1),
        ("1,1,1,1.0 1,2,1,.5 1,3,0,.1", None, 1),
        ("1,1,1,0.0 1,2,1,.5 1,3,0,.9", None, 1),
        ("a,a,0,1.0 a,b,1,.5 a,c,0,.1", None, 1),
        ("a,a,1,.9 b,b,1,.8 a,b,0,.1", None, 0),
        ("1,1,0,.3 1,2,1,.5 1,3,0,.1", None, 0),
        ("1,1,1,.4 1,2,1,.5 1,3,0,.1", None, None),
        ("1,1,1,.4 1,2,1,.5 1,3,0,.1", "same", 1),
        ("1,1,1,1.0 1,2,1,.5 1,3,0,.1", "different", 0),
    ],
)
def test_equal_ids_are_one_sample_unless_the_two_sides_are_named_apart(rows, equal_ids, left_out):
    text = "probe,reference,label,score\n" + rows.replace(" ", "\n")
    if left_out is None:
        with pytest.raises(InputError, match="line 2: .* --equal-ids same"):
            read(text)
    else:
        assert read(text, equal_ids=equal_ids).left_out.get("self_comparisons", 0) == left_out


def test_strangers_are_not_mated_with_each_other():
    text = "probe,probe_subject,reference,reference_subject,score\np,a,g,a,.9\nq,-1,h,-1,.2\n"
    with pytest.raises(InputError, match="--junk -1 .* --distractors -1"):
        read(text)
    assert read(text, distractors="-1").mated.tolist() == [True, False]
    assert read(text, junk="-1").left_out == {"junk": 1}


def grid(row):
    """Write a row for each of 6 models and 12 probes, two of each subject."""
    return "".join(
        row.format(model=model, probe=probe, subject=probe // 2, take=probe % 2 + 1, **values)
        for model in range(6)
        for probe in range(12)
        for mated in [model == probe // 2]
        for values in [
            {"score": model / 7 + probe / 97 + mated / 2, "kind": 2 - mated, "fold": probe % 3 + 2}
        ]
    )


@pytest.mark.parametrize(
    "row",
    [
        "s{model} s{subject} {score} {score}\n",
        "{model} {probe} {score} {kind}\n",
        "{model} {probe} {kind} {score}\n",
    ],
)
def test_a_second_score_or_labels_of_ones_own_are_not_bobs_probes(row):
    with pytest.raises(InputError, match="--columns"):
        read(grid(row))


@pytest.mark.parametrize(
    "row", ["{fold} {subject} {model} {score}\n", "{subject} {model} {take} 3 {score}\n"]
)
def test_numbered_folds_and_samples_are_not_bobs_subjects(row):
    with pytest.raises(InputError, match="--columns"):
        read(grid(row))


@pytest.mark.parametrize("probe", ["{subject}.{take}", "{take}"])
def test_bobs_probes_may_have_decimal_points_or_two_names(probe):
    table = read(grid("{model} {subject} " + probe + " {score}\n"))
    assert (table.format, table.mated.sum()) == ("bob-4col", 12)


@pytest.mark.parametrize(
    ("genuine", "message"),
    [
        ("a 55 1\nb 70 1\n", "2 columns that could be"),
        ('"","x"\n"1",0.5\n"2",0.7\n', "is a header"),
    ],
)
def test_a_lists_label_or_header_is_not_taken_for_a_score(genuine, message):
    Path("genuine").write_text(genuine)
    Path("impostor").write_text("0.25\n")
    with pytest.raises(InputError, match=message):
        read_score_pair("genuine", "impostor")


@pytest.mark.parametrize("seed", range(6))
def test_a_number_that_marks_failures_does_not_choose_the_layout(seed):
    rng = np.random.default_rng(seed)
    models, subjects, takes = np.indices((10, 10, 3)).reshape(3, -1) + 2
    scores = rng.standard_normal(300) + 3 * (models == subjects)
    scores[rng.random(300) < 0.03] = -9999.5

    def text(*columns):
        return "".join("{} {} {} {:.4f}\n".format(*row) for row in zip(*columns, strict=True))

    assert read(text(models, subjects, takes, scores)).mated.sum() == 30
    with pytest.raises(InputError, match="--columns"):
        read(text(takes, subjects, models, scores))
