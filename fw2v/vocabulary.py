"""Choosing the words that get a vector, and their order."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fw2v.arrays import Ids, Longs
from fw2v.corpus import read_chunks
from fw2v.counting import WordCounts, count_corpus
from fw2v.errors import Fw2vError
from fw2v.progress import Listener
from fw2v.settings import CorpusSettings
from fw2v.spool import Spool
from fw2v.streams import input_name
from fw2v.tokenizer import UNKNOWN

log = logging.getLogger(__name__)

SENTENCE_END = "</s>"


@dataclass(frozen=True)
class Vocabulary:
    """The words in the order of their rows, and what the corpus held."""

    words: list[str]
    counts: Longs  # 0 for SENTENCE_END, which has a row, as in C, but is never trained
    lines: int
    tokens: int  # all of them, those left out of the vocabulary too
    distinct: int

    def entries(self) -> list[tuple[str, int]]:
        pairs = zip(self.words, self.counts.tolist(), strict=True)
        return [(word, self.lines if word == SENTENCE_END else count) for word, count in pairs]


def _frequent_words(counted: WordCounts, min_count: int) -> Iterable[tuple[str, int]]:
    valid = counted.valid_utf8()
    if not valid.all():
        invalid = np.flatnonzero(~valid)
        example = counted.words(invalid[:1])[0].decode(errors="backslashreplace")
        log.warning(
            f"Left out {counted.counts[invalid].sum():,} token(s) that are not valid UTF-8, "
            f"such as {example:.60}."
        )
    ids = np.flatnonzero(valid & (counted.counts >= min_count))
    return zip(map(bytes.decode, counted.words(ids)), counted.counts[ids].tolist(), strict=True)


def _rank(entries: Iterable[tuple[str, int]], settings: CorpusSettings) -> dict[str, int]:
    """By falling count, then by spelling, so that the corpus's order does not matter."""
    least = max(settings.min_count, 1)
    ranked = sorted((-count, word) for word, count in entries if count >= least)
    return {word: -negated for negated, word in ranked if word != SENTENCE_END}


def _rows_of(counted: WordCounts, words: list[str]) -> Ids:
    rows = {word.encode(): row for row, word in enumerate(words)}
    mapping = np.empty(len(counted), np.int32)
    for first, listing in counted.listings():
        found = [rows.get(word, UNKNOWN) for word in listing.split()]
        mapping[first : first + len(found)] = found
    return mapping


def encode_corpus(
    files: list[str],
    spool: Spool,
    settings: CorpusSettings,
    listener: Listener,
    given: dict[str, int] | None = None,
) -> Vocabulary:
    """Fill `spool` with the corpus as row numbers. `given` counts replace the corpus's own."""
    counted = count_corpus(read_chunks(files), spool, settings.threads, listener)
    tokens, lines = spool.tokens, spool.lines
    if tokens == 0:
        name = f" {input_name(files[0])}" if len(files) == 1 else ""
        raise Fw2vError(f"The corpus{name} is empty: it holds no words.")
    entries = _frequent_words(counted, settings.min_count) if given is None else given.items()
    ranked = _rank(entries, settings)
    if not ranked:
        source = "the corpus" if given is None else "the -read-vocab file"
        raise Fw2vError(
            f"No word in {source} occurs {settings.min_count:,} times or more. "
            "Lower -min-count, or use more text."
        )
    words = [SENTENCE_END, *ranked]
    mapping = _rows_of(counted, words)
    spool.rewrite(mapping)
    if spool.tokens == 0:
        raise Fw2vError("No word of the -read-vocab file occurs in the corpus.")
    if absent := len(ranked) - np.count_nonzero(mapping != UNKNOWN):
        log.warning(f"{absent:,} word(s) of the -read-vocab file do not occur in the corpus.")
    return Vocabulary(words, np.array([0, *ranked.values()], np.int64), lines, tokens, len(counted))
