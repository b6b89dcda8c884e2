"""Fitting the word2vec model to a spooled corpus."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from fw2v.compute.random import CERTAIN, random_key
from fw2v.corpus.shuffling import with_shuffled_lines
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.dispatcher import BlockTrainer
from fw2v.engine.in_order import InOrder
from fw2v.engine.schedule import Block, Schedule
from fw2v.engine.trainer import Trainer
from fw2v.errors import SettingError
from fw2v.formats.model import centred
from fw2v.items.unseen_items import fill_unseen_outputs
from fw2v.kernels import Segment
from fw2v.progress import log
from fw2v.settings.models import BASKETS, SESSIONS, TrainSettings
from fw2v.sgd.hot_rows import SHARDS
from fw2v.sgd.windows import Windows, draw_windows, shuffle_within_lines
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import Subwords
from fw2v.tokens.spool import Spool
from fw2v.types import Doubles, Floats, Longs
from fw2v.vectors.pretrained import Pretrained
from fw2v.word2vec.composition import NgramComposition
from fw2v.word2vec.deterministic import DeterministicPool
from fw2v.word2vec.deterministic_kernels import Workspace
from fw2v.word2vec.parameters import Word2vecParameters
from fw2v.word2vec.row_rates import update_multipliers
from fw2v.word2vec.worker import RateMultipliers, Word2vecWorker

_LONGEST_BLOCK = 32_768
_BLOCK_WORK = 1_500_000_000  # columns of dot products; a fifth of a second at most
_FEWEST_BLOCKS = 64  # so that a small corpus is still shuffled, and shared among threads
_MARGIN_WINDOWS = 8  # subsampling spreads a window over more of the text
# Subsampling that keeps less than this share does harm, unless all epochs still add up to enough.
_THIN_SHARE, _ENOUGH_TOKENS = 0.15, 2_000_000
# Both sides of a session's window teach which items go together. The last epochs see only the
# earlier side, to learn which comes next.
_SHARE_OF_TWO_SIDED_EPOCHS = 0.7


def _block_length(spool: Spool, parameters: Word2vecParameters) -> int:
    """Return a length that lets a run stop promptly, whatever the machine and the threads."""
    affordable = _BLOCK_WORK // parameters.work_per_token(spool.longest_line)
    return max(1, min(_LONGEST_BLOCK, affordable, max(spool.length // _FEWEST_BLOCKS, 256)))


def _subwords_of(init: Pretrained, settings: TrainSettings) -> Subwords | None:
    if init.subwords and init.subwords.scheme == Scheme.of(settings):
        return init.subwords
    if settings.hash == "floret":
        raise SettingError("With -hash floret, -init must be a model with the same table.")
    if init.subwords:
        log.warning("-init has other n-grams, so only its words' vectors are taken over.")
    return None


class Word2vecTrainer(Trainer):
    """Draws the windows of each block, and hands them to a kernel of `kernels.py`."""

    settings: TrainSettings

    def __init__(
        self,
        spool: Spool,
        vocabulary: Vocabulary,
        settings: TrainSettings,
        init: Pretrained | None = None,
        rate: float | None = None,
        stored_plan: Mapping[str, Any] | None = None,
    ) -> None:
        """Prepare a run that starts at `rate`, or else at `-alpha`."""
        words, counts = vocabulary.words, vocabulary.counts
        totals = vocabulary.totals if init and init.is_whole_model else counts
        self._catalog = vocabulary.items.catalog if vocabulary.items else None
        spool.check_trainable(counts)
        self.settings, self._words, self._totals = settings, words, totals
        self._given_centre = init.centre if init else None
        self._centres: dict[int, Floats] = {}  # the latest, by its step
        self.parameters = Word2vecParameters(
            counts, settings, words, rate, stored_plan, totals, self._catalog, vocabulary.tree
        )
        self.plan = self.parameters.plan
        if settings.shuffle_lines:
            spool = with_shuffled_lines(spool, settings.seed)
        self._frozen = self._multipliers = self._multipliers_for(np.empty(0))
        self._frozen_outputs: Floats | None = None
        if init:
            self._take_over(init, counts, bool(vocabulary.items))
        elif composition := self.parameters.composition:
            composition.start(0)
        self._unseen = np.zeros(len(words), np.bool_)  # the items that only their features describe
        if self._catalog and settings.has_outputs:
            has_features = np.diff(self._catalog.starts) > 0
            self._unseen = has_features & (totals == 0) & ~self.matrices["outputs"].any(axis=1)
        # Output rows that start from zero would drag the given vectors anywhere, so they get an
        # epoch to catch up while those stay fixed.
        warm_up = int(init is not None and (settings.hs or not init.has_outputs))
        length, epochs = _block_length(spool, self.parameters), warm_up + settings.iter
        schedule = Schedule(spool.length, length, epochs, self.plan.rate, settings.seed, warm_up)
        if settings.min_alpha is not None:
            schedule = dataclasses.replace(schedule, floor=settings.min_alpha / settings.alpha)
        super().__init__(spool, schedule, self.parameters.untrained_loss)
        self._is_sharded = self.plan.round_length > 0
        if self._is_sharded:
            self.strategy = self._in_order = InOrder()
        self.starts_trained = init is not None and init.has_outputs
        self._margin = _MARGIN_WINDOWS * settings.window
        self.start_length = 0.0 if init else (3 * settings.size) ** -0.5
        self._warn_if_thinned(float(self.parameters.subsampled_counts.sum() / counts.sum()))

    def _take_over(self, init: Pretrained, counts: Longs, are_items: bool) -> None:
        """Copy the rows of `init`, and hold back their learning rates."""
        settings, inherited = self.settings, len(init.words)
        init.copy_into(self.matrices)
        if init.is_whole_model:
            multipliers = update_multipliers(counts, self._totals, settings.init_rate, are_items)
        else:
            multipliers = np.where(counts[:inherited] > 0, settings.init_rate, 0.0)
            self.parameters.rescale_for_pretrained(inherited)
        if settings.maxn and settings.hash == "floret":  # whose every row some absent word uses
            multipliers[multipliers == 0] = settings.init_rate
        if settings.freeze:
            multipliers[:inherited] = 0
            if not counts[inherited:].any():
                log.warning("The corpus has no new words, so -freeze 1 leaves nothing to learn.")
            if settings.softmax and init.has_outputs:  # it has no rates by row
                self._frozen_outputs = self.matrices["outputs"][:inherited].copy()
        if init.is_whole_model:
            self.parameters.scale_output_rates(multipliers)
        self._frozen = self._multipliers_for(np.zeros(inherited))
        self.set_rate_multipliers(multipliers[:inherited])
        self._start_composition(inherited, _subwords_of(init, settings) if settings.maxn else None)

    def _start_composition(self, exact: int, subwords: Subwords | None) -> None:
        composition = self.parameters.composition
        if subwords and isinstance(composition, NgramComposition):
            composition.copy_from(subwords)
        if composition:
            composition.start(exact)

    def finish(self) -> None:
        if self._frozen_outputs is not None:
            self.matrices["outputs"][: len(self._frozen_outputs)] = self._frozen_outputs
        if self._catalog and self._unseen.any():
            fill_unseen_outputs(self.matrices["outputs"], self._totals, self._catalog, self._unseen)

    def _warn_if_thinned(self, share: float) -> None:
        settings = self.settings
        if share < _THIN_SHARE and share * self.spool.tokens * settings.iter < _ENOUGH_TOKENS:
            self.subsampling_warning = (
                f"-sample {settings.sample:g} keeps only {share:.1%} of the tokens, as every word "
                "of a small vocabulary is a frequent one. Use -sample 0."
            )
            log.warning(self.subsampling_warning)

    def __exit__(self, *_: object) -> None:
        if self.settings.shuffle_lines:
            self.spool.close()

    def progress(self) -> dict[str, Any]:
        return super().progress() | {"update": self.plan.record()}

    @property
    def matrices(self) -> dict[str, Floats]:
        return self.parameters.matrices

    def _multipliers_for(self, words: Doubles) -> RateMultipliers:
        composition, by_count = self.parameters.composition, self.parameters.input_multipliers
        shared = composition.row_multipliers(words) if composition else np.empty(0, np.float32)
        if len(of_features := self.parameters.feature_multipliers):
            shared = of_features * (shared if len(shared) else np.float32(1))
        if len(by_count):
            words = by_count * np.pad(words, (0, len(by_count) - len(words)), constant_values=1)
        return RateMultipliers(words, shared)

    def set_rate_multipliers(self, multipliers: Doubles) -> None:
        """Multiply the learning rates of the first words by `multipliers`; 0 freezes a word."""
        self._multipliers = self._multipliers_for(multipliers)

    def set_row_multipliers(self, of_word_rows: Doubles, by_bucket: Doubles) -> None:
        """Multiply the rates of the word rows and of the n-grams apart. Each array repeats."""
        composition = self.parameters.composition
        assert isinstance(composition, NgramComposition)
        of_ngrams = by_bucket[composition.buckets % len(by_bucket)].astype(np.float32)
        of_words = composition.means(np.resize(of_word_rows, len(self._words)), of_ngrams)
        self._multipliers = self._multipliers_for(of_words)._replace(ngrams=of_ngrams)

    def fill(self, matrices: Mapping[str, Floats], subwords: Subwords | None) -> None:
        """Load the state that `input_vectors`, `extra_matrices` and `subwords` once returned."""
        for name in self.matrices.keys() - {"ngrams"}:
            self.matrices[name][:] = matrices[name]
        self._start_composition(len(matrices["inputs"]), subwords)

    def input_vectors(self) -> Floats:
        composition = self.parameters.composition
        return composition.vectors() if composition else self.matrices["inputs"]

    def _summed(self) -> Floats:
        inputs = self.input_vectors()
        return inputs + self.matrices["outputs"] if self.settings.add_context else inputs

    def mean_vector(self) -> Floats | None:
        """Return the mean that `-center 1` subtracts. Under `-init` it is the earlier model's."""
        if not self.settings.center:
            return None
        if self._given_centre is not None:
            return self._given_centre
        if self.steps_done not in self._centres:
            # Equal weights would give the mean of rare words, and counts that of a few stop words.
            weights = np.sqrt(self._totals, dtype=np.float32)
            mean = np.einsum("i,ij->j", weights / weights.sum(), self._summed())
            self._centres = {self.steps_done: mean}
        return self._centres[self.steps_done]

    def vectors(self) -> Floats:
        return centred(self._words, self._summed(), self.mean_vector())

    def subwords(self) -> Subwords | None:
        composition = self.parameters.composition
        return (
            composition.subwords(self.mean_vector())
            if isinstance(composition, NgramComposition)
            else None
        )

    def tokens_kept(self) -> int:
        """Return how many tokens survive the subsampling of an epoch, on average."""
        keep = self.parameters.keep_thresholds
        return round(float(self.spool.counts(len(keep)) @ (keep / CERTAIN)))

    def extra_matrices(self) -> dict[str, Floats]:
        beside = {name: m for name, m in self.matrices.items() if name not in ("inputs", "ngrams")}
        changed = self.settings.add_context or self.settings.center
        return beside | ({"inputs": self.input_vectors()} if changed else {})

    def _segment(self, windows: Windows, block: Block) -> Segment:
        settings = self.settings
        # The margins give the words at a block's edges their whole windows.
        offset = max(block.start - self._margin, 0)
        ids = self.spool.read(offset, min(block.stop + self._margin, self.spool.length))
        if settings.lines == BASKETS:
            shuffle_within_lines(
                ids, random_key(settings.seed, "baskets", block.epoch, block.start)
            )
        span = block.start - offset, block.stop - offset, offset
        rule = self.parameters.keep_thresholds, settings.window, settings.shrink_window
        key = random_key(settings.seed, "windows", block.epoch)
        start, stop = draw_windows(ids, *span, *rule, key, windows)
        is_late = block.epoch >= int(_SHARE_OF_TWO_SIDED_EPOCHS * self.schedule.epochs)
        if settings.lines == SESSIONS and settings.cbow and is_late:
            windows.lasts[start:stop] = np.arange(start, stop)
        key = random_key(settings.seed, "noise", block.epoch, block.start)
        rates = block.first_rate, block.last_rate
        return Segment(windows, start, stop, *rates, key, self._current_rate)

    def _multipliers_in(self, block: Block) -> RateMultipliers:
        return self._frozen if block.epoch < self.schedule.warm_up else self._multipliers

    def _train_block(
        self, worker: Word2vecWorker, windows: Windows, block: Block
    ) -> tuple[float, int]:
        epochs_done = self.fraction_done * self.schedule.epochs
        return worker.train(self._segment(windows, block), epochs_done, self._multipliers_in(block))

    def _train_in_shards(
        self, workspace: Workspace, windows: Windows, block: Block
    ) -> tuple[float, int]:
        segment = self._segment(windows, block)
        # A thread helps earlier blocks with its own multipliers, which may change by the epoch.
        self._in_order.wait_for(self, block.epoch * self.schedule.blocks)
        return self._pool.train(workspace, block.step, segment, self._multipliers_in(block))

    @property
    def _block_tokens(self) -> int:
        return self.schedule.block_length + 2 * self._margin

    @functools.cached_property
    def _pool(self) -> DeterministicPool:
        rate, abandoned = self.settings.alpha, self._in_order.abandoned
        return DeterministicPool(self.parameters, self._block_tokens, rate, abandoned)

    def _workers(self) -> int:
        if self.settings.repeatable:
            return min(super()._workers(), SHARDS if self._is_sharded else 1)
        return super()._workers()

    def _new_worker(self, threads: int) -> BlockTrainer:
        if self._is_sharded:
            return functools.partial(self._train_in_shards, *self._pool.join(self.steps_done))
        windows = Windows.allocate(self._block_tokens, bool(self.parameters.composition))
        worker = Word2vecWorker(self.parameters, threads, self.schedule.block_length)
        return functools.partial(self._train_block, worker, windows)
