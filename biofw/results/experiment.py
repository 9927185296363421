"""The data, folds and rules that several methods' results have in common."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, TRIAL_KINDS, Array, Fold, Rule
from biofw.data.digests import content_ranks
from biofw.data.findings import DataFinding
from biofw.numerics.samples import OWN_LABELS, Samples, objects
from biofw.storage.hashing import key


@dataclass(frozen=True, eq=False)
class Experiment:
    """The samples and folds that several methods are run on.

    `dataset` and `protocol` are as a file writes them. `digests` are of the samples' content, and
    None where that was not read.
    """

    name: str
    dataset: Mapping[str, Any]
    protocol: Mapping[str, Any]
    synthetic: bool
    samples: Samples
    digests: Sequence[str] | None
    folds: Sequence[Fold]
    outside_data: bool = False
    """Whether the samples are a pretrained model's features. Each result's `uses` stores it."""
    train_on: Mapping[str, Any] | None = None
    """The dataset that the training samples come from, if it is not `dataset`."""
    findings: Mapping[str, DataFinding] = field(default_factory=dict)
    """What a reader should know of the data, by the name that it has in each result's counts."""
    pairs_are_listed: bool = False
    """Whether the dataset came with pair lists. It is not stored."""
    protocol_files: Mapping[str, Array] = field(default_factory=dict)
    """The bytes of the files that the protocol's parameters name."""
    as_cut: Sequence[Fold] | None = None
    """The folds as the protocol cut them, if repeated samples have since been taken out."""
    places: Callable[[str], str | None] | None = None
    """As in `Listing`. It is not stored."""

    def cleaned(self, folds: Sequence[Fold]) -> "Experiment":
        """Return this experiment with folds from which repeated samples have been taken out."""
        return replace(self, folds=folds, as_cut=self.as_cut or self.folds)

    def noting(self, findings: Mapping[str, DataFinding]) -> "Experiment":
        """Return this experiment with more findings. Counts of one name add up."""
        merged = dict(self.findings)
        for name, new in findings.items():
            if name in merged:
                merged[name] = replace(merged[name], count=merged[name].count + new.count)
            elif new.count:
                merged[name] = new
        return replace(self, findings=merged)

    def under(self, rule: Rule) -> "Experiment":
        """Return this experiment with a rule for which comparisons of its folds count."""
        return replace(self, folds=[fold.under(rule) for fold in self.folds])

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two experiments whose figures can be compared. No name or path enters it."""
        return key(self._facts).digest

    @cached_property
    def labels(self) -> set[str]:
        """The names of the labels that its samples have."""
        return set(self.samples.label_names)

    @cached_property
    def hashes(self) -> Sequence[str]:
        """The samples' digests or, if they were not read, those of their ids."""
        ids = self.samples.column("id").tolist()
        return self.digests or [hashlib.sha256(os.fsencode(name)).hexdigest() for name in ids]

    @cached_property
    def content(self) -> Array:
        """Integers that are equal, and ordered, as the samples' `hashes` are."""
        return content_ranks(self.hashes)

    @cached_property
    def distinct_trials(self) -> bool:
        """Whether no pair or probe is tested in more than one fold."""
        trials = [np.unique(fold.test.decisions, axis=0) for fold in self.folds]
        return len(np.unique(np.concatenate(trials), axis=0)) == sum(map(len, trials))

    def unlike(self, other: "Experiment") -> str:
        """Name what sets two experiments apart."""
        names = {"protocol": "protocols' settings", "digests": "samples", "folds": "folds"}
        names["protocol_files"] = "protocols' files"
        found = [
            names[name]
            for name in names
            if key(self._facts.get(name)) != key(other._facts.get(name))
        ]
        return " and ".join(found) or "samples' labels"

    @property
    def names(self) -> dict[str, Any]:
        """What is stored beside all that the fingerprint covers."""
        names = {"name": self.name, "dataset": self.dataset, "synthetic": self.synthetic}
        if self.train_on is not None:
            names["train_on"] = self.train_on
        if self.findings:
            names["findings"] = {name: asdict(finding) for name, finding in self.findings.items()}
        return {**names, "ids": self.samples.column("id").tolist()}

    def stored(self) -> dict[str, Any]:
        """Return it as arrays and JSON values, for a result folder."""
        return {**self.names, **self._facts}

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> "Experiment":
        """Undo `stored`. The samples have their labels, and no pixels."""
        count = len(stored["ids"])
        for texts in (stored["ids"], stored["digests"] or stored["ids"], [stored["name"]] * count):
            if not isinstance(texts, list) or len(texts) != count or set(map(type, texts)) != {str}:
                raise ValueError("each sample must have an id and a digest.")
        columns = {"id": objects(stored["ids"])}
        columns |= {label: _labels(stored[label], count) for label in OWN_LABELS}
        columns |= {
            name: _rows(stored[name], count)
            for name in IMAGE_ANNOTATIONS
            if stored[name] is not None
        }
        conditions = {name: _labels(values, count) for name, values in stored["conditions"].items()}
        samples = Samples(columns, conditions)
        folds = [
            Fold(
                fold["train"],
                TRIAL_KINDS[fold["kind"]](**fold["test"]),
                fold["pairs"],
                fold["groups"],
            )
            for fold in stored["folds"]
        ]
        names = {name: stored[name] for name in ("name", "dataset", "protocol", "synthetic")}
        names["train_on"] = stored.get("train_on")
        files = stored.get("protocol_files", {})
        names["protocol_files"] = {
            str(name): content.view(np.uint8) for name, content in files.items()
        }
        findings = stored.get("findings", {})
        names["findings"] = {
            str(name): DataFinding(**finding) for name, finding in findings.items()
        }
        return cls(**names, samples=samples, digests=stored["digests"], folds=folds)

    @cached_property
    def _facts(self) -> dict[str, Any]:
        samples = self.samples
        conditions = {
            name: samples.conditions[name].tolist() for name in sorted(samples.conditions)
        }
        folds = [fold.renumbered(_portable) for fold in self.folds]
        return {
            "protocol": self.protocol,
            **({"protocol_files": dict(self.protocol_files)} if self.protocol_files else {}),
            "digests": self.digests and list(self.digests),
            **{label: samples.column(label).tolist() for label in OWN_LABELS},
            **{array: _column(samples.column(array).tolist()) for array in IMAGE_ANNOTATIONS},
            "conditions": {
                name: values for name, values in conditions.items() if set(values) != {None}
            },
            "folds": [
                {
                    "train": fold.train,
                    "kind": type(fold.test).__name__,
                    "test": fold.test.positions,
                    "pairs": fold.train_pairs,
                    "groups": None if fold.groups is None else _portable(fold.groups),
                }
                for fold in folds
            ],
        }


def _portable(positions: Array) -> Array:
    return positions.astype("<i4")


def _column(arrays: Sequence[Array | None]) -> Array | None:
    """Stack an annotation, with NaN for the samples that lack it."""
    known = next((array for array in arrays if array is not None), None)
    if known is None:
        return None
    absent = np.full(np.shape(known), np.nan)
    return np.array([absent if array is None else array for array in arrays], "<f8")


def _rows(column: Array, count: int) -> Array:
    return objects(
        None if np.isnan(column[index]).all() else column[index] for index in range(count)
    )


def _labels(values: Sequence[str | None], count: int) -> Array:
    """Hold each value once, however many samples have it."""
    distinct = {value: value for value in values}
    if len(values) != count or not set(map(type, distinct)) <= {str, type(None)}:
        raise ValueError("a label must be text, with one value for each sample.")
    return objects(map(distinct.__getitem__, values))
