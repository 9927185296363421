"""Refuse a method whose arithmetic goes wrong on integer features.

Features keep their dtype, since packed codes would not survive as floats. But in `uint8`, 3 - 5 is
254, and no integer type holds a half. So a method that meets integers is tried on a few samples: as
they are, in float32 and in float64. One that reads bits fails on floats, or gives other scores for
each kind. One that converts its features gives the same for all three. Only a slip sets the
integers apart alone.
"""

from dataclasses import replace
from types import FunctionType

import numpy as np

from biofw.api import (
    Array,
    Comparator,
    Component,
    Fold,
    InputError,
    Kernel,
    Method,
    Pairs,
    Transform,
)
from biofw.components.live_objects import names_in
from biofw.components.recipe import family
from biofw.engine.cache.store import Cache, Memory
from biofw.engine.folds.comparing import score_pairs_of
from biofw.engine.folds.counted_pairs import CountedPairs
from biofw.engine.folds.fitting import Fitting, FoldTask
from biofw.engine.graph.chunks import Chunk
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.graph.template_rows import TemplateRows
from biofw.engine.guards.batch_dependence import same_scores
from biofw.trials.of_templates import OfTemplates

TRAINING_ROWS = 100
TRIED = 12
_MINDFUL = {"issubdtype", "kind", "uint8", "uint64", "bitwise_count"}


def refuse_wrapping(fitting: Fitting) -> None:
    """Call this after the method has run, which shows whether it met any integers."""
    dtypes = fitting.pipeline.integer_dtypes
    if fitting.task.spot_checks == 0:
        return
    if not dtypes or all(map(_minds_dtypes, family(fitting.task.method.build()))):
        return
    try:
        single, given = _trial_scores(fitting, np.float32), _trial_scores(fitting, None)
        if same_scores(given, single, single) or np.isnan(single).all():
            return
        double = _trial_scores(fitting, np.float64)
    except InputError:  # It reads bits, or needs more samples.
        return
    if same_scores(single, double, double) and not same_scores(given, double, double):
        raise InputError(
            f"its arithmetic wraps round or truncates on features of {' and '.join(sorted(dtypes))}"
            ", so its scores are wrong. Convert them first, as with features.astype(float)."
        )


def _minds_dtypes(component: Component) -> bool:
    """Tell whether it never meets integers, or its code means to treat them apart."""
    # A kernel is fitted on the features as they are, and called on floats.
    meets = isinstance(component, Transform | Comparator) and not isinstance(component, Method)
    if not meets and not (isinstance(component, Kernel) and component.learns):
        return True
    members = (each for base in type(component).__mro__ for each in vars(base).values())
    functions = (each for each in members if isinstance(each, FunctionType))
    return any(names_in(each.__code__) & _MINDFUL for each in functions)


def _trial_scores(fitting: Fitting, integers_as: type | None) -> Array:
    """Fit a copy on a few training rows, and score a few samples, in chunks of their own."""
    task, kept = fitting.task, _few_training_rows(fitting)
    if task.training_templates is not None:
        return _trial_scores_of_templates(task, kept, integers_as)
    samples, pairs = _few_pairs(task)
    chosen = np.r_[task.fold.train[kept], samples].astype(int)
    chunks = Chunk.gathered(task.chunks, chosen)
    train, tried = np.split(np.arange(len(chosen)), [kept.sum()])
    pairs = tried[pairs]
    fold = Fold(train, Pairs(*pairs.T))
    small = Fitting(
        replace(task, chunks=chunks, fold=fold, training=task.training.take(kept), counted=None),
        Pipeline(Cache(Memory(1e9)), integers_as),
    )
    with small.copy(np.ones(len(train), bool)) as copy:
        return score_pairs_of(copy, small.rows, pairs, np.random.default_rng(0))


def _trial_scores_of_templates(task: FoldTask, kept: Array, integers_as: type | None) -> Array:
    """Do the same where the training rows are templates, and score a few of the test's."""
    test = task.fold.test
    assert task.training_templates is not None and isinstance(test, OfTemplates)
    trained, tried = task.training_templates[kept], test.members[test.templates.samples[:TRIED]]
    chosen = np.union1d(trained.items, tried.items)
    trained, tried = (
        each.holding(np.searchsorted(chosen, each.items)) for each in (trained, tried)
    )
    chunks, training = Chunk.gathered(task.chunks, chosen), task.training.take(kept)
    small = Fitting(
        replace(task, chunks=chunks, training=training, training_templates=trained),
        Pipeline(Cache(Memory(1e9)), integers_as),
    )
    rows, pairs = TemplateRows(tried.holding(small.rows[tried.items])), _among(len(tried), task)
    with small.copy(np.ones(len(trained), bool)) as copy:
        return score_pairs_of(copy, rows, pairs, np.random.default_rng(0))


def _among(count: int, task: FoldTask) -> Array:
    """Return (pairs, 2) numbers among a few rows: all pairs, or as many as a matcher may get."""
    return np.argwhere(np.tri(count, k=-1, dtype=bool))[: _most_pairs(task)]


def _most_pairs(task: FoldTask) -> int | None:
    return None if task.spot_checks is None else min(max(task.spot_checks // 3, 1), TRIED)


def _few_pairs(task: FoldTask) -> tuple[Array, Array]:
    """Return a few of the test's samples, and (pairs, 2) numbers among them.

    A matcher gets as few as it may, and where it can, pairs whose scores it has given already.
    """
    test, most = task.fold.test, _most_pairs(task)
    if task.counted is None or isinstance(test, OfTemplates):
        samples = test.samples[:TRIED]
        return samples, _among(len(samples), task)
    listed = CountedPairs.of(test, task.counted).pairs.listed_pairs
    chosen = np.random.default_rng(0).choice(len(listed), min(most or TRIED, len(listed)), False)
    samples, pairs = np.unique(listed[chosen], return_inverse=True)
    return samples, pairs.reshape(-1, 2)


def _few_training_rows(fitting: Fitting) -> Array:
    """Return a mask of whole subjects and whole pairs, so that a fit has something to learn."""
    training = fitting.task.training
    assert training.subjects is not None
    kept = np.zeros(len(training.subjects), bool)
    kept[np.argsort(training.subjects, kind="stable")[:TRAINING_ROWS]] = True
    if training.pairs is not None:
        kept[training.pairs[: TRAINING_ROWS // 2]] = True
    return kept
