"""Whose the rows and columns of a matrix are: from manifests, or from a mated diagonal."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded, open_table, opened
from biofw.data.tables.columns import first, matching, named
from biofw.data.tables.ids import whole_numbers_plainly
from biofw.scores.formats.matrices import Matrix, read_matrix
from biofw.scores.formats.trials import OF_REFERENCES, FileTrials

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
        return _Side(
            self.name,
            {name: column.take(rows) for name, column in self.labels.items()},
            {name: column.take(rows) for name, column in self.conditions.items()},
        )

    def texts(self, label: str) -> list[str]:
        codes, names = self.labels[label]
        return [names[code] for code in codes]


def read_matrix_trials(
    file: File, variable: str | None, probes: File | None, gallery: File | None, by: Sequence[str]
) -> FileTrials:
    """Read a matrix as a trial for each cell, row after row.

    Args:
        file: The matrix.
        variable: The array's name, in a file that has several.
        probes: The manifest of the rows. Without manifests, the diagonal is mated.
        gallery: The manifest of the columns.
        by: The columns to read as conditions. `gallery` need not have them.
    """
    with opened(file) as stream:
        matrix = read_matrix(stream, os.fspath(file), variable)
    if probes is None or gallery is None:
        return _with_mated_diagonal(matrix)
    return _with_manifests(matrix, probes, gallery, by)


def _with_mated_diagonal(matrix: Matrix) -> FileTrials:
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
    probes, gallery = (_Side(matrix.name, {"subject": Coded.of(names)}, {}) for names in subjects)
    return _trials(matrix, *_with_ids(probes, gallery, alike=False))


def _with_manifests(matrix: Matrix, probes: File, gallery: File, by: Sequence[str]) -> FileTrials:
    """Give the rows the labels of one manifest, and the columns those of another or the same."""
    rows, columns = _read_manifest(probes, "probe", by), _read_manifest(gallery, "reference", by)
    if matrix.scores.shape == (len(columns), len(rows)) != (len(rows), len(columns)):
        matrix = Matrix(matrix.name, matrix.scores.T, matrix.columns, matrix.rows)
    if matrix.scores.shape != (len(rows), len(columns)):
        raise InputError(
            f"{matrix.name} has {matrix.scores.shape[0]:,} rows and {matrix.scores.shape[1]:,} "
            f"columns, but {rows.name} has {len(rows):,} probes and {columns.name} has "
            f"{len(columns):,} gallery samples. Each needs a row of its manifest, in the same "
            "order."
        )
    rows, columns = _ordered(rows, matrix.rows, matrix), _ordered(columns, matrix.columns, matrix)
    if ("camera" in rows.labels) != ("camera" in columns.labels):
        raise InputError(
            f"only one of {rows.name} and {columns.name} has cameras. Give both or none."
        )
    alike = all(rows.texts(label) == columns.texts(label) for label in rows.labels.keys() - {"id"})
    return _trials(matrix, *_with_ids(rows, columns, alike))


def _read_manifest(file: File, side: str, by: Sequence[str]) -> _Side:
    """Read a manifest. If it has roles, keep those of this side."""
    name = os.fspath(file)
    with (
        opened(file) as stream,
        open_table(stream, name, lambda row: matching(row, _NAMES["subject"])) as table,
    ):
        if table.header is None or not len(table):
            raise InputError(f"{name} needs a header with the column 'subject', and rows below it.")
        places = {label: first(table.header, names, name) for label, names in _NAMES.items()}
        labels = {
            label: whole_numbers_plainly(table.coded(place))
            for label, place in places.items()
            if place is not None and table.coded(place).names != [""]
        }
        held = [label for label in by if side == "probe" or matching(table.header, [label])]
        conditions = {label: table.coded(named(table.header, label, name)) for label in held}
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
    # Ids that the manifest lacks are harmless if they are only such numbers, or R's V1, V2...
    listed = set(known[0])
    are_r_defaults = (from_1 or ids == [f"V{n}" for n in numbers[1:]]) and listed.isdisjoint(ids)
    if "id" not in side.labels or from_0 or are_r_defaults:
        return side
    stray = next((name for name in ids if name not in listed), ids[0])
    raise InputError(
        f"the ids of {matrix.name}, such as {stray[:60]!r}, are not one for one those of "
        f"{side.name}. Spell them alike, or save the matrix without ids, in the manifest's order."
    )


def _with_ids(rows: _Side, columns: _Side, alike: bool) -> tuple[_Side, _Side]:
    """Number the samples unless all have their own ids. Sides that are `alike` share numbers."""
    if _has_own_ids(rows) and _has_own_ids(columns):
        return rows, columns
    return _numbered(rows, "" if alike else "row "), _numbered(columns, "" if alike else "column ")


def _has_own_ids(side: _Side) -> bool:
    return len(side.labels.get("id", Coded.of([])).names) == len(side)


def _numbered(side: _Side, prefix: str) -> _Side:
    ids = Coded.of([f"{prefix}{number}" for number in range(len(side))])
    return replace(side, labels={**side.labels, "id": ids})


def _trials(matrix: Matrix, rows: _Side, columns: _Side) -> FileTrials:
    """Give every cell the labels of its row and its column, in as few bytes as hold them."""
    name, width = matrix.name, len(columns)  # `where` must not keep the matrix in memory.

    def of_rows(values: Coded) -> Coded:
        return Coded(values.codes.repeat(width), values.names)

    def of_columns(values: Coded) -> Coded:
        return Coded(np.tile(values.codes, len(rows)), values.names)

    def where(cell: int) -> str:
        return f"{name}, row {cell // width + 1}, column {cell % width + 1}"

    by_role = {
        side if label == "id" else f"{side}_{label}": spread(values.narrowed())
        for side, spread, samples in (("probe", of_rows, rows), ("reference", of_columns, columns))
        for label, values in samples.labels.items()
    }
    for label, values in columns.conditions.items():
        by_role[OF_REFERENCES + label] = of_columns(values.narrowed())
    conditions = {label: of_rows(values) for label, values in rows.conditions.items()}
    scores = matrix.scores.ravel()
    return FileTrials(name, "matrix", where, scores, columns=by_role, conditions=conditions)
