"""Line up the rows that several systems' files have for the same trials."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from biofw.api import Array, InputError
from biofw.data import Coded
from biofw.data.tables.values import together
from biofw.messages import counted
from biofw.scores.csv_writing import from_inert
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.formats.key import matching_rows
from biofw.scores.formats.trials import FileTrials
from biofw.scores.fusing.systems import SetScores
from biofw.scores.rules import FOLD_OF_AN_EXPORT


def joined(systems: Sequence[SetScores], same_order: bool) -> SetScores:
    """Return a column of scores for each system, on the rows of the file that says most of them.

    Args:
        systems: Each one's scores for the same trials.
        same_order: Whether the rows of a file without ids are in the order of the others'.
    """
    base = max(systems, key=lambda each: (len(each.ids), bool(each.rules), each.sides_known))
    columns, mated, labeller = [], base.mated, base.name
    conditions: dict[str, Coded] = {}
    species = None
    for system in systems:
        rows = np.arange(len(base.scores)) if system is base else _rows(system, base, same_order)
        columns.append(system.scores[rows])
        for name, column in system.conditions.items():
            own = column.take(rows)
            (earlier, later), _ = together(conditions.setdefault(name, own), own)
            if (earlier != later).any():
                raise InputError(
                    f"{system.name} has other values of {name!r} than an earlier system. In place "
                    "of --by, put by=COLUMN after the files of the one to go by."
                )
        if system.species:
            species = _agreed_species(species, system.species.take(rows), system.name)
        if system.mated is None:
            continue
        if mated is None:
            mated, labeller = system.mated[rows], system.name
        elif (differ := mated != system.mated[rows]).any():
            raise InputError(
                f"{labeller} and {system.name} disagree on whether "
                f"{counted(int(differ.sum()), 'trial')} should be mated, such as "
                f"{shown(base, int(differ.argmax()))}. Correct the labels."
            )
    whole = replace(base, scores=np.hstack(columns), mated=mated, conditions=conditions)
    return replace(whole, species=species, attacks=_joined_attacks(systems, same_order))


def _agreed_species(earlier: Coded | None, own: Coded, name: str) -> Coded:
    """Return the species of the files that name any."""
    if earlier is None or not any(earlier.names):
        return own
    if any(own.names) and np.not_equal(*together(earlier, own)[0]).any():
        raise InputError(f"{name} has other species of attack than an earlier system. Use one set.")
    return earlier


def _joined_attacks(systems: Sequence[SetScores], same_order: bool) -> SetScores | None:
    attacks = [system.attacks for system in systems if system.attacks]
    if not attacks:
        return None
    for system in systems:
        if not system.attacks:
            raise InputError(
                f"{attacks[0].name} has presentation attacks, and {system.name} marks none. Give "
                "every system's scores for them, labelled as attacks, or remove them."
            )
    return joined(attacks, same_order)


def shown(trials: SetScores, row: int) -> str:
    """Name a trial for a message, by its ids or else by its place."""
    roles = SAMPLES if set(SAMPLES) <= set(trials.ids) else trials.ids
    names = " ".join(trials.ids[role].text(row)[:80] for role in roles)
    return repr(names) if names else f"number {row + 1}"


def sides_of(one: SetScores, other: SetScores) -> list[dict[str, Coded]] | None:
    """Name the probes and the references of two files by the ids that both have, if any.

    Two subjects may each have an image '1', so a sample goes with its subject. A side that has only
    a subject, as bob's claimed id, goes by that. A detector's trial has one sample, on both sides.
    """
    shared = one.ids.keys() & other.ids.keys()
    both = zip(SUBJECTS, SAMPLES, strict=True)
    roles = {side[1]: [role for role in side if role in shared] for side in both}
    has_references = any("reference" in file.ids for file in (one, other))
    if "probe" in shared and not has_references and any(map(_is_a_detectors, (one, other))):
        own = [role for role in (*SUBJECTS, "probe") if role in shared][-2:]
        roles = dict.fromkeys(SAMPLES, own)
    if not all(roles.values()):
        return None
    return [
        {side: _combined([plain_ids(file, role) for role in own]) for side, own in roles.items()}
        for file in (one, other)
    ]


def _is_a_detectors(trials: SetScores) -> bool:
    return trials.species is not None and trials.mated is not None and bool(trials.mated.any())


def plain_ids(trials: SetScores, role: str) -> Coded:
    """Return a column of ids without what an export adds to them."""
    codes, written = trials.ids[role]
    names = list(map(from_inert, written))
    if role == "probe" and trials.rules and "fold" in trials.ids:
        names = [FOLD_OF_AN_EXPORT.sub("", name) for name in names]
    return trials.ids[role] if names == written else Coded.of(names, codes)


def _combined(columns: Sequence[Coded]) -> Coded:
    if len(columns) == 1:
        return columns[0]
    subjects, samples = columns
    count = len(samples.names)
    found, codes = np.unique(
        subjects.codes.astype(np.int64) * count + samples.codes, return_inverse=True
    )
    pairs = (divmod(code, count) for code in found.tolist())
    return Coded.of([f"{subjects.names[a]}: {samples.names[b]}" for a, b in pairs], codes)


def _rows(system: SetScores, base: SetScores, same_order: bool) -> Array:
    """Return the row that a system has for each of the trials of `base`."""
    both, in_order = f"{system.name} and {base.name}", _may_be_in_order(system, base)
    if same_order and in_order:
        return np.arange(len(base.scores))
    by_order = "If the two have the same trials row by row, give --same-order."
    if sides := sides_of(system, base):
        try:
            return matching_rows(*map(_as_trials, (system, base), sides))
        except InputError as error:  # Ids that repeat may still agree with the order.
            raise InputError(f"{error} {by_order}" if in_order else str(error)) from None
    advice = by_order if in_order else "Their lengths or their ids show that their order differs."
    raise InputError(
        f"{both} do not both name each trial's probe and reference, so their rows cannot be "
        f"matched. Add ids. {advice}"
    )


def _may_be_in_order(one: SetScores, other: SetScores) -> bool:
    """Tell whether two files have as many rows, and agree row by row on any ids that both have."""
    roles = one.ids.keys() & other.ids.keys()
    columns = ((plain_ids(one, role), plain_ids(other, role)) for role in roles)
    return len(one.scores) == len(other.scores) and all(
        own.names == theirs.names and np.array_equal(own.codes, theirs.codes)
        for own, theirs in columns
    )


def _as_trials(file: SetScores, sides: dict[str, Coded]) -> FileTrials:
    folds = {"fold": file.ids["fold"]} if "fold" in file.ids else {}
    return FileTrials(
        file.name,
        "",
        lambda row: f"its trial number {row + 1}",
        file.scores[:, 0],
        columns=sides | folds,
        sides_known=file.sides_known,
    )
