"""The tables and plots of the groups' rates, over a method's folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from biofw.api import Array, NoFigureError
from biofw.metrics import ALPHA, Axis, Dots, HeatMap, Measure, Table, Value, summarise
from biofw.metrics.pair_figures import rate
from biofw_groups.differences import tests_between
from biofw_groups.rates import RATES, GroupRates
from biofw_groups.summaries import NO_INTERVAL, SUMMARIES

MOST_PAIRS = 45
"""The pairs of groups that a table lists: all those of ten groups."""


@dataclass(frozen=True, eq=False)
class Report:
    """The groups' rates in each fold. A group's figure is its mean over the folds that have it."""

    folds: Sequence[GroupRates]

    def rates_table(self) -> Table:
        """Each group's FMR and FNMR, and how many pairs they rest on."""
        fmr, fnmr = (self.values(kind) for kind in RATES)
        rows: list[list[str | int | Value]] = []
        for name in self._names:
            parts = [fold.within[name] for fold in self.folds if name in fold.within]
            non_mated = sum(part.non_mated_count for part in parts)
            mated = sum(len(part.mated_subjects) for part in parts)
            rows.append([name, non_mated, fmr[name], mated, fnmr[name]])
        header = ["group", "non-mated pairs", "FMR", "mated pairs", "FNMR"]
        return Table(f"Errors by {self._where}", header, rows, list(self._doubts()))

    def pairs_table(self) -> Table:
        """Each two groups: the FMR across them, and whether their own rates differ."""
        fixed = {kind: self.values(kind, fixed=True) for kind in RATES}
        tests, matrix = tests_between(fixed), self._matrix()
        pairs = list(combinations(enumerate(self._names), 2))
        notes = ["p has Holm's correction over all pairs of groups and both rates."]
        if len(pairs) > MOST_PAIRS:
            notes.append(f"These are the {MOST_PAIRS} of {len(pairs):,} pairs with the lowest p.")
            pairs.sort(
                key=lambda two: min(tests.get((it, two[0][1], two[1][1]), 2) for it in RATES)
            )
        rows: list[list[str | Value]] = []
        for (row, one), (column, other) in pairs[:MOST_PAIRS]:
            p = {kind: tests.get((kind, one, other)) for kind in RATES}
            higher = [
                f"{kind} of {max(one, other, key=lambda name: fixed[kind][name].value or 0)}"
                for kind, own in p.items()
                if own is not None and own < ALPHA
            ]
            verdict = ", ".join(higher) or ("neither" if set(p.values()) != {None} else "no test")
            across = None if np.isnan(matrix[row, column]) else float(matrix[row, column])
            cells = [Value(across, "fraction"), *(Value(own, "p") for own in p.values())]
            rows.append([f"{one} and {other}", *cells, verdict])
        if not rows:
            raise NoFigureError("it needs comparisons within two groups")
        header = ["groups", "FMR across", "p of FMRs", "p of FNMRs", "significantly higher"]
        return Table(f"Between groups of {self._where}", header, rows, notes)

    def summary_table(self) -> Table:
        """The summary measures."""
        rows: list[list[str | Value]] = []
        notes = [f"No interval or test: {NO_INTERVAL}."]
        for name, summary in SUMMARIES.items():
            try:
                value = float(np.mean([summary(fold) for fold in self.folds]))
            except NoFigureError as reason:
                value, notes = None, [*notes, f"No figure where {reason}."]
            rows.append([name, Value(value, "plain")])
        title = f"Inequality by {self._where}"
        return Table(title, ["measure", "value"], rows, list(dict.fromkeys(notes)))

    def dots(self, kind: str) -> Dots:
        """Each group's FMR or FNMR with its interval."""
        axis = Axis(kind, "fraction" if kind == "FMR" else "percent")
        caption = f"{kind} by {self._where}, with 95% intervals over subjects."
        return Dots(caption, axis, self.values(kind))

    def heat_map(self) -> HeatMap:
        """The FMR of each two groups."""
        caption = f"FMR within and across groups of {self._where}."
        axis = Axis("FMR", "fraction", "log")
        return HeatMap(caption, axis, self._names, self._names, self._matrix())

    def values(self, kind: str, fixed: bool = False) -> dict[str, Value]:
        """Return each group's rate. See `GroupRates.rate`."""
        return {name: Value.of(self._measures(kind, name, fixed)) for name in self._names}

    @property
    def _label(self) -> str:
        return self.folds[0].groups.label

    @property
    def _where(self) -> str:
        return f"{self._label} (overall FMR {rate(self.folds[0].target)})"

    @property
    def _names(self) -> list[str]:
        every = self.folds[0].groups.names
        if not (names := [name for name in every if any(name in f.within for f in self.folds)]):
            raise NoFigureError("no comparison has both samples in a group")
        return names

    def _measures(self, kind: str, name: str, fixed: bool = False) -> list[Measure]:
        measures = [fold.rate(kind, name, fixed) for fold in self.folds if name in fold.within]
        return [measure for measure in measures if measure.value is not None] or measures

    def _matrix(self) -> Array:
        places = list(map(self.folds[0].groups.names.index, self._names))
        each = np.array([fold.matrix[np.ix_(places, places)] for fold in self.folds])
        return np.asarray(np.ma.masked_invalid(each).mean(axis=0).filled(np.nan))

    def _doubts(self) -> Iterator[str]:
        """Say why a rate or its interval is absent."""
        whose: dict[tuple[str, str], list[str]] = {}
        for kind in RATES:
            for name in self._names:
                summary = summarise(self._measures(kind, name))
                if (evidence := summary.evidence()) is None:
                    whose.setdefault((kind, str(summary.reason)), []).append(name)
                elif evidence.doubt:
                    what = f"interval or test for the {kind}"
                    whose.setdefault((what, evidence.doubt), []).append(name)
        for (what, why), names in whose.items():
            yield f"No {what} of {', '.join(names)}: {why}."
