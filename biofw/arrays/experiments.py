"""Cut the trials of listed rows with a bundled protocol, just as a run does."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Array, Dataset, InputError, Listing, Protocol
from biofw.arrays.listing import rows_of, without
from biofw.engine.benchmark import Benchmark
from biofw.engine.guards.equal_rows import repeats_in_memory, with_test_checked
from biofw.engine.loading import cut_experiment
from biofw.numerics.samples import Samples
from biofw.results.experiment import Experiment
from biofw.settings.protocol_file import read_protocol


class Arrays(Dataset):
    """Rows that have been listed already."""

    def __init__(self, listing: Any = None) -> None:
        self.listing = listing

    def read(self, folder: Path) -> Listing:
        listing: Listing = self.listing
        return listing


@dataclass(frozen=True, eq=False)
class Cutter:
    """A protocol, by its name and its settings, on data that the user may have named."""

    name: str
    settings: Mapping[str, Any]
    dataset: str | None

    @property
    def protocol(self) -> Protocol:
        """A new instance of it."""
        protocol: Protocol = self._benchmark.protocol.build()
        return protocol

    def experiment(self, listing: Listing, features: Array) -> tuple[Experiment, Array]:
        """Cut the trials, and keep a sample that is given twice from flattering the figures.

        In a list, such pairs are counted as in a run. In a search or among all pairs, a run asks
        the user to remove one of the two, which would end a training loop. Here it is left out.

        Args:
            listing: The samples, and any pairs.
            features: (rows, ...) the features of all rows.

        Returns:
            The experiment, and the (samples,) row of each of its samples.
        """
        experiment = self._cut(listing)
        samples = experiment.samples
        content = repeats_in_memory(features, rows := rows_of(samples), samples.codes("subject"))
        if content is None:
            return experiment, rows
        if listing.pair_splits:
            return with_test_checked(experiment, content, self.protocol), rows
        spare = _spare(samples, content)
        try:
            experiment = self._cut(without(listing, spare, "repeated_rows_left_out"))
        except InputError as error:
            twins = rows[content == content[spare][0]]
            raise InputError(
                f"the rows {twins[0]} and {twins[1]} are equal and of one subject, so they are one "
                "sample given twice. Without such repeats, nothing has a mate. Give each subject "
                "samples that differ."
            ) from error
        return experiment, rows_of(experiment.samples)

    @property
    def _benchmark(self) -> Benchmark:
        return _benchmark(self.dataset or self.name, self.name, tuple(self.settings.items()))

    def _cut(self, listing: Listing) -> Experiment:
        benchmark = self._benchmark
        dataset = replace(benchmark.dataset, parameters={"listing": listing})
        try:
            return cut_experiment(replace(benchmark, dataset=dataset), None)
        except InputError as error:
            if "exclude_same_camera" not in str(error):
                raise
            raise InputError(
                "no probe has a mate from another camera. Leave out 'cameras' to count the mates "
                "from its own."
            ) from error


@lru_cache(maxsize=32)
def _benchmark(board: str, name: str, settings: tuple[tuple[str, Any], ...]) -> Benchmark:
    """Checking the settings takes longer than a small evaluation, so it is done once."""
    protocol = {name: {**dict(settings), "permits": ["outside-data", "transduction"]}}
    return read_protocol({"name": board, "dataset": Arrays(), "protocol": protocol})


def _spare(samples: Samples, content: Array) -> Array:
    """Return a mask of the repeats that would be compared with their own originals."""
    if "role" not in samples.columns:
        firsts = np.unique(content, return_index=True)[1]
        return np.asarray(firsts[content] != np.arange(len(samples)))
    is_probe, cameras = samples.where("role", ["probe"]), samples.codes("camera")
    spare = ~is_probe & np.isin(content, content[is_probe])
    if "camera" in samples.columns:  # No figure compares a probe with its own camera's mates.
        pictures = np.unique(np.c_[content, cameras], axis=0)[:, 0]
        spare &= np.bincount(pictures)[content] > 1
    return spare
