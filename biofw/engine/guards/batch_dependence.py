"""Find out whether what a component gives for one sample depends on the other samples.

A few samples are computed again on their own. That also changes the shape of every product, and so
its rounding. So a difference counts only if it remains when the shapes stay the same, and the other
samples are replaced by repeats of the few.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from biofw.api import Array, Audio, Failure, Image, Method, Rows, Trials

RECHECKED = 3
"""How many samples or trials are computed again, apart from the rest."""
TOLERANCE = 0.01
MOST_REPLACED = 10_000
TILE = 512


def outputs_are_independent(
    apply: Callable[[Any], Sequence[Any]], inputs: Any, outputs: Sequence[Any]
) -> bool:
    """Tell whether a stage gives the last few of its inputs the same outputs without the rest."""
    few = slice(-RECHECKED, None)
    if same_outputs(outputs[few], apply(inputs[few])):
        return True
    repeats = len(inputs) - 1 - np.arange(len(inputs))[::-1] % RECHECKED
    replaced = inputs[repeats] if isinstance(inputs, np.ndarray) else [inputs[i] for i in repeats]
    return same_outputs(outputs[few], apply(replaced)[few])


def scores_are_independent(method: Method, rows: Rows, test: Trials, scores: Array) -> bool:
    """Tell whether the first few trials get the same scores without the rest of the test."""
    first, second = test.positions.values()
    few = (slice(RECHECKED),) * scores.ndim

    def scored(probes: Array, others: Array) -> Array:
        templates = method.embed(rows[np.r_[probes, others]])
        sides = np.split(np.arange(len(templates)), [len(probes)])
        return test.compared(method, *(templates[side[:TILE]] for side in sides))[few]

    if same_scores(scores[few], scored(first[:RECHECKED], second[:RECHECKED]), scores):
        return True
    first, second = first[:MOST_REPLACED], second[:MOST_REPLACED]
    repeats = (np.resize(side[:RECHECKED], len(side)) for side in (first, second))
    return same_scores(scored(first, second), scored(*repeats), scores)


def same_outputs(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Tell whether a stage's outputs differ by no more than rounding could explain."""
    return all(_same(*pair) for pair in zip(first, second, strict=True))


def same_scores(some: Array, again: Array, every: Array) -> bool:
    """Tell whether two arrays of scores agree, to a small share of the spread of `every` score."""
    if np.allclose(some, again, rtol=1e-4, atol=1e-12, equal_nan=True):
        return True  # As nearly all do, which spares a copy of every score.
    finite = every[np.isfinite(every)].astype(float)
    spread = finite.std() if len(finite) else 0
    return np.allclose(some, again, rtol=1e-4, atol=TOLERANCE * spread + 1e-12, equal_nan=True)


def _same(first: Any, second: Any) -> bool:
    if any(isinstance(each, Failure) and each.transient for each in (first, second)):
        return True
    if isinstance(first, Image) and isinstance(second, Image):
        return same_outputs(list(vars(first).values()), list(vars(second).values()))
    if isinstance(first, Audio) and isinstance(second, Audio):
        return first.rate == second.rate and _same(first.samples, second.samples)
    if isinstance(first, bytes) or isinstance(second, bytes):
        # Opaque bytes may hold a time or a nonce, and nothing says how far two of them differ.
        return type(first) is type(second)
    if first is None or second is None or isinstance(first, Failure) or isinstance(second, Failure):
        return type(first) is type(second)
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape:
        return False
    gap = np.linalg.norm(np.nan_to_num(first.astype(float) - second))
    return bool(gap <= TOLERANCE * np.linalg.norm(np.nan_to_num(first.astype(float))) + 1e-6)
