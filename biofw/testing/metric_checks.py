"""The checks of a metric, on made-up scores of methods whose quality is known."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from biofw.api import (
    Array,
    Block,
    FigureRules,
    Fold,
    Metric,
    NoFigureError,
    Outcome,
    Points,
    Sample,
    Tallying,
    Trials,
)
from biofw.components.lifecycle import loaded
from biofw.components.recipe import Recipe
from biofw.metrics import Groups, Measure, summarise, tally_of_whole
from biofw.numerics.samples import Samples
from biofw.storage.hashing import key
from biofw.testing.attacks import WithAttacks
from biofw.testing.findings import CheckError, NotCheckedError
from biofw.trials.scored import Scored, ScoredArrays
from biofw.trials.scored_folds import ScoredFold, kind_of_fold

SUBJECTS, ENROLLED = 150, 50
"""Each has four samples, of which two are probes. The first few enrol their other two."""
POOR, FAIR, GOOD = 1.0, 3.0, 10.0
"""How many standard deviations lie between a method's mated and non-mated scores."""
FAILED_SHARE = 0.3
GROUPS = {"group": ["even", "odd"]}


class MetricChecks:
    """Tries a metric on a search with strangers or, if it reads those, on located landmarks.

    Args:
        recipe: The metric.
        reads: The trials to make. By default, those that the metric says it reads.
    """

    def __init__(self, recipe: Recipe, reads: str | None = None) -> None:
        self.recipe, self.samples = recipe, _samples()
        positions = np.arange(len(self.samples))
        probes = positions[positions % 4 < 2]
        self.test: Trials = Block(probes, np.setdiff1d(positions[: 4 * ENROLLED], probes))
        if (reads or getattr(recipe.component, "reads", None)) == "landmarks":
            self.test = Points(probes)

    @property
    def checks(self) -> dict[str, Callable[[], None]]:
        """Each check by its name, in the order in which they are made."""
        names = "figure reads direction order failures inputs repeatable tally"
        return {name: getattr(self, f"check_{name}") for name in names.split()}

    def check_figure(self) -> None:
        self.metric: Metric = loaded(self.recipe.build())
        if not isinstance(getattr(self.metric, "lower_is_better", None), bool):
            raise CheckError("Say which way is better: set `lower_is_better` to True or False.")
        for quality in (FAIR, POOR, GOOD):
            measure = self._measure(self._scored(self._scores(quality)))
            if measure.value is None and quality == FAIR:
                with suppress(NotCheckedError):
                    self.check_reads()  # It may have asked for the wrong trials.
                raise NotCheckedError(f"It has no figure on the made-up trials: {measure.reason}.")
            if self.metric.is_rate and not 0 <= (measure.value or 0) <= 1:
                raise CheckError(
                    f"It gives {measure.value}, and a rate is a share from 0 to 1. Give a "
                    "fraction, or set `is_rate = False`."
                )
            summarise([measure]).to_json()  # Its evidence must give an interval, or a doubt.

    def check_reads(self) -> None:
        trials, reads = self._trials_of_each_kind(), self.metric.reads
        if reads not in trials:
            raise CheckError(f"`reads` is {reads!r}. Set it to one of: {', '.join(trials)}.")
        if self._measure(trials.pop(reads)).value is not None:
            return
        for kind, scored in trials.items():
            if self._measure(scored).value is not None:
                raise CheckError(
                    f'It has a figure for {kind} and none for {reads}. Set `reads = "{kind}"`.'
                )
        raise NotCheckedError(f"It needs more than {reads}, so no parameter search can go by it.")

    def check_direction(self) -> None:
        poor, good = (self._value(self._scores(quality)) for quality in (POOR, GOOD))
        if self._measure(replace(self._scored(self._scores(FAIR)), group_names={})).value is None:
            # It compares groups, and so the poor method is the one that fails one of them.
            poor, good = self._value(self._biased_scores()), self._value(self._scores(FAIR))
        if poor is None or good is None or _same(poor, good):
            raise NotCheckedError("It does not tell a good method from a poor one here.")
        if (good < poor) != self.metric.lower_is_better:
            raise CheckError(
                f"A good method gets {good:.4g} and a poor one {poor:.4g}, so a board would rank "
                f"the poor one first. Set `lower_is_better = {good < poor}`, or mend the figure."
            )

    def check_order(self) -> None:
        scores, rng = np.round(self._scores(FAIR)), np.random.default_rng(1)
        expected = self._value(scores)
        for _ in range(3):
            rows = rng.permutation(len(scores))
            shuffled = self._scored(scores).of_probes(rows)
            if len(self.test.enrolled):
                shuffled = shuffled.of_gallery(rng.permutation(len(self.test.enrolled)))
            if not _same(self._measure(shuffled).value, expected):
                raise CheckError(
                    "The same trials in another order give another figure. Treat tied scores "
                    "alike, and do not pick trials by their position."
                )

    def check_failures(self) -> None:
        scores, failed = self._scores(FAIR), self._failed()
        value = self._value(np.where(failed, np.nan, scores))
        as_errors = self._value(np.where(failed, -1000, scores))
        kept = ~failed.reshape(len(failed))
        without = self._measure(self._scored(scores).of_probes(kept)).value
        if value is not None and _same(value, without) and not _same(value, as_errors):
            raise CheckError(
                "Comparisons that failed and score NaN are left out, which rewards a method for "
                "giving up. Count them as matching nothing, or return Measure(None, 'reason')."
            )

    def check_inputs(self) -> None:
        scored = self._scored(self._scores(FAIR))
        before = _shared_arrays(scored)
        self._measure(scored)
        if _shared_arrays(scored) != before:
            raise CheckError(
                "It changes the arrays that it is given, which other metrics read too. Copy them "
                "before sorting or filling them."
            )

    def check_repeatable(self) -> None:
        if self._value(self._scores(FAIR)) != self._value(self._scores(FAIR)):
            raise CheckError("It gives another figure for the same scores. Fix its seed.")

    def check_tally(self) -> None:
        if not self.test.compares:
            raise NotCheckedError("Landmarks are never tallied.")
        tied, subjects, read = np.round(self._scores(FAIR), 1), self.samples.codes("subject"), False
        for scores in (tied, np.where(self._failed(), np.nan, tied)):
            for tallying in (Tallying("searches"), Tallying("pairs")):
                value = self._value(tally_of_whole(scores, self.test, subjects, tallying))
                read |= value is not None
                if value is not None and not _same(value, self._value(scores)):
                    raise CheckError(
                        "It gives another figure for a tally than for the same scores whole. Read "
                        "one view of `scored` for both, and let its NoFigureError pass."
                    )
        if not read:
            raise NotCheckedError("It needs every score, so a tallied result will have no figure.")

    def _trials_of_each_kind(self) -> dict[str, Scored]:
        """Return, for each value of `reads`, trials that have that view and no other."""
        block, points = (MetricChecks(self.recipe, reads) for reads in ("pairs", "landmarks"))
        whole = block._scored(block._scores(FAIR))
        return {
            "pairs": _OnlyPairs(whole),
            "searches": ScoredArrays(searches=whole.searches, threshold=whole.threshold),
            "landmarks": points._scored(points._scores(FAIR)),
            "attacks": WithAttacks(whole, of_detector=False),
        }

    def _scores(self, quality: float) -> Array:
        """Return scores around the threshold 0, or points around the annotated ones."""
        rng = np.random.default_rng(0)
        if not self.test.compares:
            truth = np.stack(list(self.samples.column("landmarks")[self.test.probes]))
            return np.asarray(truth + rng.standard_normal(truth.shape) * 10 / quality)
        probes, references = (self.samples.codes("subject")[side] for side in self.test.sides)
        means = np.where(probes == references, quality / 2, -quality / 2)
        return np.asarray(rng.standard_normal(self.test.shape) + means, np.float32)

    def _biased_scores(self) -> Array:
        """Return fair scores, but with both kinds of error more common within one group."""
        first, second = (self.samples.codes("group")[side] for side in self.test.sides)
        worse = np.where(self.test.mated(self.samples.codes("subject")), -1, 1)
        return np.asarray(self._scores(FAIR) + first * second * worse, np.float32)

    def _failed(self) -> Array:
        """Return a mask of some probes, which broadcasts to the scores."""
        failed = np.random.default_rng(2).random(len(self.test.probes)) < FAILED_SHARE
        return failed[:, None] if self.test.compares else failed[:, None, None]

    def _scored(self, scores: Any) -> ScoredFold:
        outcome = Outcome(Fold(np.empty(0, int), self.test), scores, threshold=0.0)
        rules = FigureRules(fusion=None, eyes=([0], [1]))
        return kind_of_fold(outcome)(self.samples, outcome, rules, group_names=GROUPS)

    def _value(self, scores: Any) -> float | None:
        return self._measure(self._scored(scores)).value

    def _measure(self, scored: Scored) -> Measure:
        if self.metric.reads != "attacks":
            return self._measure_as_it_is(scored)
        kinds = (WithAttacks(scored, detector) for detector in (True, False))
        of_detector, of_verifier = map(self._measure_as_it_is, kinds)
        return of_verifier if of_detector.value is None else of_detector

    def _measure_as_it_is(self, scored: Scored) -> Measure:
        try:
            measure = self.metric.measure(scored)
        except NoFigureError as reason:
            return Measure(None, str(reason))
        if not isinstance(measure, Measure):
            raise CheckError("`measure` must return biofw.metrics.Measure(value).")
        if measure.value is None and not measure.reason:
            raise CheckError("Say why there is no figure, as in Measure(None, 'reason').")
        if measure.value is not None and not math.isfinite(measure.value):
            raise CheckError(
                f"It gives {measure.value}. A comparison that failed scores NaN: count it as an "
                "error, and return Measure(None, 'reason') where there is no figure."
            )
        return measure


class _OnlyPairs(ScoredArrays):
    """A fold's comparisons with their groups, and none of its other views."""

    def __init__(self, whole: ScoredFold) -> None:
        pairs = whole.pairs.scores, whole.pairs.mated, whole.pairs.subjects
        super().__init__(pairs, threshold=whole.threshold)
        self.group_names, self._whole = whole.group_names, whole

    def _groups(self, label: str) -> Groups:
        return self._whole.groups(label)


def _samples() -> Samples:
    points = np.array([[30.0, 40.0], [66.0, 40.0], [48.0, 60.0], [48.0, 76.0]])
    samples = [
        Sample(
            f"{subject}/{image}",
            str(subject),
            camera="ab"[image % 2],
            modality="ab"[image // 2],
            landmarks=points,
            conditions={
                "group": GROUPS["group"][subject % 2],
                "quality": str((3 * subject + image) % 23),
            },
        )
        for subject in range(SUBJECTS)
        for image in range(4)
    ]
    return Samples.of(samples)


def _shared_arrays(scored: ScoredFold) -> str:
    """Return a digest of the arrays that the metrics of one fold have in common."""
    if not scored.test.compares:
        return key(scored.outcome.scores, scored.landmarks.errors).digest
    pairs, searches = scored.pairs, scored.searches
    views = pairs.curve, pairs.subjects, searches.ranking, searches.precision, searches.subjects
    arrays = [
        value
        for view in (*views, searches.open_set)
        for name in view.__dataclass_fields__
        if isinstance(value := getattr(view, name), np.ndarray)
    ]
    return key(scored.outcome.scores, arrays).digest


def _same(first: float | None, second: float | None) -> bool:
    if first is None or second is None:
        return first is second
    return math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-9)
