"""A kernel's annotations declare the only types that it is compiled for."""

from typing import NamedTuple

import numpy as np
import pytest

from fw2v.compute import jit
from fw2v.types import Floats, Matrix, Strided


class Scaling(NamedTuple):
    factor: float
    offsets: Floats | None


@jit.helper
def offset_of(offsets):
    if offsets is None:
        return 0.0
    return offsets[0]


def scaled_corner(rows: Strided[Matrix[Floats]], scaling: Scaling, column: int) -> float:
    return rows[1, column] * scaling.factor + offset_of(scaling.offsets)


ROWS = np.arange(6, dtype=np.float32).reshape(2, 3)
ONE = np.ones(1, np.float32)


def test_types_that_depend_on_the_input_need_no_more_code():
    kernel = jit.kernel(scaled_corner)
    read_only = np.frombuffer(ROWS.tobytes(), np.float32).reshape(2, 3)
    for _ in range(2):
        assert kernel(ROWS, Scaling(0.5, None), 2) == 2.5
        assert kernel(ROWS[:, 1:], Scaling(2, None), np.int32(0)) == 8
        assert kernel(ROWS.T, Scaling(np.float64(2), None), True) == 8
        assert kernel(read_only, Scaling(1, ONE), column=0) == 4
    assert kernel.signatures == kernel.declared
    assert len(kernel.declared) == 2


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ((ROWS.astype(np.float64), Scaling(1.0, None), 0), "rows is array(float64"),
        ((ROWS, Scaling(np.float32(1), None), 0), "scaling.factor is float32"),
        ((ROWS, Scaling(1.0, ROWS[:, 0]), 0), "scaling.offsets is array(float32, 1d, A)"),
    ],
)
def test_other_types_get_their_own_code_and_are_noted(arguments, fault):
    assert jit.kernel(scaled_corner)(*arguments) == 3
    assert fault in jit.UNDECLARED_CALLS.pop()


def test_a_variant_that_was_left_out_is_noted():
    kernel = jit.kernel_of([set()])(scaled_corner)
    assert kernel(ROWS, Scaling(1.0, ONE), 0) == 4
    assert "is declared as none" in jit.UNDECLARED_CALLS.pop()


def test_python_cannot_call_a_helper():
    with pytest.raises(TypeError, match="Only a kernel can call offset_of"):
        offset_of(None)
