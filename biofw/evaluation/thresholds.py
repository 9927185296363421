"""Give folds their decision thresholds from the scores alone, wherever those were computed."""

from collections.abc import Sequence
from dataclasses import replace

from biofw.api import Outcome, Protocol
from biofw.metrics import thresholds_of_other_folds
from biofw.numerics.samples import Samples
from biofw.trials.scored_folds import scored_fold


def decided_by_other_folds(
    protocol: Protocol, samples: Samples, outcomes: Sequence[Outcome]
) -> list[Outcome]:
    """Return two or more folds' outcomes, each with the best threshold of the others' scores."""
    folds = [scored_fold(protocol, samples, outcome).pairs for outcome in outcomes]
    thresholds = thresholds_of_other_folds(
        [fold.scores for fold in folds], [fold.mated for fold in folds]
    )
    return [
        replace(outcome, threshold=threshold)
        for outcome, threshold in zip(outcomes, thresholds, strict=True)
    ]
