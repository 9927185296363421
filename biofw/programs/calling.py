"""Call a program once, within a time limit."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from biofw.api import Failure, InputError

MOST_OUTPUT = 100_000_000
"""The most bytes that are read of what a program prints or writes."""
MOST_QUOTED = 200


def called(words: Sequence[str], folder: Path, seconds: float) -> bytes | Failure:
    """Run a program in a folder, with no shell and no input. Return what it printed, or why not."""
    # Files, unlike pipes, neither fill up nor wait for a child that the program has left behind.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                words, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
            )
        except OSError as error:
            raise InputError(f"cannot start {Path(words[0]).name}: {error.strerror}.") from error
        if _is_late(process, seconds):
            return Failure(f"the program ran past its time limit of {seconds:g} s")
        if process.returncode:
            errors.seek(max(errors.seek(0, os.SEEK_END) - MOST_QUOTED, 0))
            return Failure(f"the program ended with {_ending(process.returncode, errors.read())}")
        output.seek(0)
        return bounded(output.read(MOST_OUTPUT + 1))


def bounded(content: bytes) -> bytes | Failure:
    """Return what a program gave, unless it is too long to have been read whole."""
    return content if len(content) <= MOST_OUTPUT else Failure("the program gave over 100 MB")


def _is_late(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    """Wait, and tell whether a process had to be killed. A `wait` with a timeout polls, slowly."""
    late = threading.Event()

    def stop() -> None:
        late.set()
        _kill_family(process.pid)

    (timer := threading.Timer(seconds, stop)).start()
    try:
        process.wait()
    finally:
        timer.cancel()
        timer.join()
        if process.poll() is None:  # This process was interrupted.
            _kill_family(process.pid)
            process.wait()
    return late.is_set()


def _kill_family(pid: int) -> None:
    """Kill a process and its descendants. Each is halted first, so that it starts no more."""
    with suppress(psutil.Error):
        (process := psutil.Process(pid)).suspend()
        for child in process.children():
            _kill_family(child.pid)
        process.kill()


def _ending(status: int, errors: bytes) -> str:
    how = f"exit status {status}" if status > 0 else f"signal {-status}"
    last = errors.decode(errors="replace").strip().splitlines()[-1:]
    return how + "".join(f" ({line.strip()!r})" for line in last)
