"""The digest by which a model recognises a corpus that it has already counted.

It is a hash of the corpus as row numbers. So it depends on no file's name or format, and no guess
at a token that has no row can be tested against it. The hashes of the lines are added up, so that
it keeps nothing of their order, and a table that is exported again in another order is recognised.
"""

import hashlib
import json

import numpy as np

from fw2v.compute.jit import helper, kernel
from fw2v.formats.corpora import Corpora, CorpusDigest
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Ids, Longs

# Models store the digests, so neither these numbers nor the hash may ever change.
_ORDERED_MULTIPLIER = 0x5851F42D4C957F2D
_UNORDERED_MULTIPLIER = 1
_HEX_DIGITS = 16


@helper
def _mixed(bits: np.uint64) -> np.uint64:
    """Mix the bits by the finalizer of SplitMix64, which leaves 0 as it is."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _add_lines(ids: Ids, rows: int, multiplier: int, state: Longs) -> None:
    """Go on hashing with `ids`, of which those from `rows` on are passed over.

    :param state: The sum of the hashes of the finished lines, and the hash of the open one.
    """
    total = np.uint64(state[0])
    line = np.uint64(state[1])
    for row in ids:
        if row == LINE_END:
            total += _mixed(line)
            line = np.uint64(0)
        elif row < rows:
            line = line * np.uint64(multiplier) + _mixed(np.uint64(row + 1))
    state[0] = np.int64(total)
    state[1] = np.int64(line)


class EncodedCorpus:
    """A corpus as the rows of a vocabulary, to be compared with those that a model has counted."""

    def __init__(
        self, spool: Spool, counted: WordCounts, counts: Longs, has_ordered_lines: bool
    ) -> None:
        """Hold the corpus.

        :param spool: The corpus as row numbers.
        :param counted: Its tokens as they were read, with those that got no row.
        :param counts: How often each row occurs in it, whatever `-read-vocab` says.
        :param has_ordered_lines: Whether the order within a line matters. In a basket it does not.
        """
        self._spool = spool
        self._counts = counts
        self._sizes = [counted.tokens, len(counted)]
        self._multiplier = _ORDERED_MULTIPLIER if has_ordered_lines else _UNORDERED_MULTIPLIER

    def _hash(self, rows: int) -> str:
        state = np.zeros(2, np.int64)
        for ids in self._spool.pieces(0, self._spool.length):
            _add_lines(ids, rows, self._multiplier, state)
        summary = json.dumps([*self._sizes, *state.tolist()])
        return hashlib.sha256(summary.encode()).hexdigest()[:_HEX_DIGITS]

    def digest(self, rows: int) -> CorpusDigest:
        """Return the digest to store in a model whose vocabulary has so many `rows`."""
        return CorpusDigest(rows=rows, tokens=self._spool.tokens, digest=self._hash(rows))

    def is_among(self, corpora: Corpora) -> bool:
        """Return whether this is one of the `corpora`, whatever words have been added since."""
        tokens_within = np.cumsum(self._counts)
        # The numbers of tokens rule out nearly every corpus, with no pass over this one.
        candidates = [
            corpus for corpus in corpora if tokens_within[corpus.rows - 1] == corpus.tokens
        ]
        hashes = {rows: self._hash(rows) for rows in {corpus.rows for corpus in candidates}}
        return any(hashes[corpus.rows] == corpus.digest for corpus in candidates)
