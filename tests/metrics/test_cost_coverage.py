"""Simulate the intervals and tests of costs. Run it as a script for the table of many designs."""

import sys
from collections import defaultdict

import numpy as np
import pytest
from scipy.stats import norm

from biofw.metrics import ScoredPairs, Subjects, difference, summarise
from biofw.metrics.costs import Costs, act_dcf, cllr, min_cllr, min_dcf

FIGURES = {
    "cllr": cllr,
    "min-cllr": min_cllr,
    **{f"act-dcf@p={p}": lambda pairs, p=p: act_dcf(pairs, Costs.of(p)) for p in (0.5, 0.05)},
    **{f"min-dcf@p={p}": lambda pairs, p=p: min_dcf(pairs, Costs.of(p)) for p in (0.5, 0.05)},
}


def dense(subjects, each):
    """Every subject against every other."""
    own, (first, second) = np.arange(subjects).repeat(each), np.triu_indices(subjects, 1)
    return Subjects(np.r_[own, first], np.r_[own, second])


def sparse(count):
    """So many pairs of each class, and few for each subject, as in LFW."""
    rng = np.random.default_rng(0)
    own, first = rng.integers(count // 2, size=count), rng.integers(count, size=count)
    second = (first + rng.integers(1, count, size=count)) % count
    return Subjects(np.r_[own, first], np.r_[own, second])


def truths(gap):
    """The figures of true ratios whose classes are normal, and lie `gap` deviations apart."""
    places = np.linspace(-10, 10, 2001)
    bits = np.average(np.logaddexp(0, -gap * (places + gap / 2)), weights=norm.pdf(places))
    found = dict.fromkeys(["cllr", "min-cllr"], bits / np.log(2))
    for p in (0.5, 0.05):
        at = np.log((1 - p) / p) / gap
        cost = norm.cdf(at - gap / 2) + (1 - p) / p * norm.sf(at + gap / 2)
        found |= dict.fromkeys([f"act-dcf@p={p}", f"min-dcf@p={p}"], cost)
    return found


def simulate(subjects, gap, runs, folds=1):
    """Return each figure's number of intervals, their coverage, and the share of false alarms."""
    rng, mated, truth = np.random.default_rng(1), subjects.first == subjects.second, truths(gap)
    people = max(subjects.first.max(), subjects.second.max()) + 1

    def deviations():
        (goat, wolf), noise = rng.standard_normal((2, people)), rng.standard_normal(len(mated))
        other = 0.4 * (wolf[subjects.first] + wolf[subjects.second]) + np.sqrt(0.68) * noise
        return np.where(mated, 0.6 * goat[subjects.first] + 0.8 * noise, other)

    def two_equal_methods(fold):
        common, means = deviations(), gap * (mated - 0.5)
        own = Subjects(subjects.first + fold * people, subjects.second + fold * people)
        scores = (gap * (means + (common + deviations()) / np.sqrt(2)) for _ in range(2))
        return [ScoredPairs(each, mated, own) for each in scores]

    covered, different = defaultdict(list), defaultdict(list)
    for _ in range(runs):
        methods = list(zip(*map(two_equal_methods, range(folds)), strict=True))
        for name, figure in FIGURES.items():
            both = [summarise(list(map(figure, method))) for method in methods]
            intervals = filter(None, (each.interval for each in both))
            covered[name] += [low <= truth[name] <= high for low, high in intervals]
            different[name].append(difference(*both).significant)
    return {
        name: (len(hits), np.mean(hits), np.mean(different[name]))
        for name, hits in covered.items()
        if hits
    }


@pytest.mark.parametrize("folds", [1, 4])
def test_intervals_cover_and_equal_methods_are_rarely_told_apart(folds):
    """The limits allow for the luck of so few runs. Over folds, a minimum's optimism shows."""
    rates = simulate(sparse(400), 2.0, 40, folds)
    assert set(rates) == {"cllr", "min-cllr", "act-dcf@p=0.5", "min-dcf@p=0.5"}
    for count, covered, different in rates.values():
        assert count == 80 and covered >= 0.87 and different <= 0.15


if __name__ == "__main__":
    RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    for title, design, folds in (
        ("50 subjects, all pairs", dense(50, 6), 1),
        ("150 subjects, all pairs", dense(150, 6), 1),
        ("400 pairs of each class", sparse(400), 1),
        ("3,000 pairs of each class", sparse(3000), 1),
        ("5 folds of 400", sparse(400), 5),
    ):
        for gap in (1.5, 2.5, 4, 5.5):
            rates = simulate(design, gap, RUNS, folds).items()
            cells = (f"{name} {n} {hits:.0%} {alarms:.0%}" for name, (n, hits, alarms) in rates)
            print(f"{title}, EER {norm.sf(gap / 2):.1%}:", "; ".join(cells), flush=True)
