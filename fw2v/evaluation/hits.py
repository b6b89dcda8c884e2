"""The hit rate: how often a token hidden in held-out text is among a model's ten guesses."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.random import fill_uniform, random_key, shuffled
from fw2v.errors import Fw2vError
from fw2v.text.spool import Spool
from fw2v.types import LINE_END, Floats, Longs
from fw2v.vectors.cosines import units
from fw2v.vectors.word_vectors import WordVectors

GUESSES = 10
_MAX_TRIALS = 20_000  # a standard error of 0.35 points at most
_TOKENS_PER_TRIAL = 100
_SCORES_AT_ONCE = 1 << 23


class Trial(NamedTuple):
    hidden: int
    context: list[int]  # its known words, without any copy of the hidden one


def _line_bounds(spool: Spool) -> tuple[Longs, Longs]:
    stops, done = [], 0
    for ids in spool.pieces(0, spool.length):
        stops.append(done + np.flatnonzero(ids == LINE_END))
        done += len(ids)
    ends = np.concatenate(stops)
    return np.append(0, ends[:-1] + 1), ends


def draw_trials(spool: Spool, words: int, window: int) -> list[Trial]:
    """Hide a token of each line, or several of a long one. Every model gets the same tokens."""
    starts, stops = _line_bounds(spool)
    lengths = stops - starts
    lines = np.repeat(np.arange(len(starts)), (lengths > 1) * -(-lengths // _TOKENS_PER_TRIAL))
    lines = lines[np.sort(shuffled(len(lines), random_key("lines"))[:_MAX_TRIALS])]
    draws = np.empty((len(lines), 1), np.float32)
    fill_uniform(draws, 1, 0.5, random_key("hidden"))
    places = starts[lines] + ((draws[:, 0] + np.float64(0.5)) * lengths[lines]).astype(int)
    trials = []
    for start, place, stop in zip(starts[lines], places, stops[lines], strict=True):
        place = min(place, stop - 1)
        first = max(start, place - window)
        ids = spool.read(first, min(stop, place + window + 1))
        hidden = int(ids[place - first])
        trials.append(Trial(hidden, ids[(ids != hidden) & (ids < words)].tolist()))
    if not any(trial.context and trial.hidden < words for trial in trials):
        raise Fw2vError(
            "No line of the -valid text has two words of the vocabulary, so nothing can be "
            "predicted. It is read by the same flags as the corpus."
        )
    return trials


def _scores(vectors: WordVectors, trials: list[Trial]) -> Iterator[Floats]:
    step = max(1, _SCORES_AT_ONCE // len(vectors))
    for start in range(0, len(trials), step):
        contexts = [trial.context for trial in trials[start : start + step]]
        if vectors.predictor:
            yield from vectors.predictor.scores(vectors.inputs[rows] for rows in contexts)
        else:
            sums = np.array([vectors.unit_vectors(rows).sum(axis=0) for rows in contexts])
            yield from vectors.cosines(units(sums), 0, len(vectors))


def hit_rates(vectors: WordVectors, trials: list[Trial]) -> dict[str, Any]:
    """Return the hit rates of the model and of guessing the commonest words.

    An unknown token is a miss, so that vocabularies compare. Context words are never guessed.
    """
    assert vectors.counts is not None
    known = [trial for trial in trials if trial.hidden < len(vectors)]
    answerable, hits = [trial for trial in known if trial.context], 0
    for (hidden, context), scores in zip(answerable, _scores(vectors, answerable), strict=True):
        scores[context + vectors.untrained_rows] = -np.inf
        hits += int(np.count_nonzero(scores >= scores[hidden]) <= GUESSES)
    ranks = np.argsort(np.argsort(-vectors.counts, kind="stable"))
    commonest = sum(
        int(ranks[hidden] - np.count_nonzero(ranks[list(set(context))] < ranks[hidden]) < GUESSES)
        for hidden, context in known
    )
    return {
        "hit_rate": hits / len(trials),
        "commonest_hit_rate": commonest / len(trials),
        "trials": len(trials),
        "unknown": len(trials) - len(known),
        "scored_by": "input times output" if vectors.predictor else "cosine",
    }
