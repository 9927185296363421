"""Run methods under a protocol."""

import logging
import operator
import os
import tempfile
import traceback
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from biofw.api import InputError, Protocol
from biofw.components.declarations import uses_of
from biofw.data.decoding import UnreadableImageError
from biofw.engine.cache.keys import forget_sources
from biofw.engine.cache.scratch import scratch_folder
from biofw.engine.cache.store import (
    Cache,
    CacheWriteError,
    Disk,
    Entry,
    Memory,
    cache_folder,
    lacks_default_folder,
)
from biofw.engine.execution.budget import Budget
from biofw.engine.execution.dask_cluster import Cluster
from biofw.engine.execution.processes import Lost
from biofw.engine.execution.requirements import Requirements
from biofw.engine.execution.workers import (
    WORKER_MEMORY,
    Executor,
    Setup,
    answers,
    cores,
    local_executor,
    memory_of,
)
from biofw.engine.folds.fitting import FoldTask
from biofw.engine.folds.layout import Layout
from biofw.engine.folds.scoring import score_fold
from biofw.engine.folds.shared_work import FeatureTask, GramTask, SharedWork
from biofw.engine.folds.tiling import Keeping
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.guards.crossing_copies import with_pictures_checked
from biofw.engine.guards.fresh_state import fresh_state
from biofw.engine.guards.leaks import check_method
from biofw.engine.loading import load_experiment
from biofw.engine.record import result_of
from biofw.messages import cause
from biofw.progress import Bars
from biofw.registry import warn_of_broken_plugins
from biofw.results.conditions import conditions_of, not_whole
from biofw.results.experiment import Experiment
from biofw.results.folder import check_writable, save
from biofw.results.result import Failed, Result, Run
from biofw.settings.protocol_file import MethodChoice, NamedMethod, read_protocol

log = logging.getLogger("biofw")
PathLike = str | os.PathLike[str]


def run(
    protocol: PathLike | Mapping[str, Any],
    methods: MethodChoice | Iterable[MethodChoice] | None = None,
    *,
    data: PathLike | None = None,
    out: PathLike | None = None,
    jobs: int | None = None,
    seed: int = 0,
    by: Sequence[str] = (),
    cache: bool = True,
    progress: bool = True,
    timeout: float | None = None,
    isolate: bool = False,
    scheduler: Any = None,
    memory: str | float | None = None,
    max_scores: int | None = None,
) -> Run:
    """Run methods under a protocol, and return each one's result or the cause of its failure.

    Args:
        protocol: A bundled protocol's name, a file, or a mapping with a file's content.
        methods: Names that the protocol lists, method files, or `{name: method}` mappings whose
            components may be instances. By default, all that the protocol lists.
        data: The folder with one sub-folder per dataset. By default, `$BIOFW_DATA`.
        out: Where to write the result folders. By default, nowhere.
        jobs: How many processes to use. By default, one per core. With 1, and no `timeout` or
            `isolate`, everything runs in this process, where a debugger can follow it.
        seed: The seed of the methods. It does not change the folds.
        by: Labels of the probes, for each value of which to give the figures too.
        cache: Whether to read and write the cache.
        progress: Whether to show progress bars on standard error, where that is a terminal.
        timeout: The seconds that a method may take for one fold, for the features of 256 samples,
            or for their rows of a Gram matrix. Past it the method fails. By default, no limit.
        isolate: Whether even one job has a process of its own, so that this one survives a crash.
        scheduler: A Dask scheduler's address, or a Dask cluster, whose workers do the work.
        memory: The budget, as in "8GB" or in bytes. By default, 80% of this machine's.
        max_scores: The most scores of searches that a result stores. Past that it keeps a tally.

    Raises:
        InputError: If a file, a setting or the data is wrong, the disk is full, or a
            cluster cannot be used.
    """
    _check_workers(jobs, timeout, scheduler)
    budget = Budget.of(memory, max_scores)
    warn_of_broken_plugins()
    forget_sources()
    file = read_protocol(protocol)
    chosen = file.methods(
        [methods] if isinstance(methods, str | os.PathLike | Mapping) else methods or ()
    )
    if out is not None:
        check_writable(Path(out))
    with Bars(progress) as bars, run_disk(cache, shared=scheduler is not None) as disk:
        with bars.waiting("Reading the dataset"):
            experiment = load_experiment(file, data, chosen)
        rules, by = file.protocol.build(), list(dict.fromkeys([*file.by, *by]))
        conditions_of(experiment, by)
        for method in chosen:
            check_method(method, rules, experiment.folds)
        layout = Layout(experiment, seed)
        keeping = budget.keeping(rules, [fold for fold, _ in layout.folds], layout.subjects)
        if by and keeping and not keeping.whole and keeping.rule.kind == "pairs":
            raise InputError(f"this run {not_whole('for figures by condition')}")
        largest = max(len(fold.train) for fold, _ in layout.folds)
        # A cluster's machines may be larger than this one, so there only a stated budget refuses.
        refusals = {
            each.name: why
            for each in (chosen if scheduler is None or memory is not None else ())
            if (why := budget.refusal(each.recipe.build(), largest))
        }
        recipes = [each.recipe for each in chosen if each.name not in refusals]
        count, at_hand = budget.workers(jobs or cores(), [e.build() for e in recipes], largest)
        if scheduler is None:
            isolated = isolate or jobs != 1
            executor = local_executor(Setup(disk, at_hand, timeout), count, isolated)
        else:
            setup = Setup(disk, WORKER_MEMORY, timeout)
            executor = Cluster(setup, scheduler, Requirements.of(recipes, layout.chunks, disk))
        threads = 1 if scheduler is not None else jobs or cores()
        runner = _Runner(experiment, layout, rules, by, executor, bars, keeping, threads)
        results = {}
        with closing(executor):
            for result in runner.results(chosen, refusals):
                if out is not None and isinstance(result, Result):
                    result = _saved(result, Path(out), cache)
                results[result.method] = result
    return Run(runner.experiment, [results[method.name] for method in chosen])


def _check_workers(jobs: int | None, timeout: float | None, scheduler: object) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    if timeout is not None and not timeout > 0:
        raise InputError(f"the timeout must be more than 0 seconds, not {timeout:g}.")
    if scheduler is not None and jobs is not None:
        raise InputError(
            "give jobs or a scheduler, not both: a run uses all of a cluster's workers."
        )


def how_to_resume(cached: bool) -> str:
    if cached:
        return "Finished folds are kept, and the same command goes on from them."
    return "Results already saved are kept. Without the cache, the same command starts again."


def _saved(result: Result, out: Path, cached: bool) -> Result:
    try:
        return result.saved_in(save(result, out))
    except OSError as error:
        raise InputError(
            f"cannot write results to {out}: {error.strerror or error}. Make room there, or choose "
            f"another folder. {how_to_resume(cached)}"
        ) from error


@contextmanager
def run_disk(lasting: bool, shared: bool = False) -> Iterator[Disk]:
    """A run that is `shared` with other machines has its scratch folder in the cache regardless."""
    if lasting and not shared and lacks_default_folder():
        log.warning(
            "cannot write to %s, so nothing is cached. Set BIOFW_CACHE to keep a cache elsewhere.",
            cache_folder(),
        )
        lasting = False
    in_cache = lasting or shared
    folder = cache_folder() if in_cache else Path(tempfile.gettempdir())

    def unwritable(why: object) -> InputError:
        what, fix = (
            ("cache", "Make room there, as 'biofw cache prune' can, or move it with BIOFW_CACHE")
            if in_cache
            else ("temporary folder", "Make room there, or move it with TMPDIR")
        )
        return InputError(
            f"cannot write to the {what} {folder}: {why}. {fix}. {how_to_resume(lasting)}"
        )

    with ExitStack() as stack:
        try:
            # Features of people's faces are nobody else's to read.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch = stack.enter_context(scratch_folder(folder))
        except OSError as error:
            raise unwritable(error.strerror) from error
        stack.callback(memory_of.cache_clear)
        try:
            yield Disk(folder if lasting else scratch, scratch)
        except CacheWriteError as error:
            raise unwritable(error) from error


@dataclass(frozen=True)
class _Attempt:
    """A fold as a worker's task. A method's error comes back as a value."""

    name: str
    task: FoldTask

    def __call__(self, pipeline: Pipeline) -> Entry | Failed:
        try:
            task_key = self.task.key
            with fresh_state(self.task.method.build()):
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
        layout: Layout,
        protocol: Protocol,
        by: Sequence[str],
        executor: Executor,
        bars: Bars,
        keeping: Keeping | None,
        threads: int,
    ) -> None:
        self.keeping, self.threads = keeping, threads
        self.experiment, self.layout, self.protocol, self.by = experiment, layout, protocol, by
        self.executor, self.disk, self.bars = executor, executor.setup.disk, bars
        self.failed: dict[str, Failed] = {}
        self.tasks: dict[str, list[FoldTask]] = {}
        self.done: dict[str, dict[int, Entry]] = {}

    def results(
        self, methods: Sequence[NamedMethod], refusals: Mapping[str, str]
    ) -> Iterator[Result | Failed]:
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
                    self.protocol.needs_threshold,
                )
                for fold, training in layout.folds
            ]
            cached = ((at, self.disk.get(task.key)) for at, task in enumerate(tasks))
            self.done[method.name] = {at: entry for at, entry in cached if entry}
            if method.name in refusals and self._missing(method):
                self.failed[method.name] = Failed(method.name, refusals[method.name])
        waiting = [each for each in methods if self._missing(each) and each.name not in self.failed]
        self._prepare([self.tasks[each.name][0] for each in waiting])
        yield from self.failed.values()
        yield from self._scored([each for each in methods if each.name not in self.failed])

    def _missing(self, method: NamedMethod) -> list[int]:
        return [at for at in range(len(self.layout.folds)) if at not in self.done[method.name]]

    def _prepare(self, tasks: Sequence[FoldTask]) -> None:
        shared = SharedWork(self.layout, self.disk)
        shared.add(tasks)
        title = "Extracting features"
        if not self._run_all(title, shared, shared.feature_tasks(), until_lost=True):
            self._run_all(title, shared, shared.feature_tasks(apart=True))
        if not self.experiment.samples.are_features and len(self.failed) < len(self.tasks):
            self._check_pictures()
        self._run_all("Computing Gram matrices", shared, shared.gram_tasks())

    def _check_pictures(self) -> None:
        """Count the copies. Where identical pictures change a fold, its tasks follow."""
        before, pipeline = self.experiment.folds, Pipeline(Cache(Memory(0), self.disk))
        with self.bars.waiting("Looking for copies"):
            checked = with_pictures_checked(self.experiment, self.protocol, self.layout, pipeline)
        self.experiment = checked
        if all(map(operator.is_, before, checked.folds)):
            return
        self.layout.place(checked.folds)
        for name, tasks in self.tasks.items():
            for index, (fold, training) in enumerate(self.layout.folds):
                tasks[index] = replace(tasks[index], fold=fold, training=training)
            cached = ((index, self.disk.get(task.key)) for index, task in enumerate(tasks))
            self.done[name] = {index: entry for index, entry in cached if entry}

    def _run_all(
        self,
        title: str,
        shared: SharedWork,
        tasks: Sequence[FeatureTask | GramTask],
        until_lost: bool = False,
    ) -> bool:
        """Fail the methods that need a piece of work that is lost. Tell whether none was."""
        names = {
            piece: {name for name, folds in self.tasks.items() if folds[0].method in recipes}
            for piece, recipes in shared.users.items()
        }
        pieces, whole = [task.pieces for task in tasks], True

        def wanted(at: int) -> bool:
            if until_lost and not whole:
                return False
            users = [names[each] for each in pieces[at]] or [set(self.tasks)]
            return any(each - self.failed.keys() for each in users)

        for at, answer in self.bars.track(title, answers(self.executor, tasks, wanted), len(tasks)):
            if isinstance(answer, Lost):
                whole = False
                for name in names[pieces[at][0]] if len(pieces[at]) == 1 else ():
                    why = f"{answer.why} while {title[0].lower()}{title[1:]}."
                    self.failed.setdefault(name, Failed(name, why))
        return whole

    def _scored(self, methods: Sequence[NamedMethod]) -> Iterator[Result | Failed]:
        yield from (self._result(method) for method in methods if not self._missing(method))
        folds = [(method, at) for method in methods for at in self._missing(method)]
        threads = max(self.threads // max(len(folds), 1), 1)  # The cores that folds leave idle.
        attempts = [
            _Attempt(method.name, replace(self.tasks[method.name][at], threads=threads))
            for method, at in folds
        ]
        arriving = answers(self.executor, attempts, lambda at: attempts[at].name not in self.failed)
        for position, answer in self.bars.track("Fitting and scoring", arriving, len(attempts)):
            method, at = folds[position]
            if isinstance(answer, Lost):
                answer = Failed(method.name, f"{answer.why} in fold {at + 1}.")
            if isinstance(answer, Failed):
                self.failed[method.name] = answer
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
