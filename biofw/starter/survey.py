"""Read every sample once, and decide which ones a fair test cannot use."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import numpy as np

from biofw.api import Array, Listing, Sample
from biofw.data.copies import OUTLINE, originals, outline
from biofw.data.decoding import UnreadableImageError, content_digest, pixels_of, placeholders
from biofw.data.digests import content_digests, content_ranks
from biofw.numerics.mapped import release_maps
from biofw.numerics.samples import Samples
from biofw.progress import Bars
from biofw.storage.hashing import key

BATCH = 500
_KEPT_FIRST = ("gallery", "probe", "train", None)


class Look(NamedTuple):
    """A sample's content, shape and outline, or why it has none."""

    digest: str = ""
    shape: tuple[int, ...] = ()
    problem: str = ""
    outline: Array | None = None


class _Copy(NamedTuple):
    """One of a group of copies. Those with the same `content` are identical."""

    sample: Sample
    content: int
    size: int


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
    if samples.form == "features":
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
    groups = content = content_ranks(digests)
    if samples.form == "images" and len(readable):
        with bars.waiting("Looking for copies"):
            outlines = np.array([looks[at].outline for at in readable], OUTLINE)
            groups = originals(outlines, content, lambda at: _pixels(samples[int(readable[at])]))
    alike, duplicates = defaultdict(list), {}
    for at in np.flatnonzero(np.bincount(groups)[groups] > 1):
        sample = samples[int(readable[at])]
        alike[groups[at]].append(_Copy(sample, content[at], math.prod(shapes.get(sample.id, ()))))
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
    return Look(key(pixels).digest, pixels.shape, outline=outline(pixels))


def _pixels(sample: Sample) -> Array:
    return pixels_of(sample, content_digest(sample))


def _left_out(
    copies: Sequence[_Copy], may_repeat: Callable[[Sample, Sample], bool]
) -> dict[str, str]:
    """Keep one copy, or none if they disagree on the subject, since either may be wrong.

    A distractor claims no subject, so it gives way to a copy that has one.
    """
    first, *others = sorted(
        copies, key=lambda c: (c.sample.distractor, _KEPT_FIRST.index(c.sample.role), -c.size)
    )
    subject = first.sample.subject
    rivals = (c for c in others if c.sample.subject != subject and not c.sample.distractor)
    if rival := next(rivals, None):
        return {
            each.sample.id: _likeness(each, rival if each.sample.subject == subject else first)
            + ", which has another subject"
            for each in copies
        }
    roles, reasons = {first.sample.role}, {}
    for each in others:
        sample = each.sample
        if sample.role in roles or sample.distractor or not may_repeat(first.sample, sample):
            reasons[sample.id] = _likeness(each, first)
        else:
            roles.add(sample.role)
    return reasons


def _likeness(copy: _Copy, other: _Copy) -> str:
    how = "the same as" if copy.content == other.content else "a resized or recompressed copy of"
    return f"{how} {other.sample.id}"
