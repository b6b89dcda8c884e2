"""Drawing the noise words of negative sampling, by a power of their counts."""

import numpy as np

from fw2v.compute.addresses import address, prefetch
from fw2v.compute.jit import kernel
from fw2v.compute.memory import zeros_on_huge_pages
from fw2v.compute.random import CERTAIN, random_halves
from fw2v.types import Doubles, Ids, Longs, Matrix, Thresholds


def noise_table(counts: Longs, exponent: float) -> Thresholds:
    """Build an alias table (Vose 1991) that draws words by count**exponent.

    Row w holds the threshold up to which a draw stays w, and the word that it becomes otherwise. A
    word with a count of 0 is never drawn.
    """
    present = counts > 0
    log_weights = exponent * np.log(counts[present])
    weights = np.zeros(len(counts))
    weights[present] = np.exp(log_weights - log_weights.max())
    weights *= len(weights) / weights.sum()
    table = zeros_on_huge_pages(2 * len(counts)).view(np.uint32).reshape(-1, 2)
    _fill_alias_table(weights, np.argsort(weights, kind="stable"), table)
    return table


@kernel
def _fill_alias_table(weights: Doubles, ascending: Longs, table: Matrix[Thresholds]) -> None:
    """Top up each light word's weight to the mean of 1, from a heavy word that is its alias."""
    light = 0
    heavy = len(ascending) - 1
    while light < heavy:
        # A heavy word that has given too much away is topped up by the next heaviest.
        if weights[ascending[heavy]] < 1:
            word = ascending[heavy]
            heavy -= 1
        else:
            word = ascending[light]
            light += 1
        donor = ascending[heavy]
        table[word, 0] = min(weights[word], 1.0) * CERTAIN
        table[word, 1] = donor
        weights[donor] -= 1 - weights[word]
    table[ascending[heavy], 0] = CERTAIN
    table[ascending[heavy], 1] = ascending[heavy]


@kernel
def draw_noise(table: Matrix[Thresholds], key: int, start: int, draws: Ids) -> None:
    """Fill `draws` with the noise words of the stream `key`, from its `start`-th on."""
    # The first pass chooses the table's rows and prefetches them, so that the cache misses overlap.
    for index in range(len(draws)):
        row_draw, _ = random_halves(key, start + index)
        draws[index] = row_draw * len(table) >> 32
        prefetch(address(table, draws[index]), 0)
    for index in range(len(draws)):
        word = np.int64(draws[index])
        _, uniform = random_halves(key, start + index)
        threshold = table[np.uint64(word), 0]
        alias = table[np.uint64(word), 1]
        # This is `word if uniform < threshold else alias`, by a shift, as no CPU could predict a
        # branch. The store keeps only the lower 32 bits.
        draws[index] = (word << 32 | alias) >> 32 * (uniform < threshold)
