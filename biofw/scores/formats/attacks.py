"""The presentation attacks in a file: their species, and a verifier's as a table of their own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded
from biofw.data.tables import labels
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.formats.trials import FileTrials
from biofw.scores.table import ScoreTable

MOST_SPECIES = 200
UNNAMED = "unnamed"
"""The species of attacks that have none, where others do."""


def attacks_on_a_verifier(trials: FileTrials) -> Array | None:
    """Return which rows are neither mated nor non-mated, or None if none is."""
    rows = None
    if trials.classes is not None:
        rows = trials.classes == labels.ATTACK
    if "attack" in trials.columns:
        named = trials.columns["attack"].holds(labels.names_an_attack)
        rows = named if rows is None else rows | named
    return rows if rows is not None and rows.any() else None


def species_of(trials: FileTrials, attacks: Array) -> Coded:
    """Return the species of the rows that a mask calls attacks, and '' for the others."""
    column = trials.columns.get("attack") or trials.columns.get("species")
    if column is None:
        return Coded(np.zeros(len(attacks), np.int32), [""])
    names = [
        name if labels.names_an_attack(name) and name != "-" else UNNAMED for name in column.names
    ]
    codes = np.where(attacks, column.codes.astype(np.int32), len(names))
    species = Coded.of([*names, ""], codes).pruned()
    if set(species.names) <= {"", UNNAMED}:
        return Coded(np.zeros(len(attacks), np.int32), [""])
    if (count := len(set(species.names) - {""})) > MOST_SPECIES:
        raise InputError(
            f"{trials.name} has {count:,} species of attack, and the limit is {MOST_SPECIES}. "
            "If that column holds something else, rename it."
        )
    return species


def attack_table(
    attacks: FileTrials, others: FileTrials, table: ScoreTable, ids: dict[str, Coded]
) -> ScoreTable:
    """Make the table of a verifier's attacks, numbered as its other comparisons are.

    Args:
        attacks: The attacks' rows.
        others: The rows that `table` was made of.
        table: The mated and non-mated comparisons.
        ids: The attacks' ids as text, if they are wanted.
    """
    assert attacks.scores is not None
    codes = {
        **_numbered_alike(attacks, others, SAMPLES, (table.probes, table.references)),
        **_numbered_alike(
            attacks, others, SUBJECTS, (table.probe_subjects, table.reference_subjects)
        ),
    }
    folds = _numbered_alike(attacks, others, ["fold"], [table.folds]).get("fold")
    if table.folds is not None and (folds is None or folds.max() > table.folds.max()):
        raise InputError(
            f"{attacks.name} has attacks in no fold, or in one without other comparisons. Give "
            "each the fold that it was tested in, or remove the column."
        )
    every = np.ones(len(attacks.scores), bool)
    sides: dict[str, Any] = {f"{role}s": numbers for role, numbers in codes.items()}
    species = species_of(attacks, every)
    return ScoreTable(
        attacks.scores, ~every, table.format, folds=folds, ids=ids, species=species, **sides
    )


def _numbered_alike(
    attacks: FileTrials, others: FileTrials, roles: Sequence[str], numbers: Sequence[Array | None]
) -> Mapping[str, Array]:
    """Give the attacks' names the `numbers` that they have among the others, or else new ones.

    A column that is empty for some attack is left out.
    """
    columns = {role: codes for role, codes in zip(roles, numbers, strict=True) if codes is not None}
    known: dict[str, int] = {}
    for role, codes in columns.items():
        column = others.columns[role]
        by_name = np.zeros(len(column.names), codes.dtype)
        np.maximum.at(by_name, column.codes, codes)
        known |= zip(column.names, by_name.tolist(), strict=True)
    own = {role: attacks.columns[role] for role in columns if attacks.columns[role].names[0]}
    new = sorted({name for column in own.values() for name in column.names} - known.keys())
    start = max((int(codes.max()) + 1 for codes in columns.values()), default=0)
    known |= zip(new, range(start, start + len(new)), strict=True)
    return {
        role: np.array([known[name] for name in names], np.int32)[codes]
        for role, (codes, names) in own.items()
    }
