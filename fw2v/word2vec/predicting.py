"""The likeliest words for each line, basket or session of a source, in order: `predict -input`."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from fw2v.errors import Fw2vError
from fw2v.formats.answers import AnswerTemplate
from fw2v.items import top_scores
from fw2v.items.prediction import Contexts
from fw2v.items.recommender import Recommender
from fw2v.progress import log
from fw2v.settings.classifier import Selection
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import examples
from fw2v.types import LINE_END, Doubles, Floats, Ids, Longs
from fw2v.vectors.embedding import Texts
from fw2v.vectors.pooling import COMPOSED, SKIPPED, TEXT_END
from fw2v.vectors.requests import PredictionRequest
from fw2v.vectors.word_vectors import USUAL_TOP, WordVectors

_SCORES_AT_ONCE, _FEWEST_TEXTS, _MOST_TEXTS = 1 << 23, 16, 512  # for each thread
_LONGEST_SELECTED = 200  # past this, sorting all the scores is quicker


class _TextBatch(NamedTuple):
    """Some texts in turn. Text t has the ids from `starts[t]` to the next start."""

    first_number: int
    ids: Ids
    starts: Longs


def _batches(texts: Texts, length: int) -> Iterator[_TextBatch]:
    """Yield `length` texts at a time, without their unknown words."""
    pending, done = np.empty(0, np.int32), 0
    for piece in texts.spool.pieces(0, texts.spool.length):
        piece = piece[piece != LINE_END]
        pending = np.append(pending, piece[texts.rows[piece] != SKIPPED])
        is_end = texts.rows[pending] == TEXT_END
        ends, ids = np.flatnonzero(is_end), pending[~is_end]
        starts = np.append(0, ends - np.arange(len(ends)))
        for first in range(0, len(ends), length):
            own = starts[first : first + length + 1]
            yield _TextBatch(done + first, ids[own[0] : own[-1]], own - own[0])
        pending, done = ids[starts[-1] :], done + len(ends)


def _likeliest(scores: Floats, top: int) -> tuple[Ids, Floats]:
    if top > _LONGEST_SELECTED:
        order = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        return order.astype(np.int32), np.take_along_axis(scores, order, axis=1)
    words, best = np.empty((len(scores), top), np.int32), np.empty((len(scores), top), np.float32)
    top_scores.select_best(scores, words, best)
    return words, best


class _Answerer:
    """Answers batches on any thread. Each thread keeps its block of scores."""

    def __init__(self, vectors: WordVectors, texts: Texts, asked: Selection) -> None:
        self._vectors, self._texts, self._threshold = vectors, texts, asked.threshold
        self._top, self._local = min(asked.top or len(vectors), len(vectors)), threading.local()
        self.length = int(np.clip(_SCORES_AT_ONCE // len(vectors), _FEWEST_TEXTS, _MOST_TEXTS))

    def _contexts(self, ids: Ids, starts: Longs) -> Contexts:
        rows = self._texts.rows[ids]
        new_words = self._texts.counted.words(ids[rows == COMPOSED].astype(int))
        new_tokens = list(map(bytes.decode, new_words))
        inputs = self._vectors.composed_or_stored(rows, new_tokens, as_trained=True)
        return Contexts(rows.clip(-1), inputs, starts)

    def answers(self, ids: Ids, starts: Longs) -> tuple[Ids, Doubles]:
        """Return a row of words for each text, which NO_WORD may end, and their probabilities."""
        vectors, predictor = self._vectors, self._vectors.predictor
        assert predictor
        if not hasattr(self._local, "block"):
            self._local.block = np.empty((self.length, len(vectors)), np.float32)
        block, contexts = self._local.block[: len(starts) - 1], self._contexts(ids, starts)
        scores, normalizers = predictor.scores(contexts, top_scores.log_sums, block)
        scores[:, vectors.untrained_rows] = -np.inf
        words, best = _likeliest(scores, self._top)
        probabilities = np.exp(best - normalizers[:, np.newaxis])
        words[(best == -np.inf) | (probabilities < self._threshold)] = top_scores.NO_WORD
        return words, probabilities


def _answer_texts(
    vectors: WordVectors,
    texts: Texts,
    keys: Sequence[tuple[str, ...]],
    asked: Selection,
    as_json: bool,
    threads: int,
) -> Iterator[bytes]:
    """Yield a line of answers for each text, after its group's key if there are `keys`."""
    if np.all(np.isin(texts.rows, (SKIPPED, TEXT_END))) and (texts.rows == SKIPPED).any():
        unknown = texts.counted.words(np.flatnonzero(texts.rows == SKIPPED)[:3])
        raise Fw2vError(
            "The model knows no word of the input, which has "
            f"{examples(word.decode(errors='replace') for word in unknown)}. Check -field."
        )
    template = AnswerTemplate(vectors.words, as_json, "words", vectors.record.item_names)
    answerer, empty = _Answerer(vectors, texts, asked), 0

    def answer(batch: _TextBatch) -> tuple[bytes, int]:
        first, ids, starts = batch
        own_keys = keys[first : first + len(starts) - 1]
        lines = template.lines(*answerer.answers(ids, starts), own_keys)
        return lines, int(np.count_nonzero(np.diff(starts) == 0))

    with threadpool_limits(1, "blas"):
        for lines, without_words in map_in_order(answer, _batches(texts, answerer.length), threads):
            empty += without_words
            yield lines
    if empty:
        outcome = (
            "the most popular items" if isinstance(vectors.predictor, Recommender) else "no answers"
        )
        log.info(f"{empty:,} of the {texts.total:,} lines have no known word, and get {outcome}.")


def answer_lines(vectors: WordVectors, request: PredictionRequest) -> Iterator[bytes]:
    """Yield a line of answers for each text or group of a `request`, in order."""
    keys: list[tuple[str, ...]] = []
    source = replace(request.source, group_keys=keys)
    with vectors.embedder.reading(source, request.settings, request.listener) as texts:
        yield from _answer_texts(
            vectors,
            texts,
            keys,
            asked=request.selection(USUAL_TOP),
            as_json=request.as_json,
            threads=request.settings.threads,
        )
