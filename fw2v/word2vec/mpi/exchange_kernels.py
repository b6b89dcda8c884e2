"""Finding, combining and adopting the rows that ranks have changed.

A parcel is a row's values and then, in one more column, the bits of its number.
"""

import numpy as np

from fw2v.compute.jit import helper, kernel, summing_kernel
from fw2v.sgd.hot_rows import merge_factor
from fw2v.types import Floats, Ids, Longs


@helper
def _number(parcel: Floats) -> int:
    return int(np.float32(parcel[-1]).view(np.int32))


@kernel
def pack_changed(live: Floats, agreed: Floats, rows: Ids, parcels: Floats) -> int:
    """Fill `parcels` with those of `rows` that differ from the agreed ones, and count them."""
    packed = 0
    for row in rows:
        values, before, parcel, changed = live[row], agreed[row], parcels[packed], False
        for column in range(parcels.shape[1] - 1):
            parcel[column] = values[column]
            changed |= values[column] != before[column]
        parcel[-1] = np.int32(row).view(np.float32)
        packed += changed
    return packed


@summing_kernel
def combine(parcels: Floats, order: Longs, agreed: Floats, merged: Floats, reach: float) -> int:
    """Fill `merged` with one parcel for each row. `order` brings those of one row together."""
    size, count, turn = parcels.shape[1] - 1, 0, 0
    while turn < len(order):
        row, merged[count, -1] = _number(parcels[order[turn]]), parcels[order[turn], -1]
        before, total, apart = agreed[row], merged[count], np.float32(0)
        for column in range(size):
            total[column] = 0
        while turn < len(order) and _number(parcels[order[turn]]) == row:
            parcel = parcels[order[turn]]
            for column in range(size):
                change = parcel[column] - before[column]
                total[column] += change
                apart += change * change
            turn += 1
        together = np.float32(0)
        for column in range(size):
            together += total[column] * total[column]
        share = merge_factor(apart, together, reach)
        for column in range(size):
            total[column] = before[column] + share * total[column]
        count += 1
    return count


@kernel
def note_sent(agreed: Floats, parcels: Floats) -> None:
    """So that `adopt` does not keep, a second time, the changes that were sent."""
    for index in range(len(parcels)):
        parcel = parcels[index]
        before = agreed[_number(parcel)]
        for column in range(parcels.shape[1] - 1):
            before[column] = parcel[column]


@kernel
def adopt(live: Floats, agreed: Floats, parcels: Floats) -> None:
    """Move to the values of `parcels`, and keep what threads have learned meanwhile."""
    for index in range(len(parcels)):
        parcel = parcels[index]
        values, before = live[_number(parcel)], agreed[_number(parcel)]
        for column in range(parcels.shape[1] - 1):
            values[column] = parcel[column] + (values[column] - before[column])
            before[column] = parcel[column]
