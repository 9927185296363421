"""Error against discard: against brute force and published figures, and by every way in."""

import json
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys
from biofw.api import Aligner, Failure
from biofw.metrics import Subjects
from biofw.metrics.discard import DiscardCurve, threshold_at_fnmr
from biofw.results.folder import save
from biofw.scores.export import write_bob_csv

COSINE = {"comparator": "cosine"}
BY_LENGTH = "edc@fnmr=0.1,quality=length"


def brute_area(scores, qualities, threshold, weights=None):
    """Discard one quality after another, and add up the steps."""
    weights = np.ones(len(scores)) if weights is None else weights
    area, total = 0.0, weights.sum()
    for lowest in set(qualities):
        rest = qualities >= lowest
        start, end = weights[~rest].sum() / total, weights[qualities <= lowest].sum() / total
        fnmr = np.average(~(scores[rest] >= threshold), weights=weights[rest])
        area += fnmr * (min(end, 0.2) - min(start, 0.2))
    return area


def brute_threshold(scores, target):
    done = scores[~np.isnan(scores)]
    return max(
        t for t in done if Fraction(int(sum(~(scores >= t))), len(scores)) <= Fraction(target)
    )


def drawn(seed, count=203):
    rng = np.random.default_rng(seed)
    qualities = np.round(rng.normal(size=count) * (seed + 1))
    scores = np.round(qualities / (seed + 1) + rng.normal(size=count), 1)
    return np.where(rng.random(count) < 0.02 * (seed % 2), np.nan, scores), qualities


@pytest.mark.parametrize("seed", range(8))
def test_the_area_is_that_of_brute_force_with_ties_and_failures(seed):
    scores, qualities = drawn(seed)
    threshold = threshold_at_fnmr(scores, 0.1)
    assert threshold == brute_threshold(scores, "0.1")
    for order in (slice(None), slice(None, None, -1)):
        area = DiscardCurve.of(scores[order], qualities[order], threshold).area(0.2)
        assert area == pytest.approx(brute_area(scores, qualities, threshold), abs=1e-12)


def test_each_influence_is_the_slope_of_the_area_in_that_comparisons_weight():
    scores, qualities = drawn(3)
    evidence = DiscardCurve.of(scores, qualities, 0).evidence(Subjects.unknown(203), 0.2)
    areas = np.array([brute_area(scores, qualities, 0, 1 + 1e-6 * row) for row in np.eye(203)])
    slopes = (areas - brute_area(scores, qualities, 0)) / 1e-6
    assert evidence.influence == pytest.approx(slopes, abs=1e-8)


def measured(cli, *arguments):
    status, output, error = cli("metrics", *arguments, "--json")
    assert status == 0, error
    return json.loads(output)["results"][0]


def write(scores, first, second):
    """Write mated scores with both samples' qualities, in one file and again in two."""
    rows = list(enumerate(zip(scores, first, second, strict=True)))
    files = {
        "one.csv": [
            "label,score,probe_q,reference_q",
            *(f"1,{s},{a},{b}" for _, (s, a, b) in rows),
        ],
        "two.csv": ["probe,reference,label,score", *(f"a{n},b{n},1,{s}" for n, (s, *_) in rows)],
        "q.csv": ["sample,Q", *(f"a{n},{a}\nb{n},{b}" for n, (_, a, b) in rows[::-1])],
    }
    for name, lines in files.items():
        Path(name).write_text("\n".join(lines))


@pytest.fixture(params=[["one.csv"], ["two.csv", "--labels", "q.csv"]])
def figure(request, cli):
    def of(*columns, options=()):
        write(*columns)
        found = measured(cli, *request.param, "--quality", "q", *options)
        return found["metrics"]["edc@fnmr=0.05,quality=q"]

    return of


def test_a_comparison_has_the_lower_quality(figure):
    (scores, first), second = drawn(1), drawn(2)[1]
    area = brute_area(scores, np.minimum(first, second), brute_threshold(scores, "0.05"))
    assert figure(scores, first, second)["mean"] == pytest.approx(area)
    distances = figure(-scores, first, second, options=["--distance"])
    assert distances["mean"] == pytest.approx(area)


def test_a_constant_quality_gains_nothing(figure):
    assert figure(range(40), [7] * 40, [7] * 40)["mean"] == pytest.approx(0.2 * 0.05)


def test_a_failure_without_a_quality_is_discarded_first(figure):
    found = figure([*range(19), "nan"], [1] * 20, [1] * 19 + [""])
    assert found["mean"] == pytest.approx(0.05 * 0.05) and found["fnmr"] == [0.05]


@pytest.mark.parametrize(
    ("scores", "odd", "reason"),
    [
        (range(40), "", "missing for a sample of 1 mated comparison out of 40"),
        (range(40), "NA", "missing for a sample of 1 mated comparison"),
        (range(40), "good", "must be a number, and one is 'good'"),
        (range(19), 1, "it needs 20 mated scores, and there are 19"),
        ([*range(37), *["nan"] * 3], 1, "3 of 40 mated comparisons failed"),
    ],
)
def test_there_is_a_reason_for_no_figure(figure, scores, odd, reason):
    found = figure(scores, range(len(scores)), [odd, *range(1, len(scores))])
    assert found["mean"] is None and reason in found["reason"]


def test_the_table_says_which_quality_is_better(cli):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=2000)
    columns = np.c_[np.ones(2000), scores, rng.normal(size=2000), scores, np.zeros(2000)]
    np.savetxt("s.csv", columns, "%g", ",", header="label,score,poor,best,flat", comments="")
    qualities = ["--quality=poor", "--quality=best", "--quality=flat"]
    status, output, _ = cli("metrics", "s.csv", *qualities, "--plots=.", "--plot-format=svg")
    rows = {line.split()[1]: line.split() for line in output.splitlines() if line[:6] == "s.csv "}
    assert status == 0 and "'flat' is the same for all" in " ".join(output.split())
    assert rows["best"][5:8] == ["5.00", "0.00", "0.00"]
    assert {word.strip(",") for word in rows["best"][8:]} == {"poor", "flat"}
    picture = Path("edc-fnmr-0-05.svg").read_text()
    assert all(name in picture for name in ("poor", "best", "flat", "ideal", "no gain"))


def test_a_result_keeps_lengths_whole_tallied_and_from_arrays():
    samples = toys.clusters(40, 4, noise=1)
    features = np.array([sample.features for sample in samples])
    lengths = np.linalg.norm(features, axis=1)
    first, second = np.nonzero(np.triu(np.equal.outer(*[np.arange(160) // 4] * 2), 1))
    scores = np.sum(features[first] * features[second], 1) / lengths[first] / lengths[second]
    area = brute_area(scores, np.minimum(lengths[first], lengths[second]), np.sort(scores)[24])
    whole, tallied = (toys.run(COSINE, samples, "all-pairs", max_scores=n) for n in (10**6, 10))
    arrays = biofw.evaluate(features, subjects=np.arange(160) // 4)
    assert tallied.tallied and not whole.tallied
    names = [BY_LENGTH, "edc@fmr=0.01,quality=length"]
    stored = [biofw.load(save(each, Path("out"))) for each in (whole, tallied)]
    found = [each.with_metrics(names).metrics for each in (*stored, arrays)]
    assert [each[BY_LENGTH].mean for each in found] == pytest.approx([area] * 3)
    assert found[0][names[1]].interval == pytest.approx(found[1][names[1]].interval)

    older = biofw.load(save(replace(whole, measured={}), Path("old")))
    assert older.experiment.fingerprint == whole.experiment.fingerprint
    assert "no label or measured value" in older.with_metrics(names).metrics[BY_LENGTH].reason


def test_a_quality_that_runs_the_wrong_way_is_pointed_out(cli):
    Path("s.csv").write_text(
        "label,score,up,down\n" + "".join(f"1,{n},{n},{-n}\n" for n in range(40))
    )
    output = " ".join(cli("metrics", "s.csv", "--quality=up", "--quality=down")[1].split())
    assert "'down' does worse than a useless" in output and "'up' does worse" not in output


def test_a_quality_may_be_named_as_its_table_has_it(cli):
    scores, qualities = drawn(1)
    write(scores, qualities, qualities)
    Path("q.csv").write_text(Path("q.csv").read_text().replace("Q", "Face Size"))
    found = measured(cli, "two.csv", "--labels=q.csv", "--quality=Face Size")["metrics"]
    area = brute_area(scores, qualities, brute_threshold(scores, "0.05"))
    assert found["edc@fnmr=0.05,quality=Face Size"]["mean"] == pytest.approx(area)

    samples = toys.clusters(20, 4)
    rows = (f"{each.id},{np.linalg.norm(each.features)}\n" for each in samples)
    Path("l.csv").write_text("id,Face Size\n" + "".join(rows))
    names = [BY_LENGTH, BY_LENGTH.replace("length", "Face Size")]
    result = toys.run(COSINE, samples, "all-pairs").with_labels("l.csv").with_metrics(names)
    assert result.metrics[names[1]].mean == pytest.approx(result.metrics[BY_LENGTH].mean)


def test_an_export_of_several_folds_joins_labels_to_its_probes_too(cli):
    samples = toys.clusters(40, 4, noise=1)
    result = toys.run(COSINE, samples, {"verification": {"folds": 2}}).with_metrics([BY_LENGTH])
    write_bob_csv(result, "export.csv")
    rows = (f"{each.id},{np.linalg.norm(each.features)}\n" for each in samples)
    Path("l.csv").write_text("id,length\n" + "".join(rows))
    found = measured(cli, "export.csv", "--labels=l.csv", "--metric", BY_LENGTH)["metrics"]
    assert found[BY_LENGTH]["mean"] == pytest.approx(result.metrics[BY_LENGTH].mean)
    assert found[BY_LENGTH]["mean"] > 0


def test_a_board_keeps_each_length_with_its_sample():
    samples = toys.clusters(40, 4, noise=1)
    results = [
        toys.run_all({name: COSINE}, listed, "all-pairs", out="out")[name]
        for name, listed in (("a", samples), ("b", samples[::-1]))
    ]
    area = results[0].with_metrics([BY_LENGTH]).metrics[BY_LENGTH].mean
    board = biofw.leaderboard("out", metric=BY_LENGTH)
    areas = [each.metrics[BY_LENGTH].mean for each in board.boards[0].standing.results]
    assert areas == pytest.approx([area] * 2)


def test_the_length_is_that_before_any_transform_and_a_label_prevails():
    samples = toys.clusters(20, 4)
    lengths = np.linalg.norm([sample.features for sample in samples], axis=1)
    result = toys.run({"transform": {"pca": {"dimension": 2}}, **COSINE}, samples)
    tested = ~np.isnan(result.measured["length"][0])
    assert tested.sum() > 40 and result.measured["length"][0, tested] == pytest.approx(
        lengths[tested]
    )
    Path("l.csv").write_text("id,length\n" + "".join(f"{each.id},tall\n" for each in samples))
    assert (
        "'tall'" in result.with_labels("l.csv").with_metrics([BY_LENGTH]).metrics[BY_LENGTH].reason
    )
    units = [
        replace(each, features=each.features / n) for each, n in zip(samples, lengths, strict=True)
    ]
    assert not toys.run(COSINE, units).measured


@dataclass
class Detector(Aligner):
    """Is as sure as the first pixel is bright, and finds nothing where that is dark."""

    def apply(self, images):
        return list(map(self._detected, images))

    def _detected(self, image):
        level = float(image.pixels[0, 0])
        return Failure("dark") if level < 8 else replace(image, confidence=level / 255)


@pytest.mark.parametrize("degrade", [{}, {"degrade": {"blur": {"sigma": 1}}}])
def test_a_result_keeps_the_confidence_that_a_stage_gave(degrade):
    samples = [
        replace(each, features=None, pixels=toys.noise(number))
        for number, each in enumerate(toys.clusters(12, 4))
    ]
    method = {**toys.PIXELS, "aligner": [Detector(), toys.PIXELS["aligner"]]}
    file = {"dataset": toys.Given(samples), "protocol": toys.VERIFICATION, "methods": {"m": method}}
    result = biofw.run(file | degrade, jobs=1)["m"]
    probes, references = result.measured["confidence"]
    levels = np.array([each.pixels[0, 0] for each in samples])
    tested = np.concatenate([fold.test.sides[1] for fold in result.experiment.folds])
    expected = np.where(levels < 8, np.nan, levels / 255)[tested]
    assert np.isnan(expected).any() and references[tested] == pytest.approx(expected, nan_ok=True)
    assert np.array_equal(probes, references, equal_nan=True) == (not degrade)


def test_the_areas_of_schlett_and_others(data, cli):
    folder, names = data.parent / "scores" / "edc", [f"--quality=q{n}" for n in range(1, 6)]
    found = measured(cli, folder / "scores.csv", "--labels", folder / "quality.csv", *names)
    areas = [figure["mean"] for figure in found["metrics"].values()]
    assert areas == pytest.approx([0.006960, 0.009319, 0.007843, 0.009114, 0.007068], abs=5e-7)


def test_all_pairs_of_lfw_by_length_and_confidence(data):
    folder = data / "lfw-embeddings"
    rows = [line.split(",") for line in (folder / "faces.csv").read_text().splitlines()]
    Path("faces.csv").write_text("\n".join(",".join(row[:4]) for row in rows))  # No `length`.
    file = {"dataset": {"manifest": {"path": "faces.csv"}}, "protocol": "all-pairs"}
    names = [f"edc@fmr=1e-4,quality={name}" for name in ("length", "confidence")]
    run = biofw.run(file, features=folder / "ms1m.npz", metrics=names, max_scores=10**6, jobs=1)
    assert run["ms1m"].tallied
    records = run["ms1m"].tables["edc@fmr=0.0001"].records
    after = [record[f"after {share}%"] for record in records for share in (10, 20)]
    assert after == pytest.approx([0.0100, 0.0079, 0.0169, 0.0142], abs=5e-5)
