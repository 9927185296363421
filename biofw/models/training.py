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
from biofw.engine.comparing import score_pairs_of
from biofw.engine.crossings import pictures_of, with_pictures_checked
from biofw.engine.declarations import uses_of
from biofw.engine.fairness import check_method, tested
from biofw.engine.fitting import Fitting, FoldTask
from biofw.engine.images import content_digest, pixels_of
from biofw.engine.isolation import fresh_state
from biofw.engine.keys import distributions_of, forget_sources, library_versions
from biofw.engine.layout import Layout
from biofw.engine.loading import load_experiment
from biofw.engine.overflow import refuse_wrapping
from biofw.engine.pipeline import CHUNK, Pipeline
from biofw.engine.preparation import SharedWork
from biofw.engine.repeats import training_once_each
from biofw.engine.runner import PathLike, run_disk
from biofw.engine.workers import WORKER_MEMORY, WorkerDiedError, one_thread, results_of
from biofw.models.contents import Contents
from biofw.models.file import load_model, replacing, write
from biofw.models.held_out import HeldOut, TooFewSubjectsError, held_out_comparisons
from biofw.models.model import About, Model, finite_threshold, scored
from biofw.models.operating_point import DEFAULT_FMR, calibrated
from biofw.registry import warn_of_broken_plugins
from biofw.reports.progress import Bars
from biofw.results.experiment import Experiment
from biofw.settings.protocol_file import MethodChoice, NamedMethod, ProtocolFile, read_protocol
from biofw.settings.recipe import family

FALSE_MATCHES = 100
"""A threshold rests on so many false matches, if the training set has pairs enough."""
MOST_PAIRS = 3_000_000
MOST_EXCESS = 3
"""The whole fit may pass the target FMR by this factor on its own training pairs, for chance."""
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
    fmr: float | None = None,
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
        fmr: The false match rate that the threshold aims at, as a fraction. By default 0.001, or
            the lowest that the training set supports.
        threshold: The threshold to store, in place of one for a false match rate.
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
    _check_target(fmr, threshold)
    warn_of_broken_plugins()
    forget_sources()
    file = read_protocol(protocol)
    chosen, contents = _only_method(file, method), Contents()
    contents.stored(chosen.recipe)  # What cannot be saved is refused before any work.
    with replacing(Path(out), force) as stream, Bars(progress) as bars, run_disk(cache) as disk:
        with bars.waiting("Reading the dataset"):
            experiment = load_experiment(file, data, [chosen])
        check_method(chosen, rules := file.protocol.build(), experiment.folds)
        layout = Layout(experiment := _with_fold(experiment, fold), seed)
        instance: Method = chosen.recipe.build()
        uses = uses_of(instance, rules)
        task = FoldTask(chosen.recipe, uses, layout.chunks, *_fold_of(layout, fold), layout.key)
        _prepare(task, layout, disk, jobs, bars)
        if not experiment.samples.are_features:
            # As in a run, training loses a picture that it has twice, or that is the test's.
            checker = Pipeline(Cache(Memory(0), disk))
            if fold == "all":
                experiment = training_once_each(experiment, pictures_of(layout, checker)[0])
            else:
                experiment = with_pictures_checked(experiment, rules, layout, checker)
            layout.place(experiment.folds)
            cleaned, training = _fold_of(layout, fold)
            task = replace(task, fold=cleaned, training=training)
        trial = _trial_samples(experiment, layout, task)
        try:
            fitting = Fitting(task, Pipeline(Cache(Memory(WORKER_MEMORY), disk)))
            with bars.waiting("Setting the threshold"), one_thread():
                decision, held_out = _decision(fitting, fmr, threshold)
            with bars.waiting("Fitting"), fresh_state(instance), one_thread():
                # Stored at once, since scoring lets a transductive method add what it observes.
                stored = contents.stored(fitting.fit(instance))
                refuse_wrapping(fitting)
                expected = _trial_scores(instance, trial)
                size = _only_size(instance, experiment.samples, trial)
                if held_out and instance.learns:
                    decision = _confirmed(decision, held_out, instance, fitting)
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
                uses=asdict(uses.on(experiment.outside_data)),
                settings=chosen.recipe.written(),
                files=[name.partition("/")[2] for name in contents.files],
                versions=library_versions({"biofw", *owners}),
                samples=len(task.fold.train),
                failed=len(fitting.pipeline.failed),
                **decision,
            )
            write(stream, about, stored, contents.files)
            model = load_model(stream.name)
            _check_survival(model, trial, expected)
        except InputError as error:
            raise MethodError(f"the method '{chosen.name}' failed: {error}") from error
    if about.threshold is None:
        log.warning("the model gives scores and no decisions: %s", model.no_threshold)
    return model


def _check_target(fmr: float | None, threshold: float | None) -> None:
    if fmr is not None and threshold is not None:
        raise InputError("give a target FMR or a threshold, not both.")
    if fmr is not None and not 0 < fmr < 1:
        raise InputError(f"the FMR is a fraction between 0 and 1, such as 0.001, not {fmr:g}.")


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
    return training_once_each(replace(experiment, folds=[whole]), experiment.content)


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


def _decision(
    fitting: Fitting, fmr: float | None, given: float | None
) -> tuple[dict[str, Any], HeldOut | None]:
    """Return what the model's file says of its threshold, and the comparisons that set it."""
    if given is not None:
        return {"threshold": given, "threshold_from": "user", "held_out": 0}, None
    wanted = min(math.ceil(FALSE_MATCHES / min(fmr or 1, DEFAULT_FMR)), MOST_PAIRS)
    try:
        held_out = held_out_comparisons(fitting, wanted)
        threshold, calibration = calibrated(held_out, fmr)
    except TooFewSubjectsError as error:
        return _no_decision(str(error)), None
    learns = fitting.task.method.build().learns
    return {
        "threshold": threshold,
        "threshold_from": "held-out" if learns else "training",
        "held_out": len(np.unique(held_out.pairs)) if learns else 0,
        "calibration": calibration,
    }, held_out


def _confirmed(
    decision: dict[str, Any], held_out: HeldOut, fitted: Method, fitting: Fitting
) -> dict[str, Any]:
    """Drop a threshold that suits the copies of a method, and not the whole fit.

    A fit tells its own training subjects apart better than new people. So if even they match too
    often, its scores are on another scale than those of the copies.
    """
    strangers = held_out.pairs[~held_out.mated]
    scores = score_pairs_of(fitted, fitting.training_rows, strangers, np.random.default_rng(0))
    share = np.mean(scores >= decision["threshold"])
    if share <= MOST_EXCESS * decision["calibration"].target_fmr:
        return decision
    return _no_decision(
        "the method's scores shift with the size of its training set, so at the threshold from "
        f"held-out subjects {share:.1%} of its non-mated training pairs would match"
    )


def _no_decision(reason: str) -> dict[str, Any]:
    return {"threshold": None, "threshold_from": None, "held_out": 0, "reason": reason}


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
