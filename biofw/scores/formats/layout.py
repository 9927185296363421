"""The role of each column of a table of trials, from the names of the columns.

The names are the header's, or those that the user gives, or those of a known format. A file with
none of these gets them from `inference`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from biofw.api import InputError
from biofw.data import Table
from biofw.data.tables import columns, labels
from biofw.data.tables.values import is_number_or_missing
from biofw.messages import nearest
from biofw.scores.formats import inference
from biofw.scores.formats.request import FIXED_FORMATS, SKIPPED, Request

_NAMES = [
    name for names in (*columns.BY_ROLE.values(), *columns.OF_ATTACKS.values()) for name in names
]
_SCORES = (*columns.SCORE, *columns.OF_ATTACKS["score"])
_LABELS = (*columns.LABEL, *columns.OF_ATTACKS["label"])
_PAIRS = [*columns.REFERENCE_AND_PROBE, *columns.FIRST_AND_SECOND]


@dataclass(frozen=True)
class ColumnLayout:
    """Which column of a table holds what."""

    format: str
    """What reports call it: a format's name, or else the names of the columns."""
    names: Sequence[str]
    """Every column's name: from the header, from the user, or inferred."""
    roles: Mapping[str, int]
    """The position of each column that is read, by its key in `columns.BY_ROLE`."""
    sides_known: bool = True
    """Whether the file says which sample is the probe. If not, the first takes that role."""


def header_names(cells: Sequence[str], request: Request) -> list[int]:
    """Return the positions of the names that make a line a header, or none if it is not one."""
    if _is_pandas_default(cells):
        return list(range(1, len(cells)))
    scores = columns.matching(cells, [request.score] if request.score else _SCORES)
    has_numbers = any(cell and is_number_or_missing(cell) for cell in cells)
    if has_numbers and not scores:
        return []
    given = [name for name in (request.score, request.label) if name]
    known = columns.matching(cells, [*_NAMES, *given]) + columns.both(cells, _PAIRS)
    if has_numbers:
        return known if len(known) > 1 else []

    def is_label(cell: str) -> bool:
        return labels.is_label(cell, request.mated_label)

    # A lone "target" may be a row's label, as well as a name for the column of labels.
    only_names = [cells[column] for column in known if not is_label(cells[column])]
    if len(known) > 1 or scores or columns.matching(only_names, [*given, *_LABELS]):
        return known
    # Where the user has named the columns, a line of any words is the header that those replace.
    is_renamed = len(cells) == len(request.columns) and "score" in request.columns
    is_all_words = all(cells) and not any(map(is_label, cells))
    return list(range(len(cells))) if is_renamed and is_all_words else []


def layout_of(table: Table, request: Request) -> ColumnLayout:
    """Choose a table's layout, or raise an error that says what would settle it."""
    header, where = table.header, f"{table.name}, line {table.dialect.skip}"
    if request.columns:
        return _given(table, request)
    if header and not _is_only_a_remark(table, request):
        return _named(header, request, where)
    if request.format in ("bob-csv", "csv") or request.label or request.score:
        raise InputError(
            f"{table.name} has no header that names "
            f"{repr(request.score) if request.score else 'a score column'}, which --label, "
            "--score and the CSV formats need. Add one, check the name, or give --columns."
        )
    names = inference.column_names(table, request)
    filled = tuple(name for name in names if name)
    known = (name for name, fixed in FIXED_FORMATS.items() if fixed == filled)
    layout = _named(names, replace(request, format=None), f"{table.name} has no header")
    return replace(layout, format=next(known, ",".join(filled)))


def _given(table: Table, request: Request) -> ColumnLayout:
    """Return the layout that the user has spelled out, with a name for every column."""
    names = request.columns
    if len(names) != table.width:
        raise InputError(
            f"{inference.first_row(table)} has {table.width} fields, and {request.option} names "
            f"{len(names)}. Name each, with {SKIPPED} for one to skip."
        )
    valid = [*_NAMES, *(name for pair in _PAIRS for name in pair), *request.by]
    for name in names:
        if name != SKIPPED and not columns.matching([name], valid):
            roles = ["first", "second", *list(columns.BY_ROLE)[:6], "fold"]
            raise InputError(f"{request.option} has no name {name!r}. {nearest(name, roles)}")
    return replace(_named(names, request, request.option), format=",".join(names))


def _is_pandas_default(cells: Sequence[str]) -> bool:
    """An unnamed index, and then columns that are numbered from 0."""
    return len(cells) > 1 and list(cells) == ["", *map(str, range(len(cells) - 1))]


def _is_only_a_remark(table: Table, request: Request) -> bool:
    """Tell a header that names nothing, or words such as "# Scores of today", from a real one."""
    header = table.header or ()
    if _is_pandas_default(header):
        return True
    if table.dialect.comments and table.width > 1:
        try:
            return len(_named(header, request, "").roles) < 2
        except InputError:
            return not (request.label or request.score)
    is_prose = table.dialect.delimiter == " " and not request.truth and not request.ids
    return is_prose and header_names(header, request) == [0] and table.width > 1


def _named(header: Sequence[str], request: Request, where: str) -> ColumnLayout:
    """Find each role's column by its name. `where` says where the names are, for messages."""
    found = {
        role: columns.first(header, names, where)
        for role, names in columns.BY_ROLE.items()
        if role not in ("score", "label")
    }
    by_subjects = request.format in ("bob-csv", "bob-4col", "bob-5col") and not request.label
    for role, given, wanted in (
        ("score", request.score, request.scores),
        ("label", request.label, not by_subjects and (request.truth or request.ids)),
    ):
        if given:
            found[role] = columns.named(header, given, where)
        elif wanted:
            found[role] = columns.only(header, columns.BY_ROLE[role], role, where)
    roles = {role: column for role, column in found.items() if column is not None}
    roles |= _of_attacks(header, roles, request, where)
    sides_known = True
    if "probe" not in roles or "reference" not in roles:
        if pair := columns.both(header, columns.REFERENCE_AND_PROBE):
            roles["reference"], roles["probe"] = pair
        elif pair := columns.both(header, columns.FIRST_AND_SECOND):
            (roles["probe"], roles["reference"]), sides_known = pair, False
    if request.one_sample:
        roles |= of_a_detector(header, roles, where)
    _check_roles(roles, header, request, where)
    is_bob = not request.label and columns.matching(header, columns.REFERENCE_SUBJECT[:1])
    return ColumnLayout(
        request.format or ("bob-csv" if is_bob else "csv"), header, roles, sides_known
    )


def _of_attacks(
    header: Sequence[str], roles: Mapping[str, int], request: Request, where: str
) -> dict[str, int]:
    """Find the score and the label under the names of bob.pad and ASVspoof, if they are lacking."""
    has_subjects = {"probe_subject", "reference_subject"} <= set(roles)
    wanted = {"score": request.scores, "label": request.truth and not has_subjects}
    names = {
        role: columns.OF_ATTACKS[role] for role in wanted if wanted[role] and role not in roles
    }
    if request.scores and request.one_sample and "score" in names:
        names["score"] = ("cm_score",)
    found = {role: columns.first(header, each, where) for role, each in names.items()}
    if (
        found
        and columns.matching(header, ("sasv_score", "asv_label"))
        and not (request.scores and request.one_sample)
    ):
        found |= zip(
            ("reference", "probe"), columns.both(header, [("spk", "filename")]), strict=False
        )
    return {role: column for role, column in found.items() if column is not None}


def of_a_detector(header: Sequence[str], roles: Mapping[str, int], where: str) -> dict[str, int]:
    """Find the one sample of each row, and its subject, where the usual names have not."""
    has_a_subject = bool({"probe_subject", "reference_subject", "reference"} & set(roles))
    wanted = ["probe"] * ("probe" not in roles) + ["probe_subject"] * (not has_a_subject)
    found = {role: columns.first(header, columns.OF_DETECTORS[role], where) for role in wanted}
    return {role: column for role, column in found.items() if column is not None}


def _check_roles(
    roles: Mapping[str, int], header: Sequence[str], request: Request, where: str
) -> None:
    """Refuse a table that lacks a column which the request needs."""
    listed = f"The columns are {columns.listed(header)}."
    if request.scores and "score" not in roles:
        raise InputError(
            f"{where}: no column has a usual name for scores. Give --score COLUMN, and "
            f"--distance if lower means more alike. {listed}"
        )
    if "label" in roles and roles["label"] == roles.get("score"):
        raise InputError(
            f"{where}: {header[roles['label']]!r} cannot be both the label and the score."
        )
    has_ids = {"probe", "reference"} <= set(roles)
    if request.ids and request.one_sample and request.scores and "probe" not in roles:
        raise InputError(
            f"{where}: no column is named as the sample, such as 'probe' or 'filename'. Name it "
            f"with {request.option}. {listed}"
        )
    if request.ids and not has_ids and not (request.one_sample and "probe" in roles):
        raise InputError(
            f"{where}: no two columns are named as the samples, such as 'probe' and 'reference'. "
            f"Name them with {request.option}. {listed}"
        )
    has_truth = "label" in roles or {"probe_subject", "reference_subject"} <= set(roles)
    if request.truth and not has_truth:
        fix = "Give --label COLUMN or --key FILE" if request.scores else "Name a column 'label'"
        raise InputError(
            f"{where}: nothing says which comparisons are mated. {fix}, or name the subjects' "
            f"columns probe_subject_id and bio_ref_subject_id. {listed}"
        )
