"""Who and what a file's ids name: which subjects are one, and which samples are."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded
from biofw.data.tables.values import MISSING, together
from biofw.scores.formats.trials import Trials

SUBJECTS = ("probe_subject", "reference_subject")
SAMPLES = ("probe", "reference")

_WHOLE_AS_FLOAT = re.compile(r"(-?[0-9]+)[.,]0")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+")
_NOBODY = {*MISSING, "-1", "?", "unknown", "distractor", "distractors", "junk", "stranger"}


def whole_numbers_plainly(column: Coded) -> Coded:
    """Read `7.0` as `7` in a column that is all like that, as pandas writes one that had gaps."""
    if all(map(_WHOLE_AS_FLOAT.fullmatch, filter(None, column.names))):
        return Coded.of([name[:-2] for name in column.names], column.codes)
    return column


def numbered(name: str, *columns: Coded) -> tuple[list[Array], list[str]]:
    """Number several columns of ids as one, unless an id may or may not be another."""
    codes, names = together(*columns)
    known = set(names)
    for each in names:
        if (match := _WHOLE_AS_FLOAT.fullmatch(each)) and match[1] in known:
            raise InputError(
                f"{name}: the id {each!r} may or may not be {match[1]!r}. If a tool has turned "
                "whole numbers into decimals, write them again as whole numbers or as text."
            )
        if _ROUNDED.fullmatch(each):
            raise InputError(
                f"{name}: a spreadsheet has rounded an id to {each}. Format its column as text, "
                "and enter it again."
            )
    return codes, names


def subject_codes(trials: Trials) -> tuple[Array | None, Array | None]:
    """Return the subjects of the probes and of the references, in one numbering."""
    known = {role: trials.columns[role] for role in SUBJECTS if role in trials.columns}
    for column in known.values():
        if not column.names[0]:
            where = trials.where(int(column.codes.argmin()))
            raise InputError(f"{where}: a subject's id is empty. Give every subject one.")
    codes = (
        dict(zip(known, numbered(trials.name, *known.values())[0], strict=True)) if known else {}
    )
    return codes.get(SUBJECTS[0]), codes.get(SUBJECTS[1])


def sample_codes(
    trials: Trials, subjects: Sequence[Array | None]
) -> tuple[Array | None, Array | None]:
    """Return the probes and the references in one numbering.

    Two subjects may each have an image '1', and those are two images.
    """
    known, owners = {}, {}
    for side, theirs in zip(SAMPLES, subjects, strict=True):
        if (column := trials.columns.get(side)) is None or column.names == [""]:
            continue
        if not column.names[0]:
            raise InputError(
                f"{trials.where(int(column.codes.argmin()))}: the {side}'s id is empty."
            )
        # One name for everyone's probes only fills the column.
        if side == "reference" or len(column.names) > 1 or theirs is None or not np.ptp(theirs):
            known[side], owners[side] = column, theirs
    if not known:
        return None, None
    every, names = numbered(trials.name, *known.values())
    codes = dict(zip(known, every, strict=True))
    owned = {side: theirs for side, theirs in owners.items() if theirs is not None}
    owner = np.empty(len(names), np.int32)
    for side, theirs in owned.items():
        owner[codes[side]] = theirs
    if not all(np.array_equal(owner[codes[side]], theirs) for side, theirs in owned.items()):
        keys = [(codes[side].astype(np.int64) << 32) + owned.get(side, 0) for side in codes]
        inverse = np.unique(np.concatenate(keys), return_inverse=True)[1].astype(np.int32)
        codes = dict(zip(codes, np.split(inverse, len(codes)), strict=True))
    return codes.get("probe"), codes.get("reference")


def self_comparisons(trials: Trials, equal: Array, mated: Array, numbered_apart: bool) -> Array:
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


def with_strangers(
    trials: Trials,
    junk: Collection[str],
    distractors: Collection[str],
    strict: bool,
    named_apart: bool,
) -> Trials:
    """Leave out the subjects that are junk, and make each distractor a person of their own.

    A subject such as -1 or 'unknown' that is neither is an error: if `strict`, always, and
    otherwise where it would be mated with itself. `named_apart` says that a probe and a reference
    of one name are two samples.
    """
    present = [set(trials.columns[role].names) for role in SUBJECTS if role in trials.columns]
    for name in sorted({*junk, *distractors} - set().union(*present)):
        raise InputError(f"{trials.name} has no subject {name!r} for --junk or --distractors.")
    doubted = (
        set().union(*present) if strict else present[0] & present[-1] if present[1:] else set()
    )
    for name in sorted(doubted - {"", *junk, *distractors}):
        if name.lower() in _NOBODY:
            raise InputError(
                f"{trials.name}: the subject {name!r} may stand for many people. Give --junk "
                f"{name} to leave those samples out, or --distractors {name} to make each a "
                "person of their own. If it is one person, rename it."
            )
    if junk:
        sides = (trials.columns[role] for role in SUBJECTS if role in trials.columns)
        trials = trials.without(np.any([s.holds(junk.__contains__) for s in sides], 0), "junk")
    columns = dict(trials.columns)
    for role, side in zip(SUBJECTS, SAMPLES, strict=True):
        if role in columns and set(columns[role].names) & set(distractors):
            subjects = columns[role]
            samples = columns.get(side, Coded(np.zeros_like(subjects.codes), [side]))
            names = [
                *subjects.names,
                *(f"distractor\0{side * named_apart}\0{name}" for name in samples.names),
            ]
            own = len(subjects.names) + samples.codes
            codes = np.where(subjects.holds(distractors.__contains__), own, subjects.codes)
            columns[role] = Coded.of(names, codes).take(np.ones(len(codes), bool))
    return replace(trials, columns=columns)
