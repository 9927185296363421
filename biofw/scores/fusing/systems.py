"""Read one system's scores, with labels if the file has any."""

import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from biofw.api import Array, FigureRules, InputError
from biofw.data import Coded
from biofw.scores import reading
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.formats.trials import FileTrials
from biofw.scores.reading import File

ID_ROLES = (*SAMPLES, *SUBJECTS, "fold")
_OF_A_SET = ("key", "true_pairs", "probes", "gallery")
"""The options that name a file about one set of trials, and so have a twin that starts `dev_`."""


@dataclass(frozen=True, eq=False)
class SetScores:
    """The scores of one or more systems for a set of trials."""

    name: str
    scores: Array
    """(trials, systems) float64. NaN is a comparison that failed."""
    mated: Array | None
    ids: Mapping[str, Coded]
    """Those of `ID_ROLES` that the file has."""
    sides_known: bool = True
    rules: FigureRules | None = None
    modalities: Mapping[str, Coded] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)
    conditions: Mapping[str, Coded] = field(default_factory=dict)
    """The columns that `by` asked for, under the headings that they are written with."""
    species: Coded | None = None
    """As in `ScoreTable`: where the trials that are not mated are attacks, each one's species."""
    attacks: "SetScores | None" = None
    """The attacks on a verifier, which are fused but not learned from."""


def options_of_set(options: Mapping[str, Any], development: bool) -> dict[str, Any]:
    """Return the readers' options for the development files, or for the evaluation's."""
    chosen = {name: value for name, value in options.items() if value is not None}
    for name in _OF_A_SET:
        own, of_development = chosen.pop(name, None), chosen.pop(f"dev_{name}", None)
        if (file := of_development if development else own) is not None:
            chosen[name] = file
    if "key" not in chosen and (options.get("key") or options.get("dev_key")):
        chosen.pop("key_columns", None)  # They are those of the other set's key.
    return chosen


def read_system(file: File, options: Mapping[str, Any]) -> SetScores:
    """Read a file as `biofw metrics` does or, if it has no labels, as `biofw import` does."""
    name = os.fspath(file)
    is_matrix = any(options.get(each) for each in ("probes", "gallery", "mated_diagonal"))
    read: Callable[..., Any] = reading.read_score_matrix if is_matrix else reading.read_scores
    labelled, unlabelled = _taken_by(read, options), _taken_by(reading.read_unlabelled, options)
    for unknown in options.keys() - labelled.keys():
        raise InputError(f"the option '{unknown}' does not apply to {name}.")
    try:
        table = read(file, with_ids=True, **labelled)
    except InputError:
        if not options.keys() & {*_OF_A_SET, "mated_diagonal", "junk", "distractors"}:
            with suppress(InputError):
                trials = reading.read_unlabelled(file, **unlabelled)
                if trials.classes is None and not set(SUBJECTS) <= set(trials.columns):
                    return _without_labels(trials)
        raise
    # The table has no codes for a column that names nothing, such as one name for all probes.
    idle = {"probe": table.probes, "reference": table.references, "fold": table.folds}
    ids = {role: each for role, each in table.ids.items() if idle.get(role, each) is not None}
    scores = SetScores(name, table.scores[:, None], table.mated, ids, table.sides_known)
    scores = replace(scores, conditions=_headed(table.conditions, table.reference_conditions))
    scores = replace(scores, rules=table.rules, modalities=table.modalities, species=table.species)
    left_out = dict(table.left_out)
    if own := table.attacks:
        ids = {role: own.ids[role] for role in ids}
        attacks = SetScores(name, own.scores[:, None], own.mated, ids, table.sides_known)
        scores = replace(scores, attacks=replace(attacks, rules=table.rules, species=own.species))
        del left_out["presentation_attacks"]
    return replace(scores, left_out=left_out)


def _taken_by(read: Callable[..., Any], options: Mapping[str, Any]) -> dict[str, Any]:
    known = inspect.signature(read).parameters.keys() - {"file", "with_ids"}
    return {name: value for name, value in options.items() if name in known}


def _without_labels(trials: FileTrials) -> SetScores:
    ids = {role: trials.columns[role] for role in ID_ROLES if role in trials.columns}
    assert trials.scores is not None
    scores = SetScores(trials.name, trials.scores[:, None], None, ids, trials.sides_known)
    conditions = _headed(trials.conditions, trials.reference_conditions)
    return replace(scores, left_out=trials.left_out, conditions=conditions)


def _headed(probes: Mapping[str, Coded], references: Mapping[str, Coded]) -> dict[str, Coded]:
    """Name conditions so that the same `--by` finds them, and none is taken for an id."""
    sides = {"probe": probes, "reference": references}
    return {f"{name}_{side}": each for side, own in sides.items() for name, each in own.items()}
