"""The data, folds and rules that several methods' results have in common."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, TRIAL_KINDS, Array, Fold, Rule
from biofw.data.digests import content_ranks
from biofw.data.findings import DataFinding
from biofw.data.ids import plain_ids, stems
from biofw.messages import counted, listed
from biofw.numerics.samples import OWN_LABELS, Samples, objects
from biofw.results.fingerprint import BY_IDS, Canonical, packed, stacked_annotation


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
    subjects_are_inferred: bool = False
    """As in `Listing`. It is not stored."""
    protocol_files: Mapping[str, Array] = field(default_factory=dict)
    """The bytes of the files that the protocol's parameters name."""
    rules: Mapping[str, Any] = field(default_factory=dict)
    """What `rules_of` gives for the protocol."""
    decoded: Sequence[str] | None = None
    """The digests of the pictures once decoded, where the samples are files that were read."""
    as_cut: Sequence[Fold] | None = None
    """The folds as the protocol cut them, if repeated samples have since been taken out."""
    places: Callable[[str], str | None] | None = None
    """As in `Listing`. It is not stored."""
    member_digests: Sequence[str] | None = None
    """Where its samples are templates, a digest of the ids and the media of each one's members."""
    blanks: Array | None = None
    """What `repeated_blanks` gave. Those samples fail in every method. It is not stored."""

    @property
    def compared(self) -> "Experiment":
        """The experiment whose samples are the sides of the trials, as a result has it.

        That is this one, unless its samples are the members of templates.
        """
        return self

    @property
    def companions(self) -> Array:
        """(samples,) integers that are equal for samples that are best read together."""
        return np.zeros(len(self.samples), np.int8)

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

    @property
    def fingerprint(self) -> str:
        """A digest of its trials, its training sets and its rules.

        It knows the samples by their content or, if they were not read, by their ids.
        """
        return (self.by_pixels or self.by_bytes or self.by_ids).digest

    @property
    def fingerprints(self) -> list[str]:
        """Its `fingerprint`, and those by which it meets results that know less of the samples."""
        return [each.digest for each in (self.by_pixels, self.by_bytes, self.by_ids) if each]

    @cached_property
    def by_pixels(self) -> Canonical | None:
        """It with each sample known by its decoded picture."""
        return self._canonical(self.decoded, self.rules) if self.decoded else None

    @cached_property
    def by_bytes(self) -> Canonical | None:
        """It with each sample known by its content as stored."""
        return self._canonical(self.digests, self.rules) if self.digests else None

    @cached_property
    def by_ids(self) -> Canonical:
        """It with each sample known by its id, within a protocol file of its name."""
        rules = {**self.rules, "name": self.name}
        return self._canonical(self._plain_ids, rules).with_members(self.member_digests)

    def answers_to(self, stated: Sequence[str]) -> bool:
        """Tell whether it has a fingerprint that begins as stated: of content, if both have one."""
        own = self.fingerprints
        if self.digests and not all(each.startswith(BY_IDS) for each in stated):
            own = own[:-1]  # Its ids do not vouch for its content.
        return any(each.startswith(tuple(stated)) for each in own)

    def positions_in(self, other: "Experiment") -> Array | None:
        """Return where its samples are in another experiment, if the two are one benchmark."""
        for mine, theirs in self._beside(other) if len(self.samples) == len(other.samples) else ():
            if mine.digest == theirs.digest:
                return mine.positions_in(theirs)
        return None

    def _beside(self, other: "Experiment") -> Iterator[tuple[Canonical, Canonical]]:
        """Yield it and another under each identity by which their samples may correspond."""
        if not (self.digests and other.digests):
            yield self.by_ids, other.by_ids
            return
        if self.by_pixels and other.by_pixels:
            yield self.by_pixels, other.by_pixels
        if self.by_bytes and other.by_bytes:
            yield self.by_bytes, other.by_bytes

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
        if len(self.folds) == 1:
            return True
        trials = [np.unique(packed(fold.test.decisions, len(self.samples))) for fold in self.folds]
        return len(np.unique(np.concatenate(trials))) == sum(map(len, trials))

    def unlike(self, other: "Experiment") -> str:
        """Say what sets two experiments apart, to follow the words "they differ in"."""
        found = [
            f"{name.replace('_', ' ')} ({_shown(self.rules.get(name))} and {_shown(theirs)})"
            for name in {**self.rules, **other.rules}
            if self.rules.get(name) != (theirs := other.rules.get(name)) and name != "labels"
        ]
        for mine, theirs in [*self._beside(other), (self.by_ids, other.by_ids)]:
            if mine.parts["samples"] == theirs.parts["samples"]:
                names = {**mine.parts, **theirs.parts}
                found += [name for name in names if mine.parts.get(name) != theirs.parts.get(name)]
                return listed(found + (self._unlike_by_ids(other) if mine is self.by_ids else []))
        sizes = f"{len(self.samples):,} and {len(other.samples):,}"
        example = min(set(self._plain_ids) ^ set(other._plain_ids))
        return listed([*found, f"samples ({sizes}, and only one has '{example}')"])

    def _unlike_by_ids(self, other: "Experiment") -> list[str]:
        """Name what keeps samples with the same ids from corresponding."""
        if not (self.digests and other.digests):
            return [f"protocol file ('{self.name}' and '{other.name}')"] * (self.name != other.name)
        both = (self.decoded, other.decoded) if self.decoded and other.decoded else None
        mine, theirs = map(np.array, both or (self.digests, other.digests))
        changed = np.flatnonzero(mine != theirs[self.by_ids.positions_in(other.by_ids)])
        example = self.samples.column("id")[changed[0]]
        return [f"content ({counted(len(changed), 'sample')}, such as '{example}')"]

    @property
    def names(self) -> dict[str, Any]:
        """What it calls itself and its samples, and what a reader should know of them."""
        names = {"name": self.name, "dataset": self.dataset, "synthetic": self.synthetic}
        if self.train_on is not None:
            names["train_on"] = self.train_on
        if self.findings:
            names["findings"] = {name: asdict(finding) for name, finding in self.findings.items()}
        return {**names, "ids": self.samples.column("id").tolist()}

    def stored(self) -> dict[str, Any]:
        """Return it as arrays and JSON values, for a result folder."""
        samples = self.samples
        conditions = {
            name: samples.conditions[name].tolist() for name in sorted(samples.conditions)
        }
        return {
            **self.names,
            "protocol": self.protocol,
            **({"protocol_files": dict(self.protocol_files)} if self.protocol_files else {}),
            "rules": dict(self.rules),
            "digests": self.digests and list(self.digests),
            "decoded": self.decoded and list(self.decoded),
            **({"member_digests": list(self.member_digests)} if self.member_digests else {}),
            **{label: samples.column(label).tolist() for label in OWN_LABELS},
            **{name: stacked_annotation(samples.column(name)) for name in IMAGE_ANNOTATIONS},
            "conditions": {
                name: values for name, values in conditions.items() if set(values) != {None}
            },
            "folds": list(map(_stored_fold, self.folds)),
            "as_cut": self.as_cut and list(map(_stored_fold, self.as_cut)),
        }

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> "Experiment":
        """Undo `stored`. The samples have their labels, and no pixels."""
        count = len(stored["ids"])
        kinds = "digests", "decoded", "member_digests"
        digests: dict[str, Any] = {name: stored.get(name) for name in kinds}
        given = [texts for texts in digests.values() if texts is not None]
        for texts in (stored["ids"], *given, [stored["name"]] * count):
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
        names["as_cut"] = stored.get("as_cut") and list(map(_restored_fold, stored["as_cut"]))
        folds, rules = list(map(_restored_fold, stored["folds"])), dict(stored.get("rules", {}))
        return cls(**names, **digests, samples=samples, folds=folds, rules=rules)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle it without `places`, which is a reader's function, and what it has worked out."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"places": None}

    def _canonical(self, identities: Sequence[str], rules: Mapping[str, Any]) -> Canonical:
        return Canonical.of(self.samples, identities, self.as_cut or self.folds, rules)

    @cached_property
    def _plain_ids(self) -> list[str]:
        """The ids without their extensions, unless that would make two alike."""
        ids = plain_ids(self.samples.column("id").tolist())
        return bare if len(set(bare := stems(ids))) == len(ids) else ids


def _stored_fold(fold: Fold) -> dict[str, Any]:
    fold = fold.renumbered(_portable)
    return {
        "train": fold.train,
        "kind": type(fold.test).__name__,
        "test": fold.test.stored(),
        "pairs": fold.train_pairs,
        "groups": None if fold.groups is None else _portable(fold.groups),
    }


def _restored_fold(stored: Mapping[str, Any]) -> Fold:
    test = TRIAL_KINDS[stored["kind"]](**stored["test"])
    return Fold(stored["train"], test, stored["pairs"], stored["groups"])


def _portable(positions: Array) -> Array:
    return positions.astype("<i4", copy=False)


def _shown(rule: Any) -> str:
    return json.dumps(rule, ensure_ascii=False).replace('"', "") if rule else "none"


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
