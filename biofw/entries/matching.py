"""Find the row of a score file for each comparison that counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from biofw.api import Array, InputError, Trials
from biofw.entries.comparisons import codes_of, is_symmetric, tests_of, whole_block
from biofw.entries.score_rows import WITH_ITSELF, ScoreRows
from biofw.messages import counted, some
from biofw.results.experiment import Experiment
from biofw.trials.rules import in_their_places

ABSENT = -1
ROUNDING = 1e-5
"""By what share of a typical score a pair's may differ from its own the other way round."""
SAMPLED_ROWS = 10_000
SHOWN, KEPT = 3, 50
"""How many missing trials a message names, and how many an error keeps."""
FEW_CELLS = 10_000_000
"""Up to so many scores, the missing ones are counted however short the file is."""


@dataclass(frozen=True, eq=False)
class Matched:
    """A file's scores in the shape of each fold's trials, and how many of its rows do not count."""

    scores: Sequence[Array]
    ignored: int


class MissingTrialsError(InputError):
    """A file lacks some comparisons, and has no other fault.

    Attributes:
        pairs: (pairs, 2) the samples of the first few.
    """

    pairs: Array


def matched(rows: ScoreRows, experiment: Experiment) -> Matched:
    """Give every comparison that counts its score.

    Args:
        rows: The score file.
        experiment: The folds to be scored.

    Raises:
        InputError: If a comparison has no row, or two that disagree, or a row is no comparison.
    """
    tests, samples = tests_of(experiment), experiment.samples
    offered = [fold.test for fold in experiment.as_cut or experiment.folds]
    _check_length(rows, tests, experiment.name)
    rows = _the_right_way_round(rows, offered, len(samples))
    index = _Index(rows, len(samples))
    counting = [test.counted(samples) for test in tests]
    found = [
        index.claim(fold, *(_of(side, mask) for side in test.sides))
        for fold, (test, mask) in enumerate(zip(tests, counting, strict=True))
    ]
    ignored = rows.file.left_out.get(WITH_ITSELF, 0)
    if not is_symmetric(tests[0]):  # There, the other way round is another search.
        ignored += index.claim_spare(offered, either_way=False)
    if not index.claimed.all() or any((each == ABSENT).any() for each in found):
        # A blind list has a pair once, even if the protocol has it both ways round.
        free = ~index.claimed | (rows.blind_names is not None and is_symmetric(tests[0]))
        for fold, (test, mask) in enumerate(zip(tests, counting, strict=True)):
            index.turn_round(fold, found[fold], [_of(side, mask) for side in test.sides], free)
        ignored += index.claim_spare(offered, either_way=True)
    missing = _missing(rows, experiment, counting, found)
    if unknown := index.unknown(experiment.name):
        raise InputError(f"{unknown} {missing or ''}".strip())
    if missing:
        raise missing
    scores = _compact(index.scores)
    parts = zip(tests, counting, found, strict=True)
    return Matched([in_their_places(test, mask, scores[own]) for test, mask, own in parts], ignored)


class _Index:
    """A file's different comparisons, sorted, and which of them some trial has claimed."""

    def __init__(self, rows: ScoreRows, samples: int) -> None:
        self.file, self.samples = rows, samples
        codes = codes_of(rows.probes, rows.references, samples)
        if rows.folds is not None:
            codes += rows.folds * np.int64(samples**2)
        self.rows = np.argsort(codes).astype(np.int32)
        self.codes, self.scores = codes[self.rows], rows.scores[self.rows]
        if len(again := np.flatnonzero(self.codes[1:] == self.codes[:-1])):
            self._check_agreement(again, again + 1, 0)
            self.rows, self.codes, self.scores = (
                np.delete(column, again + 1) for column in (self.rows, self.codes, self.scores)
            )
        self.claimed = np.zeros(len(self.codes), bool)

    def claim(self, fold: int, probes: Array, references: Array) -> Array:
        """Return the entry of each of a fold's comparisons as it is written, or ABSENT."""
        found = self._find(fold, probes, references)
        self.claimed[found[found != ABSENT]] = True
        return found

    def turn_round(self, fold: int, found: Array, sides: Sequence[Array], free: Array) -> None:
        """Fill in `found` from those `free` entries that have a comparison the other way round."""
        turned = self._find(fold, sides[1], sides[0])
        usable = (turned != ABSENT) & free[turned]
        twice = usable & (found != ABSENT) & ~self.claimed[turned]
        self._check_agreement(found[twice], turned[twice], ROUNDING)
        self.claimed[turned[usable]] = True
        np.copyto(found, turned, where=usable & (found == ABSENT))

    def claim_spare(self, tests: Sequence[Trials], either_way: bool) -> int:
        """Claim and count the entries left that a blind list or a whole matrix would have."""
        left = np.flatnonzero(~self.claimed)
        rows = self.rows[left]
        probes, references = self.file.probes[rows], self.file.references[rows]
        spare = _are_within(tests, probes, references, self.samples) | (probes == references)
        if either_way:
            spare |= _are_within(tests, references, probes, self.samples)
        self.claimed[left[spare]] = True
        return int(spare.sum())

    def unknown(self, protocol: str) -> str:
        """Describe the rows that nothing has claimed, or return '' if there are none."""
        if not len(rows := self.rows[~self.claimed]):
            return ""
        return (
            f"{self.file.shown(int(rows.min()))} is no trial of '{protocol}' "
            f"({counted(len(rows), 'such row')}). Score the list that 'biofw trials' writes."
        )

    def _find(self, fold: int, probes: Array, references: Array) -> Array:
        wanted = codes_of(probes, references, self.samples)
        if self.file.folds is not None:
            wanted += fold * self.samples**2
        # A search in order stays in the processor's cache, and is many times faster.
        order = slice(None) if (wanted[1:] >= wanted[:-1]).all() else np.argsort(wanted)
        found = np.empty(len(wanted), np.int32)
        found[order] = np.searchsorted(self.codes[:-1], wanted[order])
        found[self.codes[found] != wanted] = ABSENT
        return found

    def _check_agreement(self, some_entries: Array, others: Array, slack: float) -> None:
        """Refuse two entries for one trial whose scores differ. Two failures agree."""
        one, other = self.scores[some_entries], self.scores[others]
        size = np.median(np.abs(np.append(one[np.isfinite(one)], 0))) if slack else 0
        differ = ~np.isclose(one, other, rtol=slack, atol=slack * float(size), equal_nan=True)
        if not differ.any():
            return
        rows = np.sort([self.rows[some_entries[differ]], self.rows[others[differ]]], axis=0)
        earlier, later = rows[:, rows[1].argmin()].tolist()
        by_fold = " To score it in each fold, add a column 'fold'." * (
            self.file.folds is None and not slack
        )
        raise InputError(
            f"{self.file.shown(later)} has the score {self.file.scores[later]}, and the same trial "
            f"has {self.file.scores[earlier]} in {self.file.file.where(earlier)} "
            f"({counted(int(differ.sum()), 'such row')}). Keep one.{by_fold}"
        )


def _of(side: Array, counting: Array) -> Array:
    """Return one side's sample for each comparison that counts."""
    return np.asarray(np.broadcast_to(side.astype(np.int32), counting.shape)[counting])


def _are_within(tests: Sequence[Trials], probes: Array, references: Array, samples: int) -> Array:
    """Tell which comparisons are listed pairs, or of some fold's probe with some fold's gallery."""
    block = whole_block(tests)
    within = np.isin(probes, block.probes) & np.isin(references, block.gallery)
    if len(probes) and len(pairs := np.concatenate([test.listed_pairs for test in tests])):
        listed = np.sort(codes_of(pairs[:, 0], pairs[:, 1], samples))
        codes = codes_of(probes, references, samples)
        within |= listed[np.searchsorted(listed[:-1], codes)] == codes
    return np.asarray(within)


def _the_right_way_round(rows: ScoreRows, tests: Sequence[Trials], samples: int) -> ScoreRows:
    """Exchange the two columns of a file that names the reference first, as Kaldi's do."""
    step = slice(None, None, max(len(rows.probes) // SAMPLED_ROWS, 1))
    probes, references = rows.probes[step], rows.references[step]
    as_written = _are_within(tests, probes, references, samples)
    if not as_written.all() and _are_within(tests, references, probes, samples).all():
        return rows.swapped()
    return rows


def _check_length(rows: ScoreRows, tests: Sequence[Trials], protocol: str) -> None:
    """Refuse a file that is far too short, without listing all that it lacks."""
    largest = max(tests, key=lambda test: math.prod(test.shape))
    if math.prod(largest.shape) > FEW_CELLS + 20 * len(rows.probes):
        raise InputError(
            f"{rows.file.name} has {counted(len(rows.probes), 'row')}, so nearly every trial is "
            f"missing: a fold of '{protocol}' has {' by '.join(map('{:,}'.format, largest.shape))} "
            "scores. Score the whole list that 'biofw trials' writes."
        )


def _missing(
    rows: ScoreRows, experiment: Experiment, counting: Sequence[Array], found: Sequence[Array]
) -> MissingTrialsError | None:
    """Return the error for the comparisons that have no row, if there are any."""
    if not (count := sum(int(np.count_nonzero(own == ABSENT)) for own in found)):
        return None
    cases = list[tuple[int, int, int]]()
    for number, (fold, mask, own) in enumerate(zip(experiment.folds, counting, found, strict=True)):
        if len(lacking := np.flatnonzero(own == ABSENT)[: KEPT - len(cases)]):
            probes, references = (_of(side, mask)[lacking].tolist() for side in fold.test.sides)
            cases += zip(probes, references, repeat(number + 1), strict=False)
    names = rows.blind_names or experiment.samples.column("id")
    examples = dict.fromkeys(
        f"{names[probe]!r} with {names[reference]!r}{f' in fold {fold}' * (rows.folds is not None)}"
        for probe, reference, fold in cases[:SHOWN]
    )
    error = MissingTrialsError(
        f"{rows.file.name} is missing {count:,} of the {sum(map(len, found)):,} trials: "
        f"{some(examples)}{f' and {count - SHOWN:,} more' * (count > SHOWN)}. Give each a row, "
        "with the score nan if the comparison failed."
    )
    error.pairs = np.array(cases)[:, :2]
    return error


def _compact(scores: Array) -> Array:
    """Return the scores as float32 if that changes none, as with a run's export."""
    with np.errstate(over="ignore", under="ignore"):
        single = scores.astype(np.float32)
    return single if np.array_equal(single, scores, equal_nan=True) else scores
