"""Finding, combining and adopting the rows that ranks have changed.

A packet is a row's values and then, in one more column, the bits of its row number. `live` is the
matrix in training, and `synced` holds its rows as they were after their last exchange.
"""

import numpy as np

from fw2v.compute.jit import helper, kernel, summing_kernel
from fw2v.sgd.hot_rows import merge_factor
from fw2v.types import Floats, Ids, Longs, Matrix


@helper
def _row_of(packet: Floats) -> int:
    return int(np.float32(packet[-1]).view(np.int32))


@kernel
def pack_changed(
    live: Matrix[Floats], synced: Matrix[Floats], rows: Ids, packets: Matrix[Floats]
) -> int:
    """Fill `packets` with those of `rows` that differ from `synced`, and return their number."""
    packed = 0
    for row in rows:
        values = live[row]
        before = synced[row]
        packet = packets[packed]
        changed = False
        for column in range(packets.shape[1] - 1):
            packet[column] = values[column]
            changed |= values[column] != before[column]
        packet[-1] = np.int32(row).view(np.float32)
        packed += changed  # The packet of an unchanged row is overwritten by the next.
    return packed


@summing_kernel
def combine(
    packets: Matrix[Floats],
    order: Longs,
    synced: Matrix[Floats],
    merged: Matrix[Floats],
    max_norm: float,
) -> int:
    """Fill `merged` with one packet for each row, and return their number.

    :param packets: The rows as the ranks have changed them, several of which may be the same row.
    :param order: The indices that sort `packets` by row.
    :param max_norm: The length below which no sum of changes is scaled, as in `merge_factor`.
    """
    size = packets.shape[1] - 1
    count = 0
    at = 0
    while at < len(order):
        row = _row_of(packets[order[at]])
        before = synced[row]
        total = merged[count]  # It holds the sum of the changes, and then the new values.
        total[-1] = packets[order[at], -1]
        sum_of_squares = np.float32(0)
        for column in range(size):
            total[column] = 0
        while at < len(order) and _row_of(packets[order[at]]) == row:
            packet = packets[order[at]]
            for column in range(size):
                change = packet[column] - before[column]
                total[column] += change
                sum_of_squares += change * change
            at += 1
        square_of_sum = np.float32(0)
        for column in range(size):
            square_of_sum += total[column] * total[column]
        factor = merge_factor(sum_of_squares, square_of_sum, max_norm)
        for column in range(size):
            total[column] = before[column] + factor * total[column]
        count += 1
    return count


@kernel
def record_sent(synced: Matrix[Floats], packets: Matrix[Floats]) -> None:
    """Copy sent packets to `synced`, so that `adopt` does not apply their changes twice."""
    for index in range(len(packets)):
        packet = packets[index]
        before = synced[_row_of(packet)]
        for column in range(packets.shape[1] - 1):
            before[column] = packet[column]


@kernel
def adopt(live: Matrix[Floats], synced: Matrix[Floats], packets: Matrix[Floats]) -> None:
    """Set rows to the values of `packets`, plus what threads have learned since the packing."""
    for index in range(len(packets)):
        packet = packets[index]
        row = _row_of(packet)
        values = live[row]
        before = synced[row]
        for column in range(packets.shape[1] - 1):
            values[column] = packet[column] + (values[column] - before[column])
            before[column] = packet[column]
