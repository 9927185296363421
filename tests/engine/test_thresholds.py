"""The method that is tested has had all of its training data, and copies fix its threshold."""

from dataclasses import dataclass

import numpy as np
import pytest

import toys
from biofw.api import Comparator
from modal_toys import views

FITS = []


@dataclass
class Notes(Comparator):
    """Scores far higher between samples that it was fitted on."""

    supervision: str

    def fit(self, rows, training):
        self.known_ = rows.features[:, 0]
        FITS.append(len(rows))

    def report(self):
        return {"rows": len(self.known_)}

    def score_block(self, probes, gallery):
        bonus = 1000 * np.isin(probes[:, :1], self.known_)
        return bonus - np.linalg.norm(probes[:, None] - gallery, axis=2)


@pytest.mark.parametrize("folds", [2, 5])
@pytest.mark.parametrize("supervision", ["none", "pairs", "identities"])
def test_the_tested_fit_has_every_row_and_the_threshold_is_for_unseen_ones(supervision, folds):
    protocol = {"verification": {"folds": folds, "supervision": "identities"}}
    result = toys.run(Notes(supervision), toys.clusters(subjects=100, noise=0.2), protocol)
    for outcome, report in zip(result.outcomes, result.reports, strict=True):
        assert report["rows"] == len(outcome.fold.train)
        assert outcome.threshold < 0
    assert result.metrics["accuracy"].mean > 0.9


def test_the_scores_are_those_of_a_plain_fit_on_the_whole_training_set():
    from sklearn.decomposition import PCA

    method = {"transform": {"pca": {"dimension": 3}}, "comparator": "euclidean"}
    result = toys.run(method, toys.clusters())
    x = np.array([each.features for each in result.experiment.samples])
    for outcome in result.outcomes:
        points, test = PCA(3).fit(x[outcome.fold.train]).transform(x), outcome.fold.test
        distances = np.linalg.norm(points[test.probes] - points[test.references], axis=1)
        assert outcome.scores == pytest.approx(-distances, abs=1e-4)


def test_no_more_copies_are_fitted_than_the_threshold_needs():
    FITS.clear()
    toys.run(Notes("pairs"), toys.clusters(subjects=500), {"verification": {"folds": 5}})
    assert FITS == [1200, 1500, 1600] * 5


def test_no_copy_is_fitted_for_a_protocol_that_reads_no_threshold():
    FITS.clear()
    result = toys.run(Notes("pairs"), views(), {"cross-modal": {"folds": 2}})
    assert [len(outcome.fold.train) for outcome in result.outcomes] == FITS


class Drifts(Comparator):
    """Its scores are stretched, about a point far from zero, by the size of its training set."""

    supervision = "pairs"

    def fit(self, rows, training):
        self.count_ = len(rows)

    def score_block(self, probes, gallery):
        distances = np.linalg.norm(probes[:, None] - gallery, axis=2).astype(float)
        return 500 - (self.count_ / 50) ** 4 * distances


@pytest.mark.parametrize("subjects", [10, 60])  # With 10, a twin is smaller than its copy.
def test_a_scale_that_changes_with_the_training_set_changes_no_decision(subjects):
    samples, protocol = toys.clusters(subjects), {"verification": {"folds": 5}}
    drifting, steady = (toys.run(each, samples, protocol) for each in (Drifts(), Notes("pairs")))
    assert drifting.metrics["accuracy"].folds == steady.metrics["accuracy"].folds
    assert drifting.metrics["accuracy"].mean > 0.8


@dataclass
class Standardises(Comparator):
    """With `rbf`, most of its scores are next to 0, and they still come in the same order."""

    rbf: bool
    supervision = "pairs"

    def fit(self, rows, training):
        self.spread_ = rows.features.std(axis=0)

    def score_block(self, probes, gallery):
        squares = np.square((probes[:, None] - gallery) / self.spread_, dtype=float).sum(axis=2)
        return np.exp(-2 * squares) if self.rbf else -squares


def test_scores_that_crowd_at_zero_are_decided_as_well_as_their_logarithms():
    rbf, plain = (toys.run(Standardises(each), toys.clusters(40)) for each in (True, False))
    assert rbf.metrics["accuracy"].mean == pytest.approx(plain.metrics["accuracy"].mean, abs=0.02)


def test_whitening_with_more_dimensions_than_samples_gets_a_threshold_on_its_own_scale():
    method = {"transform": {"pca": {"dimension": 500, "whiten": True}}, "comparator": "euclidean"}
    samples = toys.clusters(subjects=40, dimension=200, noise=0.3)
    metrics = toys.run(method, samples, {"verification": {"folds": 5}}).metrics
    assert metrics["accuracy"].mean > metrics["accuracy@eer"].mean - 0.03 > 0.85


@dataclass
class Prefers(Comparator):
    """The one with an offset is the better with 100 training rows or more, and else the worse."""

    offset: int
    supervision = "pairs"

    def fit(self, rows, training):
        self.works_ = (len(rows) >= 100) == bool(self.offset)

    def score_block(self, probes, gallery):
        kept = slice(None if self.works_ else 4)
        return self.offset - np.linalg.norm(probes[:, None, kept] - gallery[:, kept], axis=2)


def test_the_copies_of_a_search_keep_the_candidate_that_is_tested():
    """Left to choose on fewer rows, they would take the other."""
    method = {"comparator": {"search": [Prefers(0), Prefers(100)]}, "search": {"folds": 4}}
    result = toys.run(method, toys.clusters(subjects=50), {"verification": {"folds": 5}})
    assert all(outcome.scores.min() > 50 for outcome in result.outcomes)
    assert result.metrics["accuracy"].mean > 0.85
