"""Functions of each lane of a one-row tile: clipping, the inverse root, exp2 and log."""

import math
from collections.abc import Sequence
from typing import Any

from numba.core import cgutils

from fw2v.compute.codegen import (
    FUSABLE,
    INT,
    Typed,
    call_intrinsic,
    constant,
    multiply_add,
    primitive,
)
from fw2v.compute.tiles import Tile, broadcast


@primitive
def clip(_: Any, row: Tile, limit: Any) -> Typed:
    """Keep each lane within ±limit. NaN stays NaN."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value = builder.extract_value(args[0], 0)
        high = broadcast(context, builder, args[1], limit, row)[0]
        for comparison, bound in ((">", high), ("<", builder.fneg(high))):
            value = builder.select(builder.fcmp_ordered(comparison, value, bound), bound, value)
        return cgutils.pack_array(builder, [value])

    return row(row, limit), emit


@primitive
def zero_below(_: Any, row: Tile, limit: Any) -> Typed:
    """Set each lane that is below `limit` to 0. NaN stays NaN."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value = builder.extract_value(args[0], 0)
        below = builder.fcmp_ordered(
            "<", value, broadcast(context, builder, args[1], limit, row)[0]
        )
        return cgutils.pack_array(builder, [builder.select(below, constant(0.0, row.lanes), value)])

    return row(row, limit), emit


@primitive
def inverse_root(_: Any, row: Tile) -> Typed:
    """Return 1 / √x of each lane, to within a few units in the last place."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value = builder.extract_value(args[0], 0)
        root = call_intrinsic(builder, "sqrt", value.type, [value], "fast")
        inverse = builder.fdiv(constant(1, row.lanes), root, flags=("fast",))
        return cgutils.pack_array(builder, [inverse])

    return row(row), emit


def _polynomial(builder: Any, coefficients: Sequence[float], value: Any) -> Any:
    result, *rest = (constant(coefficient, value.type.count) for coefficient in coefficients)
    for coefficient in rest:
        result = multiply_add(builder, result, value, coefficient)
    return result


# Least-squares fit of 2**f on [-1/2, 1/2], highest power first; relative error under 4e-6.
_EXP2_FRACTION = (0.00960040, 0.05591689, 0.24023718, 0.69312197, 1.0)
LOG2_E = math.log2(math.e)  # exp(x) is exp2(x * LOG2_E)
_LN_2 = math.log(2)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's lowest bits


@primitive
def exp2(_: Any, row: Tile) -> Typed:
    """Return 2 to the power of each lane, for lanes within ±126."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        power, rounder = builder.extract_value(args[0], 0), constant(_ROUNDER, row.lanes)
        rounded = builder.fadd(power, rounder)
        fraction = builder.fsub(power, builder.fsub(rounded, rounder))
        result = _polynomial(builder, _EXP2_FRACTION, fraction)
        bias, shift = constant(127, row.lanes, INT), constant(23, row.lanes, INT)
        scale = builder.shl(builder.add(builder.bitcast(rounded, bias.type), bias), shift)
        result = builder.fmul(result, builder.bitcast(scale, result.type), flags=FUSABLE)
        return cgutils.pack_array(builder, [result])

    return row(row), emit


# Least-squares fit of log(1 + f) / f on [0, 1], highest power first; its log is within 2e-6.
_LOG_FRACTION = (-0.01787732, 0.0841971, -0.19223705, 0.31687717, -0.49770282, 0.99988891)


@primitive
def log(_: Any, row: Tile) -> Typed:
    """Return the natural logarithm of each lane, for lanes above 0. NaN stays NaN."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value, bias = builder.extract_value(args[0], 0), constant(127, row.lanes, INT)
        shift = constant(23, row.lanes, INT)
        exponent = builder.sub(builder.lshr(builder.bitcast(value, bias.type), shift), bias)
        scale = builder.bitcast(builder.shl(builder.sub(bias, exponent), shift), value.type)
        fraction = multiply_add(builder, value, scale, constant(-1, row.lanes))
        whole = builder.fmul(builder.sitofp(exponent, value.type), constant(_LN_2, row.lanes))
        factor = _polynomial(builder, _LOG_FRACTION, fraction)
        return cgutils.pack_array(builder, [multiply_add(builder, factor, fraction, whole)])

    return row(row), emit
