"""Features computed elsewhere, from NumPy's files. Nothing is unpickled."""

import re
import zipfile
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from itertools import compress
from pathlib import Path
from tokenize import TokenError
from typing import IO, Literal

import numpy as np

from biofw.api import Array, InputError
from biofw.data.ids import matched, plain_ids
from biofw.data.train_on import PREFIX
from biofw.numerics.mapped import Mapped, StoredArray, as_supplied, stamp_of
from biofw.numerics.samples import objects
from biofw.storage.npy import read_array, read_header

TRAINED = "trained"
"""An optional array of a file: (rows,) booleans for the samples that the model learned from."""
_SAVE = "numpy.savez(file, ids=numpy.array(ids, dtype=str), features=numpy.stack(features))"
_DAMAGE = (
    ValueError,
    EOFError,
    RuntimeError,
    SyntaxError,
    TypeError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)
_WHOLE_NUMBER = re.compile(r"\A0*([0-9]+)(?:\.0)?\Z")


def read_embeddings(
    file: Path,
    ids: Sequence[str],
    rows: Array | None = None,
    count: int = 0,
    where: Callable[[str], str | None] | None = None,
    of: str = "the manifest",
) -> Array | Mapped:
    """Return a column of some samples' features, which stay in the file unless it is compressed.

    Args:
        file: An .npz with `ids` and `features`, or an .npy of features alone.
        ids: The samples' ids. See `biofw.data.ids.matched` for how they are found.
        rows: For an .npy, the samples' places among the rows of a manifest.
        count: How many rows that manifest has.
        where: Says where an id is listed, for the error if the file lacks it.
        of: What has those rows, for the error if the file has more or fewer.
    """
    names, features = _arrays(file)
    shape, dtype = features.shape, np.dtype(features.dtype)
    if len(shape) < 2 or not all(shape) or dtype.kind not in "biuf":
        raise InputError(
            f"the features in {file} are {dtype} of shape {shape}. "
            "They must be real numbers, with one row per sample."
        )
    if names is not None and len(set(ids)) < len(ids):  # A sample may be in several templates.
        once = list(dict.fromkeys(ids))
        found = dict(zip(once, _joined(once, names, shape[0], file, where), strict=True))
        rows = np.array([found[name] for name in ids])
    elif names is not None:
        rows = _joined(ids, names, shape[0], file, where)
    elif rows is None:
        raise InputError(f"{file} does not say which row is which sample. Save it with {_SAVE}.")
    elif shape[0] != count:
        raise InputError(
            f"{file} has {shape[0]:,} rows, and {of} has {count:,}. "
            "Give one for each, or an .npz with 'ids'."
        )
    if isinstance(features, StoredArray):
        return Mapped(features, rows)
    return objects(map(as_supplied(features).__getitem__, rows))


def first_values(file: Path) -> Array:
    """Return the first megabyte of a file's features, or none: `read_embeddings` names a fault."""
    with suppress(InputError, OSError, KeyError, *_DAMAGE), ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(file.open("rb"))
        size = file.stat().st_size
        if zipfile.is_zipfile(file):
            archive = stack.enter_context(zipfile.ZipFile(stream))
            entry = archive.getinfo("features.npy")
            stream, size = stack.enter_context(archive.open(entry)), entry.file_size
        _, _, dtype, length = read_header(stream, size)
        stream.seek(length)
        return np.frombuffer(stream.read(2**20), dtype)
    return np.empty(0)


def trained_on_any(file: Path, ids: Sequence[str], tested: Array) -> list[str]:
    """Return the tested samples that a file says its features were learned from.

    Args:
        file: One that `read_embeddings` has read.
        ids: The ids that it was given.
        tested: (ids,) booleans.
    """
    if not zipfile.is_zipfile(file):
        return []
    with zipfile.ZipFile(file) as archive:
        if f"{TRAINED}.npy" not in archive.namelist():
            return []
        names, wrong = _ids(archive, file), f"'{TRAINED}' in {file} must be a boolean for each id."
        try:
            trained = _member(archive, f"{TRAINED}.npy")
        except _DAMAGE as error:
            raise InputError(wrong) from error
    if trained.dtype != bool or trained.shape != (len(names),):
        raise InputError(wrong)
    return list(compress(ids, tested & trained[_joined(ids, names, len(names), file, None)]))


def _arrays(file: Path) -> tuple[Array | None, Array | StoredArray]:
    try:
        with file.open("rb") as stream:
            if stream.read(2) != b"PK":
                return None, _stored(file, stream, 0, file.stat().st_size)
            with zipfile.ZipFile(stream) as archive:
                held = [name.removesuffix(".npy") for name in archive.namelist()]
                if {"ids.npy", "features.npy"} <= set(archive.namelist()):
                    return _ids(archive, file), _features(archive, stream, file)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{file} is not a whole .npy or .npz file of plain arrays, and biofw never loads "
            f"Python objects. Save it with {_SAVE}."
        ) from error
    raise InputError(
        f"{file} must hold 'ids' and 'features', and has: {', '.join(held[:12])}. "
        f"Save it with {_SAVE}."
    )


def _ids(archive: zipfile.ZipFile, file: Path) -> Array:
    """Read the ids. Whole numbers may have become floats, as in a pandas column that had gaps."""
    try:
        ids = _member(archive, "ids.npy")
    except ValueError as error:
        if "Python objects" not in str(error):
            raise
        raise InputError(
            f"the ids in {file} are Python objects, as a pandas column of text gives, and biofw "
            "never loads those. Save them as ids=numpy.array(ids, dtype=str)."
        ) from error
    if ids.dtype.kind != "f":
        return ids
    # Beyond this, a float no longer tells a whole number from the next.
    exact = np.abs(ids) < 2.0 ** np.finfo(ids.dtype).nmant
    return ids.astype(np.int64) if (exact & (ids == np.round(ids))).all() else ids


def _features(archive: zipfile.ZipFile, stream: IO[bytes], file: Path) -> Array | StoredArray:
    """Only what is not compressed can be mapped."""
    entry = archive.getinfo("features.npy")
    if entry.compress_type != zipfile.ZIP_STORED:
        return _member(archive, entry.filename)
    with archive.open(entry) as member:
        start = stream.tell()
        while member.read(2**22):  # Reading to the end checks the checksum.
            pass
    return _stored(file, stream, start, entry.file_size)


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(name) as member:
        return read_array(member, archive.getinfo(name).file_size)


def _stored(file: Path, stream: IO[bytes], start: int, size: int) -> StoredArray:
    stream.seek(start)
    shape, by_column, dtype, length = read_header(stream, size)
    order: Literal["C", "F"] = "F" if by_column else "C"
    return StoredArray(file.absolute(), start + length, shape, dtype.str, order, stamp_of(file))


def _joined(
    ids: Sequence[str],
    names: Array,
    count: int,
    file: Path,
    where: Callable[[str], str | None] | None,
) -> Array:
    if names.shape not in ((count,), (count, 1)) or names.dtype.kind not in "USiu":
        raise InputError(
            f"the ids in {file} are {names.dtype} of shape {names.shape}. They must be text or "
            f"whole numbers, one for each of the {count:,} rows of 'features'."
        )
    texts = np.char.decode(names, "utf-8", "backslashreplace") if names.dtype.kind == "S" else names
    own = plain_ids(list(map(str, texts.ravel().tolist())))
    if len(set(own)) < count:
        places = dict(zip(own, range(count), strict=True))
        twice = next(name for row, name in enumerate(own) if places[name] != row)
        raise InputError(f"{file} has the id '{twice}' twice. Keep one.")
    wanted = plain_ids(ids)
    rows = _rows(wanted, own, names.dtype.kind in "iu", file)
    if len(missing := np.flatnonzero(rows < 0)):
        first = ids[missing[0]]
        listed = f" ({place})" if where and (place := where(first)) else ""
        raise InputError(
            f"{file} lacks {len(missing):,} of the {len(ids):,} ids, such as '{first}'{listed}. "
            f"Its own look like '{own[0]}'. Where a model failed on a sample, give a row "
            "of NaN, so that the failure is counted."
        )
    return rows


def _rows(wanted: list[str], own: list[str], are_numbers: bool, file: Path) -> Array:
    """Find the ids of the dataset, and those of `train_on` with or without their prefix."""

    def found(ids: list[str]) -> Array:
        return matched(_as_numbers(ids, file) if are_numbers else ids, own, str(file))

    borrowed = np.array([name.startswith(PREFIX) for name in wanted])
    if not borrowed.any():
        return found(wanted)
    rows, training = np.empty(len(wanted), np.intp), list(compress(wanted, borrowed))
    if not any(name.startswith(PREFIX) for name in own):
        training = [name.removeprefix(PREFIX) for name in training]
    rows[~borrowed], rows[borrowed] = found(list(compress(wanted, ~borrowed))), found(training)
    for row in np.intersect1d(rows[borrowed], rows[~borrowed & (rows >= 0)]).tolist():
        raise InputError(
            f"the id '{own[row]}' in {file} may be of 'dataset' or of 'train_on'. Put '{PREFIX}' "
            "before the ids of the training set."
        )
    return rows


def _as_numbers(ids: Sequence[str], file: Path) -> list[str]:
    """Spell ids as a file of numbers must: 7 is all that is left of 007 or 7.0."""
    numbers: dict[str, str] = {}
    for name in ids:
        if (other := numbers.setdefault(number := _WHOLE_NUMBER.sub(r"\1", name), name)) != name:
            raise InputError(
                f"the id {number} in {file} may be '{other}' or '{name}'. Save the ids as text."
            )
    return [_WHOLE_NUMBER.sub(r"\1", name) for name in ids]
