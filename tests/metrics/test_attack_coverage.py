"""The intervals and tests of attacks, on simulated subjects. Run this file for the whole table."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import norm

from biofw.metrics import Attacks, ScoredPairs, Subjects, difference, summarise

WEIGHTS = 0.9, 0.5, 1.0
MEANS = {
    "one clearly worst": [0.8, 0, -0.3, -0.5],
    "two close": [0.6, 0.5, -0.3, -0.5],
    "two equal": [0.5, 0.5],
    "eight equal": [0.5] * 8,
}
"""Each species' mean. Every class has the variance 1, of which 30% is between subjects."""
GENUINE, NON_MATED, THRESHOLD = 3.0, -0.5, 1.6


def twins(rng, means, of_detector, subjects, each=10):
    """Return two equally good systems' scores of the same trials."""
    own = np.repeat(np.arange(subjects), each)
    others = (own + rng.integers(1, subjects, len(own))) % subjects
    sides = np.tile(own, 1 if of_detector else 2), own if of_detector else np.r_[own, others]
    mated, species = sides[0] == sides[1], np.repeat(np.arange(len(means)), len(own))
    shared = rng.normal(size=(len(means) + 3, subjects))
    for _ in range(2):
        effects = np.sqrt(0.15) * (shared + rng.normal(size=shared.shape))
        noise = np.sqrt(0.7) * rng.normal(size=(len(means) + 2, len(own)))
        scores = GENUINE + effects[0, own] + noise[0]
        if not of_detector:
            both = (effects[1, own] + effects[1, others]) / np.sqrt(2)
            scores = np.r_[scores, NON_MATED + both + noise[1]]
        attacks = np.array(means)[:, None] + effects[3:, own] + noise[2:]
        pairs, attacked = ScoredPairs(scores, mated, Subjects(*sides)), np.tile(own, len(means))
        names = list(map(str, range(len(means))))
        yield Attacks(attacks.ravel(), Subjects.of(attacked), species, names, pairs, of_detector)


def cost(threshold, means):
    rates = norm.cdf(threshold, GENUINE), norm.sf(threshold, NON_MATED), norm.sf(threshold, means)
    return np.dot(WEIGHTS, list(map(np.mean, rates))) / 0.9


FIGURES = {
    "apcer": (lambda a: a.apcer(THRESHOLD), lambda m: norm.sf(THRESHOLD, max(m))),
    "bpcer": (lambda a: a.bpcer(THRESHOLD), lambda m: norm.cdf(THRESHOLD, GENUINE)),
    "bpcer@apcer": (
        lambda a: a.bpcer_at(0.05),
        lambda m: norm.cdf(norm.isf(0.05, max(m)), GENUINE),
    ),
    "iapar@fmr": (
        lambda a: a.iapar_at(0.05),
        lambda m: norm.sf(norm.isf(0.05, NON_MATED), m).mean(),
    ),
    "iapar@fmr=0.01": (
        lambda a: a.iapar_at(0.01),
        lambda m: norm.sf(norm.isf(0.01, NON_MATED), m).mean(),
    ),
    "min-a-dcf": (
        lambda a: a.min_a_dcf(WEIGHTS),
        lambda m: minimize_scalar(cost, bounds=(0, 4), args=(m,)).fun,
    ),
}


def simulated(figure, case, subjects, rounds, each=10):
    """Return how many intervals were given, their coverage, and the share of false alarms."""
    measure, truth = FIGURES[figure][0], FIGURES[figure][1](MEANS[case])
    rng, covered, alarms = np.random.default_rng(0), [], 0
    for _ in range(rounds):
        systems = twins(rng, MEANS[case], "pcer" in figure, subjects, each)
        both = [summarise([measure(system)]) for system in systems]
        covered += [each.interval[0] <= truth <= each.interval[1] for each in both if each.interval]
        alarms += difference(*both).significant
    return len(covered), np.mean(covered) if covered else None, alarms / rounds


@pytest.mark.parametrize(
    ("figure", "case"),
    [
        ("apcer", "eight equal"),
        ("bpcer@apcer", "two equal"),
        ("iapar@fmr", "two equal"),
        ("min-a-dcf", "two equal"),
    ],
)
def test_intervals_cover_and_twins_are_not_told_apart(figure, case):
    given, coverage, alarms = simulated(figure, case, 80, 40)
    assert given > 70
    assert coverage >= 0.9
    assert alarms <= 0.1


def test_iapar_allows_for_the_few_subjects_who_fix_the_threshold():
    given, coverage, alarms = simulated("iapar@fmr=0.01", "two equal", 20, 150, each=100)
    assert given == 300
    assert coverage >= 0.91
    assert alarms <= 0.07


if __name__ == "__main__":
    for figure in FIGURES:
        for case in MEANS if "apcer" in figure else ["one clearly worst"]:
            for subjects, each in ((30, 10), (100, 10), (40, 50)):
                found = simulated(figure, case, subjects, 500, each)
                print(figure, case, subjects, each, *found, flush=True)
