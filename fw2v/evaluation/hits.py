"""The hit rate: how often a token hidden in held-out text is among a model's best guesses."""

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
from fw2v.types import LINE_END, Doubles, Floats, Longs
from fw2v.vectors.cosines import units
from fw2v.vectors.word_vectors import WordVectors

_MAX_TRIALS = 20_000  # This gives a standard error of 0.35 points at most.
_TOKENS_PER_TRIAL = 100  # A longer line gives several trials.
WHOLE_BASKET = 1000  # items on either side
_SESSION_MEMORY = 50  # earlier items that are shown, or the window if that is more
_SCORES_AT_ONCE = 1 << 23


class Trial(NamedTuple):
    """A token to guess, and the words to guess it from, as rows of the vocabulary."""

    hidden: int  # past the end of the vocabulary if the token is unknown
    context: list[int]  # its known words; only in a session may the hidden one be among them


def _line_bounds(spool: Spool) -> tuple[Longs, Longs]:
    """Return where each line starts, and where its line end stands."""
    stops_by_piece = []
    piece_start = 0
    for ids in spool.pieces(0, spool.length):
        stops_by_piece.append(piece_start + np.flatnonzero(ids == LINE_END))
        piece_start += len(ids)
    stops = np.concatenate(stops_by_piece)
    starts = np.append(0, stops[:-1] + 1)
    return starts, stops


def _sampled_cases(count: int, key: int) -> Longs:
    """Choose up to `_MAX_TRIALS` of `count` cases at random, and return them in order."""
    return np.sort(shuffled(count, key)[:_MAX_TRIALS])


def _next_items(spool: Spool, vocabulary_size: int, window: int) -> list[Trial]:
    """Hide every item of a session but its first, and show those before it."""
    starts, stops = _line_bounds(spool)
    # The items that can be hidden are numbered through all the lines.
    case_stops = np.cumsum(stops - starts - 1)
    cases = _sampled_cases(int(case_stops[-1]), random_key("next"))
    lines = np.searchsorted(case_stops, cases, "right")
    places = stops[lines] - (case_stops[lines] - cases)
    memory = max(window, _SESSION_MEMORY)
    trials = []
    for line_start, place in zip(starts[lines], places, strict=True):
        ids = spool.read(max(line_start, place - memory), place + 1)
        earlier = ids[:-1]
        context = earlier[earlier < vocabulary_size]
        trials.append(Trial(hidden=int(ids[-1]), context=context.tolist()))
    return trials


def _hidden_tokens(spool: Spool, vocabulary_size: int, window: int) -> list[Trial]:
    """Hide a token of each line that has two or more, or several of a long one."""
    starts, stops = _line_bounds(spool)
    lengths = stops - starts
    cases_by_line = np.where(lengths > 1, np.ceil(lengths / _TOKENS_PER_TRIAL).astype(int), 0)
    line_of_case = np.repeat(np.arange(len(starts)), cases_by_line)
    lines = line_of_case[_sampled_cases(len(line_of_case), random_key("lines"))]
    draws = np.empty((len(lines), 1), np.float32)
    fill_uniform(draws, size=1, bound=0.5, key=random_key("hidden"))
    fractions = draws[:, 0] + np.float64(0.5)
    places = starts[lines] + (fractions * lengths[lines]).astype(int)
    places = np.minimum(places, stops[lines] - 1)
    trials = []
    for line_start, place, line_stop in zip(starts[lines], places, stops[lines], strict=True):
        window_start = max(line_start, place - window)
        ids = spool.read(window_start, min(line_stop, place + window + 1))
        hidden = int(ids[place - window_start])
        context = ids[(ids != hidden) & (ids < vocabulary_size)]
        trials.append(Trial(hidden=hidden, context=context.tolist()))
    return trials


def draw_trials(spool: Spool, words: int, window: int, items: Items | None = None) -> list[Trial]:
    """Return the trials for a model of text or of `items`. Every model gets the same tokens.

    :param spool: The held-out text.
    :param words: The size of the vocabulary. Higher ids in `spool` are of unknown tokens.
    :param window: The model's window.
    """
    if items and items.lines == SESSIONS:
        trials = _next_items(spool, words, window)
    elif items:
        trials = _hidden_tokens(spool, words, max(window, WHOLE_BASKET))
    else:
        trials = _hidden_tokens(spool, words, window)
    if not any(trial.context and trial.hidden < words for trial in trials):
        raise Fw2vError(
            "No line of the -valid text has two words of the vocabulary, so nothing can be "
            "predicted. It is read by the same flags as the corpus."
        )
    return trials


def left_out(trial: Trial, items: Items | None) -> list[int]:
    """Return the words that a baseline does not guess: the context's, unless items often recur."""
    return [] if items and items.repeats and items.repeats.are_common else trial.context


def is_hit(scores: Floats | Doubles, hidden: int, top: int) -> bool:
    """Tell whether the `hidden` word is among the `top` by score, even if it loses every tie.

    A word that scores -inf is never guessed.
    """
    score = scores[hidden]
    return bool(score > -np.inf and np.count_nonzero(scores >= score) <= top)


def frequency_ranks(counts: Longs) -> Longs:
    """Return each word's rank by count, from 0 for the commonest. Ties go to the earlier word."""
    return np.argsort(np.argsort(-counts, kind="stable"))


def _batch_scores(vectors: WordVectors, trials: list[Trial]) -> Floats:
    """Return the model's score of every word, by trial. Without a predictor, that is a cosine."""
    rows = np.array([row for trial in trials for row in trial.context], np.int64)
    starts = np.cumsum([0, *(len(trial.context) for trial in trials)])
    if vectors.predictor:
        contexts = Contexts(rows=rows, vectors=vectors.inputs[rows], starts=starts)
        scores, _ = vectors.predictor.scores(contexts, log_sums)
    else:
        contexts = Contexts(rows=rows, vectors=vectors.unit_vectors(rows.tolist()), starts=starts)
        directions = units(contexts.sums(np.ones(len(rows))))
        scores = vectors.cosines(directions, 0, len(vectors))
        contexts.exclude_from(scores)
    scores[:, vectors.untrained_rows] = -np.inf
    return scores


def _model_hits(vectors: WordVectors, trials: list[Trial], top: int) -> int:
    trials_at_once = max(1, _SCORES_AT_ONCE // len(vectors))
    hits = 0
    for start in range(0, len(trials), trials_at_once):
        batch = trials[start : start + trials_at_once]
        for trial, scores in zip(batch, _batch_scores(vectors, batch), strict=True):
            if is_hit(scores, trial.hidden, top):
                hits += 1
    return hits


def _commonest_hits(counts: Longs, trials: list[Trial], items: Items | None, top: int) -> int:
    """Count the hits of always guessing the `top` commonest words that are not left out."""
    ranks = frequency_ranks(counts)
    hits = 0
    for trial in trials:
        rank = ranks[trial.hidden]
        skipped_ranks = ranks[list(set(left_out(trial, items)))]
        rank_among_guesses = rank - np.count_nonzero(skipped_ranks < rank)
        if rank not in skipped_ranks and rank_among_guesses < top:
            hits += 1
    return hits


def hit_rates(
    vectors: WordVectors, trials: list[Trial], top: int = VALID_TOP, items: Items | None = None
) -> dict[str, Any]:
    """Return the hit rates of the model and of the commonest words, each with `top` guesses.

    An unknown token is a miss, so that vocabularies compare.

    :param items: The record of the recommender, if the model is one.
    """
    assert vectors.counts is not None
    known = [trial for trial in trials if trial.hidden < len(vectors)]
    guesses_without_context = bool(items and vectors.predictor)
    answerable = [trial for trial in known if trial.context or guesses_without_context]
    return {
        "hit_rate": _model_hits(vectors, answerable, top) / len(trials),
        "commonest_hit_rate": _commonest_hits(vectors.counts, known, items, top) / len(trials),
        "top": top,
        "trials": len(trials),
        "unknown": len(trials) - len(known),
        "scored_by": "input times output" if vectors.predictor else "cosine",
    }
