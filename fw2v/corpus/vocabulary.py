"""Choosing the words that get a vector, and their order."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from fw2v.corpus import rare_counts
from fw2v.errors import Fw2vError
from fw2v.formats.items import Catalog, Items
from fw2v.progress import Listener, log
from fw2v.settings.rules import MAX_COUNT
from fw2v.settings.text import CorpusSettings
from fw2v.sgd.huffman import Paths
from fw2v.sources.source import Source
from fw2v.system.streams import examples, input_name, is_wrong_encoding
from fw2v.tokens.case import cased
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.inspection import warn_if_not_split
from fw2v.tokens.reader import TextReader
from fw2v.tokens.spool import Spool
from fw2v.tokens.text_rules import TextRules
from fw2v.tokens.tokenizer import UNKNOWN
from fw2v.types import SENTENCE_END, UNKNOWN_WORD, Flags, Longs

EMPTY_CORPUS = "The corpus is empty: it holds no words."


@dataclass(frozen=True)
class Vocabulary:
    """The words in the order of their rows, and what the corpus held."""

    words: list[str]
    counts: Longs  # 0 for a row that is no word of the corpus, such as SENTENCE_END
    lines: int
    tokens: int  # all of them, those left out of the vocabulary too
    distinct: int
    unsplit: str | None = None  # the warning, if the text does not look tokenized
    accumulated: Longs | None = None  # the counts, with those of the model of -init
    rare: Longs | None = None  # the table of `rare_counts`, for the tokens that were left out
    items: Items | None = None  # What a recommender counts, if the model is to be one.
    catalog: Catalog | None = None  # The names and features of `-items`.
    tree: Paths | None = None  # that of a model by another program, which breaks ties otherwise

    @property
    def totals(self) -> Longs:
        """Each word's count in this corpus and in all that the model has seen before."""
        return self.counts if self.accumulated is None else self.accumulated

    def listing(self) -> tuple[list[str], list[int]]:
        """Return the words and counts of a vocabulary file, which has a line for every row."""
        counts = dict(zip(self.words, self.counts.tolist(), strict=True))
        counts = {SENTENCE_END: 0} | counts | {SENTENCE_END: self.lines}
        return list(counts), list(counts.values())


class Inherited(NamedTuple):
    """The words of `-init`, with what it has counted."""

    words: Sequence[str] = ()
    counts: Longs | None = None
    rare: Longs | None = None


_NOTHING = Inherited()


def describe_corpus(spool: Spool, vocabulary: Vocabulary) -> dict[str, Any]:
    """Return a summary that is equal for two readings of a corpus only if they train alike."""
    digest = hashlib.sha256(json.dumps([vocabulary.words, vocabulary.counts.tolist()]).encode())
    if catalog := vocabulary.catalog:
        digest.update(catalog.rows.astype("<i4").tobytes() + catalog.starts.astype("<i8").tobytes())
    for ids in spool.pieces(0, spool.length):
        digest.update(ids.astype("<i4", copy=False).data)
    return {"tokens": spool.tokens, "words": len(vocabulary.words), "sha256": digest.hexdigest()}


def check_encoding(invalid: int, tokens: int, example: str = "") -> None:
    """Refuse a text that would lose more than a stray token for not being valid UTF-8."""
    if is_wrong_encoding(invalid, tokens):
        raise Fw2vError(
            f"{invalid:,} of the text's {tokens:,} tokens are not valid UTF-8{example}. "
            "Name its encoding, as in -encoding cp1252."
        )


def valid_words(counted: WordCounts, fate: str = "Left out", may_refuse: bool = True) -> Flags:
    """Return which words are valid UTF-8. A few that are not get a warning, and more an error."""
    valid = counted.valid_utf8()
    if not valid.all():
        invalid = np.flatnonzero(~valid)
        tokens = int(counted.counts[invalid].sum())
        example = f", such as {counted.words(invalid[:1])[0].decode(errors='backslashreplace'):.60}"
        if may_refuse:
            check_encoding(tokens, counted.tokens, example)
        log.warning(
            f"{fate} {tokens:,} token(s) that are not valid UTF-8{example}. "
            "If the corpus is in another encoding, name it, as in -encoding cp1252."
        )
    return valid


def _own_entries(counted: WordCounts, totals: Longs, among: Flags) -> Iterable[tuple[str, int]]:
    ids = np.flatnonzero(among)
    return zip(map(bytes.decode, counted.words(ids)), totals[ids].tolist(), strict=True)


def in_case_of(given: dict[str, int], rules: TextRules) -> dict[str, int]:
    """Return the counts of `-read-vocab`, with their words in the case that `rules` give them."""
    merged: Counter[str] = Counter()
    for word, count in given.items():
        merged[cased(word, rules)] += count
    return {word: min(count, MAX_COUNT) for word, count in merged.items()}


def _rank(entries: Iterable[tuple[str, int]], settings: CorpusSettings) -> dict[str, int]:
    """Return the words to keep, by falling count and then by spelling, whatever their order."""
    least = max(settings.min_count, 1)
    ranked = [entry for entry in entries if entry[1] >= least and entry[0] != SENTENCE_END]
    ranked.sort(key=itemgetter(0))  # two sorts by plain keys are faster than one by pairs
    ranked.sort(key=itemgetter(1), reverse=True)
    return dict(ranked[: settings.max_vocab])


def _commonest(counted: WordCounts, among: Flags) -> str:
    ids = np.flatnonzero(among)
    words = counted.words(ids[np.argsort(-counted.counts[ids], kind="stable")[:5]])
    return examples(word.decode(errors="replace") for word in words)


def encode_counted(
    counted: WordCounts,
    source: Spool,
    spool: Spool,
    settings: CorpusSettings,
    given: dict[str, int] | None = None,
    inherited: Inherited = _NOTHING,
    resumed: bool = False,
    listed: Sequence[str] = (),
) -> Vocabulary:
    """Choose the vocabulary, and fill `spool` with the ids of `source` as its row numbers.

    `given` counts replace the corpus's own. `inherited` words take the first rows, and `listed`
    ones the last, however rare. A `resumed` run goes on with the words that it had, however many
    were invalid.
    """
    if counted.tokens == 0:
        raise Fw2vError(EMPTY_CORPUS)
    unsplit = warn_if_not_split(counted, settings)
    valid = valid_words(counted, may_refuse=not resumed)
    hashes = rare_counts.token_hashes(counted)
    rare = rare_counts.EMPTY if inherited.rare is None else inherited.rare
    is_new = valid & (counted.positions_in(inherited.words) == UNKNOWN) if len(rare) else valid
    before = rare_counts.look_up(rare, hashes) * is_new
    totals = counted.counts + before
    if given is None:
        entries = _own_entries(counted, totals, valid & (totals >= settings.min_count))
        ranked = _rank(entries, settings)
    else:
        ranked = _rank(given.items(), settings)
    words = list(dict.fromkeys([*inherited.words, SENTENCE_END, *ranked, *listed]))
    mapping = counted.positions_in(words)
    known = mapping != UNKNOWN
    if not known.any():
        if ranked:
            raise Fw2vError(
                f"No word of the -read-vocab file occurs in the corpus. The file has "
                f"{examples(ranked)}; the corpus has {_commonest(counted, ~known)}."
            )
        origin = "the corpus" if given is None else "the -read-vocab file"
        raise Fw2vError(
            f"No word in {origin} occurs {settings.min_count:,} times or more. "
            + ("Split the text into words." if unsplit else "Lower -min-count, or use more text.")
        )
    if settings.keeps_unknown:
        words += [] if UNKNOWN_WORD in ranked else [UNKNOWN_WORD]
        mapping[~known] = words.index(UNKNOWN_WORD)
    spool.rewrite(mapping, source)
    found = np.zeros(len(words), np.int64)
    found[mapping[known]] = counted.counts[known]
    counts = found
    if given is not None:
        counts = np.fromiter(map(ranked.get, words, found.tolist()), np.int64, len(words))
        if absent := [words[row] for row in np.flatnonzero((counts > 0) & (found == 0))]:
            log.warning(
                f"{len(absent):,} word(s) of the -read-vocab file do not occur in the corpus, "
                f"such as {examples(absent)}."
            )
        if 2 * found.sum() < counted.tokens and len(ranked) != settings.max_vocab:
            log.warning(
                f"The -read-vocab file covers only {found.sum() / counted.tokens:.0%} of the "
                f"corpus. It lacks, or counts below -min-count, {_commonest(counted, ~known)}."
            )
    log.info(
        f"Read {counted.tokens:,} tokens in {counted.lines:,} lines; "
        f"the vocabulary has {len(words) - 1:,} words."
    )
    accumulated = None
    if inherited.counts is not None:
        accumulated = counts.copy()
        accumulated[mapping[known]] += before[known]
        accumulated[: len(inherited.words)] += inherited.counts
    left_out = valid & ~known
    rare = rare_counts.updated(rare, hashes[is_new], hashes[left_out], totals[left_out])
    corpus = counted.lines, counted.tokens, len(counted), unsplit
    return Vocabulary(words, counts, *corpus, accumulated, rare)


class HeldOut(NamedTuple):
    """The text of `-valid`, as rows of the vocabulary."""

    spool: Spool
    unknown: int  # tokens


def count_held_out(
    source: Source, spool: Spool, settings: CorpusSettings, listener: Listener
) -> WordCounts:
    counted = TextReader(source.rules).read(source.chunks(settings), spool, settings, listener)
    valid_words(counted, "Took for unknown")
    if not spool.tokens:
        raise Fw2vError(f"The -valid text {input_name(source.paths[0])} holds no words.")
    return counted


def encode_held_out(
    counted: WordCounts, source: Spool, spool: Spool, words: list[str], settings: CorpusSettings
) -> HeldOut:
    """Fill `spool` with rows of `words`. Any other gets UNKNOWN_WORD's, or one past the last."""
    mapping = counted.positions_in(words)
    unknown = mapping == UNKNOWN
    mapping[unknown] = words.index(UNKNOWN_WORD) if settings.keeps_unknown else len(words)
    spool.rewrite(mapping, source)
    return HeldOut(spool, int(counted.counts[unknown].sum()))
