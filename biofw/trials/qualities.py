"""The mated comparisons alone, and the quality of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biofw.api import Array, InputError, NoFigureError
from biofw.messages import counted
from biofw.metrics import Subjects


@dataclass(frozen=True, eq=False)
class Mates:
    """The mated comparisons that count, which even a tally lists one by one.

    Args:
        scores: (mated,) scores. NaN is a failure.
        subjects: Theirs.
    """

    scores: Array
    subjects: Subjects


def as_qualities(name: str, texts: Sequence[str], codes: Array) -> Array:
    """Read a label as numbers, with NaN where it is missing. Only the texts in use are read.

    Args:
        name: The label, for the reason why it cannot be read.
        texts: Its distinct values.
        codes: Positions among those, in any shape.

    >>> as_qualities("blur", ["", "0,5", "sharp"], np.array([1, 0])).tolist()
    [0.5, nan]
    """
    import pyarrow as pa

    from biofw.data.tables.values import is_number_or_missing, numbers

    used, places = np.unique(codes, return_inverse=True)
    cells = [texts[code] for code in used]
    if word := next((cell for cell in cells if not is_number_or_missing(cell)), None):
        raise NoFigureError(f"the quality '{name}' must be a number, and one is {word[:60]!r}")
    try:
        values = numbers(pa.chunked_array([cells], pa.string()), ",", lambda _: name)
    except InputError:
        raise NoFigureError(
            f"a comma in the quality '{name}' may mark decimals or thousands. Use decimal points"
        ) from None
    return np.asarray(values[places].reshape(codes.shape))


def lowest(name: str, sides: Array, scores: Array) -> Array:
    """Return each comparison's quality, which is the lower of its samples'.

    A comparison that failed and lacks one is the worst of all, as where nothing was detected.

    Args:
        name: The quality, for the reason why there is none.
        sides: (sides, mated) qualities, with NaN where one is missing.
        scores: (mated,) scores.

    >>> lowest("blur", np.array([[1, 4], [2, np.nan]]), np.array([0.5, np.nan])).tolist()
    [1.0, -inf]
    """
    lower = sides.min(axis=0)
    if missing := int(np.count_nonzero(np.isnan(lower) & ~np.isnan(scores))):
        raise NoFigureError(
            f"the quality '{name}' is missing for a sample of "
            f"{counted(missing, 'mated comparison')} out of {len(scores):,}"
        )
    return np.where(np.isnan(lower), -np.inf, lower)
