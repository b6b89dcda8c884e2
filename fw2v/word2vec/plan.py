"""`UpdatePlan`: which algorithm makes word2vec's updates in a run, and within which limits.

| Algorithm | When | What it does |
|---|---|---|
| window groups | By default | Two windows share their negatives, and sum their steps |
| batches | Wide windows, high rates, few epochs, `-hs`, `-maxn` | One window is a batch |
| small batches | Few words or nodes | Each has its own negatives, and steps sequentially |
| pairwise | `-share-negatives 0` | The paper's step, with SIMD |
| plain | `-plain 1` | The paper's step, one number at a time: `kernels.train_plain` |
| softmax | `-softmax 1` | Every prediction scores every word |
"""

import functools
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fw2v.settings.models import WALKS, TrainSettings
from fw2v.sgd.update import MAX_BATCH, MAX_GROUP, TILE
from fw2v.types import Doubles

# Among fewer words, the same rows meet so often that what batches share shows as noise.
_MANY_WORDS, _MANY_NODES = 10_000, 2000  # visits to nodes are far more even than counts of words
_MAX_SUMMED_RATE, _ALWAYS_SEQUENTIAL = 0.5, 0.0
# A group's noise is coarser, and skip-gram needs small steps and several epochs to average it out.
_MAX_GROUP_RATE = 0.15  # the rate times the window, of at least 5
_MIN_GROUP_EPOCHS, _MIN_GROUP_EPOCHS_BY_ROW = 5, 3  # the second with a rate for each row
_MIN_ROUND = 512  # centres; below that, one thread is faster than shards
MAX_ROUND = 32_768


@dataclass(frozen=True)
class UpdatePlan:
    """The algorithm and limits of a run's updates. Reports and checkpoints have it as `update`."""

    algorithm: str
    rate: float  # the starting learning rate, which MPI raises above -alpha
    negatives_drawn: int  # for each batch
    batch_limit: int = 1  # context words
    max_batch_rate: float | None = None  # a batch is cut where its rates would sum to more
    max_summed_rate: float | None = None  # past this sum of rates, its step is sequential
    shares_noise: bool = False  # between neighbouring batches
    group_size: int = 1  # windows in a batch
    round_length: int = 0  # centres that the shards of -repeatable 1 train between merges, or 0

    def record(self) -> dict[str, Any]:
        return asdict(self)


def _exceeds(value: float, limit: float) -> bool:
    """Compare as decimals do: 0.025 × 6 does not exceed 0.15, though its float does."""
    return value > limit and not math.isclose(value, limit)


def _batched(settings: TrainSettings, words: int, rate: float) -> UpdatePlan:
    negatives = settings.negative
    if settings.plain or not settings.share_negatives:
        return UpdatePlan("plain" if settings.plain else "pairwise", rate, negatives)
    batches = functools.partial(replace, UpdatePlan("batches", rate, negatives, MAX_BATCH))
    if words < (_MANY_NODES if settings.lines == WALKS else _MANY_WORDS):
        return batches(
            algorithm="small batches", max_batch_rate=0.25, max_summed_rate=_ALWAYS_SEQUENTIAL
        )
    if settings.maxn and not settings.cbow:
        # Sequential steps draw a window's words together, which shared n-grams make diverge.
        return batches(max_batch_rate=0.5, shares_noise=True)
    # At low rates a summed step gets more analogies right than a sequential one, except with -hs.
    limit = _ALWAYS_SEQUENTIAL if settings.hs else _MAX_SUMMED_RATE
    may_pass_limit = not settings.cbow and _exceeds(2 * settings.window * rate, limit)
    summed = limit if may_pass_limit else None
    return batches(max_batch_rate=1.0, max_summed_rate=summed, shares_noise=True)


def highest_group_rate(window: int) -> float:
    """Return the highest learning rate at which skip-gram's windows may be grouped."""
    return _MAX_GROUP_RATE / max(window, 5)


def _group_size(settings: TrainSettings, rate: float) -> int:
    small_steps = not _exceeds(rate, highest_group_rate(settings.window))
    epochs = _MIN_GROUP_EPOCHS_BY_ROW if settings.alpha_count else _MIN_GROUP_EPOCHS
    # One epoch of walks already has each pair many times.
    gentle = settings.cbow or (small_steps and (settings.iter >= epochs or settings.lines == WALKS))
    return MAX_GROUP if gentle and not (settings.hs or settings.maxn) else 1


def _round_length(kept: Doubles, longest: int) -> int:
    """Return the centres in a round of shards, or 0 if it would be too short to gain.

    A long round copies less. But shards do not see each other, so it must hold few words.
    """
    chances = kept[kept > 0] / kept.sum()
    perplexity = math.exp(-(chances * np.log(chances)).sum())  # low if a few words fill the text
    length = min(len(chances) // 2, round(8 * perplexity), longest)
    return length if length >= _MIN_ROUND else 0


def choose_plan(
    settings: TrainSettings,
    kept: Doubles,
    rate: float,
    longest_round: int = MAX_ROUND,
    stored: Mapping[str, Any] | None = None,
) -> UpdatePlan:
    """Return the plan for words with so many `kept` tokens an epoch, at the true `rate`.

    A checkpoint's `stored` plan holds, unless another number of ranks has changed the rate.
    """
    if stored and stored["rate"] == rate:
        return UpdatePlan(**stored)
    plan = _batched(settings, int(np.count_nonzero(kept)), rate)
    if settings.softmax:  # every prediction changes every row, so it cannot be sharded
        return replace(plan, algorithm="softmax", negatives_drawn=0, shares_noise=False)
    if plan.shares_noise and (size := _group_size(settings, rate)) > 1:
        # The negatives fill the group's tiles. Skip-gram drops one rather than begin another tile.
        targets = size + settings.negative - (not settings.cbow)
        drawn = -(-targets // TILE) * TILE - size
        plan = replace(plan, algorithm="window groups", group_size=size, negatives_drawn=drawn)
    if settings.repeatable and not settings.plain:
        plan = replace(plan, round_length=_round_length(kept, longest_round))
    return plan
