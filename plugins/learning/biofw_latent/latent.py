"""What the comparators that learn one map for each modality have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from biofw.api import Array, Comparator, InputError, Kernel, Rows, Training
from biofw.numerics.blocks import Distances, paired_squared_distances, squared_distances
from biofw_latent.views import View, inputs_of

BLOCK = 1024


@dataclass
class Latent(Comparator):
    """Learns a space for every two modalities, and compares two samples in theirs.

    Args:
        dimension: The most dimensions that a space has.
        kernel: A kernel for every modality, or none for the linear form.
        kernels: In place of `kernel` for the modalities that it names, as in {sketch: chi2}.
        components: How many of each modality's principal components the eigenproblem is given.
        score: euclidean is minus the squared distance in the space, as in the thesis. cosine
            first scales both points to length 1.
    """

    supervision = "pairs"
    needs = ("modality",)
    dimension: PositiveInt = 30
    kernel: Kernel | None = None
    kernels: dict[str, Kernel | None] = field(default_factory=dict)
    components: PositiveInt = 500
    score: Literal["euclidean", "cosine"] = "euclidean"

    @abstractmethod
    def maps(self, views: Sequence[View], pairs: Array, mated: Array) -> Sequence[Array]:
        """Return each view's weights. `pairs` number the views' samples one view after another."""

    def members(self, count: int) -> list[tuple[int, ...]]:
        """Return which of so many modalities are in each space."""
        return list(combinations(range(count), 2))

    def fit(self, rows: Rows, training: Training) -> None:
        assert training.pairs is not None and training.mated is not None
        names, codes = np.unique(rows.annotation("modality"), return_inverse=True)
        self.modalities_: list[str] = names.tolist()
        across = np.not_equal(*codes[training.pairs].T)
        pairs, mated = training.pairs[across], training.mated[across]
        self._check(codes[pairs[mated]])
        views, self.supports_ = [], []
        for code, name in enumerate(self.modalities_):
            own, kernel = rows[codes == code], self.kernels.get(name, self.kernel)
            views.append(View.of(name, own, kernel, self.components, training.seed))
            self.supports_.append(None if kernel is None else own)
        learned: list[list[Array]] = [[] for _ in views]
        self.slots_ = np.full((len(views), len(views)), -1)
        for members in self.members(len(views)):
            order = np.concatenate([np.flatnonzero(codes == code) for code in members])
            its = Training(pairs=pairs, mated=mated).take(order)
            assert its.pairs is not None and its.mated is not None
            if not its.mated.any():
                continue
            maps = self.maps([views[code] for code in members], np.sort(its.pairs), its.mated)
            for code, weights in zip(members, maps, strict=True):
                self.slots_[code, list(members)] = len(learned[code])
                learned[code].append(views[code].for_inputs(weights))
        width = max(weights.shape[1] for own in learned for weights in own)
        self.means_ = [view.mean for view in views]
        self.weights_ = [
            np.stack([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each in own], axis=1)
            for own in learned
        ]

    def report(self) -> dict[str, float]:
        width = self.weights_[0].shape[2]
        return {"dimension": width} if width < self.dimension else {}

    def embed(self, rows: Rows) -> Array:
        """A template is a modality's number, and the sample's point in each of its spaces."""
        codes = codes_of(rows, self.modalities_)
        slots = max(each.shape[1] for each in self.weights_)
        templates = self._blank(codes, slots)
        for code in np.unique(codes):
            points = self.mapped(rows[codes == code], code)
            templates["points"][codes == code, : points.shape[1]] = points
        return templates

    def score_block(self, probes: Array, gallery: Array) -> Array:
        scores = np.empty((len(probes), len(gallery)), np.float32)
        for first in np.unique(probes["modality"]):
            for second in np.unique(gallery["modality"]):
                rows, columns = probes["modality"] == first, gallery["modality"] == second
                sides = probes["points"][rows], gallery["points"][columns]
                scores[np.ix_(rows, columns)] = self.scored(
                    squared_distances, first, second, *sides
                )
        return scores

    def score_pairs(self, probes: Array, references: Array) -> Array:
        scores = np.empty(len(probes), np.float32)
        couples = np.column_stack([probes["modality"], references["modality"]])
        for first, second in np.unique(couples, axis=0):
            own = (couples == (first, second)).all(axis=1)
            sides = probes["points"][own], references["points"][own]
            scores[own] = self.scored(paired_squared_distances, first, second, *sides)
        return scores

    def scored(self, distances: Distances, first: int, second: int, x: Array, y: Array) -> Array:
        """Score the points (samples, spaces, k) of one modality against those of another."""
        own, theirs = self.slots_[first, second], self.slots_[second, first]
        # No pair joined these two modalities, so no comparison can be made.
        return -distances(x[:, own], y[:, theirs]) * (np.nan if own < 0 else 1)

    def mapped(self, rows: Rows, code: int) -> Array:
        """Return (rows, spaces, k) points, through the maps of one modality."""
        kernel, blocks = self.kernels.get(self.modalities_[code], self.kernel), []
        for start in range(0, len(rows), BLOCK):
            inputs = inputs_of(rows[start : start + BLOCK], kernel, self.supports_[code])
            blocks.append(np.tensordot(inputs - self.means_[code], self.weights_[code], 1))
        points = np.concatenate(blocks)
        return points if self.score == "euclidean" else unit_length(points)

    def _blank(self, codes: Array, slots: int) -> Array:
        shape = slots, self.weights_[0].shape[2]
        templates = np.zeros(len(codes), [("modality", np.int32), ("points", np.float32, shape)])
        templates["modality"] = codes
        return templates

    def _check(self, joined: Array) -> None:
        """`joined` has the modalities of each mated pair that crosses two."""
        if unknown := [name for name in self.kernels if name not in self.modalities_]:
            raise InputError(
                f"'kernels' names the modality '{unknown[0]}', and the training samples have: "
                f"{', '.join(self.modalities_)}."
            )
        for code in np.setdiff1d(np.arange(len(self.modalities_)), joined):
            raise InputError(
                f"the modality '{self.modalities_[code]}' has no training pairs. It needs subjects "
                "who are both in it and in another modality."
            )


def codes_of(rows: Rows, known: Sequence[str]) -> Array:
    """Return each row's position among the sorted modalities of the training samples."""
    modalities = rows.annotation("modality")
    for name in np.setdiff1d(modalities, known):
        raise InputError(
            f"the modality '{name}' has no training pairs, so nothing was learned of it. The "
            f"training samples have: {', '.join(known)}."
        )
    return np.searchsorted(known, modalities)


def unit_length(x: Array) -> Array:
    """Scale along the last axis. Zeros stay zeros."""
    return np.asarray(x / np.linalg.norm(x, axis=-1, keepdims=True).clip(1e-30))


def require_non_mated(mated: Array) -> None:
    if mated.all():
        raise InputError("it needs both mated and non-mated training pairs across modalities.")
