"""Run apart from biofw's tests: NBIS_SCORES=file BIOFW_DATA=folder pytest examples/nbis

The file has nbis-py's own scores for FVC2002's DB1_B, under the headers reference, probe, score and
in_fvc_protocol, which is 1 or 0.
"""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

import biofw
from biofw import testing
from biofw.api import Failure, Image


@pytest.mark.parametrize("name", ["mindtct", "bozorth3"])
def test_it_keeps_its_contract(name):
    assert testing.check(name, dataset="fvc").status == "passed"


def test_a_blank_print_is_a_failure():
    descriptor = biofw.create("descriptor", "mindtct")
    images = [Image(np.full(shape, 255, np.uint8)) for shape in [(1, 1), (5, 900), (300, 300, 3)]]
    assert [type(each) for each in descriptor.apply(images)] == [Failure] * 3


def test_a_run_gives_the_scores_of_nbis_itself():
    with open(os.environ["NBIS_SCORES"], newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["in_fvc_protocol"] == "1"]
    result = biofw.run("fvc2002-db1b", Path(__file__).with_name("method.yaml"))["nbis"]
    samples, (outcome,) = result.experiment.samples, result.outcomes
    pairs = [tuple(samples[at].id for at in pair) for pair in outcome.fold.test.listed_pairs]
    assert dict(zip(pairs, outcome.scores, strict=True)) == {
        (row["probe"], row["reference"]): int(row["score"]) for row in rows
    }
    assert result.metrics["eer"].mean == pytest.approx(14 / 280)
    assert result.metrics["zero-fmr"].mean == pytest.approx(17 / 280)
