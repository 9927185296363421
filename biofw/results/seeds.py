"""Results that differ only in their seed are one entry, so that no lucky seed can win.

A run's seed moves the method alone. The folds follow the protocol's own `seed`, which is part of
the fingerprint, so the results of one entry were always tested on the same trials.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from biofw.api import InputError
from biofw.evaluation.exhibits import Joined
from biofw.messages import in_ranges
from biofw.metrics import Summary
from biofw.metrics.inference.seeds import over_seeds
from biofw.results.gathering import gather, load_one
from biofw.results.repeats import is_repeat, same_method
from biofw.results.result import Failed, Result, Run
from biofw.results.scorecard import Scorecard

MOST_SEEDS = 1000
_RANGE = re.compile(r"\s*([0-9]{1,20})\s*(?:[-\u2013]\s*([0-9]{1,20})\s*)?")

if TYPE_CHECKING:
    from biofw.data.label_tables import LabelTable


@dataclass(frozen=True, eq=False, repr=False)
class SeededResult(Result):
    """One method under several seeds. Its figures and times are the means over them.

    What cannot be averaged, such as `outcomes` and `folder`, is the lowest seed's.
    """

    by_seed: Sequence[Result] = ()
    """The results as they were given. `runs` has them with this entry's name and figures."""

    @classmethod
    def of(cls, results: Iterable[Result]) -> Result:
        """Join the results of different seeds on the same trials. A single one stays as it is."""
        runs = sorted(results, key=lambda result: result.seed)
        if len(runs) == 1:
            return runs[0]
        first = runs[0]
        shared = {field.name: getattr(first, field.name) for field in fields(Result)}
        shared["timings"] = {
            step: float(np.mean([run.timings[step] for run in runs if step in run.timings]))
            for step in first.timings
        }
        shared["reports"] = [report for run in runs for report in run.reports]
        shared["failed_samples"] = dict(item for run in runs for item in run.failed_samples.items())
        reasons = (Counter(run.failed_comparisons) for run in runs)
        shared["failed_comparisons"] = dict(sum(reasons, Counter()))
        shared["by"] = first.by if all(run.can_split for run in runs) else ()
        return cls(**shared, by_seed=runs)

    @cached_property
    def runs(self) -> Sequence[Result]:
        names = ("method", "by", "extra_metrics", "drop_failures")
        asked = {name: getattr(self, name) for name in names}
        return [
            run  # It keeps the figures that it has computed.
            if all(getattr(run, name) == asked[name] for name in names)
            else replace(run, **asked)
            for run in self.by_seed
        ]

    def with_labels(self, table: "str | os.PathLike[str] | LabelTable") -> Result:
        runs = [run.with_labels(table) for run in self.by_seed]
        return replace(self, experiment=runs[0].experiment, by_seed=runs)

    @cached_property
    def counts(self) -> dict[str, int]:
        """Each count under the seed for which it is highest."""
        names = dict.fromkeys(name for run in self.runs for name in run.counts)
        return {name: max(run.counts.get(name, 0) for run in self.runs) for name in names}

    @property
    def scorecard(self) -> Scorecard:
        card, seeds = super().scorecard, [run.seed for run in self.by_seed]
        facts: dict[str, Any] = {**card.facts, "seeds": seeds}
        if all(run.folder for run in self.by_seed):
            facts["folders"] = [str(run.folder) for run in self.by_seed]
        return replace(card, facts=facts, seeds=seeds)

    @property
    def tallied(self) -> bool:
        return any(run.tallied for run in self.by_seed)

    @property
    def can_split(self) -> bool:
        return all(run.can_split for run in self.by_seed)

    @property
    def provenance(self) -> dict[str, Any]:
        facts = {name: value for name, value in super().provenance.items() if name != "seed"}
        return {**facts, "seeds": [run.seed for run in self.by_seed]}

    def _joined_folds(self, assume_one_scale: bool) -> Joined:
        each = [run._joined_folds(assume_one_scale) for run in self.runs]
        note = f"{each[0].note} Mean of {len(each)} seeds, whose own variation no interval has."
        return Joined([fold for run in each for fold in run.folds], note.strip())

    @cached_property
    def _evaluated(self) -> tuple[dict[str, Summary], Mapping[str, int]]:
        figures = [run.metrics for run in self.runs]
        names = (name for name in figures[0] if all(name in others for others in figures))
        return {name: over_seeds([each[name] for each in figures]) for name in names}, {}


def with_seeds_joined(results: Iterable[Result]) -> list[Result]:
    """Make one entry of the results, all of one board, that differ only in their seed.

    They must have one `origin`. A seed that comes again with other scores shows a change which that
    has missed. It starts a new entry, which the later results join.
    """
    entries: list[dict[int, Result]] = []
    runs = (run for result in results for run in result.runs)
    for run in sorted(runs, key=lambda run: (not run.created, run.created)):
        latest = next((entry for entry in reversed(entries) if _is_of(run, entry)), None)
        earlier = latest.get(run.seed) if latest else None
        if latest is None or (earlier and not is_repeat(run, earlier)):
            entries.append({run.seed: run})
        elif earlier is None or earlier.tallied:
            latest[run.seed] = run
    # An edit that moved no score, as of a comment, makes no rival.
    kept: list[dict[int, Result]] = []
    for entry in sorted(entries, key=lambda entry: (-len(entry), _tallies(entry))):
        if not any(_repeats(entry, other) for other in kept):
            kept.append(entry)
    return [SeededResult.of(entry.values()) for entry in kept]


def joined_runs(runs: Sequence[Run]) -> Run:
    """Return one run of the same methods under several seeds. One failed seed fails its method."""
    if len(runs) == 1:
        return runs[0]
    for run in runs[1:]:
        if run.fingerprint != runs[0].fingerprint:
            raise InputError(
                "the trials changed from one seed to the next, so the results cannot be joined: "
                f"they differ in {run.experiment.unlike(runs[0].experiment)}. A dataset or a "
                "protocol that draws at random must have a fixed seed of its own."
            )
    entries: list[Result | Failed] = []
    for outcomes in zip(*(run.results for run in runs), strict=True):
        failures = [outcome for outcome in outcomes if isinstance(outcome, Failed)]
        results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
        if failures and results:
            finished = f"It finished only with the seeds {in_ranges(r.seed for r in results)}."
            failures[0] = replace(failures[0], error=f"{failures[0].error} {finished}")
        entries.append(failures[0] if failures else SeededResult.of(results))
    return replace(runs[0], results=entries)


def load_entry(root: str | os.PathLike[str]) -> Result:
    """Open the only result under a folder, or the one method's results under all of its seeds."""
    gathered = gather([root])
    boards = {result.experiment.fingerprint for result in gathered.results}
    if len(boards) == 1 and not gathered.unreadable:
        entry, *others = with_seeds_joined(gathered.results)
        if not others:
            return entry
    return load_one(root)  # It says what is wrong.


def seeds_of(given: str | Iterable[int]) -> list[int]:
    """Return seeds in increasing order, each once.

    Args:
        given: Whole numbers, or a text such as "0-4" or "0,3,7".

    >>> seeds_of("7, 0-2")
    [0, 1, 2, 7]
    """
    wrong = InputError(
        f"seeds are up to {MOST_SEEDS:,} whole numbers from 0, such as 0-4 or 0,3,7, not {given!r}."
    )
    seeds: list[Any] = []
    if isinstance(given, str):
        for match in map(_RANGE.fullmatch, given.split(",")):
            first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, math.inf)
            if not 0 <= last - first < MOST_SEEDS:
                raise wrong
            seeds += range(first, int(last) + 1)
    elif isinstance(given, Iterable):
        seeds += given
    if not 0 < len(seeds) <= MOST_SEEDS or not all(
        isinstance(seed, Integral) and int(seed) >= 0 for seed in seeds
    ):
        raise wrong
    return sorted(set(map(int, seeds)))


def _is_of(run: Result, entry: Mapping[int, Result]) -> bool:
    """Tell whether a result is of the same method as an entry's."""
    other = next(iter(entry.values()))
    return run.origin == other.origin and _are_alike(run, other)


def _repeats(entry: Mapping[int, Result], other: Mapping[int, Result]) -> bool:
    """Tell whether another entry has each seed of an entry, with the same scores."""
    return all(
        seed in other and _are_alike(run, other[seed]) and is_repeat(run, other[seed])
        for seed, run in entry.items()
    )


def _are_alike(run: Result, other: Result) -> bool:
    alike = (run.method, run.beyond_protocol) == (other.method, other.beyond_protocol)
    return alike and same_method(run, other)


def _tallies(entry: Mapping[int, Result]) -> int:
    return sum(run.tallied for run in entry.values())
