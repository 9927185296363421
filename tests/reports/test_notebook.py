"""Data frames, plots and HTML of results, runs, leaderboards, tables and comparisons."""

import io
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import biofw
from biofw.reports.formats import as_csv
from biofw.results.result import Failed, Run

NAME = "<img src=x> & $a$"


@pytest.fixture(scope="module")
def run():
    rng, subjects = np.random.default_rng(0), np.arange(80) // 4
    centres, noise = rng.standard_normal((20, 8))[subjects], rng.standard_normal((80, 8))
    results = [
        biofw.evaluate(centres + scale * noise, subjects, name=name)
        for name, scale in ((NAME, 0.5), ("other", 1))
    ]
    return Run(results[0].experiment, [*results, Failed("broken", "<b>why</b>")])


class Parsed(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_notebook_shows_the_terminals_words_as_text(run):
    views = [run, run[NAME], biofw.leaderboard(*run.results), biofw.table(*run.results)]
    for shown in [*views, biofw.compare(run[NAME], run["other"])]:
        page = Parsed(shown)
        assert page.tags == {"div", "p", "table", "thead", "tbody", "tr", "th", "td"}
        assert NAME in "".join(page.texts)
        assert " ".join(page.texts).split() == str(shown).replace("─", "").split()


def test_frames_have_the_figures(run):
    frame, eer = run.to_frame().set_index("method"), run[NAME].metrics["eer"]
    assert frame.loc[NAME, ["eer", "eer low", "eer high"]].tolist() == [eer.mean, *eer.interval]
    assert frame.loc["broken", "error"] == "<b>why</b>" and frame["eer sem"].dtype == float
    assert run[NAME].to_frame()["eer"].tolist() == [eer.mean]
    board = biofw.leaderboard(*run.results)
    written = pd.read_csv(io.StringIO(as_csv(board))).drop(columns="beyond_protocol")
    pd.testing.assert_frame_equal(board.to_frame()[written.columns], written)
    table = biofw.table(*run.results, columns="all-pairs:eer").to_frame()
    assert table["all-pairs:eer"].tolist() == frame["eer"].tolist()[:2]


def test_without_pandas_a_frame_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        run.to_frame()


def test_each_draws_its_methods_in_the_given_axes(run):
    for shown, count in ((run["other"], 1), (run, 2), (biofw.table(*run.results), 2)):
        axes = Figure().subplots()
        assert shown.plot(ax=axes) is axes and "False match" in axes.get_xlabel()
        assert len(axes.get_legend().get_texts()) == count


@pytest.mark.parametrize("own_axes", [True, False])
def test_results_drawn_one_after_another_make_one_plot(run, own_axes):
    def shown(axes):
        names = [text.get_text() for text in axes.get_legend().get_texts()]
        looks = [(each.get_markeredgecolor(), each.get_xydata().tolist()) for each in axes.lines]
        return names, looks, axes.get_xlim(), axes.get_ylim(), axes.figure.legends

    board = biofw.leaderboard(*run.results).boards[0]
    first, second = board.results
    axes = second.plot(ax=first.plot(ax=Figure().subplots() if own_axes else None))
    assert shown(axes) == shown(board.plot(ax=Figure().subplots()))
    axes.clear()
    assert len(second.plot(ax=axes).get_legend().get_texts()) == 1


def test_a_plot_in_a_figure_of_its_own_shows_in_a_notebook(run):
    assert run.plot()._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(biofw.InputError, match="numbered 0 to 0, not 1"):
        biofw.table(*run.results).plot(column=1)
