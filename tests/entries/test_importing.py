import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import biofw
import toy_entries
import toys
from biofw import InputError
from biofw.api import Listing, PairSplit, Sample
from biofw.entries import matching
from biofw.scores.export import write_bob_csv
from toy_entries import KINDS, figures, imported, protocol, scored

LEARNER = {"transform": {"pca": {"dimension": 6, "whiten": True}}, "comparator": "cosine"}


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_gives_the_runs_figures_and_shares_its_board(kind):
    samples = toy_entries.samples()
    for failed in (0, 8, 13, 30):
        samples[failed] = replace(samples[failed], features=np.full(8, np.nan, np.float32))
    file = protocol(kind, samples)
    learns = "splits" in kind or "folds" in kind  # A comparison then has a score in each fold.
    run = toy_entries.run(file, LEARNER if learns else None, by=["image"], out="results")
    write_bob_csv(run, "export.csv")
    entry = biofw.import_scores("export.csv", file, "entry", by=["image"], out="results")
    assert figures(biofw.load(entry.folder)) == figures(run)
    assert entry.counts["failed_comparisons"] == run.counts["failed_comparisons"] > 0
    assert entry.counts["comparisons"] == run.counts["comparisons"]
    metric = "rank1" if "rank1" in run.metrics else "eer"
    assert entry.metrics[metric].interval == run.metrics[metric].interval
    (board,) = biofw.leaderboard("results", metric=metric).boards
    assert board.standing.ranks == {"entry": 1, "run": 1}
    assert board.standing.differences["entry", "run"].p == 1
    assert biofw.load(entry.folder).uses.supplied == "scores"


@pytest.mark.parametrize("kind", KINDS)
def test_a_plain_list_scored_by_hand_in_any_order_gives_the_runs_figures(kind):
    file = protocol(kind)
    rows = scored(file)
    random.Random(0).shuffle(rows)
    header = [*toy_entries.read("trials.csv")[0], "score"]
    assert ("fold" in header) == ("splits" in kind)
    expected = figures(toy_entries.run(file))
    for name, folds in figures(imported(rows, file, header)).items():
        assert folds == pytest.approx(expected[name], abs=1e-9)


@pytest.mark.parametrize("kind", ["pairs", "all pairs", "closed set"])
def test_a_trial_may_be_either_way_round_or_both(kind):
    rows = scored(file := protocol(kind))
    turned = [[second, first, score] for first, second, score in rows]
    expected = toys.scores(imported(rows, file))
    for variant in (turned, rows[::2] + turned[1::2], rows + turned, rows + rows):
        np.testing.assert_equal(toys.scores(imported(variant, file)), expected)


def test_the_two_ways_round_are_two_searches_where_samples_are_on_both_sides():
    file = protocol("cameras", probes={"image": [1, 2]}, gallery={"image": [1, 2, 3]})
    rows = [[*row[:2], row[2] + index / 1e4] for index, row in enumerate(scored(file))]
    expected = toys.scores(imported(rows, file))
    reference_first = [[second, first, score] for first, second, score in rows]
    np.testing.assert_equal(toys.scores(imported(reference_first, file, None)), expected)
    assert ["0-1", "0-0"] in [row[:2] for row in rows]
    with pytest.raises(InputError, match="missing 1 of .* '0-0' with '0-1'"):
        imported([row for row in rows if row[:2] != ["0-0", "0-1"]], file)


def test_a_pair_listed_both_ways_round_needs_both_rows():
    pairs = np.array([[0, 1], [1, 0], [0, 4], [5, 1], [4, 5], [4, 5]])
    listing = Listing(toy_entries.samples(), [PairSplit([pairs + 8], pairs)])
    file = {**protocol("pairs", listing), "protocol": "verification"}
    rows = [[*row[:2], index] for index, row in enumerate(scored(file))]
    assert toys.scores(imported(rows, file, distance=False)).tolist() == [0, 1, 2, 3, 4, 4]
    with pytest.raises(InputError, match="missing 1 of the 6 trials: '0-1' with '0-0'"):
        imported(rows[:1] + rows[2:], file)


def test_other_layouts_give_the_same_scores():
    rows = scored(file := protocol("closed set"))
    expected = toys.scores(imported(rows, file))
    probes, gallery = (list(dict.fromkeys(row[side] for row in rows)) for side in (0, 1))
    matrix = np.array([row[2] for row in rows]).reshape(len(probes), -1).tolist()
    mated = [int(first.split("-")[0] == second.split("-")[0]) for first, second, _ in rows]
    layouts = [
        (rows, " ", {}),
        ([[score, first, second] for first, second, score in rows], "\t", {}),
        (
            [[f"data/{first}.png", f"data/{second}.png", score] for first, second, score in rows],
            ",",
            {},
        ),
        ([[label, *row] for label, row in zip(mated, rows, strict=True)], " ", {}),
        ([["x", *row] for row in rows], " ", {"columns": "-,probe,reference,score"}),
        (
            [["", *gallery], *([name, *row] for name, row in zip(probes, matrix, strict=True))],
            ",",
            {"format": "matrix"},
        ),
    ]
    for lines, delimiter, options in layouts:
        toy_entries.write(lines, delimiter=delimiter)
        found = biofw.import_scores("scores.csv", file, "entry", **options)
        np.testing.assert_equal(toys.scores(found), expected)


def test_rows_that_do_not_count_are_counted_and_change_nothing(caplog):
    file, samples = protocol("cameras"), toy_entries.samples()
    every = [
        [probe.id, other.id, toy_entries.cosine(probe.features, other.features)]
        for probe in samples
        for other in samples
        if probe.id[-1] in "01" and other.id[-1] in "023"
    ]
    assert figures(imported(every, file)) == figures(imported(scored(file), file))
    assert "does not count 60 rows of scores.csv" in caplog.text


def test_an_empty_score_or_nan_is_a_counted_failure():
    rows = scored(file := protocol("pairs"))
    rows[0][2], rows[1][2], rows[2][2] = "", "nan", "NA"
    counts = imported(rows, file).counts
    assert (counts["failed_comparisons"], counts["comparisons"]) == (3, len(rows))
    with pytest.raises(InputError, match="no score that is a number"):
        imported([[*row[:2], ""] for row in rows], file)


def test_errors_name_the_line_and_the_fix():
    rows = scored(file := protocol("pairs"))
    first, second, _ = rows[0]
    last = len(rows) + 2
    faults = {
        rf"missing 5 of the {len(rows)} trials: '{first}' with '{second}', .* and 2 more": rows[5:],
        rf"line {last}: 'toy' has no sample '19-33'.*Did you mean": [*rows, ["19-33", first, 1]],
        rf"line {last}: '{first}' with '.*' is no trial": [*rows, [first, rows[-1][0], 1]],
        rf"line {last}: .* has the score 7.0, .* line 2 .* Keep one": [*rows, [first, second, 7]],
        rf"line {last}: .* has the score 8.0, .* line 2 .* Keep one": [*rows, [second, first, 8]],
        rf"line {last}: .* has the score nan": [*rows, [first, second, ""]],
    }
    for message, faulty in faults.items():
        with pytest.raises(InputError, match=message):
            imported(faulty, file, out="results")
    with pytest.raises(InputError, match=r"line 2: there is no fold '0'.* numbered from 1"):
        imported([[*row, 0] for row in rows], file, ("probe", "reference", "score", "fold"))
    assert not list(Path().glob("results/*"))


@pytest.mark.parametrize("columns", [["label"], ["probe_subject", "reference_subject"]])
def test_labels_must_agree_with_the_protocol(columns):
    rows = scored(file := protocol("closed set"))
    for row in rows:
        subjects = [name.split("-")[0] for name in row[:2]]
        row += subjects if len(columns) == 2 else [int(subjects[0] == subjects[1])]
    header = ["probe", "reference", "score", *columns]
    assert imported(rows, file, header).counts["comparisons"] == len(rows)
    rows[1][-1] = 0 if len(columns) == 1 else "other"
    with pytest.raises(InputError, match=r"line 3: .* is mated in the protocol, and its"):
        imported(rows, file, header)


def test_a_short_file_for_a_large_protocol_is_refused_before_any_list_is_made(monkeypatch):
    rows = scored(file := protocol("all pairs"))
    monkeypatch.setattr(matching, "FEW_CELLS", 100)
    with pytest.raises(InputError, match=r"nearly every trial is missing.* 80 by 80"):
        imported(rows[:10], file)


@pytest.mark.parametrize("kind", ["pairs", "closed set"])
def test_scores_that_run_the_wrong_way_are_refused(kind):
    rows = scored(file := protocol(kind))
    distances = [[*row[:2], -row[2]] for row in rows]
    with pytest.raises(InputError, match=r"worse than chance.* give --distance"):
        imported(distances, file)
    with pytest.raises(InputError, match="leave out --distance"):
        imported(rows, file, distance=True)
    expected = imported(rows, file)
    assert imported(distances, file, distance=True).metrics == expected.metrics
    as_they_are = imported(distances, file, distance=False)
    np.testing.assert_equal(toys.scores(as_they_are), -toys.scores(expected))
    noise = np.random.default_rng(0).random(len(rows))
    assert imported([[*row[:2], x] for row, x in zip(rows, noise, strict=True)], file).metrics


def test_the_thresholds_of_imported_distances_are_distances():
    file, names = protocol("open set"), ["fpir@threshold=0.25", "fnir@threshold=0.25"]
    distances = [[*row[:2], 1 - row[2]] for row in scored(file)]
    folder = imported(distances, file, distance=True, out="results").folder
    found = biofw.load(folder).with_metrics(names).metrics
    enrolled = {reference.partition("-")[0] for _, reference, _ in distances}
    nearest = {}
    for probe, _, distance in distances:
        if probe.partition("-")[0] not in enrolled:
            nearest[probe] = min(distance, nearest.get(probe, 2))
    assert 0 < found[names[0]].mean == np.mean([each <= 0.25 for each in nearest.values()]) < 1
    assert 0 < found[names[1]].mean < 1
    (at_target,) = found["fnir@fpir=0.2"].to_json()["threshold"]
    assert 0 < np.mean([each <= at_target for each in nearest.values()]) <= 0.2


def test_each_folds_threshold_is_a_best_one_of_the_other_folds():
    rows = scored(file := protocol("pairs"))
    entry = imported(rows, file)
    subjects = entry.experiment.samples.codes("subject")
    mated = [
        np.equal(*(subjects[side] for side in each.fold.test.sides)) for each in entry.outcomes
    ]
    for fold, outcome in enumerate(entry.outcomes):
        others = [index for index in range(3) if index != fold]
        scores = np.concatenate([entry.outcomes[index].scores for index in others])
        truth = np.concatenate([mated[index] for index in others])
        best = max(np.mean((scores >= threshold) == truth) for threshold in scores)
        assert np.mean((scores >= outcome.threshold) == truth) == best
        right = (outcome.scores >= outcome.threshold) == mated[fold]
        assert entry.metrics["accuracy"].folds[fold] == right.mean()
    size = len(mated[0])
    changed = imported([[*row[:2], row[2] + 5] for row in rows[:size]] + rows[size:], file)
    assert changed.outcomes[0].threshold == entry.outcomes[0].threshold


def test_with_one_fold_there_is_no_accuracy_and_the_board_ranks_by_what_all_have(caplog):
    pairs = np.argwhere(np.triu(np.ones((40, 40)), 1))
    pairs = np.vstack(
        [pairs[np.equal(*(pairs.T // 4))], pairs[pairs[:, 1] - pairs[:, 0] > 3][::11]]
    )
    listing = Listing(toy_entries.samples(), [PairSplit([pairs[:120] + 40], pairs[:120])])
    file = {**protocol("pairs", listing), "protocol": "verification"}
    run, entry = toy_entries.run(file), imported(scored(file), file)
    assert run.metrics["accuracy"].mean and "accuracy" not in entry.metrics
    assert "'entry' has no accuracy" in caplog.text
    for results in ([run, entry], [entry, run]):
        (board,) = biofw.leaderboard(*results).boards
        assert (board.metric, len(board.standing.ranks)) == ("eer", 2)
        assert any(note.startswith("accuracy does not rank") for note in board.notes)


@pytest.mark.parametrize(
    ("permits", "options", "outside_data", "beyond"),
    [
        ([], {"pretrained": None}, False, []),
        ([], {"pretrained": True}, True, ["outside-data"]),
        ([], {"transductive": True}, False, ["transduction"]),
        (["outside-data"], {"pretrained": None}, True, []),
        (["outside-data"], {"pretrained": False}, False, []),
    ],
)
def test_what_the_protocol_permits_is_honoured(permits, options, outside_data, beyond, caplog):
    file = protocol("pairs", permits=permits)
    entry = biofw.load(imported(scored(file), file, out="results", **options).folder)
    assert (entry.uses.outside_data, entry.beyond_protocol) == (outside_data, beyond)
    assert ("on trust" in caplog.text) == (not permits and options == {"pretrained": None})


def test_names_that_a_spreadsheet_would_run_stay_text_and_come_back():
    names = ["=1+1", "'=1+1'", "-1", "@a", "+a", "a;=b", "a", " a", '"a"', "a,b", "a\nb", "a\\nb"]
    names += ["007", "7", "nan", "e\u0301", "\ta", "#a", "fold1/a", "'\\x"]
    samples = [
        replace(sample, id=name) for sample, name in zip(toys.clusters(5), names, strict=True)
    ]
    run = toy_entries.run(file := protocol("all pairs", samples))
    biofw.write_trials(file, "trials.csv")
    rows = toy_entries.read("trials.csv")[1:]
    assert not any(cell[0] in "=+-@\t#" for row in rows for cell in row)
    scores = run.outcomes[0].scores[np.triu_indices(20, 1)].tolist()
    entry = imported([[*row, score] for row, score in zip(rows, scores, strict=True)], file)
    write_bob_csv(run, "export.csv")
    assert figures(entry) == figures(run) == figures(biofw.import_scores("export.csv", file, "e"))


def test_the_commands(cli):
    Path("p.yaml").write_text(json.dumps({"dataset": toys.FACES, "protocol": toys.VERIFICATION}))
    status, out, _ = cli("trials", "p.yaml", "--out", "trials.csv")
    rows = toy_entries.read("trials.csv")
    assert status == 0 and f"Wrote {len(rows) - 1} comparisons" in out
    toy_entries.write(
        [[*row, int(row[0].split("-")[1] != row[1].split("-")[1]) / 3] for row in rows[1:]]
    )
    command = ["import", "scores.csv", "--protocol", "p.yaml", "--name", "[b]mine", "--distance"]
    status, out, _ = cli(*command, "--json", "--metric", "fnmr@fmr=0.1")
    (entry,) = json.loads(out)["results"]
    assert (status, entry["method"], entry["metrics"]["eer"]["mean"]) == (0, "[b]mine", 0)
    assert "fnmr@fmr=0.1" in entry["metrics"]
    assert "[b]mine" in cli(*command)[1]
    assert [path.name for path in Path("results/p").iterdir()] == [Path(entry["folder"]).name]
    assert "[b]mine" in cli("leaderboard", "results")[1]


def test_an_export_may_lack_the_identical_pairs_that_its_run_left_out():
    files = [toys.save_image(Path(f"{index}.png"), toys.noise(index)) for index in range(24)]
    files[1] = toys.save_image(Path("1.bmp"), toys.noise(0))
    samples = [Sample(file.name, f"s{index // 3}", file) for index, file in enumerate(files)]
    run = toy_entries.run(file := protocol("pairs", samples), toys.PIXELS)
    assert run.counts["identical_test_pairs_left_out"] == 1
    write_bob_csv(run, "export.csv")
    assert figures(biofw.import_scores("export.csv", file, "entry")) == figures(run)


def test_a_pair_list_needs_no_samples_and_its_own_labels_hold(caplog):
    pairs = [
        ("a", "b", 1),
        ("b", "c", 1),
        ("a", "c", 0),
        ("a", "d", 0),
        ("a", "a", 1),
        ("e", "e", 1),
    ]
    toy_entries.write([("probe", "reference", "label"), *pairs], "pairs.csv")
    file = {"dataset": {"pair-list": {"path": "pairs.csv"}}, "protocol": "pair-list"}
    rows = [[*pair, pair[2] / 3] for pair in pairs]
    header = ("probe", "reference", "label", "score")
    assert imported(rows, file, header).metrics["eer"].mean == 0
    assert "does not count 2 rows" in caplog.text
    with pytest.raises(InputError, match="line 4: 'a' with 'c' is non-mated in the protocol"):
        imported([*rows[:2], ["a", "c", 1, 0.0], *rows[3:]], file, header)
    biofw.write_trials(file, "blind.csv", blind=True)
    blind = [[*row, 0.5] for row in toy_entries.read("blind.csv")[1:]]
    assert imported(blind, file).counts["comparisons"] == 4
    with pytest.raises(InputError, match="only their names"):
        biofw.write_trials(file, "other.csv", blind=True, samples="samples")


def test_data_that_is_not_the_published_is_refused():
    rows = scored(file := protocol("pairs"))
    file["fingerprint"] = toy_entries.run(file).experiment.fingerprint
    assert imported(rows, file).counts["comparisons"] == len(rows)
    file["dataset"] = toys.Given(toys.clusters(20, seed=1))
    for attempt in (lambda: scored(file), lambda: imported(rows, file)):
        with pytest.raises(InputError, match="this data gives the fingerprint"):
            attempt()


def test_scores_without_names_are_told_to_add_them():
    rows = scored(file := protocol("pairs"))
    with pytest.raises(InputError, match="line 1: .* Write each row as `probe reference score`"):
        imported([row[2:] for row in rows], file, header=None)


@pytest.mark.parametrize(("stretch", "shift"), [(1, 0), (3, 0), (1, 0.5)])
def test_folds_on_scales_of_their_own_share_no_threshold(caplog, stretch, shift):
    samples = toys.clusters(600, 2)
    file = protocol("pairs", samples)
    rows = scored(file, {each.id: each.features for each in samples})
    for row in rows[: len(rows) // 3]:
        row[2] = stretch * row[2] + shift
    entry = imported(rows, file, metrics=["tar@far=0.002"], out="results")
    are_alike = (stretch, shift) == (1, 0)
    assert biofw.load(entry.folder).has_one_scale == are_alike
    assert ("different scales" not in caplog.text) == are_alike
    assert (entry.metrics["tar@far=0.002"].mean is not None) == are_alike
    assert ("accuracy" in entry.metrics and entry.metrics["accuracy"].mean is not None) == are_alike


@pytest.mark.parametrize("kind", KINDS)
def test_the_luck_of_a_few_subjects_is_not_taken_for_a_scale(kind):
    rows = scored(file := protocol(kind))
    assert imported(rows, file, [*toy_entries.read("trials.csv")[0], "score"]).has_one_scale
