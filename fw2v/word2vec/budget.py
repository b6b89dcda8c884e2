"""The one rule that chooses the settings a user left out, from the corpus's counts and a budget."""

import math
from typing import Any, NamedTuple

import numpy as np

from fw2v.corpus.vocabulary import Vocabulary
from fw2v.settings.declared import Origin
from fw2v.settings.models import BASKETS, SESSIONS, WALKS, TrainSettings
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END
from fw2v.word2vec.plan import highest_group_rate
from fw2v.word2vec.row_rates import POWER


class Budget(NamedTuple):
    """The work that a preset may spend.

    :param epochs: The factor on the default's number of epochs.
    :param window: The window in a large corpus.
    :param negatives: These fill whole tiles, in skip-gram with the two centres of a window group.
    :param alpha_count: The factor on the default's `-alpha-count`.
    :param sample: The factor on the default's `-sample`.
    """

    epochs: float
    window: int
    negatives: int
    alpha_count: float = 1
    sample: float = 1

    @property
    def is_ample(self) -> bool:
        """Whether it allows more work than the default."""
        return self.epochs > 1


class _ItemModel(NamedTuple):
    """The usual settings for one kind of lines of items."""

    epochs: int
    window: int
    negatives: int
    sigma2: float | None


BUDGETS = {
    "fast": Budget(epochs=0.6, window=5, negatives=5, alpha_count=1.5, sample=0.5),
    None: Budget(epochs=1, window=5, negatives=5),
    "auto": Budget(epochs=2, window=6, negatives=10, alpha_count=0.6),
    "best": Budget(epochs=2.5, window=9, negatives=16, alpha_count=0.6),
}

# A positional model learns far more from an epoch.
POSITIONAL_BUDGETS = {
    "fast": Budget(epochs=0.27, window=6, negatives=5, sample=0.5),
    None: Budget(epochs=0.5, window=8, negatives=5),
    "auto": Budget(epochs=0.75, window=11, negatives=5),
    "best": Budget(epochs=1.2, window=15, negatives=8),
}
_FEWEST_POSITIONAL_TOKENS = 3e6  # With fewer, skip-gram rates pairs of rare words better.
_POSITIONAL_RATE = 0.1  # This is the rate of a single epoch, and more epochs get less.
_POSITIONAL_ALPHA_COUNT = 2500

_LARGE = 20e6  # For this many tokens, the classic number of epochs is enough.
_SPARSE = 2.5e6  # With fewer tokens, a word needs wider windows to meet enough others.
_CLASSIC_EPOCHS = 5
_LEAST_EPOCHS = 3
_MOST_EPOCHS = 25
# One rate for all rows soon overfits a small corpus, so it gets only this share of the epochs.
_SHARE_AT_ONE_RATE = 0.6
_SAMPLED_COUNT = 1600  # Subsampling thins a word that has more tokens than this.
_LEAST_SAMPLE = 1e-4
_CLASSIC_SAMPLE = 1e-3
_FEW_WORDS = 1000  # Among so few words, nearly every pair occurs.
_NOVEL = 1  # Scores are shifted in a corpus that has at least this novelty.
_NOVELTY_OF_LANGUAGE = 2
_MOST_SHUFFLED_TOKENS = 100e6
_WIDEST_SHUFFLED_WINDOW = 50

_ITEM_MODELS = {
    BASKETS: _ItemModel(epochs=50, window=3, negatives=22, sigma2=None),
    SESSIONS: _ItemModel(epochs=30, window=6, negatives=70, sigma2=8),
}
_MANY_EVENTS = 1e6  # With more tokens of items than this, fewer epochs are enough.

_STEPS_PER_NODE = 790  # in all epochs together, which is what 10 walks of 80 nodes take
_MOST_WALK_EPOCHS = 5  # Whoever asks for few or short walks wants a short run.
_MOST_EPOCHS_AFTER_DEAD_ENDS = 50  # The same few steps teach no more by then.
_LEAST_WALK_SAMPLE = 6e-4  # A hub says more of its neighbours than a stop word does.
_NODES_IN_REACH = 8000
_LEAST_WALK_WINDOW = 3
_MOST_WALK_WINDOW = 10
_STEPS_SAMPLED = 200_000

# These are factors on the -alpha-count of text. The prior in CBOW's mean shortens the steps of
# items, and walks repeat their pairs.
_ALPHA_COUNTS = {BASKETS: 2, SESSIONS: 2, WALKS: 0.36}


def _rounded(value: float) -> float:
    """Round to two significant digits."""
    return float(f"{value:.2g}")


def _budget(settings: TrainSettings) -> Budget:
    return (POSITIONAL_BUDGETS if settings.positional else BUDGETS)[settings.preset]


def _novelty(vocabulary: Vocabulary) -> float:
    """Return how fast new words keep coming: 10 to 20 in text of any size, and less among items."""
    return float(vocabulary.distinct**1.5 / vocabulary.tokens)


def _window(settings: TrainSettings, tokens: int) -> int:
    """Return the budget's window, which an ample budget widens for skip-gram in a small corpus."""
    budget = _budget(settings)
    if settings.positional or not budget.is_ample:
        return budget.window
    return budget.window + round(10 / (1 + tokens / _SPARSE))


def _noise_exponent(settings: TrainSettings, epochs: int) -> float:
    """Return `-ns-exponent`.

    Each epoch draws rare words nearer to the common ones that they occur with. A lower exponent
    makes them noise more often, and so keeps them from crowding those words' neighbours.
    """
    if settings.positional:
        return _rounded(0.35 + 0.25 / epochs)
    return 0.5 if _budget(settings).is_ample else 0.75


def _has_row_rates(settings: TrainSettings, has_init: bool) -> bool:
    """Return whether each row is to have a learning rate that follows its word's count."""
    if "alpha_count" not in settings.undecided():
        return settings.alpha_count > 0
    if settings.maxn:
        return False  # N-grams learn from frequent words, so those must keep their rate.
    if has_init and not (settings.score_shift or settings.positional):
        return False  # Only a model of -init that has a shift was trained by row, and goes on so.
    return settings.takes_row_rates


def _epochs(settings: TrainSettings, vocabulary: Vocabulary, by_row: bool, has_init: bool) -> int:
    """Return the epochs that the budget affords, or fewer if more would only fit noise."""
    budget = _budget(settings)
    usual: float = _CLASSIC_EPOCHS
    # More epochs would make the vectors of -init drift, the more so the smaller the corpus.
    if not has_init:
        exponent = 0.4 if vocabulary.tokens < _LARGE else 0.2
        usual *= (_LARGE / vocabulary.tokens) ** exponent
    affordable = budget.epochs * min(usual, _MOST_EPOCHS)
    if settings.positional:
        return max(round(affordable), 1)
    if not by_row:
        affordable *= _SHARE_AT_ONE_RATE
    # A text has much to teach. A few items are soon learned.
    useful = _CLASSIC_EPOCHS + 1.6 * _novelty(vocabulary)
    least = _LEAST_EPOCHS if by_row or budget.epochs < 1 else _CLASSIC_EPOCHS
    return max(round(min(affordable, useful)), least)


def _rate(settings: TrainSettings, epochs: int, window: int, by_row: bool, has_init: bool) -> float:
    """Return `-alpha`. Until it is chosen, `settings` hold the classic rate."""
    rate = settings.alpha
    if settings.positional:
        rate = _rounded(_POSITIONAL_RATE * epochs**-0.4)
    elif by_row and BUDGETS[settings.preset].is_ample and not settings.cbow:
        highest = highest_group_rate(min(window, 20))
        rate = min(rate, math.floor(1000 * highest) / 1000)
    elif settings.maxn and not has_init:
        rate = _rounded(rate * np.clip(10 / epochs, 1, 2))
    return max(rate, settings.min_alpha or 0)


def _alpha_count(
    settings: TrainSettings, vocabulary: Vocabulary, epochs: int, window: int, rate: float
) -> float:
    """Return `-alpha-count`. More epochs and pairs are more steps, so each can be shorter."""
    if settings.positional:
        return _POSITIONAL_ALPHA_COUNT
    others_in_line = max(vocabulary.tokens / vocabulary.lines - 1, 1)
    pairs_per_token = min(window + 1, others_in_line)
    budget = BUDGETS[settings.preset]
    count = budget.alpha_count * 6 / pairs_per_token / (1 / 1800 + epochs / 12_000)
    count *= _ALPHA_COUNTS.get(settings.lines, 1)
    return _rounded(count * (settings.alpha / rate) ** (1 / POWER))


def _words_seen(vocabulary: Vocabulary) -> int:
    return max(int(np.count_nonzero(vocabulary.counts)), 1)


def _sample(settings: TrainSettings, vocabulary: Vocabulary, has_init: bool) -> float:
    """Return `-sample`, the frequency above which words are subsampled."""
    if has_init:
        sample = _CLASSIC_SAMPLE
    else:
        usual = np.clip(_SAMPLED_COUNT / vocabulary.tokens, _LEAST_SAMPLE, _CLASSIC_SAMPLE)
        sample = _budget(settings).sample * usual
        if settings.lines == WALKS:
            sample = max(sample, _LEAST_WALK_SAMPLE)
    # Only words far above the mean frequency are thinned, so a small vocabulary stays whole.
    sample = max(sample, 2 / _words_seen(vocabulary))
    return _rounded(min(sample, 1))


def _score_shift(
    settings: TrainSettings, vocabulary: Vocabulary, negatives: int, epochs: int
) -> float:
    """Return `-score-shift`, which is about how far below 0 unrelated words would score."""
    if not settings.takes_row_rates:
        return 0
    words = _words_seen(vocabulary)
    # Items that recur in runs lose by a shift. Part of one is worse than none: near log k, the
    # random start is a saddle point, which a short run is slow to leave.
    gains = words >= _FEW_WORDS if settings.lines == WALKS else _novelty(vocabulary) >= _NOVEL
    if not gains:
        return 0.0
    # With k negatives, unrelated words score -log k, and less where most pairs never occur.
    beyond = 1.4
    if settings.positional:
        # One epoch leaves rare words rough, and they then gain by sharing a direction.
        beyond = 1.0 if epochs > 1 else 0.2
    return _rounded((math.log(max(negatives, 1)) + beyond) * words / (words + _FEW_WORDS))


def _for_items(settings: TrainSettings, vocabulary: Vocabulary) -> dict[str, Any]:
    """Return the model and the epochs for baskets or sessions.

    Narrow windows over shuffled baskets overfit far less than whole baskets do, and teach the model
    to answer for one item as well as for many. Each epoch draws new ones, so many epochs gain.
    """
    usual = _ITEM_MODELS[settings.lines]
    epochs = usual.epochs * min(_MANY_EVENTS / vocabulary.tokens, 1) ** 0.4
    return {
        "cbow": not settings.plain,
        "window": usual.window,
        "sigma2": usual.sigma2,
        "negative": usual.negatives,
        "ns_exponent": 0.75,
        "sample": 0,
        "iter": max(round(BUDGETS[settings.preset].epochs * epochs), _CLASSIC_EPOCHS),
    }


def _return_share(spool: Spool) -> float:
    """Return the share of a walk's steps that go straight back: about 1 / the mean degree."""
    ids = spool.read(0, min(spool.length, _STEPS_SAMPLED))
    before = ids[:-2]
    node = ids[1:-1]
    after = ids[2:]
    is_inside = (before != LINE_END) & (node != LINE_END) & (after != LINE_END)
    returns = np.count_nonzero(is_inside & (before == after))
    steps = np.count_nonzero(is_inside)
    # Smoothing keeps the share off 0 and 1, as the window is divided by its logarithm.
    return (returns + 1) / (steps + 2)


def _walk_epochs(settings: TrainSettings, vocabulary: Vocabulary, spool: Spool) -> int:
    """Return the epochs by the steps that were really walked, which dead ends may make few."""
    steps = max(vocabulary.tokens - vocabulary.lines, 1)
    wanted = _STEPS_PER_NODE * _words_seen(vocabulary) / steps
    full_length = settings.walk_length if settings.graph else spool.longest_line
    steps_without_dead_ends = vocabulary.lines * (full_length - 1)
    most = min(_MOST_WALK_EPOCHS * steps_without_dead_ends / steps, _MOST_EPOCHS_AFTER_DEAD_ENDS)
    return max(round(BUDGETS[settings.preset].epochs * min(wanted, most)), 1)


def _for_walks(settings: TrainSettings, vocabulary: Vocabulary, spool: Spool) -> dict[str, Any]:
    """Return the model and the epochs for random walks.

    A node is known by the nodes that its windows reach. Among many neighbours a few steps reach
    them all, so only a sparse graph gains by a wide window.
    """
    window = math.log(_NODES_IN_REACH) / -math.log(_return_share(spool))
    return {
        "cbow": False,
        "window": int(np.clip(round(window), _LEAST_WALK_WINDOW, _MOST_WALK_WINDOW)),
        "sigma2": None,
        "negative": 5,
        "ns_exponent": 0.75,
        "iter": _walk_epochs(settings, vocabulary, spool),
        "shuffle_lines": False,  # Walks already come in a random order.
    }


def _for_text(settings: TrainSettings, vocabulary: Vocabulary, has_init: bool) -> dict[str, Any]:
    """Return whether a preset is to train a positional model."""
    positional = settings.positional
    if "positional" in settings.undecided():
        positional = not has_init and _suits_positional(vocabulary)
    return {"positional": positional, "add_context": positional and not has_init}


def _suits_positional(vocabulary: Vocabulary) -> bool:
    """Return whether a corpus is enough text for a positional model to beat skip-gram.

    Lines of ids bring few new words, and their order may mean nothing.
    """
    if vocabulary.items or vocabulary.catalog:
        return False
    is_language = _novelty(vocabulary) >= _NOVELTY_OF_LANGUAGE
    return vocabulary.tokens >= _FEWEST_POSITIONAL_TOKENS and is_language


def _for_lines(
    settings: TrainSettings, vocabulary: Vocabulary, spool: Spool, has_init: bool
) -> dict[str, Any]:
    """Return the settings that suit what the lines hold."""
    if settings.lines in _ITEM_MODELS:
        return _for_items(settings, vocabulary)
    if settings.lines == WALKS:
        return _for_walks(settings, vocabulary, spool)
    return _for_text(settings, vocabulary, has_init)


def choose(
    settings: TrainSettings, vocabulary: Vocabulary, spool: Spool, has_init: bool
) -> dict[str, Any]:
    """Return values for the undecided `settings`. Each follows any that the user gave.

    :param spool: The corpus, as the ids of `vocabulary`.
    :param has_init: Whether the run starts from the vectors of `-init`.
    """
    suited = _for_lines(settings, vocabulary, spool, has_init)
    chosen = {name: value for name, value in suited.items() if name in settings.undecided()}
    settings = settings.filled(chosen, Origin.CHOSEN)
    undecided = settings.undecided()
    budget = _budget(settings)

    def decide(name: str, value: Any) -> Any:
        """Choose `value` if the setting is undecided, and return the value that then holds."""
        if name in undecided:
            chosen[name] = value
        return chosen.get(name, getattr(settings, name))

    window = decide("window", _window(settings, vocabulary.tokens))
    decide("sigma2", _rounded(0.45 * window**2))
    negatives = decide("negative", budget.negatives)

    by_row = _has_row_rates(settings, has_init)
    epochs = decide("iter", _epochs(settings, vocabulary, by_row=by_row, has_init=has_init))
    decide("ns_exponent", _noise_exponent(settings, epochs))
    rate = decide("alpha", _rate(settings, epochs, window, by_row=by_row, has_init=has_init))
    alpha_count = _alpha_count(settings, vocabulary, epochs=epochs, window=window, rate=rate)
    decide("alpha_count", alpha_count if by_row else 0.0)
    decide("sample", _sample(settings, vocabulary, has_init))
    decide("score_shift", _score_shift(settings, vocabulary, negatives, epochs))

    # Shuffling takes time and a second copy on disk, and cuts very long lines.
    is_cheap = vocabulary.tokens <= _MOST_SHUFFLED_TOKENS and window <= _WIDEST_SHUFFLED_WINDOW
    # A positional model takes few, long steps, and so loses several points in a text's own order.
    gains_enough = budget.epochs >= 1 or settings.positional
    decide("shuffle_lines", is_cheap and gains_enough)
    return chosen
