"""Tell binary codes from measurements: cosine does not suit them, and short ones may repeat."""

import numpy as np

from biofw.api import Array, InputError

FEWEST_LEVELS = 8
"""Floats with fewer distinct values in a row are a code."""
SHORT = 256
"""The most bits of a code that two different samples may well share."""
LARGEST_LEVEL = 2**24
"""A larger integer is a word of packed bits, and no quantised measurement."""


def may_be_codes(values: Array) -> bool:
    """Tell whether some features may be bits. Quantised embeddings are small and of both signs."""
    if values.dtype.kind == "i" and values.any():
        return not -LARGEST_LEVEL < values.min() < 0
    return values.dtype.kind in "bu"


def refuse_codes(values: Array, what: str, advice: str) -> None:
    """Raise `InputError` if features that would get cosine by default may be binary codes.

    Args:
        values: The features, or some of them.
        what: Their name in the message.
        advice: How to state a comparator.
    """
    if may_be_codes(values):
        raise InputError(
            f"{what} are {values.dtype} and may be binary codes, which cosine would score wrongly. "
            f"{advice} For codes, see 'biofw show hamming'."
        )


def is_measured(row: Array) -> bool:
    """Tell whether a row is of real numbers, and so is no code."""
    return row.dtype.kind == "f" and len(np.unique(row)) >= FEWEST_LEVELS


def is_short_code(row: Array) -> bool:
    """Tell whether a row says so little that two different samples may well have it.

    A code's bits are counted by the entropy of its values, so a long one-hot row is short too.
    """
    if is_measured(row):
        return False
    counts = np.unique(row, return_counts=True)[1]
    if len(counts) >= FEWEST_LEVELS:  # Wide words are too few to show how much each one holds.
        counts = np.unique(np.frombuffer(row.tobytes(), np.uint8), return_counts=True)[1]
    return bool(counts @ np.log2(counts.sum() / counts) <= SHORT)
