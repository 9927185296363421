"""One metric on runs, stored results, tallies, score files and searches."""

import json
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from pydantic import PositiveInt
from sklearn.metrics import roc_auc_score

import biofw
import toys
from biofw import InputError
from biofw.api import Evaluation, Metric, NoFigureError, Plugin, Rule
from biofw.evaluation import names
from biofw.evaluation.names import resolve_metric
from biofw.metrics import (
    Axis,
    Dots,
    HeatMap,
    Line,
    Lines,
    Measure,
    Subjects,
    Table,
    Value,
    mean_of,
    targets,
)
from biofw.metrics.rankings import JoinedRankings, WholeRankings
from biofw.registry import Installed, registry
from biofw.scores.export import write_bob_csv
from biofw_identification.closed_set import Identification
from biofw_verification.protocol import Verification
from modal_toys import views

SAMPLES = toys.clusters(30, noise=1.0)
SUBJECTS = np.arange(len(SAMPLES)) // 4
METHODS = {name: {"comparator": name} for name in ("euclidean", "cosine")}
EUCLIDEAN = METHODS["euclidean"]
TWO_SHOTS = {"identification": {"gallery": {"image": [1, 2]}}}
REIDENTIFICATION = {"reidentification": {"probes": {"image": 1}}}


@dataclass
class MatedMean(Metric):
    lower_is_better, is_rate = False, False
    scale: PositiveInt = 1
    camera: str | None = None

    def measure(self, scored):
        pairs = scored.pairs
        kept = pairs.mated
        if self.camera:
            kept = kept & (scored.labels("camera")[0] == self.camera)
        return mean_of(self.scale * pairs.scores[kept].astype(float), pairs.subjects[kept])


class Sorting(Metric):
    lower_is_better = True

    def measure(self, scored):
        scored.pairs.scores.sort()


class NotANumber(Metric):
    lower_is_better = True

    def measure(self, scored):
        return Measure(float("nan"))


class OwnThreshold(MatedMean):
    has_target = True


@pytest.fixture
def install(monkeypatch):
    def add(name, component):
        monkeypatch.setattr(toys, component.__name__, component, raising=False)
        plugin = Plugin("metric", name, f"toys:{component.__name__}", "A test.")
        found = [Installed(plugin, metadata.EntryPoint(name, "toys", "biofw"))]
        monkeypatch.setitem(registry().installed, ("metric", name), found)
        names._resolved.cache_clear()

    yield add
    names._resolved.cache_clear()


def mated_of(outcome):
    first, second = (SUBJECTS[side] for side in outcome.fold.test.sides)
    return first == second


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("fnmr@fmr=1e-4", "fnmr@fmr=0.0001"),
        ("fnmr@fmr=0.00010", "fnmr@fmr=0.0001"),
        ("rank05", "rank5"),
        ("rank-5", "rank5"),
        ("accuracy@eer", "accuracy@eer"),
        ("map-trapezoid", "map-trapezoid"),
        ("landmarks-within-5e-2", "landmarks-within-0.05"),
        ("mine@camera=a,scale=2", "mine@scale=2,camera=a"),
    ],
)
def test_a_name_has_one_spelling(install, typed, name):
    install("mine", MatedMean)
    assert resolve_metric(typed).name == resolve_metric(name).name == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("err", "Did you mean 'eer'"),
        ("eer5", "no metric is named"),
        ("rank", "as in rankNUMBER"),
        ("rank0", "at least 1"),
        ("rank1.5", "a whole number"),
        ("fnmr@fmr=2", "a fraction"),
        ("fnmr@fmr=nan", "a fraction"),
        ("fnmr@far=0.1", "Did you mean 'fmr'"),
        ("fnmr@fmr=0.1,fmr=0.2", "each parameter once"),
        ("fnmr@fmr=", "each parameter once"),
        ("mine@scale=0", "greater than 0"),
    ],
)
def test_a_wrong_name_is_refused_before_any_work(install, typed, message):
    install("mine", MatedMean)
    with pytest.raises(InputError, match=message):
        toys.run(EUCLIDEAN, SAMPLES, metrics=[typed], out="out")
    assert not Path("out").exists()


def test_a_plugin_cannot_take_over_a_numbered_name(install):
    install("rank1", MatedMean)
    with pytest.raises(InputError, match="both answer to 'rank1'"):
        resolve_metric("rank1")


def test_a_metric_changes_nothing_that_is_stored():
    plain = toys.run(EUCLIDEAN, SAMPLES, out="out")
    more = toys.run(EUCLIDEAN, SAMPLES, out="out", metrics=["fnmr@fmr=1e-1", "fnmr@fmr=1e-2"])
    assert list(more.metrics) == [*plain.metrics, "fnmr@fmr=0.1"]
    assert more.experiment.fingerprint == plain.experiment.fingerprint
    assert list(Path("out/toy").iterdir()) == [plain.folder]


def test_a_new_metric_ranks_results_that_were_stored_before_it(install, cli):
    run = toys.run_all(METHODS, SAMPLES, toys.ONE_SHOT, out="out")
    install("mine", MatedMean)
    (board,) = json.loads(cli("leaderboard", "out", "--metric", "mine", "--json")[1])["boards"]
    assert [row["method"] for row in board["results"]] == ["cosine", "euclidean"]
    assert board["metric"] == "mine" and board["tests"][0]["significant"]
    for row in board["results"]:
        (outcome,) = run[row["method"]].outcomes
        expected = outcome.scores[mated_of(outcome)].mean()
        assert row["metrics"]["mine"]["mean"] == pytest.approx(expected)
    folders = [result.folder for result in run.results]
    assert biofw.compare(*folders, metric="mine").winner == "cosine"
    by_camera = biofw.leaderboard("out", metric="mine@scale=02/b", by=["camera"]).boards[0]
    assert by_camera.metric == "mine@scale=2/b"


@pytest.mark.parametrize("protocol", [toys.VERIFICATION, TWO_SHOTS, REIDENTIFICATION])
def test_a_run_its_folder_and_its_export_give_one_figure(install, cli, protocol):
    install("mine", MatedMean)
    asked = ["mine@camera=a", "auc", "fnmr@fmr=0.2", "rank2", "map"]
    result = toys.run(EUCLIDEAN, SAMPLES, protocol, metrics=asked, by=["camera"], out="out")
    cli("export", result.folder, "--out", "scores.csv")
    options = [word for name in asked for word in ("--metric", name)]
    for source in ("out", "scores.csv"):
        (found,) = json.loads(cli("metrics", source, *options, "--by", "camera", "--json")[1])[
            "results"
        ]
        for name in (*asked, "fnmr@fmr=0.2/a"):
            assert found["metrics"][name]["mean"] == pytest.approx(result.metrics[name].mean)
    assert (result.metrics["map"].mean is None) == (protocol is toys.VERIFICATION)


def test_pairs_of_a_search_follow_its_rule():
    result = toys.run(EUCLIDEAN, SAMPLES, REIDENTIFICATION, metrics=["auc"])
    (outcome,) = result.outcomes
    probes, gallery = outcome.fold.test.sides
    kept = ~(mated_of(outcome) & (probes % 2 == gallery % 2))
    expected = roc_auc_score(mated_of(outcome)[kept], outcome.scores[kept])
    assert not kept.all() and result.metrics["auc"].mean == pytest.approx(expected)


def test_trials_of_another_kind_and_tallies_get_the_reason(cli):
    asked = ["eer", "accuracy", "landmark-error", "map", "rank3"]
    whole = toys.run(EUCLIDEAN, SAMPLES, TWO_SHOTS, metrics=asked).metrics
    tallied = toys.run(EUCLIDEAN, SAMPLES, TWO_SHOTS, metrics=asked, max_scores=10, out="t").metrics
    assert "threshold" in whole["accuracy"].reason and "landmarks" in whole["landmark-error"].reason
    assert "tally" in tallied["eer"].reason and "tally" in tallied["map"].reason
    assert tallied["rank3"].mean == whole["rank3"].mean
    status, _, err = cli("leaderboard", "t", "--metric", "eer")
    assert status == 2 and "keeps a tally" in err
    all_pairs = toys.run(EUCLIDEAN, SAMPLES, "all-pairs", metrics=["rank1"]).metrics
    assert "each pair counts once" in all_pairs["rank1"].reason


def test_a_board_to_which_the_metric_does_not_apply_keeps_its_own():
    results = [
        toys.run(EUCLIDEAN, SAMPLES, protocol) for protocol in (toys.VERIFICATION, TWO_SHOTS)
    ]
    boards = biofw.leaderboard(*results, metric="rank2").boards
    found = {board.metric: "rank2" in board.results[0].metrics for board in boards}
    assert found == {"rank2": True, "accuracy": False}


class NoFirstImages(Rule):
    def counted(self, samples, trials):
        return (trials.sides[1] % 4 != 0) | (trials.sides[1] < 8)


@dataclass
class Choosy(Identification):
    counting_rule = NoFirstImages()


def test_a_protocols_own_rule_holds_for_fused_ranks_and_is_never_passed_over_by_a_tally():
    protocol = Choosy(gallery={"image": ["1", "2"]})
    result = toys.run(EUCLIDEAN, SAMPLES, protocol)
    (outcome,) = result.outcomes
    test = outcome.fold.test
    best = np.where(test.counted(SAMPLES), outcome.scores, -np.inf).argmax(axis=1)
    expected = np.mean(SUBJECTS[test.gallery[best]] == SUBJECTS[test.probes])
    assert result.metrics["rank1"].mean == pytest.approx(expected)
    with pytest.raises(InputError, match="tally"):
        toys.run(EUCLIDEAN, SAMPLES, protocol, max_scores=10)


def test_the_figures_of_a_fold_share_one_sort(monkeypatch):
    protocol = {"verification": {"folds": 2, "fmr": [0.5]}}  # No target pools the folds.
    result, calls, roc = toys.run(EUCLIDEAN, SAMPLES, protocol), [], targets.roc
    monkeypatch.setattr(targets, "roc", lambda *scores: calls.append(1) or roc(*scores))
    result.with_metrics(["fnmr@fmr=0.1", "fnmr@fmr=0.2"]).to_json()
    assert len(calls) == len(result.outcomes)


@dataclass
class Extended(Verification):
    metrics = ("eer", "auc", "pairs")

    def evaluate(self, samples, outcome):
        own = {"pairs": len(outcome.scores), "auc": 0.25}
        measures = {name: Measure(value, lower_is_better=False) for name, value in own.items()}
        return Evaluation({**super().evaluate(samples, outcome).metrics, **measures})


def test_a_protocols_own_figure_stands_beside_the_plugins_and_wins_a_shared_name():
    found = toys.run(
        EUCLIDEAN, SAMPLES, Extended(folds=2), metrics=["auc", "pairs", "hter"]
    ).metrics
    plain = toys.run(EUCLIDEAN, SAMPLES).metrics
    assert list(found) == ["eer", "auc", "pairs", "hter"] and found["auc"].mean == 0.25
    assert all(found[name].folds == plain[name].folds for name in ("eer", "hter"))


def test_a_faulty_metric_is_named_and_harms_no_other_figure(install):
    install("sorting", Sorting), install("undefined", NotANumber), install("own", OwnThreshold)
    result = toys.run(EUCLIDEAN, SAMPLES, by=["camera"])
    before = toys.scores(result).copy()
    with pytest.raises(InputError, match="the metric 'sorting'.*copy one"):
        result.with_metrics(["sorting"])
    assert np.array_equal(toys.scores(result), before)
    found = result.with_metrics(["undefined", "own"]).metrics
    assert found["undefined"].mean is None
    assert found["own"].mean and "whole set's threshold" in found["own/a"].reason


def test_a_parameter_search_goes_by_any_metric(install):
    install("mine", MatedMean)

    def chosen(metric):
        method = {"transform": {"pca": {"dimension": {"search": [1, 8]}}}, **EUCLIDEAN}
        result = toys.run({**method, "search": {"metric": metric}}, SAMPLES)
        return {report["search"][-1] for report in result.reports}

    # Fewer dimensions bring all samples closer, and separate the subjects less well.
    assert (chosen("mine"), chosen("accuracy@eer")) == ({"1"}, {"8"})
    with pytest.raises(InputError, match="no metric is named 'err'"):
        chosen("err")


def test_joined_searches_equal_the_same_rows_in_one_block():
    rng = np.random.default_rng(0)
    scores, mated = rng.integers(0, 5, (30, 8)).astype(float), rng.random((30, 8)) < 0.15
    subjects = Subjects.unknown(30)
    whole = WholeRankings(scores, mated, subjects)
    cuts = np.split(np.arange(30), [7, 20])
    joined = JoinedRankings([WholeRankings(scores[at], mated[at], subjects[at]) for at in cuts])
    assert np.array_equal(joined.ranking.probes, whole.ranking.probes)
    assert joined.rank(2).value == whole.rank(2).value
    assert joined.mean_precision().value == whole.mean_precision().value
    assert joined.open_set.at_target(0.5).value == whole.open_set.at_target(0.5).value


def test_a_search_is_not_taken_from_the_cache_once_its_metric_has_changed(install):
    class Reversed(MatedMean):
        lower_is_better = True

    def chosen(component):
        install("mine", component)
        method = {"transform": {"pca": {"dimension": {"search": [1, 8]}}}, **EUCLIDEAN}
        result = toys.run({**method, "search": {"metric": "mine"}}, SAMPLES, cache=True)
        return {report["search"] for report in result.reports}

    assert chosen(MatedMean).isdisjoint(chosen(Reversed))


@dataclass
class WeakMates(Metric):
    lower_is_better = True

    def measure(self, scored):
        pairs = scored.pairs
        weak = pairs.scores[pairs.mated] < np.median(pairs.scores[pairs.mated])
        return mean_of(weak, pairs.subjects[pairs.mated])


class AboveMedian(Metric):
    lower_is_better, when_unbalanced = False, "hter"

    def measure(self, scored):
        pairs = scored.pairs
        return Measure(np.mean((pairs.scores > np.median(pairs.scores)) == pairs.mated))


class TrueAccepts(Metric):
    lower_is_better, has_target = False, True

    def measure(self, scored):
        misses = scored.errors.at_target(0.25)
        return misses if misses.value is None else replace(misses, value=1 - misses.value)


@pytest.mark.parametrize(
    ("protocol", "decision"), [(toys.VERIFICATION, "accuracy"), (TWO_SHOTS, "rank1")]
)
def test_trials_that_a_metric_does_not_name_are_not_listed_as_others(
    install, cli, protocol, decision
):
    install("weak", WeakMates)
    results = toys.run_all(METHODS, SAMPLES, protocol, out="out").results
    found = biofw.compare(*results, metric="weak")
    assert (found.metric, found.decision) == ("weak", decision)
    assert found.disagreements == biofw.compare(*results).disagreements
    files = [f"{result.method}.csv" for result in results]
    for result, file in zip(results, files, strict=True):
        cli("export", result.folder, "--out", file)
    assert (
        json.loads(cli("compare", *files, "--metric", "weak", "--json")[1])["decision"] == decision
    )


def test_searches_that_do_not_count_shift_no_disagreement():
    protocol = {"cross-modal": {"folds": 2, "probes": ["a", "b"], "gallery": ["a"]}}
    samples = [
        replace(sample, modality="ab"[index % 2])
        for index, sample in enumerate(toys.clusters(30, each=2, noise=1.0))
    ]
    results = toys.run_all(METHODS, samples, protocol).results
    right = [set(), set()]
    for probes, result in zip(right, results, strict=True):
        for outcome in result.outcomes:
            test = outcome.fold.test
            best = test.gallery[outcome.scores.argmax(axis=1)]
            probes |= {samples[probe].id for probe in test.probes[test.probes == best + 1]}
    listed = {trial.probe for trial in biofw.compare(*results).disagreements}
    assert listed and listed == right[0] ^ right[1]


def test_a_figure_without_evidence_has_a_mean_over_modalities(install):
    install("mine", AboveMedian)
    protocol = {"cross-modal": {"folds": 2}}
    method = {"comparator": {"cca": {"dimension": 4}}}
    result = toys.run(method, views(30, "abc", noise=1), protocol, metrics=["mine"])
    parts = [figure.mean for name, figure in result.metrics.items() if name.startswith("mine/")]
    assert result.to_json()["metrics"]["mine"]["interval"] is None
    assert result.metrics["mine"].mean == pytest.approx(np.mean(parts))
    assert result.metrics["mine"].cannot_rank


def test_a_condition_across_modalities_gets_no_threshold_of_its_own():
    protocol, name = {"cross-modal": {"folds": 2}}, "fnmr@fmr=0.1"
    method = {"comparator": {"cca": {"dimension": 4}}}
    result = toys.run(method, views(30, "ab", noise=1), protocol, metrics=[name], by=["modality"])
    assert result.metrics[name].mean is not None
    assert "whole set's threshold" in result.metrics[f"{name}/a"].reason


def test_a_metric_that_needs_balance_ranks_only_balanced_trials(install):
    install("mine", AboveMedian)
    assert biofw.leaderboard(toys.run(EUCLIDEAN, SAMPLES), metric="mine").boards[0].metric == "mine"
    searches = toys.run(EUCLIDEAN, SAMPLES, TWO_SHOTS)
    with pytest.raises(InputError, match="does not rank here"):
        biofw.leaderboard(searches, metric="mine")
    assert list(searches.with_metrics(["mine"]).metrics) == [*searches.metrics, "mine"]
    assert searches.with_metrics(["mine", "eer"]).metrics["eer"].mean is not None


def test_a_rate_of_one_half_is_not_taken_for_its_complement(install, cli):
    install("accepts", TrueAccepts)
    rows = ["9,1,day", "8,1,day", "1,1,night", "1,1,night"]
    rows += ["5,0,day", "4,0,night", "3,0,day", "2,0,night"]
    Path("scores.csv").write_text("\n".join(["score,label,light", *rows]))
    printed = cli("metrics", "scores.csv", "--metric", "accepts", "--by", "light", "--json")[1]
    found = json.loads(printed)["results"][0]["metrics"]
    assert found["accepts"]["mean"] == 0.5 and found["accepts/day"]["mean"] is None


class Shown(MatedMean):
    def tables(self):
        return {"means": self.table, "never": self.never}

    def plots(self):
        return {"dots@a=1": self.dots, "lines": self.lines, "heat": self.heat, "never": self.never}

    def never(self, folds):
        raise NoFigureError("it rains")

    def table(self, folds):
        mean = Value.of([replace(self.measure(fold), is_rate=False) for fold in folds])
        row = ["<b>$x$", len(folds), mean, Value(1e-5, "p")]
        return Table("Means", ["kind", "folds", "mean", "p"], [row])

    def dots(self, folds):
        values = {"$x_$": Value(0.01, "fraction", (0, 0.1)), "none": Value(None)}
        return Dots("Dots.", Axis("FMR", "fraction", "log"), values)

    def lines(self, folds):
        x = np.array([0, 0.1, 0.5])
        lines = [Line(name, x, x + n / 10) for name in ("a", "_b") for n in range(len(folds))]
        return Lines("Lines.", Axis("x", scale="det"), Axis("y"), lines)

    def heat(self, folds):
        values = np.array([[1e-3, 0], [np.nan, 1e-5]])
        return HeatMap("Heat.", Axis("FMR", "fraction", "log"), "ab", "ab", values)


def test_tables_pool_only_the_folds_that_have_one_scale(install):
    install("shown", Shown)
    result = toys.run(EUCLIDEAN, SAMPLES, metrics=["shown"])
    folds = [outcome.scores[mated_of(outcome)] for outcome in result.outcomes]
    (pooled,) = result.tables["means"].records
    assert pooled["folds"] == 1
    assert pooled["mean"] == pytest.approx(np.concatenate(folds).mean())
    assert pooled["mean low"] < pooled["mean"] < pooled["mean high"]
    assert result.to_json()["tables"]["means"]["rows"] == [pooled]
    fitted = replace(result, fitted=True)
    assert fitted.tables["means"].records[0]["folds"] == len(folds) > 1
    assert f"Means: Mean of {len(folds)} folds." in str(fitted)
    assert "No table never: it rains." in str(fitted)
    heights = np.array([0, 10, 50]) + 10 * np.mean(range(len(folds)))
    assert fitted.plot("lines").lines[0].get_ydata() == pytest.approx(heights)
    assert result.plot("dots").get_yticklabels()[0].get_text() == "$x_$"
    with pytest.raises(InputError, match="no plot 'never': it rains"):
        result.plot("never")


def test_tables_and_plots_reach_every_output_once(install, cli, tmp_path):
    install("shown", Shown)
    run = toys.run_all(METHODS, SAMPLES, out=tmp_path / "results")
    assert "tables" not in run["cosine"].to_json()
    page, plots, file = tmp_path / "page.html", tmp_path / "plots", tmp_path / "scores.csv"
    _, out, _ = cli("leaderboard", tmp_path / "results", "--metric", "shown", "--html", page)
    assert out.count("<b>$x$") == page.read_text().count("&lt;b&gt;$x$") == 2
    assert page.read_text().count("<figcaption>Heat.") == 2
    write_bob_csv(run["cosine"], file)
    asked = ("--metric", "shown", "--metric", "shown@scale=2")
    _, out, _ = cli("metrics", file, *asked, "--plots", plots, "--plot-format", "svg")
    assert out.count("<b>$x$") == out.count("<0.001") == 1
    drawn = {each.stem for each in plots.iterdir()} - {"det", "roc", "scores"}
    assert drawn == {"dots-a-1", "lines", "heat"}
