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

# A pickle starts with its protocol, and then a frame, a name or an empty container.
PICKLE_START = re.compile(rb"\x80[\x02-\x05][\x8c\x95c(\]}]")
# A damaged file may raise any of these, while it is read or when its values are used.
DAMAGE = ArithmeticError, AttributeError, LookupError, TypeError, ValueError

_DTYPE = re.compile(r"[fiub][1248]|[US][1-9]\d{0,5}|O[48]")
_BYTE_ORDERS = "<", ">", "|", "="

# These limits keep a small file from costing much time or memory.
_MOST_NAME_CHARACTERS = 200
_MOST_KEY_ITEMS = 16
_MOST_INTEGER_BYTES = 32
_MOST_DIMENSIONS = 3
_MOST_ARRAY_ITEMS = 1 << 40
_MOST_BUILT_PER_BYTE = 4  # the items and bytes that calls may copy, for each byte of the file
_MOST_BUILDER_ARGUMENTS = 4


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
    code = record.arguments[0]
    byte_order = record.state[1]
    if not (record.name == "numpy.dtype" and _DTYPE.fullmatch(code) and byte_order in _BYTE_ORDERS):
        raise ValueError
    return np.dtype(byte_order + code)


def _bytes(data: Any) -> bytes | memoryview:
    """Return an array's data, which Python 2 stored as a string."""
    return data.encode("latin-1") if isinstance(data, str) else memoryview(data)


def array_of(data: Any, dtype: np.dtype[Any], shape: Any, is_fortran: bool) -> NDArray[Any]:
    """Return a view of `data`, if it has exactly the size that `shape` claims."""
    if len(shape) > _MOST_DIMENSIONS or not all(0 <= side < _MOST_ARRAY_ITEMS for side in shape):
        raise Unreadable("an array in it has an impossible shape")
    if dtype.hasobject or not dtype.itemsize:
        raise Unreadable("an array in it holds objects, and not numbers")
    claimed_bytes = math.prod(map(int, shape)) * dtype.itemsize
    if claimed_bytes != len(data):
        raise Unreadable(f"an array in it claims {claimed_bytes:,} bytes, but has {len(data):,}")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")


def as_array(value: Any) -> NDArray[Any] | list[Any] | None:
    """Return the array that `value` stands for, as a list if it holds objects, or else None."""
    if isinstance(value, np.ndarray):
        return value
    if not (isinstance(value, Record) and value.name == "numpy.core.multiarray._reconstruct"):
        return None
    _version, shape, dtype, is_fortran, data = value.state
    if isinstance(data, list):
        return data
    return array_of(_bytes(data), _dtype(dtype), shape, is_fortran=bool(is_fortran))


def _key(value: Any) -> Any:
    """Return `value` if it is quick to hash, as nested tuples need not be."""
    if isinstance(value, tuple) and (len(value) > _MOST_KEY_ITEMS or tuple in map(type, value)):
        raise Unreadable("a key in it is a long or nested tuple")
    return value


def _build_scalar(dtype: Record, data: Any) -> Any:
    if dtype.arguments[0] == "U0":  # An empty string has no bytes to view.
        return ""
    return array_of(_bytes(data), _dtype(dtype), shape=(), is_fortran=False).item()


def _build_array(data: Any, dtype: Record, shape: Any, order: str) -> NDArray[Any]:
    return array_of(_bytes(data), _dtype(dtype), shape, is_fortran=order == "F")


def _build_set(items: Any = ()) -> set[Any]:
    if not isinstance(items, list | tuple):
        raise TypeError
    return set(map(_key, items))


# The result of each of these calls is plain data, so it is made at once.
_BUILDERS: dict[str, Callable[..., Any]] = {
    "_codecs.encode": lambda text, _encoding: str.encode(text, "latin-1"),
    "builtins.bytes": lambda: b"",
    "builtins.frozenset": _build_set,
    "builtins.set": _build_set,
    "collections.OrderedDict": dict,
    "collections.defaultdict": lambda _factory=None: {},
    "numpy.core.multiarray.scalar": _build_scalar,
    "numpy.core.numeric._frombuffer": _build_array,
}
# Any pickle may name these. A call of one that has no builder becomes a `Record`.
_ALWAYS_ALLOWED = {
    *_BUILDERS,
    "builtins.hash",
    "builtins.int",
    "builtins.long",
    "numpy.core.multiarray._reconstruct",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.random.__RandomState_ctor",
    "numpy.random._mt19937.MT19937",
    "numpy.random._pickle.__bit_generator_ctor",
    "numpy.random._pickle.__randomstate_ctor",
}

# Each of these tables holds a family of opcodes, with what tells its members apart.
_CONSTANTS = {pickle.NONE: None, pickle.NEWTRUE: True, pickle.NEWFALSE: False}
_EMPTY_CONTAINERS = {pickle.EMPTY_LIST: list, pickle.EMPTY_DICT: dict, pickle.EMPTY_SET: set}
_TUPLE_LENGTHS = {pickle.EMPTY_TUPLE: 0, pickle.TUPLE1: 1, pickle.TUPLE2: 2, pickle.TUPLE3: 3}
_IGNORED_ARGUMENT_BYTES = {pickle.PROTO: 1, pickle.FRAME: 8, pickle.READONLY_BUFFER: 0}
_GET_FORMATS = {pickle.BINGET: "<B", pickle.LONG_BINGET: "<I"}
_PUT_FORMATS = {pickle.BINPUT: "<B", pickle.LONG_BINPUT: "<I"}
_NUMBER_FORMATS = {
    pickle.BININT1: "<B",
    pickle.BININT2: "<H",
    pickle.BININT: "<i",
    pickle.BINFLOAT: ">d",
}
# Each has the format of its length, and its encoding if it is text.
_STRING_FORMATS = {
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

# These four opcodes make up most of a vocabulary. The longest is a string of 255 bytes.
_MEMOIZE = ord(pickle.MEMOIZE)
_SHORT_BINUNICODE = ord(pickle.SHORT_BINUNICODE)
_LONG_BINGET = ord(pickle.LONG_BINGET)
_BININT = ord(pickle.BININT)
_LONGEST_COMMON_OPCODE = 2 + 255
_unpack_int32 = struct.Struct("<i").unpack_from


class _Machine:
    """The stack machine of pickle's protocols 2 to 5, for data alone."""

    def __init__(self, content: memoryview, allowed: Collection[str]) -> None:
        self._content = content
        self._allowed = allowed
        self._at = 0
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        # One stored value can be the argument of many calls, so the total that they copy is capped.
        self._built = 0

    def run(self) -> Any:
        """Execute the whole pickle, and return its value."""
        while (code := bytes(self._take(1))) != pickle.STOP:
            self._step(code)
            self._run_common_opcodes()
        return self._stack.pop()

    def _step(self, code: bytes) -> None:
        """Execute the opcode `code`, whose argument comes next."""
        if code == pickle.MEMOIZE:
            self._memo[len(self._memo)] = self._stack[-1]
        elif code in _PUT_FORMATS:
            self._memo[self._number(_PUT_FORMATS[code])] = self._stack[-1]
        elif code == pickle.MARK:
            self._marks.append(len(self._stack))
        elif code in (pickle.APPENDS, pickle.SETITEMS, pickle.ADDITEMS):
            self._add_items(code, self._pop_to_mark())
        elif code == pickle.APPEND:
            self._add_items(code, self._pop_from(-1))
        elif code == pickle.SETITEM:
            self._add_items(code, self._pop_from(-2))
        elif code == pickle.BUILD and isinstance(self._stack[-2], Record):
            state = self._stack.pop()
            self._stack[-1].state = state
        elif code in _IGNORED_ARGUMENT_BYTES:
            self._take(_IGNORED_ARGUMENT_BYTES[code])
        else:
            self._stack.append(self._value(code))

    def _value(self, code: bytes) -> Any:
        """Return the value that the opcode `code` pushes, and refuse any unknown opcode."""
        if code in _NUMBER_FORMATS:
            return self._number(_NUMBER_FORMATS[code])
        if code in _GET_FORMATS:
            return self._memo[self._number(_GET_FORMATS[code])]
        if code in _STRING_FORMATS:
            length_format, encoding = _STRING_FORMATS[code]
            data = self._take(self._number(length_format))
            return str(data, encoding, "surrogatepass") if encoding else data
        if code in _CONSTANTS:
            return _CONSTANTS[code]
        if code in _EMPTY_CONTAINERS:
            return _EMPTY_CONTAINERS[code]()
        if code in _TUPLE_LENGTHS:
            return tuple(self._pop_from(len(self._stack) - _TUPLE_LENGTHS[code]))
        if code == pickle.TUPLE:
            return tuple(self._pop_to_mark())
        if code == pickle.FROZENSET:
            return _build_set(self._pop_to_mark())
        if code in (pickle.REDUCE, pickle.NEWOBJ):
            callee, arguments = self._pop_from(-2)
            return self._call(callee, arguments)
        if code == pickle.GLOBAL:
            module = self._line()
            return self._name(module, self._line())
        if code == pickle.STACK_GLOBAL:
            module, name = self._pop_from(-2)
            return self._name(module, name)
        if code == pickle.INT:  # This is how Python 2 wrote an integer of 64 bits.
            return int(self._line()[:_MOST_INTEGER_BYTES])
        if code == pickle.LONG1:
            length = self._number("<B")
            if length <= _MOST_INTEGER_BYTES:
                return int.from_bytes(self._take(length), "little", signed=True)
        raise Unreadable(f"it is a pickle with the opcode {code!r}, which no model needs")

    def _run_common_opcodes(self) -> None:
        """Execute any run of the four commonest opcodes, as `_step` would but without calls."""
        content = self._content
        stack = self._stack
        memo = self._memo
        at = self._at
        # Stopping this far from the end spares each opcode a test that its argument is all there.
        stop = len(content) - _LONGEST_COMMON_OPCODE
        while at < stop:
            code = content[at]
            if code == _MEMOIZE:
                memo[len(memo)] = stack[-1]
                at += 1
            elif code == _SHORT_BINUNICODE:
                start = at + 2  # The text comes after the opcode and one byte of length.
                at = start + content[at + 1]
                stack.append(str(content[start:at], "utf-8", "surrogatepass"))
            elif code in (_LONG_BINGET, _BININT):
                (number,) = _unpack_int32(content, at + 1)
                stack.append(memo[number] if code == _LONG_BINGET else number)
                at += 1 + 4
            else:
                break
        self._at = at

    def _take(self, length: int) -> memoryview:
        start = self._at
        self._at += length
        if self._at > len(self._content):
            raise CutShort("it is cut short, or gives a false size")
        return self._content[start : self._at]

    def _number(self, form: str) -> Any:
        return struct.unpack(form, self._take(struct.calcsize(form)))[0]

    def _line(self) -> str:
        ahead = bytes(self._content[self._at : self._at + _MOST_NAME_CHARACTERS])
        line, _, _ = ahead.partition(b"\n")
        self._take(len(line) + 1)
        return line.decode()

    def _pop_from(self, start: int) -> list[Any]:
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _pop_to_mark(self) -> list[Any]:
        return self._pop_from(self._marks.pop())

    def _name(self, module: str, name: str) -> Name:
        """Return the name of an allowed class or function, and refuse any other."""
        text = ".".join((module, name))[:_MOST_NAME_CHARACTERS]
        # NumPy 2 and Python 2 have other names for the same modules.
        canonical = text.replace("numpy._core.", "numpy.core.").replace("__builtin__.", "builtins.")
        if canonical not in _ALWAYS_ALLOWED and canonical not in self._allowed:
            raise Unreadable(
                f"it is a pickle that names {text!r}, and fw2v runs no code from a file. If you "
                "trust it, load it with its own program and export it with save_word2vec_format"
            )
        return Name(canonical)

    def _call(self, callee: Any, arguments: Any) -> Any:
        """Return plain data if `callee` has a builder, or else a record of the call."""
        if not (isinstance(callee, Name) and isinstance(arguments, tuple)):
            raise ValueError
        if callee.text not in _BUILDERS:
            return Record(callee.text, arguments)
        for argument in arguments[:_MOST_BUILDER_ARGUMENTS]:
            if hasattr(argument, "__len__"):
                self._built += len(argument)
        if self._built > _MOST_BUILT_PER_BYTE * len(self._content):
            raise Unreadable("it makes far more data than it holds")
        return _BUILDERS[callee.text](*arguments)

    def _add_items(self, code: bytes, items: list[Any]) -> None:
        """Add `items` to the container on top of the stack."""
        container = self._stack[-1]
        # Called through its class, each method raises TypeError for any other kind of container.
        if code in (pickle.SETITEM, pickle.SETITEMS):
            keys = map(_key, items[::2])
            values = items[1::2]
            dict.update(container, zip(keys, values, strict=True))
        elif code == pickle.ADDITEMS:
            set.update(container, map(_key, items))
        else:
            list.extend(container, items)


def read_pickle(content: memoryview, allowed: Collection[str]) -> Any:
    """Return a pickle's value, in which arrays stay records until `as_array` is given them.

    A damaged file raises `Unreadable` or any of `DAMAGE`, here or when its values are used.

    :param content: The whole pickle.
    :param allowed: The full names that it may use, besides NumPy's arrays and Python's containers.
    """
    return _Machine(content, allowed).run()
