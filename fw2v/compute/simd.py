"""Tiles of floats held in SIMD registers, as a Numba type.

This is the only module that knows the width of the host's registers. A tile has a fixed
number of rows and lanes, and `+ - * /` broadcast tiles and scalars as NumPy does. Memory is named
by address, so one kernel serves a matrix row and a scratch row alike. Nothing checks bounds here.
"""

import math
import operator
import os
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, models, register_model

from fw2v.errors import Fw2vError

CPU_NAME: str = config.CPU_NAME or binding.get_host_cpu_name()
CPU_FEATURES: str = (
    binding.get_host_cpu_features().flatten()
    if config.CPU_FEATURES is None
    else config.CPU_FEATURES
)
_FEATURES = CPU_FEATURES.split(",")


def _choose_lanes() -> int:
    if forced := os.environ.get("FW2V_LANES"):
        if forced not in ("4", "8", "16"):
            raise Fw2vError(f"FW2V_LANES is {forced!r}; set it to 4, 8 or 16, or unset it.")
        return int(forced)
    return 16 if "+avx512f" in _FEATURES else 8 if "+avx" in _FEATURES else 4


LANES = _choose_lanes()
# ARM's 32 registers of four lanes. Forced to four, AVX takes its tiles, for the tests.
NEON = LANES == 4 and ("+avx" in _FEATURES or "+sse2" not in _FEATURES)
CACHE_LINE = 16  # in floats
HALF = 8  # lanes in each half of the tile that `row_sums` and `side_by_side` return

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FUSABLE = ("contract",)  # allows a fused multiply-add, and unlike "fast" keeps NaN alive
_Typed = tuple[Any, Callable[..., Any]]
_primitive = intrinsic(prefer_literal=True)


class Tile(types.Type):
    def __init__(self, rows: int, lanes: int) -> None:
        self.rows, self.lanes = rows, lanes
        super().__init__(name=f"Tile({rows}x{lanes})")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(ir.VectorType(_FLOAT, tile.lanes), tile.rows))


def _constant(value: float, lanes: int, kind: Any = _FLOAT) -> Any:
    return ir.Constant(ir.VectorType(kind, lanes), [value] * lanes)


def _shuffle(builder: Any, left: Any, right: Any, lanes: Sequence[int]) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(left, right, mask)


def _join(builder: Any, left: Any, right: Any) -> Any:
    return _shuffle(builder, left, right, range(2 * left.type.count))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, shape: Tile) -> list[Any]:
    """The rows of a tile or a scalar, stretched to `shape`."""
    if isinstance(kind, Tile):
        rows = cgutils.unpack_tuple(builder, value, kind.rows)
    else:
        scalar = context.cast(builder, value, kind, types.float32)
        rows = [builder.insert_element(_constant(0, 1), scalar, _INT(0))]
    if rows[0].type.count != shape.lanes:
        rows = [_shuffle(builder, row, row, [0] * shape.lanes) for row in rows]
    return rows * (shape.rows // len(rows))


def _forbid_unrolling(builder: Any) -> None:
    """Code that uses tiles already fills the registers, so unrolling it only makes them spill."""
    builder.function.attributes.add("optsize")


def _pointers(builder: Any, addresses: Any, column: Any, lanes: int) -> list[Any]:
    _forbid_unrolling(builder)
    several = isinstance(addresses.type, ir.ArrayType)
    starts = cgutils.unpack_tuple(builder, addresses) if several else [addresses]
    floats = [builder.gep(builder.inttoptr(at, _FLOAT.as_pointer()), [column]) for at in starts]
    return [builder.bitcast(at, ir.VectorType(_FLOAT, lanes).as_pointer()) for at in floats]


def _define_arithmetic(functions: Sequence[Any], instruction: str) -> None:
    class Broadcasting(AbstractTemplate):
        def generic(self, operands: Any, _: Any) -> Any:
            tiles = [operand for operand in operands if isinstance(operand, Tile)]
            if not tiles:
                return None
            shape = Tile(max(tile.rows for tile in tiles), max(tile.lanes for tile in tiles))
            return signature(shape, *operands)

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        left, right = (
            _broadcast(context, builder, value, kind, call.return_type)
            for value, kind in zip(args, call.args, strict=True)
        )
        operate = getattr(builder, instruction)
        rows = [operate(a, b, flags=_FUSABLE) for a, b in zip(left, right, strict=True)]
        return cgutils.pack_array(builder, rows)

    for function in functions:
        infer_global(function)(Broadcasting)
        for operands in ((Tile, Tile), (Tile, types.Number), (types.Number, Tile)):
            lower_builtin(function, *operands)(emit)


_define_arithmetic([operator.add, operator.iadd], "fadd")
_define_arithmetic([operator.sub], "fsub")
_define_arithmetic([operator.mul, operator.imul], "fmul")
_define_arithmetic([operator.truediv], "fdiv")


@_primitive
def address(_: Any, array: Any, index: Any) -> _Typed:
    """Where `array[index]` starts."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        _forbid_unrolling(builder)
        fields = context.make_array(array)(context, builder, args[0])
        offset = builder.mul(args[1], builder.extract_value(fields.strides, 0))
        return builder.add(builder.ptrtoint(fields.data, offset.type), offset)

    return types.intp(array, types.intp), emit


@_primitive
def addresses_at(_: Any, start: Any, count: Any) -> _Typed | None:
    """A tuple of the `count` addresses that are stored from `start` on."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        stored = context.get_value_type(call.return_type).as_pointer()
        return builder.load(builder.inttoptr(args[0], stored))

    return types.UniTuple(types.intp, count.literal_value)(types.intp, count), emit


@_primitive
def zeros(_: Any, rows: Any, lanes: Any) -> _Typed | None:
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(lanes, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return context.get_constant_null(call.return_type)

    return Tile(rows.literal_value, lanes.literal_value)(rows, lanes), emit


@_primitive
def load(_: Any, rows: Any, column: Any, lanes: Any) -> _Typed | None:
    """`lanes` floats from `column` on, of one row's address or of each in a tuple."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    tile = Tile(getattr(rows, "count", 1), lanes.literal_value)

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        pointers = _pointers(builder, args[0], args[1], tile.lanes)
        return cgutils.pack_array(builder, [builder.load(at, align=4) for at in pointers])

    return tile(rows, types.intp, lanes), emit


@_primitive
def load_upright(_: Any, row: Any, column: Any, count: Any) -> _Typed | None:
    """`count` consecutive floats as a tile of one lane, to scale each row of another tile."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        columns = [builder.add(args[1], args[1].type(k)) for k in range(count.literal_value)]
        pointers = [_pointers(builder, args[0], at, 1)[0] for at in columns]
        return cgutils.pack_array(builder, [builder.load(at, align=4) for at in pointers])

    return Tile(count.literal_value, 1)(types.intp, types.intp, count), emit


@_primitive
def store(_: Any, rows: Any, column: Any, tile: Tile) -> _Typed:
    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        pointers = _pointers(builder, args[0], args[1], tile.lanes)
        for at, row in zip(pointers, cgutils.unpack_tuple(builder, args[2]), strict=True):
            builder.store(row, at, align=4)

    return types.void(rows, types.intp, tile), emit


@_primitive
def add_to(_: Any, rows: Any, column: Any, tile: Tile) -> _Typed:
    """Add row by row, so an address given twice gets both. Returns each as it was just before."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        pointers, before = _pointers(builder, args[0], args[1], tile.lanes), []
        for at, row in zip(pointers, cgutils.unpack_tuple(builder, args[2]), strict=True):
            before.append(builder.load(at, align=4))
            builder.store(builder.fadd(before[-1], row, flags=_FUSABLE), at, align=4)
        return cgutils.pack_array(builder, before)

    return tile(rows, types.intp, tile), emit


def _fetch_lines(builder: Any, rows: Any, column: Any, to_write: bool, level: int) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for at in _pointers(builder, rows, column, 1):
        line = builder.bitcast(at, cgutils.voidptr_t)
        builder.call(function, [line, _INT(int(to_write)), _INT(4 - level), _INT(1)])


@_primitive
def prefetch(_: Any, rows: Any, column: Any, to_write: Any) -> _Typed | None:
    """Start fetching the cache line at `column` of each row."""
    if not isinstance(to_write, types.BooleanLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        _fetch_lines(builder, args[0], args[1], to_write.literal_value, level=1)

    return types.void(rows, types.intp, to_write), emit


@_primitive
def prefetch_far(_: Any, rows: Any, column: Any) -> _Typed:
    """Only into the second-level cache, which can wait for more lines at once."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        _fetch_lines(builder, args[0], args[1], False, level=2)

    return types.void(rows, types.intp), emit


@_primitive
def add_rows(_: Any, tile: Tile) -> _Typed:
    """One row: the sum of all."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        total, *rows = cgutils.unpack_tuple(builder, args[0])
        for row in rows:
            total = builder.fadd(total, row, flags=_FUSABLE)
        return cgutils.pack_array(builder, [total])

    return Tile(1, tile.lanes)(tile), emit


@_primitive
def add_products(_: Any, sums: Tile, pair: Tile, rows: Any, column: Any) -> _Typed:
    """`sums` plus `rows` times the first of `pair`, stacked on `rows` times the second.

    Each row is loaded just before its two products, so it needs only one spare register.
    """

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        totals, factors = (cgutils.unpack_tuple(builder, tile) for tile in args[:2])
        for k, at in enumerate(_pointers(builder, args[2], args[3], sums.lanes)):
            row = builder.load(at, align=4)
            for slot, factor in zip((k, k + rows.count), factors, strict=True):
                totals[slot] = _multiply_add(builder, factor, row, totals[slot])
        return cgutils.pack_array(builder, totals)

    return sums(sums, pair, rows, types.intp), emit


def _fold_pairs(builder: Any, vectors: list[Any], unit: int, span: int) -> list[Any]:
    """Halve the list: within each `span` of lanes, add neighbouring runs of `unit` lanes."""
    lanes = vectors[0].type.count
    evens = [
        source + group + lane
        for group in range(0, lanes, span)
        for source in (0, lanes)
        for lane in range(span)
        if lane // unit % 2 == 0
    ]
    odds = [lane + unit for lane in evens]
    return [
        builder.fadd(_shuffle(builder, left, right, evens), _shuffle(builder, left, right, odds))
        for left, right in zip(vectors[::2], vectors[1::2], strict=True)
    ]


@_primitive
def row_sums(_: Any, tile: Tile, groups: Any) -> _Typed | None:
    """One row: the sums of the first group of rows from lane 0, and of any second from HALF."""
    if not isinstance(groups, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        rows, middle = cgutils.unpack_tuple(builder, args[0]), tile.rows // groups.literal_value
        padding = [_constant(0, tile.lanes)] * HALF
        vectors = (rows[:middle] + padding)[:HALF] + (rows[middle:] + padding)[:HALF]
        # Shuffles within 128 bits are the cheap ones, so they go first, while vectors are many.
        for _ in range(2):
            vectors = _fold_pairs(builder, vectors, unit=1, span=4)
        while len(vectors) * tile.lanes > 2 * HALF:
            vectors = _fold_pairs(builder, vectors, unit=4, span=tile.lanes)
        while len(vectors) > 1:
            vectors = [_join(builder, *vectors[k : k + 2]) for k in range(0, len(vectors), 2)]
        return cgutils.pack_array(builder, vectors)

    return Tile(1, 2 * HALF)(tile, groups), emit


@_primitive
def side_by_side(_: Any, first: Any, second: Any) -> _Typed:
    """One row, from two scalars or two rows of HALF lanes."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        halves = [
            _broadcast(context, builder, value, kind, Tile(1, HALF))[0]
            for value, kind in zip(args, call.args, strict=True)
        ]
        return cgutils.pack_array(builder, [_join(builder, *halves)])

    return Tile(1, 2 * HALF)(first, second), emit


@_primitive
def clip(_: Any, row: Tile, limit: Any) -> _Typed:
    """Keep each lane within ±limit. NaN stays NaN."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value = builder.extract_value(args[0], 0)
        high = _broadcast(context, builder, args[1], limit, row)[0]
        for comparison, bound in ((">", high), ("<", builder.fneg(high))):
            value = builder.select(builder.fcmp_ordered(comparison, value, bound), bound, value)
        return cgutils.pack_array(builder, [value])

    return row(row, limit), emit


@_primitive
def zero_below(_: Any, row: Tile, limit: Any) -> _Typed:
    """NaN stays NaN."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value = builder.extract_value(args[0], 0)
        below = builder.fcmp_ordered(
            "<", value, _broadcast(context, builder, args[1], limit, row)[0]
        )
        return cgutils.pack_array(
            builder, [builder.select(below, _constant(0.0, row.lanes), value)]
        )

    return row(row, limit), emit


@_primitive
def any_above(_: Any, row: Tile, limit: Any) -> _Typed:
    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        bound = _broadcast(context, builder, args[1], limit, row)[0]
        above = builder.fcmp_ordered(">", builder.extract_value(args[0], 0), bound)
        return cgutils.is_not_null(builder, builder.bitcast(above, ir.IntType(row.lanes)))

    return types.boolean(row, limit), emit


def _call_intrinsic(builder: Any, name: str, result: Any, args: list[Any], flag: str) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in args])
    name = f"llvm.{name}.v{args[-1].type.count}f32"
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, args, fastmath=(flag,))


@_primitive
def lane_sum(_: Any, row: Tile) -> _Typed:
    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        operands = [_FLOAT(-0.0), builder.extract_value(args[0], 0)]
        return _call_intrinsic(builder, "vector.reduce.fadd", _FLOAT, operands, "reassoc")

    return types.float32(row), emit


@_primitive
def inverse_root(_: Any, row: Tile) -> _Typed:
    """1 / √x of each lane, to within a few last bits."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value = builder.extract_value(args[0], 0)
        root = _call_intrinsic(builder, "sqrt", value.type, [value], "fast")
        inverse = builder.fdiv(_constant(1, row.lanes), root, flags=("fast",))
        return cgutils.pack_array(builder, [inverse])

    return row(row), emit


def _multiply_add(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    return builder.fadd(builder.fmul(left, right, flags=_FUSABLE), addend, flags=_FUSABLE)


def _polynomial(builder: Any, coefficients: Sequence[float], value: Any) -> Any:
    result, *rest = (_constant(coefficient, value.type.count) for coefficient in coefficients)
    for coefficient in rest:
        result = _multiply_add(builder, result, value, coefficient)
    return result


# Least-squares fit of 2**f on [-1/2, 1/2], highest power first; relative error under 4e-6.
_EXP2_FRACTION = (0.00960040, 0.05591689, 0.24023718, 0.69312197, 1.0)
LOG2_E = math.log2(math.e)  # exp(x) is exp2(x * LOG2_E)
_LN_2 = math.log(2)
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's lowest bits


@_primitive
def exp2(_: Any, row: Tile) -> _Typed:
    """2 to the power of each lane, for lanes within ±126."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        power, rounder = builder.extract_value(args[0], 0), _constant(_ROUNDER, row.lanes)
        rounded = builder.fadd(power, rounder)
        fraction = builder.fsub(power, builder.fsub(rounded, rounder))
        result = _polynomial(builder, _EXP2_FRACTION, fraction)
        bias, shift = _constant(127, row.lanes, _INT), _constant(23, row.lanes, _INT)
        scale = builder.shl(builder.add(builder.bitcast(rounded, bias.type), bias), shift)
        result = builder.fmul(result, builder.bitcast(scale, result.type), flags=_FUSABLE)
        return cgutils.pack_array(builder, [result])

    return row(row), emit


# Least-squares fit of log(1 + f) / f on [0, 1], highest power first; its log is within 2e-6.
_LOG_FRACTION = (-0.01787732, 0.0841971, -0.19223705, 0.31687717, -0.49770282, 0.99988891)


@_primitive
def log(_: Any, row: Tile) -> _Typed:
    """The natural logarithm of each lane, for lanes above 0. NaN stays NaN."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        value, bias = builder.extract_value(args[0], 0), _constant(127, row.lanes, _INT)
        shift = _constant(23, row.lanes, _INT)
        exponent = builder.sub(builder.lshr(builder.bitcast(value, bias.type), shift), bias)
        scale = builder.bitcast(builder.shl(builder.sub(bias, exponent), shift), value.type)
        fraction = _multiply_add(builder, value, scale, _constant(-1, row.lanes))
        whole = builder.fmul(builder.sitofp(exponent, value.type), _constant(_LN_2, row.lanes))
        factor = _polynomial(builder, _LOG_FRACTION, fraction)
        return cgutils.pack_array(builder, [_multiply_add(builder, factor, fraction, whole)])

    return row(row), emit
