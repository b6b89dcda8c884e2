"""Fitting the word2vec model to a spooled corpus."""

import dataclasses
import functools
import logging
from collections.abc import Mapping, Sequence

import numpy as np

from fw2v.compute.random import CERTAIN, random_key
from fw2v.engine.dispatcher import BlockTrainer
from fw2v.engine.in_order import InOrder
from fw2v.engine.init import Pretrained
from fw2v.engine.schedule import Block, Schedule
from fw2v.engine.trainer import Trainer
from fw2v.errors import SettingError
from fw2v.formats.model import centred
from fw2v.kernels import Segment
from fw2v.settings.models import TrainSettings
from fw2v.sgd.hot_rows import SHARDS
from fw2v.sgd.windows import Windows, draw_windows
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import Subwords
from fw2v.text.shuffling import with_shuffled_lines
from fw2v.text.spool import Spool
from fw2v.types import Doubles, Floats, Longs
from fw2v.word2vec.deterministic import SHORTEST_ROUND, DeterministicPool, round_length
from fw2v.word2vec.deterministic_kernels import Workspace
from fw2v.word2vec.parameters import Word2vecParameters
from fw2v.word2vec.worker import RateMultipliers, Word2vecWorker

log = logging.getLogger(__name__)

_LONGEST_BLOCK = 32_768
_BLOCK_WORK = 1_500_000_000  # columns of dot products; a fifth of a second at most
_FEWEST_BLOCKS = 64  # so that a small corpus is still shuffled, and shared among threads
_MARGIN_WINDOWS = 8  # subsampling stretches a window over more of the text
# Subsampling that keeps less than this share does harm, unless all epochs still add up to enough.
_THIN_SHARE, _ENOUGH_TOKENS = 0.15, 2_000_000


def _block_length(spool: Spool, parameters: Word2vecParameters) -> int:
    """Short enough to stop promptly. It depends on neither the machine nor the threads."""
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
    def __init__(
        self,
        spool: Spool,
        counts: Longs,
        settings: TrainSettings,
        init: Pretrained | None = None,
        words: Sequence[str] = (),
    ) -> None:
        spool.check_trainable(counts)
        self.settings, self._words, self._counts = settings, words, counts
        self._given_centre = init.centre if init else None
        self._centres: dict[int, Floats] = {}  # the latest, by its step
        self.parameters = Word2vecParameters(counts, settings, words)
        if settings.shuffle_lines:
            spool = with_shuffled_lines(spool, settings.seed)
        inherited = len(init.words) if init else 0
        self._fixed = self._shares_of(np.zeros(inherited))
        self.set_rate_multipliers(
            np.full(inherited, 0.0 if settings.freeze else settings.init_rate)
        )
        if init:
            init.hand_over(self.matrices)
            self.parameters.suit_rates_to(inherited)
            if settings.freeze and not counts[inherited:].any():
                log.warning("The corpus has no new words, so -freeze 1 leaves nothing to learn.")
        if composition := self.parameters.composition:
            composition.start(inherited, _subwords_of(init, settings) if init else None)
        # Output rows that start from zero would drag the given vectors anywhere, so they get an
        # epoch to catch up while those stay fixed.
        warm_up = int(init is not None and (settings.hs or not init.has_outputs))
        length, epochs = _block_length(spool, self.parameters), warm_up + settings.iter
        schedule = Schedule(spool.length, length, epochs, settings.alpha, settings.seed, warm_up)
        if settings.min_alpha is not None:
            schedule = dataclasses.replace(schedule, floor=settings.min_alpha / settings.alpha)
        super().__init__(spool, settings, schedule, self.parameters.untrained_loss)
        # Every prediction of the full softmax changes every row.
        divisible = settings.repeatable and not settings.softmax
        self._is_sharded = divisible and round_length(self.parameters) >= SHORTEST_ROUND
        if self._is_sharded:
            self.strategy = self._in_order = InOrder()
        self.starts_trained = init is not None and init.has_outputs
        self._margin = _MARGIN_WINDOWS * settings.window
        self.start_length = 0.0 if init else (3 * settings.size) ** -0.5
        self._warn_if_thinned(float(self.parameters.kept.sum() / counts.sum()))

    def _warn_if_thinned(self, share: float) -> None:
        settings = self.settings
        if share < _THIN_SHARE and share * self.spool.tokens * settings.iter < _ENOUGH_TOKENS:
            self.thinned = (
                f"-sample {settings.sample:g} keeps only {share:.1%} of the tokens, as every word "
                "of a small vocabulary is a frequent one. Use -sample 0, or leave -sample to "
                "-preset auto."
            )
            log.warning(self.thinned)

    def __exit__(self, *_: object) -> None:
        if self.settings.shuffle_lines:
            self.spool.close()

    @property
    def matrices(self) -> dict[str, Floats]:
        return self.parameters.matrices

    def _shares_of(self, words: Doubles) -> RateMultipliers:
        composition = self.parameters.composition
        return (
            RateMultipliers(words, composition.row_shares(words))
            if composition
            else RateMultipliers(words)
        )

    def set_rate_multipliers(self, shares: Doubles) -> None:
        """The first words take only these shares of their steps."""
        self._shares = self._shares_of(shares)

    def fill(self, matrices: Mapping[str, Floats], subwords: Subwords | None) -> None:
        """Carry on from what `input_vectors`, `beside_vectors` and `subwords` once gave."""
        for name in self.matrices.keys() - {"ngrams"}:
            self.matrices[name][:] = matrices[name]
        if composition := self.parameters.composition:
            composition.start(len(matrices["inputs"]), subwords)

    def input_vectors(self) -> Floats:
        composition = self.parameters.composition
        return composition.vectors() if composition else self.matrices["inputs"]

    def _summed(self) -> Floats:
        inputs = self.input_vectors()
        return inputs + self.matrices["outputs"] if self.settings.add_context else inputs

    def centre(self) -> Floats | None:
        """A model that is fine-tuned keeps its own, so that its vectors stay where they were."""
        if not self.settings.center:
            return None
        if self._given_centre is not None:
            return self._given_centre
        if self.steps_done not in self._centres:
            # Equal weights would give the mean of rare words, and counts that of a few stop words.
            weights = np.sqrt(self._counts, dtype=np.float32)
            mean = np.einsum("i,ij->j", weights / weights.sum(), self._summed())
            self._centres = {self.steps_done: mean}
        return self._centres[self.steps_done]

    def vectors(self) -> Floats:
        return centred(self._words, self._summed(), self.centre())

    def subwords(self) -> Subwords | None:
        composition = self.parameters.composition
        return composition.subwords(self.centre()) if composition else None

    def tokens_kept(self) -> int:
        """How many survive the subsampling of an epoch, on average."""
        keep = self.parameters.keep
        return round(float(self.spool.counts(len(keep)) @ (keep / CERTAIN)))

    def beside_vectors(self) -> dict[str, Floats]:
        beside = {name: m for name, m in self.matrices.items() if name in ("outputs", "tree")}
        changed = self.settings.add_context or self.settings.center
        return beside | ({"inputs": self.input_vectors()} if changed else {})

    def _stretch(self, windows: Windows, block: Block) -> Segment:
        settings = self.settings
        # The margins give the words at a block's edges their whole windows.
        offset = max(block.start - self._margin, 0)
        ids = self.spool.read(offset, min(block.stop + self._margin, self.spool.length))
        start, stop = draw_windows(
            ids,
            block.start - offset,
            block.stop - offset,
            offset,
            self.parameters.keep,
            settings.window,
            settings.shrink_window,
            random_key(settings.seed, "windows", block.epoch),
            windows,
        )
        key = random_key(settings.seed, "noise", block.epoch, block.start)
        rates = block.first_rate, block.last_rate
        return Segment(windows, start, stop, *rates, key, self._rate_by_now)

    def _shares_in(self, block: Block) -> RateMultipliers:
        return self._fixed if block.epoch < self.schedule.warm_up else self._shares

    def _train_block(
        self, worker: Word2vecWorker, windows: Windows, block: Block
    ) -> tuple[float, int]:
        epochs_done = self.share_done * self.schedule.epochs
        return worker.train(self._stretch(windows, block), epochs_done, self._shares_in(block))

    def _train_together(
        self, workspace: Workspace, windows: Windows, block: Block
    ) -> tuple[float, int]:
        segment = self._stretch(windows, block)
        # A thread helps with earlier blocks at its own shares, which may change with the epoch.
        self._in_order.wait_for(self, block.epoch * self.schedule.blocks)
        return self._pool.train(workspace, block.step, segment, self._shares_in(block))

    @property
    def _block_tokens(self) -> int:
        return self.schedule.block_length + 2 * self._margin

    @functools.cached_property
    def _pool(self) -> DeterministicPool:
        abandoned = self._in_order.abandoned
        return DeterministicPool(
            self.parameters, self._block_tokens, self.settings.alpha, abandoned
        )

    def _workers(self) -> int:
        if self.settings.repeatable:
            return min(super()._workers(), SHARDS if self._is_sharded else 1)
        return super()._workers()

    def _new_worker(self, threads: int) -> BlockTrainer:
        if self._is_sharded:
            return functools.partial(self._train_together, *self._pool.join(self.steps_done))
        windows = Windows.allocate(self._block_tokens, self.settings.maxn > 0)
        worker = Word2vecWorker(self.parameters, threads, self.schedule.block_length)
        return functools.partial(self._train_block, worker, windows)
