"""Joining each listed phrase into one token, by leftmost longest match."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.lists import Phrase
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Ids, Longs

_NONE = -1


class _Trie(NamedTuple):
    """A trie of phrases. Each first word is a node, and edge e leads to node `first_inner + e`."""

    starts: Longs  # node n's edges are from starts[n] to starts[n + 1]
    words: Ids  # by edge, and sorted within a node
    joined: Ids  # by edge: the id of the phrase that it ends, or _NONE
    first_inner: int
    depth: int

    @classmethod
    def build(cls, phrases: Sequence[Phrase], counted: WordCounts) -> "_Trie":
        ids = counted.ids_of(itertools.chain.from_iterable(phrases))
        whole = counted.ids_of(map(b"_".join, phrases))
        lengths = np.array([len(phrase) for phrase in phrases])
        firsts = np.cumsum(lengths) - lengths
        nodes, levels, next_node = ids[firsts].astype(np.int64), [], len(counted)
        for k in range(1, lengths.max()):
            longer = lengths > k
            keys = nodes[longer] << 32 | ids[firsts[longer] + k]
            level, found = np.unique(keys, return_inverse=True)
            nodes[longer], next_node = next_node + found, next_node + len(level)
            levels.append(level)
        edges = np.concatenate(levels)
        joined = np.full(len(edges), _NONE, np.int32)
        joined[nodes - len(counted)] = whole
        starts = np.searchsorted(edges >> 32, np.arange(next_node + 1))
        return cls(starts, edges.astype(np.int32), joined, len(counted), int(lengths.max()))


@helper
def _edge(trie: _Trie, node: int, word: int) -> int:
    low, high = trie.starts[node], trie.starts[node + 1]
    while low < high:
        middle = (low + high) >> 1
        if trie.words[middle] == word:
            return int(middle)
        if trie.words[middle] < word:
            low = middle + 1
        else:
            high = middle
    return _NONE


@kernel
def _join(ids: Ids, stop: int, trie: _Trie, counts: Longs) -> tuple[int, int, int]:
    """Join in place the phrases that start before `stop`, and update `counts`.

    Return the numbers of ids read, ids written and phrases joined.
    """
    at = filled = phrases = 0
    while at < stop:
        word, length, node = ids[at], 1, int(ids[at])
        for k in range(at + 1, len(ids) if LINE_END < word < trie.first_inner else 0):
            edge = _edge(trie, node, ids[k])
            if edge == _NONE:
                break
            node = trie.first_inner + edge
            if trie.joined[edge] != _NONE:
                word, length = trie.joined[edge], k + 1 - at
        if length > 1:
            for part in ids[at : at + length]:
                counts[part] -= 1
            counts[word] += 1
            phrases += 1
        ids[filled] = word
        at, filled = at + length, filled + 1
    return at, filled, phrases


def join_listed(phrases: Sequence[Phrase], counted: WordCounts, spool: Spool) -> int:
    """Join `phrases` in `spool`, and return how many were found."""
    if not phrases:
        return 0
    trie, length, total = _Trie.build(phrases, counted), spool.length, 0

    def joined_pieces(start: int, end: int) -> Iterator[Ids]:
        nonlocal total
        pending, done = np.empty(0, np.int32), start
        for piece in spool.pieces(start, end):
            ids, done = np.concatenate([pending, piece]), done + len(piece)
            stop = len(ids) - trie.depth * (done < end)  # a phrase may reach the next piece
            read, filled, found = _join(ids, stop, trie, counted.counts)
            pending, total = ids[read:], total + found
            yield ids[:filled]

    spool.refill(spool, joined_pieces)
    counted.tokens -= length - spool.length
    return total


class PhraseJoiner:
    """Joins the phrases of several passes in a list of tokens, as `join_listed` does in a spool.

    Its tries are built once, so a call costs nothing for the length of the list of phrases.
    Threads may share it.
    """

    def __init__(self, passes: Sequence[Sequence[Phrase]]) -> None:
        listed = WordCounts()
        for phrases in passes:
            listed.ids_of(itertools.chain(*phrases, map(b"_".join, phrases)))
        self._tries = [_Trie.build(phrases, listed) for phrases in passes]
        self._words = listed.words(np.arange(len(listed)))
        self._ids = dict(zip(self._words, itertools.count()))
        self._unused_counts = listed.counts  # The kernel updates them, and nothing reads them.

    def joined(self, tokens: list[bytes]) -> list[bytes]:
        """Return `tokens` with one token in place of the words of each phrase."""
        words = self._words
        # A token that is in no phrase gets an id past the listed ones, which tells its position.
        unlisted = len(words)
        numbered = map(self._ids.get, tokens, itertools.count(unlisted))
        ids = np.fromiter(numbered, np.int32, len(tokens))
        for trie in self._tries:
            _, length, _ = _join(ids, len(ids), trie, self._unused_counts)
            ids = ids[:length]
        return [words[at] if at < unlisted else tokens[at - unlisted] for at in ids.tolist()]
