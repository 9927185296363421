import csv
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import toys


@pytest.fixture
def figures(cli):
    def run(*arguments):
        status, out, err = cli("metrics", *arguments, "--json")
        assert status == 0, err
        (result,) = json.loads(out)["results"]
        return {name: each["mean"] for name, each in result["metrics"].items()} | {"all": result}

    return run


def write(name, *rows):
    Path(name).write_text("".join(f"{row}\n" for row in rows))
    return name


def labelled(name, mated, non_mated):
    return write(name, "label,score", *(f"1,{s}" for s in mated), *(f"0,{s}" for s in non_mated))


def test_every_file_of_other_tools_gives_its_expected_figures(data, figures):
    folder = data.parent / "scores"
    if not folder.is_dir():
        pytest.skip("there is no folder of score files beside the data")
    with (folder / "expected.csv").open() as stream:
        rows = [
            row
            for row in csv.DictReader(stream)
            if row["tool"] == "sklearn" or (row["tool"] == "bob" and row["rank1"])
        ]
    assert len(rows) == 16
    for row in rows:
        first, second = (*(folder / name for name in row["file"].split(";")), None)[:2]
        forms = {
            "pyeer-pair": ["--genuine", first, "--impostor", second],
            "pyeer-cmc": [first, "--true-pairs", second],
        }
        found = figures(
            *forms.get(row["format"], [first]), *["--drop-failures"] * (row["nan_genuine"] != "0")
        )
        columns = {"rank1": "rank1"} if row["tool"] == "bob" else {"eer": "eer", "auc": "auc"}
        if row["tool"] == "sklearn" and int(row["n_impostor"]) >= 100:
            columns["fnmr@fmr=0.01"] = "fnmr_at_fmr_1pct"
            reached = found["all"]["metrics"]["fnmr@fmr=0.01"]["fmr"]
            assert reached == pytest.approx([float(row["achieved_fmr"])], abs=1e-9), row["file"]
        elif row["tool"] == "sklearn":
            assert found["fnmr@fmr=0.01"] is None
        for metric, column in columns.items():
            assert found[metric] == pytest.approx(float(row[column]), abs=1e-9), row["file"]


@pytest.mark.parametrize("labels", ["1100", "0011"])
def test_equal_scores_give_chance_in_either_order(figures, labels):
    found = figures(write("s.txt", *(f"{label} 0.5" for label in labels)), "--threshold", 0.5)
    assert (found["accuracy"], found["eer"], found["auc"]) == (0.5, 0.5, 0.5)


def test_an_unsupported_target_has_a_reason_and_no_figure(figures):
    found = figures(labelled("s.csv", [0.9, 0.8], [0.2, 0.1]), "--fmr", "0.1%")
    assert found["fnmr@fmr=0.001"] is None
    assert "1,000 non-mated scores" in found["all"]["metrics"]["fnmr@fmr=0.001"]["reason"]


def test_distances_get_a_warning_and_never_a_silent_flip(cli, figures):
    file = labelled("s.csv", [0.1, 0.2], [0.8, 0.9])
    assert figures(file)["auc"] == 0 and "--distance" in cli("metrics", file)[2]
    assert figures(file, "--distance")["auc"] == 1 and not cli("metrics", file, "--distance")[2]
    found = figures(file, "--distance", "--threshold", 0.15)
    assert (found["fnmr"], found["all"]["metrics"]["hter"]["threshold"]) == (0.5, [0.15])


def test_failures_count_unless_dropped(figures):
    file = labelled("s.csv", [0.9, "nan"], [0.2, 0.1])
    kept, dropped = (
        figures(file, "--threshold", 0.5),
        figures(file, "--threshold", 0.5, "--drop-failures"),
    )
    assert (kept["accuracy"], kept["auc"], dropped["accuracy"], dropped["auc"]) == (0.75, 0.5, 1, 1)
    assert kept["all"]["counts"]["failed_mated"] == dropped["all"]["counts"]["failed_mated"] == 1


@pytest.mark.parametrize(("criterion", "threshold"), [("eer", 6), ("min-hter", 8), ("fmr=0.5", 4)])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_threshold_comes_from_the_development_scores(figures, criterion, threshold, sign):
    dev = labelled("dev.csv", sign * np.array([2, 8, 9, 10]), sign * np.array([1, 3, 4, 6]))
    mated, non_mated = np.array([3, 5, 7, 9]), np.array([0, 4, 6.5])
    test = labelled("eval.csv", sign * mated, sign * non_mated)
    found = figures(test, "--dev", dev, "--criterion", criterion, *["--distance"] * (sign < 0))
    assert found["all"]["metrics"]["hter"]["threshold"] == [sign * threshold]
    assert found["hter"] == pytest.approx(
        (np.mean(mated < threshold) + np.mean(non_mated >= threshold)) / 2
    )


SEARCHES = [
    "probe_subject_id,probe_template_id,bio_ref_subject_id,score,light",
    *("A,a1,A,0.9,even", "A,a1,B,0.1,even", "A,a2,A,nan,side", "A,a2,B,0.3,side"),
    *("B,b1,A,0.2,side", "B,b1,B,0.4,side", "X,x1,A,0.5,even", "X,x1,B,0.1,even"),
    *("Y,y1,A,0.1,even", "Y,y1,B,0.45,even"),
]


def test_complete_searches_get_ranks_open_set_figures_and_conditions(figures):
    found = figures(write("s.csv", *SEARCHES), "--by", "light", "--fpir", 0.5)
    assert [found[name] for name in ("rank1", "rank1/even", "rank1/side")] == pytest.approx(
        [2 / 3, 1, 0.5]
    )
    assert found["fnir@fpir=0.5"] == pytest.approx(2 / 3)
    dropped = figures("s.csv", "--fpir", 0.5, "--drop-failures")
    assert (dropped["rank1"], dropped["fnir@fpir=0.5"]) == (1, 0.5)


def test_an_open_set_has_its_rates_at_a_given_threshold(figures):
    found = figures(write("s.csv", *SEARCHES), "--threshold", 0.5)
    assert (found["fpir"], found["fnir"]) == pytest.approx((1 / 2, 2 / 3))


def test_a_fold_column_gives_the_mean_and_its_error_over_folds(cli, figures):
    rows = ["10,1,.9", "10,0,.8", "9,1,.1", "9,0,.2", "9,1,.3", "9,0,.05"]
    auc = figures(write("s.csv", "fold,label,score", *rows))["all"]["metrics"]["auc"]
    assert (auc["folds"], auc["mean"], auc["sem"]) == ([0.75, 1], 0.875, 0.125)
    assert "87.50 ± 12.50" in cli("metrics", "s.csv")[1]
    assert figures("s.csv", "--pool-folds")["auc"] == pytest.approx(6 / 9)
    assert figures(write("s.csv", "fold,label,score", *rows[1:]))["auc"] is None


def test_a_condition_is_read_at_the_whole_files_threshold(figures):
    rows = [f"a,0,{n}" for n in range(5)] + [f"b,0,{n}" for n in range(5, 10)]
    file = write("s.csv", "group,label,score", *rows, "a,1,6", "a,1,8", "b,1,8", "b,1,20")
    found = figures(file, "--by", "group", "--fmr", 0.2)["all"]["metrics"]
    for group, fnmr, fmr in (("a", 0.5, 0), ("b", 0, 0.4)):
        figure = found[f"fnmr@fmr=0.2/{group}"]
        assert (figure["mean"], figure["fmr"], figure["threshold"]) == (fnmr, [fmr], [8])


@pytest.mark.parametrize("distance", [[], ["--distance"]])
@pytest.mark.parametrize(("offset", "scale"), [(1, 1e-9), (-3e-7, 1e-8), (-1e22, 1e20)])
def test_a_printed_threshold_gives_the_same_rates_when_typed_back(
    cli, figures, distance, offset, scale
):
    mated = np.random.default_rng(0).random((40, 10)) < 0.1
    mated[:20] = False
    noise = np.random.default_rng(1).normal(mated * (-2 if distance else 2))
    rows = [
        f"p{probe},g{reference},{mated[probe, reference]},{float(offset + scale * score)!r}"
        for (probe, reference), score in np.ndenumerate(noise)
    ]
    options = [write("s.csv", "probe,reference,label,score", *rows), *distance, "--fpir", 0.2]
    printed = dict(re.findall(r"^(\S+) .* at (\S+)", cli("metrics", *options)[1], re.MULTILINE))
    stated = figures(*options)["all"]["metrics"]
    assert {"eer", "fnmr@fmr=0.01", "fnir@fpir=0.2"} <= set(printed)
    for name in ("eer", "fnmr@fmr=0.01", "fnir@fpir=0.2"):
        assert [float(printed[name])] == stated[name]["threshold"]
        for typed in (printed[name], repr(float(printed[name]))):
            found = figures(*options, "--threshold", typed)
            if name == "eer":
                assert abs(found["fmr"] - found["fnmr"]) <= 1 / mated.sum()
            else:
                missed, false = name.split("=")[0].split("@")
                assert (found[missed], found[false]) == pytest.approx(
                    (stated[name]["mean"], *stated[name][false])
                )


def test_columns_may_start_with_a_dash_and_development_scores_may_have_their_own_key(figures):
    assert figures(write("s.txt", "x 1 .5", "y 0 .2"), "--columns", "-,label,score")["auc"] == 1
    write("dev", "a b .7", "a c .3")
    write("dev-key", "a b 1", "a c 0")
    test = write("eval", "d e .6", "d f .2"), "--key", write("key", "d e 1", "d f 0")
    assert figures(*test, "--dev", "dev", "--dev-key", "dev-key")["fnmr"] == 1


CASES = {
    "diagonal.csv": {"rank1": 55.56, "eer": 22.22},
    "--genuine matrix-genuine.txt --impostor matrix-impostor.txt --format matrix": {"eer": 41.67},
    "label-third.txt": {"eer": 9},
    "label-last.txt": {"eer": 9},
    "kaldi.scores --key kaldi.trials": {"eer": 9},
    "score-label.txt": {"eer": 46},
    "matrix.mat --mated-diagonal": {"auc": 94.44},
    "eer-threshold.txt": {"eer": 25},
    "open-set.txt --threshold 0.5": {"fpir": 50, "fnir": 100},
    "../../scores/asvspoof2019/cm-ocsoftmax.txt --distance": {"eer": 2.18},
    "../../scores/asvspoof2019/ASVspoof2019.LA.asv.eval.gi.trl.scores.txt": {"eer": 2.46},
}


@pytest.mark.parametrize("arguments", CASES)
def test_files_as_their_owners_wrote_them(data, figures, monkeypatch, arguments):
    if not (folder := data.parent / "cases" / "scores").is_dir():
        pytest.skip("there is no folder of cases beside the data")
    monkeypatch.chdir(folder)
    found = figures(*arguments.split())
    assert {name: round(100 * found[name], 2) for name in CASES[arguments]} == CASES[arguments]


def test_an_incomplete_search_gets_no_rank(figures):
    assert "rank1" not in figures(write("s.csv", *SEARCHES[:-1]))


def test_arrays_give_the_figures_of_text(figures):
    mated, non_mated = np.random.default_rng(0).normal([[1], [0]], 1, (2, 200))
    np.save("g.npy", mated)
    np.save("i.npy", non_mated)
    from_arrays = figures("--genuine", "g.npy", "--impostor", "i.npy")["all"]["metrics"]
    assert from_arrays == figures(labelled("s.csv", mated, non_mated))["all"]["metrics"]


def test_a_stored_result_and_its_export_give_the_runs_figures(cli, figures):
    result = toys.run({"comparator": "cosine"}, toys.clusters(), toys.ONE_SHOT, out="out")
    assert figures(result.folder)["all"]["metrics"] == json.loads(
        json.dumps(result.to_json()["metrics"])
    )
    assert cli("export", "out", "--out", "scores.csv")[0] == 0
    exported = figures("scores.csv")["all"]["metrics"]["rank1"]
    assert [exported["mean"], *exported["interval"]] == pytest.approx(
        [result.metrics["rank1"].mean, *result.metrics["rank1"].interval]
    )


def test_a_stored_results_failures_can_be_dropped(figures):
    samples = toys.clusters(noise=0.01)
    samples[1] = replace(samples[1], features=np.zeros(8, np.float32))
    toys.run({"comparator": "cosine"}, samples, toys.ONE_SHOT, out="out")
    assert (figures("out")["rank1"], figures("out", "--drop-failures")["rank1"]) == (89 / 90, 1)


def test_dropping_a_failed_enrolment_makes_no_stranger_of_its_subject(figures):
    samples = toys.clusters(noise=0.01)
    samples[0] = replace(samples[0], features=np.zeros(8, np.float32))
    rules = {"gallery": {"image": 1, "subject": [f"s{at}" for at in range(20)]}, "fpir": 0.025}
    toys.run({"comparator": "cosine"}, samples, {"open-set": rules}, out="out")
    found = figures("out", "--drop-failures")["all"]["metrics"]["fnir@fpir=0.025"]
    assert found["fpir"] == [1 / 40]


@pytest.mark.parametrize(
    ("protocol", "metric"),
    [
        (toys.ONE_SHOT, "rank1"),
        ({"identification": {"enrol": 1, "test_subjects": 20, "trials": 2}}, "rank1"),
        (toys.VERIFICATION, "accuracy"),
    ],
)
def test_two_score_files_compare_as_their_results_do_whatever_their_order(cli, protocol, metric):
    methods = {"a": {"comparator": "cosine"}, "b": {"comparator": "euclidean"}}
    run = toys.run_all(methods, toys.clusters(noise=0.8), protocol, out="out")
    for name in methods:
        cli("export", run[name].folder, "--out", f"{name}.csv")
    header, *rows = Path("b.csv").read_text().splitlines()
    write("b.csv", header, *rows[::-1])
    files, folders = (
        json.loads(cli("compare", *names, "--json")[1])
        for names in (["a.csv", "b.csv"], [run["a"].folder, run["b"].folder])
    )
    assert files["differences"][metric]["p"] == pytest.approx(folders["differences"][metric]["p"])
    assert sorted(map(str, files["disagreements"])) == sorted(map(str, folders["disagreements"]))
    assert "disagree in" in cli("compare", "a.csv", "b.csv")[1]
    write("b.csv", header, *rows[1:])
    assert "do not hold the same comparisons" in cli("compare", "a.csv", "b.csv")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a score file"),
        (["--genuine", "s.csv"], "go together"),
        (["absent.csv"], "cannot read absent.csv"),
        (["s.csv", "--dev", "s.csv"], "Use other scores"),
        (["s.csv", "--criterion", "eer"], "needs development scores"),
        (["s.csv", "--threshold", "nan"], "must be a number"),
        (["s.csv", "--ranks", "1"], "--ranks does not apply"),
        (["--genuine", "s.csv", "--impostor", "s.csv", "--label", "x"], "--label does not apply"),
        (["one.csv"], "one.csv has no non-mated scores"),
    ],
)
def test_wrong_input_is_named(cli, arguments, message):
    labelled("s.csv", [2], [1])
    labelled("one.csv", [2], [])
    status, _, err = cli("metrics", *arguments)
    assert status == 2 and message in err
