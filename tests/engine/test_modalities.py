"""Stages, kernels, pairs and searches for each modality."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import toys
from biofw import InputError
from biofw.api import Comparator, Failure, Kernel, Training, Transform
from biofw.components.place import Place
from biofw.components.resolving import resolve_method
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.engine.methods.pair_drawing import PairDrawing
from biofw.engine.methods.tuning import ParameterSearch
from biofw.settings.bundled import bundled_protocols
from biofw.settings.protocol_file import read_protocol
from modal_toys import views

HALVES = {"cross-modal": {"folds": 2}}
SEEN = []


@dataclass
class First(Transform):
    count: int

    def apply(self, features):
        SEEN.extend((self.count, row.tobytes()) for row in features)
        return features[:, : self.count]


class Fragile(Transform):
    def apply(self, features):
        return [Failure("too large") if row[0] > 100 else row for row in features]


@dataclass
class Sized(Kernel):
    def fit(self, features, training):
        self.size_ = features.shape[1]

    def gram(self, x, y):
        assert x.shape[1] == self.size_
        return x @ y.T


def unequal(comparator):
    branches = {"a": {"transform": First(5)}, "b": {"transform": [First(7), "pca"]}}
    return {"modalities": branches, "comparator": comparator}


def test_each_modality_has_its_own_stages_and_kernel():
    kernels = {"a": Sized(), "b": Sized()}
    result = toys.run(unequal({"cca": {"dimension": 4, "kernels": kernels}}), views(80), HALVES)
    assert result.metrics["accuracy@eer"].mean > 0.9
    assert result.uses.annotations == ("modality",)


def test_stages_skip_the_chunks_of_other_modalities_and_are_shared():
    samples, _ = views(256), SEEN.clear()
    toys.run_all({name: unequal(name) for name in ("cca", "pls")}, samples, HALVES)
    assert set(SEEN) == {({"a": 5, "b": 7}[s.modality], s.features.tobytes()) for s in samples}
    # The engine repeats a few samples, to see that they do not depend on their batch.
    assert len(SEEN) < len(samples) + 30


@pytest.mark.parametrize("comparator", ["cosine", {"kernel-distance": {"kernel": "linear"}}])
def test_branches_that_change_nothing_change_no_score(comparator):
    branches = {"a": {}, "b": {"transform": First(8)}}
    methods = {"plain": {"comparator": comparator}}
    methods["branched"] = {"modalities": branches, "comparator": comparator}
    run = toys.run_all(methods, views(20), HALVES)
    assert toys.scores(run["branched"]) == pytest.approx(toys.scores(run["plain"]), abs=1e-4)


@pytest.mark.parametrize(
    "comparator",
    [
        "cosine",
        "centred-cosine",
        {"pcca": {"kernel": "linear"}},
    ],
)
def test_a_comparator_of_one_space_is_told_of_two_dimensions(comparator):
    with pytest.raises(InputError, match="modality 'a' has 5 dimensions where 'b' has 7"):
        toys.run(unequal(comparator), views(20), HALVES)


def test_a_failure_in_another_modalitys_stages_does_not_count():
    samples = views(20)
    for at in (0, 21):
        samples[at] = replace(samples[at], features=samples[at].features + 1000)
    method = {"modalities": {"a": {"transform": Fragile()}, "b": {}}, "comparator": "cca"}
    assert list(toys.run(method, samples, HALVES).failed_samples) == ["a-0-0"]


@pytest.mark.parametrize(
    ("branches", "protocol", "message"),
    [
        ({"a": {}, "B": {}}, HALVES, "lists 'a'.* 'B', and the samples also have 'b'"),
        ({"a": {"comparator": "cosine"}}, HALVES, "the modality 'a' takes stages only"),
        ({"a": {}, "b": {}}, toys.VERIFICATION, "'modalities' needs the annotation 'modality'"),
    ],
)
def test_wrong_branches_are_explained(branches, protocol, message):
    with pytest.raises(InputError, match=message):
        toys.run({"modalities": branches, "comparator": "cosine"}, views(20), protocol)


@pytest.mark.parametrize("settings", [{}, {"per_fold": 150}])
def test_drawn_pairs_cross_modalities(settings):
    subjects, modalities = np.arange(60) // 6, np.tile([0, 0, 1, 1, 2, 2], 10)
    training = Training(subjects=subjects, groups=subjects % 2)
    drawn = PairDrawing(**settings).drawn(training, modalities)
    assert np.not_equal(*modalities[drawn.pairs].T).all()
    assert drawn.mated.sum() == 120 and len(np.unique(drawn.pairs, axis=0)) == len(drawn.pairs)
    assert (~drawn.mated).sum() == (180 if settings else 120)


@dataclass
class Knowing(Comparator):
    """Perfect on some trials and wrong on the others. A feature is the subject's number."""

    needs = ("modality",)
    across: bool

    def embed(self, rows):
        return np.c_[rows.features[:, 0], rows.annotation("modality") == "a"]

    def score_block(self, probes, gallery):
        mated, same = (probes[:, None, at] == gallery[:, at] for at in (0, 1))
        return np.where(same != self.across, 1.0 * mated, 2.0 * ~mated)


@pytest.mark.parametrize("metric", ["map", "rank1", "eer"])
def test_a_search_judges_trials_across_modalities_only(metric):
    samples = [replace(s, features=np.array([float(s.subject[1:])])) for s in views(12, each=3)]
    subjects = np.array([int(s.features[0]) for s in samples])
    methods = [resolve_method({"comparator": Knowing(each)}, Place()) for each in (False, True)]
    search = ParameterSearch([each.build() for each in methods], ["within", "across"], metric)
    rows, training = LazyRows.in_memory(samples, ("modality",)), Training(0, subjects=subjects)
    merits = [search._merit(each, rows, training, subjects < 6) for each in search.candidates]
    assert merits[1] == 1 and merits[0] < 0.2


def test_the_bundled_cross_modal_methods_resolve():
    for name, file in bundled_protocols().items():
        if "cross-modal" in file.read_text():
            methods = read_protocol(name).methods(())
            assert {each.name.partition("[")[0] for each in methods} >= {
                "cmml",
                "cca",
                "pls",
                "cdfe",
            }


class ScaledInPlace(Kernel):
    def __init__(self):
        self.scale = 1.0

    def fit(self, features, training):
        self.scale = features.std()

    def gram(self, x, y):
        return x @ y.T / self.scale


@pytest.mark.parametrize("branches", [{}, {"a": {}, "b": {}}])
@pytest.mark.parametrize("nested", [False, True])
def test_a_kernel_whose_state_would_be_lost_is_refused_as_in_a_plain_chain(branches, nested):
    kernel = (
        {"weighted-sum": {"kernels": [Sized(), ScaledInPlace()]}} if nested else ScaledInPlace()
    )
    method = {"modalities": branches, "comparator": {"kernel-distance": {"kernel": kernel}}}
    with pytest.raises(InputError, match="`fit` changes self.scale"):
        toys.run(method, views(), HALVES)
