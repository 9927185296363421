"""What a chunk holds at one point of a method, in the plain form that the cache stores."""

from collections.abc import Iterable, Sequence
from typing import Any

from biofw.api import Array, Failure, Form
from biofw.components.calls import stacked
from biofw.storage.npz import read_only

Values = dict[str, Any]
"""Each sample's `failures`, the `features` or the `images` of the rest, and two lists of notes.

`batch_dependent` names the stages so far whose output depends on the rest of the batch, and
`integer_dtypes` the dtypes so far whose arithmetic could wrap round.
"""


def values_of(
    items: Sequence[Any],
    form: Form,
    maker: str,
    batch_dependent: Iterable[str] = (),
    integer_dtypes: Sequence[str] = (),
) -> Values:
    """Gather a chunk's outputs.

    Args:
        items: An image, an array of features or a `Failure` for each sample.
        form: Which of the first two they are.
        maker: What made them, for the error if their shapes differ.
        batch_dependent: The notes of the stages so far.
        integer_dtypes: The same.
    """
    failures = [item.reason if isinstance(item, Failure) else None for item in items]
    rest = [item for item in items if not isinstance(item, Failure)]
    values = {
        "failures": failures,
        "batch_dependent": sorted(batch_dependent),
        "integer_dtypes": list(integer_dtypes),
    }
    if form == "images":
        return {**values, "images": rest}
    return with_features(values, stacked(rest, maker))


def with_features(values: Values, features: Array) -> Values:
    """Return values with the stacked features of the samples that did not fail."""
    integers = values["integer_dtypes"] + [features.dtype.name] * are_integers(features)
    return {**values, "integer_dtypes": integers, "features": read_only(features)}


def among_failures(failures: Sequence[str | None], others: Sequence[Any]) -> list[Any]:
    """Return an item for each sample: a `Failure` where it has a reason, or else the next other."""
    rest = iter(others)
    return [next(rest) if reason is None else Failure(reason) for reason in failures]


def are_integers(features: Array) -> bool:
    """Tell whether features are integers, which arithmetic could wrap round or truncate."""
    return features.dtype.kind in "biu"
