"""By condition, a figure at a target is read at the one threshold of the whole set."""

import csv
import io
import json
from dataclasses import dataclass, replace

import numpy as np
import pytest

import toys
from biofw.api import Evaluation, Tallying
from biofw.metrics import Measure, Subjects, at_whole_thresholds, roc, verification_measures
from biofw.numerics.samples import Samples
from biofw_verification.all_pairs import AllPairs
from biofw_verification.protocol import Verification

EUCLIDEAN = {"comparator": "euclidean"}
FNMR, FNIR = "fnmr@fmr=0.05", "fnir@fpir=0.2"
PAIRS = {"folds": 2, "fmr": (0.05,), "non_mated_per_mated": 5}


def two_groups():
    """The 'alike' subjects lie close together, so they suffer most of the false matches."""
    samples = []
    for sample in toys.clusters(80, noise=0.8):
        alike = int(sample.subject[1:]) % 2
        conditions = {**sample.conditions, "group": "alike" if alike else "apart"}
        features = sample.features * np.float32(0.5 if alike else 1)
        samples.append(replace(sample, features=features, conditions=conditions))
    return samples


SAMPLES = two_groups()
SUBJECTS = np.array([sample.subject for sample in SAMPLES])
GROUPS = np.array([sample.conditions["group"] for sample in SAMPLES])


def lowest_threshold(scores, mated, target):
    return min(each for each in np.unique(scores) if np.mean(scores[~mated] >= each) <= target)


def check_pairs(result, both_sides=True):
    for fold, outcome in enumerate(result.outcomes):
        test, scores = outcome.fold.test, outcome.scores
        mated = SUBJECTS[test.probes] == SUBJECTS[test.references]
        threshold = lowest_threshold(scores, mated, 0.05)
        for group in ("alike", "apart"):
            own = GROUPS[test.probes] == group
            own &= (GROUPS[test.references] == group) | (not both_sides)
            found = result.metrics[f"{FNMR}/{group}"].measures[fold]
            assert found.value == pytest.approx(np.mean(scores[own & mated] < threshold))
            fmr = np.mean(scores[own & ~mated] >= threshold)
            assert found.details == pytest.approx({"threshold": threshold, "fmr": fmr})


def test_pairs_by_condition_share_the_threshold_and_every_table_shows_the_fmr(cli):
    methods = {"m": EUCLIDEAN, "other": {"comparator": "cosine"}}
    run = toys.run_all(methods, SAMPLES, {"verification": PAIRS}, by=["group"], out="out")
    check_pairs(run["m"])
    name, fmr = run["m"].metrics[f"{FNMR}/alike"].beside
    assert name == "fmr" and fmr > 0.075
    folders = run["m"].folder, run["other"].folder
    for command in (
        *(["leaderboard", "out", "--format", form] for form in ("table", "markdown", "latex")),
        ["compare", *folders],
    ):
        assert (
            f"(FMR {fmr:.2e})".replace("e-0", "e-").replace("e+00", "e0")
            in cli(*command, "--metric", FNMR)[1]
        )
    for metric in (FNMR, "eer"):
        table = " ".join(cli("leaderboard", "out", "--metric", metric)[1].split())
        assert ("share the whole set's threshold" in table) == (metric == FNMR)
    rows = csv.DictReader(io.StringIO(cli("leaderboard", "out", "--format", "csv")[1]))
    assert {row["method"]: float(row[f"{FNMR}/alike fmr"]) for row in rows}["m"] == fmr
    compared = json.loads(cli("compare", *folders, "--json")[1])
    assert compared["differences"][f"{FNMR}/alike"]["first_fmr"] == fmr
    assert np.mean(run["m"].to_json()["metrics"][f"{FNMR}/alike"]["fmr"]) == fmr


@dataclass
class OwnConditions(Verification):
    def evaluate(self, samples, outcome):
        test, codes = outcome.fold.test, Samples.of(samples).codes("subject")
        subjects = Subjects(codes[test.probes], codes[test.references])
        mated, metrics = subjects.first == subjects.second, {}
        parts = {f"/{group}": GROUPS[test.probes] == group for group in ("alike", "apart")}
        for suffix, rows in {"": slice(None), **parts}.items():
            found = verification_measures(
                outcome.scores[rows], mated[rows], subjects[rows], None, self.fmr
            )
            metrics |= {name + suffix: each for name, each in found.items()}
        return Evaluation(metrics)


def test_a_protocols_own_conditions_share_the_threshold_too():
    check_pairs(toys.run(EUCLIDEAN, SAMPLES, OwnConditions(**PAIRS)), both_sides=False)


@dataclass
class OwnFigures(Verification):
    def evaluate(self, samples, outcome):
        test, fnmr = outcome.fold.test, super().evaluate(samples, outcome).metrics[FNMR]
        mated = SUBJECTS[test.probes] == SUBJECTS[test.references]
        point = roc(outcome.scores[mated], outcome.scores[~mated]).at_fmr(0.05)
        hits = replace(fnmr, value=1 - fnmr.value, lower_is_better=False)
        return Evaluation({FNMR: Measure(point.fnmr, lower_is_better=True), "hits": hits})


@pytest.mark.parametrize("name", [FNMR, "hits"])
def test_a_figure_that_cannot_be_moved_to_that_threshold_is_withheld(name):
    metrics = toys.run(EUCLIDEAN, SAMPLES, OwnFigures(**PAIRS), by=["group"]).metrics
    assert metrics[name].mean and metrics[f"{name}/alike"].mean is None
    assert "whole set's threshold" in metrics[f"{name}/alike"].reason


@pytest.mark.parametrize("limit", [{}, {"max_scores": 10}])
def test_searches_by_condition_share_the_threshold_whole_or_tallied(limit):
    protocol = {"open-set": {"gallery": {"image": 1}, "unknown_subjects": 30, "fpir": 0.2}}
    result = toys.run(EUCLIDEAN, SAMPLES, protocol, by=["group", "image"], **limit)
    test = result.outcomes[0].fold.test
    assert result.tallied == bool(limit)
    scores = toys.run(EUCLIDEAN, SAMPLES, protocol).outcomes[0].scores
    top, has_mate = scores.max(axis=1), np.isin(SUBJECTS[test.probes], SUBJECTS[test.gallery])
    first = SUBJECTS[test.gallery][scores.argmax(axis=1)] == SUBJECTS[test.probes]
    threshold = result.metrics[FNIR].measures[0].details["threshold"]
    assert np.mean(top[~has_mate] >= threshold) == pytest.approx(0.2)
    for group in ("alike", "apart"):
        own, found = GROUPS[test.probes] == group, result.metrics[f"{FNIR}/{group}"]
        assert found.mean == pytest.approx(
            1 - np.mean((first & (top >= threshold))[own & has_mate])
        )
        assert found.beside == ("fpir", np.mean(top[own & ~has_mate] >= threshold))
        assert found.interval[0] < found.mean < found.interval[1]
    strangers_only = result.metrics[f"{FNIR}/image1"]
    assert strangers_only.mean is None and strangers_only.beside[1] > 0


@pytest.mark.parametrize("tail", [2_000_000, 50])
def test_all_pairs_by_condition_share_the_threshold_even_below_the_tallys_tail(tail):
    result = toys.run(EUCLIDEAN, SAMPLES, {"all-pairs": {"fmr": [0.05]}})
    protocol = AllPairs(fmr=(0.05,))
    protocol.tallying = Tallying("pairs", tail=tail)
    metrics = replace(result, protocol=protocol, by=["group"]).metrics
    rows, columns = np.triu_indices(len(SAMPLES), 1)
    scores, mated = result.outcomes[0].scores[rows, columns], SUBJECTS[rows] == SUBJECTS[columns]
    matched = scores >= metrics[FNMR].measures[0].details["threshold"]
    for group in ("alike", "apart"):
        own = (GROUPS[rows] == group) & (GROUPS[columns] == group)
        found = metrics[f"{FNMR}/{group}"]
        assert found.mean == pytest.approx(1 - matched[own & mated].mean())
        assert found.beside == ("fmr", pytest.approx(matched[own & ~mated].mean()))


@pytest.mark.parametrize("folds", [None, 2])
def test_all_pairs_keep_a_group_to_itself_despite_a_wrong_label_and_so_does_an_export(cli, folds):
    samples = [replace(SAMPLES[0], conditions=SAMPLES[4].conditions), *SAMPLES[1:]]
    groups = np.array([sample.conditions["group"] for sample in samples])
    protocol = {"all-pairs": {"fmr": [0.05], "folds": folds}}
    result = toys.run(EUCLIDEAN, samples, protocol, by=["group"], out="out")
    assert cli("export", result.folder, "--out", "scores.csv")[0] == 0
    (exported,) = json.loads(cli("metrics", "scores.csv", "--by", "group", "--json")[1])["results"]
    for fold, outcome in enumerate(result.outcomes):
        rows, columns = np.triu_indices(len(outcome.scores), 1)
        scores, tested = outcome.scores[rows, columns], outcome.fold.test.probes
        first, second = tested[rows], tested[columns]
        mated = SUBJECTS[first] == SUBJECTS[second]
        matched = scores >= result.metrics[FNMR].measures[fold].details["threshold"]
        for group in ("alike", "apart"):
            own, name = (groups[first] == group) & (groups[second] == group), f"{FNMR}/{group}"
            fmr = pytest.approx(matched[own & ~mated].mean())
            assert result.metrics[name].measures[fold].details["fmr"] == fmr
            assert exported["metrics"][name]["fmr"][fold] == fmr
            eer = pytest.approx(roc(scores[own & mated], scores[own & ~mated]).eer)
            assert result.metrics[f"eer/{group}"].folds[fold] == eer


def test_all_pairs_by_subject_still_compare_each_with_the_others():
    result = toys.run(EUCLIDEAN, SAMPLES[:24], {"all-pairs": {"fmr": [0.05]}}, by=["subject"])
    scores = result.outcomes[0].scores
    expected = roc(scores[np.triu_indices(4, 1)], scores[:4, 4:].ravel()).auc
    assert result.metrics["auc/s0"].mean == pytest.approx(expected)


def test_a_condition_needs_no_non_mated_scores_of_its_own():
    mated = np.arange(1200) < 200
    scores = np.random.default_rng(0).normal(2 * mated)
    whole, part = (
        verification_measures(scores[:end], mated[:end], Subjects.unknown(end), None, [0.05])[FNMR]
        for end in (1200, 50)
    )
    moved = at_whole_thresholds({FNMR: whole, f"{FNMR}/few": part})[f"{FNMR}/few"]
    assert part.value is None and moved.details == {"threshold": whole.details["threshold"]}
    assert moved.value == pytest.approx(np.mean(scores[:50] < whole.details["threshold"]))
