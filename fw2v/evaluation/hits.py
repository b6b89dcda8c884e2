"""The hit rate: how often a token hidden in held-out text is among a model's best guesses."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fw2v.compute.random import fill_uniform, random_key, shuffled
from fw2v.errors import Fw2vError
from fw2v.formats.items import Items
from fw2v.items.prediction import Contexts
from fw2v.items.top_scores import log_sums
from fw2v.settings.files import VALID_TOP
from fw2v.settings.models import SESSIONS
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Floats, Longs
from fw2v.vectors.cosines import units
from fw2v.vectors.word_vectors import WordVectors

_MAX_TRIALS = 20_000  # a standard error of 0.35 points at most
_TOKENS_PER_TRIAL = 100
WHOLE_BASKET = 1000  # items on either side
_SESSION_MEMORY = 50  # items, or the window if that is more
_SCORES_AT_ONCE = 1 << 23


class Trial(NamedTuple):
    hidden: int
    context: list[int]  # its known words; only in a session may the hidden one be among them


def _line_bounds(spool: Spool) -> tuple[Longs, Longs]:
    stops, done = [], 0
    for ids in spool.pieces(0, spool.length):
        stops.append(done + np.flatnonzero(ids == LINE_END))
        done += len(ids)
    ends = np.concatenate(stops)
    return np.append(0, ends[:-1] + 1), ends


def _next_items(spool: Spool, words: int, window: int) -> list[Trial]:
    """Hide every item of a session but its first, and show those before it."""
    starts, stops = _line_bounds(spool)
    cases = np.cumsum(stops - starts - 1)
    chosen = np.sort(shuffled(int(cases[-1]), random_key("next"))[:_MAX_TRIALS])
    lines, trials = np.searchsorted(cases, chosen, "right"), []
    for start, place in zip(starts[lines], stops[lines] - cases[lines] + chosen, strict=True):
        ids = spool.read(max(start, place - max(window, _SESSION_MEMORY)), place + 1)
        trials.append(Trial(int(ids[-1]), ids[:-1][ids[:-1] < words].tolist()))
    return trials


def _hidden_tokens(spool: Spool, words: int, window: int) -> list[Trial]:
    """Hide a token of each line, or several of a long one."""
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
    return trials


def draw_trials(spool: Spool, words: int, window: int, items: Items | None = None) -> list[Trial]:
    """Return the trials for a model of text or of `items`. Every model gets the same tokens."""
    if items and items.lines == SESSIONS:
        trials = _next_items(spool, words, window)
    else:
        trials = _hidden_tokens(spool, words, max(window, WHOLE_BASKET) if items else window)
    if not any(trial.context and trial.hidden < words for trial in trials):
        raise Fw2vError(
            "No line of the -valid text has two words of the vocabulary, so nothing can be "
            "predicted. It is read by the same flags as the corpus."
        )
    return trials


def left_out(trial: Trial, items: Items | None) -> list[int]:
    """Return the words that a baseline does not guess: the context's, unless items often recur."""
    return [] if items and items.repeats and items.repeats.are_common else trial.context


def _scores(vectors: WordVectors, trials: list[Trial]) -> Iterator[Floats]:
    step = max(1, _SCORES_AT_ONCE // len(vectors))
    for start in range(0, len(trials), step):
        lists = [trial.context for trial in trials[start : start + step]]
        rows = np.array([row for own in lists for row in own], np.int64)
        inputs = vectors.inputs[rows] if vectors.predictor else vectors.unit_vectors(rows.tolist())
        contexts = Contexts(rows, inputs, np.cumsum([0, *map(len, lists)]))
        if vectors.predictor:
            scores, _ = vectors.predictor.scores(contexts, log_sums)
        else:
            scores = vectors.cosines(units(contexts.sums(np.ones(len(rows)))), 0, len(vectors))
            contexts.exclude_from(scores)
        scores[:, vectors.untrained_rows] = -np.inf
        yield from scores


def hit_rates(vectors: WordVectors, trials: list[Trial], top: int = VALID_TOP) -> dict[str, Any]:
    """Return the hit rates of the model and of the commonest words, each with `top` guesses.

    An unknown token is a miss, so that vocabularies compare.
    """
    assert vectors.counts is not None
    items, hits, commonest = vectors.record.items, 0, 0
    known = [trial for trial in trials if trial.hidden < len(vectors)]
    answerable = [trial for trial in known if trial.context or (items and vectors.predictor)]
    for (hidden, _), scores in zip(answerable, _scores(vectors, answerable), strict=True):
        hits += int(scores[hidden] > -np.inf and np.count_nonzero(scores >= scores[hidden]) <= top)
    ranks = np.argsort(np.argsort(-vectors.counts, kind="stable"))
    for trial in known:
        rank, skipped = ranks[trial.hidden], ranks[list(set(left_out(trial, items)))]
        commonest += int(rank not in skipped and rank - np.count_nonzero(skipped < rank) < top)
    return {
        "hit_rate": hits / len(trials),
        "commonest_hit_rate": commonest / len(trials),
        "top": top,
        "trials": len(trials),
        "unknown": len(trials) - len(known),
        "scored_by": "input times output" if vectors.predictor else "cosine",
    }
