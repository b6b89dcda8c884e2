"""The tile: a small matrix of floats held in SIMD registers, as a Numba type.

A tile has a fixed number of rows and lanes, and `+ - * /` broadcast tiles and scalars as NumPy
does. Tiles are loaded from and stored to raw addresses, and nothing checks bounds.
"""

import operator
from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from fw2v.compute.codegen import (
    FLOAT,
    FUSABLE,
    INT,
    Typed,
    concatenate,
    constant,
    multiply_add,
    primitive,
    shuffle,
    vector_pointers,
)

TARGET_LANES = 8  # lanes in each half of the tile that `row_sums` and `side_by_side` return


class Tile(types.Type):
    def __init__(self, rows: int, lanes: int) -> None:
        self.rows, self.lanes = rows, lanes
        super().__init__(name=f"Tile({rows}x{lanes})")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        super().__init__(manager, tile, ir.ArrayType(ir.VectorType(FLOAT, tile.lanes), tile.rows))


def broadcast(context: Any, builder: Any, value: Any, kind: Any, shape: Tile) -> list[Any]:
    """Return the rows of a tile or a scalar, broadcast to `shape`."""
    if isinstance(kind, Tile):
        rows = cgutils.unpack_tuple(builder, value, kind.rows)
    else:
        scalar = context.cast(builder, value, kind, types.float32)
        rows = [builder.insert_element(constant(0, 1), scalar, INT(0))]
    if rows[0].type.count != shape.lanes:
        rows = [shuffle(builder, row, row, [0] * shape.lanes) for row in rows]
    return rows * (shape.rows // len(rows))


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
            broadcast(context, builder, value, kind, call.return_type)
            for value, kind in zip(args, call.args, strict=True)
        )
        operate = getattr(builder, instruction)
        rows = [operate(a, b, flags=FUSABLE) for a, b in zip(left, right, strict=True)]
        return cgutils.pack_array(builder, rows)

    for function in functions:
        infer_global(function)(Broadcasting)
        for operands in ((Tile, Tile), (Tile, types.Number), (types.Number, Tile)):
            lower_builtin(function, *operands)(emit)


_define_arithmetic([operator.add, operator.iadd], "fadd")
_define_arithmetic([operator.sub], "fsub")
_define_arithmetic([operator.mul, operator.imul], "fmul")
_define_arithmetic([operator.truediv], "fdiv")


@primitive
def zeros(_: Any, rows: Any, lanes: Any) -> Typed | None:
    if not isinstance(rows, types.IntegerLiteral) or not isinstance(lanes, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return context.get_constant_null(call.return_type)

    return Tile(rows.literal_value, lanes.literal_value)(rows, lanes), emit


@primitive
def load(_: Any, rows: Any, column: Any, lanes: Any) -> Typed | None:
    """Load `lanes` floats from `column` on, of one row's address or of each in a tuple."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    tile = Tile(getattr(rows, "count", 1), lanes.literal_value)

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        pointers = vector_pointers(builder, args[0], args[1], tile.lanes)
        return cgutils.pack_array(builder, [builder.load(at, align=4) for at in pointers])

    return tile(rows, types.intp, lanes), emit


@primitive
def load_column(_: Any, row: Any, column: Any, count: Any) -> Typed | None:
    """Load `count` consecutive floats as a column, which can scale each row of another tile."""
    if not isinstance(count, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        columns = [builder.add(args[1], args[1].type(k)) for k in range(count.literal_value)]
        pointers = [vector_pointers(builder, args[0], at, 1)[0] for at in columns]
        return cgutils.pack_array(builder, [builder.load(at, align=4) for at in pointers])

    return Tile(count.literal_value, 1)(types.intp, types.intp, count), emit


@primitive
def store(_: Any, rows: Any, column: Any, tile: Tile) -> Typed:
    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        pointers = vector_pointers(builder, args[0], args[1], tile.lanes)
        for at, row in zip(pointers, cgutils.unpack_tuple(builder, args[2]), strict=True):
            builder.store(row, at, align=4)

    return types.void(rows, types.intp, tile), emit


@primitive
def add_to(_: Any, rows: Any, column: Any, tile: Tile) -> Typed:
    """Add `tile` to memory, and return each row as it was just before.

    Rows are added one by one, so an address that is listed twice gets both.
    """

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        pointers, before = vector_pointers(builder, args[0], args[1], tile.lanes), []
        for at, row in zip(pointers, cgutils.unpack_tuple(builder, args[2]), strict=True):
            before.append(builder.load(at, align=4))
            builder.store(builder.fadd(before[-1], row, flags=FUSABLE), at, align=4)
        return cgutils.pack_array(builder, before)

    return tile(rows, types.intp, tile), emit


@primitive
def add_products(_: Any, sums: Tile, pair: Tile, rows: Any, column: Any) -> Typed:
    """Return `sums` plus `rows` times the first of `pair`, stacked on `rows` times the second.

    Each row is loaded just before its two products, so it needs only one spare register.
    """

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        totals, factors = (cgutils.unpack_tuple(builder, tile) for tile in args[:2])
        for k, at in enumerate(vector_pointers(builder, args[2], args[3], sums.lanes)):
            row = builder.load(at, align=4)
            for slot, factor in zip((k, k + rows.count), factors, strict=True):
                totals[slot] = multiply_add(builder, factor, row, totals[slot])
        return cgutils.pack_array(builder, totals)

    return sums(sums, pair, rows, types.intp), emit


@primitive
def side_by_side(_: Any, first: Any, second: Any) -> Typed:
    """Join two scalars, or two rows of TARGET_LANES lanes, into one row."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        halves = [
            broadcast(context, builder, value, kind, Tile(1, TARGET_LANES))[0]
            for value, kind in zip(args, call.args, strict=True)
        ]
        return cgutils.pack_array(builder, [concatenate(builder, *halves)])

    return Tile(1, 2 * TARGET_LANES)(first, second), emit
