"""Give a score file's comparisons the labels that a table has of their samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded
from biofw.data.ids import column_name
from biofw.data.label_tables import LabelTable
from biofw.data.tables.values import together
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.rules import FOLD_OF_AN_EXPORT
from biofw.scores.table import ScoreTable


def with_labels(table: ScoreTable, labels: LabelTable, names: Sequence[str]) -> ScoreTable:
    """Return the comparisons with some labels of both samples, as conditions.

    Args:
        table: Comparisons that were read `with_ids`.
        labels: What `read_labels` gives.
        names: Which of its labels, spelled as `column_name` allows.
    """
    roles = SUBJECTS if labels.of_subjects else SAMPLES
    if not all(role in table.ids for role in roles):
        raise InputError(
            f"{labels.name} can be joined only to scores whose columns name both "
            f"{'subjects' if labels.of_subjects else 'samples'}."
        )
    first, second = (table.ids[role] for role in roles)
    if table.is_export and not labels.of_subjects and table.folds is not None and table.folds.any():
        first = Coded.of([FOLD_OF_AN_EXPORT.sub("", name) for name in first.names], first.codes)
    sides, ids = together(first, second)
    if not (labels.of_subjects or table.is_export) and (shared := _named_twice(table, *sides)).size:
        raise InputError(
            f"{labels.name} cannot be joined by id, since the scores give '{ids[shared[0]]}' to "
            "two samples. Give each sample an id of its own, or the table a row for each subject."
        )
    rows = labels.rows_of(ids)
    probes, references = dict(table.conditions), dict(table.reference_conditions)
    for name in names:
        cells = np.where(rows < 0, "", labels.labels[column_name(name)][rows])
        texts = [cell or "" for cell in cells]
        probes[name], references[name] = (Coded.of(texts, codes).pruned() for codes in sides)
    return replace(table, conditions=probes, reference_conditions=references, ids={})


def _named_twice(table: ScoreTable, probes: Array, references: Array) -> Array:
    """Return the ids that stand for several samples, as where each side is numbered from 1."""
    if (equal := probes == references).any() and (equal != table.mated).any():
        return np.asarray(probes[equal])  # A sample against itself would have been left out.
    sides = (probes, table.probe_subjects), (references, table.reference_subjects)
    if not (known := [(ids, owners) for ids, owners in sides if owners is not None]):
        return probes[:0]
    ids, owners = map(np.concatenate, zip(*known, strict=True))
    last = np.empty(ids.max() + 1, owners.dtype)
    last[ids] = owners
    return np.asarray(ids[last[ids] != owners])
