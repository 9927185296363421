"""Fix the threshold for `accuracy` on the training pairs, without the test.

A method separates the samples that it was fitted on too well, even if it learns from no labels. So
copies of it are fitted without an inner fold, and score that fold's pairs, as in scikit-learn's
`TunedThresholdClassifierCV`. The method that is tested is then fitted on everything.
"""

from contextlib import suppress

import numpy as np

from biofw.api import Array, InputError
from biofw.engine.folds.comparing import score_pairs_of
from biofw.engine.folds.fitting import Fitting
from biofw.metrics import roc

MOST_COPIES = 5
ENOUGH_PAIRS = 500
"""No further copy is fitted once so many mated and so many non-mated pairs have been scored."""


def threshold_of_fewest_errors(fitting: Fitting, rng: np.random.Generator) -> float | None:
    """Return the threshold, or None if the method has its own or the fold has no use for one."""
    task, method = fitting.task, fitting.task.method.build()
    pairs, mated = task.training.pairs, task.training.mated
    if pairs is None or mated is None or method.threshold is not None or not task.needs_threshold:
        return None
    if task.uses.supervision != "none":
        return _best(*_held_out_scores(fitting, pairs, mated, rng), mated)
    if method.learns:
        # With too few samples to spare any, a method that reads no labels still has a fair rule.
        with suppress(InputError):
            return _best(*_held_out_scores(fitting, pairs, mated, rng), mated)
    _require_both_kinds(mated)
    with fitting.copy(np.ones(len(fitting.training_rows), bool)) as copy:
        return _best(score_pairs_of(copy, fitting.training_rows, pairs, rng), mated, mated)


def _held_out_scores(
    fitting: Fitting, pairs: Array, mated: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the scores of pairs that their copy was not fitted on, and which are mated."""
    groups = fitting.task.training.groups
    assert groups is not None
    scores, kinds = np.empty(0, np.float32), np.empty(0, bool)
    usable = [each for each in np.unique(groups) if 0 < _within(groups == each, pairs).mean() < 1]
    for group in rng.permutation(usable)[:MOST_COPIES]:
        chosen = _within(held := groups == group, pairs)
        with fitting.copy(~held) as copy:
            scores = np.r_[scores, score_pairs_of(copy, fitting.training_rows, pairs[chosen], rng)]
        kinds = np.r_[kinds, mated[chosen]]
        if np.bincount(kinds, minlength=2).min() >= ENOUGH_PAIRS:
            break
    return scores, kinds


def _within(held: Array, pairs: Array) -> Array:
    return np.asarray(held[pairs].all(axis=1))


def _best(scores: Array, mated: Array, training_mated: Array) -> float:
    _require_both_kinds(mated)
    # Holding subjects out loses more non-mated pairs than mated ones: restore the proportion.
    return roc(scores[mated], scores[~mated]).best_threshold(float(training_mated.mean()))


def _require_both_kinds(mated: Array) -> None:
    if mated.all() or not mated.any():
        raise InputError(
            "the training pairs that would fix the decision threshold are not both mated and "
            "non-mated. Give the protocol more training subjects."
        )
