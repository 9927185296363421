"""Samples in chunks of a fixed size, which are the units of work and of the cache.

Chunks never depend on the fold, the workers or the memory, so neither does a score's last bit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biofw.api import IMAGE_ANNOTATIONS, Array, Sample
from biofw.numerics.samples import Samples
from biofw.storage.hashing import Key, key

CHUNK = 256


@dataclass(frozen=True, eq=False)
class Chunk:
    """Up to `CHUNK` samples without their labels, with a key for their content and annotations."""

    samples: Samples
    hashes: Array
    """Each sample's digest, as bytes."""
    key: Key

    @classmethod
    def cut(cls, samples: Sequence[Sample], digests: Sequence[str] | Array) -> list["Chunk"]:
        """Cut samples into chunks, in their order. `digests` has each one's content digest."""
        samples, hashes, chunks = Samples.of(samples), np.asarray(digests, "S64"), []
        for start in range(0, len(samples), CHUNK):
            some, theirs = samples[start : start + CHUNK], hashes[start : start + CHUNK]
            annotations = [some.column(name).tolist() for name in IMAGE_ANNOTATIONS]
            chunks.append(cls(some, theirs, key(theirs, annotations)))
        return chunks

    @classmethod
    def gathered(cls, chunks: Sequence["Chunk"], positions: Array) -> list["Chunk"]:
        """Return new chunks of only some samples, given by their positions among all chunks."""
        places = [(chunks[position // CHUNK], position % CHUNK) for position in positions]
        samples = [chunk.samples[row] for chunk, row in places]
        return cls.cut(samples, [chunk.digest(row) for chunk, row in places])

    def digest(self, row: int) -> str:
        """Return the content digest of one of its samples."""
        return str(self.hashes[row].decode())
