"""An interval is never narrower, nor a test bolder, than the number of subjects allows."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest

from biofw.metrics import (
    Subjects,
    decision_measures,
    difference,
    mean_of,
    summarise,
    verification_measures,
)
from biofw.reports.figures import with_error


def figure(values, **more):
    """Return the mean of (subjects, frames) values."""
    subjects = Subjects.of(np.arange(len(values)).repeat(values.shape[1]))
    return summarise([mean_of(values.ravel(), subjects, **more)])


def alike(subjects, frames, right):
    return np.tile(np.arange(frames) < right, (subjects, 1))


@pytest.mark.parametrize("frames", [2, 1000])
def test_a_variance_of_zero_gives_the_bound_of_the_subjects(frames):
    assert figure(alike(4, frames, frames // 2)).interval == (0.125, 0.875)
    assert figure(alike(300, frames, frames // 2)).interval == pytest.approx((0.495, 0.505))


@pytest.mark.parametrize("errors", [0, 1, 10])
def test_no_error_or_hardly_any_gives_the_bound_of_the_subjects(errors):
    right = alike(10, 1000, 1000)
    right[:errors, 0] = False
    assert figure(right).interval[0] == pytest.approx(0.7, abs=0.001)


def test_every_figure_of_a_perfect_verifier_is_bounded_by_its_subjects():
    subjects = Subjects(*(side.ravel().repeat(50) for side in np.mgrid[:10, :10]))
    mated = subjects.first == subjects.second
    scores = np.random.default_rng(0).normal(20 * mated)
    measures = verification_measures(scores, mated, subjects, None, [0.1])
    for name, measure in (measures | decision_measures(scores, mated, subjects, 10)).items():
        low, high = summarise([measure]).interval
        assert high - low == pytest.approx(0.3), name


def test_many_impostors_do_not_stand_in_for_few_enrolled_subjects():
    own, impostors = np.arange(4).repeat(100), 4 + np.arange(2000)
    subjects = Subjects(np.r_[own, impostors], np.r_[own, impostors + 2000])
    mated = subjects.first == subjects.second
    eer = verification_measures(1.0 * mated, mated, subjects, None, [])["eer"]
    assert summarise([eer]).interval == (0, 0.75)


@pytest.mark.parametrize("right", [50, 100])
def test_one_subject_gives_no_interval_and_no_test_but_the_reason(right):
    found = figure(alike(1, 100, right))
    assert found.interval is None and "one subject" in found.evidence().doubt
    assert difference(found, figure(alike(1, 100, 0))).p is None


def test_a_threshold_that_a_few_pairs_of_subjects_fix_gives_no_interval():
    subjects = Subjects(*(side.ravel().repeat(1000) for side in np.mgrid[:4, :4]))
    mated = subjects.first == subjects.second
    scores = np.random.default_rng(0).normal(2 * mated)
    found = summarise(
        [verification_measures(scores, mated, subjects, None, [0.01])["fnmr@fmr=0.01"]]
    )
    assert found.mean and found.interval is None and "pairs of subjects" in found.evidence().doubt


def test_a_figure_that_is_not_a_rate_is_bounded_by_its_subjects_too():
    low, high = figure(np.full((6, 100), 8.0), is_rate=False).interval
    assert 0 < low < 5 and high > 12
    assert figure(np.tile([-17.0, 1], (6, 50)), is_rate=False).interval == pytest.approx((-12, -4))
    assert figure(np.zeros((6, 100)), is_rate=False).interval is None


@pytest.mark.parametrize("subjects", [4, 5, 6, 12])
def test_the_same_gain_on_every_subject_is_a_sign_test(subjects):
    found = difference(figure(alike(subjects, 100, 90)), figure(alike(subjects, 100, 60)))
    assert found.p == pytest.approx(binomtest(0, subjects).pvalue)
    assert found.interval[1] - found.interval[0] >= 0.29
    assert found.significant == (subjects > 5) == (found.interval[0] > -1e-9)


def test_a_gain_on_five_subjects_of_many_is_not_significant_however_many_frames_they_have():
    first, second = alike(40, 100, 100), alike(40, 100, 100)
    second[:5] = False
    found = difference(figure(first), figure(second))
    assert found.p == pytest.approx(binomtest(0, 5).pvalue) and found.interval[0] <= 0


def test_methods_that_agree_on_a_few_subjects_may_still_differ_on_others():
    same = figure(alike(10, 100, 90))
    assert difference(same, same).interval == pytest.approx((-0.3, 0.3))


def test_who_is_right_follows_the_direction_of_the_figure():
    errors = (figure(np.arange(50)[:, None] < count, lower_is_better=True) for count in (2, 12))
    found = difference(*errors)
    assert (found.only_first_right, found.only_second_right) == (10, 0)


def test_folds_that_agree_exactly_are_shown_with_the_interval_and_not_an_error_of_zero():
    folds = [mean_of(np.ones(5, bool), Subjects.of(start + np.arange(5))) for start in (0, 5)]
    assert with_error(summarise(folds)) == "100.00 [70.00, 100.00]"


def test_a_file_that_names_only_samples_is_bounded_by_the_subjects_that_it_links(cli, tmp_path):
    rows = [
        f"p{probe}-{frame},g{enrolled},{int(probe == enrolled)},{float(probe == enrolled)}"
        for probe, enrolled, frame in np.ndindex(6, 6, 40)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["probe,reference,label,score", *rows]))
    figures = json.loads(cli("metrics", "a.csv", "--json")[1])["results"][0]["metrics"]
    assert (figures["eer"]["interval"], figures["rank1"]["interval"]) == ([0, 0.5], [0.5, 1])


@pytest.mark.parametrize("subjects", [10, 30])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_tail_on_either_side_is_covered(subjects, sign):
    sizes = np.random.default_rng(0).lognormal(sigma=1, size=(600, subjects, 1))
    low, high = np.transpose([figure(sign * each, is_rate=False).interval for each in sizes])
    truth = sign * np.exp(0.5)
    assert 0.92 < np.mean((low <= truth) & (truth <= high)) < 0.99
