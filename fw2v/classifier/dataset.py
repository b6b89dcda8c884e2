"""The labels and features of a training set: which get a row, and with what weight."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fw2v.classifier.features import NO_ROW, Features, TokenTable, token_table
from fw2v.classifier.records import (
    FIRST_LABEL,
    LEFT_OUT,
    Blocks,
    encoded,
    record_edges,
    shuffled_runs,
)
from fw2v.compute.jit import helper, kernel
from fw2v.corpus.vocabulary import Vocabulary, valid_words
from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.settings.classifier import SupervisedSettings
from fw2v.settings.text import AUTO
from fw2v.sources.examples import LABEL_MARK, label_of
from fw2v.subwords.scheme import Scheme
from fw2v.system.streams import examples
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.folding import NO_FOLDING, folding_table, words_within
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, SENTENCE_END, Doubles, Flags, Floats, Ids, Longs

# The weights of features, beside a word's: a token that also has words, a word n-gram, a character
# n-gram, and a feature without a row.
_VARIANT, _WORD_NGRAM, _CHARACTER_NGRAM, _UNKNOWN = 0.35, 0.7, 0.5, 0.5
_BURSTINESS = 0.4  # the power by which a feature that repeats within texts counts for less
_MANY_NGRAMS = 200_000  # buckets in use, past which those that occur once are not worth a row
_FEWEST_BLOCKS, _LONGEST_BLOCK = 64, 1 << 15  # the second in items
_BLOCK_WORK = 100_000_000  # multiply-adds of the output layer
_HASHES_KEPT = 1 << 14


def list_tokens(counted: WordCounts, spool: Spool) -> Vocabulary:
    """Return every token and label, as even the rarest token has n-grams and words within it."""
    counted.leave_out(np.flatnonzero(~valid_words(counted)), spool)
    tokens = b"".join(listing for _, listing in counted.listings()).decode().split("\n")[:-1]
    return Vocabulary(tokens, counted.counts, counted.lines, counted.tokens, len(counted))


class Labels(NamedTuple):
    """The labels that are learned, the commonest first."""

    names: list[str]
    counts: Longs
    ids: Longs  # in the spool
    is_label: Flags  # by id in the spool, whether it is learned or not

    @classmethod
    def of(cls, vocabulary: Vocabulary, min_count: int) -> "Labels":
        is_label = np.array([token[0] == LABEL_MARK for token in vocabulary.words], np.bool_)
        ids = np.flatnonzero(is_label & (vocabulary.counts >= min_count)).tolist()
        ids.sort(key=lambda at: (-vocabulary.counts[at], vocabulary.words[at]))
        names = [label_of(vocabulary.words[at]) for at in ids]
        if len(names) < 2:
            rare = " as often as -min-count-label asks" * (min_count > 1)
            found = f"only {examples(names)}" if names else "none"
            raise Fw2vError(f"A classifier needs two labels or more, and {found} occurs{rare}.")
        if is_label.all():
            raise Fw2vError(
                "There are labels but no text. Check -field, or the spaces after labels."
            )
        return cls(names, vocabulary.counts[ids], np.array(ids), is_label)


def _summed(parts: Iterable[tuple[Ids, Longs]]) -> tuple[Longs, Longs]:
    """Return the distinct keys of `parts` in order, each with the sum of its counts."""
    packed, pending = np.empty(0, np.int64), list[Longs]()

    def merged() -> Longs:
        pairs = np.sort(np.concatenate([packed, *pending]))
        firsts = np.flatnonzero(np.diff(pairs >> 32, prepend=-1))
        sums = np.add.reduceat(pairs & 0xFFFFFFFF, firsts) if len(pairs) else pairs
        return pairs[firsts] >> 32 << 32 | sums.clip(max=2**31)

    for keys, counts in parts:
        pending.append(keys.astype(np.int64) << 32 | counts.clip(max=2**31))
        if sum(map(len, pending)) > max(len(packed), 1 << 21):
            packed, pending = merged(), []
    packed = merged()
    return packed >> 32, packed & 0xFFFFFFFF


@helper
def _count_use(row: int, record: int, uses: Longs) -> None:
    uses[row, 0] += 1
    uses[row, 1] += uses[row, 2] != record
    uses[row, 2] = record


@kernel
def _count_uses(records: Ids, record: int, table: TokenTable, uses: Longs) -> int:
    """Count each row's uses and its texts, beside the last `record` that had it."""
    tokens, at = len(table.hashes), 1
    while at < len(records):
        item = records[at]
        if item >= tokens:
            _count_use(item - tokens, record, uses)
        elif item >= 0:
            for row in table.rows[table.starts[item] : table.starts[item + 1]]:
                _count_use(row, record, uses)
        record, at = record + (item == LINE_END), at + 1 + (item == LINE_END)
    return record


class Dataset:
    """The examples as shuffled records, with the features that they use.

    The rows are the words, the n-grams, and a last one for all features without their own.
    `inherited` words get a row even if no example has them.
    """

    def __init__(
        self,
        spool: Spool,
        vocabulary: Vocabulary,
        settings: SupervisedSettings,
        inherited: Sequence[str] = (),
    ) -> None:
        self._settings, self._spool = settings, spool
        self.labels = labels = Labels.of(vocabulary, settings.min_count_label)
        ids = np.flatnonzero(~labels.is_label)
        self._items = np.full(len(labels.is_label), LEFT_OUT, np.int32)
        self._items[ids] = np.arange(len(ids))
        self._items[labels.ids] = FIRST_LABEL - np.arange(len(labels.ids))
        tokens = [*map(vocabulary.words.__getitem__, ids.tolist()), SENTENCE_END]
        listing = "\n".join([*tokens, ""]).encode()
        counts = np.append(vocabulary.counts[ids], vocabulary.lines)

        word_listing, word_weights = self._choose_words(listing, counts, inherited)
        has_ngrams = settings.maxn > 0 or settings.word_ngrams > 1
        self.scheme = Scheme(max(settings.minn, 1), settings.maxn, settings.bucket * has_ngrams, 0)
        ngram_weights = self._choose_buckets(listing, counts)
        if self.examples < spool.lines:
            left_out = spool.lines - self.examples
            log.info(f"Skipped {left_out:,} example(s) without text, or with only rare labels.")

        folding = folding_table() if settings.tokenize == AUTO else NO_FOLDING
        features = Features.of(
            word_listing, folding, self.scheme, settings.word_ngrams, self.buckets
        )
        self.table, self.unknown = (
            token_table(features, listing),
            len(self.words) + len(self.buckets),
        )
        self.table.rows[self.table.rows == NO_ROW] = self.unknown
        runs = encoded(spool, self._items, self.table.hashes, features, self.unknown)
        self.blocks = Blocks(shuffled_runs(runs, self._length, settings.seed), self._block_length())
        self._weigh(np.concatenate([word_weights, ngram_weights, [_UNKNOWN]]))

    def _choose_words(
        self, listing: bytes, token_counts: Longs, inherited: Sequence[str]
    ) -> tuple[bytes, Doubles]:
        """Set the `words` and their `counts`, and return their listing and their weights."""
        settings, counted = self._settings, WordCounts()
        counted.insert(listing)
        counted.counts[:] = token_counts
        is_variant = np.zeros(len(counted), np.bool_)
        if settings.tokenize == AUTO:
            within, numbers = words_within(listing.removesuffix(f"{SENTENCE_END}\n".encode()))
            word_ids = counted.insert(within)
            np.add.at(counted.counts, word_ids, np.repeat(token_counts[:-1], numbers))
            is_variant[:-1] = numbers > 0
        given = counted.ids_of(w.encode() for w in inherited if w.split() == [w])
        is_variant, counts = np.pad(is_variant, (0, len(counted) - len(is_variant))), counted.counts
        ids = np.flatnonzero(counts >= np.maximum(settings.min_count, 1 + is_variant))
        ids = ids[np.argsort(-counts[ids], kind="stable")][: settings.max_vocab]
        ids = np.append(ids, np.setdiff1d([len(token_counts) - 1, *given.tolist()], ids))
        word_listing = b"\n".join([*counted.words(ids), b""])
        self.words, self.counts = word_listing.decode().split("\n")[:-1], counts[ids]
        return word_listing, np.where(is_variant[ids], _VARIANT, 1)

    def _word_ngrams(self, features: Features, hashes: Ids) -> Iterator[tuple[Ids, Longs]]:
        """Yield the buckets of all word n-grams, and meanwhile count the records."""
        self.examples = self._length = 0
        self.lowest_hashes = np.empty(0, np.int32)  # of the distinct texts
        for records in encoded(self._spool, self._items, hashes, features, 0):
            firsts = record_edges(records)[:-1]
            self.examples, self._length = self.examples + len(firsts), self._length + len(records)
            hashed = np.sort(np.append(self.lowest_hashes, records[firsts]))
            self.lowest_hashes = hashed[np.diff(hashed, prepend=-1) > 0][:_HASHES_KEPT]
            records[firsts] = LINE_END
            buckets, counts = np.unique(records[records >= len(hashes)], return_counts=True)
            yield buckets - len(hashes), counts
        if not self.examples:
            raise Fw2vError("No example has both a text and a label that is common enough.")

    def _choose_buckets(self, listing: bytes, token_counts: Longs) -> Doubles:
        """Set the `buckets` that get a row, and return their weights."""
        settings = self._settings
        # With no words and no index, an n-gram's row is its bucket.
        features = Features.of(b"", NO_FOLDING, self.scheme, settings.word_ngrams, None)
        table = token_table(features, listing)
        uses, is_ngram = np.repeat(token_counts, np.diff(table.starts)), table.rows != NO_ROW
        of_characters = _summed([(table.rows[is_ngram], uses[is_ngram])])
        of_words = _summed(self._word_ngrams(features, table.hashes))
        buckets, counts = _summed((x.astype(np.int32), n) for x, n in (of_characters, of_words))
        self.buckets = buckets[counts >= max(settings.min_count, 1 + (len(buckets) > _MANY_NGRAMS))]
        return np.where(
            np.isin(self.buckets, of_characters[0], assume_unique=True),
            _CHARACTER_NGRAM,
            _WORD_NGRAM,
        )

    def _block_length(self) -> int:
        work = len(self.labels.names) * self._settings.size
        affordable = _BLOCK_WORK // work * self._length // self.examples
        return max(min(_LONGEST_BLOCK, affordable, self._length // _FEWEST_BLOCKS), 1)

    def _weigh(self, by_kind: Doubles) -> None:
        """Set the rows' squared weights, which are mainly their inverse document frequencies."""
        uses, record = np.zeros((len(by_kind), 3), np.int64), 1
        for records in self.blocks:
            record = _count_uses(records, record, self.table, uses)
        counts, texts = uses[:, 0], uses[:, 1]
        weights = 1 + np.log((1 + self.examples) / (1 + texts))
        weights *= (texts.clip(1) / counts.clip(1)) ** _BURSTINESS
        weights[self.unknown] = 1 + np.log((1 + self.examples) / 2)
        self.squares: Floats = ((by_kind * weights) ** 2).astype(np.float32)
        norm = np.sqrt((counts * self.squares).sum() / self.examples)
        self.mean_scale = float(counts.sum() / self.examples / norm)
