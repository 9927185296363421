import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.svm import SVC

import biofw
from biofw.api import Training
from biofw.components.state import restore, state_of
from biofw.numerics.pairs import draw_pairs
from biofw.testing import rows
from biofw_graph.neighbours import Spectrum, neighbour_graph

SUBJECTS = np.arange(240) // 3
GROUPS = np.arange(240) // 80
PAIRS, MATED = draw_pairs(SUBJECTS, 120, 2, np.random.RandomState(0))
TRAINING = Training(pairs=PAIRS, mated=MATED, groups=GROUPS)
every = pytest.mark.parametrize("name", ["knn-spatial", "knn-spectral", "graph-svm"])


def samples(seed):
    rng = np.random.default_rng(seed)
    identity = np.c_[rng.standard_normal((80, 4))[SUBJECTS], np.zeros((240, 3))]
    return rows(identity + rng.standard_normal((240, 7)) * np.repeat([0.25, 1], [4, 3]))


TRAIN, TEST = samples(0), samples(1)


def fitted(name, training=TRAINING, train=TRAIN, **parameters):
    comparator = biofw.create("comparator", name, **parameters)
    comparator.fit(train, training)
    return comparator


def scores(comparator, test=TEST, pairs=PAIRS):
    comparator.observe(test, pairs)
    return comparator.score_pairs(*comparator.embed(test)[pairs.T])


def points(comparator, part):
    first, second = comparator.metric.embed(part).astype(float)[PAIRS.T]
    return np.abs(first - second)


def slow_graph(vertices, neighbours):
    joined = np.zeros((len(vertices),) * 2)
    for row, distances in zip(joined, cdist(vertices, vertices), strict=True):
        row[np.argsort(distances)[1 : neighbours + 1]] = 1
    return np.maximum(joined, joined.T)


def slow_vote(labelled, queries, voters):
    return MATED[np.argsort(cdist(queries, labelled))[:, :voters]].mean(axis=1)


def test_the_spatial_vote_matches_brute_force():
    knn = fitted("knn-spatial", voters=7)
    assert scores(knn) == pytest.approx(slow_vote(points(knn, TRAIN), points(knn, TEST), 7))


def test_the_spectral_vote_matches_the_dense_pseudo_inverse_over_training_and_test_pairs():
    knn = fitted("knn-spectral", voters=7, neighbours=6, dimension=4)
    joined = slow_graph(np.vstack([points(knn, TRAIN), points(knn, TEST)]), 6)
    values, vectors = np.linalg.eigh(np.linalg.pinv(np.diag(joined.sum(axis=1)) - joined, 1e-10))
    labelled, queries = np.split(vectors[:, -4:] * np.sqrt(values[-4:]), 2)
    assert scores(knn) == pytest.approx(slow_vote(labelled, queries, 7))


def test_the_svm_learns_from_inner_folds_that_each_fit_left_out():
    def inputs(knn, test, pairs):
        return np.c_[expit(scores(knn.metric, test, pairs)), scores(knn, test, pairs)]

    held_out, mated = [], []
    for group in range(3):
        kept, held = np.flatnonzero(group != GROUPS), np.flatnonzero(group == GROUPS)
        inner = fitted("knn-spectral", TRAINING.take(kept), TRAIN[kept])
        held_out.append(inputs(inner, TRAIN[held], TRAINING.take(held).pairs))
        mated.extend(TRAINING.take(held).mated)
    weights = {True: MATED.mean() / np.mean(mated), False: (~MATED).mean() / (1 - np.mean(mated))}
    peer = SVC(C=2, gamma=3, class_weight=weights).fit(np.vstack(held_out), mated)
    expected = peer.decision_function(inputs(fitted("knn-spectral"), TEST, PAIRS))
    assert scores(fitted("graph-svm", penalty=2, gamma=3)) == pytest.approx(expected, abs=0.01)


@every
def test_it_decides_unseen_pairs_at_its_threshold_whether_or_not_it_observed_them(name):
    comparator = fitted(name)
    unobserved = comparator.score_pairs(*comparator.embed(TEST)[PAIRS.T])
    for given in (unobserved, scores(comparator)):
        assert np.mean((given >= comparator.threshold) == MATED) > 0.88


@every
def test_neither_order_nor_blocks_nor_storage_change_a_score(name):
    comparator, copy = fitted(name), biofw.create("comparator", name)
    expected, templates = scores(comparator), comparator.embed(TEST)
    block, some = comparator.score_block(templates[:20], templates), PAIRS[:, 0] < 20
    assert block[tuple(PAIRS[some].T)] == pytest.approx(expected[some])
    restore(copy, state_of(comparator))
    assert scores(copy, pairs=PAIRS[::-1, ::-1])[::-1] == pytest.approx(expected)


def test_separate_parts_are_joined_by_their_shortest_edges():
    line = np.array([0, 1, 3, 10, 11, 30, 32, 100, 101.5, 102])[:, None]
    assert connected_components(slow_graph(line, 1))[0] == 4
    assert (neighbour_graph(line, 1).toarray() == np.eye(10, k=1) + np.eye(10, k=-1)).all()


def test_a_graph_in_many_parts_still_gives_good_votes():
    knn = fitted("knn-spectral", neighbours=1, dimension=30, voters=5)
    assert connected_components(slow_graph(points(knn, TRAIN), 1))[0] > 20
    assert np.mean((scores(knn) >= 0.5) == MATED) > 0.85


def test_a_new_point_takes_the_mean_place_of_its_neighbours():
    spectrum = Spectrum.of(np.array([[0.0], [1], [3], [3], [7]]), 2, 2)
    placed = spectrum.place(np.array([[3.0], [6]]))
    assert placed[0] == pytest.approx(spectrum.coordinates[2])
    assert placed[1] == pytest.approx(spectrum.coordinates[2:].mean(axis=0))


@pytest.mark.parametrize("name", ["knn-spatial", "knn-spectral"])
def test_a_rare_class_can_win_the_vote(name):
    train = rows(np.array([[0], [0.1], [5], [11], [18]]))
    pairs = np.array([[0, 1], [0, 2], [0, 3], [0, 4]])
    training = Training(pairs=pairs, mated=np.arange(4) < 1)
    knn = fitted(name, training, train, metric="euclidean")
    assert scores(knn, train, pairs).tolist() == [1, 0, 0, 0]


def test_what_the_svm_cannot_use_is_an_error():
    with pytest.raises(biofw.InputError, match="threshold of its own"):
        fitted("graph-svm", metric="euclidean")
    with pytest.raises(biofw.InputError, match="no inner fold"):
        fitted("graph-svm", replace(TRAINING, groups=SUBJECTS))


def test_a_run_records_which_methods_are_transductive(cli, tmp_path):
    names, protocol = ["knn-spatial", "knn-spectral", "graph-svm"], tmp_path / "protocol.yaml"
    stages = {
        "aligner": "similarity",
        "descriptor": "sift",
        "transform": {"pca": {"dimension": 30}},
    }
    content = {
        "format": 1,
        "name": "graphs",
        "dataset": {"synthetic-faces": {"subjects": 36}},
        "protocol": {"verification": {"folds": 3}},
        "methods": {name: {**stages, "comparator": name} for name in names},
    }
    protocol.write_text(json.dumps(content))
    status, output, _ = cli("run", protocol, "--jobs", 1, "--json")
    results = json.loads(output)["results"]
    assert status == 0
    assert [result["uses"]["transduction"] for result in results] == [False, True, True]
    assert all(result["metrics"]["auc"]["mean"] > 0.7 for result in results)
