"""Made-up presentation attacks, for the checks of a metric that reads them."""

from biofw.api import Array
from biofw.metrics import Attacks, ScoredPairs, Subjects
from biofw.metrics.attacks import accepted_if_failed
from biofw.trials import Scored


class WithAttacks(Scored):
    """Takes some comparisons' non-mated scores for attacks too, of two species.

    Args:
        scored: The comparisons.
        of_detector: Whether only the mated ones stand beside the attacks.
    """

    def __init__(self, scored: Scored, of_detector: bool) -> None:
        self._scored, self._of_detector, self.threshold = scored, of_detector, scored.threshold

    def _pairs(self) -> tuple[Array, Array, Subjects]:
        return self._scored.pairs.scores, self._scored.pairs.mated, self._scored.pairs.subjects

    def _attacks(self) -> Attacks:
        others = pairs = self._scored.pairs
        own, subjects = pairs.mated, Subjects.of(pairs.subjects.first[~pairs.mated])
        if self._of_detector:
            others = ScoredPairs(pairs.scores[own], own[own], pairs.mated_subjects)
        scores = accepted_if_failed(pairs.scores[~own])
        return Attacks(scores, subjects, subjects.first % 2, ["a", "b"], others, self._of_detector)
