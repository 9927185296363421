"""Which comparisons a list has: those that count or, in a blind list, as many as hide the labels.

A comparison is held as one number, its *code*: `probe * samples + reference`.
"""

import math
from collections.abc import Sequence

import numpy as np

from biofw.api import Array, Block, InputError, Rule, Trials
from biofw.results.experiment import Experiment
from biofw.trials.rules import AcrossModalities, EachPairOnce

MOST_CELLS = 100_000_000
"""The size of the largest matrices of scores, over all folds, that a list may stand for."""
_BLIND_TO_SUBJECTS = (EachPairOnce(), AcrossModalities())
"""The rules that leave comparisons out whoever is in them. Any other may leave out only mates."""


def tests_of(experiment: Experiment) -> list[Trials]:
    """Return each fold's trials, unless they compare nothing or are too many to list."""
    tests = [fold.test for fold in experiment.folds]
    if not all(test.compares for test in tests):
        raise InputError(f"'{experiment.name}' locates landmarks, so it has no trials to score.")
    _check_size(tests, experiment.name)
    return tests


def tested_samples(tests: Sequence[Trials]) -> Array:
    """Return the positions of the samples in any of the trials, once and in order."""
    return np.unique(np.concatenate([test.samples for test in tests]))


def is_symmetric(test: Trials) -> bool:
    """Tell whether two samples are one trial whichever is named first. In a search they are not."""
    return not len(test.enrolled) or test.rule == EachPairOnce()


def codes_of(first: Array, second: Array, samples: int) -> Array:
    """Return the codes of comparisons, given two sides that broadcast and the number of samples."""
    return np.asarray(first.astype(np.int64) * samples + second)


def plain_comparisons(experiment: Experiment) -> list[Array]:
    """Return the codes of the comparisons that count, each once and in the protocol's order.

    There is one array for all folds, unless a method could learn to give one comparison another
    score in each. Then there is an array for each fold.
    """
    samples = experiment.samples
    by_fold = [
        _once_each(codes_of(*test.sides, len(samples))[test.counted(samples)])
        for test in tests_of(experiment)
    ]
    if len(by_fold) == 1:
        return by_fold
    together = _once_each(np.concatenate(by_fold))
    recur = len(together) < sum(map(len, by_fold))
    return by_fold if recur and any(len(fold.train) for fold in experiment.folds) else [together]


def blind_comparisons(experiment: Experiment, ranks: Array) -> Array:
    """Return the sorted codes of a blind list, in which the samples are numbered by `ranks`.

    Args:
        experiment: The samples and their folds.
        ranks: (samples,) the place of each sample's blind name in the alphabet.
    """
    samples, tests = experiment.samples, tests_of(experiment)
    with_itself = any((np.equal(*test.sides) & test.counted(samples)).any() for test in tests)
    if all(len(test.enrolled) for test in tests) and _share_samples(tests):
        # A probe's mate is the one reference that is in every fold that the probe is in.
        tests = [whole_block(tests)]
        _check_size(tests, experiment.name)
    codes = []
    for test in tests:
        first, second = (ranks[side] for side in test.sides)
        listed = test.counted(samples) if test.rule in _BLIND_TO_SUBJECTS else np.array(True)
        listed = listed & ((first != second) | with_itself)
        if is_symmetric(test) and np.isin(first, second).any():
            # The dataset's order often decides which comes first, and mates are close in it.
            first, second = np.minimum(first, second), np.maximum(first, second)
        codes.append(codes_of(first, second, len(samples))[listed])
    every = np.sort(np.concatenate(codes))
    return np.asarray(every[np.r_[True, every[1:] != every[:-1]]])


def whole_block(tests: Sequence[Trials]) -> Block:
    """Return the block of every fold's probes against every fold's gallery."""
    probes = np.unique(np.concatenate([test.probes for test in tests]))
    gallery = np.unique(np.concatenate([test.enrolled for test in tests]))
    # Which of two samples comes first in a fold may not hold in the whole.
    rule = tests[0].rule if tests[0].rule != EachPairOnce() else Rule()
    return Block(probes, gallery, rule=rule)


def _share_samples(tests: Sequence[Trials]) -> bool:
    return len(tested_samples(tests)) < sum(len(test.samples) for test in tests)


def _once_each(codes: Array) -> Array:
    if (codes[1:] > codes[:-1]).all():  # As most blocks are, which then need no sorting.
        return codes
    return np.asarray(codes[np.sort(np.unique(codes, return_index=True)[1])])


def _check_size(tests: Sequence[Trials], name: str) -> None:
    if (cells := sum(math.prod(test.shape) for test in tests)) > MOST_CELLS:
        raise InputError(
            f"'{name}' has {cells:,} scores of a probe against a reference, and a list may stand "
            f"for {MOST_CELLS:,}. Test fewer samples, or take entries as embeddings, with "
            "'biofw run --features FILE'."
        )
