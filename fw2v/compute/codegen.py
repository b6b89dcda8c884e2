"""Helpers that emit LLVM code, shared by the primitives for addresses and tiles."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

FLOAT, INT = ir.FloatType(), ir.IntType(32)
FUSABLE = ("contract",)  # allows a fused multiply-add, and unlike "fast" keeps NaN alive
Typed = tuple[Any, Callable[..., Any]]
primitive = intrinsic(prefer_literal=True)


def constant(value: float, lanes: int, kind: Any = FLOAT) -> Any:
    return ir.Constant(ir.VectorType(kind, lanes), [value] * lanes)


def shuffle(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    mask = ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(left, right, mask)


def concatenate(builder: Any, left: Any, right: Any) -> Any:
    return shuffle(builder, left, right, range(2 * left.type.count))


def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=FUSABLE), addend, flags=FUSABLE)


def call_intrinsic(builder: Any, name: str, result: Any, args: list[Any], flag: str) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in args])
    name = f"llvm.{name}.v{args[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, args, fastmath=(flag,))


def forbid_unrolling(builder: Any) -> None:
    """Stop LLVM from unrolling loops: tiles already fill the registers, so they would spill."""
    builder.function.attributes.add("optsize")


def vector_pointers(builder: Any, addresses: Any, column: Any, lanes: int) -> list[Any]:
    """Return a pointer to the `lanes` floats at `column` of one address, or of each in a tuple."""
    forbid_unrolling(builder)
    several = isinstance(addresses.type, ir.ArrayType)
    starts = cgutils.unpack_tuple(builder, addresses) if several else [addresses]
    floats = [builder.gep(builder.inttoptr(at, FLOAT.as_pointer()), [column]) for at in starts]
    return [builder.bitcast(at, ir.VectorType(FLOAT, lanes).as_pointer()) for at in floats]
