"""The searches that a method did worst at, ranked as its protocol ranks them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from biofw.api import Array, NoFigureError
from biofw.metrics.rankings import WholeRankings
from biofw.results.result import Result
from biofw.trials.rules import EachPairOnce
from biofw.trials.scored_folds import ScoredFold, scored_fold

PROBES = 6
RANKS = 10


@dataclass(frozen=True)
class Place:
    """One entry of a ranked list.

    Args:
        rank: From 1. Among equal scores, mates come last.
        sample: Its position in the experiment. Where subjects are ranked, the subject's best.
        score: What it is ranked by, which for a subject is the fused score.
        mated: Whether it is of the probe's subject.
    """

    rank: int
    sample: int
    score: float
    mated: bool


@dataclass(frozen=True)
class RankedList:
    """One probe's first ranks, and after them its first mate, if that is not among them.

    Args:
        probe: Its position in the experiment.
        places: The entries, from the best.
        first_mate: The rank of its first mate.
        length: How many entries the whole list has.
        of_subjects: Whether subjects are ranked, and not samples.
    """

    probe: int
    places: list[Place]
    first_mate: int
    length: int
    of_subjects: bool


def worst_searches(result: Result) -> list[RankedList]:
    """Return the lists of the few probes whose first mates rank lowest, each from its worst fold.

    A probe without a mate that counts and was scored has no such rank. Pairs have no lists at all.
    """
    samples, lists = result.experiment.samples, list[RankedList]()
    for outcome in result.outcomes:
        fold = scored_fold(result.protocol, samples, outcome)
        for part in (fold.parts or {"": fold}).values():
            if isinstance(part, ScoredFold) and part.test.rule != EachPairOnce():
                lists += _worst_of(part)
    of_each_probe: dict[int, RankedList] = {}
    for ranked in sorted(lists, key=lambda ranked: -ranked.first_mate):
        of_each_probe.setdefault(ranked.probe, ranked)
    return list(of_each_probe.values())[:PROBES]


def _worst_of(fold: ScoredFold) -> Iterator[RankedList]:
    try:
        ranking = fold.searches.ranking
    except NoFigureError:
        return
    scored = np.isfinite(ranking.ahead)
    before_the_mate = (ranking.ahead + ranking.tied)[scored]
    for row in ranking.probes[scored][np.argsort(-before_the_mate, kind="stable")[:PROBES]]:
        yield _ranked_list(fold.of_probes(np.arange(len(fold.test.probes)) == row))


def _ranked_list(search: ScoredFold) -> RankedList:
    """Return the list of a fold that has been cut down to one probe."""
    rankings = search.searches
    assert isinstance(rankings, WholeRankings)
    scores, mated = rankings.scores[0], rankings.mated[0]
    listed = ~np.isnan(scores) & (True if rankings.ignored is None else ~rankings.ignored[0])
    order = np.lexsort((mated, -scores))
    order = order[listed[order]]
    first_mate, shown = int(mated[order].argmax()), _samples_shown(search)
    places = [
        Place(index + 1, int(shown[column]), float(scores[column]), bool(mated[column]))
        for index, column in enumerate(order)
        if index < RANKS or index == first_mate
    ]
    of_subjects = len(shown) < len(search.test.enrolled)
    return RankedList(int(search.test.probes[0]), places, first_mate + 1, len(order), of_subjects)


def _samples_shown(search: ScoredFold) -> Array:
    """Return a sample for each column of one probe's rankings: itself, or a subject's best."""
    gallery = search.test.enrolled
    if not search.rules.fusion:
        return gallery
    scores = np.where(search.test.counted(search.samples), search.outcome.scores, np.nan)[0]
    falling = gallery[np.argsort(-scores, kind="stable")]
    return falling[np.unique(search.samples.codes("subject")[falling], return_index=True)[1]]
