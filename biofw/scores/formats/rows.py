"""Trials from a table that has a row for each: a score file, a key or a pair list."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import IO

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded, Table, open_table
from biofw.data.tables import columns, labels
from biofw.data.tables.ids import whole_numbers_plainly
from biofw.data.tables.values import is_number, is_number_or_missing
from biofw.scores.formats.layout import ColumnLayout, header_names, layout_of, of_a_detector
from biofw.scores.formats.request import SKIPPED, Request
from biofw.scores.formats.trials import OF_REFERENCES, FileTrials
from biofw.scores.rules import MODALITIES


def read_trials(stream: IO[bytes], name: str, request: Request) -> FileTrials:
    """Read a table in the one layout that gives what the request asks for.

    Args:
        stream: What `biofw.data.opened` gives.
        name: The file's name, for messages.
        request: What the table must provide, and what the user has said of it.
    """
    with open_table(stream, name, lambda row: header_names(row, request), request.width) as table:
        if not len(table):
            raise InputError(f"{name} has a header and no rows.")
        if table.width == 1:  # The other of two lists may be the one that needs the names.
            request = request if request.truth or request.ids else replace(request, columns=())
        layout = layout_of(table, request)
        table.check_comments()
        conditions = _conditions(layout, request.by, name)
        scores = _scores(table, layout, request) if request.scores else None
        classes = _classes(table, layout, request)
        of_detector = _is_a_detectors(table, layout, classes)
        roles = {**layout.roles, **_of_an_export(layout)}
        if of_detector:
            roles |= of_a_detector(layout.names, roles, name)
        elif request.truth and (classes is None or labels.ATTACK not in classes):
            roles.pop("species", None)
        others = _of_references(layout, conditions, name)
        read = {*roles.values(), *conditions.values(), *others.values()}
        unread = [
            heading for column, heading in enumerate(layout.names) if heading and column not in read
        ]
        has_own_names = bool(table.header) and layout.names is table.header
        comments = 0 if has_own_names else table.dialect.comments
        return FileTrials(
            name,
            layout.format,
            table.where,
            scores=scores,
            classes=classes,
            columns=_text_columns(table, roles)
            | {role: table.coded(column) for role, column in others.items()},
            conditions={by: table.coded(column) for by, column in conditions.items()},
            sides_known=layout.sides_known,
            header=[heading for heading in layout.names if heading not in ("", SKIPPED)],
            unread=unread if has_own_names else [],
            left_out={"comment_lines": comments} if comments else {},
            of_detector=of_detector,
        )


def _is_a_detectors(table: Table, layout: ColumnLayout, classes: Array | None) -> bool:
    """Tell whether the second of two classes is attacks, by its label or by the column's name."""
    if classes is None or labels.ATTACK in classes:
        return False
    column = layout.roles["label"]
    if columns.matching([layout.names[column]], [columns.IS_BONA_FIDE]):
        return True
    return labels.is_attack(table.coded(column).text(int(classes.argmin()))) and not classes.all()


def _text_columns(table: Table, roles: Mapping[str, int]) -> dict[str, Coded]:
    """Read the columns of ids and the like, by role. An export's ids are exactly as written."""
    read_otherwise = ("score", "label")
    found = {role: table.coded(roles[role]) for role in roles if role not in read_otherwise}
    if "rules" in roles:
        return found
    return {role: whole_numbers_plainly(column) for role, column in found.items()}


def _conditions(layout: ColumnLayout, by: Sequence[str], name: str) -> dict[str, int]:
    """Find the columns of the conditions that it has. As in a run, `pose` may mean the probe's."""
    return {
        condition: column
        for condition in by
        if (column := columns.of_condition(layout.names, condition, name)) is not None
    }


def _of_references(
    layout: ColumnLayout, conditions: Mapping[str, int], name: str
) -> dict[str, int]:
    """Find the columns that have the same conditions for the other sample, by role."""
    return {
        OF_REFERENCES + condition: other
        for condition, column in conditions.items()
        if (other := columns.of_other_side(layout.names, column, name)) is not None
    }


def _of_an_export(layout: ColumnLayout) -> dict[str, int]:
    """Find the further columns that a protocol's rules may need, under roles of their own."""
    names = MODALITIES if "rules" in layout.roles else {}
    return {role: layout.names.index(name) for role, name in names.items() if name in layout.names}


def _classes(table: Table, layout: ColumnLayout, request: Request) -> Array | None:
    """Return what the labels say of each row, or None if there are none."""
    roles = layout.roles
    if "label" not in roles:
        if request.mated_label is not None and request.truth:
            raise InputError(f"{table.name} has no labels, so --mated-label does not apply.")
        return None
    column = table.coded(roles["label"])
    if "attack" not in roles:
        return labels.classes_of(column, request.mated_label, table.where)
    # An attack's own label, which may be anything, is not read.
    rows = np.flatnonzero(~table.coded(roles["attack"]).holds(labels.names_an_attack))
    classes = np.full(len(table), labels.ATTACK, np.int8)
    if len(rows):
        classes[rows] = labels.classes_of(
            column.take(rows), request.mated_label, lambda row: table.where(rows[row])
        )
    return classes


def _scores(table: Table, layout: ColumnLayout, request: Request) -> Array:
    """Read the scores, unless the first row may be a header or a comma may be a decimal one."""
    column = layout.roles["score"]
    cell = table.head[0][column]
    if (
        not table.header
        and not is_number_or_missing(cell)
        and not any(map(is_number, table.head[0]))
    ):
        raise InputError(
            f"{table.where(0)}: the score {cell[:60]!r} is not a plain number. If "
            "this line is a header, name that column 'score', or give its name with --score."
        )
    if not table.header and not request.counts:
        _check_numbered_names(table, column)
        if not (request.columns or request.format):
            _check_decimal_commas(table, column)
    return table.numbers(column)


def _check_numbered_names(table: Table, column: int) -> None:
    """Refuse the header `0` or `0,1` of pandas, unless other rows have that score too."""
    is_numbered = table.head[0] == list(map(str, range(table.width))) and len(table) > 1
    if is_numbered and table.first(column, rf"^\s*{column}\s*$", start=1) is None:
        raise InputError(
            f"{table.where(0)}: {','.join(table.head[0])!r} may be a row, or the names that "
            "pandas gives to columns. If it is names, delete the line. If it is a row, put a "
            "header above it, with 'score' for the scores."
        )


def _check_decimal_commas(table: Table, column: int) -> None:
    """Refuse `a,b,0,5` and `1,25`, in which one score with a decimal comma may be two fields."""
    if table.dialect.delimiter == "," and column:
        before = table.first(column - 1, r"^\s*-?\d+$", False)
        if before is None and table.first(column, r"\D") is None:
            raise InputError(
                f"{table.where(0)}: the comma before {table.head[0][column]!r} may be a decimal "
                "comma. Use decimal points or, if the scores are whole numbers, give --columns."
            )
    # No whole number starts with a zero, and a second field would be on every line.
    elif table.width == 1 and table.first(0, r"^[^,]*$|,0\d|^-0,|[eE]") is None:
        raise InputError(
            f"{table.where(0)}: {table.head[0][0]!r} may be one score with a decimal comma, or two "
            "fields. Put 'score' on a line above if it is one; if two, use a space."
        )
