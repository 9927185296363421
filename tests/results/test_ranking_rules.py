"""What ranks a board, in which direction, and what counts as one result."""

import csv
import io
import json
import re
import shutil
from dataclasses import dataclass, replace

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.api import Comparator, Evaluation, Outcome, Transform
from biofw.evaluation.probing import mated_in
from biofw.metrics import Measure, Searches, mean_of, roc
from biofw_identification.closed_set import Identification
from biofw_landmarks.protocol import Landmarks
from biofw_verification.protocol import Verification

SAMPLES = toys.clusters(60, noise=0.8, dimension=24)
UNBALANCED = {"folds": 2, "non_mated_per_mated": 10}


@dataclass
class First(Transform):
    count: int

    def apply(self, features):
        return features[:, : self.count]


@dataclass
class Rejecting(Comparator):
    threshold = 1.0

    def score_block(self, probes, gallery):
        return np.zeros((len(probes), len(gallery)))


@dataclass
class Lenient(Comparator):
    """A good method, whose own threshold lets many non-mated pairs through."""

    threshold = -8.0

    def score_block(self, probes, gallery):
        return -np.linalg.norm(probes[:, None] - gallery, axis=2)


GOOD_AND_BAD = {
    "bad": {"transform": First(1), "comparator": "euclidean"},
    "good": {"comparator": "euclidean"},
}
REJECTING_AND_GOOD = {"rejecting": {"comparator": Rejecting()}, "good": {"comparator": Lenient()}}


def board_of(run, **options):
    (board,) = biofw.leaderboard(*run.results, **options).boards
    return board


def test_rejecting_everything_does_not_win_on_unbalanced_pairs(cli):
    run = toys.run_all(REJECTING_AND_GOOD, SAMPLES, {"verification": UNBALANCED}, out="out")
    assert run["rejecting"].metrics["accuracy"].mean > run["good"].metrics["accuracy"].mean
    (board,) = json.loads(cli("leaderboard", "out", "--json")[1])["boards"]
    assert (board["metric"], board["results"][0]["method"]) == ("eer", "good")
    for form in ("table", "json", "markdown", "latex"):
        out = " ".join(cli("leaderboard", "out", "--format", form)[1].split())
        assert "Ranked by eer, lowest first." in out and "accuracy does not rank" in out
    assert biofw.compare(run["rejecting"], run["good"]).winner == "good"
    table = str(run)
    assert table.index("eer") < table.index("accuracy") and "accuracy does not rank" in table
    for command in (["leaderboard", "out"], ["compare", *(each.folder for each in run.results)]):
        status, _, err = cli(*command, "--metric", "accuracy")
        assert status == 2 and "differ in number" in err


def test_balanced_pairs_rank_by_accuracy_and_their_unbalanced_conditions_by_hter():
    board = board_of(toys.run_all(GOOD_AND_BAD, SAMPLES), by=["image"])
    assert board.metric == "accuracy" and board.notes == ["Ranked by accuracy, highest first."]
    assert board.by_condition["image1"].metric == "hter/image1"


@dataclass
class OwnAccuracy(Verification):
    metrics = ("accuracy", "false-matches")

    def evaluate(self, samples, outcome):
        mated = mated_in(outcome.fold.test, samples)
        curve = roc(outcome.scores[mated], outcome.scores[~mated])
        figures = curve.accuracy(outcome.threshold), curve.at(outcome.threshold).fmr
        return Evaluation(dict(zip(self.metrics, map(Measure, figures), strict=True)))


def test_a_protocols_own_accuracy_of_unbalanced_pairs_gives_way_to_the_eer():
    board = board_of(toys.run_all(REJECTING_AND_GOOD, SAMPLES, OwnAccuracy(**UNBALANCED)))
    assert (board.metric, board.standing.ranks) == ("eer", {"good": 1, "rejecting": 2})
    assert board_of(toys.run_all(GOOD_AND_BAD, SAMPLES, OwnAccuracy(folds=2))).metric == "accuracy"


def searching(declared, figures):
    """Return a protocol that declares no direction, and gives figures of (scores, mated)."""

    @dataclass
    class Own(Identification):
        metrics = declared

        def evaluate(self, samples, outcome):
            mated = mated_in(outcome.fold.test, samples)
            values = figures(outcome.scores, mated)
            return Evaluation({name: Measure(value) for name, value in values.items()})

    return Own(gallery={"image": ["1"]})


def of_the_curve(scores, mated):
    curve = roc(scores[mated], scores[~mated])
    wrong = 1 - mated[np.arange(len(scores)), scores.argmax(axis=1)].mean()
    return {"auc": curve.auc, "eer": curve.eer, "blunders": wrong, "size": scores.size}


@pytest.mark.parametrize("declared", ["auc", "eer", "blunders"])
def test_the_declared_metric_ranks_in_the_direction_of_a_better_method(declared):
    run = toys.run_all(GOOD_AND_BAD, SAMPLES, searching([declared], of_the_curve))
    board = board_of(run)
    assert (board.metric, board.standing.ranks) == (declared, {"good": 1, "bad": 2})
    assert biofw.compare(*run.results).metric == next(iter(run["good"].metrics)) == declared


def test_a_figure_whose_direction_cannot_be_told_does_not_rank():
    protocol = searching(["size"], lambda scores, _: {"size": scores.size})
    run = toys.run_all(GOOD_AND_BAD, SAMPLES, protocol)
    assert not board_of(run).standing.ranks and "lower_is_better" in board_of(run).notes[0]
    assert "There is no verdict" in str(biofw.compare(*run.results))
    with pytest.raises(InputError, match="lower_is_better"):
        biofw.compare(*run.results, metric="size")


@pytest.mark.parametrize("of_pairs", [True, False])
def test_the_accuracy_of_a_block_ranks_only_if_it_is_of_searches(of_pairs):
    def figures(scores, mated):
        found = of_the_curve(scores, mated)
        accuracy = np.mean((scores > -3) == mated) if of_pairs else 1 - found["blunders"]
        return {"accuracy": accuracy, "auc": found["auc"]}

    run = toys.run_all(GOOD_AND_BAD, SAMPLES, searching(["accuracy"], figures))
    assert board_of(run).metric == ("auc" if of_pairs else "accuracy")


@dataclass
class TalliedMisses(Identification):
    metrics = ("misses",)

    def evaluate(self, samples, outcome):
        test, subjects = outcome.fold.test, samples.codes("subject")
        searches = Searches(outcome.scores, subjects[test.probes], subjects[test.gallery])
        evidence = searches.rank_measures([1])["rank1"].evidence()
        return Evaluation({"misses": mean_of(evidence.right < 1, evidence.subjects)})


def test_a_tallied_results_direction_is_found_and_tells_who_is_right():
    run = toys.run_all(
        GOOD_AND_BAD, SAMPLES, TalliedMisses(gallery={"image": ["1"]}), max_scores=10
    )
    found = biofw.compare(run["good"], run["bad"])
    assert run["good"].tallied and found.winner == "good"
    assert np.mean([each.right == "first" for each in found.disagreements]) > 0.9


@dataclass
class OwnError(Landmarks):
    metrics = ("pixels",)

    def evaluate(self, samples, outcome):
        truth = np.array([samples[position].landmarks for position in outcome.fold.test.probes])
        error = np.abs(outcome.scores - truth).mean()
        return Evaluation({"pixels": Measure(error, is_rate=False)})


def test_the_direction_of_a_figure_of_landmarks_is_found():
    result = toys.run({"aligner": "mean-shape"}, toys.FACES, OwnError(folds=2))
    assert result.metrics["pixels"].lower_is_better


def test_a_row_with_no_test_does_not_look_worse_in_any_format(cli, tmp_path):
    toys.run_all(GOOD_AND_BAD, SAMPLES, out="out")

    def shown(form):
        arguments = ["--metric", "fnmr@fmr=0.01", "--format", form, "--html", "page.html"]
        return cli("leaderboard", "out", *arguments[: 6 if form == "table" else 4])[1]

    rows = json.loads(shown("json"))["boards"][0]["results"]
    assert [(row["rank"], row["level_with_best"]) for row in rows] == [(1, True), (2, None)]
    rows = csv.DictReader(io.StringIO(shown("csv")))
    assert [row["level_with_best"] for row in rows] == ["True", ""]
    for text in (*map(shown, ("table", "markdown", "latex")), (tmp_path / "page.html").read_text()):
        assert "no test" in text and re.search(r"± [0-9.]+ \?|\\pm\$ [0-9.]+ \?", text)


@pytest.mark.parametrize("protocol", [toys.ONE_SHOT, {"all-pairs": {"fmr": [0.01]}}])
def test_a_result_stored_whole_tallied_and_copied_is_ranked_once(protocol):
    toys.run_all(GOOD_AND_BAD, SAMPLES, protocol, out="tallied", max_scores=10)
    run = toys.run_all(GOOD_AND_BAD, SAMPLES, protocol, out="whole")
    toys.run_all(GOOD_AND_BAD, SAMPLES, protocol, out="whole", seed=5)
    shutil.copytree("whole", "copy")
    for sources in (["tallied", "whole", "copy"], ["whole", *run.results, "tallied"]):
        (board,) = biofw.leaderboard(*sources, by=["camera"]).boards
        assert [(each.method, each.tallied) for each in board.results] == [
            ("good", False),
            ("bad", False),
        ]


def test_a_run_that_differs_in_the_last_bits_is_a_repeat_and_other_settings_are_not():
    result = toys.run(GOOD_AND_BAD["good"], SAMPLES, toys.ONE_SHOT)
    nudged = [Outcome(each.fold, np.nextafter(each.scores, 0)) for each in result.outcomes]
    again = replace(result, outcomes=nudged)
    assert len(biofw.leaderboard(result, again).boards[0].results) == 1
    assert len(biofw.leaderboard(result, replace(again, settings={})).boards[0].results) == 2
