"""The figures of searches under their standard names, each with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from biofw.api import Array
from biofw.metrics.inference.measure import Measure
from biofw.metrics.inference.subjects import Subjects
from biofw.metrics.pair_figures import rate
from biofw.metrics.rankings import Rankings, TalliedRankings, WholeRankings
from biofw.metrics.tallies.tally import SearchTally


@dataclass(frozen=True, eq=False)
class Searches:
    """One fold's searches, for a protocol that works out its own figures.

    Args:
        scores: (probes, gallery) scores, or their tally.
        probes: (probes,) numbers for the subjects of the rows.
        gallery: (gallery,) numbers for the subjects of the columns.
        fusion: How a subject's scores combine, where subjects are ranked. A tally has done so.
        cameras: The rows' and the columns'. A mate from the probe's own camera is then left out.

    >>> searches = Searches(np.array([[0.9, 0.2], [0.6, 0.3]]), np.arange(2), np.arange(2))
    >>> searches.rank_measures([1])["rank1"].value, searches.precision_measures()["map"].value
    (0.5, 0.75)
    """

    scores: Array | SearchTally
    probes: Array
    gallery: Array
    fusion: Literal["max", "mean"] | None = None
    cameras: tuple[Array, Array] | None = None

    @property
    def without_a_mate(self) -> int:
        """How many probes have no mate in the gallery."""
        return self._rankings.without_a_mate

    def rank_measures(self, ranks: Sequence[int]) -> dict[str, Measure]:
        """Return `rank1` and its like, for each of the ranks."""
        return _at_ranks(self._rankings, ranks)

    def precision_measures(self) -> dict[str, Measure]:
        """Return `map` and `map-trapezoid`."""
        return _of_precision(self._rankings)

    def open_set_measures(self, targets: Sequence[float]) -> dict[str, Measure]:
        """Return `fnir@fpir=0.01` and its like, for each false positive identification rate."""
        return _at_targets(self._rankings, targets)

    @cached_property
    def _rankings(self) -> Rankings:
        if isinstance(tally := self.scores, SearchTally):
            if (ignored := self._ignored(tally.rows, tally.columns)) is not None:
                tally = tally.of_mates(~ignored)
            return TalliedRankings(tally, Subjects.of(self.probes))
        ignored = self._ignored(*np.ix_(*map(range, tally.shape)))
        return WholeRankings.of(tally, self.probes, self.gallery, self.fusion, ignored)

    def _ignored(self, rows: Array, columns: Array) -> Array | None:
        if self.cameras is None:
            return None
        cameras = self.cameras[0][rows], self.cameras[1][columns]
        return own_camera_mates((self.probes[rows], self.gallery[columns]), cameras)


def own_camera_mates(subjects: Sequence[Array], cameras: Sequence[Array]) -> Array:
    """Return which comparisons re-identification leaves out: one subject, seen by one camera.

    Args:
        subjects: The probes' and the references', as two arrays that broadcast together.
        cameras: The same, of the cameras.

    >>> own_camera_mates([np.array(7), np.array([7, 7, 8])], [np.array(0), np.array([0, 1, 0])])
    array([ True, False, False])
    """
    return np.asarray((subjects[0] == subjects[1]) & (cameras[0] == cameras[1]))


def rank_names(ranks: Sequence[int]) -> list[str]:
    """Name the identification rate at each rank.

    Args:
        ranks: Ranks, from 1.

    >>> rank_names([1, 5])
    ['rank1', 'rank5']
    """
    return [f"rank{rank}" for rank in ranks]


def open_set_names(targets: Sequence[float]) -> list[str]:
    """Name the false negative identification rate at each target.

    Args:
        targets: False positive identification rates, as fractions.

    >>> open_set_names([0.01])
    ['fnir@fpir=0.01']
    """
    return [f"fnir@fpir={rate(target)}" for target in targets]


def rank_measures(
    scores: Array,
    mated: Array,
    subjects: Subjects,
    ranks: Sequence[int],
    ignored: Array | None = None,
) -> dict[str, Measure]:
    """Return `rank1` and its like, over the probes that have a mate.

    Args:
        scores: (probes, gallery) scores. NaN is a comparison that failed.
        mated: (probes, gallery) booleans.
        subjects: The subject of each probe.
        ranks: The ranks at which to give the identification rate.
        ignored: (probes, gallery) booleans for the comparisons to leave out. By default, none.

    >>> scores, mated = np.array([[0.9, 0.2], [0.6, 0.3]]), np.eye(2, dtype=bool)
    >>> rank_measures(scores, mated, Subjects.unknown(2), [1])["rank1"].value
    0.5
    """
    return _at_ranks(WholeRankings(scores, mated, subjects, ignored), ranks)


def precision_measures(
    scores: Array, mated: Array, subjects: Subjects, ignored: Array | None = None
) -> dict[str, Measure]:
    """Return `map` and `map-trapezoid`, over the probes that have a mate.

    Args:
        scores: (probes, gallery) scores. A mate whose comparison failed is never retrieved.
        mated: (probes, gallery) booleans.
        subjects: The subject of each probe.
        ignored: (probes, gallery) booleans for the comparisons to leave out. By default, none.

    >>> scores, mated = np.array([[0.9, 0.2], [0.6, 0.3]]), np.eye(2, dtype=bool)
    >>> precision_measures(scores, mated, Subjects.unknown(2))["map"].value
    0.75
    """
    return _of_precision(WholeRankings(scores, mated, subjects, ignored))


def open_set_measures(
    scores: Array, mated: Array, subjects: Subjects, targets: Sequence[float]
) -> dict[str, Measure]:
    """Return `fnir@fpir=0.01` and its like.

    Args:
        scores: (probes, gallery) scores. NaN is a comparison that failed.
        mated: (probes, gallery) booleans. A probe with no mate is a non-mated search.
        subjects: The subject of each probe.
        targets: The false positive identification rates at which to give the false negative one.

    >>> scores, mated = np.array([[0.9], [0.3], [0.6], [0.4]]), np.array([[1], [1], [0], [0]], bool)
    >>> open_set_measures(scores, mated, Subjects.unknown(4), [0.5])["fnir@fpir=0.5"].value
    0.5
    """
    return _at_targets(WholeRankings(scores, mated, subjects), targets)


def _at_ranks(rankings: Rankings, ranks: Sequence[int]) -> dict[str, Measure]:
    return dict(zip(rank_names(ranks), map(rankings.rank, ranks), strict=True))


def _of_precision(rankings: Rankings) -> dict[str, Measure]:
    return {"map": rankings.mean_precision(), "map-trapezoid": rankings.mean_precision(True)}


def _at_targets(rankings: Rankings, targets: Sequence[float]) -> dict[str, Measure]:
    measures = map(rankings.open_set.at_target, targets)
    return dict(zip(open_set_names(targets), measures, strict=True))
