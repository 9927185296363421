"""Find the protocol's samples and folds that the rows of a score file name."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.api import Array, InputError
from biofw.data.tables import labels
from biofw.data.tables.values import together
from biofw.entries.blind_names import BLIND_NAME, blind_names
from biofw.entries.comparisons import codes_of
from biofw.messages import counted, nearest
from biofw.results.experiment import Experiment
from biofw.scores.csv_writing import from_inert
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.formats.trials import FileTrials

UNKNOWN = -1
MOST_SUGGESTED = 20_000
"""Among more ids than this, looking for the nearest would take too long."""
_FOLD_OF_AN_EXPORT = re.compile(r"\Afold[0-9]+/")


@dataclass(frozen=True, eq=False)
class ScoreRows:
    """A score file's rows, in the terms of an experiment.

    Attributes:
        file: The rows as they are written.
        probes: (rows,) positions of samples.
        references: (rows,) positions of samples.
        folds: (rows,) numbers of folds from 0, or None if a row holds for every fold.
        blind: Whether the file has blind names.
    """

    file: FileTrials
    probes: Array
    references: Array
    folds: Array | None
    blind: bool

    @property
    def scores(self) -> Array:
        """(rows,) float64, with NaN for a comparison that failed."""
        assert self.file.scores is not None
        return self.file.scores

    def swapped(self) -> "ScoreRows":
        """Return the rows with their two samples exchanged."""
        return replace(self, probes=self.references, references=self.probes)

    def shown(self, row: int) -> str:
        """Name a row's place and its two samples, for a message."""
        first, second = (self.file.columns[side].text(row)[:80] for side in SAMPLES)
        return f"{self.file.where(row)}: {first!r} with {second!r}"


def score_rows(file: FileTrials, experiment: Experiment) -> ScoreRows:
    """Find each row's samples and fold, and check any labels against the protocol's.

    Raises:
        InputError: If a name or a fold is unknown, or a label contradicts the protocol.
    """
    names = [_names(file, side, len(experiment.folds)) for side in SAMPLES]
    every, blind = [*names[0], *names[1]], False
    positions = _by_id(every, experiment)
    if 2 * (positions == UNKNOWN).sum() > len(every) and any(map(BLIND_NAME.fullmatch, every)):
        positions, blind = _by_blind_name(every, experiment), True
    sides = []
    for side, own in zip(SAMPLES, np.split(positions, [len(names[0])]), strict=True):
        sides.append(own[file.columns[side].codes])
        if (own == UNKNOWN).any():
            raise _unknown(file, side, sides[-1] == UNKNOWN, experiment, blind)
    rows = ScoreRows(file, sides[0], sides[1], _folds(file, len(experiment.folds)), blind)
    _check_labels(rows, experiment)
    return rows


def _names(file: FileTrials, side: str, folds: int) -> list[str]:
    """Return a column's different names. An export of several folds has one before each probe."""
    names = list(map(from_inert, file.columns[side].names))
    if side == "probe" and "rules" in file.columns and folds > 1:
        return [_FOLD_OF_AN_EXPORT.sub("", name) for name in names]
    return names


def _by_id(names: Sequence[str], experiment: Experiment) -> Array:
    ids = experiment.samples.column("id").tolist()
    # The reader composes accents, and an id on a Mac's disk may have them apart.
    places = {unicodedata.normalize("NFC", text): index for index, text in enumerate(ids)}
    places |= dict(zip(ids, range(len(ids)), strict=True))
    return np.array([places.get(name, UNKNOWN) for name in names], np.int32)


def _by_blind_name(names: Sequence[str], experiment: Experiment) -> Array:
    """The list may have been written where the samples were not on disk."""
    places = blind_names(experiment, by_content=False) | blind_names(experiment)
    matches = map(BLIND_NAME.fullmatch, names)
    return np.array([places.get(match[1] if match else "", UNKNOWN) for match in matches], np.int32)


def _unknown(
    file: FileTrials, side: str, rows: Array, experiment: Experiment, blind: bool
) -> InputError:
    name, ids = file.columns[side].text(row := int(rows.argmax())), experiment.samples.column("id")
    fix = "Use the names that 'biofw trials' writes."
    if blind and rows.all():
        fix = (
            "Blind names come from the test samples' ids and files, so import with the protocol "
            "and the very files that the list was made from."
        )
    elif not blind and len(ids) <= MOST_SUGGESTED:
        suggestion = nearest(name[:200], ids)
        fix += f" {suggestion}" if suggestion.startswith("Did") else f" One is {ids[0]!r}."
    return InputError(
        f"{file.where(row)}: '{experiment.name}' has no sample {name[:80]!r}. "
        f"{counted(int(rows.sum()), 'row')} of {len(rows):,} name an unknown {side}. {fix}"
    )


def _folds(file: FileTrials, count: int) -> Array | None:
    column = file.columns.get("fold")
    if column is None or column.names == [""]:
        return None
    places = {str(number + 1): number for number in range(count)}
    folds: Array = np.array([places.get(name, UNKNOWN) for name in column.names], np.int32)
    folds = folds[column.codes]
    if (unknown := folds == UNKNOWN).any():
        raise InputError(
            f"{file.where(row := int(unknown.argmax()))}: there is no fold "
            f"{column.text(row)[:60]!r}. The protocol has {counted(count, 'fold')}, numbered from "
            "1. Correct it, or delete the column if each comparison has one score in all folds."
        )
    return folds


def _check_labels(rows: ScoreRows, experiment: Experiment) -> None:
    file, subjects, claims = rows.file, experiment.samples.codes("subject"), []
    if file.classes is not None:
        claims.append(("its label says", "label", file.classes == labels.MATED))
    if set(SUBJECTS) <= set(file.columns):
        equal = np.equal(*together(*(file.columns[role] for role in SUBJECTS))[0])
        claims.append(("its subjects say", "subjects", equal))
    for says, column, claimed in claims:
        mated = subjects[rows.probes] == subjects[rows.references]
        if (wrong := claimed != mated).any():
            wrong[wrong] = ~_have_own_labels(rows.probes[wrong], rows.references[wrong], experiment)
        if wrong.any():
            kind = "mated" if mated[row := int(wrong.argmax())] else "non-mated"
            raise InputError(
                f"{rows.shown(row)} is {kind} in the protocol, and {says} otherwise "
                f"({counted(int(wrong.sum()), 'such row')}). Check that the file is for this "
                f"protocol. Then correct it, or delete the {column}, which an import does not need."
            )


def _have_own_labels(probes: Array, references: Array, experiment: Experiment) -> Array:
    """Tell which pairs the protocol's own list labels against their subjects."""
    subjects, count = experiment.samples.codes("subject"), len(experiment.samples)
    codes = [np.empty(0, np.int64)]
    for test in (fold.test for fold in experiment.folds if len(fold.test.listed_pairs)):
        odd = test.mated(subjects) != np.equal(*subjects[test.listed_pairs].T)
        first, second = test.listed_pairs[odd].T
        codes += [codes_of(first, second, count), codes_of(second, first, count)]
    return np.isin(codes_of(probes, references, count), np.concatenate(codes))
