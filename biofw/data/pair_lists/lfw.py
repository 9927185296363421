"""LFW's layout of pairs, whose rows differ in width and so are no table.

The first line has the number of folds, if there are several, and of mated pairs in each. A mated
pair is `name i j`, and a non-mated one `name i name j`.
"""

import itertools
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from biofw.api import InputError
from biofw.data.pair_lists.pair_list import PairList
from biofw.data.tables.dialect import MARKS
from biofw.data.tables.sources import sheets_of
from biofw.data.tables.values import Coded

_FIELD = re.compile(rf'[^\s{MARKS}"\x1a]+')
_COUNT = re.compile("[0-9]{1,9}")


def is_lfw_list(stream: IO[bytes], name: str) -> bool:
    """Tell whether a file starts with LFW's counts, and then a pair as LFW writes it."""
    rows = [fields for _, fields in itertools.islice(_rows(stream, name), 2)]
    if len(rows) < 2 or len(rows[0]) > 2 or not all(map(_COUNT.fullmatch, rows[0])):
        return False
    return _two_images(rows[1]) is not None


def read_lfw_list(stream: IO[bytes], name: str) -> PairList:
    """Read a file that `is_lfw_list`. Its ids are LFW's paths, as in `Ann_Lee/Ann_Lee_0001.jpg`."""
    rows = _rows(stream, name)
    top, counts = next(rows)
    folds, size = int(counts[0]) if len(counts) == 2 else 1, 2 * int(counts[-1])
    lines, people, ids, mated = [], [], [], []
    for number, fields in rows:
        if (images := _two_images(fields)) is None:
            raise InputError(
                f"{name}, line {number}: {' '.join(fields)[:80]!r} is neither 'name i j' nor "
                "'name i name j', as the other rows are. Correct it."
            )
        lines.append(number)
        mated.append(len(fields) == 3)
        people += [person for person, _ in images]
        ids += [f"{person}/{person}_{int(image):04}.jpg" for person, image in images]
    if len(lines) != folds * size:
        raise InputError(
            f"{name}, line {top}: this promises {folds * size:,} pairs, and there are "
            f"{len(lines):,}. Get the whole file, or correct this line."
        )
    return PairList.of(
        name,
        "LFW's layout",
        lambda row: f"{name}, line {lines[row]}",
        [Coded.of(ids[side::2]) for side in (0, 1)],
        np.array(mated),
        [Coded.of(people[side::2]) for side in (0, 1)],
        Coded.of([str(row // size + 1) for row in range(len(lines))]) if folds > 1 else None,
    )


def _rows(stream: IO[bytes], name: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the fields of each line that is neither blank nor a comment."""
    blocks = next(iter(sheets_of(stream, name).values()), iter(()))
    lines = (line for block in blocks for line in block[:-1].split("\n"))
    for number, line in enumerate(lines, 1):
        if (fields := _FIELD.findall(line)) and not line.startswith("#"):
            yield number, fields


def _two_images(fields: list[str]) -> list[tuple[str, str]] | None:
    """Return the person and the number of both images, or None if the row is no such pair."""
    if len(fields) not in (3, 4):
        return None
    images = [(fields[0], fields[1]), (fields[0 if len(fields) == 3 else 2], fields[-1])]
    return images if all(_COUNT.fullmatch(number) for _, number in images) else None
