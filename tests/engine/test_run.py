import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pytest

import biofw
import toys
from biofw import InputError
from biofw.api import (
    Aligner,
    Comparator,
    Descriptor,
    Evaluation,
    Fold,
    Image,
    Kernel,
    Method,
    Points,
    Protocol,
    Transform,
    named,
)
from biofw.metrics import Measure

PCCA = {
    "aligner": {"similarity": {"size": [64, 64], "scale": 22}},
    "descriptor": "sift",
    "comparator": {"pcca": {"kernel": "rbf-chi2", "steps": 5}},
}
SUBSPACE = {**toys.PIXELS, "transform": {"pca": {"dimension": 10, "whiten": True}}}


def test_workers_and_the_order_of_methods_change_no_score():
    faces = {"synthetic-faces": {"subjects": 80, "images": 4}}
    one = toys.run_all({"a": PCCA, "b": SUBSPACE}, faces, jobs=1, cache=False)
    two = toys.run_all({"b": SUBSPACE, "a": PCCA}, faces, jobs=2, cache=False)
    assert one.fingerprint == two.fingerprint
    for name in "ab":
        assert np.array_equal(toys.scores(one[name]), toys.scores(two[name]))


def test_the_seed_changes_the_method_and_not_the_folds():
    protocol = {"verification": {"folds": 2, "supervision": "identities"}}
    first, second = (
        toys.run({"comparator": "pcca"}, toys.clusters(), protocol, seed=seed) for seed in (0, 1)
    )
    assert first.experiment.fingerprint == second.experiment.fingerprint
    assert not np.array_equal(toys.scores(first), toys.scores(second))


class Asymmetric(Comparator):
    def score_block(self, probes, gallery):
        return 2 * probes[:, :1] - gallery[:, 1]


@pytest.mark.parametrize("protocol", [toys.VERIFICATION, toys.ONE_SHOT])
def test_every_score_comes_back_to_its_own_probe_and_reference(protocol):
    result = toys.run(Asymmetric(), toys.clusters(subjects=600, each=2), protocol)
    x = np.array([sample.features for sample in result.experiment.samples])
    for outcome in result.outcomes:
        test = outcome.fold.test
        if hasattr(test, "gallery"):
            expected = 2 * x[test.probes, :1] - x[test.gallery, 1]
        else:
            expected = 2 * x[test.probes, 0] - x[test.references, 1]
        assert np.array_equal(outcome.scores, expected)


class Raises(Comparator):
    def score_block(self, probes, gallery):
        raise ZeroDivisionError("oops")


class Exits(Comparator):
    def score_block(self, probes, gallery):
        raise SystemExit(3)


def test_a_failing_method_is_reported_with_its_cause_and_loses_no_other(tmp_path):
    methods = {"bad": Raises(), "exits": Exits(), "good": {"comparator": "cosine"}}
    run = toys.run_all(methods, toys.clusters(), out=tmp_path / "out")
    assert run.failed[0].error == "the comparator 'Raises': ZeroDivisionError: oops"
    assert "SystemExit" in run.failed[1].error
    assert biofw.load(run["good"].folder).metrics["auc"].mean > 0.9


def test_a_method_that_kills_its_worker_costs_only_its_own_row():
    class Local(Comparator):  # Workers cannot import this module, so it is sent by value.
        def score_block(self, probes, gallery):
            os._exit(1)

    run = toys.run_all({"bad": Local(), "good": {"comparator": "cosine"}}, toys.clusters(), jobs=2)
    assert [each.method for each in run.failed] == ["bad"]
    assert run["good"].metrics["auc"].mean > 0.9


def test_a_task_runs_on_one_thread():
    class Counts(Comparator):
        def score_block(self, probes, gallery):
            import scipy.linalg  # noqa: F401  It brings a BLAS of its own, perhaps only now.
            from threadpoolctl import threadpool_info

            most = max(pool["num_threads"] for pool in threadpool_info())
            return np.full((len(probes), len(gallery)), most)

    for jobs in (1, 2):
        assert set(toys.scores(toys.run(Counts(), toys.clusters(), jobs=jobs))) == {1}


class TooFew(Descriptor):
    def apply(self, images):
        return [np.ones(3)] * (len(images) - 1)


class Ragged(Descriptor):
    def apply(self, images):
        return [np.ones(1 + at % 2) for at in range(len(images))]


class Scalars(Descriptor):
    def apply(self, images):
        return np.ones(len(images))


class BareArrays(Aligner):
    def apply(self, images):
        return [image.pixels for image in images]


class Square(Comparator):
    def score_block(self, probes, gallery):
        return np.ones((len(probes), len(probes)))


class Column(Square):
    def score_pairs(self, probes, references):
        return np.ones((len(probes), 1))


class Flat(Kernel):
    def gram(self, x, y):
        return np.ones(len(x))


class Forgetful(Transform):
    def fit(self, features, training):
        self.mean = features.mean(axis=0)

    def apply(self, features):
        return features - self.mean


class Opaque(Forgetful):
    def fit(self, features, training):
        self.model_ = object()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"descriptor": TooFew()}, "'TooFew': it returned 31 for 32 samples"),
        ({"descriptor": Ragged()}, r"'Ragged' gave arrays of shapes \(1,\) and \(2,\)"),
        ({"descriptor": Scalars()}, r"'Scalars': it returned shape \(\)"),
        ({"aligner": BareArrays()}, "'BareArrays': it returned a ndarray. Return biofw.api.Image"),
        ({"comparator": Column()}, r"'Column': score_pairs returned shape \(120, 1\).*\(120,\)"),
        ({"comparator": {"pcca": {"kernel": Flat()}}}, "'Flat': gram returned shape"),
        ({"transform": Forgetful()}, r"Name what it learns self\.mean_"),
        ({"transform": Opaque()}, "keeps a object in self.model_"),
        ({"descriptor": None}, "'cosine': it takes features, not images. Put a descriptor"),
        ({"transform": "pca", "comparator": "kernel-distance"}, "got the negative value"),
        ({"aligner": {"crop": {"region": [0, 0, 500, 9]}}}, "failed in the aligner 'crop'"),
    ],
)
def test_a_broken_contract_names_the_plugin_and_the_fix(change, message):
    with pytest.raises(InputError, match=message):
        toys.run({**toys.PIXELS, **change})


def test_a_block_of_the_wrong_shape_names_the_comparator():
    with pytest.raises(InputError, match=r"'Square': score_block returned shape \(90, 90\)"):
        toys.run(Square(), toys.clusters(), toys.ONE_SHOT)


def test_several_descriptors_are_concatenated():
    def distances(descriptor):
        method = {**toys.PIXELS, "descriptor": descriptor, "comparator": "euclidean"}
        return toys.scores(toys.run(method)) ** 2

    both = distances(["pixels", "stripes"])
    assert both == pytest.approx(distances("pixels") + distances("stripes"), rel=1e-5)


@dataclass
class Bundle:
    parts: list

    def __len__(self):
        return len(self.parts[0])

    def __getitem__(self, selection):
        return Bundle([part[selection] for part in self.parts])


@dataclass
class Sum(Comparator):
    methods: Sequence[Method]

    def fit(self, rows, training):
        for method in self.methods:
            method.fit(rows, training)

    def embed(self, rows):
        return Bundle([method.embed(rows) for method in self.methods])

    def score_block(self, probes, gallery):
        parts = zip(self.methods, probes.parts, gallery.parts, strict=True)
        return sum(method.score_block(first, second) for method, first, second in parts)


def test_a_comparator_can_nest_whole_methods():
    fisher = {**toys.PIXELS, "aligner": "box-crop", "transform": "fisher"}
    protocol = {"identification": {"enrol": 1, "test_subjects": 10}}
    methods = {"a": fisher, "b": SUBSPACE, "sum": Sum([fisher, SUBSPACE])}
    run = toys.run_all(methods, protocol=protocol)
    assert toys.scores(run["sum"]) == pytest.approx(toys.scores(run["a"]) + toys.scores(run["b"]))
    assert (run["sum"].uses.supervision, run["sum"].uses.annotations) == ("identities", ("box",))


@dataclass
class WithKernel(Comparator):
    kernel: Kernel = named("linear")

    def score_block(self, probes, gallery):
        return self.kernel(probes, gallery)


class Centred(Kernel):
    def fit(self, features, training):
        self.mean_ = features.mean(axis=0)

    def gram(self, x, y):
        return (x - self.mean_) @ (y - self.mean_).T


def test_a_kernel_is_resolved_by_name_and_may_learn():
    protocol = {"identification": {"enrol": 1, "test_subjects": 10}}
    run = toys.run_all(
        {"named": WithKernel(), "fitted": WithKernel(Centred())}, toys.clusters(), protocol
    )
    x, fold = (np.array([s.features for s in run.experiment.samples]), run.experiment.folds[0])
    for name, y in {"named": x, "fitted": x - x[fold.train].mean(axis=0)}.items():
        expected = y[fold.test.probes] @ y[fold.test.gallery].T
        assert run[name].outcomes[0].scores == pytest.approx(expected, abs=1e-5)


class Locating(Protocol):
    grants = ("training-landmarks",)
    metrics = ("error",)

    def split(self, listing):
        return [Fold(np.arange(40), Points(np.arange(40, 80)))]

    def evaluate(self, samples, outcome):
        truth = np.array([samples[at].landmarks for at in outcome.fold.test.probes])
        return Evaluation({"error": Measure(np.abs(outcome.scores - truth).mean())})


class MeanShape(Aligner):
    needs = ("training-landmarks",)
    provides = ("landmarks",)

    def fit(self, images, training):
        assert all(image.landmarks is None for image in images)
        self.shape_ = training.landmarks.mean(axis=0)

    def apply(self, images):
        return [Image(image.pixels, landmarks=self.shape_) for image in images]


def test_a_method_may_end_at_an_aligner():
    result = toys.run({"aligner": MeanShape()}, protocol=Locating())
    points = np.array([sample.landmarks for sample in result.experiment.samples])
    expected = np.abs(points[40:] - points[:40].mean(axis=0)).mean()
    assert result.metrics["error"].mean == pytest.approx(expected)
