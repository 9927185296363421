"""The figures of ISO/IEC 30107-3, and the a-DCF of Shim and others (2024)."""

import math
from dataclasses import dataclass

from biofw.api import InputError, Metric, NoFigureError
from biofw.metrics import Attacks, Measure
from biofw.trials import Scored


@dataclass
class Apcer(Metric):
    """The share of attacks that a detector accepts, in the worst species. A failure is accepted.

    Args:
        threshold: By default, the one that was fixed without the test.
    """

    lower_is_better = True
    threshold: float | None = None

    def __post_init__(self) -> None:
        _check(self.threshold, None)

    def measure(self, scored: Scored) -> Measure:
        return _on_a_detector(scored).apcer(_threshold(scored, self.threshold))


@dataclass
class Bpcer(Metric):
    """The share of bona fide samples that a detector rejects, failures included.

    Args:
        apcer: Take the lowest threshold at which no species has more than this share accepted.
        threshold: Or this one. By default, the one that was fixed without the test.
    """

    lower_is_better = True
    apcer: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        _check(self.threshold, self.apcer)

    @property
    def has_target(self) -> bool:
        return self.apcer is not None

    def measure(self, scored: Scored) -> Measure:
        attacks = _on_a_detector(scored)
        if self.apcer is not None:
            return attacks.bpcer_at(self.apcer)
        return attacks.bpcer(_threshold(scored, self.threshold))


@dataclass
class Iapar(Metric):
    """The share of all attacks that a verifier accepts. A failure is accepted.

    Args:
        fmr: Take the threshold of fnmr@fmr at this target.
        threshold: Or this one. By default, the one that was fixed without the test.
    """

    lower_is_better = True
    fmr: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        _check(self.threshold, self.fmr)

    @property
    def has_target(self) -> bool:
        return self.fmr is not None

    def measure(self, scored: Scored) -> Measure:
        attacks = _on_a_verifier(scored)
        if self.fmr is not None:
            return attacks.iapar_at(self.fmr)
        return attacks.accepted(_threshold(scored, self.threshold))


@dataclass
class MinADcf(Metric):
    """A verifier's least expected cost, over that of accepting all or rejecting all if cheaper.

    Args:
        p_non_mated: The prior of a non-mated trial.
        p_attack: That of an attack. Mated trials have the rest.
        c_miss: The cost of rejecting a mated trial.
        c_non_mated: That of accepting a non-mated one.
        c_attack: That of accepting an attack.
    """

    lower_is_better = True
    is_rate = False
    p_non_mated: float = 0.05
    p_attack: float = 0.05
    c_miss: float = 1.0
    c_non_mated: float = 10.0
    c_attack: float = 20.0

    def __post_init__(self) -> None:
        priors = self.p_non_mated, self.p_attack
        if not (min(priors) >= 0 and 0 < sum(priors) < 1):
            raise InputError("the two priors are fractions whose sum lies between 0 and 1.")
        if not all(0 < cost < math.inf for cost in (self.c_miss, self.c_non_mated, self.c_attack)):
            raise InputError("a cost is a finite number above 0.")

    def measure(self, scored: Scored) -> Measure:
        miss = (1 - self.p_non_mated - self.p_attack) * self.c_miss
        weights = miss, self.p_non_mated * self.c_non_mated, self.p_attack * self.c_attack
        return _on_a_verifier(scored).min_a_dcf(weights)


def _on_a_detector(scored: Scored) -> Attacks:
    if not scored.attacks.of_detector:
        raise NoFigureError("it is for detectors, and a verifier has iapar")
    return scored.attacks


def _on_a_verifier(scored: Scored) -> Attacks:
    if scored.attacks.of_detector:
        raise NoFigureError("it is for verifiers, and a detector has apcer")
    return scored.attacks


def _threshold(scored: Scored, given: float | None) -> float:
    return scored.fixed_threshold if given is None else scored.sign * given


def _check(threshold: float | None, target: float | None) -> None:
    if threshold is not None and (target is not None or math.isnan(threshold)):
        raise InputError("give a number as the threshold, or else a target.")
    if target is not None and not 0 < target <= 1:
        raise InputError(f"a target rate is a fraction above 0, such as 0.01, not {target}.")
