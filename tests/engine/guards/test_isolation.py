"""What one fit learns reaches no other, wherever the plugin keeps it."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest

import toys
from biofw import InputError
from biofw.api import Comparator

SAMPLES = toys.clusters()
FOLDS = {"verification": {"folds": 3}}


class Memory:
    """An estimator that goes on from its last fit, as one with a warm start does."""

    def __init__(self):
        self.mated = set()

    def fit(self, rows, training):
        for pair in rows.features[training.pairs[training.mated], 0].tolist():
            self.mated.add(frozenset(pair))

    def scores(self, probes, gallery):
        firsts, seconds = probes[:, 0].tolist(), gallery[:, 0].tolist()
        return np.array([[frozenset((a, b)) in self.mated for b in seconds] for a in firsts], float)


class Recalls(Comparator):
    supervision = "pairs"

    def fit(self, rows, training):
        self.memory().fit(rows, training)

    def score_block(self, probes, gallery):
        return self.memory().scores(probes, gallery)


@dataclass
class InAParameter(Recalls):
    models: Any

    def memory(self):
        return self.models["only"][0]


SHARED = Memory()


class InTheModule(Recalls):
    def memory(self):
        return _shared()


def _shared():
    return SHARED


def in_a_closure():
    model = Memory()

    class InAClosure(Recalls):
        def memory(self):
            return model

    return InAClosure()


@pytest.mark.parametrize(
    "comparator", [InAParameter({"only": [Memory()]}), InTheModule(), in_a_closure()]
)
def test_an_estimator_knows_nothing_of_the_other_folds(comparator):
    result = toys.run(comparator, SAMPLES, FOLDS)
    assert result.metrics["auc"].folds == [0.5] * 3
    assert not comparator.memory().mated


REMEMBERS = """
import numpy as np
from biofw.api import Comparator
MATED = {}
class It(Comparator):
    supervision = "pairs"
    def fit(self, rows, training):
        for pair in rows.features[training.pairs[training.mated]].sum(axis=(2, 3)).tolist():
            MATED[frozenset(pair)] = 1
    def score_block(self, probes, gallery):
        firsts, seconds = probes.sum(axis=(1, 2)).tolist(), gallery.sum(axis=(1, 2)).tolist()
        return np.array([[MATED.get(frozenset((a, b)), 0) for b in seconds] for a in firsts])
"""
RUN = """
import biofw
file = {"dataset": {"synthetic-faces": {"subjects": 12}}, "protocol": {"verification": {"folds": 3}}}
print(biofw.run(file, {"m": {"descriptor": "pixels", "comparator": "it"}}, jobs=1)["m"].metrics["auc"].folds)
"""  # noqa: E501


def test_an_installed_plugins_dictionary_is_not_shared_either(site):
    site.install("remembers", REMEMBERS, "comparator", "it")
    done = site.python("-c", RUN)
    assert done.stdout.strip() == "[0.5, 0.5, 0.5]", done.stderr


def test_a_parameter_that_cannot_be_copied_is_refused():
    with pytest.raises(InputError, match="cannot be copied"):
        toys.run(InAParameter(threading.Lock()), SAMPLES)


UNSET = object()


def _sign(given=UNSET):
    return 1 if given is UNSET else -1


@dataclass
class Marked(Comparator):
    option: Any = UNSET

    def fit(self, rows, training):
        self.sign_ = min(_sign(), _sign(self.option))

    def score_block(self, probes, gallery):
        return -self.sign_ * np.linalg.norm(probes[:, None] - gallery, axis=2)


def test_a_marker_that_code_tests_for_is_still_itself():
    marked, plain = (toys.run(each, SAMPLES) for each in (Marked(), {"comparator": "euclidean"}))
    assert marked.metrics["auc"].mean == pytest.approx(plain.metrics["auc"].mean)
