"""The plots of one board."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from biofw.reports.figures import probability
from biofw.reports.plots.curve_plots import curve_plots
from biofw.reports.plots.curves import Curves
from biofw.reports.plots.style import (
    COLOURS,
    add_legend,
    canvas,
    line_style,
    save_plots,
    short,
    styled,
)
from biofw.reports.plots.sweep_plots import sweep_plots
from biofw.results.folder import file_name
from biofw.results.leaderboard import Board, Leaderboard, Standing
from biofw.results.result import Result

CAPTIONS = {
    "sweep": "The ranking figure, with its standard error over folds, against a parameter.",
    "cmc": "Cumulative match characteristic, averaged over folds.",
    "ced": "Cumulative error distribution of the landmarks, averaged over folds.",
    "det": "Detection error trade-off, averaged over folds. It crosses the grey line at the EER.",
    "roc": "Receiver operating characteristic, averaged over folds.",
    "scores": "Scores of all folds. The outermost bars include the outliers beyond them.",
    "time": "The ranking figure, with its 95% interval, against the time to make one template.",
    "significance": "Each method's p against each one below it, with Holm's correction.",
}
_MARKERS = "os^D"
_SIGNIFICANT, _NOT_SIGNIFICANT = "#a6cee8", "#eeeeee"


def save_board_plots(leaderboard: Leaderboard, folder: Path, kinds: Sequence[str]) -> None:
    """Save every board's plots under a folder, in each of the formats."""
    for board in leaderboard.boards:
        prefix = f"{file_name(board.experiment.name)}-{board.experiment.fingerprint[:6]}"
        plots = {f"{prefix}-{name}": figure for name, figure in board_plots(board).items()}
        save_plots(plots, folder, kinds)


def board_plots(board: Board) -> dict[str, Figure]:
    """Return one board's plots by name."""
    names = [_name(result) for result in board.results]
    curves = [
        Curves.of(name, result.metrics) for name, result in zip(names, board.results, strict=True)
    ]
    plots = sweep_plots(board.results, board.metric) | curve_plots(curves)
    with styled():
        if any(result.metrics[board.metric].mean is not None for result in board.results):
            plots["time"] = _against_time(board)
        if board.standing.differences:
            plots["significance"] = _significance(board.standing)
    return plots


def _name(result: Result) -> str:
    return f"{result.method} (not ranked)" if result.beyond_protocol else result.method


def _against_time(board: Board) -> Figure:
    is_rate = board.results[0].metrics[board.metric].is_rate
    scale = 100 if is_rate else 1
    figure, axes = canvas("Time per sample (ms)", board.metric + " (%)" * is_rate)
    points, names, times = [], [], []
    for index, result in enumerate(board.results):
        summary, time = result.metrics[board.metric], 1000 * result.timings.get("per_sample", 0)
        if summary.mean is not None and 0 < time < float("inf"):
            colour, marker = (
                line_style(index)["color"],
                _MARKERS[index // len(COLOURS) % len(_MARKERS)],
            )
            if summary.interval:
                axes.plot([time] * 2, [scale * end for end in summary.interval], color=colour)
            points += axes.plot(time, scale * summary.mean, marker, color=colour)
            names.append(_name(result))
            times.append(time)
    low, high = min(times, default=1) / 2, max(times, default=1) * 2
    axes.set(xscale="log", xlim=(low, high))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    add_legend(figure, points, names)
    return figure


def _significance(standing: Standing) -> Figure:
    names = [result.method for result in standing.results if result.method in standing.ranks]
    count = len(names) - 1
    figure = Figure(figsize=(max(6.4, 2 + 0.55 * count), max(3.9, 1.8 + 0.3 * count)))
    axes = figure.add_subplot(xlim=(0.5, count + 0.5), ylim=(count - 0.5, -0.5), frame_on=False)
    for (better, worse), test in standing.differences.items():
        x, y = names.index(worse), names.index(better)
        colour = _SIGNIFICANT if test.significant else _NOT_SIGNIFICANT
        if test.p is not None:
            axes.add_patch(Rectangle((x - 0.48, y - 0.47), 0.96, 0.94, color=colour))
        axes.text(
            x,
            y,
            "no test" if test.p is None else probability(test.p),
            ha="center",
            va="center",
            fontsize=8,
        )
    axes.set_xticks(range(1, count + 1), map(short, names[1:]), rotation=30, ha="right")
    axes.set_yticks(range(count), map(short, names[:-1]))
    axes.tick_params(length=0)
    axes.grid(False)
    labels = [
        f"The row's {short(standing.metric)} is significantly better",
        "No significant difference",
    ]
    swatches = [Patch(color=colour) for colour in (_SIGNIFICANT, _NOT_SIGNIFICANT)]
    figure.legend(swatches, labels, loc="outside upper center", ncols=2)
    return figure
