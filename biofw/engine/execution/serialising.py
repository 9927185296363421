"""Tasks as bytes. A chunk of samples is stored once in the run's scratch folder, and only named.

Every fold's task holds every chunk, so copying them with each task would keep the main process
busier than the workers. The same goes for a user's own object, such as a network, and
for a long list of trials.
"""

import hashlib
import io
import pickle
from functools import cache, partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from biofw.api import Array, InputError
from biofw.components.held import Held
from biofw.engine.cache.store import Disk
from biofw.engine.graph.chunks import Chunk
from biofw.storage.long_arrays import narrowest

LONG = 1 << 20
"""So many integers or more go by way of a file, in the smallest type that holds them."""


class Packer:
    """Turns the tasks of one run into bytes, and remembers which chunks it has written where."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._files: list[str] = []
        self._places: dict[Chunk, tuple[int, int]] = {}
        self._held: dict[Held, tuple[bytes, str]] = {}

    def packed(self, task: object) -> bytes:
        """Return a task as bytes. The chunks that no earlier task had go into one new file."""
        places, number, new = self._places, len(self._files), list[Chunk]()
        used: set[int] = set()
        reference_to, stored = self._reference_to, self._stored

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            writes_chunks = False

            def persistent_id(self, value: object) -> tuple[Any, Any] | None:
                if isinstance(value, Held):
                    return reference_to(value)
                if type(value) is np.ndarray and _are_many_integers(value):
                    return stored(value)
                if not isinstance(value, Chunk) or self.writes_chunks:
                    return None
                if value not in places:
                    places[value] = number, len(new)
                    new.append(value)
                used.add(places[value][0])
                return places[value]

        Pickler(stream := io.BytesIO()).dump(task)
        if new:
            pickler = Pickler(content := io.BytesIO())  # A degradation may hold a user's object.
            pickler.writes_chunks = True
            pickler.dump(new)
            self._files.append(self._written(content.getvalue(), "chunk"))
        return pickle.dumps(({index: self._files[index] for index in used}, stream.getvalue()))

    def _reference_to(self, held: Held) -> tuple[bytes, str]:
        """Return the pickle of a holder without its object, and the file that has the object."""
        if held not in self._held:
            file = self._written(held.dumps(), "object")
            self._held[held] = cloudpickle.dumps(held), file
        return self._held[held]

    def _stored(self, integers: Array) -> tuple[tuple[str, str, bool], str]:
        """Return what `_integers` needs to restore an array, and the file that has it."""
        narrow = np.ascontiguousarray(narrowest(integers))
        form = narrow.dtype.str, integers.dtype.str, integers.flags.writeable
        return form, self._written(narrow.data, "integers")

    def _written(self, content: bytes | memoryview, suffix: str) -> str:
        name = f"{hashlib.sha256(content).hexdigest()}.{suffix}"
        with self._disk.writing(self._disk.scratch / name) as file:
            file.write(content)
        return name


def unpacked(parcel: bytes, disk: Disk) -> Any:
    """Undo `Packer.packed`, in a worker."""
    files, task = pickle.loads(parcel)
    return _loaded(task, disk.scratch, files)


def _loaded(content: bytes, scratch: Path, files: dict[int, str]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: tuple[Any, Any]) -> Any:
            if isinstance(place[0], bytes):
                return _held(place[0], scratch / place[1])
            if isinstance(place[0], tuple):
                return _integers(scratch / place[1], *place[0])
            return _chunks(scratch / files[place[0]])[place[1]]

    return Unpickler(io.BytesIO(content)).load()


class ScratchLostError(InputError):
    """A file of the run's scratch folder is gone or changed. That stops the whole run."""


@cache
def _chunks(file: Path) -> Any:
    """Return the chunks in a file. A worker's process serves one run, so it reads each once."""
    return _loaded(_checked(file), file.parent, {})


@cache
def _held(holder: bytes, file: Path) -> Any:
    """Return a holder that reads its object only if this worker comes to need it."""
    return pickle.loads(holder).read_by(partial(_checked, file))


def _are_many_integers(array: Array) -> bool:
    return array.ndim == 1 and array.dtype.kind == "i" and len(array) >= LONG


def _integers(file: Path, stored_as: str, dtype: str, is_writeable: bool) -> Array:
    integers = np.frombuffer(_checked(file), stored_as).astype(dtype)
    integers.flags.writeable = is_writeable
    return integers


def _checked(file: Path) -> bytes:
    advice = "Run the same command again to go on."
    try:
        content = file.read_bytes()
    except OSError as error:
        raise ScratchLostError(f"cannot read {file}: {error.strerror}. {advice}") from error
    # Only the very bytes that this run wrote are ever unpickled.
    if hashlib.sha256(content).hexdigest() != file.stem:
        raise ScratchLostError(f"{file} changed during the run. {advice}")
    return content
