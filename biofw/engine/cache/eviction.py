"""The size of the cache, and making it smaller.

An entry may go at any moment, since a run computes again whatever it finds missing.
"""

import math
import time
from dataclasses import dataclass
from pathlib import Path

from biofw.api import InputError
from biofw.engine.cache.scratch import clear, entries, is_abandoned, scratch_files, scratch_folders


@dataclass(frozen=True)
class Usage:
    """What the cache holds.

    Args:
        entries: How many values it keeps.
        bytes: Their size.
        running_bytes: The size of the scratch folders of runs that are still going.
        leftover_bytes: The size of those that killed runs left.
    """

    entries: int
    bytes: int
    running_bytes: int
    leftover_bytes: int


def usage(folder: Path) -> Usage:
    """Measure the cache in a folder."""
    if folder.exists():
        next(folder.iterdir(), None)  # A folder that cannot be read is not an empty one.
    scratch = {True: 0, False: 0}
    for each in scratch_folders(folder):
        scratch[is_abandoned(each)] += sum(file.size for file in scratch_files(each))
    sizes = [each.size for each in entries(folder)]
    return Usage(len(sizes), sum(sizes), scratch[False], scratch[True])


def prune(folder: Path, unused_for: float = math.inf, max_bytes: float = math.inf) -> int:
    """Delete what killed runs left, and then entries, beginning with the longest unused.

    Args:
        folder: The cache.
        unused_for: The seconds past which an unused entry goes.
        max_bytes: The size to which the entries are brought down.

    Returns:
        The bytes that were freed.
    """
    freed = sum(clear(each) for each in scratch_folders(folder) if is_abandoned(each))
    found, now = sorted(entries(folder), key=lambda each: each.used), time.time()
    left = sum(each.size for each in found)
    for entry in found:
        if max_bytes and left <= max_bytes and now - entry.used < unused_for:
            break
        try:
            # Its folder stays, since a run may be about to put an entry there.
            entry.path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot delete {entry.path}: {error.strerror}.") from error
        left -= entry.size
        freed += entry.size
    return freed
