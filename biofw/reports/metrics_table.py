"""The figures of score files and stored results, side by side."""

import math
from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType

from biofw.messages import some
from biofw.metrics import Summary, threshold_text
from biofw.reports.figures import ABSENT, legend, with_error
from biofw.reports.metric_tables import table_notes, tables_report
from biofw.reports.remarks import SYNTHETIC, caveats, figure_remarks, missing
from biofw.reports.tables import Grid
from biofw.results.scorecard import FileFacts, Scorecard
from biofw.terminal import text


def metrics_report(results: Sequence[Scorecard], drop_failures: bool) -> RenderableType:
    """Return a row for each figure and a column for each method, and then the remarks."""
    rows = [
        [name, *(figure_text(result.metrics.get(name)) for result in results)]
        for name in shown_figures(results)
    ]
    table = Grid(["metric", *(result.method for result in results)], rows)
    notes = (text(note, "dim") for note in dict.fromkeys(metrics_notes(results, drop_failures)))
    return Group(table, *tables_report(results), "", *notes)


def shown_figures(results: Sequence[Scorecard]) -> list[str]:
    """Name the figures that get a row. A metric's own table has some of those for conditions."""
    names = dict.fromkeys(name for result in results for name in result.metrics)
    return [
        name
        for name in names
        if "/" not in name
        or any(
            part.mean is not None and not part.measures[0].tabled
            for result in results
            if (part := result.metrics.get(name))
        )
    ]


def figure_text(summary: Summary | None) -> str:
    """Write a figure with its error and, if it has one, its threshold."""
    if summary is None or summary.mean is None:
        return ABSENT
    threshold = summary.measures[0].details.get("threshold") if len(summary.folds) == 1 else None
    if threshold is None:
        return with_error(summary)
    where = "with no match" if math.isnan(threshold) else f"at {threshold_text(threshold)}"
    return f"{with_error(summary)} {where}"


def _what_was_read(file: Scorecard, facts: FileFacts) -> str:
    """Name a file's layout, and count its comparisons and all that was left out."""
    kept: list[str] = []
    left_out: list[str] = []
    for name, count in file.counts.items():
        words = (
            name.replace("non_", "non-")
            .replace("self_", "self-")
            .replace("same_", "same-")
            .replace("_", " ")
        )
        if facts.of_detector:
            words = words.replace("non-mated", "attacks").replace("mated", "bona fide")
        if count:
            (kept if name.endswith(("mated", "attacks")) else left_out).append(f"{count:,} {words}")
    folds = len(next(iter(file.metrics.values())).folds)
    sentences = [
        f"{file.method} ({facts.format}): {', '.join(kept)}{f', in {folds} folds' * (folds > 1)}."
    ]
    sentences += [f"Left out: {', '.join(left_out)}."] * bool(left_out)
    sentences += [f"Columns not read: {some(facts.unread)}."] * bool(facts.unread)
    return " ".join(sentences)


def metrics_notes(results: Sequence[Scorecard], drop_failures: bool) -> Iterator[str]:
    """Say what was read, and all that qualifies the figures. A remark may come twice."""
    stored = [result for result in results if result.file is None]
    files = [(result, result.file) for result in results if result.file]
    yield from [SYNTHETIC] * any(card.experiment.synthetic for card in results if card.experiment)
    yield from (legend(len(next(iter(result.metrics.values())).folds)) for result in results)
    for file, facts in files:
        yield _what_was_read(file, facts)
        if kind := file.facts.get("calibration"):
            yield (
                f"{file.method}: its scores and thresholds are log-likelihood ratios, by the "
                f"{kind} map of the development scores."
            )
        if facts.lacks_sides:
            yield (
                f"{file.method} does not say which samples are the probes. For ranks, name the "
                "probe and the reference with --columns."
            )
        if facts.resampled == "linked samples":
            yield (
                f"{file.method} names no subjects, so for its intervals the samples that mated "
                "comparisons link count as one."
            )
        elif facts.resampled != "subjects":
            yield (
                f"{file.method} names no subjects, so its intervals take the {facts.resampled} for "
                "independent, and are too narrow if they share subjects."
            )
    if any(
        n for result in results for name, n in result.counts.items() if name.startswith("failed")
    ):
        yield (
            "Failed comparisons are left out."
            if drop_failures
            else "Failed comparisons match at no threshold. --drop-failures leaves them out."
        )
    if not drop_failures and any(
        file.counts.get("failed_non_mated" if facts.of_detector else "failed_attacks")
        for file, facts in files
    ):
        yield "But an attack that failed counts as accepted."
    yield from missing(file.metrics for file, _ in files)
    yield from figure_remarks([file for file, _ in files])
    yield from caveats(stored)
    yield from table_notes(results)
