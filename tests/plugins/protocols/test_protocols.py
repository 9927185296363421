from dataclasses import replace

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.api import Listing, Sample, Transform

EUCLIDEAN = {"comparator": "euclidean"}


def split(name, samples, **parameters):
    return biofw.create("protocol", name, **parameters).split(Listing(samples))


def on_a_line(*entries):
    return [
        Sample(str(at), subject, features=np.array([float(x)]), camera=camera, role=role)
        for at, (role, subject, camera, x) in enumerate(entries)
    ]


def test_drawn_verification_folds_test_each_subject_once_and_balance_their_pairs():
    samples = toys.clusters()
    subjects = np.array([sample.subject for sample in samples])
    tested = []
    for fold in split("verification", samples):
        first, second = subjects[fold.test.probes], subjects[fold.test.references]
        assert (len(first), np.sum(first == second)) == (72, 36)
        assert not set(first) & set(subjects[fold.train])
        tested += {*first, *second}
    assert sorted(tested) == sorted(set(subjects))


def test_too_few_subjects_for_the_folds_is_an_error():
    with pytest.raises(InputError, match="5 folds need 10 subjects"):
        split("verification", toys.clusters(subjects=9))


def test_an_unsupported_target_has_no_figure_and_says_why():
    result = toys.run(EUCLIDEAN, toys.clusters(), {"verification": {"fmr": [0.1, 0.001]}})
    assert result.metrics["fnmr@fmr=0.1"].mean < 0.5
    assert result.metrics["fnmr@fmr=0.001"].mean is None
    assert (
        result.metrics["fnmr@fmr=0.001"].reason
        == "it needs 1,000 non-mated scores, and there are 180 in all folds together"
    )


@pytest.mark.parametrize(("fusion", "rank1"), [("max", 1), ("mean", 0)])
def test_identification_ranks_subjects_and_not_images(fusion, rank1):
    gallery = [
        ("gallery", subject, None, x) for subject, x in (("A", 1), ("A", 9), ("B", 2), ("B", 3))
    ]
    samples = on_a_line(*gallery, ("probe", "A", None, 0))
    result = toys.run(EUCLIDEAN, samples, {"identification": {"fusion": fusion, "ranks": [1, 2]}})
    assert (result.metrics["rank1"].mean, result.metrics["rank2"].mean) == (rank1, 1)


def test_drawn_identification_trials_differ_and_keep_subjects_apart():
    samples = toys.clusters()
    subjects = np.array([sample.subject for sample in samples])
    folds = split("identification", samples, enrol=1, test_subjects=10, trials=3)
    assert len({tuple(fold.test.gallery) for fold in folds}) == 3
    for fold in folds:
        assert (len(fold.train), len(fold.test.gallery), len(fold.test.probes)) == (80, 10, 30)
        assert set(subjects[fold.test.probes]) == set(subjects[fold.test.gallery])
        assert not set(subjects[fold.train]) & set(subjects[fold.test.gallery])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({}, "say which samples are enrolled"),
        (
            {"gallery": {"imag": 1}},
            "selects by the label 'imag', which no sample has. Did you mean 'image'",
        ),
        ({"gallery": {"image": [1, 7]}}, "asks for the image '7', which no sample has"),
        ({"enrol": 1, "test_subjects": 31}, "only 30 subjects can be tested"),
    ],
)
def test_a_selection_that_cannot_be_met_is_an_error(rules, message):
    with pytest.raises(InputError, match=message):
        split("identification", toys.clusters(), **rules)


STREET = on_a_line(
    ("probe", "A", "1", 0),
    ("probe", "C", "1", 50),
    ("gallery", "A", "1", 0),
    ("gallery", "-1", "2", 1),
    ("gallery", "B", "1", 2),
    ("gallery", "A", "2", 3),
    ("gallery", "C", "1", 51),
)


def test_reidentification_leaves_out_the_same_camera_and_junk_and_counts_lone_probes():
    result = toys.run(EUCLIDEAN, STREET, {"reidentification": {"ranks": [1, 2]}})
    assert (result.metrics["rank1"].mean, result.metrics["rank2"].mean) == (0, 1)
    assert (result.metrics["map"].mean, result.metrics["map-trapezoid"].mean) == (0.5, 0.25)
    assert result.counts["probes_without_a_mate"] == 1


class Untouchable(Transform):
    def apply(self, features):
        pytest.fail("features were extracted")


def test_one_camera_is_an_error_before_any_extraction():
    samples = [replace(sample, camera="1") for sample in STREET[1:]]
    with pytest.raises(InputError, match="exclude_same_camera: false.*same-camera rule"):
        toys.run_all({"m": {"transform": Untouchable(), **EUCLIDEAN}}, samples, "reidentification")
    off = {"reidentification": {"exclude_same_camera": False}}
    assert toys.run(EUCLIDEAN, samples, off).metrics["rank1"].mean == 1


def test_reidentification_trials_are_the_same_for_a_seed():
    first, again, other = (
        [
            fold.test.probes.tolist()
            for fold in split(
                "reidentification", toys.clusters(), test_subjects=5, trials=2, seed=seed
            )
        ]
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert first[0] != first[1]


def test_open_set_strangers_are_neither_enrolled_nor_trained_on():
    samples = toys.clusters()
    subjects = np.array([sample.subject for sample in samples])
    rules = {
        "gallery": {"image": 1},
        "subject_disjoint": False,
        "unknown_subjects": 10,
        "trials": 2,
    }
    first, second = split("open-set", samples, **rules)
    assert set(first.test.gallery) != set(second.test.gallery)
    strangers = ~np.isin(subjects[first.test.probes], subjects[first.test.gallery])
    assert (len(first.test.gallery), strangers.sum(), len(strangers)) == (20, 40, 100)
    assert np.array_equal(first.train, first.test.gallery)


def test_open_set_counts_a_mate_below_a_strangers_top_score_as_missed():
    gallery = [("gallery", "A", None, 0), ("gallery", "B", None, 100)]
    probes = [("probe", name, None, x) for name, x in (("A", 1), ("B", 91), ("X", 3), ("Y", 95))]
    result = toys.run(EUCLIDEAN, on_a_line(*gallery, *probes), {"open-set": {"fpir": 0.5}})
    assert (result.metrics["fnir@fpir=0.5"].mean, result.metrics["rank1"].mean) == (0.5, 1)


def test_an_open_set_needs_strangers():
    with pytest.raises(InputError, match="Set 'unknown_subjects'"):
        split("open-set", toys.clusters(), enrol=1)


def names(samples, positions):
    return [samples[at].id for at in positions]


def test_each_value_of_a_label_takes_its_turn_as_the_gallery():
    samples = toys.clusters(subjects=3, each=3)
    folds = split("identification", samples, enrol_each="image", train_subjects=["s0"])
    assert [names(samples, fold.test.gallery) for fold in folds] == [
        ["1-0", "2-0"],
        ["1-1", "2-1"],
        ["1-2", "2-2"],
    ]
    assert names(samples, folds[1].test.probes) == ["1-0", "1-2", "2-0", "2-2"]
    assert all(names(samples, fold.train) == ["0-0", "0-1", "0-2"] for fold in folds)


def test_an_enrolled_turn_is_no_probe_and_drawn_subjects_are_the_same_in_every_turn():
    samples = toys.clusters()
    rules = {"enrol_each": "camera", "probes": {"image": [1, 2]}, "test_subjects": 5}
    first, second = split("identification", samples, **rules)
    assert np.array_equal(first.train, second.train)
    assert {samples[at].conditions["image"] for at in first.test.probes} == {"2"}
    assert {samples[at].conditions["image"] for at in second.test.probes} == {"1"}


@pytest.mark.parametrize("enrolled", [{"gallery": {"image": 1}}, {"enrol": 1}])
def test_training_subjects_are_left_out_of_the_test_whatever_selects_it(enrolled):
    samples = toys.clusters(subjects=4)
    rules = {"train_subjects": ["s1", "s3"], "train": {"camera": "a"}, "probes": {"image": 4}}
    (fold,) = split("identification", samples, **rules, **enrolled)
    assert names(samples, fold.train) == ["1-0", "1-2", "3-0", "3-2"]
    assert names(samples, fold.test.probes) == ["0-3", "2-3"]
    assert [samples[at].subject for at in fold.test.gallery] == ["s0", "s2"]


def test_an_open_set_takes_turns_with_the_same_strangers():
    samples = toys.clusters(subjects=6)
    rules = {"enrol_each": "image", "train_subjects": "s0", "unknown_subjects": 2}
    folds = split("open-set", samples, **rules)
    (enrolled,) = {tuple(samples[at].subject for at in fold.test.gallery) for fold in folds}
    assert len(folds) == 4 and len(enrolled) == 3 and "s0" not in enrolled


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"enrol_each": "imag"}, "'enrol_each' is 'imag', and the test samples have only: camera"),
        ({"enrol_each": "image", "enrol": 1}, "leave out 'gallery', 'enrol' and 'trials'"),
        ({"enrol": 1, "train_subjects": ["s7"]}, "asks for the subject 's7', which no sample has"),
        ({"enrol": 1, "train_subjects": ["s0", "s1"]}, "leaves no subject for the test"),
        ({"enrol": 1, "train_subjects": ["s0"], "test_subjects": 2}, "not both"),
        ({"enrol": 1, "train_subjects": ["s0"], "train": {"subject": "s1"}}, "selects no sample"),
    ],
)
def test_turns_and_training_subjects_that_make_no_sense_are_errors(rules, message):
    with pytest.raises(InputError, match=message):
        split("identification", toys.clusters(subjects=2), **rules)
