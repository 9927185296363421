"""The numbers behind the plots. Folds' curves are averaged, since their scores' scales differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from biofw.api import Array
from biofw.metrics import Basis, Ranking, Roc, Summary, roc
from biofw.metrics.tallied_curve import TalliedCurve

MAX_RANK = 50
MAX_ERROR = 0.25


@dataclass(frozen=True, eq=False)
class Curves:
    """One method's curves, fold by fold."""

    name: str
    rocs: Sequence[Roc | TalliedCurve]
    rankings: Sequence[Ranking]
    gallery_size: int
    errors: Sequence[Array] = ()
    """Each fold's errors of landmarks."""

    @classmethod
    def of(cls, name: str, figures: Mapping[str, Summary]) -> "Curves":
        """Take the curves from the comparisons that a method's figures were read from."""
        bases = [
            [measure.basis for measure in summary.measures if measure.basis]
            for metric, summary in figures.items()
            if "/" not in metric and all(measure.basis for measure in summary.measures)
        ]
        searches = next((folds for folds in bases if folds[0].ranks), [])
        rocs = [curve for folds in next(iter(bases), []) if (curve := folds.curve or _roc(folds))]
        rankings = [basis.ranks for basis in searches if basis.ranks and len(basis.ranks.probes)]
        size = max((basis.scores.shape[1] for basis in searches), default=0)
        folds = next(iter(figures.values())).measures if figures else []
        errors = [
            measure.errors
            for measure in folds
            if measure.errors is not None and measure.errors.size
        ]
        return cls(name, rocs, rankings, size, errors)

    def cumulative_errors(self) -> tuple[Array, Array]:
        """Return limits, and the share of points under each. A failed point is under none."""
        limits = np.linspace(0, MAX_ERROR, 251)
        shares = [np.searchsorted(np.sort(e, axis=None), limits) / e.size for e in self.errors]
        return limits, np.mean(shares, axis=0)

    def error_rates(self) -> tuple[Array, Array]:
        """Return FMR and FNMR, from the lowest FMR that the scores can show."""
        lowest = 1 / min(curve.non_mated_count for curve in self.rocs)
        fmr = np.union1d(np.geomspace(lowest, 1, 300), np.linspace(lowest, 1, 200))
        return fmr, np.mean([curve.fnmr_along(fmr) for curve in self.rocs], axis=0)

    def cumulative_matches(self) -> tuple[Array, Array]:
        """Return ranks, and the identification rate at each."""
        ranks = np.arange(1, min(self.gallery_size, MAX_RANK) + 1)
        return ranks, np.mean(
            [[ranking.rank(int(k)) for k in ranks] for ranking in self.rankings], axis=0
        )

    @property
    def whole(self) -> list[Roc]:
        """The curves that have every score."""
        return [curve for curve in self.rocs if isinstance(curve, Roc)]

    def scores(self) -> tuple[Array, Array]:
        """Return the finite mated and non-mated scores of all folds."""
        mated = np.concatenate([curve.mated for curve in self.whole])
        non_mated = np.concatenate([curve.non_mated for curve in self.whole])
        return mated[np.isfinite(mated)], non_mated[np.isfinite(non_mated)]


def _roc(basis: Basis) -> Roc | None:
    counted = np.True_ if basis.ignored is None else ~basis.ignored
    mated, non_mated = basis.scores[basis.mated & counted], basis.scores[~basis.mated & counted]
    return roc(mated, non_mated) if len(mated) and len(non_mated) else None
