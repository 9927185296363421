"""A metric against a swept parameter."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from biofw.evaluation.names import kin_of
from biofw.reports.declines import declines_of
from biofw.reports.plots.decline_plots import save_decline_plots
from biofw.reports.plots.legends import Drawing, Key, as_figure
from biofw.reports.plots.style import label_axes, line_style, save_plots, short
from biofw.results.folder import file_name
from biofw.results.levels import RunOfLevels
from biofw.results.ranking_metric import ranking_metric
from biofw.results.result import Result, Run
from biofw.settings.alternatives import in_words
from biofw.storage.hashing import key

AT_EER = "accuracy@eer"
_FORMATS = ("pdf", "svg", "png")


def sweep_plots(results: Sequence[Result], metric: str) -> dict[str, Figure]:
    """Return one plot for each swept parameter, with a line for each method that sweeps it."""
    return {name: as_figure(draw) for name, draw in sweep_drawings(results, metric).items()}


def sweep_drawings(results: Sequence[Result], metric: str) -> dict[str, Drawing]:
    """Return a function that draws each of the `sweep_plots`."""
    sweeps: dict[str, dict[str, list[Result]]] = {}
    for result in results:
        if result.sweep and result.metrics[metric].mean is not None:
            lines = sweeps.setdefault(result.sweep.parameter, {})
            lines.setdefault(result.sweep.method, []).append(result)
    return {
        f"sweep-{file_name(name)}": partial(_draw, name, lines, metric)
        for name, lines in sweeps.items()
    }


def _draw(parameter: str, lines: dict[str, list[Result]], metric: str, axes: Axes) -> Key:
    points = sorted(
        (r.sweep for line in lines.values() for r in line if r.sweep), key=lambda s: s.position
    )
    values = {in_words({"": point.value})[1:]: point.value for point in points}
    numeric = all(type(value) in (int, float) for value in values.values())
    places = values if numeric else {word: index for index, word in enumerate(values)}
    in_percent = next(iter(lines.values()))[0].metrics[metric].unit == "percent"
    scale = 100 if in_percent else 1
    label_axes(axes, parameter, metric + " (%)" * in_percent)
    handles = []
    for index, results in enumerate(lines.values()):
        rows = sorted(
            (places[in_words({"": result.sweep.value})[1:]], summary.mean or 0, summary.sem or 0)
            for result in results
            if result.sweep and (summary := result.metrics[metric])
        )
        x, mean, sem = np.array(rows).T
        handles.append(axes.errorbar(x, scale * mean, scale * sem, capsize=2, **line_style(index)))
    ticks = list(places.values())
    if numeric and 0 < 20 * min(ticks) <= max(ticks):
        axes.set_xscale("log")
        axes.minorticks_off()
    if len(ticks) <= 12 or not numeric:
        labels = [short(word, 24) for word in places]
        is_crowded = len(labels) * max(map(len, labels)) > 32
        slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if is_crowded else {}
        axes.set_xticks(ticks, labels, parse_math=False, rotation_mode="anchor", **slant)
    return Key(list(zip(handles, lines, strict=True)))


def save_sweep_plots(run: Run, out: Path) -> list[Path]:
    """Save a run's sweeps beside its result folders, and return the PNG files."""
    if isinstance(run, RunOfLevels):
        curves = save_decline_plots(declines_of(run), out / file_name(run.protocol), _FORMATS)
        within = [file for level in run.levels.values() for file in save_sweep_plots(level, out)]
        return [*within, *(file.with_suffix(".png") for file in curves)]
    results = [result for result in run.results if isinstance(result, Result) and result.sweep]
    if not results:
        return []
    mark, folder = (
        key([str(result.folder and result.folder.name) for result in results]).digest[:8],
        out / file_name(run.protocol),
    )
    first = ranking_metric([result.metrics for result in results])
    plots = sweep_plots(results, first)
    # A rank says nothing of verification, so a protocol that gives both has both plotted.
    if any(metric.reads == "searches" for metric in kin_of(first)) and AT_EER in results[0].metrics:
        plots |= {f"{name}-at-eer": plot for name, plot in sweep_plots(results, AT_EER).items()}
    save_plots({f"{name}-{mark}": plot for name, plot in plots.items()}, folder, _FORMATS)
    return [folder / f"{name}-{mark}.png" for name in plots]
