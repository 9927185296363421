"""A result opens anywhere, whatever parameters its protocol has."""

import json
from pathlib import Path

import pytest

PROTOCOL = """
import datetime, enum
from dataclasses import dataclass, replace
from pathlib import Path
from biofw.api import Evaluation
from biofw.metrics import Measure
from biofw_verification.protocol import Verification

class Side(enum.Enum):
    LEFT = "left"

@dataclass(kw_only=True)
class It(Verification):
    lists: list[Path]
    labels: frozenset[str] = frozenset("ab")
    side: Side = Side.LEFT
    since: datetime.date = datetime.date(2020, 1, 2)
    reads: bool = True

    def evaluate(self, samples, outcome):
        whole = super().evaluate(samples, outcome)
        cost = sum(int(each.read_text()) for each in self.lists) if self.reads else 0
        return replace(whole, metrics={**whole.metrics, "cost": Measure(cost, is_rate=False)})
"""
RUN = """
import json, shutil, biofw
from biofw.results import protocol_files

def run(second, reads=True):
    open("private/b/list.txt", "w").write(second)
    rules = {"lists": ["private/a/list.txt", "private/b/list.txt"], "folds": 2, "reads": reads}
    file = {"dataset": {"synthetic-faces": {"subjects": 8}}, "protocol": {"mine": rules}}
    method = {"m": {"descriptor": "pixels", "comparator": "cosine"}}
    return biofw.run(file, method, jobs=1, out="out")["m"]

results = [run("2"), run("5")]
protocol_files.MOST_BYTES = 0
results.append(run("5", reads=False))
before = [each.to_json() for each in results]
shutil.rmtree("private")
opened = [biofw.load(each.folder) for each in results]
assert [each.to_json() for each in opened] == before
print(json.dumps([[each.metrics["cost"].mean, each.experiment.fingerprint] for each in opened]))
"""


def test_a_result_keeps_the_files_that_its_protocol_names(site):
    site.install("mine", PROTOCOL, "protocol", "mine")
    for name in "ab":
        Path("private", name).mkdir(parents=True)
    Path("private/a/list.txt").write_text("10")
    done = site.python("-c", RUN)
    assert done.returncode == 0, done.stderr
    costs, fingerprints = zip(*json.loads(done.stdout), strict=True)
    assert costs == (12, 15, 0) and len(set(fingerprints)) == 3
    assert not any(b"private" in file.read_bytes() for file in Path("out").rglob("*.*"))


def test_a_stored_file_cannot_lead_out_of_its_folder():
    import numpy as np

    from biofw import InputError
    from biofw.results.protocol_files import restored_protocol

    with pytest.raises(InputError, match="leads out of the result"):
        restored_protocol({"verification": {}}, {"../escaped": np.zeros(1, np.uint8)})
