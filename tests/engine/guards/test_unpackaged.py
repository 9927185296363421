"""Classes as people write them in scripts and notebooks."""

import subprocess
import sys
from typing import ClassVar

import numpy as np

import toys
from biofw.api import Comparator


class RemembersOnTheClass(Comparator):
    """Answers from the labels of any pair that it has ever been fitted on."""

    supervision = "pairs"
    threshold = 0.5
    known: ClassVar[dict] = {}

    def fit(self, rows, training):
        for pair, mated in zip(rows.features[training.pairs, 0], training.mated, strict=True):
            self.known[frozenset(pair.tolist())] = float(mated)
        type(self).fitted = True

    def score_block(self, probes, gallery):
        firsts, seconds = probes[:, 0].tolist(), gallery[:, 0].tolist()
        return np.array([[self.known.get(frozenset((a, b)), 0) for b in seconds] for a in firsts])


def test_labels_kept_on_the_class_reach_neither_the_next_fold_nor_the_next_run():
    for _ in range(2):
        run = toys.run_all({"m": RemembersOnTheClass()}, toys.clusters())
        assert run.failed or run["m"].metrics["accuracy"].folds == [0.5, 0.5]
    assert RemembersOnTheClass.known == {} and not hasattr(RemembersOnTheClass, "fitted")


SCRIPT = """
import numpy as np
import biofw
from biofw.api import Transform

POWER = 0.5

class Mine(Transform):
    def fit(self, features, training):
        self.mean_ = features.mean(axis=0)

    def apply(self, features):
        return np.abs(features - self.mean_) ** POWER

def scores(jobs):
    method = {"descriptor": "pixels", "transform": Mine(), "comparator": "cosine"}
    protocol = {
        "dataset": {"synthetic-faces": {"subjects": 8, "images": 3}},
        "protocol": {"verification": {"folds": 2}},
    }
    result = biofw.run(protocol, {"mine": method}, jobs=jobs)["mine"]
    return np.concatenate([outcome.scores for outcome in result.outcomes])

first = scores(jobs=2)
print(np.array_equal(first, scores(jobs=1)))
POWER = 2
print(np.array_equal(first, changed := scores(jobs=2)), np.array_equal(changed, scores(jobs=1)))
"""


def test_a_class_from_main_runs_in_workers_and_is_never_stale():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.stdout.split() == ["True", "False", "True"], done.stderr
