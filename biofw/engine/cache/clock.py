"""The time that a method is charged: the processor's, which a busy machine does not add to."""

import os
import time
from contextlib import suppress

import psutil

_LOOKING_SHARE = 0.01
"""Finding running children takes a pass over all processes. That gets this share of the time."""


class _Children:
    """The processor time of the programs that a plugin has started, ended or still running."""

    def __init__(self) -> None:
        self._running: list[psutil.Process] = []
        self._next_look = self._seconds = 0.0

    def seconds(self) -> float:
        if not _may_have_children():
            self._running = []
        elif time.monotonic() >= self._next_look:
            began = time.thread_time()
            self._running = psutil.Process().children(recursive=True)
            self._next_look = time.monotonic() + (time.thread_time() - began) / _LOOKING_SHARE
        ended = os.times()
        seconds = ended.children_user + ended.children_system
        for child in self._running:
            with suppress(psutil.Error):
                seconds += sum(child.cpu_times()[:4])  # Its own, and its ended children's.
        # A child that nobody waits for takes its time with it when it ends.
        self._seconds = max(self._seconds, seconds)
        return self._seconds


_children = _Children()


def processor_time() -> float:
    """Return the seconds used so far by all threads of this process, and by its children."""
    return time.process_time() + _children.seconds()


def _may_have_children() -> bool:
    try:
        if hasattr(os, "waitid"):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # It waits for nothing.
    except ChildProcessError:
        return False
    return True
