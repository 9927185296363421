"""Whose the rows and columns of a matrix are: from manifests, or from a mated diagonal."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded, open_table, opened
from biofw.scores.formats import columns
from biofw.scores.formats.identities import whole_numbers_plainly
from biofw.scores.formats.matrices import Matrix
from biofw.scores.formats.trials import Trials

File = str | os.PathLike[str]

_NAMES = {
    "subject": ("subject", "subject_id", "pid", "person_id"),
    "id": ("id", "path"),
    "camera": ("camera", "camera_id", "camid"),
    "role": ("role",),
}
_ROLES = {
    "probe": ("probe", "probes", "query"),
    "reference": ("gallery", "enrol", "enroll", "reference"),
}


@dataclass(frozen=True, eq=False)
class _Side:
    """The samples of the rows, or of the columns."""

    name: str
    labels: dict[str, Coded]
    """`subject`, and where they are known `id` and `camera`."""
    conditions: dict[str, Coded]

    def __len__(self) -> int:
        return len(self.labels["subject"].codes)

    def take(self, rows: Array) -> "_Side":
        labels, conditions = (
            {name: column.take(rows) for name, column in each.items()}
            for each in (self.labels, self.conditions)
        )
        return _Side(self.name, labels, conditions)

    def texts(self, label: str) -> list[str]:
        codes, names = self.labels[label]
        return [names[code] for code in codes]


def with_mated_diagonal(matrix: Matrix) -> Trials:
    """Make each row's mate the column of the same number or, where all have ids, the same id."""
    rows, count = matrix.scores.shape
    if rows != count:
        raise InputError(
            f"{matrix.name} has {rows:,} rows and {count:,} columns, and --mated-diagonal needs as "
            "many of each. Give --probes and --gallery, or delete a header of numbers."
        )
    subjects = [list(map(str, range(count)))] * 2
    ids = [list(matrix.rows or ()), list(matrix.columns or ())]
    if ids[0] != ids[1] and sorted(ids[0]) == sorted(ids[1]):
        subjects = ids
    probes, gallery = (_Side(matrix.name, {"subject": Coded.of(each)}, {}) for each in subjects)
    return _trials(matrix, *_with_ids(probes, gallery, alike=False))


def with_manifests(matrix: Matrix, probes: File, gallery: File, by: Sequence[str]) -> Trials:
    """Give the rows the labels of one manifest, and the columns those of another or the same."""
    rows, theirs = _read(probes, "probe", by), _read(gallery, "reference", ())
    if matrix.scores.shape == (len(theirs), len(rows)) != (len(rows), len(theirs)):
        matrix = Matrix(matrix.name, matrix.scores.T, matrix.columns, matrix.rows)
    if matrix.scores.shape != (len(rows), len(theirs)):
        raise InputError(
            f"{matrix.name} has {matrix.scores.shape[0]:,} rows and {matrix.scores.shape[1]:,} "
            f"columns, but {rows.name} has {len(rows):,} probes and {theirs.name} has "
            f"{len(theirs):,} gallery samples. Each needs a row of its manifest, in the same order."
        )
    rows, theirs = _ordered(rows, matrix.rows, matrix), _ordered(theirs, matrix.columns, matrix)
    if ("camera" in rows.labels) != ("camera" in theirs.labels):
        raise InputError(
            f"only one of {rows.name} and {theirs.name} has cameras. Give both or none."
        )
    alike = all(rows.texts(label) == theirs.texts(label) for label in rows.labels.keys() - {"id"})
    return _trials(matrix, *_with_ids(rows, theirs, alike))


def _read(file: File, side: str, by: Sequence[str]) -> _Side:
    """Read a manifest. If it has roles, keep those of this side."""
    name = os.fspath(file)
    with (
        opened(file) as stream,
        open_table(stream, name, lambda row: columns.matching(row, _NAMES["subject"])) as table,
    ):
        if table.header is None or not len(table):
            raise InputError(f"{name} needs a header with the column 'subject', and rows below it.")
        places = {label: columns.first(table.header, each, name) for label, each in _NAMES.items()}
        labels = {
            label: whole_numbers_plainly(table.coded(at))
            for label, at in places.items()
            if at is not None and table.coded(at).names != [""]
        }
        conditions = {each: table.coded(columns.named(table.header, each, name)) for each in by}
        roles = labels.pop("role", Coded.of([""] * len(table)))
        kept = roles.holds(lambda role: role.lower() in _ROLES[side])
        if not kept.any():
            kept = roles.holds(lambda role: role.lower() not in ("train", "training"))
        for label in {"subject", *labels}:
            column = labels.get(label, Coded.of([""] * len(table)))
            if (empty := kept & ~column.holds(bool)).any():
                raise InputError(f"{table.where(int(empty.argmax()))}: the {label} is empty.")
    return _Side(name, labels, conditions).take(kept)


def _ordered(side: _Side, ids: Sequence[str] | None, matrix: Matrix) -> _Side:
    """Put a manifest's rows in the order of a matrix's own ids, which may be subjects."""
    known = [side.texts(label) for label in ("id", "subject") if label in side.labels]
    if ids is None or (ids := list(ids)) in known:
        return side
    # pandas numbers the rows and columns that have no names from 0, and R does so from 1.
    numbers = list(map(str, range(len(ids) + 1)))
    from_0, from_1 = ids == numbers[:-1], ids == numbers[1:]
    for texts in known:
        if sorted(texts) != sorted(ids):
            continue
        if from_0 or from_1 or len(set(ids)) < len(ids):
            raise InputError(
                f"{matrix.name} has the ids of {side.name} in another order, and they may be row "
                "numbers or do not each name one row. Sort the manifest as the matrix is or, if "
                "their rows are in the same order already, save the matrix without ids."
            )
        places = {name: row for row, name in enumerate(texts)}
        return side.take(np.array([places[name] for name in ids]))
    listed = set(known[0])
    are_rs = (from_1 or ids == [f"V{n}" for n in numbers[1:]]) and listed.isdisjoint(ids)
    if "id" not in side.labels or from_0 or are_rs:
        return side
    stray = next((name for name in ids if name not in listed), ids[0])
    raise InputError(
        f"the ids of {matrix.name}, such as {stray[:60]!r}, are not one for one those of "
        f"{side.name}. Spell them alike, or save the matrix without ids, in the manifest's order."
    )


def _with_ids(rows: _Side, theirs: _Side, alike: bool) -> tuple[_Side, _Side]:
    """Number the samples that have no ids. Lists that are `alike` may be of the same samples."""
    if all(
        len(set(each.labels.get("id", Coded.of([])).names)) == len(each) for each in (rows, theirs)
    ):
        return rows, theirs
    first, second = (
        replace(
            side, labels={**side.labels, "id": Coded.of([f"{start}{n}" for n in range(len(side))])}
        )
        for side, start in ((rows, "" if alike else "row "), (theirs, "" if alike else "column "))
    )
    return first, second


def _trials(matrix: Matrix, rows: _Side, theirs: _Side) -> Trials:
    count = len(theirs)

    def down(column: Coded) -> Coded:
        return Coded(column.codes.repeat(count), column.names)

    def along(column: Coded) -> Coded:
        return Coded(np.tile(column.codes, len(rows)), column.names)

    found = {
        side if label == "id" else f"{side}_{label}": spread(column)
        for side, spread, samples in (("probe", down, rows), ("reference", along, theirs))
        for label, column in samples.labels.items()
    }
    return Trials(
        matrix.name,
        "matrix",
        lambda cell: f"{matrix.name}, row {cell // count + 1}, column {cell % count + 1}",
        matrix.scores.ravel(),
        columns=found,
        conditions={name: down(column) for name, column in rows.conditions.items()},
    )
