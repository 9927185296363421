"""The figures of searches under their standard names, each with its evidence."""

from collections.abc import Sequence
from dataclasses import replace

from biofw.api import Array
from biofw.metrics.measure import Basis, Measure, mean_of
from biofw.metrics.open_set import OpenSet, open_set
from biofw.metrics.pair_figures import rate
from biofw.metrics.precision import AveragePrecision, average_precision
from biofw.metrics.ranking import ranking
from biofw.metrics.subjects import Subjects
from biofw.metrics.targets import AtTarget, ListedErrors
from biofw.metrics.uncertainty import Evidence


def rank_measures(
    scores: Array,
    mated: Array,
    subjects: Subjects,
    ranks: Sequence[int],
    ignored: Array | None = None,
) -> dict[str, Measure]:
    """Return `rank1` and its like, for (probes, gallery) scores and each probe's subject."""
    basis = Basis(scores, mated, ignored, ranking(scores, mated, ignored))
    return measures_of_ranking(basis, subjects, ranks)


def measures_of_ranking(
    basis: Basis, subjects: Subjects, ranks: Sequence[int]
) -> dict[str, Measure]:
    found = basis.ranks
    assert found is not None
    theirs = subjects[found.probes]

    def at(rank: int) -> Measure:
        hits = found.hits(rank)
        measure = mean_of(hits, theirs, found.probes, basis=basis, lower_is_better=False)
        if (plain := measure.evidence) is None:
            return replace(measure, reason="no probe has a mate in the gallery")

        def evidence() -> Evidence:
            return replace(plain(), right=hits)

        return replace(measure, evidence=evidence)

    return {f"rank{rank}": at(rank) for rank in ranks}


def precision_measures(
    scores: Array, mated: Array, subjects: Subjects, ignored: Array | None = None
) -> dict[str, Measure]:
    """Return `map` and `map-trapezoid`."""
    return measures_of_precision(average_precision(scores, mated, ignored), subjects)


def measures_of_precision(found: AveragePrecision, subjects: Subjects) -> dict[str, Measure]:
    theirs = subjects[found.probes]
    return {
        "map": mean_of(found.stepped, theirs, found.probes, lower_is_better=False),
        "map-trapezoid": mean_of(found.trapezoid, theirs, found.probes, lower_is_better=False),
    }


def open_set_names(targets: Sequence[float]) -> list[str]:
    return [f"fnir@fpir={rate(target)}" for target in targets]


def open_set_measures(
    scores: Array, mated: Array, subjects: Subjects, targets: Sequence[float]
) -> dict[str, Measure]:
    """Return `fnir@fpir=0.01` and its like. A probe with no mate is a non-mated search."""
    return measures_of_open_set(open_set(scores, mated), subjects, targets)


def measures_of_open_set(
    searches: OpenSet, subjects: Subjects, targets: Sequence[float]
) -> dict[str, Measure]:
    errors = ListedErrors(searches.scores, searches.has_mate, subjects, searches.first)
    return {
        name: AtTarget(errors, target).measure()
        for name, target in zip(open_set_names(targets), targets, strict=True)
    }
