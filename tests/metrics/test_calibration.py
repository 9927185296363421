"""Seeded simulations with a known truth, in which trials that share a subject are correlated."""

import os
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from scipy.stats import norm

from biofw.metrics import (
    Subjects,
    at_whole_thresholds,
    decision_measures,
    difference,
    mean_of,
    precision_measures,
    rank_measures,
    summarise,
    verification_measures,
)

RUNS = 1000
QUICK_RUNS = int(os.environ.get("BIOFW_SIMULATIONS", 150))
"""For the designs that are checked on one side only. The published table has 1,000 of each."""
SEPARATION = 2.5


def dense(subjects=50, each=6):
    """Every subject against every other, as in most score files."""
    first, second = np.triu_indices(subjects, 1)
    own = np.arange(subjects).repeat(each)
    return Subjects(np.r_[own, first], np.r_[own, second])


def sparse(subjects=600):
    """Few pairs for each subject, as in LFW."""
    rng = np.random.default_rng(0)
    own, first = rng.integers(subjects // 3, size=400), rng.integers(subjects, size=400)
    second = (first + rng.integers(1, subjects, size=400)) % subjects
    return Subjects(np.r_[own, first], np.r_[own, second])


def pair_scores(pairs, rng):
    """Normal with unit variance, much of which belongs to the subjects."""
    goat, wolf = rng.standard_normal((2, pairs.second.max() + 50))
    mated, noise = pairs.first == pairs.second, rng.standard_normal(len(pairs.first))
    own = SEPARATION + 0.6 * goat[pairs.first] + 0.8 * noise
    other = 0.4 * (wolf[pairs.first] + wolf[pairs.second]) + np.sqrt(0.68) * noise
    return np.where(mated, own, other)


def verified(scores, pairs):
    measures = verification_measures(
        scores, pairs.first == pairs.second, pairs, SEPARATION / 2, [0.05]
    )
    return {name: summarise([measure]) for name, measure in measures.items()}


TRUTH = {
    "accuracy": norm.cdf(SEPARATION / 2),
    "hter": norm.sf(SEPARATION / 2),
    "eer": norm.sf(SEPARATION / 2),
    "auc": norm.cdf(SEPARATION / np.sqrt(2)),
    "fnmr@fmr=0.05": norm.cdf(norm.isf(0.05) - SEPARATION),
}


@cache
def verification_rates(design):
    """Return how often intervals cover the truth, and how often equal methods are told apart."""
    pairs, rng = design(), np.random.default_rng(1)
    covered, different = (dict.fromkeys(TRUTH, 0) for _ in range(2))
    for _ in range(RUNS):
        common = pair_scores(pairs, rng)
        mean = SEPARATION * (pairs.first == pairs.second)
        first, second = (
            verified(mean + (common + pair_scores(pairs, rng) - 2 * mean) / np.sqrt(2), pairs)
            for _ in range(2)
        )
        for name, truth in TRUTH.items():
            low, high = first[name].interval
            covered[name] += (low <= truth <= high) / RUNS
            different[name] += difference(first[name], second[name]).significant / RUNS
    return covered, different


@pytest.mark.parametrize("design", [dense, sparse])
@pytest.mark.parametrize("metric", TRUTH)
def test_verification_intervals_cover_and_equal_methods_are_rarely_told_apart(design, metric):
    covered, different = verification_rates(design)
    print(f"covered {covered[metric]:.3f}, called different {different[metric]:.3f}")
    assert 0.92 <= covered[metric] <= 0.98
    assert different[metric] <= 0.07


def searches(skill, rng, each):
    """Return scores against a gallery of 20, whose first entry is the mate."""
    scores = rng.standard_normal((len(skill) * each, 20))
    scores[:, 0] = 2.5 + skill.repeat(each) + 0.6 * scores[:, 0]
    return scores


def identified(scores, subjects, folds):
    mated = np.broadcast_to(np.arange(20) == 0, scores.shape)
    parts = [(scores[rows], mated[rows], Subjects.of(subjects[rows])) for rows in folds]
    measures = [rank_measures(*part, [1]) | precision_measures(*part) for part in parts]
    return {name: summarise([each[name] for each in measures]) for name in ("rank1", "map")}


@pytest.mark.parametrize(("count", "each", "splits"), [(30, 4, 1), (40, 1, 4)])
def test_identification_intervals_cover_even_where_random_splits_overlap(count, each, splits):
    rng, subjects = np.random.default_rng(2), np.arange(count).repeat(each)
    endless = searches(rng.standard_normal(400_000), rng, 1)
    places = (endless >= endless[:, :1]).sum(axis=1)
    truths = {"rank1": np.mean(places == 1), "map": np.mean(1 / places)}
    covered, different = (dict.fromkeys(truths, 0) for _ in range(2))
    for _ in range(RUNS):
        folds = (
            [rng.permutation(count)[: count * 3 // 4] for _ in range(splits)]
            if splits > 1
            else [slice(None)]
        )
        common = rng.standard_normal(count)
        first, second = (
            identified(
                searches((common + rng.standard_normal(count)) / np.sqrt(2), rng, each),
                subjects,
                folds,
            )
            for _ in range(2)
        )
        for name, truth in truths.items():
            covered[name] += (first[name].interval[0] <= truth <= first[name].interval[1]) / RUNS
            different[name] += difference(first[name], second[name], splits == 1).significant / RUNS
    print(f"covered {covered}, called different {different}")
    assert all(0.92 <= rate <= 0.98 for rate in covered.values())
    assert max(different.values()) <= 0.07


@pytest.mark.parametrize(("non_mated", "target"), [(1000, 0.01), (10_000, 0.001)])
def test_the_strictest_target_that_gets_an_interval_is_still_calibrated(non_mated, target):
    rng, mated = np.random.default_rng(5), np.arange(1000 + non_mated) < 1000
    trials, name = Subjects.unknown(len(mated)), f"fnmr@fmr={target}"

    def figure(rows=slice(None)):
        scores = rng.standard_normal(len(mated)) + SEPARATION * mated
        return summarise(
            [verification_measures(scores[rows], mated[rows], trials[rows], None, [target])[name]]
        )

    runs = [(figure(), figure()) for _ in range(RUNS // 2)]
    truth = norm.cdf(norm.isf(target) - SEPARATION)
    covered = np.mean(
        [each.interval[0] <= truth <= each.interval[1] for run in runs for each in run]
    )
    different = np.mean([difference(*run).significant for run in runs])
    print(f"covered {covered:.3f}, called different {different:.3f}")
    assert 0.92 <= covered <= 0.98 and different <= 0.07
    fewer = figure(slice(-1))
    assert fewer.mean and fewer.interval is None and difference(fewer, figure(slice(-1))).p is None


def test_a_really_better_method_is_usually_found():
    pairs, rng = dense(), np.random.default_rng(3)
    found = 0
    for _ in range(50):
        worse, better = (
            pair_scores(pairs, rng),
            pair_scores(pairs, rng) + (pairs.first == pairs.second),
        )
        found += difference(
            verified(better, pairs)["eer"], verified(worse, pairs)["eer"]
        ).significant
    assert found >= 40


@pytest.mark.parametrize("metric", TRUTH)
def test_the_closed_form_agrees_with_really_resampling_the_subjects(metric):
    pairs, rng = dense(subjects=100), np.random.default_rng(4)
    scores, mated = pair_scores(pairs, rng), pairs.first == pairs.second
    figures = []
    for _ in range(200):
        copies = np.bincount(rng.integers(100, size=100), minlength=100)
        rows = np.arange(len(scores)).repeat(
            copies[pairs.first] * np.where(mated, 1, copies[pairs.second])
        )
        figures.append(verified(scores[rows], pairs[rows])[metric].mean)
    assert verified(scores, pairs)[metric].evidence().error == pytest.approx(
        np.std(figures), rel=0.2
    )


def check_not_too_bold(measures_of_two_equal_methods, truths):
    """Intervals may be wider than 95% needs. The limits allow for the simulation's own error."""
    covered, different = defaultdict(list), defaultdict(list)
    for _ in range(QUICK_RUNS):
        both = measures_of_two_equal_methods()
        for name, truth in truths.items():
            first, second = (summarise([measures[name]]) for measures in both)
            if first.interval:
                covered[name].append(first.interval[0] <= truth <= first.interval[1])
                different[name].append(difference(first, second).significant)
    assert covered
    for name, hits in covered.items():
        coverage, alarms = np.mean(hits), np.mean(different[name])
        print(f"{name}: {len(hits)} intervals, covered {coverage:.3f}, different {alarms:.3f}")
        luck = 2.5 * np.sqrt(0.05 * 0.95 / len(hits))
        assert coverage >= 0.935 - luck and alarms <= 0.06 + luck
    return covered


def frames(pairs, count, separation, rng):
    """Return two equal methods' scores, with each trial of `pairs` as near-duplicate frames."""
    mated = (pairs.first == pairs.second).repeat(count)

    def deviations():
        goat, wolf = rng.standard_normal((2, pairs.second.max() + 1))
        other = 0.4 * (wolf[pairs.first] + wolf[pairs.second])
        other += np.sqrt(0.68) * rng.standard_normal(len(other))
        shared = np.where(pairs.first == pairs.second, goat[pairs.first], other).repeat(count)
        return np.sqrt(0.96) * shared + 0.2 * rng.standard_normal(len(shared))

    common = deviations()
    return [separation * mated + (common + deviations()) / np.sqrt(2) for _ in range(2)]


@pytest.mark.parametrize("separation", [1, 4.5], ids=["31% errors", "1% errors"])
@pytest.mark.parametrize(("count", "each"), [(4, 30), (7, 30), (10, 30), (25, 10)])
def test_verification_of_few_subjects_with_many_near_duplicate_frames(count, each, separation):
    rng, pairs = np.random.default_rng(6), dense(count, each=1)
    subjects = pairs[np.arange(len(pairs)).repeat(each)]
    mated, error = subjects.first == subjects.second, norm.sf(separation / 2)
    truths = dict.fromkeys(["hter", "eer", "fmr", "fnmr"], error) | {
        "accuracy": 1 - error,
        "auc": norm.cdf(separation / np.sqrt(2)),
        "fnmr@fmr=0.05": norm.cdf(norm.isf(0.05) - separation),
    }

    def experiment():
        return [
            verification_measures(scores, mated, subjects, None, [0.05])
            | decision_measures(scores, mated, subjects, separation / 2)
            for scores in frames(pairs, each, separation, rng)
        ]

    covered = check_not_too_bold(experiment, truths)
    assert len(covered["eer"]) == QUICK_RUNS


@pytest.mark.parametrize("count", [4, 7, 10, 30])
def test_means_over_few_subjects_with_a_hundred_frames_each(count):
    """As for rank 1. `goats` fail in every frame, and are so rare that a sample may have none."""
    rng, subjects = np.random.default_rng(7), Subjects.of(np.arange(count).repeat(100))
    truths = {"low": 0.01, "high": 0.5, "goats": 0.05 + 0.95 * 0.01, "size": np.exp(0.5**2 / 2)}

    def measures():
        skill = rng.standard_normal(count)
        rates = {
            name: norm.cdf((norm.ppf(truths[name]) + np.sqrt(0.96) * skill) / 0.2)
            for name in ("low", "high")
        }
        rates["goats"] = np.where(rng.random(count) < 0.05, 1, 0.01)
        found = {
            name: mean_of(rng.random(100 * count) < rate.repeat(100), subjects)
            for name, rate in rates.items()
        }
        return found | {"size": mean_of(np.exp(0.5 * skill).repeat(100), subjects, is_rate=False)}

    check_not_too_bold(lambda: (measures(), measures()), truths)


@pytest.mark.parametrize("members", [6, 40])
def test_a_conditions_interval_allows_for_the_luck_of_the_whole_sets_threshold(members):
    """Few non-mated pairs fix the threshold. The condition's mated scores are lower by 0.5."""
    rng, name = np.random.default_rng(8), "fnmr@fmr=0.05"
    own, first = np.arange(80).repeat(20), rng.integers(80, size=300)
    pairs = Subjects(np.r_[own, first], np.r_[own, (first + rng.integers(1, 80, size=300)) % 80])
    mated, inside = pairs.first == pairs.second, pairs.first < members

    def measures():
        goat = 0.3 * rng.standard_normal(80)[pairs.first]
        noise = rng.standard_normal(len(pairs))
        scores = np.where(mated, SEPARATION - 0.5 * inside + goat + np.sqrt(0.91) * noise, noise)
        whole, part = (
            verification_measures(scores[rows], mated[rows], pairs[rows], None, [0.05])[name]
            for rows in (slice(None), inside)
        )
        return at_whole_thresholds({name: whole, f"{name}/inside": part})

    truth = norm.cdf(norm.isf(0.05) - SEPARATION + 0.5)
    check_not_too_bold(lambda: (measures(), measures()), {f"{name}/inside": truth})
