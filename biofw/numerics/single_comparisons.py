"""Call a matcher's `compare` on single templates, and hold what it returns to its contract."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from biofw.api.basics import Array, InputError
from biofw.api.inputs import Failure
from biofw.numerics.bundle import Bundle


def singles(templates: Any) -> list[Any]:
    """Return each of some templates alone. That of a `Bundle` is a tuple of its parts."""
    if isinstance(templates, Bundle):
        return list(zip(*map(singles, templates.parts), strict=True))
    if not isinstance(templates, np.ndarray):
        raise InputError(
            f"`embed` returned a {type(templates).__name__}, and `compare` takes the items of an "
            "array or of a Bundle."
        )
    shared = templates.view()
    shared.flags.writeable = False
    return list(shared)


def as_score(answer: Any) -> float | Failure:
    """Return what `compare` gave as a float, or as a failure with its reason.

    >>> as_score(3), as_score(None)
    (3.0, Failure(reason='it gave no score'))
    """
    if isinstance(answer, Failure):
        return answer
    if answer is None:
        return Failure("it gave no score")
    number = np.asarray(answer)
    if number.dtype.kind not in "biuf" or number.size != 1:
        raise InputError(
            f"`compare` returned a {type(answer).__name__}, and must return one number or a Failure."
        )
    score = float(number.item())
    return Failure("its score is not a number") if math.isnan(score) else score


def compared(matcher: Any, probes: Sequence[Any], references: Sequence[Any]) -> Array:
    """Return a matcher's score of each probe against its reference, with NaN for a failure."""
    scores = map(as_score, map(matcher.compare, probes, references))
    return np.array([np.nan if isinstance(score, Failure) else score for score in scores], float)


def compared_block(matcher: Any, probes: Any, gallery: Any) -> Array:
    """Return a matcher's (probes, gallery) scores."""
    references = singles(gallery)
    rows = [compared(matcher, [probe] * len(references), references) for probe in singles(probes)]
    return np.reshape(rows, (len(probes), len(gallery)))
