"""Random walks and electric currents on an undirected graph (Mignon 2012, §3.4 and appendix B).

A graph is its symmetric (n, n) matrix of weights, sparse or dense. A walk leaves a vertex by each
edge in proportion to its weight, which is also the edge's conductance. The thesis writes these
quantities with the pseudo-inverse L⁺ of the Laplacian. That is dense, so each function solves the
sparse system that its formula stands for. A vertex that cannot be reached is infinitely far.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from biofw.api import Array, InputError

Graph: TypeAlias = Any
"""Anything that `scipy.sparse.csr_array` takes."""


def commute_embedding(graph: Graph, dimension: int) -> Array:
    """Return √V Λ^½ Uᵀ eᵢ for each vertex, (n, dimension), from L⁺'s largest eigenvalues (3.14).

    V is the sum of the degrees. With all n - 1 axes, squared distances are the commute times.
    """
    from scipy.sparse.linalg import eigsh

    weights = _checked(graph)
    count, laplacian = weights.shape[0], _laplacian(weights)
    if _components(weights).any():
        raise InputError("commute times are finite only in a connected graph. Join its parts.")
    if count <= max(200, 4 * dimension):
        values, vectors = np.linalg.eigh(laplacian.toarray())
    else:
        # The start is fixed only so that the result is the same every time.
        start, basis = np.random.default_rng(0).random(count), max(60, 3 * dimension)
        values, vectors = eigsh(laplacian, dimension + 1, which="SA", v0=start, ncv=basis)
    kept = np.argsort(values)[1 : dimension + 1]
    return np.asarray(vectors[:, kept] * np.sqrt(weights.sum() / values[kept]))


def first_passage_times(graph: Graph, target: int) -> Array:
    """Return the mean number of steps from each vertex to the target, (n,) (B.9)."""
    weights = _checked(graph, target)
    return first_passage_costs(weights, weights.sign(), target)


def first_passage_costs(graph: Graph, costs: Graph, target: int) -> Array:
    """Return the mean cost of reaching the target, where a step i → j costs costs[i, j] (B.8)."""
    weights = _checked(graph, target)
    parts = _components(weights)
    totals = _grounded(weights)(_drained(weights.multiply(costs).sum(axis=1), parts, target))
    return np.where(parts == parts[target], totals - totals[target], np.inf)


def commute_time(graph: Graph, first: int, second: int) -> float:
    """Return the mean number of steps from one vertex to the other and back (B.10)."""
    there, back = first_passage_times(graph, second), first_passage_times(graph, first)
    return float(there[first] + back[second])


def potentials(graph: Graph, source: int, sink: int) -> Array:
    """Return each vertex's potential above the sink, under a unit current from the source (B.25).

    The source's is the effective resistance (B.27). Other components have 0.
    """
    weights = _checked(graph, source, sink)
    parts = _components(weights)
    if parts[source] != parts[sink]:
        raise InputError(f"no path joins the vertices {source} and {sink}.")
    volts = _grounded(weights)(_drained(np.arange(len(parts)) == source, parts, sink))
    return np.where(parts == parts[sink], volts - volts[sink], 0)


def sojourn_times(graph: Graph, source: int, sink: int) -> Array:
    """Return the mean number of times that a walk from source to sink leaves each vertex (B.13)."""
    return np.asarray(potentials(graph, source, sink) * _checked(graph).sum(axis=1))


def currents(graph: Graph, source: int, sink: int) -> Graph:
    """Return the sparse matrix of the currents from x to y, for a unit current in all (B.26)."""
    volts, edges = potentials(graph, source, sink), _checked(graph).tocoo()
    edges.data *= volts[edges.row] - volts[edges.col]
    return edges.tocsr()


def bridges(graph: Graph) -> Array:
    """Return the edges whose removal splits a component: (bridges, 2), the lower vertex first.

    A bridge alone carries the whole of a current between its own two ends (§B.4).
    """
    # Weights make no difference. Without them, any other edge carries at most 1 - 1/n.
    weights = _checked(graph).sign()
    count, solve, edges = weights.shape[0], _grounded(weights), weights.tocoo()
    diagonal, across = np.empty(count), np.empty(edges.nnz)
    for vertex in range(count):
        column = solve(np.arange(count) == vertex)
        own = slice(*weights.indptr[vertex : vertex + 2])
        diagonal[vertex], across[own] = column[vertex], column[weights.indices[own]]
    carried = diagonal[edges.row] + diagonal[edges.col] - 2 * across
    found = (carried > 1 - 0.5 / count) & (edges.row < edges.col)
    return np.column_stack([edges.row[found], edges.col[found]])


def _checked(graph: Graph, *vertices: int) -> Graph:
    from scipy.sparse import csr_array

    weights = csr_array(graph, dtype=np.float64, copy=True)
    weights.sum_duplicates()
    weights.eliminate_zeros()
    count = weights.shape[0]
    if not count or weights.shape != (count, count):
        raise InputError(f"a graph is a square matrix of weights, not of shape {weights.shape}.")
    if not (np.isfinite(weights.data) & (weights.data > 0)).all():
        raise InputError("a graph's weights must be finite and not negative.")
    if abs(weights - weights.T).max() > 1e-9 * weights.max():
        raise InputError("a graph's weights must be symmetric: give each edge both ways.")
    for vertex in vertices:
        if vertex not in range(count):
            raise InputError(f"there is no vertex {vertex}. They go from 0 to {count - 1}.")
    return weights


def _laplacian(weights: Graph) -> Graph:
    from scipy.sparse.csgraph import laplacian

    return laplacian(weights).tocsr()


def _components(weights: Graph) -> Array:
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(weights, directed=False)[1])


def _drained(inflow: Array, parts: Array, sink: int) -> Array:
    """Keep what flows into the sink's component, and draw it all off at the sink."""
    balanced = np.where(parts == parts[sink], inflow, 0.0)
    balanced[sink] -= balanced.sum()
    return balanced


def _grounded(weights: Graph) -> Callable[[Array], Array]:
    """Return a solver of L v = inflow, with one vertex of each component wired to the ground.

    Where a component's inflow sums to 0, nothing takes that wire, and v is L⁺ inflow plus a
    constant.
    """
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    wires = np.zeros(weights.shape[0])
    wires[np.unique(_components(weights), return_index=True)[1]] = weights.max() or 1
    factors = splu((_laplacian(weights) + diags_array(wires)).tocsc(), "MMD_AT_PLUS_A")
    return lambda inflow: np.asarray(factors.solve(inflow.astype(np.float64)))
