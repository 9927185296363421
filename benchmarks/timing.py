"""What the benchmarks share. Each prints a ratio to a peer that it measures in the same run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil


def seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Return the best of some runs."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


@dataclass(frozen=True)
class Measured:
    seconds: float
    gigabytes: float
    """The peak of the resident memory, summed over the process and its workers."""
    output: str
    processor_seconds: float
    """The user and system time of the process and its workers."""


def command(arguments: Sequence[object], **environment: str) -> Measured:
    with tempfile.TemporaryFile("w+") as output:
        start, peak, before = time.perf_counter(), 0, _time_of_children()
        process = psutil.Popen(
            list(map(str, arguments)), env={**os.environ, **environment}, stdout=output
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.02)
        elapsed = time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, list(map(str, arguments)))
        output.seek(0)
        return Measured(elapsed, peak / 1e9, output.read(), _time_of_children() - before)


def _time_of_children() -> float:
    used = os.times()
    return used.children_user + used.children_system


def biofw(*arguments: object, **environment: str) -> Measured:
    return command([sys.executable, "-m", "biofw", *arguments], **environment)


def report(claim: str, value: float, *, at_least: float = 0, at_most: float = 0) -> None:
    met = value >= at_least if at_least else value <= at_most
    target = f"at least {at_least:.3g}" if at_least else f"at most {at_most:.3g}"
    print(f"{claim}: {value:.3g} (target: {target}, {'met' if met else 'MISSED'})", flush=True)
