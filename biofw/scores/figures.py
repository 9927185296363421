"""All the figures that a score file supports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from biofw import metrics
from biofw.api import Array, FigureRules, InputError
from biofw.metrics import Measure, Subjects, Summary
from biofw.metrics.targets import for_a_condition
from biofw.results.conditions import condition_names, is_a_group
from biofw.scores.searches import lacks_only_sides, search_measures
from biofw.scores.table import ScoreTable
from biofw.storage.json_values import json_safe


@dataclass(frozen=True)
class Asked:
    """What to compute. With `distance`, lower is more alike, for `threshold` too.

    What is None follows the rules that an export records, or else those of `FigureRules`.
    """

    distance: bool = False
    drop_failures: bool = False
    threshold: float | None = None
    fmr: Sequence[float] | None = None
    fpir: Sequence[float] | None = None
    ranks: Sequence[int] | None = None
    fusion: Literal["max", "mean", "none"] | None = None
    pool_folds: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.distance else 1

    def rules_for(self, table: ScoreTable) -> FigureRules:
        rules = table.rules or FigureRules()
        if self.fusion is not None:
            rules = replace(rules, fusion=None if self.fusion == "none" else self.fusion)
        return replace(
            rules,
            fmr=self.fmr or rules.fmr,
            fpir=self.fpir or rules.fpir,
            ranks=self.ranks or rules.ranks,
        )


@dataclass(frozen=True, eq=False)
class FileResult:
    method: str
    metrics: Mapping[str, Summary]
    counts: Mapping[str, int]
    format: str
    resampled: str
    """What the intervals take for independent: subjects, linked samples, probes or comparisons."""
    unread: Sequence[str] = ()
    """The named columns that had no role."""
    lacks_sides: bool = False
    """Whether it would have ranks if the file said which samples are the probes."""

    def to_json(self) -> dict[str, Any]:
        figures = {name: json_safe(summary.to_json()) for name, summary in self.metrics.items()}
        facts = {"counts": dict(self.counts), "format": self.format, "resampled": self.resampled}
        return {"method": self.method, "metrics": figures, **facts, "unread": list(self.unread)}


def evaluate(name: str, table: ScoreTable, asked: Asked) -> FileResult:
    """Give each figure by fold, as a run does, and for each condition."""
    failed = np.isnan(table.scores)
    require_both_kinds(name, table.mated[~failed] if asked.drop_failures else table.mated)
    counts = {
        "mated": int(table.mated.sum()),
        "non_mated": int((~table.mated).sum()),
        "failed_mated": int((failed & table.mated).sum()),
        "failed_non_mated": int((failed & ~table.mated).sum()),
        **table.left_out,
    }
    if asked.distance:
        table = replace(table, scores=-table.scores)
    if asked.pool_folds:
        table = replace(table, folds=None, thresholds=None)
    if _resampled(table) == "linked samples":
        assert table.probes is not None and table.references is not None
        linked = Subjects.linked(table.probes, table.references, table.mated)
        both = np.stack([linked.first, linked.second], axis=1, dtype=np.int32)
        table = replace(table, linked_subjects=both)
    groups = _groups_in(table)
    folds = [_of_fold(fold, asked, groups) for fold in table.by_fold()]
    # A condition may be in only some folds. Any other figure has no mean unless all have it.
    absent = Measure(None, "not every fold has the comparisons for it")
    figures = {
        metric: metrics.summarise(
            [
                _signed(fold.get(metric, absent), asked)
                for fold in folds
                if metric in fold or "/" not in metric
            ]
        )
        for metric in dict.fromkeys(metric for fold in folds for metric in fold)
    }
    resampled = _resampled(table)
    return FileResult(
        name, figures, counts, table.format, resampled, table.unread, lacks_only_sides(table)
    )


def development_threshold(name: str, table: ScoreTable, criterion: str, asked: Asked) -> float:
    """Fix a threshold at `eer`, at the lowest HTER (`min-hter`), or at a target: `fmr=0.01`."""
    table = table.take(~np.isnan(table.scores)) if asked.drop_failures else table
    require_both_kinds(name, table.mated)
    curve = metrics.roc(*(asked.sign * table.scores[kind] for kind in (table.mated, ~table.mated)))
    if criterion in ("eer", "min-hter"):
        return asked.sign * (
            curve.eer_threshold() if criterion == "eer" else curve.best_threshold(0.5)
        )
    try:
        target = float(criterion.removeprefix("fmr=") if criterion.startswith("fmr=") else "")
    except ValueError:
        raise InputError(f"a criterion is eer, min-hter or fmr=0.01, not '{criterion}'.") from None
    if (point := curve.at_fmr(target)) is None:
        raise InputError(
            f"the {curve.non_mated_count:,} non-mated scores of {name} are too few for {criterion}."
        )
    return asked.sign * point.threshold


def require_both_kinds(name: str, mated: Array) -> None:
    if mated.all() or not mated.any():
        raise InputError(
            f"{name} has no {'non-' * bool(mated.any())}mated scores, and rates need both."
        )


def _groups_in(table: ScoreTable) -> set[tuple[str, str]]:
    """Return the columns and values that keep only the pairs within them. See `is_a_group`."""
    groups = set()
    for column, references in table.reference_conditions.items():
        for value in references.names:
            first, second = (
                side.holds(value.__eq__) for side in (table.conditions[column], references)
            )
            within, across = first & second, first != second
            kinds = within & table.mated, across & table.mated, within & ~table.mated
            if is_a_group(*(int(kind.sum()) for kind in kinds)):
                groups.add((column, value))
    return groups


def _of_fold(table: ScoreTable, asked: Asked, groups: set[tuple[str, str]]) -> dict[str, Measure]:
    """Return one fold's figures, whole and in each condition. Higher scores are more alike."""
    measures = _across_modalities(table, asked) if table.modalities else _measures(table, asked)
    sides = table.conditions, table.reference_conditions
    values = {
        column: {value for side in sides if column in side for value in side[column].names}
        for column in table.conditions
    }
    for (column, value), condition in condition_names(values).items():
        have_it = [side[column].holds(value.__eq__) for side in sides if column in side]
        rows = np.all(have_it, 0) if (column, value) in groups else np.any(have_it, 0)
        if rows.any():
            part = (_across_modalities if table.modalities else _measures)(table.take(rows), asked)
            measures |= {
                f"{name}/{condition}": for_a_condition(name, part[name])
                for name in part
                if "/" not in name
            }
    return metrics.at_whole_thresholds(measures)


def _across_modalities(table: ScoreTable, asked: Asked) -> dict[str, Measure]:
    """Average the figures of each modality of probes against each other modality."""
    probes, references = table.modalities["probe"], table.modalities["reference"]
    codes, parts = probes.codes * len(references.names) + references.codes, {}
    for code in np.unique(codes):
        row = int(np.argmax(rows := codes == code))
        place = f"probe={probes.text(row)},gallery={references.text(row)}"
        parts[place] = _measures(table.take(rows), asked)
    shared = [name for name in next(iter(parts.values())) if all(name in p for p in parts.values())]
    measures = {name: metrics.mean_of_parts([p[name] for p in parts.values()]) for name in shared}
    if len(parts) > 1:
        detailed = [name for name in shared if name.startswith("rank") or name == "accuracy@eer"]
        measures |= {f"{name}/{place}": parts[place][name] for name in detailed for place in parts}
    return measures


def _measures(table: ScoreTable, asked: Asked) -> dict[str, Measure]:
    rules, threshold = asked.rules_for(table), None
    if asked.threshold is not None:
        threshold = asked.sign * asked.threshold
    elif table.thresholds is not None and len(np.unique(table.thresholds)) == 1:
        threshold = float(table.thresholds[0])
    pairs = table.take(~np.isnan(table.scores)) if asked.drop_failures else table
    if not len(pairs.scores):
        return {}
    comparisons = pairs.scores, pairs.mated, _subjects(pairs)
    measures = metrics.verification_measures(*comparisons, None, rules.fmr)
    if threshold is not None:
        measures |= metrics.decision_measures(*comparisons, threshold)
    return measures | search_measures(table, rules, threshold, asked.drop_failures)


def _resampled(table: ScoreTable) -> str:
    if table.probe_subjects is not None or table.reference_subjects is not None:
        return "subjects"
    if table.probes is None:
        return "comparisons"
    return "probes" if table.references is None else "linked samples"


def _subjects(table: ScoreTable) -> Subjects:
    """Return what `_resampled` names, for each comparison."""
    sides = {
        "subjects": (table.probe_subjects, table.reference_subjects),
        "linked samples": () if table.linked_subjects is None else table.linked_subjects.T,
        "probes": (table.probes,),
        "comparisons": (),
    }[_resampled(table)]
    known = [side for side in sides if side is not None]
    return Subjects.of(*known) if known else Subjects.unknown(len(table.scores))


def _signed(measure: Measure, asked: Asked) -> Measure:
    """Give thresholds as the file's own values."""
    if "threshold" not in measure.details:
        return measure
    threshold = asked.sign * measure.details["threshold"] + 0.0
    return replace(measure, details={**measure.details, "threshold": threshold})
