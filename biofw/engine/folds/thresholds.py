"""Fix the threshold for `accuracy` on the training pairs, without the test.

A method separates the samples that it was fitted on too well, even if it learns from no labels. So
copies of it are fitted without an inner fold, and score that fold's pairs, as in scikit-learn's
`TunedThresholdClassifierCV`. The method that is tested is then fitted on everything.

Some methods' scores change their scale with the size of the training set. A copy's scores can be
carried over to the scale of the whole fit, by way of pairs that both have learned from. For other
methods that does harm, since they fit such pairs the more closely the fewer they have. So it is
rehearsed one size down, from a still smaller copy to the first, and done only where it helped.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.api import Array, InputError, Method
from biofw.engine.folds.comparing import score_pairs_of
from biofw.engine.folds.fitting import Fitting
from biofw.metrics import roc

MOST_COPIES = 5
ENOUGH_PAIRS = 500
"""No further copy is fitted once so many mated and so many non-mated pairs have been scored."""
ANCHORS = 500
"""How many pairs tie a copy's scale to the whole fit's."""


@dataclass(frozen=True, eq=False)
class HeldOutFold:
    """What one copy of a method gave. Each array of pairs has positions in the training pairs."""

    pairs: Array
    """Those within the inner fold that it was fitted without."""
    scores: Array
    anchors: Array
    """Some of those that it was fitted on."""
    anchor_scores: Array
    drifts: bool = False
    """Whether its scores need carrying over. Otherwise they stand as they are."""

    def on_scale_of(self, whole_fit: Array) -> Array:
        """Return its scores after the map that gives its anchors the whole fit's mean and spread.

        Args:
            whole_fit: The whole fit's scores of the anchors.
        """
        known = np.isfinite(self.anchor_scores) & np.isfinite(whole_fit)
        scores = self.scores.astype(float)
        if not (self.drifts and known.any() and np.isfinite(scores).any()):
            return scores
        own, theirs = self.anchor_scores[known].astype(float), whole_fit[known].astype(float)
        # A fit with as many dimensions as samples may score all of its own pairs alike.
        is_flat = min(own.std(), theirs.std()) <= 1e-3 * scores[np.isfinite(scores)].std()
        stretch = 1 if is_flat else theirs.std() / own.std()
        return np.asarray((scores - own.mean()) * stretch + theirs.mean())


def needs_threshold(fitting: Fitting, method: Method) -> bool:
    """Tell whether the fold has a use for a threshold, and the method has none of its own."""
    task = fitting.task
    return task.needs_threshold and task.training.pairs is not None and method.threshold is None


def held_out_folds(fitting: Fitting, rng: np.random.Generator) -> list[HeldOutFold]:
    """Fit the copies, before the method itself. A method that learns nothing needs none.

    With too few samples to spare any, neither does a method that reads no labels.
    """
    if not fitting.task.method.build().learns:
        return []
    try:
        return _fitted_copies(fitting, rng)
    except InputError:
        if fitting.task.uses.supervision == "none":
            return []
        raise


def threshold_of_fewest_errors(
    fitting: Fitting, method: Method, folds: Sequence[HeldOutFold], rng: np.random.Generator
) -> float:
    """Return the threshold for a method that has been fitted on the whole training set.

    Args:
        fitting: The fold.
        method: The fitted method.
        folds: What `held_out_folds` returned. With none, the training pairs themselves decide.
        rng: It shuffles the pairs before they are scored.
    """
    pairs, every_mated = _training_pairs(fitting)
    wanted = np.concatenate([fold.anchors for fold in folds]) if folds else np.arange(len(pairs))
    scores, mated = score_pairs_of(method, fitting.training_rows, pairs[wanted], rng), every_mated
    if folds:
        parts = np.split(scores, np.cumsum([len(fold.anchors) for fold in folds])[:-1])
        scores = np.concatenate(list(map(HeldOutFold.on_scale_of, folds, parts)))
        mated = every_mated[np.concatenate([fold.pairs for fold in folds])]
    _require_both_kinds(mated)
    # Holding subjects out loses more non-mated pairs than mated ones: restore the proportion.
    return roc(scores[mated], scores[~mated]).best_threshold(float(every_mated.mean()))


def _fitted_copies(fitting: Fitting, rng: np.random.Generator) -> list[HeldOutFold]:
    (pairs, mated), groups = _training_pairs(fitting), fitting.task.training.groups
    assert groups is not None
    mixed = rng.permutation(len(pairs))
    splits = {
        group: (
            _within(groups == group, pairs),
            mixed[_within(groups != group, pairs[mixed])[:ANCHORS]],
        )
        for group in np.unique(groups)
    }
    usable = [group for group, (held, anchors) in splits.items() if len(held) and len(anchors)]
    folds, kinds, order = [], mated[:0], rng.permutation(usable)
    for group in order[:MOST_COPIES]:
        folds.append(_scored_by_a_copy(fitting, groups != group, *splits[group], rng))
        kinds = np.r_[kinds, mated[folds[-1].pairs]]
        if np.bincount(kinds, minlength=2).min() >= ENOUGH_PAIRS:
            break
    _require_both_kinds(kinds)
    drifts = _carrying_over_helps(fitting, folds[0], ~np.isin(groups, order[:2]), rng)
    return [replace(fold, drifts=drifts) for fold in folds]


def _scored_by_a_copy(
    fitting: Fitting, rows: Array, held: Array, anchors: Array, rng: np.random.Generator
) -> HeldOutFold:
    pairs = _training_pairs(fitting)[0][np.r_[held, anchors]]
    with fitting.copy(rows) as copy:
        scores = score_pairs_of(copy, fitting.training_rows, pairs, rng)
    return HeldOutFold(held, scores[: len(held)], anchors, scores[len(held) :], drifts=True)


def _carrying_over_helps(
    fitting: Fitting, fold: HeldOutFold, fewer: Array, rng: np.random.Generator
) -> bool:
    """Tell whether a copy fitted on `fewer` rows comes closer to a fold's scores, carried over."""
    shared = _within(fewer, _training_pairs(fitting)[0][fold.anchors])
    if not len(shared):
        return False
    try:
        smaller = _scored_by_a_copy(fitting, fewer, fold.pairs, fold.anchors[shared], rng)
    except InputError:
        return False
    known = np.isfinite(smaller.scores) & np.isfinite(fold.scores)
    carried, plain = (
        np.linalg.norm(np.sort(scores[known]) - np.sort(fold.scores[known].astype(float)))
        for scores in (smaller.on_scale_of(fold.anchor_scores[shared]), smaller.scores)
    )
    return bool(carried < plain)


def _training_pairs(fitting: Fitting) -> tuple[Array, Array]:
    training = fitting.task.training
    assert training.pairs is not None and training.mated is not None
    return training.pairs, training.mated


def _within(rows: Array, pairs: Array) -> Array:
    """Return the positions of the pairs whose two rows are both in a mask."""
    return np.flatnonzero(rows[pairs].all(axis=1))


def _require_both_kinds(mated: Array) -> None:
    if mated.all() or not mated.any():
        raise InputError(
            "the training pairs that would fix the decision threshold are not both mated and "
            "non-mated. Give the protocol more training subjects."
        )
