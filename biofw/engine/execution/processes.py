"""Python processes that answer one request at a time, and can be ended at any moment.

A plugin that crashes, or hangs in C, can be stopped only from outside. A request is a pickled
function that returns bytes. This module imports no numerical library, since Dask's workers use it.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from biofw import WORKER_OPTION
from biofw.api import InputError
from biofw.importing import lasting_imports
from biofw.messages import cause

_POLL = 0.05
_GRACE = 2
_GREETING = b"biofw worker\n"
_MAIN = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_ONE_THREAD = dict.fromkeys(
    [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")]
    + ["VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"],
    "1",
)


@dataclass(frozen=True)
class Lost:
    """What stands in for the answer of a process that died or ran out of time."""

    why: str
    may_recover: bool = True
    """Whether another try could end otherwise."""


class UnfitWorkerError(InputError):
    """A process cannot take part in this run."""


class Processes:
    """A pool of worker processes, which grows to as many as there are threads that ask at once.

    Args:
        opening: A request that each process answers first, untimed: with nothing, or with why it is
            unfit.
        seats: Environment variables for each process that may run at once. By default, none.
    """

    def __init__(self, opening: bytes, seats: Sequence[Mapping[str, str]] = ()) -> None:
        self._opening, self._seats = opening, seats
        self._seated: dict[int, _Process] = {}
        self._idle: list[_Process] = []
        self._lock = threading.Lock()

    def ask(
        self, request: bytes, timeout: float | None, wanted: Callable[[], bool]
    ) -> bytes | Lost:
        """Return the answer. The process is killed at the timeout, or once it is not `wanted`."""
        with self._lock:
            process = self._idle.pop() if self._idle else None
        if process is None:
            process = self._started()
            if isinstance(problem := process.ask(self._opening, None, wanted), Lost):
                return problem
            if problem:
                process.end()
                raise UnfitWorkerError(pickle.loads(problem))
        answer = process.ask(request, timeout, wanted)
        if not process.ended:
            with self._lock:
                self._idle.append(process)
        return answer

    def _started(self) -> "_Process":
        """Start a process in the first seat that is empty, or whose process has ended."""
        with self._lock:
            for number, variables in enumerate(self._seats):
                if number not in self._seated or self._seated[number].ended:
                    self._seated[number] = _Process(variables)
                    return self._seated[number]
        return _Process({})

    def end_idle(self, after: float = 0) -> None:
        """End the processes that have had no request for so many seconds."""
        with self._lock:
            ending = [each for each in self._idle if time.monotonic() - each.used >= after]
            self._idle = [each for each in self._idle if each not in ending]
        for process in ending:
            process.hang_up()
        for process in ending:
            process.end()


class _Process:
    """One worker process, and the two pipes to it."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        # The guard kills its process group when its input closes, as that does even if this
        # process is killed. The worker could not do so itself while C code holds its interpreter.
        # A group of its own also keeps Ctrl-C from the worker, and takes in what a plugin starts.
        self._guard = None
        if os.name == "posix":
            guard = ["/bin/sh", "-c", "read _; kill -s KILL 0"]
            self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0)
        environment = {**os.environ, **_ONE_THREAD, **variables}
        # Dask sets this, and it makes every large array cost fresh pages.
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-u",
                "-X",
                WORKER_OPTION,
                "-c",
                _MAIN,
                *map(os.path.abspath, sys.path),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            process_group=self._guard.pid if self._guard else None,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._greeted = self.ended = False
        self.used = time.monotonic()

    def ask(
        self, request: bytes, timeout: float | None, wanted: Callable[[], bool]
    ) -> bytes | Lost:
        answered, late, killed = threading.Event(), threading.Event(), threading.Event()

        def watch() -> None:
            start = time.monotonic()
            while not answered.wait(_POLL):
                if timeout is not None and time.monotonic() - start > timeout:
                    late.set()
                if late.is_set() or not wanted():
                    killed.set()
                    return self._kill()

        (watcher := threading.Thread(target=watch, daemon=True)).start()
        answer = self._exchange(request)
        answered.set()
        watcher.join()
        self.used = time.monotonic()
        if answer is None or killed.is_set():
            self.end()
        if answer is not None:
            return answer
        if late.is_set():
            return Lost(f"it ran past the time limit of {timeout:g} s", may_recover=False)
        return Lost(f"its worker died ({_ending(self._process.returncode)})")

    def hang_up(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def end(self) -> None:
        """Give an idle process a moment to run its exit handlers, and leave nothing of it."""
        self.hang_up()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE)
        self._kill()
        self._process.wait()
        self._answers.close()
        if self._guard:
            self._guard.communicate()
        self.ended = True

    def _exchange(self, request: bytes) -> bytes | None:
        # Whatever Python's own start-up printed comes before the greeting.
        self._greeted = self._greeted or any(line.endswith(_GREETING) for line in self._answers)
        try:
            _send(self._requests, request)
        except OSError:
            return None
        return _receive(self._answers)

    def _kill(self) -> None:
        self._process.kill()
        if self._guard:
            with suppress(OSError):
                os.killpg(self._guard.pid, signal.SIGKILL)


def serve() -> None:
    """Answer requests until there are no more. Plugins get neither of the two pipes."""
    requests, answers = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)
    if os.name == "posix":
        # A fork that held the pipe open would hide the death of this process.
        os.register_at_fork(after_in_child=lambda: os.dup2(nowhere, answers.fileno(), False))
    try:
        answers.write(_GREETING)
        answers.flush()
        if (opening := _receive(requests)) is not None:
            _send(answers, _opened(opening))
        while (request := _receive(requests)) is not None:
            _send(answers, pickle.loads(request)())
    except BrokenPipeError:
        os._exit(1)


def _opened(opening: bytes) -> bytes:
    try:
        with lasting_imports():
            request = pickle.loads(opening)
        request()
    except Exception as error:
        return pickle.dumps(cause(error))
    return b""


def _send(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(8))
    stream.write(message)
    stream.flush()


def _receive(stream: IO[bytes]) -> bytes | None:
    if len(header := stream.read(8)) < 8:
        return None
    message = stream.read(size := int.from_bytes(header))
    return message if len(message) == size else None


def _ending(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    hint = ", as when memory runs out" * (-status == signal.SIGKILL)
    return f"signal {-status}, {signal.strsignal(-status)}{hint}"
