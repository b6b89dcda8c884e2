"""Fitting the language model to a spooled corpus.

One batch is trained at a time. Nearly all its work is the softmax, so threads divide the
vocabulary, and their number does not change the result.
"""

import itertools
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from fw2v.compute.cpu import LANES
from fw2v.compute.memory import check_memory
from fw2v.compute.random import fill_uniform, random_key
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.dispatcher import BlockTrainer
from fw2v.engine.schedule import Block, Schedule
from fw2v.engine.trainer import Trainer
from fw2v.errors import Fw2vError
from fw2v.nnlm.predictor import LanguageModel
from fw2v.nnlm.update import adagrad, exponentiate
from fw2v.progress import Listener, Progress, log
from fw2v.settings.models import NnlmSettings
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Floats, Ids
from fw2v.vectors.pretrained import Pretrained

BATCH = 256
_SNIPPET = 8  # consecutive predictions; a batch's snippets span the whole corpus
_MAX_SHARDS = 16
_MIN_SHARD = 256  # words
_INIT_RANGE = 0.1  # of the input vectors


def examples(spool: Spool, starts: range, length: int, context: int) -> tuple[Ids, Ids]:
    """Return the contexts and next words of `length` positions from each of `starts`.

    Id 0 ends a sentence, and also pads a context that would extend into the previous line.
    """
    ids = np.full((len(starts), context + length), LINE_END, np.int32)
    for snippet, start in zip(ids, starts, strict=True):
        text = spool.read(max(start - context, 0), min(start + length, spool.length))
        snippet[max(context - start, 0) :][: len(text)] = text
    windows = sliding_window_view(ids, context + 1, axis=1).reshape(-1, context + 1)
    windows = windows[np.add.outer(starts, np.arange(length)).ravel() < spool.length]
    earlier_line = np.maximum.accumulate(windows[:, -2::-1] == LINE_END, axis=1)[:, ::-1]
    return np.where(earlier_line, 0, windows[:, :-1]), np.maximum(windows[:, -1], 0)


class _Shard:
    """A range of the softmax's words, with a buffer for their exp(score) in one batch."""

    def __init__(self, outputs: Floats, squares: Floats, first: int, stop: int) -> None:
        self._outputs, self._squares, self._first = outputs[first:stop], squares[first:stop], first
        self._rows = np.arange(stop - first, dtype=np.int32)
        self._buffer = np.zeros((stop - first) * BATCH + LANES, np.float32)
        self._gradient = np.empty_like(self._outputs)

    def _exps(self, batch: int) -> Floats:
        return self._buffer[: len(self._rows) * batch].reshape(len(self._rows), batch)

    def score(self, activations: Floats, targets: Ids) -> Floats:
        """Return, by prediction, the shard's Σ exp(score) and the target's term (0 if absent)."""
        exps = np.matmul(self._outputs, activations.T, out=self._exps(len(targets)))
        exponentiate(self._buffer, exps.size)
        (here,) = np.nonzero((targets >= self._first) & (targets < self._first + len(exps)))
        self._hits = targets[here] - self._first, here
        result = np.zeros((2, len(targets)), np.float32)
        result[0], result[1, here] = exps.sum(axis=0), exps[self._hits]
        return result

    def learn(self, totals: Floats, scaled: Floats, rate: float) -> Floats:
        """Update the outputs, and return their part of the activations' gradient × `totals`.

        A score's gradient is exp(score) / total - label. `scaled` is the activations / `totals`:
        dividing that small matrix saves a pass over the large one.
        """
        errors = self._exps(len(totals))
        errors[self._hits] -= totals[self._hits[1]]
        backward: Floats = errors.T @ self._outputs
        np.matmul(errors, scaled, out=self._gradient)
        adagrad(self._outputs, self._squares, self._rows, self._gradient, rate)
        return backward


def _new_model(spool: Spool, words: list[str], settings: NnlmSettings) -> LanguageModel:
    """Return a model that starts as the unigram model."""
    joined = settings.context * settings.size
    check_memory(len(words) + joined, settings.size + 2 * settings.hidden + BATCH, 2)
    inputs = np.zeros((len(words), settings.size), np.float32)
    hidden = np.zeros((settings.hidden, joined + 1), np.float32)
    outputs = np.zeros((len(words), settings.hidden + 1), np.float32)
    fill_uniform(inputs, settings.size, _INIT_RANGE, random_key(settings.seed, "start"))
    fill_uniform(hidden, joined, math.sqrt(3 / joined), random_key(settings.seed, "hidden"))
    counts = spool.counts(len(words)) + 1
    counts[0] += spool.lines
    outputs[:, -1] = np.log(counts / counts.sum())
    return LanguageModel(words, inputs, hidden, outputs)


class NnlmTrainer(Trainer):
    settings: NnlmSettings

    def __init__(
        self,
        spool: Spool,
        vocabulary: Vocabulary,
        settings: NnlmSettings,
        init: Pretrained | None = None,
    ) -> None:
        spool.check_trainable(vocabulary.counts)
        self.settings, words = settings, len(vocabulary.words)
        self.model = _new_model(spool, vocabulary.words, settings)
        self._squares = {name: np.zeros_like(m) for name, m in self.model.matrices.items()}
        self._trainable = np.ones(words, np.bool_)
        if init:
            known = init.copy_known(vocabulary.words, self.model.inputs)
            if not known[vocabulary.counts > 0].any():
                raise Fw2vError("-init has no word of the vocabulary. Check it, and -lowercase.")
            log.info(f"-init has vectors for {known.sum():,} of the {words:,} words.")
            self._trainable[known] = not settings.freeze
        shards = min(_MAX_SHARDS, -(-words // _MIN_SHARD))
        self._shards = [
            _Shard(self.model.outputs, self._squares["outputs"], first, stop)
            for first, stop in itertools.pairwise(words * k // shards for k in range(shards + 1))
        ]
        schedule = Schedule(spool.length, BATCH, settings.iter, settings.alpha, settings.seed)
        super().__init__(spool, schedule, math.log(words))
        self._threads = min(self._usable_threads(), shards)
        self._pool = ThreadPoolExecutor(self._threads)  # `perplexity` needs it after training

    @property
    def matrices(self) -> dict[str, Floats]:
        return self.model.matrices | {f"{name}_squares": m for name, m in self._squares.items()}

    def _map_sum(self, work: Callable[[_Shard], Floats]) -> Floats:
        """Sum the results of `work` in shard order."""
        edges = (len(self._shards) * k // self._threads for k in range(self._threads + 1))
        local, *others = (self._shards[first:stop] for first, stop in itertools.pairwise(edges))
        futures = [self._pool.submit(list, map(work, shards)) for shards in others]
        total, *parts = map(work, local)
        for part in itertools.chain(parts, *(each.result() for each in futures)):
            total += part
        return total

    def _step(self, name: str, rows: Ids, gradients: Floats, rate: float) -> None:
        adagrad(self.model.matrices[name], self._squares[name], rows, gradients, rate)

    def _score(self, activations: Floats, targets: Ids) -> tuple[Floats, float]:
        """Return each prediction's softmax denominator, and the total loss."""
        totals, hits = self._map_sum(lambda shard: shard.score(activations, targets))
        return totals, float(np.sum(np.log(totals) - np.log(hits), dtype=np.float64))

    def train_batch(self, contexts: Ids, targets: Ids, rate: float) -> float:
        """Take one gradient step, and return the total loss."""
        model = self.model
        joined = model.joined(contexts)
        activations = model.activations(joined)
        totals, loss = self._score(activations, targets)
        scaled = activations / totals[:, np.newaxis]
        backward = self._map_sum(lambda shard: shard.learn(totals, scaled, rate))

        errors = backward[:, :-1] / totals[:, np.newaxis] * (1 - activations[:, :-1] ** 2)
        by_word = (errors @ model.hidden[:, :-1]).reshape(contexts.size, self.settings.size)
        trainable = self._trainable[contexts.ravel()]
        self._step("inputs", contexts.ravel()[trainable], by_word[trainable], rate)
        self._step("hidden", np.arange(len(model.hidden), dtype=np.int32), errors.T @ joined, rate)
        return loss

    def _train_block(self, block: Block) -> tuple[float, int]:
        """Train batch b of B, which holds snippets b, b + B, b + 2B and so on."""
        first = block.start // BATCH * _SNIPPET if block.start < block.stop else self.spool.length
        starts = range(first, self.spool.length, self.schedule.blocks * _SNIPPET)
        contexts, targets = examples(self.spool, starts, _SNIPPET, self.settings.context)
        with np.errstate(all="ignore"):  # divergence shows in the loss
            return self.train_batch(contexts, targets, block.first_rate), len(targets)

    def _new_worker(self, threads: int) -> BlockTrainer:
        return self._train_block

    def _workers(self) -> int:
        return 1

    def run(self, listener: Listener, seconds: float = math.inf, epochs: int | None = None) -> None:
        with threadpool_limits(1, "blas"):
            super().run(listener, seconds, epochs)

    def perplexity(self, text: Spool, listener: Listener) -> float:
        """Return the perplexity over every word and line end of `text`."""
        loss = 0.0
        with threadpool_limits(1, "blas"):
            for start in range(0, text.length, BATCH):
                listener(Progress("Validating", start * text.tokens // text.length, text.tokens))
                starts = range(start, start + 1)
                contexts, targets = examples(text, starts, BATCH, self.settings.context)
                loss += self._score(self.model.activations(self.model.joined(contexts)), targets)[1]
        return math.exp(loss / text.length)
