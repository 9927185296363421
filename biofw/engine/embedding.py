"""Take every sample through a method's stages, and keep the features that reach its comparator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from biofw.api import Array, InputError, Method, Rows, Stage
from biofw.components.calls import stacked
from biofw.components.recipe import Recipe, family, label
from biofw.engine.benchmark import Benchmark
from biofw.engine.cache.folder import run_disk
from biofw.engine.cache.store import Cache, Disk, memory_of
from biofw.engine.execution.dispatch import answers
from biofw.engine.execution.processes import Lost
from biofw.engine.execution.threads import one_thread
from biofw.engine.folds.fitting import Fitting
from biofw.engine.folds.shared_work import SharedWork
from biofw.engine.graph.chunks import CHUNK
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.guards.fresh_state import fresh_state
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.named import NamedMethod
from biofw.engine.methods.training_labels import succeeded_rows
from biofw.engine.plan import Plan
from biofw.engine.run import RunOptions, groups_of
from biofw.engine.supplying import samples_with_rows
from biofw.numerics.blocks import as_floats
from biofw.progress import Bars
from biofw.storage.nested import found

AFTER_THE_FEATURES = ("modality", "pooling", "pairs", "comparator")


@dataclass(frozen=True, eq=False)
class Embedded:
    """A method's features, in the order of the dataset."""

    ids: Array
    features: Array
    """(samples, ...) numbers, with a row of NaN for a sample that failed."""
    failures: dict[str, str]
    """The reason for each of those, by its id."""
    trained: Array | None
    """(samples,) booleans for the samples that the features were learned from, if any were."""
    rest: dict[str, Any]
    """The method's keys that act after these features, as a file writes them, where it has any."""


def embedded(
    benchmark: Benchmark, method: NamedMethod, fold: int | None, options: RunOptions
) -> Embedded:
    """Return the features that a run of a method would compare.

    Args:
        benchmark: The dataset and the protocol.
        method: The method.
        fold: Whose training set its stages learn from, counted from 1. It is needed only where
            they learn, and there are several folds.
        options: As for a run.
    """
    built, protocol = method.recipe.build(), benchmark.protocol.build()
    _require_features(built, method.name)
    with Bars(options.progress) as bars, run_disk(options.cache) as disk:
        with bars.waiting("Reading the dataset"):
            (group,) = groups_of(benchmark, [method], options.data, ())
        learns, count = _features_are_learned(built), len(group.experiment.folds)
        number = _fold_number(fold, count, method.name if learns else None)
        plan = Plan(group.experiment, protocol, options.seed, group.embeddings)
        _extract(plan, method, options, disk, bars)
        with bars.waiting("Gathering the features"), one_thread(), fresh_state(built):
            if learns:
                plan.check_pictures(disk)  # Training goes without the copies, as in a run.
            pipeline = Pipeline(Cache(memory_of(disk), disk))
            fitting, chain = Fitting(plan.tasks(method)[number], pipeline), built
            if learns:
                chain = fitting.settled(built)
                fitting.fit(built)
            wanted = np.flatnonzero(samples_with_rows(plan.experiment, built, protocol))
            rows = built.apply(fitting.rows[plan.layout.position[wanted]])
            features = _features(rows, np.argsort(plan.layout.position[wanted]))
            ids = plan.experiment.samples.column("id")[wanted]
            failures = {id: why.reason for id, why in zip(ids, rows.failures, strict=True) if why}
    for name in sorted(pipeline.batch_dependent):
        raise InputError(
            f"what {name} gives for one sample depends on the other samples, which a file of "
            "features would hide. Learn any statistics in `fit`."
        )
    trained = np.isin(wanted, plan.experiment.folds[number].train) if learns else None
    written = Recipe.of(chain).written()
    rest = {key: written[key] for key in AFTER_THE_FEATURES if written.get(key) is not None}
    return Embedded(ids, features, failures, trained, rest)


def _require_features(method: Method, name: str) -> None:
    """Refuse a method that gives its comparator more than one vector of a sample can hold."""
    for chain in getattr(method, "candidates", [method]):
        members = family(chain.comparator) if chain.comparator else ()
        if any(isinstance(member, Method) for member in members):
            raise InputError(
                f"the comparator of '{name}' runs methods of its own, so no one set of features "
                "gives its scores. Embed each of those methods."
            )
        for last in (
            each.stages[-1] for each in chain.modalities.values() or [chain] if each.stages
        ):
            if last.gives_any_length:
                raise InputError(
                    f"in '{name}', {label(last)} gives features of any length, and a file of "
                    "embeddings has one shape. Add a transform that makes one vector of each."
                )
        if chain.comparator and chain.comparator.takes != "features":
            raise InputError(f"'{name}' compares {chain.comparator.takes}, so it has no features.")


def _features_are_learned(method: Method) -> bool:
    """Tell whether the training set changes them. A search may choose any of its stages."""
    if not isinstance(method, Chain):
        return True
    parts = found([method.stages, dict(method.modalities)], (Stage, Method))
    return any(part.learns for part in parts)


def _fold_number(fold: int | None, count: int, learner: str | None) -> int:
    if fold is None and learner and count > 1:
        raise InputError(
            f"the features of '{learner}' are learned anew in each of {count} folds, and one "
            "fold's have learned from the tests of the others. Choose one, as in --fold 1."
        )
    if fold is not None and not 1 <= fold <= count:
        raise InputError(f"--fold is {fold}, and the folds are numbered from 1 to {count}.")
    return (fold or 1) - 1


def _extract(plan: Plan, method: NamedMethod, options: RunOptions, disk: Disk, bars: Bars) -> None:
    """Let the workers put the output of the fixed stages in the cache."""
    shared = SharedWork(plan.layout, disk)
    shared.add(plan.tasks(method)[:1])
    tasks = shared.feature_tasks()
    executor = options.workers.executor([method.recipe], [plan.layout], options.budget, disk)
    try:
        arriving = answers(executor, tasks, lambda _: True)
        for _, answer in bars.track("Extracting features", arriving, len(tasks)):
            if isinstance(answer, Lost):
                raise InputError(f"'{method.name}': {answer.why} while extracting features.")
    finally:
        executor.close()


def _features(rows: Rows, order: Array) -> Array:
    """Gather some rows' features, a chunk at a time in the given order, with NaN for failures."""
    done = order[succeeded_rows(rows)[order]]
    if not len(done) and (first := rows.failures[0]):
        raise InputError(f"every sample failed in {first.reason}.")
    example = rows[done[:1]].features
    example = example if len(done) == len(rows) else as_floats(example)
    features = np.empty((len(rows), *example.shape[1:]), example.dtype)
    if len(done) < len(rows):
        features.fill(np.nan)
    for start in range(0, len(done), CHUNK):
        some = done[start : start + CHUNK]
        piece = stacked([example, rows[some].features], "the method", np.concatenate)[1:]
        features = features.astype(piece.dtype, copy=False)
        features[some], example = piece, piece[:1]
    return features
