"""Which words and phrases of a text did most for a label.

The model is linear, so a label's score is a sum with one term for each feature.
"""

import math

import numpy as np

from fw2v.classifier.features import NO_ROW, Features, token_table, word_ngram_rows
from fw2v.classifier.losses import huffman_children
from fw2v.compute.jit import kernel
from fw2v.formats.answers import Evidence
from fw2v.formats.classifier import TREE, ClassifierParts
from fw2v.settings.classifier import SOFTMAX
from fw2v.subwords.table import row_sums
from fw2v.tokens.tokenizer import find_word
from fw2v.types import SENTENCE_END, Bytes, Doubles, Ids, Longs

_END = SENTENCE_END.encode()


@kernel
def _list_word_ngrams(features: Features, hashes: Ids, rows: Ids) -> int:
    return word_ngram_rows(features, hashes, rows)


@kernel
def _is_word(features: Features, token: Bytes) -> bool:
    return find_word(features.words, token, 0, len(token)) != NO_ROW


def _directions(parts: ClassifierParts) -> Doubles:
    """Return, for each label, the vector whose product with a hidden vector speaks for it."""
    outputs = parts.outputs.astype(float)
    label_count = len(outputs)
    if parts.loss == SOFTMAX:
        # Only differences between scores count, so a label is held against the mean of the others.
        return outputs - (outputs.sum(axis=0) - outputs) / max(label_count - 1, 1)
    if parts.loss != TREE:
        return outputs
    # Under a tree it gives the sum of the log odds of the turns that lead to the label.
    by_node = np.zeros((2 * label_count - 1, outputs.shape[1]))
    for node, (left, right) in reversed(list(enumerate(huffman_children(parts.label_counts)))):
        by_node[left] = by_node[label_count + node] - outputs[node]
        by_node[right] = by_node[label_count + node] + outputs[node]
    return by_node[:label_count]


class Explainer:
    """Splits the score of a label among the tokens and the word n-grams of a text."""

    def __init__(self, parts: ClassifierParts, features: Features) -> None:
        self._parts = parts
        self._features = features
        self._directions = _directions(parts)
        self._prefix = parts.prefix.encode(errors="surrogateescape")

    def _is_label(self, token: bytes) -> bool:
        has_prefix = bool(self._prefix) and token.startswith(self._prefix)
        return has_prefix and not _is_word(self._features, np.frombuffer(token, np.uint8))

    def _tokens(self, text: bytes) -> list[bytes]:
        """Return the tokens that are scored, without the SENTENCE_END that closes every text."""
        tokens = text.split()
        if self._parts.squares is None and _END in tokens:
            tokens = tokens[: tokens.index(_END)]  # fastText reads no further.
        return [token for token in tokens if token != _END and not self._is_label(token)]

    def _terms(self, rows: Ids, starts: Longs, label: int) -> Doubles:
        """Return what each group of `rows`, as `starts` divides them, adds to a label's score."""
        parts = self._parts
        word_count = len(parts.word_rows)
        is_word = rows < word_count
        sums = row_sums(parts.word_rows, np.where(is_word, rows, NO_ROW), starts)
        sums += row_sums(parts.ngram_rows, np.where(is_word, NO_ROW, rows - word_count), starts)
        if parts.squares is None:
            divisor = float(np.count_nonzero(rows != NO_ROW))
        else:
            divisor = math.sqrt(parts.squares[rows].sum())  # NO_ROW is -1, and so finds the last.
        return sums @ self._directions[label] / (divisor or 1)

    def evidence(self, text: bytes, label: int, top: int) -> Evidence:
        """Return the words and phrases that speak most for a label.

        :param text: A text as the classifier's reader has rewritten it.
        :param label: The label's number.
        :param top: The most to return.
        """
        tokens = self._tokens(text)
        table = token_table(self._features, b"\n".join([*tokens, _END, b""]))
        if self._parts.squares is not None and np.all(table.rows[: table.starts[-2]] == NO_ROW):
            return []  # Such a text gets each label's share of the examples.
        longest = self._features.word_ngrams
        ngram_rows = np.empty(len(table.hashes) * longest, np.int32)
        ngram_count = _list_word_ngrams(self._features, table.hashes, ngram_rows)
        terms = self._terms(
            rows=np.append(table.rows, ngram_rows[:ngram_count]),
            starts=np.append(table.starts, len(table.rows) + 1 + np.arange(ngram_count)),
            label=label,
        )
        # An n-gram that includes the end of the text counts for the words before that end.
        phrases = [
            b" ".join(tokens[first:stop])
            for first in range(len(tokens))
            for stop in range(first + 2, min(first + longest, len(tokens) + 1) + 1)
        ]
        weights: dict[bytes, float] = {}
        for feature, term in zip([*tokens, _END, *phrases], terms.tolist(), strict=True):
            weights[feature] = weights.get(feature, 0) + term
        del weights[_END]
        heaviest = sorted(weights, key=weights.__getitem__, reverse=True)[:top]
        return [
            (feature.decode(errors="backslashreplace"), weights[feature])
            for feature in heaviest
            if weights[feature] > 0
        ]
