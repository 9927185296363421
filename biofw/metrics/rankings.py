"""Where the mates stand in some searches, read alike from every score or from a tally."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from biofw.api import Array
from biofw.metrics.inference.measure import Basis, Measure, mean_of
from biofw.metrics.inference.subjects import Subjects
from biofw.metrics.open_set import OpenSet, open_set
from biofw.metrics.precision import AveragePrecision, average_precision, precisions
from biofw.metrics.ranking import Ranking, ranking, subject_scores
from biofw.metrics.tallies.tally import SearchTally
from biofw.metrics.targets import ListedErrors


class Rankings(ABC):
    """Searches of a gallery. What several figures need is worked out once."""

    subjects: Subjects
    """The subject of each probe."""

    @cached_property
    def ranking(self) -> Ranking:
        """Where each probe's best mate stands."""
        return self._ranking()

    @cached_property
    def precision(self) -> AveragePrecision:
        """How early all of each probe's mates come."""
        return self._precision()

    @cached_property
    def open_set(self) -> ListedErrors:
        """The errors at any threshold, with one score for each search, strangers' included."""
        searches = self._open_set()
        return ListedErrors(searches.scores, searches.has_mate, self.subjects, searches.first)

    @property
    def without_a_mate(self) -> int:
        """How many probes have no mate in the gallery."""
        return len(self.subjects) - len(self.ranking.probes)

    def mean(self, values: Array, **more: Any) -> Measure:
        """Return the mean of one value for each probe that has a mate, with its evidence.

        Args:
            values: (probes with a mate,) values, in the order of `ranking` and `precision`.
            more: Passed to `Measure`.
        """
        probes = self.ranking.probes
        return mean_of(values, self.subjects[probes], probes, **more)

    def rank(self, rank: int) -> Measure:
        """Return the share of probes whose best mate is within a rank."""
        hits = self.ranking.hits(rank)
        measure = self.mean(hits, basis=self._basis(), lower_is_better=False)
        if (plain := measure.evidence) is None:
            return replace(measure, reason="no probe has a mate in the gallery")
        return replace(measure, evidence=lambda: replace(plain(), right=hits))

    def mean_precision(self, trapezoid: bool = False) -> Measure:
        """Return the mean average precision, by steps or by the trapezoid rule."""
        found = self.precision
        values = found.trapezoid if trapezoid else found.stepped
        return mean_of(values, self.subjects[found.probes], found.probes, lower_is_better=False)

    def _basis(self) -> Basis | None:
        return None

    @abstractmethod
    def _ranking(self) -> Ranking: ...

    @abstractmethod
    def _precision(self) -> AveragePrecision: ...

    @abstractmethod
    def _open_set(self) -> OpenSet: ...


@dataclass(frozen=True, eq=False)
class WholeRankings(Rankings):
    """Searches of which every score is at hand.

    Args:
        scores: (probes, gallery) scores. NaN is a comparison that failed.
        mated: (probes, gallery) booleans.
        subjects: The subject of each probe.
        ignored: (probes, gallery) booleans for the comparisons to leave out. By default, none.

    >>> scores = np.array([[0.9, 0.2], [0.6, 0.3]])
    >>> WholeRankings(scores, np.eye(2, dtype=bool), Subjects.unknown(2)).rank(1).value
    0.5
    """

    scores: Array
    mated: Array
    subjects: Subjects
    ignored: Array | None = None

    @classmethod
    def of(
        cls,
        scores: Array,
        probes: Array,
        gallery: Array,
        fusion: Literal["max", "mean"] | None = None,
        ignored: Array | None = None,
    ) -> "WholeRankings":
        """Rank the gallery's samples or, with `fusion`, its subjects. See `Searches`."""
        if fusion:
            if ignored is not None:
                scores = np.where(ignored, np.nan, scores)
                ignored = subject_scores(~ignored, gallery)[0] == 0
            scores, gallery = subject_scores(scores, gallery, fusion)
        return cls(scores, probes[:, None] == gallery, Subjects.of(probes), ignored)

    def _basis(self) -> Basis:
        return Basis(self.scores, self.mated, self.ignored, self.ranking)

    def _ranking(self) -> Ranking:
        return ranking(self.scores, self.mated, self.ignored)

    def _precision(self) -> AveragePrecision:
        return average_precision(self.scores, self.mated, self.ignored)

    def _open_set(self) -> OpenSet:
        return open_set(self.scores, self.mated, self.ignored)


@dataclass(frozen=True, eq=False)
class TalliedRankings(Rankings):
    """Searches of which a tally was kept, with only the mates that count."""

    tally: SearchTally
    subjects: Subjects

    @cached_property
    def _best(self) -> Array:
        """Each probe's best mated score."""
        best = np.full(len(self.subjects), np.nan)
        np.fmax.at(best, self.tally.rows, self.tally.scores.astype(float))
        return best

    def _basis(self) -> Basis:
        none = np.empty((0, self.tally.candidates), bool)
        return Basis(none, none, ranks=self.ranking, tally=self.tally)

    def _ranking(self) -> Ranking:
        tally, count = self.tally, len(self.subjects)
        is_best = tally.scores == self._best[tally.rows]
        rows = tally.rows[is_best]
        ahead, tied = np.full(count, np.inf), np.zeros(count, int)
        ahead[rows], tied[rows] = tally.ahead[is_best], tally.tied[is_best]
        probes = np.unique(tally.rows)
        tied_mates = np.bincount(rows, minlength=count)
        return Ranking(probes, ahead[probes], tied[probes], tied_mates[probes])

    def _precision(self) -> AveragePrecision:
        tally = self.tally
        probes, rows, mates = np.unique(tally.rows, return_inverse=True, return_counts=True)
        done, others = ~np.isnan(tally.scores), tally.ahead + tally.tied
        figures = precisions(rows[done], tally.scores[done], others[done], mates)
        return AveragePrecision(probes, *figures)

    def _open_set(self) -> OpenSet:
        has_mate = np.bincount(self.tally.rows, minlength=len(self.subjects)) > 0
        return OpenSet.of(np.where(has_mate, self._best, self.tally.top), self.ranking)


class JoinedRankings(Rankings):
    """The searches of several galleries, end to end, so that every search weighs the same."""

    def __init__(self, parts: Sequence[Rankings]) -> None:
        self._parts = parts
        self.subjects = Subjects.joined([part.subjects for part in parts])

    def _ranking(self) -> Ranking:
        return Ranking(**self._end_to_end([part.ranking for part in self._parts]))

    def _precision(self) -> AveragePrecision:
        return AveragePrecision(**self._end_to_end([part.precision for part in self._parts]))

    def _open_set(self) -> OpenSet:
        return OpenSet(**self._end_to_end([part._open_set() for part in self._parts]))

    def _end_to_end(self, records: Sequence[Any]) -> dict[str, Array]:
        """Join the arrays of one record for each part. `probes` are rows, which move along."""
        starts = np.cumsum([0, *(len(part.subjects) for part in self._parts[:-1])])
        columns = {
            field.name: [getattr(record, field.name) for record in records]
            for field in fields(records[0])
        }
        if "probes" in columns:
            columns["probes"] = list(map(np.add, columns["probes"], starts))
        return {name: np.concatenate(arrays) for name, arrays in columns.items()}
