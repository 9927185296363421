"""Read the lists, bytes and numbers in a pickle, without unpickling it.

The opcodes are walked one by one. A name in the file is only ever compared with the few that Python
and NumPy write for bytes and for arrays. Nothing is imported or called because the file names it.
"""

import pickletools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

MOST_OPCODES = 20_000_000

_VALUES = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERAL = re.compile(r"(SHORT_)?BIN(INT.?|UNICODE8?|BYTES8?|FLOAT)|LONG1|INT")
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
        for count, (opcode, argument, _) in enumerate(pickletools.genops(content)):
            if count > MOST_OPCODES:
                raise NotPlainError(f"more than the limit of {MOST_OPCODES:,} opcodes")
            machine.step(opcode.name, argument)
        return finished(machine.stack.pop())
    except (IndexError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError("its opcodes do not fit together") from error


def finished(value: Any) -> Any:
    """Return an item of a list as the array that it stands for, or else as it is."""
    return value.value if isinstance(value, _Unfinished) else value


class _Machine:
    """The stack machine of a pickle, for the opcodes that plain values need."""

    def __init__(self, size: int) -> None:
        self.stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._may_encode = size  # One text could otherwise be turned into bytes without end.

    def step(self, opcode: str, argument: Any) -> None:
        stack = self.stack
        match opcode:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case "MEMOIZE" | "BINPUT" | "LONG_BINPUT":
                self._memo[len(self._memo) if argument is None else argument] = stack[-1]
            case "MARK":
                self._marks.append(len(stack))
            case "APPEND" | "APPENDS":
                items = self._taken(1 if opcode == "APPEND" else None)
                stack[-1].extend(items)
            case "BUILD":
                state = stack.pop()
                stack[-1].value = _built(stack[-1].value, state)
            case _:
                stack.append(self._made(opcode, argument))

    def _made(self, opcode: str, argument: Any) -> Any:
        if opcode in _VALUES or _LITERAL.fullmatch(opcode):
            return _VALUES.get(opcode, argument)
        match opcode:
            case "BINGET" | "LONG_BINGET":
                return self._memo[argument]
            case "BINSTRING" | "SHORT_BINSTRING":
                return argument.encode("latin-1")
            case "BYTEARRAY8":
                return bytes(argument)
            case "EMPTY_LIST":
                return []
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
            case ("encode" | "bytearray", (str(text), "latin1" | "latin-1")):
                self._may_encode -= len(text)
                if self._may_encode < 0:
                    raise NotPlainError("more bytes than the file has")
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
                return _array(content, dtype, shape)
            case ("scalar", (dtype, content)):
                return _array(content, dtype, ()).item()
        raise NotPlainError(f"a call of '{name}'")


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


def _built(value: Any, state: Any) -> Any:
    """Return a dtype with its byte order, or an array, given the state that NumPy wrote."""
    if isinstance(value, np.dtype):
        return value.newbyteorder(">" if state[1] in (">", b">") else "<")
    _, shape, dtype, _, content = state
    return _array(content, dtype, shape)


def _array(content: Any, dtype: Any, shape: Any) -> Any:
    if not (isinstance(content, bytes) and isinstance(dtype.value, np.dtype)):
        raise TypeError("an array is bytes with a dtype.")
    array = np.frombuffer(content, dtype.value).reshape(shape)
    if sum(length > 1 for length in array.shape) > 1:
        raise NotPlainError(f"an array of the shape {array.shape}, such as a decoded picture")
    return array.ravel()
