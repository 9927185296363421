"""Each group's two error rates, at the threshold that all comparisons have for a target FMR."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from biofw.api import Array, NoFigureError
from biofw.metrics import AtTarget, Evidence, Groups, Measure, PairErrors, Subjects, mean_of

RATES = ("FMR", "FNMR")


@dataclass(frozen=True, eq=False)
class GroupRates:
    """One fold's rates by group. Without a threshold for the target, they raise `NoFigureError`."""

    groups: Groups
    target: float

    @cached_property
    def threshold(self) -> float:
        """That of `fnmr@fmr`."""
        if (whole := self._at_target.measure()).value is None:
            raise NoFigureError(whole.reason)
        return whole.details["threshold"]

    @cached_property
    def matrix(self) -> Array:
        """(groups, groups) FMRs, with NaN where no non-mated pair joins two groups."""
        pairs = self.groups.non_mated_counts
        false_matches = self.groups.false_match_counts(self.threshold)
        return np.asarray(false_matches / np.where(pairs, pairs, np.nan))

    @cached_property
    def within(self) -> dict[str, PairErrors]:
        """The errors of each group that has any comparison within it."""
        parts = {name: self.groups.within(at) for at, name in enumerate(self.groups.names)}
        return {name: part for name, part in parts.items() if part is not None}

    def rate(self, kind: str, name: str, fixed: bool = False) -> Measure:
        """Return a group's FMR or FNMR.

        Args:
            kind: One of `RATES`.
            name: One of `within`.
            fixed: Whether its interval leaves out the luck of the threshold, which groups share.
        """
        return (self._fmr if kind == "FMR" else self._fnmr)(name, fixed)

    @cached_property
    def _at_target(self) -> AtTarget:
        return AtTarget(self.groups.errors, self.target)

    def _fnmr(self, name: str, fixed: bool) -> Measure:
        part = self.within[name]
        misses, measure = part.misses(self.threshold), self._at_target.measure(part)
        is_tested = fixed and len(misses) and not self._at_target.doubt
        return mean_of(misses, part.mated_subjects) if is_tested else measure

    def _fmr(self, name: str, fixed: bool) -> Measure:
        at, measure = self.groups.names.index(name), Measure(None, is_false_match_rate=True)
        if np.isnan(value := float(self.matrix[at, at])):
            return replace(measure, reason="there are no non-mated comparisons")
        return replace(measure, value=value, evidence=partial(self._fmr_evidence, name, fixed))

    def _fmr_evidence(self, name: str, fixed: bool) -> Evidence:
        # The pairs are all in `bulk`. A ring of the subjects stands for them, and says how many.
        people = self.groups.impostors(self.groups.names.index(name))
        ring = Subjects(people, np.roll(people, 1))
        bulk = self._at_target.false_matches_of(self.within[name], fixed)
        if isinstance(bulk, str):
            return Evidence.doubted(ring, bulk)
        return Evidence(np.zeros(len(ring)), ring, bulk=bulk)
