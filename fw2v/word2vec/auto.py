"""`-preset auto`: the settings that suit a corpus, from its counts of tokens and of words."""

from typing import Any

import numpy as np

from fw2v.settings.models import TrainSettings
from fw2v.sgd.update import TILE
from fw2v.types import Longs

_LARGE = 20e6  # tokens, past which more text does the work of more epochs
_SPARSE = 2.5e6  # tokens, below which a word needs wider windows to meet enough others
_EPOCHS_OF_SUBWORDS = 0.7  # as a share, since each of their steps teaches many words


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def choose(settings: TrainSettings, tokens: int, counts: Longs) -> dict[str, Any]:
    """Values for those of `settings` that are undecided. Each follows any that the user gave."""
    undecided, chosen = settings.undecided(), {}
    words, subwords = int(np.count_nonzero(counts)), settings.maxn > 0

    def decide(name: str, value: Any) -> Any:
        if name in undecided:
            chosen[name] = value
        return chosen.get(name, getattr(settings, name))

    smallness = 1 / (1 + (tokens / _LARGE) ** 2)
    affordable = 3 + 19 * smallness + 2e6 / (tokens + 1e5)
    useful = 4 + 15 * words**1.5 / tokens  # a few words are soon learned, and more would fit noise
    share = _EPOCHS_OF_SUBWORDS if subwords else 1
    epochs = decide("iter", round(min(max(share * affordable, 3), useful)))

    # A higher rate makes up for epochs that would have been useful, but take too long.
    hurry = 0.2 / (affordable if "iter" in undecided else epochs)
    rate = min(max(hurry, 0.04 if subwords else 0.02), 0.05) * (2 if settings.cbow else 1)
    decide("alpha", max(_rounded(rate), settings.min_alpha or 0))

    decide("sample", _rounded(min(1e-5 + 2 / words, 1)))
    window = decide("window", round(5 + subwords + 10 / (1 + tokens / _SPARSE)))
    decide("sigma2", _rounded(0.45 * window**2))
    # A tile holds the word and its noise, and costs the same however full it is.
    tiles = min(round(1 + smallness * words**0.5 / 90), 2 if subwords else 3)
    decide("negative", TILE * tiles - 1)
    decide("ns_exponent", 0.5)
    decide("shuffle_lines", True)
    decide("center", True)
    return chosen
