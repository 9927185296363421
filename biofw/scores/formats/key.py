"""Join scores to a key, which is a labelled list of the same trials in any order."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded
from biofw.data.tables.ids import numbered
from biofw.data.tables.values import together
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.formats.trials import FileTrials


def joined(scored: FileTrials, key: FileTrials) -> FileTrials:
    """Return the key's trials, each with its score.

    A trial that the key lists twice counts twice, as it does in published figures.
    """
    assert scored.scores is not None
    rows = matching_rows(scored, key)
    if scored.classes is not None and key.classes is not None:
        differ = np.flatnonzero(scored.classes[rows] != key.classes)
        if len(differ):
            raise InputError(_described(key, differ, f"with another label in {scored.name}"))
    # Where only the scores say which sample is the probe, their order of the two ids holds.
    sides = SAMPLES if scored.sides_known and not key.sides_known else ()
    columns = {
        role: column.take(rows)
        for role, column in scored.columns.items()
        if role not in key.columns or role in sides
    }
    # Subjects stay with their samples, where a file has these in the other order.
    if sides and set(SUBJECTS) <= set(key.columns):
        columns |= _subjects_in_order(key.columns, key.columns["probe"], columns["probe"])
    elif not sides and set(SUBJECTS) <= set(columns):
        own_probes = scored.columns["probe"].take(rows)
        columns |= _subjects_in_order(columns, own_probes, key.columns["probe"])
    if key.of_detector and set(SUBJECTS) & set(key.columns):
        columns = {role: column for role, column in columns.items() if role not in SUBJECTS}
    conditions = {name: column.take(rows) for name, column in scored.conditions.items()}
    comments = sum(file.left_out.get("comment_lines", 0) for file in (scored, key))
    return replace(
        key,
        name=scored.name,
        format=f"{scored.format} with a key of {key.format}",
        scores=scored.scores[rows],
        columns={**key.columns, **columns},
        conditions={**conditions, **key.conditions},
        sides_known=scored.sides_known or key.sides_known,
        header=[*scored.header, *key.header],
        unread=[*scored.unread, *key.unread],
        left_out={"comment_lines": comments} if comments else {},
    )


def _subjects_in_order(columns: Mapping[str, Coded], own: Coded, probes: Coded) -> dict[str, Coded]:
    """Exchange a file's two subjects in the rows where its `own` first sample is not the probe."""
    swapped = np.not_equal(*together(own, probes)[0])
    (first, second), names = together(*(columns[role] for role in SUBJECTS))
    return {
        "probe_subject": Coded(np.where(swapped, second, first), names).pruned(),
        "reference_subject": Coded(np.where(swapped, first, second), names).pruned(),
    }


def matching_rows(scored: FileTrials, key: FileTrials) -> Array:
    """Return for each of the key's trials the row that scores it. Every row must be used.

    Unless both files say which sample is the probe, a trial may name its two in either order.
    """
    both = f"{scored.name} and {key.name}"
    sides = SAMPLES if "reference" in key.columns else ("probe", "probe")  # A detector's has one.
    (first, second, key_first, key_second), names = numbered(
        both, *(file.columns[side] for file in (scored, key) for side in sides)
    )
    folds: Array | int = 0
    key_folds: Array | int = 0
    if "fold" in scored.columns and "fold" in key.columns:
        folds, key_folds = numbered(both, scored.columns["fold"], key.columns["fold"])[0]

    def trial_codes(one: Array, other: Array, fold: Array | int) -> Array:
        """Return one number for each trial, made of its fold and its two samples."""
        codes = one.astype(np.int64)
        codes += np.int64(len(names)) * fold
        codes *= len(names)
        codes += other
        return codes

    wanted = trial_codes(key_first, key_second, key_folds)
    try:
        return _rows(scored, trial_codes(first, second, folds), key, wanted)
    except _Unmatched as error:
        as_written = InputError(str(error))
    if not (scored.sides_known and key.sides_known):
        with suppress(_Unmatched):  # One file has every trial the other way round.
            return _rows(scored, trial_codes(second, first, folds), key, wanted)
        with suppress(_Unmatched):  # Each trial has an order of its own.
            wanted = trial_codes(*_lower_first(key_first, key_second), key_folds)
            first, second = _lower_first(first, second)
            return _rows(scored, trial_codes(first, second, folds), key, wanted, strict=True)
    raise as_written


def _lower_first(one: Array, other: Array) -> tuple[Array, Array]:
    return np.minimum(one, other), np.maximum(one, other)


class _Unmatched(InputError):
    """The two files do not hold the same trials."""


def _rows(
    scored: FileTrials, held: Array, key: FileTrials, wanted: Array, strict: bool = False
) -> Array:
    """Find each of the key's `wanted` codes among those `held` by the scores, by sorting both.

    With `strict`, the key may not repeat a code, since it could be the same two in the other order.
    """
    dtype: Any = np.int32 if max(len(held), len(wanted)) < 2**31 else np.int64
    scored_order, key_order = np.argsort(held).astype(dtype), np.argsort(wanted).astype(dtype)
    held, wanted = held[scored_order], wanted[key_order]
    scored_repeats, key_repeats = _repeats(held, scored_order), _repeats(wanted, key_order)
    places = np.searchsorted(held, wanted).clip(max=len(held) - 1).astype(dtype)
    lacking = held[places] != wanted
    are_as_many = len(held) - len(scored_repeats) == len(wanted) - len(key_repeats)
    if lacking.any() or not are_as_many or (strict and len(key_repeats)):
        extra = wanted[np.searchsorted(wanted, held).clip(max=len(wanted) - 1)] != held
        faults = [
            _described(key, key_order[lacking], f"with no score in {scored.name}"),
            _described(scored, scored_order[extra], f"that {key.name} does not list"),
        ]
        advice = "Give each trial one score, which is nan if the comparison failed."
        raise _Unmatched(" ".join([*filter(None, faults), advice]))
    _check_repeats_agree(scored, scored.scores, scored_repeats, "score")
    _check_repeats_agree(key, key.classes, key_repeats, "label")
    rows = np.empty(len(wanted), dtype)
    rows[key_order] = scored_order[places]
    return rows


def _repeats(codes: Array, rows: Array) -> Array:
    """Return (repeats, 2) rows of one trial, given the sorted codes and the row of each."""
    places = np.flatnonzero(codes[1:] == codes[:-1])
    return np.column_stack([rows[places], rows[places + 1]])


def _check_repeats_agree(
    trials: FileTrials, values: Array | None, repeats: Array, what: str
) -> None:
    """Refuse a trial that a file has twice with different values. Two failures agree."""
    if values is None:
        return
    one, other = values[repeats.T]
    differ = (one != other) & ~(np.isnan(one) & np.isnan(other))
    if differ.any():
        later = repeats[differ].max(axis=1)
        raise InputError(_described(trials, later, f"repeated with another {what}") + " Keep one.")


def _described(trials: FileTrials, rows: Array, what: str) -> str:
    """Count some rows and show the first, or return '' if there are none."""
    if not len(rows):
        return ""
    row = int(rows.min())
    ids = " ".join(
        trials.columns[side].text(row)[:80] for side in SAMPLES if side in trials.columns
    )
    count = f"{len(rows):,} trial{'s' * (len(rows) > 1)}"
    return f"{trials.name} has {count} {what}, such as {ids!r} ({trials.where(row)})."
