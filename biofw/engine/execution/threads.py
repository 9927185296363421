"""Hold the numerical libraries to one thread, so that every sum is taken in one order."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from biofw import WORKER_OPTION
from biofw.numerics.blocks import limited_threads


@contextmanager
def one_thread() -> Iterator[None]:
    """Within this, BLAS, OpenCV, numba and biofw's own tiles each use a single thread."""
    from threadpoolctl import threadpool_limits

    # threadpoolctl limits only what is loaded, and SciPy brings a BLAS of its own. In a worker, the
    # environment's variables limit whatever is loaded later.
    if WORKER_OPTION not in sys._xoptions:
        import scipy.linalg  # noqa: F401

    with ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if cv2 := sys.modules.get("cv2"):
            stack.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        if numba := sys.modules.get("numba"):
            stack.callback(numba.set_num_threads, numba.get_num_threads())
            numba.set_num_threads(1)
        stack.enter_context(limited_threads(1))
        yield
