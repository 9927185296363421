"""Which figure ranks methods, and in which direction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from biofw.api import Evaluation, Outcome, Protocol, Trials
from biofw.metrics import Measure, Subjects, Summary, verification_measures
from biofw.metrics.pair_figures import UNBALANCED
from biofw.numerics.samples import Samples
from biofw.results import probing

Figures = Mapping[str, Summary]

STAND_INS = ("eer", "hter", "auc")
"""What ranks where the first metric cannot, in order. Each weighs both classes of pairs alike."""
NO_DIRECTION = "the protocol does not say which way is better. Give its Measure lower_is_better"


def ranking_metric(results: Sequence[Figures]) -> str:
    """Name the first metric that all results have or, if that cannot rank, a stand-in."""
    common = [name for name in results[0] if all(name in figures for figures in results)]
    able = [
        name
        for name in (common[0], *STAND_INS)
        if name in common and not why_it_cannot_rank(name, results)
    ]
    return (able or common)[0]


def metric_by_condition(metric: str, results: Sequence[Figures]) -> str:
    """Name what stands for a metric in its conditions.

    A condition's classes may differ in number where the whole set's do not. `hter` then stands in
    for `accuracy`, since it has the same threshold.
    """
    parts = (name for each in results for name in each if name.startswith(f"{metric}/"))
    unbalanced = any(why_it_cannot_rank(name, results) == UNBALANCED for name in parts)
    return "hter" if unbalanced and all("hter" in figures for figures in results) else metric


def why_it_cannot_rank(metric: str, results: Iterable[Figures]) -> str | None:
    reasons = (figures[metric].cannot_rank for figures in results if metric in figures)
    return next(filter(None, reasons), None)


def ranking_remarks(metric: str, results: Sequence[Figures]) -> list[str]:
    """Say why `metric` does not rank, or why the protocol's first was passed over."""
    return [
        f"{name} does not rank: {reason}."
        for name in dict.fromkeys([next(iter(results[0])), metric])
        if (reason := why_it_cannot_rank(name, results))
    ]


def with_accuracy_checked(
    protocol: Protocol, samples: Samples, outcome: Outcome, metrics: Mapping[str, Measure]
) -> dict[str, Measure]:
    """Keep an `accuracy` that a protocol works out itself from ranking unbalanced classes."""
    test, accuracy = outcome.fold.test, metrics.get("accuracy")
    if accuracy is None or accuracy.cannot_rank:
        return dict(metrics)
    if len(test.listed_pairs):
        unbalanced = _unbalanced(test, samples)
    else:
        # Of a block, `accuracy` may as well mean rank 1, which rejecting everything does not help.
        rejecting = probing.figures_of_rejecting_all(protocol, samples, outcome)
        unbalanced = test.compares and rejecting.get("accuracy", 0) > 0.6
    return {
        **metrics,
        "accuracy": replace(accuracy, cannot_rank=UNBALANCED if unbalanced else None),
    }


def with_a_stand_in(
    evaluations: Sequence[Evaluation], samples: Samples, outcomes: Sequence[Outcome]
) -> list[Evaluation]:
    """Add the EER where a protocol has nothing to rank by in place of `accuracy`."""
    measures = [entry for each in evaluations for entry in each.metrics.items()]
    needed = any(name == "accuracy" and each.cannot_rank for name, each in measures)
    if not needed or any(name in STAND_INS for name, _ in measures):
        return list(evaluations)
    return [
        replace(evaluation, metrics={**evaluation.metrics, "eer": _eer(outcome, samples)})
        for evaluation, outcome in zip(evaluations, outcomes, strict=True)
    ]


def with_directions(
    evaluations: Sequence[Evaluation], protocol: Protocol, samples: Samples, outcome: Outcome
) -> list[Evaluation]:
    """Give each figure that declares no direction the one in which a better method moves it."""
    measures = (measure for each in evaluations for measure in each.metrics.values())
    if all(each.lower_is_better is not None or each.value is None for each in measures):
        return list(evaluations)
    found = probing.directions(protocol, samples, outcome)

    def directed(name: str, measure: Measure) -> Measure:
        if measure.lower_is_better is not None or measure.value is None:
            return measure
        if (lower := found.get(name, found.get(name.partition("/")[0]))) is None:
            return replace(measure, cannot_rank=measure.cannot_rank or NO_DIRECTION)
        return replace(measure, lower_is_better=lower)

    return [
        replace(each, metrics={name: directed(name, m) for name, m in each.metrics.items()})
        for each in evaluations
    ]


def _unbalanced(test: Trials, samples: Samples) -> bool:
    return 2 * int(probing.mated_in(test, samples).sum()) != len(test.probes)


def _eer(outcome: Outcome, samples: Samples) -> Measure:
    test, subjects = outcome.fold.test, samples.codes("subject")
    if not len(test.listed_pairs):
        return Measure(None, "the protocol gives none", lower_is_better=True)
    pairs = Subjects(*(subjects[side] for side in test.sides))
    return verification_measures(outcome.scores, pairs.first == pairs.second, pairs, None, ())[
        "eer"
    ]
