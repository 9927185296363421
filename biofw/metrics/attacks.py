"""The figures of presentation attacks, after ISO/IEC 30107-3. A score that matches is accepted."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from biofw.api import Array
from biofw.metrics.inference.measure import FEWEST_SUBJECTS, Measure, mean_of, summarise
from biofw.metrics.inference.subjects import Subjects
from biofw.metrics.inference.uncertainty import LEVEL, Evidence
from biofw.metrics.inference.worst import worst_of
from biofw.metrics.pair_figures import ScoredPairs
from biofw.metrics.targets import FEWEST_FALSE_MATCHES, AtTarget, ListedErrors, influence_on_mean
from biofw.metrics.verification import allowed_errors, matches

OF_SPECIES = "species="
"""What comes before a species in the name of a figure's part."""
FEWEST_ERRORS = 50
"""With fewer, the least cost owes too much to the choice of its threshold to have an interval."""
MISSED_LAMBS = 0.75
"""The part of the most often matched subject's pull that joins a threshold's error."""


def accepted_if_failed(scores: Array, hostile: Array | bool = True) -> Array:
    """Give the `hostile` trials that failed the highest score, so that giving up never pays."""
    return np.where(np.isnan(scores) & hostile, np.inf, scores)


@dataclass(frozen=True, eq=False)
class Attacks:
    """Presentation attacks, and the other trials that the same system scored.

    Args:
        scores: (attacks,) scores, of which a failure's is infinite: see `accepted_if_failed`.
        subjects: The subjects of each attack, numbered as those of `others` are.
        species: (attacks,) positions in `names`.
        names: The species, or only '' where they are not told apart.
        others: A detector's bona fide samples, as mated trials, or a verifier's comparisons.
        of_detector: Whether the system is a detector.

    >>> bona_fide = ScoredPairs(np.array([0.9, 0.4]), np.ones(2, bool), Subjects.unknown(2))
    >>> scores, species = np.array([0.1, 0.2, 0.3, 0.6]), np.array([0, 0, 1, 1])
    >>> attacks = Attacks(scores, Subjects.unknown(4), species, ["mask", "print"], bona_fide, True)
    >>> attacks.apcer(0.5).value, attacks.bpcer(0.5).value, attacks.bpcer_at(0.25).value
    (0.5, 0.5, 0.5)
    """

    scores: Array
    subjects: Subjects
    species: Array
    names: Sequence[str]
    others: ScoredPairs
    of_detector: bool

    @cached_property
    def by_species(self) -> Mapping[str, "Attacks"]:
        """The attacks of each species that has any."""
        masks = {name: self.species == code for code, name in enumerate(self.names)}
        return {
            name: replace(
                self,
                scores=self.scores[rows],
                subjects=self.subjects[rows],
                species=self.species[rows],
            )
            for name, rows in masks.items()
            if rows.any()
        }

    @cached_property
    def against_mated(self) -> ScoredPairs:
        """The bona fide or mated trials, with the attacks in the place of non-mated ones."""
        own = self.others.mated
        scores = np.concatenate([self.others.scores[own], self.scores])
        subjects = Subjects.joined([self.others.mated_subjects, self.subjects])
        return ScoredPairs(scores, np.arange(len(scores)) < own.sum(), subjects)

    def accepted(self, threshold: float) -> Measure:
        """Return the share of all attacks that a threshold accepts, with each species' as parts."""
        return self._with_species(lambda attacks: attacks._accepted(threshold))

    def apcer(self, threshold: float) -> Measure:
        """Return the share of attacks accepted in the worst species, with each as a part."""
        rates = {name: each._accepted(threshold) for name, each in self.by_species.items()}
        worst = worst_of(rates)
        if len(rates) > 1 and worst.evidence:
            # Two methods may have different worst species, and their test needs the same trials.
            name = max(rates, key=lambda name: rates[name].value or 0)
            evidence = self._spread_over_all(worst.evidence(), self.names.index(name))
            worst = replace(worst, evidence=lambda: evidence)
        return replace(worst, parts=_parts(rates))

    def bpcer(self, threshold: float) -> Measure:
        """Return the share of bona fide samples that a threshold rejects, failures included."""
        return _share(self.others.misses(threshold), self.others.mated_subjects, threshold)

    def bpcer_at(self, apcer: float) -> Measure:
        """Return the lowest BPCER at which no species passes a target.

        Each part is the BPCER that one species alone would cost.
        """
        if not allowed_errors(apcer, count := len(self.scores)):
            return Measure(
                None, f"it needs {math.ceil(1 / apcer):,} attacks, and there are {count:,}"
            )
        rates = {name: each._bpcer_at(apcer) for name, each in self.by_species.items()}
        if (first := next(iter(rates.values()))).value is None:
            return first
        # Of equal rates, only that of the highest threshold holds every species. NaN is highest.
        order = np.argsort([rate.details["threshold"] for rate in rates.values()], kind="stable")
        strictest_first = [list(rates.items())[place] for place in order[::-1]]
        return replace(worst_of(dict(strictest_first)), parts=_parts(rates))

    def iapar_at(self, fmr: float) -> Measure:
        """Return the share of attacks accepted at the threshold of `fnmr@fmr`."""
        target = AtTarget(self.others, fmr, counts_hits=True)

        def share(attacks: Attacks) -> Measure:
            as_mated = ListedErrors(
                attacks.scores, np.ones(len(attacks.scores), bool), attacks.subjects
            )
            found = replace(target.measure(as_mated), at_target=None, beside=None)
            return _bounded(_allowing_for_lambs(found), attacks.subjects)

        return self._with_species(share)

    def min_a_dcf(self, weights: tuple[float, float, float]) -> Measure:
        """Return the least cost of any threshold, over that of the better constant decision.

        Args:
            weights: The prior times the cost, of a miss, a false match and an accepted attack.
        """
        if self.others.lacks_a_class:
            return Measure(None, "it needs mated and non-mated comparisons beside the attacks")
        return self._with_species(lambda attacks: attacks._min_a_dcf(weights))

    def _with_species(self, figure: Callable[["Attacks"], Measure]) -> Measure:
        parts = {name: figure(each) for name, each in self.by_species.items() if name}
        return replace(figure(self), parts=_parts(parts))

    def _accepted(self, threshold: float) -> Measure:
        return _share(matches(self.scores, threshold).astype(float), self.subjects, threshold)

    def _spread_over_all(self, evidence: Evidence, species: int) -> Evidence:
        """Return one species' evidence as that of all attacks, of which the rest have no say."""
        if evidence.doubt or evidence.subject_count < FEWEST_FALSE_MATCHES:
            few = f"the worst species has fewer than {FEWEST_FALSE_MATCHES} subjects"
            return Evidence.doubted(self.subjects, evidence.doubt or few)
        influence, outcomes = np.zeros((2, len(self.scores)))
        rows = self.species == species
        influence[rows], outcomes[rows] = evidence.influence, evidence.outcomes
        return Evidence(influence, self.subjects, outcomes=outcomes)

    def _bpcer_at(self, apcer: float) -> Measure:
        """A species that is too small to be allowed one accepted attack is allowed none."""
        allowed = allowed_errors(apcer, len(self.scores))
        found = self.against_mated.at_target(apcer if allowed else 0)
        details = {name.replace("fmr", "apcer"): value for name, value in found.details.items()}
        found = replace(found, details=details, at_target=None)
        if allowed >= FEWEST_FALSE_MATCHES or found.value is None:
            return found
        why = f"they need {math.ceil(FEWEST_FALSE_MATCHES / apcer):,} attacks of a species"
        return replace(found, evidence=lambda: Evidence.doubted(self.others.mated_subjects, why))

    def _min_a_dcf(self, weights: tuple[float, float, float]) -> Measure:
        others, scale = self.others, min(weights[0], weights[1] + weights[2])
        mated, non_mated = (
            others.scores[others.mated],
            accepted_if_failed(others.scores[~others.mated]),
        )
        # Only a mated score can be the best threshold, or else NaN, which accepts nothing.
        thresholds = np.append(np.unique(others.curve.mated), np.nan)
        passed = [
            (len(ordered) - np.searchsorted(ordered, thresholds)) / count
            for ordered, count in (
                (others.curve.mated, len(mated)),
                (np.sort(non_mated), len(non_mated)),
                (np.sort(self.scores), len(self.scores)),
            )
        ]
        rates = 1 - passed[0], passed[1], passed[2]
        costs = (np.array(weights)[:, None] * rates).sum(axis=0) / scale
        best = int(np.argmin(costs))
        threshold = float(thresholds[best])

        def evidence() -> Evidence:
            """At its least the cost is flat, so the threshold's luck has no first-order part."""
            sides = others.mated_subjects, others.subjects[~others.mated], self.subjects
            subjects = Subjects.joined(sides)
            wrong = [
                ~matches(mated, threshold),
                *(matches(s, threshold) for s in (non_mated, self.scores)),
            ]
            if (
                math.isnan(threshold)
                or min(wrong[0].sum(), wrong[1].sum() + wrong[2].sum()) < FEWEST_ERRORS
            ):
                why = f"they need {FEWEST_ERRORS} misses and as many wrong acceptances"
                return Evidence.doubted(subjects, why)
            pulls = [w * influence_on_mean(each) for w, each in zip(weights, wrong, strict=True)]
            # The class with the fewest subjects sets the degrees of freedom.
            kinds = np.repeat(np.arange(3), [len(side) for side in sides])
            fewest = kinds == np.argmin([side.effective for side in sides])
            outcomes = np.concatenate(wrong).astype(float)
            return Evidence(
                np.concatenate(pulls) / scale, subjects, mated=fewest, outcomes=outcomes
            )

        details = {
            name: float(rate[best])
            for name, rate in zip(("fnmr", "fmr", "iapar"), rates, strict=True)
        }
        found = Measure(
            float(costs[best]),
            details={"threshold": threshold, **details},
            is_rate=False,
            evidence=evidence,
        )
        # It is a weighted sum of rates, and like one it lies between 0 and 1, with no long tail.
        return replace(found, bounds=summarise([replace(found, is_rate=True)]).interval)


def _parts(by_species: Mapping[str, Measure]) -> dict[str, Measure]:
    return {
        OF_SPECIES + name: replace(measure, tabled=True)
        for name, measure in by_species.items()
        if name
    }


def _share(wrong: Array, subjects: Subjects, threshold: float) -> Measure:
    return _bounded(mean_of(wrong, subjects, details={"threshold": threshold}), subjects)


def _allowing_for_lambs(iapar: Measure) -> Measure:
    """Widen the threshold's error for the few people who draw most false matches, and so fix it.

    A sample that is short of them has too lax a threshold, and too low a variance as well.
    """
    if iapar.evidence is None or (bulk := (evidence := iapar.evidence()).bulk) is None:
        return iapar
    pulls = bulk.by_subject
    tail, spread = -float(pulls.max() + pulls.min()), math.sqrt(max(bulk.variance, 0))
    if tail <= 0 or not spread:
        return iapar
    widened = replace(evidence, bulk=bulk.scaled(1 + MISSED_LAMBS * tail / spread))
    return replace(iapar, evidence=lambda: widened)


def _bounded(rate: Measure, subjects: Subjects) -> Measure:
    """Give the rate of one subject the bounds of Markov's inequality, exact for a single trial."""
    if rate.value is None or subjects.effective >= FEWEST_SUBJECTS:
        return rate
    tail = (1 - LEVEL) / 2
    return replace(rate, bounds=(rate.value * tail, 1 - (1 - rate.value) * tail))
