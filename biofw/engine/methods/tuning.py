"""Choose among a method's variants on inner folds of the training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from biofw.api import Array, InputError, Method, Rows, Training
from biofw.engine.methods.base import EngineMethod
from biofw.engine.methods.pair_drawing import PairDrawing, modalities_for
from biofw.messages import PluginError
from biofw.metrics import average_precision, ranking, roc

MOST_SEARCHED = 2000
"""The most held-out rows that search one another, whose scores are all held at once."""

InnerMetric = Literal["accuracy", "auc", "eer", "map", "rank1"]


@dataclass
class ParameterSearch(EngineMethod):
    """The candidate with the best mean over the inner folds is then fitted on all of them.

    A method that reads the modality is judged on trials across modalities only.

    Args:
        candidates: The variants of the method. Of equally good ones, the first wins.
        labels: What sets each candidate apart, in words.
        metric: What decides. `map` and `rank1` need identities.
        folds: The most inner folds.
    """

    candidates: Sequence[Method]
    labels: Sequence[str]
    metric: InnerMetric
    folds: Annotated[int, Field(ge=2)] = 3

    def __post_init__(self) -> None:
        self.supervision = "identities" if self.metric in ("map", "rank1") else "pairs"
        thresholds = [candidate.threshold for candidate in self.candidates]
        self.threshold = None if None in thresholds else thresholds[0]

    def fit(self, rows: Rows, training: Training) -> None:
        assert training.groups is not None
        groups = np.unique(training.groups, return_inverse=True)[1] % self.folds
        if not groups.any():
            raise PluginError("a search needs training subjects enough for two inner folds.")
        merits = [
            [self._merit(candidate, rows, training, groups == fold) for fold in np.unique(groups)]
            for candidate in self.candidates
        ]
        self.chosen_ = int(np.argmax(np.mean(merits, axis=1)))
        self._chosen.fit(rows, training)
        self.threshold = None if self.threshold is None else self._chosen.threshold

    def report(self) -> dict[str, float | str]:
        return {"search": self.labels[self.chosen_], **self._chosen.report()}

    def apply(self, rows: Rows) -> Rows:
        return self._chosen.apply(rows)

    def observe(self, rows: Rows, pairs: Array | None) -> None:
        self._chosen.observe(rows, pairs)

    def embed(self, rows: Rows) -> Any:
        return self._chosen.embed(rows)

    def score_block(self, probes: Any, gallery: Any) -> Array:
        return self._chosen.score_block(probes, gallery)

    def score_pairs(self, probes: Any, references: Any) -> Array:
        return self._chosen.score_pairs(probes, references)

    @property
    def _chosen(self) -> Method:
        return self.candidates[self.chosen_]

    def _merit(self, candidate: Method, rows: Rows, training: Training, held: Array) -> float:
        """Fit a fresh copy without the held rows, and judge it on them. Higher is better."""
        with candidate.fitted_copy(rows[~held], training.take(~held)) as method:
            return self._judged(method, rows[held], training.take(held))

    def _judged(self, method: Method, rows: Rows, labels: Training) -> float:
        try:
            if self.metric in ("map", "rank1"):
                assert labels.subjects is not None
                return self._ranking_merit(method, rows, labels.subjects)
            labels = PairDrawing().drawn(labels, modalities_for(self, rows))
            return self._pair_merit(method, rows, labels)
        except PluginError:
            raise
        except InputError as error:
            raise PluginError(f"an inner fold of the search is too small: {error}") from error

    def _pair_merit(self, method: Method, rows: Rows, labels: Training) -> float:
        assert labels.pairs is not None and labels.mated is not None
        order = np.random.default_rng(labels.seed).permutation(len(labels.pairs))
        pairs, mated = labels.pairs[order], labels.mated[order]
        method.observe(rows, pairs)
        templates = method.embed(rows)
        parts = np.array_split(pairs, 1 + len(pairs) // 512)
        scores = np.concatenate(
            [method.score_pairs(*(templates[side] for side in each.T)) for each in parts]
        )
        curve = roc(scores[mated], scores[~mated])
        if self.metric == "accuracy" and method.threshold is not None:
            point = curve.at(method.threshold)
            return 1 - (point.fmr + point.fnmr) / 2
        return curve.auc if self.metric == "auc" else 1 - curve.eer

    def _ranking_merit(self, method: Method, rows: Rows, subjects: Array) -> float:
        """Let each row search all the others, or else each other modality in turn."""
        kept = np.sort(np.argsort(subjects, kind="stable")[:MOST_SEARCHED])
        method.observe(rows[kept], None)
        templates, itself = method.embed(rows[kept]), np.eye(len(kept), dtype=bool)
        scores, mated = (
            method.score_block(templates, templates),
            subjects[kept, None] == subjects[kept],
        )
        left_out = [itself]
        if (modalities := modalities_for(self, rows[kept])) is not None:
            galleries = (modalities == name for name in np.unique(modalities))
            left_out = [gallery[:, None] | ~gallery for gallery in galleries]
        merits = np.concatenate(
            [
                ranking(scores, mated, ignored).hits(1)
                if self.metric == "rank1"
                else average_precision(scores, mated, ignored).stepped
                for ignored in left_out
            ]
        )
        if not len(merits):
            raise InputError("no probe has a mate in the gallery.")
        return float(merits.mean())
