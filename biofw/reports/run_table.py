"""The table at the end of a run."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType

from biofw.evaluation.conditions import Crossed
from biofw.metrics import Summary
from biofw.reports.board_table import sheets_report
from biofw.reports.declines import decline_sheet, declines_of
from biofw.reports.figures import ABSENT, duration, legend, number, with_error
from biofw.reports.metric_tables import table_notes, tables_report
from biofw.reports.remarks import SYNTHETIC, caveats, fits, heading, overall, uses_in_words
from biofw.reports.tables import Grid
from biofw.results.levels import RunOfLevels
from biofw.results.ranking_metric import metric_by_condition, ranking_metric, ranking_remarks
from biofw.results.result import Result, Run
from biofw.terminal import text


def run_report(run: Run) -> RenderableType:
    """Return the methods' figures, their conditions and the notes, for the terminal."""
    if isinstance(run, RunOfLevels):
        levels = [part for level in run.levels.values() for part in (run_report(level), "")]
        return Group(*levels, sheets_report(map(decline_sheet, declines_of(run))))
    results = [result for result in run.results if isinstance(result, Result)]
    parts: list[RenderableType] = [text(heading(run.experiment), "bold")]
    if run.experiment.synthetic:
        parts.append(text(SYNTHETIC, "yellow"))
    if results:
        metrics = _ranking_first([result.metrics for result in results])
        figures = [(result.method, result.metrics) for result in results]
        conditions = condition_table(figures, _parts(results[0]))
        parts += [_table(results, metrics), *conditions]
        parts += [*tables_report([result.scorecard for result in results]), ""]
        parts += [text(note, "dim") for note in _notes(results)]
    parts += [
        text(f"{failure.method}: failed, so it has no figures.", "red") for failure in run.failed
    ]
    return Group(*parts)


def _ranking_first(figures: Sequence[Mapping[str, Summary]]) -> list[str]:
    """Name the figures of all the trials, starting with the one that would rank a board."""
    return sorted(overall(figures), key=ranking_metric(figures).__ne__)


def _parts(result: Result) -> str:
    """Name what a result's figures are split by."""
    if result.outcomes[0].fold.test.compares:
        return "condition"
    return "point or condition" if result.by else "point"


def condition_table(
    figures: Sequence[tuple[str, Mapping[str, Summary]]], parts: str = "condition"
) -> list[Grid]:
    """Return the tables by condition, for the first metric that has such figures."""
    results = [summaries for _, summaries in figures]
    for whole in _ranking_first(results):
        metric = metric_by_condition(whole, results)
        names = [
            name for _, summaries in figures for name in summaries if name.startswith(f"{metric}/")
        ]
        if all(
            with_error(summaries.get(name)) == ABSENT for _, summaries in figures for name in names
        ):
            continue
        crossed = Crossed.among(names)
        grids = [_crossed_table(metric, crossed, figures)] if crossed.names else []
        rows = [
            [name, *(with_error(summaries.get(name)) for _, summaries in figures)]
            for name in dict.fromkeys(names)
            if name not in crossed.names.values()
        ]
        header = [f"by {parts}", *(method for method, _ in figures)]
        return [*grids, Grid(header, rows)] if rows else grids
    return []


def _crossed_table(
    metric: str, crossed: Crossed, figures: Sequence[tuple[str, Mapping[str, Summary]]]
) -> Grid:
    rows = [
        [method, gallery, *(with_error(summaries.get(name)) for name in names)]
        for method, summaries in figures
        for gallery, names in crossed.rows.items()
    ]
    header = [metric, "gallery", *(f"probe {probe}" for probe in crossed.probes)]
    return Grid(header, rows, left=["gallery"], keys=2)


def _table(results: Sequence[Result], metrics: Sequence[str]) -> Grid:
    rows = []
    for result in results:
        figures = [with_error(result.metrics.get(name)) for name in metrics]
        time = duration(result.timings.get("total"))
        rows.append([result.method, *figures, time, uses_in_words(result.uses)])
        if result.published.keys() & set(metrics):
            published = [
                number(result.published[name], result.metrics[name].unit)
                if name in result.published
                else ABSENT
                for name in metrics
            ]
            rows.append(["  published", *published, "", ""])
    return Grid(["method", *metrics, "time", "uses"], rows, left=["uses"])


def _notes(results: Sequence[Result]) -> Iterator[str]:
    yield f"{legend(len(results[0].outcomes))} Time is processor time with nothing cached."
    figures = [result.metrics for result in results]
    yield from ranking_remarks(ranking_metric(figures), figures)
    for source in dict.fromkeys(result.published.get("source") for result in results):
        if source:
            yield f"Published: {source}"
    yield from fits(results)
    scorecards = [result.scorecard for result in results]
    yield from caveats(scorecards)
    yield from table_notes(scorecards)
