"""Samples held column by column, so that a million of them need no million objects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import repeat
from operator import attrgetter
from typing import Any, overload

import numpy as np

from biofw.api import Array, Form, Sample
from biofw.numerics.mapped import Mapped
from biofw.numerics.spelling import check_selection

OWN_LABELS = ("subject", "camera", "modality", "role")
_FIELDS = [each.name for each in fields(Sample)]
_PIECE = 4096
_ABSENT = dict.fromkeys(_FIELDS) | {"distractor": False}


@dataclass(frozen=True, eq=False, repr=False)
class Samples(Sequence[Sample]):
    """A sequence of samples that an array or a slice can index too.

    A column is an array of objects, with None for a sample that has no value.
    """

    columns: Mapping[str, Any]
    """By the names of `Sample`'s fields. `features` may be `Mapped`."""
    conditions: Mapping[str, Array] = field(default_factory=dict)
    originals: Array | None = None
    _coded: dict[str, tuple[list[str], Array]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Samples":
        if isinstance(samples, Samples):
            return samples
        columns = {name: objects(map(attrgetter(name), samples)) for name in _FIELDS}
        theirs = columns.pop("conditions")
        if not columns["distractor"].any():
            del columns["distractor"]
        names = dict.fromkeys(name for each in theirs for name in each)
        conditions = {name: objects(each.get(name) for each in theirs) for name in names}
        kept = {name: each for name, each in columns.items() if name == "id" or _has_any(each)}
        return cls(kept, conditions, objects(samples))

    def __len__(self) -> int:
        return len(self.columns["id"])

    @overload
    def __getitem__(self, selection: int) -> Sample: ...

    @overload
    def __getitem__(self, selection: slice | Array) -> "Samples": ...

    def __getitem__(self, selection: Any) -> Any:
        if not isinstance(selection, slice) and np.ndim(selection) == 0:
            if self.originals is not None:
                return self.originals[selection]
            return next(iter(self[np.array([selection])]))
        return Samples(
            {name: column[selection] for name, column in self.columns.items()},
            {name: column[selection] for name, column in self.conditions.items()},
            None if self.originals is None else self.originals[selection],
        )

    def __iter__(self) -> Iterator[Sample]:
        if self.originals is not None:
            yield from self.originals
            return
        for start in range(0, len(self), _PIECE):
            piece = self[start : start + _PIECE]
            columns: dict[str, Iterable[Any]] = dict(piece.columns)
            if mapped := piece.mapped:
                columns["features"] = mapped.read()
            columns["conditions"] = (
                {name: each[at] for name, each in piece.conditions.items() if each[at] is not None}
                for at in range(len(piece))
            )
            yield from map(Sample, *(columns.get(name, repeat(_ABSENT[name])) for name in _FIELDS))

    @property
    def mapped(self) -> Mapped | None:
        """The features, where they are rows of one file."""
        features = self.columns.get("features")
        return features if isinstance(features, Mapped) else None

    @property
    def form(self) -> Form:
        """Whether the samples are given as images, or as features that were computed elsewhere."""
        return "features" if "features" in self.columns else "images"

    @property
    def distractors(self) -> Array:
        """Whether each sample is a distractor."""
        return np.asarray(self.columns.get("distractor", np.zeros(len(self))), bool)

    @property
    def label_names(self) -> list[str]:
        """The names of the labels that any sample has."""
        names = dict.fromkeys([*self.conditions, *OWN_LABELS])
        return [name for name in names if _has_any(self.label(name))]

    def column(self, name: str) -> Array:
        """Return one field of every sample, other than its conditions and mapped features."""
        return self.columns[name] if name in self.columns else np.full(len(self), None)

    def having(self, name: str) -> Array:
        """Return whether each sample has a value in a field."""
        if name not in self.columns or (name == "features" and self.mapped):
            return np.full(len(self), name in self.columns)
        return np.array([value is not None for value in self.columns[name].tolist()], bool)

    def label(self, name: str) -> Array:
        """Return what `Sample.labels` has under a name, for every sample."""
        own = self.columns.get(name) if name in OWN_LABELS else None
        if (condition := self.conditions.get(name)) is None:
            return np.full(len(self), None) if own is None else own
        return condition if own is None else np.where(self.having(name), own, condition)

    def coded(self, name: str) -> tuple[list[str], Array]:
        """Return a label's values in order, and each sample's place among them. None is ''."""
        if name not in self.columns and name not in self.conditions:
            return [""], np.zeros(len(self), np.intp)
        if name not in self._coded:
            texts = [value or "" for value in self.label(name).tolist()]
            values = sorted(dict.fromkeys(texts))
            places = dict(zip(values, range(len(values)), strict=True))
            codes = np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))
            codes.flags.writeable = False
            self._coded[name] = values, codes
        return self._coded[name]

    def codes(self, name: str) -> Array:
        """Return integers that are equal, and ordered, as a label's values are."""
        return self.coded(name)[1]

    def where(self, name: str, values: Iterable[str]) -> Array:
        """Return whether each sample has one of some values of a label.

        Raises:
            InputError: If that would pass over a condition that is only spelled otherwise.
        """
        wanted, theirs = set(values), self.label(name).tolist()
        if name not in OWN_LABELS:
            check_selection(name, wanted, theirs)
        return np.fromiter(map(wanted.__contains__, theirs), bool)

    def unlabelled(self) -> "Samples":
        """Return these samples with no id, subject, role or condition."""
        hidden = ("id", "subject", "role", "distractor")
        blank = np.full(len(self), "", object)
        kept = {name: column for name, column in self.columns.items() if name not in hidden}
        return Samples({"id": blank, "subject": blank, **kept})


def objects(values: Iterable[Any]) -> Array:
    """Return a column: one object for each value, even if the values are arrays."""
    return np.fromiter(values, object)


def _has_any(column: Array) -> bool:
    return any(value is not None for value in column.tolist())
