"""Pair lists that are tables: a row for each pair, or two rows as in CPLFW."""

from collections.abc import Callable, Mapping, Sequence
from typing import IO

import numpy as np

from biofw.api import Array, InputError
from biofw.data.pair_lists.pair_list import PairList
from biofw.data.tables import columns, labels
from biofw.data.tables.dialect import Recogniser, cells
from biofw.data.tables.ids import whole_numbers_plainly
from biofw.data.tables.table import HEAD_LINES, Table, TableText, open_table
from biofw.data.tables.values import Coded, is_number

_SIDES = ("probe", "reference")
_SUBJECTS = ("probe_subject", "reference_subject")
_ROLES = (*_SIDES, *_SUBJECTS, "label", "fold")
_OF_A_PAIR = ("same_person", "same", "is_same", "mated", "is_mated", "match", "is_match")
"""The names of a label that cannot be one sample's class, as "label" can."""
_GIVE_A_HEADER = "Put a header above it that names the columns 'first', 'second' and 'label'."


def is_tabular_list(stream: IO[bytes], name: str) -> bool:
    """Tell whether a table's header names a pair's columns or, without one, it has labels."""
    text = TableText(stream, name, lambda row: _of_a_manifest(row) or _header_names(row))
    if header := text.dialect.header:
        if _of_a_manifest(header):  # It may have further columns such as 'left' and 'right'.
            return False
        has_label = text.dialect.width > 2 and columns.matching(header, columns.LABEL)
        of_samples = columns.matching(header, ["subject", "path"])
        of_pairs = _named_sides(header, name) or columns.matching(header, _OF_A_PAIR)
        return bool(of_pairs or (has_label and not of_samples))
    rows = _first_rows(text)
    if any(columns.matching(row, ["subject", "path"]) for row in rows):
        return False
    return 2 * sum(any(map(labels.is_label, row)) for row in rows) > len(rows)


def read_tabular_list(stream: IO[bytes], name: str) -> PairList:
    """Read a table whose header names its columns, or whose labels show where they are."""
    with open_table(stream, name, _recogniser(stream, name)) as table:
        if not len(table):
            raise InputError(f"{name} has a header and no rows.")
        table.check_comments()
        roles = _by_name(table, table.header) if table.header else _by_content(table)
        read = {role: whole_numbers_plainly(table.coded(roles[role])) for role in roles}
        where, mated = table.where, None
        if "label" in roles:
            mated = _mated(table.coded(roles["label"]), where, bool(table.header))
        layout = _in_words(table, roles)
    if "reference" not in roles:
        assert mated is not None
        return _two_rows_each(name, where, read["probe"], mated)
    subjects = [read[role] for role in _SUBJECTS if role in read]
    sides = [read[side] for side in _SIDES]
    return PairList.of(name, layout, where, sides, mated, subjects, read.get("fold"))


def _first_rows(text: TableText) -> list[list[str]]:
    lines = next(text.blocks(), (0, ""))[1].split("\n", HEAD_LINES)[:HEAD_LINES]
    return [cells(line, text.dialect.delimiter) for line in lines if line]


def _recogniser(stream: IO[bytes], name: str) -> Recogniser:
    """Return what finds a file's header. `a b same` is one above `c d 1`, and a row otherwise."""
    text = TableText(stream, name, _header_names)
    if text.dialect.header or len(rows := _first_rows(text)) < 2 or any(map(is_number, rows[0])):
        return _header_names
    named = [
        column
        for column, both in enumerate(zip(*rows[:2], strict=False))
        if all(map(labels.is_label, both)) and not labels.go_together(*both)
    ]
    return lambda row: named if list(row) == rows[0] else []


def _of_a_manifest(row: Sequence[str]) -> list[int]:
    """Return every position if a line is the header of a table of samples, or else none."""
    is_one = columns.matching(row, ["subject"]) and columns.matching(row, ["path", "id"])
    return [column for column, cell in enumerate(row) if cell] if is_one else []


def _header_names(row: Sequence[str]) -> list[int]:
    """Return the positions of the names that make a line a header, or none if it is not one."""
    if any(map(is_number, row)):
        return []
    known = columns.matching(row, [name for role in _ROLES for name in columns.BY_ROLE[role]])
    known += columns.both(row, [*columns.REFERENCE_AND_PROBE, *columns.FIRST_AND_SECOND])
    # A lone "target" is a row's label, and a lone "model" may be a word of a title.
    names_the_label = any(
        not labels.is_label(row[column]) for column in columns.matching(row, columns.LABEL)
    )
    return known if len(known) > 1 or names_the_label else []


def _named_sides(header: Sequence[str], where: str) -> list[int]:
    """Return the columns of the probe and of the reference, or none if they have other names."""
    found = [columns.first(header, columns.BY_ROLE[side], where) for side in _SIDES]
    if None not in found:
        return [column for column in found if column is not None]
    enrolled_first = columns.both(header, columns.REFERENCE_AND_PROBE)
    return enrolled_first[::-1] or columns.both(header, columns.FIRST_AND_SECOND)


def _by_name(table: Table, header: Sequence[str]) -> dict[str, int]:
    """Find each role's column. Two that are left over are the samples, whatever their names."""
    where, roles = f"{table.name}, line {table.dialect.skip}", {}
    listed = f"The columns are {columns.listed(header)}."
    if len(columns.matching(header, columns.LABEL)) > 1:
        raise InputError(f"{where}: two columns could be the label. Rename one. {listed}")
    for role in ("label", "fold", *_SUBJECTS):
        if (column := columns.first(header, columns.BY_ROLE[role], where)) is not None:
            roles[role] = column
    if not all(role in roles for role in _SUBJECTS):
        roles = {role: column for role, column in roles.items() if role not in _SUBJECTS}
    taken = {*roles.values(), *columns.matching(header, columns.SCORE)}
    rest = [column for column, name in enumerate(header) if name and column not in taken]
    if len(rest) == 1 and len(taken) == 1 and columns.matching(header, _OF_A_PAIR):
        return {"probe": rest[0], **roles}
    # Beside `path1` and `path2`, `id1` and `id2` may be the samples or the people.
    twins = [pair for pair in columns.FIRST_AND_SECOND if columns.both(header, [pair])]
    if len(twins) > 1 and not columns.matching(header, columns.PROBE):
        raise InputError(
            f"{where}: two pairs of columns could be the samples. Name the right ones 'probe' and "
            f"'reference', and any subjects 'probe_subject' and 'reference_subject'. {listed}"
        )
    if len(sides := _named_sides(header, where) or rest) != 2:
        raise InputError(
            f"{where}: it is not clear which two columns are the samples. Name them 'first' and "
            f"'second', or 'probe' and 'reference'. {listed}"
        )
    return dict(zip(_SIDES, sides, strict=True)) | roles


def _by_content(table: Table) -> dict[str, int]:
    """Find the column that is mostly labels. Any others are the samples."""
    filled = [column for column in range(table.width) if table.coded(column).names != [""]]
    if len(filled) not in (2, 3):
        raise InputError(
            f"{table.where(0)}: a pair is two ids and a label, and this row has {len(filled)} "
            f"field{'s' * (len(filled) != 1)}. {_GIVE_A_HEADER}"
        )
    shares = [_share_of_labels(table.coded(column)) for column in filled]
    if len(filled) == 2 and max(shares) < 0.5:
        return dict(zip(_SIDES, filled, strict=True))
    if max(shares) < 0.5 or shares.count(max(shares)) > 1:
        raise InputError(
            f"{table.where(0)}: it is not clear which column has the labels, such as 1 and 0 or "
            f"target and nontarget. {_GIVE_A_HEADER}"
        )
    label = filled.pop(int(np.argmax(shares)))
    # Kaldi's trials are `enrol test target`, and the test is the probe.
    if label > filled[-1] and "target" in map(labels.word, table.coded(label).names):
        filled.reverse()
    return dict(zip(_SIDES, filled, strict=False)) | {"label": label}


def _share_of_labels(column: Coded) -> float:
    if len(column.names) > labels.MOST:
        return 0
    return float(column.holds(labels.is_label).mean())


def _mated(column: Coded, where: Callable[[int], str], has_header: bool) -> Array:
    advice = "Write 1 for a mated pair and 0 for a non-mated one."
    if not has_header and not labels.is_label(column.text(0)):
        advice += " If this line is a header, name the columns 'first', 'second' and 'label'."
    classes = labels.classes_of(column, None, where, advice)
    for row in np.flatnonzero(classes == labels.ATTACK)[:1]:
        raise InputError(
            f"{where(row)}: the label {column.text(row)!r} marks an attack, which is neither mated "
            "nor non-mated. Delete such rows."
        )
    return np.asarray(classes == labels.MATED)


def _in_words(table: Table, roles: Mapping[str, int]) -> str:
    """Say what each column was taken for, with '-' for one that was not read."""
    by_column = {column: role for role, column in roles.items()}
    return f"the columns {', '.join(by_column.get(column, '-') for column in range(table.width))}"


def _two_rows_each(name: str, where: Callable[[int], str], ids: Coded, mated: Array) -> PairList:
    """Join rows of `id label`, two by two."""
    rule = "Each two rows of this list are one pair, and have one label."
    for pair in np.flatnonzero(mated[:-1:2] != mated[1::2])[:1]:
        raise InputError(
            f"{where(2 * pair + 1)}: this label differs from the one above. {rule} Correct it, or "
            "look for a missing row above it."
        )
    if len(mated) % 2:
        raise InputError(f"{where(len(mated) - 1)}: this row has no partner. {rule} Add the other.")
    sides = [ids.take(np.arange(side, len(mated), 2)) for side in (0, 1)]
    layout = "two rows of an id and a label for each pair"
    return PairList.of(name, layout, lambda pair: where(2 * pair), sides, mated[::2])
