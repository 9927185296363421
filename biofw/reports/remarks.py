"""The words around a table of results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from biofw.messages import counted
from biofw.metrics import Summary
from biofw.metrics.inference.measure import POOLED
from biofw.reports.figures import ABSENT, SEED_SPREAD
from biofw.results.scorecard import Scorecard, seed_remarks

if TYPE_CHECKING:  # A score file's report would wait for these imports.
    from biofw.components.declarations import Uses
    from biofw.results.experiment import Experiment
    from biofw.results.result import Result

SYNTHETIC = "The data is synthetic: these figures say nothing about real people."
_GENERAL_COUNTS = ("samples", "failed_samples", "comparisons", "failed_comparisons")


def heading(experiment: Experiment) -> str:
    """Return an experiment's name, size and fingerprint on one line."""
    kind = "template" if experiment.member_digests else "sample"
    sizes = counted(len(experiment.samples), kind), counted(len(experiment.folds), "fold")
    facts = [*sizes, f"fingerprint {experiment.fingerprint[:12]}"]
    if "degrade" in experiment.rules:
        from biofw.results.levels import degradation_in_words

        facts.append(f"probes after {degradation_in_words(experiment)}")
    return f"{experiment.name}: {', '.join(facts)}"


def uses_in_words(uses: Uses) -> str:
    """List the labels, annotations and other help that a method had."""
    labels = [uses.supervision] * (uses.supervision != "none")
    extras = ["transduction"] * uses.transduction + ["outside data"] * uses.outside_data
    supplied = [f"supplied {uses.supplied}"] * bool(uses.supplied)
    return ", ".join([*supplied, *labels, *uses.annotations, *extras]) or ABSENT


def overall(figures: Iterable[Mapping[str, Summary]]) -> list[str]:
    """Name the metrics that are of all the trials, and not of one condition."""
    return list(
        dict.fromkeys(name for summaries in figures for name in summaries if "/" not in name)
    )


def missing(figures: Iterable[Mapping[str, Summary]]) -> list[str]:
    """Say why a figure, or its interval, is absent, and which figures pool the folds."""
    reasons = []
    for summaries in figures:
        for name in overall([summaries]):
            summary = summaries[name]
            if summary.pooled:
                reasons.append(f"{name} {POOLED}.")
            if summary.reason:
                reasons.append(f"No {name}: {summary.reason}.")
            elif not summary.interval and (evidence := summary.evidence()) and evidence.doubt:
                reasons.append(f"No interval or test for {name}: {evidence.doubt}.")
            parts = [part for metric, part in summaries.items() if metric.startswith(f"{name}/")]
            if parts and not summary.reason and all(part.reason for part in parts):
                reasons.append(f"No {name} by condition: {parts[-1].reason}.")
    return list(dict.fromkeys(reasons))


def figure_remarks(results: Sequence[Scorecard]) -> Iterator[str]:
    """Give each remark that a metric makes, once, with the figures and methods that have it."""
    said: dict[tuple[str, str], list[str]] = {}
    for result in results:
        figures = {name: result.metrics[name].remark for name in overall([result.metrics])}
        for remark in dict.fromkeys(filter(None, figures.values())):
            names = ", ".join(name for name in figures if figures[name] == remark)
            said.setdefault((names, remark), []).append(result.method)
    for (names, remark), methods in said.items():
        yield f"{names} of {', '.join(methods)}: {remark}."


def caveats(results: Sequence[Scorecard]) -> Iterator[str]:
    """Say what has no figure, what was left out or is copied, and what failed."""
    if seeded := seed_remarks(results):
        yield from (SEED_SPREAD, *seeded)
    if any(result.swept for result in results):
        yield "A sweep is scored on the test folds, so its best point is no fair result."
    if supplied := [result.method for result in results if result.supplied]:
        yield (
            f"{', '.join(supplied)}: computed elsewhere, so biofw could not check what was seen "
            "or learned, and the time leaves that work out."
        )
    for why in dict.fromkeys(filter(None, (result.absent for result in results))):
        names = ", ".join(result.method for result in results if result.absent == why)
        yield f"{names}: from stored evidence and not recomputed, since {why}."
    if tallied := [result.method for result in results if result.tallied]:
        yield (
            f"{', '.join(tallied)}: too many scores to store, so the result keeps the mated ones, "
            "their ranks and the highest non-mated ones. The figures are exact."
        )
    yield from missing(result.metrics for result in results)
    yield from figure_remarks(results)
    yield from dict.fromkeys(
        f"{_in_words(name).capitalize()}: {count:,}{_example(result, name)}."
        for result in results
        for name, count in result.counts.items()
        if count and name not in _GENERAL_COUNTS
    )
    failures: dict[str, list[str]] = {}
    for result in results:
        counts = result.counts
        if counts["failed_samples"] or counts["failed_comparisons"] or result.failed_comparisons:
            reasons = Counter(result.failed_samples.values()).most_common(3)
            why = "".join(f"; {counted(n, 'sample')} failed in {reason}" for reason, n in reasons)
            for reason, n in Counter(result.failed_comparisons).most_common(3):
                why += f"; {counted(n, 'comparison')} failed in {reason}"
            failed = f"{counts['failed_comparisons']:,} of {counts['comparisons']:,}"
            said = f"{failed} test comparisons failed{why}."
            if (enrolment := result.failure_to_enrol) and enrolment.failed:
                rate = np.format_float_positional(
                    100 * enrolment.rate, 3, fractional=False, trim="-"
                )
                said += (
                    f" Failure to enrol: {rate}% ({enrolment.failed:,} of "
                    f"{counted(enrolment.tested, 'tested sample')})."
                )
            failures.setdefault(said, []).append(result.method)
    yield from (f"{', '.join(methods)}: {what}" for what, methods in failures.items())


def fits(results: Sequence[Result]) -> Iterator[str]:
    """Say what methods reported of their own fits, as a range or a tally over the folds."""
    said: dict[str, list[str]] = {}
    for result in results:
        names = dict.fromkeys(name for fold in result.reports for name in fold)
        parts = [
            f"{_in_words(name)} {_spread([fold.get(name) for fold in result.reports])}"
            for name in names
        ]
        if parts:
            said.setdefault("; ".join(parts), []).append(result.method)
    yield from (f"{', '.join(methods)}: {what}." for what, methods in said.items())


def _example(result: Scorecard, name: str) -> str:
    finding = result.experiment.findings.get(name) if result.experiment else None
    if finding is None:
        return ""
    return f" ({finding.example})" if finding.count == 1 else f", such as {finding.example}"


def _in_words(name: str) -> str:
    return name.replace("non_mated", "non-mated").replace("_", " ")


def _spread(values: Sequence[Any]) -> str:
    if all(isinstance(value, int | float) for value in values):
        ends = (
            f"{end:,.0f}" if end % 1 == 0 else f"{end:.3g}" for end in (min(values), max(values))
        )
        return " to ".join(dict.fromkeys(ends))
    return ", ".join(
        f"{value} ({counted(n, 'fold')})" for value, n in Counter(values).most_common()
    )
