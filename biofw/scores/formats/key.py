"""Join scores to a key, which is a labelled list of the same trials in any order."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded
from biofw.data.tables.values import together
from biofw.scores.formats.identities import SAMPLES, SUBJECTS, numbered
from biofw.scores.formats.trials import Trials


def joined(scored: Trials, key: Trials) -> Trials:
    """Return the key's trials, each with its score.

    A trial that the key lists twice counts twice, as it does in published figures.
    """
    assert scored.scores is not None
    rows = matching_rows(scored, key)
    if scored.classes is not None and key.classes is not None:
        differ = np.flatnonzero(scored.classes[rows] != key.classes)
        if len(differ):
            raise InputError(_some(key, differ, f"with another label in {scored.name}"))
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
    conditions = {name: column.take(rows) for name, column in scored.conditions.items()}
    comments = sum(each.left_out.get("comment_lines", 0) for each in (scored, key))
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
    codes = np.where(swapped, second, first), np.where(swapped, first, second)
    every_row = np.ones(len(swapped), bool)  # Taking rows drops the names that are not in use.
    return {
        role: Coded(each, names).take(every_row) for role, each in zip(SUBJECTS, codes, strict=True)
    }


def matching_rows(scored: Trials, key: Trials) -> Array:
    """Return for each of the key's trials the row that scores it. Every row must be used.

    Unless both files say which sample is the probe, a trial may name its two in either order.
    """
    both = f"{scored.name} and {key.name}"
    (*ours, first, second), names = numbered(
        both, *(each.columns[side] for each in (scored, key) for side in SAMPLES)
    )
    folds: list[Array | int] = [0, 0]
    if "fold" in scored.columns and "fold" in key.columns:
        folds = [*numbered(both, scored.columns["fold"], key.columns["fold"])[0]]

    def code(one: Array, other: Array, fold: Array | int) -> Array:
        codes = one.astype(np.int64)
        codes += np.int64(len(names)) * fold
        codes *= len(names)
        codes += other
        return codes

    wanted = code(first, second, folds[1])
    try:
        return _rows(scored, code(ours[0], ours[1], folds[0]), key, wanted)
    except _Unmatched as error:
        unmatched = InputError(str(error))
    if not (scored.sides_known and key.sides_known):
        for in_any_order in (False, True):
            if in_any_order:
                wanted = code(np.minimum(first, second), np.maximum(first, second), folds[1])
                ours = [np.maximum(*ours), np.minimum(*ours)]
            try:
                return _rows(scored, code(ours[1], ours[0], folds[0]), key, wanted, in_any_order)
            except _Unmatched:
                continue
    raise unmatched


class _Unmatched(InputError):
    """The two files do not hold the same trials."""


def _rows(scored: Trials, held: Array, key: Trials, wanted: Array, strict: bool = False) -> Array:
    """Find each of the `wanted` codes among the `held` ones, by sorting both.

    With `strict`, the key may not repeat a code, since it could be the same two in the other order.
    """
    assert scored.scores is not None
    kind: Any = np.int32 if max(len(held), len(wanted)) < 2**31 else np.int64
    ours, theirs = np.argsort(held).astype(kind), np.argsort(wanted).astype(kind)
    held, wanted = held[ours], wanted[theirs]
    our_repeats, their_repeats = (np.flatnonzero(each[1:] == each[:-1]) for each in (held, wanted))
    places = np.searchsorted(held, wanted).clip(max=len(held) - 1).astype(kind)
    lacking = held[places] != wanted
    distinct = len(held) - len(our_repeats), len(wanted) - len(their_repeats)
    if lacking.any() or distinct[0] != distinct[1] or (strict and len(their_repeats)):
        extra = wanted[np.searchsorted(wanted, held).clip(max=len(wanted) - 1)] != held
        faults = [
            _some(key, theirs[lacking], f"with no score in {scored.name}"),
            _some(scored, ours[extra], f"that {key.name} does not list"),
        ]
        advice = "Give each trial of the key one score, which is nan if the comparison failed."
        raise _Unmatched(" ".join([*filter(None, faults), advice]))
    one, other = (scored.scores[ours[our_repeats + step]] for step in (0, 1))
    differ = (one != other) & ~(np.isnan(one) & np.isnan(other))
    if differ.any():
        later = np.maximum(ours[our_repeats], ours[our_repeats + 1])[differ]
        raise InputError(_some(scored, later, "repeated with another score") + " Keep one.")
    if key.classes is not None:
        pairs = theirs[their_repeats], theirs[their_repeats + 1]
        if (differ := key.classes[pairs[0]] != key.classes[pairs[1]]).any():
            later = np.maximum(*pairs)[differ]
            raise InputError(_some(key, later, "repeated with another label") + " Keep one.")
    rows = np.empty(len(wanted), kind)
    rows[theirs] = ours[places]
    return rows


def _some(trials: Trials, rows: Array, what: str) -> str:
    """Count some rows and show the first, or return '' if there are none."""
    if not len(rows):
        return ""
    row = int(rows.min())
    ids = " ".join(trials.columns[side].text(row)[:80] for side in SAMPLES)
    count = f"{len(rows):,} trial{'s' * (len(rows) > 1)}"
    return f"{trials.name} has {count} {what}, such as {ids!r} ({trials.where(row)})."
