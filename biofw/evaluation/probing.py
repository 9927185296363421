"""Learn what a protocol's figures mean, by having it evaluate made-up scores."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from biofw.api import Array, Block, Fold, Outcome, Protocol, Trials
from biofw.numerics.samples import Samples
from biofw.trials.scored_folds import ScoredFold

PROBES, OTHERS = 100, 1000
"""The part of a tallied block that is made up: some probes, their mates, and some others."""


def directions(protocol: Protocol, fold: ScoredFold) -> dict[str, bool]:
    """Return whether lower is better, for each figure that tells the best method from the worst."""
    best, worst = (_figures(protocol, fold, sign, -sign) for sign in (1, -1))
    return {
        name: best[name] < worst[name]
        for name in best.keys() & worst.keys()
        if not np.isclose(best[name], worst[name], rtol=1e-6, atol=1e-12)
    }


def figures_of_rejecting_all(protocol: Protocol, fold: ScoredFold) -> Mapping[str, float]:
    """Return the figures of a method that scores every comparison below the threshold."""
    return _figures(protocol, fold, -1, -1)


def reads_threshold(protocol: Protocol, samples: Samples, fold: Fold) -> bool:
    """Tell whether any of a protocol's figures would differ without a decision threshold."""
    mated = mated_in(fold.test, samples)
    scores = mated + np.random.default_rng(0).normal(size=mated.shape)

    def figures(threshold: float | None) -> str:
        evaluation = protocol.evaluate(samples, Outcome(fold, scores, threshold))
        values = {name: measure.value for name, measure in evaluation.metrics.items()}
        return repr((values, evaluation.counts))

    try:
        with warnings.catch_warnings(action="ignore"):
            return len({figures(threshold) for threshold in (None, -1.0, 0.5)}) > 1
    except Exception:
        return True


def mated_in(test: Trials, samples: Samples) -> Array:
    """Return which comparisons are mated, in the shape of the scores."""
    return test.mated(samples.codes("subject"))


def _figures(
    protocol: Protocol, scored: ScoredFold, mated: int, non_mated: int
) -> dict[str, float]:
    """Evaluate scores that lie above (1) or below (-1) the threshold, for each class."""
    samples, outcome = scored.samples, scored.outcome
    fold = _part_of(outcome.fold, samples) if scored.tallied else outcome.fold
    if not fold.test.compares:
        scores = _located(fold.test, samples, outcome.scores.shape, well=mated > 0)
    else:
        signs = np.where(mated_in(fold.test, samples), mated, non_mated)
        # They reach past the real scores, in case the protocol has a threshold of its own.
        scores = (
            signs
            * np.random.default_rng(0).uniform(1, 2, signs.shape)
            * _size(scored.listed_scores)
        )
    made_up = Outcome(fold, scores, None if outcome.threshold is None else 0.0)
    try:
        with warnings.catch_warnings(action="ignore"):
            measures = protocol.evaluate(samples, made_up).metrics
    except Exception:
        return {}  # It evaluated the real scores, so this tells only that nothing can be learned.
    values = {name: measure.value for name, measure in measures.items()}
    return {
        name: float(value)
        for name, value in values.items()
        if value is not None and not np.isnan(value)
    }


def _size(scores: Array) -> float:
    return float(np.abs(scores[np.isfinite(scores)]).max(initial=1))


def _part_of(fold: Fold, samples: Samples) -> Fold:
    subjects, gallery = samples.codes("subject"), fold.test.enrolled
    probes = fold.test.probes[:: 1 + len(fold.test.probes) // PROBES]
    kept = np.isin(subjects[gallery], subjects[probes]) | (np.arange(len(gallery)) < OTHERS)
    return replace(fold, test=Block(probes, gallery[kept], rule=fold.test.rule))


def _located(test: Trials, samples: Samples, shape: tuple[int, ...], well: bool) -> Array:
    """Return the annotated points, or points far from them."""
    points = np.zeros(shape)
    for row, position in enumerate(test.probes):
        if np.shape(annotated := samples[position].landmarks) == shape[1:]:
            points[row] = annotated
    return points if well else points + 1000
