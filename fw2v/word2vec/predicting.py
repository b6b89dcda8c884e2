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
from fw2v.sources.rows import Keys
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import examples
from fw2v.types import LINE_END, Doubles, Floats, Ids, Longs
from fw2v.vectors.embedding import Texts
from fw2v.vectors.pooling import COMPOSED, SKIPPED, TEXT_END
from fw2v.vectors.requests import PredictionRequest
from fw2v.vectors.word_vectors import USUAL_TOP, WordVectors

# A thread's batch has about so many scores, within these bounds on its number of texts.
_SCORES_AT_ONCE = 1 << 23
_FEWEST_TEXTS = 16
_MOST_TEXTS = 512
_LONGEST_SELECTED = 200  # For more answers than this, sorting all the scores is quicker.
_EXAMPLES = 3  # of unknown words, in a message


class _TextBatch(NamedTuple):
    """Some texts in turn. Text t has the ids from `starts[t]` to the next start."""

    first_number: int
    ids: Ids
    starts: Longs

    @property
    def text_count(self) -> int:
        return len(self.starts) - 1


def _batches(texts: Texts, batch_size: int) -> Iterator[_TextBatch]:
    """Yield up to `batch_size` texts at a time, without their unknown words."""
    unfinished = np.empty(0, np.int32)  # the start of a text that goes on in the next piece
    texts_done = 0
    for piece in texts.spool.pieces(0, texts.spool.length):
        piece = piece[piece != LINE_END]
        with_ends = np.append(unfinished, piece[texts.rows[piece] != SKIPPED])
        is_end = texts.rows[with_ends] == TEXT_END
        ends = np.flatnonzero(is_end)
        ids = with_ends[~is_end]
        # Each mark that is taken out moves the later texts one place forward.
        starts = np.append(0, ends - np.arange(len(ends)))
        for first in range(0, len(ends), batch_size):
            batch_starts = starts[first : first + batch_size + 1]
            yield _TextBatch(
                first_number=texts_done + first,
                ids=ids[batch_starts[0] : batch_starts[-1]],
                starts=batch_starts - batch_starts[0],
            )
        unfinished = ids[starts[-1] :]
        texts_done += len(ends)


def _likeliest(scores: Floats, top: int) -> tuple[Ids, Floats]:
    """Return the `top` words of each row of `scores` and their scores, the best first."""
    if top > _LONGEST_SELECTED:
        order = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        return order.astype(np.int32), np.take_along_axis(scores, order, axis=1)
    words = np.empty((len(scores), top), np.int32)
    best_scores = np.empty((len(scores), top), np.float32)
    top_scores.select_best(scores, words, best_scores)
    return words, best_scores


class _Answerer:
    """Answers batches on any thread. Each thread keeps its block of scores."""

    def __init__(self, vectors: WordVectors, texts: Texts, selection: Selection) -> None:
        self._vectors = vectors
        self._texts = texts
        self._threshold = selection.threshold
        self._top = min(selection.top or len(vectors), len(vectors))
        self._local = threading.local()
        self.batch_size = int(np.clip(_SCORES_AT_ONCE // len(vectors), _FEWEST_TEXTS, _MOST_TEXTS))

    def _contexts(self, batch: _TextBatch) -> Contexts:
        rows = self._texts.rows[batch.ids]
        spellings = self._texts.counted.words(batch.ids[rows == COMPOSED].astype(int))
        new_tokens = list(map(bytes.decode, spellings))
        inputs = self._vectors.composed_or_stored(rows, new_tokens, as_trained=True)
        return Contexts(rows.clip(-1), inputs, batch.starts)

    def _block(self, text_count: int) -> Floats:
        """Return this thread's room for the scores of so many texts."""
        if not hasattr(self._local, "block"):
            self._local.block = np.empty((self.batch_size, len(self._vectors)), np.float32)
        return self._local.block[:text_count]

    def answers(self, batch: _TextBatch) -> tuple[Ids, Doubles]:
        """Return a row of words for each text, which NO_WORD may end, and their probabilities."""
        predictor = self._vectors.predictor
        assert predictor
        block = self._block(batch.text_count)
        scores, normalizers = predictor.scores(self._contexts(batch), top_scores.log_sums, block)
        scores[:, self._vectors.untrained_rows] = -np.inf
        words, best_scores = _likeliest(scores, self._top)
        probabilities = np.exp(best_scores - normalizers[:, np.newaxis])
        words[(best_scores == -np.inf) | (probabilities < self._threshold)] = top_scores.NO_WORD
        return words, probabilities


def _check_some_word_is_known(texts: Texts) -> None:
    is_unknown = texts.rows == SKIPPED
    if is_unknown.any() and np.all(is_unknown | (texts.rows == TEXT_END)):
        unknown = texts.counted.words(np.flatnonzero(is_unknown)[:_EXAMPLES])
        raise Fw2vError(
            "The model knows no word of the input, which has "
            f"{examples(word.decode(errors='replace') for word in unknown)}. Check -field."
        )


def _answer_texts(
    vectors: WordVectors, texts: Texts, keys: Sequence[tuple[str, ...]], request: PredictionRequest
) -> Iterator[bytes]:
    """Yield a line of answers for each text, after its group's key if there are `keys`."""
    answerer = _Answerer(vectors, texts, request.selection(USUAL_TOP))
    _check_some_word_is_known(texts)
    template = AnswerTemplate(
        vectors.words, as_json=request.as_json, noun="words", names=vectors.record.item_names
    )

    def answer(batch: _TextBatch) -> tuple[bytes, int]:
        """Return the lines of a batch, and how many of its texts have no known word."""
        words, probabilities = answerer.answers(batch)
        batch_keys = keys[batch.first_number : batch.first_number + batch.text_count]
        lines = template.lines(words, probabilities, batch_keys)
        return lines, int(np.count_nonzero(np.diff(batch.starts) == 0))

    empty_count = 0
    batches = _batches(texts, answerer.batch_size)
    with threadpool_limits(1, "blas"):
        for lines, empty_in_batch in map_in_order(answer, batches, request.settings.threads):
            empty_count += empty_in_batch
            yield lines
    if empty_count:
        is_recommender = isinstance(vectors.predictor, Recommender)
        outcome = "the most popular items" if is_recommender else "no answers"
        log.info(
            f"{empty_count:,} of the {texts.total:,} lines have no known word, and get {outcome}."
        )


def answer_lines(vectors: WordVectors, request: PredictionRequest) -> Iterator[bytes]:
    """Yield a line of answers for each text or group of a `request`, in order."""
    keys = Keys()
    source = replace(request.source, keys=keys)
    with vectors.embedder.reading(source, request.settings, request.listener) as texts:
        yield from _answer_texts(vectors, texts, list(keys.cells), request)
