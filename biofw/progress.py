"""Progress bars on standard error."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

from rich import progress
from rich.markup import escape

from biofw.terminal import console, printable

Item = TypeVar("Item")


class Bars:
    """The progress bars of one command, which vanish at the end of its `with` block.

    Args:
        shown: Whether to show them. They never are unless standard error is a terminal.
    """

    def __init__(self, shown: bool) -> None:
        errors = console(stderr=True)
        self._progress = progress.Progress(
            progress.TextColumn("{task.description}"),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            console=errors,
            transient=True,
            redirect_stdout=False,
            disable=not (shown and errors.is_terminal),
        )

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    @contextmanager
    def waiting(self, title: str) -> Iterator[None]:
        """Show a bar of unknown length for as long as a `with` block lasts."""
        bar = self._progress.add_task(title, total=None)
        yield
        self._progress.update(bar, total=1, completed=1)

    @contextmanager
    def following(self, title: str, done: Callable[[], float]) -> Iterator[None]:
        """Show a bar for as long as a `with` block lasts. `done` gives its length, from 0 to 1."""
        bar, ended = self._progress.add_task(escape(printable(title)), total=1), threading.Event()

        def follow() -> None:
            while not self._progress.disable and not ended.wait(0.5):
                self._progress.update(bar, completed=done())

        (follower := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            follower.join()
        self._progress.update(bar, completed=1)

    def track(self, title: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        """Yield some items, and advance a bar of `total` steps with each."""
        bar = self._progress.add_task(title, total=total, visible=total > 0)
        for item in items:
            self._progress.advance(bar)
            yield item
