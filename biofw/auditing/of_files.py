"""Audit the labels of score files whose rows name their two samples."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from biofw.api import Array, InputError
from biofw.auditing.findings import Audit, audit_of, check_top
from biofw.auditing.overlap import Comparisons, FoldScores, evidence_of
from biofw.data import Coded
from biofw.scores.table import ScoreTable


def audit_tables(
    tables: Mapping[str, ScoreTable], distances: Collection[str], top: int, named_apart: bool
) -> Audit:
    """List the trials that all files get most wrong. They must have been read with their ids.

    Args:
        tables: The rows of each file, in any order, by its name.
        distances: The names of those in which lower values are more alike. They are negated.
        top: How many trials of each kind to list.
        named_apart: Whether a probe and a reference of one name are two samples.
    """
    check_top(top)
    evidence, failed, first = {}, {}, None
    for name, table in tables.items():
        ids, rows = _named_rows(name, table, named_apart)
        trials = name, ids, np.sort(rows.keys())
        first = first or trials
        if not (np.array_equal(first[1], ids) and np.array_equal(first[2], trials[2])):
            raise InputError(
                f"{first[0]} and {name} do not hold the same comparisons, by their ids and "
                "labels. A failed one scores nan."
            )
        rows = rows._replace(scores=-rows.scores) if name in distances else rows
        folds = [rows]
        if table.folds is not None:
            folds = [rows.take(table.folds == fold) for fold in np.unique(table.folds)]
        evidence[name] = evidence_of(name, map(FoldScores, folds))
        failed[name] = int(np.isnan(rows.scores).sum())
    return audit_of(evidence, failed, ids, top)


def _named_rows(name: str, table: ScoreTable, named_apart: bool) -> tuple[Array, Comparisons]:
    """Number the samples in the order of their names. Return the names, and the rows."""
    if not {"probe", "reference"} <= table.ids.keys():
        raise InputError(
            f"the rows of {name} do not each name a probe and a reference, so there is no sample "
            "to point to. If they do, give --columns."
        )
    probes, references = table.ids["probe"], table.ids["reference"]
    if table.rules and table.folds is not None:  # An export, which sets each fold's probes apart.
        if table.folds.any():
            probes = Coded.of([re.sub(r"^fold\d+/", "", own) for own in probes.names], probes.codes)
    elif _samples_share_names(table):
        probes, references = _with_subjects(table, "probe"), _with_subjects(table, "reference")
    ids, count = np.array([*probes.names, *references.names], object), len(probes.names)
    names, numbers = np.unique(ids, return_inverse=True)
    sides = numbers[:count][probes.codes], numbers[count:][references.codes]
    # The reader has left out any sample against itself, so equal names are of two samples.
    if named_apart or (sides[0] == sides[1]).any():
        names, sides = ids, (probes.codes, count + references.codes)
    return names, Comparisons(*sides, table.mated, table.scores)


def _samples_share_names(table: ScoreTable) -> bool:
    """Tell whether the reader told samples apart by their subjects, as where each has a '1'."""
    if table.probes is None or table.references is None:
        return False
    names = {*table.ids["probe"].names, *table.ids["reference"].names}
    return bool(max(table.probes.max(), table.references.max()) >= len(names))


def _with_subjects(table: ScoreTable, side: str) -> Coded:
    """Name one side's samples `subject/id`, if the file has their subjects."""
    samples, subjects = table.ids[side], table.ids.get(f"{side}_subject")
    if subjects is None:
        return samples
    count = len(samples.names)
    both = subjects.codes.astype(np.int64) * count + samples.codes
    used, codes = np.unique(both, return_inverse=True)
    names = [f"{subjects.names[own // count]}/{samples.names[own % count]}" for own in used]
    return Coded.of(names, codes)
