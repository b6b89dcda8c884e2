"""What a text classifier holds besides its words, and its members in an archive."""

from dataclasses import dataclass, field

import numpy as np

from fw2v.errors import brief
from fw2v.formats.archive import Archive, row_slices
from fw2v.formats.members import Members
from fw2v.settings.classifier import MAX_BUCKET, ONE_VS_ALL, SOFTMAX
from fw2v.subwords.scheme import Scheme, check_range
from fw2v.subwords.sparse import SparseRows
from fw2v.system.checked import LazyRows, first, whole
from fw2v.types import Doubles, Floats, Longs

# Only fastText trains with these two losses.
TREE = "hs"
NEGATIVES = "ns"
MOST_SPARSE_LABELS = 10_000  # In memory, their outputs are a dense square.
_IN_RECORD = "labels", "prefix", "loss", "word_ngrams", "examples", "mean_scale"
_MAX_BUCKETS = 2**31 - 1  # Kernels hold a bucket, of an n-gram or a rare word, in 32 bits.
_MAX_EXAMPLES = 2**62
_MAX_SCALE = float(np.finfo(np.float32).max)


def _is_text(value: object, errors: str = "strict") -> bool:
    """Return whether `value` is a string that can be written as UTF-8, which JSON's need not be."""
    if not isinstance(value, str):
        return False
    try:
        value.encode(errors=errors)
    except UnicodeEncodeError:
        return False
    return True


def nonzero_entries(*matrices: Floats) -> tuple[Longs, Floats]:
    """Return the positions and the values of the numbers but 0, in `matrices` one below another."""
    positions = []
    values = []
    offset = 0
    for matrix in matrices:
        for rows in row_slices(matrix):
            is_entry = rows != 0
            positions.append(offset + np.flatnonzero(is_entry))
            values.append(rows[is_entry])
            offset += rows.size
    return np.concatenate(positions), np.concatenate(values)


def _sparse_members(name: str, positions: Longs, values: Floats) -> Members:
    return Members(
        matrices={f"{name}_values": values[:, np.newaxis]}, numbers={f"{name}_positions": positions}
    )


def _sparse_in(archive: Archive, name: str, shape: tuple[int, int]) -> SparseRows:
    positions = archive.numbers(f"{name}_positions")
    if positions is None:
        raise ValueError(f"it lacks {name}_positions")
    return SparseRows.of(positions, archive.matrix(f"{name}_values").ravel(), shape)


def _matrices_in(
    archive: Archive, label_count: int, buckets: Longs | None
) -> tuple[LazyRows, LazyRows, Floats]:
    """Return the rows of the words, of the n-grams and of the labels."""
    if "inputs_values" not in archive.shapes:
        return archive.matrix("inputs"), archive.matrix("ngrams"), archive.matrix("labels")
    if buckets is None or "squares" not in archive.shapes:
        raise ValueError("it is sparse, but is otherwise fastText's")
    check_range("number of labels", label_count, lowest=1, highest=MOST_SPARSE_LABELS)
    word_count = len(archive.words)
    rows = _sparse_in(archive, "inputs", shape=(word_count + len(buckets), label_count))
    outputs = _sparse_in(archive, "labels", shape=(label_count, label_count))
    return rows.first(word_count), rows.part(slice(word_count, None)), outputs.whole


@dataclass(frozen=True, eq=False)
class ClassifierParts:
    """A linear model of the rows of a text's words and n-grams (Joulin et al. 2017).

    fastText scores the mean of those rows. A model with `squares` scores their sum, divided by the
    root of the sum of their squared weights.

    A word that only one training text had is not listed. Its row is among `ngram_rows`, under the
    bucket `scheme.bucket + h % rare_buckets`, where h is the word's 32-bit FNV-1a hash.

    A pruned classifier has a dimension for each label. Its file has only the numbers that are not
    zero, with the rows of the words and of the n-grams as one matrix.
    """

    labels: list[str]  # without the prefix, the commonest first
    label_counts: Longs
    prefix: str
    loss: str
    word_ngrams: int
    scheme: Scheme  # of character n-grams; word n-grams share their buckets
    word_rows: LazyRows  # These two stay quantized in a large .ftz, and sparse if they are pruned.
    ngram_rows: LazyRows
    buckets: Longs | None  # of the n-gram rows, ascending; None if every bucket has a row
    outputs: Floats  # by label, or by node of the tree
    # The shift that is subtracted from every score, the ceiling on a probability, and the share of
    # its gap to the highest score that is also subtracted from a score, under sigmoids.
    link: Doubles = field(default_factory=lambda: np.array([0.0, 1.0, 0.0]))
    squares: Floats | None = None  # by row; the last is that of any feature without a row
    examples: int = 0  # that it was trained on, if known
    mean_scale: float = 1.0  # turns the mean of a typical text's rows into what is scored
    spellings: bytes | None = None  # of the words, with a NUL after each, if not all are UTF-8
    original: memoryview | None = None  # the file of fastText's that it was read from
    is_quantized: bool = False  # whether that file is
    rare_buckets: int = 0  # 0 for fastText's models, and for those of format version 1

    @property
    def spells_rare_words(self) -> bool:
        """Whether fw2v trained it before format version 2, and so listed every word."""
        return self.squares is not None and not self.rare_buckets

    @property
    def is_sparse(self) -> bool:
        """Whether its weights were pruned."""
        return isinstance(self.word_rows, SparseRows)

    @property
    def ngrams(self) -> tuple[LazyRows, Longs | None]:
        """`ngram_rows` and `buckets`, without those of the rare words."""
        if self.buckets is None or not self.rare_buckets:
            return self.ngram_rows, self.buckets
        count = int(np.searchsorted(self.buckets, self.scheme.bucket))
        return first(self.ngram_rows, count), self.buckets[:count]

    def _check_labels(self) -> None:
        if self.loss not in (SOFTMAX, ONE_VS_ALL, TREE, NEGATIVES):
            raise ValueError(f"its loss is {brief(self.loss)}")
        if not isinstance(self.labels, list) or not all(map(_is_text, self.labels)):
            raise ValueError("its labels are not a list of texts")
        if not _is_text(self.prefix, errors="surrogateescape"):
            raise ValueError("its prefix of labels is not a text")
        if not 0 < len(self.labels) == len(self.label_counts) == len(self.outputs):
            raise ValueError("its labels differ in number from their counts or their vectors")
        if not np.isfinite(self.link).all():
            raise ValueError("its calibration is not finite")
        if not 0 < self.link[1] <= 1:
            raise ValueError("its calibration has a ceiling that is no probability")
        if self.link[2] < 0:
            raise ValueError("its calibration would reorder the labels")

    def _check_buckets(self) -> None:
        check_range("hash count", self.scheme.floret_hashes, lowest=0, highest=0)
        self.scheme.check(rows=0, buckets=np.empty(0, np.int64), word_ngrams=self.word_ngrams)
        room = _MAX_BUCKETS - self.scheme.bucket if self.squares is not None else 0
        check_range("number of rare words' buckets", self.rare_buckets, lowest=0, highest=room)
        with_rare_words = self.scheme._replace(bucket=self.scheme.bucket + self.rare_buckets)
        with_rare_words.check(rows=len(self.ngram_rows), buckets=self.buckets)

    def _check_words(self, words: int) -> None:
        size = self.outputs.shape[1]
        if not size or self.word_rows.shape != (words, size) or self.ngram_rows.shape[1] != size:
            raise ValueError("its matrices do not fit its words, or each other")
        spellings = self.spellings
        if spellings and (spellings.count(0) != words or not spellings.endswith(b"\0")):
            raise ValueError("its spellings do not fit its words")

    def _check_weights(self, squares: Floats) -> None:
        """Check what only a classifier that fw2v trained has."""
        if self.buckets is None or self.spellings:
            raise ValueError("it has weights, but is otherwise fastText's")
        check_range("number of buckets", self.scheme.bucket, lowest=0, highest=MAX_BUCKET)
        if squares.shape != (len(self.word_rows) + len(self.ngram_rows) + 1,):
            raise ValueError("its weights differ in number from its rows")
        if not np.all(np.isfinite(squares) & (squares > 0)):
            raise ValueError("its weights are not all positive")
        # The answer for an unknown text is the counts, divided by their sum or by the examples.
        check_range("number of examples", self.examples, lowest=1, highest=_MAX_EXAMPLES)
        if self.label_counts.min() < 1 or self.label_counts.sum(dtype=float) > _MAX_EXAMPLES:
            raise ValueError("its counts of labels are impossible")

    def check(self, words: int) -> None:
        """Raise ValueError unless the parts fit, as kernels check no bounds.

        :param words: The number of words that the classifier lists.
        """
        self._check_labels()
        self._check_buckets()
        self._check_words(words)
        if type(self.mean_scale) is not float or not 0 < self.mean_scale < _MAX_SCALE:
            raise ValueError(f"its scale is {brief(self.mean_scale)}")
        if self.squares is not None:
            self._check_weights(self.squares)

    def _matrix_members(self) -> Members:
        if isinstance(self.word_rows, SparseRows):
            inputs = _sparse_members("inputs", *self.word_rows.entries())
            return inputs | _sparse_members("labels", *nonzero_entries(self.outputs))
        matrices = {
            "inputs": whole(self.word_rows),
            "ngrams": whole(self.ngram_rows),
            "labels": self.outputs,
        }
        return Members(matrices=matrices)

    def members(self) -> Members:
        """Return what these parts add to an archive."""
        record = {name: getattr(self, name) for name in _IN_RECORD}
        record["scheme"] = self.scheme._asdict()
        record["link"] = self.link.tolist()
        record["rare_buckets"] = self.rare_buckets
        if self.spellings:
            record["spellings"] = self.spellings.hex()
        matrices = {} if self.squares is None else {"squares": self.squares[:, np.newaxis]}
        numbers = {"label_counts": self.label_counts}
        if self.buckets is not None:
            numbers["buckets"] = self.buckets
        return self._matrix_members() | Members({"classifier": record}, matrices, numbers)

    @classmethod
    def read(cls, archive: Archive) -> "ClassifierParts":
        """Return the parts in a classifier's archive, or raise ValueError if they do not fit."""
        record = archive.record["classifier"]
        counts = archive.numbers("label_counts")
        if counts is None:
            raise ValueError("it lacks the counts of its labels")
        word_counts = archive.numbers("counts")
        if word_counts is None or len(word_counts) != len(archive.words):
            raise ValueError("its words differ in number from their counts")
        link = record["link"]  # Earlier files have no share of the gap.
        buckets = archive.numbers("buckets")
        word_rows, ngram_rows, outputs = _matrices_in(archive, len(counts), buckets)
        parts = cls(
            **{name: record[name] for name in _IN_RECORD},
            label_counts=counts,
            scheme=Scheme(**record["scheme"]),
            word_rows=word_rows,
            ngram_rows=ngram_rows,
            buckets=buckets,
            outputs=outputs,
            link=np.array([*link, 0] if len(link) == 2 else link, float).reshape(3),
            squares=archive.matrix("squares")[:, 0] if "squares" in archive.shapes else None,
            spellings=bytes.fromhex(record.get("spellings", "")) or None,
            rare_buckets=record.get("rare_buckets", 0),
        )
        parts.check(len(archive.words))
        return parts
