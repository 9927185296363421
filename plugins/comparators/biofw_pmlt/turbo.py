"""Turbo forward-backward: approximate inference on a grid of discrete states.

A choice of one state at each site weighs the product of the sites' emissions and of the
transitions between all neighbours. Rows and columns take turns as 1-D hidden Markov chains. Each
multiplies its emissions by the other's message, which leaves the site's own emission out so that
nothing is counted twice. This is belief propagation, and it is exact on one row or one column.

The last axis of the emissions is a batch of independent problems that share their transitions.
"""

from dataclasses import dataclass

import numpy as np

from biofw.api import Array

NEGLIGIBLE = 1e-25
"""A floor under scaled probabilities, because products of subnormal numbers are slow."""


@dataclass(frozen=True, eq=False)
class Beliefs:
    log_likelihood: Array
    """(batch,): Bethe's approximation to the log of the summed weight of all choices."""
    posterior: Array
    """(rows, columns, states, batch)."""
    counts: tuple[Array, ...]
    """If asked for, how often the batch is expected to take each of `across` and `down`."""


def turbo(
    emissions: Array, across: Array, down: Array, rounds: int, count: bool = False
) -> Beliefs:
    """Exchange messages between the rows and the columns.

    Args:
        emissions: (rows, columns, states, batch), scaled so that each site's largest is near 1.
        across: (rows, columns - 1, from, to), the transitions from each site to the right.
        down: (rows - 1, columns, from, to). In float32, no transition may be below 1e-7.
        rounds: How many turns each direction takes.
        count: Whether to count the transitions, as training needs.
    """
    given, message = emissions.copy(), np.empty_like(emissions)
    counts = (np.empty_like(across), np.empty_like(down)) if count else ()
    for remaining in reversed(range(rounds)):
        wanted = () if remaining else counts
        rows = _chains(*(each.swapaxes(0, 1) for each in (given, across, message, *wanted[:1])))
        if not remaining:
            from_rows = message.copy()
            # This term takes the messages that the chains are given, so that their scales cancel.
            sites = _log_sum(np.einsum("rcsb,rcsb->rcb", given, message))
        columns = _chains(np.multiply(emissions, message, out=given), down, message, *wanted[1:])
        np.multiply(emissions, message, out=given)
    given *= from_rows
    given /= _total(given)
    return Beliefs(rows + columns - sites, given, counts)


def _chains(
    emissions: Array, transitions: Array, message: Array, counts: Array | None = None
) -> Array:
    """Run forward-backward along the first axis, and return Σ log Z over the chains.

    It writes what the rest of its chain says of each site into `message`, which like `emissions` is
    (length, chains, states, batch). `transitions` and `counts` are (length - 1, chains, from, to).
    """
    scales = np.empty_like(emissions[:, :, :1])
    message[0] = 1
    for at in range(len(emissions)):
        forward, scales[at] = _scaled(message[at] * emissions[at])
        if at < len(transitions):
            np.matmul(transitions[at].swapaxes(1, 2), forward, out=message[at + 1])
    after = np.ones_like(forward)
    for at in reversed(range(len(transitions))):
        backward, _ = _scaled(after * emissions[at + 1])
        after = transitions[at] @ backward
        if counts is not None:
            forward, _ = _scaled(message[at] * emissions[at])
            forward /= _total(forward * after)
            np.multiply(transitions[at], forward @ backward.swapaxes(1, 2), out=counts[at])
        message[at] *= after
        message[at] /= _total(message[at])
    return _log_sum(scales[:, :, 0])


def _scaled(weights: Array) -> tuple[Array, Array]:
    total = _total(weights)
    weights /= total
    weights += NEGLIGIBLE
    return weights, total


def _total(weights: Array) -> Array:
    """Sum over the states, as a matrix product: NumPy's own sum is slow on a middle axis."""
    return np.asarray(np.ones((1, weights.shape[-2]), weights.dtype) @ weights)


def _log_sum(values: Array) -> Array:
    return np.asarray(np.log(values).sum(axis=(0, 1), dtype=np.float64))
