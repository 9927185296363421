"""The worst errors and searches as pictures. They show people, so are made only on request."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import PIL.Image

from biofw.api import Dataset, InputError, Sample
from biofw.components.place import Place
from biofw.components.resolving import resolve
from biofw.data.decoders.decoding import content_digest, pixels_of
from biofw.engine.loading import read_dataset
from biofw.reports.ranked_lists import RankedList, worst_searches
from biofw.results.experiment import Experiment
from biofw.results.levels import degradation_in_words
from biofw.results.result import Result
from biofw.settings.protocol_file import read_protocol

SHOWN = 6
HEIGHT = 128


@dataclass(frozen=True)
class Picture:
    """A sample's id and its thumbnail."""

    id: str
    jpeg: bytes


@dataclass(frozen=True)
class Mistake:
    """One of a method's worst errors, as the page shows it."""

    score: float
    pictures: Sequence[Picture]


class Album:
    """An experiment's images, found again on this machine and checked by their content."""

    def __init__(
        self, experiment: Experiment, data: str | os.PathLike[str] | None, protocols: Sequence[str]
    ) -> None:
        if experiment.member_digests:
            raise InputError(
                f"{experiment.name} compares templates, which no one picture shows. Leave out "
                "--pictures."
            )
        files = [file for file in map(read_protocol, protocols) if file.name == experiment.name]
        try:
            recipe = files[0].dataset if files else resolve("dataset", experiment.dataset, Place())
        except InputError as error:
            raise InputError(
                f"cannot find the images of {experiment.name}: {error} "
                "Name its protocol file with --protocol."
            ) from error
        dataset = recipe.build()
        self._samples = self._pictured = _by_id(dataset, data)
        if (pictured := dataset.as_pictures()) is not dataset:
            self._pictured = _by_id(pictured, data)

    def searches(self, result: Result) -> list[tuple[RankedList, list[Picture]]]:
        """Return the worst ranked lists, each with the pictures of its probe and of its places."""
        result.require_every_score("to find the worst searches")
        pictures = partial(self.pictures, result.experiment)
        return [
            (ranked, pictures(ranked.probe, *(each.sample for each in ranked.places)))
            for ranked in worst_searches(result)
        ]

    def worst(self, result: Result) -> dict[str, list[Mistake]]:
        """Return the highest-scoring non-mated pairs, and the lowest-scoring mated ones."""
        result.require_every_score("to find the worst errors")
        found: dict[str, list[Mistake]] = {}
        for title, mated in (("Worst false matches", False), ("Worst false non-matches", True)):
            candidates = sorted(_extremes(result, mated), reverse=not mated)
            first_of_each = {(i, j): score for score, i, j in reversed(candidates)}
            pairs = sorted(first_of_each, key=first_of_each.__getitem__, reverse=not mated)[:SHOWN]
            found[title] = [
                Mistake(first_of_each[pair], self.pictures(result.experiment, *pair))
                for pair in pairs
            ]
        return found

    def pictures(self, experiment: Experiment, *positions: int) -> list[Picture]:
        """Return the thumbnails of the samples at some positions."""
        samples, digests = experiment.samples, experiment.digests
        names = [samples[position].id for position in positions]
        return [
            Picture(name, self._jpeg(name, digests[position] if digests else None))
            for name, position in zip(names, positions, strict=True)
        ]

    def _jpeg(self, name: str, digest: str | None) -> bytes:
        """Return a sample's thumbnail, after checking the `digest` of what was scored."""
        scored, sample = self._samples.get(name), self._pictured.get(name)
        if scored is None or sample is None or (digest and digest != content_digest(scored)):
            raise InputError(f"'{name}' is missing here, or is not the image that was scored.")
        if sample.file is None and sample.pixels is None:
            raise InputError(
                f"the dataset has no picture of '{name}'. Say in it where the images are, as a "
                "manifest's column 'path' does, or leave out --pictures."
            )
        found = digest if digest and sample is scored else content_digest(sample)
        image = PIL.Image.fromarray(pixels_of(sample, found).astype(np.uint8))
        image.thumbnail((2 * HEIGHT, HEIGHT))
        image.save(stream := io.BytesIO(), "JPEG", quality=88)
        return stream.getvalue()


def picture_notes(experiment: Experiment) -> list[str]:
    """Say how the pictures differ from what was scored, if they do."""
    stages = degradation_in_words(experiment)
    return [f"The pictures are clean. Each probe was scored after {stages}."] * bool(stages)


def _by_id(dataset: Dataset, data: str | os.PathLike[str] | None) -> dict[str, Sample]:
    return {sample.id: sample for sample in read_dataset(dataset, data).samples}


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
        rising = values if mated else -values
        last = np.partition(rising, SHOWN)[SHOWN] if len(rising) > SHOWN else np.inf
        few = np.flatnonzero(rising <= last)
        worst = few[np.argsort(rising[few], kind="stable")[:SHOWN]]
        columns = (
            values[worst].tolist(),
            probes[wrong][worst].tolist(),
            others[wrong][worst].tolist(),
        )
        yield from zip(*columns, strict=True)
