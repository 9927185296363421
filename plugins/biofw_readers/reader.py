"""What the three readers share: where the data is, what to leave out, and embeddings."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from biofw.api import Array, Dataset, InputError, Listing
from biofw.numerics.samples import OWN_LABELS, Samples, objects
from biofw_readers.embeddings import read_embeddings
from biofw_readers.labels import check_spellings, check_subjects, column_name, plain_id, role_of

log = logging.getLogger("biofw")
_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


@dataclass(frozen=True, eq=False)
class Entries:
    """Samples as they were found, in columns. A label is None where a sample has no value."""

    columns: Mapping[str, Array]
    """`id`, and any of `file`, `box` and `landmarks`."""
    labels: Mapping[str, Array]
    rows: Array
    """Each entry's place among all that were found."""
    source: Callable[[int], str]
    """Where such a row was found, for messages."""
    in_file_order: bool = False
    """Whether the user chose that order, so that an .npy can follow it."""

    @classmethod
    def of_files(cls, found: Sequence[tuple[str, Path, Mapping[str, str]]]) -> "Entries":
        """Take each picture's id, file and labels."""
        ids, files, theirs = (objects(each[part] for each in found) for part in range(3))
        names = dict.fromkeys(name for each in theirs for name in each)
        labels = {name: objects(each.get(name) for each in theirs) for name in names}
        return cls({"id": ids, "file": files}, labels, np.arange(len(ids)), ids.__getitem__)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, kept: Array) -> "Entries":
        columns = {name: each[kept] for name, each in self.columns.items()}
        labels = {name: each[kept] for name, each in self.labels.items()}
        return replace(self, columns=columns, labels=labels, rows=self.rows[kept])

    def where(self, at: int) -> str:
        return self.source(self.rows[at])

    def changed(self, name: str, changes: Mapping[str, str]) -> "Entries":
        old = self.labels[name].tolist()
        new = objects(changes.get(value, value) or None for value in old)
        return replace(self, labels={**self.labels, name: new})


@dataclass(kw_only=True)
class Reader(Dataset):
    """A user's own data.

    Args:
        path: Where the data is, relative to the protocol file.
        subfolder: In place of `path`, the data's sub-folder of --data.
        features: Embeddings to use in place of the images: an .npz with 'ids' and 'features' or,
            for a manifest, an .npy with one row for each of its rows.
        pretrained: Whether the embeddings come from a model that learned from other data.
        rename: New values for labels, as in {role: {bounding_box_test: gallery}}.
        only: Keep the samples with these labels, as in {session: [1, 2]}. '' is no value.
        exclude: The ids of samples to leave out.
    """

    path: Path | None = None
    subfolder: str | None = None
    features: Path | None = None
    pretrained: bool = True
    rename: dict[str, dict[str, str]] = field(default_factory=dict)
    only: dict[str, Annotated[list[str], _OneOrMore]] = field(default_factory=dict)
    exclude: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if (self.path is None) == (not self.subfolder):
            raise InputError("say where the data is with one of 'path' and 'subfolder'.")
        self.folder = self.subfolder or None
        self.outside_data = self.features is not None and self.pretrained

    @abstractmethod
    def find(self, place: Path) -> tuple[Entries, Sequence[str]]:
        """Return the entries, and the names of the stray files."""

    def read(self, folder: Path) -> Listing:
        place = self.path or folder
        found, strays = self.find(place)
        if found:
            check_subjects([each or "" for each in found.labels["subject"].tolist()], found.where)
        entries = self._renamed(self._without_excluded(found))
        for name, values in entries.labels.items():
            check_spellings(name, values.tolist(), entries.where)
        entries = self._selected(entries)
        if not entries:
            raise InputError(f"there are no samples in {place}. {self.source}")
        conditions, columns = dict(entries.labels), dict[str, Any](entries.columns)
        columns |= {name: conditions.pop(name) for name in OWN_LABELS if name in conditions}
        if self.features is not None:
            rows = entries.rows if entries.in_file_order else None
            columns.pop("file", None)
            ids = columns["id"].tolist()
            columns["features"] = read_embeddings(self.features, ids, rows, len(found))
        return Listing(Samples(columns, conditions), strays=strays)

    def _without_excluded(self, entries: Entries) -> Entries:
        if not self.exclude:
            return entries
        # A file's own name may have a backslash, so the name as typed comes first.
        known = set(ids := entries.columns["id"].tolist())
        excluded = {name if name in known else plain_id(name) for name in self.exclude}
        if unknown := sorted(excluded - known):
            more = f" and {len(unknown) - 1} more" * (len(unknown) > 1)
            log.warning("'exclude' names '%s'%s, which the data does not have.", unknown[0], more)
        return entries[np.array([name not in excluded for name in ids], bool)]

    def _renamed(self, entries: Entries) -> Entries:
        for name, changes in self.rename.items() if entries else ():
            name = _known_label(name, entries, "rename")
            if name != "role" and not all(changes.values()):
                raise InputError(f"'rename' gives a {name} an empty name.")
            entries = entries.changed(name, changes)
        if "role" not in entries.labels:
            return entries
        roles = entries.labels["role"].tolist()
        typed = filter(None, dict.fromkeys(roles))
        meant = {each: role_of(each, entries.where(roles.index(each))) for each in typed}
        return entries.changed("role", meant)

    def _selected(self, entries: Entries) -> Entries:
        if not self.only or not entries:
            return entries
        kept = np.ones(len(entries), bool)
        for typed, values in self.only.items():
            name, wanted = _known_label(typed, entries, "only"), set(values)
            theirs = [value or "" for value in entries.labels[name].tolist()]
            for value in sorted(wanted.difference(theirs)):
                raise InputError(f"'only' asks for the {name} '{value}', which no sample has.")
            kept &= np.array([value in wanted for value in theirs])
        return entries[kept]


def _known_label(typed: str, entries: Entries, setting: str) -> str:
    known = sorted(name for name, values in entries.labels.items() if any(values.tolist()))
    if (name := column_name(typed)) not in known:
        raise InputError(
            f"'{setting}' names '{typed}', and the samples have only: {', '.join(known)}."
        )
    return name
