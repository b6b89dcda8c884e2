"""Floats as text, exactly as C's `%f ` prints them."""

import numpy as np

from fw2v.arrays import Bytes, Floats, Longs
from fw2v.jit import kernel

_LARGEST = 1e9  # beyond this, millionths could overflow; no trained vector comes near
_MOST_BYTES = len("-1000000000.000000 ")
_MINUS, _POINT, _ZERO, _SPACE, _NEWLINE = b"-.0 \n"


@kernel
def _print_rows(rows: Floats, text: Bytes, ends: Longs) -> None:
    at, ten, million = 0, np.uint64(10), np.uint64(1_000_000)
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            value = np.float64(rows[row, column])
            text[np.uint64(at)] = _MINUS
            at += np.signbit(value)
            # A float32 times a million is exact in float64, so this rounds as printf does.
            millionths = np.uint64(np.rint(abs(value) * 1e6))
            whole, fraction = millionths // million, millionths % million
            digits, power = 1, ten
            while power <= whole:
                digits, power = digits + 1, power * ten
            for place in range(digits):
                text[np.uint64(at + digits - 1 - place)] = _ZERO + np.int64(whole % ten)
                whole //= ten
            at += digits
            text[np.uint64(at)] = _POINT
            for place in range(6):
                text[np.uint64(at + 6 - place)] = _ZERO + np.int64(fraction % ten)
                fraction //= ten
            text[np.uint64(at + 7)] = _SPACE
            at += 8
        text[at] = _NEWLINE
        at += 1
        ends[row] = at


def format_rows(rows: Floats) -> list[bytes]:
    """A line for each row, with six decimals and a space after each number."""
    if not np.abs(rows).max() < _LARGEST:
        return [b"%f " * len(row) % tuple(row) + b"\n" for row in rows.tolist()]
    text, ends = np.empty(rows.size * _MOST_BYTES + len(rows), np.uint8), np.empty(len(rows), int)
    _print_rows(np.array(rows, np.float32, order="C"), text, ends)
    view, stops = text.data, ends.tolist()
    return [bytes(view[start:stop]) for start, stop in zip([0, *stops], stops, strict=False)]
