"""Take a few samples through a method's aligners, and keep what each one gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from biofw.api import (
    IMAGE_ANNOTATIONS,
    Aligner,
    Failure,
    Image,
    InputError,
    Method,
    Rows,
    Sample,
    Stage,
)
from biofw.components.recipe import Recipe, children
from biofw.data.forms import IN_WORDS, usual_form
from biofw.engine.benchmark import Benchmark
from biofw.engine.cache.folder import run_disk
from biofw.engine.cache.keys import forget_sources, recipe_key
from biofw.engine.cache.store import Cache, memory_of
from biofw.engine.execution.threads import one_thread
from biofw.engine.folds.fitting import Fitting
from biofw.engine.graph.degradation import Degradation
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.engine.graph.pipeline import Pipeline
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.modality import named_modalities
from biofw.engine.methods.named import NamedMethod
from biofw.engine.methods.permissions import check_method
from biofw.engine.plan import Plan
from biofw.engine.supplying import group_of_readers
from biofw.messages import nearest
from biofw.registry import registry
from biofw.results.experiment import Experiment
from biofw.storage.hashing import Key, key

MOST_SAMPLES = 24
MOST_STEPS = 40


@dataclass(frozen=True, eq=False)
class Step:
    """The samples at one point of a method: a title, and an image or a failure for each."""

    title: str
    outputs: Sequence[Image | Failure]


def chosen_samples(experiment: Experiment, count: int, ids: Sequence[str]) -> list[Sample]:
    """Return the named samples, or else the same few of the first fold's test on any machine."""
    if (form := usual_form(experiment.samples)) != "images":
        raise InputError(f"these samples are {IN_WORDS[form]}, so there are no pictures to show.")
    if not 1 <= (count := len(ids) or count) <= MOST_SAMPLES:
        raise InputError(f"a preview shows 1 to {MOST_SAMPLES} samples, not {count}.")
    known = {sample.id: sample for sample in experiment.samples}
    for name in ids:
        if name not in known:
            raise InputError(f"{experiment.name} has no sample '{name}'. {nearest(name, known)}")
    shuffled = sorted(experiment.folds[0].test.samples, key=experiment.hashes.__getitem__)
    return [known[name] for name in ids] or [
        experiment.samples[position] for position in shuffled[:count]
    ]


def steps_of(
    benchmark: Benchmark,
    experiment: Experiment,
    methods: Sequence[NamedMethod],
    samples: Sequence[Sample],
    seed: int,
    cache: bool,
    levels: Mapping[str, Degradation] = MappingProxyType({}),
) -> Iterator[Step]:
    """Yield the input, then each aligner's output. A step that methods share comes once.

    Aligners are fitted on the rows and with the seeds of a run's first fold, and so share its fits.

    Args:
        benchmark: The protocol file's settings.
        experiment: Its samples and folds.
        methods: The methods whose aligners to show.
        samples: The few samples to take through them.
        seed: The seed of the methods.
        cache: Whether to read and write the cache.
        levels: Those of the file's `degrade`. The samples are shown as probes at each.
    """
    forget_sources()
    protocol = benchmark.protocol.build()
    for method in methods:
        check_method(method, protocol, folds=())  # Nothing is scored, so no comparator is needed.
    routes = _checked_routes(methods, len(levels))
    group = group_of_readers(experiment, protocol, [method for method, _ in routes])
    plan, shown = Plan(experiment, protocol, seed, group.embeddings), set[Key]()
    with run_disk(cache) as disk, one_thread():
        pipeline = Pipeline(Cache(memory_of(disk), disk))
        if levels:
            yield Step("clean", _outputs(LazyRows.in_memory(samples)))
        for name, level in levels.items() or [("", None)]:
            if level:
                shown = {key([], _key([]))}
                probes = LazyRows.in_memory(samples, degradation=level)
                yield Step(f"as probes {name}".strip(), _outputs(probes))
            for method, route in routes:
                task = plan.tasks(method)[0]
                given = [name for name in IMAGE_ANNOTATIONS if name in task.uses.annotations]
                inputs = LazyRows.in_memory(samples, task.uses.annotations, degradation=level)
                aligners = _fitted_aligners(route, Fitting(task, pipeline))
                for done, rows in enumerate(_after_each(aligners, inputs)):
                    if (mark := key(given, _key(route[:done]))) not in shown:
                        shown.add(mark)
                        yield Step(f"{method.name}: {_title(route[:done], given)}", _outputs(rows))


def _checked_routes(
    methods: Sequence[NamedMethod], levels: int
) -> list[tuple[NamedMethod, list[Recipe]]]:
    """Return each method with each of its routes, if one sheet can show all of their steps."""
    for method in methods:
        if named_modalities(method.recipe.build()):
            raise InputError(
                f"a preview takes every sample through every aligner, and '{method.name}' names a "
                "'modality'. Preview it without that, on a dataset of 'only' that modality."
            )
    routes = [(method, route) for method in methods for route in _routes(method.recipe.build(), [])]
    count = len({_key(route[: last + 1]) for _, route in routes for last in range(len(route))})
    count = levels * (count + 1) or count
    if not 1 <= count <= MOST_STEPS:
        raise InputError(
            f"a preview shows 1 to {MOST_STEPS} aligners, and this would have {count}. "
            "Choose another --method."
        )
    return routes


def _fitted_aligners(route: Sequence[Recipe], fitting: Fitting) -> Sequence[Stage]:
    pairs = getattr(fitting.task.method.build(), "pairs", None)
    fitting.fit(chain := Chain([recipe.build() for recipe in route], pairs=pairs))
    return chain.stages


def _after_each(stages: Sequence[Stage], rows: Rows) -> Iterator[Rows]:
    """Yield the rows as they are, and then after each stage."""
    yield rows
    for stage in stages:
        yield (rows := rows.map(stage))


def _title(done: Sequence[Recipe], annotations: Sequence[str]) -> str:
    if done:
        return " → ".join(registry().name_of(recipe.component) for recipe in done)
    return f"input with {' and '.join(annotations)}" if annotations else "input"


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
    return key([recipe_key(recipe) for recipe in route])


def _outputs(rows: Rows) -> list[Image | Failure]:
    failures = rows.failures
    images = iter(rows[np.array([failure is None for failure in failures])].images)
    return [failure or next(images) for failure in failures]
