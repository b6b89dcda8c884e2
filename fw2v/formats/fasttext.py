"""Reading fastText's word vectors and classifiers, from `.bin` and `.ftz`."""

import os
import re
import struct
from typing import Any, NamedTuple

import numpy as np

from fw2v.formats.archive import SIGNATURE, Archive
from fw2v.formats.classifier import NEGATIVES, TREE, ClassifierParts
from fw2v.formats.detect import FASTTEXT_MAGIC, Unreadable
from fw2v.formats.fasttext_layout import (
    ARGUMENTS,
    LOSSES,
    SIZES,
    SKIP_GRAM,
    SUPERVISED,
    Arguments,
    Cursor,
    check_fit,
)
from fw2v.formats.model import read_model
from fw2v.formats.records import (
    CLASSIFIER,
    FASTTEXT,
    ModelRecord,
    Stored,
    Word2vecRecord,
    stored_classifier,
)
from fw2v.settings.classifier import LABEL_PREFIX, SupervisedSettings
from fw2v.settings.models import MAX_NGRAM, TrainSettings
from fw2v.subwords.hashing import Spellings
from fw2v.subwords.scheme import Scheme
from fw2v.subwords.table import ComposedRows, Subwords
from fw2v.system.handles import opener
from fw2v.system.pages import mapped
from fw2v.system.streams import is_utf8
from fw2v.types import Decode, Floats, Ids, Longs

_FLORET_BYTES = 8  # by which floret's header is longer
_LOSS_NAMES = {number: name for name, number in LOSSES.items()}
_MAGIC_AND_VERSION = struct.Struct("<2i")
_PRUNED_COUNT = struct.Struct("<q")  # the number of buckets that pruning kept, or -1
_SIGNATURE_BYTES = 64  # enough to recognise an archive of fw2v's
_ROWS_TESTED_FOR_ZERO = 1000


class _Sections(NamedTuple):
    """The content of a file, as fastText laid it out. A listing has a NUL after each entry."""

    args: Arguments
    word_listing: bytes
    word_counts: Longs
    label_listing: bytes
    label_counts: Longs
    pruning: Ids | None  # pairs of a bucket and its row, if buckets were pruned
    is_quantized: bool
    inputs: Floats
    outputs: Floats

    @property
    def is_classifier(self) -> bool:
        return self.args.model == SUPERVISED

    @property
    def scheme(self) -> Scheme:
        args = self.args
        has_ngrams = args.maxn > 0 or (self.is_classifier and args.word_ngrams > 1)
        bucket = args.bucket if has_ngrams else 0
        return Scheme(minn=max(args.minn, 1), maxn=args.maxn, bucket=bucket, floret_hashes=0)

    @property
    def word_rows(self) -> Floats:
        return self.inputs[: len(self.word_counts)]

    @property
    def ngram_rows(self) -> Floats:
        return self.inputs[len(self.word_counts) :][: self.scheme.bucket]

    @property
    def inputs_fit(self) -> bool:
        if len(self.word_rows) != len(self.word_counts):
            return False
        if self.pruning is None:
            return len(self.ngram_rows) == self.scheme.bucket
        return self.is_quantized and self.is_classifier


def _read_header(cursor: Cursor, has_magic: bool) -> tuple[Arguments, int, int]:
    """Return the arguments, and the numbers of words and of labels."""
    version = cursor.unpack(_MAGIC_AND_VERSION)[1] if has_magic else 0
    if version > FASTTEXT.version:
        raise Unreadable(f"it is a fastText model of version {version}, and the latest known is 12")
    args = Arguments(*cursor.unpack(ARGUMENTS))
    if not cursor.has_sizes(0) and cursor.has_sizes(_FLORET_BYTES):
        raise Unreadable("it is floret's .bin, which only looks like fastText's. Use its .vec file")
    if not (cursor.has_sizes(0) and args.dim > 0 and args.bucket >= 0 and args.maxn <= MAX_NGRAM):
        raise Unreadable("it is a fastText model with a damaged header")
    _, words, labels, _ = cursor.unpack(SIZES)
    # Until version 12, classifiers had no character n-grams, whatever their header said.
    is_early_classifier = version < 12 and args.model == SUPERVISED
    if is_early_classifier or not args.bucket or args.maxn < max(args.minn, 1):
        args = args._replace(maxn=0)
    word_ngrams = max(args.word_ngrams, 1) if args.bucket else 1
    return args._replace(word_ngrams=word_ngrams), words, labels


def _read_sections(cursor: Cursor, has_magic: bool) -> _Sections:
    """Read a whole file. One without the magic number predates pruning and quantizing."""
    args, word_count, label_count = _read_header(cursor, has_magic)
    pruned_count = cursor.unpack(_PRUNED_COUNT)[0] if has_magic else -1
    word_listing, word_counts = cursor.dictionary(word_count)
    label_listing, label_counts = cursor.dictionary(label_count)
    pruning = None
    if pruned_count >= 0:
        pruning = cursor.array("<i4", 2 * pruned_count, "list of n-grams")
    is_quantized = has_magic and cursor.flag("input matrix")
    inputs = cursor.matrix(args.dim, is_quantized, "input matrix")
    both_quantized = has_magic and cursor.flag("output matrix") and is_quantized
    outputs = cursor.matrix(args.dim, both_quantized, "output matrix")
    return _Sections(
        args=args,
        word_listing=word_listing,
        word_counts=word_counts,
        label_listing=label_listing,
        label_counts=label_counts,
        pruning=pruning,
        is_quantized=is_quantized,
        inputs=inputs,
        outputs=outputs,
    )


def _decoded(listing: bytes) -> list[str]:
    return listing.decode(errors="backslashreplace").split("\0")[:-1]


def _prefix_of(labels: list[str]) -> str:
    """Return what marked the labels, which the file does not say."""
    common = os.path.commonprefix([label[:-1] for label in labels])  # noqa: RUF071
    return LABEL_PREFIX if common.startswith(LABEL_PREFIX) else re.sub(r"[^\W_]+$", "", common)


def _unpruned(ngram_rows: Floats, pruning: Ids) -> tuple[Floats, Longs]:
    """Return the rows in the order of their buckets, given pairs of a bucket and its row."""
    buckets, rows = pruning.reshape(-1, 2)[np.argsort(pruning[::2])].T
    check_fit(bool(np.all((rows >= 0) & (rows < len(ngram_rows)))), "list of n-grams")
    return ngram_rows[rows], buckets.astype(np.int64)


def _settings(args: Arguments, scheme: Scheme) -> dict[str, Any]:
    settings: dict[str, Any] = {"size": args.dim, "iter": args.epoch, "min-count": args.min_count}
    if args.model == SUPERVISED:
        settings |= {"loss": _LOSS_NAMES.get(args.loss), "word-ngrams": args.word_ngrams}
        return settings | scheme.as_settings()
    settings |= {
        "window": args.ws,
        "sample": args.t,
        "cbow": int(args.model != SKIP_GRAM),
        "negative": args.neg if args.loss == LOSSES[NEGATIVES] else 0,
        "hs": int(args.loss == LOSSES[TREE]),
    }
    return settings | (scheme.as_settings() if scheme.maxn else {})


def _words_in(listing: bytes, decode: Decode | None) -> tuple[list[str], list[str]]:
    """Return the words, and those of them whose bytes are not UTF-8 and have been escaped."""
    if decode:
        return list(map(decode, listing.split(b"\0")[:-1])), []
    words = _decoded(listing)
    if is_utf8(listing):
        return words, []
    spellings = listing.split(b"\0")
    return words, [words[row] for row, spelling in enumerate(spellings) if not is_utf8(spelling)]


def _common_record(sections: _Sections) -> ModelRecord:
    model_name = SupervisedSettings.model if sections.is_classifier else TrainSettings.model
    return ModelRecord(
        file_format=FASTTEXT,
        report={"model": model_name, "settings": _settings(sections.args, sections.scheme)},
        # fastText only splits at white space, which is what the plainest rules do.
        knows_rules=True,
        counts=sections.word_counts,
    )


def _classifier_parts(
    sections: _Sections, original: memoryview, is_all_utf8: bool
) -> ClassifierParts:
    labels = _decoded(sections.label_listing)
    prefix = _prefix_of(labels)
    ngram_rows = sections.ngram_rows
    buckets = None
    if sections.pruning is not None:
        ngram_rows, buckets = _unpruned(ngram_rows, sections.pruning)
    parts = ClassifierParts(
        labels=[label.removeprefix(prefix) for label in labels],
        label_counts=sections.label_counts,
        prefix=prefix,
        loss=_LOSS_NAMES.get(sections.args.loss, ""),
        word_ngrams=sections.args.word_ngrams,
        scheme=sections.scheme,
        word_rows=sections.word_rows,
        ngram_rows=ngram_rows,
        buckets=buckets,
        outputs=sections.outputs,
        spellings=None if is_all_utf8 else sections.word_listing,
        original=original,
    )
    try:
        parts.check(len(sections.word_counts))
    except ValueError as error:
        raise Unreadable(f"it is a fastText classifier, but {error}") from None
    return parts


def _word_vectors(sections: _Sections, words: list[str], has_magic: bool) -> Stored:
    matrices = {}
    # The commonest words come first, so if their rows are zero, all are.
    if len(sections.outputs) == len(words) and sections.outputs[:_ROWS_TESTED_FOR_ZERO].any():
        name = "tree" if sections.args.loss == LOSSES[TREE] else "outputs"
        matrices[name] = sections.outputs
    subwords = None
    vectors: Floats | ComposedRows = sections.word_rows
    if sections.args.maxn > 0:
        spellings = Spellings.parse(sections.word_listing, end_is_word=not has_magic)
        subwords = Subwords(sections.scheme, sections.ngram_rows, buckets=None, known=spellings)
        vectors = ComposedRows(subwords, spellings, sections.word_rows)
    common = _common_record(sections)
    record = Word2vecRecord.extending(common, subwords=subwords, matrices=matrices)
    return Stored(words, vectors, record)


def read_fasttext(path: str, decode: Decode | None = None) -> tuple[Stored, list[str]]:
    """Return the model, and those of its words that need a warning for not being UTF-8."""
    with open(path, "rb", opener=opener) as stream:
        content = mapped(stream)
    has_magic = content[: len(FASTTEXT_MAGIC)] == FASTTEXT_MAGIC
    cursor = Cursor(content)
    sections = _read_sections(cursor, has_magic)
    if SIGNATURE.match(content[cursor.at : cursor.at + _SIGNATURE_BYTES]):
        # To a classifier that it trained, fw2v appends its own file.
        return read_model(Archive(path, path, CLASSIFIER)), []
    check_fit(sections.inputs_fit, "input matrix")
    words, not_utf8 = _words_in(sections.word_listing, decode)
    if not sections.is_classifier:
        return _word_vectors(sections, words, has_magic), not_utf8
    parts = _classifier_parts(sections, original=memoryview(content), is_all_utf8=not not_utf8)
    return stored_classifier(words, parts, _common_record(sections)), []
