"""The settings of each model, and the presets."""

from typing import Any, ClassVar

from fw2v.errors import SettingError
from fw2v.settings.rules import (
    MAX_COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    SWITCH,
    Declared,
    Effect,
    as_typed,
    choice,
    optional,
    real,
    setting,
    whole,
    with_default,
)
from fw2v.settings.text import CorpusSettings
from fw2v.system import machine

MAX_SIZE = 10_000
MAX_WINDOW = 10_000
MAX_NEGATIVES = 1_000
MAX_SOFTMAX_WORDS = 30_000
MAX_NGRAM = 100
_USUAL_GB = 4
_USUAL_BUCKETS = {"fasttext": 2_000_000, "floret": 50_000}

# Chosen on one half of a Wikipedia corpus, and confirmed on the other. A wider window loses on
# SimLex-999, and -add-context gains nothing.
_BOTH = {"window": 5, "sigma2": 10, "sample": 1e-4, "shuffle_lines": True}
PRESETS: dict[str, dict[str, Any]] = {
    "fast": {"iter": 4, "alpha": 0.06} | _BOTH,  # with fewer epochs it falls behind gensim
    "best": {"iter": 14, "alpha": 0.025, "negative": 11} | _BOTH,
}
AUTO = "auto"
_CHOSEN_BY_AUTO = "iter alpha sample window sigma2 negative ns_exponent shuffle_lines center"


def _describe_presets() -> str:
    spelt = (f"{preset} is {as_typed(values)}" for preset, values in PRESETS.items())
    return (
        f"A set of flags, over which those that are given win: {AUTO} chooses them from the "
        f"corpus's counts; {'; '.join(spelt)}."
    )


class WeightSettings(Declared):
    """The window, and the weight of each position in it."""

    window: int = setting(5, whole(1, MAX_WINDOW), "Greatest distance between the words of a pair.")
    sigma2: float | None = setting(
        None,
        optional(POSITIVE, "off"),
        "The variance X of the fuzzy weight exp(-d^2 / 2X) at distance d.",
        "off",
    )


class FitSettings(CorpusSettings):
    """The settings that the training of any model takes."""

    model: ClassVar[str]

    size: int = setting(100, whole(1, MAX_SIZE), "The dimension of the vectors.")
    iter: int = setting(5, whole(1, 1_000_000), "Passes over the corpus.")
    alpha: float = setting(0.05, optional(POSITIVE, "auto"), "Starting learning rate.")
    seed: int = setting(
        1, whole(0, MAX_COUNT), "With -threads 1, the same seed gives the same bytes."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("alpha", type(self).alpha)

    def described(self) -> dict[str, Any]:
        """Return the flags that tell one run from another, with the model's name."""
        return {"model": self.model} | self.as_flags()

    def undecided(self) -> list[str]:
        """Return the settings that hold only a stand-in until the corpus has been counted."""
        return []


def _repeatable() -> Any:
    return setting(False, SWITCH, "A seed gives the same bytes at any -threads, more slowly.")


def _freeze() -> Any:
    return setting(False, SWITCH, "Keep the vectors of -init fixed; learn only new words.")


class TrainSettings(FitSettings, WeightSettings):
    """The settings of word2vec."""

    model = "word2vec"

    preset: str | None = setting(
        None, optional(choice(AUTO, *PRESETS), "none"), _describe_presets(), "none", Effect.INDIRECT
    )
    alpha: float = with_default(FitSettings, "alpha", None, "0.025, or 0.05 with -cbow 1")
    min_alpha: float | None = setting(
        None, optional(NOT_NEGATIVE, "auto"), "Last learning rate.", "-alpha / 10,000"
    )
    sample: float = setting(
        1e-3,
        real("a number from 0 to 1", lambda value: 0 <= value <= 1),
        "Subsample words that are more frequent than this; 0 keeps them all.",
    )
    cbow: bool = setting(False, SWITCH, "Predict a word from its context's mean; 0 is skip-gram.")
    negative: int = setting(5, whole(0, MAX_NEGATIVES), "Negative samples for each prediction.")
    hs: bool = setting(False, SWITCH, "Hierarchical softmax; alone with -negative 0.")
    softmax: bool = setting(False, SWITCH, "The full softmax, in place of -negative and -hs.")
    fuzzy_update: str = setting(
        "input",
        choice("input", "both"),
        "Weight the step of the context's input vector alone, or of the output vectors too.",
    )
    shrink_window: bool = setting(
        True, SWITCH, "Draw each window's radius from 1 to -window; 0 keeps it fixed."
    )
    share_negatives: bool = setting(
        True, SWITCH, "Nearby pairs share their noise words; 0 trains pair by pair, more slowly."
    )
    plain: bool = setting(
        False,
        SWITCH,
        "Train by the plain kernel that states the paper's equations, far more slowly.",
    )
    ns_exponent: float = setting(
        0.75,
        real("a number from -10 to 10", lambda value: abs(value) <= 10),
        "Draw noise words by their count to this power.",
    )
    shuffle_lines: bool = setting(False, SWITCH, "Shuffle the lines, and not only blocks of them.")
    add_context: bool = setting(False, SWITCH, "Add each word's output vector to its input vector.")
    center: bool = setting(
        False, SWITCH, "Subtract the mean vector, so that fewer rare words are near common ones."
    )
    minn: int = setting(3, whole(0, MAX_NGRAM), "Characters in the shortest n-gram.")
    maxn: int = setting(
        0, whole(0, MAX_NGRAM), "And in the longest, such as 6. With 0, words have no subwords."
    )
    bucket: int = setting(
        None,
        optional(whole(1, 10**9), "auto"),
        "Rows that n-grams are hashed to. Only those that are used take memory.",
        "2000000, or 50000 with -hash floret",
    )
    hash: str = setting(
        "fasttext",
        choice(*_USUAL_BUCKETS),
        "floret keeps words and n-grams in one small table, for spaCy.",
    )
    hash_count: int = setting(2, whole(1, 4), "Rows for each n-gram, with -hash floret.")
    init_rate: float = setting(
        0.1,
        real("a number above 0, up to 1", lambda value: 0 < value <= 1),
        "The share of the learning rate that the vectors of -init get; new words get all of it.",
    )
    freeze: bool = _freeze()
    repeatable: bool = _repeatable()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("alpha", 0.05 if self.cbow else 0.025)
        if (self.min_alpha or 0) > self.alpha:
            raise SettingError("-min-alpha is the last learning rate, and cannot be above -alpha.")
        self._settle("bucket", _USUAL_BUCKETS[self.hash])
        if 0 < self.maxn < self.minn:
            raise SettingError(f"-maxn {self.maxn} is below -minn {self.minn}. Lower -minn.")
        if self.maxn and self.softmax:
            raise SettingError("-maxn does not go with -softmax 1. Use -negative or -hs 1.")
        if self.maxn and self.hash == "floret" and self.add_context:
            raise SettingError("A floret table is all that a word has. Use -add-context 0.")
        if self.plain and (self.cbow or self.hs or self.softmax or self.maxn):
            raise SettingError("-plain 1 trains only skip-gram with -negative, without subwords.")
        if self.softmax and self.hs:
            raise SettingError("-softmax 1 takes the place of -hs 1. Choose one.")
        if not (self.has_outputs or self.hs):
            raise SettingError("-negative 0 alone trains nothing. Add -hs 1 or -softmax 1.")
        if self.add_context and (self.freeze or not self.has_outputs):
            cause = "-freeze 1 keeps vectors as they are" if self.freeze else "a tree has none"
            raise SettingError(f"Output vectors cannot be added, as {cause}. Use -add-context 0.")

    @classmethod
    def implied(cls, given: dict[str, Any]) -> dict[str, Any]:
        return PRESETS.get(str(given.get("preset")), {})

    def undecided(self) -> list[str]:
        given = self.given().keys() - set(self._settled)
        if self.freeze:  # which keeps the vectors of -init where they are
            given.add("center")
        names = _CHOSEN_BY_AUTO.split() if self.preset == AUTO else []
        return [name for name in names if name not in given]

    @property
    def has_outputs(self) -> bool:
        """Whether words have output vectors, which a tree's nodes are not."""
        return self.softmax or self.negative > 0


class GloveSettings(FitSettings, WeightSettings):
    """The settings of GloVe. The defaults are those of its authors' demo."""

    model = "glove"

    window: int = with_default(WeightSettings, "window", 15)
    sigma2: float | None = with_default(WeightSettings, "sigma2", None, "off, which is 1/d")
    size: int = with_default(FitSettings, "size", 50)
    iter: int = with_default(FitSettings, "iter", 15)
    x_max: float = setting(10.0, POSITIVE, "Pairs counted fewer times than this matter less.")
    memory: float = setting(
        None,
        optional(real("a number of GB above 0", lambda value: 0 < value < 1e9), "auto"),
        "GB of memory for counting pairs. It changes no result.",
        f"{_USUAL_GB}, or a quarter of the memory if that is less",
        effect=Effect.NONE,
    )
    repeatable: bool = _repeatable()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._settle("memory", min(_USUAL_GB, machine.usable_memory() / 4e9))


class NnlmSettings(FitSettings):
    """The settings of the language model."""

    model = "nnlm"
    keeps_unknown = True

    max_vocab: int | None = with_default(CorpusSettings, "max_vocab", 10_000)
    iter: int = with_default(FitSettings, "iter", 2)
    alpha: float = with_default(FitSettings, "alpha", 0.1)
    context: int = setting(4, whole(1, 100), "Previous words from which the next is predicted.")
    hidden: int = setting(128, whole(1, 4096), "Units in the hidden layer.")
    freeze: bool = _freeze()


_KINDS: list[type[FitSettings]] = [TrainSettings, GloveSettings, NnlmSettings]
MODELS = {kind.model: kind for kind in _KINDS}
