"""TAR, ZeroFMR, ZeroFNMR, d', mINP, FPIR and FNIR against brute force, by every way in."""

import json
import statistics
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.api import Block, FigureRules, Fold, Outcome, Sample, Tallying
from biofw.evaluation.measuring import Wanted, measures_of
from biofw.evaluation.names import resolve_metric
from biofw.metrics import Subjects, difference, summarise, tally_of_whole
from biofw.numerics.samples import Samples
from biofw.trials.scored import ScoredArrays
from biofw.trials.scored_folds import kind_of_fold

SUBJECTS = np.r_[np.arange(12), np.arange(27) % 9]
TEST = Block(np.arange(12), np.arange(12, 39))
MATED = SUBJECTS[:12, None] == SUBJECTS[12:]
SAMPLES = Samples.of([Sample(str(row), f"s{subject:02}") for row, subject in enumerate(SUBJECTS)])


def block(seed):
    """Scores with many ties and, for odd seeds, failures."""
    rng = np.random.default_rng(seed)
    scores = np.round(rng.standard_normal(MATED.shape) + 2 * MATED, seed % 3).astype("f4")
    return np.where(rng.random(MATED.shape) < 0.03 * (seed % 2), np.nan, scores)


def figures(scores, names, tallying=None):
    if tallying:
        scores = tally_of_whole(scores, TEST, SUBJECTS, tallying)
    outcome = Outcome(Fold(np.empty(0, int), TEST), scores)
    fold = kind_of_fold(outcome)(SAMPLES, outcome, FigureRules(fusion=None))
    return {name: found.value for name, found in measures_of(fold, map(Wanted, names)).items()}


def of_arrays(name, scores, mated, subjects=None):
    scored = ScoredArrays((scores, mated, subjects or Subjects.unknown(len(mated))))
    return summarise([measures_of(scored, [Wanted(name)])[name]])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("tail", [None, 2, 1000])
def test_operating_points_are_the_best_of_all_thresholds(seed, tail):
    scores = block(seed)
    points = [
        ((scores[~MATED] >= threshold).mean(), (scores[MATED] >= threshold).mean())
        for threshold in [*scores[~np.isnan(scores)], np.inf]
    ]
    expected = {
        "tar@far=0.05": max(tar for far, tar in points if far <= 0.05),
        "zero-fmr": min(1 - tar for far, tar in points if far == 0),
        "zero-fnmr": min((far for far, tar in points if tar == 1), default=1),
    }
    tallying = tail and Tallying("pairs", tail=tail)
    assert figures(scores, expected, tallying) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("tallying", [None, Tallying("searches")])
def test_search_rates_are_those_of_each_search_in_turn(seed, tallying):
    scores, penalties, found = block(seed), [], []
    for row, mates in zip(scores[:9], MATED[:9], strict=True):
        failed = np.isnan(row[mates]).any()
        penalties.append(0 if failed else mates.sum() / (row >= row[mates].min()).sum())
        top = row == np.nanmax(row)
        found.append(mates[top].mean() * (np.nanmax(row) >= 2))
    expected = {
        "minp": np.mean(penalties),
        "fpir@threshold=2": np.mean(np.nanmax(scores[9:], axis=1) >= 2),
        "fnir@threshold=2": 1 - np.mean(found),
    }
    assert figures(scores, expected, tallying) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_d_prime_follows_its_formula_at_any_scale(scale):
    scores = block(2).astype(float)
    mated, others = scores[MATED].tolist(), scores[~MATED].tolist()
    spread = ((statistics.pvariance(mated) + statistics.pvariance(others)) / 2) ** 0.5
    expected = (statistics.mean(mated) - statistics.mean(others)) / spread
    assert figures(scale * scores, ["d-prime"])["d-prime"] == pytest.approx(expected)
    assert figures(-scale * scores, ["d-prime"])["d-prime"] == pytest.approx(-expected)


def test_the_influences_on_d_prime_are_the_jackknifes():
    rng, mated = np.random.default_rng(0), np.arange(2000) < 600
    scores = np.where(mated, 3 - rng.gamma(4, 0.3, 2000), rng.normal(0, 0.4, 2000))
    whole = of_arrays("d-prime", scores, mated)
    rows = range(0, 2000, 97)
    without = [of_arrays("d-prime", np.delete(scores, i), np.delete(mated, i)).mean for i in rows]
    expected = whole.mean - np.array(without)
    assert whole.evidence().influence[rows] == pytest.approx(expected, rel=0.03, abs=1e-5)


@pytest.mark.parametrize(
    ("scores", "reason"),
    [([1, np.nan, 0, 0.5], "failed"), ([1, np.inf, 0, 0.5], "infinite"), ([1, 1, 0, 0], "vary")],
)
def test_d_prime_says_why_it_has_no_figure(scores, reason):
    assert reason in of_arrays("d-prime", np.array(scores, float), np.arange(4) < 2).reason


def test_tar_mirrors_fnmr_in_its_interval_its_test_and_its_conditions():
    methods = {name: {"comparator": name} for name in ("cosine", "euclidean")}
    names = ["tar@far=5e-2", "fnmr@fmr=0.05", "zero-fmr", "zero-fnmr"]
    samples = toys.clusters(40, noise=1.0)
    run = toys.run_all(methods, samples, {"all-pairs": {}}, metrics=names, by=["camera"])
    first, second = (result.metrics for result in run.results)
    for part in ("", "/a", "/b"):
        hits, misses = f"tar@far=0.05{part}", f"fnmr@fmr=0.05{part}"
        assert first[hits].mean == pytest.approx(1 - first[misses].mean)
        assert first[hits].interval == pytest.approx(1 - np.array(first[misses].interval[::-1]))
        assert first[hits].beside == first[misses].beside and not first[hits].lower_is_better
        tests = [difference(first[name], second[name]) for name in (hits, misses)]
        assert tests[0].p == pytest.approx(tests[1].p)
    whole, part = (first[name].measures[0].details for name in ("zero-fmr", "zero-fmr/a"))
    assert whole == part and part["fmr"] == 0
    for name in ("zero-fmr", "zero-fnmr"):
        assert first[name].interval is None and difference(first[name], second[name]).p is None
        assert f"No interval or test for {name}: its threshold" in " ".join(str(run).split())


def test_a_run_its_folder_and_its_export_agree(cli):
    names = ["tar@far=1e-2", "zero-fmr", "zero-fnmr", "d-prime", "minp", "fnir@threshold=0.6"]
    result = toys.run(
        {"comparator": "cosine"},
        toys.clusters(noise=1.0),
        {"reidentification": {"probes": {"image": 1}}},
        out="out",
        metrics=names,
    )
    assert cli("export", result.folder, "--out", "scores.csv")[0] == 0
    asked = [word for name in names for word in ("--metric", name)]
    for source, count in ((result.folder, 6), ("scores.csv", 5)):  # The file has no strangers.
        found = json.loads(cli("metrics", source, "--json", *asked)[1])["results"][0]["metrics"]
        for name in (resolve_metric(name).name for name in names[:count]):
            assert found[name]["mean"] == pytest.approx(result.metrics[name].mean, abs=1e-6)
            assert result.metrics[name].mean is not None
    assert biofw.leaderboard("out", metric="tar@far=1e-2").boards[0].metric == "tar@far=0.01"


def test_a_threshold_for_a_file_of_distances_is_a_distance(cli):
    distances = 5 - block(2).astype(float)
    rows = [
        f"p{row},{SUBJECTS[row]},r{column},{SUBJECTS[12 + column]},{distance}"
        for (row, column), distance in np.ndenumerate(distances)
    ]
    header = "probe,probe_subject,reference,reference_subject,score"
    Path("scores.csv").write_text("\n".join([header, *rows]))
    names = ["--metric", "fpir@threshold=3.1", "--metric", "fnir@threshold=3.1"]
    out = cli("metrics", "scores.csv", "--distance", "--threshold", 3.1, "--json", *names)[1]
    found = json.loads(out)["results"][0]["metrics"]
    assert found["fpir@threshold=3.1"] == found["fpir"] and found["fpir"]["threshold"] == [3.1]
    assert found["fnir@threshold=3.1"] == found["fnir"] and 0 < found["fnir"]["mean"] < 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tar", "tar@far=VALUE"),
        ("tar@far=0", "a fraction above 0"),
        ("fpir@threshold=nan", "finite"),
        ("fnir@fpir=0.1,threshold=1", "not both"),
    ],
)
def test_a_wrong_parameter_is_refused(name, message):
    with pytest.raises(biofw.InputError, match=message):
        resolve_metric(name)


def test_a_groups_threshold_is_a_distance_too(cli):
    rows = [
        f"p{probe},r{known},s{probe},s{known},{'fm'[probe % 2]},{'fm'[known % 2]},"
        f"{0.1 if probe == known else 0.3 if probe == 8 else 0.9}"
        for probe in range(12)
        for known in range(8)
    ]
    header = "probe,reference,probe_subject,reference_subject,probe_sex,reference_sex,score"
    Path("distances.csv").write_text("\n".join([header, *rows]))
    name = "fpir@threshold=0.5"
    arguments = "distances.csv", "--distance", "--by", "sex", "--metric", name, "--json"
    found = json.loads(cli("metrics", *arguments)[1])["results"][0]["metrics"]
    assert [found[name + part]["mean"] for part in ("", "/f", "/m")] == [0.25, 0.5, 0]
