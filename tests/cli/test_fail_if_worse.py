"""`biofw compare --fail-if-worse`: 0 for not worse, 1 for worse, and 2 for anything else."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import biofw
import toys

METHODS = {
    "good": {"comparator": "euclidean"},
    "poor": {"transform": {"pca": {"dimension": 2}}, "comparator": "euclidean"},
}


@pytest.fixture
def folders():
    run = toys.run_all(METHODS, toys.clusters(60, noise=0.7, dimension=12), out="out")
    return [result.folder for result in run.results]


def write(name, quality, subjects=60, sign=1):
    rng, rows = np.random.default_rng(0), ["probe,probe_subject,reference,reference_subject,score"]
    for probe in range(5 * subjects):
        for reference in (probe % subjects, (probe + 1) % subjects):
            score = rng.standard_normal() + quality * (reference == probe % subjects)
            rows.append(f"p{probe},s{probe % subjects},r{reference},s{reference},{sign * score}")
    Path(name).write_text("\n".join(rows))
    return name


def gate(cli, *arguments):
    return cli("compare", *arguments, "--fail-if-worse")


@pytest.mark.parametrize("metric", ["eer", "auc", "accuracy", "d-prime"])
def test_only_a_significant_loss_beyond_the_margin_fails(folders, cli, metric):
    good, poor = folders
    status, out, _ = gate(cli, good, poor, "--metric", metric)
    assert status == 1 and f"Failed: poor is significantly worse than good in {metric}." in out
    assert gate(cli, poor, good, "--metric", metric)[0] == 0
    assert gate(cli, good, good, "--metric", metric)[0] == 0
    least = min(map(abs, biofw.compare(good, poor, metric).differences[metric].interval))
    for margin, expected in ((0.99 * least, 1), (1.01 * least, 0)):
        status, out, _ = gate(cli, good, poor, "--metric", metric, "--margin", margin, "--json")
        assert status == expected and json.loads(out)["regression"]["worse"] == bool(expected)


def test_score_files_are_judged_in_their_own_direction(cli):
    old, new, close = write("old.csv", 3), write("new.csv", 1), write("close.csv", 2.99)
    assert [gate(cli, *pair)[0] for pair in ((old, new), (new, old), (old, close))] == [1, 0, 0]
    assert [gate(cli, old, new, "--margin", margin)[0] for margin in ("1%", "50 %")] == [1, 0]
    status, _, err = gate(cli, old, new, "--margin", "0.5")
    assert status == 0 and "is 50 percentage points" in err
    assert [gate(cli, old, write("chance.csv", 0, sign=sign))[0] for sign in (1, -1)] == [1, 1]
    old, new = write("old.csv", 3, sign=-1), write("new.csv", 1, sign=-1)
    status, _, err = gate(cli, old, new)
    assert status == 2 and "--distance A" in err
    assert gate(cli, old, new, "--distance", "A", "--distance", "B")[0] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["old.csv", "new.csv", "--metric", "zero-fmr"], "one extreme score"),
        (["old.csv", "new.csv", "--metric", "fnmr@fmr=0.01"], "1,000 non-mated scores"),
        (["old.csv", "new.csv", "--metric", "err"], "Did you mean 'eer'"),
        (["old.csv", "new.csv", "--margin", "2"], "0.005, or 0.5%"),
        (["old.csv", "new.csv", "--margin", "-0.1"], "0.005, or 0.5%"),
        (["old.csv", "new.csv", "--margin", "nan"], "0.005, or 0.5%"),
        (["old.csv", "new.csv", "--margin", "1%", "--metric", "d-prime"], "no rate"),
        (["old.csv", "absent.csv"], "absent.csv"),
        (["old.csv", "few.csv"], "the same comparisons"),
        (["few.csv", "few-new.csv"], "only 5 subjects"),
    ],
)
def test_what_cannot_be_tested_neither_passes_nor_fails(cli, arguments, message):
    write("old.csv", 3), write("new.csv", 1), write("few.csv", 9, 5), write("few-new.csv", 1, 5)
    status, out, err = gate(cli, *arguments)
    assert status == 2 and message in err and "Passed" not in out


def test_a_margin_alone_is_refused(cli):
    status, _, err = cli("compare", "old.csv", "new.csv", "--margin", "0")
    assert status == 2 and "--fail-if-worse" in err


@pytest.mark.parametrize("error", [MemoryError(), SystemExit(0)])
def test_a_crash_is_no_verdict(cli, monkeypatch, error):
    def crash(*arguments):
        raise error

    monkeypatch.setattr("biofw.scores.comparison.compare_tables", crash)
    assert gate(cli, write("old.csv", 3), write("new.csv", 1))[0] == 2


@pytest.mark.parametrize(("new", "more", "expected"), [(1, ["--json"], 1), (4, [], 0)])
def test_a_closed_pipe_does_not_change_the_verdict(new, more, expected):
    reader, writer = os.pipe()
    os.close(reader)
    files = write("old.csv", 3), write("new.csv", new)
    command = [sys.executable, "-m", "biofw", "compare", *files, "--fail-if-worse", *more]
    assert subprocess.run(command, stdout=writer).returncode == expected
    os.close(writer)
