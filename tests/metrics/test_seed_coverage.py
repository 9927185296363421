"""Means over seeds, simulated where the truth is known. Run it as a script for the full table."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from scipy import stats

from biofw.metrics import (
    Evidence,
    Measure,
    ScoredPairs,
    Subjects,
    decision_measures,
    difference,
    summarise,
)
from biofw.metrics.inference.seeds import over_seeds

PEOPLE, GAP = 200, 2.0
OWNERS = np.repeat(np.arange(PEOPLE), 6)
MATED = np.arange(len(OWNERS)) % 2 == 0
SUBJECTS = Subjects(
    OWNERS, np.where(MATED, OWNERS, (OWNERS + 1 + np.arange(len(OWNERS)) % 6) % PEOPLE)
)


def figure(metric, scores):
    if metric == "eer":
        return summarise([ScoredPairs(scores, MATED, SUBJECTS).eer()])
    return summarise([decision_measures(scores, MATED, SUBJECTS, 0.0)[metric]])


def simulate(metric, seeds, luck, rounds):
    """Return how often the interval covers, two equal methods differ, and their first seeds do.

    A seed moves the gap between the classes by `luck`. Scores have a variance of 1 around that.
    """
    rng, truth = np.random.default_rng(0), NormalDist().cdf(GAP / math.hypot(2, luck))
    truth, outcomes = truth if metric == "accuracy" else 1 - truth, []
    for _ in range(rounds):
        people = rng.standard_normal((2, PEOPLE))
        shared = 0.5 * np.where(MATED, people[0, OWNERS], people[1, OWNERS])
        shared += 0.7 * rng.standard_normal(len(MATED))
        methods = []
        for _ in range(2):
            own = shared + 0.4 * rng.standard_normal(len(MATED))
            gaps = GAP + luck * rng.standard_normal((seeds, 1))
            noise = math.sqrt(0.1) * rng.standard_normal((seeds, len(MATED)))
            methods.append([figure(metric, row) for row in own + noise + gaps * (MATED - 0.5)])
        first, second = map(over_seeds, methods)
        low, high = first.interval
        alone = difference(methods[0][0], methods[1][0])
        outcomes.append(
            (low <= truth <= high, difference(first, second).significant, alone.significant)
        )
    return np.mean(outcomes, axis=0)


def test_intervals_cover_and_equal_methods_tie_where_single_seeds_would_not():
    covered, false_alarms, of_single_seeds = simulate("accuracy", 3, 0.4, 200)
    assert covered >= 0.92 and false_alarms <= 0.07 and of_single_seeds > 0.3


def test_where_only_the_seeds_vary_the_test_is_students():
    none = Evidence(np.zeros(500), Subjects.unknown(500))

    def constant(value):
        return summarise([Measure(value, is_rate=False, evidence=lambda: none)])

    values = [1.2, 1.5, 1.1, 1.45, 1.3]
    found = difference(over_seeds(list(map(constant, values))), constant(1.0))
    expected = stats.ttest_1samp(values, 1.0)
    assert found.p == pytest.approx(expected.pvalue) and found.test == "subjects and seeds"
    assert found.interval == pytest.approx(np.array(expected.confidence_interval()) - 1)


def test_the_error_over_folds_includes_luck_that_all_folds_share():
    def error(figures):
        return over_seeds([summarise(list(map(Measure, row))) for row in figures]).sem

    by_seed, by_fold = np.array([[0.0], [0.1], [0.3]]), np.array([0.2, 0.3, 0.5, 0.6])
    assert error(by_fold + 0 * by_seed) == pytest.approx(stats.sem(by_fold))
    both = math.hypot(stats.sem(by_fold), stats.sem(by_seed.ravel()))
    assert error(by_fold + by_seed) == pytest.approx(both)


def test_a_seed_without_the_figure_leaves_no_mean():
    found = over_seeds([summarise([Measure(0.1)]), summarise([Measure(None, "it failed")])])
    assert (found.mean, found.interval, found.reason) == (None, None, "it failed")
    assert found.to_json()["seeds"] == [0.1, None]


if __name__ == "__main__":
    print("metric, seeds, luck: coverage, false alarms, false alarms of single seeds")
    for setting in [(m, k, s) for m in ("accuracy", "eer") for k in (2, 5) for s in (0, 0.15, 0.4)]:
        print(*setting, simulate(*setting, rounds=500), flush=True)
