"""Keying the rows of rare words by a hash, so that a classifier does not hold their spellings.

The words that stay are put in order of count and spelling, which says nothing of the examples'.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fw2v.classifier.dataset import weighs_as_in_one_text
from fw2v.classifier.features import token_hashes
from fw2v.formats.classifier import ClassifierParts
from fw2v.subwords.table import row_sums
from fw2v.system.checked import whole
from fw2v.types import SENTENCE_END, Flags, Floats, Longs, Thresholds

# So about one in 32 of all other strings finds a row too. With fewer buckets, that costs accuracy.
_BUCKETS_PER_WORD = 32
# A classifier that was trained without a hash is to keep its answers, so few strings may match.
_WIDE_BUCKETS = 1 << 30
_MOST_TRIES = 64
_HASHES_TRIED = 200_000  # in all the tries together
_ROWS_AT_ONCE = 4096


class Learned(NamedTuple):
    """A classifier's words and their counts, with the parts that hold their rows."""

    words: list[str]
    counts: Longs
    parts: ClassifierParts


def _bucket_count(hashes: Thresholds, fewest: int) -> int:
    """Return an odd number just above `fewest`, by which few of the `hashes` collide."""
    tries = np.clip(_HASHES_TRIED // (1 + len(hashes)), 1, _MOST_TRIES)
    candidates = range(fewest + 1, fewest + 2 * tries, 2)

    def collisions(bucket_count: int) -> int:
        return int(np.count_nonzero(np.diff(np.sort(hashes % bucket_count)) == 0))

    return min(candidates, key=collisions)


def _in_order(words: Sequence[str], counts: Longs, rows: Longs) -> Longs:
    """Return `rows` with the commonest word first, and with equals by their spelling."""
    by_spelling = np.array(sorted(rows.tolist(), key=words.__getitem__), np.int64)
    return by_spelling[np.argsort(-counts[by_spelling], kind="stable")]


def _copy_rows(source: Floats, rows: Longs, target: Floats) -> None:
    """Copy ascending `rows` to the start of `target`, in which `source` may lie."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some_rows = rows[start : start + _ROWS_AT_ONCE]
        target[start : start + len(some_rows)] = source[some_rows]


def hashing_rare_words(
    learned: Learned,
    is_rare: Flags,
    is_used: Flags,
    room: Floats,
    fewest_buckets: int | None = None,
) -> Learned:
    """Return a classifier whose rare words have buckets, after those of the n-grams.

    :param learned: A classifier of fw2v's in which every word has a spelling.
    :param is_rare: Whether each word is to lose its spelling.
    :param is_used: Whether each n-gram is to keep its row.
    :param room: A matrix to overwrite, with a row for each word and n-gram. It may be the very one
        that holds them, in that order, and then no second one takes memory.
    :param fewest_buckets: The range of the hash. By default it is in proportion to the rare words.
    """
    words, counts, parts = learned
    assert parts.squares is not None and parts.buckets is not None
    kept_words = _in_order(words, counts, rows=np.flatnonzero(~is_rare))
    kept_ngrams = np.flatnonzero(is_used)
    rare_words = np.flatnonzero(is_rare)

    listing = "\n".join([*map(words.__getitem__, rare_words.tolist()), ""])
    hashes = token_hashes(listing.encode(errors="surrogatepass")).view(np.uint32)
    narrow = min(_BUCKETS_PER_WORD * len(hashes), _WIDE_BUCKETS)
    bucket_count = _bucket_count(hashes, fewest_buckets or narrow)
    word_buckets = (hashes % bucket_count).astype(np.int64)
    by_bucket = np.argsort(word_buckets, kind="stable")
    by_hash = rare_words[by_bucket].astype(np.int32)
    buckets, starts = np.unique(word_buckets[by_bucket], return_index=True)

    # The words' rows are copied out first, as the n-grams may then take their place.
    word_rows = parts.word_rows[kept_words]
    rare_rows = row_sums(parts.word_rows, rows=by_hash, starts=np.append(starts, len(hashes)))
    rows = room[: len(kept_ngrams) + len(buckets)]
    _copy_rows(whole(parts.ngram_rows), kept_ngrams, target=rows)
    rows[len(kept_ngrams) :] = rare_rows
    squares = [
        parts.squares[kept_words],
        parts.squares[len(words) + kept_ngrams],
        np.maximum.reduceat(parts.squares[by_hash], starts),
        parts.squares[-1:],
    ]
    hashed = replace(
        parts,
        word_rows=word_rows,
        ngram_rows=rows,
        buckets=np.append(parts.buckets[kept_ngrams], parts.scheme.bucket + buckets),
        squares=np.concatenate(squares),
        rare_buckets=bucket_count,
    )
    return Learned([words[row] for row in kept_words.tolist()], counts[kept_words], hashed)


def migrated(learned: Learned) -> Learned:
    """Return a classifier of format version 1 without the spellings of its rare words."""
    words, counts, parts = learned
    assert parts.squares is not None
    is_in_one_text = weighs_as_in_one_text(parts.squares[: len(words)], counts, parts.examples)
    is_rare = (counts == 1) | is_in_one_text
    is_rare &= [word != SENTENCE_END and "\n" not in word for word in words]
    is_used = np.ones(len(parts.ngram_rows), np.bool_)
    room = np.empty((len(words) + len(is_used), parts.outputs.shape[1]), np.float32)
    return hashing_rare_words(learned, is_rare, is_used, room, fewest_buckets=_WIDE_BUCKETS)
