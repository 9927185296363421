"""A list of pairs as arrays, whatever its layout was, and the checks that it agrees with itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from biofw.api import Array, InputError
from biofw.data.ids import plain_ids
from biofw.data.tables.ids import numbered
from biofw.data.tables.values import Coded
from biofw.storage.long_arrays import by_stretches, stretches


@dataclass(frozen=True, eq=False)
class PairList:
    """The pairs of a file, in its order. `of` makes one from columns of text.

    Attributes:
        name: The file's name, for messages.
        layout: How the file was read, in words.
        ids: Each sample's id once, sorted.
        pairs: (pairs, 2) positions in `ids`. The first of each is the probe.
        mated: (pairs,) booleans, or None if the file has neither labels nor subjects.
        subjects: Each id's subject, if the file names them.
        folds: Each pair's fold, if the file has folds.
        where: Given a pair's number, it names the file and the line.
    """

    name: str
    layout: str
    ids: Sequence[str]
    pairs: Array
    mated: Array | None
    subjects: Coded | None
    folds: Coded | None
    where: Callable[[int], str]

    @classmethod
    def of(
        cls,
        name: str,
        layout: str,
        where: Callable[[int], str],
        sides: Sequence[Coded],
        mated: Array | None = None,
        subjects: Sequence[Coded] = (),
        folds: Coded | None = None,
    ) -> "PairList":
        """Number the samples, and refuse a list that contradicts itself.

        Args:
            name: The file's name.
            layout: How it was read.
            where: Names the place of a pair.
            sides: The ids of the probes, and those of the references.
            mated: (pairs,) booleans, if the file has labels.
            subjects: The subjects of the two sides, if the file has them.
            folds: The folds, if it has them.
        """
        for what, columns in ("an id", sides), ("a subject", subjects), ("the fold", [folds]):
            for column in columns:
                if column and not column.names[0]:  # The names are sorted.
                    place = where(int(column.codes.argmin()))
                    raise InputError(f"{place}: {what} is empty. Fill it in, or delete the row.")
        tables, ids = numbered(name, *(Coded.of(plain_ids(own.names)) for own in sides))
        # Each side lies in one run of memory, as it is read.
        pairs, owners = np.empty((len(sides[0].codes), 2), np.int32, "F"), None
        for side, table, own in zip(pairs.T, tables, sides, strict=True):
            for rows in stretches(len(pairs)):
                side[rows] = table.take(own.codes[rows])
        if subjects:
            owners = _subject_of_each(ids, pairs, *numbered(name, *subjects), where)
            mated = np.equal(*owners.codes[pairs].T) if mated is None else mated
        listed = cls(name, layout, ids, pairs, mated, owners, folds, where)
        listed._check_repeats_agree()
        if owners:
            listed.check_labels(owners, name)
        return listed

    def place_of(self, sample: str) -> str | None:
        """Name the first line that lists an id, or return None if none does."""
        if sample not in self.ids:
            return None
        return self.where(int((self.pairs == self.ids.index(sample)).argmax()) // 2)

    def described(self, row: int) -> str:
        """Quote a pair's two ids, for a message."""
        return " and ".join(repr(self.ids[sample][:120]) for sample in self.pairs[row])

    def check_labels(self, subjects: Coded, source: str) -> None:
        """Refuse a label that contradicts the subjects.

        Args:
            subjects: The subject of each of `ids`.
            source: Where they come from, for the message.
        """
        if self.mated is None:
            return
        wrong = np.flatnonzero(np.equal(*subjects.codes[self.pairs].T) != self.mated)
        for row in wrong[:1]:
            first, second = (repr(subjects.text(sample)[:60]) for sample in self.pairs[row])
            if self.mated[row]:
                fault = f"mated, but {source} gives them the subjects {first} and {second}"
            else:
                fault = f"non-mated, but {source} gives both the subject {first}"
            more = f" In all, {len(wrong):,} pairs contradict the subjects." * (len(wrong) > 1)
            raise InputError(
                f"{self.where(row)}: {self.described(row)} are labelled {fault}. Correct the label "
                f"or the subject.{more}"
            )

    def _check_repeats_agree(self) -> None:
        """Refuse two samples that are listed as mated and as non-mated, in either order."""
        if self.mated is None or not self.mated.any():
            return
        wide = np.int32 if len(self.ids) ** 2 < 2**31 else np.int64

        def coded(first: Array, second: Array) -> Array:
            lower = np.minimum(first, second, dtype=wide)
            return np.asarray(lower * len(self.ids) + np.maximum(first, second))

        others = by_stretches(coded, *self.pairs.T)
        mates = np.sort(others[self.mated])
        others[self.mated] = -1
        others.sort()
        disputed = mates[others.take(np.searchsorted(others, mates), mode="clip") == mates]
        for code in disputed[:1]:
            codes = coded(*self.pairs.T)
            rows = [int(((codes == code) & kind).argmax()) for kind in (self.mated, ~self.mated)]
            kinds = ("mated", "non-mated") if rows[0] > rows[1] else ("non-mated", "mated")
            raise InputError(
                f"{self.where(max(rows))}: {self.described(max(rows))} are {kinds[0]} here, and "
                f"{kinds[1]} in {self.where(min(rows))}. Correct or delete one of the two."
            )


def _subject_of_each(
    ids: Sequence[str],
    pairs: Array,
    sides: Sequence[Array],
    names: list[str],
    where: Callable[[int], str],
) -> Coded:
    """Return each id's subject, given the (pairs,) subjects of each side. It must have only one."""
    given, owners = np.column_stack(sides), np.empty(len(ids), np.int32)
    owners[pairs] = given
    for row, side in np.argwhere(owners[pairs] != given)[:1]:
        sample = pairs[row, side]
        other = int(((pairs == sample) & (given == owners[sample])).argmax()) // 2
        raise InputError(
            f"{where(row)}: {ids[sample][:120]!r} has the subject {names[given[row, side]][:60]!r} "
            f"here, and {names[owners[sample]][:60]!r} in {where(other)}. Correct one, or give "
            "each sample an id of its own."
        )
    return Coded(owners, names)
