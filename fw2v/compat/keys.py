"""A corpus whose tokens are a program's own keys, which may be numbers or hold spaces."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fw2v.corpus.vocabulary import valid_words
from fw2v.errors import brief
from fw2v.progress import ignore, log
from fw2v.settings.text import TextSettings
from fw2v.sources.source import Source
from fw2v.tokens.counting import count_corpus
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Longs

_TOKENS_AT_ONCE = 1 << 18


class KeyedCorpus(NamedTuple):
    """A spooled corpus whose ids are positions in `keys`, which are in order of first use."""

    keys: list[Any]
    counts: Longs
    sentences: int
    spool: Spool


def spool_sentences(sentences: Iterable[Iterable[Hashable]], spool: Spool) -> KeyedCorpus:
    end, waiting, number, warned = object(), list[Hashable](), 0, False
    ids: dict[Hashable, int] = defaultdict(itertools.count().__next__, {end: LINE_END})

    def flush() -> None:
        found = np.fromiter(map(ids.__getitem__, waiting), np.int32, len(waiting))
        spool.append(found)
        waiting.clear()

    for sentence in sentences:
        if isinstance(sentence, str) and not warned:
            log.warning(f"The sentence {brief(sentence)} is a string, so its words are letters.")
            warned = True
        waiting.extend(sentence.tolist() if isinstance(sentence, np.ndarray) else sentence)
        waiting.append(end)
        number += 1
        if len(waiting) >= _TOKENS_AT_ONCE:
            flush()
    flush()
    return KeyedCorpus(list(ids)[1:], spool.counts(len(ids) - 1), number, spool)


def spool_file(path: str, spool: Spool, settings: TextSettings) -> KeyedCorpus:
    source = Source([path], "corpus_file=")
    counted = count_corpus(source.chunks(settings), spool, source.rules, settings, ignore)
    counted.leave_out(np.flatnonzero(~valid_words(counted)), spool)
    keys = list(map(bytes.decode, counted.words(np.arange(len(counted)))))
    return KeyedCorpus(keys, counted.counts, counted.lines, spool)


def pruned_counts(
    corpus: KeyedCorpus, limit: int, keeps: Callable[[Any, int, int], bool]
) -> dict[Any, int]:
    """Return the counts that are left if no more than `limit` keys are held after a sentence.

    As in C, each pruning has a minimum count that is 1 higher. `keeps` gets a key, its count so far
    and that minimum.
    """
    counts, least = Counter[int](), 1
    for piece in corpus.spool.pieces(0, corpus.spool.length):
        for ids in np.split(piece, 1 + np.flatnonzero(piece == LINE_END)):
            counts.update(ids.tolist())
            if counts.pop(LINE_END, 0) and len(counts) > limit:
                kept = {at: n for at, n in counts.items() if keeps(corpus.keys[at], n, least)}
                counts, least = Counter(kept), least + 1
    return {corpus.keys[at]: count for at, count in counts.items()}
