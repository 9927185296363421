"""Gather a method's folds into its result."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from biofw.api import Outcome, Protocol
from biofw.components.declarations import Uses
from biofw.components.recipe import family
from biofw.engine.cache.keys import distributions_of, library_versions
from biofw.engine.cache.store import Entry
from biofw.engine.folds.layout import Layout
from biofw.engine.guards.leaks import tested
from biofw.metrics.tally import restored_scores
from biofw.results.experiment import Experiment
from biofw.results.result import Result
from biofw.settings.protocol_file import NamedMethod

log = logging.getLogger("biofw")
STEPS = ("features", "kernel", "fit", "embed", "score")


def result_of(
    method: NamedMethod,
    uses: Uses,
    folds: Sequence[Entry],
    experiment: Experiment,
    protocol: Protocol,
    layout: Layout,
) -> Result:
    outcomes = [
        Outcome(fold, restored_scores(entry.value["scores"]), entry.value["threshold"])
        for fold, entry in zip(experiment.folds, folds, strict=True)
    ]
    failed = {at: why for entry in folds for at, why in entry.value["failed"].items()}
    dependent = sorted({name for entry in folds for name in entry.value["batch_dependent"]})
    if dependent and not uses.transduction:
        uses = replace(uses, transduction=True)
        log.warning(
            "in the method '%s', what %s gives for one sample depends on the other samples, so the "
            "result is recorded as transductive. Learn any statistics in `fit`.",
            method.name,
            " and ".join(dependent),
        )
    ids = experiment.samples.column("id")
    components = [protocol, *family(method.recipe.build())]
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
        failed_samples={ids[layout.order[at]]: failed[at] for at in sorted(failed)},
        timings=_timings(folds, experiment),
        template_bytes=folds[0].value["bytes"],
        reports=[entry.value["report"] for entry in folds],
        sweep=method.sweep,
        seed=layout.seed,
        versions=library_versions({"biofw", *distributions}),
    )


def _timings(folds: Sequence[Entry], experiment: Experiment) -> dict[str, float]:
    """Return processor seconds with nothing cached, by step, in all and per test sample."""
    pieces = {name: seconds for entry in folds for name, seconds in entry.costs.items()}
    steps = dict.fromkeys(STEPS, 0.0)
    for name, seconds in pieces.items():
        if (step := name.partition("/")[0]) in steps:
            steps[step] += seconds
    embedded = sum(len(tested(fold)) for fold in experiment.folds)
    per_sample = folds[0].value["shared_per_sample"] + steps["embed"] / embedded
    return {**steps, "total": sum(steps.values()), "per_sample": per_sample}
