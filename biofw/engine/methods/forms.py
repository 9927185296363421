"""Refuse, before any work, a method that takes another form than the samples have."""

from collections.abc import Iterator, Sequence

from biofw.api import Comparator, Component, Form, Stage
from biofw.components.recipe import children, label
from biofw.data.decoders import audio
from biofw.data.forms import IN_WORDS, forms_by_modality, forms_in_words, usual_form
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.named import NamedMethod
from biofw.results.experiment import Experiment


def check_forms(methods: Sequence[NamedMethod], experiment: Experiment) -> None:
    """Check that each part that is given the samples takes their form. Any file has bytes."""
    samples = experiment.samples
    forms: dict[str | None, Form] = {None: usual_form(samples)}
    if experiment.compared is not experiment:
        forms.update(forms_by_modality(samples).items())
    if "audio" in forms.values():
        audio.library()
    for method in methods if forms[None] != "features" else ():
        for part, modality in _first_readers(method.recipe.build(), None):
            if part.takes == "bytes":
                continue
            said = f"in the method '{method.name}', {label(part)} takes {part.takes}, and"
            if modality is None and len(set(forms.values())) > 1:
                kinds = forms_in_words(forms_by_modality(samples))
                method.place.fail(f"{said} the templates have {kinds}. Give it a 'modality'.")
            if part.takes != (form := forms[modality]):
                convert = f"Convert them to {'PNG' if part.takes == 'images' else 'WAV'}, or use"
                which = f" of '{modality}'" if modality else ""
                method.place.fail(
                    f"{said} the samples{which} are {IN_WORDS[form]}. "
                    f"{convert if form == 'bytes' else 'Use'} a method that takes {form}."
                )


def first_readers(component: Component) -> Iterator[Stage | Comparator]:
    """Yield the parts of a method that are given the captures before any other stage."""
    return (part for part, _ in _first_readers(component, None))


def _first_readers(
    component: Component, modality: str | None
) -> Iterator[tuple[Stage | Comparator, str | None]]:
    """Yield each of those with the one modality that it is given, or None if it is given all."""
    parts: Sequence[Component] = children(component)
    if isinstance(component, Chain):
        if component.features:
            return
        modality = component.modality or modality
        staged = component.aligner[:1] or component.descriptor or component.transform[:1]
        parts = staged or list(component.modalities.values()) or parts
    elif isinstance(component, Stage | Comparator) and component.takes != "features":
        yield component, modality
        return
    elif any(isinstance(part, Stage) for part in parts):
        return  # Only the component knows which of its stages comes first.
    for part in parts:
        yield from _first_readers(part, modality)
