"""A careless plugin is stopped or recorded, and never gets a wrong figure quietly."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

import toys
from biofw import InputError
from biofw.api import Comparator, Descriptor, Method, Transform


class Dot(Comparator):
    def score_block(self, probes, gallery):
        return probes @ gallery.T


class ModelOnTheClass(Transform):
    model = StandardScaler()

    def fit(self, features, training):
        self.model.fit(features)
        self.done_ = True

    def apply(self, features):
        return self.model.transform(features)


class UpdatesInPlace(Transform):
    def __init__(self):
        self.weights = np.ones(8)

    def fit(self, features, training):
        self.weights /= features.std(axis=0)

    def apply(self, features):
        return features * self.weights


class KeepsNothing(UpdatesInPlace):
    def fit(self, features, training):
        pass


class Hoards(Dot):
    seen: ClassVar = []

    def fit(self, rows, training):
        self.seen.append(len(rows))


class Unseeded(Transform):
    def __init__(self):
        self.axes = np.random.default_rng().standard_normal((8, 4))

    def apply(self, features):
        return features @ self.axes


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (
            {"transform": ModelOnTheClass()},
            "changes ModelOnTheClass.model, which every fold shares",
        ),
        (
            {"transform": UpdatesInPlace()},
            r"changes self\.weights\. Name what it learns self\.weights_",
        ),
        ({"transform": KeepsNothing()}, "`fit` keeps nothing"),
        ({"comparator": Hoards()}, "changes Hoards.seen, which every fold shares"),
        ({"transform": Unseeded()}, "'Unseeded' gave two different outputs for the same input"),
    ],
)
def test_state_that_would_leak_or_be_lost_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        toys.run({"comparator": "cosine", **method}, toys.clusters())


class CentresItsBatch(Transform):
    def apply(self, features):
        return features - features.mean(axis=0)


class SubtractsTheMeanImage(Descriptor):
    def apply(self, images):
        pixels = np.array([image.grey() for image in images])
        return pixels - pixels.mean(axis=0)


class CentresTheTest(Dot):
    def embed(self, rows):
        return rows.features - rows.features.mean(axis=0)


class NormalisesItsBlock(Dot):
    def score_block(self, probes, gallery):
        scores = probes @ gallery.T
        return scores - scores.mean(axis=0)


@pytest.mark.parametrize("protocol", [toys.VERIFICATION, toys.ONE_SHOT])
@pytest.mark.parametrize(
    "change",
    [
        {"transform": [CentresItsBatch(), "pca"]},
        {"descriptor": SubtractsTheMeanImage()},
        {"comparator": CentresTheTest()},
        {"comparator": NormalisesItsBlock()},
    ],
)
def test_undeclared_transduction_is_recorded(change, protocol, caplog):
    if "identification" in protocol:
        protocol = {"identification": {"enrol": 1, "test_subjects": 10}}
    flat = {"transform": Flatten()} if "comparator" in change else {}
    result = toys.run({**toys.PIXELS, **flat, **change}, protocol=protocol)
    assert result.beyond_protocol == ["transduction"]
    assert "recorded as transductive" in caplog.text


class Flatten(Transform):
    def apply(self, features):
        return features.reshape(len(features), -1)


class LearnsItsThreshold(Dot):
    threshold = 0.0

    def fit(self, rows, training):
        self.threshold = 2.5


def test_a_threshold_set_in_fit_is_the_one_used():
    assert toys.run(LearnsItsThreshold(), toys.clusters()).outcomes[0].threshold == 2.5


def test_a_declaration_set_on_an_instance_is_not_lost_quietly():
    mine = Dot()
    mine.outside_data = True
    with pytest.raises(InputError, match="'outside_data' was set on an instance"):
        toys.run(mine, toys.clusters())


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.float16])
def test_features_of_any_number_type_give_the_same_scores(dtype):
    whole = [replace(s, features=np.round(12 * s.features + 60)) for s in toys.clusters()]
    typed = [replace(s, features=s.features.astype(dtype)) for s in whole]
    method = {"transform": "pca", "comparator": "euclidean"}
    assert toys.scores(toys.run(method, typed)) == pytest.approx(
        toys.scores(toys.run(method, whole)), rel=1e-4
    )


def test_features_that_are_not_finite_are_a_failed_sample():
    samples = toys.clusters()
    samples[0] = replace(samples[0], features=np.full(8, np.nan, np.float32))
    assert list(toys.run({"comparator": "pcca"}, samples).failed_samples) == [samples[0].id]


class ByRowDistance(Comparator):
    def embed(self, rows):
        return np.arange(len(rows))

    def score_block(self, probes, gallery):
        return -np.abs(probes[:, None] - gallery)


def test_the_order_of_rows_says_nothing_of_the_other_trials():
    protocol = {"identification": {"test_subjects": 100, "enrol": 1, "trials": 2, "ranks": 50}}
    result = toys.run(ByRowDistance(), toys.clusters(subjects=200), protocol)
    assert result.metrics["rank50"].mean == pytest.approx(0.5, abs=0.07)


def test_one_image_filed_under_two_cameras_is_refused():
    samples = toys.clusters()
    samples[1] = replace(samples[1], features=samples[0].features)
    with pytest.raises(InputError, match="0-1 and 0-0 are the same image"):
        toys.run(Dot(), samples, "reidentification")


class CountsPairs(Dot):
    supervision = "pairs"

    def fit(self, rows, training):
        self.threshold = len(training.pairs)


@dataclass
class Wraps(Dot):
    method: Method
    threshold = 0

    def fit(self, rows, training):
        self.method.fit(rows, training)
        self.threshold = self.method.threshold


@pytest.mark.parametrize(("inner", "expected"), [(None, 110), ({"max_mated": 4}, 8)])
def test_a_nested_method_inherits_its_pairs_unless_it_sets_its_own(inner, expected):
    method = {
        "comparator": Wraps({"comparator": CountsPairs(), "pairs": inner}),
        "pairs": {"max_mated": 10, "non_mated_per_mated": 10},
    }
    protocol = {"verification": {"folds": 2, "supervision": "identities"}}
    assert toys.run(method, toys.clusters(), protocol).outcomes[0].threshold == expected
