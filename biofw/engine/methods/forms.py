"""Refuse, before any work, a method that takes another form than the samples have."""

from collections.abc import Iterator, Sequence

from biofw.api import Comparator, Component, Form, Stage
from biofw.components.recipe import children, label
from biofw.data.forms import IN_WORDS
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.named import NamedMethod


def check_form(method: NamedMethod, form: Form) -> None:
    """Check that each part that is given the samples takes their form. Any file has bytes."""
    for part in first_readers(method.recipe.build()) if form != "features" else ():
        if part.takes not in (form, "bytes"):
            convert = f"Convert them to {'PNG' if part.takes == 'images' else 'WAV'}, or use"
            method.place.fail(
                f"in the method '{method.name}', {label(part)} takes {part.takes}, and the samples "
                f"are {IN_WORDS[form]}. {convert if form == 'bytes' else 'Use'} a method that "
                f"takes {form}."
            )


def first_readers(component: Component) -> Iterator[Stage | Comparator]:
    """Yield the parts of a method that are given the captures before any other stage."""
    parts: Sequence[Component] = children(component)
    if isinstance(component, Chain):
        if component.features:
            return
        staged = component.aligner[:1] or component.descriptor or component.transform[:1]
        parts = staged or list(component.modalities.values()) or parts
    elif isinstance(component, Stage | Comparator) and component.takes != "features":
        yield component
        return
    elif any(isinstance(part, Stage) for part in parts):
        return  # Only the component knows which of its stages comes first.
    for part in parts:
        yield from first_readers(part)
