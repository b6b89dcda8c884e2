"""Threads that train one block together, and so give the same bytes however many they are.

The thread that took a block leads it, once the block before has ended. It cuts the block into
rounds, and opens each phase of a round as STRANDS tasks. No task reads what another of its phase
writes, so any thread may take any. Those that wait for their own block's turn take them too.
"""

from typing import NamedTuple

from fw2v.compute.addresses import address
from fw2v.compute.atomics import claim, count_at, give_way, raise_count
from fw2v.compute.jit import helper, kernel
from fw2v.kernels import Segment, count_pieces, piece_of, train_logistic
from fw2v.sgd.architectures import Architecture
from fw2v.sgd.hot_rows import SHARDS
from fw2v.sgd.targets import ENDLESS, LogisticLoss, Noise, Targets
from fw2v.sgd.update import Batch
from fw2v.sgd.windows import Windows, span
from fw2v.sgd.working_set import (
    Parts,
    WorkingSet,
    gather_words,
    list_words,
    spread_by_owner,
    weigh_change,
)
from fw2v.types import Doubles, Ids, Longs
from fw2v.word2vec.shards import (
    Copies,
    forget_rows,
    merge_copies,
    note_noise,
    note_paths,
    note_rows,
    rows_of,
    take_copies,
)

# The rows of the board: the step whose turn it is, and counts of tasks.
COUNTERS = TURN, _OPENED, _CLAIMED, _FINISHED = range(4)
# What the leader tells the others.
JOB = _SEAT, _START, _STOP, _KEY, _PHASE, _WORDS = range(6)
# With subwords, two more phases follow for each wave of words: to weigh, and to spread.
_NOTE, _TRAIN, _MERGE, _FIRST_WAVE = range(4)
_WAVES = 32  # the words of one do not see each other's changes, so fewer cost accuracy


class PoolState(NamedTuple):
    """All that the threads share."""

    architecture: Architecture
    logistic: LogisticLoss
    copies: tuple[Copies, Copies, Copies]  # of the inputs, the outputs and the tree
    round: int  # centres, about
    cuts: int  # batches to a band, for which a strand has noise; any more reuse it
    board: Longs
    abandoned: Longs  # holds 1 if a block will never come
    job: Longs
    rates: Doubles  # the round's first and last, and no ceiling
    texts: Ids  # by seat: the windows of its thread's block
    inputs_at: int  # which of their four rows has `Windows.inputs`
    losses: Doubles  # by strand
    predictions: Longs


class Workspace(NamedTuple):
    """One thread's own."""

    seat: int
    batch: Batch
    targets: Targets


@helper
def _strand(pool: PoolState, shard: int) -> tuple[Segment, Noise]:
    job, rates, noise = pool.job, pool.rates, pool.logistic.noise
    text = pool.texts[job[_SEAT]]
    windows = Windows(text[0], text[1], text[2], text[pool.inputs_at])
    whole = Segment(windows, job[_START], job[_STOP], rates[0], rates[1], job[_KEY], rates[2:])
    own = piece_of(whole, shard, SHARDS)
    period = -(-(own.stop - own.start) // pool.logistic.group) * pool.cuts
    return own, Noise(noise.table, noise.negatives, noise.draws, noise.stride, noise.lag, period)


@helper
def _note(pool: PoolState, workspace: Workspace, shard: int) -> None:
    for copies in pool.copies:
        forget_rows(copies, shard)
    (inputs, outputs, tree), (segment, noise) = pool.copies, _strand(pool, shard)
    first, stop = span(segment.windows, segment.start, segment.stop)
    centres = segment.windows.words[segment.start : segment.stop]
    note_rows(inputs, shard, segment.windows.inputs[first:stop])
    if len(pool.logistic.paths.turns):
        note_paths(tree, shard, pool.logistic.paths, centres)
    if noise.draws and len(centres):
        note_rows(outputs, shard, centres)
        note_noise(outputs, shard, noise, segment.key, workspace.targets.draws)


@helper
def _train(pool: PoolState, workspace: Workspace, shard: int) -> None:
    for copies in pool.copies:
        take_copies(copies, shard)
    (inputs, outputs, tree), (segment, noise) = pool.copies, _strand(pool, shard)
    _, _, _, paths, group = pool.logistic
    architecture = Architecture(rows_of(inputs, shard), *pool.architecture[1:])
    logistic = LogisticLoss(rows_of(outputs, shard), noise, rows_of(tree, shard), paths, group)
    pool.losses[shard], pool.predictions[shard] = train_logistic(
        architecture, logistic, workspace.batch, workspace.targets, ENDLESS, segment
    )


@helper
def _compose(pool: PoolState, batch: Batch, parts: Parts, space: WorkingSet, task: int) -> None:
    """A task's part in gathering a round's words, or in scattering their changes."""
    phase, words = pool.job[_PHASE], pool.job[_WORDS]
    if phase == _NOTE:
        gather_words(space, words * task // SHARDS, words * (task + 1) // SHARDS, batch.width)
    elif phase >= _FIRST_WAVE:
        wave, spreading = divmod(phase - _FIRST_WAVE, 2)
        first, stop = words * wave // _WAVES, words * (wave + 1) // _WAVES
        if spreading:
            for slot in range(first, stop):
                spread_by_owner(parts, space, slot, task, SHARDS, batch.width)
        else:
            spare, words = address(batch.hidden, 0), stop - first
            for slot in range(words * task // SHARDS, words * (task + 1) // SHARDS):
                weigh_change(parts, space, first + slot, pool.rates[0], spare, batch.width)


@kernel
def _do_task(
    pool: PoolState, workspace: Workspace, parts: Parts | None, space: WorkingSet | None, task: int
) -> None:
    if pool.job[_PHASE] == _NOTE:
        _note(pool, workspace, task)
    elif pool.job[_PHASE] == _TRAIN:
        _train(pool, workspace, task)
    elif pool.job[_PHASE] == _MERGE:
        for copies in pool.copies:
            merge_copies(copies, task, pool.rates[0])
    if parts is not None and space is not None:
        _compose(pool, workspace.batch, parts, space, task)


@kernel
def _help_until(
    pool: PoolState,
    workspace: Workspace,
    parts: Parts | None,
    space: WorkingSet | None,
    row: int,
    count: int,
) -> None:
    """Take tasks until a row of the board shows `count`."""
    board = pool.board
    while count_at(address(board, row)) < count:
        if row == TURN and count_at(address(pool.abandoned, 0)):
            return
        task = count_at(address(board, _CLAIMED))
        if task >= count_at(address(board, _OPENED)):
            give_way()
        elif claim(address(board, _CLAIMED), task):
            _do_task(pool, workspace, parts, space, task % SHARDS)
            raise_count(address(board, _FINISHED), 1)


@kernel
def train_together(
    pool: PoolState,
    workspace: Workspace,
    parts: Parts | None,
    space: WorkingSet | None,
    shares: Doubles,
    step: int,
    segment: Segment,
) -> tuple[float, int]:
    """Returns as the other kernels do. The windows of `stretch` are those of this thread's seat."""
    _help_until(pool, workspace, parts, space, TURN, step)
    if count_at(address(pool.board, TURN)) != step:
        return 0.0, 0
    job, loss, predictions, rounds = pool.job, 0.0, 0, count_pieces(segment, pool.round)
    for number in range(rounds):
        windows, start, stop, first_rate, last_rate, key, _ = piece_of(segment, number, rounds)
        job[_SEAT], job[_START], job[_STOP], job[_KEY] = workspace.seat, start, stop, key
        pool.rates[0], pool.rates[1], phases = first_rate, last_rate, _FIRST_WAVE
        if parts is not None and space is not None:
            job[_WORDS] = list_words(parts, space, windows, start, stop, shares)
            phases += 2 * _WAVES
        for phase in range(phases):
            job[_PHASE] = phase
            raise_count(address(pool.board, _OPENED), SHARDS)
            _help_until(pool, workspace, parts, space, _FINISHED, pool.board[_OPENED, 0])
        for shard in range(SHARDS):
            loss, predictions = loss + pool.losses[shard], predictions + pool.predictions[shard]
    raise_count(address(pool.board, TURN), 1)
    return loss, predictions
