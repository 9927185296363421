import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import toys
from biofw import InputError
from biofw.api import Fold, Listing, Outcome, Pairs, PairSplit, Points
from biofw.scores import export
from biofw.scores.export import write_bob_csv
from biofw.scores.figures import Asked, evaluate
from biofw.scores.reading import read_scores

COSINE = {"comparator": "cosine"}
TRIALS = {"identification": {"gallery": {"image": 1}, "test_subjects": 20, "trials": 2}}
NAMES = ["=1+1", "'=1+1'", "-1", "@a", "+a", "a;=b", "a", " a", "a ", '"a"', "a,b", "a\nb", "a\\nb"]
NAMES += ["007", "7", "nan", "NA", "é", "a\ufeff", "\ta", "#a"]


def compared(result):
    """Return each comparison's fold, probe and reference."""
    samples, every = result.experiment.samples, []
    for fold, outcome in enumerate(result.outcomes):
        test = outcome.fold.test
        if isinstance(test, Pairs):
            pairs = zip(test.probes, test.references, strict=True)
        else:
            pairs = [(probe, other) for probe in test.probes for other in test.gallery]
        every += [(fold, samples[probe], samples[other]) for probe, other in pairs]
    return every


@pytest.mark.parametrize("protocol", [toys.VERIFICATION, toys.ONE_SHOT, TRIALS])
def test_scores_mates_folds_and_conditions_come_back_exactly(protocol):
    result = toys.run(COSINE, toys.clusters(), protocol)
    failing = result.outcomes[0].scores.copy()
    failing.flat[:2] = np.nan, -np.inf
    outcomes = [replace(result.outcomes[0], scores=failing), *result.outcomes[1:]]
    write_bob_csv(result := replace(result, outcomes=outcomes), "out.csv")
    table, rows = read_scores("out.csv", by=["fold", "probe_image"]), compared(result)
    assert table.format == "bob-csv"
    np.testing.assert_equal(table.scores, toys.scores(result).astype(float))
    assert table.mated.tolist() == [probe.subject == other.subject for _, probe, other in rows]
    assert table.conditions["fold"][0].tolist() == [fold for fold, _, _ in rows]
    codes, values = table.conditions["probe_image"]
    assert [values[code] for code in codes] == [probe.conditions["image"] for _, probe, _ in rows]
    assert len(set(table.probes)) == len({(fold, probe.id) for fold, probe, _ in rows})


def in_modalities(samples):
    return [replace(each, modality="uvw"[int(each.id[-1]) % 3]) for each in samples]


SPLITS = {"test_subjects": 12, "trials": 3}
KINDS = {
    "verification": {"verification": {"folds": 3, "fmr": [0.1]}},
    "all pairs": {"all-pairs": {"fmr": [0.02]}},
    "all pairs in folds": {"all-pairs": {"fmr": [0.05], "folds": 2}},
    "closed set": {"identification": {"enrol": 2, "ranks": [1, 3]}},
    "closed set, mean": {"identification": {"enrol": 2, "fusion": "mean", **SPLITS}},
    "open set": {"open-set": {"enrol": 2, "unknown_subjects": 8, "fpir": [0.2]}},
    "open set, mean": {
        "open-set": {"enrol": 2, "unknown_subjects": 5, "fpir": [0.2], "fusion": "mean", **SPLITS}
    },
    "cameras": {"reidentification": {"probes": {"image": [1, 2]}, "gallery": {"image": [1, 3, 4]}}},
    "cameras in splits": {"reidentification": {"probes": {"image": 1}, **SPLITS}},
    "cameras ignored": {"reidentification": {"probes": {"image": 1}, "exclude_same_camera": False}},
    "modalities": {"cross-modal": {"folds": 2, "ranks": [1, 2]}},
    "two modalities": {"cross-modal": {"probes": ["u"], "gallery": ["v"], "test_subjects": 12}},
}


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_gives_the_runs_figures_and_counts(kind):
    samples = in_modalities(toys.clusters(20, noise=0.9))
    for failed in (3, 8, 13, 17, 30):
        samples[failed] = replace(samples[failed], features=np.full(8, np.nan, np.float32))
    assert_exported_whole(toys.run(COSINE, samples, KINDS[kind]), kind)


def test_so_does_one_of_pairs_across_modalities():
    samples = in_modalities(toys.clusters(20, noise=0.9))
    samples[41] = replace(samples[41], features=np.full(8, np.nan, np.float32))
    pairs = np.argwhere(~np.eye(40, dtype=bool))
    listing = Listing(samples, [PairSplit([pairs], pairs + 40)])
    assert_exported_whole(toys.run(COSINE, listing, {"cross-modal": {"ranks": []}}), "listed")


def assert_exported_whole(result, kind):
    result = result.split_by(["image"])
    write_bob_csv(result, "out.csv")
    found = evaluate("out.csv", read_scores("out.csv", by=["image"]), Asked())
    assert 0 < result.metrics[result.protocol.metrics[0]].mean < 1
    for name, summary in result.metrics.items():
        if summary.mean is None:
            assert name not in found.metrics or found.metrics[name].mean is None
            continue
        assert found.metrics[name].folds == pytest.approx(summary.folds, abs=1e-12), name
        if "pairs" not in kind:  # All against all has its intervals from a tally.
            assert found.metrics[name].interval == pytest.approx(summary.interval), name
    counts = found.counts
    assert counts["mated"] + counts["non_mated"] == result.counts["comparisons"]
    failures = counts["failed_mated"] + counts["failed_non_mated"]
    assert failures == result.counts["failed_comparisons"] > 0


def test_a_tally_counts_the_comparisons_that_the_whole_scores_do():
    samples = toys.clusters(20)
    samples[2] = replace(samples[2], features=np.full(8, np.nan, np.float32))
    whole, tallied = (
        toys.run(COSINE, samples, KINDS["cameras"], **options)
        for options in ({}, {"max_scores": 1})
    )
    assert tallied.tallied and tallied.counts == whole.counts
    # Each subject's two probes have three mates between them in their own cameras.
    assert whole.counts["comparisons"] == 40 * 60 - 20 * 3


def test_the_rules_are_read_or_refused():
    write_bob_csv(toys.run(COSINE, toys.clusters(6), toys.ONE_SHOT), "out.csv")
    text = Path("out.csv").read_text()
    for changed, message in (
        (text.replace("fusion=max", "fusion=median"), "cannot read the rules"),
        (text + text.replace("fusion=max", "fusion=mean"), "different protocols"),
    ):
        Path("out.csv").write_text(changed)
        with pytest.raises(InputError, match=message):
            read_scores("out.csv")


def test_awkward_names_are_inert_and_stay_distinct():
    conditions = {"attack_type": "=x", "a;=b": "c"}
    samples = [
        replace(each, subject=NAMES[at // 4], id=f"={at}", conditions=each.conditions | conditions)
        for at, each in enumerate(toys.clusters(len(NAMES)))
    ]
    write_bob_csv(result := toys.run(COSINE, samples, toys.ONE_SHOT), "out.csv")
    table = read_scores("out.csv")
    assert table.mated.tolist() == [a.subject == b.subject for _, a, b in compared(result)]
    lines = Path("out.csv").read_text(encoding="utf-8").splitlines()
    cells = [cell for row in csv.reader(lines) for cell in row[:-1]]
    cells += [cell for row in csv.reader(lines, delimiter=";") for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def until_the_disk_is_full(result):
        yield "score\n"
        raise OSError(28, "No space left on device")

    result = toys.run(COSINE, toys.clusters())
    (folder := tmp_path / "export").mkdir()
    (folder / "out.csv").write_text("old")
    monkeypatch.setattr(export, "_lines", until_the_disk_is_full)
    with pytest.raises(InputError, match="No space left"):
        write_bob_csv(result, folder / "out.csv")
    assert [file.read_text() for file in folder.iterdir()] == ["old"]


def test_landmarks_and_impossible_places_are_refused():
    result = toys.run(COSINE, toys.clusters())
    for file, message in (("absent/out.csv", "No such file"), (".", "not a regular file")):
        with pytest.raises(InputError, match=message):
            write_bob_csv(result, file)
    located = Outcome(Fold(np.arange(0), Points(np.arange(2))), np.zeros((2, 5, 2)))
    with pytest.raises(InputError, match="no scores to export"):
        write_bob_csv(replace(result, outcomes=[located]), "out.csv")
