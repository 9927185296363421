"""The table and the plot of several qualities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from biofw.api import NoFigureError
from biofw.metrics import Axis, Line, Lines, Summary, Table, Value, difference, holm, summarise
from biofw.metrics.inference.significance import ALPHA
from biofw.metrics.targets import IN_A_FOLD
from biofw_quality.curves import MOST_DISCARDED, Discarding

SHARES = (0.1, MOST_DISCARDED)
MOST_STEPS = 2000
"""A curve with more is drawn from so many even samples."""


@dataclass(frozen=True, eq=False)
class SideBySide:
    """Each quality's curves by fold, from the same thresholds, and why any has none."""

    name: str
    found: Mapping[str, Sequence[Discarding]]
    absent: Mapping[str, str]

    @classmethod
    def of(
        cls, name: str, qualities: Sequence[str], of_folds: Callable[[str], Sequence[Discarding]]
    ) -> "SideBySide":
        """Take the qualities that have curves. If none has, raise the first one's reason."""
        found, absent = {}, {}
        for quality in qualities:
            try:
                found[quality] = of_folds(quality)
            except NoFigureError as reason:
                absent[quality] = str(reason)
        if not found:
            raise NoFigureError(absent[qualities[0]])
        return cls(name, found, absent)

    def table(self) -> Table:
        """Return a row for each quality, the best first."""
        beaten = self._beaten()
        rows: list[list[str | Value | None]] = [
            [
                quality,
                Value(area.mean, "plain", area.interval),
                *(Value(self._fnmr(quality, share)) for share in (0, *SHARES)),
                ", ".join(beaten[quality]) or None,
            ]
            for quality, area in self._areas.items()
        ]
        after = [f"after {share:.0%}" for share in SHARES]
        header = ["quality", "area", "FNMR", *after, "better than"]
        title = f"Error against discard ({self.name})"
        return Table(title, header, rows, list(dict.fromkeys(self._notes())))

    def plot(self) -> Lines:
        """Return each quality's steps, between the ideal and no gain."""
        lines = [_steps(quality, fold) for quality in self.found for fold in self.found[quality]]
        x = np.linspace(0, MOST_DISCARDED, 201)
        for start in self._starts:
            lines.append(Line("ideal order", x, np.maximum(start - x, 0) / (1 - x), steps=False))
            lines.append(Line("no gain", x, np.full(len(x), start), steps=False))
        return Lines(
            "The FNMR of the mated comparisons that remain, as those of the lowest quality are "
            "discarded. An ideal quality discards the errors first. A useless one gains nothing.",
            Axis("Mated comparisons discarded", limits=(0, MOST_DISCARDED)),
            Axis("FNMR of the rest"),
            lines,
        )

    @cached_property
    def _areas(self) -> dict[str, Summary]:
        areas = {name: summarise([fold.area for fold in self.found[name]]) for name in self.found}
        return dict(sorted(areas.items(), key=lambda entry: entry[1].mean or 0))

    @property
    def _starts(self) -> list[float]:
        return [fold.curve.at(0) for fold in next(iter(self.found.values()))]

    def _fnmr(self, quality: str, share: float) -> float:
        return float(np.mean([fold.curve.at(share) for fold in self.found[quality]]))

    def _beaten(self) -> dict[str, list[str]]:
        """Return for each quality those whose area is significantly larger."""
        areas = self._areas
        tests = {(a, b): difference(areas[a], areas[b]).p for a, b in combinations(areas, 2)}
        made = {pair: p for pair, p in tests.items() if p is not None}
        adjusted = dict(zip(made, holm(list(made.values())), strict=True))
        return {a: [b for b in areas if adjusted.get((a, b), 1) < ALPHA] for a in areas}

    def _notes(self) -> Iterator[str]:
        no_gain = MOST_DISCARDED * np.mean(self._starts)
        yield (
            f"The area is up to {MOST_DISCARDED:.0%} discarded. Lower is better, and a useless "
            f"quality has {no_gain:.3g}. An FNMR is one step, which ties make jump, and has no "
            "interval."
        )
        for quality, area in self._areas.items():
            if (evidence := area.evidence()) and evidence.doubt:
                why = evidence.doubt.removesuffix(IN_A_FOLD * (len(area.folds) == 1))
                yield f"The areas have no interval and no test: {why}."
            elif len(self._areas) > 1:
                yield "'better than' is by paired tests over subjects, with Holm's correction."
            if area.mean and area.mean > no_gain * (1 + 1e-9):
                yield f"'{quality}' does worse than a useless one. If lower is better, negate it."
            discarded = [fold.curve.discarded for fold in self.found[quality]]
            most = np.mean([steps[steps <= MOST_DISCARDED][-1] for steps in discarded])
            if all(len(steps) == 1 for steps in discarded):
                yield f"'{quality}' is the same for all comparisons, so it discards none."
            elif most < MOST_DISCARDED - 0.01:
                yield f"Ties let '{quality}' discard only {most:.1%} within {MOST_DISCARDED:.0%}."
        for quality, reason in self.absent.items():
            yield f"'{quality}' is left out: {reason}."


def _steps(quality: str, fold: Discarding) -> Line:
    x = fold.curve.discarded[fold.curve.discarded < MOST_DISCARDED]
    if len(x) > MOST_STEPS:
        x = np.linspace(0, MOST_DISCARDED, MOST_STEPS, endpoint=False)
    x = np.append(x, MOST_DISCARDED)
    return Line(quality, x, fold.curve.along(x))
