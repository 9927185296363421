"""What a protocol's `degrade` adds to the rules of a board, and what cannot be run under it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from biofw.components.declarations import reads_samples, supplied_files
from biofw.components.place import Place
from biofw.components.recipe import as_json, family, label, parameters_of
from biofw.data.forms import IN_WORDS, forms_by_modality, usual_form
from biofw.engine.cache.keys import path_key, recipe_key
from biofw.engine.graph.degradation import Degradation
from biofw.engine.methods.forms import first_readers
from biofw.engine.methods.named import NamedMethod
from biofw.results.experiment import Experiment
from biofw.storage.hashing import key
from biofw.storage.nested import found
from biofw.trials.rules import EachPairOnce


def degradation_rules(degradation: Degradation | None) -> dict[str, Any]:
    """Return what keeps a degraded board from a clean one, and from any other degraded one."""
    if degradation is None:
        return {}
    parts = [part for stage in degradation.stages for part in family(stage.build())]
    unwritten = [path_key(file) for part in parts for file in found(parameters_of(part), Path)]
    # A name says nothing of what a script's own code does.
    unwritten += [each for each in map(recipe_key, degradation.stages) if not each.lasting]
    inputs = {"degrade_inputs": key(unwritten).digest} if unwritten else {}
    return {"degrade": as_json(degradation.stages), **inputs}


def check_methods(degradation: Degradation, methods: Sequence[NamedMethod]) -> None:
    """Refuse a method that would not meet the degraded probes, and so would seem robust."""
    for method in methods:
        built, said = method.recipe.build(), f"the method '{method.name}'"
        if supplied_files(built) or not reads_samples(built):
            method.place.fail(
                f"{said} has supplied features, which 'degrade' cannot reach. Give it a "
                "descriptor that reads the samples."
            )
        for part in first_readers(built):
            if part.takes != degradation.form:
                method.place.fail(
                    f"in {said}, {label(part)} takes {part.takes}, and 'degrade' changes only "
                    f"{degradation.form}. Use a method that takes {degradation.form}."
                )


def check_experiment(degradation: Degradation, experiment: Experiment, place: Place) -> None:
    """Refuse samples that the stages cannot take, and trials that do not say which is the probe."""
    samples = experiment.samples
    for form in sorted({usual_form(samples), *forms_by_modality(samples).values()}):
        if form == "features" or degradation.form not in (form, "bytes"):
            place.fail(f"'degrade' takes {degradation.form}, and there are {IN_WORDS[form]}.")
    for test in (fold.test for fold in experiment.compared.folds):
        if test.rule == EachPairOnce() and set(test.probes.tolist()) & set(test.enrolled.tolist()):
            place.fail(
                "each two samples are compared once here, so neither is the probe that 'degrade' "
                "would change. Give the samples the roles probe and gallery, or use the protocol "
                "'verification'."
            )
