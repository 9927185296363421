"""Protocols, which cut a dataset into folds, and what they are told of the outcome."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from biofw.api.basics import Annotation, Supervision
from biofw.api.component import Component
from biofw.api.datasets import Listing, Sample
from biofw.api.trials import Fold, Rule, Trials

if TYPE_CHECKING:
    from biofw.metrics import Measure


@dataclass(frozen=True)
class Tallying:
    """What a protocol's metrics need of a block. A comparison within one subject is mated."""

    kind: Literal["searches", "pairs"]
    """Where each mated score stands in its own search, or among all the pairs."""
    fusion: Literal["max", "mean"] | None = None
    """How a subject's scores combine, where searches rank subjects."""
    tail: int = 2_000_000
    """How many of the highest non-mated scores to keep, of pairs."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a method gave on one fold."""

    fold: Fold
    scores: Any
    """(pairs,), (probes, gallery) or (probes, points, 2), or else the tally of a large block."""
    threshold: float | None = None


@dataclass(frozen=True)
class Evaluation:
    """One fold's figures, and counts of anything that a reader should be told of."""

    metrics: Mapping[str, Measure]
    counts: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class FigureRules:
    """How a protocol reads its figures from the comparisons that count.

    An export records these, so that its scores give the same figures without the protocol.
    """

    ranks: Sequence[int] = (1, 5, 10)
    fmr: Sequence[float] = (0.01, 0.001)
    fpir: Sequence[float] = (0.01,)
    fusion: Literal["max", "mean"] | None = "max"
    """How the scores of a subject's enrolled samples combine. With None, samples are ranked."""
    across_modalities: bool = False
    """Whether a figure is the mean over each modality of probes against each other modality."""
    both_sides: bool = False
    """Whether a pair is in the conditions of both its samples, since either may be the probe."""


class Protocol(Component, ABC):
    """Cuts a dataset into folds and turns scores into metrics. It alone sees the test labels."""

    kind = "protocol"
    supervision: Supervision = "identities"
    """The training labels that it grants."""
    grants: tuple[Annotation, ...] = ()
    """The annotations that methods may read."""
    permits: tuple[Literal["transduction", "outside-data"], ...] = ()
    """What a method may use and still be ranked with the rest."""
    subject_disjoint: bool = True
    """Whether training must share no subject with the test, the gallery included."""
    probes_in_gallery: bool = False
    """Whether a probe's own image may be in the gallery, because the metrics leave it out."""
    junk_subjects: tuple[str, ...] = ()
    """The subjects that it leaves out altogether."""
    needs_threshold: bool = True
    """Whether a figure reads `outcome.threshold`. Fixing one costs further fits of a method."""
    tallying: Tallying | None = None
    """With this, `evaluate` is given a tally in place of a block that is too large to hold."""

    @property
    @abstractmethod
    def metrics(self) -> Sequence[str]:
        """The names of its metrics. The first is the one that ranks methods."""

    @abstractmethod
    def split(self, listing: Listing, /) -> Sequence[Fold]: ...

    @abstractmethod
    def evaluate(self, samples: Sequence[Sample], outcome: Outcome, /) -> Evaluation: ...

    @property
    def counting_rule(self) -> Rule:
        """Which comparisons enter its figures. Counts, pictures and exports leave out the same."""
        return Rule()

    def figure_rules(self, test: Trials, /) -> FigureRules:
        """Return what an export must record for its scores to give this protocol's figures."""
        return FigureRules(fusion=self.tallying.fusion if self.tallying else None)
