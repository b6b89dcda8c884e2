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

    starts: Longs  # Node n has the edges from starts[n] to starts[n + 1].
    words: Ids  # Each edge's word. They are sorted within a node.
    joined: Ids  # For each edge, the id of the phrase that it ends, or _NONE.
    first_inner: int
    depth: int  # The number of words in the longest phrase.

    @classmethod
    def build(cls, phrases: Sequence[Phrase], counted: WordCounts) -> "_Trie":
        """Return the trie of `phrases`, whose words and joined tokens are added to `counted`."""
        word_ids = counted.ids_of(itertools.chain.from_iterable(phrases))
        phrase_ids = counted.ids_of(map(b"_".join, phrases))
        lengths = np.array([len(phrase) for phrase in phrases])
        phrase_starts = np.cumsum(lengths) - lengths
        depth = int(lengths.max())
        first_inner = len(counted)

        # All the phrases go down the trie together, a level at a time. An edge is one integer,
        # with its node in the high 32 bits and its word in the low ones.
        nodes = word_ids[phrase_starts].astype(np.int64)
        node_count = first_inner
        levels = []
        for position in range(1, depth):
            goes_on = lengths > position
            next_edges = nodes[goes_on] << 32 | word_ids[phrase_starts[goes_on] + position]
            level, places_in_level = np.unique(next_edges, return_inverse=True)
            nodes[goes_on] = node_count + places_in_level
            node_count += len(level)
            levels.append(level)

        edges = np.concatenate(levels)
        joined = np.full(len(edges), _NONE, np.int32)
        joined[nodes - first_inner] = phrase_ids
        return cls(
            starts=np.searchsorted(edges >> 32, np.arange(node_count + 1)),
            words=edges.astype(np.int32),
            joined=joined,
            first_inner=first_inner,
            depth=depth,
        )


@helper
def _edge(trie: _Trie, node: int, word: int) -> int:
    """Return the edge from `node` for `word`, or _NONE, by binary search."""
    low = trie.starts[node]
    high = trie.starts[node + 1]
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

    :return: The numbers of ids read, ids written and phrases joined.
    """
    at = filled = phrase_count = 0
    while at < stop:
        token = ids[at]
        length = 1
        node = int(token)
        # A line end is no node, and nor is a word that got its id after the trie was built.
        search_stop = len(ids) if LINE_END < token < trie.first_inner else 0
        for ahead in range(at + 1, search_stop):
            edge = _edge(trie, node, ids[ahead])
            if edge == _NONE:
                break
            node = trie.first_inner + edge
            if trie.joined[edge] != _NONE:
                token = trie.joined[edge]
                length = ahead + 1 - at
        if length > 1:
            for word in ids[at : at + length]:
                counts[word] -= 1
            counts[token] += 1
            phrase_count += 1
        ids[filled] = token
        at += length
        filled += 1
    return at, filled, phrase_count


def join_listed(phrases: Sequence[Phrase], counted: WordCounts, spool: Spool) -> int:
    """Join `phrases` in `spool`, and return how many were found."""
    if not phrases:
        return 0
    trie = _Trie.build(phrases, counted)
    length_before = spool.length
    total = 0

    def joined_pieces(start: int, end: int) -> Iterator[Ids]:
        nonlocal total
        pending = np.empty(0, np.int32)
        offset = start
        for piece in spool.pieces(start, end):
            ids = np.concatenate([pending, piece])
            offset += len(piece)
            # A phrase that starts near the end of a piece may reach into the next one.
            stop = len(ids) - trie.depth if offset < end else len(ids)
            read, filled, phrase_count = _join(ids, stop, trie, counted.counts)
            pending = ids[read:]
            total += phrase_count
            yield ids[:filled]

    spool.refill(spool, joined_pieces)
    counted.tokens -= length_before - spool.length
    return total


class PhraseJoiner:
    """Joins the phrases of several passes in a list of tokens, as `join_listed` does in a spool.

    Its tries are built once, so a call costs nothing for the length of the list of phrases.
    Threads may share it.
    """

    def __init__(self, passes: Sequence[Sequence[Phrase]]) -> None:
        listed = WordCounts()
        # Every word gets its id before any trie is built, so that all the tries know the same ids.
        for phrases in passes:
            listed.ids_of(itertools.chain.from_iterable(phrases))
            listed.ids_of(map(b"_".join, phrases))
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
