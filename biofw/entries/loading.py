"""The experiment that a list is written from, and the one that its scores are an entry to."""

import os

from biofw.engine.benchmark import Benchmark
from biofw.engine.cache.folder import run_disk
from biofw.engine.loading import load_experiment
from biofw.engine.plan import Plan
from biofw.results.experiment import Experiment


def listed_experiment(benchmark: Benchmark, data: str | os.PathLike[str] | None) -> Experiment:
    """Read the data and cut its folds, as a run does."""
    return load_experiment(benchmark, data)


def as_in_a_run(listed: Experiment, benchmark: Benchmark) -> Experiment:
    """Return the experiment after a run's checks of the decoded pictures."""
    plan = Plan(listed, benchmark.protocol.build(), 0)
    with run_disk(True) as disk:
        plan.check_pictures(disk)
    return plan.experiment
