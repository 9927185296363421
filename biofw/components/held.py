"""A live Python object among a component's parameters or in its state, such as a torch module."""

import sys
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any, Self
from weakref import WeakValueDictionary

import cloudpickle

from biofw.api import InputError
from biofw.components.live_objects import content_digest, home_of, is_users_own, objects_within
from biofw.messages import cause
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
        self._expected: str | None = None

    @classmethod
    def of(cls, value: Any, written: Mapping[str, Any]) -> Self:
        """Hold a user's object, under one key however many methods of the run have it."""
        held: Self = _held.setdefault((cls, id(value)), cls(value, written))
        return held

    @cached_property
    def value(self) -> Any:
        """The object, to be read or called."""
        return self._original if self._read is None else self._received(self._read)

    @cached_property
    def content(self) -> str:
        """A digest of its weights and code, by which the results of separate runs know it again."""
        return content_digest(self.value)

    def dumps(self) -> bytes:
        """Return the object as bytes, for a worker.

        The user's own modules are sent with their variables as they are now, since a worker that
        imported them would miss any weights loaded since. Where they cannot be pickled, the worker
        does import them, and checks that it has come to the same.
        """
        names = set(map(home_of, objects_within(self.value))) & sys.modules.keys()
        own = set(filter(is_users_own, names)) - cloudpickle.list_registry_pickle_by_value()
        with ExitStack() as undo, suppress(Exception):
            for name in own:
                cloudpickle.register_pickle_by_value(sys.modules[name])
                undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            return self._pickled()
        self._expected = self.content
        try:
            return self._pickled()
        except Exception as error:
            raise self._not_copied(cause(error)) from error

    def read_by(self, read: Callable[[], bytes]) -> Self:
        """In a worker, say how to get what `dumps` returned."""
        self._read = read
        return self

    def _received(self, read: Callable[[], bytes]) -> Any:
        content = read()
        try:
            value = self._unpickled(content)
        except Exception as error:
            raise self._not_copied(cause(error)) from error
        if self._expected and self._expected != content_digest(value):
            raise self._not_copied("its module cannot be pickled, and has changed since its import")
        return value

    def _pickled(self) -> bytes:
        return bytes(cloudpickle.dumps(self.value))

    def _unpickled(self, content: bytes) -> Any:
        return cloudpickle.loads(content)

    def _not_copied(self, why: str) -> InputError:
        return InputError(
            f"{', '.join(self.written)} cannot be copied to a worker ({why}). "
            "Run with jobs=1, or write a component that opens it in `load`."
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Leave the object out of a pickle, which would otherwise copy it with every task."""
        kept = {name: each for name, each in vars(self).items() if name not in ("value", "content")}
        return {**kept, "_original": None, "_read": None}


def forget_held() -> None:
    """Give every object a new key, as each run must, since it may have been trained further."""
    _held.clear()
