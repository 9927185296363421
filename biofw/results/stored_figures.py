"""A result's figures with their evidence, kept for machines that lack its protocol's plugin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from biofw.api import Array
from biofw.metrics import Measure, Subjects, Summary, summarise
from biofw.metrics.inference.subjects import Totals
from biofw.metrics.inference.uncertainty import Evidence

MOST_TRIALS = 2_000_000
"""The most trials of one figure whose evidence is kept."""
_PLAIN = (
    "reason",
    "lower_is_better",
    "is_rate",
    "is_false_match_rate",
    "beside",
    "cannot_rank",
    "pooled",
)
_COUNTS = {"samples", "failed_samples", "comparisons", "failed_comparisons"}
_ARRAYS = ("mated", "outcomes", "right", "trials")


@dataclass(frozen=True)
class StoredFigures:
    """Figures and counts as they were when the result was saved."""

    metrics: Mapping[str, Summary]
    counts: Mapping[str, int]

    def stored(self) -> dict[str, Any]:
        """Return them as arrays and JSON values."""
        metrics = {
            name: [
                _stored(measure, MOST_TRIALS // len(figure.folds)) for measure in figure.measures
            ]
            for name, figure in self.metrics.items()
        }
        counts = {name: int(count) for name, count in self.counts.items()}
        return {"metrics": list(metrics.items()), "counts": list(counts.items())}

    @classmethod
    def restored(
        cls, stored: Mapping[str, Any], listed: Sequence[str], folds: int
    ) -> "StoredFigures":
        """Undo `stored`, for a protocol with some `listed` metrics and a number of `folds`."""
        metrics = {
            str(name): summarise(list(map(_restored, own))) for name, own in stored["metrics"]
        }
        counts = {str(name): int(count) for name, count in stored["counts"]}
        if any(len(metrics[name].folds) != folds for name in listed) or _COUNTS - set(counts):
            raise ValueError("there must be the counts, and each figure for each fold.")
        return cls(metrics, counts)

    def doubted(self, why: str) -> "StoredFigures":
        """Return the same figures with no interval and no test, for a reason."""

        def measure(own: Measure) -> Measure:
            return replace(own, evidence=own.evidence and (lambda: _doubted(why)))

        metrics = self.metrics.items()
        figures = {name: summarise(list(map(measure, own.measures))) for name, own in metrics}
        return replace(self, metrics=figures)


def _stored(measure: Measure, most: int) -> dict[str, Any]:
    plain = {name: getattr(measure, name) for name in _PLAIN}
    plain["details"] = list(measure.details), np.array(list(measure.details.values()), float)
    plain["value"] = None if measure.value is None else np.array([measure.value], float)
    if measure.evidence is None:
        return plain
    if len((evidence := measure.evidence()).influence) > most:
        evidence = _doubted("the evidence of so many trials is not stored")
    bulk = evidence.bulk and (
        evidence.bulk.by_subject,
        _sides(evidence.bulk.couples),
        evidence.bulk.by_couple,
    )
    own = {field.name: getattr(evidence, field.name) for field in fields(evidence)}
    return {**plain, "evidence": own | {"subjects": _sides(evidence.subjects), "bulk": bulk}}


def _restored(stored: Mapping[str, Any]) -> Measure:
    names, values = stored["details"]
    if not all(isinstance(stored[name], str | bool | None) for name in _PLAIN):
        raise ValueError("a figure's remarks must be text.")
    measure = Measure(
        None if stored["value"] is None else float(stored["value"][0]),
        details=dict(zip(map(str, names), values.tolist(), strict=True)),
        **{name: stored[name] for name in _PLAIN},
    )
    if (own := stored.get("evidence")) is None:
        return measure
    bulk = own["bulk"] and Totals(own["bulk"][0], Subjects(*own["bulk"][1]), own["bulk"][2])
    evidence = Evidence(**own | {"subjects": Subjects(*own["subjects"]), "bulk": bulk})
    arrays = [array for name in _ARRAYS if (array := getattr(evidence, name)) is not None]
    if {len(array) for array in (evidence.influence, *arrays)} != {len(evidence.subjects)}:
        raise ValueError("the evidence must have one value for each trial.")
    return replace(measure, evidence=lambda: evidence)


def _doubted(why: str) -> Evidence:
    return Evidence.doubted(Subjects.unknown(1), why)


def _sides(subjects: Subjects) -> Array:
    return np.array([subjects.first, subjects.second], np.int32)
