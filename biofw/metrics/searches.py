"""One fold's searches, read alike from every score or from a tally."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from biofw.api import Array
from biofw.metrics import search_figures
from biofw.metrics.measure import Basis, Measure
from biofw.metrics.open_set import OpenSet
from biofw.metrics.precision import AveragePrecision, precisions
from biofw.metrics.ranking import Ranking, subject_scores
from biofw.metrics.subjects import Subjects
from biofw.metrics.tally import SearchTally


def own_camera_mates(subjects: Sequence[Array], cameras: Sequence[Array]) -> Array:
    """Return which comparisons re-identification leaves out: one subject, seen by one camera.

    Args:
        subjects: The probes' and the references', as two arrays that broadcast together.
        cameras: The same, of the cameras.
    """
    return np.asarray((subjects[0] == subjects[1]) & (cameras[0] == cameras[1]))


@dataclass(frozen=True, eq=False)
class Searches:
    """`probes` and `gallery` number the subjects of the scores' rows and columns."""

    scores: Array | SearchTally
    probes: Array
    gallery: Array
    fusion: Literal["max", "mean"] | None = None
    """How a subject's scores combine, where subjects are ranked. A tally has done so already."""
    cameras: tuple[Array, Array] | None = None
    """The rows' and the columns'. A mate from the probe's own camera is then left out."""

    @property
    def without_a_mate(self) -> int:
        if isinstance(self.scores, SearchTally):
            return len(self.probes) - len(self._ranking.probes)
        _, mated, ignored = self._whole
        return int((~(mated if ignored is None else mated & ~ignored).any(axis=1)).sum())

    def rank_measures(self, ranks: Sequence[int]) -> dict[str, Measure]:
        if not isinstance(self.scores, SearchTally):
            scores, mated, ignored = self._whole
            return search_figures.rank_measures(scores, mated, self._subjects, ranks, ignored)
        none = np.empty((0, self.scores.candidates), bool)
        basis = Basis(none, none, ranks=self._ranking)
        return search_figures.measures_of_ranking(basis, self._subjects, ranks)

    def precision_measures(self) -> dict[str, Measure]:
        if not isinstance(self.scores, SearchTally):
            scores, mated, ignored = self._whole
            return search_figures.precision_measures(scores, mated, self._subjects, ignored)
        tally = self._tally
        probes, starts = np.unique(tally.rows, return_index=True)
        values = np.zeros((len(probes), 2))
        for at, (start, stop) in enumerate(pairwise([*starts, len(tally.rows)])):
            done = start + np.flatnonzero(~np.isnan(tally.scores[start:stop]))
            others = tally.ahead[done] + tally.tied[done]
            values[at] = precisions(tally.scores[done], others, stop - start)
        found = AveragePrecision(probes, *np.ascontiguousarray(values.T))
        return search_figures.measures_of_precision(found, self._subjects)

    def open_set_measures(self, targets: Sequence[float]) -> dict[str, Measure]:
        if not isinstance(self.scores, SearchTally):
            return search_figures.open_set_measures(*self._whole[:2], self._subjects, targets)
        has_mate = np.bincount(self._tally.rows, minlength=len(self.probes)) > 0
        top = np.where(has_mate, self._best, self.scores.top)
        searches = OpenSet.of(top, self._ranking)
        return search_figures.measures_of_open_set(searches, self._subjects, targets)

    @cached_property
    def _subjects(self) -> Subjects:
        return Subjects.of(self.probes)

    @cached_property
    def _whole(self) -> tuple[Array, Array, Array | None]:
        """The scores, which are mated, and which are left out."""
        assert not isinstance(self.scores, SearchTally)
        scores, gallery = self.scores, self.gallery
        if self.fusion:
            scores, gallery = subject_scores(scores, gallery, self.fusion)
        mated = self.probes[:, None] == gallery
        if self.cameras is None:
            return scores, mated, None
        cameras = self.cameras[0][:, None], self.cameras[1]
        return scores, mated, own_camera_mates((self.probes[:, None], gallery), cameras)

    @cached_property
    def _tally(self) -> SearchTally:
        tally = self.scores
        assert isinstance(tally, SearchTally)
        if self.cameras is None:
            return tally
        subjects = self.probes[tally.rows], self.gallery[tally.columns]
        cameras = self.cameras[0][tally.rows], self.cameras[1][tally.columns]
        return tally.of_mates(~own_camera_mates(subjects, cameras))

    @cached_property
    def _best(self) -> Array:
        """Each probe's best mated score."""
        best = np.full(len(self.probes), np.nan)
        np.fmax.at(best, self._tally.rows, self._tally.scores.astype(float))
        return best

    @cached_property
    def _ranking(self) -> Ranking:
        tally, count = self._tally, len(self.probes)
        is_best = tally.scores == self._best[tally.rows]
        rows = tally.rows[is_best]
        ahead, tied = np.full(count, np.inf), np.zeros(count, int)
        ahead[rows], tied[rows] = tally.ahead[is_best], tally.tied[is_best]
        probes = np.unique(tally.rows)
        tied_mates = np.bincount(rows, minlength=count)
        return Ranking(probes, ahead[probes], tied[probes], tied_mates[probes])
