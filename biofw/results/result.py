"""One method's scores and figures, and a whole run's."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Evaluation, InputError, Outcome, Pairs, Protocol
from biofw.components.declarations import Uses
from biofw.metrics import Summary, summarise
from biofw.metrics.tally import PairTally, Tally
from biofw.results.conditions import evaluated, not_whole, without_failures
from biofw.results.experiment import Experiment
from biofw.results.sweep import Sweep
from biofw.storage.json_values import json_safe


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`timings` are processor seconds with nothing cached. `settings` has every default."""

    method: str
    experiment: Experiment
    outcomes: Sequence[Outcome]
    protocol: Protocol
    settings: Mapping[str, Any]
    uses: Uses
    permits: tuple[str, ...]
    published: Mapping[str, Any]
    failed_samples: Mapping[str, str]
    timings: Mapping[str, float]
    template_bytes: int | None
    reports: Sequence[Mapping[str, Any]]
    """What the method said of its own fit in each fold, such as the settings that it chose."""
    sweep: Sweep | None
    seed: int
    versions: Mapping[str, str]
    by: Sequence[str] = ()
    """The labels for each value of which the figures are given too."""
    drop_failures: bool = False
    folder: Path | None = None

    @cached_property
    def evaluations(self) -> list[Evaluation]:
        outcomes = (
            [without_failures(each, self.experiment) for each in self.outcomes]
            if self.drop_failures
            else self.outcomes
        )
        return evaluated(self.protocol, self.experiment, outcomes, self.by)

    def checked(self) -> "Result":
        """Evaluate now, so that an error is raised here and not where a figure is read."""
        if not self.metrics:
            raise InputError("the protocol gave no metrics.")
        return self

    def saved_in(self, folder: Path) -> "Result":
        """Return this result with its folder, and with the figures that it has computed."""
        saved = copy.copy(self)
        object.__setattr__(saved, "folder", folder)
        return saved

    def split_by(self, labels: Sequence[str]) -> "Result":
        """Return this result with figures for each condition, such as `rank1/pan30`."""
        labels = list(dict.fromkeys(labels))
        if labels and not self.can_split:
            self.require_every_score("for figures by condition")
        return self if labels == list(self.by) else replace(self, by=tuple(labels))

    @property
    def tallied(self) -> bool:
        """Whether it keeps only what its figures and tests need, and not every score."""
        return any(isinstance(outcome.scores, Tally) for outcome in self.outcomes)

    @property
    def can_split(self) -> bool:
        """Whether it can give figures by condition, which a tally of pairs cannot."""
        return not any(isinstance(outcome.scores, PairTally) for outcome in self.outcomes)

    def require_every_score(self, purpose: str) -> None:
        if self.tallied:
            raise InputError(f"'{self.method}' {not_whole(purpose)}")

    @property
    def beyond_protocol(self) -> list[str]:
        """What it uses that the protocol does not permit."""
        used = {"transduction": self.uses.transduction, "outside-data": self.uses.outside_data}
        used["sweep"] = self.sweep is not None  # Its best point would be chosen on the test folds.
        return [name for name in used if used[name] and name not in self.permits]

    @property
    def provenance(self) -> dict[str, Any]:
        """All that would be needed to run it again."""
        settings = {name: value for name, value in self.settings.items() if value}
        return {**settings, "seed": self.seed, "versions": dict(self.versions)}

    @cached_property
    def metrics(self) -> dict[str, Summary]:
        """Every figure, in the order in which the protocol declares them and then gives them."""
        given = dict.fromkeys(name for fold in self.evaluations for name in fold.metrics)
        names = dict.fromkeys(name for name in self.protocol.metrics if name in given) | given
        return {
            name: summarise(
                [fold.metrics[name] for fold in self.evaluations if name in fold.metrics]
            )
            for name in names
        }

    @cached_property
    def counts(self) -> dict[str, int]:
        """The comparisons that count, what failed, and the protocol's counts, over all folds.

        Then come the experiment's findings: what was left out of the data, and what is copied.
        """
        counts: Counter[str] = Counter()
        for outcome, evaluation in zip(self.outcomes, self.evaluations, strict=True):
            made, failed = self._comparisons(outcome)
            counts.update({"comparisons": made, "failed_comparisons": failed, **evaluation.counts})
        return {
            "samples": len(self.experiment.samples),
            "failed_samples": len(self.failed_samples),
            **counts,
            **{name: finding.count for name, finding in self.experiment.findings.items()},
        }

    def _comparisons(self, outcome: Outcome) -> tuple[int, int]:
        """Return how many of a fold's comparisons count, and how many of those failed."""
        test, scores = outcome.fold.test, outcome.scores
        if not test.compares:
            return len(scores), int(np.isnan(scores).any(axis=(1, 2)).sum())
        if not isinstance(scores, Tally):
            counted = test.counted(self.experiment.samples)
            return int(counted.sum()), int((np.isnan(scores) & counted).sum())
        # A tally lists its mated comparisons, which are all that a tallied protocol may leave out.
        mates = Pairs(test.probes[scores.rows], test.enrolled[scores.columns], rule=test.rule)
        left_out = ~mates.counted(self.experiment.samples)
        failures = np.isnan(scores.scores) & left_out
        return scores.comparisons - int(left_out.sum()), scores.failed - int(failures.sum())

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = json_safe(
            {
                "method": self.method,
                "metrics": {name: summary.to_json() for name, summary in self.metrics.items()},
                "counts": self.counts,
                "examples": {name: each.example for name, each in self.experiment.findings.items()},
                "tallied": self.tallied,
                "uses": asdict(self.uses),
                "published": dict(self.published),
                "timings": dict(self.timings),
                "template_bytes": self.template_bytes,
                "reports": list(self.reports),
                "sweep": asdict(self.sweep) if self.sweep else None,
                **({"folder": str(self.folder)} if self.folder else {}),
            }
        )
        return document

    def __repr__(self) -> str:
        means = {name: summary.mean for name, summary in self.metrics.items()}
        return f"Result({self.method!r}, {means})"


@dataclass(frozen=True)
class Failed:
    """A method that gave no result."""

    method: str
    error: str
    traceback: str = ""

    def to_json(self) -> dict[str, Any]:
        return {"method": self.method, "metrics": {}, "error": self.error}


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The results of one run, in the order in which the methods were asked for."""

    experiment: Experiment
    results: Sequence[Result | Failed]

    @property
    def protocol(self) -> str:
        return self.experiment.name

    @property
    def fingerprint(self) -> str:
        return self.experiment.fingerprint

    @property
    def failed(self) -> list[Failed]:
        return [result for result in self.results if isinstance(result, Failed)]

    def __getitem__(self, method: str) -> Result:
        """Return a method's result, or raise the cause of its failure."""
        result = {result.method: result for result in self.results}[method]
        if isinstance(result, Failed):
            raise InputError(f"the method '{method}' failed: {result.error}")
        return result

    def to_json(self) -> dict[str, Any]:
        """Return what `biofw run --json` prints."""
        return {
            "protocol": self.protocol,
            "fingerprint": self.fingerprint,
            "synthetic": self.experiment.synthetic,
            "results": [result.to_json() for result in self.results],
        }

    def __rich__(self) -> Any:
        from biofw.reports.run_table import run_report

        return run_report(self)

    def __repr__(self) -> str:
        from biofw.terminal import as_text

        return "\n".join([as_text(self), *(f"{each.method}: {each.error}" for each in self.failed)])
