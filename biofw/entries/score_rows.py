"""Find the protocol's samples and folds that the rows of a score file name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.api import Array, InputError
from biofw.data.ids import matched, plain, plain_ids
from biofw.data.tables import labels
from biofw.data.tables.values import together
from biofw.entries.blind_names import BLIND_NAME, blind_names, content_is_at_hand
from biofw.entries.comparisons import codes_of
from biofw.messages import counted, nearest
from biofw.results.experiment import Experiment
from biofw.scores.csv_writing import from_inert
from biofw.scores.formats.identities import SAMPLES, SUBJECTS
from biofw.scores.formats.trials import FileTrials
from biofw.scores.rules import FOLD_OF_AN_EXPORT

UNKNOWN = -1
WITH_ITSELF = "self_comparisons"
MOST_SUGGESTED = 20_000
"""Among more ids than this, looking for the nearest would take too long."""


@dataclass(frozen=True, eq=False)
class ScoreRows:
    """A score file's rows, in the terms of an experiment.

    Attributes:
        file: The rows as they are written.
        probes: (rows,) positions of samples.
        references: (rows,) positions of samples.
        folds: (rows,) numbers of folds from 0, or None if a row holds for every fold.
        blind_names: Each tested sample's blind name by its position, if the file uses those.
    """

    file: FileTrials
    probes: Array
    references: Array
    folds: Array | None
    blind_names: Mapping[int, str] | None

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
    blind = _blind_positions(names[0], experiment)
    sides = []
    for side, own in zip(SAMPLES, names, strict=True):
        found = _by_id(own, experiment) if blind is None else _by_blind_name(own, blind)
        sides.append(found.astype(np.int32)[file.columns[side].codes])
    if (unknown := sides[0] == UNKNOWN).any():
        # A protocol drops a sample that its list pairs only with itself.
        alone = unknown & np.equal(*together(*(file.columns[side] for side in SAMPLES))[0])
        if not alone.all():
            file, sides = file.without(alone, WITH_ITSELF), [side[~alone] for side in sides]
    for side, positions in zip(SAMPLES, sides, strict=True):
        if (unknown := positions == UNKNOWN).any():
            raise _unknown(file, side, unknown, experiment, blind is not None)
    blind_of = None if blind is None else {position: name for name, position in blind.items()}
    rows = ScoreRows(file, sides[0], sides[1], _folds(file, len(experiment.folds)), blind_of)
    _check_labels(rows, experiment)
    return rows


def _names(file: FileTrials, side: str, folds: int) -> list[str]:
    """Return a column's different names. An export of several folds has one before each probe."""
    names = list(map(from_inert, file.columns[side].names))
    if side == "probe" and "rules" in file.columns and folds > 1:
        return [FOLD_OF_AN_EXPORT.sub("", name) for name in names]
    return names


def _blind_positions(names: Sequence[str], experiment: Experiment) -> dict[str, int] | None:
    """Return the position of each blind name, or None if these names are the samples' ids."""
    stems = _blind_stems(names)
    if 2 * len(stems) <= len(names) or not set(stems).isdisjoint(_blind_stems(_ids(experiment))):
        return None
    # The list may have been written where the samples were not on disk.
    positions = blind_names(experiment, by_content=False)
    if positions.keys().isdisjoint(stems) and content_is_at_hand(experiment):
        return blind_names(experiment, by_content=True)
    return positions


def _blind_stems(names: Sequence[str]) -> list[str]:
    return [match[1] for match in map(BLIND_NAME.fullmatch, names) if match]


def _by_blind_name(names: Sequence[str], positions: Mapping[str, int]) -> Array:
    matches = map(BLIND_NAME.fullmatch, names)
    return np.array([positions.get(match[1] if match else "", UNKNOWN) for match in matches])


def _by_id(names: Sequence[str], experiment: Experiment) -> Array:
    """Find names just as the dataset has them or, failing that, as another program spells them."""
    ids = _ids(experiment)
    places = {plain(name): position for position, name in enumerate(ids)}  # As cells are read.
    places |= dict(zip(ids, range(len(ids)), strict=True))
    exact = np.array([places.get(name, UNKNOWN) for name in names])
    if (unknown := exact == UNKNOWN).any():
        loose = matched(plain_ids(names), plain_ids(ids), f"'{experiment.name}'")
        # Whichever explains more of the file holds, so that an error names the odd one out.
        return loose if (loose == UNKNOWN).sum() < unknown.sum() else exact
    return exact


def _ids(experiment: Experiment) -> list[str]:
    return list(experiment.samples.column("id").tolist())


def _unknown(
    file: FileTrials, side: str, rows: Array, experiment: Experiment, blind: bool
) -> InputError:
    name, ids = file.columns[side].text(row := int(rows.argmax())), _ids(experiment)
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
        f"The {side} is unknown in {counted(int(rows.sum()), 'row')} of {len(rows):,}. {fix}"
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
        mated ^= _have_own_labels(rows.probes, rows.references, experiment)
        if (wrong := claimed != mated).any():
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
    if not len(own := np.concatenate(codes)):
        return np.zeros(len(probes), bool)
    return np.isin(codes_of(probes, references, count), own)
