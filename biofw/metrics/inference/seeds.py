"""A figure of a method that was trained several times, with different seeds, for the same trials.

Its mean would vary with other subjects, and with other seeds. The first shows in the trials'
influences, averaged over the seeds, and the second in how far the seeds' figures lie apart. Where
a seed suits some subjects better than others, both see it, which errs on the wide side.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from biofw.api import Array
from biofw.metrics.inference.measure import Summary
from biofw.metrics.inference.subjects import Totals
from biofw.metrics.inference.uncertainty import Evidence


@dataclass(frozen=True, repr=False)
class SeedSummary(Summary):
    """A figure over the folds and the seeds. `over_seeds` makes one.

    Each of `folds` is a mean over the seeds, and `measures` has every fold of every seed.

    Args:
        seeds: The figure under each seed.
    """

    seeds: Sequence[Summary] = field(compare=False)

    @cached_property
    def seed_sd(self) -> float | None:
        """The sample standard deviation of the seeds' figures, or None if any lacks it."""
        if self.mean is None:
            return None
        figures = np.array([seed.mean for seed in self.seeds], float)
        return float(np.std(figures - figures[0], ddof=1))

    def evidence(self) -> Evidence | None:
        count, joined = len(self.seeds), self.seeds[0].evidence()
        for number, seed in enumerate(self.seeds[1:], 2):
            if joined is None or joined.doubt:
                return joined
            joined = _with_another(joined, seed.evidence(), 1 / number)
        if joined is None or self.seed_sd is None or self.seed_sd < 1e-12:
            return joined
        return replace(joined, seed_errors=((self.seed_sd / math.sqrt(count), count - 1),))

    def to_json(self) -> dict[str, Any]:
        """Add each seed's figure. A fold's details are means, but for thresholds that differ."""
        documents = [seed.to_json() for seed in self.seeds]
        whole = super().to_json()
        for name in {name for measure in self.measures for name in measure.details}:
            by_seed = [document.get(name, [None] * len(self.folds)) for document in documents]
            whole[name] = [
                None if name == "threshold" and len(set(values)) > 1 else _mean(values)
                for values in zip(*by_seed, strict=True)
            ]
        return whole | {"seeds": [seed.mean for seed in self.seeds], "seed_sd": self.seed_sd}


def over_seeds(seeds: Sequence[Summary]) -> SeedSummary:
    """Return the mean of a figure over two or more seeds, with an interval that allows for them.

    Args:
        seeds: The figure under each seed, on the same folds. If any lacks it there is no mean.

    >>> from biofw.metrics import Measure, summarise
    >>> found = over_seeds([summarise([Measure(value)]) for value in (0.25, 0.5, 0.75)])
    >>> found.mean, found.seed_sd
    (0.5, 0.25)
    """
    measures = [measure for seed in seeds for measure in seed.measures]
    folds = [_mean(values) for values in zip(*(seed.folds for seed in seeds), strict=True)]
    mean = _mean([seed.mean for seed in seeds])
    sem = None if mean is None else _standard_error(np.array([seed.folds for seed in seeds], float))
    return SeedSummary(mean, sem, folds, measures, seeds)


def _mean(values: Sequence[float | None]) -> float | None:
    """Values that agree give that very value, with no rounding."""
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return None
    return known[0] if len(set(known)) == 1 else math.fsum(known) / len(known)


def _standard_error(figures: Array) -> float | None:
    """Return that of the mean of (seeds, folds) figures, by a two-way analysis of variance.

    Luck that a seed has in one fold shows in the spread of the folds. What it has in all is added.
    """
    seeds, folds = figures.shape
    if folds == 1:
        return None
    by_seed, by_fold = figures.mean(axis=1), figures.mean(axis=0)
    residuals = figures - by_seed[:, None] - by_fold + figures.mean()
    within = np.sum(residuals**2) / ((seeds - 1) * (folds - 1))
    in_all_folds = max(by_seed.var(ddof=1) - within / folds, 0)
    return math.sqrt(by_fold.var(ddof=1) / folds + in_all_folds / seeds)


def _with_another(mean: Evidence, other: Evidence | None, weight: float) -> Evidence | None:
    """Move a running mean towards one more seed's evidence. Only those two are held at a time."""
    if other is None or other.doubt:
        return other
    if not mean.subjects.same_as(other.subjects):
        return Evidence.doubted(mean.subjects, "it is not over the same trials under every seed")
    outcomes = None
    if mean.outcomes is not None and other.outcomes is not None:
        outcomes = mean.outcomes + weight * np.subtract(other.outcomes, mean.outcomes, dtype=float)
    # Decisions that depend on the seed are none for McNemar's test to count.
    agree = other.right is not None and mean.right is not None and (mean.right == other.right).all()
    return replace(
        mean,
        optimism=(1 - weight) * mean.optimism + weight * other.optimism,
        influence=mean.influence + weight * (other.influence - mean.influence),
        outcomes=outcomes,
        right=mean.right if agree else None,
        bulk=Totals.weighted([mean.bulk, other.bulk], [1 - weight, weight]),
    )
