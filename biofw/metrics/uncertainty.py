"""How much a figure would vary over other subjects.

To first order a figure is a sum over trials of their *influences*. Resampling subjects with
replacement then has a variance in closed form, which is what a bootstrap of endless resamples
would find. It needs no seed, takes one pass, and cannot depend on the order of the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from biofw.api import Array

LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Subjects:
    """The one or two subjects of each trial, as integers that mean the same in every fold."""

    first: Array
    second: Array

    @classmethod
    def of(cls, first: Array, second: Array | None = None) -> "Subjects":
        return cls(first, first if second is None else second)

    @classmethod
    def unknown(cls, trials: int) -> "Subjects":
        """Take the trials for independent, which is too hopeful if they share subjects."""
        return cls.of(np.arange(trials))

    def __getitem__(self, selection: Array) -> "Subjects":
        return Subjects(self.first[selection], self.second[selection])

    def variance(self, influence: Array, bulk: "Bulk | None" = None) -> float:
        """Sum the products of the influences of every two trials that share a subject."""
        couple, first, second = self.couples
        by_couple = np.bincount(couple, influence)
        across = by_couple * (first != second)
        count = max(int(second.max()) + 1, 0 if bulk is None else len(bulk.by_subject))
        by_subject = np.bincount(first, by_couple, count) + np.bincount(second, across, count)
        if bulk is not None:
            by_subject[: len(bulk.by_subject)] += bulk.by_subject
            more = np.bincount(bulk.couples.couples[0], bulk.by_couple)
            by_couple, across = np.r_[by_couple, more], np.r_[across, more]
        # The trials of two subjects enter both of their totals, and must count only once.
        total = max(by_subject @ by_subject - across @ across, by_couple @ by_couple)
        return float(total * (self.degrees_of_freedom + 1) / max(self.degrees_of_freedom, 1))

    @cached_property
    def degrees_of_freedom(self) -> float:
        """One less than the number of subjects, which counts as fewer where a few dominate."""
        sizes = np.bincount(np.concatenate([self.first, self.second])).astype(float)
        return float(sizes.sum() ** 2 / (sizes @ sizes) - 1)

    @cached_property
    def shared(self) -> bool:
        """Whether any two trials have a subject in common."""
        others = self.second[self.second != self.first]
        return bool(np.bincount(np.concatenate([self.first, others])).max() > 1)

    @cached_property
    def couples(self) -> tuple[Array, Array, Array]:
        """Number the unordered pairs of subjects: each trial's number, and each pair's members."""
        low, high = np.minimum(self.first, self.second), np.maximum(self.first, self.second)
        count = int(high.max(initial=0)) + 1
        codes, couple = np.unique(low.astype(np.int64) * count + high, return_inverse=True)
        return couple, codes // count, codes % count


@dataclass(frozen=True, eq=False)
class Bulk:
    """The influence of non-mated trials that are too many to list, beside listed mated ones.

    Couples without a false match are left out of `by_couple`, which can only widen an interval.
    """

    by_subject: Array
    couples: Subjects
    by_couple: Array

    def scaled(self, factor: float) -> "Bulk":
        return Bulk(factor * self.by_subject, self.couples, factor * self.by_couple)

    @classmethod
    def total(cls, parts: Sequence["Bulk | None"], factors: Sequence[float]) -> "Bulk | None":
        scaled = [each.scaled(by) for each, by in zip(parts, factors, strict=True) if each]
        if not scaled:
            return None
        first = np.concatenate([each.couples.first for each in scaled])
        second = np.concatenate([each.couples.second for each in scaled])
        by_couple = np.concatenate([each.by_couple for each in scaled])
        return cls(np.sum([e.by_subject for e in scaled], 0), Subjects(first, second), by_couple)


@dataclass(frozen=True, eq=False)
class Evidence:
    """What each trial contributes to a figure."""

    influence: Array
    """How far each trial pulls the figure from its value. These sum to about zero."""
    subjects: Subjects
    count: int
    """The N of the bound 3/N, for a figure without a single error."""
    right: Array | None = None
    """For a share of right decisions, each trial's credit from 0 to 1."""
    trials: Array | None = None
    """Which of the fold's pairs or probes these are. By default, all of them."""
    doubt: str | None = None
    """Why the first-order expansion fails here, in which case there is no interval and no test."""
    bulk: Bulk | None = None

    @classmethod
    def of_mean(cls, folds: Sequence["Evidence"]) -> "Evidence":
        """Join folds. A subject who is in several is still one subject."""
        if len(folds) == 1:
            return folds[0]
        first = np.concatenate([fold.subjects.first for fold in folds])
        second = np.concatenate([fold.subjects.second for fold in folds])
        credits = [fold.right for fold in folds if fold.right is not None]
        # Random splits test the same subjects again, which adds nothing to the bound.
        appearances = sum(len(np.union1d(f.subjects.first, f.subjects.second)) for f in folds)
        repeats = appearances / len(np.union1d(first, second))
        return cls(
            np.concatenate([fold.influence for fold in folds]) / len(folds),
            Subjects(first, second),
            round(sum(fold.count for fold in folds) / repeats),
            np.concatenate(credits) if len(credits) == len(folds) else None,
            doubt=next((fold.doubt for fold in folds if fold.doubt), None),
            bulk=Bulk.total([fold.bulk for fold in folds], [1 / len(folds)] * len(folds)),
        )

    @property
    def error(self) -> float:
        """The standard error."""
        return math.sqrt(self.subjects.variance(self.influence, self.bulk))


def interval(value: float, evidence: Evidence, is_rate: bool) -> tuple[float, float] | None:
    """Return the 95% interval. A rate's is Wilson's, at the sample size that its error implies."""
    if is_rate and value in (0, 1):
        bound = min(3 / evidence.count, 1)
        return (0.0, bound) if value == 0 else (1 - bound, 1.0)
    if evidence.doubt or evidence.subjects.degrees_of_freedom < 1:
        return None
    reach = quantile(evidence.subjects.degrees_of_freedom) * evidence.error
    if not is_rate:
        return value - reach, value + reach
    pull = reach**2 / (value * (1 - value))
    centre, half = value + pull / 2, math.hypot(reach, pull / 2)
    return (centre - half) / (1 + pull), (centre + half) / (1 + pull)


def quantile(degrees_of_freedom: float) -> float:
    """Return how many standard errors a 95% interval reaches, by Student's t."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, (1 + LEVEL) / 2))
