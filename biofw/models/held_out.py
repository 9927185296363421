"""Score subjects whom a method has not learned from, to see how it will do on new people."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from biofw.api import Array, InputError
from biofw.engine.folds.comparing import score_pairs_of
from biofw.engine.folds.fitting import Fitting
from biofw.engine.methods.pair_drawing import modalities_for
from biofw.numerics.pairs import draw_between, draw_pairs

FEWEST_SUBJECTS = 6
MOST_MATED = 5000
MOST_COPIES = 20
ENOUGH_PAIRS_OF_SUBJECTS = 1500


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Comparisons of training samples, each made by a method that had met neither subject."""

    scores: Array
    pairs: Array
    """(comparisons, 2) training rows."""
    subjects: Array
    """(comparisons, 2) numbers."""

    @property
    def mated(self) -> Array:
        return np.asarray(self.subjects[:, 0] == self.subjects[:, 1])


class TooFewSubjectsError(InputError):
    """The training set cannot show how often a stranger would match."""


def held_out_comparisons(fitting: Fitting, non_mated: int) -> HeldOut:
    """Return up to so many non-mated comparisons, and some mated ones.

    Copies of a method that learns are each fitted without some subjects, and compare those. Two
    subjects tell of only one kind of look-alike, however many samples they have. So a small set,
    on which a fit is quick, gets many copies.
    """
    subjects, method = fitting.task.training.subjects, fitting.task.method.build()
    assert subjects is not None
    if (count := len(np.unique(subjects))) < FEWEST_SUBJECTS:
        raise TooFewSubjectsError(
            f"a threshold needs {FEWEST_SUBJECTS} training subjects, and there are {count}"
        )
    rng = np.random.default_rng(fitting.task.training.reseeded("threshold").seed)
    draws = list(_subjects_to_hold_out(count, rng)) if method.learns else [np.arange(count)]
    modalities = modalities_for(method, fitting.training_rows)
    scores, pairs = [], []
    for chosen in draws:
        held = np.isin(subjects, chosen)
        rows = np.flatnonzero(held)
        theirs = None if modalities is None else modalities[rows]
        drawn = rows[_pairs_among(subjects[rows], theirs, math.ceil(non_mated / len(draws)), rng)]
        if not len(drawn):
            continue
        try:
            with fitting.copy(~held) as copy:
                scores.append(score_pairs_of(copy, fitting.training_rows, drawn, rng))
        except InputError as error:
            # If the method fails on the whole training set too, its own fit will say so.
            why = str(error).rstrip(".")
            raise TooFewSubjectsError(f"with some subjects held out, {why}") from error
        pairs.append(drawn)
    if not pairs:
        raise TooFewSubjectsError("the training subjects give no pairs to compare")
    every = np.vstack(pairs)
    first = np.unique(np.sort(every, axis=1), axis=0, return_index=True)[1]
    return HeldOut(np.concatenate(scores)[first], every[first], subjects[every[first]])


def _subjects_to_hold_out(count: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield a fifth of the subjects at a time, or a third of few, until enough have met."""
    size = max(math.ceil(count / 5), min(count // 3, 5))
    met = np.zeros(0, int)
    for _ in range(MOST_COPIES):
        yield (chosen := np.sort(rng.permutation(count)[:size]))
        if math.comb(size, 2) >= ENOUGH_PAIRS_OF_SUBJECTS:
            return
        first, second = np.triu_indices(size, 1)
        met = np.union1d(met, chosen[first] * count + chosen[second])
        if len(met) >= min(ENOUGH_PAIRS_OF_SUBJECTS, math.comb(count, 2)):
            return


def _pairs_among(
    subjects: Array, modalities: Array | None, non_mated: int, rng: np.random.Generator
) -> Array:
    """Draw mated and non-mated pairs, across modalities for a method that matches across them."""
    state = np.random.RandomState(rng.integers(2**32))

    def draw(labels: Array, count: int) -> Array:
        """Draw pairs that share a label."""
        if modalities is None:
            return draw_pairs(labels, count, 0, state)[0]
        return draw_between(labels, modalities, count, 0, state)

    any_two = draw(np.zeros_like(subjects), non_mated)
    strangers = any_two[subjects[any_two[:, 0]] != subjects[any_two[:, 1]]]
    return np.vstack([draw(subjects, MOST_MATED), strangers]).astype(int)
