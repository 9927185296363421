"""Nearest neighbours among points, as votes and as a graph (Mignon 2012, §3.4.1 and §3.4.6)."""

from dataclasses import dataclass

import numpy as np

from biofw.api import Array
from biofw_graph.walks import Graph, commute_embedding


def nearest(points: Array, queries: Array | None, count: int) -> Array:
    """Return each query's nearest points, nearest first: (queries, count), or all that there are.

    Without queries, return each point's nearest other points.
    """
    from sklearn.neighbors import NearestNeighbors

    count = min(count, len(points) - (queries is None))
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points)
    return np.asarray(search.kneighbors(queries, return_distance=False))


def vote(labelled: Array, mated: Array, queries: Array, voters: int) -> Array:
    """Return the share of mated ones among each query's nearest labelled points."""
    return np.asarray(mated[nearest(labelled, queries, voters)].mean(axis=1))


def neighbour_graph(points: Array, neighbours: int) -> Graph:
    """Join two points where either is among the other's nearest, and return a connected graph.

    While it is in several parts, each but the largest gets the shortest edge that leaves it.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count = len(points)
    if count == 1:
        return csr_array((1, 1))
    others = nearest(points, None, neighbours)
    edges = np.column_stack([np.arange(count).repeat(others.shape[1]), others.ravel()])
    while True:
        graph = csr_array((np.ones(len(edges)), tuple(edges.T)), shape=(count, count))
        total, parts = connected_components(graph, directed=False)
        if total == 1:
            return (graph + graph.T).sign()
        smaller = np.argsort(np.bincount(parts), kind="stable")[:-1]
        edges = np.vstack([edges, *(_shortest_exit(points, parts == part) for part in smaller)])


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Distinct points, and where the commute-time embedding of their graph puts them."""

    points: Array
    coordinates: Array
    neighbours: int

    @classmethod
    def of(cls, points: Array, neighbours: int, dimension: int) -> "Spectrum":
        # Sorted and without repeats, so the points' order changes nothing.
        points = np.unique(points, axis=0)
        coordinates = commute_embedding(neighbour_graph(points, neighbours), dimension)
        return cls(points, coordinates if coordinates.size else np.zeros((1, 1)), neighbours)

    def place(self, queries: Array) -> Array:
        """Return a vertex's own coordinates, and for any other point its neighbours' mean."""
        around = nearest(self.points, queries, self.neighbours)
        # Not equality: a sample's template may change in its last bits with its batch.
        apart = np.linalg.norm(self.points[around[:, 0]] - queries, axis=1)
        known = apart <= 1e-5 * np.linalg.norm(queries, axis=1)
        coordinates = self.coordinates[around]
        return np.where(known[:, None], coordinates[:, 0], coordinates.mean(axis=1))


def _shortest_exit(points: Array, within: Array) -> Array:
    inside, outside = np.flatnonzero(within), np.flatnonzero(~within)
    ends = outside[nearest(points[outside], points[inside], 1)[:, 0]]
    best = np.linalg.norm(points[inside] - points[ends], axis=1).argmin()
    return np.array([inside[best], ends[best]])
