"""Give a score file's comparisons the labels that a table has of their samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import InputError
from biofw.data import Coded
from biofw.data.label_tables import LabelTable
from biofw.data.tables.values import together
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.table import ScoreTable


def with_labels(table: ScoreTable, labels: LabelTable, names: Sequence[str]) -> ScoreTable:
    """Return the comparisons with some labels of both samples, as conditions.

    Args:
        table: Comparisons that were read `with_ids`.
        labels: What `read_labels` gives.
        names: Which of its labels, in any case.
    """
    roles = SUBJECTS if labels.of_subjects else SAMPLES
    if not all(role in table.ids for role in roles):
        raise InputError(
            f"{labels.name} can be joined only to scores whose columns name both "
            f"{'subjects' if labels.of_subjects else 'samples'}."
        )
    sides, ids = together(*(table.ids[role] for role in roles))
    rows = labels.rows_of(ids)
    probes, references = dict(table.conditions), dict(table.reference_conditions)
    for name in names:
        cells = np.where(rows < 0, "", labels.labels[name.lower()][rows])
        texts = [cell or "" for cell in cells]
        probes[name], references[name] = (Coded.of(texts, codes).pruned() for codes in sides)
    return replace(table, conditions=probes, reference_conditions=references, ids={})
