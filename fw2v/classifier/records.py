"""The training examples as records of integers on disk, in random order.

A record is a key, which starts as the hash of its text; its items; and LINE_END. An item is a
label, coded as FIRST_LABEL less its number; a token's id; or the number of tokens plus the row of a
word n-gram.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fw2v.classifier.features import NO_ROW, Features, word_ngram_rows
from fw2v.compute.jit import helper, kernel
from fw2v.compute.random import random_key, shuffled
from fw2v.system.scratch import Scratch
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Flags, Ids, Longs

FIRST_LABEL = -3
LEFT_OUT = -2  # This item stands for a label that is too rare to learn. No record holds it.
UNTAGGED = -(2**31)  # Nor does any hold this, which says that a text has no tag.
_HASH_BITS = 31  # The hash of a text is never negative, so that it cannot be LINE_END.
HASHES = 1 << _HASH_BITS
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # This is the multiplier of Fibonacci hashing.
_BUFFER = 1 << 22  # So many items are shuffled in memory at once.


class Encoded(NamedTuple):
    """Some whole records, in the order of the spool."""

    records: Ids
    lines: Longs  # by record: its line of the spool, from 0


def scattered(lines: Longs) -> Longs:
    """Return a key for each of `lines`. Those of neighbours are evenly spread over all keys."""
    return ((lines.astype(np.uint64) * _GOLDEN_RATIO) >> np.uint64(64 - _HASH_BITS)).astype(int)


def whole_lines(spool: Spool) -> Iterator[Ids]:
    """Yield the ids of `spool`, in arrays that each end with a LINE_END."""
    pending: list[Ids] = []
    for ids in spool.pieces(0, spool.length):
        cut = 1 + np.flatnonzero(ids == LINE_END).max(initial=-1)
        if cut:
            yield np.concatenate([*pending, ids[:cut]])
            pending = []
        pending.append(ids[cut:])


@helper
def _forget_rare_ngrams(word_ngrams: int, is_rare: Flags, rows: Ids) -> None:
    """Put NO_ROW in those `rows` of `word_ngram_rows` whose n-grams have a rare token."""
    at = 0
    for first in range(len(is_rare)):
        has_rare = is_rare[first]
        for last in range(first + 1, min(first + word_ngrams, len(is_rare))):
            has_rare |= is_rare[np.uint64(last)]
            rows[np.uint64(at)] = NO_ROW if has_rare else rows[np.uint64(at)]
            at += 1


@kernel
def _encode(
    features: Features,
    ids: Ids,
    items: Ids,
    token_hashes: Ids,
    is_rare: Flags,
    unknown: int,
    line_hashes: Ids,
    line_is_rare: Flags,
    is_kept: Flags,
    records: Ids,
) -> int:
    """Write a record for each line of `ids` that has a label and a token, and return their end.

    `line_hashes` and `line_is_rare` are scratch space, with an entry for each token of a line.
    `is_kept` receives whether each line has a record.
    """
    token_count = len(token_hashes)
    sentence_end = token_count - 1
    line = 0
    record_start = 0
    filled = 1  # The first place of a record is kept for its hash.
    line_tokens = 0
    has_label = False
    text_hash = _GOLDEN_RATIO
    for word in ids:
        item = sentence_end if word == LINE_END else items[word]
        if item == UNTAGGED:
            has_label = True
        elif item != LEFT_OUT:
            records[filled] = item
            filled += 1
            has_label = has_label or item < 0
        if item >= 0:
            line_hashes[line_tokens] = token_hashes[item]
            line_is_rare[line_tokens] = is_rare[item]
            line_tokens += 1
            text_hash = (text_hash ^ np.uint64(np.uint32(token_hashes[item]))) * _GOLDEN_RATIO
        if word != LINE_END:
            continue

        # Even a line without text has one token, which is its end.
        if has_label and line_tokens > 1:
            stop = filled + word_ngram_rows(features, line_hashes[:line_tokens], records[filled:])
            _forget_rare_ngrams(features.word_ngrams, line_is_rare[:line_tokens], records[filled:])
            for at in range(filled, stop):
                row = unknown if records[at] == NO_ROW else records[at]
                records[at] = token_count + row
            records[record_start] = text_hash >> np.uint64(64 - _HASH_BITS)
            records[stop] = LINE_END
            record_start = stop + 1
            is_kept[line] = True
        line += 1
        filled = record_start + 1
        line_tokens = 0
        has_label = False
        text_hash = _GOLDEN_RATIO
    return record_start


def encoded(
    spool: Spool, items: Ids, token_hashes: Ids, is_rare: Flags, features: Features, unknown: int
) -> Iterator[Encoded]:
    """Yield the examples of `spool` as runs of whole records.

    :param items: The item for each id of the spool, LEFT_OUT or UNTAGGED.
    :param token_hashes: The `token_hash` of each token. The last token is SENTENCE_END.
    :param is_rare: Whether each token is rare. A word n-gram with such a token gets no row of its
        own, since its bucket would confirm a guess of the token.
    :param unknown: The row for a word n-gram that has none of its own.
    """
    first_line = 0
    for ids in whole_lines(spool):
        is_kept = np.zeros(np.count_nonzero(ids == LINE_END), np.bool_)
        records = np.empty(len(ids) * (features.word_ngrams + 1) + 2, np.int32)
        length = _encode(
            features=features,
            ids=ids,
            items=items,
            token_hashes=token_hashes,
            is_rare=is_rare,
            unknown=unknown,
            line_hashes=np.empty(len(ids), np.int32),
            line_is_rare=np.empty(len(ids), np.bool_),
            is_kept=is_kept,
            records=records,
        )
        if length:
            yield Encoded(records[:length], lines=first_line + np.flatnonzero(is_kept))
        first_line += len(is_kept)


def record_edges(records: Ids) -> Longs:
    """Return where each record starts, and where the last one stops."""
    return np.append(0, 1 + np.flatnonzero(records == LINE_END))


@kernel
def _copy_in_order(records: Ids, edges: Longs, order: Longs, copy: Ids) -> None:
    filled = 0
    for record in order:
        for at in range(edges[record], edges[record + 1]):
            copy[np.uint64(filled)] = records[np.uint64(at)]
            filled += 1


def _shuffled(records: Ids, key: int) -> tuple[Ids, Longs]:
    """Return the records in random order, with their edges."""
    edges = record_edges(records)
    order = shuffled(len(edges) - 1, key)
    copy = np.empty_like(records)
    _copy_in_order(records, edges, order, copy)
    lengths = np.diff(edges)[order]
    return copy, np.append(0, lengths.cumsum())


def _buffers(runs: Iterable[Ids]) -> Iterator[Ids]:
    """Join `runs` into arrays of at least _BUFFER items, and a last one of the rest."""
    pending = []
    length = 0
    for run in runs:
        pending.append(run)
        length += len(run)
        if length >= _BUFFER:
            yield np.concatenate(pending)
            pending = []
            length = 0
    if pending:
        yield np.concatenate(pending)


def shuffled_runs(runs: Iterable[Ids], length: int, seed: int) -> Iterator[tuple[Ids, Longs]]:
    """Yield the records of `runs`, about `length` items in all, in random order with their edges.

    Each buffer is shuffled and dealt into piles on disk, and then each pile is shuffled. So a file
    that is sorted by label is mixed through, in bounded memory.
    """
    pile_count = 1 + length // _BUFFER
    cuts_by_buffer = []  # the offsets in the file between each buffer's shares of the piles
    with Scratch(np.int32, content="the examples", unit="feature") as dealt:
        for number, buffer in enumerate(_buffers(runs)):
            records, edges = _shuffled(buffer, random_key(seed, "deal", number))
            record_count = len(edges) - 1
            # The rounding differs from buffer to buffer, so that the piles take turns at the rest.
            rounding = number % pile_count
            first_records = (np.arange(pile_count + 1) * record_count + rounding) // pile_count
            cuts_by_buffer.append(dealt.length + edges[first_records])
            dealt.write(dealt.length, records)
        for pile in range(pile_count):
            records = np.concatenate(
                [dealt.read(cuts[pile], cuts[pile + 1]) for cuts in cuts_by_buffer]
            )
            yield _shuffled(records, random_key(seed, "pile", pile))


class Blocks(Scratch):
    """The shuffled records, cut into blocks of about `block_length` items."""

    def __init__(self, runs: Iterable[tuple[Ids, Longs]], block_length: int) -> None:
        super().__init__(np.int32, content="the examples", unit="feature")
        self.edges = [0]  # where each block starts, and where the last one stops
        for records, edges in runs:
            block_count = math.ceil(len(records) / block_length)
            even_cuts = np.linspace(0, len(records), block_count + 1)
            # Each cut moves on to the edge of a record, where several may meet.
            cuts = np.unique(edges[np.searchsorted(edges, even_cuts)])
            self.edges += (self.length + cuts[1:]).tolist()
            self.write(self.length, records)

    def joined(self, count: int) -> Iterator[Ids]:
        """Yield the records, `count` blocks at a time."""
        edges = [*self.edges[:-1:count], self.edges[-1]]
        return (self.read(start, stop) for start, stop in pairwise(edges))

    def __iter__(self) -> Iterator[Ids]:
        return self.joined(1)
