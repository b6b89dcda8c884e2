"""Atomic counters that threads share inside a kernel, named by the address of a 64-bit integer.

Whatever a thread wrote before it added to a counter is seen by one that reads the new count.
"""

import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_YIELD = "SwitchToThread" if os.name == "nt" else "sched_yield"


def _counter(builder: Any, at: Any) -> Any:
    return builder.inttoptr(at, ir.IntType(64).as_pointer())


@intrinsic
def atomic_load(_: Any, at: Any) -> Any:
    """Return the value of the counter at the address `at`."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        return builder.load_atomic(_counter(builder, args[0]), ordering="acquire", align=8)

    return types.int64(types.intp), emit


@intrinsic
def atomic_add(_: Any, at: Any, by: Any) -> Any:
    """Raise the counter at the address `at` by `by`."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        builder.atomic_rmw("add", _counter(builder, args[0]), args[1], ordering="acq_rel")

    return types.void(types.intp, types.int64), emit


@intrinsic
def compare_and_increment(_: Any, at: Any, expected: Any) -> Any:
    """Add 1 to a counter if it still holds `expected`, and return whether this thread did."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> Any:
        counter = _counter(builder, args[0])
        old_count = args[1]
        new_count = builder.add(old_count, old_count.type(1))
        value_and_success = builder.cmpxchg(
            counter, old_count, new_count, ordering="acq_rel", failordering="acquire"
        )
        return builder.extract_value(value_and_success, 1)

    return types.boolean(types.intp, types.int64), emit


@intrinsic
def yield_thread(_: Any) -> Any:
    """Offer this core to another thread that is ready to run."""

    def emit(context: Any, builder: Any, call: Any, args: Any) -> None:
        prototype = ir.FunctionType(ir.IntType(32), [])
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, _YIELD), [])

    return types.void(), emit
