"""Tell which of a file's ids are which of a dataset's, when two programs have spelled them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import repeat

import numpy as np

from biofw.api import Array, InputError
from biofw.data.pictures import EXTENSION

_OTHER_EXTENSION = re.compile(r"(\.(wav|flac|mp3|m4a|ogg|sph|wsq|npy))+\Z", re.IGNORECASE)
_FIX = "Save the ids as text, just as the dataset has them."


def plain(text: str) -> str:
    """Return text with its accents composed, which macOS's file names are not."""
    return unicodedata.normalize("NFC", text.strip())


def column_name(text: str) -> str:
    """Return a column's or a label's name in one spelling: 'Box X' and 'box-x' are 'box_x'."""
    return re.sub(r"[\s_-]+", "_", plain(text).lower())


def plain_id(text: str) -> str:
    """Return an id that may be a path, as any system would write it."""
    return plain(text).replace("\\", "/").removeprefix("./")


def plain_ids(texts: Sequence[str]) -> list[str]:
    """Return each `plain_id`. One look at the whole spares most files a million calls."""
    whole = "".join(texts)
    if whole.isascii() and "\\" not in whole and "./" not in whole:
        return list(map(str.strip, texts))
    return list(map(plain_id, texts))


def stems(ids: Sequence[str]) -> list[str]:
    """Return ids without the extension of a picture or a recording. Any other dot stays."""
    parts = (name.partition(".") for name in ids)
    return [start + _ending(rest) if dot else start for start, dot, rest in parts]


@lru_cache(maxsize=64)
def _ending(after_first_dot: str) -> str:
    return EXTENSION.sub("", _OTHER_EXTENSION.sub("", "." + after_first_dot))


def matched(wanted: Sequence[str], offered: Sequence[str], source: str) -> Array:
    """Find ids among others that may differ in their extensions or by a leading folder.

    One spelling must do for all. The first that finds every id is taken, or else the one that
    finds most. A folder is dropped from one side only, since `train/1` is not `test/1`.

    Args:
        wanted: The ids to find, as `plain_ids` gives them.
        offered: The ids among which to look, likewise. No two are equal.
        source: What `offered` comes from, for errors.

    Returns:
        (wanted,) positions in `offered`, with -1 for an id that is not there.

    Raises:
        InputError: If an id could be either of two.

    >>> matched(["b/2.png", "a/1.png"], ["data/a/1", "data/b/2"], "my.npz").tolist()
    [1, 0]
    """
    best, best_names, lost_a_folder = np.full(len(wanted), -1), offered, False
    for mine, theirs in _spellings(wanted, offered):
        if ((rows := _rows(mine, theirs)) >= 0).sum() > (best >= 0).sum():
            best, best_names = rows, theirs
            lost_a_folder = mine[0].count("/") < wanted[0].count("/")
        if (best >= 0).all():
            break
    if (best >= 0).all():
        _refuse_ambiguity(wanted, offered, best, best_names, source)
    if lost_a_folder:
        # `test/1` is not to be taken for `1` where there is a `test/1` too.
        whole = _rows(stems(wanted), stems(offered))
        for index in np.flatnonzero((whole >= 0) & (best >= 0) & (whole != best)).tolist():
            raise _either(wanted[index], offered[whole[index]], offered[best[index]], source)
    return best


def _rows(wanted: Sequence[str], offered: Sequence[str]) -> Array:
    places = dict(zip(offered, range(len(offered)), strict=True))
    return np.fromiter(map(places.get, wanted, repeat(-1)), np.intp, len(wanted))


def _spellings(
    wanted: Sequence[str], offered: Sequence[str]
) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    """Yield both lists in each spelling that may make them agree, from the least changed."""
    for spelled in (list, stems):
        mine, theirs = spelled(wanted), spelled(offered)
        yield mine, theirs
        for length in _common_folders(theirs):
            yield mine, [name[length:] for name in theirs]
        for length in _common_folders(mine):
            yield [name[length:] for name in mine], theirs


def _common_folders(ids: Sequence[str]) -> list[int]:
    """Return the length of each folder that all ids begin with, its slash included."""
    first, last = min(ids), max(ids)
    ends = (slash.end() for slash in re.finditer("/", first))
    return [end for end in ends if last.startswith(first[:end])]


def _refuse_ambiguity(
    wanted: Sequence[str], offered: Sequence[str], rows: Array, names: Sequence[str], source: str
) -> None:
    for row in np.flatnonzero(np.bincount(rows) > 1).tolist():
        first, second, *_ = (wanted[index] for index in np.flatnonzero(rows == row).tolist())
        raise InputError(
            f"the id '{offered[row]}' in {source} may be '{first}' or '{second}'. {_FIX}"
        )
    if len(set(names)) < len(names):
        counts = Counter(names)
        for index, row in enumerate(rows.tolist()):
            if counts[names[row]] > 1:
                raise _either(wanted[index], offered[names.index(names[row])], offered[row], source)


def _either(name: str, first: str, second: str, source: str) -> InputError:
    return InputError(f"'{name}' may be '{first}' or '{second}' in {source}. {_FIX}")
