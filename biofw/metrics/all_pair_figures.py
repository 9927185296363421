"""The figures of all-against-all verification, each with its evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from biofw.api import Array, Block
from biofw.metrics.measure import Basis, Measure
from biofw.metrics.pair_figures import (
    FEWEST_FALSE_MATCHES,
    REACH,
    matches,
    rate,
    too_few_for,
    too_few_to_test,
)
from biofw.metrics.tallied_curve import TalliedCurve
from biofw.metrics.tally import PairTally
from biofw.metrics.uncertainty import Bulk, Evidence, Subjects
from biofw.metrics.verification import allowed_errors


def all_pair_names(targets: Sequence[float]) -> list[str]:
    return [*(f"fnmr@fmr={rate(target)}" for target in targets), "eer", "auc"]


def all_pair_measures(
    tally: PairTally, test: Block, subjects: Array, targets: Sequence[float]
) -> dict[str, Measure]:
    """Return `fnmr@fmr=0.001` and its like, `eer` and `auc`. `subjects` numbers all samples'."""
    curve, names = TalliedCurve(tally), all_pair_names(targets)
    if not curve.mated_count or not curve.non_mated_count:
        reason = f"there are no {'non-' * bool(curve.mated_count)}mated comparisons"
        return {name: Measure(None, reason, lower_is_better=name != "auc") for name in names}
    errors = _Errors(curve, test, subjects)
    basis = Basis(np.empty(0), np.empty(0, bool), curve=curve)
    measures = [
        *(errors.at_target(target) for target in targets),
        Measure(curve.eer, lower_is_better=True, evidence=cache(errors.at_eer), basis=basis),
        Measure(curve.auc, evidence=lambda: errors.doubted("all against all gives none")),
    ]
    return dict(zip(names, measures, strict=True))


@dataclass(frozen=True, eq=False)
class _Errors:
    """The same expansions as in `pair_figures`, with the non-mated trials in bulk."""

    curve: TalliedCurve
    test: Block
    subjects: Array

    def at_target(self, target: float) -> Measure:
        count = self.curve.non_mated_count
        if (point := self.curve.at_fmr(target)) is None:
            return too_few_for(target, count, "scores")

        def evidence() -> Evidence:
            if allowed_errors(target, count) < FEWEST_FALSE_MATCHES:
                return self.doubted(too_few_to_test(target, "scores"))
            if (both := self._at(point.threshold)).bulk is None:
                return both
            alone = replace(both, influence=0 * both.influence).error
            spread = max(alone, math.sqrt(target / count))
            low, high = max(target - REACH * spread, 1 / count), min(target + REACH * spread, 1)
            strict, lax = (self.curve.at_fmr(each) or point for each in (low, high))
            slope = (strict.fnmr - lax.fnmr) / (high - low) if high > low else 0
            return replace(both, bulk=both.bulk.scaled(slope))

        details = {"threshold": point.threshold, "fmr": point.fmr}
        return Measure(point.fnmr, details=details, lower_is_better=True, evidence=cache(evidence))

    def at_eer(self) -> Evidence:
        curve = self.curve
        point = curve.at_fmr(max(curve.eer, 1 / curve.non_mated_count))
        assert point is not None
        if (both := self._at(point.threshold)).bulk is None:
            return both
        spread = replace(both, influence=-both.influence).error
        reach = min(REACH * max(spread, 1 / both.count), 1)
        wide, narrow = curve.crossing(reach), curve.crossing(-reach)
        false_matches, misses = wide[0] - narrow[0], narrow[1] - wide[1]
        weight = false_matches / (false_matches + misses)
        return replace(both, influence=weight * both.influence, bulk=both.bulk.scaled(1 - weight))

    def doubted(self, why: str) -> Evidence:
        count = self.curve.mated_count
        return Evidence(np.zeros(count), self._mated, count, doubt=why)

    def _at(self, threshold: float) -> Evidence:
        """Return the influences on the FNMR and, in bulk, on the FMR."""
        tally = self.curve.tally
        if threshold <= tally.floor:
            kept = f"the {len(tally.tail_scores):,} highest non-mated scores"
            return self.doubted(f"they need a threshold among {kept}")
        missed = ~matches(tally.scores, threshold)
        influence = (missed - missed.mean()) / len(missed)
        return Evidence(influence, self._mated, len(missed), bulk=self._false_matches(threshold))

    def _false_matches(self, threshold: float) -> Bulk:
        tally, count = self.curve.tally, self.curve.non_mated_count
        high = matches(tally.tail_scores, threshold)
        first = self.subjects[self.test.probes[tally.tail_rows[high]]]
        second = self.subjects[self.test.gallery[tally.tail_columns[high]]]
        fmr, (probes, gallery, both) = len(first) / count, self._sizes
        trials = probes * (gallery.sum() - gallery) + gallery * (probes.sum() - probes)
        trials -= both * (both.sum() - both)
        own = np.bincount(np.r_[first, second], minlength=len(probes))
        couple, one, other = Subjects(first, second).couples
        between = probes[one] * gallery[other] + probes[other] * gallery[one]
        between -= both[one] * both[other]
        pulls = (np.bincount(couple, minlength=len(one)) - fmr * between) / count
        return Bulk((own - fmr * trials) / count, Subjects(one, other), pulls)

    @cached_property
    def _mated(self) -> Subjects:
        return Subjects.of(self.subjects[self.test.probes[self.curve.tally.rows]])

    @cached_property
    def _sizes(self) -> list[Array]:
        """How many samples each subject has as probes, in the gallery, and as both."""
        sides = self.test.probes, self.test.gallery
        return [
            np.bincount(self.subjects[each], minlength=self.subjects.max() + 1)
            for each in (*sides, np.intersect1d(*sides))
        ]
