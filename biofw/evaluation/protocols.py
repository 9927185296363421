"""Evaluate a method's outcomes under a protocol: by the plugins that it lists, or its own code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from biofw.api import Array, Evaluation, Outcome, Protocol, Sample
from biofw.components.calls import blaming
from biofw.evaluation.conditions import conditions_of, is_a_group
from biofw.evaluation.folds import ScoredFolds
from biofw.evaluation.measuring import Wanted, measures_of
from biofw.evaluation.names import known_metric
from biofw.evaluation.own_figures import with_a_stand_in, with_balance_checked, with_directions
from biofw.numerics.samples import Samples
from biofw.trials.scored_folds import ScoredFold, scored_fold


class ProtocolFolds(ScoredFolds[ScoredFold]):
    """One method's outcomes on a protocol's folds.

    Args:
        protocol: The protocol.
        samples: All samples of the experiment.
        outcomes: What the method gave on each fold.
        by: Labels of the probes, for each value of which to give the figures too.
        extra: The names of metrics to give beside the protocol's.
        drop_failures: Whether to leave out what was never compared.
    """

    def __init__(
        self,
        protocol: Protocol,
        samples: Samples,
        outcomes: Sequence[Outcome],
        by: Sequence[str] = (),
        extra: Sequence[str] = (),
        drop_failures: bool = False,
    ) -> None:
        self._protocol, self._members = protocol, conditions_of(samples, by)
        with blaming(protocol):
            self._folds = [scored_fold(protocol, samples, outcome) for outcome in outcomes]
        if drop_failures:
            self._folds = [fold.without_failures() for fold in self._folds]
        self._groups = {name for name, mask in self._members.items() if self._is_a_group(mask)}
        self._has_own_code, self._extra = _has_own_code(protocol), extra
        listed = [] if self._has_own_code else _listed(protocol)
        self.wanted = [*listed, *map(Wanted, extra)]
        self.first = [*protocol.metrics, *extra]

    def folds(self) -> Iterator[ScoredFold]:
        # Copies, so that the views of one fold are let go before the next is read.
        return map(replace, self._folds)

    def conditions(self, fold: ScoredFold) -> Iterator[tuple[str, ScoredFold]]:
        for name, members in self._members.items():
            if (kept := members[fold.test.probes]).any():
                part = fold.of_probes(kept)
                if name in self._groups:
                    part = part.of_gallery(members[fold.test.enrolled])
                yield name, part

    def own_figures(self, scored: ScoredFold) -> Evaluation:
        protocol = self._protocol
        with blaming(protocol):
            if not self._has_own_code:
                return Evaluation({}, protocol.counts_of(scored))
            own = protocol.evaluate(scored.samples, scored.outcome)
            return replace(own, metrics=with_balance_checked(protocol, scored, own.metrics))

    def finished(self, evaluations: list[Evaluation]) -> list[Evaluation]:
        with blaming(self._protocol):
            evaluations = with_a_stand_in(evaluations, self._folds, self._extra)
            return with_directions(evaluations, self._protocol, self._folds[0])

    def _is_a_group(self, members: Array) -> bool:
        """Tell whether a condition keeps only the pairs within it. See `is_a_group`."""
        within = across = non_mated = 0
        for fold in self._folds:
            if not (fold.rules.both_sides and len(fold.test.enrolled)):
                return False
            subjects = fold.samples.codes("subject")[fold.test.probes]
            inside = np.bincount(subjects, members[fold.test.probes])
            within += int(inside @ (inside - 1)) // 2
            across += int(inside @ (np.bincount(subjects) - inside))
            non_mated += int(inside @ (inside.sum() - inside)) // 2
        return is_a_group(within, across, non_mated)


def evaluated_by_plugins(
    protocol: Protocol, samples: Sequence[Sample], outcome: Outcome
) -> Evaluation:
    """Return what `Protocol.evaluate` does by default."""
    scored = scored_fold(protocol, samples, outcome)
    return Evaluation(measures_of(scored, _listed(protocol)), protocol.counts_of(scored))


def _has_own_code(protocol: Protocol) -> bool:
    return type(protocol).evaluate is not Protocol.evaluate


def _listed(protocol: Protocol) -> list[Wanted]:
    """A protocol that extends the default `evaluate` also lists names that no plugin has."""
    return [
        Wanted(name, if_it_applies=True)
        for name in protocol.metrics
        if known_metric(name) or not _has_own_code(protocol)
    ]
