"""Threads that train one block together, and so give the same bytes however many they are.

The thread that took a block leads it, once the block before has ended. It cuts the block into
rounds, and opens each phase of a round as SHARDS tasks. No task reads what another of its phase
writes, so any thread may run any. Threads that wait for their own block's turn run them too.
"""

from typing import NamedTuple

from fw2v.compute.addresses import address
from fw2v.compute.atomics import atomic_add, atomic_load, compare_and_increment, yield_thread
from fw2v.compute.jit import helper, kernel
from fw2v.kernels import Segment, count_pieces, piece_of, train_logistic
from fw2v.sgd import working_set
from fw2v.sgd.architectures import Architecture
from fw2v.sgd.hot_rows import SHARDS
from fw2v.sgd.targets import ENDLESS, LogisticLoss, Noise, Targets
from fw2v.sgd.update import Batch
from fw2v.sgd.windows import Windows, span
from fw2v.sgd.working_set import SubwordRows, WorkingSet
from fw2v.types import Doubles, Ids, Longs
from fw2v.word2vec import shards
from fw2v.word2vec.shards import Copies

# The rows of `PoolState.counters`: the step whose turn it is, and counts of tasks.
COUNTERS = TURN, _OPENED, _CLAIMED, _FINISHED = range(4)
# The entries of `PoolState.job`, in which the leader describes the round to the other threads.
JOB = _THREAD, _START, _STOP, _KEY, _PHASE, _WORDS = range(6)
# With subwords, two more phases follow for each slice of the words: to weigh, and to spread.
_MARK, _TRAIN, _MERGE, _FIRST_SLICE = range(4)
_SLICES = 32  # the words of a slice do not see each other's changes, so fewer cost accuracy


class PoolState(NamedTuple):
    """The state that all threads of the pool share."""

    architecture: Architecture
    logistic: LogisticLoss
    copies: tuple[Copies, Copies, Copies]  # of the inputs, the outputs and the tree
    round_length: int  # in centres, approximately
    batches_per_group: int  # for which a shard has noise; any more reuse it
    counters: Longs
    abandoned: Longs  # holds 1 if a block will never come
    job: Longs
    rates: Doubles  # the round's first and last learning rate, then an infinite ceiling
    windows: Ids  # by thread: the four arrays of its block's `Windows`
    inputs_at: int  # which of those arrays is `Windows.inputs`
    losses: Doubles  # by shard
    predictions: Longs


class Workspace(NamedTuple):
    """One thread's index in the pool, and its scratch space."""

    thread: int
    batch: Batch
    targets: Targets


@helper
def _shard_segment(pool: PoolState, shard: int) -> tuple[Segment, Noise]:
    """Return a shard's part of the current round, and its noise stream."""
    job, rates, noise = pool.job, pool.rates, pool.logistic.noise
    arrays = pool.windows[job[_THREAD]]
    windows = Windows(arrays[0], arrays[1], arrays[2], arrays[pool.inputs_at])
    whole = Segment(windows, job[_START], job[_STOP], rates[0], rates[1], job[_KEY], rates[2:])
    part = piece_of(whole, shard, SHARDS)
    period = -(-(part.stop - part.start) // pool.logistic.group) * pool.batches_per_group
    return part, Noise(noise.table, noise.negatives, noise.draws, noise.stride, noise.lag, period)


@helper
def _mark(pool: PoolState, workspace: Workspace, shard: int) -> None:
    for copies in pool.copies:
        shards.clear_marks(copies, shard)
    (inputs, outputs, tree), (segment, noise) = pool.copies, _shard_segment(pool, shard)
    first, stop = span(segment.windows, segment.start, segment.stop)
    centres = segment.windows.words[segment.start : segment.stop]
    shards.mark_rows(inputs, shard, segment.windows.inputs[first:stop])
    if len(pool.logistic.paths.turns):
        shards.mark_paths(tree, shard, pool.logistic.paths, centres)
    if noise.draws and len(centres):
        shards.mark_rows(outputs, shard, centres)
        shards.mark_noise(outputs, shard, noise, segment.key, workspace.targets.draws)


@helper
def _train(pool: PoolState, workspace: Workspace, shard: int) -> None:
    for copies in pool.copies:
        shards.copy_contested(copies, shard)
    (inputs, outputs, tree), (segment, noise) = pool.copies, _shard_segment(pool, shard)

    architecture = Architecture(shards.rows_of(inputs, shard), *pool.architecture[1:])
    outputs_seen, tree_seen = shards.rows_of(outputs, shard), shards.rows_of(tree, shard)
    logistic = LogisticLoss(outputs_seen, noise, tree_seen, *pool.logistic[3:])
    pool.losses[shard], pool.predictions[shard] = train_logistic(
        architecture, logistic, workspace.batch, workspace.targets, ENDLESS, segment
    )


@helper
def _compose(
    pool: PoolState, batch: Batch, parts: SubwordRows, space: WorkingSet, task: int
) -> None:
    """Do one task's part of gathering a round's subword vectors, or of scattering their changes."""
    phase, words = pool.job[_PHASE], pool.job[_WORDS]
    if phase == _MARK:
        working_set.gather_words(
            space, words * task // SHARDS, words * (task + 1) // SHARDS, batch.width
        )
    elif phase >= _FIRST_SLICE:
        index, spreading = divmod(phase - _FIRST_SLICE, 2)
        first, stop = words * index // _SLICES, words * (index + 1) // _SLICES
        if spreading:
            for slot in range(first, stop):
                working_set.spread_by_owner(parts, space, slot, task, SHARDS, batch.width)
        else:
            spare, words = address(batch.hidden, 0), stop - first
            for slot in range(words * task // SHARDS, words * (task + 1) // SHARDS):
                working_set.weigh_change(
                    parts, space, first + slot, pool.rates[0], spare, batch.width
                )


@kernel
def _do_task(
    pool: PoolState,
    workspace: Workspace,
    parts: SubwordRows | None,
    space: WorkingSet | None,
    task: int,
) -> None:
    if pool.job[_PHASE] == _MARK:
        _mark(pool, workspace, task)
    elif pool.job[_PHASE] == _TRAIN:
        _train(pool, workspace, task)
    elif pool.job[_PHASE] == _MERGE:
        for copies in pool.copies:
            shards.merge_copies(copies, task, pool.rates[0])
    if parts is not None and space is not None:
        _compose(pool, workspace.batch, parts, space, task)


@kernel
def _help_until(
    pool: PoolState,
    workspace: Workspace,
    parts: SubwordRows | None,
    space: WorkingSet | None,
    counter: int,
    count: int,
) -> None:
    """Run open tasks until `counter` reaches `count`. A wait for TURN also ends on `abandoned`."""
    counters = pool.counters
    while atomic_load(address(counters, counter)) < count:
        if counter == TURN and atomic_load(address(pool.abandoned, 0)):
            return
        task = atomic_load(address(counters, _CLAIMED))
        if task >= atomic_load(address(counters, _OPENED)):
            yield_thread()
        elif compare_and_increment(address(counters, _CLAIMED), task):
            _do_task(pool, workspace, parts, space, task % SHARDS)
            atomic_add(address(counters, _FINISHED), 1)


@kernel
def train_together(
    pool: PoolState,
    workspace: Workspace,
    parts: SubwordRows | None,
    space: WorkingSet | None,
    multipliers: Doubles,
    step: int,
    segment: Segment,
) -> tuple[float, int]:
    """Wait for the turn of block `step`, lead it, and return its loss and number of predictions.

    The windows of `segment` must be this thread's entry in `pool.windows`.
    """
    _help_until(pool, workspace, parts, space, TURN, step)
    if atomic_load(address(pool.counters, TURN)) != step:
        return 0.0, 0
    job, loss, predictions, rounds = pool.job, 0.0, 0, count_pieces(segment, pool.round_length)
    for number in range(rounds):
        windows, start, stop, first_rate, last_rate, key, _ = piece_of(segment, number, rounds)
        job[_THREAD], job[_START], job[_STOP], job[_KEY] = workspace.thread, start, stop, key
        pool.rates[0], pool.rates[1], phases = first_rate, last_rate, _FIRST_SLICE
        if parts is not None and space is not None:
            job[_WORDS] = working_set.list_words(parts, space, windows, start, stop, multipliers)
            phases += 2 * _SLICES
        for phase in range(phases):
            job[_PHASE] = phase
            atomic_add(address(pool.counters, _OPENED), SHARDS)
            _help_until(pool, workspace, parts, space, _FINISHED, pool.counters[_OPENED, 0])
        for shard in range(SHARDS):
            loss, predictions = loss + pool.losses[shard], predictions + pool.predictions[shard]
    atomic_add(address(pool.counters, TURN), 1)
    return loss, predictions
