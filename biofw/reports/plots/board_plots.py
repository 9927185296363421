"""The plots of one board."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from biofw.reports.figures import probability
from biofw.reports.plots.curve_plots import curve_drawings, curve_plots
from biofw.reports.plots.curves import Curves
from biofw.reports.plots.decline_plots import draw_decline, save_decline_plots
from biofw.reports.plots.legends import Drawing, Key, as_figure, draw_anywhere, for_a_notebook
from biofw.reports.plots.metric_plots import metric_plots, plot_metric
from biofw.reports.plots.overlays import draw_curves
from biofw.reports.plots.style import COLUMN, TWO_COLUMNS, label_axes, line_style, save_plots, short
from biofw.reports.plots.sweep_plots import sweep_drawings, sweep_plots
from biofw.results.folder import file_name
from biofw.results.leaderboard import Board, Leaderboard, Standing, leaderboard
from biofw.results.levels import Decline
from biofw.results.result import Failed, Result
from biofw.results.scorecard import Scorecard

_STEPS = "A step is the best that a threshold reaches within that rate of false matches."
_CAPTIONS = {
    "open-set": f"Open-set identification. {_STEPS}",
    "cmc": "Cumulative match characteristic.",
    "ced": "Cumulative error distribution of the landmarks.",
    "det": f"Detection error trade-off. {_STEPS} Errors are equal on the grey line. The table's "
    "EER is found in each fold, and between two steps where scores tie, so it can differ.",
    "roc": "Receiver operating characteristic: the same steps, as the share of mates that match.",
    "scores": "Scores of all folds. The outermost bars include any outliers beyond them.",
    "time": "The ranking figure, with its 95% interval, against the time to make one template.",
    "significance": "Each method's p against each one below it, with Holm's correction.",
}
_OF_A_SWEEP = "The ranking figure, with its standard error over folds, against a parameter."
_SIGNIFICANT, _NOT_SIGNIFICANT = "#7fb8e0", "#f2f2f2"


def save_board_plots(leaderboard: Leaderboard, folder: Path, kinds: Sequence[str]) -> None:
    """Save every board's plots under a folder, in each of the formats."""
    for board in leaderboard.boards:
        digits = board.experiment.fingerprint.rpartition("-")[2]  # It may start with its kind.
        prefix = f"{file_name(board.experiment.name)}-{digits[:6]}"
        plots = {f"{prefix}-{name}": figure for name, figure in board_plots(board).items()}
        save_plots(plots, folder, kinds)
    save_decline_plots(leaderboard.declines, folder, kinds)


def board_plots(board: Board) -> dict[str, Figure]:
    """Return one board's plots by name."""
    plots = sweep_plots(board.results, board.metric) | scorecard_plots(_scorecards(board))
    if len(_timed(board)) > 1:
        plots["time"] = as_figure(partial(_against_time, board))
    if board.standing.differences:
        count = len(board.standing.ranks) - 1
        width = COLUMN if count <= 4 else max(TWO_COLUMNS, 2 + 0.45 * count)
        draw = partial(_significance, board.standing)
        plots["significance"] = as_figure(draw, (width, 1.1 + 0.25 * count))
    return plots


def caption_of(plot: str) -> str:
    """Return what the page says under one of `board_plots`, given its name."""
    return _CAPTIONS.get(plot, _OF_A_SWEEP)


def plot_results(results: Sequence[Result | Failed], kind: str | None, axes: Axes | None) -> Axes:
    """Draw one plot of the board that some results make."""
    return leaderboard(*results).plot(kind, axes)


def plot_board(board: Board, kind: str | None, axes: Axes | None) -> Axes:
    """Draw one plot in a user's axes, or else in a new figure. See `Board.plot`."""
    others = sweep_drawings(board.results, board.metric)
    if _timed(board):
        others["time"] = partial(_against_time, board)
    return plot_scorecards(_scorecards(board), kind, axes, others)


def plot_decline(decline: Decline, axes: Axes | None) -> Axes:
    """Draw a figure against the level of `degrade`, in a user's axes or else in a new figure."""
    return draw_anywhere(axes, partial(draw_decline, decline))


def plot_scorecards(
    results: Sequence[Scorecard],
    kind: str | None,
    axes: Axes | None,
    others: Mapping[str, Drawing] | None = None,
) -> Axes:
    """Draw one of these methods' curves, one of the `others`, or a plot that a metric brings."""
    curves, others = _curves(results), others or {}
    names = [*curve_drawings(curves), *others]
    kind = kind or next(iter(names), "det")
    if kind in others:
        return draw_anywhere(axes, others[kind])
    if kind not in names:
        return plot_metric(results, kind, axes, names)
    drawn = draw_curves(curves, kind, axes)
    return for_a_notebook(drawn) if axes is None else drawn


def scorecard_plots(results: Sequence[Scorecard]) -> dict[str, Figure]:
    """Return these methods' curves, and the plots that their metrics bring, by name."""
    plots = curve_plots(_curves(results))
    return plots | {name: own for name, own in metric_plots(results).items() if name not in plots}


def _scorecards(board: Board) -> list[Scorecard]:
    return [replace(result.scorecard, method=_name(result)) for result in board.results]


def _curves(results: Sequence[Scorecard]) -> list[Curves]:
    return [Curves.of(result.method, result) for result in results]


def _name(result: Result) -> str:
    return f"{result.method} (not ranked)" if result.beyond_protocol else result.method


def _timed(board: Board) -> dict[int, float]:
    """Return the milliseconds per sample of the results that have those and the ranking figure.

    The time of what was supplied leaves out the network that did the work.
    """
    times = (1000 * result.timings.get("per_sample", 0) for result in board.results)
    return {
        index: time
        for index, (result, time) in enumerate(zip(board.results, times, strict=True))
        if result.metrics[board.metric].mean is not None and 0 < time < float("inf")
        if result.uses.supplied is None
    }


def _against_time(board: Board, axes: Axes) -> Key:
    in_percent = board.results[0].metrics[board.metric].unit == "percent"
    scale, times, entries = 100 if in_percent else 1, _timed(board), []
    label_axes(axes, "Time per sample (ms)", board.metric + " (%)" * in_percent)
    for index, time in times.items():
        result, style = board.results[index], line_style(index)
        style["linestyle"] = "none"
        summary = result.metrics[board.metric]
        if summary.interval:
            axes.plot([time] * 2, [scale * end for end in summary.interval], color=style["color"])
        entries.append((axes.plot(time, scale * (summary.mean or 0), **style)[0], _name(result)))
    low, high = min(times.values()) / 2, max(times.values()) * 2
    axes.set(xscale="log", xlim=(low, high))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter("{:g}".format))
    axes.xaxis.set_minor_formatter(NullFormatter())
    return Key(entries)


def _significance(standing: Standing, axes: Axes) -> Key:
    names = [result.method for result in standing.results if result.method in standing.ranks]
    count = len(names) - 1
    axes.set(xlim=(0.5, count + 0.5), ylim=(count - 0.5, -0.5), frame_on=False)
    for (better, worse), test in standing.differences.items():
        x, y = names.index(worse), names.index(better)
        colour = _SIGNIFICANT if test.significant else _NOT_SIGNIFICANT
        if test.p is not None:
            axes.add_patch(Rectangle((x - 0.48, y - 0.47), 0.96, 0.94, color=colour))
        words = "no test" if test.p is None else probability(test.p)
        axes.text(x, y, words, ha="center", va="center", fontsize=7)
    labels = [short(name, 20 if count <= 4 else 26) for name in names]
    axes.set_xticks(range(1, count + 1), labels[1:], rotation=30, ha="right")
    axes.set_yticks(range(count), labels[:-1])
    axes.tick_params(length=0)
    axes.grid(False)
    return Key(
        [
            (Patch(color=_SIGNIFICANT), f"The row's {standing.metric} is significantly better"),
            (Patch(color=_NOT_SIGNIFICANT), "No significant difference"),
        ]
    )
