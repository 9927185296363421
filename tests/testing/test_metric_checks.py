"""Each way in which a metric can mislead is caught, by its own check."""

import numpy as np
import pytest

from biofw import testing
from biofw.api import Metric, NoFigureError
from biofw.metrics import Measure
from biofw.registry import registry


def metric(figure, lower=True, **declared):
    def measure(self, scored):
        return Measure(figure(scored))

    return type("Own", (Metric,), {"lower_is_better": lower, "measure": measure, **declared})()


def mated(scored):
    return scored.pairs.scores[scored.pairs.mated]


def misses(scored):
    return np.mean(~(mated(scored) >= 0))


def without_failures(scored):
    return np.mean(mated(scored)[~np.isnan(mated(scored))] < 0)


def first_of_ties(scored):
    searches = scored.searches
    rows = searches.mated.any(axis=1)
    best = np.nan_to_num(searches.scores, nan=-1000).argmax(axis=1)
    return 1 - searches.mated[np.arange(len(best)), best][rows].mean()


def shifting_the_curve(scored):
    scored.pairs.curve.mated[:] += 1
    return misses(scored)


def otherwise_on_a_tally(scored):
    try:
        return misses(scored)
    except NoFigureError:
        return scored.errors.eer().value


@pytest.mark.parametrize(
    ("component", "check"),
    [
        (metric(misses, lower=False), "direction"),
        (metric(lambda scored: scored.searches.rank(1).value), "direction"),
        (metric(lambda s: s.landmarks.within(0.1).value, reads="landmarks"), "direction"),
        (metric(misses, lower=None), "figure"),
        (metric(misses, reads="search"), "reads"),
        (metric(lambda scored: 100 * misses(scored)), "figure"),
        (metric(lambda scored: np.mean(~(mated(scored)[:40] >= 0))), "order"),
        (metric(first_of_ties), "order"),
        (metric(without_failures), "failures"),
        (metric(lambda scored: -mated(scored).mean(), is_rate=False), "failures"),
        (metric(lambda scored: scored.pairs.scores.sort()), "inputs"),
        (metric(shifting_the_curve), "inputs"),
        (metric(lambda s: misses(s) + np.random.default_rng().random() / 1e9), "repeatable"),
        (metric(otherwise_on_a_tally), "tally"),
    ],
)
def test_a_fault_is_caught(component, check):
    assert check in testing.examine(component).failed


@pytest.mark.parametrize(
    ("figure", "declared", "right"),
    [
        (misses, "searches", "pairs"),
        (misses, "landmarks", "pairs"),
        (lambda scored: 1 - scored.searches.rank(1).value, "pairs", "searches"),
        (lambda scored: 1 - scored.landmarks.within(0.1).value, "pairs", "landmarks"),
    ],
)
def test_a_metric_that_declares_the_wrong_trials_is_told_the_right_ones(figure, declared, right):
    (advice,) = testing.examine(metric(figure, reads=declared)).failed.values()
    assert f'Set `reads = "{right}"`' in advice
    assert "reads" not in testing.examine(metric(figure, reads=right)).failed


def test_a_sound_metric_that_needs_every_score_passes():
    statuses = {found.check: found.status for found in testing.check(metric(misses)).findings}
    assert statuses.pop("tally") == "skipped" and set(statuses.values()) == {"passed"}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        *((name, {}) for name in registry().names("metric")),
        ("fnmr", {"fmr": 0.01}),
        ("fnir", {"fpir": 0.1}),
    ],
)
def test_the_direction_of_every_bundled_metric_is_really_checked(name, parameters):
    findings = testing.check(name, parameters, kind="metric").findings
    skipped = {"tally", "reads"} if name == "edc" else {"tally"}  # Bare pairs have no quality.
    assert {found.check for found in findings if found.status != "passed"} <= skipped
