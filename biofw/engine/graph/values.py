"""What a chunk holds at one point of a method, in the plain form that the cache stores."""

from collections.abc import Iterable, Sequence
from typing import Any

from biofw.api import Array, Failure, Form
from biofw.components.calls import stacked
from biofw.numerics.samples import objects
from biofw.storage.npz import read_only

Values = dict[str, Any]
"""Each sample's `failures`, the `features` or the `captures` of the rest, and two lists of notes.

Features are stacked, or else are (samples,) objects, each an array of its own shape or bytes.
`batch_dependent` names the stages so far whose output depends on the rest of the batch, and
`integer_dtypes` the dtypes so far whose arithmetic could wrap round. After a descriptor,
`confidences` has what a detector said of each sample, if it said anything.
"""


def values_of(
    items: Sequence[Any],
    form: Form,
    maker: str,
    batch_dependent: Iterable[str] = (),
    integer_dtypes: Sequence[str] = (),
    any_length: bool = False,
) -> Values:
    """Gather a chunk's outputs.

    Args:
        items: A capture, features or a `Failure` for each sample.
        form: Which of the first two they are.
        maker: What made them, for the error if their shapes differ.
        batch_dependent: The notes of the stages so far.
        integer_dtypes: The same.
        any_length: Whether features are kept one by one.
    """
    failures = [item.reason if isinstance(item, Failure) else None for item in items]
    rest = [item for item in items if not isinstance(item, Failure)]
    values: Values = {
        "failures": failures,
        "batch_dependent": sorted(batch_dependent),
        "integer_dtypes": list(integer_dtypes),
    }
    if form != "features":
        return {**values, "captures": rest}
    if any_length:
        values["integer_dtypes"] += sorted({item.dtype.name for item in rest if are_integers(item)})
        return {**values, "features": read_only(objects(rest))}
    return with_features(values, stacked(rest, maker))


def with_features(values: Values, features: Array) -> Values:
    """Return values with the stacked features of the samples that did not fail."""
    integers = values["integer_dtypes"] + [features.dtype.name] * are_integers(features)
    return {**values, "integer_dtypes": integers, "features": read_only(features)}


def among_failures(failures: Sequence[str | None], others: Sequence[Any]) -> list[Any]:
    """Return an item for each sample: a `Failure` where it has a reason, or else the next other."""
    rest = iter(others)
    return [next(rest) if reason is None else Failure(reason) for reason in failures]


def are_integers(features: "Array | bytes") -> bool:
    """Tell whether features are integers, which arithmetic could wrap round or truncate."""
    return not isinstance(features, bytes) and features.dtype.kind in "biu"


def with_integers_as(dtype: type, features: Any) -> Any:
    """Return features, stacked or one by one, with any integers converted."""
    if not isinstance(features, bytes) and features.dtype == object:
        return read_only(objects(with_integers_as(dtype, each) for each in features))
    return read_only(features.astype(dtype)) if are_integers(features) else features
