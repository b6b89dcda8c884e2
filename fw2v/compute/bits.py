"""Bit sets of up to 64 members, each held in one integer."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

BITS = 64


@intrinsic
def trailing_zeros(_: Any, bits: Any) -> Any:
    """Return the index of the lowest bit that is set, or BITS if none is."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic(prefer_literal=True)
def bytes_between(_: Any, start: Any, low: Any, high: Any) -> Any:
    """Return a mask of the BITS bytes at address `start`, set where `low` <= byte <= `high`."""
    if not isinstance(low, types.IntegerLiteral) or not isinstance(high, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), BITS)
        loaded = builder.load(builder.inttoptr(args[0], vector.as_pointer()), align=1)
        # A byte below `low` wraps around to a large one, so one comparison tests both bounds.
        above_low = builder.sub(loaded, ir.Constant(vector, [low.literal_value] * BITS))
        extent = ir.Constant(vector, [high.literal_value - low.literal_value] * BITS)
        in_range = builder.icmp_unsigned("<=", above_low, extent)
        return builder.bitcast(in_range, ir.IntType(BITS))

    return types.int64(types.intp, low, high), emit
