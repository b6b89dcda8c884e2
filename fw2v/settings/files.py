"""The settings that name what a job reads and writes."""

from dataclasses import MISSING, fields

from typing_extensions import Self

from fw2v.errors import SettingError
from fw2v.settings.declared import Declared, Origin, flag, setting, with_default
from fw2v.settings.rules import (
    ANY_PATHS,
    COLUMNS,
    FILE,
    MAX_COUNT,
    NAME,
    NOT_NEGATIVE,
    OUTPUT,
    PATHS,
    SWITCH,
    Rule,
    choice,
    listed,
    optional,
    whole,
)

VALID_TOP = 10
MAX_GROUPS = 30  # One comparison takes at most so many groups or periods.
DATE_ORDERS = "dmy", "mdy", "ymd"
OUTPUT_FORMATS = (
    "text",
    "binary",
    "glove",
    "model",
    "npy",
    "projector",
    "fasttext",
    "ftz",
    "floret",
    "model2vec",
)


class VectorInput(Declared):
    """The format of a vector file that is read."""

    input_format: str | None = setting(
        None,
        optional(choice("text", "binary", "glove"), "auto"),
        "The format of the vectors read, if it is not recognised; glove is text with no header.",
    )


class LayoutFiles(Declared):
    """The layout of some text, and the lists that go with it."""

    unit: str = setting(
        "line",
        choice("line", "paragraph", "file"),
        "What a window may not cross; a paragraph ends at a blank line.",
    )
    field: str | tuple[str, ...] | None = setting(
        None,
        COLUMNS,
        "Read this column of CSV, TSV, JSON Lines or Parquet, by its name or its position from 1. "
        "Repeat to join texts.",
    )
    header: bool | None = setting(
        None,
        optional(SWITCH, "auto"),
        "Whether the first row of a table names its columns.",
        shown="1, or 0 if all columns are given by position",
    )
    group_by: str | tuple[str, ...] | None = setting(
        None,
        COLUMNS,
        "Make one line of the rows alike in this column, with a token for each. May be repeated.",
    )
    order_by: str | tuple[str, ...] | None = setting(
        None,
        COLUMNS,
        "Order each group by this column's numbers or dates. Repeat to break ties.",
        shown="the file's order",
    )
    date_order: str | None = setting(
        None,
        optional(choice(*DATE_ORDERS), "auto"),
        "How a date such as 01/02/03 is read, if its column leaves that open.",
    )
    stopwords: str | None = setting(None, FILE, "Leave out these words, one to a line.")
    phrases: str | None = setting(None, FILE, "Join these phrases, from word2phrase -save-phrases.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order_by is not None and self.group_by is None:
            raise SettingError("-order-by needs -group-by NAME, the groups that it orders.")
        if self.date_order is not None and not (self.order_by or getattr(self, "cuts", ())):
            raise SettingError("-date-order needs -order-by NAME, the column of the dates.")
        if self.group_by is not None and self.field is None:
            raise SettingError("-group-by needs -field NAME, the column of the items.")

    def named(self, rule: Rule) -> dict[str, str]:
        """Return the paths by flag: those written for OUTPUT, and those read for FILE."""
        names = [field.name for field in fields(self) if field.metadata["rule"] is rule]
        return {flag(name): getattr(self, name) for name in names if getattr(self, name)}


class ItemFiles(Declared):
    """The table of the items' attributes, and the length of the list that `-valid` scores."""

    items: str | None = setting(None, FILE, "A table with a row for each item.")
    item_field: str | None = setting(
        None,
        optional(NAME, "auto"),
        "The column of -items that holds the ids.",
        shown="that of -field, or else the first",
    )
    item_features: tuple[str, ...] = setting(
        (), listed(NAME), "Columns of -items whose values are rows that items share."
    )
    item_name: str | None = setting(
        None, optional(NAME, "none"), "A column of -items to show beside an id, and accept for it."
    )
    valid_top: int = setting(VALID_TOP, whole(1, MAX_COUNT), "Guesses for each token of -valid.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "item_features", "item_name", "item_field":
            if getattr(self, name) and not self.items:
                raise SettingError(f"{flag(name)} needs -items TABLE, which has the columns.")
        if self.valid_top != VALID_TOP and not getattr(self, "valid", None):
            raise SettingError("-valid-top needs -valid FILE, the held-out data.")


class _Corpus(Declared):
    """The paths of a corpus. As a base class of its own, it comes first among the flags."""

    train: tuple[str, ...] = setting(
        MISSING, PATHS, "The corpus: a file, a directory or - for stdin. May be repeated."
    )


class CorpusFiles(LayoutFiles, _Corpus):
    """The paths and the layout of a corpus."""


class EdgeFiles(CorpusFiles):
    """The paths and the layout of a corpus that may be a graph."""

    weight_field: str | None = setting(
        None, optional(NAME, "none"), "The column of the edges' weights, under -graph 1."
    )


class RunFiles(EdgeFiles):
    """The files that the training of any model reads and writes."""

    output: str | None = setting(
        None,
        OUTPUT,
        "Where the vectors go: as text, or as the ending .bin, .npy or .fw2v says.",
        shown="vectors.txt, or vectors.bin with -binary 1; none with -save-model",
    )
    binary: bool = setting(
        False, SWITCH, "Write word2vec's binary format, or with 0 its text.", shown="by the name"
    )
    save_model: str | None = setting(
        None, OUTPUT, "Write the whole model, with the rules by which its text was read."
    )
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

    @property
    def only_vocabulary(self) -> bool:
        """Whether the vectors have nowhere to go, so that, as in C, nothing is trained."""
        return self.named(OUTPUT).keys() - {"-report"} == {"-save-vocab"}

    def with_usual_output(self) -> Self:
        """Return these files with the implied `-output`, if the vectors would be lost."""
        # -binary and -classes would do nothing without it.
        is_needed = not self.save_model or self.binary or self.given().get("classes")
        if not is_needed:
            return self
        usual = "vectors.bin" if self.binary else "vectors.txt"
        return self.filled({"output": usual}, Origin.CHOSEN)

    @property
    def output_is_implied(self) -> bool:
        """Whether `with_usual_output` named the `-output`, and the user did not."""
        return self.origin("output") is Origin.CHOSEN

    @property
    def named_format(self) -> str | None:
        """The format of the vectors, if `-binary` was given to choose it."""
        if self.binary:
            return "binary"
        return "text" if "binary" in self.given() else None


class InitFiles(VectorInput, RunFiles):
    """The files of a model that can start from earlier vectors."""

    init: str | None = setting(None, FILE, "Start from these vectors, this model or checkpoint.")
    valid: str | None = setting(
        None, FILE, "Score the prediction of tokens hidden in this held-out text, or of its edges."
    )

    @property
    def only_vocabulary(self) -> bool:
        return super().only_vocabulary and not self.valid


class TrainFiles(ItemFiles, InitFiles):
    """The files that word2vec reads and writes."""

    classes: int = setting(0, whole(0, MAX_COUNT), "Write N word classes instead of the vectors.")
    save_context: str | None = setting(
        None, OUTPUT, "Also write the output vectors, or a positional model's weighted inputs."
    )
    mpi: bool = setting(False, SWITCH, "Train one model across the ranks of mpiexec or srun.")


class NnlmFiles(InitFiles):
    """The files that the language model reads and writes."""

    valid: str | None = setting(None, FILE, "Print the perplexity of this held-out text.")


class EmbedFiles(VectorInput, LayoutFiles):
    """The files that `embed` reads and writes."""

    input: tuple[str, ...] = setting(
        MISSING, PATHS, "The texts: a file, a directory or - for stdin. May be repeated."
    )
    output: str = setting(MISSING, OUTPUT, "Where the array goes, in NumPy's .npy format.")
    unit: str = setting(
        "line", choice("line", "paragraph", "file"), "What gets a vector, if it is not a row."
    )
    stopwords: str | None = with_default(LayoutFiles, "stopwords", None, shown="the model's")
    phrases: str | None = with_default(LayoutFiles, "phrases", None, shown="the model's")


class TokenizeFiles(EdgeFiles):
    """The files that `tokenize` reads and writes."""

    output: str = setting("-", OUTPUT, "Where the lines go.")


class PhraseFiles(CorpusFiles):
    """The files that `word2phrase` reads and writes."""

    output: str | None = setting(None, OUTPUT, "Where the text goes.")
    save_phrases: str | None = setting(
        None, OUTPUT, "List the phrases for -phrases, after any that were given with that flag."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.named(OUTPUT):
            raise SettingError("Give -output FILE for the text, -save-phrases FILE, or both.")


class SeriesFiles(VectorInput, LayoutFiles):
    """The files from which every model of a series starts."""

    read_vocab: str | None = with_default(RunFiles, "read_vocab", None)
    init: str | None = with_default(InitFiles, "init", None)


class StabilityFiles(SeriesFiles, CorpusFiles):
    """The files that `stability` reads."""


class GroupFiles(SeriesFiles):
    """The columns that divide a corpus into groups and into blocks."""

    by: str | None = setting(None, optional(NAME, "none"), "The column with each document's group.")
    groups: tuple[str, ...] = setting(
        (), listed(NAME), "Take only these values of -by, in this order."
    )
    cuts: tuple[str, ...] = setting(
        (), listed(NAME), "Make periods of the numbers or dates of -by. Each cut starts one."
    )
    block: str | None = setting(
        None,
        optional(NAME, "none"),
        "Documents with one value of this column, such as a speaker, count as one.",
    )
    metadata: str | None = setting(
        None, FILE, "A table with the columns of a corpus of files, and each file's name first."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, values in ("groups", self.groups), ("cuts", self.cuts):
            if values and not self.by:
                raise SettingError(f"{flag(name)} needs -by COLUMN.")
            if len(set(values)) < len(values) or "" in values:
                raise SettingError(f"{flag(name)} has a value that is empty or repeated.")
        if self.groups and (self.cuts or len(self.groups) < 2):
            raise SettingError("-groups takes two or more values of -by, and no -cuts.")
        if max(len(self.groups), len(self.cuts) + 1) > MAX_GROUPS:
            raise SettingError(f"At most {MAX_GROUPS} groups or periods can be compared.")
        if self.metadata and not (self.by or self.block):
            raise SettingError("-metadata needs -by COLUMN or -block COLUMN.")


class DriftFiles(GroupFiles):
    """The files that `drift` reads and writes."""

    before: tuple[str, ...] = setting((), ANY_PATHS, "One corpus, given as for train's -train.")
    after: tuple[str, ...] = setting((), ANY_PATHS, "The other corpus.")
    train: tuple[str, ...] = setting((), ANY_PATHS, "Or one corpus, which -by divides.")
    plot: str | None = setting(None, OUTPUT, "Draw the most changed words: .png, .svg or .pdf.")

    def __post_init__(self) -> None:
        super().__post_init__()
        has_two_corpora = self.before and self.after and not (self.train or self.by)
        has_one_divided = self.train and self.by and not (self.before or self.after)
        if not (has_two_corpora or has_one_divided):
            raise SettingError("Give -before and -after, or else -train and -by COLUMN.")


class AxisFiles(GroupFiles, CorpusFiles):
    """The files that `axis` reads and writes."""

    plot: str | None = setting(None, OUTPUT, "Draw the words on the axis: .png, .svg or .pdf.")


class SweepFiles(ItemFiles, SeriesFiles, EdgeFiles):
    """The files that a sweep reads and writes."""

    dir: str = setting(MISSING, FILE, "The folder that keeps the results.")
    questions: str | None = setting(None, FILE, "Score each run on these analogy questions.")
    pairs: str | None = setting(None, FILE, "Or on these rated pairs, as eval-similarity does.")
    valid: str | None = setting(None, FILE, "Or on this held-out text, or these held-out edges.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(map(bool, (self.questions, self.pairs, self.valid))) != 1:
            raise SettingError("Give one of -questions, -pairs and -valid, to score the runs.")
