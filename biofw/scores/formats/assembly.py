"""From a file's trials to the comparisons that count. Whatever is left out is counted."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from biofw.api import Array, FigureRules, InputError
from biofw.data import Coded
from biofw.metrics import own_camera_mates
from biofw.scores.formats import identities, labels
from biofw.scores.formats.trials import Trials
from biofw.scores.rules import MODALITIES, parsed_rules
from biofw.scores.table import ScoreTable

MOST_FOLDS = 1_000
_IDS = (*identities.SAMPLES, *identities.SUBJECTS, "fold")
_NUMBERED_APART = ("bob-csv", "bob-5col", "pyeer-cmc")
_ACROSS_CAMERAS = FigureRules(ranks=(1, 5, 10, 20), fpir=(), fusion=None)


@dataclass(frozen=True)
class Meanings:
    """What the user has said that a file's ids and labels mean."""

    equal_ids: Literal["same", "different"] | None = None
    """Whether a probe and a reference of one name are one sample. By default, the file decides."""
    junk: Collection[str] = ()
    distractors: Collection[str] = ()
    trust_labels: bool = False
    """Whether labels that contradict the subjects prevail, where they would be an error."""


def score_table(trials: Trials, meanings: Meanings, with_ids: bool = False) -> ScoreTable:
    """Number the subjects and samples of scored trials, without attacks and self-comparisons."""
    trials = _without_attacks(trials)
    is_export = "rules" in trials.columns  # Its protocol has settled all of this.
    if not is_export and (trials.classes is None or meanings.junk or meanings.distractors):
        trials = identities.with_strangers(
            trials,
            meanings.junk,
            meanings.distractors,
            strict=trials.format == "matrix",
            named_apart=meanings.equal_ids == "different",
        )
    has_cameras = "probe_camera" in trials.columns
    trials = _without_same_camera(trials) if has_cameras else trials
    table = _numbered(trials, meanings)
    if table.probes is not None and table.references is not None:
        same = table.probes == table.references
        if meanings.equal_ids == "different" or (is_export and not meanings.equal_ids):
            same[:] = False
        elif meanings.equal_ids is None:
            apart = trials.format in _NUMBERED_APART
            same = identities.self_comparisons(trials, same, table.mated, apart)
        if same.any():
            del table
            trials = trials.without(same, "self_comparisons")
            table = _numbered(trials, meanings)
    ids = {role: trials.columns[role] for role in _IDS if with_ids and role in trials.columns}
    table = replace(
        table, folds=_folds(trials), ids=ids, rules=_ACROSS_CAMERAS if has_cameras else None
    )
    return _with_rules(table, trials) if is_export else table


def _without_attacks(trials: Trials) -> Trials:
    if "attack" in trials.columns:
        attacks = trials.columns["attack"].holds(labels.names_an_attack)
    elif trials.classes is not None:
        attacks = trials.classes == labels.ATTACK
    else:
        return trials
    return trials.without(attacks, "presentation_attacks")


def _without_same_camera(trials: Trials) -> Trials:
    """Leave out a probe's mates from its own camera, as re-identification does."""
    subjects, cameras = (
        identities.numbered(trials.name, *(trials.columns[role] for role in roles))[0]
        for roles in (identities.SUBJECTS, ("probe_camera", "reference_camera"))
    )
    left_out = own_camera_mates(subjects, cameras)
    if left_out.any() and left_out[subjects[0] == subjects[1]].all():
        raise InputError(
            f"{trials.name}: every probe's mates are from its own camera, and those are left out. "
            "To keep them, remove the cameras from the manifests."
        )
    others = {role: each for role, each in trials.columns.items() if not role.endswith("_camera")}
    return replace(trials, columns=others).without(left_out, "same_camera_mates")


def _numbered(trials: Trials, meanings: Meanings) -> ScoreTable:
    assert trials.scores is not None
    if not len(trials.scores):
        reasons = " and ".join(reason.replace("_", " ") for reason in trials.left_out)
        raise InputError(f"{trials.name} has only {reasons}, and no other comparison.")
    subjects = identities.subject_codes(trials)
    mated = None if subjects[0] is None or subjects[1] is None else subjects[0] == subjects[1]
    if trials.classes is not None:
        by_subjects, mated = mated, trials.classes == labels.MATED
        if by_subjects is not None and (differ := by_subjects != mated).any():
            if not meanings.trust_labels:
                raise InputError(
                    f"{trials.where(int(differ.argmax()))}: the label and the subjects disagree on "
                    "whether this is mated. Correct it, or give --label COLUMN to go by the "
                    "labels or --format bob-csv to go by the subjects."
                )
            subjects = None, None
    assert mated is not None
    return ScoreTable(
        trials.scores,
        mated,
        trials.format,
        *identities.sample_codes(trials, subjects),
        *subjects,
        sides_known=trials.sides_known,
        conditions=dict(trials.conditions),
        left_out=dict(trials.left_out),
        unread=trials.unread,
    )


def _folds(trials: Trials) -> Array | None:
    column = trials.columns.get("fold")
    if column is None or column.names == [""]:
        return None
    if not column.names[0]:
        raise InputError(f"{trials.where(int(column.codes.argmin()))}: the fold is empty.")
    identities.numbered(trials.name, column)
    if len(column.names) > MOST_FOLDS:
        raise InputError(
            f"{trials.name} has {len(column.names):,} folds, and the limit is {MOST_FOLDS:,}."
        )
    longest = max(map(len, column.names))  # Padding puts the fold 10 after the fold 9.
    return Coded.of([name.rjust(longest) for name in column.names], column.codes).codes


def _with_rules(table: ScoreTable, trials: Trials) -> ScoreTable:
    """Add what an export says of its protocol."""
    codes, texts = trials.columns["rules"]
    rules, thresholds = zip(*(parsed_rules(text, trials.name) for text in texts), strict=True)
    if len(set(rules)) > 1 or 0 < thresholds.count(None) < len(thresholds):
        raise InputError(
            f"{trials.name} joins the exports of different protocols. Keep them apart."
        )
    modalities = {}
    for role, name in MODALITIES.items() if rules[0].across_modalities else ():
        if role not in trials.columns:
            raise InputError(f"{trials.name} has lost its column {name!r}. Export it again.")
        modalities[role.removesuffix("_modality")] = trials.columns[role]
    return replace(
        table,
        rules=rules[0],
        thresholds=None if None in thresholds else np.array(thresholds)[codes],
        modalities=modalities,
        reference_conditions={
            name: trials.columns[role]
            for name in trials.conditions
            if rules[0].both_sides and (role := f"reference:{name}") in trials.columns
        },
        unread=(),
    )
