"""A fitted method with its threshold, and the comparisons that it makes."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from biofw.api import Annotation, Array, Block, InputError, Method, Pairs, Sample, Trials
from biofw.components.declarations import needs_of
from biofw.data.bit_depth import with_depths
from biofw.data.decoding import UnreadableImageError, content_digest, pixels_of, placeholders
from biofw.engine.execution.threads import one_thread
from biofw.engine.folds.comparing import embed_test, score_test
from biofw.engine.graph.lazy_rows import LazyRows
from biofw.models.decisions import Candidate, Identification, Verification
from biofw.models.gallery import read_gallery
from biofw.models.number_types import as_in_training
from biofw.models.operating_point import Calibration, search_thresholds
from biofw.numerics.samples import Samples

Capture: TypeAlias = str | os.PathLike[str] | Sample
"""An image file, or a sample with its annotations, pixels or features."""
SCALE_FOLLOWS_GALLERY = "the method's scores change their scale with the gallery that is searched"
"""The one reason for having no threshold that more training subjects would not remove."""


class About(BaseModel):
    """What a model file says of its method. `size` is (width, height), if it takes no other."""

    method: str
    protocol: str
    fingerprint: str
    fold: int | Literal["all"]
    seed: int
    samples: int
    held_out: int
    """How many samples were scored for the threshold by copies that had not been fitted on them."""
    failed: int
    threshold: FiniteFloat | None
    threshold_from: Literal["comparator", "training", "held-out", "user"] | None
    calibration: Calibration | None = None
    """Where the threshold is for a target FMR, the evidence for it."""
    reason: str | None = None
    """Why there is no threshold."""
    takes: Literal["images", "features"]
    size: tuple[int, int] | None
    bits: Annotated[int, Field(ge=8, le=16)] | None = 16
    """The depth of its 16-bit training files, if any. Where it is not stored, all have 16."""
    integers: Annotated[str, Field(pattern=r"^(bool|u?int(8|16|32|64))$")] | None = None
    """The dtype of its training features, if they were supplied as integers."""
    synthetic: bool
    uses: dict[str, Any]
    settings: dict[str, Any]
    files: list[str]
    versions: dict[str, str]


@dataclass(frozen=True, eq=False)
class Model:
    """A method that was fitted once. `biofw.train` makes one, and `biofw.load_model` opens one."""

    about: About
    method: Method

    @property
    def needs(self) -> tuple[Annotation, ...]:
        """The annotations that each new sample must come with."""
        return tuple(sorted(needs_of(self.method, essential=True)))

    @property
    def no_threshold(self) -> str:
        """Why a model that has no threshold has none, and what to do."""
        if self.about.reason == SCALE_FOLLOWS_GALLERY:
            return f"{SCALE_FOLLOWS_GALLERY}. Give --threshold for your gallery."
        more = "more subjects" if self.about.fold == "all" else "--fold all or more subjects"
        why = self.about.reason or "the training set had too few pairs"
        return f"{why}. Train with {more}, or give --threshold."

    def verify(
        self, probe: Capture, reference: Capture, threshold: float | None = None
    ) -> Verification:
        """Decide whether two captures show one subject, at the model's threshold or another."""
        threshold = self._threshold(threshold)
        samples = [as_sample(probe), as_sample(reference)]
        scores, failures = self._compared(samples, Pairs(np.array([0]), np.array([1])), 2)
        reason = self.no_threshold if threshold is None else None
        return Verification(_number(scores[0]), threshold, failures, reason)

    def identify(
        self,
        probe: Capture,
        gallery: str | os.PathLike[str] | Sequence[Sample],
        threshold: float | None = None,
    ) -> Identification:
        """Rank a gallery's subjects, each by the best score of its samples.

        A given threshold is used as it is. The model's own rises with the size of the gallery.
        """
        given, threshold = threshold is not None, self._threshold(threshold)
        if isinstance(gallery, str | os.PathLike):
            gallery = read_gallery(Path(gallery))[0]
        if not gallery:
            raise InputError("the gallery is empty.")
        samples = [as_sample(probe), *gallery]
        block = Block(np.array([0]), np.arange(1, len(samples)))
        (scores,), failures = self._compared(samples, block, 1)
        best: dict[str, tuple[float, str]] = {}
        for sample, score in zip(gallery, scores.tolist(), strict=True):
            if score > best.get(sample.subject, (-math.inf,))[0]:
                best[sample.subject] = score, sample.id
        falling = sorted(best.items(), key=lambda item: (-item[1][0], item[0]))
        negated = [-score for _, (score, _) in falling]
        ranks = (np.searchsorted(negated, negated) + 1).tolist()
        candidates = [
            Candidate(rank, subject, score, name)
            for rank, (subject, (score, name)) in zip(ranks, falling, strict=True)
        ]
        unsearched = sorted({sample.subject for sample in gallery} - best.keys())
        found = Identification(candidates, threshold, failures, unsearched)
        if threshold is None:
            return replace(found, reason=self.no_threshold)
        return found if given else self._for_gallery(found, int(np.sum(~np.isnan(scores))))

    def _for_gallery(self, found: Identification, samples: int) -> Identification:
        """Decide a search at the threshold for the samples and subjects that it compared."""
        calibration, subjects = self.about.calibration, len(found.candidates)
        if calibration is None or found.threshold is None or not subjects:
            return found
        limits = search_thresholds(calibration, found.threshold, samples, subjects)
        best = found.candidates[0].score
        if limits.match is not None and best >= limits.match:
            return replace(found, threshold=limits.match, fpir=limits.fpir)
        if best < limits.non_match:
            fpir = limits.fpir if limits.match == limits.non_match else None
            return replace(found, threshold=limits.non_match, fpir=fpir)
        reason = (
            f"{calibration.subjects:,} training subjects are too few to tell whether a stranger "
            f"would score as high among {subjects:,} subjects and {samples:,} samples. Train on "
            "more subjects, search a smaller gallery, or give --threshold."
        )
        return replace(found, threshold=None, reason=reason)

    def _threshold(self, given: float | None) -> float | None:
        return self.about.threshold if given is None else finite_threshold(given)

    def _compared(
        self, samples: Sequence[Sample], test: Trials, essential: int
    ) -> tuple[Array, dict[str, str]]:
        """Return the scores and the failures. Only the first few samples have to be readable."""
        for sample in samples:
            self._check(sample)
        samples = [as_in_training(sample, self.about.integers) for sample in samples]
        if "bits" in self.about.model_fields_set:
            samples = with_depths(Samples.of(samples), self.about.bits)
        failures = {}
        for at, sample in enumerate(samples):
            try:
                reason = self._misfit(sample)
            except UnreadableImageError as error:
                if at < essential:
                    raise
                reason = str(error)
            if reason:
                failures[at] = reason
        scores = np.full(test.shape, np.nan)
        kept = np.array([at for at in range(len(samples)) if at not in failures], int)
        if len(kept) > 1 and min(failures, default=essential) >= essential:
            local = test.renumbered(lambda old: np.searchsorted(kept, old[np.isin(old, kept)]))
            usable = [samples[at] for at in kept]
            scores[..., kept[1:] - 1], failed = scored(self.method, usable, local)
            failures |= {int(kept[at]): reason for at, reason in failed.items()}
        scores += 0  # Minus a distance of zero would be shown as -0.
        return scores, {samples[at].id: failures[at] for at in sorted(failures)}

    def _check(self, sample: Sample) -> None:
        if (sample.features is None) != (self.about.takes == "images"):
            raise InputError(
                f"the model takes images, and '{sample.id}' is features."
                if self.about.takes == "images"
                else "the model was trained on features computed elsewhere, so it cannot take the "
                f"image {sample.id}. In Python, give it Sample(id, subject, features=...)."
            )
        if missing := [name for name in self.needs if getattr(sample, name) is None]:
            raise InputError(
                f"the method '{self.about.method}' needs the {' and the '.join(missing)} of each "
                f"image, and {sample.id} comes without. Give that with --annotations FILE (see "
                "docs/models.md), or train a method that needs none."
            )

    def _misfit(self, sample: Sample) -> str | None:
        if sample.features is not None:
            if not np.isfinite(sample.features).all():
                return "its features are not finite"
            is_zeros = placeholders(np.asarray(sample.features)[None])[0]
            return "its features are all zero" if is_zeros else None
        height, width = pixels_of(sample, content_digest(sample)).shape[:2]
        if self.about.size in (None, (width, height)):
            return None
        return (
            "it is {} × {} pixels, and the model takes only {} × {}. Resize it, or train a method "
            "that starts with an aligner"
        ).format(width, height, *self.about.size)


def scored(
    method: Method, samples: Sequence[Sample], test: Trials
) -> tuple[Array, Mapping[int, str]]:
    """Score samples as a run does, and return why each one failed, by position."""
    rows = LazyRows.in_memory(samples, tuple(sorted(needs_of(method))))
    order = np.arange(len(test.probes))
    with one_thread():
        scores = score_test(method, embed_test(method, rows, test, order), test, order)
    return scores, rows._pipeline.failed


def as_sample(capture: Capture) -> Sample:
    return capture if isinstance(capture, Sample) else Sample(str(capture), "", Path(capture))


def finite_threshold(threshold: float) -> float:
    if not math.isfinite(threshold):
        raise InputError(f"a threshold must be a finite number, not {threshold}.")
    return float(threshold)


def _number(score: float) -> float | None:
    return None if math.isnan(score) else float(score)
