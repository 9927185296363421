"""Score probes against a gallery in tiles of a fixed size, and keep every score or a tally.

The tiles follow from the data alone. So the memory, the workers and what is kept change no score.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from biofw.api import Array, Block, Method, Tallying
from biofw.engine.methods.templates import Templates
from biofw.metrics.tallies.counting import Scorer, tally_of
from biofw.metrics.tallies.tally import Tally

TILE = 512
BAND = 8 * TILE


@dataclass(frozen=True, eq=False)
class Keeping:
    """How the scores of a fold's block are kept: whole, or as a tally.

    Args:
        rule: What the protocol needs of a tally.
        subjects: (samples,) integers for the subjects, which only the engine reads.
        whole: Whether every score is kept.
        room: The bytes of scores that a tally may hold for a while, to compute them only once.
    """

    rule: Tallying
    subjects: Array
    whole: bool
    room: float = 0


def score_block(
    method: Method,
    templates: Any,
    test: Block,
    order: Array,
    keeping: Keeping | None = None,
    threads: int = 1,
) -> Array | Tally:
    """Return a block's (probes, gallery) scores or their tally.

    Args:
        method: A fitted method.
        templates: Its templates.
        test: The block, as positions among the templates.
        order: A shuffle of the probes.
        keeping: Whether to keep the scores whole, as by default, or to tally them.
        threads: How many tiles may be scored at once.
    """
    tiles, bands = tiling(test, order, keeping)

    def against(columns: Array) -> Scorer:
        gallery = [_gathered(templates[tile]) for tile in pieces(test.gallery[columns], TILE)]

        def score(rows: Array) -> Iterator[Array]:
            probes = _gathered(templates[test.probes[rows]])
            return (method.score_block(probes, tile) for tile in gallery)

        return score

    with ThreadPoolExecutor(threads) as pool:
        mapper: Callable[..., Any] = pool.map if threads > 1 else map
        if keeping is not None and not keeping.whole:
            subjects, rule = keeping.subjects, keeping.rule
            return tally_of(against, tiles, bands, test, subjects, rule, mapper, keeping.room)
        scores = np.zeros(test.shape, np.float32)
        for columns in bands:
            cells = mapper(partial(_joined, against(columns)), tiles)
            is_a_run = (np.diff(columns) == 1).all()  # A slice is filled several times as fast.
            for rows, cell in zip(tiles, cells, strict=True):
                scores = scores.astype(np.result_type(scores, cell), copy=False)
                run = rows, slice(columns[0], columns[-1] + 1)
                scores[run if is_a_run else np.ix_(rows, columns)] = cell
    return scores


def tiling(test: Block, order: Array, keeping: Keeping | None) -> tuple[list[Array], list[Array]]:
    """Return tiles of the block's rows, and bands of its columns.

    A tally needs the mated scores first. So a subject's columns go together, as do its rows, which
    leaves few cells with a mate. Where a subject's scores are fused, no band's edge parts them.
    Within a tile or a band, the order says nothing of the labels.
    """
    if keeping is None or len(test.gallery) <= BAND:
        return pieces(order, TILE), pieces(np.argsort(test.gallery), BAND)
    probed, enrolled = keeping.subjects[test.probes], keeping.subjects[test.gallery]
    # A subject's place is drawn through its first sample, so its name and its size do not matter.
    first = np.full(keeping.subjects.max() + 1, len(keeping.subjects))
    np.minimum.at(first, enrolled, test.gallery)
    rng = np.random.default_rng(order[:16])
    places = rng.permutation(len(keeping.subjects) + 1)[first]
    columns = np.lexsort((test.gallery, places[enrolled]))
    ordered = places[enrolled[columns]]
    cuts = np.arange(BAND, len(columns), BAND)
    if keeping.rule.fusion:
        cuts = np.setdiff1d(np.searchsorted(ordered, ordered[cuts]), 0)
    its_band = np.searchsorted(ordered[cuts], places[probed], "right")
    rows = np.argsort(its_band[order], kind="stable")
    tiles = [order[np.sort(tile)] for tile in pieces(rows, TILE)]
    bands = [band[np.argsort(test.gallery[band])] for band in np.split(columns, cuts)]
    return [tiles[index] for index in rng.permutation(len(tiles))], bands


def pieces(positions: Array, size: int) -> list[Array]:
    """Cut an array into pieces of one size, of which the last may be shorter."""
    return [positions[start : start + size] for start in range(0, len(positions), size)]


def _joined(score: Scorer, rows: Array) -> Array:
    return np.hstack(list(score(rows)))


def _gathered(templates: Any) -> Any:
    """Bring a tile's templates together once, and not for each of its uses."""
    if not isinstance(templates, Templates) or type(templates.inner) is not np.ndarray:
        return templates
    kept = templates.positions >= 0
    return Templates(templates[kept].selected(), np.where(kept, np.cumsum(kept) - 1, -1))
