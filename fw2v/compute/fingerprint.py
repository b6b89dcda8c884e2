"""A kernel's fingerprint: a digest of all that is compiled into it, which names its cached code.

Numba freezes the helpers and constants that a kernel refers to, but notices only edits to the
kernel's own file. So the fingerprint follows each name that the kernel loads to its value, and on
through every helper that it reaches. It does not matter how a name was imported, and an edit to
anything that the kernel does not reach keeps its cached code.

Types and operators are registered with Numba, so no name leads to them. Only this folder may import
Numba, and its whole source is part of every fingerprint.
"""

import enum
import functools
import hashlib
import opcode
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import binding
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

from fw2v.compute import cpu

_LOAD_GLOBAL = opcode.opmap["LOAD_GLOBAL"]
_LOAD_ATTRIBUTE = {opcode.opmap.get("LOAD_ATTR"), opcode.opmap.get("LOAD_METHOD")}
_CACHE = opcode.opmap.get("CACHE")  # This is padding between instructions.
# From these versions on, an instruction keeps a flag in the bit below the index of its name.
_GLOBAL_FLAG_BITS = 1 if sys.version_info >= (3, 11) else 0
_ATTRIBUTE_FLAG_BITS = 1 if sys.version_info >= (3, 12) else 0


def _describe_compiler() -> bytes:
    """Return a digest of what all kernels depend on: the CPU, the libraries and this folder."""
    target = (binding.get_process_triple(), cpu.TARGET_CPU, cpu.TARGET_FEATURES, cpu.LANES)
    python = sys.implementation.cache_tag, getattr(sys, "abiflags", "")
    versions = (python, numba.__version__, llvmlite.__version__, np.__version__)
    digest = hashlib.sha256(repr((target, versions, numba.config.BOUNDSCHECK)).encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


# The source is read on import, since by a kernel's first call it may no longer be what is running.
_COMPILER = _describe_compiler()


def fingerprint(kernel: Dispatcher, argument_types: Iterable[Any]) -> str:
    """Return a digest that changes whenever the kernel's code for these Numba types could.

    Call it no earlier than the kernel itself, when all that the kernel refers to has been defined.
    """
    description = _Description()
    description.add(kernel)
    for argument_type in argument_types:
        description.add_argument_type(argument_type)
    text = "\n".join(description.lines)
    return hashlib.sha256(_COMPILER + text.encode()).hexdigest()


@functools.cache
def global_references(code: CodeType) -> list[tuple[str, ...]]:
    """Return each global that `code` loads, with the attributes that follow: `("np", "uint64")`.

    This reads the bytecode itself, because `dis` is slow enough to delay every start.
    """
    references: list[tuple[str, ...]] = []
    follows_global = False
    high_bits = 0
    for operation, low_bits in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        if operation == _CACHE:
            continue
        argument = high_bits | low_bits
        high_bits = 0
        if operation == opcode.EXTENDED_ARG:
            high_bits = argument << 8
        elif operation == _LOAD_GLOBAL:
            references.append((code.co_names[argument >> _GLOBAL_FLAG_BITS],))
            follows_global = True
        elif follows_global and operation in _LOAD_ATTRIBUTE:
            references[-1] += (code.co_names[argument >> _ATTRIBUTE_FLAG_BITS],)
        else:
            follows_global = False
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # A nested function shares the globals.
            references += global_references(constant)
    return list(dict.fromkeys(references))


def _global_values(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each global that `function` loads, or of a module's member."""
    for name, *attributes in global_references(function.__code__):
        if name not in function.__globals__:
            continue  # It is one of Python's built-ins.
        value = function.__globals__[name]
        for attribute in attributes:
            if isinstance(value, ModuleType):
                value = getattr(value, attribute)
        yield name, value


class _Description:
    """Lines that describe some values and all that they refer to, the same in every process."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._function_numbers: dict[FunctionType, int] = {}

    def add(self, value: Any) -> None:
        """Describe a value that Numba may freeze into compiled code."""
        if isinstance(value, Dispatcher):
            self.add(value.targetoptions)
            self.add(value.locals)
            self._add_function(value.py_func)
        elif isinstance(value, _Intrinsic):
            self._add_function(value._defn)
        elif isinstance(value, FunctionType):
            if value.__module__.startswith("fw2v."):
                self._add_function(value)
            else:
                self._add_name(value)
        elif isinstance(value, CodeType):
            self._add_code(value)
        elif isinstance(value, type):
            self._add_class(value)
        elif isinstance(value, enum.Enum):
            self._add_class(type(value))
            self.lines.append(value.name)
        elif isinstance(value, tuple | list):
            self._add_class(type(value))
            self._add_items(value)
        elif isinstance(value, dict):
            self._add_items(value.items())
        elif isinstance(value, set | frozenset):
            self._add_items(sorted(value, key=repr))  # A set's own order varies by process.
        elif isinstance(value, np.ndarray | np.generic):
            content = hashlib.sha256(value.tobytes()).hexdigest()
            self.lines.append(f"{type(value)} {value.dtype!r} {value.shape} {content}")
        elif isinstance(value, ModuleType):
            raise TypeError(
                f"A kernel passes the module {value.__name__} around, so its cache cannot tell "
                "which members it uses. Write module.member."
            )
        elif hasattr(value, "__module__") and hasattr(value, "__qualname__"):
            self._add_name(value)  # It is a library's function, whose repr may hold an address.
        else:
            self.lines.append(repr(value))

    def add_argument_type(self, numba_type: Any) -> None:
        """Describe the classes within a Numba type, whose own name omits a record's fields."""
        if hasattr(numba_type, "instance_class"):
            self._add_class(numba_type.instance_class)
        if isinstance(numba_type, numba.types.BaseTuple):
            for member_type in numba_type.types:
                self.add_argument_type(member_type)
        elif isinstance(numba_type, numba.types.Optional):
            self.add_argument_type(numba_type.type)

    def _add_name(self, value: Any) -> None:
        self.lines.append(f"{value.__module__}.{value.__qualname__}")

    def _add_items(self, items: Any) -> None:
        self.lines.append(f"{len(items)} items")
        for item in items:
            self.add(item)

    def _add_class(self, cls: Any) -> None:
        self._add_name(cls)
        if issubclass(cls, enum.Enum):
            self.add({name: member.value for name, member in cls.__members__.items()})
        elif hasattr(cls, "_fields"):
            self.lines.append(repr(cls._fields))
            self.add(cls._field_defaults)

    def _add_function(self, function: FunctionType) -> None:
        if function in self._function_numbers:
            self.lines.append(f"function {self._function_numbers[function]} again")
            return
        self._function_numbers[function] = len(self._function_numbers)
        self._add_name(function)
        self._add_code(function.__code__)
        self.add(function.__defaults__)
        self.add(function.__kwdefaults__)
        self._add_items([cell.cell_contents for cell in function.__closure__ or ()])
        for name, value in _global_values(function):
            self.lines.append(f"global {name}")
            self.add(value)

    def _add_code(self, code: CodeType) -> None:
        """Describe the bytecode, but not its line numbers, which an edit above it would move."""
        parameters = (code.co_argcount, code.co_kwonlyargcount, code.co_flags)
        names = (code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars)
        handlers = getattr(code, "co_exceptiontable", b"")  # Python 3.10 has none.
        self.lines.append(repr((parameters, names, code.co_code.hex(), handlers)))
        self._add_items(code.co_consts)
