"""A fold's training set as templates, for a method or a protocol that learns from whole ones."""

from dataclasses import dataclass

import numpy as np

from biofw.api import Array, Members, Training
from biofw.engine.folds.layout import Layout
from biofw.results.member_experiment import MemberExperiment
from biofw.trials.of_templates import in_order


@dataclass(frozen=True, eq=False)
class TrainingTemplates:
    """The templates that a fold trains on, in the order of their members.

    Args:
        members: The positions in the layout of each one's members.
        training: The labels, with a row for each template.
    """

    members: Members
    training: Training

    @classmethod
    def of(cls, experiment: MemberExperiment, layout: Layout, number: int) -> "TrainingTemplates":
        """Take the training templates of a fold, counted from 0, as the guards have left it."""
        cut = experiment.templates.folds[number]
        numbers = np.unique(cut.train).astype(int)
        members = _each_sample_once(experiment, numbers, experiment.folds[number].train)
        numbers, members = numbers[members.sizes > 0], members[members.sizes > 0]
        members = in_order(members.holding(layout.position[members.items]))
        # No two templates share a sample, so each one's first member can stand for it.
        firsts = np.full(len(experiment.members), -1)
        firsts[numbers] = members.items[members.starts]
        train = firsts[cut.train.astype(int)]
        pairs = None if cut.train_pairs is None else firsts[cut.train_pairs]
        training = layout.labels(
            train[train >= 0],
            None if pairs is None else pairs[(pairs >= 0).all(axis=1)],
            None if cut.groups is None else cut.groups[train >= 0],
            number,
        )
        return cls(members[np.argsort(firsts[numbers])], training)


def _each_sample_once(experiment: MemberExperiment, numbers: Array, allowed: Array) -> Members:
    """Return some templates with only the allowed samples, each in the first that has it.

    A sample in two templates would be compared with itself, and its method would seem perfect.
    """
    members = experiment.members[numbers]
    subjects = experiment.templates.samples.column("subject")[numbers][members.templates]
    is_own = subjects == experiment.samples.column("subject")[members.items]
    usable = np.flatnonzero(is_own & np.isin(members.items, allowed))
    firsts = np.unique(members.items[usable], return_index=True)[1]
    return members.of_items(np.sort(usable[firsts]))
