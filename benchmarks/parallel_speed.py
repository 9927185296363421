"""Two workers against one, on this machine and through Dask, from cold. Needs BIOFW_DATA.

    python benchmarks/parallel_speed.py [PROTOCOL METHOD]

It makes four whole runs. Dask listens on loopback only, and its own start is not timed.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
from distributed import Client

from biofw import load
from timing import biofw, report

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def local_workers(count: int, folder: str, environment: dict[str, str]) -> Iterator[list[str]]:
    yield ["--jobs", str(count)]


@contextmanager
def dask_workers(count: int, folder: str, environment: dict[str, str]) -> Iterator[list[str]]:
    file = f"{folder}/scheduler.json"
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    with ExitStack() as stack:
        for arguments in [["scheduler", "--port", "0"], *[worker] * count]:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, "--scheduler-file", file, *LOOPBACK],
                env={**os.environ, **environment},
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        with Client(scheduler_file=file) as client:
            client.wait_for_workers(count)
            address = client.scheduler_info()["address"]
        yield ["--scheduler", address]


def main(protocol: str = "lfw-restricted", method: str = "pcca-rbf-chi2") -> None:
    scores = []
    for name, workers in {"local": local_workers, "Dask": dask_workers}.items():
        seconds = []
        for count in (1, 2):
            with tempfile.TemporaryDirectory() as folder:
                # An empty numba cache too, so that every run pays for compiling.
                caches = {"BIOFW_CACHE": f"{folder}/cache", "NUMBA_CACHE_DIR": f"{folder}/numba"}
                arguments = "run", protocol, "--method", method, "--out", folder, "--json"
                with workers(count, folder, caches) as options:
                    run = biofw(*arguments, *options, **caches)
                result = load(json.loads(run.output)["results"][0]["folder"])
            scores.append(np.concatenate([each.scores.ravel() for each in result.outcomes]))
            np.testing.assert_array_equal(scores[-1], scores[0])
            seconds.append(run.seconds)
            work = result.timings["total"]
            print(f"{count} {name}: {run.seconds:.1f} s, for {work:.1f} s of work", flush=True)
        report(f"two {name} workers, times as fast as one", seconds[0] / seconds[1], at_least=1.6)


if __name__ == "__main__":
    main(*sys.argv[1:])
