"""Scores joined to a labelled trial list."""

from pathlib import Path

import numpy as np
import pytest

from biofw import InputError
from biofw.scores.figures import Asked, evaluate
from biofw.scores.reading import read_scores

KEY = "a b target\na c nontarget\nb c nontarget\n"
SCORES = "b c 0.25\na b 0.75\na c nan\n"


def read(scores=SCORES, key=KEY, **options):
    Path("scores").write_text(scores)
    Path("key").write_text(key)
    return read_scores("scores", key="key", **options)


@pytest.mark.parametrize(
    ("scores", "key"),
    [
        (SCORES, KEY),
        (SCORES * 2, KEY),
        ("0.25 c b\n0.75 b a\nnan c a\n", KEY),
        ("c b 0.25\na b 0.75\nc a nan\n", KEY),
        ("test,enrol,score\nc,b,0.25\nb,a,0.75\nc,a,\n", "1 a b\n0 a c\n0 b c\n"),
        ("b c 0 0.25\na b 1 0.75\na c 0 nan\n", "img1;img2;same\na;b;yes\na;c;no\nb;c;no\n"),
        ("2.0,3,0.25\n1.0,2,0.75\n1.0,3,nan\n", "1 2 target\n1 3 nontarget\n2 3 nontarget\n"),
    ],
)
def test_each_trial_gets_its_own_score(scores, key):
    table = read(scores, key)
    assert table.mated.tolist() == [True, False, False]
    np.testing.assert_equal(table.scores, [0.75, np.nan, 0.25])


def test_a_trial_that_the_key_repeats_counts_twice_and_the_two_orders_are_two_trials():
    table = read(SCORES + "b a 0.5\n", KEY + "a b target\nb a target\n")
    assert table.scores[table.mated].tolist() == [0.75, 0.75, 0.5]


@pytest.mark.parametrize(
    ("scores", "key", "message"),
    [
        (
            "a b 0.75\n",
            KEY,
            r"key has 2 trials with no score in scores, such as 'a c' \(key, line 2",
        ),
        (
            SCORES + "c d 0.5\n",
            KEY,
            r"1 trial that key does not list, such as 'c d' \(scores, line 4",
        ),
        (SCORES + "b a 0.5\n", KEY, "1 trial .* such as 'b a'"),
        (SCORES, KEY + "b a target\n", "1 trial with no score in scores, such as 'b a'"),
        (SCORES + "a b 0.5\n", KEY, r"1 trial repeated with another score, such as 'a b' .*line 4"),
        (SCORES, KEY + "a b nontarget\n", "1 trial repeated with another label"),
        ("b c 1 .25\na b 1 .75\na c 0 .1\n", KEY, "1 trial with another label in scores.*'b c'"),
        (SCORES, "a b\n", "--true-pairs"),
        ("x,y,score\na,b,.5\n", KEY, "Name them with --columns"),
        (SCORES, "x,y,label\na,b,1\n", "Name them with --key-columns"),
    ],
)
def test_files_that_do_not_hold_the_same_trials_are_refused(scores, key, message):
    with pytest.raises(InputError, match=message):
        read(scores, key)


def test_folds_conditions_and_attacks_come_from_the_key():
    key = "enrol,test,label,fold,sex\na,b,target,10,f\na,c,nontarget,9,m\nb,c,spoof,9,m\n"
    table = read(key=key, by=["sex"])
    assert (table.folds.tolist(), table.conditions["sex"].names) == ([1, 0], ["f", "m"])
    assert table.left_out == {"presentation_attacks": 1}


def test_a_trial_has_a_score_in_each_fold():
    scores = "probe,reference,fold,score\na,b,2,.2\na,b,1,.1\n"
    assert read(scores, "probe,reference,fold,label\na,b,1,1\na,b,2,1\n").scores.tolist() == [
        0.1,
        0.2,
    ]


def test_ranks_need_the_probes_to_be_named():
    scores = "p g 0.9\np h 0.1\nq g 0.8\nq h 0.7\n"
    key = "p g 1\np h 0\nq g 0\nq h 1\n"
    unnamed = evaluate("scores", read(scores, key), Asked())
    assert unnamed.file.lacks_sides and "rank1" not in unnamed.metrics
    for columns, rank1 in (("probe,reference,score", 0.5), ("reference,probe,score", 1)):
        named = evaluate("scores", read(scores, key, columns=columns), Asked())
        assert named.metrics["rank1"].mean == rank1


def test_voxsrc_gives_its_published_eer(data):
    if not (folder := data.parent / "scores" / "voxsrc2023").is_dir():
        pytest.skip("there is no folder of score files beside the data")
    table = read_scores(folder / "VoxSRC2023_val_score.txt", key=folder / "VoxSRC2023_val.txt")
    assert evaluate("", table, Asked()).metrics["eer"].mean == pytest.approx(0.04095, abs=5e-6)


@pytest.mark.parametrize("in_key", [True, False])
def test_subjects_stay_with_their_samples_where_the_two_are_in_the_other_order(in_key):
    with_subjects = "id1,id2,subject_1,subject_2,{}\nr1,p,A,A,{}\nr2,p,B,A,{}\n"
    with_sides = "probe,reference,{}\np,r1,{}\np,r2,{}\n"
    scores, key = (with_sides, with_subjects) if in_key else (with_subjects, with_sides)
    table = read(scores.format("score", 0.75, 0.25), key.format("label", 1, 0))
    assert (table.probe_subjects.tolist(), table.reference_subjects.tolist()) == ([0, 0], [0, 1])
