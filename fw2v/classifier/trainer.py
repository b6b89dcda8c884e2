"""Fitting a classifier to spooled examples."""

import functools
import math
from typing import Any

import numpy as np

from fw2v.classifier.calibration import calibrate
from fw2v.classifier.dataset import Dataset
from fw2v.classifier.rare_words import Learned, hashing_rare_words
from fw2v.classifier.records import HASHES
from fw2v.classifier.update import CalibrationSet, Parameters, UpdateBuffers, train_records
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

_SOFTMAX_MARGIN = 4.0
_ONE_VS_ALL_MARGIN = 2.0
_OUTPUT_RATE = 0.08  # The outputs learn at this multiple of -alpha.
_INIT_LENGTH = 8.0  # The vectors of -init get this length, as at length 1 they would hardly count.
_MEMORY_FACTOR = 1.3  # The input matrix is joined, at the end, by a copy of the words' rows.

# Some texts are held out for the first epochs, to fit the sharpness of the probabilities.
_HELD_OUT_SHARE = 0.08  # of the texts
_HELD_OUT_EPOCH_SHARE = 0.6
_FEWEST_HELD_OUT = 20
_MOST_HELD_OUT = 2000
# With many labels, fewer texts are held out, to keep to so many scores. That lowers the most texts
# no further than to the second figure.
_HELD_OUT_SCORES = 800_000
_MOST_HELD_OUT_FLOOR = 200
_SLOTS_PER_HELD_OUT = 4  # A text finds its slot by its hash, and is lost if another has taken it.


def _empty_calibration_set(dataset: Dataset) -> CalibrationSet:
    """Hold out the texts with the lowest hashes, so that all copies of a text go together."""
    label_count = len(dataset.labels.names)
    hashes = dataset.lowest_hashes
    most = np.clip(_HELD_OUT_SCORES // label_count, _MOST_HELD_OUT_FLOOR, _MOST_HELD_OUT)
    count = min(np.count_nonzero(hashes < _HELD_OUT_SHARE * HASHES), most)
    if count < _FEWEST_HELD_OUT:
        count = 0  # These are too few texts to calibrate on.
    shape = (_SLOTS_PER_HELD_OUT * count, label_count)
    return CalibrationSet(
        limit=int(hashes[count - 1]) + 1 if count else 0,
        scores=np.zeros(shape, np.float32),
        targets=np.zeros(shape, np.float32),
    )


def _start_from(init: Pretrained, dataset: Dataset, word_rows: Floats, outputs: Floats) -> None:
    """Set the `word_rows` that `init` has vectors for, and choose `outputs` that suit them."""
    is_known = init.copy_known(dataset.words, word_rows)
    seen_count = np.count_nonzero(dataset.counts[is_known])
    if seen_count <= 1:  # A single word may be only SENTENCE_END.
        raise Fw2vError("-init has no word of the texts. Check it, and -lowercase.")
    log.info(f"-init has vectors for {seen_count:,} of the texts' words.")
    vectors = word_rows[is_known]
    # Huge numbers would overflow in the sums below. A power of two scales them without rounding.
    _, exponent = np.frexp(max(vectors.max(), -vectors.min()))
    np.ldexp(vectors, -exponent, out=vectors)
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)
    label_count, size = outputs.shape
    if 2 * label_count <= size:
        # Where the vectors vary least, the outputs give them hardly any score to unlearn.
        _, eigenvectors = np.linalg.eigh(vectors.T @ vectors)
        outputs[:] = eigenvectors.T[:label_count]
    weights = np.sqrt(dataset.squares[: len(is_known)][is_known, np.newaxis])
    word_rows[is_known] = _INIT_LENGTH * weights * vectors


def _initial_parameters(
    dataset: Dataset, settings: SupervisedSettings, init: Pretrained | None
) -> Parameters:
    size = settings.size
    row_count = len(dataset.squares)
    label_count = len(dataset.labels.names)
    check_memory(row_count, size, matrices=_MEMORY_FACTOR)
    # An input row ends with its squared weight, and with AdaGrad's sum of squared gradients.
    inputs = aligned_zeros(row_count, size + 2)
    inputs[:, size] = dataset.squares
    inputs[:, size + 1] = 1

    outputs = aligned_zeros(label_count, size + 2)
    # With a dimension for each label, the model is a plain linear one, whose loss is convex.
    is_linear = size >= label_count and not init
    if is_linear:
        outputs[:, :label_count] = np.eye(label_count)
    else:
        # This bound gives a row an expected squared length of 1.
        bound = math.sqrt(3 / size)
        fill_uniform(outputs, size, bound, key=random_key(settings.seed, "start"))
    if init:
        word_rows = inputs[: len(dataset.words), :size]
        _start_from(init, dataset, word_rows=word_rows, outputs=outputs[:, :size])

    is_softmax = settings.loss == SOFTMAX
    if is_softmax:
        margin = _SOFTMAX_MARGIN
        shift = 0.0
    else:
        margin = _ONE_VS_ALL_MARGIN
        # The shift is the log odds against an average label, so that a score of 0 gives its prior.
        shift = math.log(max(label_count / dataset.labels_per_text - 1, 1))
    return Parameters(
        inputs=inputs,
        outputs=outputs,
        output_squares=np.ones((label_count, 1), np.float32),
        size=size,
        width=padded_width(size + 2),
        is_softmax=is_softmax,
        margin=margin,
        shift=shift,
        output_rate=0.0 if is_linear else _OUTPUT_RATE,
    )


class ClassifierTrainer(Trainer):
    """Trains a classifier on the labelled lines of a spool. `init` may give it word vectors."""

    settings: SupervisedSettings
    starts_trained = True  # The margin keeps the loss high for a while, even in a sound run.

    def __init__(
        self,
        spool: Spool,
        vocabulary: Vocabulary,
        settings: SupervisedSettings,
        init: Pretrained | None = None,
    ) -> None:
        self.settings = settings
        dataset = Dataset(spool, vocabulary, settings, inherited=init.words if init else ())
        self.dataset = dataset
        label_count = len(dataset.labels.names)
        log.info(
            f"Read {dataset.examples:,} examples of {label_count:,} labels; the model has "
            f"{len(dataset.words):,} words and {np.count_nonzero(dataset.is_used):,} n-grams."
        )
        self.parameters = _initial_parameters(dataset, settings, init)
        self.held_out = _empty_calibration_set(dataset)
        # The dataset has cut its own blocks, so the schedule counts in those and not in ids.
        schedule = Schedule(
            length=len(dataset.blocks.edges) - 1,
            block_length=1,
            epochs=settings.iter,
            alpha=settings.alpha,
            seed=settings.seed,
        )
        loss_per_label = math.log(label_count) + self.parameters.margin + 1
        super().__init__(spool, schedule, untrained_loss=dataset.labels_per_text * loss_per_label)

    def __exit__(self, *_: object) -> None:
        self.dataset.blocks.close()

    @property
    def matrices(self) -> dict[str, Floats]:
        """The arrays that training changes, by their names in a checkpoint."""
        model = self.parameters
        return {
            "inputs": model.inputs[:, : model.size + 2],
            "outputs": model.outputs[:, : model.size],
            "output_squares": model.output_squares,
            "held_out_scores": self.held_out.scores,
            "held_out_targets": self.held_out.targets,
        }

    def progress(self) -> dict[str, Any]:
        return super().progress() | {"has_shuffled_rows": True}

    def restore(self, progress: dict[str, Any]) -> None:
        super().restore(progress)
        if not progress.get("has_shuffled_rows"):  # The checkpoint is of format version 1.
            ranks = self.dataset.ranks
            self.parameters.inputs[: len(ranks)] = self.parameters.inputs[ranks]

    def _train_block(self, vectors: Floats, block: Block) -> tuple[float, int]:
        blocks = self.dataset.blocks
        table = self.dataset.table
        records = blocks.read(blocks.edges[block.start], blocks.edges[block.stop])
        # No text has more features than the whole block has.
        tokens = records[(records >= 0) & (records < len(table.hashes))]
        rows_of_tokens = int((table.starts[tokens + 1] - table.starts[tokens]).sum())
        space = UpdateBuffers(
            vectors=vectors,
            errors=np.empty(len(self.parameters.outputs)),
            rows=np.empty(len(records) + rows_of_tokens, np.int32),
        )
        return train_records(
            model=self.parameters,
            table=table,
            records=records,
            rate=(block.first_rate + block.last_rate) / 2,
            held_out=self.held_out,
            is_holding=block.epoch < int(_HELD_OUT_EPOCH_SHARE * self.schedule.epochs),
            space=space,
        )

    def _new_worker(self, threads: int) -> BlockTrainer:
        hidden_and_gradient = aligned_zeros(2, self.parameters.width)
        return functools.partial(self._train_block, hidden_and_gradient)

    def _workers(self) -> int:
        return 1 if self.settings.repeatable else super()._workers()

    def learned(self, prefix: str) -> Learned:
        """Return the trained model, with probabilities that suit the held-out texts.

        This rearranges the input matrix, so it is the trainer's last step.

        :param prefix: What marked the labels in the training texts.
        """
        dataset = self.dataset
        model = self.parameters
        word_count = len(dataset.words)
        parts = ClassifierParts(
            labels=dataset.labels.names,
            label_counts=dataset.labels.counts,
            prefix=prefix,
            loss=self.settings.loss,
            word_ngrams=self.settings.word_ngrams,
            scheme=dataset.scheme,
            word_rows=model.inputs[:word_count, : model.size],
            ngram_rows=model.inputs[word_count : dataset.unknown, : model.size],
            buckets=dataset.buckets,
            outputs=model.outputs[:, : model.size].copy(),
            link=np.array([model.shift, 1]),
            squares=dataset.squares,
            examples=dataset.examples,
            mean_scale=dataset.mean_scale,
        )
        calibrate(parts, scores=self.held_out.scores, targets=self.held_out.targets)
        return hashing_rare_words(
            Learned(dataset.words, dataset.counts, parts),
            is_rare=dataset.is_rare,
            is_used=dataset.is_used,
            room=model.inputs[:, : model.size],
        )
