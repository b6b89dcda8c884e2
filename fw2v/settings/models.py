"""The settings of each model, and the presets."""

from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from fw2v.errors import SettingError
from fw2v.settings.declared import (
    Declared,
    Effect,
    Origin,
    as_typed,
    by_name,
    setting,
    with_default,
)
from fw2v.settings.graph import WALK_FLAGS, WalkSettings
from fw2v.settings.rules import (
    MAX_COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    SWITCH,
    choice,
    optional,
    real,
    whole,
)
from fw2v.settings.text import CorpusSettings
from fw2v.system import machine

MAX_SIZE = 10_000
LAST_RATE_SHARE = 1e-4  # Without -min-alpha, the rate falls to this share of -alpha.
MAX_WINDOW = 10_000
MAX_NEGATIVES = 1_000
MAX_SOFTMAX_WORDS = 30_000
MAX_NGRAM = 100
_USUAL_GB = 4
_USUAL_BUCKETS = {"fasttext": 2_000_000, "floret": 50_000}

CLASSIC = "classic"
PRESETS = "fast", "auto", "best", CLASSIC
# These say how hard to train. Every preset but classic chooses them.
_EFFORT = ["iter", "alpha", "alpha_count", "sample", "score_shift", "shuffle_lines"]
# These are chosen only under fast, auto and best, or for lines that are not text.
_MODEL = ["window", "sigma2", "negative", "ns_exponent"]
# Whoever gives one of these has a model in mind, so -group-by chooses none.
_ARCHITECTURE = {
    *_MODEL,
    "cbow",
    "positional",
    "hs",
    "softmax",
    "shrink_window",
    "fuzzy_update",
    "plain",
    "maxn",
}
# A positional model needs these values. Each comes with the reason, for a message.
_OF_POSITIONAL = {
    "cbow": (True, "it is a kind of CBOW"),
    "shrink_window": (False, "it learns the weights of a fixed window"),
    "hs": (False, "its result is the output vectors of negative sampling"),
    "softmax": (False, "its result is the output vectors of negative sampling"),
    "maxn": (0, "its result is the output vectors, which have no n-grams"),
    "plain": (False, "the plain kernel is the paper's skip-gram"),
    "share_negatives": (True, "its centres always share their noise words"),
    "fuzzy_update": ("input", "its weights act in the hidden vector"),
    "graph": (False, "it learns the order of words in text"),
    "lines": ("text", "it learns the order of words in text"),
}
# Whoever gives one of these has another model in mind, so no preset chooses a positional one.
_NOT_POSITIONAL = {"cbow", "sigma2", "hs", "softmax", "plain", "maxn"}
# The same holds for these, as skip-gram's values would not suit it.
_RATES = {"alpha", "alpha_count", "score_shift"}
# An update does not take these over: they describe one run, or come with the n-grams or the rules.
_OF_ONE_RUN = {
    "preset",
    "plain",
    "repeatable",
    "freeze",
    "init_rate",
    "threads",
    "max_distinct",
    "encoding",
    "minn",
    "maxn",
    "bucket",
    "hash",
    "hash_count",
}
# The stored settings that no longer suit an update which changes one of these.
_DEPENDENT = {
    "alpha": ["alpha_count", "min_alpha"],
    "cbow": ["alpha", "alpha_count", "min_alpha"],
    "maxn": ["alpha_count", "softmax", "propagate"],
    "positional": [
        *_EFFORT,
        *_MODEL,
        *_OF_POSITIONAL.keys() - {"lines", "graph"},
        "min_alpha",
        "add_context",
        "center",
    ],
    "hs": ["alpha_count", "score_shift", "softmax", "negative"],
    "softmax": ["alpha_count", "score_shift", "hs", "negative"],
    "graph": [*WALK_FLAGS, "lines", "min_count", "propagate"],
    "preset": ["iter", "alpha", "alpha_count", "min_alpha", "sample", "shuffle_lines"],
}

# These are the values of -lines.
TEXT = "text"
BASKETS = "baskets"
SESSIONS = "sessions"
WALKS = "walks"


class WeightSettings(Declared):
    """The window, and the weight of each position in it."""

    window: int = setting(5, whole(1, MAX_WINDOW), "Greatest distance between the words of a pair.")
    sigma2: float | None = setting(
        None,
        optional(POSITIVE, "off"),
        "The variance X of the fuzzy weight exp(-d^2 / 2X) at distance d.",
        shown="off",
    )

    @staticmethod
    def stored_in(flags: Mapping[str, Any]) -> "WeightSettings":
        """Return the window and the weights among a model's stored `flags`."""
        return WeightSettings().filled(by_name(flags), Origin.STORED)


class FitSettings(WalkSettings, CorpusSettings):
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
        self._derive("alpha", type(self).alpha)

    def _implied_defaults(self) -> dict[str, Any]:
        defaults = super()._implied_defaults()
        if self.graph:
            defaults["min_count"] = 1
        return defaults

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
        None,
        optional(choice(*PRESETS), "none"),
        "The budget by which flags that are not given are chosen from the corpus's counts. none "
        "chooses only how hard to train; fast, auto and best also the model, its window and its "
        "noise. classic chooses nothing, and has the C tool's rates.",
        shown="none",
        effect=Effect.INDIRECT,
    )
    lines: str = setting(
        TEXT,
        choice(TEXT, BASKETS, SESSIONS, WALKS),
        "What a line holds: text, a basket of items in no order, a session of items in turn, or a "
        "walk on a graph. For all but text, the model is chosen too.",
        shown="walks with -graph 1; baskets or sessions with -group-by, unless a flag names a "
        "model",
    )
    iter: int = with_default(FitSettings, "iter", 5, shown="chosen; classic has 5")
    alpha: float = with_default(
        FitSettings, "alpha", None, shown="chosen; classic has 0.025, or 0.05 for CBOW"
    )
    alpha_count: float = setting(
        0,
        NOT_NEGATIVE,
        "A word that is trained X times gets -alpha, a rarer one more and a commoner one less. "
        "With 0, all get -alpha.",
        shown="chosen; 0 if -alpha is given, and in classic",
    )
    score_shift: float = setting(
        0,
        real("a number from 0 to 10", lambda value: 0 <= value <= 10),
        "Subtract X from each pair's score, so that vectors need no common direction to do it.",
        shown="chosen; classic has 0",
    )
    min_alpha: float | None = setting(
        None, optional(NOT_NEGATIVE, "auto"), "Last learning rate.", shown="-alpha / 10,000"
    )
    sample: float = setting(
        1e-3,
        real("a number from 0 to 1", lambda value: 0 <= value <= 1),
        "Subsample words that are more frequent than this; 0 keeps them all.",
        shown="chosen; classic has 0.001",
    )
    cbow: bool = setting(False, SWITCH, "Predict a word from its context's mean; 0 is skip-gram.")
    positional: bool = setting(
        False,
        SWITCH,
        "CBOW that learns a weight for each offset and dimension, starting from the fuzzy weight. "
        "The result is the output vectors.",
        shown="0; fast, auto and best choose it for a large text",
    )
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
    shuffle_lines: bool = setting(
        False,
        SWITCH,
        "Shuffle the lines, and not only blocks of them.",
        shown="chosen; classic has 0",
    )
    add_context: bool = setting(
        False,
        SWITCH,
        "Add each word's output vector to its input vector. A positional model adds a share of "
        "the input vector to the output vector.",
        shown="0; fast, auto and best choose it with -positional 1",
    )
    center: bool = setting(
        False, SWITCH, "Subtract the mean vector, so that fewer rare words are near common ones."
    )
    propagate: bool = setting(
        False,
        SWITCH,
        "Smooth the trained node vectors over the graph.",
        shown="1 with -graph 1; 0 in classic, and with -maxn",
    )
    minn: int = setting(3, whole(0, MAX_NGRAM), "Characters in the shortest n-gram.")
    maxn: int = setting(
        0, whole(0, MAX_NGRAM), "And in the longest, such as 6. With 0, words have no subwords."
    )
    bucket: int = setting(
        None,
        optional(whole(1, 10**9), "auto"),
        "Rows that n-grams are hashed to. Only those that are used take memory.",
        shown="2000000, or 50000 with -hash floret",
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
        "The share of the learning rate that the vectors of -init get; new words get all of it. "
        "In a model, it is that of a word with 5% of all its tokens in this corpus.",
    )
    freeze: bool = _freeze()
    repeatable: bool = _repeatable()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._derive("alpha", 0.05 if self.cbow else 0.025)
        self._derive("bucket", _USUAL_BUCKETS[self.hash])
        if (self.min_alpha or 0) > self.alpha:
            raise SettingError("-min-alpha is the last learning rate, and cannot be above -alpha.")
        self._check_positional()
        self._check_subwords()
        self._check_loss()

    def _check_positional(self) -> None:
        if not self.positional:
            return
        for name, (needed, reason) in _OF_POSITIONAL.items():
            value = getattr(self, name)
            if value != needed:
                pair = as_typed({name: value})
                raise SettingError(f"-positional 1 does not go with {pair}, as {reason}.")
        if not self.negative:
            raise SettingError("-positional 1 needs noise words. Raise -negative above 0.")

    def _check_subwords(self) -> None:
        if 0 < self.maxn < self.minn:
            raise SettingError(f"-maxn {self.maxn} is below -minn {self.minn}. Lower -minn.")
        if self.maxn and self.propagate:
            raise SettingError(
                "-propagate 1 does not go with -maxn, as a node that is composed from its n-grams "
                "has no neighbours. Drop one."
            )
        if self.maxn and self.softmax:
            raise SettingError("-maxn does not go with -softmax 1. Use -negative or -hs 1.")
        if self.maxn and self.hash == "floret" and self.add_context:
            raise SettingError("A floret table is all that a word has. Use -add-context 0.")

    def _check_loss(self) -> None:
        if self.plain and (self.cbow or self.hs or self.softmax or self.maxn):
            raise SettingError("-plain 1 trains only skip-gram with -negative, without subwords.")
        if (self.alpha_count or self.score_shift) and not self.takes_row_rates:
            raise SettingError(
                "-alpha-count and -score-shift do not go with -hs, -softmax or -plain."
            )
        if self.softmax and self.hs:
            raise SettingError("-softmax 1 takes the place of -hs 1. Choose one.")
        if not (self.has_outputs or self.hs):
            raise SettingError("-negative 0 alone trains nothing. Add -hs 1 or -softmax 1.")
        # A positional model's vectors can stay as they are, which its trainer checks.
        would_thaw = self.freeze and not self.positional
        if self.add_context and (would_thaw or not self.has_outputs):
            cause = "-freeze 1 keeps vectors as they are" if self.freeze else "a tree has none"
            raise SettingError(f"Output vectors cannot be added, as {cause}. Use -add-context 0.")

    def check_walks(self) -> None:
        super().check_walks()
        if self.propagate and not self.graph:
            raise SettingError("-propagate needs -graph 1.")

    def _implied_defaults(self) -> dict[str, Any]:
        defaults = super()._implied_defaults()
        if self.graph:
            defaults["lines"] = WALKS
            defaults["propagate"] = self.preset != CLASSIC and not self.maxn
        if self.preset == CLASSIC:
            defaults["tokenize"] = "none"
        if self.positional:
            defaults["cbow"] = True
            defaults["shrink_window"] = False
        return defaults

    def undecided(self) -> list[str]:
        if self.preset == CLASSIC:
            return []
        names = list(_EFFORT)
        if self.lines in (BASKETS, SESSIONS) or (self.lines == WALKS and self.leaves_model_open):
            names += [*_MODEL, "cbow"]
        elif self.preset and (self.positional or self._may_be_positional):
            names += ["positional", "add_context", *_MODEL]
        elif self.preset or self.positional:
            names += _MODEL
        if not self.is_open("alpha"):
            # As in the C tool, a rate that the user names is the rate of every row.
            names.remove("alpha_count")
        return [name for name in names if self.is_open(name)]

    @property
    def _may_be_positional(self) -> bool:
        """Whether no other setting keeps a preset from choosing `-positional 1`."""
        if "positional" in self._omitted or not self.is_open("positional"):
            return False
        if any(self.origin(name) >= Origin.STORED for name in _NOT_POSITIONAL):
            return False
        suits = all(
            self.is_open(name) or getattr(self, name) == needed
            for name, (needed, _) in _OF_POSITIONAL.items()
        )
        return suits and self.negative > 0 and all(map(self.is_open, _RATES))

    @property
    def leaves_model_open(self) -> bool:
        """Whether neither the user nor a stored model says which model to train."""
        is_named = any(self.origin(name) >= Origin.STORED for name in _ARCHITECTURE)
        return self.preset != CLASSIC and not is_named

    def carried_on(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Return those of a model's `stored` flags that an update with these settings keeps."""
        earlier = by_name(stored)
        dropped = set(_OF_ONE_RUN)
        for name, value in self.given().items():
            if name in ("alpha", "preset") or value != earlier.get(name, 0):
                dropped.update(_DEPENDENT.get(name, ()))
        rules_out_positional = any(
            self.given().get(name, needed) != needed for name, (needed, _) in _OF_POSITIONAL.items()
        )
        if earlier.get("positional") and rules_out_positional:
            dropped.update(["positional", *_DEPENDENT["positional"]])
        if earlier.get("negative") and "window" not in dropped:
            # Only -negative 0 depends on another loss, so the same model keeps any other number.
            dropped.discard("negative")
        return {name: value for name, value in earlier.items() if name not in dropped}

    @property
    def takes_row_rates(self) -> bool:
        """Whether the loss is negative sampling alone, in the tuned kernel."""
        return not (self.hs or self.softmax or self.plain)

    @property
    def has_outputs(self) -> bool:
        """Whether words have output vectors, which a tree's nodes are not."""
        return self.softmax or self.negative > 0

    @property
    def matrix_names(self) -> list[str]:
        """The names of the model's matrices that have a row for each word."""
        names = ["inputs"]
        if self.has_outputs:
            names.append("outputs")
        if self.hs:
            names.append("tree")
        return names


class ComparisonSettings(TrainSettings):
    """The settings of the models that `drift`, `axis` and `stability` train.

    They take no graph, as its walks are no sample of independent texts.
    """

    _omitted: ClassVar[Collection[str]] = (*WALK_FLAGS, "propagate")


class ContrastSettings(ComparisonSettings):
    """The settings of `drift` and `axis`, whose tests were calibrated on skip-gram and CBOW."""

    _omitted = (*WALK_FLAGS, "propagate", "positional")


class GloveSettings(FitSettings, WeightSettings):
    """The settings of GloVe. The defaults are those of its authors' demo."""

    model = "glove"

    window: int = with_default(WeightSettings, "window", 15)
    sigma2: float | None = with_default(WeightSettings, "sigma2", None, shown="off, which is 1/d")
    size: int = with_default(FitSettings, "size", 50)
    iter: int = with_default(FitSettings, "iter", 15)
    x_max: float = setting(10.0, POSITIVE, "Pairs counted fewer times than this matter less.")
    memory: float = setting(
        None,
        optional(real("a number of GB above 0", lambda value: 0 < value < 1e9), "auto"),
        "GB of memory for counting pairs. It changes no result.",
        shown=f"{_USUAL_GB}, or a quarter of the memory if that is less",
        effect=Effect.NONE,
    )
    repeatable: bool = _repeatable()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._derive("memory", min(_USUAL_GB, machine.usable_memory() / 4e9))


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
