"""The equal error rate as FVC defines it (Maio and others 2002, on FVC2000)."""

from dataclasses import dataclass

from biofw.api import Metric
from biofw.metrics import Measure
from biofw.trials import Scored


@dataclass
class FvcEer(Metric):
    """The mean of the FMR and the FNMR at a threshold next to where they cross.

    Of the two such thresholds, it takes the one with the lower mean. 'eer' interpolates between
    them, so the two differ most where scores are few or tied.
    """

    lower_is_better = True

    def measure(self, scored: Scored) -> Measure:
        curve = scored.pairs.curve
        lax, strict = map(curve.point, curve.crossing()[:2])
        points = [lax] if lax.fmr == lax.fnmr else [lax, strict]
        return Measure(min(point.fmr + point.fnmr for point in points) / 2)
