"""`biofw.evaluate` against runs, against plain NumPy, and on what a training loop may hand it."""

import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import biofw
from biofw.api import InputError
from biofw.arrays import evaluating
from biofw.engine.folds import tiling

RNG = np.random.default_rng(0)
SUBJECTS = np.arange(120) // 4
FEATURES = (RNG.standard_normal((30, 12))[SUBJECTS] + RNG.standard_normal((120, 12))).astype("f4")
CAMERAS, PROBES = RNG.integers(3, size=120), np.arange(120) % 4 == 0
PAIRS = np.array([(row, (row + step) % 120) for step in (1, 2, 7) for row in range(0, 120, 2)])
MATED = np.equal(*SUBJECTS[PAIRS].T)
FORMS = {
    "all": {"subjects": SUBJECTS},
    "pairs": {"pairs": PAIRS, "mated": MATED, "folds": 3},
    "searches": {"subjects": SUBJECTS, "probes": PROBES, "cameras": CAMERAS},
}


def figures(result):
    return {
        (name, place): value
        for name, summary in result.metrics.items()
        for place, value in enumerate([summary.mean, *(summary.interval or ()), *summary.folds])
    }


def cosines(features):
    units = features / np.linalg.norm(features, axis=1, keepdims=True)
    return units @ units.T


def run_on_files(form, features, subjects=SUBJECTS, metrics=(), comparator="cosine", **reader):
    """Give a run the same data, through the files that a user would write."""
    ids = [f"i{row}" for row in range(120)]
    np.savez("f.npz", ids=ids, features=features)
    table = pd.DataFrame({"id": ids, "subject": subjects})
    if form == "searches":
        table = table.assign(camera=CAMERAS, role=np.where(PROBES, "probe", "gallery"))
    table.to_csv("m.csv", index=False)
    lines = (
        f"i{one} i{other} {int(same)}\n" for (one, other), same in zip(PAIRS, MATED, strict=True)
    )
    Path("pairs.txt").write_text("".join(lines))
    manifest = {"manifest": {"path": "m.csv", **reader}}
    dataset, protocol = {
        "all": (manifest, "all-pairs"),
        "pairs": ({"pair-list": {"path": "pairs.txt"}}, {"pair-list": {"folds": 3}}),
        "searches": (manifest, "reidentification"),
    }[form]
    file = {"dataset": dataset, "protocol": protocol}
    methods = {"f": {"features": "f.npz", "comparator": comparator}}
    return biofw.run(file, methods, jobs=1, cache=False, metrics=metrics)["f"]


@pytest.mark.parametrize("form", FORMS)
def test_it_gives_a_runs_figures_intervals_and_counts(form):
    features, metrics = FEATURES.copy(), ["tar@far=0.1", "tar@far=0.02", "minp", "eer"]
    features[5], features[8, 3] = 0, np.nan
    ours = biofw.evaluate(features, **FORMS[form], metrics=metrics)
    assert not os.listdir()  # The cache would be here too.
    theirs = run_on_files(form, features, metrics=metrics)
    assert figures(ours) == pytest.approx(figures(theirs), abs=1e-9)
    assert ours.counts == theirs.counts and ours.counts["failed_samples"]
    assert ours.metrics["eer"].interval
    assert ours.metrics["tar@far=0.02"].mean  # No one fold of the list has 50 non-mated pairs.


@pytest.mark.parametrize("form", FORMS)
def test_it_reranks_as_a_run_does(form):
    ours = biofw.evaluate(FEATURES, **FORMS[form], comparator="k-reciprocal")
    theirs = run_on_files(form, FEATURES, comparator="k-reciprocal")
    assert figures(ours) == pytest.approx(figures(theirs), abs=1e-9)
    assert ours.uses.transduction and not ours.beyond_protocol


def test_all_pairs_and_listed_pairs_against_scikit_learn():
    scores, once = cosines(FEATURES), np.triu_indices(120, 1)
    every = roc_auc_score(np.equal(SUBJECTS[once[0]], SUBJECTS[once[1]]), scores[once])
    assert biofw.evaluate(FEATURES, SUBJECTS, metrics="auc").metrics["auc"].mean == pytest.approx(
        every
    )
    folds = np.array([2, 10, 1])[np.arange(len(PAIRS)) % 3]
    result = biofw.evaluate(FEATURES, SUBJECTS, pairs=PAIRS, folds=folds)
    listed = scores[tuple(PAIRS.T)]
    each = [roc_auc_score(MATED[folds == fold], listed[folds == fold]) for fold in (1, 2, 10)]
    assert result.metrics["auc"].folds == pytest.approx(each)


@pytest.mark.parametrize("room", [0, 600, 1e6])
def test_tallied_searches_against_scikit_learn(room, monkeypatch):
    for module, name, value in (
        (evaluating, "MOST_SEARCH_SCORES", 0),
        (evaluating, "ROOM", room),
        (tiling, "TILE", 8),
        (tiling, "BAND", 16),
    ):
        monkeypatch.setattr(module, name, value)
    result = biofw.evaluate(FEATURES, **FORMS["searches"], comparator="euclidean")
    precisions, hits = [], []
    for probe in np.flatnonzero(PROBES):
        mates = SUBJECTS[probe] == SUBJECTS
        kept = ~PROBES & ~(mates & (CAMERAS[probe] == CAMERAS))
        if mates[kept].any():
            scores = -np.linalg.norm(FEATURES[kept] - FEATURES[probe], axis=1)
            precisions.append(average_precision_score(mates[kept], scores))
            hits.append(mates[kept][scores.argmax()])
    assert result.tallied
    assert result.metrics["map"].mean == pytest.approx(np.mean(precisions))
    assert result.metrics["rank1"].mean == pytest.approx(np.mean(hits))
    assert biofw.evaluate(FEATURES, **FORMS["searches"], metrics="eer").metrics["eer"].mean


class Tensor:
    """As with torch's, NumPy gets one only from the processor, with no gradient or bfloat16."""

    def __init__(self, values, *faults):
        self.values, self.faults = values, set(faults)
        self.dtype = "torch.bfloat16" if "bfloat16" in faults else f"torch.{values.dtype}"

    def without(self, fault):
        return Tensor(self.values, *(self.faults - {fault}))

    def detach(self):
        return self.without("gradient")

    def cpu(self):
        return self.without("device")

    def float(self):
        return self.without("bfloat16")

    def is_floating_point(self):
        return self.values.dtype.kind == "f"

    def element_size(self):
        return 2 if "bfloat16" in self.faults else self.values.itemsize

    def numpy(self):
        assert not self.faults
        return self.values


@pytest.mark.parametrize(
    ("features", "subjects"),
    [
        (Tensor(FEATURES, "gradient", "device", "bfloat16"), Tensor(SUBJECTS, "device")),
        ([Tensor(row, "gradient") for row in FEATURES], [Tensor(each) for each in SUBJECTS]),
        (FEATURES.tolist(), [f"Zoë {subject}" for subject in SUBJECTS]),
        (pd.DataFrame(FEATURES), pd.Series(SUBJECTS, index=range(120, 0, -1), dtype="Int64")),
        (pd.Series(list(FEATURES)), pd.Series(SUBJECTS.astype(str), dtype="category")),
        (FEATURES.reshape(120, 12, 1, 1).astype(">f4"), SUBJECTS[:, None].astype(float)),
    ],
)
def test_tensors_lists_and_columns_are_arrays(features, subjects):
    plain = figures(biofw.evaluate(FEATURES, SUBJECTS))
    assert figures(biofw.evaluate(features, subjects)) == pytest.approx(plain)


@pytest.mark.parametrize(
    ("form", "spelled"),
    [
        ("searches", {"probes": np.flatnonzero(PROBES)[::-1]}),
        ("searches", {"probes": np.nonzero(PROBES), "cameras": CAMERAS - 1.0}),
        ("searches", {"probes": range(0, 120, 4), "subjects": pd.Series(SUBJECTS)}),
        ("searches", {"probes": PROBES.astype(int), "metrics": None}),
        ("pairs", {"mated": np.where(MATED, 1.0, -1.0)}),
        ("pairs", {"mated": np.where(MATED, "1", "0")}),
        ("pairs", {"mated": pd.Series(np.where(MATED, "Same", "Different"))}),
    ],
)
def test_other_spellings_give_the_same_figures(form, spelled):
    plain = figures(biofw.evaluate(FEATURES, **FORMS[form]))
    assert figures(biofw.evaluate(FEATURES, **FORMS[form] | spelled)) == plain


def test_a_result_does_not_change_with_the_arrays():
    arrays = {"features": FEATURES, "subjects": SUBJECTS, "pairs": PAIRS, "mated": MATED}
    copies = {name: array.copy() for name, array in arrays.items()}
    result = biofw.evaluate(**copies, folds=3)
    for array in copies.values():
        array[:] = 0
    expected = biofw.evaluate(**arrays, folds=3, metrics="tar@far=0.1")
    assert figures(result.with_metrics(["tar@far=0.1"])) == figures(expected)


def test_half_precision_does_not_overflow():
    half = (FEATURES * 5000).astype(np.float16)
    assert figures(biofw.evaluate(half, SUBJECTS)) == figures(
        biofw.evaluate(half.astype("f4"), SUBJECTS)
    )


@pytest.mark.parametrize("row", [FEATURES[0], np.ones(12), np.zeros(12), np.full(12, np.nan)])
def test_collapsed_embeddings_give_chance_or_failures(row):
    found = {form: biofw.evaluate(np.tile(row, (120, 1)), **FORMS[form]) for form in FORMS}
    fails = not np.nansum(row)
    for result in found.values():
        assert result.counts["failed_comparisons"] == fails * result.counts["comparisons"]
        assert "features" in str(result)
    assert found["all"].metrics["fnmr@fmr=0.001"].mean == 1
    assert found["all"].metrics["eer"].mean == found["pairs"].metrics["eer"].mean == 0.5
    assert found["pairs"].metrics["accuracy"].mean <= 0.51
    assert max(found["searches"].metrics[name].mean for name in ("rank1", "map")) <= 3 / 90


@pytest.mark.parametrize("form", FORMS)
def test_rows_that_half_precision_makes_equal_are_no_repeats(form):
    centre, tiny = np.linspace(1, 1.9, 12), 1e-3 * FEATURES[SUBJECTS] + 1e-4 * FEATURES
    nearly = (centre + tiny).astype(np.float16)
    assert (nearly[:-1] == nearly[1:]).all(axis=1).sum() > 3
    result = biofw.evaluate(nearly, **FORMS[form])
    assert result.counts == biofw.evaluate(FEATURES, **FORMS[form]).counts
    dead = np.pad(FEATURES, [(0, 0), (40, 0)])[[*range(120), 0]]
    assert biofw.evaluate(dead, [*SUBJECTS, 0]).counts["repeated_rows_left_out"] == 1


def test_a_row_that_is_given_twice_flatters_nothing():
    again = np.r_[np.arange(120), 0, 4]
    twice = biofw.evaluate(FEATURES[again], SUBJECTS[again])
    assert figures(twice) == figures(biofw.evaluate(FEATURES, SUBJECTS))
    assert twice.counts["repeated_rows_left_out"] == 2
    searches = biofw.evaluate(FEATURES[again], SUBJECTS[again], probes=np.r_[PROBES, False, False])
    assert figures(searches) == figures(biofw.evaluate(FEATURES, SUBJECTS, probes=PROBES))
    features = FEATURES.copy()
    features[1] = features[0]
    counts = biofw.evaluate(features, **FORMS["pairs"]).counts
    assert counts == run_on_files("pairs", features).counts
    assert counts["mated_test_pairs_with_equal_embeddings"] == 1
    with pytest.raises(InputError, match="rows 0 and 1 are equal"):
        biofw.evaluate(FEATURES[SUBJECTS], SUBJECTS)
    assert biofw.evaluate(np.eye(30)[SUBJECTS], SUBJECTS).metrics["eer"].mean == 0


@pytest.mark.parametrize(("form", "setting"), [("all", "distractors"), ("searches", "junk")])
def test_minus_one_is_not_one_person(form, setting):
    arguments = FORMS[form] | {"subjects": (subjects := np.where(SUBJECTS > 25, -1, SUBJECTS))}
    with pytest.raises(InputError, match=r"-1 names nobody.* 16 of the rows.*junk=\[-1\]"):
        biofw.evaluate(FEATURES, **arguments)
    ours = biofw.evaluate(FEATURES, **arguments, **{setting: -1})
    theirs = run_on_files(form, FEATURES, subjects, **{setting: ["-1"]})
    assert figures(ours) == pytest.approx(figures(theirs), abs=1e-9)
    assert ours.counts == theirs.counts


def test_a_label_that_mated_pairs_contradict_counts_as_given():
    pairs, mated = [[0, 1], [1, 2], [0, 2], [0, 9]], [1, 1, -1, -1]
    result = biofw.evaluate(FEATURES, pairs=pairs, mated=mated)
    expected = roc_auc_score(mated, cosines(FEATURES)[tuple(np.transpose(pairs))])
    assert result.metrics["auc"].mean == pytest.approx(expected)
    assert result.counts["non_mated_pairs_that_mated_ones_connect"] == 1


@pytest.mark.parametrize("form", FORMS)
def test_a_result_or_its_figures_can_be_pickled(form):
    metrics = ["tar@far=0.1", "eer"]
    ours = biofw.evaluate(FEATURES, **FORMS[form], metrics=metrics)
    for result in ours, run_on_files(form, FEATURES, metrics=metrics):
        summaries = pickle.loads(pickle.dumps(result.metrics))  # Before any interval is read.
        back = pickle.loads(pickle.dumps(result))
        assert back.to_json() == result.to_json() and summaries["eer"].interval
        for name, summary in result.metrics.items():
            assert summaries[name].to_json() == summary.to_json()
        assert biofw.compare(back, result, "eer").winner is None


@pytest.mark.parametrize("form", FORMS)
def test_two_results_can_be_compared(form):
    noisy = FEATURES + 3 * np.random.default_rng(1).standard_normal(FEATURES.shape)
    old, new = (
        biofw.evaluate(rows, **FORMS[form], name=name, dataset="val", out="results")
        for rows, name in ((noisy, "old"), (FEATURES, "new"))
    )
    metric = "map" if form == "searches" else "eer"
    assert biofw.compare(old, new, metric).winner == "new"
    assert figures(stored := biofw.load(new.folder)) == figures(new)
    assert biofw.compare(old, stored, metric).winner == "new"
    biofw.evaluate(FEATURES, **FORMS[form], dataset="other", out="results")
    boards = biofw.leaderboard("results", metric=metric).boards
    ranked = {board.experiment.name: [each.method for each in board.results] for board in boards}
    assert ranked == {"val": ["new", "old"], "other": ["features"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give the 'subjects'"),
        ({"features": FEATURES[0], "subjects": SUBJECTS}, r"shape \(12,\).*\(samples, dim"),
        ({"features": [FEATURES[:100], FEATURES[100:]], "subjects": SUBJECTS}, "Join batches"),
        ({"features": FEATURES.T, "subjects": SUBJECTS}, r"shape \(120,\).*the 12 rows"),
        ({"subjects": FEATURES[:, 0]}, "whole numbers or text"),
        ({"subjects": [None, *SUBJECTS[1:]]}, "None names nobody.*row 0"),
        ({"subjects": pd.Series(["a"] * 119 + [None], dtype="string")}, "nobody.*row 119"),
        ({"subjects": np.arange(120)}, "must share a subject"),
        ({"subjects": SUBJECTS, "junk": [77]}, "'77', which no sample has"),
        ({"subjects": SUBJECTS, "folds": 10}, "no 'pairs', so 'folds' has no use"),
        ({"subjects": SUBJECTS, "cameras": CAMERAS}, "no 'probes'"),
        ({"subjects": SUBJECTS, "probes": np.arange(120)}, "leave the others as the gallery"),
        ({"subjects": SUBJECTS, "probes": PROBES + 1}, "True or False"),
        ({"subjects": SUBJECTS, "probes": PROBES[:100].astype(int)}, "each once"),
        ({"subjects": SUBJECTS, "probes": [0, 120]}, "from 0 to 119"),
        ({"subjects": pd.Series(SUBJECTS)[::-1], "probes": [0, 4]}, "numbers them otherwise"),
        ({"subjects": pd.Series(SUBJECTS)[::-1], "pairs": PAIRS}, "numbers them otherwise"),
        ({"features": pd.DataFrame(FEATURES), "subjects": pd.Series(SUBJECTS)[::-1]}, "two orders"),
        ({"features": np.split(FEATURES, 60), "pairs": PAIRS // 2}, "list of 60.*Join batches"),
        ({"features": {"a": FEATURES}, "subjects": SUBJECTS}, "are a dict"),
        ({"subjects": np.where(SUBJECTS, SUBJECTS, -100)}, "-100 names nobody"),
        ({"subjects": np.float32(SUBJECTS + 2**24)}, "as a float32"),
        ({"subjects": Tensor(np.float32(SUBJECTS + 250), "bfloat16")}, "256 as a bfloat16"),
        ({"subjects": SUBJECTS, "out": "results"}, "name the data"),
        ({"pairs": PAIRS, "mated": np.where(MATED, "a", "b")}, "It has 'a', 'b'"),
        ({"pairs": PAIRS, "mated": np.arange(180) % 3 - 1}, "It has '-1', '0', '1'"),
        ({"subjects": SUBJECTS, "probes": PROBES, "cameras": [0] * 120}, "Leave out 'cameras'"),
        ({"subjects": SUBJECTS, "metrics": ["err"]}, "no metric is named 'err'"),
        ({"subjects": SUBJECTS, "comparator": "pcca"}, "learns nothing"),
        ({"pairs": PAIRS}, "which pairs are mated"),
        ({"pairs": PAIRS.T, "mated": MATED}, "Transpose"),
        ({"pairs": PAIRS - 1, "mated": MATED}, "pair 0 names the row -1"),
        ({"pairs": PAIRS, "mated": ~MATED, "subjects": SUBJECTS}, "disagree on pair 0"),
        ({"pairs": PAIRS, "mated": MATED, "junk": -1}, "no 'subjects'"),
        ({"pairs": PAIRS, "mated": MATED, "folds": 0}, "folds"),
    ],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        biofw.evaluate(**{"features": FEATURES, **arguments})
