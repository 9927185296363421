"""The method that a protocol file describes: stages in a row, then a comparator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from biofw.api import (
    Aligner,
    Array,
    Comparator,
    Component,
    Descriptor,
    Failure,
    Image,
    InputError,
    Method,
    Rows,
    Stage,
    Training,
    Transform,
)
from biofw.engine.contracts import PluginError, applied, blaming, shaped
from biofw.engine.declarations import (
    is_cross_modal,
    is_transductive,
    kernels_of,
    needs_of,
    supervision_of,
)
from biofw.engine.modalities import ModalRows
from biofw.engine.plain import read_only
from biofw.engine.vigilance import state_kept_in_place
from biofw.messages import some
from biofw.numerics.pairs import draw_between, draw_pairs, draw_total
from biofw.registry import registry
from biofw.settings.recipe import children, family, label


@dataclass
class PairDrawing(Component):
    """How many training pairs to draw, where the protocol grants identities.

    Args:
        non_mated_per_mated: Non-mated pairs for each mated pair.
        max_mated: The most mated pairs to take. Where there are more, they are drawn at random.
        per_fold: In place of those two, draw so many pairs within each inner fold. Half are mated,
            or all the mated pairs where there are fewer.
    """

    kind = "settings"
    non_mated_per_mated: PositiveFloat = 1.0
    max_mated: PositiveInt = 20_000
    per_fold: Annotated[int, Field(ge=2)] | None = None

    def __post_init__(self) -> None:
        others = self.non_mated_per_mated, self.max_mated
        if self.per_fold and others != (PairDrawing.non_mated_per_mated, PairDrawing.max_mated):
            raise InputError("'per_fold' goes without 'non_mated_per_mated' and 'max_mated'.")

    @classmethod
    def default(cls, comparator: Comparator | None, subjects: Array | None) -> "PairDrawing":
        """Give a comparator the non-mated pairs that it wants, up to `max_mated` in all."""
        if comparator is None or subjects is None:
            return cls()
        sizes = np.unique(subjects, return_counts=True)[1]
        mated = max(int(np.sum(sizes * (sizes - 1) // 2)), 1)
        return cls(min(comparator.non_mated_wanted, max(cls.max_mated / mated, 1)))

    def drawn(self, training: Training, modalities: Array | None = None) -> Training:
        """With each row's modality, only pairs of two modalities are drawn."""
        if (subjects := training.subjects) is None:
            return training
        rng = np.random.RandomState(training.reseeded("pairs").seed)
        amounts = self.max_mated, self.non_mated_per_mated
        if self.per_fold is not None and training.groups is not None:
            lists = []
            for group in np.unique(training.groups):
                rows = np.flatnonzero(training.groups == group)
                theirs = None if modalities is None else modalities[rows]
                lists.append(rows[draw_total(subjects[rows], self.per_fold, rng, theirs)])
            pairs = np.vstack(lists)
        elif modalities is None:
            pairs = draw_pairs(subjects, *amounts, rng)[0]
        else:
            pairs = draw_between(subjects, modalities, *amounts, rng)
        return replace(training, pairs=pairs, mated=subjects[pairs[:, 0]] == subjects[pairs[:, 1]])


@dataclass
class Chain(Method):
    """Several descriptors are concatenated. Several aligners or transforms run in turn.

    After those, each sample goes through the stages that `modalities` gives its own modality.
    """

    aligner: Sequence[Aligner] = ()
    descriptor: Sequence[Descriptor] = ()
    transform: Sequence[Transform] = ()
    modalities: Mapping[str, Method] = field(default_factory=dict)
    comparator: Comparator | None = None
    pairs: PairDrawing | None = None

    def __post_init__(self) -> None:
        descriptor = (
            [_Concatenation(self.descriptor)] if len(self.descriptor) > 1 else self.descriptor
        )
        self.stages: list[Stage] = [*self.aligner, *descriptor, *self.transform]
        self.threshold = self._own_threshold()
        self.needs = ("modality",) if self.modalities else ()
        for name, branch in self.modalities.items():
            if not isinstance(branch, Chain) or branch.comparator:
                raise InputError(
                    f"the modality '{name}' takes stages only. Put the 'comparator' beside "
                    "'modalities', since it compares them all."
                )

    @property
    def learns(self) -> bool:
        return any(each.learns for each in family(self) if not isinstance(each, Chain))

    def fit(self, rows: Rows, training: Training) -> None:
        self._check_blindness()
        self._check_holding_out()
        # A nested method that has no setting of its own keeps the pairs that it is handed.
        if supervision_of(self) != "none" and (self.pairs or training.pairs is None):
            drawing = self.pairs or PairDrawing.default(self.comparator, training.subjects)
            training = drawing.drawn(training, modalities_for(self, rows))
            if training.subjects is not None and training.mated is not None:
                self.drawn_ = np.bincount(training.mated, minlength=2).tolist()
        for position, stage in enumerate(self.stages):
            if stage.learns:
                rows, training = _without_failures(rows, training)
                rows.fit(stage, _granted(training, stage).reseeded(f"stage {position}"))
            rows = rows.map(stage)
        for name, branch in self.modalities.items():
            if any(each.learns for each in family(branch) if isinstance(each, Stage)):
                branch.fit(*_of_modality(name, rows, training.reseeded(f"modality {name}")))
        rows = self._branched(rows)
        if self.comparator is None:
            return
        learners = (each for each in kernels_of(self.comparator) if each[0].learns)
        for position, (kernel, modality) in enumerate(learners):
            rows, training = _without_failures(rows, training)
            own, labels = _of_modality(modality, rows, training) if modality else (rows, training)
            own.fit(kernel, _granted(labels, kernel).reseeded(f"kernel {position}"))
        if self.comparator.learns:
            rows, training = _without_failures(rows, training)
            granted = _granted(training, self.comparator).reseeded("comparator")
            with blaming(self.comparator), state_kept_in_place(self.comparator, rebuilt=False):
                self.comparator.fit(rows, granted)
            self.threshold = self._own_threshold()

    def report(self) -> dict[str, float | str]:
        found: dict[str, float | str] = {}
        if hasattr(self, "drawn_") and any(each.supervision == "pairs" for each in family(self)):
            found["non_mated_pairs"], found["mated_pairs"] = self.drawn_
        parts: list[tuple[str, Stage | Comparator]] = [
            (f"{registry().name_of(type(stage))}: ", stage) for stage in self.stages if stage.learns
        ]
        for prefix, part in parts + ([("", self.comparator)] if self.comparator else []):
            with blaming(part):
                for name, each in part.report().items():
                    found[prefix + name] = each if isinstance(each, str) else float(each)
        return found

    def apply(self, rows: Rows) -> Rows:
        for stage in self.stages:
            rows = rows.map(stage)
        return self._branched(rows)

    def observe(self, rows: Rows, pairs: Array | None) -> None:
        if is_transductive(self):
            unlabelled = Training(pairs=pairs, mated=None if pairs is None else pairs[:, 0] < 0)
            rows, unlabelled = _without_failures(self.apply(rows), unlabelled)
            with blaming(self._comparator):
                self._comparator.observe(rows, unlabelled.pairs)

    def embed(self, rows: Rows) -> "Templates":
        rows = self.apply(rows)
        succeeded = _succeeded(rows)
        positions = np.where(succeeded, np.cumsum(succeeded) - 1, -1)
        if not succeeded.any():
            return Templates(None, positions)
        with blaming(self._comparator):
            templates = self._comparator.embed(rows[succeeded])
            if len(templates) != succeeded.sum():
                raise InputError(
                    f"embed returned {len(templates)} templates for {succeeded.sum()} rows."
                )
        return Templates(templates, positions)

    def score_block(self, probes: "Templates", gallery: "Templates") -> Array:
        rows, columns = probes.positions >= 0, gallery.positions >= 0
        shape = int(rows.sum()), int(columns.sum())
        scores = self._scored(self._comparator.score_block, probes[rows], gallery[columns], shape)
        if shape == (len(probes), len(gallery)):
            return scores
        whole = np.full((len(probes), len(gallery)), np.nan, scores.dtype)
        whole[np.ix_(rows, columns)] = scores
        return whole

    def score_pairs(self, probes: "Templates", references: "Templates") -> Array:
        both = (probes.positions >= 0) & (references.positions >= 0)
        shape = (int(both.sum()),)
        scores = self._scored(self._comparator.score_pairs, probes[both], references[both], shape)
        whole = np.full(len(probes), np.nan, scores.dtype)
        whole[both] = scores
        return whole

    def _check_blindness(self) -> None:
        """Stages that a probe's true modality chooses would give that modality away."""
        if not any(children(branch) for branch in self.modalities.values()):
            return
        for each in family(self):
            if isinstance(each, Comparator) and each.blind_to_modality:
                raise InputError(
                    f"{label(each)} is not to know a probe's modality, and 'modalities' chooses "
                    "the probe's stages by it. Put the stages at the top of the method."
                )

    def _check_holding_out(self) -> None:
        """Inner folds are too easy after a stage that has learned from their labels."""
        if (holder := self._holding_out()) is None:
            return
        for each in self._before_the_comparator():
            if each.supervision != "none":
                raise InputError(
                    f"{label(each)} learns from the labels of the samples that {label(holder)} "
                    "holds out, which would give it wrong weights and a wrong threshold. Put that "
                    "stage within each of its methods."
                )

    def _own_threshold(self) -> float | None:
        """Return the comparator's, unless it comes from folds that the features were fitted on."""
        if self.comparator is None:
            return None
        if self._holding_out() and any(
            isinstance(each, Descriptor | Transform) and each.learns
            for each in self._before_the_comparator()
        ):
            return None
        return self.comparator.threshold

    def _holding_out(self) -> Comparator | None:
        """Return a comparator, at any depth, that takes inner folds for unseen."""
        members = family(self.comparator) if self.comparator else ()
        return next((c for c in members if isinstance(c, Comparator) and c.holds_out), None)

    def _before_the_comparator(self) -> list[Component]:
        return [each for part in (*self.stages, *self.modalities.values()) for each in family(part)]

    def _branched(self, rows: Rows) -> Rows:
        if not self.modalities:
            return rows
        modalities = rows.annotation("modality")
        if unlisted := sorted(set(modalities.tolist()) - set(self.modalities)):
            raise PluginError(
                f"'modalities' lists {some(map(repr, self.modalities))}, and the samples also have "
                f"{some(map(repr, unlisted))}. List each, with {{}} if it has no stages of its own."
            )
        branches = {name: branch.apply(rows) for name, branch in self.modalities.items()}
        return ModalRows(branches, modalities)

    def _scored(
        self,
        score: Callable[[Any, Any], Array],
        first: "Templates",
        second: "Templates",
        shape: tuple[int, ...],
    ) -> Array:
        if 0 in shape:
            return np.empty(shape, np.float32)
        with blaming(self._comparator):
            return shaped(score(first.selected(), second.selected()), shape, score.__name__)

    @property
    def _comparator(self) -> Comparator:
        if self.comparator is None:
            raise PluginError("a method that must give scores needs a 'comparator'.")
        return self.comparator


@dataclass(frozen=True, eq=False)
class Templates:
    """The comparator's templates, with position -1 for each sample that failed."""

    inner: Any
    positions: Array

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, selection: Array | slice) -> "Templates":
        return Templates(self.inner, self.positions[selection])

    def selected(self) -> Any:
        return self.inner[self.positions]

    @property
    def nbytes(self) -> float | None:
        """The size that these templates would have if none had failed, where it is known."""
        size = getattr(self.inner, "nbytes", None)
        return None if size is None else size / len(self.inner) * len(self)


@dataclass
class _Concatenation(Descriptor):
    parts: Sequence[Descriptor]

    def apply(self, images: Sequence[Image]) -> list[Array | Failure]:
        joined: list[Array | Failure] = []
        for outputs in zip(*(applied(part, images) for part in self.parts), strict=True):
            failure = next((each for each in outputs if isinstance(each, Failure)), None)
            joined.append(failure or np.concatenate([each.ravel() for each in outputs]))
        return joined

    @property
    def learns(self) -> bool:
        return any(part.learns for part in self.parts)

    def fit(self, images: Sequence[Image], training: Training) -> None:
        for position, part in enumerate(self.parts):
            if part.learns:
                with blaming(part), state_kept_in_place(part, rebuilt=True):
                    part.fit(images, _granted(training, part).reseeded(f"part {position}"))


def modalities_for(method: Method, rows: Rows) -> Array | None:
    """Return each row's modality, if the method is one that matches across them."""
    return rows.annotation("modality") if is_cross_modal(method) else None


def _of_modality(name: str, rows: Rows, training: Training) -> tuple[Rows, Training]:
    """Keep one modality's rows. Pairs drawn across modalities are drawn again within it."""
    own = rows.annotation("modality") == name
    if not own.any():
        raise PluginError(
            f"the method learns from the modality '{name}', which has no training samples."
        )
    return rows[own], PairDrawing().drawn(training.take(own))


def _succeeded(rows: Rows) -> Array:
    return np.array([failure is None for failure in rows.failures], bool)


def _without_failures(rows: Rows, training: Training) -> tuple[Rows, Training]:
    if not len(rows):
        raise PluginError("the method learns, and the protocol gives it no training samples.")
    kept = np.flatnonzero(_succeeded(rows))
    if not len(kept) and (first := rows.failures[0]):
        raise PluginError(f"every sample failed in {first.reason}.")
    return rows[kept], training.take(kept)


def _granted(training: Training, component: Component) -> Training:
    """Return read-only labels, and only those that a component declares."""
    level = supervision_of(component)
    withheld = {"pairs", "mated", "groups"} if level == "none" else set()
    draws_pairs = level == "pairs" and any(isinstance(each, Method) for each in family(component))
    if level != "identities" and not draws_pairs:
        withheld.add("subjects")
    if "training-landmarks" not in needs_of(component):
        withheld.add("landmarks")
    labels: dict[str, Any] = {
        name: None if name in withheld else read_only(values)
        for name, values in vars(training).items()
        if isinstance(values, np.ndarray)
    }
    return replace(training, **labels)
