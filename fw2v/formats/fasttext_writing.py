"""Writing word vectors and classifiers as fastText's `.bin`."""

import itertools
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np

from fw2v.formats.archive import row_slices
from fw2v.formats.classifier import NEGATIVES, TREE
from fw2v.formats.detect import FASTTEXT_MAGIC
from fw2v.formats.fasttext_layout import (
    AFTER_WORD,
    ARGUMENTS,
    CBOW,
    LOSSES,
    SHAPE,
    SIZES,
    SKIP_GRAM,
    Arguments,
)
from fw2v.formats.records import FASTTEXT, ModelRecord, Stored, Word2vecRecord
from fw2v.progress import log
from fw2v.settings.models import TrainSettings
from fw2v.subwords.hashing import Spellings
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import ComposedRows
from fw2v.types import Floats

Entries = Sequence[tuple[bytes, int]]  # words or labels, with their counts


def write_parts(
    stream: BinaryIO,
    arguments: Arguments,
    words: Entries,
    labels: Entries,
    inputs: Iterable[Floats],
    outputs: Iterable[Floats],
) -> None:
    """Write a file whose two matrices come a few rows at a time."""
    stream.write(FASTTEXT_MAGIC + struct.pack("<i", FASTTEXT.version) + ARGUMENTS.pack(*arguments))
    tokens = min(sum(count for _, count in itertools.chain(words, labels)), 2**63 - 1)
    stream.write(SIZES.pack(len(words) + len(labels), len(words), len(labels), tokens))
    stream.write(struct.pack("<q", -1))  # nothing is pruned
    for is_label, entries in enumerate((words, labels)):
        stream.writelines(text + AFTER_WORD.pack(count, is_label) for text, count in entries)
    for rows, pieces in (len(words) + arguments.bucket, inputs), (len(labels or words), outputs):
        stream.write(b"\0" + SHAPE.pack(rows, arguments.dim))
        stream.writelines(piece.astype("<f4").tobytes() for piece in pieces)


def _word_rows(words: list[str], stored: Stored) -> Iterator[Floats]:
    """Yield word rows whose mean with their n-grams, as fastText takes it, is the vectors."""
    vectors, subwords = stored.vectors, stored.record.subwords
    if isinstance(vectors, ComposedRows) and words == stored.words and vectors.are_as_in_fasttext:
        return row_slices(vectors.word_rows)
    if subwords is None:
        return row_slices(stored.matrix)
    return subwords.word_rows(Spellings.of(words), stored.matrix)


def _output_matrix(record: ModelRecord, is_tree: bool) -> Floats | None:
    """Return the model's output vectors or tree, unless it has none that a reader could use."""
    if not isinstance(record, Word2vecRecord):
        return None
    if "inputs" in record.matrices:
        log.info(
            "The file has no output vectors, as they do not fit the vectors of -center 1 or "
            "-add-context 1. To predict, keep the model."
        )
        return None
    if record.items:
        log.info(
            "The file has no output vectors, as a reader would not rank items as the model does. "
            "To predict or to update, keep the model."
        )
        return None
    if is_tree and (record.counts is None or not record.counts.all()):
        # A reader builds the tree from the counts, and would give a leaf to a word that had none.
        return None
    return record.matrices.get("tree" if is_tree else "outputs")


def write_fasttext(stream: BinaryIO, words: list[str], stored: Stored) -> None:
    """Write a model under these `words`, which are its own without white space."""
    _, vectors, model = stored
    flags, subwords = TrainSettings().as_flags() | model.settings, model.subwords
    (count, size), scheme = vectors.shape, subwords.scheme if subwords else Scheme(0, 0, 0, 0)
    is_tree = bool(flags["hs"] and not flags["negative"])  # the file stores only one loss
    negatives, loss = (0, TREE) if is_tree else (flags["negative"] or 5, NEGATIVES)
    arguments = Arguments(
        *(size, flags["window"], flags["iter"], min(flags["min-count"], 2**31 - 1)),
        *(negatives, 1, LOSSES[loss], CBOW if flags["cbow"] else SKIP_GRAM),
        *(scheme.bucket, scheme.minn, scheme.maxn, 100, flags["sample"]),
    )
    counts = np.arange(count, 0, -1) if model.counts is None else model.counts.clip(1)
    entries = list(zip(map(str.encode, words), counts.tolist(), strict=True))
    ngram_rows = subwords.every_bucket() if subwords else ()
    inputs = itertools.chain(_word_rows(words, stored), ngram_rows)
    outputs = _output_matrix(model, is_tree)
    if outputs is None:
        outputs = np.broadcast_to(np.float32(0), vectors.shape)
    write_parts(stream, arguments, entries, [], inputs, row_slices(outputs))
