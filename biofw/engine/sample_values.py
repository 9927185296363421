"""Join what each fold measured of its samples into the columns that a result keeps."""

from collections.abc import Sequence

import numpy as np

from biofw.api import Array
from biofw.engine.folds.scoring import FoldRecord
from biofw.engine.plan import Plan

ONE_LENGTH = 2e-3
"""Lengths that differ by less than this share were scaled to one, and differ by rounding alone."""


def measured_of(records: Sequence[FoldRecord], plan: Plan) -> dict[str, Array]:
    """Return each value of the samples, as `Result.measured` has it.

    One that differs between the folds, as after an aligner that learns, is left out.
    """
    found = {}
    for name in sorted({name for record in records for name in record.measured}):
        column = _of_sides(name, records, plan)
        if column is None:
            continue
        if name != "length" or lengths_differ(column):
            found[name] = column
    return found


def lengths_differ(lengths: Array) -> bool:
    """Tell whether some lengths, of which any may be NaN, say anything of their samples."""
    known = lengths[~np.isnan(lengths)]
    return bool(len(known) and known.min() < (1 - ONE_LENGTH) * known.max())


def _of_sides(name: str, records: Sequence[FoldRecord], plan: Plan) -> Array | None:
    column = np.full((2, len(plan.experiment.samples)), np.nan, np.float32)
    is_tested = np.zeros(column.shape, bool)
    for record, (fold, _) in zip(records, plan.layout.folds, strict=True):
        if name not in record.measured:
            continue
        values = np.full(len(plan.layout.order), np.nan, np.float32)
        values[fold.test.samples] = record.measured[name]
        for own, tested, side in zip(column, is_tested, fold.test.sides, strict=True):
            is_there = np.zeros(len(values), bool)
            is_there[side] = True
            samples, new = plan.layout.order[is_there], values[is_there]
            again = tested[samples]
            if not np.array_equal(own[samples][again], new[again], equal_nan=True):
                return None
            own[samples], tested[samples] = new, True
    return np.where(is_tested, column, column[::-1])
