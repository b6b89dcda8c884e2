"""CBOW with a learned weight for each offset and dimension: `-positional 1`.

Each offset d of a fixed window has a row p_d, which starts at the fuzzy weight G(d) in every
dimension (Mnih and Kavukcuoglu 2013; Mikolov et al. 2018). With ⊙ for the product by dimension, the
centre at position c has a hidden vector h_c, whose step e_c comes from negative sampling:

    h_c  = Σ_d p_d ⊙ x_(c+d) / Σ_d G(d)
    p_d += β Σ_c e_c ⊙ x_(c+d)
    x_j += Σ_d p_d ⊙ e_(j-d)

Within a line, each of these sums is a convolution. So a chunk of neighbouring centres is trained at
once, and `_correlate` computes all three, with each loaded number used several times.
"""

from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.addresses import address, addresses_at, prefetch_far
from fw2v.compute.cpu import CACHE_LINE, LANES, NEON
from fw2v.compute.jit import helper
from fw2v.compute.memory import aligned_zeros
from fw2v.compute.tiles import add_to, load, load_column, slide, store, zeros
from fw2v.sgd.architectures import Architecture
from fw2v.sgd.hot_rows import ThreadRows, row_address
from fw2v.sgd.windows import Windows
from fw2v.types import Doubles, Floats, Ids, Longs, Matrix

# The sums and the sliding rows of a tile each take so many registers, of 32 or of 16.
_ROWS = 8 if LANES == 16 or NEON else 6
# The sums are taken for so many columns at a time, whose rows then stay in the nearest cache.
_STRIP = 128
MAX_CHUNK = 64  # centres; more are no faster
# The weights are few, so one chunk in so many teaches them enough, with a step that much longer.
WEIGHT_INTERVAL = 4
# A word that is n times in a chunk has n steps, each from up to n of the same errors. Past so many
# times its rate falls with n², or a run of one token would make training diverge.
_FREE_REPEATS = 3
_COUNTERS = 1024  # Words are counted modulo this, and two seldom share a counter.

_Range = tuple[int, int]  # a start and a stop


class Positions(NamedTuple):
    """The learned weights, and how they are trained."""

    weights: ThreadRows  # p_d for each d from -window to window; the middle row stays zero
    scale: np.float32  # 1 / Σ G(d), of a whole window even at a line's end
    rate: np.float32  # β
    chunk_length: int  # in centres


class Chunk(NamedTuple):
    """One thread's scratch space for a chunk of centres.

    The words in the chunk's windows are laid out in slots, line by line. Blank slots lie between
    the lines, so that a tile which overhangs one line meets zeros and not the next.
    """

    width: int  # columns in use, padding included
    blank: int  # the address of a row of zeros
    lines: Matrix[Longs]  # a row for each line, with the fields of `_Line`
    repeats: Ids  # the counters of the words
    # By slot:
    inputs_at: Longs  # the address of the word's x
    input_rates: Floats  # the multiplier of its learning rate
    steps_at: Longs  # the address of its e, or `blank` if it is not a centre of this chunk
    # By centre:
    hidden: Matrix[Floats]
    hidden_at: Longs
    steps: Matrix[Floats]
    outputs_at: Longs  # the address of its word's output vector
    next_inputs_at: Longs  # the address of an x that the next chunk will need
    # By offset:
    weights_at: Longs
    mirrored_at: Longs  # the same addresses, from the last offset to the first
    is_offset: Floats  # 0 for the centre's row, and past the window

    @classmethod
    def allocate(cls, positions: Positions, width: int) -> "Chunk":
        """Allocate for rows of `width` padded columns."""
        offsets = len(positions.weights.shared)
        # A tile may overhang the last centre and the last offset.
        centres = positions.chunk_length + _ROWS
        slots = centres * (1 + _ROWS) + offsets
        hidden, steps = np.split(aligned_zeros(2 * centres, width), 2)
        blank = steps[-1].ctypes.data  # No centre has the last row.
        is_offset = np.zeros(offsets + _ROWS, np.float32)
        is_offset[:offsets] = 1
        is_offset[offsets // 2] = 0
        return cls(
            width=width,
            blank=blank,
            lines=np.zeros((centres, len(_Line._fields)), np.int64),
            repeats=np.zeros(_COUNTERS, np.int32),
            inputs_at=np.full(slots, blank),
            input_rates=np.zeros(slots, np.float32),
            steps_at=np.full(slots, blank),
            hidden=hidden,
            hidden_at=np.array([row.ctypes.data for row in hidden], np.int64),
            steps=steps,
            outputs_at=np.full(centres, blank),
            next_inputs_at=np.full(slots, blank),
            weights_at=np.full(offsets + _ROWS, blank),
            mirrored_at=np.full(offsets, blank),
            is_offset=is_offset,
        )


class _Line(NamedTuple):
    """A line's slots. Where the chunk ends within the line, some of its words are only context."""

    start: int
    stop: int
    first_centre: int
    centre_stop: int


@helper
def _line(chunk: Chunk, number: int) -> _Line:
    fields = chunk.lines[np.uint64(number)]
    return _Line(start=fields[0], stop=fields[1], first_centre=fields[2], centre_stop=fields[3])


@helper
def find_weights(chunk: Chunk, positions: Positions) -> None:
    """List the addresses of the weights, or of this thread's copies of them."""
    offsets = len(chunk.mirrored_at)
    for offset in range(offsets):
        row = row_address(positions.weights, offset)
        chunk.weights_at[offset] = row
        chunk.mirrored_at[offsets - 1 - offset] = row


@helper
def _put_slot(chunk: Chunk, slot: int, row: int, rate: float, step: int) -> None:
    chunk.inputs_at[np.uint64(slot)] = row
    chunk.input_rates[np.uint64(slot)] = rate
    chunk.steps_at[np.uint64(slot)] = step


@helper
def _count_repeats(chunk: Chunk, words: Ids) -> None:
    for word in words:
        chunk.repeats[np.uint64(word) % np.uint64(_COUNTERS)] = 0
    for word in words:
        chunk.repeats[np.uint64(word) % np.uint64(_COUNTERS)] += 1


@helper
def _input_rate(chunk: Chunk, multipliers: Doubles, word: int) -> float:
    """Return the multiplier of a word's learning rate in this chunk."""
    multiplier = multipliers[np.uint64(word)] if word < len(multipliers) else 1.0
    repeats = chunk.repeats[np.uint64(word) % np.uint64(_COUNTERS)]
    if repeats > _FREE_REPEATS:
        multiplier *= (_FREE_REPEATS / repeats) ** 2
    return float(multiplier)


@helper
def lay_out(
    chunk: Chunk, architecture: Architecture, windows: Windows, start: int, stop: int
) -> int:
    """Give slots to the words in the windows of the centres from `start` to `stop`.

    :return: The number of lines.
    """
    _count_repeats(chunk, windows.inputs[windows.firsts[start] : windows.lasts[stop - 1] + 1])
    line_count = 0
    slot = _ROWS  # The first slots are always blank.
    centre = start
    while centre < stop:
        last = centre
        while last + 1 < stop and windows.lasts[np.uint64(last)] > last:
            last += 1
        first_word = windows.firsts[np.uint64(centre)]
        word_stop = windows.lasts[np.uint64(last)] + 1
        fields = chunk.lines[np.uint64(line_count)]
        fields[0] = slot
        fields[1] = slot + word_stop - first_word
        fields[2] = slot + centre - first_word
        fields[3] = slot + last + 1 - first_word
        for position in range(first_word, word_stop):
            word = windows.inputs[np.uint64(position)]
            rate = _input_rate(chunk, architecture.multipliers, word)
            is_centre = start <= position < stop
            step = address(chunk.steps, position - start) if is_centre else chunk.blank
            _put_slot(chunk, slot, row_address(architecture.inputs, word), rate, step)
            slot += 1
        for _ in range(_ROWS):
            _put_slot(chunk, slot, chunk.blank, rate=0.0, step=chunk.blank)
            slot += 1
        line_count += 1
        centre = last + 1
    return line_count


@helper
def _correlate(
    sums: Any,
    fixed_at: Longs,
    fixed: _Range,
    sliding_at: Longs,
    sliding: _Range,
    shift: int,
    column: int,
) -> Any:
    """Add Σ_k fixed[k] ⊙ sliding[k + shift + i] to each row i of `sums`, in one register's columns.

    :param fixed_at, sliding_at: The addresses of the two sequences of rows.
    :param fixed: The range of k.
    :param sliding: The range of the sliding rows, which have _ROWS blank ones on either side.
    """
    first = max(fixed[0], sliding[0] - shift - (_ROWS - 1))
    stop = min(fixed[1], sliding[1] - shift)
    if first >= stop:
        return sums
    rows = load(addresses_at(address(sliding_at, first + shift - 1), _ROWS), column, LANES)
    for k in range(first, stop):
        rows = slide(rows, load(sliding_at[np.uint64(k + shift + _ROWS - 1)], column, LANES))
        sums += load(fixed_at[np.uint64(k)], column, LANES) * rows
    return sums


@helper
def _prefetch_strip(rows_at: Longs, first: int, strip: _Range) -> None:
    """Prefetch a `strip` of columns of _ROWS rows, whose addresses are listed from `first` on."""
    rows = addresses_at(address(rows_at, first), _ROWS)
    for column in range(strip[0], strip[1], CACHE_LINE):
        prefetch_far(rows, column)


@helper
def _gather_strip(chunk: Chunk, scale: np.float32, line_count: int, strip: _Range) -> None:
    """Compute the hidden vectors in a `strip` of columns."""
    offsets = len(chunk.mirrored_at)
    centres_before = 0
    for number in range(line_count):
        line = _line(chunk, number)
        for slot in range(line.first_centre, line.centre_stop, _ROWS):
            centre = centres_before + slot - line.first_centre
            _prefetch_strip(chunk.outputs_at, centre, strip)
            for column in range(strip[0], strip[1], LANES):
                sums = _correlate(
                    zeros(_ROWS, LANES),
                    fixed_at=chunk.weights_at,
                    fixed=(0, offsets),
                    sliding_at=chunk.inputs_at,
                    sliding=(line.start, line.stop),
                    shift=slot - offsets // 2,
                    column=column,
                )
                # The next line overwrites the rows that overhang this one.
                store(addresses_at(address(chunk.hidden_at, centre), _ROWS), column, sums * scale)
        centres_before += line.centre_stop - line.first_centre


@helper
def gather_hidden(chunk: Chunk, positions: Positions, line_count: int) -> None:
    """Compute each centre's hidden vector, while prefetching its output vector."""
    for first in range(0, chunk.width, _STRIP):
        strip = (first, min(first + _STRIP, chunk.width))
        _gather_strip(chunk, positions.scale, line_count, strip)


@helper
def _step_weights(chunk: Chunk, rate: np.float32, line_count: int, strip: _Range) -> None:
    offsets = len(chunk.mirrored_at)
    for column in range(strip[0], strip[1], LANES):
        for offset in range(0, offsets, _ROWS):
            sums = zeros(_ROWS, LANES)
            for number in range(line_count):
                line = _line(chunk, number)
                sums = _correlate(
                    sums,
                    fixed_at=chunk.steps_at,
                    fixed=(line.first_centre, line.centre_stop),
                    sliding_at=chunk.inputs_at,
                    sliding=(line.start, line.stop),
                    shift=offset - offsets // 2,
                    column=column,
                )
            rates = load_column(address(chunk.is_offset, 0), offset, _ROWS)
            weights = addresses_at(address(chunk.weights_at, offset), _ROWS)
            add_to(weights, column, sums * rate * rates)


@helper
def _step_inputs(chunk: Chunk, line_count: int, strip: _Range) -> None:
    offsets = len(chunk.mirrored_at)
    prefetched = 0
    for number in range(line_count):
        line = _line(chunk, number)
        for slot in range(line.start, line.stop, _ROWS):
            _prefetch_strip(chunk.next_inputs_at, prefetched, strip)
            prefetched += _ROWS
            for column in range(strip[0], strip[1], LANES):
                sums = _correlate(
                    zeros(_ROWS, LANES),
                    fixed_at=chunk.mirrored_at,
                    fixed=(0, offsets),
                    sliding_at=chunk.steps_at,
                    sliding=(line.first_centre, line.centre_stop),
                    shift=slot - offsets // 2,
                    column=column,
                )
                rates = load_column(address(chunk.input_rates, 0), slot, _ROWS)
                inputs = addresses_at(address(chunk.inputs_at, slot), _ROWS)
                add_to(inputs, column, sums * rates)


@helper
def scatter_steps(chunk: Chunk, positions: Positions, line_count: int, number: int) -> None:
    """Pass the centres' steps to the weights and then to the inputs, while prefetching the next.

    :param number: The chunk's number, which decides whether the weights take a step.
    """
    for first in range(0, chunk.width, _STRIP):
        strip = (first, min(first + _STRIP, chunk.width))
        if number % WEIGHT_INTERVAL == 0:
            _step_weights(chunk, positions.rate * np.float32(WEIGHT_INTERVAL), line_count, strip)
        _step_inputs(chunk, line_count, strip)
