"""Tell a label that describes people, such as their sex, from one that describes a capture.

A condition of capture, such as a pose, has all the comparisons of its probes. A group of people has
only those with both samples in it: its mated pairs lie within it, and the easy non-mated pairs
across groups would hide its false matches. Runs and score files both follow the rule here.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from biofw.api import Array, NoFigureError, Trials
from biofw.metrics import PairErrors, Rankings, Subjects
from biofw.metrics.tallies.counting import turns
from biofw.metrics.targets import ListedErrors
from biofw.trials import Scored
from biofw.trials.qualities import Mates

Part = TypeVar("Part", bound=Scored)


class LabelledPairs(NamedTuple):
    """Some comparisons, as arrays that broadcast to one shape."""

    probes: Array
    """The position of each probe's value among the label's values."""
    references: Array
    mated: Array
    non_mated: Array
    """A comparison that does not count is neither mated nor non-mated."""


def is_a_group(values: Sequence[str], folds: Iterable[LabelledPairs]) -> bool:
    """Tell whether a label's values are groups of people. No score plays a part.

    They are if mated samples agree on it (see `stays_with_people`). But a label on which all the
    references agree is the probe's, and one that no two people share only names them.

    Args:
        values: The label's values, with '' for none.
        folds: The comparisons of each fold.
    """
    known, count = np.array([bool(value) for value in values]), len(values)
    within, across, enrolled = np.zeros(count), np.zeros(count), np.zeros(count, bool)
    is_shared = False
    for probes, references, mated, non_mated in folds:
        labelled = mated & known[probes] & known[references]
        first, second = (
            np.broadcast_to(side, labelled.shape)[labelled] for side in (probes, references)
        )
        within += np.bincount(first[first == second], minlength=count)
        across += np.bincount(np.r_[first[first != second], second[first != second]], None, count)
        enrolled[references] = True
        is_shared = is_shared or (non_mated & (probes == references) & known[probes]).any()
    return bool(is_shared and enrolled[known].sum() > 1 and stays_with_people(within, across))


def telling_pairs(test: Trials, subjects: Array, codes: Array) -> Iterator[LabelledPairs]:
    """Yield as much of a block of all pairs as `is_a_group` needs, since all may be billions.

    That is every mated pair, and the non-mated ones among two subjects of each value.

    Args:
        test: The block, in which each pair counts once.
        subjects: (samples,) the subjects of all samples.
        codes: (samples,) the position of each one's value.
    """
    order = np.argsort(subjects[test.enrolled])
    enrolled, probed = subjects[test.enrolled][order], subjects[test.probes]
    starts = np.searchsorted(enrolled, probed)
    mates = np.searchsorted(enrolled, probed, "right") - starts
    rows = np.repeat(np.arange(len(probed)), mates)
    columns = order[np.arange(len(rows)) + np.repeat(starts - np.cumsum(mates) + mates, mates)]
    early, late = turns(test)
    mated = early[rows] < late[columns]
    yield LabelledPairs(
        codes[test.probes[rows]], codes[test.enrolled[columns]], mated, np.array(False)
    )

    def two_of_each(side: Array) -> Array:
        ranked = side[np.lexsort((subjects[side], codes[side]))]
        firsts = np.flatnonzero(np.diff(codes[ranked], prepend=-1))
        return np.asarray(ranked[np.r_[firsts, firsts - 1]])  # Each value's lowest and highest.

    probes, gallery = two_of_each(test.probes)[:, None], two_of_each(test.enrolled)
    differ = subjects[probes] != subjects[gallery]
    yield LabelledPairs(codes[probes], codes[gallery], np.zeros_like(differ), differ)


def stays_with_people(within: Array, across: Array) -> bool:
    """Tell whether two samples of one person differ in a label at most half as often as by chance.

    That is a Scott's pi of at least 1/2. A sex has 1, less a few wrong labels. A pose has about 0,
    even where most samples have the same one.

    Args:
        within: (values,) how many mated pairs have the value on both sides.
        across: (values,) how many have it on only one.
    """
    samples = 2.0 * within + across
    if not (total := samples.sum()):
        return False
    return bool(across.sum() / total <= (1 - np.sum((samples / total) ** 2)) / 2)


@dataclass(frozen=True, eq=False)
class GroupTrials(Scored, Generic[Part]):
    """A group's trials. Its pairs lie within it, and its probes still search the whole gallery.

    Args:
        of_probes: All the comparisons of the group's probes.
        within: Those of them whose reference is in the group too, or None if there is none.
    """

    of_probes: Part
    within: Part | None

    @property
    def threshold(self) -> float | None:  # type: ignore[override]
        return self.of_probes.threshold

    @property
    def sign(self) -> int:  # type: ignore[override]
        return self.of_probes.sign

    @property
    def open_set(self) -> ListedErrors:
        return self.of_probes.open_set

    @cached_property
    def parts(self) -> Mapping[str, Scored] | None:
        if (parts := self.of_probes.parts) is None:
            return None
        within = (self.within and self.within.parts) or {}
        return {name: GroupTrials(part, within.get(name)) for name, part in parts.items()}

    def labels(self, name: str) -> tuple[Array, Array | None]:
        return self._paired.labels(name)

    def qualities(self, name: str) -> Array:
        return self._paired.qualities(name)

    def _mates(self) -> Mates:
        return self._paired.mates

    @property
    def _paired(self) -> Part:
        if self.within is None:
            raise NoFigureError("no comparison has both samples in the group")
        return self.within

    def _pairs(self) -> tuple[Array, Array, Subjects]:
        pairs = self._paired.pairs
        return pairs.scores, pairs.mated, pairs.subjects

    def _errors(self) -> PairErrors:
        return self._paired.errors

    def _searches(self) -> Rankings:
        return self.of_probes.searches

    def _retrievals(self) -> Rankings:
        return self.of_probes.retrievals
