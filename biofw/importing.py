"""Import the large libraries cheaply, in a process that is biofw's own."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_imports() -> Iterator[None]:
    """Have the garbage collector pass over all that exists at the end of a `with` block.

    It would otherwise walk every imported object again and again, and once more at the exit, which
    is a fifth of a short run. What it passes over may never be finalised. So use this before any
    plugin is imported, and never in a user's own program.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
