"""The trials of held-out data for a run, and what the baselines score on them."""

from typing import Any

from fw2v.corpus.vocabulary import AllItems, Vocabulary
from fw2v.evaluation.cooccurrence import text_baselines
from fw2v.evaluation.hits import Trial, draw_trials, encode_for_trials
from fw2v.evaluation.item_baselines import baseline_hit_rates
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.spool import Spool


def _counted_items(vocabulary: Vocabulary) -> AllItems | None:
    """Return what the baselines of a recommender know, or None for a model of text."""
    if vocabulary.all_items or not vocabulary.items:
        return vocabulary.all_items
    return AllItems(vocabulary.words, vocabulary.totals, vocabulary.items)


def trials_for(
    vocabulary: Vocabulary, counted: WordCounts, tokens: Spool, window: int
) -> list[Trial]:
    """Return the trials of some held-out `tokens`, which have the ids of `counted`."""
    counted_items = _counted_items(vocabulary)
    with Spool() as spool:
        encode_for_trials(counted, tokens, spool, (counted_items or vocabulary).words)
        return draw_trials(spool, len(vocabulary.words), window, vocabulary.items)


def baselines_for(
    vocabulary: Vocabulary, corpus: Spool, trials: list[Trial], window: int, top: int
) -> dict[str, Any]:
    """Return the hit rates of the baselines, with `top` guesses in each of the `trials_for` a run.

    :param corpus: What the run trains on, as the ids of `vocabulary`.
    """
    if counted_items := _counted_items(vocabulary):
        return baseline_hit_rates(counted_items.items, counted_items.counts, trials, top)
    return text_baselines(corpus, vocabulary.totals, trials, window=window, top=top)
