"""Turn a method's scores into log-likelihood ratios (Brümmer and du Preez 2006)."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np
from pydantic import PositiveInt

from biofw.api import Array, Comparator, InputError, Method, Rows, Training
from biofw.numerics.calibration import fit_map, mapped
from biofw_fusion.held_out import NO_INNER_FOLD, held_out_scores


@dataclass
class Calibrated(Comparator):
    """A method's scores as natural log-likelihood ratios, by an increasing map.

    Inner folds of the training data are held out in turn, and scored by copies of the method that
    were fitted on the rest. The map is learned from those scores, and then the method is fitted on
    everything. The scores keep their order, and a pair matches from 0.

    Args:
        method: The method.
        map: `logistic` is a straight line. `isotonic` takes any increasing shape, and needs more
            pairs.
        inner_folds: The most inner folds to hold out, each of which costs one more fit. A method
            that learns nothing gets them all.
        across: `camera` or `modality`, to draw only pairs that differ in it, as the test's do.
    """

    relays = True
    supervision = "pairs"
    holds_out = True
    threshold = 0.0
    method: Method
    map: Literal["logistic", "isotonic"] = "logistic"
    inner_folds: PositiveInt = 3
    across: Literal["camera", "modality"] | None = None

    def __post_init__(self) -> None:
        self.needs = self.optional_needs = (self.across,) if self.across else ()

    def fit(self, rows: Rows, training: Training) -> None:
        folds = held_out_scores({"calibrated": self.method}, rows, training, self.across)
        if not (held_out := list(islice(folds, self.inner_folds if self.method.learns else None))):
            raise InputError(f"{NO_INNER_FOLD} Give it more training subjects.")
        scores, mated = (np.concatenate(parts) for parts in zip(*held_out, strict=True))
        self.map_ = fit_map(scores[:, 0], mated, self.map)
        self.method.fit(rows, training)

    def report(self) -> Mapping[str, float | str]:
        return self.method.report()

    def observe(self, rows: Rows, pairs: Array | None) -> None:
        self.method.observe(rows, pairs)

    def embed(self, rows: Rows) -> Any:
        return self.method.embed(rows)

    def score_block(self, probes: Any, gallery: Any) -> Array:
        return mapped(self.method.score_block(probes, gallery), self.map_)

    def score_pairs(self, probes: Any, references: Any) -> Array:
        return mapped(self.method.score_pairs(probes, references), self.map_)
