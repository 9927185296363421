"""Subject labels, such as -1, that stand for many people: junk and distractors."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from biofw.api import InputError
from biofw.data import Coded
from biofw.data.tables.values import MISSING
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.formats.trials import FileTrials

_NOBODY = {*MISSING, "-1", "?", "unknown", "distractor", "distractors", "junk", "stranger"}


def check_declared(trials: FileTrials, declared: Collection[str], strict: bool) -> None:
    """Refuse a slip in the junk or the distractors, and a subject such as -1 that is neither.

    Args:
        trials: A file's trials.
        declared: The subjects that the user has called junk or distractors.
        strict: Whether to refuse such a subject always, and not only where it is on both sides
            and would be mated with itself.
    """
    sides = [set(trials.columns[role].names) for role in SUBJECTS if role in trials.columns]
    on_any_side = set[str]().union(*sides)
    on_both_sides = sides[0] & sides[1] if len(sides) == 2 else set()
    if absent := set(declared) - on_any_side:
        raise InputError(
            f"{trials.name} has no subject {min(absent)!r} for --junk or --distractors."
        )
    for name in sorted((on_any_side if strict else on_both_sides) - {"", *declared}):
        if name.lower() in _NOBODY:
            raise InputError(
                f"{trials.name}: the subject {name!r} may stand for many people. Give --junk "
                f"{name} to leave those samples out, or --distractors {name} to make each a "
                "person of their own. If it is one person, rename it."
            )


def without_junk(trials: FileTrials, junk: Collection[str]) -> FileTrials:
    """Leave out the trials that have one of these subjects on either side."""
    if not junk:
        return trials
    sides = (trials.columns[role] for role in SUBJECTS if role in trials.columns)
    return trials.without(np.any([side.holds(junk.__contains__) for side in sides], 0), "junk")


def with_distractors(
    trials: FileTrials, distractors: Collection[str], named_apart: bool
) -> FileTrials:
    """Make each sample of these subjects a person of their own.

    `named_apart` says that a probe and a reference of one name are two samples.
    """
    columns = dict(trials.columns)
    for role, side in zip(SUBJECTS, SAMPLES, strict=True):
        if role in columns and set(columns[role].names) & set(distractors):
            subjects = columns[role]
            samples = columns.get(side) or Coded(np.zeros_like(subjects.codes), [side])
            prefix = f"distractor\0{side if named_apart else ''}\0"
            columns[role] = _named_after_samples(subjects, samples, distractors, prefix)
    return replace(trials, columns=columns)


def _named_after_samples(
    subjects: Coded, samples: Coded, distractors: Collection[str], prefix: str
) -> Coded:
    """Replace each distractor's subject with its sample's id, after a prefix that no id has."""
    names = [*subjects.names, *(prefix + name for name in samples.names)]
    codes = np.add(samples.codes, len(subjects.names), dtype=np.int32)
    np.copyto(codes, subjects.codes, where=~subjects.holds(distractors.__contains__))
    return Coded.of(names, codes).narrowed().pruned()
