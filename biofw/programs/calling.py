"""Call a program once, and leave nothing of it running."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from biofw.api import Failure, InputError

MOST_OUTPUT = 100_000_000
"""The most bytes that are read of what a program prints or writes."""
MOST_QUOTED = 200


def called(words: Sequence[str], folder: Path, seconds: float) -> bytes | Failure:
    """Run a program in a folder, with no shell and no input. Return what it printed, or why not."""
    # Files, unlike pipes, neither fill up nor wait for a child that the program has left behind.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        with _process_group() as group:
            try:
                process = subprocess.Popen(
                    words,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    process_group=group,
                )
            except OSError as error:
                raise InputError(f"cannot start {words[0]}: {error.strerror}.") from error
            is_late = _waited_for(process, seconds)
        if is_late:
            return Failure(f"the program ran past its time limit of {seconds:g} s")
        if process.returncode:
            errors.seek(max(errors.seek(0, os.SEEK_END) - MOST_QUOTED, 0))
            return Failure(f"the program ended with {_ending(process.returncode, errors.read())}")
        output.seek(0)
        return bounded(output.read(MOST_OUTPUT + 1))


def bounded(content: bytes) -> bytes | Failure:
    """Return what a program gave, unless it is too long to have been read whole."""
    return content if len(content) <= MOST_OUTPUT else Failure("the program gave over 100 MB")


def _waited_for(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    """Tell whether a process had to be killed. `wait` with a timeout would poll, which is slow."""
    late = threading.Event()

    def stop() -> None:
        late.set()
        process.kill()

    (timer := threading.Timer(seconds, stop)).start()
    try:
        process.wait()
    finally:
        timer.cancel()
        process.kill()
        process.wait()
    return late.is_set()


@contextmanager
def _process_group() -> Iterator[int | None]:
    """Yield a process group that is killed afterwards, even if this process is killed first."""
    if os.name != "posix":
        yield None
        return
    # This guard never sees the command. It waits for its input to close, and kills its own group.
    guard = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0) as process:
        try:
            yield process.pid
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)


def _ending(status: int, errors: bytes) -> str:
    how = f"exit status {status}" if status > 0 else f"signal {-status}"
    last = errors.decode(errors="replace").strip().splitlines()[-1:]
    return how + "".join(f" ({line.strip()!r})" for line in last)
