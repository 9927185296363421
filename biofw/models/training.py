"""Fit a method on a protocol's training set, fix its threshold, and save it."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from biofw.api import Fold, InputError, Method
from biofw.components.declarations import supplied_files
from biofw.components.recipe import family
from biofw.components.versions import distributions_of, library_versions
from biofw.data.decoders.bit_depth import usual_depth
from biofw.data.decoders.blanks import each_alone
from biofw.engine.cache.folder import run_disk
from biofw.engine.cache.keys import forget_sources
from biofw.engine.cache.store import WORKER_MEMORY, Cache, Disk, Memory
from biofw.engine.execution.dispatch import WorkerDiedError, results_of
from biofw.engine.execution.options import WorkerOptions
from biofw.engine.execution.threads import one_thread
from biofw.engine.folds.fitting import Fitting, FoldTask
from biofw.engine.folds.integer_trial import refuse_wrapping
from biofw.engine.folds.layout import Layout
from biofw.engine.folds.shared_work import SharedWork
from biofw.engine.graph.chunks import CHUNK
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.guards.fresh_state import fresh_state
from biofw.engine.guards.repeats import training_once_each
from biofw.engine.loading import cut_experiment, load_experiment
from biofw.engine.methods.named import NamedMethod
from biofw.engine.methods.permissions import check_method
from biofw.engine.plan import Plan
from biofw.engine.supplying import as_content
from biofw.models.choosing_threshold import ThresholdChoice
from biofw.models.contents import Contents
from biofw.models.file import read_model, replacing, write
from biofw.models.model import About, Model, finite_threshold
from biofw.models.number_types import integer_type
from biofw.models.reference_scores import reference_for
from biofw.models.trying import check_survival, form_taken, only_size, trial_samples, trial_scores
from biofw.progress import Bars
from biofw.registry import warn_of_broken_plugins
from biofw.results.experiment import Experiment
from biofw.settings.protocol_file import MethodChoice, ProtocolFile, read_protocol

PathLike = str | os.PathLike[str]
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
    WorkerOptions(jobs)  # It refuses a number that makes no sense.
    threshold = None if threshold is None else finite_threshold(threshold)
    _check_target(fmr, threshold)
    warn_of_broken_plugins()
    forget_sources()
    file = read_protocol(protocol)
    file.require_clean("a model is trained, and has its threshold fixed, on clean samples")
    chosen, contents = _only_method(file, method, data), Contents()
    rules, experiment, ranks = file.protocol.build(), None, None
    if supplied_files(chosen.recipe.build()):
        unread = _of_single_samples(cut_experiment(file, data, [chosen]))
        experiment, chosen = as_content(unread, rules, chosen)
        ranks = unread.content  # A run meets the samples in this order, and draws its pairs in it.
    contents.stored(chosen.recipe)  # What cannot be saved is refused before any work.
    with replacing(Path(out), force) as stream, Bars(progress) as bars, run_disk(cache) as disk:
        with bars.waiting("Reading the dataset"):
            experiment = experiment or _of_single_samples(load_experiment(file, data, [chosen]))
        check_method(chosen, rules, experiment.folds)
        plan = Plan(_with_fold(experiment, fold), rules, seed, ranks=ranks)
        index = 0 if fold == "all" else fold - 1
        _prepare(plan.tasks(chosen)[index], plan.layout, disk, jobs, bars)
        plan.check_pictures(disk, has_test=fold != "all")
        fitting = Fitting(plan.tasks(chosen)[index], Pipeline(Cache(Memory(WORKER_MEMORY), disk)))
        try:
            choice = ThresholdChoice(threshold)
            if threshold is None:
                with bars.waiting("Setting the threshold"), one_thread():
                    choice = ThresholdChoice.for_target(fitting, fmr)
            with bars.waiting("Fitting"):
                facts = _provenance(chosen, plan, fitting.task) | {"fold": fold}
                model = _fitted_and_saved(plan, fitting, choice, facts, contents, stream)
        except InputError as error:
            raise MethodError(f"the method '{chosen.name}' failed: {error}") from error
    if model.about.threshold is None:
        log.warning("the model gives scores and no decisions: %s", model.no_threshold)
    return model


def _fitted_and_saved(
    plan: Plan,
    fitting: Fitting,
    choice: ThresholdChoice,
    facts: Mapping[str, Any],
    contents: Contents,
    stream: IO[bytes],
) -> Model:
    """Fit the method, write its file, and return the model that the file gives back."""
    method: Method = fitting.task.method.build()
    trial = trial_samples(plan, fitting.task)
    with fresh_state(method), one_thread():
        # Stored at once, since scoring lets a transductive method add what it observes.
        stored = contents.stored(fitting.fit(method))
        refuse_wrapping(fitting)
        expected, size = trial_scores(method, trial), only_size(method, trial)
        reference = reference_for(method, trial)
        choice = choice.confirmed(method, fitting)
    files = [name.partition("/")[2] for name in contents.files]
    failed = len(fitting.pipeline.failed)
    about = About(**facts, **choice.facts(), size=size, files=files, failed=failed)
    write(stream, about, stored, contents.files, reference)
    check_survival(model := read_model(Path(stream.name))[0], trial, expected)
    return model


def _provenance(chosen: NamedMethod, plan: Plan, task: FoldTask) -> dict[str, Any]:
    """Return what the model's file says of its method and of its training set."""
    experiment, parts = plan.experiment, family(chosen.recipe.build())
    owners = {name for part in parts for name in distributions_of(type(part))}
    return {
        "method": chosen.name,
        "settings": chosen.recipe.written(),
        "versions": library_versions({"biofw", *owners}),
        "seed": plan.layout.seed,
        "uses": asdict(task.uses.on(experiment.outside_data)),
        "protocol": experiment.name,
        "fingerprint": experiment.fingerprint,
        "synthetic": experiment.synthetic,
        "takes": form_taken(chosen.recipe.build(), experiment.samples),
        "bits": usual_depth(experiment.samples[plan.layout.order[task.fold.train]]),
        "integers": integer_type(trial_samples(plan, task)),
        "samples": len(task.fold.train),
    }


def _check_target(fmr: float | None, threshold: float | None) -> None:
    if fmr is not None and threshold is not None:
        raise InputError("give a target FMR or a threshold, not both.")
    if fmr is not None and not 0 < fmr < 1:
        raise InputError(f"the FMR is a fraction between 0 and 1, such as 0.001, not {fmr:g}.")


def _only_method(
    file: ProtocolFile, choice: MethodChoice | None, data: PathLike | None
) -> NamedMethod:
    if choice is None and len(file.listed) > 1:
        raise InputError(f"say which method to train, with --method: {', '.join(file.listed)}.")
    methods = file.methods([] if choice is None else [choice], data)
    if len(methods) > 1:
        raise InputError(f"a model holds one method, not {len(methods)}.")
    if methods[0].recipe.parameters.get("comparator", ()) is None:
        methods[0].place.fail(
            f"to be a model, the method '{methods[0].name}' needs a 'comparator'."
        )
    return methods[0]


def _of_single_samples(experiment: Experiment) -> Experiment:
    if experiment.compared is not experiment:
        raise InputError(
            f"a model compares single samples, and {experiment.name} compares templates, whose "
            "threshold would not suit it. Train it on a protocol without 'templates'."
        )
    return experiment


def _with_fold(experiment: Experiment, fold: int | str) -> Experiment:
    """Check the choice. For "all", return an experiment whose one fold trains on everything."""
    folds = experiment.folds
    if fold != "all":
        if not isinstance(fold, int) or not 1 <= fold <= len(folds):
            span = "1" if len(folds) == 1 else f"from 1 to {len(folds)},"
            raise InputError(f"the fold must be {span} or 'all', not {fold}.")
        return experiment
    if experiment.subjects_are_inferred:
        raise InputError(
            "to train on all samples, biofw must know their subjects, and this dataset says only "
            "which of its listed pairs are mated. Give the subjects in a manifest."
        )
    lists = [each.train_pairs for each in folds if each.train_pairs is not None]
    lists += filter(len, (each.test.listed_pairs for each in folds))
    pairs = np.unique(np.vstack(lists), axis=0) if lists else None
    whole = Fold(np.arange(len(experiment.samples)), folds[0].test, pairs)
    content = each_alone(experiment.content, experiment.blanks)
    return training_once_each(replace(experiment, folds=[whole]), content)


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
            done = results_of(tasks, disk, jobs, [task.method.build()])
            list(bars.track(title, done, len(tasks)))
