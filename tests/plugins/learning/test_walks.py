from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist

from biofw import InputError
from biofw_graph import walks


def random_graph(count, density, seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.uniform(0.2, 2, (count, count)) * (rng.random((count, count)) < density), 1)
    return upper + upper.T


WEIGHTS = random_graph(8, 0.5, 1)
STEPS = WEIGHTS / WEIGHTS.sum(axis=1, keepdims=True)
GRAPH = csr_array(WEIGHTS)
# The same graph after a separate edge and before a lone vertex.
SPLIT = np.pad(WEIGHTS, (2, 1))
SPLIT[0, 1] = SPLIT[1, 0] = 3


def test_first_passage_times_and_costs_obey_recurrences_3_7_and_3_8():
    costs = np.random.default_rng(0).random((8, 8))
    for target in range(8):
        others = np.arange(8) != target
        times = walks.first_passage_times(GRAPH, target)
        paid = walks.first_passage_costs(GRAPH, costs, target)
        assert times == pytest.approx(others * (1 + STEPS @ times))
        assert paid == pytest.approx(others * ((STEPS * costs).sum(axis=1) + STEPS @ paid))


def test_simulated_walks_take_the_commute_and_sojourn_times():
    rng, count = np.random.default_rng(0), 40_000

    def departures(source, sink):
        at, left = np.full(count, source), np.zeros(8)
        while len(at := at[at != sink]):
            left += np.bincount(at, minlength=8)
            at = (rng.random((len(at), 1)) > STEPS.cumsum(axis=1)[at]).sum(axis=1)
        return left / count

    there, back = departures(0, 5), departures(5, 0)
    assert walks.sojourn_times(GRAPH, 0, 5) == pytest.approx(there, rel=0.04)
    assert walks.commute_time(GRAPH, 0, 5) == pytest.approx(there.sum() + back.sum(), rel=0.02)


def test_squared_distances_in_the_whole_embedding_are_commute_times():
    times = [walks.commute_time(GRAPH, i, j) for i, j in combinations(range(8), 2)]
    assert pdist(walks.commute_embedding(GRAPH, 100), "sqeuclidean") == pytest.approx(times)


def test_the_sparse_embedding_is_the_top_of_the_dense_pseudo_inverse():
    weights = random_graph(300, 0.04, 0)
    values, vectors = np.linalg.eigh(np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-10))
    expected = vectors[:, -4:] * np.sqrt(weights.sum() * values[-4:])
    embedding = walks.commute_embedding(csr_array(weights), 4)
    assert pdist(embedding) == pytest.approx(pdist(expected), abs=1e-6)


def test_currents_obey_kirchhoff_and_ohm():
    flow = walks.currents(GRAPH, 2, 6).toarray()
    assert flow == pytest.approx(-flow.T)
    assert flow.sum(axis=1) == pytest.approx(np.eye(8)[2] - np.eye(8)[6])
    assert not flow[WEIGHTS == 0].any()
    drops = flow / np.where(WEIGHTS, WEIGHTS, 1)
    loops = [[*loop] for loop in combinations(range(8), 3) if WEIGHTS[loop, np.roll(loop, 1)].all()]
    assert loops
    for loop in loops:
        assert drops[loop, np.roll(loop, 1)].sum() == pytest.approx(0, abs=1e-12)
    power = np.sum(flow * drops) / 2
    assert walks.potentials(GRAPH, 2, 6)[2] == pytest.approx(power)


def test_resistances_add_in_series_and_conductances_in_parallel():
    triangle = [[0, 1 / 2, 1 / 5], [1 / 2, 0, 1 / 3], [1 / 5, 1 / 3, 0]]
    assert walks.potentials(triangle, 0, 2) == pytest.approx([2.5, 1.5, 0])


@pytest.mark.parametrize("seed", range(8))
def test_bridges_are_the_edges_whose_removal_splits_a_component(seed):
    weights = random_graph(25, 0.09, seed) ** 12
    expected = []
    for i, j in np.argwhere(np.triu(weights)):
        cut = weights > 0
        cut[i, j] = cut[j, i] = False
        if connected_components(cut)[0] > connected_components(weights > 0)[0]:
            expected.append([i, j])
    assert expected and walks.bridges(csr_array(weights)).tolist() == expected


def test_a_long_ring_has_no_bridge():
    ring = np.roll(np.eye(500), 1, axis=0)
    assert walks.bridges(ring + ring.T).shape == (0, 2)


def test_other_components_are_infinitely_far_and_change_nothing():
    times = walks.first_passage_times(SPLIT, 5)
    assert times == pytest.approx([np.inf, np.inf, *walks.first_passage_times(GRAPH, 3), np.inf])
    assert walks.commute_time(SPLIT, 0, 1) == pytest.approx(2)
    assert walks.commute_time(SPLIT, 0, 10) == np.inf
    expected = np.pad(walks.currents(GRAPH, 2, 6).toarray(), (2, 1))
    assert walks.currents(SPLIT, 4, 8).toarray() == pytest.approx(expected)
    with pytest.raises(InputError, match="no path joins"):
        walks.currents(SPLIT, 0, 5)
    with pytest.raises(InputError, match="connected graph"):
        walks.commute_embedding(SPLIT, 2)


@pytest.mark.parametrize(
    ("graph", "vertex", "message"),
    [
        (np.triu(WEIGHTS), 0, "symmetric"),
        (-WEIGHTS, 0, "not negative"),
        (WEIGHTS * np.nan, 0, "finite"),
        (WEIGHTS[:3], 0, "square"),
        (WEIGHTS, 8, "no vertex 8"),
        (WEIGHTS, -1, "no vertex -1"),
    ],
)
def test_what_is_no_graph_or_no_vertex_is_an_error(graph, vertex, message):
    with pytest.raises(InputError, match=message):
        walks.first_passage_times(graph, vertex)
