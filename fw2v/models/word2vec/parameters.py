"""Turning settings and word counts into the arrays that the kernels train."""

import functools
import logging
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fw2v.compute.memory import aligned_zeros, check_room, padded_width
from fw2v.compute.random import fill_uniform, random_key
from fw2v.errors import Fw2vError
from fw2v.kernels import train_decisions, train_softmax
from fw2v.models.weights import distance_weights
from fw2v.settings.models import MAX_SOFTMAX_WORDS, TrainSettings
from fw2v.sgd.architectures import Architecture
from fw2v.sgd.hot_rows import Rows, merge_interval
from fw2v.sgd.huffman import Paths, huffman_paths
from fw2v.sgd.noise import noise_table
from fw2v.sgd.softmax import Odds, Softmax
from fw2v.sgd.targets import Decisions, Noise, Targets
from fw2v.sgd.update import MAX_BATCH, TILE, Batch
from fw2v.types import Floats, Longs

log = logging.getLogger(__name__)

_SMALLEST_WEIGHT = 1e-12  # anything less changes no vector, and soon slows the CPU as a denormal
_UNBATCHED_COST = 4  # a lone prediction against one of a batch

# Takes the number of inherited rows and their share of the rate, then
# a kernel's arguments from its windows on.
Worker = Callable[..., tuple[float, int]]


def _architecture(inputs: Floats, settings: TrainSettings) -> Architecture:
    weights = distance_weights(settings, _SMALLEST_WEIGHT).astype(np.float32)
    both = settings.fuzzy_update == "both"
    if both and settings.cbow:
        log.warning("-fuzzy-update both changes nothing in CBOW, whose mean is already weighted.")
    ones = np.ones_like(weights)
    own, of_pair = (ones, weights) if both and not settings.cbow else (weights, ones)
    batch_limit = MAX_BATCH if settings.share_negatives else 1
    return Architecture(Rows.of(inputs), settings.cbow, own, of_pair, batch_limit)


def _decisions(padded: dict[str, Floats], counts: Longs, settings: TrainSettings) -> Decisions:
    table, unused = noise_table(counts, settings.ns_exponent), aligned_zeros(1, 1)
    return Decisions(
        Rows.of(padded.get("outputs", unused)),
        Noise.shared(table, settings.negative, settings.window)
        if settings.share_negatives
        else Noise.fresh(table, settings.negative),
        Rows.of(padded.get("tree", unused)[: np.count_nonzero(counts) - 1]),
        huffman_paths(counts) if settings.hs else Paths.none(len(counts)),
    )


class Model:
    """An architecture and a loss, over matrices that all threads share."""

    def __init__(self, counts: Longs, settings: TrainSettings) -> None:
        self._settings, words, size = settings, int(np.count_nonzero(counts)), settings.size
        if settings.softmax and words > MAX_SOFTMAX_WORDS:
            raise Fw2vError(
                f"The full softmax takes at most {MAX_SOFTMAX_WORDS:,} words, and the vocabulary "
                f"has {words:,}. Add -max-vocab 10000, say."
            )
        names = ["inputs"] + ["outputs"] * settings.has_outputs + ["tree"] * settings.hs
        check_room(len(counts), size, len(names))
        self.padded = {name: aligned_zeros(len(counts), size) for name in names}
        key = random_key(settings.seed, "start")
        fill_uniform(self.padded["inputs"], size, 0.5 / size, key, settings.threads)
        self.architecture = _architecture(self.padded["inputs"], settings)
        self.loss: Softmax | Decisions
        if settings.softmax:
            self.loss = Softmax.build(self.padded["outputs"], counts)
            self._targets, self.untrained_loss = words, math.log(words)
        else:
            self.loss = _decisions(self.padded, counts, settings)
            self._targets = self.loss.most_targets
            self.untrained_loss = self._targets * math.log(2)

    @property
    def matrices(self) -> dict[str, Floats]:
        """Views without the padding."""
        return {name: matrix[:, : self._settings.size] for name, matrix in self.padded.items()}

    def work_per_token(self, longest_line: int) -> int:
        """A bound, in columns of dot products. It sets the blocks, and so what a seed gives."""
        settings = self._settings
        contexts, targets = min(2 * settings.window, longest_line), self._targets + TILE - 1
        if settings.cbow:
            rows = contexts + _UNBATCHED_COST * targets
        else:
            rows = contexts * targets * (1 if settings.share_negatives else _UNBATCHED_COST)
        return rows * max(settings.size, 64)

    def new_worker(self, threads: int = 1, block_length: int = 0) -> Worker:
        """The kernel, with working space for one of `threads` threads."""
        batch = Batch.allocate(padded_width(self._settings.size))
        architecture, loss = self.architecture, self.loss
        if isinstance(loss, Softmax):
            space = Odds.allocate(loss, batch.width)
            return functools.partial(_train, train_softmax, architecture, (loss, batch, space))
        inputs = architecture.inputs.for_thread(threads, block_length)
        loss = loss._replace(
            outputs=loss.outputs.for_thread(threads, block_length),
            tree=loss.tree.for_thread(threads, block_length, busiest_last=True),
        )
        parts = loss, batch, Targets.allocate(loss), merge_interval(threads)
        return functools.partial(
            _train, train_decisions, architecture._replace(inputs=inputs), parts
        )


def _train(
    kernel: Worker,
    architecture: Architecture,
    parts: tuple[Any, ...],
    inherited: int,
    share: float,
    *block: Any,
) -> tuple[float, int]:
    architecture = architecture._replace(inherited=inherited, inherited_rate=float(share))
    return kernel(architecture, *parts, *block)
