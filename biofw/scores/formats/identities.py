"""Who and what a file's ids name: which subjects are one, and which samples are."""

from collections.abc import Sequence

import numpy as np

from biofw.api import Array, InputError
from biofw.data.tables.ids import numbered
from biofw.scores.formats.trials import FileTrials

SUBJECTS = ("probe_subject", "reference_subject")
SAMPLES = ("probe", "reference")


def subject_codes(trials: FileTrials) -> tuple[Array | None, Array | None]:
    """Return the subjects of the probes and of the references in one numbering, where known."""
    known = {role: trials.columns[role] for role in SUBJECTS if role in trials.columns}
    if not known:
        return None, None
    for column in known.values():
        if not column.names[0]:  # The names are sorted, so an empty one has the code 0.
            where = trials.where(int(column.codes.argmin()))
            raise InputError(f"{where}: a subject's id is empty. Give every subject one.")
    codes = dict(zip(known, numbered(trials.name, *known.values())[0], strict=True))
    return codes.get("probe_subject"), codes.get("reference_subject")


def sample_codes(
    trials: FileTrials, subjects: Sequence[Array | None]
) -> tuple[Array | None, Array | None]:
    """Return the probes and the references in one numbering, where the file names them.

    Two subjects may each have an image '1', and those are two images. So this needs `subjects`,
    as `subject_codes` gives them.
    """
    columns, owners = {}, {}
    for side, side_subjects in zip(SAMPLES, subjects, strict=True):
        if (column := trials.columns.get(side)) is None or column.names == [""]:
            continue
        if not column.names[0]:
            raise InputError(
                f"{trials.where(int(column.codes.argmin()))}: the {side}'s id is empty."
            )
        has_one_probe_name = side == "probe" and len(column.names) == 1
        if has_one_probe_name and side_subjects is not None and np.ptp(side_subjects):
            continue  # One name for everyone's probes only fills the column.
        columns[side] = column
        if side_subjects is not None:
            owners[side] = side_subjects
    if not columns:
        return None, None
    numbers, names = numbered(trials.name, *columns.values())
    codes = dict(zip(columns, numbers, strict=True))
    if not _have_one_owner_each(codes, owners, len(names)):
        codes = _numbered_with_owners(codes, owners)
    return codes.get("probe"), codes.get("reference")


def _have_one_owner_each(codes: dict[str, Array], owners: dict[str, Array], count: int) -> bool:
    """Tell whether each of `count` ids has the same subject in every row, on either side."""
    last_owner = np.empty(count, np.int32)
    for side, subjects in owners.items():
        last_owner[codes[side]] = subjects
    return all(np.array_equal(last_owner[codes[side]], owners[side]) for side in owners)


def _numbered_with_owners(codes: dict[str, Array], owners: dict[str, Array]) -> dict[str, Array]:
    """Number each side's samples by their id and their subject together."""
    keys = [(codes[side].astype(np.int64) << 32) + owners.get(side, 0) for side in codes]
    inverse = np.unique(np.concatenate(keys), return_inverse=True)[1].astype(np.int32)
    return dict(zip(codes, np.split(inverse, len(codes)), strict=True))


def self_comparisons(trials: FileTrials, equal: Array, mated: Array, numbered_apart: bool) -> Array:
    """Return which rows compare a sample with itself, of those whose two ids are `equal`.

    Probes and references may be named apart, so that the probe 1 is not the reference 1.
    `numbered_apart` says that the format usually does so.
    """
    assert trials.scores is not None
    if not equal.any() or not (mated & ~equal).any():
        return np.zeros(len(equal), bool)  # The ids are those of subjects, or of mates.
    if are_extreme(trials.scores, equal):
        return equal
    are_numbers = all(map(str.isdecimal, trials.columns["probe"].take(equal).names))
    are_mated = bool(mated[equal].all())
    if are_numbers and (numbered_apart or not are_mated):
        return np.zeros(len(equal), bool)
    if are_mated and not are_numbers:
        return equal
    row = int(equal.argmax())
    raise InputError(
        f"{trials.where(row)}: the probe and the reference are both named "
        f"{trials.columns['probe'].text(row)[:60]!r}, and {int(equal.sum()):,} rows are like "
        "this. Give --equal-ids same if each is a sample against itself, to be left out, or "
        "--equal-ids different if probes and references are named apart."
    )


def are_extreme(scores: Array, rows: Array) -> bool:
    """Tell whether some rows score as a sample does against itself: as high as any, or as low.

    Rounding may put one a little short of an exact copy's score.
    """
    done = np.isfinite(scores)
    own, others = scores[rows & done], scores[~rows & done]
    if not len(own) or not len(others):
        return True
    lowest, highest = others.min(), others.max()
    slack = 1e-5 * highest - 1e-5 * lowest
    # Where the others often reach that score too, as with few levels, it tells nothing.
    return bool(
        (own.min() >= highest - slack and np.mean(others >= own.min()) < 0.01)
        or (own.max() <= lowest + slack and np.mean(others <= own.max()) < 0.01)
    )
