"""From a file's trials to the comparisons that count. Whatever is left out is counted."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from biofw.api import Array, FigureRules, InputError
from biofw.data import Coded
from biofw.data.tables import labels
from biofw.data.tables.ids import numbered
from biofw.metrics import own_camera_mates
from biofw.scores.formats import asvspoof, identities, strangers
from biofw.scores.formats.attacks import attack_table, attacks_on_a_verifier, species_of
from biofw.scores.formats.trials import FileTrials
from biofw.scores.rules import MODALITIES, parsed_rules
from biofw.scores.table import ScoreTable

MOST_FOLDS = 1_000
_IDS = (*identities.SAMPLES, *identities.SUBJECTS, "fold")
_AS_WRITTEN = "reference_as_written"
_CAMERAS = ("probe_camera", "reference_camera")
_NUMBERED_APART = ("bob-csv", "bob-5col", "pyeer-cmc")
"""The formats in which the probe 1 is usually not the reference 1."""
_ACROSS_CAMERAS = FigureRules(ranks=(1, 5, 10, 20), fpir=(), fusion=None)


@dataclass(frozen=True)
class Meanings:
    """What the user has said that a file's ids and labels mean."""

    equal_ids: Literal["same", "different"] | None = None
    """Whether a probe and a reference of one name are one sample. By default, the file decides."""
    junk: Collection[str] = ()
    """Subjects to leave out."""
    distractors: Collection[str] = ()
    """Subjects that stand for strangers, each sample a person of their own."""
    trust_labels: bool = False
    """Whether labels that contradict the subjects prevail, where they would be an error."""


def score_table(trials: FileTrials, meanings: Meanings, with_ids: bool = False) -> ScoreTable:
    """Leave out the trials that do not count, and number the subjects and samples of the rest.

    Args:
        trials: Scored trials. Each step that leaves some out copies the others, so a caller that
            keeps no reference to them saves the memory of one copy.
        meanings: What the user has said of the file's ids and labels.
        with_ids: Whether the table also gets the ids as text.
    """
    trials, attacks = _with_one_name_a_subject(trials), None
    if (rows := attacks_on_a_verifier(trials)) is not None:
        attacks = strangers.without_junk(trials.take(rows), meanings.junk)
        trials = trials.without(rows, "presentation_attacks")
    is_export = "rules" in trials.columns  # Its protocol has dealt with strangers already.
    if not is_export and (trials.classes is None or meanings.junk or meanings.distractors):
        declared = {*meanings.junk, *meanings.distractors}
        strangers.check_declared(trials, declared, strict=trials.format == "matrix")
        trials = strangers.without_junk(trials, meanings.junk)
        named_apart = meanings.equal_ids == "different"
        trials = strangers.with_distractors(trials, meanings.distractors, named_apart)
    if has_cameras := "probe_camera" in trials.columns:
        trials = _without_same_camera(trials)
    table = _numbered(trials, meanings)
    if (same := _self_comparisons(trials, table, meanings, is_export)) is not None and same.any():
        del table  # Two tables are never in memory at once.
        trials = trials.without(same, "self_comparisons")
        table = _numbered(trials, meanings)
    table = replace(
        table,
        folds=_folds(trials),
        ids=_ids(trials) if with_ids else {},
        is_export=is_export,
        rules=_ACROSS_CAMERAS if has_cameras else None,
    )
    if trials.of_detector:
        table = replace(table, species=species_of(trials, ~table.mated))
    elif attacks is not None and attacks.scores is not None and len(attacks.scores):
        ids = _ids(attacks) if with_ids else {}
        table = replace(table, attacks=attack_table(attacks, trials, table, ids))
    return _with_rules(table, trials) if is_export else table


def _with_one_name_a_subject(trials: FileTrials) -> FileTrials:
    """Keep one subject's references under several codecs from passing for independent people."""
    written = trials.columns.get("reference")
    if written is None or (subjects := asvspoof.subjects_of(written)) is None:
        return trials
    return replace(trials, columns={**trials.columns, "reference": subjects, _AS_WRITTEN: written})


def _self_comparisons(
    trials: FileTrials, table: ScoreTable, meanings: Meanings, is_export: bool
) -> Array | None:
    """Return which rows compare a sample with itself, or None if no row can."""
    if table.probes is None or table.references is None:
        return None
    if meanings.equal_ids == "different" or (is_export and not meanings.equal_ids):
        return None
    equal: Array = table.probes == table.references
    if meanings.equal_ids is not None:
        return equal
    return identities.self_comparisons(trials, equal, table.mated, trials.format in _NUMBERED_APART)


def _ids(trials: FileTrials) -> dict[str, Coded]:
    """Return the columns that say which comparison a row is, with codes of the usual width."""
    columns = {role: trials.columns[role] for role in _IDS if role in trials.columns}
    if _AS_WRITTEN in trials.columns:
        columns["reference"] = trials.columns[_AS_WRITTEN]
    return {
        role: Coded(codes.astype(np.int32, copy=False), names)
        for role, (codes, names) in columns.items()
    }


def _without_same_camera(trials: FileTrials) -> FileTrials:
    """Leave out a probe's mates from its own camera, as re-identification does."""
    others = {role: column for role, column in trials.columns.items() if role not in _CAMERAS}
    return replace(trials, columns=others).without(_same_camera_mates(trials), "same_camera_mates")


def _same_camera_mates(trials: FileTrials) -> Array:
    subjects, cameras = (
        numbered(trials.name, *(trials.columns[role] for role in roles))[0]
        for roles in (identities.SUBJECTS, _CAMERAS)
    )
    found = own_camera_mates(subjects, cameras)
    if found.any() and found[subjects[0] == subjects[1]].all():
        raise InputError(
            f"{trials.name}: every probe's mates are from its own camera, and those are left out. "
            "To keep them, remove the cameras from the manifests."
        )
    return found


def _numbered(trials: FileTrials, meanings: Meanings) -> ScoreTable:
    """Make the table. A trial is mated as its label says or, without one, as its subjects do."""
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
        reference_conditions=trials.reference_conditions,
        left_out=dict(trials.left_out),
        unread=trials.unread,
    )


def _folds(trials: FileTrials) -> Array | None:
    """Return each row's fold, numbered in natural order, or None if the file has no folds."""
    column = trials.columns.get("fold")
    if column is None or column.names == [""]:
        return None
    if not column.names[0]:
        raise InputError(f"{trials.where(int(column.codes.argmin()))}: the fold is empty.")
    numbered(trials.name, column)
    if len(column.names) > MOST_FOLDS:
        raise InputError(
            f"{trials.name} has {len(column.names):,} folds, and the limit is {MOST_FOLDS:,}."
        )
    longest = max(map(len, column.names))  # Padding puts the fold 10 after the fold 9.
    return Coded.of([name.rjust(longest) for name in column.names], column.codes).codes


def _with_rules(table: ScoreTable, trials: FileTrials) -> ScoreTable:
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
        unread=(),
    )
