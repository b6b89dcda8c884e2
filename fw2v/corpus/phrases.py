"""Joining words that occur together far more often than chance (Mikolov et al. 2013)."""

from collections.abc import Iterator

import numpy as np

from fw2v.corpus.pairs import pair_counts
from fw2v.corpus.vocabulary import EMPTY_CORPUS, valid_words
from fw2v.errors import Fw2vError
from fw2v.formats.names import check_text_name
from fw2v.progress import Listener, Progress, ignore, log
from fw2v.settings.files import PhraseFiles
from fw2v.settings.rules import OUTPUT
from fw2v.settings.text import PhraseSettings
from fw2v.sources.line_preserving import with_line_marks
from fw2v.sources.recognising import recognised
from fw2v.sources.source import Source
from fw2v.system.failures import Failures
from fw2v.system.outputs import check_outputs, open_output
from fw2v.system.streams import is_utf8
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.inspection import warn_if_not_split
from fw2v.tokens.joining import join_listed
from fw2v.tokens.lists import write_phrases
from fw2v.tokens.reader import LINE_MARK, TextReader
from fw2v.tokens.spelling import write_lines
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Ids, Longs


def _pieces(spool: Spool, newline: int, listener: Listener = ignore) -> Iterator[Ids]:
    done = 0
    for ids in spool.pieces(0, spool.length):
        ids[ids == newline] = LINE_END
        yield ids
        done += len(ids)
        listener(Progress("Writing", done, spool.length))


def _find_pairs(spool: Spool, counts: Longs, settings: PhraseSettings, listener: Listener) -> Longs:
    """Return the pairs that score above the threshold, the most frequent first."""
    tokens, threshold, least = int(counts.sum()), settings.threshold, max(settings.min_count, 1)
    # A pair occurs no more often than either word, so a very frequent word never passes.
    eligible = (counts >= least) & (counts * threshold <= tokens * 1.001)
    winners, their_counts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for pairs, together in pair_counts(spool, counts, eligible, listener):
        pairs, together = pairs[together >= least], together[together >= least]
        # In single precision and in this order, a score on the threshold falls as it does in C.
        scores = (together - settings.min_count).astype(np.float32)
        scores /= counts[pairs >> 32].astype(np.float32)
        scores /= counts[pairs & 0xFFFFFFFF].astype(np.float32)
        won = scores * np.float32(tokens) > np.float32(threshold)
        winners.append(pairs[won])
        their_counts.append(together[won])
    return np.concatenate(winners)[np.argsort(-np.concatenate(their_counts), kind="stable")]


def _label_ids(counted: WordCounts, prefix: bytes) -> list[int]:
    ids = []
    for first, listing in counted.listings():
        if prefix and prefix in listing:
            numbered = enumerate(listing.split(b"\n"), first)
            ids += [number for number, word in numbered if word.startswith(prefix)]
    return ids


def join_phrases(files: PhraseFiles, settings: PhraseSettings, listener: Listener = ignore) -> None:
    """List a corpus's phrases, or copy it line for line with `_` for the space inside each."""
    source, outputs = Source.of(files, settings), files.named(OUTPUT)
    check_text_name(files.output)
    # A list may grow in place, since it is kept whole in the new one.
    check_outputs(outputs, [*source.files, files.stopwords])
    check_outputs({"-output": files.output}, [*source.files, files.phrases])
    source = recognised(source, files, settings)
    reader = TextReader(source.rules)
    with Failures() as failures, Spool() as spool:
        with reader.reporting():
            chunks = with_line_marks(source.chunks(settings))
            counted = reader.read(chunks, spool, settings, listener, keeps_labels=True)
        # Line ends and labels are copied, but with a count of 0 they are in no phrase.
        newline = int(counted.ids_of([LINE_MARK])[0])
        counted.counts[newline] = 0
        counted.counts[_label_ids(counted, source.rules.label_prefix)] = 0
        if not (tokens := counted.counts.sum()):
            raise Fw2vError(EMPTY_CORPUS)
        warn_if_not_split(counted, settings)
        valid_words(counted, "Copied")
        pairs = _find_pairs(spool, counted.counts, settings, listener)
        words = counted.words(pairs >> 32), counted.words(pairs & 0xFFFFFFFF)
        phrases = list(map(list, zip(*words, strict=True)))
        joined = join_listed(phrases, counted, spool)
        if files.save_phrases:
            listed = (phrase for phrase in phrases if all(map(is_utf8, phrase)))
            with failures.deferring():
                write_phrases(files.save_phrases, source.rules.phrases, listed)
        if files.output:
            with failures.deferring(), open_output(files.output) as stream:
                write_lines(stream, _pieces(spool, newline, listener), counted)
    log.info(
        f"Joined {joined:,} pairs in {tokens:,} tokens, from {len(phrases):,} "
        f"distinct phrases, and wrote {' and '.join(outputs.values())}."
    )
