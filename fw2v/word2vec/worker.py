"""One thread's part in training word2vec."""

from typing import NamedTuple

import numpy as np

from fw2v import kernels
from fw2v.kernels import Segment
from fw2v.sgd.architectures import NO_MULTIPLIERS
from fw2v.sgd.hot_rows import FIRST_COPY, HOT_NODES, HOT_ROWS, ThreadRows, merge_interval
from fw2v.sgd.softmax import Softmax, SoftmaxScratch
from fw2v.sgd.targets import LogisticLoss, Targets
from fw2v.sgd.working_set import WorkingSet
from fw2v.types import Doubles, Floats
from fw2v.word2vec.parameters import Word2vecParameters


class RateMultipliers(NamedTuple):
    """Learning-rate multipliers for the first words and for n-grams; 0 freezes a row."""

    words: Doubles = NO_MULTIPLIERS
    ngrams: Floats = np.empty(0, np.float32)


_UNCHANGED = RateMultipliers()


class Word2vecWorker:
    """Calls the kernel that the plan names, with the working space of one of `threads` threads."""

    def __init__(
        self, parameters: Word2vecParameters, threads: int = 1, block_length: int = 0
    ) -> None:
        architecture, loss = parameters.architecture, parameters.loss
        self._batch, self._is_plain = parameters.new_batch(), parameters.plan.algorithm == "plain"
        self._parts = parameters.composition and parameters.composition.parts
        self._merge_interval = merge_interval(threads)
        if isinstance(loss, Softmax):
            self._odds = SoftmaxScratch.allocate(loss, self._batch.width)
        else:
            inputs = architecture.inputs.for_thread(threads, block_length)
            if self._parts:
                tokens = kernels.longest_piece(self._parts.segment_length) + 2 * parameters.window
                self._space = WorkingSet.allocate(self._parts, tokens)
                inputs = ThreadRows.of(self._space.live)
            architecture = architecture._replace(inputs=inputs)
            loss = loss._replace(
                outputs=loss.outputs.for_thread(threads, block_length),
                tree=loss.tree.for_thread(threads, block_length, HOT_NODES),
            )
            self._targets = Targets.allocate(loss)
            self._tokens_per_epoch = parameters.subsampled_counts.sum()  # in an epoch
            self._word_uses = parameters.subsampled_counts[:HOT_ROWS]
            # Roughly: the k-th busiest node is on at least this many paths.
            self._node_uses = self._tokens_per_epoch / (2 * np.arange(1, HOT_NODES + 1))
        self._architecture, self._loss = architecture, loss

    def _train_plain(self, logistic: LogisticLoss, segment: Segment) -> tuple[float, int]:
        syn0, weights = self._architecture.inputs.shared, self._architecture.weights
        targets = np.empty(1 + logistic.noise.negatives, np.int32)
        model = syn0, logistic.outputs.shared, weights[:, 2], weights[:, 1], logistic.noise.table
        errors = np.empty(len(targets)), np.empty(self._batch.width)
        return kernels.train_plain(*model, targets, *errors, segment)

    def train(
        self, segment: Segment, epochs_done: float = 0, multipliers: RateMultipliers = _UNCHANGED
    ) -> tuple[float, int]:
        architecture = self._architecture._replace(multipliers=multipliers.words)
        if isinstance(self._loss, Softmax):
            return kernels.train_softmax(architecture, self._loss, self._batch, self._odds, segment)
        if self._is_plain:
            return self._train_plain(self._loss, segment)
        if epochs_done * self._tokens_per_epoch < FIRST_COPY:
            epochs_done = 0  # it is too early to copy hot rows
        word_uses, node_uses = epochs_done * self._word_uses, epochs_done * self._node_uses
        architecture = architecture._replace(inputs=architecture.inputs.with_copies(word_uses))
        logistic = self._loss._replace(
            outputs=self._loss.outputs.with_copies(word_uses),
            tree=self._loss.tree.with_copies(node_uses, hot_last=True),
        )
        scratch = self._batch, self._targets
        if not self._parts:
            return kernels.train_logistic(
                architecture, logistic, *scratch, self._merge_interval, segment
            )
        parts, space = self._parts._replace(multipliers=multipliers.ngrams), self._space
        model = architecture._replace(multipliers=space.multipliers), logistic
        return kernels.train_composed(parts, space, multipliers.words, *model, *scratch, segment)
