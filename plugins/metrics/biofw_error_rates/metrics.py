"""The error rates of verification. A comparison matches when `score >= threshold`."""

from dataclasses import dataclass
from typing import ClassVar

from biofw.api import InputError, Metric
from biofw.metrics import Measure
from biofw.trials import Scored


@dataclass
class Eer(Metric):
    """The equal error rate: where the ROC curve, with straight lines, has FMR = FNMR."""

    lower_is_better = True

    def measure(self, scored: Scored) -> Measure:
        return scored.errors.eer()


@dataclass
class Auc(Metric):
    """The area under the ROC curve: the chance that a mated score exceeds a non-mated one.

    A tie counts half.
    """

    lower_is_better = False

    def measure(self, scored: Scored) -> Measure:
        return scored.errors.auc()


@dataclass
class AccuracyAtEer(Metric):
    """One minus the equal error rate. Its threshold is chosen on the test's own scores."""

    lower_is_better = False
    repeats = "eer"

    def measure(self, scored: Scored) -> Measure:
        return scored.errors.accuracy_at_eer()


@dataclass
class Accuracy(Metric):
    """The share of right decisions, at a threshold that was fixed without the test.

    It does not rank where the mated and the non-mated pairs differ in number.
    """

    lower_is_better = False
    when_unbalanced = "hter"

    def measure(self, scored: Scored) -> Measure:
        return scored.decisions["accuracy"]


@dataclass
class Hter(Metric):
    """The mean of the FMR and the FNMR, at a threshold that was fixed without the test."""

    lower_is_better = True
    repeats = "accuracy"

    def measure(self, scored: Scored) -> Measure:
        return scored.decisions["hter"]


@dataclass
class Fmr(Metric):
    """The share of non-mated comparisons that match, at a threshold fixed without the test."""

    lower_is_better = True
    is_false_match_rate = True

    def measure(self, scored: Scored) -> Measure:
        return scored.decisions["fmr"]


@dataclass
class Fnmr(Metric):
    """The share of mated comparisons that do not match, failures included.

    Args:
        fmr: Take the lowest threshold whose false match rate is at most this, as in
            fnmr@fmr=0.01. By default, the threshold is the one that was fixed without the test.
    """

    lower_is_better = True
    fmr: float | None = None

    def __post_init__(self) -> None:
        if self.fmr is not None:
            _check_target(self.fmr)

    @property
    def has_target(self) -> bool:
        return self.fmr is not None

    def across_groups(self, label: str | None) -> str | None:
        return _of_groups(self.fmr, label) if self.fmr else None

    def measure(self, scored: Scored) -> Measure:
        return scored.decisions["fnmr"] if self.fmr is None else scored.errors.at_target(self.fmr)


@dataclass
class Tar(Metric):
    """The true accept rate: one minus fnmr@fmr at the same target.

    Args:
        far: Take the lowest threshold whose false accept rate is at most this, as in tar@far=1e-4.
    """

    lower_is_better = False
    has_target = True
    check_parameters: ClassVar[dict[str, float]] = {"far": 0.01}
    far: float

    def __post_init__(self) -> None:
        _check_target(self.far)

    def across_groups(self, label: str | None) -> str | None:
        return _of_groups(self.far, label)

    def measure(self, scored: Scored) -> Measure:
        return scored.errors.hits_at_target(self.far)


@dataclass
class ZeroFmr(Metric):
    """The lowest false non-match rate of any threshold that makes no false match."""

    lower_is_better = True
    has_target = True

    def measure(self, scored: Scored) -> Measure:
        return scored.errors.at_target(0)


@dataclass
class ZeroFnmr(Metric):
    """The lowest false match rate of any threshold that makes no false non-match.

    It is 1 if a mated comparison failed, since only accepting everything would then do.
    """

    lower_is_better = True
    is_false_match_rate = True
    has_target = True

    def measure(self, scored: Scored) -> Measure:
        return scored.errors.zero_fnmr()


@dataclass
class DPrime(Metric):
    """The mated mean less the non-mated one, over the root of the mean of the two variances.

    It needs every score, and changes with any rescaling of them that is not linear.
    """

    lower_is_better = False
    is_rate = False

    def measure(self, scored: Scored) -> Measure:
        return scored.pairs.d_prime()


def _of_groups(target: float, label: str | None) -> str:
    return f"fmr-ratio@fmr={target}" + f",by={label}" * bool(label)


def _check_target(rate: float) -> None:
    if not 0 < rate <= 1:
        raise InputError(f"a target rate is a fraction above 0, such as 0.01, not {rate}.")
