"""Turning settings and word counts into the arrays that the kernels train."""

import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fw2v.compute.memory import aligned_zeros, check_memory, padded_width
from fw2v.compute.random import CERTAIN, fill_uniform, random_key
from fw2v.errors import Fw2vError
from fw2v.settings.models import MAX_SOFTMAX_WORDS, TrainSettings
from fw2v.sgd.architectures import Architecture
from fw2v.sgd.hot_rows import Rows
from fw2v.sgd.huffman import Paths, huffman_paths
from fw2v.sgd.noise import noise_table
from fw2v.sgd.softmax import Softmax
from fw2v.sgd.targets import LogisticLoss, Noise
from fw2v.sgd.update import MAX_BATCH, MAX_GROUP, TILE, Batch
from fw2v.sgd.windows import keep_thresholds
from fw2v.subwords.scheme import Scheme
from fw2v.types import Floats, Ids, Longs
from fw2v.weights import distance_weights
from fw2v.word2vec.composition import Composition

log = logging.getLogger(__name__)

_SMALLEST_WEIGHT = 1e-12  # anything less changes no vector, and soon slows the CPU as a denormal
_UNBATCHED_COST = 4  # a lone prediction against one of a batch
# Among fewer words, the same rows meet so often that what batches share shows as noise.
_MANY_WORDS = 10_000
# As in C. No noise pushes back in a tree, so a run of one token would lengthen its path for ever.
_SURE_TURN = np.float32(math.exp(-6))
_USUAL_LENGTHS = 1.0, 4.0  # of trained vectors, for which the usual rates were chosen

# A band's noise is coarser, and skip-gram needs small steps and several epochs to average it out.
_MOST_RATE_OF_BANDS = 0.15  # the rate times the window, of at least 5
_FEWEST_EPOCHS_OF_BANDS = 5


class _Batching(NamedTuple):
    limit: int
    max_batch_rate: float
    max_summed_rate: float | None
    share_draws: bool  # of noise, between batches


def _batching(words: int, settings: TrainSettings) -> _Batching:
    if not settings.share_negatives:
        return _Batching(1, math.inf, None, False)
    if words < _MANY_WORDS:
        return _Batching(MAX_BATCH, 0.25, 0.0, False)
    if settings.maxn and not settings.cbow:
        # Turns draw a window's words together, and shared n-grams multiply that until it diverges.
        return _Batching(MAX_BATCH, 0.5, None, True)
    # At low rates a summed step gets more analogies right than steps in turn, but not in the tree.
    summed = 0.0 if settings.hs else 0.5
    ever_more = not settings.cbow and 2 * settings.window * settings.alpha > summed
    return _Batching(MAX_BATCH, 1.0, summed if ever_more else None, True)


def _band(settings: TrainSettings, batching: _Batching, rate: float) -> int:
    small_steps = rate * max(settings.window, 5) <= _MOST_RATE_OF_BANDS
    gentle = settings.cbow or (small_steps and settings.iter >= _FEWEST_EPOCHS_OF_BANDS)
    return (
        MAX_GROUP if gentle and batching.share_draws and not (settings.hs or settings.maxn) else 1
    )


def _draws(settings: TrainSettings, group: int) -> int:
    """A band's noise fills its tiles. Skip-gram can spare a draw, rather than begin another."""
    if group == 1:
        return settings.negative
    wanted = group + settings.negative - (not settings.cbow)
    return -(-wanted // TILE) * TILE - group


def _architecture(inputs: Floats, settings: TrainSettings, batching: _Batching) -> Architecture:
    weights = distance_weights(settings, _SMALLEST_WEIGHT).astype(np.float32)
    both = settings.fuzzy_update == "both"
    if both and settings.cbow:
        log.warning("-fuzzy-update both changes nothing in CBOW, whose mean is already weighted.")
    ones = np.ones_like(weights)
    given = weights if both or settings.cbow else ones
    by_distance = np.column_stack([ones, given, weights])
    by_distance[0] = 0
    return Architecture(Rows.of(inputs), settings.cbow, by_distance, np.float32(1), *batching[:3])


def _decisions(
    padded: dict[str, Floats], counts: Longs, settings: TrainSettings, rate: float
) -> LogisticLoss:
    table, unused = noise_table(counts, settings.ns_exponent), aligned_zeros(1, 1)
    batching = _batching(int(np.count_nonzero(counts)), settings)
    group, negatives = _band(settings, batching, rate), settings.negative
    return LogisticLoss(
        Rows.of(padded.get("outputs", unused)),
        Noise.shared(table, negatives, _draws(settings, group), 1 + 2 * settings.window // group)
        if batching.share_draws
        else Noise.fresh(table, negatives),
        Rows.of(padded.get("tree", unused)[: np.count_nonzero(counts) - 1]),
        huffman_paths(counts) if settings.hs else Paths.none(len(counts)),
        group,
    )


def fill_start(inputs: Floats, settings: TrainSettings) -> None:
    key = random_key(settings.seed, "start")
    fill_uniform(inputs, settings.size, 1 / settings.size, key, settings.threads)


class Word2vecParameters:
    """An architecture and a loss, over matrices that all threads share."""

    def __init__(self, counts: Longs, settings: TrainSettings, spelt: Sequence[str] = ()) -> None:
        """Only subwords need the words `spelt` out. "inputs" are then the words' own rows."""
        self._settings, self._counts, self.size = settings, counts, settings.size
        self.window = settings.window
        words, size = int(np.count_nonzero(counts)), settings.size
        if settings.softmax and words > MAX_SOFTMAX_WORDS:
            raise Fw2vError(
                f"The full softmax takes at most {MAX_SOFTMAX_WORDS:,} words, and the vocabulary "
                f"has {words:,}. Add -max-vocab 10000, say."
            )
        names = ["inputs"] + ["outputs"] * settings.has_outputs + ["tree"] * settings.hs
        self.composition = (
            Composition(spelt, Scheme.of(settings), settings.text_rules) if settings.maxn else None
        )
        self.rows = len(counts) * len(names)  # of all matrices
        self.rows += len(self.composition.buckets) if self.composition else 0
        copies = bool(self.composition) + settings.center  # of the vectors, at the end
        check_memory(len(counts), size, self.rows / len(counts) + copies)
        self.padded = {name: aligned_zeros(len(counts), size) for name in names}
        fill_start(self.padded["inputs"], settings)
        if self.composition:
            self.padded["ngrams"] = self.composition.allocate(self.padded["inputs"], size)
            if settings.hash == "floret":
                fill_start(self.padded["ngrams"], settings)
        batching = _batching(words, settings)
        self.architecture = _architecture(self.padded["inputs"], settings, batching)
        self.keep = keep_thresholds(counts, settings.sample)
        self.kept = counts * (self.keep / CERTAIN)  # tokens of each word, in one epoch
        self.loss: Softmax | LogisticLoss
        if settings.softmax:
            self.loss = Softmax.build(self.padded["outputs"], counts)
            self._targets, self.untrained_loss = words, math.log(words)
        else:
            self.loss = _decisions(self.padded, counts, settings, settings.alpha)
            self._targets = self.loss.paths.depth + settings.negative + (settings.negative > 0)
            self.untrained_loss = self._targets * math.log(2)

    @property
    def matrices(self) -> dict[str, Floats]:
        """Views without the padding."""
        return {name: matrix[:, : self.size] for name, matrix in self.padded.items()}

    def new_batch(self) -> Batch:
        least_odds = _SURE_TURN if self._settings.hs else None
        return Batch.allocate(
            padded_width(self.size), self.window, least_odds, self._settings.negative > 0
        )

    def suit_batches_to(self, rate: float) -> None:
        """For a run that starts at another rate than `-alpha`."""
        self.loss = _decisions(self.padded, self._counts, self._settings, rate)

    def suit_rates_to(self, inherited: int) -> None:
        """Train as if the first `inherited` input vectors had been scaled to a usual length.

        Dividing x by s and multiplying o by s changes no score. The steps of that model are those
        of this one, with x's times s² and o's over s².
        """
        rows, uses = self.padded["inputs"][:inherited], self.kept[:inherited]
        squares = np.einsum("ij,ij->i", rows, rows, dtype=np.float64) @ uses
        if squares:
            length = math.sqrt(squares / uses.sum())
            scale = length / np.clip(length, *_USUAL_LENGTHS)
            self.padded["inputs"][inherited:] *= scale
            # CBOW's mean has the targets' step to itself.
            factors = (1, 1, scale**4) if self._settings.cbow else (1, scale**-2, scale**2)
            self.architecture = self.architecture._replace(
                weights=self.architecture.weights * np.array(factors, np.float32),
                mean_weight=np.float32(scale**-2),
            )

    def work_per_token(self, longest_line: int) -> int:
        """A bound, in columns of dot products. It sets the blocks, and so what a seed gives."""
        settings = self._settings
        contexts, targets = min(2 * settings.window, longest_line), self._targets + TILE - 1
        if settings.cbow:
            rows = contexts + _UNBATCHED_COST * targets
        else:
            rows = contexts * targets * (1 if settings.share_negatives else _UNBATCHED_COST)
        rows += round(self.composition.mean_rows * _UNBATCHED_COST) if self.composition else 0
        return rows * max(settings.size, 64)

    def rows_by_use(self, name: str) -> Ids:
        """The rows of a matrix that training can change, the busiest first."""
        if name == "tree":
            return np.arange(np.count_nonzero(self._counts) - 1, dtype=np.int32)[::-1]
        if self.composition and name == "ngrams":
            return np.argsort(-self.composition.uses(self.kept), kind="stable").astype(np.int32)
        return np.argsort(-self._counts, kind="stable").astype(np.int32)
