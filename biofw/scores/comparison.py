"""Two score files head to head, with their rows paired by id."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from biofw.api import Array, InputError
from biofw.evaluation.names import plugin_names, resolve_metric
from biofw.metrics import Summary
from biofw.results.comparison import (
    Comparison,
    Disagreement,
    decision_metric,
    differences_of,
    disagreeing,
    distinct_names,
)
from biofw.scores.figures import Asked, evaluate
from biofw.scores.table import ScoreTable

_UNPAIRED = "The attacks are left out, since the two files do not name the same ones, each once."


def compare_tables(
    names: tuple[str, str],
    tables: tuple[ScoreTable, ScoreTable],
    distances: tuple[bool, bool],
    metric: str | None,
) -> Comparison:
    """Test two score files on the same comparisons. The tables must have been read with their ids.

    Args:
        names: What to call the two.
        tables: Their rows, in any order.
        distances: For each, whether lower values are more alike.
        metric: What gives the verdict. By default, `eer`.
    """
    one, other = (_in_order(name, table) for name, table in zip(names, tables, strict=True))
    if not _same_trials(one, other):
        raise InputError(
            f"{names[0]} ({len(one.scores):,} rows) and {names[1]} ({len(other.scores):,} rows) do "
            "not hold the same comparisons, by their ids and labels. A failed one scores nan."
        )
    unpaired = []
    if one.attacks or other.attacks:
        attacks = _paired_attacks(one.attacks, other.attacks)
        one, other = replace(one, attacks=attacks[0]), replace(other, attacks=attacks[1])
        unpaired = [_UNPAIRED] * (attacks[0] is None)
    first, second = (
        evaluate(name, table, Asked(distance, metrics=plugin_names(metric))).metrics
        for name, table, distance in zip(names, (one, other), distances, strict=True)
    )
    metric, differences = differences_of((first, second), metric or "eer", _are_distinct(one))
    decision, trials = decision_metric(first, metric, partial(_trial_counts, one)), []
    if decision and "probe" in one.ids:
        trials = _disagreements(one, first[decision], second[decision], decision)
    reverse = "are higher for attacks" if one.species else "are distances"
    notes = {
        f"{name} has an AUC under 50%. If its scores {reverse}, give --distance {which}.": auc
        for name, which, figures in zip(names, "AB", (first, second), strict=True)
        if ((auc := figures["auc"]).mean or 0) < 0.5
    }
    # A method that has only fallen to chance is under 50% half of the time.
    beyond_chance = [note for note, auc in notes.items() if auc.interval and auc.interval[1] < 0.5]
    return Comparison(
        "Score files",
        None,
        distinct_names(*names),
        (first, second),
        metric,
        differences,
        decision,
        trials,
        [*notes, *unpaired],
        reversed_scores=beyond_chance,
    )


def _paired_attacks(
    one: ScoreTable | None, other: ScoreTable | None
) -> tuple[ScoreTable, ScoreTable] | tuple[None, None]:
    """Return two verifiers' attacks in one order, or neither if they are not the same attacks."""
    if one and other and one.species and other.species:
        one = replace(one, ids={**one.ids, "species": one.species})
        other = replace(other, ids={**other.ids, "species": other.species})
        with suppress(InputError):
            both = _in_order("", one), _in_order("", other)
            if _same_trials(*both):
                return both
    return None, None


def _trial_counts(table: ScoreTable, metric: str) -> list[int]:
    """Return how many pairs or, for a metric of searches, how many probes each fold has."""
    if resolve_metric(metric).metric.reads == "pairs":
        return [len(fold.scores) for fold in table.by_fold()]
    return [len(np.unique(np.asarray(fold.probes))) for fold in table.by_fold()]


def _disagreements(
    table: ScoreTable, first: Summary, second: Summary, metric: str
) -> list[Disagreement]:
    """Name the searches or, at an export's thresholds, the pairs that only one file gets right."""
    folds, found = table.by_fold(), []
    starts = [np.unique(np.asarray(fold.probes), return_index=True)[1] for fold in folds]

    def name_of_probe(index: int, row: int) -> str:
        name = folds[index].ids["probe"].text(row)
        return name.removeprefix(f"fold{index + 1}/") if table.rules else name

    of_pairs = resolve_metric(metric).metric.reads == "pairs"
    for index, trial, right in disagreeing(first, second):
        fold = folds[index]
        if of_pairs:
            probe = name_of_probe(index, trial)
            reference = fold.ids["reference"].text(trial) if "reference" in fold.ids else None
            found.append(Disagreement(index + 1, probe, reference, bool(fold.mated[trial]), right))
        else:
            probe = name_of_probe(index, starts[index][trial])
            found.append(Disagreement(index + 1, probe, None, None, right))
    return found


def _are_distinct(table: ScoreTable) -> bool:
    """Tell whether no subject, or else no probe, is tested in two folds, as in random splits."""
    tested = table.probes if table.probe_subjects is None else table.probe_subjects
    if table.folds is None or tested is None:
        return True
    fold_of = np.empty(tested.max() + 1, int)
    fold_of[tested] = table.folds
    return np.array_equal(fold_of[tested], table.folds)


def _in_order(name: str, table: ScoreTable) -> ScoreTable:
    is_named = bool(table.ids.keys() - {"fold"})
    if is_named:
        table = table.take(np.lexsort(_id_columns(table)))
    if not is_named or not np.diff(_id_columns(table)).any(axis=0).all():
        raise InputError(
            f"the rows of {name} cannot be paired with another file's, because they do not each "
            "name a different probe and reference."
        )
    return table


def _id_columns(table: ScoreTable) -> Array:
    return np.array([codes for codes, _ in table.ids.values()])


def _same_trials(one: ScoreTable, other: ScoreTable) -> bool:
    words = [{role: names for role, (_, names) in side.ids.items()} for side in (one, other)]
    codes = _id_columns(one), _id_columns(other)
    species = [
        side.species and (side.species.names, side.species.codes.tolist()) for side in (one, other)
    ]
    if species[0] != species[1]:
        return False
    return (
        words[0] == words[1] and np.array_equal(*codes) and np.array_equal(one.mated, other.mated)
    )
