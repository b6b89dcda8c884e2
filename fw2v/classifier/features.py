"""The features of a text, as rows of the input matrix: words, n-grams, and then rare words.

Training and prediction both find them here. The hashes are fastText's.
"""

from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.errors import Fw2vError
from fw2v.subwords.hashing import NO_LIMIT, fnv_step, put_ngrams
from fw2v.subwords.scheme import FNV_BASIS, Scheme
from fw2v.tokens.folding import SPACE, fold
from fw2v.tokens.tokenizer import WordTable, find_word, insert_words
from fw2v.types import SENTENCE_END, Bytes, Ids, Longs, Matrix, Thresholds

NO_ROW = -1  # This is the row of a feature that the model does not know.

_SENTENCE_END = tuple(SENTENCE_END.encode())
_NEWLINE = ord("\n")
# A token is put between these before its character n-grams are taken.
_OPENING = ord("<")
_CLOSING = ord(">")
_NGRAM_FACTOR = np.uint64(116_049_371)  # fastText combines the hashes of words with this.
_GOLDEN_RATIO = 0x9E3779B1  # This is the multiplier of Fibonacci hashing, in 32 bits.
_TOKEN_BYTES_AT_ONCE = 1 << 18
# These are the columns of an index of buckets.
_BUCKET = 0
_ROW = 1


@helper
def _slot_of(index: Ids, bucket: int) -> int:
    """Return the slot of the open-addressed `index` that holds `bucket`, or else a free one."""
    hashed = (bucket * _GOLDEN_RATIO) & 0xFFFFFFFF
    slot = (hashed * len(index)) >> 32
    while index[np.uint64(slot), _BUCKET] != bucket and index[np.uint64(slot), _ROW] != NO_ROW:
        slot = (slot + 1) & (len(index) - 1)
    return slot


@kernel
def _fill_index(index: Matrix[Ids], buckets: Longs, first_row: int) -> None:
    for at, bucket in enumerate(buckets):
        slot = _slot_of(index, bucket)
        index[slot, _BUCKET] = bucket
        index[slot, _ROW] = first_row + at


def _bucket_index(buckets: Longs | None, first_row: int) -> Ids:
    """Return a hash index, under half full, that gives `buckets` the rows from `first_row` on."""
    if buckets is None:
        return np.empty((0, 2), np.int32)
    slot_count = 2 << len(buckets).bit_length()
    index = np.full((slot_count, 2), NO_ROW, np.int32)
    _fill_index(index, buckets.astype(np.int64), first_row)
    return index


class Features(NamedTuple):
    """All that decides which rows a text has."""

    words: WordTable
    folding: Ids  # the `folding_table`, if the words within a token count too
    scheme: Scheme
    word_ngrams: int
    bucket_rows: Matrix[Ids]  # pairs of a bucket and its row, hashed; empty if all have rows
    rare_buckets: int  # the number of buckets, after the scheme's, to which rare words are hashed

    @classmethod
    def of(
        cls,
        listing: bytes,
        folding: Ids,
        scheme: Scheme,
        word_ngrams: int,
        buckets: Longs | None,
        rare_buckets: int = 0,
    ) -> "Features":
        """Index the words and the n-grams that have rows.

        :param listing: The words, a line each, in the order of their rows.
        :param folding: The `folding_table`, or NO_FOLDING.
        :param scheme: The lengths of character n-grams, and the number of buckets.
        :param word_ngrams: The most words in a word n-gram.
        :param buckets: The buckets that have rows, in that order, or None if all do.
        :param rare_buckets: The number of buckets for words that are not listed.
        """
        word_count = listing.count(b"\n")
        words = WordTable.allocate(words=word_count, text_bytes=len(listing))
        insert_words(np.frombuffer(listing, np.uint8), words, np.empty(word_count, np.int32))
        if words.used[0] != word_count:
            raise Fw2vError("The classifier is damaged, as it lists a word twice.")
        return cls(
            words=words,
            folding=folding,
            scheme=scheme,
            word_ngrams=word_ngrams,
            bucket_rows=_bucket_index(buckets, first_row=word_count),
            rare_buckets=rare_buckets,
        )


class TokenSpace(NamedTuple):
    """Scratch space for the features of a token, or the word n-grams of a text."""

    spelling: Bytes  # the words within the token, or the token between its brackets
    hashes: Thresholds  # of its character n-grams
    rows: Ids

    @classmethod
    def allocate(cls, features: Features, length: int) -> "TokenSpace":
        """Allocate for texts of up to `length` bytes."""
        ngram_lengths = max(features.scheme.maxn - features.scheme.minn + 1, 0)
        # At each byte, one n-gram of each length can start, and one word within the token.
        rows_per_byte = max(ngram_lengths + 1, features.word_ngrams)
        capacity = (length + 3) * rows_per_byte
        return cls(
            spelling=np.empty(2 * length + 8, np.uint8),
            hashes=np.empty(capacity, np.uint32),
            rows=np.empty(capacity, np.int32),
        )


@helper
def is_sentence_end(text: Bytes, start: int, stop: int) -> bool:
    """Return whether the token `text[start:stop]` is SENTENCE_END."""
    is_equal = stop - start == len(_SENTENCE_END)
    for k in range(len(_SENTENCE_END)):
        is_equal = is_equal and text[start + k] == _SENTENCE_END[k]
    return is_equal


@helper
def token_hash(text: Bytes, start: int, stop: int) -> int:
    """Return the token's hash with a sign, as word n-grams take it."""
    hashed = FNV_BASIS
    for at in range(start, stop):
        hashed = fnv_step(hashed, text[np.uint64(at)])
    return int(np.int32(hashed))


@helper
def _ngram_row(features: Features, bucket: int) -> int:
    """Return the row of a bucket, or NO_ROW."""
    if not len(features.bucket_rows):
        return int(features.words.used[0]) + bucket
    slot = _slot_of(features.bucket_rows, bucket)
    return int(features.bucket_rows[np.uint64(slot), _ROW])


@helper
def _word_row(features: Features, text: Bytes, start: int, stop: int) -> int:
    """Return the row of the word `text[start:stop]` by its spelling or its hash, or NO_ROW."""
    row = find_word(features.words, text, start, stop)
    if row != NO_ROW or not features.rare_buckets:
        return row
    hashed = token_hash(text, start, stop) & 0xFFFFFFFF
    return _ngram_row(features, features.scheme.bucket + hashed % features.rare_buckets)


@helper
def token_rows(features: Features, text: Bytes, start: int, stop: int, space: TokenSpace) -> int:
    """Fill `space.rows` with the features of the token `text[start:stop]`, and count them.

    They are the token itself, the words within it, and its character n-grams.
    """
    rows = space.rows
    spelling = space.spelling
    rows[0] = _word_row(features, text, start, stop)
    count = 1
    if is_sentence_end(text, start, stop):
        return count

    if len(features.folding):
        length = fold(text, start, stop, table=features.folding, words=spelling, filled=0)
        # A token without a row is dropped if it has words, as they stand in for it.
        count -= length > 0 and rows[0] == NO_ROW
        word_start = 0
        for at in range(length):
            if spelling[at] == SPACE:
                rows[count] = _word_row(features, spelling, word_start, at)
                count += 1
                word_start = at + 1

    if features.scheme.maxn:
        length = stop - start + 2
        spelling[0] = _OPENING
        spelling[length - 1] = _CLOSING
        for at in range(start, stop):
            spelling[np.uint64(at - start + 1)] = text[np.uint64(at)]
        # Every n-gram is wanted, and their hashes are written from the start of `space.hashes`.
        ngram_count = put_ngrams(spelling, 0, length, features.scheme, NO_LIMIT, space.hashes, 0)
        for at in range(ngram_count):
            bucket = space.hashes[at] % np.uint32(features.scheme.bucket)
            rows[np.uint64(count)] = _ngram_row(features, int(np.int64(bucket)))
            count += 1
    return count


@helper
def word_ngram_rows(features: Features, hashes: Ids, rows: Ids) -> int:
    """Fill `rows` with the word n-grams of the tokens that have these `hashes`, and count them."""
    count = 0
    bucket_count = np.uint64(features.scheme.bucket)
    first_tokens = len(hashes) if features.word_ngrams > 1 else 0
    for first in range(first_tokens):
        # As in fastText, a hash is widened with its sign.
        hashed = np.uint64(np.int64(hashes[first]))
        for last in range(first + 1, min(first + features.word_ngrams, len(hashes))):
            hashed = hashed * _NGRAM_FACTOR + np.uint64(np.int64(hashes[np.uint64(last)]))
            rows[np.uint64(count)] = hashed % bucket_count
            count += 1
    # The buckets become rows in a loop of their own, so that its cache misses overlap.
    for at in range(count):
        rows[at] = _ngram_row(features, int(np.int64(rows[at])))
    return count


@kernel
def _hash_lines(listing: Bytes, hashes: Ids) -> None:
    token = 0
    start = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            hashes[token] = token_hash(listing, start, at)
            token += 1
            start = at + 1


def token_hashes(listing: bytes) -> Ids:
    """Return the `token_hash` of each line of `listing`."""
    hashes = np.empty(listing.count(b"\n"), np.int32)
    _hash_lines(np.frombuffer(listing, np.uint8), hashes)
    return hashes


class TokenTable(NamedTuple):
    """The features of some tokens. Token t has `rows[starts[t] : starts[t + 1]]`."""

    rows: Ids
    starts: Longs
    hashes: Ids  # by `token_hash`


@kernel
def _list_rows(features: Features, listing: Bytes, space: TokenSpace, table: TokenTable) -> None:
    token = 0
    start = 0
    for at in range(len(listing)):
        if listing[at] == _NEWLINE:
            count = token_rows(features, listing, start, at, space)
            filled = table.starts[token]
            for k in range(count):
                table.rows[filled + k] = space.rows[k]
            table.starts[token + 1] = filled + count
            token += 1
            start = at + 1


def _table_at_once(features: Features, listing: bytes) -> TokenTable:
    """Return the features of a listing that is short enough to allocate for the worst case."""
    token_count = listing.count(b"\n")
    # Each token gains two brackets.
    space = TokenSpace.allocate(features, length=len(listing) + 2 * token_count)
    table = TokenTable(
        rows=np.empty_like(space.rows),
        starts=np.zeros(token_count + 1, np.int64),
        hashes=token_hashes(listing),
    )
    _list_rows(features, np.frombuffer(listing, np.uint8), space, table)
    # A view would keep the unused room alive.
    return table._replace(rows=table.rows[: table.starts[-1]].copy())


def token_table(features: Features, listing: bytes) -> TokenTable:
    """Return the features of the tokens in `listing`, which has a line for each."""
    tables = []
    start = 0
    while start < len(listing):
        stop = 1 + listing.index(b"\n", min(start + _TOKEN_BYTES_AT_ONCE, len(listing) - 1))
        tables.append(_table_at_once(features, listing[start:stop]))
        start = stop
    row_counts = np.concatenate([np.diff(table.starts) for table in tables])
    return TokenTable(
        rows=np.concatenate([table.rows for table in tables]),
        starts=np.append(0, row_counts.cumsum()),
        hashes=np.concatenate([table.hashes for table in tables]),
    )
