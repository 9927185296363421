"""Fit a method on a protocol's training set, fix its threshold, and save it."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from biofw.api import Array, Fold, InputError, Method, Pairs, Sample
from biofw.engine.bit_depth import usual_depth
from biofw.engine.cache import Cache, Disk, Memory
from biofw.engine.declarations import uses_of
from biofw.engine.fairness import check_method, tested
from biofw.engine.images import content_digest, pixels_of
from biofw.engine.isolation import fresh_classes
from biofw.engine.keys import distributions_of, forget_sources, library_versions
from biofw.engine.layout import Layout
from biofw.engine.loading import load_experiment
from biofw.engine.pipeline import CHUNK, Pipeline
from biofw.engine.preparation import SharedWork
from biofw.engine.repeats import training_once_each
from biofw.engine.rows import LazyRows
from biofw.engine.runner import PathLike, run_disk
from biofw.engine.scoring import FoldTask, fixed_threshold, permitted_labels, split_for_threshold
from biofw.engine.workers import WORKER_MEMORY, WorkerDiedError, one_thread, results_of
from biofw.models.contents import Contents
from biofw.models.file import load_model, replacing, write
from biofw.models.model import About, Model, finite_threshold, scored
from biofw.numerics.pairs import draw_pairs
from biofw.registry import warn_of_broken_plugins
from biofw.reports.progress import Bars
from biofw.results.experiment import Experiment
from biofw.settings.protocol_file import MethodChoice, NamedMethod, ProtocolFile, read_protocol
from biofw.settings.recipe import family

THRESHOLD_PAIRS = 10_000
"""The most mated pairs to draw for the threshold, where a protocol lists none."""
TRIAL_SAMPLES = 8

log = logging.getLogger("biofw")


class MethodError(InputError):
    """The input was right, and the method failed on it."""


def train(
    protocol: PathLike | Mapping[str, Any],
    method: MethodChoice | None,
    out: PathLike,
    *,
    fold: int | Literal["all"] = 1,
    threshold: float | None = None,
    data: PathLike | None = None,
    jobs: int | None = None,
    seed: int = 0,
    force: bool = False,
    cache: bool = True,
    progress: bool = True,
) -> Model:
    """Fit a method on one fold's training set, save it as one file, and return it as saved.

    Args:
        protocol: A bundled protocol's name, a file, or a mapping with a file's content.
        method: A name that the protocol lists, a method file, or `{name: method}`. With None,
            the only one that it lists.
        out: The model's file.
        fold: The fold, from 1. With "all", every sample of the protocol, the test's included.
        threshold: The threshold to store, in place of the one that docs/metrics.md defines.
        data: The folder with one sub-folder per dataset. By default, `$BIOFW_DATA`.
        jobs: How many processes extract features. By default, one per core.
        seed: The method's seed.
        force: Whether to replace an existing file.
        cache: Whether to read and write the cache.
        progress: Whether to show progress bars on standard error, where that is a terminal.

    Raises:
        InputError: If a file, a setting or the data is wrong, or the method fails.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    threshold = None if threshold is None else finite_threshold(threshold)
    warn_of_broken_plugins()
    forget_sources()
    file = read_protocol(protocol)
    chosen, contents = _only_method(file, method), Contents()
    contents.stored(chosen.recipe)  # What cannot be saved is refused before any work.
    with replacing(Path(out), force) as stream, Bars(progress) as bars, run_disk(cache) as disk:
        with bars.waiting("Reading the dataset"):
            experiment = load_experiment(file, data, [chosen])
        check_method(chosen, rules := file.protocol.build(), experiment.folds)
        layout = Layout(_with_fold(experiment, fold), seed)
        instance: Method = chosen.recipe.build()
        uses = uses_of(instance, rules)
        task = FoldTask(chosen.recipe, uses, layout.chunks, *_fold_of(layout, fold), layout.key)
        _prepare(task, layout, disk, jobs, bars)
        trial = _trial_samples(experiment, layout, task)
        try:
            with bars.waiting("Fitting"), fresh_classes(instance):
                stored, facts = _fitted(instance, task, threshold, disk, contents)
                expected = _trial_scores(instance, trial)
                size = _only_size(instance, experiment.samples, trial)
            owners = {name for each in family(instance) for name in distributions_of(type(each))}
            about = About(
                method=chosen.name,
                protocol=experiment.name,
                fingerprint=experiment.fingerprint,
                fold=fold,
                seed=seed,
                takes="images" if not experiment.samples.are_features else "features",
                size=size,
                bits=usual_depth(experiment.samples[layout.order[task.fold.train]]),
                synthetic=experiment.synthetic,
                uses=asdict(uses),
                settings=chosen.recipe.written(),
                files=[name.partition("/")[2] for name in contents.files],
                versions=library_versions({"biofw", *owners}),
                **facts,
            )
            write(stream, about, stored, contents.files)
            model = load_model(stream.name)
            _check_survival(model, trial, expected)
        except InputError as error:
            raise MethodError(f"the method '{chosen.name}' failed: {error}") from error
    if about.threshold is None:
        log.warning(
            "the training set has too few mated or non-mated pairs to fix a threshold, so the "
            "model gives scores and no decisions. Use --fold all, or give --threshold."
        )
    return model


def _only_method(file: ProtocolFile, choice: MethodChoice | None) -> NamedMethod:
    if choice is None and len(file.listed) > 1:
        raise InputError(f"say which method to train, with --method: {', '.join(file.listed)}.")
    methods = file.methods([] if choice is None else [choice])
    if len(methods) > 1:
        raise InputError(f"a model holds one method, not {len(methods)}.")
    if methods[0].recipe.parameters.get("comparator", ()) is None:
        methods[0].place.fail(
            f"to be a model, the method '{methods[0].name}' needs a 'comparator'."
        )
    return methods[0]


def _with_fold(experiment: Experiment, fold: int | str) -> Experiment:
    """Check the choice. For "all", return an experiment whose one fold trains on everything."""
    folds = experiment.folds
    if fold != "all":
        if not isinstance(fold, int) or not 1 <= fold <= len(folds):
            span = "1" if len(folds) == 1 else f"from 1 to {len(folds)},"
            raise InputError(f"the fold must be {span} or 'all', not {fold}.")
        return experiment
    lists = [each.train_pairs for each in folds if each.train_pairs is not None]
    tests = (each.test for each in folds)
    lists += [np.c_[each.probes, each.references] for each in tests if isinstance(each, Pairs)]
    pairs = np.unique(np.vstack(lists), axis=0) if lists else None
    whole = Fold(np.arange(len(experiment.samples)), folds[0].test, pairs)
    return replace(experiment, folds=[training_once_each(experiment, whole)])


def _fold_of(layout: Layout, fold: int | Literal["all"]) -> tuple[Fold, Any]:
    return layout.folds[0 if fold == "all" else fold - 1]


def _prepare(task: FoldTask, layout: Layout, disk: Disk, jobs: int | None, bars: Bars) -> None:
    """Let the workers do what the fit would otherwise do alone, for the training samples only."""
    shared = SharedWork(layout, disk)
    shared.add([task])
    needed = {layout.chunks[at] for at in np.unique(task.fold.train // CHUNK).astype(int)}
    for title, find in (
        ("Extracting features", shared.feature_tasks),
        ("Computing Gram matrices", shared.gram_tasks),
    ):
        tasks = [each for each in find() if each.chunk in needed]
        with suppress(WorkerDiedError):
            list(bars.track(title, results_of(tasks, disk, jobs), len(tasks)))


def _fitted(
    method: Method, task: FoldTask, given: float | None, disk: Disk, contents: Contents
) -> tuple[Any, dict[str, Any]]:
    """Fit as a run does, and return the stored method and the facts of its training."""
    pipeline = Pipeline(Cache(Memory(WORKER_MEMORY), disk))
    rows = LazyRows.over(pipeline, task.chunks, task.uses.annotations)
    threshold, fitted, chosen = given, np.arange(len(task.fold.train)), None
    if given is None and method.threshold is None:
        paired = _with_pairs(task)
        split = split_for_threshold(paired, method)
        mated = paired.training.mated
        if split[1] is not None and mated is not None and len(set(mated[split[1]])) == 2:
            fitted, chosen = split
    with one_thread():
        method.fit(rows[task.fold.train[fitted]], permitted_labels(task).take(fitted))
        # Stored now, since scoring lets a transductive method add what it observes.
        stored = contents.stored(method)
        source = "user"
        if given is None and method.threshold is not None:
            threshold, source = float(method.threshold), "comparator"
        elif chosen is not None:
            rng = np.random.default_rng(task.training.reseeded("order").seed)
            threshold = fixed_threshold(paired, method, rows, chosen, rng)
            source = "training" if len(fitted) == len(task.fold.train) else "held-out"
    known = threshold is not None and math.isfinite(threshold)
    return stored, {
        "samples": len(task.fold.train),
        "held_out": len(task.fold.train) - len(fitted),
        "failed": len(pipeline.failed),
        "threshold": threshold if known else None,
        "threshold_from": source if known else None,
    }


def _with_pairs(task: FoldTask) -> FoldTask:
    """Draw pairs for the threshold where the protocol lists none, as in identification."""
    training = task.training
    subjects, groups = training.subjects, training.groups
    if training.pairs is not None or subjects is None or groups is None or not len(subjects):
        return task
    rng = np.random.RandomState(training.reseeded("threshold").seed)
    if task.uses.supervision == "none":
        groups = np.zeros_like(groups)  # No inner fold will be held out, so pairs may span them.
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    pairs = np.vstack(
        [each[draw_pairs(subjects[each], THRESHOLD_PAIRS, 1, rng)[0]] for each in members]
    )
    mated = subjects[pairs[:, 0]] == subjects[pairs[:, 1]]
    return replace(task, training=replace(training, pairs=pairs, mated=mated))


def _trial_samples(experiment: Experiment, layout: Layout, task: FoldTask) -> list[Sample]:
    """Return a few samples on which to try the model. Nothing is learned from them."""
    positions = np.r_[task.fold.train, tested(task.fold)][:TRIAL_SAMPLES].astype(int)
    return [experiment.samples[at] for at in layout.order[positions]]


def _trial_scores(method: Method, samples: Sequence[Sample]) -> Array:
    every = np.arange(len(samples))
    return scored(method, samples, Pairs(every, np.roll(every, 1)))[0]


def _only_size(
    method: Method, samples: Sequence[Sample], trial: Sequence[Sample]
) -> tuple[int, int] | None:
    """Return the images' (width, height), if the method cannot compare them with larger ones."""
    if samples[0].features is not None:
        return None
    images = [pixels_of(sample, content_digest(sample)) for sample in trial]
    margins = [[(0, each.shape[0]), (0, each.shape[1]), (0, 0)][: each.ndim] for each in images]
    larger = [
        replace(sample, file=None, pixels=np.pad(pixels, margin, "edge"))
        for sample, pixels, margin in zip(trial, images, margins, strict=True)
    ]
    if len({each.shape[:2] for each in images}) > 1:
        return None
    try:
        _trial_scores(method, [*trial, *larger])
    except InputError:
        return images[0].shape[1], images[0].shape[0]
    return None


def _check_survival(model: Model, trial: Sequence[Sample], expected: Array) -> None:
    advice = "Keep all that `fit` learns in attributes of self whose names end in an underscore."
    try:
        scores = _trial_scores(model.method, trial)
    except InputError as error:
        raise InputError(f"once saved and loaded, {error} {advice}") from error
    # Gram blocks of other shapes round differently in float32.
    slack = 1e-3 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    if not np.allclose(scores, expected, rtol=0, atol=slack, equal_nan=True):
        raise InputError(f"once saved and loaded, it gives other scores. {advice}")
