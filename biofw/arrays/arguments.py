"""Turn what a user holds into checked NumPy arrays. No library of tensors is ever imported."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from biofw.api import Array, InputError
from biofw.messages import some
from biofw.numerics.mapped import as_supplied

_EXACT_BELOW = {"bfloat16": 2**8, "float16": 2**11, "float32": 2**24, "float64": 2**53}
"""From here on, a type of float rounds two whole numbers to one."""
_JOIN = "Join batches with numpy.concatenate or torch.cat."


def as_array(given: Any, name: str) -> Array:
    """Return an array, a tensor, a column, or a list of any of those, as one array."""
    try:
        array = np.asarray(_without_tensors(given))
        if array.dtype == object and array.ndim:  # As a column of vectors is, or one with gaps.
            is_text = any(isinstance(item, str) for item in array.flat)
            array = array if is_text else np.asarray(_without_tensors(array.tolist()))
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"'{name}' is not one array, with rows of one size: {error} {_JOIN}"
        ) from error
    # NumPy knows JAX's bfloat16 only as something that it can convert.
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def features_of(given: Any) -> Array:
    """Return (samples, ...) read-only numbers, with half precision widened."""
    features = as_array(given, "features")
    if features.ndim < 2 or not features.size or features.dtype.kind not in "biuf":
        found = f"{features.dtype} of shape {features.shape}"
        raise InputError(
            f"'features' are {found if features.ndim else 'a ' + type(given).__name__}. They must "
            "be an array of real numbers, of shape (samples, dimensions)."
        )
    if features.ndim > 2 and isinstance(given, list | tuple):
        raise InputError(
            f"'features' are a list of {len(given):,} arrays of shape {features.shape[1:]}. "
            f"{_JOIN} If each is one sample, stack them."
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
    if values.dtype.kind == "f":
        # A tensor's bfloat16 has been widened by now.
        was_narrow = str(getattr(given, "dtype", "")).endswith("bfloat16")
        kind = "bfloat16" if was_narrow else values.dtype.name
        for value in values[np.abs(values) >= _EXACT_BELOW.get(kind, np.inf)][:1]:
            raise InputError(
                f"'{name}' has {value:.0f} as a {kind}, which cannot tell such a number from the "
                "next. Keep the labels as integers or text throughout."
            )
    return [label_text(value, name) for value in values.tolist()]


def label_text(value: Any, name: str) -> str:
    """Spell a label as a file would, so that 7, 7.0 and '7' are one."""
    value = value.item() if hasattr(value, "detach") else value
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


def mated_of(given: Any, count: int) -> Array:
    """Return (count,) booleans, given those or the labels that a pair list's file may have."""
    values = one_for_each(given, "mated", count, "pairs")
    if _is_mask(values):
        return np.asarray(values == 1)
    from biofw.data.tables.labels import go_together, is_mated  # Only now: it loads Arrow.

    texts = list(map(str, values.tolist()))
    words = {text: is_mated(text) for text in texts}
    if len(words) != 2 or sum(words.values()) != 1 or not go_together(*words):
        raise InputError(
            "'mated' must be True and False, 1 and 0, 1 and -1, or words such as 'same' and "
            f"'different'. It has {some([repr(word[:60]) for word in words])}."
        )
    return np.array([words[text] for text in texts])


def probes_of(given: Any, count: int) -> Array:
    """Return (count,) booleans, given those or the numbers of the probes' rows."""
    values = as_array(given, "probes").squeeze()  # The result of `nonzero` has two axes.
    if values.shape == (count,) and _is_mask(values):
        return np.asarray(values == 1)
    if values.ndim <= 1 and values.dtype.kind in "iu":
        is_probe = np.isin(np.arange(count), values)
        if is_probe.sum() == values.size:
            return is_probe
    raise InputError(
        f"'probes' are {values.dtype} of shape {values.shape}. Give True or False for each of the "
        f"{count:,} rows of 'features', or the probes' rows, each once, from 0 to {count - 1}."
    )


def check_order(columns: Mapping[str, Any], numbered_by: str | None = None) -> None:
    """Refuse pandas columns whose index says other than their order, since either may be meant.

    Args:
        columns: Arguments that have a value for each of the same things, by their names.
        numbered_by: An argument that names those things by number, if one does.
    """
    indexes = {name: given.index for name, given in columns.items() if hasattr(given, "iloc")}
    fix = "Put the rows in one order, and give .to_numpy() of each."
    for (name, index), (other, theirs) in combinations(indexes.items(), 2):
        if not index.equals(theirs) and set(index) == set(theirs):
            raise InputError(f"'{name}' and '{other}' have one index in two orders. {fix}")
    for name, index in indexes.items() if numbered_by else ():
        if index.dtype.kind in "iu" and (index != np.arange(len(index))).any():
            raise InputError(
                f"'{numbered_by}' numbers the rows from 0, and the index of '{name}' numbers them "
                f"otherwise. Give rows by their positions, and .to_numpy() of '{name}'."
            )


def are_row_numbers(probes: Any, count: int) -> bool:
    """Tell whether `probes` lists rows, and is no mask."""
    return probes is not None and as_array(probes, "probes").size != count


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


def _is_mask(values: Array) -> bool:
    """Tell whether some values are booleans, or 1 and 0, or 1 and -1."""
    if values.dtype.kind not in "biuf":
        return False
    others = values[values != 1]
    return bool((others == 0).all() or (others == -1).all())


def _without_tensors(given: Any) -> Any:
    """Bring torch's tensors to NumPy, from any device, with or without gradients."""
    if hasattr(given, "detach"):
        tensor = given.detach().cpu()
        is_narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return (tensor.float() if is_narrow else tensor).numpy()
    if isinstance(given, list | tuple) and given and hasattr(given[0], "detach"):
        return list(map(_without_tensors, given))
    return given
