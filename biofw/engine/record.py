"""Gather a method's folds into its result."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import Outcome
from biofw.components.declarations import Uses
from biofw.components.recipe import family
from biofw.components.versions import distributions_of, library_versions
from biofw.engine.cache.store import Entry
from biofw.engine.folds.scoring import FoldRecord
from biofw.engine.methods.named import NamedMethod
from biofw.engine.origin import origin_of
from biofw.engine.plan import Plan
from biofw.engine.sample_values import measured_of
from biofw.evaluation.thresholds import decided_by_other_folds
from biofw.results.experiment import Experiment
from biofw.results.result import Result

log = logging.getLogger("biofw")
STEPS = ("features", "kernel", "fit", "embed", "score")


def result_of(method: NamedMethod, uses: Uses, folds: Sequence[Entry], plan: Plan) -> Result:
    """Return a method's result, given the cache's entry of each of its folds."""
    experiment, protocol, layout = plan.experiment.compared, plan.protocol, plan.layout
    records = [FoldRecord.restored(entry.value) for entry in folds]
    outcomes = [
        Outcome(fold, record.scores, record.threshold)
        for fold, record in zip(experiment.folds, records, strict=True)
    ]
    if protocol.threshold_from_other_folds:  # Then no method is judged at a threshold of its own.
        outcomes = [replace(outcome, threshold=None) for outcome in outcomes]
        if len(outcomes) > 1:
            outcomes = decided_by_other_folds(protocol, experiment.samples, outcomes)
    failed = {position: why for record in records for position, why in record.failed.items()}
    dependent = sorted({name for record in records for name in record.batch_dependent})
    if dependent and not uses.transduction:
        uses = replace(uses, transduction=True)
        log.warning(
            "in the method '%s', what %s gives for one sample depends on the other samples, so the "
            "result is recorded as transductive. Learn any statistics in `fit`.",
            method.name,
            " and ".join(dependent),
        )
    ids = plan.experiment.samples.column("id")
    built = method.recipe.build()
    components = [protocol, *family(built)]
    distributions = {name for each in components for name in distributions_of(type(each))}
    return Result(
        method=method.name,
        experiment=experiment,
        outcomes=outcomes,
        protocol=protocol,
        settings=method.recipe.written(),
        uses=uses.on(experiment.outside_data),
        permits=tuple(protocol.permits),
        published=method.published,
        failed_samples={
            ids[layout.order[position]]: failed[position] for position in sorted(failed)
        },
        failed_comparisons=dict(sum((Counter(r.failed_comparisons) for r in records), Counter())),
        timings=_timings(folds, records[0], plan.experiment),
        template_bytes=_template_bytes(records, experiment),
        reports=[record.report for record in records],
        sweep=method.sweep,
        origin=origin_of(method.recipe),
        seed=layout.seed,
        versions=library_versions({"biofw", *distributions}),
        fitted=built.learns,
        measured=measured_of(records, plan),
    )


def _template_bytes(records: Sequence[FoldRecord], experiment: Experiment) -> int | None:
    """Return the mean size of a template, over the samples of every fold's test."""
    sizes = [record.template_bytes for record in records]
    if None in sizes:
        return None
    tested = [len(fold.test.samples) for fold in experiment.folds]
    return round(float(np.average(np.array(sizes), weights=tested)))


def _timings(folds: Sequence[Entry], first: FoldRecord, experiment: Experiment) -> dict[str, float]:
    """Return processor seconds with nothing cached, by step, in all and per test sample."""
    pieces = {name: seconds for entry in folds for name, seconds in entry.costs.items()}
    steps = dict.fromkeys(STEPS, 0.0)
    for name, seconds in pieces.items():
        if (step := name.partition("/")[0]) in steps:
            steps[step] += seconds
    embedded = sum(len(fold.test.samples) for fold in experiment.folds)
    per_sample = first.shared_seconds_per_sample + steps["embed"] / embedded
    return {**steps, "total": sum(steps.values()), "per_sample": per_sample}
