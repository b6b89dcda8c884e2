"""Changes to a pickle: to its graph of objects, which keep it well formed, and to its opcodes."""

import io
import math
import pickle
import pickletools
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

_NUMBERS = [0, 1, -1, 2, 3, 99, 101, 255, 10**4, 10**6, 10**9, 2**31 - 1, 2**31, -(2**31), 2**32]
_NUMBERS += [2**53, 2**62, 2**63 - 1, 2**63, -(2**63), 2**64, 10**60]
_FLOATS = [0.0, 0.5, -0.5, 7.0, 1e-320, 1e30, 1e308, -1e308, math.inf, -math.inf, math.nan]
_TEXTS = ["", " ", "7", "</s>", "a b", "a\0b", "a\nb", "\ud800", "é" * 300, "x" * 20_000, "../a"]
_DTYPES = ["f2", "f8", ">f4", "i1", "u1", "i8", "u8", ">i4", "?", "c8", "O", "U3", "S3", "M8[s]"]
_OPCODES = [opcode.code.encode("latin-1") for opcode in pickletools.opcodes]
_HEADER_BYTES = 3  # Without these, a file is not taken for a pickle.


class Call:
    """A stand-in for an object. Each name in a pickle gets a subclass, with its `target`."""

    target: tuple[str, str]
    arguments: Any
    state: Any
    items: dict[Any, Any]

    def __new__(cls, *arguments: Any) -> "Call":
        call = super().__new__(cls)
        call.arguments = arguments
        call.state = None
        call.items = {}
        return call

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arguments, self.state, None, iter(self.items.items())


def named(module: str, name: str) -> type[Call]:
    """Return the stand-in for a class or function."""
    return type(name, (Call,), {"target": (module, name)})


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_array = module.startswith("numpy") and "random" not in module
        if is_array or module == "_codecs":
            return super().find_class(module, name)
        return named(module, name)


class _Writer(pickle._Pickler):  # Only the one in Python lets a subclass write a name.
    def memoize(self, obj: Any) -> None:
        # Under protocol 5, the base class fails on the shared bytes of a second empty array.
        writer: Any = self
        if id(obj) not in writer.memo:
            pickle._Pickler.memoize(self, obj)  # type: ignore[attr-defined]

    def save_global(self, obj: Any, name: Any = None) -> None:
        writer: Any = self
        if isinstance(obj, type) and issubclass(obj, Call):
            writer.write(pickle.GLOBAL + "".join(f"{part}\n" for part in obj.target).encode())
        else:
            pickle._Pickler.save_global(self, obj, name)  # type: ignore[attr-defined]


def load_graph(sample: bytes) -> Any:
    """Return the objects of a trusted pickle, with real arrays and stand-ins for all others."""
    return _Reader(io.BytesIO(sample), encoding="latin-1").load()


def dump_graph(graph: Any, random: Random) -> bytes:
    """Return a pickle of `graph`, in any protocol that gensim uses."""
    stream = io.BytesIO()
    _Writer(stream, random.choice([2, 3, 4, 4, 5])).dump(graph)
    return stream.getvalue()


def _shared_nest(random: Random) -> Any:
    """Return a value that is small in a pickle, and vast to whatever walks through it."""
    kind = random.choice([list, tuple])
    value: Any = random.choice([1, "a"])
    for _ in range(random.choice([3, 12, 40])):
        value = kind([value] * 4)
    return value


def _any_value(random: Random) -> Any:
    circle: list[Any] = []
    circle.append(circle)
    unknown = named("script", "Unknown")
    return random.choice(
        [
            *(random.choice(values) for values in (_NUMBERS, _FLOATS, _TEXTS) for _ in range(2)),
            *(None, True, b"\xff", [], {}, (), (1, "a"), {1: 2}, {"a"}),
            *(circle, _shared_nest(random), ["x" * 20_000] * 2000, unknown, unknown(1)),
            np.ones(random.choice([(), (0,), (3,), (2, 2)]), random.choice(_DTYPES)),
            np.empty((2**39, 0), np.float32),
        ]
    )


def changed_array(array: NDArray[Any], random: Random) -> NDArray[Any]:
    """Return a sound array with another shape, type or value."""
    array = np.atleast_1d(array).copy()
    choice = random.randrange(6)
    if array.dtype == object and array.size:
        at = random.randrange(array.size)
        array.flat[at] = changed_graph(array.flat[at], random)
    elif choice == 0:
        shapes = [array[:0], array[:1], array[:-1], array[..., :1], array.T, array[np.newaxis]]
        return random.choice([*shapes, array.ravel(), np.concatenate([array, array])])
    elif array.dtype.kind in "fiu" and array.size:
        if choice == 1:
            return array.astype(random.choice(_DTYPES))
        is_float = array.dtype.kind == "f"
        number = random.choice(_FLOATS if is_float else [n for n in _NUMBERS if abs(n) < 2**63])
        places = slice(None) if choice == 2 else random.randrange(array.size)
        array.flat[places] = np.array(number).astype(array.dtype)
    return array


def _as_call(array: NDArray[Any]) -> Call:
    """Return the parts of an array's pickle, so that they can be made to disagree."""
    call = named("numpy.core.multiarray", "_reconstruct")(np.ndarray, (0,), b"b")
    dtype = named("numpy", "dtype")(array.dtype.str[1:], False, True)
    dtype.state = array.dtype.__reduce__()[2]
    state: Any = array.__reduce__()[2]
    version, shape, _, is_fortran, data = state
    call.state = version, shape, dtype, is_fortran, data
    return call


def _change_dict(table: dict[Any, Any], random: Random, depth: int) -> None:
    keys = list(table)
    # A model's few arrays and parts have more ways to go wrong than its many numbers.
    weights = [
        (40 if key == "wv" else 6 if isinstance(value, Call | np.ndarray | dict | list) else 1)
        for key, value in table.items()
    ]
    (key,) = random.choices(keys, weights)
    choice = random.randrange(12)
    if choice == 0:
        del table[key]
    elif choice == 1:
        table[random.choice([*_TEXTS, *_NUMBERS, *_FLOATS, ((1,),), None])] = table[key]
    elif choice == 2:
        table[key] = table[random.choice(keys)]
    elif choice == 3:
        table["added"] = _any_value(random)
    else:
        table[key] = changed_graph(table[key], random, depth + 1)


def _changed_list(items: list[Any], random: Random, depth: int) -> list[Any]:
    at = random.randrange(len(items))
    choice = random.randrange(8)
    if choice == 0:
        return items[:at]
    if choice == 1:
        return [*items, items[at]]
    return [*items[:at], changed_graph(items[at], random, depth + 1), *items[at + 1 :]]


def changed_graph(value: Any, random: Random, depth: int = 0) -> Any:
    """Return `value` with one change somewhere within it. The original may change too."""
    if depth > 12 or (depth and random.random() < 0.1):
        return _any_value(random)
    if isinstance(value, np.ndarray):
        if not value.size or random.random() < 0.2:
            return changed_graph(_as_call(value), random, depth + 1)
        return changed_array(value, random)
    if isinstance(value, Call):
        choice = random.random()
        if choice < 0.04:
            value.__class__ = named("script", "Subclass")
        elif value.items:
            _change_dict(value.items, random, depth)
        elif value.arguments and choice < 0.3:
            value.arguments = tuple(_changed_list(list(value.arguments), random, depth))
        else:
            value.state = changed_graph(value.state, random, depth)
        return value
    if isinstance(value, dict) and value:
        _change_dict(value, random, depth)
        return value
    if isinstance(value, list | tuple) and value:
        return type(value)(_changed_list(list(value), random, depth))
    if isinstance(value, int | np.integer) and random.random() < 0.8:
        return random.choice([*_NUMBERS, int(value) + 1, int(value) - 1, float(value)])
    if isinstance(value, float) and random.random() < 0.8:
        return random.choice(_FLOATS)
    return _any_value(random)


def changed_opcodes(content: bytes, random: Random) -> bytes:
    """Return a pickle in which one opcode is lost, repeated, replaced or has another argument."""
    starts = [start for _, _, start in pickletools.genops(content) if start]
    index = random.randrange(1, len(starts) - 1)
    start, stop = starts[index : index + 2]
    opcode = content[start:stop]
    other = random.randrange(len(starts) - 1)
    width = min(len(opcode) - 1, random.choice([1, 2, 4, 8]))
    argument = (random.choice(_NUMBERS) % 256**width).to_bytes(width, "little")
    replacements = [
        b"",
        opcode * (2 if len(opcode) > 100 else random.choice([2, 20_000])),
        content[starts[other] : starts[other + 1]],
        random.choice(_OPCODES) + opcode[1:],
        random.choice(_OPCODES) + opcode,
        opcode + pickle.TUPLE1 * 20_000,
        *[opcode[:1] + argument + opcode[1 + width :]] * 3,
    ]
    if random.random() < 0.03:
        return content[: max(start, _HEADER_BYTES)]
    return content[:start] + random.choice(replacements) + content[stop:]
