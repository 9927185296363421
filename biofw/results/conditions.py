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
        for outcome in outcomes:
            whole = protocol.evaluate(samples, outcome)
            metrics = with_accuracy_checked(protocol, samples, outcome, whole.metrics)
            for condition, members in conditions.items():
                if (kept := members[outcome.fold.test.probes]).any():
                    part = _with_probes(outcome, kept)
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
