"""The labels and features of a training set: which get a row, and with what weight."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fw2v.classifier.features import NO_ROW, Features, TokenTable, token_table
from fw2v.classifier.rarity import Rarity, are_codes
from fw2v.classifier.records import (
    FIRST_LABEL,
    LEFT_OUT,
    UNTAGGED,
    Blocks,
    encoded,
    record_edges,
    shuffled_runs,
)
from fw2v.compute.jit import helper, kernel
from fw2v.compute.random import fill_permutation, random_key
from fw2v.corpus.vocabulary import Vocabulary, valid_words
from fw2v.errors import Fw2vError
from fw2v.progress import log
from fw2v.settings.classifier import ONE_VS_ALL, SupervisedSettings
from fw2v.settings.rules import AUTO
from fw2v.subwords.scheme import Scheme
from fw2v.system.streams import examples
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.folding import NO_FOLDING, folding_table, words_within
from fw2v.tokens.labels import LABEL_MARK, NO_TAG, label_of, marked
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, SENTENCE_END, Doubles, Flags, Floats, Ids, Longs

# Each kind of feature has a weight, relative to a word's.
_VARIANT_WEIGHT = 0.35  # A variant is a token, such as `Great!`, that also has words within it.
_WORD_NGRAM_WEIGHT = 0.7
_CHARACTER_NGRAM_WEIGHT = 0.5
_UNKNOWN_WEIGHT = 0.5  # This is for a feature without a row.
_BURSTINESS = 0.4  # A feature that repeats within texts counts for less, by this power.
_MANY_NGRAMS = 200_000  # With more buckets in use, those that occur once are not worth a row.
# With fewer examples for each label, accuracy depends on the character n-grams of single texts.
_MANY_EXAMPLES_PER_LABEL = 30

_FEWEST_BLOCKS = 64
_MOST_BLOCK_ITEMS = 1 << 15
_BLOCK_WORK = 100_000_000  # A block takes at most so many multiply-adds in the output layer.
_HASHES_KEPT = 1 << 14  # The texts to hold out are chosen from so many.

# While they are summed, a key is packed above its count in one integer.
_COUNT_BITS = 32
_COUNT_MASK = (1 << _COUNT_BITS) - 1
_MAX_COUNT = 1 << 31
_FEWEST_MERGED = 1 << 21

# These are the columns of a table of uses, which has a row for each feature.
_OCCURRENCES = 0
_TEXTS = 1
_LAST_RECORD = 2  # This numbers, from 1, the last record that had the feature.


def _lines_of(listing: bytes) -> list[str]:
    return listing.decode().split("\n")[:-1]


def list_tokens(counted: WordCounts, spool: Spool) -> Vocabulary:
    """Return every token and label, as even the rarest token has n-grams and words within it."""
    counted.leave_out(np.flatnonzero(~valid_words(counted)), spool)
    return Vocabulary(
        words=_lines_of(b"".join(listing for _, listing in counted.listings())),
        counts=counted.counts,
        lines=counted.lines,
        tokens=counted.tokens,
        distinct=len(counted),
    )


class Labels(NamedTuple):
    """The labels that are learned, the commonest first."""

    names: list[str]
    counts: Longs
    ids: Longs  # in the spool
    is_label: Flags  # by id in the spool, whether it is learned or not
    untagged_ids: Longs  # of the label NO_TAG, if any text has it
    untagged: int  # the number of those texts

    @classmethod
    def of(cls, vocabulary: Vocabulary, min_count: int) -> "Labels":
        """Find the labels that occur `min_count` times, or raise an error if they are too few."""
        is_label = np.array([token[0] == LABEL_MARK for token in vocabulary.words], np.bool_)
        ids = np.flatnonzero(is_label & (vocabulary.counts >= min_count)).tolist()
        no_tag = marked(NO_TAG).decode().strip(" ")
        untagged_ids = [at for at in np.flatnonzero(is_label) if vocabulary.words[at] == no_tag]
        ids = [label for label in ids if label not in untagged_ids]
        ids.sort(key=lambda label: (-vocabulary.counts[label], vocabulary.words[label]))
        names = [label_of(vocabulary.words[label]) for label in ids]
        if len(names) + len(untagged_ids) < 2:
            which = f"only {examples(names)}" if names else "none"
            how_often = " as often as -min-count-label asks" if min_count > 1 else ""
            raise Fw2vError(
                f"A classifier needs two labels or more, and {which} occurs{how_often}."
            )
        if is_label.all():
            raise Fw2vError(
                "There are labels but no text. Check -field, or the spaces after labels."
            )
        return cls(
            names=names,
            counts=vocabulary.counts[ids],
            ids=np.array(ids),
            is_label=is_label,
            untagged_ids=np.array(untagged_ids, np.int64),
            untagged=int(vocabulary.counts[untagged_ids].sum()),
        )


def _packed(keys: Ids | Longs, counts: Longs) -> Longs:
    return (keys.astype(np.int64) << _COUNT_BITS) | counts.clip(max=_MAX_COUNT)


def _merged(packed_runs: list[Longs]) -> Longs:
    """Return one packed entry for each distinct key, in order, with the sum of its counts."""
    entries = np.sort(np.concatenate(packed_runs))
    if not len(entries):
        return entries
    firsts = np.flatnonzero(np.diff(entries >> _COUNT_BITS, prepend=-1))
    sums = np.add.reduceat(entries & _COUNT_MASK, firsts)
    return _packed(entries[firsts] >> _COUNT_BITS, sums)


def _summed(runs: Iterable[tuple[Ids | Longs, Longs]]) -> tuple[Longs, Longs]:
    """Return the distinct keys in `runs` of keys and counts, in order, and each one's total."""
    totals = np.empty(0, np.int64)
    pending: list[Longs] = []
    for keys, counts in runs:
        pending.append(_packed(keys, counts))
        # A merge sorts the totals again, so it waits until there are as many new entries.
        if sum(map(len, pending)) > max(len(totals), _FEWEST_MERGED):
            totals = _merged([totals, *pending])
            pending = []
    totals = _merged([totals, *pending])
    return totals >> _COUNT_BITS, totals & _COUNT_MASK


@helper
def _count_use(row: int, record: int, uses: Longs) -> None:
    uses[row, _OCCURRENCES] += 1
    uses[row, _TEXTS] += uses[row, _LAST_RECORD] != record
    uses[row, _LAST_RECORD] = record


@kernel
def _count_uses(records: Ids, record: int, table: TokenTable, uses: Longs) -> int:
    """Add `records`, whose first has the number `record`, to `uses`. Return the next number."""
    token_count = len(table.hashes)
    at = 1  # A record starts with a hash, which is no item.
    while at < len(records):
        item = records[at]
        at += 1
        if item >= token_count:
            _count_use(item - token_count, record, uses)
        elif item >= 0:
            for row in table.rows[table.starts[item] : table.starts[item + 1]]:
                _count_use(row, record, uses)
        elif item == LINE_END:
            record += 1
            at += 1
    return record


def _items_by_id(labels: Labels) -> Ids:
    """Return, for each id of the spool, the item that stands for it in a record."""
    token_ids = np.flatnonzero(~labels.is_label)
    items = np.full(len(labels.is_label), LEFT_OUT, np.int32)
    items[token_ids] = np.arange(len(token_ids))
    items[labels.ids] = FIRST_LABEL - np.arange(len(labels.ids))
    items[labels.untagged_ids] = UNTAGGED
    return items


def _text_tokens(vocabulary: Vocabulary, labels: Labels) -> tuple[bytes, Longs]:
    """Return the listing and the counts of the tokens that are no labels, and of SENTENCE_END."""
    token_ids = np.flatnonzero(~labels.is_label)
    tokens = [vocabulary.words[token] for token in token_ids.tolist()]
    listing = "\n".join([*tokens, SENTENCE_END, ""]).encode()
    return listing, np.append(vocabulary.counts[token_ids], vocabulary.lines)


class _Words(NamedTuple):
    """The words that get a row, in the order of those rows."""

    listing: bytes
    counts: Longs
    weights: Doubles
    is_required: Flags  # whether it has a row whatever the examples hold
    ranks: Ids  # its place by count, with equals in the order of the corpus


def _rank_by_row(counts: Longs, listing: bytes) -> Ids:
    """Return an order of the words by their `counts`, in which equals are shuffled.

    A checkpoint shows the order of the rows, so that is to follow neither the corpus nor the
    spellings. Only the whole `listing` of the tokens gives the key.
    """
    order = np.zeros(len(counts), np.int32)
    fill_permutation(order, random_key(hashlib.sha256(listing).hexdigest(), "rows"))
    return order[np.argsort(-counts[order], kind="stable")]


def _choose_words(
    listing: bytes, token_counts: Longs, settings: SupervisedSettings, inherited: Sequence[str]
) -> _Words:
    """Choose among the tokens of `listing`, the words within them, and the `inherited` words."""
    counted = WordCounts()
    counted.insert(listing)
    counted.counts[:] = token_counts
    sentence_end = len(token_counts) - 1
    variants = np.empty(0, np.int64)
    if settings.tokenize == AUTO:
        inner_words, words_per_token = words_within(
            listing.removesuffix(f"{SENTENCE_END}\n".encode())
        )
        inner_ids = counted.insert(inner_words)
        inner_counts = np.repeat(token_counts[:sentence_end], words_per_token)
        np.add.at(counted.counts, inner_ids, inner_counts)
        variants = np.flatnonzero(words_per_token)
    # A word with white space in it can never be a token.
    inherited_ids = counted.ids_of(word.encode() for word in inherited if word.split() == [word])
    is_variant = np.zeros(len(counted), np.bool_)
    is_variant[variants] = True

    # A variant must occur twice, as its words can stand in for it.
    min_counts = np.maximum(settings.min_count, np.where(is_variant, 2, 1))
    counts = counted.counts
    ids = np.flatnonzero(counts >= min_counts)
    ids = ids[np.argsort(-counts[ids], kind="stable")][: settings.max_vocab]
    is_required = np.zeros(len(counted), np.bool_)
    is_required[sentence_end] = True
    is_required[inherited_ids] = True
    is_missing = is_required.copy()
    is_missing[ids] = False
    ids = np.append(ids, np.flatnonzero(is_missing))
    ranks = _rank_by_row(counts[ids], listing)
    ids = ids[ranks]
    return _Words(
        listing=b"\n".join([*counted.words(ids), b""]),
        counts=counts[ids],
        weights=np.where(is_variant[ids], _VARIANT_WEIGHT, 1),
        is_required=is_required[ids],
        ranks=ranks,
    )


def _weights(occurrences: Longs, text_counts: Longs, example_count: int) -> Doubles:
    """Return the weights of features, which are mainly their inverse document frequencies."""
    weights = 1 + np.log((1 + example_count) / (1 + text_counts))
    return weights * (text_counts.clip(min=1) / occurrences.clip(min=1)) ** _BURSTINESS


def weighs_as_in_one_text(squares: Floats, counts: Longs, example_count: int) -> Flags:
    """Return whether each word's squared weight shows that one example had all its occurrences."""
    weights = _weights(counts, text_counts=np.ones_like(counts), example_count=example_count)
    as_word = np.isclose(squares, weights**2, rtol=1e-6)
    as_variant = np.isclose(squares, (_VARIANT_WEIGHT * weights) ** 2, rtol=1e-6)
    return as_word | as_variant


def texts_by_weight(squares: Floats, is_of_word: Flags, example_count: int) -> Doubles:
    """Estimate how many texts had each n-gram, from its squared weight.

    :param is_of_word: Whether each is known to be a character n-gram.
    """
    of_one_text = _CHARACTER_NGRAM_WEIGHT * (1 + np.log((1 + example_count) / 2))
    is_character_ngram = is_of_word | np.isclose(squares, of_one_text**2, rtol=1e-6)
    kind_weights = np.where(is_character_ngram, _CHARACTER_NGRAM_WEIGHT, _WORD_NGRAM_WEIGHT)
    text_counts = (1 + example_count) * np.exp(1 - np.sqrt(squares) / kind_weights) - 1
    return text_counts.clip(1, example_count)


def _scheme_of(settings: SupervisedSettings) -> Scheme:
    has_ngrams = settings.maxn > 0 or settings.word_ngrams > 1
    return Scheme(
        minn=max(settings.minn, 1),
        maxn=settings.maxn,
        bucket=settings.bucket if has_ngrams else 0,
        floret_hashes=0,
    )


class Dataset:
    """The examples as shuffled records, with the features that they use.

    The rows are the words, the n-grams, and a last one for all features without their own.
    `inherited` words get a row even if no example has them. A checkpoint depends on these rows, so
    they include n-grams that are then never trained, for being part of something rare.
    """

    labels: Labels
    words: list[str]
    counts: Longs  # by word
    ranks: Ids  # by word: its row in a checkpoint of format version 1
    is_rare: Flags  # by word: whether fewer than two texts have it, unless it is inherited
    is_used: Flags  # by n-gram: whether training reaches its row
    scheme: Scheme
    buckets: Longs  # of the n-grams that have a row, ascending
    unknown: int  # the last row
    table: TokenTable  # the rows of every token
    blocks: Blocks
    examples: int  # the number of records
    lowest_hashes: Ids  # of the distinct texts, ascending
    squares: Floats  # the squared weight of each row
    mean_scale: float  # what turns the mean of a typical text's rows into its hidden vector

    def __init__(
        self,
        spool: Spool,
        vocabulary: Vocabulary,
        settings: SupervisedSettings,
        inherited: Sequence[str] = (),
    ) -> None:
        self._settings = settings
        self._spool = spool
        self.labels = Labels.of(vocabulary, settings.min_count_label)
        self._items = _items_by_id(self.labels)
        if self.labels.untagged and settings.loss != ONE_VS_ALL:
            log.warning(
                f"Skipped {self.labels.untagged:,} text(s) with no tag, as a softmax gives every "
                "text a label. To learn from them, drop -loss."
            )
            self._items[self.labels.untagged_ids] = LEFT_OUT
        listing, token_counts = _text_tokens(vocabulary, self.labels)
        self._rarity = Rarity(len(token_counts))

        words = _choose_words(listing, token_counts, settings, inherited)
        self.words = _lines_of(words.listing)
        self.counts = words.counts
        self.ranks = words.ranks
        self.scheme = _scheme_of(settings)
        self.buckets, ngram_weights = self._choose_buckets(listing, token_counts)
        self.unknown = len(self.words) + len(self.buckets)
        if self.examples < spool.lines:
            left_out = spool.lines - self.examples
            log.info(f"Skipped {left_out:,} example(s) without text, or with only rare labels.")

        features = Features.of(
            listing=words.listing,
            folding=folding_table() if settings.tokenize == AUTO else NO_FOLDING,
            scheme=self.scheme,
            word_ngrams=settings.word_ngrams,
            buckets=self.buckets,
        )
        self.table = token_table(features, listing)
        self.table.rows[self.table.rows == NO_ROW] = self.unknown
        is_rare_row = self._rarity.rare_rows(self.table, row_count=self.unknown + 1)
        self.is_rare = is_rare_row[: len(self.words)] & ~words.is_required
        if self.scheme.maxn:
            self._forget_rare_character_ngrams(listing, is_rare_row)
        self.blocks = self._shuffled_blocks(features)
        self._weigh(np.concatenate([words.weights, ngram_weights, [_UNKNOWN_WEIGHT]]))

    @property
    def labels_per_text(self) -> float:
        """The mean number of labels of an example."""
        return float(self.labels.counts.sum() / self.examples)

    def _forget_rare_character_ngrams(self, listing: bytes, is_rare_row: Flags) -> None:
        """Give no row to the character n-grams of one text, as together they would spell a word.

        With few examples for each label, only those of codes can be spared.
        """
        rows = self.table.rows
        is_forgotten = is_rare_row[rows] & (rows >= len(self.words))
        if self.examples < _MANY_EXAMPLES_PER_LABEL * len(self.labels.names):
            is_forgotten &= np.repeat(are_codes(listing), np.diff(self.table.starts))
        rows[is_forgotten] = self.unknown

    def _word_ngrams(self, features: Features, token_hashes: Ids) -> Iterator[tuple[Ids, Longs]]:
        """Yield the buckets of all word n-grams with their counts, a run of records at a time.

        This is the first pass over the records, so it also sets `examples`, `_item_count` and
        `lowest_hashes`, and fills `_rarity`.
        """
        self.examples = 0
        self._item_count = 0
        self.lowest_hashes = np.empty(0, np.int32)
        token_count = len(token_hashes)
        none_rare = np.zeros(token_count, np.bool_)
        runs = encoded(self._spool, self._items, token_hashes, none_rare, features, unknown=0)
        for records in runs:
            self._rarity.add(records)
            starts = record_edges(records)[:-1]
            self.examples += len(starts)
            self._item_count += len(records)
            text_hashes = np.sort(np.append(self.lowest_hashes, records[starts]))
            is_first = np.diff(text_hashes, prepend=-1) > 0
            self.lowest_hashes = text_hashes[is_first][:_HASHES_KEPT]
            records[starts] = LINE_END  # The hashes would otherwise pass for n-grams.
            ngram_items, counts = np.unique(records[records >= token_count], return_counts=True)
            yield ngram_items - token_count, counts
        if not self.examples:
            raise Fw2vError("No example has both a text and a label that is common enough.")

    def _choose_buckets(self, listing: bytes, token_counts: Longs) -> tuple[Longs, Doubles]:
        """Return the buckets that get a row, and their weights."""
        # With no words and no index, an n-gram's row is its bucket.
        features = Features.of(
            listing=b"",
            folding=NO_FOLDING,
            scheme=self.scheme,
            word_ngrams=self._settings.word_ngrams,
            buckets=None,
        )
        table = token_table(features, listing)
        occurrences = np.repeat(token_counts, np.diff(table.starts))
        is_ngram = table.rows != NO_ROW
        character_buckets, character_counts = _summed(
            [(table.rows[is_ngram], occurrences[is_ngram])]
        )
        word_buckets, word_counts = _summed(self._word_ngrams(features, table.hashes))
        buckets, counts = _summed(
            [(character_buckets, character_counts), (word_buckets, word_counts)]
        )

        fewest_uses = 2 if len(buckets) > _MANY_NGRAMS else 1
        buckets = buckets[counts >= max(self._settings.min_count, fewest_uses)]
        is_character_ngram = np.isin(buckets, character_buckets, assume_unique=True)
        return buckets, np.where(is_character_ngram, _CHARACTER_NGRAM_WEIGHT, _WORD_NGRAM_WEIGHT)

    def _shuffled_blocks(self, features: Features) -> Blocks:
        runs = encoded(
            self._spool,
            self._items,
            token_hashes=self.table.hashes,
            is_rare=self._rarity.rare_tokens(),
            features=features,
            unknown=self.unknown,
        )
        shuffled = shuffled_runs(runs, length=self._item_count, seed=self._settings.seed)
        return Blocks(shuffled, self._block_length())

    def _block_length(self) -> int:
        """Return the number of items in a block."""
        work_per_text = len(self.labels.names) * self._settings.size
        affordable_texts = _BLOCK_WORK // work_per_text
        affordable_items = affordable_texts * self._item_count // self.examples
        length = min(_MOST_BLOCK_ITEMS, affordable_items, self._item_count // _FEWEST_BLOCKS)
        return max(length, 1)

    def _weigh(self, kind_weights: Doubles) -> None:
        """Set `squares`, `mean_scale` and `is_used`, given the weight of each row's kind."""
        uses = np.zeros((len(kind_weights), 3), np.int64)
        record = 1
        for records in self.blocks:
            record = _count_uses(records, record, self.table, uses)
        occurrences = uses[:, _OCCURRENCES]
        self.is_used = occurrences[len(self.words) : self.unknown] > 0

        weights = _weights(occurrences, text_counts=uses[:, _TEXTS], example_count=self.examples)
        # An unknown feature weighs as one that a single text has.
        weights[self.unknown] = 1 + np.log((1 + self.examples) / 2)
        self.squares = ((kind_weights * weights) ** 2).astype(np.float32)

        rows_per_text = occurrences.sum() / self.examples
        typical_norm = np.sqrt((occurrences * self.squares).sum() / self.examples)
        self.mean_scale = float(rows_per_text / typical_norm)
