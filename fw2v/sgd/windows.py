"""Every random choice of training: starting values, subsampling, radii and noise words.

A random number is a hash of a key and a counter, so it does not depend on which thread asks, or
on what was asked before.
"""

import hashlib
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import zeros_on_huge_pages
from fw2v.compute.simd import address, prefetch
from fw2v.system.parallel import map_in_order
from fw2v.types import Doubles, Floats, Ids, Longs, Thresholds

LINE_END = -1  # stands between sentences in a stream of word ids
_CERTAIN = 2**32 - 1
_FILLED_AT_ONCE = 1 << 20  # numbers


def random_key(*parts: int | str) -> int:
    """The key of an independent stream, such as `random_key(seed, "noise", epoch, block)`."""
    digest = hashlib.sha256(" ".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


@helper
def _random_halves(key: int, counter: int) -> tuple[int, int]:
    """Two uniform 32-bit numbers, by SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = np.uint64(key) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return int(np.int64(bits >> np.uint64(32))), int(np.int64(bits & np.uint64(_CERTAIN)))


@kernel
def _fill_rows(matrix: Floats, start: int, stop: int, size: int, reach: float, key: int) -> None:
    for row in range(start, stop):
        for column in range(size):
            draw, _ = _random_halves(key, row * size + column)
            matrix[row, column] = (draw / 2**31 - 1) * reach


def fill_uniform(matrix: Floats, size: int, reach: float, key: int, threads: int = 1) -> None:
    """Set the first `size` columns uniformly within ±reach."""
    step = 1 + _FILLED_AT_ONCE // size

    def fill(start: int) -> None:
        _fill_rows(matrix, start, min(start + step, len(matrix)), size, reach, key)

    list(map_in_order(fill, range(0, len(matrix), step), threads))


def shuffled(count: int, key: int) -> Longs:
    """A permutation that, unlike NumPy's own, is the same in every NumPy release."""
    ranks = np.empty((count, 1), np.float32)
    fill_uniform(ranks, 1, 1.0, key)
    return np.argsort(ranks[:, 0], kind="stable")


@kernel
def fill_permutation(order: Ids, key: int) -> None:
    """Fisher and Yates's shuffle, for when sorting would take too long."""
    for last in range(len(order)):
        other = _random_halves(key, last)[0] * (last + 1) >> 32
        order[last] = order[other]
        order[other] = last


def keep_thresholds(counts: Longs, sample: float) -> Thresholds:
    """Each word's chance √(t/f) + t/f of surviving subsampling, as a 32-bit fraction."""
    if sample == 0:
        return np.full(len(counts), _CERTAIN, np.uint32)
    ratio = sample * counts.sum(dtype=np.float64) / np.maximum(counts, 1)
    thresholds: Thresholds = (np.minimum(np.sqrt(ratio) + ratio, 1) * _CERTAIN).astype(np.uint32)
    return thresholds


class Windows(NamedTuple):
    """The words that survive subsampling, and for each the positions that its window spans."""

    words: Ids
    firsts: Ids
    lasts: Ids

    @classmethod
    def allocate(cls, tokens: int) -> "Windows":
        return cls(*np.zeros((3, tokens + 1), np.int32))


@kernel
def draw_windows(
    ids: Ids,
    own_start: int,
    own_stop: int,
    offset: int,
    keep: Thresholds,
    window: int,
    shrink: bool,
    key: int,
    windows: Windows,
) -> tuple[int, int]:
    """Subsample `ids`, which start at `offset` in the corpus, and draw each survivor's radius.

    Returns the range of positions that came from `ids[own_start:own_stop]`. These are the
    centres; the rest serve only as context. A word left alone on its line is dropped, so no
    window is empty.
    """
    words, firsts, lasts = windows
    kept = line_start = first_centre = centre_stop = 0
    begin, end = own_start, own_stop
    while begin > 0 and ids[begin - 1] != LINE_END:
        begin -= 1
    while end < len(ids) and ids[end] != LINE_END:
        end += 1
    for index in range(begin, end + 1):
        word = ids[index] if index < end else LINE_END
        if word != LINE_END:
            chance, reach = _random_halves(key, offset + index)
            words[kept] = word
            lasts[kept] = 1 + (reach * window >> 32) if shrink else window
            kept += chance <= keep[word]
        else:
            if kept == line_start + 1:
                kept = line_start
                first_centre, centre_stop = min(first_centre, kept), min(centre_stop, kept)
            for position in range(line_start, kept):
                radius = lasts[position]
                firsts[position] = max(position - radius, line_start)
                lasts[position] = min(position + radius, kept - 1)
            line_start = kept
        if index < own_start:
            first_centre = kept
        if index < own_stop:
            centre_stop = kept
    return first_centre, centre_stop


def noise_table(counts: Longs, exponent: float) -> Thresholds:
    """An alias table (Vose 1991) that draws words by count**exponent, and never a count of 0.

    Row w holds the threshold up to which a draw stays w, and the word that it becomes otherwise.
    """
    present = counts > 0
    log_weights = exponent * np.log(counts[present])
    shares = np.zeros(len(counts))
    shares[present] = np.exp(log_weights - log_weights.max())
    shares *= len(shares) / shares.sum()
    table = zeros_on_huge_pages(2 * len(counts)).view(np.uint32).reshape(-1, 2)
    _fill_alias_table(shares, np.argsort(shares, kind="stable"), table)
    return table


@kernel
def _fill_alias_table(shares: Doubles, ascending: Longs, table: Thresholds) -> None:
    light, heavy = 0, len(ascending) - 1
    while light < heavy:
        # A heavy word that has given too much away is topped up by the next heaviest.
        if shares[ascending[heavy]] < 1:
            word = ascending[heavy]
            heavy -= 1
        else:
            word = ascending[light]
            light += 1
        donor = ascending[heavy]
        table[word, 0] = min(shares[word], 1.0) * _CERTAIN
        table[word, 1] = donor
        shares[donor] -= 1 - shares[word]
    table[ascending[heavy], 0] = _CERTAIN
    table[ascending[heavy], 1] = ascending[heavy]


@kernel
def draw_noise(table: Thresholds, key: int, start: int, draws: Ids) -> None:
    """Fill `draws` with the noise words of the stream `key`, from its `start`-th on."""
    for index in range(len(draws)):
        draws[index] = _random_halves(key, start + index)[0] * len(table) >> 32
        prefetch(address(table, draws[index]), 0, False)
    for index in range(len(draws)):
        word, chance = np.int64(draws[index]), _random_halves(key, start + index)[1]
        threshold, alias = table[np.uint64(word), 0], table[np.uint64(word), 1]
        # A shift chooses between them, as no CPU could predict a branch.
        draws[index] = (word << 32 | alias) >> 32 * (chance < threshold)
