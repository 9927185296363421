"""Turn what a user holds into checked NumPy arrays. No library of tensors is ever imported."""

from typing import Any

import numpy as np

from biofw.api import Array, InputError
from biofw.numerics.mapped import as_supplied


def as_array(given: Any, name: str) -> Array:
    """Return an array, a tensor, a column, or a list of any of those, as one array."""
    try:
        array = np.asarray(_without_tensors(given))
        if array.dtype == object and array.ndim:  # As a column of vectors is, or one with gaps.
            is_text = any(isinstance(item, str) for item in array.flat)
            array = array if is_text else np.asarray(_without_tensors(array.tolist()))
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"'{name}' is not one array, with rows of one size: {error} Join batches with "
            "numpy.concatenate or torch.cat."
        ) from error
    # NumPy knows JAX's bfloat16 only as something that it can convert.
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def features_of(given: Any) -> Array:
    """Return (samples, ...) read-only numbers, with half precision widened."""
    features = as_array(given, "features")
    if features.ndim < 2 or not features.size or features.dtype.kind not in "biuf":
        raise InputError(
            f"'features' are {features.dtype} of shape {features.shape}. They must be real "
            "numbers of shape (samples, dimensions)."
        )
    return as_supplied(features)


def one_for_each(given: Any, name: str, count: int, of: str) -> Array:
    """Return (count,) values. `of` says what there are so many of, as in "pairs"."""
    values = as_array(given, name)
    if values.shape not in ((count,), (count, 1)):
        raise InputError(
            f"'{name}' has the shape {values.shape}, and must have one value for each of the "
            f"{count:,} {of}."
        )
    return values.ravel()


def labels_of(given: Any, name: str, count: int, of: str) -> list[str]:
    """Return one text for each of some things. A missing value is ''."""
    values = one_for_each(given, name, count, of)
    if values.dtype.kind in "iu":
        return list(map(str, values.tolist()))
    return [label_text(value, name) for value in values.tolist()]


def label_text(value: Any, name: str) -> str:
    """Spell a label as a file would, so that 7, 7.0 and '7' are one."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return value.strip()
    if value is None or str(value) in ("nan", "<NA>", "NaT"):
        return ""
    if isinstance(value, float | np.floating):
        if not float(value).is_integer():
            raise InputError(f"'{name}' must be whole numbers or text, and has {value:.6g}.")
        return str(int(value))
    return str(value)


def mask_of(given: Any, name: str, count: int, of: str) -> Array:
    """Return (count,) booleans, given those, or 1 and 0, or 1 and -1."""
    values = one_for_each(given, name, count, of)
    if values.dtype.kind in "biuf":
        is_true = np.asarray(values == 1)
        if (values[~is_true] == 0).all() or (values[~is_true] == -1).all():
            return is_true
    found = ", ".join(map(repr, list(dict.fromkeys(values.tolist()))[:4]))
    raise InputError(
        f"'{name}' must be True or False, or 1 or 0, for each of the {of}. It has {found}."
    )


def pairs_of(given: Any, count: int) -> Array:
    """Return (pairs, 2) numbers among `count` rows."""
    pairs = as_array(given, "pairs")
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs) or pairs.dtype.kind not in "iu":
        hint = " Transpose it." * (pairs.ndim == 2 and len(pairs) == 2 != pairs.shape[1])
        raise InputError(
            f"'pairs' are {pairs.dtype} of shape {pairs.shape}. They must be integers of shape "
            f"(pairs, 2), which number the rows of 'features' from 0.{hint}"
        )
    for pair, side in np.argwhere((pairs < 0) | (pairs >= count))[:1]:
        raise InputError(
            f"pair {pair} names the row {pairs[pair, side]}, and 'features' has the rows 0 to "
            f"{count - 1}."
        )
    return pairs.astype(np.intp)


def _without_tensors(given: Any) -> Any:
    """Bring torch's tensors to NumPy, from any device, with or without gradients."""
    if hasattr(given, "detach"):
        tensor = given.detach().cpu()
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return (tensor.float() if is_narrow else tensor).numpy()
    if isinstance(given, list | tuple) and given and hasattr(given[0], "detach"):
        return list(map(_without_tensors, given))
    return given
