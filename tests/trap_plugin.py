"""A plugin that logs each step, and springs the trap that a file in the working folder names.

The file `NAME-STEP` holds an action for every such step, and `NAME-STEP-3` for the third alone.
"""

import ctypes
import os
import resource
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from biofw.api import Comparator, Descriptor, Kernel, Plugin, hookimpl


@hookimpl
def biofw_plugins():
    classes = {"descriptor": "Rows", "kernel": "Product", "comparator": "Learner"}
    return [Plugin(kind, "trap", f"{__name__}:{name}", "A test.") for kind, name in classes.items()]


def reach(step):
    with open("steps", "ab", buffering=0) as log:
        log.write(f"{step} {os.getpid()}\n".encode())
        # Up to its own line, since other workers write too.
        count = Path("steps").read_text()[: log.tell()].split().count(step)
    for trap in (Path(step), Path(f"{step}-{count}")):
        if trap.exists():
            spring(trap.read_text())


def spring(action):
    if action == "crash":
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        ctypes.string_at(0)
    elif action == "exit":
        os._exit(3)
    elif action == "fill":
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    elif action == "hang":
        tool = subprocess.Popen(["sleep", "600"])
        Path(f"caught-{os.getpid()}-{tool.pid}").touch()
        while True:  # Through PyDLL, C code keeps the interpreter from every other thread.
            ctypes.PyDLL(None).pause()
    elif action == "wait":
        Path(f"caught-{os.getpid()}").touch()
        while not Path("go").exists():
            time.sleep(0.01)


@dataclass
class Rows(Descriptor):
    name: str

    def apply(self, images):
        reach(f"{self.name}-features")
        return [image.grey()[:2].ravel() for image in images]


@dataclass
class Product(Kernel):
    name: str

    def gram(self, x, y):
        reach(f"{self.name}-gram")
        return x @ y.T


@dataclass
class Learner(Comparator):
    name: str
    kernel: Kernel
    supervision = "pairs"
    threshold = 0.0

    def fit(self, rows, training):
        reach(f"{self.name}-fit")
        self.scale_ = np.random.default_rng(training.seed).uniform(1, 2)
        with suppress(Exception):  # As a plugin with a fallback would.
            self.scale_ /= rows.gram(self.kernel, rows).mean()

    def score_block(self, probes, gallery):
        return self.scale_ * probes @ gallery.T
