"""Numba's two contexts, which know how to type and to lower each operation, as kernels use them.

Each shares its tables with Numba's own, so it knows all that that one does. But a program's other
uses of Numba are compiled just as they would be without fw2v.
"""

import hashlib
from collections.abc import Sequence
from typing import Any, TypeVar

from numba import types
from numba.core import datamodel, typing
from numba.core.cpu import CPUContext, CPUTargetOptions
from numba.core.registry import cpu_target

from fw2v.compute import cpu
from fw2v.compute.arguments import ArgumentModels, InlinedArguments, Unboxer
from fw2v.compute.backend import Backend, HelperLibrary

Context = TypeVar("Context")

_NAME_DIGITS = 32  # of the hexadecimal digest in a function's name


class _TypingContext(typing.Context):
    """Remembers the type of each call. Numba would work it out at every pass over every use."""

    known_calls: dict[Any, Any]

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        if not all(isinstance(argument, types.Type) for argument in args):  # as a constant index
            return super().resolve_function_type(function, args, kws)
        call = (function, tuple(args), tuple(dict(kws).items()))
        if self.known_calls.get(call) is None:
            self.known_calls[call] = super().resolve_function_type(function, args, kws)
        return self.known_calls[call]


class _TargetContext(CPUContext):
    """Lowers functions for `Backend`, in as few instructions as it can."""

    def get_arg_packer(self, argument_types: Sequence[Any]) -> Any:
        if not isinstance(argument_types, InlinedArguments):
            return super().get_arg_packer(argument_types)
        return datamodel.ArgPacker(ArgumentModels(self.data_model_manager), argument_types)

    def get_python_api(self, builder: Any) -> Any:
        return Unboxer(self, builder)

    def declare_function(self, module: Any, description: Any) -> Any:
        function = super().declare_function(module, description)
        # This orders the instructions for the host, and adds none. llvmlite's `add` refuses it.
        set.add(function.attributes, f'"tune-cpu"="{cpu.CPU_NAME}"')
        return function

    def mangler(self, name: str, arguments: Any, *, abi_tags: Any = (), uid: Any = None) -> Any:
        """Return a function's symbol, with a digest in place of kilobytes of its types' names."""
        digest = hashlib.sha256(repr((arguments, abi_tags)).encode()).hexdigest()
        return super().mangler(name, (), abi_tags=[digest[:_NAME_DIGITS]], uid=uid)

    def get_executable(self, library: Any, description: Any, environment: Any) -> Any:
        if isinstance(library, HelperLibrary):
            return library  # It has no machine code, and Numba needs only a key for it.
        return super().get_executable(library, description, environment)


def _sharing(context: Any, kind: type[Context]) -> Context:
    """Return an instance of the subclass `kind` that shares the tables of `context`."""
    copy = object.__new__(kind)
    vars(copy).update(vars(context))
    return copy


class _Target:
    """What a Numba dispatcher compiles with."""

    options = CPUTargetOptions

    def __init__(self) -> None:
        self.typing_context = _sharing(cpu_target.typing_context, _TypingContext)
        self.typing_context.known_calls = {}
        context: Any = _sharing(cpu_target.target_context, _TargetContext)
        vars(context).pop("call_conv", None)  # Some releases keep it, bound to their own context.
        self.target_context = context.subtarget(
            typing_context=self.typing_context, _internal_codegen=Backend("fw2v")
        )


TARGET = _Target()
