"""A protocol's rules as plain values, for the fingerprint and for where its plugin is absent."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import BaseModel, StrictBool

from biofw.api import (
    ROW_ANNOTATIONS,
    Array,
    FigureRules,
    Fold,
    InputError,
    Listing,
    Protocol,
    Rule,
    Sample,
    Tallying,
    Trials,
)
from biofw.components.recipe import Recipe, as_json, signature
from biofw.components.resolving import default
from biofw.evaluation.names import known_metric
from biofw.storage.hashing import key
from biofw.trials.rules import AcrossModalities, EachPairOnce, OtherCameras, rule_of

FIRST_VERSION = "1"
"""The version of a protocol file that states none."""
_KNOWN_RULES = {
    rule.__name__: rule() for rule in (Rule, EachPairOnce, OtherCameras, AcrossModalities)
}
_REPORTING = ("ranks", "fmr", "fpir", "metrics")
"""The settings that only say which figures to give."""


def rules_of(
    protocol: Protocol,
    written: Mapping[str, Any],
    files: Mapping[str, Array],
    test: Trials,
    version: str = FIRST_VERSION,
) -> dict[str, Any]:
    """Return what decides, beside the folds, what a method may use and which comparisons count.

    Args:
        protocol: The protocol.
        written: Its name and its settings, as a file writes them.
        files: The bytes of the files that its settings name.
        test: The trials of any one fold.
        version: The protocol file's.
    """
    ((name, settings),) = written.items()
    figures, rule, grants = protocol.figure_rules(test), rule_of(protocol), set(protocol.grants)
    if "landmarks" in grants:
        grants.discard("training-landmarks")  # They are among the others.
    reads_labels = figures.across_modalities or rule not in (Rule(), EachPairOnce())
    rules = {
        "version": version,
        "protocol": name,
        "rules_version": protocol.rules_version,
        "supervision": protocol.supervision,
        "grants": sorted(grants),
        "permits": sorted(set(protocol.permits)),
        "rule": type(rule).__name__,
        "labels": [label for label in ROW_ANNOTATIONS if reads_labels or label in grants],
        "fusion": figures.fusion if len(test.enrolled) else None,
        "across_modalities": figures.across_modalities,
        "eyes": as_json(figures.eyes),
    }
    if not _is_plain(protocol):
        # Its own code may read any setting.
        rules["settings"] = sorted(
            [name, as_json(value)]
            for name, value in settings.items()
            if name not in _REPORTING and not _is_default(type(protocol), name, value)
        )
        rules["files"] = key(sorted(files.items())).digest if files else None
    return rules


def reading_of(protocol: Protocol, test: Trials) -> dict[str, Any]:
    """Return how a protocol reads figures from scores, from which `StandIn` is made."""
    rule = rule_of(protocol)
    return {
        "metrics": list(protocol.metrics),
        "rule": type(rule).__name__ if rule in _KNOWN_RULES.values() else None,
        "figures": as_json(asdict(protocol.figure_rules(test))),
        "tallying": protocol.tallying and asdict(protocol.tallying),
        "is_plain": _is_plain(protocol),
    }


class _Reading(BaseModel):
    """What `reading_of` gives, checked as it comes back from a file."""

    metrics: list[str]
    rule: str | None
    figures: FigureRules
    tallying: Tallying | None
    is_plain: StrictBool


class StandIn(Protocol):
    """Takes the place of a protocol whose plugin is not installed.

    Args:
        name: That protocol's name.
        reading: What `reading_of` gave for it.
    """

    def __init__(self, name: str, reading: Mapping[str, Any]) -> None:
        self.name, self.reading = name, _Reading.model_validate(reading)
        self.tallying = self.reading.tallying

    @property
    def is_faithful(self) -> bool:
        """Whether installed metrics give with it just what they give with the protocol itself."""
        return self.reading.is_plain

    @property
    def absence(self) -> str:
        """Say what is missing, as a clause."""
        return (
            f"the plugin of the protocol '{self.name}' is not installed here as it was for the run"
        )

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.reading.metrics if known_metric(name)]

    @property
    def counting_rule(self) -> Rule:
        return _KNOWN_RULES.get(self.reading.rule or "", _UnknownRule(self.absence))

    def figure_rules(self, test: Trials, /) -> FigureRules:
        return self.reading.figures

    def split(self, listing: Listing, /) -> Sequence[Fold]:
        raise InputError(f"{self.absence}.")


@dataclass(frozen=True)
class _UnknownRule(Rule):
    absence: str

    def counted(self, samples: Sequence[Sample], trials: Trials, /) -> Array:
        raise InputError(f"it is not known which comparisons count, since {self.absence}.")


def _is_plain(protocol: Protocol) -> bool:
    """Tell whether its figures owe nothing to code of its own."""
    has_own_code = type(protocol).evaluate is not Protocol.evaluate
    return not has_own_code and rule_of(protocol) in _KNOWN_RULES.values()


def _is_default(protocol: type[Protocol], name: str, written: Any) -> bool:
    if name not in signature(protocol):
        return False
    value = default(protocol, name)
    return not isinstance(value, Recipe) and bool(as_json(value) == written)
