"""Samples in chunks of a fixed size, which are the units of work and of the cache.

Chunks never depend on the fold, the workers or the memory, so neither does a score's last bit.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, Array, Sample
from biofw.engine.graph.degradation import Degradation
from biofw.numerics.samples import Samples
from biofw.storage.hashing import Key, key

CHUNK = 256


@dataclass(frozen=True, eq=False)
class Embeddings:
    """A file's features for some samples, and what each row is known by, as bytes."""

    samples: Samples
    digests: Array

    def __getitem__(self, selection: Array | slice) -> "Embeddings":
        return Embeddings(self.samples[selection], self.digests[selection])


@dataclass(frozen=True, eq=False)
class Chunk:
    """Up to `CHUNK` samples without their labels, with a key for their content and annotations."""

    samples: Samples
    hashes: Array
    """Each sample's digest, as bytes."""
    key: Key
    supplied: Mapping[Path, "Chunk"] = field(default_factory=dict)
    """The same samples as each file of embeddings has them."""
    blanks: frozenset[int] = frozenset()
    """The rows that fail before any stage, since two of them would be a perfect match."""
    places: Array | None = None
    """Where it is a part of another chunk, its samples' rows in that one."""
    degradation: Degradation | None = None
    """What is done to its samples before any method meets them, if they are probes."""

    @classmethod
    def cut(
        cls,
        samples: Sequence[Sample],
        digests: Sequence[str] | Array,
        embeddings: Mapping[Path, Embeddings] | None = None,
        blanks: Array | None = None,
    ) -> list["Chunk"]:
        """Cut samples into chunks, in their order.

        Args:
            samples: The samples.
            digests: Each one's content digest.
            embeddings: Their rows in each file of embeddings that a method names.
            blanks: A mask of those that are blank, and repeat another.
        """
        samples, hashes, chunks = Samples.of(samples), np.asarray(digests, "S64"), []
        twins = {
            file: cls.cut(own.samples, own.digests) for file, own in (embeddings or {}).items()
        }
        for number, start in enumerate(range(0, len(samples), CHUNK)):
            some, theirs = samples[start : start + CHUNK], hashes[start : start + CHUNK]
            annotations = [some.column(name).tolist() for name in IMAGE_ANNOTATIONS]
            supplied = {file: twins[file][number] for file in twins}
            rows = [] if blanks is None else np.flatnonzero(blanks[start : start + CHUNK]).tolist()
            whole = key(theirs, annotations, *rows)
            chunks.append(cls(some, theirs, whole, supplied, frozenset(rows)))
        return chunks

    @classmethod
    def gathered(cls, chunks: Sequence["Chunk"], positions: Array) -> list["Chunk"]:
        """Return new chunks of only some samples, given by their positions among all chunks.

        They are degraded only if all of those samples are.
        """

        def rows_of(source: Sequence[Chunk]) -> Embeddings:
            places = [(source[position // CHUNK], position % CHUNK) for position in positions]
            samples = Samples.of([chunk.samples[row] for chunk, row in places])
            return Embeddings(samples, np.array([chunk.hashes[row] for chunk, row in places]))

        own, files = rows_of(chunks), chunks[0].supplied
        twins = {file: rows_of([chunk.supplied[file] for chunk in chunks]) for file in files}
        blanks = np.array([each % CHUNK in chunks[each // CHUNK].blanks for each in positions])
        degradations = {chunks[position // CHUNK].degradation for position in positions}
        common = degradations.pop() if len(degradations) == 1 else None
        return [each.degraded(common) for each in cls.cut(own.samples, own.digests, twins, blanks)]

    def degraded(self, degradation: Degradation | None) -> "Chunk":
        """Return the same samples as a degradation leaves them, under a key of their own."""
        if degradation is None:
            return self
        return replace(self, key=key(self.key, degradation.key), degradation=degradation)

    def of_modality(self, name: str | None) -> "Chunk":
        """Return the part that has one modality, which may be empty. With None, the whole."""
        if name is None or (own := self.samples.where("modality", [name])).all():
            return self
        return self._part(np.flatnonzero(own))

    def _part(self, rows: Array) -> "Chunk":
        supplied = {file: twin._part(rows) for file, twin in self.supplied.items()}
        blanks = frozenset(np.flatnonzero(np.isin(rows, list(self.blanks))).tolist())
        own = self.samples[rows], self.hashes[rows], key(self.key, rows)
        return Chunk(*own, supplied, blanks, rows, self.degradation)

    def digest(self, row: int) -> str:
        """Return the content digest of one of its samples."""
        return str(self.hashes[row].decode())
