"""Identical blank captures are failures, and neither copies nor perfect matches."""

import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import soundfile

import toys
from biofw.api import Comparator

FOLDER, PAIRS = {"folders": {"path": "data"}}, {"all-pairs": {}}
PIXELS = {"descriptor": "pixels", "comparator": "cosine"}


class AnyFiles(Comparator):
    takes = "bytes"

    def compare(self, probe, reference):
        return float(probe == reference)


def write(blanks, extension="png", resaved=False):
    """Three captures of each of three subjects. Those that are `resaved` differ in their bytes."""
    rng = np.random.default_rng(0)
    for number in range(9):
        name = f"s{number // 3}/{number % 3}"
        (file := Path("data", f"{name}.{extension}")).parent.mkdir(parents=True, exist_ok=True)
        levels = np.full((8, 8), 200) if name in blanks else rng.integers(0, 256, (8, 8))
        if extension == "wav":
            soundfile.write(file, levels.ravel() / 256, 8000)
        else:
            PIL.Image.fromarray(levels.astype(np.uint8)).save(file, compress_level=number * resaved)


@pytest.mark.parametrize(
    ("extension", "resaved", "method"),
    [("png", False, PIXELS), ("png", True, PIXELS), ("wav", False, {"comparator": AnyFiles()})],
)
def test_every_pair_stays_and_those_with_a_blank_fail(extension, resaved, method):
    write(blanks := ["s0/0", "s0/1", "s1/2"], extension, resaved)
    result = toys.run(method, FOLDER, PAIRS)
    assert result.failed_samples.keys() == {f"{name}.{extension}" for name in blanks}
    assert result.failure_to_enrol == (3, 9) and not result.experiment.findings
    # Nine captures make 36 pairs, and the six good ones 15.
    assert (result.counts["comparisons"], result.counts["failed_comparisons"]) == (36, 36 - 15)


def test_a_blank_probe_does_not_find_its_blank_mate():
    write(["s0/0", "s0/1", "s0/2"])
    result = toys.run(PIXELS, FOLDER, toys.ONE_SHOT)
    assert sorted(result.failed_samples) == ["s0/0.png", "s0/1.png", "s0/2.png"]


def test_init_excludes_no_blank(cli):
    write(["s0/0", "s0/1", "s1/2"])
    found = json.loads(
        cli("init", "data", "--task", "identification", "--out", "p.yaml", "--json")[1]
    )
    assert not found["duplicates"] and len(found["unusable"]) == 3
