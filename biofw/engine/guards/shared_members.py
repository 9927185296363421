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
    templates, by_ids = experiment.templates, content is None
    content = np.arange(len(experiment.samples)) if content is None else content
    if np.bincount(content[experiment.members.items]).max() == 1:
        return experiment
    subjects, ids = templates.samples.codes("subject"), templates.samples.column("id")
    tests, lost = [], list[str]()
    for test in experiment.tests:
        if len(test.enrolled):
            for probe, enrolled in ids[sharing_comparisons(experiment, content, test)[:1]]:
                raise InputError(
                    f"the templates '{probe}' and '{enrolled}' are compared, and have a sample in "
                    "common. Take it out of one of the two."
                )
        elif len(sharing := _sharing(experiment, content, test)):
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
    if by_ids:
        cut = [replace(fold, test=test) for fold, test in zip(templates.folds, tests, strict=True)]
        clean: Experiment = replace(
            experiment, folds=folds, templates=replace(templates, folds=cut)
        )
    else:
        clean = experiment.cleaned(folds)
    return clean.noting({"mated_pairs_that_share_a_sample_left_out": DataFinding.of(lost)})


def share_content(experiment: Experiment, content: Array, pairs: Array) -> Array:
    """Tell which of some mated (pairs, 2) have the same `content` on both sides.

    Of two templates, one member of each will do.
    """
    if not isinstance(experiment, MemberExperiment):
        return np.asarray(np.equal(*content[pairs].T))
    holds = _holdings(experiment, content)
    return np.asarray(holds[pairs[:, 0]].multiply(holds[pairs[:, 1]]).sum(axis=1) > 0)


def sharing_comparisons(experiment: MemberExperiment, content: Array, test: Trials) -> Array:
    """Return the (pairs, 2) mated templates that a test compares, and that share some `content`."""
    if not len(test.enrolled):
        return test.of_probes(_sharing(experiment, content, test)).listed_pairs
    holds = _holdings(experiment, content)
    rows, columns = (holds[test.probes] @ holds[test.enrolled].T).nonzero()
    pairs = Pairs(test.probes[rows], test.enrolled[columns], rule=test.rule)
    counted = pairs.counted(experiment.templates.samples) & np.not_equal(*pairs.sides)
    return np.asarray(pairs.listed_pairs[counted])


def _sharing(experiment: MemberExperiment, content: Array, pairs: Trials) -> Array:
    """Return the numbers of the mated pairs that have content in common."""
    mated = np.flatnonzero(pairs.mated(experiment.templates.samples.codes("subject")))
    return np.asarray(
        mated[share_content(experiment, content, pairs.of_probes(mated).listed_pairs)]
    )


def _holdings(experiment: MemberExperiment, content: Array) -> Any:
    """Return a sparse matrix of the templates against each subject's own distinct content."""
    from scipy.sparse import csr_array

    members, subjects = experiment.members, experiment.templates.samples.codes("subject")
    held = content[members.items] * (subjects.max() + 1) + subjects[members.templates]
    columns = np.unique(held, return_inverse=True)[1]
    return csr_array((np.ones(len(held)), (members.templates, columns)))
