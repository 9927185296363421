"""Figures for part of the trials, through any protocol's own `evaluate`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from biofw.api import Array, Block, Evaluation, InputError, Outcome, Protocol
from biofw.components.calls import blaming
from biofw.messages import nearest
from biofw.metrics import at_whole_thresholds
from biofw.metrics.tally import SearchTally, Tally
from biofw.metrics.targets import for_a_condition
from biofw.results.experiment import Experiment
from biofw.results.ranking_metric import with_a_stand_in, with_accuracy_checked, with_directions

MAX_CONDITIONS = 200
_CROSSED = re.compile(r"probe=(.+),gallery=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Crossed:
    """The figures that a protocol names as in `rank1/probe=sketch,gallery=photo`."""

    names: Mapping[tuple[str, str], str]
    """The whole name for each gallery and probe."""

    @classmethod
    def among(cls, names: Iterable[str]) -> "Crossed":
        matches = ((_CROSSED.fullmatch(name.partition("/")[2]), name) for name in names)
        return cls({(match[2], match[1]): name for match, name in matches if match})

    @property
    def probes(self) -> list[str]:
        return sorted({probe for _, probe in self.names}, key=_natural)

    @property
    def rows(self) -> dict[str, list[str]]:
        """For each gallery, the name under each of `probes`, or '' where there is no figure."""
        return {
            gallery: [self.names.get((gallery, probe), "") for probe in self.probes]
            for gallery in sorted({gallery for gallery, _ in self.names}, key=_natural)
        }


def evaluated(
    protocol: Protocol, experiment: Experiment, outcomes: Sequence[Outcome], by: Sequence[str] = ()
) -> list[Evaluation]:
    """Evaluate each fold, whole and then for the probes in each condition of the `by` labels."""
    samples, conditions = experiment.samples, conditions_of(experiment, by)
    evaluations = []
    with blaming(protocol):
        groups = _groups_among(conditions, protocol, experiment, outcomes)
        for outcome in outcomes:
            whole = protocol.evaluate(samples, outcome)
            metrics = with_accuracy_checked(protocol, samples, outcome, whole.metrics)
            for condition, members in conditions.items():
                if (kept := members[outcome.fold.test.probes]).any():
                    part = _with_probes(outcome, kept)
                    if condition in groups:
                        part = _with_gallery(part, members)
                    own = protocol.evaluate(samples, part).metrics
                    own = with_accuracy_checked(protocol, samples, part, own)
                    metrics |= {
                        f"{name}/{condition}": for_a_condition(name, measure)
                        for name, measure in own.items()
                        if "/" not in name
                    }
            evaluations.append(replace(whole, metrics=at_whole_thresholds(metrics)))
        evaluations = with_a_stand_in(evaluations, samples, outcomes)
        return with_directions(evaluations, protocol, samples, outcomes[0])


def is_a_group(mated_within: int, mated_across: int, non_mated_within: int) -> bool:
    """Tell whether a condition describes people, as a sex does, more than their captures.

    All against all, a condition has the pairs with either sample in it. But a group's mated pairs
    lie within it, so its non-mated ones must too: the easy ones across groups would hide its false
    matches. A majority decides, so that a few mislabelled samples do not.

    Args:
        mated_within: How many mated pairs have both samples in the condition, over all folds.
        mated_across: How many have only one.
        non_mated_within: How many non-mated pairs have both. One person alone is no group.
    """
    return mated_within > mated_across and non_mated_within > 0


def _groups_among(
    conditions: Mapping[str, Array],
    protocol: Protocol,
    experiment: Experiment,
    outcomes: Sequence[Outcome],
) -> set[str]:
    """Name the conditions that keep only the pairs within them. See `is_a_group`."""
    tests = [outcome.fold.test for outcome in outcomes]
    if not conditions or not all(
        isinstance(test, Block) and protocol.figure_rules(test).both_sides for test in tests
    ):
        return set()
    subjects, groups = experiment.samples.codes("subject"), set()
    for condition, members in conditions.items():
        within = across = non_mated = 0
        for test in tests:
            theirs = subjects[test.probes]
            inside = np.bincount(theirs, members[test.probes])
            within += int(inside @ (inside - 1)) // 2
            across += int(inside @ (np.bincount(theirs) - inside))
            non_mated += int(inside @ (inside.sum() - inside)) // 2
        if is_a_group(within, across, non_mated):
            groups.add(condition)
    return groups


def conditions_of(experiment: Experiment, by: Sequence[str]) -> dict[str, Array]:
    """Return which samples are in each condition."""
    for name in by:
        if name not in (known := experiment.labels):
            raise InputError(f"the samples have no label '{name}'. {nearest(name, known)}")
    coded = {name: experiment.samples.coded(name) for name in by}
    names = condition_names({name: values for name, (values, _) in coded.items()})
    return {
        condition: coded[name][1] == coded[name][0].index(value)
        for (name, value), condition in names.items()
    }


def condition_names(values: Mapping[str, Iterable[str]]) -> dict[tuple[str, str], str]:
    """Name each value of each label, in natural order: `frontal`, `pan30`, or `light=even`."""
    names = {
        (label, value): value if value[:1].isalpha() else label + (value or "=")
        for label, its_values in values.items()
        for value in sorted(its_values, key=_natural)
    }
    if len(names) > MAX_CONDITIONS:
        raise InputError(
            f"{' and '.join(values)} would give {len(names):,} conditions, "
            f"and the limit is {MAX_CONDITIONS}."
        )
    uses = Counter(names.values())
    return {entry: name if uses[name] == 1 else "=".join(entry) for entry, name in names.items()}


def without_failures(outcome: Outcome, experiment: Experiment) -> Outcome:
    """Leave out the pairs, or the probes and gallery samples, of which no comparison was made."""
    if isinstance(outcome.scores, Tally):
        if outcome.scores.failed:
            raise InputError(f"the result {not_whole('to drop the failures')}")
        return outcome
    done = ~np.isnan(outcome.scores)
    kept = np.asarray(done.reshape(len(done), -1).any(axis=1))
    if len((test := outcome.fold.test).enrolled):
        columns, subjects = done.any(axis=0), experiment.samples.codes("subject")
        # A probe whose subject is no longer enrolled would pass for a stranger.
        lost = np.setdiff1d(subjects[test.enrolled], subjects[test.enrolled[columns]])
        kept &= ~np.isin(subjects[test.probes], lost)
        fold = replace(
            outcome.fold, test=Block(test.probes, test.enrolled[columns], rule=test.rule)
        )
        outcome = Outcome(fold, outcome.scores[:, columns], outcome.threshold)
    return _with_probes(outcome, kept)


def _with_probes(outcome: Outcome, kept: Array) -> Outcome:
    fold = replace(outcome.fold, test=outcome.fold.test.of_probes(kept))
    scores = outcome.scores
    scores = scores.of_probes(kept) if isinstance(scores, SearchTally) else scores[kept]
    return Outcome(fold, scores, outcome.threshold)


def _with_gallery(outcome: Outcome, members: Array) -> Outcome:
    test, scores = outcome.fold.test, outcome.scores
    assert isinstance(test, Block) and not isinstance(scores, Tally)
    kept = members[test.gallery]
    fold = replace(outcome.fold, test=Block(test.probes, test.gallery[kept]))
    return Outcome(fold, scores[:, kept], outcome.threshold)


def not_whole(purpose: str) -> str:
    return (
        f"keeps a tally of its scores, and every score is needed {purpose}. "
        "Run it with a higher --max-scores, and --memory to match."
    )


def _natural(value: str) -> list[tuple[float, str]]:
    parts = re.findall(r"(^-?[0-9]+(?:\.[0-9]+)?|[0-9]+)|([^0-9]+)", value)
    return [(float(number) if number else np.inf, word) for number, word in parts] + [
        (-np.inf, value)
    ]
