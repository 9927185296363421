"""Decide how many workers the GPUs can hold, from what the components declare."""

import os
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from biofw.api import Component
from biofw.components.recipe import Recipe, family
from biofw.engine.cache.keys import recipe_key

VISIBLE = "CUDA_VISIBLE_DEVICES"
CONTEXT = 600e6
"""The bytes that CUDA itself takes on a GPU, for each process that uses it."""
_QUERY = "--query-gpu=index,uuid,memory.free,memory.total", "--format=csv,noheader,nounits"


@dataclass(frozen=True)
class Gpu:
    """One of NVIDIA's devices, by its name in `CUDA_VISIBLE_DEVICES`. Unknown bytes are 0."""

    name: str
    free: float = 0
    total: float = 0

    def room_for(self, need: float | None) -> int:
        """Count the workers that fit. One that does not say what it needs wants it to itself."""
        return int(self.free >= self.total / 2 if need is None else self.free // (need + CONTEXT))


@dataclass(frozen=True)
class Seats:
    """How many workers to start, and the GPU that each is shown. With no `gpus`, all see all."""

    workers: int
    gpus: Sequence[str] = ()


def seats_for(methods: Iterable[Component], wanted: int) -> Seats:
    """Return as many of the wanted workers as the methods' devices hold, and at least one.

    Any worker may be given any method, and keeps what it has loaded, so their needs add up.
    """
    parts = {
        recipe_key(Recipe.of(part)): part
        for method in methods
        for part in family(method)
        if part.runs_on != "cpu"
    }.values()
    if not parts:
        return Seats(wanted)
    gpus, devices = visible_gpus(), {part.runs_on for part in parts}
    if devices == {"cuda"} and gpus:
        return _spread(gpus, _need(parts), wanted)
    by_device = {f"cuda:{index}": gpu for index, gpu in enumerate(gpus)}
    for device in set(map(_numbered, devices)):
        need = _need(part for part in parts if _numbered(part.runs_on) == device)
        wanted = min(wanted, by_device[device].room_for(need) if device in by_device else 1)
    return Seats(max(wanted, 1))


def visible_gpus() -> list[Gpu]:
    """Return the GPUs that this process may use, without loading CUDA into it."""
    installed: dict[tuple[str, str], tuple[float, float]] = {}
    for line in _nvidia_smi().splitlines():
        if len(cells := [cell.strip() for cell in line.split(",")]) == 4:
            free, total = (int(cell) * 2**20 if cell.isdigit() else 0 for cell in cells[2:])
            installed[cells[0], cells[1]] = free, total
    if VISIBLE not in os.environ:
        return [Gpu(uuid, *memory) for (_, uuid), memory in installed.items()]
    gpus = []
    for name in map(str.strip, os.environ[VISIBLE].split(",")):
        if not name or name.startswith("-"):  # CUDA reads no further either.
            break
        known = (key for key in installed if key[0] == name or key[1].startswith(name))
        gpus.append(Gpu(name, *next(map(installed.__getitem__, known), ())))
    return gpus


def _nvidia_smi() -> str:
    try:
        command = ["nvidia-smi", *_QUERY]
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return ""


def _spread(gpus: Sequence[Gpu], need: float | None, wanted: int) -> Seats:
    """Deal the workers out to the GPUs in turn, the emptiest first, until each is full."""
    gpus = sorted(gpus, key=lambda gpu: -gpu.free)
    room = {gpu.name: gpu.room_for(need) if gpu.total else 1 for gpu in gpus}
    names = [name for turn in range(wanted) for name in room if turn < room[name]][:wanted]
    return Seats(len(names) or 1, names or [gpus[0].name])


def _need(parts: Iterable[Component]) -> float | None:
    sizes = [part.device_bytes for part in parts]
    return None if None in sizes else sum(size or 0 for size in sizes)


def _numbered(device: str) -> str:
    return "cuda:0" if device == "cuda" else device
