"""One method on one fold: fit it, fix its threshold, and make the comparisons."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Array, Block, Failure, Fold, InputError, Method, Pairs, Points, Rows, Training
from biofw.engine.declarations import Uses, is_thread_safe
from biofw.engine.fairness import tested
from biofw.engine.keys import Key, key, recipe_key
from biofw.engine.pipeline import CHUNK, Chunk, Pipeline
from biofw.engine.rows import LazyRows
from biofw.engine.templates import templates_of
from biofw.engine.tiling import TILE, Keeping, pieces, score_block
from biofw.engine.vigilance import RECHECKED, same_scores
from biofw.metrics import roc
from biofw.metrics.counting import warm_up
from biofw.metrics.tally import Tally, plain_scores
from biofw.numerics.mapped import release_maps
from biofw.settings.recipe import Recipe


@dataclass(frozen=True, eq=False)
class FoldTask:
    """Positions here are among the chunks' samples, whose order says nothing of their labels."""

    method: Recipe
    uses: Uses
    chunks: Sequence[Chunk]
    fold: Fold
    training: Training
    """Every label of the training rows. The method is given those that `uses` names."""
    data_key: Key
    keeping: Keeping | None = None
    scratch: Path | None = None
    """Where the templates of a large test may be put."""
    threads: int = 1

    @property
    def key(self) -> Key:
        test = type(self.fold.test).__name__, vars(self.fold.test)
        kept = self.keeping and {**vars(self.keeping), "rule": vars(self.keeping.rule)}
        labels = vars(self.uses), vars(self.training), kept
        return key("fold", recipe_key(self.method), self.data_key, self.fold.train, test, labels)


def score_fold(task: FoldTask, pipeline: Pipeline) -> dict[str, Any]:
    """Return the scores in the protocol's order, the threshold, and what failed."""
    task_key = task.key

    def timed(step: str, work: Callable[[], Any], part: str = "") -> Any:
        return pipeline.cache.fetch(step, key(task_key, step, part), work, shelves=())

    method: Method = task.method.build()
    rows = LazyRows.over(pipeline, task.chunks, task.uses.annotations)
    rng = np.random.default_rng(task.training.reseeded("order").seed)
    fitted, threshold_pairs = split_for_threshold(task, method)
    training = permitted_labels(task).take(fitted)
    timed("fit", lambda: method.fit(rows[task.fold.train[fitted]], training))

    threshold = method.threshold
    if threshold is None and threshold_pairs is not None:
        threshold = timed(
            "fit", lambda: fixed_threshold(task, method, rows, threshold_pairs, rng), "θ"
        )

    # From here on, only the fitted method counts, and no candidate that a search rejected.
    pipeline.batch_dependent.clear()
    test, size = task.fold.test, None
    shared: dict[str, float] = {}

    def embedding(work: Callable[[], Any]) -> Any:
        def noted() -> Any:
            result = work()
            shared.update(pipeline.cache.costs)
            return result

        return timed("embed", noted)

    if isinstance(test, Points):
        scores = embedding(lambda: _locate(method, rows, test, task.chunks))
    else:
        samples = tested(task.fold)
        local = task.fold.renumbered(lambda old: np.searchsorted(samples, old)).test
        assert not isinstance(local, Points)
        order = rng.permutation(len(local.probes))
        scratch = None if task.uses.transduction else task.scratch
        templates = embedding(lambda: embed_test(method, rows[samples], local, order, scratch))
        keeping = task.keeping and replace(task.keeping, subjects=task.keeping.subjects[samples])
        if keeping and not keeping.whole:  # Compiling the loops is no part of a method's time.
            timed("check", partial(warm_up, keeping.rule), "loops")
        threads = task.threads if is_thread_safe(method) else 1
        began = time.process_time() - time.perf_counter()
        scores = timed(
            "score", lambda: score_test(method, templates, local, order, keeping, threads)
        )
        if threads > 1:  # A method's time is for one core.
            beside = time.process_time() - time.perf_counter() - began
            pipeline.cache.costs[f"score/{key(task_key).digest[:12]}"] = max(beside, 0)
        known = scores
        if isinstance(scores, Tally) and isinstance(local, Block):
            corner = local.probes[:TILE], local.gallery[:TILE]
            known = timed(
                "check", lambda: method.score_block(*(templates[at] for at in corner)), "corner"
            )
        size = None if templates.nbytes is None else round(templates.nbytes / len(samples))
        templates = None  # The check maps the features again, which need the room.
        if not task.uses.transduction and not timed(
            "check", lambda: _alike_alone(method, rows, test, known)
        ):
            pipeline.batch_dependent.add("the comparator")
        release_maps()
    if scores.failed == scores.comparisons if isinstance(scores, Tally) else np.isnan(scores).all():
        why = (
            f": samples failed in {next(iter(pipeline.failed.values()))}" if pipeline.failed else ""
        )
        raise InputError(f"not one comparison could be made{why}.")
    seconds = sum(cost for name, cost in shared.items() if not name.startswith("check"))
    chunks = [task.chunks[at] for at in np.unique(tested(task.fold) // CHUNK)]
    return {
        "scores": plain_scores(scores),
        "threshold": None if threshold is None else float(threshold),
        "failed": pipeline.failed,
        "batch_dependent": sorted(pipeline.batch_dependent),
        "bytes": size,
        "shared_per_sample": seconds / sum(len(chunk.samples) for chunk in chunks),
        "report": method.report(),
    }


def _alike_alone(method: Method, rows: Rows, test: Pairs | Block, scores: Array) -> bool:
    """Tell whether a few trials get the same scores without the rest of the test."""
    few = slice(RECHECKED)
    probes = method.embed(rows[test.probes[few]])
    if isinstance(test, Pairs):
        again = method.score_pairs(probes, method.embed(rows[test.references[few]]))
        return same_scores(scores[few], again, scores)
    again = method.score_block(probes, method.embed(rows[test.gallery[few]]))
    return same_scores(scores[few, few], again, scores)


def permitted_labels(task: FoldTask) -> Training:
    every, level = task.training, task.uses.supervision
    return Training(
        seed=every.seed,
        pairs=every.pairs if level == "pairs" else None,
        mated=every.mated if level == "pairs" else None,
        subjects=every.subjects if level == "identities" else None,
        groups=every.groups if level != "none" else None,
        landmarks=every.landmarks if "training-landmarks" in task.uses.annotations else None,
    )


def split_for_threshold(task: FoldTask, method: Method) -> tuple[Array, Array | None]:
    """Return the training rows to fit on, and which training pairs will fix the threshold.

    A method that learns from labels separates its own training pairs too well, so one inner fold
    is held out of its fit.
    """
    every, pairs, groups = (
        np.arange(len(task.fold.train)),
        task.training.pairs,
        task.training.groups,
    )
    if pairs is None or groups is None or method.threshold is not None:
        return every, None
    if task.uses.supervision == "none":
        return every, np.ones(len(pairs), bool)
    held = groups == np.random.default_rng(task.training.seed).choice(np.unique(groups))
    return every[~held], held[pairs].all(axis=1)


def fixed_threshold(
    task: FoldTask, method: Method, rows: Rows, chosen: Array, rng: np.random.Generator
) -> float:
    assert task.training.pairs is not None and task.training.mated is not None
    mated = task.training.mated[chosen]
    if mated.all() or not mated.any():
        raise InputError(
            "the training pairs that would fix the decision threshold are not both mated and "
            "non-mated. Give the protocol more training subjects."
        )
    samples, local = np.unique(task.fold.train[task.training.pairs[chosen]], return_inverse=True)
    pairs, order = Pairs(*local.reshape(-1, 2).T), rng.permutation(len(mated))
    scores = score_test(method, embed_test(method, rows[samples], pairs, order), pairs, order)
    # Holding subjects out loses more non-mated pairs than mated ones: restore the proportion.
    return roc(scores[mated], scores[~mated]).best_threshold(float(task.training.mated.mean()))


def embed_test(
    method: Method, rows: Rows, test: Pairs | Block, order: Array, scratch: Path | None = None
) -> Any:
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
    """Score in tiles of a fixed size, in an order that hides the protocol's."""
    if isinstance(test, Block):
        return score_block(method, templates, test, order, keeping, threads)
    shuffled = [
        method.score_pairs(templates[test.probes[tile]], templates[test.references[tile]])
        for tile in pieces(order, TILE)
    ]
    return np.concatenate(shuffled)[np.argsort(order)]


def _locate(method: Method, rows: Rows, test: Points, chunks: Sequence[Chunk]) -> Array:
    aligned = method.apply(rows[test.probes])
    assert isinstance(aligned, LazyRows)
    located = aligned.landmarks()
    truths = (sample.landmarks for chunk in chunks for sample in chunk.samples)
    shape = next((truth.shape for truth in truths if truth is not None), (0, 2))
    points = np.full((len(aligned), *shape), np.nan)
    for row, found in enumerate(located):
        if isinstance(found, Failure):
            continue
        if found is None or found.shape != shape:
            raise InputError(
                f"the method must end with an aligner that gives {shape[0]} landmarks."
            )
        points[row] = found
    return points
