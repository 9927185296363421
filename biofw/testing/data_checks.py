"""The checks of datasets, protocols and protocol files."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from biofw.api import Dataset, Fold, InputError, Listing, Outcome, Protocol, Sample
from biofw.components.recipe import Recipe
from biofw.data.decoders.decoding import content_digest, decoded_as
from biofw.engine.cache.folder import run_disk
from biofw.engine.loading import (
    captures_of,
    cut_experiment,
    dataset_folder,
    load_experiment,
    read_dataset,
)
from biofw.engine.stated_fingerprint import check_data
from biofw.evaluation.protocols import ProtocolFolds
from biofw.metrics import tally_of_whole
from biofw.metrics.inference.measure import Measure
from biofw.results.experiment import Experiment
from biofw.settings.protocol_file import read_protocol
from biofw.storage.hashing import key
from biofw.testing.findings import CheckError, NotCheckedError

DECODED = 20
"""How many samples to open, spread over the whole set."""

Folder = str | os.PathLike[str] | None


class DatasetChecks:
    """The checks of a dataset. `TITLES` in `findings` says what each `check_` method asserts."""

    def __init__(self, recipe: Recipe, data: Folder) -> None:
        self.recipe, self.data = recipe, data

    @property
    def checks(self) -> dict[str, Callable[[], None]]:
        """Each check by its name, in the order in which they must be made."""
        return {"listing": self.check_listing, "repeatable": self.check_repeatable}

    def check_listing(self) -> None:
        try:
            dataset_folder(dataset := self.recipe.build(), self.data)
        except InputError as error:
            raise NotCheckedError(str(error)) from error
        self.listing = listing = read_dataset(dataset, self.data)
        for sample in listing.samples:
            _check_labels(sample)
        _check_content(captures_of(listing))
        for split in listing.pair_splits:
            for pairs in map(np.asarray, [*split.train, split.test]):
                well_formed = pairs.shape[1:] == (2,) and pairs.dtype.kind in "iu"
                if not well_formed or ((pairs < 0) | (pairs >= len(listing.samples))).any():
                    raise CheckError(
                        "A pair list is malformed. Make it (pairs, 2) positions among the samples."
                    )

    def check_repeatable(self) -> None:
        if _facts(read_dataset(self.recipe.build(), self.data)) != _facts(self.listing):
            raise CheckError(
                "A second reading gives other samples, or another order. Sort the files, and draw "
                "random numbers from a fixed seed."
            )


class ProtocolFileChecks:
    """The checks of a protocol file that is bundled, or that a package offers by name."""

    def __init__(self, name: str, data: Folder) -> None:
        self.name, self.data = name, data

    @property
    def checks(self) -> dict[str, Callable[[], None]]:
        """Each check by its name, in the order in which they must be made."""
        return {"file": self.check_file, "data": self.check_data}

    def check_file(self) -> None:
        self.file = read_protocol(self.name)
        if self.file.listed:
            self.file.methods([], self.data)

    def check_data(self) -> None:
        try:
            dataset_folder(self.file.dataset.build(), self.data)
        except InputError as error:
            raise NotCheckedError(str(error)) from error
        experiment = cut_experiment(self.file, self.data)
        if self.file.fingerprints:
            with run_disk(lasting=False) as disk:
                check_data(self.file, experiment, self.data, disk, jobs=1)


@dataclass
class _Given(Dataset):
    listing: Any

    def read(self, folder: Path) -> Listing:
        listing: Listing = self.listing
        return listing


class ProtocolChecks:
    """The checks of a protocol, on a listing. `TITLES` in `findings` says what each asserts."""

    def __init__(self, recipe: Recipe, listing: Listing) -> None:
        self.recipe, self.listing = recipe, listing
        self.before = _facts(listing)
        self.copy = replace(listing, samples=list(listing.samples))

    @property
    def checks(self) -> dict[str, Callable[[], None]]:
        """Each check by its name, in the order in which they must be made."""
        names = ("folds", "metrics", "inputs", "repeatable")
        return {name: getattr(self, f"check_{name}") for name in names}

    def check_folds(self) -> None:
        self.experiment, self.changed = self._cut(self.listing), False

    def check_metrics(self) -> None:
        protocol: Protocol = self.recipe.build()
        if not protocol.metrics or isinstance(protocol.metrics, str):
            raise CheckError("`metrics` must list the names of its metrics, the ranking one first.")
        for share in (0, 0.3):
            figures = self._figures(share)
            if missing := [name for name in protocol.metrics if name not in figures]:
                raise CheckError(
                    f"`evaluate` gives no '{missing[0]}', which `metrics` lists. Return a Measure "
                    "under each of those names."
                )
            for name, value in figures.items():
                if value is not None and not math.isfinite(value):
                    where = " where some comparisons failed and score NaN" * bool(share)
                    raise CheckError(
                        f"'{name}' is {value}{where}. Count a failure as an error, and return "
                        "Measure(None, 'reason') where there is no figure."
                    )
            if protocol.tallying and self._figures(share, tallied=True) != figures:
                raise CheckError(
                    "`evaluate` gives other figures for a tally than for the same scores whole. "
                    "Make `tallying` say what it needs, or remove it."
                )

    def check_inputs(self) -> None:
        self.recipe.build().split(self.listing)
        if self.changed or _facts(self.listing) != self.before:
            raise CheckError(
                "It changes the listing or the scores that it is given. Copy them before sorting, "
                "shuffling or filling them."
            )

    def check_repeatable(self) -> None:
        if self._cut(self.copy).fingerprint != self.experiment.fingerprint:
            raise CheckError(
                "A second `split` gives other folds, so no two runs could be compared. Draw from "
                "np.random.RandomState(self.seed), with the seed as a parameter."
            )
        if str(self._figures(0)) != str(self._figures(0)):
            raise CheckError("`evaluate` gives other figures for the same scores. Fix its seed.")

    def _cut(self, listing: Listing) -> Experiment:
        content = {"dataset": _Given(listing), "protocol": self.recipe.build()}
        return load_experiment(read_protocol(content), None)

    def _figures(self, failed_share: float, tallied: bool = False) -> dict[str, float | None]:
        fold, samples = self.experiment.folds[0], self.experiment.samples
        rng = np.random.default_rng(0)
        scores = rng.standard_normal(_shape(fold, samples)).astype(np.float32)
        scores[rng.random(len(scores)) < failed_share] = np.nan
        protocol: Protocol = self.recipe.build()
        decides = fold.train_pairs is not None or protocol.threshold_from_other_folds
        outcome = Outcome(fold, given := scores.copy(), 0.0 if decides else None)
        if tallied and protocol.tallying and len(fold.test.enrolled):
            tally = tally_of_whole(scores, fold.test, samples.codes("subject"), protocol.tallying)
            outcome = replace(outcome, scores=tally)
        figures = self._evaluated(protocol, outcome)
        self.changed |= not np.array_equal(given, scores, equal_nan=True)
        return figures

    def _evaluated(self, protocol: Protocol, outcome: Outcome) -> dict[str, float | None]:
        folds = ProtocolFolds(protocol, self.experiment.samples, [outcome])
        own = folds.own_figures(next(folds.folds())).metrics
        if not all(isinstance(measure, Measure) for measure in own.values()):
            raise CheckError(
                "`evaluate` must return Evaluation({name: biofw.metrics.Measure(value)})."
            )
        return {name: summary.folds[0] for name, summary in folds.evaluate()[0].items()}


def _shape(fold: Fold, samples: Sequence[Sample]) -> tuple[int, ...]:
    if fold.test.compares:
        return fold.test.shape
    points = next((each.landmarks for each in samples if each.landmarks is not None), ())
    return len(fold.test.probes), len(points), 2


def _spread(samples: Sequence[Sample]) -> Sequence[Sample]:
    return samples[:: -(-len(samples) // DECODED)]


def _facts(listing: Listing) -> str:
    samples = [(each.id, each.labels, each.box, each.landmarks) for each in listing.samples]
    pairs = [(list(split.train), split.test) for split in listing.pair_splits]
    return key(samples, pairs, list(map(content_digest, _spread(captures_of(listing))))).digest


def _check_labels(sample: Sample) -> None:
    for name, value in {"id": sample.id, **sample.labels}.items():
        if not isinstance(value, str):
            raise CheckError(f"The {name} of '{sample.id}' is {value!r}. Make it text, with str().")
    if sample.box is not None and np.shape(sample.box) != (4,):
        raise CheckError(f"The box of '{sample.id}' must be an array of x, y, width and height.")
    if sample.landmarks is not None and np.shape(sample.landmarks)[1:] != (2,):
        raise CheckError(f"The landmarks of '{sample.id}' must be an array of shape (points, 2).")


def _check_content(samples: Sequence[Sample]) -> None:
    features = [sample.features for sample in samples if sample.features is not None]
    if len({np.shape(each) for each in features}) > 1:
        raise CheckError("Its samples' features differ in shape. Give all of them one.")
    # A few rows that are not finite stand for samples on which a model failed.
    if features and not any(np.isfinite(each).all() for each in features):
        raise CheckError("Every sample's features are not finite. Check how they are read.")
    for sample in () if features else _spread(samples):
        pixels = decoded_as(None, sample, content_digest(sample))
        if not isinstance(pixels, np.ndarray):
            continue
        if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not np.isfinite(pixels).all():
            raise CheckError(
                f"The pixels of '{sample.id}', of shape {pixels.shape}, must be finite and "
                "(height, width) or (height, width, 3)."
            )
