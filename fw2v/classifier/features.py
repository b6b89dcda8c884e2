"""The features of a text, as rows of the input matrix: words first, and then n-grams.

Training and prediction both find them here. The hashes are fastText's.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.errors import Fw2vError
from fw2v.subwords.hashing import FNV_BASIS, NO_LIMIT, fnv_step, put_ngrams
from fw2v.subwords.scheme import Scheme
from fw2v.tokens.folding import SPACE, fold
from fw2v.tokens.tokenizer import WordTable, find_word, insert_words
from fw2v.types import SENTENCE_END, Bytes, Ids, Longs, Thresholds

NO_ROW = -1  # for a feature that the model does not know
_END = tuple(SENTENCE_END.encode())
_OPENING, _CLOSING, _NEWLINE = b"<>\n"
_NGRAM_FACTOR = np.uint64(116_049_371)
_MIXER = 0x9E3779B1
_TOKEN_BYTES_AT_ONCE = 1 << 18


@helper
def _slot_of(index: Ids, bucket: int) -> int:
    """Return the slot of the open-addressed `index` that holds `bucket`, or else a free one."""
    slot = (bucket * _MIXER & 0xFFFFFFFF) * len(index) >> 32
    while index[np.uint64(slot), 0] != bucket and index[np.uint64(slot), 1] != NO_ROW:
        slot = (slot + 1) & (len(index) - 1)
    return slot


@kernel
def _fill_index(index: Ids, buckets: Longs, first_row: int) -> None:
    for at, bucket in enumerate(buckets):
        slot = _slot_of(index, bucket)
        index[slot, 0], index[slot, 1] = bucket, first_row + at


class Features(NamedTuple):
    """All that decides which rows a text has."""

    words: WordTable
    folding: Ids  # the `folding_table`, if the words within a token count too
    scheme: Scheme
    word_ngrams: int
    bucket_rows: Ids  # pairs of a bucket and its row, hashed; empty if every bucket has a row

    @classmethod
    def of(
        cls, listing: bytes, folding: Ids, scheme: Scheme, word_ngrams: int, buckets: Longs | None
    ) -> "Features":
        """Index the words of `listing`, a line each, and the `buckets` that have rows."""
        ids = np.empty(listing.count(b"\n"), np.int32)
        words = WordTable.allocate(len(ids), len(listing))
        insert_words(np.frombuffer(listing, np.uint8), words, ids)
        if words.used[0] != len(ids):
            raise Fw2vError("The classifier is damaged, as it lists a word twice.")
        slots = 0 if buckets is None else 2 << len(buckets).bit_length()
        index = np.full((slots, 2), NO_ROW, np.int32)
        if buckets is not None:
            _fill_index(index, buckets.astype(np.int64), len(ids))
        return cls(words, folding, scheme, word_ngrams, index)


class TokenSpace(NamedTuple):
    """Scratch space for the features of a token, or the word n-grams of a text."""

    spelt: Bytes
    hashes: Thresholds
    rows: Ids

    @classmethod
    def allocate(cls, features: Features, length: int) -> "TokenSpace":
        """Allocate for texts of up to `length` bytes."""
        lengths = max(features.scheme.maxn - features.scheme.minn + 1, 0)
        capacity = (length + 3) * max(lengths + 1, features.word_ngrams)
        spelt = np.empty(2 * length + 8, np.uint8)
        return cls(spelt, np.empty(capacity, np.uint32), np.empty(capacity, np.int32))


@helper
def is_sentence_end(text: Bytes, start: int, stop: int) -> bool:
    equal = stop - start == len(_END)
    for k in range(len(_END)):
        equal = equal and text[start + k] == _END[k]
    return equal


@helper
def token_hash(text: Bytes, start: int, stop: int) -> int:
    """Return the token's hash with a sign, as word n-grams take it."""
    hashed = FNV_BASIS
    for at in range(start, stop):
        hashed = fnv_step(hashed, text[np.uint64(at)])
    return int(np.int32(hashed))


@helper
def _ngram_row(features: Features, bucket: int) -> int:
    if not len(features.bucket_rows):
        return int(features.words.used[0]) + bucket
    return int(features.bucket_rows[np.uint64(_slot_of(features.bucket_rows, bucket)), 1])


@kernel
def token_rows(features: Features, text: Bytes, start: int, stop: int, space: TokenSpace) -> int:
    """Fill `space.rows` with the features of the token `text[start:stop]`, and count them."""
    rows, spelt, count = space.rows, space.spelt, 1
    rows[0] = find_word(features.words, text, start, stop)
    if is_sentence_end(text, start, stop):
        return 1
    if len(features.folding):
        first, length = 0, fold(text, start, stop, features.folding, spelt, 0)
        count -= length > 0 and rows[0] == NO_ROW  # its words stand in for it
        for at in range(length):
            if spelt[at] == SPACE:
                rows[count] = find_word(features.words, spelt, first, at)
                first, count = at + 1, count + 1
    if features.scheme.maxn:
        length = stop - start + 2
        spelt[0], spelt[length - 1] = _OPENING, _CLOSING
        for at in range(start, stop):
            spelt[np.uint64(at - start + 1)] = text[np.uint64(at)]
        for at in range(put_ngrams(spelt, 0, length, features.scheme, NO_LIMIT, space.hashes, 0)):
            bucket = space.hashes[at] % np.uint32(features.scheme.bucket)
            rows[np.uint64(count)] = _ngram_row(features, int(np.int64(bucket)))
            count += 1
    return count


@helper
def word_ngram_rows(features: Features, hashes: Ids, rows: Ids) -> int:
    """Fill `rows` with the word n-grams of the tokens that have these `hashes`, and count them."""
    count, buckets = 0, np.uint64(features.scheme.bucket)
    for first in range(len(hashes) * (features.word_ngrams > 1)):
        hashed = np.uint64(np.int64(hashes[first]))
        for last in range(first + 1, min(first + features.word_ngrams, len(hashes))):
            hashed = hashed * _NGRAM_FACTOR + np.uint64(np.int64(hashes[np.uint64(last)]))
            rows[np.uint64(count)] = hashed % buckets
            count += 1
    for at in range(count):  # a loop of its own, so that its cache misses overlap
        rows[at] = _ngram_row(features, int(np.int64(rows[at])))
    return count


class TokenTable(NamedTuple):
    """The features of some tokens. Token t has `rows[starts[t] : starts[t + 1]]`."""

    rows: Ids
    starts: Longs
    hashes: Ids  # by `token_hash`


@kernel
def _list_rows(features: Features, listing: Bytes, space: TokenSpace, table: TokenTable) -> None:
    token = start = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            count, filled = token_rows(features, listing, start, at, space), table.starts[token]
            for k in range(count):
                table.rows[filled + k] = space.rows[k]
            table.starts[token + 1] = filled + count
            table.hashes[token] = token_hash(listing, start, at)
            token, start = token + 1, at + 1


def token_table(features: Features, listing: bytes) -> TokenTable:
    """Return the features of the tokens in `listing`, which has a line for each."""
    rows, lengths, hashes, start = [], [np.zeros(1, np.int64)], [], 0
    while start < len(listing):
        stop = 1 + listing.index(b"\n", min(start + _TOKEN_BYTES_AT_ONCE, len(listing) - 1))
        tokens, text = listing.count(b"\n", start, stop), np.frombuffer(listing, np.uint8)
        space = TokenSpace.allocate(features, stop - start + 2 * tokens)
        part = TokenTable(
            np.empty_like(space.rows), np.zeros(tokens + 1, np.int64), np.empty(tokens, np.int32)
        )
        _list_rows(features, text[start:stop], space, part)
        rows.append(part.rows[: part.starts[-1]].copy())
        lengths.append(np.diff(part.starts))
        hashes.append(part.hashes)
        start = stop
    return TokenTable(
        np.concatenate(rows), np.concatenate(lengths).cumsum(), np.concatenate(hashes)
    )
