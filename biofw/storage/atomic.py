"""Write a file or a folder that appears whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder in which to write, and delete whatever is left in it afterwards.

    Args:
        parent: Where the finished file or folder will go. Within one file system, renaming the
            draft is a single step.
    """
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=parent) as folder:
        yield Path(folder)
