"""The one pass over the text: count its words, and spool it under provisional ids."""

import logging
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fw2v.arrays import Flags, Ids, Longs
from fw2v.parallel import map_in_order
from fw2v.progress import Listener, Progress
from fw2v.spool import Spool
from fw2v.tokenizer import MAX_TOKEN_BYTES, WordTable, merge_words, tokenize

log = logging.getLogger(__name__)

_WORDS_AT_ONCE = 1 << 18


class _Chunk(NamedTuple):
    table: WordTable
    ids: Ids
    too_long: int


def _tokenize_chunk(text: bytes) -> _Chunk:
    # Fewer than 2**16 words have one or two bytes; any other takes four with its space.
    most_words = min(len(text) // 2, len(text) // 4 + 2**16)
    table = WordTable.allocate(most_words, len(text))
    ids = np.empty(len(text), np.int32)
    filled, too_long = tokenize(np.frombuffer(text, np.uint8), table, ids)
    return _Chunk(table, ids[:filled], too_long)


class WordCounts:
    """Every distinct token of a corpus, by the provisional id under which it is spooled."""

    def __init__(self) -> None:
        self._table = WordTable.allocate(0, 0)

    def __len__(self) -> int:
        return int(self._table.used[0])

    @property
    def counts(self) -> Longs:
        return self._table.counts[: len(self)]

    def add(self, other: WordTable) -> Ids:
        """Count the words of `other`, and return their ids here."""
        words = len(self) + int(other.used[0])
        text_bytes = int(self._table.starts[len(self)] + other.starts[other.used[0]])
        if words > len(self._table.counts) or text_bytes > len(self._table.text):
            self._rebuild(2 * words, 2 * text_bytes, least=0)
        return self._merge(other, least=0)

    def _merge(self, other: WordTable, least: int) -> Ids:
        mapping = np.empty(other.used[0], np.int32)
        merge_words(self._table, other, least, mapping)
        return mapping

    def _rebuild(self, words: int, text_bytes: int, least: int) -> Ids:
        old, self._table = self._table, WordTable.allocate(words, text_bytes)
        return self._merge(old, least)

    def words(self, ids: Longs) -> list[bytes]:
        text, starts = self._table.text.data, self._table.starts
        spans = zip(starts[ids].tolist(), starts[ids + 1].tolist(), strict=True)
        return [bytes(text[start : stop - 1]) for start, stop in spans]

    def listings(self) -> Iterator[tuple[int, bytes]]:
        """All the words, a line each, in pieces; with each piece the id of its first word."""
        starts = self._table.starts
        for first in range(0, len(self), _WORDS_AT_ONCE):
            stop = min(first + _WORDS_AT_ONCE, len(self))
            yield first, self._table.text[starts[first] : starts[stop]].tobytes()

    def valid_utf8(self) -> Flags:
        valid = np.ones(len(self), np.bool_)
        for first, listing in self.listings():
            if not is_utf8(listing):
                checks = [is_utf8(word) for word in listing.split()]
                valid[first : first + len(checks)] = checks
        return valid


def is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True


def count_corpus(
    chunks: Iterable[bytes], spool: Spool, threads: int, listener: Listener
) -> WordCounts:
    """Tokenize on all threads, and merge in the order of the text, so that ids never vary."""
    counts, too_long = WordCounts(), 0
    for chunk in map_in_order(_tokenize_chunk, chunks, threads):
        spool.append(chunk.ids, counts.add(chunk.table))
        too_long += chunk.too_long
        listener(Progress("Reading", spool.tokens))
    if too_long:
        log.warning(f"Left out {too_long:,} token(s) of more than {MAX_TOKEN_BYTES:,} bytes.")
    return counts
