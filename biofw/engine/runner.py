"""Run methods under a protocol."""

import os
import tempfile
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from biofw.api import InputError, Protocol
from biofw.engine.budget import Budget
from biofw.engine.cache import Cache, Disk, Entry, Memory, cache_folder
from biofw.engine.declarations import uses_of
from biofw.engine.digests import content_ranks
from biofw.engine.fairness import check_content, check_method
from biofw.engine.images import UnreadableImageError
from biofw.engine.isolation import fresh_classes
from biofw.engine.keys import forget_sources
from biofw.engine.layout import Layout
from biofw.engine.loading import load_experiment
from biofw.engine.pipeline import Pipeline
from biofw.engine.preparation import SharedWork
from biofw.engine.record import result_of
from biofw.engine.scoring import FoldTask, score_fold
from biofw.engine.workers import Task, WorkerDiedError, memory_of, results_of
from biofw.messages import cause
from biofw.registry import warn_of_broken_plugins
from biofw.reports.progress import Bars
from biofw.results.conditions import conditions_of
from biofw.results.experiment import Experiment
from biofw.results.folder import check_writable, save
from biofw.results.result import Failed, Result, Run
from biofw.settings.protocol_file import MethodChoice, NamedMethod, read_protocol

PathLike = str | os.PathLike[str]


def run(
    protocol: PathLike | Mapping[str, Any],
    methods: MethodChoice | Iterable[MethodChoice] = (),
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    seed: int = 0,
    by: Sequence[str] = (),
    memory: str | float | None = None,
    max_scores: int | None = None,
    cache: bool = True,
    progress: bool = True,
) -> Run:
    """Run methods under a protocol, and return each one's result or the cause of its failure.

    Args:
        protocol: A bundled protocol's name, a file, or a mapping with a file's content.
        methods: Names that the protocol lists, method files, or `{name: method}` mappings whose
            components may be instances. By default, all that the protocol lists.
        data: The folder with one sub-folder per dataset. By default, `$BIOFW_DATA`.
        out: Where to write the result folders. By default, nowhere.
        jobs: How many processes to use. By default, one per core.
        seed: The seed of the methods. It does not change the folds.
        by: Labels of the probes, for each value of which to give the figures too.
        cache: Whether to read and write the cache.
        progress: Whether to show progress bars on standard error, where that is a terminal.

    Raises:
        InputError: If a file, a setting or the data is wrong.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    budget = Budget.of(memory, max_scores)
    warn_of_broken_plugins()
    forget_sources()
    file = read_protocol(protocol)
    chosen = file.methods(
        [methods] if isinstance(methods, str | os.PathLike | Mapping) else methods
    )
    if out is not None:
        check_writable(Path(out))
    with Bars(progress) as bars, run_disk(cache) as disk:
        with bars.waiting("Reading the dataset"):
            experiment = load_experiment(file, data)
        rules, by = file.protocol.build(), list(dict.fromkeys([*file.by, *by]))
        conditions_of(experiment, by)
        for method in chosen:
            check_method(method, rules, experiment.folds)
        results = {}
        for result in _Runner(experiment, rules, by, seed, disk, jobs, bars, budget).results(
            chosen
        ):
            if out is not None and isinstance(result, Result):
                result = replace(result, folder=save(result, Path(out)))
            results[result.method] = result
    return Run(experiment, [results[method.name] for method in chosen])


@contextmanager
def run_disk(lasting: bool) -> Iterator[Disk]:
    folder = cache_folder()
    try:
        if lasting:
            # Features of people's faces are nobody else's to read.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(
            prefix="run-", dir=folder if lasting else None, ignore_cleanup_errors=True
        )
    except OSError as error:
        raise InputError(
            f"cannot write to the cache {folder}: {error.strerror}. Move it with BIOFW_CACHE."
        ) from error
    with scratch as name:
        try:
            yield Disk(folder if lasting else Path(name), Path(name))
        finally:
            memory_of.cache_clear()


@dataclass(frozen=True)
class _Attempt:
    """A fold as a worker's task. A method's error comes back as a value."""

    name: str
    task: FoldTask

    def __call__(self, pipeline: Pipeline) -> Entry | Failed:
        try:
            task_key = self.task.key
            with fresh_classes(self.task.method.build()):
                value = pipeline.cache.fetch(
                    "fit", task_key, lambda: score_fold(self.task, pipeline)
                )
        except UnreadableImageError:
            raise
        except (Exception, SystemExit) as error:
            return Failed(self.name, cause(error), traceback.format_exc())
        return Entry(value, pipeline.cache.costs)


class _Runner:
    def __init__(
        self,
        experiment: Experiment,
        protocol: Protocol,
        by: Sequence[str],
        seed: int,
        disk: Disk,
        jobs: int | None,
        bars: Bars,
        budget: Budget,
    ) -> None:
        self.experiment, self.protocol, self.by = experiment, protocol, by
        self.disk, self.jobs, self.bars = disk, jobs, bars
        self.layout = Layout(experiment, seed)
        self.keeping = budget.keeping(protocol, experiment.folds, self.layout.subjects)
        self.tasks: dict[str, list[FoldTask]] = {}
        self.done: dict[str, dict[int, Entry]] = {}

    def results(self, methods: Sequence[NamedMethod]) -> Iterator[Result | Failed]:
        """Yield each method's result as soon as its last fold is done."""
        for method in methods:
            uses, layout = uses_of(method.recipe.build(), self.protocol), self.layout
            self.tasks[method.name] = tasks = [
                FoldTask(
                    method.recipe,
                    uses,
                    layout.chunks,
                    fold,
                    training,
                    layout.key,
                    self.keeping,
                    self.disk.scratch,
                    self.jobs or 2,
                )
                for fold, training in layout.folds
            ]
            cached = ((at, self.disk.get(task.key)) for at, task in enumerate(tasks))
            self.done[method.name] = {at: entry for at, entry in cached if entry}
        self._prepare([self.tasks[each.name][0] for each in methods if self._missing(each)])
        waiting = {method.name: method for method in methods}
        with suppress(WorkerDiedError):
            for result in self._scored(methods):
                del waiting[result.method]
                yield result
        # A dead worker does not say whose fold it held, so each method gets another turn alone.
        for method in waiting.values():
            try:
                yield from self._scored([method])
            except WorkerDiedError:
                yield Failed(method.name, "its worker died, from a crash or a lack of memory.")

    def _missing(self, method: NamedMethod) -> list[int]:
        return [at for at in range(len(self.layout.folds)) if at not in self.done[method.name]]

    def _prepare(self, tasks: Sequence[FoldTask]) -> None:
        shared = SharedWork(self.layout, self.disk)
        shared.add(tasks)
        self._run_all("Extracting features", shared.feature_tasks())
        if self.experiment.samples[0].features is None:
            pipeline = Pipeline(Cache(Memory(0), self.disk))
            pictures = [each for chunk in self.layout.chunks for each in pipeline.pictures(chunk)]
            digests = [pictures[at] for at in self.layout.position]
            content = content_ranks(digests)
            check_content(self.experiment.samples, content, self.experiment.folds, self.protocol)
        self._run_all("Computing Gram matrices", shared.gram_tasks())

    def _run_all(self, title: str, tasks: Sequence[Task]) -> None:
        with suppress(WorkerDiedError):
            for _ in self.bars.track(title, results_of(tasks, self.disk, self.jobs), len(tasks)):
                pass

    def _scored(self, methods: Sequence[NamedMethod]) -> Iterator[Result | Failed]:
        yield from (self._result(method) for method in methods if not self._missing(method))
        folds = [(method, at) for method in methods for at in self._missing(method)]
        attempts = [_Attempt(method.name, self.tasks[method.name][at]) for method, at in folds]
        answers = results_of(attempts, self.disk, self.jobs)
        failed = set()
        for position, answer in self.bars.track("Fitting and scoring", answers, len(attempts)):
            method, at = folds[position]
            if method.name in failed:
                continue
            if isinstance(answer, Failed):
                failed.add(method.name)
                yield answer
                continue
            self.done[method.name][at] = answer
            if not self._missing(method):
                yield self._result(method)

    def _result(self, method: NamedMethod) -> Result | Failed:
        entries = [entry for _, entry in sorted(self.done[method.name].items())]
        uses = self.tasks[method.name][0].uses
        try:
            result = result_of(method, uses, entries, self.experiment, self.protocol, self.layout)
            return result.split_by(self.by).checked()
        except InputError as error:
            return Failed(method.name, str(error), traceback.format_exc())
