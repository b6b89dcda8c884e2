"""Every setting of every job, declared once."""

from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar

from fw2v.errors import SettingError
from fw2v.settings.presets import PRESETS, describe_presets
from fw2v.settings.rules import (
    ENCODING,
    FILE,
    NAME,
    NOT_NEGATIVE,
    OUTPUT,
    PATHS,
    POSITIVE,
    SWITCH,
    WORDS,
    Declared,
    Rule,
    choice,
    flag,
    optional,
    real,
    setting,
    whole,
    with_default,
)
from fw2v.system import machine

MAX_SIZE = 10_000
MAX_WINDOW = 10_000
MAX_NEGATIVES = 1_000
MAX_SOFTMAX_WORDS = 30_000
MAX_MAPPED = 2_000
MAX_COUNT = 2**63 - 1
MAX_DISTINCT = 1_000_000_000  # ids have 31 bits
_USUAL_DISTINCT = 30_000_000
_USUAL_GB = 4
_BYTES_PER_DISTINCT = 200  # the table at its largest, while it is rebuilt


@dataclass(frozen=True, kw_only=True)
class TextSettings(Declared):
    """How text is read and counted."""

    min_count: int = setting(5, whole(0, MAX_COUNT), "Leave out words seen fewer times than this.")
    max_distinct: int = setting(
        None,
        optional(whole(100, MAX_DISTINCT), "auto"),
        "The most distinct tokens to count; past it, training prunes the rarest.",
        f"{_USUAL_DISTINCT}, or fewer in under 6 GB of memory",
    )
    lowercase: bool = setting(False, SWITCH, "Lower-case the corpus.")
    encoding: str = setting("utf-8", ENCODING, "The corpus's encoding. What is written is UTF-8.")
    threads: int = setting(
        None, optional(whole(1, 1024), "auto"), "Threads to work on.", "the usable cores"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle("threads", machine.usable_cores())
        affordable = machine.usable_memory() // _BYTES_PER_DISTINCT
        self.settle("max_distinct", min(_USUAL_DISTINCT, affordable))


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(TextSettings):
    """How text becomes a vocabulary and word ids."""

    keeps_unknown: ClassVar[bool] = False  # else words outside the vocabulary drop out

    max_vocab: int | None = setting(
        None, optional(whole(1, MAX_COUNT), "none"), "Keep only the N most frequent words.", "none"
    )


@dataclass(frozen=True, kw_only=True)
class WeightSettings(Declared):
    """The window, and the weight of each position in it."""

    window: int = setting(5, whole(1, MAX_WINDOW), "Greatest distance between the words of a pair.")
    sigma2: float | None = setting(
        None, optional(POSITIVE, "off"), "Weight a pair at distance d by exp(-d^2 / 2X).", "off"
    )


@dataclass(frozen=True, kw_only=True)
class FitSettings(CorpusSettings):
    """What the training of any model takes."""

    model: ClassVar[str]

    size: int = setting(100, whole(1, MAX_SIZE), "Numbers in each vector.")
    iter: int = setting(5, whole(1, 1_000_000), "Passes over the corpus.")
    alpha: float = setting(0.05, optional(POSITIVE, "auto"), "Starting learning rate.")
    seed: int = setting(
        1, whole(0, MAX_COUNT), "With -threads 1, the same seed gives the same bytes."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle("alpha", type(self).alpha)

    def described(self) -> dict[str, Any]:
        """All that tells one run from another."""
        return {"model": self.model} | self.as_flags()


def _freeze() -> Any:
    return setting(False, SWITCH, "Keep the vectors of -init fixed; learn only new words.")


@dataclass(frozen=True, kw_only=True)
class TrainSettings(FitSettings, WeightSettings):
    """What word2vec learns, and how."""

    model = "word2vec"

    preset: str | None = setting(
        None, optional(choice(*PRESETS), "none"), describe_presets(), "none"
    )
    alpha: float = with_default(FitSettings, "alpha", None, "0.025, or 0.05 with -cbow 1")
    sample: float = setting(
        1e-3,
        real("a number from 0 to 1", lambda value: 0 <= value <= 1),
        "Thin out words that are more frequent than this; 0 keeps them all.",
    )
    cbow: bool = setting(False, SWITCH, "Predict a word from its context's mean; 0 is skip-gram.")
    negative: int = setting(5, whole(0, MAX_NEGATIVES), "Noise words for each prediction.")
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
    ns_exponent: float = setting(
        0.75,
        real("a number from -10 to 10", lambda value: abs(value) <= 10),
        "Draw noise words by their count to this power.",
    )
    shuffle_lines: bool = setting(False, SWITCH, "Shuffle the lines, and not only blocks of them.")
    add_context: bool = setting(False, SWITCH, "Add each word's output vector to its input vector.")
    init_rate: float = setting(
        0.1,
        real("a number above 0, up to 1", lambda value: 0 < value <= 1),
        "The share of the learning rate that the vectors of -init get; new words get all of it.",
    )
    freeze: bool = _freeze()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle("alpha", 0.05 if self.cbow else 0.025)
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

    @property
    def has_outputs(self) -> bool:
        """Whether words have output vectors, which a tree's nodes are not."""
        return self.softmax or self.negative > 0


@dataclass(frozen=True, kw_only=True)
class GloveSettings(FitSettings, WeightSettings):
    """What GloVe learns, and how. The defaults are those of its authors' demo."""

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
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.settle("memory", min(_USUAL_GB, machine.usable_memory() / 4e9))


@dataclass(frozen=True, kw_only=True)
class NnlmSettings(FitSettings):
    """What the language model learns, and how."""

    model = "nnlm"
    keeps_unknown = True

    max_vocab: int | None = with_default(CorpusSettings, "max_vocab", 10_000)
    iter: int = with_default(FitSettings, "iter", 2)
    alpha: float = with_default(FitSettings, "alpha", 0.1)
    context: int = setting(4, whole(1, 100), "Previous words from which the next is predicted.")
    hidden: int = setting(128, whole(1, 4096), "Units in the hidden layer.")
    freeze: bool = _freeze()


MODELS: dict[str, type[FitSettings]] = {
    kind.model: kind for kind in (TrainSettings, GloveSettings, NnlmSettings)
}
# Their defaults depend on the machine, and they do not change what is learned.
MACHINE_FLAGS = ("threads", "max-distinct", "memory")


def _corpus() -> Any:
    description = "Tokenized text: a file, a directory or - for stdin. May be repeated."
    return setting(MISSING, PATHS, description)


def binary_switch() -> Any:
    return setting(False, SWITCH, "Write word2vec's binary format instead of text.")


def _input_format() -> Any:
    return setting(
        None,
        optional(choice("text", "binary", "glove"), "auto"),
        "The format of the vectors read, if it is not recognised; glove is text with no header.",
    )


@dataclass(frozen=True, kw_only=True)
class VectorInput(Declared):
    """How a vector file is read."""

    input_format: str | None = _input_format()


@dataclass(frozen=True, kw_only=True)
class RunFiles(Declared):
    """What the training of any model reads and writes."""

    train: tuple[str, ...] = _corpus()
    output: str | None = setting(
        None, OUTPUT, "Where the vectors go.", "vectors.txt, or vectors.bin with -binary 1"
    )
    binary: bool = binary_switch()
    save_vocab: str | None = setting(
        None, OUTPUT, "Write the vocabulary. With no -output, nothing is trained."
    )
    read_vocab: str | None = setting(None, FILE, "Take the words and their counts from this file.")
    report: str | None = setting(None, OUTPUT, "Write settings, counts, losses and times as JSON.")
    checkpoint: str | None = setting(
        None, OUTPUT, "Save the run here now and then, on SIGINT or SIGTERM, and at its end."
    )
    checkpoint_every: float = setting(600, NOT_NEGATIVE, "Seconds between checkpoints.")
    resume: bool = setting(False, SWITCH, "Continue from -checkpoint, or start afresh without one.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resume and not self.checkpoint:
            raise SettingError("-resume 1 needs -checkpoint FILE.")

    def named(self, rule: Rule) -> dict[str, str]:
        """The paths given, by flag: those written for OUTPUT, and those read for FILE."""
        names = [field.name for field in fields(self) if field.metadata["rule"] is rule]
        return {flag(name): getattr(self, name) for name in names if getattr(self, name)}

    @property
    def only_vocabulary(self) -> bool:
        """As in C, a vocabulary with nowhere for the vectors means that nothing is trained."""
        return self.named(OUTPUT).keys() - {"-report"} == {"-save-vocab"}

    @property
    def usual_output(self) -> str:
        return "vectors.bin" if self.binary else "vectors.txt"


@dataclass(frozen=True, kw_only=True)
class InitFiles(RunFiles):
    """The files of a model that can start from earlier vectors."""

    init: str | None = setting(None, FILE, "Start from these vectors, or from this checkpoint.")
    input_format: str | None = _input_format()


@dataclass(frozen=True, kw_only=True)
class TrainFiles(InitFiles):
    """What word2vec reads and writes."""

    classes: int = setting(0, whole(0, MAX_COUNT), "Write N word classes instead of the vectors.")
    save_context: str | None = setting(None, OUTPUT, "Also write the output vectors.")
    mpi: bool = setting(False, SWITCH, "Train one model across the ranks of mpiexec or srun.")


@dataclass(frozen=True, kw_only=True)
class NnlmFiles(InitFiles):
    """What the language model reads and writes."""

    save_model: str | None = setting(None, OUTPUT, "Write the whole model, for predict.")
    valid: str | None = setting(None, FILE, "Print the perplexity of this held-out text.")

    @property
    def only_vocabulary(self) -> bool:
        return super().only_vocabulary and not self.valid


def _restrict(default: int) -> Any:
    description = "Use only the first N words of the vectors; 0 uses them all."
    return setting(default, whole(0, MAX_COUNT), description)


@dataclass(frozen=True, kw_only=True)
class AnalogySettings(Declared):
    """How analogy questions are answered."""

    restrict: int = _restrict(30_000)
    protocol: str = setting(
        "gensim",
        choice("gensim", "word2vec"),
        "Count as gensim's evaluate_word_analogies does, or as C's compute-accuracy.",
    )
    method: str = setting(
        "add", choice("add", "mul"), "Combine the three similarities by sum or by product."
    )


@dataclass(frozen=True, kw_only=True)
class SimilaritySettings(Declared):
    """How rated pairs are scored."""

    restrict: int = _restrict(300_000)
    column: str | None = setting(
        None, optional(NAME, "auto"), "The heading, or the number from 1, of the scores' column."
    )


@dataclass(frozen=True, kw_only=True)
class PhraseSettings(TextSettings):
    """Which pairs of words are phrases."""

    threshold: float = setting(100, NOT_NEGATIVE, "Join pairs that score above this.")


@dataclass(frozen=True, kw_only=True)
class PhraseFiles(Declared):
    """What `word2phrase` reads and writes."""

    train: tuple[str, ...] = _corpus()
    output: str = setting(MISSING, FILE, "Where the text goes.")


@dataclass(frozen=True, kw_only=True)
class MapSettings(Declared):
    """What a map shows."""

    words: tuple[str, ...] = setting((), WORDS, "Words to draw, each with its neighbours.")
    top: int | None = setting(
        None,
        optional(whole(0, MAX_MAPPED), "auto"),
        "Neighbours for each of -words; without those, how many frequent words to draw.",
        "10, or 150",
    )
    method: str = setting("tsne", choice("tsne", "pca"), "How the vectors are flattened.")
    seed: int = setting(1, whole(0, 2**32 - 1), "Another seed gives another t-SNE layout.")


@dataclass(frozen=True, kw_only=True)
class SweepFiles(Declared):
    """What a sweep reads and writes."""

    train: tuple[str, ...] = _corpus()
    questions: str = setting(MISSING, FILE, "The analogy questions that score each run.")
    dir: str = setting(MISSING, FILE, "The folder that keeps the results.")
