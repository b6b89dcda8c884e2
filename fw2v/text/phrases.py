"""Joining words that occur together far more often than chance (Mikolov et al. 2013)."""

import logging
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.progress import Listener, Progress, ignore
from fw2v.settings.files import PhraseFiles
from fw2v.settings.text import PhraseSettings
from fw2v.system.outputs import check_outputs, open_output
from fw2v.text.counting import WordCounts, count_corpus
from fw2v.text.phrase_kernels import Joins, list_pairs, write_joined
from fw2v.text.sources import Source
from fw2v.text.spool import Spool
from fw2v.text.tokenizer import UNKNOWN
from fw2v.text.vocabulary import valid_words
from fw2v.types import LINE_END, Flags, Ids, Longs

log = logging.getLogger(__name__)

_PAIRS_AT_ONCE = 1 << 24  # about 400 MB while they are counted
# The tokenizer drops blank lines, so each line end travels as a word that no text can hold.
_NEWLINE_WORD = "\0"


def _with_newline_words(chunks: Iterable[bytes]) -> Iterator[bytes]:
    after_return = False
    for chunk in chunks:
        text = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
        yield text.replace(b"\n", f" {_NEWLINE_WORD} ".encode())


def _pieces(spool: Spool, newline: int) -> Iterator[tuple[int, Ids]]:
    """The text's ids, each piece with the id before it."""
    last = LINE_END
    for ids in spool.pieces(0, spool.length):
        ids[ids == newline] = LINE_END
        yield last, ids
        last = int(ids[-1])


def _count_pairs(spool: Spool, newline: int, firsts: Flags, seconds: Flags, most: int) -> Longs:
    pairs, filled = np.empty(most, np.int64), 0
    for last, ids in _pieces(spool, newline):
        filled += list_pairs(np.insert(ids, 0, last), firsts, seconds, pairs[filled:])
    pairs[:filled].sort()
    return pairs[:filled]


def _find_joins(
    spool: Spool, newline: int, counts: Longs, settings: PhraseSettings, listener: Listener
) -> Joins:
    """Pairs are counted exactly, for as many first words at a time as fit in memory."""
    tokens, threshold, least = int(counts.sum()), settings.threshold, max(settings.min_count, 1)
    # A pair occurs no more often than either word, so a very frequent word never passes.
    eligible = (counts >= least) & (counts * threshold <= tokens * 1.001)
    rounds = np.cumsum(counts * eligible) // _PAIRS_AT_ONCE
    winners = [np.empty(0, np.int64)]
    for number in np.unique(rounds[eligible]):
        listener(Progress("Scoring", tokens * int(number) // int(rounds[-1] + 1), tokens))
        firsts = eligible & (rounds == number)
        pairs = _count_pairs(spool, newline, firsts, eligible, counts.sum(where=firsts))
        starts = np.flatnonzero(np.diff(pairs, prepend=-1))
        together = np.diff(starts, append=len(pairs))
        pairs, together = pairs[starts[together >= least]], together[together >= least]
        # In single precision and in this order, a score on the threshold falls as it does in C.
        scores = (together - settings.min_count).astype(np.float32)
        scores /= counts[pairs >> 32].astype(np.float32)
        scores /= counts[pairs & 0xFFFFFFFF].astype(np.float32)
        winners.append(pairs[scores * np.float32(tokens) > np.float32(threshold)])
    joined = np.concatenate(winners)
    return Joins(np.searchsorted(joined >> 32, np.arange(len(counts) + 1)), joined.astype(np.int32))


def _write(
    stream: BinaryIO,
    spool: Spool,
    newline: int,
    counted: WordCounts,
    joins: Joins,
    listener: Listener,
) -> int:
    starts, spellings = counted.spellings
    lengths, taken, total, done = np.append(np.diff(starts), 1), False, 0, 0
    for last, ids in _pieces(spool, newline):
        text = np.empty(lengths[ids].sum(), np.uint8)
        filled, taken, joined = write_joined(ids, last, taken, joins, starts, spellings, text)
        stream.write(text[:filled].data)
        total, done = total + joined, done + len(ids)
        listener(Progress("Writing", done, spool.length))
    return total


def join_phrases(files: PhraseFiles, settings: PhraseSettings, listener: Listener = ignore) -> None:
    """Copy a corpus, line for line, with `_` for the space inside each phrase."""
    source = Source(files.train)
    check_outputs({"-output": files.output}, source.files)
    with Spool() as spool:
        chunks = _with_newline_words(source.chunks(settings.encoding))
        counted = count_corpus(chunks, spool, settings, listener, may_prune=False)
        is_newline = counted.positions_in([_NEWLINE_WORD]) != UNKNOWN
        counts = np.where(is_newline, 0, counted.counts)
        if not counts.any():
            raise Fw2vError("The corpus is empty: it holds no words.")
        valid_words(counted, "Copied")
        newline = int(is_newline.argmax()) if is_newline.any() else UNKNOWN
        joins = _find_joins(spool, newline, counts, settings, listener)
        with open_output(files.output) as stream:
            joined = _write(stream, spool, newline, counted, joins, listener)
    log.info(
        f"Joined {joined:,} pairs in {counts.sum():,} tokens, from {len(joins.seconds):,} "
        f"distinct phrases, and wrote {files.output}."
    )
