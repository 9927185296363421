"""Check the folds against the decoded pictures, and count the copies that cross from part to part.

Identical pictures are taken out or refused, as identical files are. A resized or recompressed copy
is a judgement, which may be wrong, so it changes no fold and no fingerprint: it is counted.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from biofw.api import Array, Block, Fold, Pairs, Protocol
from biofw.engine.copies import originals
from biofw.engine.digests import content_ranks
from biofw.engine.fairness import searches_for_itself, unseen, views_of
from biofw.engine.images import pixels_of
from biofw.engine.keys import key
from biofw.engine.layout import Layout
from biofw.engine.pipeline import CHUNK, Pipeline, pictures_key
from biofw.engine.repeats import without_repeats
from biofw.results.experiment import Experiment, Finding


def with_pictures_checked(
    experiment: Experiment, protocol: Protocol, layout: Layout, pipeline: Pipeline
) -> Experiment:
    """Return the experiment without identical pictures where they matter, and its copies counted.

    Raises:
        InputError: If a probe's picture is enrolled, or most of training is the test's.
    """
    content, groups = pictures_of(layout, pipeline)
    experiment = without_repeats(experiment, content, protocol)
    if len(np.unique(groups)) == len(groups):
        return experiment
    ids, views = experiment.samples.column("id"), views_of(experiment.samples, protocol)
    subjects = experiment.samples.codes("subject")
    cases: dict[str, dict[object, str]] = defaultdict(dict)
    for fold in experiment.folds:
        for name, sample, copy in _crossing(fold, protocol, groups, subjects, views):
            # What recurs in several folds counts once: a sample, or a pair in either order.
            case = frozenset((sample, copy)) if name.endswith("pairs_of_copies") else sample
            cases[name].setdefault(case, f"{ids[sample]} and {ids[copy]}")
    return experiment.noting({name: Finding.of([*each.values()]) for name, each in cases.items()})


def pictures_of(layout: Layout, pipeline: Pipeline) -> tuple[Array, Array]:
    """Number the experiment's samples alike where they are identical, and where they are copies."""

    def pixels(position: int) -> Array:
        chunk, place = layout.chunks[position // CHUNK], int(position % CHUNK)
        return pixels_of(chunk.samples[place], chunk.digest(place))

    def compute() -> tuple[Array, Array]:
        digests, outlines = zip(*map(pipeline.pictures, layout.chunks), strict=True)
        content = content_ranks([digest for some in digests for digest in some])
        return content, originals(np.concatenate(outlines), content, pixels)

    whole = key("copies", list(map(pictures_key, layout.chunks)))
    content, groups = pipeline.cache.fetch("check", whole, compute)
    return content[layout.position], groups[layout.position]


def _crossing(
    fold: Fold, protocol: Protocol, groups: Array, subjects: Array, views: Array
) -> Iterator[tuple[str, int, int]]:
    """Yield the name of a count, a test sample that it counts, and that sample's copy."""
    train, test = fold.train.astype(int), fold.test
    trained = np.full(len(groups), -1)
    trained[groups[train]] = train
    hidden = unseen(fold, protocol)
    for sample in hidden[trained[groups[hidden]] >= 0].tolist():
        yield "test_samples_with_a_copy_in_training", sample, trained[groups[sample]]
    if isinstance(test, Block):
        for probe, enrolled in searches_for_itself(test, groups, views):
            yield "probes_with_a_copy_in_the_gallery", probe, enrolled
    elif isinstance(test, Pairs):
        pairs = np.column_stack([test.probes, test.references])
        for probe, reference in pairs[groups[test.probes] == groups[test.references]].tolist():
            kind = "mated" if subjects[probe] == subjects[reference] else "non_mated"
            yield f"{kind}_test_pairs_of_copies", probe, reference
