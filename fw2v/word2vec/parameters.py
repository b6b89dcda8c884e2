"""Turning settings and word counts into the arrays that the kernels train."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fw2v.compute.memory import aligned_zeros, check_memory, padded_width
from fw2v.compute.random import CERTAIN, fill_uniform, random_key
from fw2v.errors import Fw2vError
from fw2v.formats.items import Catalog
from fw2v.progress import log
from fw2v.settings.models import MAX_SOFTMAX_WORDS, TrainSettings
from fw2v.sgd.architectures import Architecture
from fw2v.sgd.hot_rows import ThreadRows
from fw2v.sgd.huffman import Paths, huffman_paths
from fw2v.sgd.noise import noise_table
from fw2v.sgd.softmax import Softmax
from fw2v.sgd.targets import LogisticLoss, Noise
from fw2v.sgd.update import TILE, Batch
from fw2v.sgd.windows import keep_thresholds
from fw2v.subwords.scheme import Scheme
from fw2v.types import Doubles, Floats, Ids, Longs
from fw2v.weights import distance_weights, mean_prior
from fw2v.word2vec.composition import Composition, NgramComposition
from fw2v.word2vec.plan import MAX_ROUND, UpdatePlan, choose_plan
from fw2v.word2vec.row_rates import feature_multipliers, row_multipliers

_SMALLEST_WEIGHT = 1e-12  # anything less changes no vector, and soon slows the CPU as a denormal
_EPSILON = 1e-30
_UNBATCHED_COST = 4  # of a lone prediction, relative to one of a batch
# As in C. No noise pushes back in a tree, so a run of one token would lengthen its path for ever.
_MIN_TREE_ODDS = np.float32(math.exp(-6))
_USUAL_LENGTHS = 1.0, 4.0  # of trained vectors, for which the usual rates were chosen


def _architecture(inputs: Floats, settings: TrainSettings, plan: UpdatePlan) -> Architecture:
    fuzzy_weights = distance_weights(settings, _SMALLEST_WEIGHT).astype(np.float32)
    both = settings.fuzzy_update == "both"
    if both and settings.cbow:
        log.warning("-fuzzy-update both changes nothing in CBOW, whose mean is already weighted.")
    ones = np.ones_like(fuzzy_weights)
    output_weights = fuzzy_weights if both or settings.cbow else ones
    by_distance = np.column_stack([ones, output_weights, fuzzy_weights])
    by_distance[0] = 0
    limits = plan.batch_limit, plan.max_batch_rate or math.inf, plan.max_summed_rate
    prior, weight = np.float32(mean_prior(settings.lines) or _EPSILON), np.float32(1)
    return Architecture(ThreadRows.of(inputs), settings.cbow, by_distance, prior, weight, *limits)


def _logistic_loss(
    padded: dict[str, Floats],
    counts: Longs,
    totals: Longs,
    settings: TrainSettings,
    plan: UpdatePlan,
    multipliers: Doubles,
    tree: Paths | None,
) -> LogisticLoss:
    table, unused = noise_table(totals, settings.ns_exponent), aligned_zeros(1, 1)
    batches_apart = 1 + 2 * settings.window // plan.group_size
    return LogisticLoss(
        ThreadRows.of(padded.get("outputs", unused)),
        Noise.shared(table, settings.negative, plan.negatives_drawn, batches_apart)
        if plan.shares_noise
        else Noise.fresh(table, settings.negative),
        ThreadRows.of(padded.get("tree", unused)[: np.count_nonzero(counts) - 1]),
        (tree or huffman_paths(counts)) if settings.hs else Paths.none(len(counts)),
        plan.group_size,
        multipliers.astype(np.float32),
        np.float32(settings.score_shift),
    )


def init_uniform(inputs: Floats, settings: TrainSettings) -> None:
    key = random_key(settings.seed, "start")
    fill_uniform(inputs, settings.size, 1 / settings.size, key, settings.threads)


class Word2vecParameters:
    """The matrices that all threads share, with the architecture and the loss that train them."""

    def __init__(
        self,
        counts: Longs,
        settings: TrainSettings,
        spellings: Sequence[str] = (),
        rate: float | None = None,
        stored_plan: Mapping[str, Any] | None = None,
        totals: Longs | None = None,
        catalog: Catalog | None = None,
        tree: Paths | None = None,
    ) -> None:
        """Allocate the model for a run that starts at `rate`, or else at `-alpha`.

        Only subwords and the features of a `catalog` need the words' `spellings`. The matrix
        "inputs" then has their own rows. Noise, subsampling and rates follow `totals`, the counts
        of all that the model has seen. The `tree` is the Huffman tree of `counts`, unless given.
        """
        totals = counts if totals is None else totals
        self._settings, self._counts, self.size = settings, counts, settings.size
        self.window = settings.window
        words, size = int(np.count_nonzero(counts)), settings.size
        if settings.softmax and words > MAX_SOFTMAX_WORDS:
            raise Fw2vError(
                f"The full softmax takes at most {MAX_SOFTMAX_WORDS:,} words, and the vocabulary "
                f"has {words:,}. Add -max-vocab 10000, say."
            )
        names = ["inputs"] + ["outputs"] * settings.has_outputs + ["tree"] * settings.hs
        self.composition: Composition | None = None
        if settings.maxn:
            self.composition = NgramComposition(spellings, Scheme.of(settings), settings.text_rules)
        elif catalog and catalog.features:
            table = catalog.rows, catalog.starts, len(catalog.features)
            self.composition = Composition(spellings, *table)
        self.rows = len(counts) * len(names)  # of all matrices
        self.rows += self.composition.shared if self.composition else 0
        copies = bool(self.composition) + settings.center  # of the vectors, at the end
        check_memory(len(counts), size, self.rows / len(counts) + copies)
        self.padded = {name: aligned_zeros(len(counts), size) for name in names}
        init_uniform(self.padded["inputs"], settings)
        if self.composition:
            trained = len(counts) if settings.maxn else int(np.count_nonzero(totals))
            shared = self.composition.allocate(self.padded["inputs"], size, trained)
            self.padded[self.composition.name] = shared
            if settings.maxn and settings.hash == "floret":
                init_uniform(self.padded["ngrams"], settings)
        self.keep_thresholds = keep_thresholds(totals, settings.sample)
        self.subsampled_counts = counts * (self.keep_thresholds / CERTAIN)  # in one epoch
        kept = totals * (self.keep_thresholds / CERTAIN)
        longest_round = self.composition.parts.segment_length if self.composition else MAX_ROUND
        self.plan = choose_plan(settings, kept, rate or settings.alpha, longest_round, stored_plan)
        self.architecture = _architecture(self.padded["inputs"], settings, self.plan)
        self.input_multipliers, of_outputs = row_multipliers(kept, settings, self.plan.rate)
        self.feature_multipliers = np.empty(0, np.float32)
        if self.composition and not settings.maxn:
            self.feature_multipliers = feature_multipliers(self.composition.uses(kept > 0))
        self.loss: Softmax | LogisticLoss
        if settings.softmax:
            self.loss = Softmax.build(self.padded["outputs"], counts)
            self._targets, self.untrained_loss = words, math.log(words)
        else:
            self.loss = _logistic_loss(
                self.padded, counts, totals, settings, self.plan, of_outputs, tree
            )
            self._targets = self.loss.paths.depth + settings.negative + (settings.negative > 0)
            # A shift alone costs each positive pair about as much, until the rows have grown.
            self.untrained_loss = self._targets * math.log(2) + settings.score_shift

    @property
    def matrices(self) -> dict[str, Floats]:
        """The matrices by name, as views without their padding."""
        return {name: matrix[:, : self.size] for name, matrix in self.padded.items()}

    def scale_output_rates(self, multipliers: Doubles) -> None:
        """Multiply the learning rate of each word's output row, unless the loss is the softmax."""
        if isinstance(self.loss, LogisticLoss):
            own = self.loss.multipliers if len(self.loss.multipliers) else 1
            self.loss = self.loss._replace(multipliers=(own * multipliers).astype(np.float32))

    def new_batch(self) -> Batch:
        min_odds, has_noise = (
            _MIN_TREE_ODDS if self._settings.hs else None,
            self._settings.negative > 0,
        )
        return Batch.allocate(padded_width(self.size), self.window, min_odds, has_noise)

    def rescale_for_pretrained(self, inherited: int) -> None:
        """Train as if the first `inherited` input vectors had been scaled to a usual length.

        Dividing x by s and multiplying o by s changes no score. The steps of that model are those
        of this one, with x's times s² and o's over s².
        """
        rows, uses = self.padded["inputs"][:inherited], self.subsampled_counts[:inherited]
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
        """Return a bound in multiply-adds. It sets the blocks' length, and so what a seed gives."""
        settings = self._settings
        contexts, targets = min(2 * settings.window, longest_line), self._targets + TILE - 1
        if settings.cbow:
            rows = contexts + _UNBATCHED_COST * targets
        else:
            rows = contexts * targets * (1 if settings.share_negatives else _UNBATCHED_COST)
        rows += round(self.composition.mean_rows * _UNBATCHED_COST) if self.composition else 0
        return rows * max(settings.size, 64)

    def rows_by_use(self, name: str) -> Ids:
        """Return the rows of a matrix that training can change, the busiest first."""
        if name == "tree":
            return np.arange(np.count_nonzero(self._counts) - 1, dtype=np.int32)[::-1]
        uses: Longs | Doubles = self._counts
        if self.composition and name == self.composition.name:
            uses = self.composition.uses(self.subsampled_counts)
        return np.argsort(-uses, kind="stable").astype(np.int32)
