"""Open the cache for one run, with a scratch folder of its own."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from biofw.api import InputError
from biofw.engine.cache.scratch import scratch_folder
from biofw.engine.cache.store import (
    CacheWriteError,
    Disk,
    cache_folder,
    lacks_default_folder,
    memory_of,
)

log = logging.getLogger("biofw")


@contextmanager
def run_disk(lasting: bool, shared: bool = False) -> Iterator[Disk]:
    """A run that is `shared` with other machines has its scratch folder in the cache regardless."""
    if lasting and not shared and lacks_default_folder():
        log.warning(
            "cannot write to %s, so nothing is cached. Set BIOFW_CACHE to keep a cache elsewhere.",
            cache_folder(),
        )
        lasting = False
    in_cache = lasting or shared
    folder = cache_folder() if in_cache else Path(tempfile.gettempdir())

    def unwritable(why: object) -> InputError:
        what, fix = (
            ("cache", "Make room there, as 'biofw cache prune' can, or move it with BIOFW_CACHE")
            if in_cache
            else ("temporary folder", "Make room there, or move it with TMPDIR")
        )
        return InputError(
            f"cannot write to the {what} {folder}: {why}. {fix}. {how_to_resume(lasting)}"
        )

    with ExitStack() as stack:
        try:
            # Features of people's faces are nobody else's to read.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            scratch = stack.enter_context(scratch_folder(folder))
        except OSError as error:
            raise unwritable(error.strerror) from error
        stack.callback(memory_of.cache_clear)
        try:
            yield Disk(folder if lasting else scratch, scratch)
        except CacheWriteError as error:
            raise unwritable(error) from error


def how_to_resume(cached: bool) -> str:
    if cached:
        return "Finished folds are kept, and the same command goes on from them."
    return "Results already saved are kept. Without the cache, the same command starts again."
