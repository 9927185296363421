"""Draw pairs of samples from their identities, without ever listing all pairs."""

from itertools import combinations

import numpy as np

from biofw.api import Array


def draw_pairs(
    subjects: Array, max_mated: int, non_mated_per_mated: float, rng: np.random.RandomState
) -> tuple[Array, Array]:
    """Draw distinct mated and non-mated pairs, each kind uniformly.

    Where fewer pairs of a kind exist than are asked for, all are taken.

    Args:
        subjects: (samples,) labels that are equal for the samples of one subject.
        max_mated: The most mated pairs to draw.
        non_mated_per_mated: How many non-mated pairs to draw for each mated one.
        rng: NumPy's legacy generator, whose stream is frozen: a seed gives the same pairs in every
            release.

    Returns:
        The (pairs, 2) positions, the mated ones first, and (pairs,) booleans that say which are.

    >>> pairs, mated = draw_pairs(np.array([7, 7, 8, 8]), 100, 1, np.random.RandomState(0))
    >>> pairs.shape, mated.tolist()
    ((4, 2), [True, True, False, False])
    """
    order = np.argsort(subjects, kind="stable")
    rows = np.arange(len(order))
    ends = np.searchsorted(subjects[order], subjects[order], side="right")
    mated = _partners(rows + 1, ends, max_mated, rng)
    wanted = round(len(mated) * non_mated_per_mated)
    non_mated = _partners(ends, np.full(len(order), len(order)), wanted, rng)
    pairs = order[np.vstack([mated, non_mated])]
    # Otherwise a pair's first member would tend to be of an early subject.
    swapped = rng.randint(2, size=len(pairs)).astype(bool)
    pairs[swapped] = pairs[swapped, ::-1]
    return pairs, np.arange(len(pairs)) < len(mated)


def draw_across(
    first: Array,
    second: Array,
    max_mated: int,
    non_mated_per_mated: float,
    rng: np.random.RandomState,
) -> tuple[Array, Array]:
    """Draw distinct pairs that have one sample from each of two sets.

    Args:
        first: (n,) subjects of the first set.
        second: (m,) subjects of the second.
        max_mated: The most mated pairs to draw.
        non_mated_per_mated: How many non-mated pairs to draw for each mated one.
        rng: As in `draw_pairs`.

    Returns:
        The (pairs, 2) positions, in `first` and in `second`, and (pairs,) booleans that say which
        are mated.
    """
    order = np.argsort(second, kind="stable")
    starts, stops = (
        np.searchsorted(second[order], first),
        np.searchsorted(second[order], first, "right"),
    )
    mated = _partners(starts, stops, max_mated, rng)
    # The other subjects follow a subject's own, wrapping round at the end.
    others = _partners(stops, starts + len(second), round(len(mated) * non_mated_per_mated), rng)
    pairs = np.vstack([mated, others])
    pairs[:, 1] = order[pairs[:, 1] % len(second)]
    return pairs, np.arange(len(pairs)) < len(mated)


def draw_between(
    subjects: Array,
    modalities: Array,
    max_mated: int,
    non_mated_per_mated: float,
    rng: np.random.RandomState,
) -> Array:
    """Draw distinct pairs whose two samples are of different modalities.

    Args:
        subjects: (samples,) labels that are equal for the samples of one subject.
        modalities: (samples,) labels in which a pair must differ. Cameras will do too.
        max_mated: The most mated pairs to draw. Every two modalities get an equal share.
        non_mated_per_mated: How many non-mated pairs to draw for each mated one.
        rng: As in `draw_pairs`.

    Returns:
        (pairs, 2) positions.
    """
    members = [np.flatnonzero(modalities == name) for name in np.unique(modalities)]
    couples, pairs = list(combinations(members, 2)), [np.empty((0, 2), np.int64)]
    for first, second in couples:
        share = max(max_mated // len(couples), 1)
        drawn = draw_across(subjects[first], subjects[second], share, non_mated_per_mated, rng)[0]
        pairs.append(np.column_stack([first[drawn[:, 0]], second[drawn[:, 1]]]))
    return np.vstack(pairs)


def draw_total(
    subjects: Array, total: int, rng: np.random.RandomState, modalities: Array | None = None
) -> Array:
    """Draw a number of pairs, half of them mated, or all the mated ones where there are fewer.

    Args:
        subjects: (samples,) labels that are equal for the samples of one subject.
        total: How many pairs to draw.
        rng: As in `draw_pairs`.
        modalities: (samples,) labels in which a pair must differ, if any.

    Returns:
        (pairs, 2) positions.
    """
    if modalities is not None:
        mated = len(draw_between(subjects, modalities, total // 2, 0, rng))
        return draw_between(subjects, modalities, total // 2, (total - mated) / max(mated, 1), rng)
    sizes = np.unique(subjects, return_counts=True)[1]
    mated = min(total // 2, int(np.sum(sizes * (sizes - 1) // 2)))
    return draw_pairs(subjects, mated, (total - mated) / max(mated, 1), rng)[0]


def _partners(starts: Array, stops: Array, count: int, rng: np.random.RandomState) -> Array:
    """Draw among the pairs (i, j) with starts[i] <= j < stops[i]."""
    ends = np.cumsum(stops - starts, dtype=np.int64)
    total = int(ends[-1]) if len(ends) else 0
    if total <= 4 * count:
        numbers = rng.permutation(total)[:count]
    else:
        numbers = np.empty(0, np.int64)
        while len(numbers) < count:
            more = rng.randint(total, size=count - len(numbers), dtype=np.int64)
            numbers = np.union1d(numbers, more)
    first = np.searchsorted(ends, numbers, side="right")
    return np.column_stack([first, stops[first] - (ends[first] - numbers)])
