"""The worst errors as pictures. They show people, so they are made only on request."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import PIL.Image

from biofw.api import InputError, Sample
from biofw.components.place import Place
from biofw.components.resolving import resolve
from biofw.data.decoding import content_digest, pixels_of
from biofw.engine.loading import read_dataset
from biofw.results.experiment import Experiment
from biofw.results.result import Result
from biofw.settings.protocol_file import read_protocol

SHOWN = 6
HEIGHT = 128


@dataclass(frozen=True)
class Mistake:
    """One of a method's worst errors, as the page shows it."""

    score: float
    ids: tuple[str, str]
    pictures: tuple[bytes, bytes]


class Album:
    """An experiment's images, found again on this machine and checked by their content."""

    def __init__(
        self, experiment: Experiment, data: str | os.PathLike[str] | None, protocols: Sequence[str]
    ) -> None:
        if experiment.member_digests:
            raise InputError(f"{experiment.name} compares templates, which no one picture shows.")
        files = [file for file in map(read_protocol, protocols) if file.name == experiment.name]
        try:
            recipe = files[0].dataset if files else resolve("dataset", experiment.dataset, Place())
        except InputError as error:
            raise InputError(
                f"cannot find the images of {experiment.name}: {error} "
                "Name its protocol file with --protocol."
            ) from error
        self._samples = {sample.id: sample for sample in read_dataset(recipe.build(), data).samples}

    def worst(self, result: Result) -> dict[str, list[Mistake]]:
        """Return the highest-scoring non-mated pairs, and the lowest-scoring mated ones."""
        result.require_every_score("to find the worst errors")
        samples = result.experiment.samples
        digests: Sequence[str | None] = result.experiment.digests or ()
        digests = digests or [None] * len(samples)
        found: dict[str, list[Mistake]] = {}
        for title, mated in (("Worst false matches", False), ("Worst false non-matches", True)):
            candidates = sorted(_extremes(result, mated), reverse=not mated)
            first_of_each = {(i, j): score for score, i, j in reversed(candidates)}
            pairs = sorted(first_of_each, key=first_of_each.__getitem__, reverse=not mated)[:SHOWN]
            found[title] = [
                Mistake(
                    first_of_each[i, j],
                    (samples[i].id, samples[j].id),
                    (self._picture(samples[i], digests[i]), self._picture(samples[j], digests[j])),
                )
                for i, j in pairs
            ]
        return found

    def _picture(self, stored: Sample, digest: str | None) -> bytes:
        sample = self._samples.get(stored.id)
        if sample is None or digest not in (None, found := content_digest(sample)):
            raise InputError(f"'{stored.id}' is missing here, or is not the image that was scored.")
        if sample.features is not None:
            raise InputError("these samples are features, so there are no pictures to show.")
        image = PIL.Image.fromarray(pixels_of(sample, found).astype(np.uint8))
        image.thumbnail((2 * HEIGHT, HEIGHT))
        image.save(stream := io.BytesIO(), "JPEG", quality=88)
        return stream.getvalue()


def _extremes(result: Result, mated: bool) -> Iterator[tuple[float, int, int]]:
    """Yield each fold's worst scores of one kind, but none that its threshold decides rightly."""
    subjects = result.experiment.samples.codes("subject")
    for outcome in result.outcomes:
        test, scores = outcome.fold.test, outcome.scores
        if not test.compares:
            continue
        probes, others = np.broadcast_arrays(*test.sides)
        wrong = (test.mated(subjects) == mated) & ~np.isnan(scores)
        wrong &= test.counted(result.experiment.samples)
        if outcome.threshold is not None:
            wrong &= (scores >= np.float64(outcome.threshold)) != mated
        values = scores[wrong]
        worst = np.argsort(values if mated else -values, kind="stable")[:SHOWN]
        columns = (
            values[worst].tolist(),
            probes[wrong][worst].tolist(),
            others[wrong][worst].tolist(),
        )
        yield from zip(*columns, strict=True)
