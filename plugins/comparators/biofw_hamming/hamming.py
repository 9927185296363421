"""The fractional Hamming distance of two masked codes, at their best rotation (Daugman 1993, 2004).

    HD = ‖(code A ⊕ code B) ∩ mask A ∩ mask B‖ / ‖mask A ∩ mask B‖

A code is some rows of bits, each of which runs once round a circle.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from biofw.api import Array, Comparator, InputError, Rows
from biofw.numerics.bundle import Bundle
from biofw_hamming import counting
from biofw_hamming.bits import BitOrder, bits_by_angle

AT_ONCE = 1024
"""How many codes are unpacked together, at a byte for each bit."""


@dataclass
class Hamming(Comparator):
    """Minus the least share of the valid bits that differ, over circular shifts of the probe.

    A sample's features are (rows, bits of a row) or, with a mask, (2, rows, bits of a row): the
    code and then its mask. The bits are booleans, zeros and ones, or packed into integers.

    Args:
        angles: The number of angular steps in a row, which runs once round the circle.
        max_shift: How many steps to try in each direction. With 8, that is 17 shifts.
        mask: What a 1 in the mask says of a bit, `valid` or `occluded`. With `none`, there is no
            mask, and all the features are code.
        bits_per_angle: How many neighbouring bits of a row belong to one step.
        bit_order: Where a packed integer has its first bit, which a shift needs to know. For bytes,
            `big` or `little` as in `numpy.packbits`. For wider words, `little`, `big-words`, or
            `big-bytes` if they are a view of bytes that were packed `big`.
        min_valid: The share of a code's bits that must be valid in both samples for a shift to
            count. Where none counts, the comparison fails.
    """

    thread_safe = True
    check_parameters: ClassVar[dict[str, Any]] = {"angles": 32, "max_shift": 2, "mask": "valid"}
    check_input = (2, 4, 32)
    check_bits = True

    angles: PositiveInt
    max_shift: NonNegativeInt
    mask: Literal["valid", "occluded", "none"]
    bits_per_angle: PositiveInt = 1
    bit_order: BitOrder | None = None
    min_valid: Annotated[float, Field(gt=0, le=1)] = 0.2

    def __post_init__(self) -> None:
        if 2 * self.max_shift > self.angles:
            raise InputError(
                f"'max_shift' counts steps in each direction, so with {self.angles} angles it is "
                f"at most {self.angles // 2}."
            )

    def embed(self, rows: Rows) -> Bundle:
        """Return (rows, 1 or 2, angles, bytes) codes with any masks, and their numbers of bits.

        The bits of one angle lie together in whole bytes, so a shift moves bytes and no bits.
        """
        features = rows.features
        if self.mask != "none" and (features.ndim < 3 or features.shape[1] != 2):
            raise InputError(
                f"with a mask, a sample is its code and then its mask, and these have the shape "
                f"{features.shape[1:]}. Join them with numpy.stack([codes, masks], axis=1), or "
                "set 'mask: none'."
            )
        planes = features[:, None] if self.mask == "none" else features
        order = self.bit_order if self.max_shift else "little"  # Without shifts, any will do.
        packed = []
        for start in range(0, max(len(planes), 1), AT_ONCE):
            some = planes[start : start + AT_ONCE]
            bits = bits_by_angle(some, self.angles, self.bits_per_angle, order)
            if self.mask == "occluded":
                bits[:, 1] ^= 1
            packed.append(np.packbits(bits, axis=-1))
        sizes = np.full(len(planes), math.prod(bits.shape[2:]), np.int32)
        return Bundle((np.concatenate(packed), sizes))

    def score_block(self, probes: Bundle, gallery: Bundle) -> Array:
        scores = np.empty((len(probes), len(gallery)))
        if scores.size:
            counting.score_block(*self._arguments(probes, gallery), scores)
        return scores

    def score_pairs(self, probes: Bundle, references: Bundle) -> Array:
        if len(probes) != len(references):
            raise InputError("each probe needs one reference.")
        scores = np.empty(len(probes))
        if scores.size:
            counting.score_pairs(*self._arguments(probes, references), scores)
        return scores

    def _arguments(self, probes: Bundle, others: Bundle) -> tuple[Array, Array, int, int, int]:
        """Return what the functions of `counting` take before their output."""
        (codes, sizes), (other_codes, other_sizes) = probes.parts, others.parts
        if (size := int(sizes[0])) != other_sizes[0]:
            raise InputError(f"a code of {size} bits cannot meet one of {other_sizes[0]}.")
        # Rounding keeps 0.1 of 30 bits at 3.
        least = max(math.ceil(round(self.min_valid * size, 6)), 1)
        rings = np.ascontiguousarray(codes).reshape(*codes.shape[:2], -1)
        return rings, _as_words(other_codes), self.max_shift, size // self.angles, least


def _as_words(codes: Array) -> Array:
    """Return (n, planes, words) uint64, with zeros to fill the last word."""
    flat = codes.reshape(*codes.shape[:2], -1)
    if spare := -flat.shape[2] % 8:
        flat = np.pad(flat, [(0, 0), (0, 0), (0, spare)])
    return np.ascontiguousarray(flat).view(np.uint64)
