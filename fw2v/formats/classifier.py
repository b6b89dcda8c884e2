"""What a text classifier holds besides its words, and its members in an archive."""

from dataclasses import dataclass, field

import numpy as np

from fw2v.formats.archive import Archive
from fw2v.formats.members import Members
from fw2v.settings.classifier import ONE_VS_ALL, SOFTMAX
from fw2v.settings.models import MAX_NGRAM
from fw2v.subwords.scheme import Scheme
from fw2v.types import Doubles, Floats, Longs

# Only fastText trains with these two losses.
TREE = "hs"
NEGATIVES = "ns"
_IN_RECORD = "labels", "prefix", "loss", "word_ngrams", "examples", "mean_scale"


@dataclass(frozen=True, eq=False)
class ClassifierParts:
    """A linear model of the rows of a text's words and n-grams (Joulin et al. 2017).

    fastText scores the mean of those rows. A model with `squares` scores their sum, divided by the
    root of the sum of their squared weights.
    """

    labels: list[str]  # without the prefix, the commonest first
    label_counts: Longs
    prefix: str
    loss: str
    word_ngrams: int
    scheme: Scheme  # of character n-grams; word n-grams share their buckets
    word_rows: Floats
    ngram_rows: Floats
    buckets: Longs | None  # of the n-gram rows, ascending; None if every bucket has a row
    outputs: Floats  # by label, or by node of the tree
    # The shift that is subtracted from every score, and the ceiling that multiplies a sigmoid.
    link: Doubles = field(default_factory=lambda: np.array([0.0, 1.0]))
    squares: Floats | None = None  # by row; the last is that of any feature without a row
    examples: int = 0  # that it was trained on, if known
    mean_scale: float = 1.0  # turns the mean of a typical text's rows into what is scored
    spellings: bytes | None = None  # of the words, with a NUL after each, if not all are UTF-8
    original: memoryview | None = None  # the file of fastText's that it was read from

    def _labels_fit(self) -> bool:
        is_known_loss = self.loss in (SOFTMAX, ONE_VS_ALL, TREE, NEGATIVES)
        return is_known_loss and 0 < len(self.labels) == len(self.label_counts) == len(self.outputs)

    def _rows_fit(self, words: int) -> bool:
        size = self.outputs.shape[1]
        ngrams = self.scheme.bucket if self.buckets is None else len(self.buckets)
        return (
            self.word_rows.shape == (words, size)
            and self.ngram_rows.shape == (ngrams, size)
            and (self.squares is None or self.squares.shape == (words + ngrams + 1,))
        )

    def _ngrams_are_possible(self) -> bool:
        needs_buckets = self.word_ngrams > 1 or self.scheme.maxn > 0
        buckets_ascend = self.buckets is None or bool(np.all(np.diff(self.buckets, prepend=-1) > 0))
        return (
            1 <= self.word_ngrams <= MAX_NGRAM
            and 0 <= self.scheme.maxn <= MAX_NGRAM
            and self.scheme.minn >= 1
            and (self.scheme.bucket > 0 or not needs_buckets)
            and buckets_ascend
        )

    def check(self, words: int) -> None:
        """Raise ValueError unless the parts fit, as kernels check no bounds."""
        if not (self._labels_fit() and self._rows_fit(words) and self._ngrams_are_possible()):
            raise ValueError("its parts do not fit")

    def members(self) -> Members:
        """Return what these parts add to an archive."""
        record = {name: getattr(self, name) for name in _IN_RECORD}
        record["scheme"] = self.scheme._asdict()
        record["link"] = self.link.tolist()
        if self.spellings:
            record["spellings"] = self.spellings.hex()
        matrices = {"inputs": self.word_rows, "ngrams": self.ngram_rows, "labels": self.outputs}
        if self.squares is not None:
            matrices["squares"] = self.squares[:, np.newaxis]
        numbers = {"label_counts": self.label_counts}
        if self.buckets is not None:
            numbers["buckets"] = self.buckets
        return Members({"classifier": record}, matrices, numbers)

    @classmethod
    def read(cls, archive: Archive) -> "ClassifierParts":
        """Return the parts in a classifier's archive, or raise ValueError if they do not fit."""
        record = archive.record["classifier"]
        counts = archive.numbers("label_counts")
        if counts is None:
            raise ValueError("it lacks the counts of its labels")
        parts = cls(
            **{name: record[name] for name in _IN_RECORD},
            label_counts=counts,
            scheme=Scheme(**record["scheme"]),
            word_rows=archive.matrix("inputs"),
            ngram_rows=archive.matrix("ngrams"),
            buckets=archive.numbers("buckets"),
            outputs=archive.matrix("labels"),
            link=np.array(record["link"], float).reshape(2),
            squares=archive.matrix("squares")[:, 0] if "squares" in archive.shapes else None,
            spellings=bytes.fromhex(record.get("spellings", "")) or None,
        )
        parts.check(len(archive.words))
        return parts
