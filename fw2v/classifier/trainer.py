"""Fitting a classifier to spooled examples."""

import functools
import math

import numpy as np

from fw2v.classifier.calibration import calibrate
from fw2v.classifier.dataset import Dataset
from fw2v.classifier.records import HASHES
from fw2v.classifier.update import HeldOut, Parameters, Scratch, train_records
from fw2v.compute.memory import aligned_zeros, check_memory, padded_width
from fw2v.compute.random import fill_uniform, random_key
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.dispatcher import BlockTrainer
from fw2v.engine.schedule import Block, Schedule
from fw2v.engine.trainer import Trainer
from fw2v.errors import Fw2vError
from fw2v.formats.classifier import ClassifierParts
from fw2v.progress import log
from fw2v.settings.classifier import SOFTMAX, SupervisedSettings
from fw2v.tokens.spool import Spool
from fw2v.types import Floats
from fw2v.vectors.pretrained import Pretrained

_MARGIN, _MARGIN_OVA = 4.0, 2.0
_OUTPUT_RATE = 0.08  # times -alpha
_INIT_LENGTH = 8.0  # of the vectors of -init, which at length 1 would hardly count
# So many texts are held out for the first epochs, to fit the sharpness of the probabilities.
_HELD_OUT_SHARE, _FEWEST_HELD_OUT, _MOST_HELD_OUT = 0.08, 20, 2000
_HELD_OUT_SCORES, _HELD_OUT_EPOCHS = 800_000, 0.6  # the second is a share of all epochs


def _held_out(dataset: Dataset) -> HeldOut:
    labels, hashes = len(dataset.labels.names), dataset.lowest_hashes
    most = np.clip(_HELD_OUT_SCORES // labels, 10 * _FEWEST_HELD_OUT, _MOST_HELD_OUT)
    count = min(np.count_nonzero(hashes < _HELD_OUT_SHARE * HASHES), most)
    count *= count >= _FEWEST_HELD_OUT
    scores, targets = np.zeros((2, 4 * count, labels), np.float32)
    return HeldOut(int(hashes[count - 1]) + 1 if count else 0, scores, targets)


class ClassifierTrainer(Trainer):
    settings: SupervisedSettings
    starts_trained = True  # as the margin keeps the loss high for a while

    def __init__(
        self,
        spool: Spool,
        vocabulary: Vocabulary,
        settings: SupervisedSettings,
        init: Pretrained | None = None,
    ) -> None:
        self.settings, size = settings, settings.size
        self.dataset = dataset = Dataset(spool, vocabulary, settings, init.words if init else ())
        labels, is_softmax = len(dataset.labels.names), settings.loss == SOFTMAX
        log.info(
            f"Read {dataset.examples:,} examples of {labels:,} labels; the model has "
            f"{len(dataset.words):,} words and {len(dataset.buckets):,} n-grams."
        )
        check_memory(len(dataset.squares), size, 1.1)
        inputs, outputs = (aligned_zeros(rows, size + 2) for rows in (len(dataset.squares), labels))
        inputs[:, size], inputs[:, size + 1] = dataset.squares, 1
        # With a dimension for each label, the model is a plain linear one, whose loss is convex.
        is_linear = size >= labels and not init
        if is_linear:
            outputs[:, :labels] = np.eye(labels)
        else:
            fill_uniform(outputs, size, math.sqrt(3 / size), random_key(settings.seed, "start"))
        if init:
            self._start_from(init, inputs[: len(dataset.words), :size], outputs[:, :size])
        per_text = dataset.labels.counts.sum() / dataset.examples
        shift = 0.0 if is_softmax else math.log(max(labels / per_text - 1, 1))
        margin = _MARGIN if is_softmax else _MARGIN_OVA
        loss = is_softmax, margin, shift, 0.0 if is_linear else _OUTPUT_RATE
        squares = np.ones((labels, 1), np.float32)
        self.parameters = Parameters(inputs, outputs, squares, size, padded_width(size + 2), *loss)
        self.held_out = _held_out(dataset)
        blocks = len(dataset.blocks.edges) - 1
        schedule = Schedule(blocks, 1, settings.iter, settings.alpha, settings.seed)
        super().__init__(spool, schedule, per_text * (math.log(labels) + margin + 1))

    def _start_from(self, init: Pretrained, word_rows: Floats, outputs: Floats) -> None:
        known = init.copy_known(self.dataset.words, word_rows)
        seen = np.count_nonzero(self.dataset.counts[known])
        if seen <= 1:  # which may be the end of a text
            raise Fw2vError("-init has no word of the texts. Check it, and -lowercase.")
        log.info(f"-init has vectors for {seen:,} of the texts' words.")
        vectors = word_rows[known] - word_rows[known].mean(axis=0)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        if 2 * len(outputs) <= outputs.shape[1]:
            # Where the vectors vary least, the outputs give them hardly any score to unlearn.
            outputs[:] = np.linalg.eigh(vectors.T @ vectors)[1].T[: len(outputs)]
        weights = np.sqrt(self.dataset.squares[: len(known)][known, np.newaxis])
        word_rows[known] = _INIT_LENGTH * weights * vectors

    def __exit__(self, *_: object) -> None:
        self.dataset.blocks.close()

    @property
    def matrices(self) -> dict[str, Floats]:
        model, held_out = self.parameters, self.held_out
        return {
            "inputs": model.inputs[:, : model.size + 2],
            "outputs": model.outputs[:, : model.size],
            "output_squares": model.output_squares,
            "held_out_scores": held_out.scores,
            "held_out_targets": held_out.targets,
        }

    def _train_block(self, vectors: Floats, block: Block) -> tuple[float, int]:
        dataset, table = self.dataset, self.dataset.table
        records = dataset.blocks.read(
            *(dataset.blocks.edges[at] for at in (block.start, block.stop))
        )
        tokens = records[(records >= 0) & (records < len(table.hashes))]
        capacity = len(records) + int((table.starts[tokens + 1] - table.starts[tokens]).sum())
        space = Scratch(
            vectors, np.empty(len(self.parameters.outputs)), np.empty(capacity, np.int32)
        )
        rate = (block.first_rate + block.last_rate) / 2
        is_holding = block.epoch < int(_HELD_OUT_EPOCHS * self.schedule.epochs)
        return train_records(
            self.parameters, table, records, rate, self.held_out, is_holding, space
        )

    def _new_worker(self, threads: int) -> BlockTrainer:
        return functools.partial(self._train_block, aligned_zeros(2, self.parameters.width))

    def _workers(self) -> int:
        return 1 if self.settings.repeatable else super()._workers()

    def parts(self, prefix: str) -> ClassifierParts:
        """Return the trained model, with probabilities that suit the held-out texts."""
        dataset, model, words = self.dataset, self.parameters, len(self.dataset.words)
        parts = ClassifierParts(
            dataset.labels.names,
            dataset.labels.counts,
            prefix,
            self.settings.loss,
            self.settings.word_ngrams,
            dataset.scheme,
            model.inputs[:words, : model.size],
            model.inputs[words:-1, : model.size],
            dataset.buckets,
            model.outputs[:, : model.size].copy(),
            np.array([model.shift, 1]),
            dataset.squares,
            dataset.examples,
            dataset.mean_scale,
        )
        calibrate(parts, self.held_out.scores, self.held_out.targets)
        return parts
