"""Scores in NumPy's and MATLAB's files. Nothing is unpickled."""

import io
import warnings
import zipfile
from typing import IO

import numpy as np

from biofw.api import Array, InputError
from biofw.data.tables.sources import ZIP, starts_with
from biofw.messages import nearest, some
from biofw.storage import npz
from biofw.storage.npy import read_array, read_header


def kind_of(stream: IO[bytes]) -> str | None:
    """Return npy, npz or mat for a file of arrays, and None for any other."""
    if starts_with(stream, np.lib.format.MAGIC_PREFIX):
        return "npy"
    if starts_with(stream, b"MATLAB ") and b"MAT-file" in stream.read(32):
        return "mat"
    if starts_with(stream, ZIP) and zipfile.is_zipfile(stream):
        try:
            names = zipfile.ZipFile(stream).namelist()
        except npz.DAMAGE:
            return "npz"
        return "npz" if all(name.endswith(".npy") for name in names) else None
    return None


def read_numbers(stream: IO[bytes], name: str, variable: str | None = None) -> Array:
    """Return a file's array of scores as float64.

    Of several arrays, it is the one named `variable`, or else the only one that is a matrix.
    """
    kind = kind_of(stream)
    stream.seek(0)
    try:
        array = _npy(stream) if kind == "npy" else _chosen_array(stream, name, str(kind), variable)
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(
            f"{name} is in MATLAB's format 7.3. Save it with the option -v7."
        ) from error
    except Exception as error:  # SciPy's reader has no one kind of error for a damaged file.
        raise InputError(
            f"{name} is not a whole .{kind} array of numbers ({str(error)[:120]!r}). "
            "Write it again with one call of save."
        ) from error
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "fiu":
        held = array.dtype.name if isinstance(array, np.ndarray) else "a sparse matrix"
        raise InputError(f"{name} holds {held}, and scores are a full array of real numbers.")
    if not array.size:
        raise InputError(f"{name} has no scores.")
    with np.errstate(all="ignore"):
        return array.astype(np.float64, order="C", copy=False)


def _npy(stream: IO[bytes]) -> Array:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    return read_array(stream, size)


def _chosen_array(stream: IO[bytes], name: str, kind: str, variable: str | None) -> Array:
    """Read one array of an .npz or a .mat file, and only the shapes of the others."""
    if kind == "mat":
        import scipy.io

        with warnings.catch_warnings(action="ignore"):
            shapes = {held: shape for held, shape, _ in scipy.io.whosmat(stream)}
            variable = _chosen_name(shapes, name, variable)
            stream.seek(0)
            array: Array = scipy.io.loadmat(stream, variable_names=[variable])[variable]
        return array
    with zipfile.ZipFile(stream) as archive:
        shapes = {held.removesuffix(".npy"): _shape(archive, held) for held in archive.namelist()}
        entry = archive.getinfo(_chosen_name(shapes, name, variable) + ".npy")
        with archive.open(entry) as member:
            return read_array(member, entry.file_size)


def _shape(archive: zipfile.ZipFile, member: str) -> tuple[int, ...]:
    with archive.open(member) as stream:
        try:
            return read_header(stream, archive.getinfo(member).file_size).shape
        except ValueError:  # Such as ids that are Python objects, which are not needed.
            return ()


def _chosen_name(shapes: dict[str, tuple[int, ...]], name: str, variable: str | None) -> str:
    if variable is not None:
        if variable not in shapes:
            raise InputError(f"{name} has no array {variable!r}. {nearest(variable, shapes)}")
        return variable
    matrices = [held for held, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    if len(found := matrices or list(shapes)) != 1:
        raise InputError(
            f"{name} holds {len(found)} arrays that could be the scores: {some(map(repr, found))}. "
            "Choose with --score NAME."
        )
    return found[0]
