"""The one rule that chooses the settings a user left out, from the corpus's counts and a budget."""

import math
from typing import Any, NamedTuple

import numpy as np

from fw2v.corpus.vocabulary import Vocabulary
from fw2v.settings.models import BASKETS, SESSIONS, WALKS, TrainSettings
from fw2v.settings.rules import Origin
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END
from fw2v.word2vec.plan import highest_group_rate
from fw2v.word2vec.row_rates import POWER


class Budget(NamedTuple):
    """The work that a preset may spend."""

    epochs: float  # times the default's
    window: int  # in a large corpus
    negatives: int  # with the two centres of a window group, these fill whole tiles
    alpha_count: float = 1  # times the default's -alpha-count
    sample: float = 1  # times the default's -sample

    @property
    def is_ample(self) -> bool:
        return self.epochs > 1


BUDGETS = {
    "fast": Budget(0.6, 5, 5, alpha_count=1.5, sample=0.5),
    None: Budget(1, 5, 5),
    "auto": Budget(2, 6, 10, alpha_count=0.6),
    "best": Budget(2.5, 9, 16, alpha_count=0.6),
}
_LARGE = 20e6  # tokens, for which the classic number of epochs is enough
_SPARSE = 2.5e6  # tokens, below which a word needs wider windows to meet enough others
_CLASSIC_EPOCHS, _LEAST_EPOCHS, _MOST_EPOCHS = 5, 3, 25
_SHARE_AT_ONE_RATE = 0.6  # of the epochs, as one rate for all rows soon overfits a small corpus
_SAMPLED_COUNT = 1600  # tokens of a word, past which subsampling thins it
_LEAST_SAMPLE, _CLASSIC_SAMPLE = 1e-4, 1e-3
_FEW_WORDS = 1000  # among which nearly every pair occurs
_OF_ITEMS = {BASKETS: (50, 3, 22, None), SESSIONS: (30, 6, 70, 8)}  # epochs, window, negatives, σ²
_MANY_EVENTS = 1e6  # tokens, past which fewer epochs are enough
_VISITS, _MOST_WALK_EPOCHS = 800, 5  # of a node in all epochs; 10 walks of 80 give as many
_LEAST_WALK_SAMPLE = 6e-4  # a hub says more of its neighbours than a stop word does
_NODES_IN_REACH, _WALK_WINDOWS, _STEPS_SAMPLED = 8000, (3, 10), 200_000
# Times that of text. The prior in CBOW's mean shortens the steps of items, and walks repeat pairs.
_ALPHA_COUNTS = {BASKETS: 2, SESSIONS: 2, WALKS: 0.36}
_NOVEL = 1  # the novelty from which scores are shifted
_MOST_SHUFFLED, _WIDEST_SHUFFLED = 100e6, 50  # tokens, and the window


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _novelty(vocabulary: Vocabulary) -> float:
    """Return how fast new words keep coming: 10 to 20 in text of any size, and less among items."""
    return float(vocabulary.distinct**1.5 / vocabulary.tokens)


def _epochs(settings: TrainSettings, vocabulary: Vocabulary, by_row: bool, has_init: bool) -> int:
    """Return the epochs that the budget affords, or fewer if more would only fit noise."""
    tokens, budget = vocabulary.tokens, BUDGETS[settings.preset]
    usual = _CLASSIC_EPOCHS * (_LARGE / tokens) ** (0.4 if tokens < _LARGE else 0.2)
    if has_init:  # whose vectors would drift, the more so the smaller the corpus
        usual = _CLASSIC_EPOCHS
    affordable = budget.epochs * min(usual, _MOST_EPOCHS) * (1 if by_row else _SHARE_AT_ONE_RATE)
    # A text has much to teach. A few items are soon learned.
    useful = _CLASSIC_EPOCHS + 1.6 * _novelty(vocabulary)
    least = _LEAST_EPOCHS if by_row or budget.epochs < 1 else _CLASSIC_EPOCHS
    return max(round(min(affordable, useful)), least)


def _rate(settings: TrainSettings, epochs: int, window: int, by_row: bool, has_init: bool) -> float:
    rate = settings.alpha  # the classic one
    if by_row and BUDGETS[settings.preset].is_ample and not settings.cbow:
        rate = min(rate, math.floor(1000 * highest_group_rate(min(window, 20))) / 1000)
    elif settings.maxn and not has_init:
        rate = _rounded(rate * np.clip(10 / epochs, 1, 2))
    return max(rate, settings.min_alpha or 0)


def _for_items(settings: TrainSettings, vocabulary: Vocabulary) -> dict[str, Any]:
    """Return the model and the epochs for baskets or sessions.

    Narrow windows over shuffled baskets overfit far less than whole baskets do, and teach the model
    to answer for one item as well as for many. Each epoch draws new ones, so many epochs gain.
    """
    usual_epochs, window, negatives, sigma2 = _OF_ITEMS[settings.lines]
    epochs = usual_epochs * min(_MANY_EVENTS / vocabulary.tokens, 1) ** 0.4
    return {
        "cbow": not settings.plain,
        "window": window,
        "sigma2": sigma2,
        "negative": negatives,
        "ns_exponent": 0.75,
        "sample": 0,
        "iter": max(round(BUDGETS[settings.preset].epochs * epochs), _CLASSIC_EPOCHS),
    }


def _return_share(spool: Spool) -> float:
    """Return the share of a walk's steps that go straight back: about 1 / the mean degree."""
    ids = spool.read(0, min(spool.length, _STEPS_SAMPLED))
    before, node, after = ids[:-2], ids[1:-1], ids[2:]
    is_inside = (before != LINE_END) & (node != LINE_END) & (after != LINE_END)
    return (np.count_nonzero(is_inside & (before == after)) + 1) / (np.count_nonzero(is_inside) + 2)


def _for_walks(settings: TrainSettings, vocabulary: Vocabulary, spool: Spool) -> dict[str, Any]:
    """Return the model and the epochs for random walks.

    A node is known by the nodes that its windows reach. Among many neighbours a few steps reach
    them all, so only a sparse graph gains by a wide window.
    """
    window = math.log(_NODES_IN_REACH) / -math.log(_return_share(spool))
    visits = vocabulary.tokens / np.count_nonzero(vocabulary.counts)
    epochs = BUDGETS[settings.preset].epochs * min(_VISITS / visits, _MOST_WALK_EPOCHS)
    return {
        "cbow": False,
        "window": int(np.clip(round(window), *_WALK_WINDOWS)),
        "sigma2": None,
        "negative": 5,
        "ns_exponent": 0.75,
        "iter": max(round(epochs), 1),
        "shuffle_lines": False,  # walks come in a random order
    }


def choose(
    settings: TrainSettings, vocabulary: Vocabulary, spool: Spool, has_init: bool
) -> dict[str, Any]:
    """Return values for the undecided `settings`. Each follows any that the user gave."""
    suited = _for_items(settings, vocabulary) if settings.lines in _OF_ITEMS else {}
    suited |= _for_walks(settings, vocabulary, spool) if settings.lines == WALKS else {}
    chosen = {name: value for name, value in suited.items() if name in settings.undecided()}
    settings = settings.filled(chosen, Origin.CHOSEN)
    undecided = settings.undecided()
    budget, tokens = BUDGETS[settings.preset], vocabulary.tokens
    words = max(int(np.count_nonzero(vocabulary.counts)), 1)

    def decide(name: str, value: Any) -> Any:
        if name in undecided:
            chosen[name] = value
        return chosen.get(name, getattr(settings, name))

    window = decide("window", budget.window + round(budget.is_ample * 10 / (1 + tokens / _SPARSE)))
    decide("sigma2", _rounded(0.45 * window**2))
    negatives = decide("negative", budget.negatives)
    decide("ns_exponent", 0.5 if budget.is_ample else 0.75)

    # N-grams learn from frequent words, so those must keep their rate.
    # A model of -init that has a shift was trained by row, and goes on so.
    has_one_rate = settings.maxn or (has_init and not settings.score_shift)
    suits_rows = settings.takes_row_rates and not has_one_rate
    by_row = suits_rows if "alpha_count" in undecided else settings.alpha_count > 0
    epochs = decide("iter", _epochs(settings, vocabulary, by_row, has_init))
    rate = decide("alpha", _rate(settings, epochs, window, by_row, has_init))
    # More epochs, pairs and negatives are more steps, so each can be shorter.
    pairs = min(window + 1, max(tokens / vocabulary.lines - 1, 1))
    count = budget.alpha_count * 6 / pairs / (1 / 1800 + epochs / 12_000)
    count *= _ALPHA_COUNTS.get(settings.lines, 1)
    decide("alpha_count", _rounded(count * (settings.alpha / rate) ** (1 / POWER)) * by_row)

    sample = budget.sample * np.clip(_SAMPLED_COUNT / tokens, _LEAST_SAMPLE, _CLASSIC_SAMPLE)
    sample = max(sample, _LEAST_WALK_SAMPLE * (settings.lines == WALKS))
    # Only words far above the mean frequency are thinned, so a small vocabulary stays whole.
    decide("sample", _rounded(min(max(_CLASSIC_SAMPLE if has_init else sample, 2 / words), 1)))
    # Unrelated words score -log k, and less where most pairs never occur.
    shift = (math.log(max(negatives, 1)) + 1.4) * words / (words + _FEW_WORDS)
    # Items that recur in runs lose by a shift. Part of one is worse than none: near log k, the
    # random start is a saddle point, which a short run is slow to leave.
    shift *= words >= _FEW_WORDS if settings.lines == WALKS else _novelty(vocabulary) >= _NOVEL
    decide("score_shift", _rounded(shift) if settings.takes_row_rates else 0)
    # Shuffling takes time and a second copy on disk, and cuts very long lines.
    is_cheap = tokens <= _MOST_SHUFFLED and window <= _WIDEST_SHUFFLED
    decide("shuffle_lines", is_cheap and budget.epochs >= 1)
    return chosen
