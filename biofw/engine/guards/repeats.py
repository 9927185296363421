"""Take identical content out of the folds, wherever that cannot flatter a figure.

Two samples *repeat* each other if they hold the same bytes, pixels or features. Training can always
do without a sample, and a pair of a picture with itself is no trial, so those are left out and
counted. Whether a probe or its gallery copy should go is the user's choice, so that is refused.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from biofw.api import Array, Fold, InputError, Protocol
from biofw.data.findings import DataFinding
from biofw.engine.guards.leaks import check_content, check_training, unseen
from biofw.engine.guards.shared_members import without_shared_members
from biofw.numerics.samples import Samples
from biofw.results.experiment import Experiment

MOST_LOST = 0.5
"""The share of a training set past which its copies are no strays, but a mistake in the split."""
LEFT_OUT = -1


def without_repeats(experiment: Experiment, content: Array, protocol: Protocol) -> Experiment:
    """Return the experiment with clean folds, and with findings that count what they lost.

    Args:
        experiment: It is returned itself if it is clean. Its samples all stay, in their order.
        content: (samples,) integers that are equal where the samples' content is.
        protocol: Its rules say which samples training must not meet.

    Raises:
        InputError: If a repeat remains that only the user can take out.
    """
    cleaner = _Cleaner(experiment, content)
    folds = [
        cleaner.cleaned(fold, number, protocol) for number, fold in enumerate(experiment.folds, 1)
    ]
    check_content(experiment.samples, content, folds, protocol)
    if cleaner.lost:
        experiment = experiment.cleaned(folds).noting(cleaner.findings())
    return without_shared_members(experiment, content)


def without_self_pairs(experiment: Experiment) -> Experiment:
    """Leave out, and count, the test pairs that name one sample twice. No content is needed."""
    ids, folds, lost = experiment.samples.column("id"), [], []
    for fold in experiment.folds:
        pairs = fold.test.listed_pairs
        if (twice := pairs[:, 0] == pairs[:, 1]).any():
            lost += ids[pairs[twice, 0]].tolist()
            fold = replace(fold, test=fold.test.of_probes(~twice))
        folds.append(fold)
    finding = {"pairs_of_a_sample_with_itself_left_out": DataFinding.of(lost)}
    return replace(experiment, folds=folds).noting(finding)


def training_without_repeats(
    experiment: Experiment, content: Array, protocol: Protocol, one_person: bool
) -> Experiment:
    """Do what `without_repeats` does to training, and leave every test as it is.

    `one_person` says whether two subjects with equal content may be one person under two names.
    """
    cleaner = _Cleaner(experiment, content, one_person)
    folds = [
        cleaner.with_training_cleaned(fold, number, protocol)
        for number, fold in enumerate(experiment.folds, 1)
    ]
    for number, fold in enumerate(folds, 1):
        check_training(experiment.samples, content, fold, number, protocol)
    return experiment.cleaned(folds).noting(cleaner.findings()) if cleaner.lost else experiment


def training_once_each(experiment: Experiment, content: Array) -> Experiment:
    """Take the repeats out of the training of an experiment's one fold, which includes its test."""
    fold = _Cleaner(experiment, content).with_training_cleaned(experiment.folds[0], 1, None)
    return replace(experiment, folds=[fold])


class _Cleaner:
    """Cleans fold after fold. A sample or a pair that several folds lose is counted once."""

    def __init__(self, experiment: Experiment, content: Array, one_person: bool = True) -> None:
        self.samples, self.content, self.one_person = experiment.samples, content, one_person
        self.pairs_are_listed = experiment.pairs_are_listed
        self.subjects = self.samples.codes("subject")
        self.is_repeated = np.bincount(content)[content] > 1
        self.crops = _crops(self.samples, content, self.is_repeated)
        self.lost: dict[str, dict[object, str]] = defaultdict(dict)
        """For each cause, the samples or pairs that it left out, each in words."""

    def findings(self) -> dict[str, DataFinding]:
        return {cause: DataFinding.of(list(lost.values())) for cause, lost in self.lost.items()}

    def cleaned(self, fold: Fold, number: int, protocol: Protocol) -> Fold:
        kept = self._pairs_kept(fold.test.listed_pairs, "test", number)
        if not kept.all():
            fold = replace(fold, test=fold.test.of_probes(kept))
        return self.with_training_cleaned(fold, number, protocol)

    def with_training_cleaned(self, fold: Fold, number: int, protocol: Protocol | None) -> Fold:
        """Without a protocol, there is no test to keep out of training."""
        if fold.train_pairs is not None and len(fold.train_pairs):
            kept = self._pairs_kept(fold.train_pairs, "training", number)
            if not kept.all():
                fold = replace(fold, train_pairs=fold.train_pairs[kept])
        train = np.unique(fold.train).astype(int) if self.is_repeated.any() else np.empty(0, int)
        if not self.is_repeated[train].any():
            return fold
        stand_ins = np.arange(len(self.samples))
        if protocol is not None:
            leaks = self._leaks(train, unseen(fold, protocol), protocol.subject_disjoint)
            stand_ins[leaks] = LEFT_OUT
        stand_ins[self._disputed(train[stand_ins[train] == train], number)] = LEFT_OUT
        repeats, firsts = self._repeats(train[stand_ins[train] == train])
        stand_ins[repeats] = firsts
        return _with_stand_ins(fold, stand_ins)

    def _pairs_kept(self, pairs: Array, part: str, number: int) -> Array:
        """Tell which of (pairs, 2) to keep. Two boxes in one photo may be two people."""
        content, crops, subjects = (
            each[pairs] for each in (self.content, self.crops, self.subjects)
        )
        mated = subjects[:, 0] == subjects[:, 1]
        identical: Array = np.where(
            mated, content[:, 0] == content[:, 1], crops[:, 0] == crops[:, 1]
        )
        if not identical.any():
            return ~identical
        self._note_pairs(f"identical_{part}_pairs_left_out", pairs[identical])
        classes = [each for each in (mated, ~mated) if each.any()]
        share = min((~identical[each]).mean() for each in classes)
        if not share:
            first, second = (self._id(each) for each in pairs[identical][0])
            raise InputError(
                f"'{first}' and '{second}' are identical, and without such pairs the {part} pairs "
                f"of fold {number} are not both mated and non-mated. Give each subject samples "
                "that differ."
            )
        kept = ~identical
        if not self.pairs_are_listed:
            # Drawn pairs keep their proportion, or else rejecting them all would score better.
            rng = np.random.RandomState(0)
            for members in classes:
                left = rng.permutation(np.flatnonzero(members & kept))
                spare = left[max(round(share * members.sum()), 1) :]
                self._note_pairs(f"{part}_pairs_left_out_to_keep_the_proportion", pairs[spare])
                kept[spare] = False
        return kept

    def _leaks(self, train: Array, test: Array, disjoint: bool) -> Array:
        """Return the training samples that would give a method sight of the test.

        Where subjects must be disjoint, a copy shows that its subject may be the test's under
        another name, so all of that subject's samples go with it.
        """
        candidates = train[~np.isin(train, test)]  # One sample in both parts is a slip to refuse.
        copies = candidates[np.isin(self.content[candidates], self.content[test])]
        others = np.empty(0, int)
        if disjoint and self.one_person:
            suspect = np.isin(self.subjects[candidates], self.subjects[copies])
            others = np.setdiff1d(candidates[suspect], copies)
        if len(copies) + len(others) > MOST_LOST * len(train):
            return np.empty(0, int)  # They stay, and `check_content` refuses them by name.
        originals = dict(zip(self.content[test].tolist(), test.tolist(), strict=True))
        twins = [originals[each] for each in self.content[copies].tolist()]
        self._note_copies("copies_of_test_samples_left_out_of_training", copies, twins)
        for sample in others.tolist():
            self.lost["their_subjects_left_out_of_training"][sample] = self._id(sample)
        return np.concatenate([copies, others])

    def _disputed(self, train: Array, number: int) -> Array:
        """Return the training samples that repeat another subject's, since either may be wrong."""
        owners: dict[int, dict[int, int]] = defaultdict(dict)
        repeated = train[self.is_repeated[train]].tolist()
        for sample in repeated:
            owners[self.crops[sample]].setdefault(self.subjects[sample], sample)
        disputed, rivals = [], []
        for sample in repeated:
            theirs = owners[self.crops[sample]]
            if len(theirs) > 1:
                disputed.append(sample)
                rivals.append(next(theirs[s] for s in theirs if s != self.subjects[sample]))
        if len(disputed) > MOST_LOST * len(train):
            raise InputError(
                f"'{self._id(disputed[0])}' and '{self._id(rivals[0])}' are identical and have "
                f"different subjects, as do most training samples of fold {number}. Correct them."
            )
        self._note_copies("copies_with_two_subjects_left_out_of_training", disputed, rivals)
        return np.array(disputed, int)

    def _repeats(self, train: Array) -> tuple[list[int], list[int]]:
        """Return the samples that repeat an earlier one of their subject, and those earlier ones.

        Without them, no pair that a method draws for itself joins a picture with itself. The
        exception is a set whose every picture stands in two modalities, to learn across them.
        """
        modalities = self.samples.codes("modality")
        views = np.unique(self.content[train] * (modalities.max() + 1) + modalities[train])
        on_purpose = len(views) >= 2 * len(np.unique(self.content[train]))
        seen: dict[tuple[int, ...], int] = {}
        repeats, firsts = [], []
        for sample in train[self.is_repeated[train]].tolist():
            identity = self.content[sample], self.subjects[sample], modalities[sample] * on_purpose
            if (first := seen.setdefault(identity, sample)) != sample:
                repeats.append(sample)
                firsts.append(first)
        self._note_copies("repeats_left_out_of_training", repeats, firsts)
        return repeats, firsts

    def _note_copies(self, cause: str, copies: Array | list[int], twins: list[int]) -> None:
        for copy, twin in zip(copies, twins, strict=True):
            self.lost[cause][int(copy)] = f"{self._id(copy)}, the same as {self._id(twin)}"

    def _note_pairs(self, cause: str, pairs: Array) -> None:
        for first, second in np.sort(pairs, axis=1).tolist():
            self.lost[cause][first, second] = f"{self._id(first)} with {self._id(second)}"

    def _id(self, sample: int) -> str:
        return str(self.samples.column("id")[sample])


def _crops(samples: Samples, content: Array, is_repeated: Array) -> Array:
    """Return integers that are equal for samples with the same content and the same box."""
    crops, boxes = np.arange(len(samples)), samples.column("box")
    firsts: dict[tuple[int, ...], int] = {}
    for sample in np.flatnonzero(is_repeated).tolist():
        box = () if boxes[sample] is None else boxes[sample]
        crops[sample] = firsts.setdefault((content[sample], *box), sample)
    return crops


def _with_stand_ins(fold: Fold, stand_ins: Array) -> Fold:
    """Train on each sample's stand-in: itself, the sample that it repeats, or none."""
    kept = stand_ins[fold.train] == fold.train
    if kept.all():
        return fold
    pairs = fold.train_pairs
    if pairs is not None:
        pairs = stand_ins[pairs]
        pairs = pairs[(pairs != LEFT_OUT).all(axis=1)]
    groups = None if fold.groups is None else fold.groups[kept]
    return replace(fold, train=fold.train[kept], train_pairs=pairs, groups=groups)
