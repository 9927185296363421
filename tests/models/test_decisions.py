"""A model's thresholds keep strangers out, or it says why it cannot decide."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from scipy.spatial.distance import cdist, pdist

import biofw
import toys
from biofw.api import Block, Sample
from biofw.models.held_out import HeldOut
from biofw.models.model import scored
from biofw.models.operating_point import calibrated

EUCLIDEAN = {"comparator": "euclidean"}
WHITENED = {"transform": {"pca": {"dimension": 60, "whiten": True}}, "comparator": "euclidean"}
PEOPLE = toys.clusters(subjects=700, noise=0.4, dimension=16)
NEW = PEOPLE[1200:]


def train(method, samples, **options):
    file = {"name": "toy", "dataset": toys.Given(samples), "protocol": toys.VERIFICATION}
    return biofw.train(file, {"m": method}, "model", fold="all", jobs=1, force=True, **options)


def rates_on(model, samples):
    every = np.arange(len(samples))
    matches = scored(model.method, samples, Block(every, every))[0] >= model.about.threshold
    subjects = np.array([each.subject for each in samples])
    same = subjects[:, None] == subjects
    return matches[~same].mean(), 1 - matches[same & (every[:, None] != every)].mean()


@pytest.mark.parametrize("method", [EUCLIDEAN, {"transform": "pca", "comparator": "cosine"}])
@pytest.mark.parametrize("fmr", [None, 0.01])
def test_new_people_meet_the_target_and_the_printed_intervals(method, fmr):
    model = train(method, PEOPLE[:1200], fmr=fmr)
    calibration = model.about.calibration
    assert calibration.target_fmr == (fmr or 0.001) and not calibration.limited
    false_matches, misses = rates_on(model, NEW)
    assert calibration.target_fmr / 2 < false_matches < 2 * calibration.target_fmr
    assert calibration.fmr.interval[0] <= calibration.target_fmr <= calibration.fmr.interval[1]
    assert misses <= calibration.fnmr.interval[1] + 0.01


def test_a_fixed_methods_threshold_is_the_lowest_that_keeps_to_the_target():
    samples = PEOPLE[:120]
    model = train(EUCLIDEAN, samples, fmr=0.02)
    scores = -pdist([each.features for each in samples]).astype(np.float32)
    strangers = scores[pdist(np.arange(120)[:, None] // 4) > 0]
    lowest = min(each for each in scores if np.mean(strangers >= each) <= 0.02)
    assert model.about.threshold == pytest.approx(lowest, rel=1e-6)


def test_a_method_that_learns_without_labels_is_judged_on_people_whom_it_has_not_met():
    people = toys.clusters(subjects=120, dimension=200)
    assert rates_on(train(WHITENED, people[:80]), people[80:])[0] < 0.03


def test_many_frames_of_few_people_support_only_a_high_fmr(caplog):
    frames = toys.clusters(subjects=8, each=50, noise=0.001)
    calibration = train(EUCLIDEAN, frames).about.calibration
    assert calibration.limited and calibration.target_fmr == pytest.approx(1 / 28, rel=0.05)
    assert train(EUCLIDEAN, frames, fmr=calibration.target_fmr).about.threshold is not None
    outcome = train(EUCLIDEAN, frames, fmr=0.001).verify(*frames[:2])
    assert outcome.decision == "no-threshold" and outcome.score is not None
    assert "supports an FMR of 0.03" in outcome.reason and "supports an FMR" in caplog.text


def test_the_expected_fmr_allows_for_the_choice_of_the_threshold():
    """Of n independent scores, a new one passes the highest but k with a chance of (k + 1) / n."""
    subjects = np.arange(2000).reshape(1000, 2)
    held_out = HeldOut(np.random.default_rng(0).random(1000), subjects, subjects)
    assert calibrated(held_out, 0.002)[1].fmr.rate == pytest.approx(3 / 1000)


def test_too_few_subjects_give_scores_and_the_reason():
    model = train(EUCLIDEAN, PEOPLE[:20])
    for outcome in (model.verify(*NEW[:2]), model.identify(NEW[0], NEW[1:9])):
        assert outcome.decision == "no-threshold"
        assert "needs 6 training subjects, and there are 5" in outcome.reason


def test_a_search_allows_for_the_size_of_its_gallery():
    model = train(EUCLIDEAN, PEOPLE[:1200], fmr=0.01)
    gallery, strangers = NEW[:800:4], NEW[800::4]
    thresholds = [model.identify(strangers[0], gallery[:size]).threshold for size in (1, 10, 200)]
    assert model.about.threshold == thresholds[0] < thresholds[1] < thresholds[2]
    best = -cdist(*([s.features for s in each] for each in (strangers, gallery))).min(axis=1)
    assert np.mean(best >= model.about.threshold) > 0.4
    assert np.mean(best >= thresholds[2]) <= 0.04
    assert (
        sum(model.identify(each, gallery).subjects == [each.subject] for each in NEW[1:80:4]) > 12
    )
    assert model.identify(strangers[0], gallery, threshold=-99).threshold == -99


def test_a_gallery_beyond_the_evidence_gives_no_match_and_says_why():
    model = train(EUCLIDEAN, PEOPLE[:32])
    outcome = model.identify(NEW[0], NEW[:400])
    assert (outcome.decision, outcome.candidates[0].subject) == ("no-threshold", NEW[0].subject)
    assert "8 training subjects are too few" in outcome.reason
    far = replace(NEW[0], features=NEW[0].features + 50)
    assert model.identify(far, NEW[:400]).decision == "non-match"


@pytest.mark.parametrize("task", ["verification", "identification"])
@pytest.mark.parametrize("method", ["pixels", "eigenfaces"])
def test_twenty_orl_people_keep_the_other_twenty_out(data, cli, task, method):
    for number in range(1, 21):
        shutil.copytree(data / "orl" / f"s{number}", Path("people", f"s{number}"))
    assert cli("init", "people", "--task", task, "--out", "p.yaml")[0] == 0
    model = biofw.train("p.yaml", method, "model", jobs=1)
    files = [
        file for number in range(21, 41) for file in (data / "orl" / f"s{number}").glob("*.pgm")
    ]
    strangers = [Sample(str(file), file.parent.name, file) for file in sorted(files)]
    assert rates_on(model, strangers)[0] <= 0.03
    assert sum(model.identify(each, "people").decision == "match" for each in strangers[::10]) <= 3


def test_a_picture_saved_again_under_another_subject_does_not_set_the_threshold():
    faces = toys.orl_folder(Path(), 12, 3) / "orl"
    method = {"m": {"descriptor": "pixels", "comparator": "euclidean"}}
    file = {"dataset": {"folders": {"path": faces}}, "protocol": {"verification": {"folds": 2}}}
    with PIL.Image.open(faces / "s1/1.pgm") as picture:
        picture.save(faces / "s2/4.png")
    copied = biofw.train(file, method, "copied", fold="all", jobs=1).about
    for name in ("s1/1.pgm", "s2/4.png"):
        (faces / name).unlink()
    clean = biofw.train(file, method, "clean", fold="all", jobs=1).about
    assert copied.samples == clean.samples == 35
    assert copied.threshold == pytest.approx(clean.threshold)


def test_a_threshold_that_does_not_carry_over_to_the_whole_fit_gives_no_match():
    # With few samples, the variance that BIC leaves to the rest grows fast with each further one.
    people = toys.clusters(subjects=40, dimension=200)
    model = train({"comparator": {"bic": {"dimension": 44}}}, people[:80])
    strangers = model.verify(people[80], people[84])
    assert strangers.decision == "no-threshold" and "shift with the size" in strangers.reason
