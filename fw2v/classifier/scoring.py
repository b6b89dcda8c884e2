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
from fw2v.tokens.tokenizer import find_word, is_space
from fw2v.types import SENTENCE_END, Bytes, Doubles, Floats, Ids, Longs

NO_LABEL = -1
_CACHE_BYTES, _MAX_CACHED = 1 << 25, 1 << 17  # for each thread; the second in tokens
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_IS_LABEL, _IS_END = 1 << 32, 1 << 33  # in the cache, in place of a token's hash
_PREFETCH_ROWS, _TOKENS_AT_ONCE = 6, 24
_SPACE = ord(" ")
_END = np.frombuffer(SENTENCE_END.encode(), np.uint8)


class InputLayer(NamedTuple):
    """The input rows, by address, as those of a file may lie anywhere and have no padding."""

    size: int
    words: int
    word_rows: int
    word_stride: int  # in bytes
    ngram_rows: int
    ngram_stride: int
    squares: Floats  # of the rows' weights, with one more for NO_ROW; empty for fastText's mean
    prefix: Bytes  # of labels, which are no part of a text
    priors: Doubles  # the probabilities for a text with no known feature; empty for fastText


class Workspace(NamedTuple):
    """One thread's cache of tokens, and its scratch space.

    A sum of rows has two more columns: their squared weights, and how many of them were known.
    """

    keys: Longs  # by slot: the 64-bit hash, and `token_hash` or a kind of special token
    sums: Floats  # by slot, and then the sum of a whole text
    probabilities: Doubles
    listed: Longs  # for each of a few tokens: its 64-bit hash, its start and its stop
    token_hashes: Ids
    token: TokenSpace

    @classmethod
    def allocate(cls, features: Features, size: int, labels: int) -> "Workspace":
        slots = min(1 << (_CACHE_BYTES // (4 * row_stride(size + 2))).bit_length() - 1, _MAX_CACHED)
        cache = np.zeros((slots, 2), np.int64), aligned_zeros(slots + 1, size + 2)
        empty = np.empty(0, np.int32), TokenSpace.allocate(features, 0)
        return cls(*cache, np.empty(2 * labels), np.empty((_TOKENS_AT_ONCE, 3), np.int64), *empty)

    def with_room(self, features: Features, length: int) -> "Workspace":
        """Return a workspace with this cache, for texts of up to `length` bytes."""
        if len(self.token_hashes) > length + 1:
            return self
        length = max(length + length // 4, 1 << 12)
        hashes, token = np.empty(length + 2, np.int32), TokenSpace.allocate(features, length)
        return self._replace(token_hashes=hashes, token=token)


class Answers(NamedTuple):
    """A row for each text."""

    labels: Ids  # the likeliest first, and then NO_LABEL
    probabilities: Doubles
    hidden: Floats

    @classmethod
    def allocate(cls, texts: int, top: int, size: int) -> "Answers":
        hidden = np.zeros((texts, padded_width(size)), np.float32)
        return cls(np.empty((texts, top), np.int32), np.empty((texts, top)), hidden)


@helper
def _row_address(layer: InputLayer, row: int) -> int:
    if row < layer.words:
        return layer.word_rows + row * layer.word_stride
    return layer.ngram_rows + (row - layer.words) * layer.ngram_stride


@kernel
def _add_rows(layer: InputLayer, rows: Ids, count: int, total: Floats) -> None:
    size, sink, squares, known = layer.size, address(total, 0), 0.0, 0
    for at in range(count):
        upcoming = _row_address(layer, rows[np.uint64(min(at + _PREFETCH_ROWS, count - 1))])
        for column in range(0, size, CACHE_LINE):
            prefetch(upcoming, column)
        if len(layer.squares):
            squares += layer.squares[rows[at]]
        if rows[at] != NO_ROW:
            source, known = _row_address(layer, rows[at]), known + 1
            for column in range(0, size - LANES + 1, LANES):
                add_to(sink, column, load(source, column, LANES))
            for column in range(size - size % LANES, size):
                add_to(sink, column, load(source, column, 1))
    total[size] += squares
    total[size + 1] += known


@helper
def _is_label(features: Features, prefix: Bytes, text: Bytes, start: int, stop: int) -> bool:
    starts_so = 0 < len(prefix) <= stop - start
    for k in range(len(prefix)):
        starts_so = starts_so and text[start + k] == prefix[k]
    return starts_so and find_word(features.words, text, start, stop) == NO_ROW


@kernel
def _cache_token(
    features: Features,
    layer: InputLayer,
    space: Workspace,
    slot: int,
    text: Bytes,
    start: int,
    stop: int,
) -> None:
    if is_sentence_end(text, start, stop):
        space.keys[slot, 1] = _IS_END
    elif _is_label(features, layer.prefix, text, start, stop):
        space.keys[slot, 1] = _IS_LABEL
    else:
        space.keys[slot, 1] = token_hash(text, start, stop)
        clear(address(space.sums, slot), space.sums.shape[1])
        count = token_rows(features, text, start, stop, space.token)
        _add_rows(layer, space.token.rows, count, space.sums[slot])


@helper
def _is_control(byte: int) -> bool:
    return byte != 0 and not is_space(byte)


@helper
def _slot_of(space: Workspace, key: int) -> int:
    return key >> 40 & (len(space.keys) - 1)


@helper
def _list_tokens(space: Workspace, text: Bytes, at: int, width: int) -> tuple[int, int]:
    """List the next few tokens of a text, and return their number and where they end.

    Their entries in the cache are prefetched, so that the waits for memory overlap.
    """
    count = 0
    while text[np.uint64(at)] and count < len(space.listed):
        start, mixed = at, _MIXER
        while text[np.uint64(at)] > _SPACE or _is_control(text[np.uint64(at)]):
            mixed, at = (mixed ^ text[np.uint64(at)]) * _MIXER, at + 1
        if at > start:
            key, entry = int(np.int64(mixed)), space.listed[np.uint64(count)]
            entry[0], entry[1], entry[2], count = key, start, at, count + 1
            prefetch(address(space.keys, _slot_of(space, key)), 0)
            for column in range(0, width, CACHE_LINE):
                prefetch(address(space.sums, _slot_of(space, key)), column)
        at += text[np.uint64(at)] != 0
    return count, at


@helper
def _sum_tokens(
    features: Features, layer: InputLayer, space: Workspace, text: Bytes, at: int
) -> tuple[int, int]:
    """Add up the tokens from `at` to the next NUL, and return their number and that NUL's place."""
    total, tokens, is_over = address(space.sums, len(space.keys)), 0, False
    width = (layer.size + 1 + LANES) // LANES * LANES
    while text[np.uint64(at)]:
        count, at = _list_tokens(space, text, at, width)
        for number in range(count):
            key, start, stop = (
                space.listed[number, 0],
                space.listed[number, 1],
                space.listed[number, 2],
            )
            slot = _slot_of(space, key)
            if space.keys[np.uint64(slot), 0] != key or key == 0:
                space.keys[slot, 0] = key
                _cache_token(features, layer, space, slot, text, start, stop)
            hashed = space.keys[np.uint64(slot), 1]
            is_over |= hashed == _IS_END and not len(layer.squares)  # fastText reads no further
            if hashed < _IS_LABEL and not is_over:
                add_scaled(total, address(space.sums, slot), np.float32(1), width)
                space.token_hashes[np.uint64(tokens)], tokens = hashed, tokens + 1
    return tokens, at


@helper
def _select(probabilities: Doubles, threshold: float, labels: Ids, chosen: Doubles) -> None:
    """List the likeliest labels. As in fastText, the later of two equals comes first."""
    count = 0
    for label, probability in enumerate(probabilities):
        if probability >= threshold and (count < len(labels) or probability >= chosen[-1]):
            count = min(count + 1, len(labels))
            at = count - 1
            while at and chosen[np.uint64(at - 1)] <= probability:
                labels[np.uint64(at)] = labels[np.uint64(at - 1)]
                chosen[np.uint64(at)], at = chosen[np.uint64(at - 1)], at - 1
            labels[at], chosen[at] = label, probability
    labels[count:] = NO_LABEL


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
    """Fill `answers` for the texts in `text`, of which each ends in NUL."""
    total, rows, size = space.sums[len(space.keys)], space.token.rows, inputs.size
    probabilities, at = space.probabilities[: len(outputs.rows)], 0
    for number in range(len(answers.labels)):
        clear(address(total, 0), len(total))
        tokens, at = _sum_tokens(features, inputs, space, text, at)
        at, is_unknown = at + 1, total[size + 1] == 0
        space.token_hashes[tokens] = token_hash(_END, 0, len(_END))
        count = word_ngram_rows(features, space.token_hashes[: tokens + 1], rows)
        rows[count] = find_word(features.words, _END, 0, len(_END))
        _add_rows(inputs, rows, count + 1, total)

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
        least = threshold if divisor else math.inf
        _select(probabilities, least, answers.labels[number], answers.probabilities[number])
