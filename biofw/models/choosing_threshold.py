"""Choose a model's threshold: the user's, one for a target FMR, or none with the reason."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from biofw.api import Method
from biofw.components.declarations import scale_follows_test
from biofw.engine.folds.comparing import score_pairs_of
from biofw.engine.folds.fitting import Fitting
from biofw.models.held_out import HeldOut, TooFewSubjectsError, held_out_comparisons
from biofw.models.model import SCALE_FOLLOWS_GALLERY
from biofw.models.operating_point import DEFAULT_FMR, Calibration, calibrated

FALSE_MATCHES = 100
"""A threshold rests on so many false matches, if the training set has pairs enough."""
MOST_PAIRS = 3_000_000
MOST_EXCESS = 3
"""The whole fit may pass the target FMR by this factor on its own training pairs, for chance."""


@dataclass(frozen=True, eq=False)
class ThresholdChoice:
    """A threshold with its evidence, or the reason for none."""

    threshold: float | None = None
    calibration: Calibration | None = None
    held_out: HeldOut | None = None
    """The comparisons that set it, where copies of the method made them."""
    reason: str | None = None

    @classmethod
    def for_target(cls, fitting: Fitting, fmr: float | None) -> "ThresholdChoice":
        """Aim at a false match rate or, with None, at the default or the lowest supported."""
        if scale_follows_test(fitting.task.method.build()):
            return cls(reason=SCALE_FOLLOWS_GALLERY)
        wanted = min(math.ceil(FALSE_MATCHES / min(fmr or 1, DEFAULT_FMR)), MOST_PAIRS)
        try:
            held_out = held_out_comparisons(fitting, wanted)
            threshold, calibration = calibrated(held_out, fmr)
        except TooFewSubjectsError as error:
            return cls(reason=str(error))
        return cls(threshold, calibration, held_out if fitting.task.method.build().learns else None)

    def confirmed(self, fitted: Method, fitting: Fitting) -> "ThresholdChoice":
        """Drop a threshold that suits the copies of a method, and not the whole fit.

        A fit tells its own training subjects apart better than new people. So if even they match
        too often, its scores are on another scale than those of the copies.
        """
        if self.held_out is None or self.calibration is None:
            return self
        strangers = self.held_out.pairs[~self.held_out.mated]
        scores = score_pairs_of(fitted, fitting.training_rows, strangers, np.random.default_rng(0))
        share = np.mean(scores >= self.threshold)
        if share <= MOST_EXCESS * self.calibration.target_fmr:
            return self
        return ThresholdChoice(
            reason="the method's scores shift with the size of its training set, so at the "
            "threshold from held-out subjects its own training pairs would have an FMR of "
            f"{share:.2g}"
        )

    def facts(self) -> dict[str, Any]:
        """Return what a model's file says of it."""
        source = "held-out" if self.held_out else "training" if self.calibration else "user"
        return {
            "threshold": self.threshold,
            "threshold_from": None if self.threshold is None else source,
            "held_out": len(np.unique(self.held_out.pairs)) if self.held_out else 0,
            "calibration": self.calibration,
            "reason": self.reason,
        }
