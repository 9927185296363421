"""Select samples by their labels, as every setting of the form `{label: [values]}` does."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import BeforeValidator

from biofw.api import Array, InputError
from biofw.messages import nearest
from biofw.numerics.samples import Samples


def _as_list(given: Any) -> Any:
    """Let one value stand for a list of one."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    return given if is_several else [given]


Selector: TypeAlias = dict[str, Annotated[list[str], BeforeValidator(_as_list)]]
"""The type of a setting that gives the values each label may have: `{image: [1, 2], camera: a}`."""


class SelectionError(InputError):
    """A selector that does not fit the samples.

    Attributes:
        label: The label at fault, or None if it is their combination that no sample has.
    """

    def __init__(self, message: str, label: str | None = None) -> None:
        super().__init__(message)
        self.label = label


def selected(samples: Samples, selector: Mapping[str, Collection[str]], setting: str) -> Array:
    """Return which samples have, for every label of a selector, one of the values that it gives.

    This is for what a user wrote, so a label or a value that no sample has is taken for a slip.
    Where it may well be absent, use `Samples.where`, which does the matching here too.

    Args:
        samples: The samples to choose among.
        selector: The values that each label may have. An empty one selects every sample.
        setting: The name of the setting that holds the selector, for messages.

    Returns:
        (samples,) booleans, of which at least one is true.

    Raises:
        SelectionError: If no sample has one of the labels, one of the values, or all together.
        InputError: If it would pass over a value that is only spelled otherwise.

    >>> from biofw.api import Sample
    >>> samples = Samples.of([Sample("1", "ann", camera="a"), Sample("2", "ann", camera="b")])
    >>> selected(samples, {"subject": ["ann"], "camera": ["b"]}, "probes").tolist()
    [False, True]
    """
    matches = np.ones(len(samples), bool)
    for label, values in selector.items():
        present = set(samples.label(label).tolist()) - {None}
        if not present:
            raise SelectionError(
                f"'{setting}' selects by the label '{label}', which no sample has. "
                f"{nearest(label, samples.label_names)}",
                label,
            )
        if absent := set(values) - present:
            raise SelectionError(
                f"'{setting}' asks for the {label} '{min(absent)}', which no sample has. "
                f"{nearest(min(absent), present)}",
                label,
            )
        matches &= samples.where(label, values)
    if not matches.any():
        raise SelectionError(f"no sample matches all that '{setting}' asks for.")
    return matches
