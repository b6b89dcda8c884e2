"""Kernels for rows of numbers as text: printing them as C's `%f ` does, and parsing them."""

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.types import Bytes, Doubles, Floats, Longs

_MAX_VALUE = 1e9  # beyond this, millionths could overflow; no trained vector comes near
_MAX_BYTES = len("-1000000000.000000 ")
_MINUS, _PLUS, _POINT, _ZERO, _NINE, _SMALL_E, _SPACE, _TAB, _NEWLINE, _RETURN = b"-+.09e \t\n\r"
_MAX_MANTISSA = 10**17  # more digits cannot change a float32
_POWERS_OF_TEN = np.array([float(10**power) for power in range(80)])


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
    """Return a line for each row, with six decimals and a space after each number."""
    if not np.abs(rows).max() < _MAX_VALUE:
        return [b"%f " * len(row) % tuple(row) + b"\n" for row in rows.tolist()]
    text, ends = np.empty(rows.size * _MAX_BYTES + len(rows), np.uint8), np.empty(len(rows), int)
    _print_rows(np.array(rows, np.float32, order="C"), text, ends)
    view, stops = text.data, ends.tolist()
    return [bytes(view[start:stop]) for start, stop in zip([0, *stops], stops, strict=False)]


@helper
def _parse_number(text: Bytes, at: int, powers: Doubles) -> tuple[float, int]:
    """Return the decimal that starts at `at` and its end, which is 0 if there is none."""
    negative = text[np.uint64(at)] == _MINUS
    at += negative
    digits = mantissa = power = in_fraction = 0
    while True:
        byte = text[np.uint64(at)]
        if _ZERO <= byte <= _NINE:
            digits += 1
            if mantissa < _MAX_MANTISSA:
                mantissa, power = 10 * mantissa + byte - _ZERO, power - in_fraction
            else:
                power += 1 - in_fraction
        elif byte == _POINT and not in_fraction:
            in_fraction = 1
        else:
            break
        at += 1
    if byte | 0x20 == _SMALL_E:
        sign = -1 if text[at + 1] == _MINUS else 1
        at += 1 + (text[at + 1] in (_MINUS, _PLUS))
        exponent, digits = 0, digits * (_ZERO <= text[at] <= _NINE)
        while _ZERO <= text[at] <= _NINE and exponent < 1000:
            exponent, at = 10 * exponent + text[at] - _ZERO, at + 1
        power += sign * exponent
    if not digits or text[np.uint64(at)] > _SPACE or abs(power) >= len(powers):
        return 0.0, 0
    value = mantissa * powers[power] if power > 0 else mantissa / powers[np.uint64(-power)]
    return -value if negative else value, at


@helper
def _skip_spaces(text: Bytes, at: int) -> int:
    while text[np.uint64(at)] in (_SPACE, _TAB):
        at += 1
    return at


@kernel
def _parse_rows(text: Bytes, powers: Doubles, rows: Floats, spans: Longs) -> int:
    at = 0
    for row in range(len(rows)):
        spans[row, 0] = at
        while text[np.uint64(at)] > _SPACE:
            at += 1
        spans[row, 1] = at
        for column in range(rows.shape[1]):
            rows[row, column], at = _parse_number(text, _skip_spaces(text, at), powers)
            if not at:
                return 0
        at = _skip_spaces(text, at)
        at += text[at] == _RETURN
        if text[at] != _NEWLINE or spans[row, 0] == spans[row, 1]:
            return 0
        at += 1
    return at


def parse_rows(text: bytes, size: int) -> tuple[list[bytes], Floats] | None:
    """Parse whole lines into words and vectors; return None unless all have `size` decimals."""
    lines = text.count(b"\n")
    if not 0 < 2 * lines * size < len(text):
        return None
    rows, spans = np.empty((lines, size), np.float32), np.empty((lines, 2), np.int64)
    if _parse_rows(np.frombuffer(text, np.uint8), _POWERS_OF_TEN, rows, spans) != len(text):
        return None
    return [text[start:stop] for start, stop in spans.tolist()], rows
