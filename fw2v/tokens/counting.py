"""The one pass over the text: count its words, and spool it under provisional ids."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.progress import Listener, Progress, log
from fw2v.settings.text import TextSettings
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import is_utf8
from fw2v.tokens import tokenizer
from fw2v.tokens.lexicon import NO_LEXICON, Lexicon, lexicon_of, look_up
from fw2v.tokens.splitting import split_text
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.tokens.tokenizer import MAX_TOKEN_BYTES, UNKNOWN, WordTable
from fw2v.tokens.words import split_words
from fw2v.types import LINE_END, Bytes, Flags, Ids, Longs

_WORDS_AT_ONCE = 1 << 18
_MIN_MISSES = 8192  # before a lexicon is worth making
_BYTES_PER_WORD = 32  # on average; longer tokens hit -max-distinct sooner


class _Chunk(NamedTuple):
    table: WordTable  # of the words that the lexicon lacks
    ids: Ids
    too_long: int


def _spaced(chunk: bytes, rules: TextRules) -> Bytes:
    """Return the chunk's tokens with white space between them.

    The words of `-tokenize words` are not yet normalized, as the reader does that once for each.
    """
    if rules.tokenize != "words":
        return np.frombuffer(split_text(chunk, rules), np.uint8)
    text = split_words(chunk, rules.version)
    text.flags.writeable = False  # as bytes are, so that one compilation serves both
    return text


def _tokenize(text: Bytes, lexicon: Lexicon) -> _Chunk:
    starts = np.empty(len(text) + 2, np.int32)
    unknown = pieces = tokenizer.find_pieces(text, starts)
    ids = np.empty(2 * pieces, np.int32)  # a piece may give a word and a line end
    ids[pieces:] = UNKNOWN
    if len(lexicon):
        unknown -= look_up(lexicon, text, starts, ids[pieces:])
    table = WordTable.allocate(unknown, len(text))
    filled, too_long = tokenizer.tokenize(text, starts[: pieces + 1], table, ids)
    return _Chunk(table, ids[:filled], too_long)


class WordCounts:
    """Every distinct token of a corpus, by the provisional id under which it is spooled."""

    def __init__(self) -> None:
        self._table = WordTable.allocate(0, 0)
        self.tokens = self.lines = 0  # of the text, whatever was pruned
        self.pruned = 0  # tokens
        self.distinct_needed = 0  # the least -max-distinct that would have pruned nothing

    def __len__(self) -> int:
        return int(self._table.used[0])

    @property
    def counts(self) -> Longs:
        return self._table.counts[: len(self)]

    @property
    def spellings(self) -> tuple[Longs, Bytes]:
        """The words' offsets, and their text, a line each."""
        return self._table.starts[: len(self) + 1], self._table.text

    def _reserve(self, more_words: int, more_bytes: int) -> None:
        words, text_bytes = len(self) + more_words, int(self._table.starts[len(self)]) + more_bytes
        if words > len(self._table.counts) or text_bytes > len(self._table.text):
            self._rebuild(2 * words, 2 * text_bytes, min_count=0)

    def add(self, other: WordTable) -> Ids:
        """Count the words of `other`, and return their ids here."""
        self._reserve(int(other.used[0]), int(other.starts[other.used[0]]))
        return self._merge(other, min_count=0)

    def lexicon(self) -> Lexicon:
        return lexicon_of(self._table)

    def insert(self, listing: bytes) -> Ids:
        """Return the ids of the lines of `listing`, adding new words with a count of 0."""
        ids = np.empty(listing.count(b"\n"), np.int32)
        self._reserve(len(ids), len(listing))
        tokenizer.insert_words(np.frombuffer(listing, np.uint8), self._table, ids)
        return ids

    def ids_of(self, words: Iterable[bytes]) -> Ids:
        return self.insert(b"\n".join([*words, b""]))

    def respell(self, change: Callable[[bytes], bytes], spool: Spool) -> None:
        """Pass the words, a line each, through `change`, and merge those that become equal."""
        if all(change(listing) == listing for _, listing in self.listings()):
            return
        merged = WordCounts()
        mapping = np.concatenate([merged.insert(change(words)) for _, words in self.listings()])
        np.add.at(merged.counts, mapping, self.counts)
        self._table = merged._table
        spool.rewrite(mapping, spool)

    def forget_unused(self, spool: Spool) -> None:
        """Remove words of count 0, here and from `spool`."""
        if not self.counts.all():
            text_bytes = int(self._table.starts[len(self)])
            spool.rewrite(self._rebuild(len(self), text_bytes, min_count=1), spool)

    def leave_out(self, ids: Ids | Longs, spool: Spool) -> int:
        """Remove these words as if the text never had them, and return their token count."""
        tokens, lines = int(self.counts[np.unique(ids)].sum()), spool.lines
        self.counts[ids] = 0
        self.forget_unused(spool)
        self.tokens, self.lines = self.tokens - tokens, self.lines - lines + spool.lines
        return tokens

    def prune(self, limit: int) -> Ids | None:
        """If over `limit` words, drop the rarest to leave half, and return the map of ids."""
        text_words = -(-int(self._table.starts[len(self)]) // _BYTES_PER_WORD)
        self.distinct_needed = max(self.distinct_needed, len(self), text_words)
        max_bytes = max(limit * _BYTES_PER_WORD, 2 * MAX_TOKEN_BYTES + 2)
        if len(self) <= limit and self._table.starts[len(self)] <= max_bytes:
            return None
        lengths, min_count = np.diff(self._table.starts[: len(self) + 1]), 2
        while True:
            kept = self.counts >= min_count
            words, text_bytes = int(kept.sum()), int(lengths.sum(where=kept))
            if words <= limit // 2 and text_bytes <= max_bytes // 2:
                self.pruned += int(self.counts.sum(where=~kept))
                return self._rebuild(2 * words, 2 * text_bytes, min_count)
            min_count += 1 + min_count // 4

    def _merge(self, other: WordTable, min_count: int) -> Ids:
        mapping = np.empty(other.used[0], np.int32)
        tokenizer.merge_words(self._table, other, min_count, mapping)
        return mapping

    def _rebuild(self, words: int, text_bytes: int, min_count: int) -> Ids:
        old, self._table = self._table, WordTable.allocate(words, text_bytes)
        return self._merge(old, min_count)

    def words(self, ids: Longs) -> list[bytes]:
        text, starts = self._table.text.data, self._table.starts
        spans = zip(starts[ids].tolist(), starts[ids + 1].tolist(), strict=True)
        return [bytes(text[start : stop - 1]) for start, stop in spans]

    def listings(self) -> Iterator[tuple[int, bytes]]:
        """Yield the words, a line each, in chunks, each with the id of its first word."""
        starts = self._table.starts
        for first in range(0, len(self), _WORDS_AT_ONCE):
            stop = min(first + _WORDS_AT_ONCE, len(self))
            yield first, self._table.text[starts[first] : starts[stop]].tobytes()

    def _line_numbers(self, listing: bytes) -> Ids:
        mapping = np.full(len(self), UNKNOWN, np.int32)
        tokenizer.locate_words(np.frombuffer(listing, np.uint8), self._table, mapping)
        return mapping

    def positions_in(self, words: Sequence[str]) -> Ids:
        """Return, for each id, its word's index in `words`, or UNKNOWN."""
        lines = [word.replace("\n", " ") for word in words]  # no token holds either
        return self._line_numbers("\n".join([*lines, ""]).encode())

    def positions_among(self, other: "WordCounts") -> Ids:
        """Return, for each id, its word's id in `other`, or UNKNOWN."""
        starts, text = other.spellings
        return self._line_numbers(text[: starts[-1]].tobytes())

    def valid_utf8(self) -> Flags:
        valid = np.ones(len(self), np.bool_)
        for first, listing in self.listings():
            if not is_utf8(listing):
                checks = [is_utf8(word) for word in listing.split()]
                valid[first : first + len(checks)] = checks
        return valid


class _Pruning(NamedTuple):
    spooled: int
    words: int
    survived: Bytes  # a bit per word; the survivors' new ids are in the same order


def _renumber(spool: Spool, prunings: list[_Pruning], words: int) -> None:
    """Apply all the prunings to the spool at once, as one by one would take quadratic time."""
    final = np.arange(words, dtype=np.int32)  # by id between prunings; `words` if pruned
    starts = [0, *(pruning.spooled for pruning in prunings)]
    for start, pruning in reversed(list(zip(starts, prunings, strict=False))):
        survivors = np.flatnonzero(np.unpackbits(pruning.survived))
        later, final = final, np.full(pruning.words + 1, words, np.int32)
        final[survivors], final[LINE_END] = later[: len(survivors)], LINE_END
        for ids in spool.pieces(start, pruning.spooled):
            spool.write(start, final[ids])
            start += len(ids)
    spool.rewrite(np.append(np.arange(words, dtype=np.int32), np.int32(UNKNOWN)), spool)


def count_corpus(
    chunks: Iterable[bytes],
    spool: Spool,
    rules: TextRules,
    settings: TextSettings,
    listener: Listener,
    may_prune: bool = True,
) -> WordCounts:
    """Count and spool `chunks`, of which an empty one is a break between parts.

    All threads tokenize, but results are merged in text order, so that ids never vary.
    """
    counts, too_long = WordCounts(), 0
    prunings: list[_Pruning] = []
    lexicon, misses = NO_LEXICON, 0

    def split(raw: bytes) -> tuple[Bytes, int, _Chunk] | None:
        if not raw:
            return None
        text, prunings_seen = _spaced(raw, rules), len(prunings)
        return text, prunings_seen, _tokenize(text, lexicon)

    for result in map_in_order(split, chunks, settings.threads):
        if result is None:
            spool.breaks.append(spool.length)
            continue
        text, prunings_seen, early = result
        if misses >= max(len(counts), _MIN_MISSES):  # so it costs less than they have
            lexicon, misses = counts.lexicon(), 0
        chunk = early if prunings_seen == len(prunings) else _tokenize(text, lexicon)
        new_ids = counts.add(chunk.table)
        tokenizer.resolve_ids(chunk.ids, new_ids, counts.counts)
        spool.append(chunk.ids)
        misses += len(new_ids)
        counts.tokens, counts.lines = spool.tokens, spool.lines
        too_long += chunk.too_long
        if (survivors := counts.prune(settings.max_distinct)) is not None:
            if not may_prune:
                raise Fw2vError(
                    f"The corpus has more distinct tokens than -max-distinct allows "
                    f"({settings.max_distinct:,}). Raise it, or split the corpus."
                )
            survived = np.packbits(survivors != UNKNOWN)
            # Ids have changed. The lexicon goes first, so a thread that sees the pruning lacks it.
            lexicon, misses = NO_LEXICON, len(counts)
            prunings.append(_Pruning(spool.length, len(survivors), survived))
        listener(Progress("Reading", counts.tokens))
    if prunings:
        _renumber(spool, prunings, len(counts))
    if too_long:
        log.warning(f"Left out {too_long:,} token(s) of more than {MAX_TOKEN_BYTES:,} bytes.")
    if counts.pruned:
        log.warning(
            f"The corpus has more distinct tokens than -max-distinct {settings.max_distinct} "
            f"allows, so the rarest were pruned while counting: {counts.pruned:,} of its "
            f"{counts.tokens:,} tokens. Rare words may be missing or counted too low."
        )
    return counts
