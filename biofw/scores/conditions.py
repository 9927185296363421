"""Split a score file's rows by the values of its columns, as a run splits its trials."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from biofw.api import Array
from biofw.data import Coded
from biofw.data.tables.values import together
from biofw.evaluation.conditions import condition_names, group_names
from biofw.evaluation.groups import GroupTrials, LabelledPairs, is_a_group, stays_with_people
from biofw.scores.scored_table import ScoredTable
from biofw.scores.table import ScoreTable


def with_groups_of_references(table: ScoreTable) -> ScoreTable:
    """Give the references their subjects' groups, where a file has only the probes' column."""
    found = {
        column: _by_subject(table, probes)
        for column, probes in table.conditions.items()
        if not any(table.reference_conditions.get(column, Coded.of([])).names)
    }
    known = {column: values for column, values in found.items() if values is not None}
    return replace(table, reference_conditions=table.reference_conditions | known)


def group_columns(table: ScoreTable) -> dict[str, list[str]]:
    """Return the conditions whose values are groups of people, with those groups."""
    groups = {}
    for column, references in table.reference_conditions.items():
        (first, second), values = together(table.conditions[column], references)
        if is_a_group(values, [LabelledPairs(first, second, table.mated, ~table.mated)]):
            groups[column] = group_names(values)
    return groups


def by_condition(fold: ScoredTable) -> Iterator[tuple[str, ScoredTable | GroupTrials[ScoredTable]]]:
    """Yield the name and the rows of each condition that a fold has."""
    probes, references = fold.table.conditions, fold.table.reference_conditions
    sides = (probes, references) if fold.rules.both_sides else (probes,)
    values = {
        column: {value for side in sides if column in side for value in side[column].names}
        for column in probes
    }
    for (column, value), name in condition_names(values).items():
        rows = np.any([side[column].holds(value.__eq__) for side in sides if column in side], 0)
        if rows.any() and value in fold.group_names.get(column, ()):
            within = probes[column].holds(value.__eq__) & references[column].holds(value.__eq__)
            yield name, GroupTrials(fold.take(rows), fold.take(within) if within.any() else None)
        elif rows.any() and column not in fold.group_names:
            yield name, fold.take(rows)


def _by_subject(table: ScoreTable, column: Coded) -> Coded | None:
    """Return for each reference the commonest value of its subject's probes, or '' if it has none.

    It is None unless the probes show that the column describes people.
    """
    first, second = table.probe_subjects, table.reference_subjects
    if table.linked_subjects is not None:
        first, second = table.linked_subjects.T
    if first is None or second is None or not table.mated.any():
        return None
    probes = first if table.probes is None else table.probes
    _, rows, which = np.unique(probes, return_index=True, return_inverse=True)
    if (column.codes[rows][which] != column.codes).any():
        return None  # One probe has two values, so the column describes the pair.
    rows = np.flatnonzero(table.mated) if table.probes is None else rows
    rows = rows[column.holds(bool)[rows]]
    width = len(column.names)
    entries, counts = np.unique(
        first[rows].astype(np.int64) * width + column.codes[rows], return_counts=True
    )
    subjects, codes = np.divmod(entries, width)
    others = np.bincount(subjects, counts)[subjects] - counts
    within, across = (np.bincount(codes, counts * each) for each in ((counts - 1) / 2, others))
    if not stays_with_people(within, across):
        return None
    theirs: Array = np.full(max(first.max(), second.max()) + 1, width)
    order = np.lexsort((-counts, subjects))
    commonest = order[np.unique(subjects[order], return_index=True)[1]]
    theirs[subjects[commonest]] = codes[commonest]
    known = theirs[second] < width
    if (theirs[second] == theirs[first])[known & (theirs[first] < width)].all():
        return None  # The list keeps to its groups, so references never seen as probes do too.
    return Coded.of([*column.names, ""], theirs[second]).pruned()
