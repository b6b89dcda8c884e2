"""Reading a pickle as inert data. Nothing that the file names is ever imported or called.

This reads the opcodes itself, as Python's unpickler trusts the sizes in a file and lets it set
attributes on whatever `find_class` returns. An object of an allowed class becomes a `Record`.
"""

import math
import pickle
import re
import struct
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fw2v.formats.detect import CutShort, Unreadable

PICKLE_START = re.compile(rb"\x80[\x02-\x05][\x8c\x95c(\]}]")

_DTYPE = re.compile(r"[fiub][1248]|[US][1-9]\d{0,5}|O[48]")
_LONGEST_NAME, _LONGEST_KEY, _LONGEST_INTEGER = 200, 16, 32  # characters, items and bytes
_MOST_DIMENSIONS, _MOST_ITEMS = 3, 1 << 40


@dataclass(frozen=True, eq=False)
class Name:
    """A class or function, as the file names it."""

    text: str


@dataclass(eq=False)
class Record:
    """What a call would have made: the name that was called, its arguments, and its state."""

    name: str
    arguments: tuple[Any, ...]
    state: Any = None


def _dtype(record: Record) -> np.dtype[Any]:
    code, order = record.arguments[0], record.state[1]
    if not (record.name == "numpy.dtype" and _DTYPE.fullmatch(code) and order in tuple("<>|=")):
        raise ValueError
    return np.dtype(order + code)


def _bytes(data: Any) -> bytes | memoryview:
    """Return an array's data, which Python 2 stored as a string."""
    return data.encode("latin-1") if isinstance(data, str) else memoryview(data)


def array_of(data: Any, dtype: np.dtype[Any], shape: Any, is_fortran: bool) -> NDArray[Any]:
    """Return a view of `data`, if it has exactly the size that `shape` claims."""
    if len(shape) > _MOST_DIMENSIONS or not all(0 <= n < _MOST_ITEMS for n in shape):
        raise Unreadable("an array in it has an impossible shape")
    if dtype.hasobject or not dtype.itemsize:
        raise Unreadable("an array in it holds objects, and not numbers")
    if (claimed := math.prod(map(int, shape)) * dtype.itemsize) != len(data):
        raise Unreadable(f"an array in it claims {claimed:,} bytes, but has {len(data):,}")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")


def as_array(value: Any) -> NDArray[Any] | list[Any] | None:
    """Return the array that `value` stands for, as a list if it holds objects, or else None."""
    if not isinstance(value, Record):
        return value if isinstance(value, np.ndarray) else None
    if value.name != "numpy.core.multiarray._reconstruct":
        return None
    _, shape, dtype, is_fortran, data = value.state
    if isinstance(data, list):
        return data
    return array_of(_bytes(data), _dtype(dtype), shape, bool(is_fortran))


def _key(value: Any) -> Any:
    """Return `value` if it is quick to hash, as nested tuples need not be."""
    if isinstance(value, tuple) and (len(value) > _LONGEST_KEY or tuple in map(type, value)):
        raise Unreadable("a key in it is a long or nested tuple")
    return value


def _scalar(dtype: Record, data: Any) -> Any:
    is_empty_text = dtype.arguments[0] == "U0"
    return "" if is_empty_text else array_of(_bytes(data), _dtype(dtype), (), False).item()


def _set(items: Any = ()) -> set[Any]:
    return set(map(_key, items if isinstance(items, list | tuple) else [[]]))


# Calls whose result is plain data, which is made at once.
_BUILDERS: dict[str, Callable[..., Any]] = {
    "_codecs.encode": lambda text, _: str.encode(text, "latin-1"),
    "builtins.bytes": lambda: b"",
    "builtins.frozenset": _set,
    "builtins.set": _set,
    "collections.OrderedDict": dict,
    "collections.defaultdict": lambda _=None: {},
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": lambda data, dtype, shape, order: array_of(
        _bytes(data), _dtype(dtype), shape, order == "F"
    ),
}
_INERT = {
    *_BUILDERS,
    *("builtins.hash", "builtins.int", "builtins.long"),
    *("numpy.core.multiarray._reconstruct", "numpy.dtype", "numpy.ndarray"),
    *("numpy.random.__RandomState_ctor", "numpy.random._mt19937.MT19937"),
    *("numpy.random._pickle.__bit_generator_ctor", "numpy.random._pickle.__randomstate_ctor"),
}

_CONSTANTS = {pickle.NONE: None, pickle.NEWTRUE: True, pickle.NEWFALSE: False}
_NUMBERS = {pickle.BININT1: "<B", pickle.BININT2: "<H", pickle.BININT: "<i", pickle.BINFLOAT: ">d"}
_TUPLES = {pickle.EMPTY_TUPLE: 0, pickle.TUPLE1: 1, pickle.TUPLE2: 2, pickle.TUPLE3: 3}
_EMPTY = {pickle.EMPTY_LIST: list, pickle.EMPTY_DICT: dict, pickle.EMPTY_SET: set}
# Each has the format of its length, and its encoding if it is text.
_STRINGS = {
    pickle.SHORT_BINUNICODE: ("<B", "utf-8"),
    pickle.BINUNICODE: ("<I", "utf-8"),
    pickle.BINUNICODE8: ("<Q", "utf-8"),
    pickle.SHORT_BINSTRING: ("<B", "latin-1"),
    pickle.BINSTRING: ("<I", "latin-1"),
    pickle.SHORT_BINBYTES: ("<B", None),
    pickle.BINBYTES: ("<I", None),
    pickle.BINBYTES8: ("<Q", None),
    pickle.BYTEARRAY8: ("<Q", None),
}
_MEMOIZE, _SHORT_TEXT, _GET, _INTEGER = (
    pickle.MEMOIZE + pickle.SHORT_BINUNICODE + pickle.LONG_BINGET + pickle.BININT
)
_FOUR_BYTES, _LONGEST_QUICK = struct.Struct("<i").unpack_from, 2 + 255


class _Machine:
    """The stack machine of pickle's protocols 2 to 5, for data alone."""

    def __init__(self, content: memoryview, allowed: Collection[str]) -> None:
        self._content, self._allowed, self._at = content, allowed, 0
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self._built = 0  # items and bytes, as one stored value can be the argument of many calls

    def _take(self, length: int) -> memoryview:
        start, self._at = self._at, self._at + length
        if self._at > len(self._content):
            raise CutShort("it is cut short, or gives a false size")
        return self._content[start : self._at]

    def _number(self, form: str) -> Any:
        return struct.unpack(form, self._take(struct.calcsize(form)))[0]

    def _line(self) -> str:
        text = bytes(self._content[self._at : self._at + _LONGEST_NAME]).partition(b"\n")[0]
        return str(self._take(len(text) + 1)[:-1], "utf-8")

    def _popped(self, start: int) -> list[Any]:
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _name(self, module: str, name: str) -> Name:
        text = ".".join((module, name))[:_LONGEST_NAME]
        known = text.replace("numpy._core.", "numpy.core.").replace("__builtin__.", "builtins.")
        if known not in _INERT and known not in self._allowed:
            raise Unreadable(
                f"it is a pickle that names {text!r}, and fw2v runs no code from a file. If you "
                "trust it, load it with its own program and export it with save_word2vec_format"
            )
        return Name(known)

    def _call(self, name: Any, arguments: Any) -> Any:
        if not (isinstance(name, Name) and isinstance(arguments, tuple)):
            raise ValueError
        if name.text not in _BUILDERS:
            return Record(name.text, arguments)
        self._built += sum(len(own) for own in arguments[:4] if hasattr(own, "__len__"))
        if self._built > 4 * len(self._content):
            raise Unreadable("it makes far more data than it holds")
        return _BUILDERS[name.text](*arguments)

    def _add(self, code: bytes, items: list[Any]) -> None:
        target = self._stack[-1]
        if code in (pickle.SETITEM, pickle.SETITEMS):
            dict.update(target, zip(map(_key, items[::2]), items[1::2], strict=True))
        elif code == pickle.ADDITEMS:
            set.update(target, map(_key, items))
        else:
            list.extend(target, items)

    def _step(self, code: bytes) -> None:
        stack = self._stack
        if code == pickle.MEMOIZE:
            self._memo[len(self._memo)] = stack[-1]
        elif code in _STRINGS:
            form, encoding = _STRINGS[code]
            data = self._take(self._number(form))
            stack.append(str(data, encoding, "surrogatepass") if encoding else data)
        elif code in _NUMBERS:
            stack.append(self._number(_NUMBERS[code]))
        elif code in (pickle.BINGET, pickle.LONG_BINGET):
            stack.append(self._memo[self._number("<B" if code == pickle.BINGET else "<I")])
        elif code in (pickle.BINPUT, pickle.LONG_BINPUT):
            self._memo[self._number("<B" if code == pickle.BINPUT else "<I")] = stack[-1]
        elif code in _CONSTANTS:
            stack.append(_CONSTANTS[code])
        elif code in _EMPTY:
            stack.append(_EMPTY[code]())
        elif code == pickle.MARK:
            self._marks.append(len(stack))
        elif code in _TUPLES or code == pickle.TUPLE:
            start = self._marks.pop() if code == pickle.TUPLE else len(stack) - _TUPLES[code]
            stack.append(tuple(self._popped(start)))
        elif code == pickle.FROZENSET:
            stack.append(_set(self._popped(self._marks.pop())))
        elif code in (pickle.APPENDS, pickle.SETITEMS, pickle.ADDITEMS):
            self._add(code, self._popped(self._marks.pop()))
        elif code in (pickle.APPEND, pickle.SETITEM):
            self._add(code, self._popped(-1 if code == pickle.APPEND else -2))
        elif code == pickle.LONG1 and (length := self._number("<B")) <= _LONGEST_INTEGER:
            stack.append(int.from_bytes(self._take(length), "little", signed=True))
        elif code == pickle.INT:  # how Python 2 wrote 64 bits
            stack.append(int(self._line()[:_LONGEST_INTEGER]))
        elif code == pickle.GLOBAL:
            stack.append(self._name(self._line(), self._line()))
        elif code == pickle.STACK_GLOBAL:
            stack.append(self._name(*self._popped(-2)))
        elif code in (pickle.REDUCE, pickle.NEWOBJ):
            stack.append(self._call(*self._popped(-2)))
        elif code == pickle.BUILD and isinstance(stack[-2], Record):
            stack[-2].state = stack[-1]
            stack.pop()
        elif code in (pickle.PROTO, pickle.FRAME, pickle.READONLY_BUFFER):
            self._take({pickle.PROTO: 1, pickle.FRAME: 8}.get(code, 0))
        else:
            raise Unreadable(f"it is a pickle with the opcode {code!r}, which no model needs")

    def _read_keys(self) -> None:
        """Read any run of the four opcodes that make up most of a vocabulary, quickly."""
        content, at, stack, memo = self._content, self._at, self._stack, self._memo
        last = len(content) - _LONGEST_QUICK
        while at < last:
            if (code := content[at]) == _MEMOIZE:
                memo[len(memo)], at = stack[-1], at + 1
            elif code == _SHORT_TEXT:
                start, at = at + 2, at + 2 + content[at + 1]
                stack.append(str(content[start:at], "utf-8", "surrogatepass"))
            elif code in (_GET, _INTEGER):
                (number,), at = _FOUR_BYTES(content, at + 1), at + 5
                stack.append(memo[number] if code == _GET else number)
            else:
                break
        self._at = at

    def run(self) -> Any:
        while (code := bytes(self._take(1))) != pickle.STOP:
            self._step(code)
            self._read_keys()
        return self._stack.pop()


def read_pickle(content: memoryview, allowed: Collection[str]) -> Any:
    """Return the pickle's value. It may name only NumPy's arrays, containers and `allowed`.

    Arrays stay records until `as_array` is given them. A damaged file may also raise any of
    `DAMAGE`, here or when its values are used.
    """
    return _Machine(content, allowed).run()


DAMAGE = ArithmeticError, AttributeError, LookupError, TypeError, ValueError
