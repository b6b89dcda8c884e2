"""Raw addresses and prefetching, for kernels.

Kernels name memory by address, so one kernel serves a matrix row and a scratch row alike. Nothing
checks bounds here.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fw2v.compute.codegen import INT, Typed, forbid_unrolling, primitive, vector_pointers


@primitive
def address(_: Any, array: Any, index: Any) -> Typed:
    """Return the address at which `array[index]` starts."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        forbid_unrolling(builder)
        fields = context.make_array(array)(context, builder, args[0])
        offset = builder.mul(args[1], builder.extract_value(fields.strides, 0))
        return builder.add(builder.ptrtoint(fields.data, offset.type), offset)

    return types.intp(array, types.intp), emit


@primitive
def addresses_at(_: Any, start: Any, count: Any) -> Typed | None:
    """Return a tuple of the `count` addresses that are stored from `start` on."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        stored = context.get_value_type(call.return_type).as_pointer()
        return builder.load(builder.inttoptr(args[0], stored))

    return types.UniTuple(types.intp, count.literal_value)(types.intp, count), emit


def _prefetcher(to_write: bool, level: int) -> Any:
    """Make a primitive that starts to fetch the cache line at `column` of each of `rows`."""

    def typed(_: Any, rows: Any, column: Any) -> Typed:
        def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, INT, INT, INT])
            function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            for at in vector_pointers(builder, args[0], args[1], 1):
                line = builder.bitcast(at, cgutils.voidptr_t)
                builder.call(function, [line, INT(int(to_write)), INT(4 - level), INT(1)])

        return types.void(rows, types.intp), emit

    return primitive(typed)


prefetch, prefetch_to_write = _prefetcher(False, level=1), _prefetcher(True, level=1)
prefetch_far = _prefetcher(False, level=2)  # that cache can wait for more lines at once
