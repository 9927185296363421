"""Detection costs and cllr, against llreval, brute force and published figures."""

import json
from dataclasses import replace

import numpy as np
import pytest
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr

import toys
from biofw import InputError
from biofw.evaluation.names import resolve_metric
from biofw.metrics import Subjects, summarise
from biofw.scores.figures import Asked, evaluate
from biofw.scores.reading import read_scores
from biofw.trials.scored import ScoredArrays


def scored(scores, mated):
    mated = np.array(mated, bool)
    return ScoredArrays((np.asarray(scores), mated, Subjects.unknown(len(mated))))


def measure(name, scores, mated):
    return resolve_metric(name).metric.measure(scored(scores, mated))


def ratios(count, seed=0, gap=2.0):
    """True log-likelihood ratios, of which a third are mated."""
    mated = np.arange(count) % 3 == 0
    return gap * (np.random.default_rng(seed).standard_normal(count) + gap * (mated - 0.5)), mated


@pytest.mark.parametrize("decimals", [-1, 0, 1, 9])
@pytest.mark.parametrize("count", [6, 60, 3000])
def test_cllr_and_min_cllr_agree_with_llreval_on_tied_scores(count, decimals):
    scores, mated = ratios(count, seed=count)
    scores = scores.round(decimals)
    _, actual, least = scoreslabels_2_eer_cllr_mincllr(scores, mated.astype(int))
    assert measure("cllr", scores, mated).value == pytest.approx(actual, abs=1e-9)
    assert measure("min-cllr", scores, mated).value == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("kind", [np.float32, float])
@pytest.mark.parametrize(("p", "miss", "false"), [(0.05, 1, 1), (0.01, 10, 1), (0.9, 1, 2)])
@pytest.mark.parametrize("decimals", [0, 3])
def test_detection_costs_agree_with_trying_every_threshold(p, miss, false, decimals, kind):
    scores, mated = ratios(3000)
    scores = scores.round(decimals).astype(kind)
    scores[:40], scores[40:44], scores[44:48] = np.nan, np.inf, -np.inf
    weights = p * miss, (1 - p) * false

    def cost(threshold):
        match = scores >= threshold
        return np.dot(weights, [1 - match[mated].mean(), match[~mated].mean()]) / min(weights)

    settings = f"@p={p},miss={miss},false_match={false}"
    least = measure(f"min-dcf{settings}", scores, mated)
    assert least.value == pytest.approx(min(map(cost, np.unique(scores))))
    assert least.value == pytest.approx(cost(least.details["threshold"]))
    actual = cost(np.log(weights[1] / weights[0]))
    assert measure(f"act-dcf{settings}", scores, mated).value == pytest.approx(actual)


def test_the_plots_pass_through_the_figures():
    scores, mated = ratios(600)
    scores[:9] = np.nan
    plots = resolve_metric("cllr").metric.plots()
    _, actual, least = plots["bayes-error"]([scored(scores, mated)]).means
    for at in (40, 120, 170):
        p = 1 / (1 + np.exp(-actual.x[at]))
        assert actual.y[at] == pytest.approx(measure(f"act-dcf@p={p}", scores, mated).value)
        assert least.y[at] == pytest.approx(measure(f"min-dcf@p={p}", scores, mated).value)
    below, above = plots["tippett"]([scored(scores, mated)]).means
    x = np.array([-99, -1, 0.5, 99])
    assert below.at(x) == pytest.approx(1 - (scores[mated] > x[:, None]).mean(axis=1))
    assert above.at(x) == pytest.approx((scores[~mated] > x[:, None]).mean(axis=1))


@pytest.mark.parametrize(
    ("scores", "actual", "least"),
    [
        ([np.nan] * 4, 1, 1),
        ([0.0] * 4, 1, 1),
        ([np.inf, np.nan, -np.inf, -np.inf], 0.25, 0.25),
        ([1e308, 1e308, -1e308, -1e308], 0, 0),
        ([-np.inf, -np.inf, 1, 1], None, 1),
    ],
)
def test_failures_cost_one_bit_and_a_wrong_certainty_has_no_figure(scores, actual, least):
    figures = [measure(name, scores, [1, 1, 0, 0]) for name in ("cllr", "min-cllr", "min-dcf@p=.5")]
    assert [each.value for each in figures[:2]] == pytest.approx([actual, least])
    for summary in (summarise([each]) for each in figures):
        assert summary.interval or summary.reason or summary.evidence().doubt


@pytest.mark.parametrize("name", ["cllr", "act-dcf@p=0.1"])
@pytest.mark.parametrize("count", [300, 30_000])
def test_only_scores_that_are_no_ratios_get_a_remark(name, count):
    scores, mated = ratios(count)
    assert measure(name, scores, mated).remark is None
    for others in (scores / 10, scores * 10, scores + 3, np.exp(scores)):
        assert "not calibrated" in measure(name, others, mated).remark


@pytest.mark.parametrize("name", ["min-dcf", "min-dcf@p=5", "act-dcf@p=nan", "min-dcf@p=.1,miss=0"])
def test_a_wrong_prior_or_cost_is_refused(name):
    with pytest.raises(InputError, match=r"'p'|a cost"):
        resolve_metric(name)


def saved(file, scores, mated):
    np.savetxt(file, np.c_[mated, scores], "%d,%.17g", header="label,score", comments="")
    return file


@pytest.mark.parametrize("kind", ["logistic", "isotonic"])
def test_development_scores_calibrate_a_file_of_distances(cli, tmp_path, kind):
    (scores, mated), dev = ratios(3000), ratios(6000, seed=1)
    files = [saved(tmp_path / "test.csv", 900 - 50 * scores, mated), "--dev"]
    files += [saved(tmp_path / "dev.csv", 900 - 50 * dev[0], dev[1]), "--metric", "cllr"]
    plain, calibrated = (
        json.loads(cli("metrics", *files, "--distance", "--json", *more)[1])["results"][0][
            "metrics"
        ]
        for more in ((), ("--calibrate", kind))
    )
    best = measure("cllr", scores, mated).value
    assert calibrated["cllr"]["mean"] == pytest.approx(best, abs=0.01)
    assert "remark" in plain["cllr"] and "remark" not in calibrated["cllr"]
    assert all(calibrated[name]["mean"] == plain[name]["mean"] for name in ("eer", "auc", "hter"))
    assert "give --distance" in cli("metrics", *files, "--calibrate", kind)[2]
    assert "give --dev" in cli("metrics", files[0], "--calibrate", kind)[2]


def test_a_calibration_does_not_learn_from_trials_of_the_test(cli, tmp_path):
    def named(file, scores, mated, start=0):
        rows = zip(range(start, start + len(mated)), mated, scores, strict=True)
        lines = (f"p{at},r{at},{label:d},{score}\n" for at, label, score in rows)
        (tmp_path / file).write_text("probe,reference,label,score\n" + "".join(lines))
        return tmp_path / file

    scores, mated = ratios(300)
    command = (
        "metrics",
        named("test", scores[:200], mated[:200]),
        "--calibrate",
        "logistic",
        "--dev",
    )
    assert "share 50 trials" in cli(*command, named("dev", scores[150:], mated[150:], 150))[2]
    assert cli(*command, named("numbered-alike", *ratios(300, seed=1)))[0] == 0


def test_voxsrc_gives_the_published_cost_and_llrevals_cllr(data):
    if not (folder := data.parent / "scores" / "voxsrc2023").is_dir():
        pytest.skip("there is no folder of score files beside the data")
    table = read_scores(folder / "VoxSRC2023_val_score.txt", key=folder / "VoxSRC2023_val.txt")
    found = evaluate("", table, Asked(metrics=["min-dcf@p=0.05", "cllr", "min-cllr"])).metrics
    assert found["min-dcf@p=0.05"].mean == pytest.approx(0.2142, abs=5e-5)
    assert found["cllr"].mean == pytest.approx(0.845537, abs=5e-7) and found["cllr"].remark
    assert found["min-cllr"].mean == pytest.approx(0.154000, abs=5e-7)


@pytest.mark.parametrize("prior", [1e-9, 0.05, 0.5, 0.999])
def test_min_dcf_of_a_tally_is_that_of_the_listed_scores_with_ties_and_failures(prior):
    samples = toys.clusters(60, noise=0.7)
    samples = [replace(each, features=each.features.round()) for each in samples]
    samples[7] = replace(samples[7], features=np.full(8, np.nan, np.float32))
    name = resolve_metric(f"min-dcf@p={prior}").name
    whole, tallied = (
        toys.run({"comparator": "euclidean"}, samples, "all-pairs", metrics=[name], **options)
        for options in ({}, {"max_scores": 0})
    )
    (outcome,), subjects = whole.outcomes, np.arange(240) // 4
    sides = subjects[outcome.fold.test.probes], subjects[outcome.fold.test.enrolled]
    rows, columns = np.nonzero(outcome.fold.test.probes[:, None] < outcome.fold.test.enrolled)
    people = Subjects(sides[0][rows], sides[1][columns])
    pairs = ScoredArrays((outcome.scores[rows, columns], people.first == people.second, people))
    listed = summarise([resolve_metric(name).metric.measure(pairs)])
    assert tallied.tallied and tallied.metrics[name].mean == pytest.approx(listed.mean)
    if prior == 0.05:
        assert tallied.metrics[name].interval == pytest.approx(listed.interval, abs=0.005)
