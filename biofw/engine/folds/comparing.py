"""Make a fitted method's templates and scores, in an order that hides the protocol's."""

from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Array, Block, Method, Pairs, Rows
from biofw.engine.folds.large_templates import templates_of
from biofw.engine.folds.tiling import TILE, Keeping, pieces, score_block


def embed_test(
    method: Method, rows: Rows, test: Pairs | Block, order: Array, scratch: Path | None = None
) -> Any:
    """Return a template for each row. `test` has positions among the rows."""
    pairs = np.c_[test.probes, test.references][order] if isinstance(test, Pairs) else None
    method.observe(rows, pairs)
    return method.embed(rows) if scratch is None else templates_of(method, rows, scratch)


def score_test(
    method: Method,
    templates: Any,
    test: Pairs | Block,
    order: Array,
    keeping: Keeping | None = None,
    threads: int = 1,
) -> Any:
    """Score in tiles of a fixed size, with the probes in `order`. Return the test's own order."""
    if isinstance(test, Block):
        return score_block(method, templates, test, order, keeping, threads)
    shuffled = [
        method.score_pairs(templates[test.probes[tile]], templates[test.references[tile]])
        for tile in pieces(order, TILE)
    ]
    return np.concatenate(shuffled)[np.argsort(order)]


def score_pairs_of(method: Method, rows: Rows, pairs: Array, rng: np.random.Generator) -> Array:
    """Return the scores of (pairs, 2) row numbers, making only the templates that they need."""
    used, local = np.unique(pairs, return_inverse=True)
    test, order = Pairs(*local.reshape(-1, 2).T), rng.permutation(len(pairs))
    return np.asarray(score_test(method, embed_test(method, rows[used], test, order), test, order))
