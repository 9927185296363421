"""A live Python object among a component's parameters or in its state, such as a torch module."""

import copy
import io
import sys
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from types import FunctionType
from typing import Any, Self
from weakref import WeakValueDictionary

import cloudpickle

from biofw.components.imports import library_of
from biofw.storage.hashing import Key

_held: WeakValueDictionary[tuple[type, int], Any] = WeakValueDictionary()
"""What this run holds, by identity, so that methods with one object share its work."""


class Held(Key):
    """An object that is too large to copy for each fold and batch, and is no plain value.

    Every copy of the recipe shares it, and a worker is sent it once. No digest could show all that
    it depends on, so it is its own cache key, which is drawn by lot and lasts for one run. Nothing
    that was computed with other weights can therefore be taken for its output.

    Args:
        value: The object, which is never changed.
        written: What a result records of it: `{name: {parameter: value}}`, in JSON values.
    """

    def __init__(self, value: Any, written: Mapping[str, Any]) -> None:
        super().__init__(uuid.uuid4().hex, lasting=False)
        self.written = written
        self._original = value
        self._read: Callable[[], bytes] | None = None

    @classmethod
    def of(cls, value: Any, written: Mapping[str, Any]) -> Self:
        """Hold a user's object, under one key however many methods of the run have it."""
        held: Self = _held.setdefault((cls, id(value)), cls(value, written))
        return held

    @cached_property
    def value(self) -> Any:
        """The object, to be read or called."""
        return self._original if self._read is None else self.copy()

    def copy(self) -> Any:
        """Return a new copy of the object, which may be changed."""
        return self._copied() if self._read is None else self.loads(self._read())

    def dumps(self) -> bytes:
        """Return the object as bytes, for a worker."""
        return _pickled(self.value)[0]

    def loads(self, content: bytes) -> Any:
        """Undo `dumps`."""
        return cloudpickle.loads(content)

    def read_by(self, read: Callable[[], bytes]) -> Self:
        """In a worker, say how to get what `dumps` returned."""
        self._read = read
        return self

    def _copied(self) -> Any:
        # Unpickling in the user's own process would replace the methods of a script's classes.
        return copy.deepcopy(self._original)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Leave the object out of a pickle, which would otherwise copy it with every task."""
        state = {**vars(self), "_original": None, "_read": None}
        state.pop("value", None)
        return state


def forget_held() -> None:
    """Give every object a new key, as each run must, since it may have been trained further."""
    _held.clear()


def objects_within(value: Any) -> list[Any]:
    """Return all that a worker would be sent with a value, such as what its functions refer to."""
    return _pickled(value)[1]


def _pickled(value: Any) -> tuple[bytes, list[Any]]:
    """Return a value's pickle, and the objects in it.

    A function from one of the user's own modules is sent with its variables as they are now, where
    those can be pickled. A worker that imported the module would miss weights loaded since.
    """
    content, objects = _watched_pickle(value)
    names = {each.__module__ for each in objects if isinstance(each, FunctionType)}
    own = set(filter(_is_users_own, names)) - cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as undo, suppress(Exception):
        for name in own:
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        if own:
            return _watched_pickle(value)
    return content, objects


def _watched_pickle(value: Any) -> tuple[bytes, list[Any]]:
    objects: list[Any] = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, each: object) -> None:
            objects.append(each)

    Pickler(stream := io.BytesIO()).dump(value)
    return stream.getvalue(), objects


def _is_users_own(module: str | None) -> bool:
    """Tell whether a worker would import a module that came from no package index."""
    package = (module or "").partition(".")[0]
    if module not in sys.modules or package in ("biofw", "__main__", *sys.stdlib_module_names):
        return False
    spec = getattr(sys.modules.get(package), "__spec__", None)
    return spec is None or not library_of(spec)
