from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from biofw.api import (
    Array,
    FigureRules,
    Fold,
    InputError,
    Listing,
    Pairs,
    Protocol,
    Supervision,
    Trials,
)
from biofw.metrics import verification_names
from biofw.numerics.pairs import draw_across, draw_pairs
from biofw.numerics.samples import Samples
from biofw_verification.dealing import dealt

FOLDS = 5
MATED = 1000


@dataclass
class Verification(Protocol):
    """Decide for each pair of samples whether it shows one subject.

    It uses the dataset's own pair lists. Where there are none, or where `folds`, `max_mated`,
    `non_mated_per_mated` or `seed` is set, it cuts the subjects into folds and draws pairs within
    each. Each fold is then tested with the others as training. If the samples have the roles
    gallery and probe, and `folds` is not set, there is one fold of pairs drawn between those, and
    the samples with the role train are for training.

    Args:
        supervision: The training labels that methods get: none, pairs or identities.
        grants: The annotations that methods may read.
        permits: What else a method may use and still be ranked: transduction, outside-data.
        fmr: The false match rates at which to give the false non-match rate.
        folds: How many folds to cut. By default, 5.
        max_mated: The most mated pairs to draw in a fold. By default, 1000.
        non_mated_per_mated: Non-mated pairs to draw for each mated one. By default, 1.
        seed: The seed of the folds and the pairs. By default, 0.
    """

    supervision: Supervision = "pairs"
    grants: tuple[Literal["box", "landmarks", "camera", "modality", "training-landmarks"], ...] = (
        "box",
        "landmarks",
        "training-landmarks",
    )
    permits: tuple[Literal["transduction", "outside-data"], ...] = ()
    fmr: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = (0.01,)
    folds: Annotated[int, Field(ge=2)] | None = None
    max_mated: PositiveInt | None = None
    non_mated_per_mated: PositiveFloat | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None

    @property
    def metrics(self) -> list[str]:
        return verification_names(self.fmr)

    def split(self, listing: Listing) -> list[Fold]:
        samples = Samples.of(listing.samples)
        subjects = samples.codes("subject")
        drawing = (self.folds, self.max_mated, self.non_mated_per_mated, self.seed)
        if listing.pair_splits and all(setting is None for setting in drawing):
            whole = self.supervision == "identities"
            return [
                _fold(each.train, each.test, each.members if whole else None)
                for each in listing.pair_splits
            ]
        rng = np.random.RandomState(self.seed or 0)
        roles = samples.label("role")
        if self.folds is None and {"gallery", "probe"} <= set(roles):
            return [self._by_role(subjects, roles, rng)]
        members, pairs = self._drawn(subjects, np.arange(len(subjects)), rng)
        return [
            _fold(pairs[:at] + pairs[at + 1 :], pairs[at], members[:at] + members[at + 1 :])
            for at in range(len(pairs))
        ]

    def figure_rules(self, test: Trials) -> FigureRules:
        return FigureRules(ranks=(), fmr=self.fmr, fpir=())

    @property
    def _amounts(self) -> tuple[int, float]:
        return self.max_mated or MATED, self.non_mated_per_mated or 1

    def _by_role(self, subjects: Array, roles: Array, rng: np.random.RandomState) -> Fold:
        train, probes, gallery = (
            np.flatnonzero(roles == each) for each in ("train", "probe", "gallery")
        )
        drawn, mated = draw_across(subjects[probes], subjects[gallery], *self._amounts, rng)
        if mated.all() or not mated.any():
            raise InputError("the probes and the gallery must give both mated and non-mated pairs.")
        test = np.column_stack([probes[drawn[:, 0]], gallery[drawn[:, 1]]])
        if not len(train):
            return Fold(train, Pairs(*test.T))
        members, pairs = self._drawn(subjects, train, rng)
        return _fold(pairs, test, members)

    def _drawn(
        self, subjects: Array, among: Array, rng: np.random.RandomState
    ) -> tuple[list[Array], list[Array]]:
        """Deal some samples into folds. Return each fold's samples for training, and its pairs."""
        count = self.folds or FOLDS
        _, codes, sizes = np.unique(subjects[among], return_inverse=True, return_counts=True)
        if len(sizes) < 2 * count or (sizes > 1).sum() < count:
            what = f"{count} folds" if len(among) == len(subjects) else "the samples for training"
            raise InputError(
                f"{what} need {2 * count} subjects, {count} of them with two samples or more. "
                f"There are {len(sizes)} and {(sizes > 1).sum()}. Set 'folds' to a lower number."
            )
        theirs = dealt(sizes, count, rng)[codes]
        members, pairs = [among[theirs == fold] for fold in range(count)], []
        for fold in members:
            drawn, mated = draw_pairs(subjects[fold], *self._amounts, rng)
            if mated.all():
                raise InputError("a fold has no non-mated pair. Raise 'non_mated_per_mated'.")
            pairs.append(fold[drawn])
        return members if self.supervision == "identities" else pairs, pairs


def _fold(train: Sequence[Array], test: Array, members: Sequence[Array] | None) -> Fold:
    """Each training list is an inner fold, where there are enough to spare one."""
    sets = [np.unique(each) for each in members or train]
    if not sets:
        raise InputError("the dataset's pair lists leave no pairs to train on.")
    groups = np.repeat(np.arange(len(sets)), list(map(len, sets))) if len(sets) > 3 else None
    return Fold(np.concatenate(sets), Pairs(*test.T), np.vstack(train), groups)
