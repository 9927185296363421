"""Safeguards for the figures that a protocol works out itself, which may declare nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from biofw.api import Evaluation, Protocol
from biofw.evaluation import probing
from biofw.evaluation.measuring import Wanted, measures_of
from biofw.evaluation.names import known_metric
from biofw.metrics import Measure
from biofw.metrics.inference.measure import UNBALANCED
from biofw.trials.scored_folds import ScoredFold

STAND_INS = ("eer", "hter", "auc")
"""What ranks where the first metric cannot, in order. Each weighs both classes of pairs alike."""
NO_DIRECTION = "the protocol does not say which way is better. Give its Measure lower_is_better"


def with_balance_checked(
    protocol: Protocol, fold: ScoredFold, measures: Mapping[str, Measure]
) -> dict[str, Measure]:
    """Keep a figure such as `accuracy` from ranking where the two classes differ in number."""
    return {
        name: _balance_checked(name, measure, protocol, fold)
        if _needs_balance(name) and not measure.cannot_rank
        else measure
        for name, measure in measures.items()
    }


def with_a_stand_in(
    evaluations: Sequence[Evaluation], folds: Sequence[ScoredFold], extra: Sequence[str]
) -> list[Evaluation]:
    """Add the EER where a protocol has nothing to rank by in place of its `accuracy`.

    The `extra` metrics, which the user asked for, do not change what ranks.
    """
    every = (entry for fold in evaluations for entry in fold.metrics.items())
    measures = [(name, measure) for name, measure in every if name not in extra]
    needed = any(measure.cannot_rank and _needs_balance(name) for name, measure in measures)
    if not needed or any(name in STAND_INS for name, _ in measures):
        return list(evaluations)
    return [
        replace(evaluation, metrics={**evaluation.metrics, **_stand_in(fold)})
        for evaluation, fold in zip(evaluations, folds, strict=True)
    ]


def with_directions(
    evaluations: Sequence[Evaluation], protocol: Protocol, fold: ScoredFold
) -> list[Evaluation]:
    """Give each figure that declares no direction the one in which a better method moves it."""
    measures = (measure for evaluation in evaluations for measure in evaluation.metrics.values())
    if all(measure.lower_is_better is not None or measure.value is None for measure in measures):
        return list(evaluations)
    found = probing.directions(protocol, fold)

    def directed(name: str, measure: Measure) -> Measure:
        if measure.lower_is_better is not None or measure.value is None:
            return measure
        if (lower := found.get(name, found.get(name.partition("/")[0]))) is None:
            return replace(measure, cannot_rank=measure.cannot_rank or NO_DIRECTION)
        return replace(measure, lower_is_better=lower)

    return [
        replace(
            evaluation,
            metrics={name: directed(name, measure) for name, measure in evaluation.metrics.items()},
        )
        for evaluation in evaluations
    ]


def _needs_balance(name: str) -> bool:
    metric = known_metric(name)
    return metric is not None and metric.when_unbalanced is not None


def _balance_checked(name: str, measure: Measure, protocol: Protocol, fold: ScoredFold) -> Measure:
    test = fold.test
    if len(test.listed_pairs):
        mated = int(probing.mated_in(test, fold.samples).sum())
        return measure.of_classes(mated, len(test.probes) - mated)
    # Of a block, `accuracy` may as well mean rank 1, which rejecting everything does not help.
    misleads = test.compares and probing.figures_of_rejecting_all(protocol, fold).get(name, 0) > 0.6
    return replace(measure, cannot_rank=UNBALANCED) if misleads else measure


def _stand_in(fold: ScoredFold) -> dict[str, Measure]:
    if len(fold.test.listed_pairs):
        return measures_of(fold, [Wanted(STAND_INS[0])])
    return {STAND_INS[0]: Measure(None, "the protocol gives none", lower_is_better=True)}
