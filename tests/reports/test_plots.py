"""What a reader sees: the range of the axes, the lines, the legend and the units."""

import io
from itertools import combinations
from statistics import NormalDist

import numpy as np
import PIL.Image
import pytest
from matplotlib.figure import Figure

import biofw
import toys
from biofw import InputError
from biofw.metrics import ScoredPairs, Subjects, summarise
from biofw.reports.plots.curve_plots import curve_drawings, curve_plots
from biofw.reports.plots.curves import Curves
from biofw.reports.plots.legends import as_figure, draw_into
from biofw.reports.plots.style import line_style, rendered
from biofw.results.scorecard import Scorecard

COUNT = 3000
MATED = np.arange(2 * COUNT) < COUNT


def of_scores(name, scores):
    eer = ScoredPairs(scores, MATED, Subjects.unknown(len(scores))).eer()
    return Curves.of(name, Scorecard(name, {"eer": summarise([eer])}, {}))


def method(name, eer):
    """Scores from two normal distributions, or for an EER of 0 from two that are far apart."""
    gap = -2 * NormalDist().inv_cdf(eer) if eer else 50
    return of_scores(name, np.random.default_rng(0).standard_normal(2 * COUNT) + gap * MATED)


def drawn(kind, methods):
    return as_figure(curve_drawings(methods)[kind]).axes[0]


def line_of(axes, name):
    return next(line for line in axes.lines if line.get_label() == name)


def names_in(legend):
    return [label.get_text() for label in legend.get_texts()]


def place(axes, x, y):
    """Return where a point lies, from 0 to 1 along each axis."""
    return (axes.transData - axes.transAxes).transform((x, y))


@pytest.mark.parametrize("eers", [[0.002], [0.4], [0.002, 0.012], [0.002, 0.4], [0.9]])
def test_each_curve_is_on_the_plot_from_its_lowest_fmr_to_its_eer(eers):
    methods = [method(str(eer), eer) for eer in eers]
    det, roc, heights = drawn("det", methods), drawn("roc", methods), []
    for curves in methods:
        line, eer = line_of(det, curves.name), curves.figures[0][0].value
        x, y = line.get_data()
        assert line.get_drawstyle() == "steps-post"
        assert x[0] == 1 / COUNT and y.min() >= 100 / COUNT * (1 - 1e-9)
        assert y[x < eer][-1] >= 100 * eer - 1e-9 and y[x <= eer][-1] <= 100 * eer + 1e-9
        first = np.argmax(y < 100)
        corners = place(det, x[first], y[first]), place(det, eer, 100 * eer)
        assert all(((corner > 0) & (corner < 1)).all() for corner in corners)
        heights.append(place(roc, *line_of(roc, curves.name).get_xydata()[0])[1])
    assert 0 < min(heights) < 0.1
    assert len(det.get_xticks()) >= 3 and len(det.get_yticks()) >= 3


@pytest.mark.parametrize("others", [[], [0.05]])
def test_a_perfect_method_is_marked_where_the_trials_run_out(others):
    axes = drawn("det", [method("perfect", 0), *(method("other", eer) for eer in others)])
    (mark,) = (line for line in axes.lines[:3] if line.get_marker() == "v")
    assert mark.get_xydata()[0] == pytest.approx([1 / COUNT, 100 / COUNT])
    assert ((corner := place(axes, *mark.get_xydata()[0])) > 0).all() and (corner < 0.1).all()
    assert names_in(axes.figure.legends[0])[0] == "perfect (no miss)"


@pytest.mark.parametrize("score", [0.0, 1e30, np.inf, np.nan])
def test_scores_that_are_all_the_same_are_plotted_as_useless(score):
    plots = curve_plots([of_scores("flat", np.full(2 * COUNT, score))])
    assert names_in(plots["det"].legends[0]) == ["flat (misses all)"]
    x, y = line_of(plots["roc"].axes[0], "flat").get_data()
    assert not y[x < 1].any()
    assert all(rendered(figure, "svg") for figure in plots.values())


def test_infinite_scores_are_in_the_outermost_bars():
    scores = np.random.default_rng(0).standard_normal(2 * COUNT)
    scores[: COUNT // 2], scores[-COUNT // 4 :] = np.inf, -np.inf
    mated, non_mated = curve_plots([of_scores("m", scores)])["scores"].axes[0].patches
    ends = mated.get_data().values[-1], non_mated.get_data().values[0]
    assert ends == pytest.approx((50, 25), abs=0.5)


def test_twelve_lines_differ_in_grey():
    def in_grey(position):
        figure = Figure((0.32, 0.2))  # As long as in a legend.
        style = line_style(position) | {"color": "black", "markevery": [1]}
        if style["markerfacecolor"] != "white":
            style["markerfacecolor"] = "black"
        figure.add_axes((0, 0, 1, 1), frame_on=False).plot([0, 0, 0], **style)
        return np.asarray(PIL.Image.open(io.BytesIO(rendered(figure, "png"))).convert("L")) < 128

    for one, other in combinations(map(in_grey, range(12)), 2):
        assert (one ^ other).sum() > 0.15 * (one | other).sum()


@pytest.mark.parametrize("layout", ["own figure", None, "constrained"])
@pytest.mark.parametrize("count", [2, 10])
def test_the_legend_is_whole_and_hides_no_data(layout, count):
    names = ["_$x^$", *(f"a method with a long name, number {n}" for n in range(1, count))]
    methods = [method(name, 0.002 * 1.8**index) for index, name in enumerate(names)]
    if layout == "own figure":
        figure = (axes := drawn("det", methods)).figure
        assert figure.get_figwidth() == 3.4
    else:
        figure = Figure(layout=layout)
        draw_into(axes := figure.add_subplot(), curve_drawings(methods)["det"])
    figure.draw_without_rendering()
    legend = axes.get_legend() or figure.legends[0]
    box = legend.get_window_extent()
    assert names_in(legend) == names
    assert all(figure.bbox.contains(*corner) for corner in box.corners())
    assert not box.overlaps(axes.xaxis.get_tightbbox())
    for name in names:
        points = axes.transData.transform(line_of(axes, name).get_xydata())
        assert not any(box.contains(*point) and axes.bbox.contains(*point) for point in points)


def test_a_board_draws_in_a_users_axes_and_says_how_it_joined_the_folds():
    methods = {
        "fixed": {"comparator": "cosine"},
        "pca": {"transform": {"pca": {"dimension": 5}}, "comparator": "cosine"},
    }
    samples, axes = toys.clusters(40, noise=1), Figure().add_subplot()
    run = toys.run_all(methods, samples, out="results")
    board = biofw.leaderboard("results")
    assert board.plot("det", ax=axes) is axes
    assert sorted(names_in(axes.get_legend())) == ["fixed", "pca †"]
    assert "2 folds pooled († averaged)" in axes.get_title("left")
    assert "Mean of 2 folds" in biofw.leaderboard(run["pca"]).plot("roc").get_title("left")
    with pytest.raises(InputError, match=r"no plot 'cmc'.*det, roc"):
        board.plot("cmc")
    searched = toys.run(methods["fixed"], samples, toys.ONE_SHOT, out="results")
    with pytest.raises(InputError, match=r"2 boards.*boards\[0\]"):
        biofw.leaderboard("results").plot("det")
    ranks, rates = line_of(biofw.leaderboard(searched).plot("cmc"), "m").get_data()
    assert rates[ranks == 5] == pytest.approx(100 * searched.metrics["rank5"].mean)


def test_the_fmr_is_a_fraction_in_tables_and_on_axes(cli, tmp_path):
    scores = np.r_[np.full(COUNT - 60, 2), np.zeros(60), np.full(6, 2), np.zeros(COUNT - 6)]
    rows = (f"{int(mated)},{score}\n" for mated, score in zip(MATED, scores, strict=True))
    (tmp_path / "scores.csv").write_text("label,score\n" + "".join(rows))
    options = "--threshold", "1", "--plots", tmp_path, "--plot-format", "svg"
    table = cli("metrics", tmp_path / "scores.csv", *options)[1]
    cells = dict(line.split()[:2] for line in table.splitlines() if line.startswith("f"))
    assert (cells["fmr"], cells["fnmr"]) == ("2.00e-3", "2.00") and "fnmr@fmr=0.001" in cells
    for plot in ("det", "roc"):
        picture = (tmp_path / f"{plot}.svg").read_text()
        assert ">0.001</text>" in picture and ">False match rate</text>" in picture
