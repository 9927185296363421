"""k-reciprocal re-ranking, against a dense and literal version of the paper."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import biofw
import toys
from biofw import testing
from biofw.api import InputError
from biofw_reranking import neighbours
from biofw_reranking.k_reciprocal import KReciprocal, encoded

SEARCH = {"identification": {"gallery": {"image": [2, 3, 4]}, "probes": {"image": 1}}}
SMALL = {"k1": 6, "k2": 3}


def dense_encodings(x, k1, k2, power):
    """Return every sample's encoding V and its original distances, by equations 2 to 11."""
    d = cdist(x, x) ** power
    d /= d.max(axis=1, keepdims=True)
    order = np.argsort(d, axis=1, kind="stable").tolist()

    def reciprocal(p, k):
        return {g for g in order[p][: k + 1] if p in order[g][: k + 1]}

    v = np.zeros_like(d)
    for p in range(len(x)):
        own = reciprocal(p, k1)
        halves = [reciprocal(g, round(k1 / 2)) for g in own]
        members = list(own.union(*(r for r in halves if 3 * len(r & own) > 2 * len(r))))
        v[p, members] = np.exp(-d[p, members]) / np.exp(-d[p, members]).sum()
    return np.array([v[near[:k2]].mean(axis=0) for near in order]), d


def dense_scores(x, k1=20, k2=6, original_weight=0.3, distance="cosine", power=2):
    x = x.astype(float)
    x = x / np.linalg.norm(x, axis=1, keepdims=True) if distance == "cosine" else x
    v, d = dense_encodings(x, k1, k2, power)
    jaccard = 1 - np.array([np.minimum(p, v).sum(1) / np.maximum(p, v).sum(1) for p in v])
    return -((1 - original_weight) * jaccard + original_weight * d)


def all_scores(x, **settings):
    comparator, rows = KReciprocal(**settings), testing.rows(x)
    comparator.observe(rows, None)
    templates = comparator.embed(rows)
    block = comparator.score_block(templates, templates)
    other = np.roll(np.arange(len(x)), 1)
    paired = comparator.score_pairs(templates, templates[other])
    np.testing.assert_allclose(paired, block[np.arange(len(x)), other], atol=1e-6)
    return block


def features_of(samples):
    return np.array([sample.features for sample in samples])


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK", 32)


@pytest.mark.parametrize("count", [3, 5, 21, 100])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"k1": 1, "k2": 1, "original_weight": 0},
        {"k1": 5, "k2": 9, "distance": "euclidean"},
        {"k1": 7, "k2": 2, "power": 4, "original_weight": 0.6},
    ],
)
def test_it_gives_the_dense_scores_for_a_test_of_any_size(count, settings):
    x = features_of(toys.clusters(25))[:count]
    np.testing.assert_allclose(all_scores(x, **settings), dense_scores(x, **settings), atol=1e-6)


@pytest.mark.parametrize("changed", [lambda x: x + 1000, lambda x: x * 1e25, lambda x: x * 1e-25])
def test_float32_features_may_lie_far_from_the_origin_or_be_of_any_size(changed):
    x, settings = changed(features_of(toys.clusters(15))), {**SMALL, "distance": "euclidean"}
    np.testing.assert_allclose(all_scores(x, **settings), dense_scores(x, **settings), atol=1e-6)


def test_ties_are_broken_by_the_features_and_never_by_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    x = np.unique(rng.integers(0, 3, (90, 5), np.uint8), axis=0)
    expected = dense_encodings(x.astype(float), 6, 3, 2)[0]
    np.testing.assert_allclose(encoded(x.astype(np.float32), 6, 3, 2)[0].toarray(), expected)
    order, settings = rng.permutation(len(x)), {**SMALL, "distance": "euclidean"}
    shuffled = all_scores(x[order], **settings)
    np.testing.assert_array_equal(shuffled, all_scores(x, **settings)[np.ix_(order, order)])


def test_identical_samples_count_as_one():
    x, repeats = features_of(toys.clusters(10)), np.r_[0:40, [3] * 30, 7]
    expected = dense_scores(x, **SMALL)[np.ix_(repeats, repeats)]
    np.testing.assert_allclose(all_scores(x[repeats], **SMALL), expected, atol=1e-6)
    assert np.unique(all_scores(np.ones((9, 4)))).tolist() == [0]


def test_a_vector_of_zeros_has_no_cosine_and_is_nobodys_neighbour():
    x = features_of(toys.clusters(10))
    scores = all_scores(np.vstack([x, np.zeros((1, 8), np.float32)]), **SMALL)
    np.testing.assert_allclose(scores[:-1, :-1], dense_scores(x, **SMALL), atol=1e-6)
    assert np.isnan(scores[-1]).all() and np.isnan(scores[:, -1]).all()
    assert np.isnan(all_scores(np.zeros((4, 3)))).all()


@pytest.mark.parametrize("protocol", [SEARCH, toys.VERIFICATION])
def test_a_run_reranks_among_the_tested_samples_that_did_not_fail(protocol):
    samples = toys.clusters(12)
    for index in (0, 6):
        samples[index] = replace(samples[index], features=np.full(8, np.nan, np.float32))
    result = toys.run({"comparator": {"k-reciprocal": SMALL}}, samples, protocol)
    assert result.uses.transduction
    x = features_of(result.experiment.samples)
    for outcome in result.outcomes:
        test, expected = outcome.fold.test, np.full((len(x), len(x)), np.nan)
        kept = test.samples[np.isfinite(x[test.samples, 0])]
        expected[np.ix_(kept, kept)] = dense_scores(x[kept], **SMALL)
        np.testing.assert_allclose(outcome.scores, expected[test.sides], atol=1e-6)


@pytest.mark.parametrize(("folds", "stages"), [(10, {}), (2, {"transform": "pca"})])
def test_the_threshold_for_accuracy_is_fixed_among_as_many_samples_as_the_test_has(folds, stages):
    samples, protocol = toys.clusters(150, 4, 0.6, 16), {"verification": {"folds": folds}}
    figures = toys.run({**stages, "comparator": "k-reciprocal"}, samples, protocol).metrics
    assert figures["accuracy"].mean == pytest.approx(figures["accuracy@eer"].mean, abs=0.02)


def test_a_tallied_search_has_the_same_figures():
    method, samples = {"comparator": {"k-reciprocal": SMALL}}, toys.clusters(noise=0.8)
    whole = toys.run(method, samples, "reidentification")
    tallied = toys.run(method, samples, "reidentification", max_scores=10)
    assert not isinstance(tallied.outcomes[0].scores, np.ndarray)
    for name in ("rank1", "rank5", "map"):
        assert tallied.metrics[name].mean == pytest.approx(whole.metrics[name].mean)
    assert 0.3 < whole.metrics["map"].mean < 0.95


def test_samples_that_it_has_not_observed_are_refused():
    cohort = {"cohort": {"method": {"comparator": "k-reciprocal"}}}
    with pytest.raises(InputError, match="only samples of the test"):
        toys.run({"comparator": cohort}, toys.clusters())


def test_a_model_searches_without_a_threshold_and_does_not_verify(tmp_path):
    samples = toys.clusters(12)
    file = {"name": "toy", "dataset": toys.Given(samples), "protocol": toys.VERIFICATION}
    method = {"m": {"comparator": {"k-reciprocal": SMALL}}}
    model = biofw.train(file, method, tmp_path / "model.npz", jobs=1)
    probes, gallery = samples[:2], samples[2:]
    for probe, found in zip(probes, model.identify(probes, gallery).values(), strict=True):
        best = dense_scores(features_of([probe, *gallery]), **SMALL)[0, 1:].max()
        assert found.candidates[0].score == pytest.approx(best, abs=1e-6)
        assert found.decision == "no-threshold" and "scale" in found.reason
    with pytest.raises(InputError, match="only 2 in all"):
        model.verify(*probes)
