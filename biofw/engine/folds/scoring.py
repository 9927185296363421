"""One method on one fold: fix its threshold, fit it, and make the comparisons."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from biofw.api import Array, Block, Failure, InputError, Method, Points, Rows
from biofw.components.declarations import is_thread_safe
from biofw.engine.cache.keys import key
from biofw.engine.folds.comparing import embed_test, score_test
from biofw.engine.folds.fitting import Fitting, FoldTask
from biofw.engine.folds.integer_trial import refuse_wrapping
from biofw.engine.folds.thresholds import threshold_of_fewest_errors
from biofw.engine.folds.tiling import TILE
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.engine.graph.pipeline import CHUNK, Chunk, Pipeline
from biofw.engine.guards.batch_dependence import scores_are_independent
from biofw.engine.guards.leaks import tested
from biofw.metrics.counting import warm_up
from biofw.metrics.tally import Tally, plain_scores
from biofw.numerics.mapped import release_maps


def score_fold(task: FoldTask, pipeline: Pipeline) -> dict[str, Any]:
    """Return the scores in the protocol's order, the threshold, and what failed."""
    task_key = task.key

    def timed(step: str, work: Callable[[], Any], part: str = "") -> Any:
        return pipeline.cache.fetch(step, key(task_key, step, part), work, shelves=())

    fitting = Fitting(task, pipeline)
    rows = fitting.rows
    rng = np.random.default_rng(task.training.reseeded("order").seed)
    threshold = timed("fit", lambda: threshold_of_fewest_errors(fitting, rng), "threshold")
    method: Method = timed("fit", lambda: fitting.fit(task.method.build()))
    if method.threshold is not None:
        threshold = method.threshold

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
        scores = timed(
            "score", lambda: score_test(method, templates, local, order, keeping, threads)
        )
        known = scores
        if isinstance(scores, Tally) and isinstance(local, Block):
            corner = local.probes[:TILE], local.gallery[:TILE]
            known = timed(
                "check", lambda: method.score_block(*(templates[at] for at in corner)), "corner"
            )
        size = None if templates.nbytes is None else round(templates.nbytes / len(samples))
        templates = None  # The check maps the features again, which need the room.
        if not task.uses.transduction and not timed(
            "check", lambda: scores_are_independent(method, rows, test, known)
        ):
            pipeline.batch_dependent.add("the comparator")
        timed("check", partial(refuse_wrapping, fitting), "integers")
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
