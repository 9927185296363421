"""Methods that read one modality of each template: what they read, and when they are refused."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from biofw.api import Array, Component, Method
from biofw.components.declarations import needs_of
from biofw.components.recipe import children, family
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.named import NamedMethod
from biofw.messages import some
from biofw.numerics.samples import Samples
from biofw.results.experiment import Experiment


def named_modalities(method: Component) -> set[str]:
    """Return each `modality` that a method, or one nested in it, names."""
    chains = (part for part in family(method) if isinstance(part, Chain))
    return {chain.modality for chain in chains if chain.modality is not None}


def samples_read_from(file: Path, method: Method, samples: Samples) -> Array:
    """Return a mask of the samples whose rows a method may read in a file of embeddings."""
    modalities = set(_modalities_of(file, method, None))
    if None in modalities:
        return np.ones(len(samples), bool)
    return samples.where("modality", filter(None, modalities))


def _modalities_of(file: Path, component: Component, modality: str | None) -> Iterator[str | None]:
    if isinstance(component, Chain):
        modality = component.modality or modality
        if component.features == file:
            yield modality
    for child in children(component):
        yield from _modalities_of(file, child, modality)


def check_modalities(method: NamedMethod, experiment: Experiment) -> None:
    """Refuse a `modality` that no template has, and what cannot be learned from templates."""
    built = method.recipe.build()
    named = named_modalities(built)
    if named and experiment.compared is experiment:
        method.place.fail(
            f"the method '{method.name}' reads one 'modality' of each template, and the dataset "
            "has single samples. Label each person's captures with 'template', and set "
            "'templates: true'."
        )
    known = set(filter(None, experiment.samples.coded("modality")[0])) if named else set()
    for name in sorted(named - known):
        fix = f"They have {some(map(repr, sorted(known)))}." if known else "Add that label."
        method.place.fail(
            f"the method '{method.name}' reads the 'modality' {name!r}, which no sample has. {fix}"
        )
    if trains_on_templates(built, experiment) and "training-landmarks" in needs_of(built):
        method.place.fail(
            f"the method '{method.name}' learns from landmarks, and here it is trained on "
            "templates, which have none. Use an aligner that learns nothing."
        )


def trains_on_templates(method: Method, experiment: Experiment) -> bool:
    """Tell whether a method's training rows are whole templates, and not their members."""
    compared = experiment.compared
    has_pairs = any(fold.train_pairs is not None for fold in compared.folds)
    return compared is not experiment and (has_pairs or bool(named_modalities(method)))
