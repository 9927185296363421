"""The content hashes of many samples at once."""

import hashlib
from binascii import unhexlify
from collections.abc import Iterator, Sequence

import numpy as np

from biofw.api import Array
from biofw.data.decoders.decoding import content_digest, placeholders
from biofw.numerics.mapped import Mapped, release_maps
from biofw.numerics.samples import Samples
from biofw.storage.npz import pack

PIECE_BYTES = 16e6


def content_digests(samples: Samples) -> list[str]:
    """Return each sample's `content_digest`. Mapped features are hashed a piece at a time."""
    if (mapped := samples.mapped) is None:
        return list(map(content_digest, samples))
    example = mapped[:1].read()[0]
    heading = pack((None, example))[0] + f"{example.dtype.str}{example.shape}"
    after_heading, digests = hashlib.sha256(heading.encode()), []
    for start, piece in in_pieces(mapped):
        for row in piece:
            (whole := after_heading.copy()).update(row)
            digests.append(whole.hexdigest())
        for index in np.flatnonzero(placeholders(piece)).tolist():
            digests[start + index] = content_digest(samples[start + index])
    return digests


def in_pieces(mapped: Mapped) -> Iterator[tuple[int, Array]]:
    """Yield mapped features as flat rows, some at a time, after the number of the first."""
    example = mapped[:1].read()
    step = max(int(PIECE_BYTES // example.nbytes), 1)
    for start in range(0, len(mapped), step):
        yield start, mapped[start : start + step].read().reshape(-1, example.size)
        release_maps()


def content_ranks(digests: Sequence[str] | Array) -> Array:
    """Return (digests,) ranks of hexadecimal SHA-256 digests, with one rank for equal ones."""
    words = np.frombuffer(unhexlify(np.ascontiguousarray(digests, "S64").data), ">u8").reshape(
        -1, 4
    )
    ranks = np.unique(words[:, 0].astype(np.uint64), return_inverse=True)[1]
    # The first word tells nearly all apart, so only the rest need a slower sort.
    if not (alike := np.bincount(ranks)[ranks] > 1).any():
        return ranks
    finer = np.zeros(len(ranks), np.intp)
    finer[alike] = np.unique(words[alike].astype(np.uint64), axis=0, return_inverse=True)[1].ravel()
    return np.unique(ranks * (finer.max(initial=0) + 1) + finer, return_inverse=True)[1]
