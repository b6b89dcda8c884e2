"""The settings that name what a job reads and writes."""

from dataclasses import MISSING, dataclass, fields, replace
from typing import Any, TypeVar

from fw2v.errors import SettingError
from fw2v.settings.rules import (
    FILE,
    MAX_COUNT,
    NOT_NEGATIVE,
    OUTPUT,
    PATHS,
    SWITCH,
    Declared,
    Rule,
    choice,
    flag,
    optional,
    setting,
    whole,
)

Itself = TypeVar("Itself", bound="RunFiles")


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
        None, OUTPUT, "Save the run here now and then, on a signal to stop, and at its end."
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

    def with_usual_output(self: Itself) -> Itself:
        """A command's vectors must go somewhere, unlike those of a Python call."""
        usual = "vectors.bin" if self.binary else "vectors.txt"
        return replace(self, output=self.output or usual)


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


@dataclass(frozen=True, kw_only=True)
class PhraseFiles(Declared):
    """What `word2phrase` reads and writes."""

    train: tuple[str, ...] = _corpus()
    output: str = setting(MISSING, FILE, "Where the text goes.")


@dataclass(frozen=True, kw_only=True)
class SweepFiles(Declared):
    """What a sweep reads and writes."""

    train: tuple[str, ...] = _corpus()
    questions: str = setting(MISSING, FILE, "The analogy questions that score each run.")
    dir: str = setting(MISSING, FILE, "The folder that keeps the results.")
