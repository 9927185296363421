from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

import biofw
import toys
from biofw.api import Fold, InputError, Listing, Outcome, PairSplit, Points, Sample
from biofw.reports.plots.curve_plots import curve_plots
from biofw.reports.plots.curves import Curves
from biofw.reports.run_table import run_report
from biofw.results.gathering import load_one

SHARE, ERROR = "landmarks-within-0.1", "landmark-error"
# The outer eye corners are 100 apart, and the eye centres 70.
FACE = np.array(
    [[0, 30, 20, 80, 50, 50, 70, 100, 40, 60], [0, 0, 70, 70, 80, 60, 0, 0, 40, 40.0]]
).T


def annotated(shapes):
    return [Sample(str(at), str(at), landmarks=each) for at, each in enumerate(shapes)]


def evaluated(truth, located, **settings):
    fold = Fold(np.arange(0), Points(np.arange(len(truth))))
    protocol = biofw.create("protocol", "landmarks", **settings)
    return protocol.evaluate(annotated(truth), Outcome(fold, np.array(located)))


def test_errors_are_in_distances_between_the_annotated_eye_centres():
    metrics = evaluated([FACE], [FACE + np.array([3, 4])]).metrics
    assert (metrics[ERROR].value, metrics[SHARE].value) == (pytest.approx(5 / 70), 1)
    assert metrics[ERROR].lower_is_better and not metrics[ERROR].is_rate
    doubled = evaluated([FACE], [2 * FACE]).metrics[ERROR].value
    assert doubled == pytest.approx(np.linalg.norm(FACE, axis=1).mean() / 70)


def test_each_point_has_its_figures_and_the_limit_itself_is_not_within():
    off = FACE.copy()
    off[4, 0] += 7
    metrics = evaluated([FACE, FACE], [FACE, off], points=list("abcdefghij")).metrics
    shares = [metrics[name].value for name in (SHARE, f"{SHARE}/e", f"{SHARE}/a")]
    assert shares == pytest.approx([0.95, 0.5, 1])
    assert metrics[f"{ERROR}/e"].value == pytest.approx(0.05)


def test_a_failure_stays_in_the_share_and_leaves_no_mean_error():
    metrics = evaluated([FACE] * 4, [FACE, FACE, FACE, FACE * np.nan]).metrics
    assert metrics[SHARE].value == 0.75
    assert metrics[ERROR].value is None and "--drop-failures" in metrics[ERROR].reason


def test_images_that_have_no_error_are_counted():
    found = evaluated([FACE, None, 0 * FACE], [FACE] * 3)
    assert (found.metrics[SHARE].value, found.metrics[ERROR].value) == (1, 0)
    assert list(found.counts.values()) == [1, 1]


@pytest.mark.parametrize(
    ("shapes", "settings", "message"),
    [
        ([None] * 5, {}, "no sample has landmarks"),
        ([FACE, FACE[:5]], {}, "5 landmarks and some 10"),
        ([FACE[:5]] * 5, {}, "which of the 5 landmarks are the 'eyes'"),
        ([FACE] * 5, {"eyes": [[1], [10]]}, "point 10, and the points are 0 to 9"),
        ([FACE] * 5, {"eyes": [[1], [1]]}, "both 'eyes'"),
        ([FACE] * 5, {"points": ["a"]}, "1 names for 10"),
        ([FACE] * 4, {}, "5 folds need 5 subjects"),
    ],
)
def test_unsuitable_data_is_refused(shapes, settings, message):
    with pytest.raises(InputError, match=message):
        biofw.create("protocol", "landmarks", **settings).split(Listing(annotated(shapes)))


def test_folds_come_from_pair_lists_from_roles_or_from_subjects():
    def sets(listing, **settings):
        folds = biofw.create("protocol", "landmarks", **settings).split(listing)
        return [(fold.train.tolist(), fold.test.probes.tolist()) for fold in folds]

    samples = annotated([FACE] * 6)
    split = PairSplit([np.array([[0, 1], [1, 2]])], np.array([[4, 3], [3, 5]]))
    assert sets(Listing(samples, [split])) == [([0, 1, 2], [3, 4, 5])]
    roles = [replace(each, role="train") for each in samples[:2]] + samples[2:]
    assert sets(Listing(roles)) == [([0, 1], [2, 3, 4, 5])]
    dealt = sets(Listing(samples, [split]), folds=3)
    assert sorted(at for _, test in dealt for at in test) == list(range(6))
    assert all(sorted(train + test) == list(range(6)) for train, test in dealt)


def test_a_stored_run_gives_its_figures_and_its_curve_again(tmp_path):
    samples = list(biofw.create("dataset", "synthetic-faces", subjects=6).read(tmp_path).samples)
    samples[0] = replace(samples[0], box=None)
    result = toys.run({"aligner": "mean-shape"}, samples, {"landmarks": {"folds": 2}}, out="out")
    stored = load_one(result.folder)
    assert stored.counts["failed_comparisons"] == 1
    assert list(stored.failed_samples) == [samples[0].id]
    assert stored.metrics[SHARE] == result.metrics[SHARE]
    assert replace(stored, drop_failures=True).metrics[ERROR].mean > 0
    curves = Curves.of("m", stored.scorecard)
    limits, shares = curves.cumulative_errors()
    assert np.interp(0.1, limits, shares) == pytest.approx(result.metrics[SHARE].mean)
    assert list(curve_plots([curves])) == ["ced"]


@pytest.mark.parametrize(
    ("by", "title"), [([], "by point  "), (["image"], "by point or condition")]
)
def test_the_table_of_points_says_what_its_rows_are(by, title):
    protocol = {"landmarks": {"folds": 2}}
    run = toys.run_all({"m": {"aligner": "mean-shape"}}, protocol=protocol, by=by)
    with (console := Console(width=120)).capture() as shown:
        console.print(run_report(run))
    assert title in shown.get() and "by condition" not in shown.get()


def test_no_method_can_be_granted_the_answers():
    with pytest.raises(InputError, match="grants"):
        biofw.create("protocol", "landmarks", grants=["landmarks"])


def test_a_run_counts_the_training_images_that_were_left_out(tmp_path):
    samples = list(biofw.create("dataset", "synthetic-faces", subjects=6).read(tmp_path).samples)
    samples[0] = replace(samples[0], landmarks=None)
    result = toys.run({"aligner": "mean-shape"}, samples, {"landmarks": {"folds": 2}})
    counts = [fold["mean-shape: training_images_left_out"] for fold in result.reports]
    assert sorted(counts) == [0, 1]
