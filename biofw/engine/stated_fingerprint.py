"""Refuse, before any method is run, data that is not what a protocol file was published with."""

import logging
import os
from contextlib import suppress

from biofw.engine.benchmark import Benchmark
from biofw.engine.cache.store import Disk
from biofw.engine.execution.dispatch import WorkerDiedError, results_of
from biofw.engine.folds.shared_work import SharedWork
from biofw.engine.loading import load_experiment
from biofw.engine.plan import Plan
from biofw.results.experiment import Experiment
from biofw.results.fingerprint import BY_IDS

log = logging.getLogger("biofw")


def check_data(
    benchmark: Benchmark,
    experiment: Experiment,
    data: str | os.PathLike[str] | None,
    disk: Disk,
    jobs: int | None,
) -> None:
    """Check the fingerprint that a protocol file states, and read no more than that takes.

    Args:
        benchmark: The protocol file.
        experiment: What it gave on this machine, whose pictures need not have been decoded.
        data: The folder with a sub-folder for each dataset.
        disk: The cache, in which the digests of decoded pictures stay for the run.
        jobs: How many processes may decode them.
    """
    if experiment.answers_to(benchmark.fingerprints):
        return
    if experiment.digests is None:
        if not _is_on_disk(experiment):
            log.warning(
                "the fingerprint of %s is not checked: that needs the samples themselves, or one "
                "that begins with '%s' beside it.",
                benchmark.name,
                BY_IDS,
            )
            return
        experiment = load_experiment(benchmark, data)
    if benchmark.states_content:
        plan = Plan(experiment, benchmark.protocol.build(), seed=0)
        with suppress(WorkerDiedError):
            list(results_of(SharedWork(plan.layout, disk).feature_tasks(), disk, jobs))
        plan.check_pictures(disk)
        experiment = plan.experiment
    benchmark.check(experiment)


def _is_on_disk(experiment: Experiment) -> bool:
    files = filter(None, experiment.samples.column("file").tolist())
    return experiment.samples.has_content and all(map(os.path.isfile, files))
