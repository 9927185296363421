"""A model's threshold for a target false match rate, and the stricter one that a search needs."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, PositiveInt

from biofw.api import Array
from biofw.metrics import Subjects, error_rate_measures, summarise
from biofw.metrics.verification import allowed_errors
from biofw.models.held_out import HeldOut, TooFewSubjectsError

DEFAULT_FMR = 0.001
MOST_STRANGERS = 0.25
"""A search gives no match if the data cannot bound the share of strangers who match below this."""
_CLOSEST = 10
"""How many of the most alike pairs of subjects show the shape of the scores' tail."""
_KEPT_SCORES = 1000

Rate = Annotated[float, Field(ge=0, le=1)]


class Expected(BaseModel):
    """An error rate on new people, with its 95% interval over subjects."""

    rate: Rate
    interval: tuple[Rate, Rate] | None


class Calibration(BaseModel):
    """What the held-out comparisons showed at a model's threshold."""

    target_fmr: Annotated[float, Field(gt=0, le=1)]
    limited: bool
    """Whether the target is the lowest that the data supports, and not the default."""
    fmr: Expected
    fnmr: Expected | None
    subjects: PositiveInt
    comparisons: PositiveInt
    """How many were non-mated."""
    subject_pairs: PositiveInt
    """How many different pairs of subjects those compared."""
    highest: Annotated[list[FiniteFloat], Field(min_length=1)]
    """The highest non-mated scores, from the top down."""
    closest: Annotated[list[FiniteFloat], Field(min_length=1)]
    """The same, with only the best score of each pair of subjects."""


@dataclass(frozen=True)
class SearchThresholds:
    """A best score under `non_match` is no match, and one from `match` is. Between is in doubt."""

    non_match: float
    match: float | None
    fpir: float | None = None
    """At most about this share of strangers would match."""


def calibrated(held_out: HeldOut, fmr: float | None) -> tuple[float, Calibration]:
    """Return the lowest threshold that keeps to a target FMR, and what to expect at it.

    Args:
        held_out: Comparisons of subjects whom the method had not met.
        fmr: The target. With None it is `DEFAULT_FMR`, or else the lowest that the data supports.

    Raises:
        TooFewSubjectsError: If the data cannot support a threshold for this target.
    """
    strangers = ~held_out.mated
    falling, firsts = _non_mated_tail(held_out)
    if len(firsts) <= _CLOSEST:
        raise TooFewSubjectsError(
            f"only {len(firsts)} pairs of training subjects could be compared"
        )
    # Two people who look alike give a run of high scores, which is one piece of evidence.
    comparisons = int(strangers.sum())
    lowest = _rounded_up(firsts[_CLOSEST // 2] / (_CLOSEST // 2) / comparisons)
    if fmr is not None and fmr < lowest:
        raise TooFewSubjectsError(
            f"the training set supports an FMR of {lowest:g} at the lowest, not {fmr:g}"
        )
    target = fmr or DEFAULT_FMR
    allowed = allowed_errors(target, comparisons) if target >= lowest else 0
    threshold = _next_above(falling[min(allowed, len(falling) - 1)], held_out.scores)
    rates = error_rate_measures(
        held_out.scores, held_out.mated, Subjects(*held_out.subjects.T), threshold
    )
    false_matches, misses = (summarise([rates[name]]) for name in ("fmr", "fnmr"))
    assert false_matches.mean is not None
    # The threshold was put just above one more run of scores, which new people will sometimes pass.
    expected = min(false_matches.mean + lowest, 1)
    return threshold, Calibration(
        target_fmr=max(target, lowest),
        limited=target < lowest,
        fmr=Expected(rate=expected, interval=false_matches.interval),
        fnmr=None if misses.mean is None else Expected(rate=misses.mean, interval=misses.interval),
        subjects=len(np.unique(held_out.subjects)),
        comparisons=comparisons,
        subject_pairs=len(firsts),
        highest=falling[:_KEPT_SCORES].tolist(),
        closest=falling[firsts[:_KEPT_SCORES]].tolist(),
    )


def search_thresholds(
    calibration: Calibration, threshold: float, samples: int, subjects: int
) -> SearchThresholds:
    """Return the thresholds for the best score in a gallery of so many samples and subjects.

    Each sample is one more chance of a false match, so each gets an equal part of the target. Past
    the highest held-out score, the data still bounds the risk while the gallery is much smaller
    than the evidence. Up to the same size, an exponential tail extends that a little.
    """
    allowed = allowed_errors(calibration.target_fmr / samples, calibration.comparisons)
    if allowed < len(calibration.highest):
        threshold = max(threshold, math.nextafter(calibration.highest[allowed], math.inf))
    closest = np.array(calibration.closest)
    by_sample = samples / calibration.comparisons
    by_subject = subjects / calibration.subject_pairs
    if (size := max(by_sample, by_subject)) > 1:
        return SearchThresholds(threshold, None)
    if size > MOST_STRANGERS:
        start = closest[: _CLOSEST + 1][-1]
        scale = (closest[:_CLOSEST] - start).mean()
        extended = float(start + scale * math.log(_CLOSEST * size / MOST_STRANGERS))
        return SearchThresholds(threshold, max(threshold, extended), MOST_STRANGERS)
    fpir = max(by_sample * (allowed + 1), by_subject * (np.sum(closest >= threshold) + 1))
    return SearchThresholds(threshold, threshold, min(float(fpir), 1))


def _non_mated_tail(held_out: HeldOut) -> tuple[Array, Array]:
    """Return the scores from the top down, and where each pair of subjects first comes."""
    scores, subjects = held_out.scores[~held_out.mated], held_out.subjects[~held_out.mated]
    couples = np.unique(np.sort(subjects, axis=1), axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(-scores, kind="stable")
    order = order[np.isfinite(scores[order])]
    firsts = np.sort(np.unique(couples[order], return_index=True)[1])
    return scores[order].astype(float), firsts


def _next_above(score: float, scores: Array) -> float:
    higher = scores[np.isfinite(scores) & (scores > score)]
    return float(higher.min()) if len(higher) else math.nextafter(score, math.inf)


def _rounded_up(rate: float) -> float:
    """Round to two digits, so that the rate that a message names can be asked for."""
    unit = 10 ** (math.floor(math.log10(rate)) - 1)
    return min(float(f"{math.ceil(rate / unit - 1e-9) * unit:.2g}"), 1)
