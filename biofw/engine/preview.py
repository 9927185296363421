"""Take a few samples through a method's aligners, and keep what each one gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, Aligner, Failure, Image, InputError, Method, Rows, Sample
from biofw.components.recipe import Recipe, children
from biofw.engine.benchmark import Benchmark
from biofw.engine.cache.folder import run_disk
from biofw.engine.cache.keys import forget_sources, recipe_key
from biofw.engine.cache.store import Cache, memory_of
from biofw.engine.execution.threads import one_thread
from biofw.engine.folds.fitting import Fitting
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.named import NamedMethod
from biofw.engine.methods.permissions import check_method
from biofw.engine.plan import Plan
from biofw.messages import nearest
from biofw.registry import registry
from biofw.results.experiment import Experiment
from biofw.storage.hashing import Key, key

MOST_SAMPLES = 24
MOST_STEPS = 40


@dataclass(frozen=True, eq=False)
class Step:
    title: str
    outputs: Sequence[Image | Failure]


def chosen_samples(experiment: Experiment, count: int, ids: Sequence[str]) -> list[Sample]:
    """Return the named samples, or else the same few of the first fold's test on any machine."""
    if experiment.samples.form != "images":
        raise InputError("these samples are features, so there are no pictures to show.")
    if not 1 <= (count := len(ids) or count) <= MOST_SAMPLES:
        raise InputError(f"a preview shows 1 to {MOST_SAMPLES} samples, not {count}.")
    known = {sample.id: sample for sample in experiment.samples}
    for name in ids:
        if name not in known:
            raise InputError(f"{experiment.name} has no sample '{name}'. {nearest(name, known)}")
    shuffled = sorted(experiment.folds[0].test.samples, key=experiment.digests.__getitem__)
    return [known[name] for name in ids] or [experiment.samples[at] for at in shuffled[:count]]


def steps_of(
    benchmark: Benchmark,
    experiment: Experiment,
    methods: Sequence[NamedMethod],
    samples: Sequence[Sample],
    seed: int,
    cache: bool,
) -> Iterator[Step]:
    """Yield the input, then each aligner's output. A step that methods share comes once.

    Aligners are fitted on the rows and with the seeds of a run's first fold, and so share its fits.
    """
    forget_sources()
    protocol = benchmark.protocol.build()
    for method in methods:
        check_method(method, protocol, folds=())  # Nothing is scored, so no comparator is needed.
    routes = [(each, route) for each in methods for route in _routes(each.recipe.build(), [])]
    count = len({_key(route[: at + 1]) for _, route in routes for at in range(len(route))})
    if not 1 <= count <= MOST_STEPS:
        raise InputError(
            f"a preview shows 1 to {MOST_STEPS} aligners, and this would have {count}. "
            "Choose another --method."
        )
    plan, shown = Plan(experiment, protocol, seed), set[Key]()
    with run_disk(cache) as disk, one_thread():
        pipeline = Pipeline(Cache(memory_of(disk), disk))
        for method, route in routes:
            instance, task = method.recipe.build(), plan.tasks(method)[0]
            uses = task.uses
            chain = Chain([each.build() for each in route], pairs=getattr(instance, "pairs", None))
            Fitting(task, pipeline).fit(chain)
            rows: Rows = LazyRows.in_memory(samples, uses.annotations)
            given = [name for name in IMAGE_ANNOTATIONS if name in uses.annotations]
            title = f"{method.name}: input" + f" with {' and '.join(given)}" * bool(given)
            for at in range(len(route) + 1):
                if at:
                    rows = rows.map(chain.stages[at - 1])
                    names = (registry().name_of(each.component) for each in route[:at])
                    title = f"{method.name}: {' → '.join(names)}"
                if (mark := key(given, _key(route[:at]))) not in shown:
                    shown.add(mark)
                    yield Step(title, _outputs(rows))


def _routes(method: Method, before: list[Recipe]) -> Iterator[list[Recipe]]:
    """Yield the aligners that an image meets on each way through a method and those within it."""
    if isinstance(method, Chain) and method.aligner:
        aligners: Sequence[Aligner] = method.aligner
        yield (before := [*before, *map(Recipe.of, aligners)])
    owner = method.comparator if isinstance(method, Chain) else method
    for child in children(owner) if owner else ():
        if isinstance(child, Method):
            yield from _routes(child, before)


def _key(route: Sequence[Recipe]) -> Key:
    return key([recipe_key(each) for each in route])


def _outputs(rows: Rows) -> list[Image | Failure]:
    failures = rows.failures
    images = iter(rows[np.array([each is None for each in failures])].images)
    return [each or next(images) for each in failures]
