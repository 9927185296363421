"""Read the lists, bytes and numbers in a pickle, without unpickling it.

The opcodes are walked one by one. A name in the file is only ever compared with the few that Python
and NumPy write for bytes and for arrays. Nothing is imported or called because the file names it.
"""

import io
import pickletools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

MOST_OPCODES = 20_000_000

_VALUES = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERAL = re.compile(r"(SHORT_)?BIN(INT.?|UNICODE8?|BYTES8?|FLOAT)|LONG1?|INT|FLOAT|UNICODE")
_TUPLES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_NUMBER_TYPE = re.compile(r"b1|[iu][1248]|f[48]")


class NotPlainError(ValueError):
    """The pickle holds something other than lists, bytes and numbers. The message says what."""


@dataclass
class _Name:
    """What the pickle would import."""

    name: str


@dataclass
class _Unfinished:
    """An array or a dtype, which gets its content from a later opcode."""

    value: Any = None


def plain_values(content: bytes) -> Any:
    """Return a pickle's value, in which lists may hold bytes, numbers and `finished` arrays.

    Python 2's strings become bytes, and arrays become flat if they have one row or one column.

    Raises:
        ValueError: If it is damaged, or `NotPlainError` if it holds anything else.
    """
    machine = _Machine(len(content))
    try:
        for count, (opcode, argument) in enumerate(_opcodes(content)):
            if count > MOST_OPCODES:
                raise NotPlainError(f"more than the limit of {MOST_OPCODES:,} opcodes")
            machine.step(opcode, argument)
        return finished(machine.stack.pop())
    except (IndexError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError("its opcodes do not fit together") from error


def _opcodes(content: bytes) -> Iterator[tuple[str, Any]]:
    """Yield the name and the argument of each opcode, up to the last."""
    stream = io.BytesIO(content)
    opcodes, name = pickletools.genops(stream), ""
    while name != "STOP":
        if content.startswith(b"S", stream.tell()):  # pickletools takes these bytes for ASCII.
            yield "BINSTRING", stream.readline()[2:-2].decode("unicode_escape")
        else:
            opcode, argument, _ = next(opcodes)
            yield (name := opcode.name), argument


def finished(value: Any) -> Any:
    """Return an item of a list as the array that it stands for, or else as it is."""
    return value.value if isinstance(value, _Unfinished) else value


class _Machine:
    """The stack machine of a pickle, for the opcodes that plain values need."""

    def __init__(self, size: int) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._room = 2 * size  # A text becomes bytes, and those an array.

    def step(self, opcode: str, argument: Any) -> None:
        stack = self.stack
        match opcode:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "MEMOIZE" | "PUT" | "BINPUT" | "LONG_BINPUT":
                self._memo[len(self._memo) if argument is None else argument] = stack[-1]
            case "MARK":
                self._marks.append(len(stack))
            case "APPEND" | "APPENDS":
                items = self._taken(1 if opcode == "APPEND" else None)
                stack[-1].extend(items)
            case "BUILD":
                state = stack.pop()
                stack[-1].value = self._built(stack[-1].value, state)
            case _:
                stack.append(self._made(opcode, argument))

    def _made(self, opcode: str, argument: Any) -> Any:
        if opcode in _VALUES or _LITERAL.fullmatch(opcode):
            return _VALUES.get(opcode, argument)
        match opcode:
            case "GET" | "BINGET" | "LONG_BINGET":
                return self._memo[argument]
            case "BINSTRING" | "SHORT_BINSTRING":
                return argument.encode("latin-1")
            case "BYTEARRAY8":
                return bytes(argument)
            case "EMPTY_LIST":
                return []
            case "LIST":
                return self._taken(None)
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._taken(_TUPLES.get(opcode)))
            case "GLOBAL":
                return _known(*argument.split(" ", 1))
            case "STACK_GLOBAL":
                return _known(*self._taken(2))
            case "REDUCE":
                function, arguments = self._taken(2)
                return self._reduced(function.name, arguments)
        raise NotPlainError(f"the opcode {opcode}")

    def _taken(self, count: int | None) -> list[Any]:
        """Pop so many values, or else all since the last mark."""
        start = self._marks.pop() if count is None else len(self.stack) - count
        if start < 0:
            raise IndexError(start)
        taken, self.stack[start:] = self.stack[start:], []
        return taken

    def _reduced(self, name: str, arguments: Any) -> Any:
        """Return what a call would give."""
        match name, arguments:
            case ("encode" | "bytearray", (str(text), "latin1" | "latin-1" | b"latin-1")):
                self._spend(len(text))
                return text.encode("latin-1")
            case ("bytes" | "bytearray", () | (bytes(),)):
                return arguments[0] if arguments else b""
            case ("dtype", (str() | bytes() as code, *_)):
                code = code if isinstance(code, str) else code.decode("latin-1")
                if not _NUMBER_TYPE.fullmatch(code):
                    raise NotPlainError(f"an array of the type {code[:20]!r}")
                return _Unfinished(np.dtype(code))
            case ("_reconstruct", _):
                return _Unfinished()
            case ("_frombuffer", (content, dtype, shape, *_)):
                return self._array(content, dtype, shape)
            case ("scalar", (dtype, content)):
                return self._array(content, dtype, ()).item()
        raise NotPlainError(f"a call of '{name}'")

    def _built(self, value: Any, state: Any) -> Any:
        """Return a dtype with its byte order, or an array, given the state that NumPy wrote."""
        if isinstance(value, np.dtype):
            return value.newbyteorder(">" if state[1] in (">", b">") else "<")
        _, shape, dtype, _, content = state
        return self._array(content, dtype, shape)

    def _array(self, content: Any, dtype: Any, shape: Any) -> Any:
        if not (isinstance(content, bytes) and isinstance(dtype.value, np.dtype)):
            raise TypeError("an array is bytes with a dtype.")
        self._spend(len(content))
        array = np.frombuffer(content, dtype.value).reshape(shape)
        if sum(length > 1 for length in array.shape) > 1:
            raise NotPlainError(f"an array of the shape {array.shape}, such as a decoded picture")
        return array.ravel()

    def _spend(self, size: int) -> None:
        """Count the bytes of a new value. One text could otherwise be copied without end."""
        self._room -= size
        if self._room < 0:
            raise NotPlainError("more bytes than the file has")


_NAMES = {
    "_codecs": ("encode",),
    **dict.fromkeys(("builtins", "__builtin__"), ("bytes", "bytearray")),
    "numpy": ("ndarray", "dtype"),
    **{f"numpy.{core}.multiarray": ("_reconstruct", "scalar") for core in ("core", "_core")},
    **{f"numpy.{core}.numeric": ("_frombuffer",) for core in ("core", "_core")},
}


def _known(module: Any, name: Any) -> _Name:
    if not (isinstance(module, str) and isinstance(name, str)):
        raise TypeError("a name is text.")
    if name not in _NAMES.get(module, ()):
        raise NotPlainError(f"an object that needs {f'{module}.{name}'[:80]!r}")
    return _Name(name)
