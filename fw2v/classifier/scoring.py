"""The kernel that takes texts as bytes, and gives their hidden vectors and likeliest labels.

The rows of a token are summed once, and the sum is cached under a 64-bit hash of the token.
"""

import math
from typing import NamedTuple

import numpy as np

from fw2v.classifier.features import (
    NO_ROW,
    Features,
    TokenSpace,
    is_sentence_end,
    token_hash,
    token_rows,
    word_ngram_rows,
)
from fw2v.classifier.losses import OutputLayer, find_probabilities
from fw2v.compute.addresses import address, prefetch
from fw2v.compute.cpu import CACHE_LINE, LANES
from fw2v.compute.jit import helper, kernel
from fw2v.compute.memory import aligned_zeros, padded_width, row_stride
from fw2v.compute.tiles import add_to, load
from fw2v.sgd.update import add_scaled, clear
from fw2v.subwords.quantized import Quantized, add_decoded
from fw2v.subwords.sparse import Sparse
from fw2v.tokens.tokenizer import find_word, is_space
from fw2v.types import SENTENCE_END, Bytes, Doubles, Floats, Ids, Longs, Matrix

NO_LABEL = -1

# Each thread's cache keeps within both limits.
_CACHE_BYTES = 1 << 25
_MAX_CACHED = 1 << 17  # tokens
# These are the columns of the cache's keys: the 64-bit hash of a token, and its `token_hash`.
_KEY = 0
_TOKEN_HASH = 1
# A special token has one of these in place of its `token_hash`, which takes only 32 bits.
_IS_LABEL = 1 << 32
_IS_END = 1 << 33
# These are the columns of a listed token, after its _KEY.
_START = 1
_STOP = 2

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # This is the multiplier of Fibonacci hashing.
_PREFETCH_ROWS = 6
_TOKENS_AT_ONCE = 24
_LEAST_ROOM = 1 << 12  # bytes of text
_SPACE = ord(" ")
_SENTENCE_END = np.frombuffer(SENTENCE_END.encode(), np.uint8)


class InputLayer(NamedTuple):
    """The input rows, by address, as those of a file may lie anywhere and have no padding."""

    size: int
    words: int  # the number of word rows
    word_rows: int
    word_stride: int  # in bytes
    ngram_rows: int
    ngram_stride: int
    squares: Floats  # of the rows' weights, with one more for NO_ROW; empty for fastText's mean
    prefix: Bytes  # of labels, which are no part of a text
    priors: Doubles  # the probabilities for a text with no known feature; empty for fastText
    quantized: Quantized  # all the rows of a large .ftz, in place of the addresses; else empty
    sparse: Sparse  # likewise, all the rows of a pruned classifier


class Workspace(NamedTuple):
    """One thread's cache of tokens, and its scratch space.

    A sum of rows has two more columns: their squared weights, and how many of them were known.
    """

    keys: Matrix[Longs]  # by slot: _KEY and _TOKEN_HASH
    sums: Matrix[Floats]  # by slot, and then the sum of a whole text
    probabilities: Doubles
    listed: Matrix[Longs]  # for each of a few tokens: _KEY, _START and _STOP
    token_hashes: Ids  # of the tokens of one text
    token: TokenSpace

    @classmethod
    def allocate(cls, features: Features, size: int, labels: int) -> "Workspace":
        """Return an empty cache, for a model of `size` dimensions and so many `labels`.

        It has no room for a text until `with_room` makes some.
        """
        affordable = max(_CACHE_BYTES // (4 * row_stride(size + 2)), 1)
        power_of_two = 1 << (affordable.bit_length() - 1)
        slot_count = min(power_of_two, _MAX_CACHED)
        return cls(
            keys=np.zeros((slot_count, 2), np.int64),
            sums=aligned_zeros(slot_count + 1, size + 2),
            probabilities=np.empty(2 * labels),
            listed=np.empty((_TOKENS_AT_ONCE, 3), np.int64),
            token_hashes=np.empty(0, np.int32),
            token=TokenSpace.allocate(features, length=0),
        )

    def with_room(self, features: Features, length: int) -> "Workspace":
        """Return a workspace with this cache, for texts of up to `length` bytes."""
        if len(self.token_hashes) > length + 1:
            return self
        # A quarter is added, so that a slightly longer text needs no new allocation.
        room = max(length + length // 4, _LEAST_ROOM)
        return self._replace(
            token_hashes=np.empty(room + 2, np.int32), token=TokenSpace.allocate(features, room)
        )


class Answers(NamedTuple):
    """The classifier's results, with a row for each text."""

    labels: Matrix[Ids]  # the likeliest first, and then NO_LABEL
    probabilities: Matrix[Doubles]
    hidden: Matrix[Floats]

    @classmethod
    def allocate(cls, texts: int, top: int, size: int) -> "Answers":
        """Allocate for so many `texts`, each with `top` labels and `size` dimensions."""
        labels = np.empty((texts, top), np.int32)
        probabilities = np.empty((texts, top))
        hidden = np.zeros((texts, padded_width(size)), np.float32)
        return cls(labels, probabilities, hidden)


@helper
def _row_address(layer: InputLayer, row: int) -> int:
    if row < layer.words:
        return layer.word_rows + row * layer.word_stride
    return layer.ngram_rows + (row - layer.words) * layer.ngram_stride


@helper
def _add_rows(layer: InputLayer, rows: Ids, count: int, total: Floats) -> None:
    """Add the first `count` of `rows` to the sum `total`, with its two extra columns."""
    size = layer.size
    if len(layer.quantized.codes):
        for at in range(count):
            if rows[at] != NO_ROW:
                add_decoded(layer.quantized, rows[at], total)
                total[size + 1] += 1
        return
    if len(layer.sparse.starts):
        starts, columns, values = layer.sparse
        for row in rows[:count]:
            total[size] += layer.squares[row]  # NO_ROW is -1, and so finds the last.
            if row != NO_ROW:
                for at in range(starts[row], starts[row + 1]):
                    total[np.uint64(columns[np.uint64(at)])] += values[np.uint64(at)]
                total[size + 1] += 1
        return
    sink = address(total, 0)
    squares = 0.0
    known_count = 0
    for at in range(count):
        upcoming = _row_address(layer, rows[np.uint64(min(at + _PREFETCH_ROWS, count - 1))])
        for column in range(0, size, CACHE_LINE):
            prefetch(upcoming, column)
        if len(layer.squares):
            squares += layer.squares[rows[at]]  # NO_ROW is -1, and so finds the last.
        if rows[at] != NO_ROW:
            source = _row_address(layer, rows[at])
            known_count += 1
            # The rows have no padding, so what is left after whole registers is added singly.
            for column in range(0, size - LANES + 1, LANES):
                add_to(sink, column, load(source, column, LANES))
            for column in range(size - size % LANES, size):
                add_to(sink, column, load(source, column, 1))
    total[size] += squares
    total[size + 1] += known_count


@helper
def _is_label(features: Features, prefix: Bytes, text: Bytes, start: int, stop: int) -> bool:
    """Return whether a token starts with the labels' `prefix`, and is no word of the model."""
    has_prefix = 0 < len(prefix) <= stop - start
    for k in range(len(prefix)):
        has_prefix = has_prefix and text[start + k] == prefix[k]
    return has_prefix and find_word(features.words, text, start, stop) == NO_ROW


@helper
def _cache_token(
    features: Features,
    layer: InputLayer,
    space: Workspace,
    slot: int,
    text: Bytes,
    start: int,
    stop: int,
) -> None:
    """Put the hash and the sum of rows of the token `text[start:stop]` in a slot of the cache."""
    if is_sentence_end(text, start, stop):
        space.keys[slot, _TOKEN_HASH] = _IS_END
    elif _is_label(features, layer.prefix, text, start, stop):
        space.keys[slot, _TOKEN_HASH] = _IS_LABEL
    else:
        space.keys[slot, _TOKEN_HASH] = token_hash(text, start, stop)
        clear(address(space.sums, slot), space.sums.shape[1])
        count = token_rows(features, text, start, stop, space.token)
        _add_rows(layer, space.token.rows, count, space.sums[slot])


@helper
def _is_control(byte: int) -> bool:
    """Return whether a byte that is no higher than a space belongs to a token all the same."""
    return byte != 0 and not is_space(byte)


@helper
def _slot_of(space: Workspace, key: int) -> int:
    """Return the slot of `key`, from its high bits, which multiplication has mixed best."""
    return (key >> 40) & (len(space.keys) - 1)


@helper
def _list_tokens(space: Workspace, text: Bytes, at: int, width: int) -> tuple[int, int]:
    """List the next few tokens of a text, and return their number and where they end.

    Their entries in the cache are prefetched, so that the waits for memory overlap.
    """
    count = 0
    while text[np.uint64(at)] and count < len(space.listed):
        start = at
        hashed = _GOLDEN_RATIO
        while text[np.uint64(at)] > _SPACE or _is_control(text[np.uint64(at)]):
            hashed = (hashed ^ text[np.uint64(at)]) * _GOLDEN_RATIO
            at += 1
        if at > start:
            key = int(np.int64(hashed))
            entry = space.listed[np.uint64(count)]
            entry[_KEY] = key
            entry[_START] = start
            entry[_STOP] = at
            count += 1
            prefetch(address(space.keys, _slot_of(space, key)), 0)
            for column in range(0, width, CACHE_LINE):
                prefetch(address(space.sums, _slot_of(space, key)), column)
        # This steps over a space but stays on a NUL, without a branch.
        at += text[np.uint64(at)] != 0
    return count, at


@helper
def _sum_tokens(
    features: Features, layer: InputLayer, space: Workspace, text: Bytes, at: int
) -> tuple[int, int]:
    """Add up the tokens from `at` to the next NUL, and return their number and that NUL's place."""
    total = address(space.sums, len(space.keys))
    token_count = 0
    has_ended = False
    width = (layer.size + 2 + LANES - 1) // LANES * LANES  # A sum is padded to whole registers.
    while text[np.uint64(at)]:
        listed_count, at = _list_tokens(space, text, at, width)
        for number in range(listed_count):
            key = space.listed[number, _KEY]
            start = space.listed[number, _START]
            stop = space.listed[number, _STOP]
            slot = _slot_of(space, key)
            # A free slot has the key 0, so a token with that key is never taken as cached.
            if space.keys[np.uint64(slot), _KEY] != key or key == 0:
                space.keys[slot, _KEY] = key
                _cache_token(features, layer, space, slot, text, start, stop)
            hashed = space.keys[np.uint64(slot), _TOKEN_HASH]
            # A model of fastText's, which has no squares, reads no further than a SENTENCE_END.
            has_ended |= hashed == _IS_END and not len(layer.squares)
            if hashed < _IS_LABEL and not has_ended:
                add_scaled(total, address(space.sums, slot), np.float32(1), width)
                space.token_hashes[np.uint64(token_count)] = hashed
                token_count += 1
    return token_count, at


@helper
def _add_ngrams_and_end(
    features: Features, layer: InputLayer, space: Workspace, token_count: int, total: Floats
) -> None:
    """Add to `total` the word n-grams of a text, and the SENTENCE_END that closes every text."""
    rows = space.token.rows
    space.token_hashes[token_count] = token_hash(_SENTENCE_END, 0, len(_SENTENCE_END))
    ngram_count = word_ngram_rows(features, space.token_hashes[: token_count + 1], rows)
    rows[ngram_count] = find_word(features.words, _SENTENCE_END, 0, len(_SENTENCE_END))
    _add_rows(layer, rows, ngram_count + 1, total)


@helper
def _select(
    probabilities: Doubles, threshold: float, top_labels: Ids, top_probabilities: Doubles
) -> None:
    """List the likeliest labels. As in fastText, the later of two equals comes first."""
    count = 0
    for label, probability in enumerate(probabilities):
        if probability >= threshold and (
            count < len(top_labels) or probability >= top_probabilities[-1]
        ):
            count = min(count + 1, len(top_labels))
            at = count - 1
            while at and top_probabilities[np.uint64(at - 1)] <= probability:
                top_labels[np.uint64(at)] = top_labels[np.uint64(at - 1)]
                top_probabilities[np.uint64(at)] = top_probabilities[np.uint64(at - 1)]
                at -= 1
            top_labels[at] = label
            top_probabilities[at] = probability
    top_labels[count:] = NO_LABEL


@kernel
def classify_texts(
    features: Features,
    inputs: InputLayer,
    outputs: OutputLayer,
    space: Workspace,
    text: Bytes,
    threshold: float,
    answers: Answers,
) -> None:
    """Fill `answers` with the hidden vectors of some texts, and as many labels as it holds.

    :param text: The texts, of which each ends in NUL.
    :param threshold: The least probability of a label that is listed.
    """
    total = space.sums[len(space.keys)]
    size = inputs.size
    probabilities = space.probabilities[: len(outputs.rows)]
    at = 0
    for number in range(len(answers.labels)):
        clear(address(total, 0), len(total))
        token_count, at = _sum_tokens(features, inputs, space, text, at)
        at += 1
        is_unknown = total[size + 1] == 0
        _add_ngrams_and_end(features, inputs, space, token_count, total)

        # fw2v divides by the root of the squared weights, and fastText by the number of rows.
        divisor = math.sqrt(total[size]) if len(inputs.squares) else total[size + 1]
        for column in range(size):
            answers.hidden[number, column] = total[column] / divisor if divisor else 0
        if not answers.labels.shape[1]:
            continue

        if is_unknown and len(inputs.priors):
            for label, prior in enumerate(inputs.priors):
                probabilities[label] = prior
        else:
            find_probabilities(outputs, address(answers.hidden, number), space.probabilities)
        # A text without any row gets no label.
        text_threshold = threshold if divisor else math.inf
        _select(
            probabilities, text_threshold, answers.labels[number], answers.probabilities[number]
        )


@kernel
def mean_of_rows(
    features: Features, inputs: InputLayer, space: TokenSpace, token: Bytes, total: Floats
) -> None:
    """Fill `total` with the mean of a token's rows. It has the two extra columns of a sum."""
    size = inputs.size
    for column in range(size + 2):
        total[column] = 0
    _add_rows(inputs, space.rows, token_rows(features, token, 0, len(token), space), total)
    for column in range(size):
        total[column] /= max(total[size + 1], np.float32(1))
