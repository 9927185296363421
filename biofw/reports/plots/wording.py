"""What the plots call the two classes of trial and their rates."""

from collections.abc import Sequence
from typing import NamedTuple

from biofw.reports.plots.curves import Curves


class Wording(NamedTuple):
    """The labels of a legend and of the axes."""

    classes: tuple[str, str]
    score: str
    false_rate: str
    miss_rate: str
    hit_rate: str


_OF_VERIFIERS = Wording(
    ("mated", "non-mated"),
    "Score (higher is more alike)",
    "False match rate",
    "False non-match rate (%)",
    "True match rate (%)",
)
_OF_DETECTORS = Wording(
    ("bona fide", "attacks"),
    "Score (higher is more bona fide)",
    "APCER of all attacks",
    "BPCER (%)",
    "Bona fide samples accepted (%)",
)


def wording_for(methods: Sequence[Curves]) -> Wording:
    """Return the words of attack detectors if all these methods are such, or else of verifiers."""
    return _OF_DETECTORS if all(method.of_detector for method in methods) else _OF_VERIFIERS
