"""Check the folds against the decoded pictures, and count the copies that cross from part to part.

Identical pictures are taken out or refused, as identical files are. A resized or recompressed copy
is a judgement, which may be wrong, so it changes no fold and no fingerprint: it is counted.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from biofw.api import Array, Fold, Protocol
from biofw.data.findings import DataFinding
from biofw.engine.guards.leaks import searches_for_itself, unseen, views_of
from biofw.engine.guards.repeats import without_repeats
from biofw.engine.guards.shared_members import sharing_comparisons
from biofw.results.experiment import Experiment
from biofw.results.member_experiment import MemberExperiment


def with_pictures_checked(
    experiment: Experiment, protocol: Protocol, content: Array, groups: Array
) -> Experiment:
    """Return the experiment without identical pictures where they matter, and its copies counted.

    Args:
        experiment: Its samples, in their order, are those of the two arrays.
        protocol: Its rules say which samples training must not meet.
        content: (samples,) integers that are equal for identical pictures.
        groups: (samples,) integers that are equal for a picture and its copies.

    Raises:
        InputError: If a probe's picture is enrolled, or most of training is the test's.
    """
    experiment = without_repeats(experiment, content, protocol)
    if len(np.unique(groups)) == len(groups):
        return experiment
    ids, views = experiment.samples.column("id"), views_of(experiment.samples, protocol)
    subjects = experiment.samples.codes("subject")
    cases: dict[str, dict[object, str]] = defaultdict(dict)
    if isinstance(experiment, MemberExperiment):
        views = subjects  # The frames of one template are not compared with each other.
        names = experiment.templates.samples.column("id")
        for test in experiment.tests:
            for pair in names[sharing_comparisons(experiment, groups, test)].tolist():
                cases["mated_templates_with_copies"].setdefault(frozenset(pair), " and ".join(pair))
    for fold in experiment.folds:
        for name, sample, copy in _crossing(fold, protocol, groups, subjects, views):
            # What recurs in several folds counts once: a sample, or a pair in either order.
            case = frozenset((sample, copy)) if name.endswith("pairs_of_copies") else sample
            cases[name].setdefault(case, f"{ids[sample]} and {ids[copy]}")
    return experiment.noting(
        {name: DataFinding.of([*examples.values()]) for name, examples in cases.items()}
    )


def _crossing(
    fold: Fold, protocol: Protocol, groups: Array, subjects: Array, views: Array
) -> Iterator[tuple[str, int, int]]:
    """Yield the name of a count, a test sample that it counts, and that sample's copy."""
    train, test = fold.train.astype(int), fold.test
    trained = np.full(len(groups), -1)
    trained[groups[train]] = train
    hidden = unseen(fold, protocol)
    for sample in hidden[trained[groups[hidden]] >= 0].tolist():
        yield "test_samples_with_a_copy_in_training", sample, trained[groups[sample]]
    for probe, enrolled in searches_for_itself(test, groups, views):
        yield "probes_with_a_copy_in_the_gallery", probe, enrolled
    if not len(pairs := test.listed_pairs):
        return
    copies = test.of_probes(np.flatnonzero(groups[pairs[:, 0]] == groups[pairs[:, 1]]))
    for pair, mated in zip(copies.listed_pairs.tolist(), copies.mated(subjects), strict=True):
        yield f"{'mated' if mated else 'non_mated'}_test_pairs_of_copies", pair[0], pair[1]
