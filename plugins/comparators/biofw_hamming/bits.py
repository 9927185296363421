"""Read the bits of users' codes, where their shape and the settings leave no doubt."""

import math
from typing import Literal

import numpy as np

from biofw.api import Array, InputError

BitOrder = Literal["big", "little", "big-words", "big-bytes"]
FEW = 16


def bits_by_angle(codes: Array, angles: int, bits_per_angle: int, order: BitOrder | None) -> Array:
    """Unpack codes, and gather the bits that all rows have at each angle.

    The length of the last axis tells packed bits from single ones, since only one of the two can
    fill a row.

    Args:
        codes: (n, planes, ..., a row), where a plane is a code or its mask. Single bits may also
            end in (angles, bits_per_angle).
        angles: The steps in a row.
        bits_per_angle: The neighbouring bits of a row that belong to one step.
        order: That of packed bits.

    Returns:
        A new array of (n, planes, bits) zeros and ones, angle after angle.
    """
    if codes.dtype.kind not in "biu":
        raise InputError(
            f"codes are booleans or integers, and these are {codes.dtype}. Give `features > 0` "
            "if their signs are the bits. Do not let a transform or a NaN turn codes into floats."
        )
    width, shape = angles * bits_per_angle, codes.shape[2:]
    if shape[-1] == width or shape[-2:] == (angles, bits_per_angle):
        bits = _single(codes, width)
    elif codes.dtype != bool and shape[-1] * 8 * codes.itemsize == width:
        bits = _unpacked(codes, order)
    else:
        raise InputError(
            f"a row has {width} bits, by 'angles' ({angles}) and 'bits_per_angle' "
            f"({bits_per_angle}). A code of {codes.dtype} with the shape {shape} does not end in "
            "such a row, packed or not. Correct the settings, or give each code the shape "
            "(rows, bits of a row)."
        )
    rows = math.prod(bits.shape[2:]) // width
    by_row = bits.reshape(*bits.shape[:2], rows, angles, bits_per_angle)
    return by_row.swapaxes(2, 3).copy().reshape(*bits.shape[:2], rows * width)


def _single(codes: Array, width: int) -> Array:
    if codes.dtype != bool and (others := codes[(codes != 0) & (codes != 1)]).size:
        raise InputError(
            f"a row of {width} values must be single bits, and one is {others[0]}. Give booleans, "
            "such as `codes > 0`. If they are packed, give each code the shape (rows, words of a "
            "row)."
        )
    return codes.astype(np.uint8)


def _unpacked(codes: Array, order: BitOrder | None) -> Array:
    # A mask may well be of whole bytes, and so may a code of a few.
    code, top = codes[:, 0], codes[:, 0].max(initial=0)
    if top in (1, 255) and code.size >= FEW and ((code == 0) | (code == top)).all():
        raise InputError(
            f"these codes hold only 0 and {top}, so they are not packed, and a row has "
            f"{codes.shape[-1]} bits. Correct 'angles' or 'bits_per_angle'."
        )
    if codes.itemsize == 1 and order is None:
        raise InputError(
            "packed codes need 'bit_order' to be shifted. It is 'big' for those of "
            "numpy.packbits, or 'little' if a byte's first bit is its lowest."
        )
    if codes.itemsize > 1 and order in (None, "big"):
        raise InputError(
            f"words of {codes.dtype} need a 'bit_order' of 'little' if a word's first bit is its "
            "lowest, 'big-words' if it is its highest, or 'big-bytes' if they are a view of the "
            "bytes of numpy.packbits."
        )
    words = codes.astype(codes.dtype.newbyteorder(">" if order == "big-words" else "<"), "C")
    within_bytes: Literal["big", "little"] = "little" if order == "little" else "big"
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder=within_bytes)
