"""Scores in NumPy's .npy files."""

import io

import numpy as np

from biofw.api import Array, InputError
from biofw.engine import plain
from biofw.numerics.npy import read_array
from biofw.scores.labels import MOST, mated_rows
from biofw.scores.table import ScoreTable


def is_array(stream: io.BufferedReader) -> bool:
    return stream.peek().startswith(np.lib.format.MAGIC_PREFIX)


def score_list(stream: io.BufferedReader, name: str) -> Array:
    array = _numbers(stream, name)
    if array.ndim > 2 or array.size != max(array.shape, default=0):
        raise InputError(
            f"{name} has shape {array.shape}, and --genuine and --impostor each take one "
            "dimension of scores."
        )
    return array.ravel()


def labelled_scores(stream: io.BufferedReader, name: str, mated_label: str | None) -> ScoreTable:
    array = _numbers(stream, name)
    if array.ndim != 2 or array.shape[1] != 2:
        raise InputError(
            f"{name} has shape {array.shape}. Save (n, 2), a label and then a score, or give two "
            "arrays of scores with --genuine and --impostor."
        )
    values, codes = np.unique(array[:, 0], return_inverse=True)
    if len(values) > MOST:
        raise InputError(f"{name}: the first column has {len(values):,} values. Put labels first.")
    names = ["" if np.isnan(value) else format(value, ".17g") for value in values]
    mated = mated_rows(codes, names, mated_label, lambda row: f"{name}, element [{row}, 0]")
    return ScoreTable(array[:, 1].copy(), mated, "npy")


def _numbers(stream: io.BufferedReader, name: str) -> Array:
    try:
        # Only seeking tells the size, which a pipe does not allow.
        source = stream if stream.seekable() else io.BytesIO(stream.read())
        size = source.seek(0, io.SEEK_END)
        source.seek(0)
        array = read_array(source, size)
    except plain.DAMAGE as error:
        raise InputError(
            f"{name} is not a whole .npy array of numbers ({str(error)[:120]!r}). "
            "Write it again with one call of numpy.save."
        ) from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} holds {array.dtype.name}, and scores are real numbers.")
    if not array.size:
        raise InputError(f"{name} has no scores.")
    with np.errstate(all="ignore"):
        return array.astype(np.float64, copy=False)
