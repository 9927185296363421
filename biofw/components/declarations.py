"""What a method declares that it uses. It is given no more, so the record is true."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from biofw.api import (
    Annotation,
    Comparator,
    Component,
    Kernel,
    Method,
    Protocol,
    Stage,
    Supervision,
)
from biofw.api.basics import TRAINING_ANNOTATIONS
from biofw.components.recipe import children, family, parameters_of
from biofw.storage.nested import found

LEVELS: tuple[Supervision, ...] = get_args(Supervision)


@dataclass(frozen=True)
class Uses:
    """What a method uses besides the bare samples, as its result records it.

    Args:
        supervision: The most that any part reads of the training labels.
        annotations: The annotations that it must be granted.
        transduction: Whether a score depends on test samples other than its own two.
        outside_data: Whether any part was trained on other data than the protocol's.
        supplied: What was computed elsewhere, where none of the above could be checked.
    """

    supervision: Supervision
    annotations: tuple[Annotation, ...]
    transduction: bool
    outside_data: bool
    supplied: Literal["features", "scores"] | None = None

    def on(self, outside_data: bool) -> "Uses":
        """Add what the samples bring, which may be the features of a model trained elsewhere."""
        return replace(self, outside_data=self.outside_data or outside_data)


def supervision_of(component: Component) -> Supervision:
    """Return the highest level of labels that a component, or one nested in it, reads."""
    return max((member.supervision for member in family(component)), key=LEVELS.index)


def needs_of(component: Component, essential: bool = False) -> set[Annotation]:
    """Return the annotations that must be granted: those read before any stage predicts them.

    With `essential`, return only those that each new sample must come with.
    """
    needs, provided = set(component.needs), set[Annotation]()
    if essential:
        needs -= {*TRAINING_ANNOTATIONS, *component.optional_needs}
    for child in children(component):
        needs |= needs_of(child, essential) - provided
        if isinstance(child, Stage):
            provided.update(child.provides)
    return needs


def supplied_files(method: Method) -> list[Path]:
    """Return the files of embeddings that a method, or one nested in it, starts from."""
    methods = (member for member in family(method) if isinstance(member, Method))
    return list(dict.fromkeys(each.features for each in methods if each.features))


def reads_samples(component: Component) -> bool:
    """Tell whether any way through a method starts from the samples, and not from embeddings."""
    if isinstance(component, Method) and component.features:
        return False
    parts = children(component)
    leading = [part for part in parts if isinstance(part, Stage | Comparator)]
    if isinstance(component, Stage) or not leading:
        return True
    branches = [part for part in leading if isinstance(part, Method)]
    # Nested methods hand their outputs to what holds them, and to the comparator after them.
    stages = [part for part in leading if isinstance(part, Stage)]
    return any(map(reads_samples, stages or branches or leading))


def is_cross_modal(component: Component) -> bool:
    """Tell whether it reads the modality, so that its pairs and inner trials cross modalities."""
    return "modality" in needs_of(component)


def kernels_of(comparator: Comparator) -> list[tuple[Kernel, str | None]]:
    """Return each kernel with its modality, which is its key in a cross-modal comparator.

    Those of nested comparators are among them. A nested method looks after its own.
    """
    kernels: list[tuple[Kernel, str | None]] = []
    for value in parameters_of(comparator).values():
        keyed = isinstance(value, Mapping) and "modality" in comparator.needs
        for modality, held in value.items() if keyed else [(None, value)]:
            kernels += [(each, modality) for each in found(held, Kernel)]
    for child in children(comparator):
        if isinstance(child, Comparator) and not isinstance(child, Method):
            kernels += kernels_of(child)
    return kernels


def is_transductive(component: Component) -> bool:
    """Tell whether a comparator within a component overrides `observe` to look at the test."""
    return any(
        isinstance(member, Comparator)
        and not (isinstance(member, Method) or member.relays)
        and type(member).observe is not Comparator.observe
        for member in family(component)
    )


def scale_follows_test(component: Component) -> bool:
    """Tell whether a comparator within a component takes its scale from what it observes."""
    return any(
        isinstance(member, Comparator) and member.scale_follows_test for member in family(component)
    )


def is_thread_safe(method: Method) -> bool:
    """Tell whether every comparator within a method may score in several threads at once."""
    return all(
        member.thread_safe
        for member in family(method)
        if isinstance(member, Comparator) and not isinstance(member, Method)
    )


def uses_of(method: Method, protocol: Protocol) -> Uses:
    """Return all that a method's components declare, as it works out under a protocol."""
    supervision = supervision_of(method)
    if supervision == "pairs" and protocol.supervision == "identities":
        supervision = "identities"  # Its pairs are drawn from them.
    return Uses(
        supervision=supervision,
        annotations=tuple(sorted(needs_of(method))),
        transduction=is_transductive(method),
        outside_data=any(member.outside_data for member in family(method)),
        supplied="features" if supplied_files(method) else None,
    )
