"""Helpers that emit LLVM code, shared by the primitives for addresses and tiles.

A primitive is a Numba intrinsic. It is called at compile time with the types of its arguments, and
returns a signature and a function `emit`, which writes the instructions. There `call` is that
signature, and `args` holds LLVM's values of the arguments, in order. A primitive that needs a
constant returns None for any other argument, which Numba reports as a typing error.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

FLOAT = ir.FloatType()
INT = ir.IntType(32)
FUSABLE = ("contract",)  # This allows a fused multiply-add, and unlike "fast" it keeps NaN alive.
Typed = tuple[Any, Callable[..., Any]]  # a primitive's signature and its `emit`
primitive = intrinsic(prefer_literal=True)


def constant(value: float, lanes: int, kind: Any = FLOAT) -> Any:
    """Return a vector with `value` in each of its lanes, which have the LLVM type `kind`."""
    return ir.Constant(ir.VectorType(kind, lanes), [value] * lanes)


def shuffle(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    """Return a vector of the chosen `lanes`, which count through `left` and then `right`."""
    mask = ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(left, right, mask)


def concatenate(builder: Any, left: Any, right: Any) -> Any:
    """Join two vectors of the same length into one."""
    return shuffle(builder, left, right, range(2 * left.type.count))


def multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return `left * right + addend`, in one instruction if the CPU has it."""
    return builder.fadd(builder.fmul(left, right, flags=FUSABLE), addend, flags=FUSABLE)


def call_intrinsic(builder: Any, name: str, result: Any, args: list[Any], flag: str) -> Any:
    """Call one of LLVM's own functions, whose last argument is a vector of floats.

    :param name: Its name without the prefix and the vector's type, such as "sqrt".
    :param result: The LLVM type that it returns.
    :param flag: The fast-math flag of the call.
    """
    prototype = ir.FunctionType(result, [argument.type for argument in args])
    full_name = f"llvm.{name}.v{args[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, prototype, full_name)
    return builder.call(function, args, fastmath=(flag,))


def forbid_unrolling(builder: Any) -> None:
    """Stop LLVM from unrolling loops: tiles already fill the registers, so they would spill."""
    builder.function.attributes.add("optsize")


def vector_pointers(builder: Any, addresses: Any, column: Any, lanes: int) -> list[Any]:
    """Return a pointer to the `lanes` floats at `column` of one address, or of each in a tuple."""
    forbid_unrolling(builder)
    is_tuple = isinstance(addresses.type, ir.ArrayType)
    starts = cgutils.unpack_tuple(builder, addresses) if is_tuple else [addresses]
    floats = [
        builder.gep(builder.inttoptr(start, FLOAT.as_pointer()), [column]) for start in starts
    ]
    vector_pointer = ir.VectorType(FLOAT, lanes).as_pointer()
    return [builder.bitcast(pointer, vector_pointer) for pointer in floats]
