"""Read every sample once, and decide which ones a fair test cannot use."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import numpy as np

from biofw.api import Listing, Sample
from biofw.engine.digests import content_digests, content_ranks
from biofw.engine.images import UnreadableImageError, content_digest, pixels_of, placeholders
from biofw.engine.keys import key
from biofw.numerics.mapped import release_maps
from biofw.numerics.samples import Samples
from biofw.reports.progress import Bars

BATCH = 500
_KEPT_FIRST = ("gallery", "probe", "train", None)


class Look(NamedTuple):
    """A sample's content and its shape, or why it has neither."""

    digest: str = ""
    shape: tuple[int, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class Survey:
    """`unreadable` and `duplicates` give the reason for each id that is left out."""

    listing: Listing
    shapes: Mapping[str, tuple[int, ...]]
    unreadable: Mapping[str, str]
    duplicates: Mapping[str, str]
    placeholders: list[str]

    @property
    def excluded(self) -> dict[str, str]:
        return {**self.unreadable, **self.duplicates}

    @property
    def samples(self) -> Samples:
        return Samples.of(self.listing.samples)

    @property
    def kept(self) -> Samples:
        excluded = self.excluded
        return self.samples[np.array([each not in excluded for each in self.samples.column("id")])]


def survey(
    listing: Listing, may_repeat: Callable[[Sample, Sample], bool], jobs: int | None, bars: Bars
) -> Survey:
    """`may_repeat` tells whether the task allows a copy beside the sample that is kept."""
    samples, shapes, unreadable = Samples.of(listing.samples), {}, {}
    readable, failed = np.arange(len(samples)), list[str]()
    batches = [samples[start : start + BATCH] for start in range(0, len(samples), BATCH)]
    if samples.are_features:
        with bars.waiting("Reading samples"):
            digests, failed = content_digests(samples), _placeholders(batches)
    else:
        workers = joblib.Parallel(
            min(jobs or joblib.cpu_count(), len(batches)), return_as="generator"
        )
        answers = workers(map(joblib.delayed(_looks), batches))
        looks = [
            each for some in bars.track("Reading samples", answers, len(batches)) for each in some
        ]
        for name, look in zip(samples.column("id"), looks, strict=True):
            if look.problem:
                unreadable[name] = look.problem
            else:
                shapes[name] = look.shape
        readable = np.flatnonzero([not look.problem for look in looks])
        digests = [looks[at].digest for at in readable]
    alike, duplicates = defaultdict(list), {}
    content = content_ranks(digests)
    for at in np.flatnonzero(np.bincount(content)[content] > 1):
        alike[content[at]].append(samples[int(readable[at])])
    for group in alike.values():
        duplicates.update(_left_out(group, may_repeat))
    return Survey(listing, shapes, unreadable, duplicates, failed)


def _placeholders(batches: Sequence[Samples]) -> list[str]:
    found = []
    for batch in batches:
        features = batch.mapped.read() if batch.mapped else np.stack(list(batch.column("features")))
        found += batch.column("id")[placeholders(features)].tolist()
    release_maps()
    return found


def _looks(samples: Sequence[Sample]) -> list[Look]:
    return list(map(_look, samples))


def _look(sample: Sample) -> Look:
    try:
        digest = content_digest(sample)
        pixels = pixels_of(sample, digest)
    except UnreadableImageError as error:
        return Look(problem=error.why)
    return Look(key(pixels).digest, pixels.shape)


def _left_out(
    copies: Sequence[Sample], may_repeat: Callable[[Sample, Sample], bool]
) -> dict[str, str]:
    """Keep one copy, or none if they disagree on the subject, since either may be wrong."""
    first, *others = sorted(copies, key=lambda sample: _KEPT_FIRST.index(sample.role))
    if rival := next((each for each in others if each.subject != first.subject), None):
        return {
            each.id: f"the same as {(rival if each.subject == first.subject else first).id}, "
            "which has another subject"
            for each in copies
        }
    roles, reasons = {first.role}, {}
    for each in others:
        if each.role in roles or not may_repeat(first, each):
            reasons[each.id] = f"the same as {first.id}"
        else:
            roles.add(each.role)
    return reasons
