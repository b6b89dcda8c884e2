"""The training examples as records of integers on disk, in random order.

A record is a hash of its text, its items and LINE_END. An item is a label, coded as FIRST_LABEL
less its number; a token's id; or the number of tokens plus the row of a word n-gram.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from fw2v.classifier.features import NO_ROW, Features, word_ngram_rows
from fw2v.compute.jit import kernel
from fw2v.compute.random import random_key, shuffled
from fw2v.system.scratch import Scratch
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Ids, Longs

FIRST_LABEL, LEFT_OUT = -3, -2
HASHES = 1 << 31
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_BUFFER = 1 << 22  # items that are shuffled in memory


def _whole_lines(spool: Spool) -> Iterator[Ids]:
    pending: list[Ids] = []
    for ids in spool.pieces(0, spool.length):
        cut = 1 + np.flatnonzero(ids == LINE_END).max(initial=-1)
        if cut:
            yield np.concatenate([*pending, ids[:cut]])
            pending = []
        pending.append(ids[cut:])


@kernel
def _encode(
    features: Features,
    ids: Ids,
    items: Ids,
    token_hashes: Ids,
    unknown: int,
    hashes: Ids,
    records: Ids,
) -> int:
    """Write a record for each line of `ids` that has a label and a token, and return their end."""
    tokens, first, filled, count, has_label, mixed = len(token_hashes), 0, 1, 0, False, _MIXER
    for word in ids:
        item = tokens - 1 if word == LINE_END else items[word]  # the last token ends a text
        if item != LEFT_OUT:
            records[filled], filled, has_label = item, filled + 1, has_label or item < 0
        if item >= 0:
            hashes[count], count = token_hashes[item], count + 1
            mixed = (mixed ^ np.uint64(np.uint32(token_hashes[item]))) * _MIXER
        if word != LINE_END:
            continue
        if has_label and count > 1:
            stop = filled + word_ngram_rows(features, hashes[:count], records[filled:])
            for at in range(filled, stop):
                records[at] = tokens + (unknown if records[at] == NO_ROW else records[at])
            records[first], records[stop], first = mixed >> np.uint64(33), LINE_END, stop + 1
        filled, count, has_label, mixed = first + 1, 0, False, _MIXER
    return first


def encoded(
    spool: Spool, items: Ids, token_hashes: Ids, features: Features, unknown: int
) -> Iterator[Ids]:
    """Yield runs of records. `items` maps the spool's ids, and `unknown` stands for NO_ROW."""
    for ids in _whole_lines(spool):
        hashes = np.empty(len(ids), np.int32)
        records = np.empty(len(ids) * (features.word_ngrams + 1) + 2, np.int32)
        if length := _encode(features, ids, items, token_hashes, unknown, hashes, records):
            yield records[:length]


def record_edges(records: Ids) -> Longs:
    """Return where each record starts, and where the last one stops."""
    return np.append(0, 1 + np.flatnonzero(records == LINE_END))


@kernel
def _copy_in_order(records: Ids, edges: Longs, order: Longs, copy: Ids) -> None:
    filled = 0
    for record in order:
        for at in range(edges[record], edges[record + 1]):
            copy[np.uint64(filled)], filled = records[np.uint64(at)], filled + 1


def _shuffled(records: Ids, key: int) -> tuple[Ids, Longs]:
    """Return the records in random order, with their edges."""
    edges, copy = record_edges(records), np.empty_like(records)
    order = shuffled(len(edges) - 1, key)
    _copy_in_order(records, edges, order, copy)
    return copy, np.append(0, np.diff(edges)[order].cumsum())


def _buffers(runs: Iterable[Ids]) -> Iterator[Ids]:
    pending, length = [], 0
    for run in runs:
        pending.append(run)
        if (length := length + len(run)) >= _BUFFER:
            yield np.concatenate(pending)
            pending, length = [], 0
    if pending:
        yield np.concatenate(pending)


def shuffled_runs(runs: Iterable[Ids], length: int, seed: int) -> Iterator[tuple[Ids, Longs]]:
    """Yield the records of `runs`, about `length` items in all, in random order with their edges.

    Each buffer is shuffled and dealt into piles on disk, and then each pile is shuffled. So a file
    that is sorted by label is mixed through, in bounded memory.
    """
    piles, cuts = 1 + length // _BUFFER, []
    with Scratch(np.int32, "the examples", "feature") as dealt:
        for number, buffer in enumerate(_buffers(runs)):
            records, edges = _shuffled(buffer, random_key(seed, "deal", number))
            shares = (np.arange(piles + 1) * (len(edges) - 1) + number % piles) // piles
            cuts.append(dealt.length + edges[shares])
            dealt.write(dealt.length, records)
        for pile in range(piles):
            records = np.concatenate([dealt.read(own[pile], own[pile + 1]) for own in cuts])
            yield _shuffled(records, random_key(seed, "pile", pile))


class Blocks(Scratch):
    """The shuffled records, cut into blocks of about `block_length` items."""

    def __init__(self, runs: Iterable[tuple[Ids, Longs]], block_length: int) -> None:
        super().__init__(np.int32, "the examples", "feature")
        self.edges = [0]
        for records, edges in runs:
            count = -(-len(records) // block_length)
            cuts = edges[np.searchsorted(edges, np.linspace(0, len(records), count + 1))]
            self.edges += (self.length + np.unique(cuts)[1:]).tolist()
            self.write(self.length, records)

    def __iter__(self) -> Iterator[Ids]:
        return (self.read(start, stop) for start, stop in pairwise(self.edges))
