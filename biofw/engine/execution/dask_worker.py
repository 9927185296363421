"""The part of a run that lives in a Dask worker, and hands each task to a process of its own.

Dask's threads share a process, cannot be stopped, and keep what they imported for an earlier run.
With a process behind each thread, a task runs exactly as it does on one machine.
"""

import threading
import time

from biofw.engine.execution.processes import Lost, Processes, UnfitWorkerError

IDLE = 120
"""The seconds that a process outlives its last task, should its run never say goodbye."""

_runs: dict[str, Processes] = {}
_lock = threading.Lock()
_sweeper: threading.Thread | None = None


def relay(run: str, opening: bytes, request: bytes, timeout: float | None) -> bytes | Lost | str:
    """Return the answer, or in words why this worker is unfit."""
    from distributed import get_worker

    global _sweeper
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    with _lock:
        processes = _runs.setdefault(run, Processes(opening))
        if _sweeper is None:
            (_sweeper := threading.Thread(target=_sweep, daemon=True)).start()
    try:
        # Dask cancels the tasks of a client that has gone, however it went.
        return processes.ask(request, timeout, lambda: task.state != "cancelled")
    except UnfitWorkerError as error:
        return str(error)


def release(run: str) -> None:
    """End the idle processes of a run that is over."""
    if processes := _runs.get(run):
        threading.Thread(target=processes.end_idle, daemon=True).start()


def _sweep() -> None:
    while True:
        time.sleep(IDLE / 4)
        for processes in list(_runs.values()):
            processes.end_idle(after=IDLE)
