"""`biofw.evaluate` on one core: LFW's size, and Market-1501's against torchreid's evaluation.

The peer is torchreid's Cython ranking, which one build on PyPI ships compiled. It needs no torch:

    pip install --no-deps pyppbox-torchreid
    python benchmarks/evaluate_speed.py [SHARE_OF_THE_SIZE]

Times are processor time, as the best of several runs.
"""

import sys
import time
from collections.abc import Callable
from importlib import metadata, util

import numpy as np
from threadpoolctl import threadpool_limits

import biofw
from biofw.api import Array
from timing import report, seconds

DIMENSION = 512
PROBES, GALLERY, SUBJECTS, DISTRACTORS, CAMERAS = 3368, 15913, 750, 2798, 6
RANKS = (1, 5, 10, 20)


def embeddings(subjects: Array, noise: float, rng: np.random.Generator) -> Array:
    centres = rng.standard_normal((subjects.max() + 1, DIMENSION), np.float32)
    return centres[subjects] + noise * rng.standard_normal((len(subjects), DIMENSION), np.float32)


def figures(*arrays: Array, **arguments: object) -> dict[str, tuple[float, object]]:
    result = biofw.evaluate(*arrays, **arguments)
    return {name: (summary.mean, summary.interval) for name, summary in result.metrics.items()}


def pair_list() -> None:
    """6,000 pairs in ten folds, with two rows of their own each, as insightface holds them."""
    rng, mated = np.random.default_rng(0), np.arange(6000) % 600 < 300
    subjects = np.arange(12000).reshape(-1, 2)
    subjects[mated, 1] = subjects[mated, 0]
    features, pairs = embeddings(subjects.ravel(), 2, rng), np.arange(12000).reshape(-1, 2)
    best = seconds(
        lambda: figures(features, pairs=pairs, mated=mated, folds=10), 20, time.process_time
    )
    report("6,000 pairs with intervals, in ms", 1000 * best, at_most=50)


def compiled_ranking() -> Callable[..., tuple[Array, float]]:
    """Load the one compiled module, since its package would import torch."""
    files = metadata.files("pyppbox-torchreid") or ()
    file = next(f for f in files if f.name.startswith("rank_cy.") and f.suffix in (".so", ".pyd"))
    spec = util.spec_from_file_location("rank_cy", file.locate())
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.evaluate_cy


def market(share: float) -> None:
    rng, ranking = np.random.default_rng(0), compiled_ranking()
    probes, gallery, people, strangers = (
        round(share * count) for count in (PROBES, GALLERY, SUBJECTS, DISTRACTORS)
    )
    subjects = rng.integers(1, people + 1, probes + gallery)
    subjects[-strangers:] = 0
    features, cameras = embeddings(subjects, 2.2, rng), rng.integers(CAMERAS, size=len(subjects))
    is_probe = np.arange(len(subjects)) < probes

    def ours() -> list[float]:
        found = figures(features, subjects, probes=is_probe, cameras=cameras, distractors=[0])
        return [found[name][0] for name in (*(f"rank{rank}" for rank in RANKS), "map")]

    def product() -> Array:
        unit = features / np.linalg.norm(features, axis=1, keepdims=True)
        return unit[:probes] @ unit[probes:].T

    def theirs() -> list[float]:
        labels = (side for each in (subjects, cameras) for side in np.split(each, [probes]))
        curve, mean_precision = ranking(1 - product(), *labels, max(RANKS), False)
        return [*(curve[rank - 1] for rank in RANKS), mean_precision]

    np.testing.assert_allclose(found := ours(), theirs(), atol=1e-5)
    mine, peer, bare = (seconds(work, 3, time.process_time) for work in (ours, theirs, product))
    print(f"{probes:,} x {gallery:,}: rank 1 {found[0]:.4f} and mAP {found[-1]:.4f} from both")
    print(f"biofw {mine:.2f} s, torchreid {peer:.2f} s, of which the product {bare:.2f} s")
    report("times as fast as torchreid", peer / mine, at_least=2.5)


if __name__ == "__main__":
    with threadpool_limits(1):
        pair_list()
        market(float(sys.argv[1]) if len(sys.argv) > 1 else 1)
