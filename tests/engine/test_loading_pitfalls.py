"""What `load` makes reaches every instance, and a plugin's own names do not get in its way."""

import copy
import threading
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytest

import toys
from biofw import InputError
from biofw.api import Comparator, Transform

SAMPLES = toys.clusters(subjects=12)


def scores_after(transform):
    return toys.scores(toys.run({"transform": transform, "comparator": "euclidean"}, SAMPLES))


class Doubling(Transform):
    def apply(self, features):
        return 2 * features


class Network:
    weight = 1

    def read_weights(self):
        self.weight = 2


class LoadedDoubling(Transform):
    def load(self):
        self.factor = 2

    def apply(self, features):
        return self.factor * features


@pytest.mark.parametrize("lock", [lambda: None, threading.Lock])
def test_load_may_fill_in_what_the_constructor_made(lock):
    class Filled(Transform):
        def __init__(self):
            self.network = Network()
            self.network.lock = lock()

        def load(self):
            self.network.read_weights()

        def apply(self, features):
            return self.network.weight * features

    assert np.array_equal(scores_after(Filled()), scores_after(Doubling()))


def test_load_may_not_fill_in_a_parameter():
    @dataclass
    class Filled(Doubling):
        network: Any = field(default_factory=Network)

        def load(self):
            self.network.read_weights()

    with pytest.raises(InputError, match="`load` changes its parameter 'network'"):
        scores_after(Filled())


@pytest.mark.parametrize(("name", "value"), [("outside_data", True), ("threshold", 0.5)])
def test_load_may_not_declare_what_was_read_before_it_ran(name, value):
    class Late(Comparator):
        def load(self):
            setattr(self, name, value)

        def score_block(self, probes, gallery):
            return probes @ gallery.T

    with pytest.raises(InputError, match=f"`load` sets '{name}'"):
        toys.run({"comparator": Late()}, SAMPLES)


class WithFlag(Doubling):
    def __init__(self):
        self._loaded = True

    def fit(self, features, training):
        self.count_ = len(features)


class WithHelper(Transform):
    def load(self, name):
        return {"two": 2}[name]

    def apply(self, features):
        return self.load("two") * features


@dataclass
class WithParameter(Doubling):
    load: bool = True


@pytest.mark.parametrize("plugin", [WithFlag, WithHelper, WithParameter])
def test_a_plugins_own_use_of_the_word_is_left_alone(plugin):
    assert np.array_equal(scores_after(plugin()), scores_after(Doubling()))


def test_a_component_that_a_fit_keeps_is_loaded_again():
    @dataclass
    class Keeper(Transform):
        inner: Transform

        def fit(self, features, training):
            self.kept_ = copy.deepcopy(self.inner)

        def apply(self, features):
            return self.kept_.apply(features)

    assert np.array_equal(scores_after(Keeper(LoadedDoubling())), scores_after(Doubling()))


def test_a_report_can_read_what_was_loaded():
    class Reporting(LoadedDoubling):
        def fit(self, features, training):
            self.count_ = len(features)

        def report(self):
            return {"factor": self.factor}

    result = toys.run({"transform": Reporting(), "comparator": "cosine"}, SAMPLES)
    assert result.reports[0] == {"Reporting: factor": 2}


def test_a_deep_copy_is_deep_and_follows_the_classs_own_rules():
    @dataclass(slots=True)
    class Slotted(Doubling):
        seen: list

    class Guarded(Doubling):
        def __init__(self):
            self.lock, self.itself = threading.Lock(), self

        def __getstate__(self):
            return {**vars(self), "lock": None}

    copy.deepcopy(original := Slotted([])).seen.append(1)
    assert original.seen == []
    twin = copy.deepcopy(Guarded())
    assert twin.lock is None and twin.itself is twin
