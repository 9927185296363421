"""Keep a sample from being compared with itself by way of two templates that both have it."""

from dataclasses import replace
from typing import Any

import numpy as np

from biofw.api import Array, InputError, Pairs, Trials
from biofw.data.findings import DataFinding
from biofw.results.experiment import Experiment
from biofw.results.member_experiment import MemberExperiment


def without_shared_members(experiment: Experiment, content: Array | None = None) -> Experiment:
    """Leave out, and count, the mated pairs of templates that have a member in common.

    A non-mated pair stays, since it can only count against a method.

    Args:
        experiment: It is returned itself if it is clean, or has no templates.
        content: (samples,) integers that are equal for equal content. By default, only ids are
            compared, and the folds as cut change too.

    Raises:
        InputError: If such templates meet in a search, from which no one comparison can be taken.
    """
    if not isinstance(experiment, MemberExperiment):
        return experiment
    members, templates = experiment.members, experiment.templates
    held = members.items if content is None else content[members.items]
    if np.bincount(held).max() == 1:
        return experiment
    from scipy.sparse import csr_array

    subjects, ids = templates.samples.codes("subject"), templates.samples.column("id")
    held = np.unique(held * (subjects.max() + 1) + subjects[members.templates], return_inverse=True)
    holds = csr_array((np.ones(len(members.items)), (members.templates, held[1])))
    tests, lost = [], []
    for test in experiment.tests:
        if len(test.enrolled):
            _check_search(test, holds, experiment)
        elif len(sharing := _sharing(test, holds, subjects)):
            lost += map(" with ".join, ids[test.of_probes(sharing).listed_pairs].tolist())
            test = test.of_probes(np.delete(np.arange(len(test.probes)), sharing))
            if not test.mated(subjects).any():
                raise InputError(
                    f"the templates of every mated pair of a fold share a sample, as in {lost[-1]}."
                    " Give each side samples of its own."
                )
        tests.append(test)
    if not lost:
        return experiment
    folds = experiment.with_tests(tests)
    if content is None:
        cut = [replace(fold, test=test) for fold, test in zip(templates.folds, tests, strict=True)]
        clean: Experiment = replace(
            experiment, folds=folds, templates=replace(templates, folds=cut)
        )
    else:
        clean = experiment.cleaned(folds)
    return clean.noting({"mated_pairs_that_share_a_sample_left_out": DataFinding.of(lost)})


def _sharing(pairs: Trials, holds: Any, subjects: Array) -> Array:
    """Return the numbers of the mated pairs whose rows of (templates, content) `holds` overlap."""
    mated = np.flatnonzero(pairs.mated(subjects))
    first, second = (holds[side[mated]] for side in pairs.sides)
    return np.asarray(mated[first.multiply(second).sum(axis=1) > 0])


def _check_search(block: Trials, holds: Any, experiment: MemberExperiment) -> None:
    rows, columns = (holds[block.probes] @ holds[block.enrolled].T).nonzero()
    pairs, samples = (
        Pairs(block.probes[rows], block.enrolled[columns]),
        experiment.templates.samples,
    )
    counted = replace(pairs, rule=block.rule).counted(samples) & np.not_equal(*pairs.sides)
    for probe, enrolled in samples.column("id")[pairs.listed_pairs[counted][:1]]:
        raise InputError(
            f"the templates '{probe}' and '{enrolled}' are compared, and have a sample in common. "
            "Take it out of one of the two."
        )
