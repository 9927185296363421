"""Tasks as bytes. A chunk of samples is stored once in the run's scratch folder, and only named.

Every fold's task holds every chunk, so copying them with each task would keep the main process
busier than the workers.
"""

import hashlib
import io
import pickle
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from biofw.api import InputError
from biofw.engine.cache import Disk
from biofw.engine.pipeline import Chunk


class Packer:
    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._names: dict[Chunk, str] = {}

    def packed(self, task: object) -> bytes:
        name_of = self._name_of

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> str | None:
                return name_of(value) if isinstance(value, Chunk) else None

        Pickler(stream := io.BytesIO()).dump(task)
        return stream.getvalue()

    def _name_of(self, chunk: Chunk) -> str:
        if chunk not in self._names:
            content = cloudpickle.dumps(chunk)
            name = hashlib.sha256(content).hexdigest()
            with self._disk.writing(self._disk.scratch / f"{name}.chunk") as stream:
                stream.write(content)
            self._names[chunk] = name
        return self._names[chunk]


def unpacked(parcel: bytes, disk: Disk) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return _chunk(disk.scratch / f"{name}.chunk")

    return Unpickler(io.BytesIO(parcel)).load()


class ScratchLostError(InputError):
    """No method is to blame for this, and it stops the whole run."""


@cache
def _chunk(file: Path) -> Any:
    """A worker's process serves one run, and so keeps what it has read."""
    advice = "Run the same command again to go on."
    try:
        content = file.read_bytes()
    except OSError as error:
        raise ScratchLostError(f"cannot read {file}: {error.strerror}. {advice}") from error
    # Only the very bytes that this run wrote are ever unpickled.
    if hashlib.sha256(content).hexdigest() != file.stem:
        raise ScratchLostError(f"{file} changed during the run. {advice}")
    return pickle.loads(content)
