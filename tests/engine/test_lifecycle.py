"""`load` runs once in a process, and what it makes is shared, and neither state nor key."""

import copy
import os
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import toys
from biofw import InputError, testing
from biofw.api import Comparator, Kernel, Transform
from biofw.components.lifecycle import loaded
from biofw.components.state import state_of


def note(what):
    with Path("loads.txt").open("a") as stream:
        stream.write(f"{os.getpid()} {what}\n")


def loads():
    return Path("loads.txt").read_text().splitlines()


@dataclass
class Scales(Transform):
    factor: float = 2

    def load(self):
        note(f"scales {self.factor}")
        self.lock_, self.weights = threading.Lock(), np.full(1, self.factor)  # No lock is copied.

    def fit(self, features, training):
        self.mean_ = features.mean(axis=0)

    def apply(self, features):
        with self.lock_:
            return (features - self.mean_) * self.weights


class Dot(Kernel):
    def load(self):
        note("dot")
        self.product = np.inner

    def gram(self, x, y):
        return self.product(x, y)


@dataclass
class Holds(Comparator):
    kernel: Kernel

    def load(self):
        note("holds")
        self.lock = threading.Lock()

    def score_block(self, probes, gallery):
        with self.lock:
            return self.kernel(probes, gallery)


def test_each_part_loads_once_for_all_folds_copies_and_methods():
    inner = {"transform": Scales(), "comparator": Holds(Dot())}
    methods = {
        "plain": inner,
        "fused": {"comparator": {"fusion": {"methods": {"only": inner}}}},
        "other": {"transform": Scales(3), "comparator": Holds(Dot())},
    }
    run = toys.run_all(methods, toys.clusters(subjects=100))
    assert not run.failed
    assert sorted(line.split(" ", 1)[1] for line in loads()) == [
        "dot",
        "holds",
        "scales 2",
        "scales 3",
    ]
    assert toys.scores(run["other"]) == pytest.approx(9 / 4 * toys.scores(run["plain"]), rel=1e-5)


def test_what_is_loaded_is_no_state_and_a_copy_shares_it():
    stage = loaded(Scales())
    stage.fit(np.ones((2, 3)), None)
    assert list(state_of(stage)[0]) == ["mean_"]
    twin = copy.deepcopy(stage)
    assert twin.lock_ is stage.lock_ and twin.mean_ is not stage.mean_


@pytest.mark.parametrize("component", [Scales(), Dot(), Holds(Dot())])
def test_the_conformance_checks_load_too(component):
    testing.check(component)


@dataclass
class Reads(Transform):
    file: Path

    def load(self):
        self.count = int(self.file.read_text())

    def apply(self, features):
        return features[:, : self.count]


def test_a_changed_file_is_loaded_again():
    for count in (3, 10):
        Path("count.txt").write_text(str(count))
        assert loaded(Reads(Path("count.txt"))).count == count


class Tunes(Scales):
    def fit(self, features, training):
        super().fit(features, training)
        self.weights *= 2


class Replaces(Scales):
    def load(self):
        self.factor = 5


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (Tunes(), "`fit` changes self.weights, which `load` made and every fold shares"),
        (Replaces(), "`load` replaces its parameter 'factor'"),
    ],
)
def test_what_is_loaded_must_stay_as_it_is(stage, message):
    with pytest.raises(InputError, match=message):
        toys.run({"transform": stage, "comparator": "cosine"}, toys.clusters())
