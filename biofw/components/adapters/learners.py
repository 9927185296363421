"""A scikit-learn transformer as a transform, and a metric learner as a comparator."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from biofw.api import (
    Array,
    Comparator,
    Component,
    InputError,
    Rows,
    Supervision,
    Training,
    Transform,
)
from biofw.components.adapters.estimators import fitted_clone, settings_for
from biofw.components.held import Held
from biofw.numerics.blocks import paired_squared_distances, squared_distances, vectors

PAIR_VALUES = 4_000_000
"""The most numbers in the pairs that an estimator is given to score at once."""
PAIRS_TRIED = 100
"""On how many training pairs the quick way to score is checked against the estimator's own."""


@dataclass
class _Adapter(Component):
    """An estimator with its declarations, of which each fit makes a new clone.

    Args:
        estimator: The user's estimator, which is never fitted itself.
        supervision: The labels that it cannot do without.
        outside_data: Whether it holds anything that was learned before the run.
        needs_fit: Whether it has anything to learn.
    """

    estimator: Held
    supervision: Supervision = "none"
    outside_data: bool = False
    needs_fit: bool = True
    calls: ClassVar[tuple[str, ...]]
    """The methods of which an estimator must have one, the preferred first."""

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Return the adapter of an estimator, or refuse one that cannot take that place."""
        if not any(hasattr(estimator, name) for name in cls.calls):
            raise InputError(
                f"to be a {cls.kind}, {type(estimator).__name__} must have "
                f"{' or '.join(f'`{name}`' for name in cls.calls)}, for samples that it was not "
                "fitted on."
            )
        return cls(**settings_for(estimator))

    @property
    def learns(self) -> bool:
        return self.needs_fit

    def report(self) -> dict[str, float | str]:
        return dict(getattr(self, "seeds_", {}))

    def _fit(self, features: Array, training: Training) -> None:
        copied = vectors(features).copy()
        fitted, self.seeds_ = fitted_clone(self.estimator, copied, training, self.supervision)
        self.fitted_ = Held(fitted, self.estimator.written)

    @property
    def _ready(self) -> Any:
        return (self.fitted_ if self.needs_fit else self.estimator).value

    def _transformed(self, features: Array) -> Array:
        output = self._ready.transform(vectors(features).copy())
        return np.asarray(output.toarray() if hasattr(output, "toarray") else output)


@dataclass
class EstimatorTransform(_Adapter, Transform):
    """The `transform` of an estimator that is fitted on each fold's flattened features."""

    calls = ("transform",)

    def fit(self, features: Array, training: Training) -> None:
        self._fit(features, training)

    def apply(self, features: Array) -> Array:
        return self._transformed(features)


@dataclass
class EstimatorComparator(_Adapter, Comparator):
    """An estimator's `pair_score`, minus its `pair_distance`, or minus the distance after it."""

    calls = ("pair_score", "pair_distance", "transform")

    def fit(self, rows: Rows, training: Training) -> None:
        self._fit(features := rows.features, training)
        self.is_mahalanobis_ = self._scores_by_its_transform(vectors(features[: PAIRS_TRIED + 1]))

    def embed(self, rows: Rows) -> Array:
        return self._transformed(rows.features) if self._embeds else vectors(rows.features)

    def score_pairs(self, probes: Array, references: Array) -> Array:
        if self._embeds:
            return -np.sqrt(paired_squared_distances(probes, references))
        positions = np.arange(len(probes))
        return self._own_scores(probes, references, positions, positions)

    def score_block(self, probes: Array, gallery: Array) -> Array:
        if self._embeds:
            return -np.sqrt(squared_distances(probes, gallery))
        rows, columns = np.indices(shape := (len(probes), len(gallery))).reshape(2, -1)
        return self._own_scores(probes, gallery, rows, columns).reshape(shape)

    @property
    def _embeds(self) -> bool:
        """Whether a score is minus the Euclidean distance between two samples' transforms."""
        has_own = hasattr(self._ready, "pair_score") or hasattr(self._ready, "pair_distance")
        return not has_own or getattr(self, "is_mahalanobis_", False)

    def _own_scores(self, first: Array, second: Array, rows: Array, columns: Array) -> Array:
        """Have the estimator score (pairs, 2, d) arrays, a few megabytes at a time."""
        is_score = hasattr(self._ready, "pair_score")
        score = self._ready.pair_score if is_score else self._ready.pair_distance
        step = max(PAIR_VALUES // (2 * first.shape[1]), 1)
        parts = (slice(start, start + step) for start in range(0, len(rows), step))
        pairs = (np.stack([first[rows[part]], second[columns[part]]], axis=1) for part in parts)
        scores = np.concatenate([np.asarray(score(some), float) for some in pairs])
        return scores if is_score else -scores

    def _scores_by_its_transform(self, features: Array) -> bool:
        """Tell whether it learned a linear map, so that each sample is transformed only once."""
        estimator, positions = self._ready, np.arange(len(features) - 1)
        if not (hasattr(estimator, "get_mahalanobis_matrix") and hasattr(estimator, "transform")):
            return False
        if self._embeds:
            return True
        own = self._own_scores(features, features, positions, positions + 1)
        mapped = self._transformed(features)
        return np.allclose(own, -np.linalg.norm(mapped[1:] - mapped[:-1], axis=1), 1e-4, 0)
