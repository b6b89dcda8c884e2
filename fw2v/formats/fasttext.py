"""Reading fastText's word vectors and classifiers, from `.bin` and `.ftz`."""

import contextlib
import math
import mmap
import os
import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fw2v.errors import brief
from fw2v.formats.archive import SIGNATURE, Archive
from fw2v.formats.classifier import NEGATIVES, TREE, ClassifierParts
from fw2v.formats.detect import Unreadable
from fw2v.formats.fasttext_layout import (
    ARGUMENTS,
    CBOW,
    LOSSES,
    SIZES,
    SKIP_GRAM,
    SUPERVISED,
    Arguments,
    Cursor,
    check_fit,
    damaged,
)
from fw2v.formats.model import read_model
from fw2v.formats.records import (
    CLASSIFIER,
    FASTTEXT,
    MODEL,
    ModelRecord,
    Stored,
    Word2vecRecord,
    stored_classifier,
)
from fw2v.settings.classifier import LABEL_PREFIX, SupervisedSettings
from fw2v.settings.models import MAX_NGRAM, TrainSettings
from fw2v.settings.rules import AUTO, MAX_COUNT
from fw2v.subwords.hashing import Spellings, most_hashes
from fw2v.subwords.quantized import QuantizedRows
from fw2v.subwords.scheme import Scheme, check_range
from fw2v.subwords.table import ComposedRows, Subwords
from fw2v.system.checked import whole
from fw2v.system.handles import opener
from fw2v.system.pages import mapped
from fw2v.system.signatures import FASTTEXT_MAGIC
from fw2v.system.streams import is_utf8
from fw2v.types import Decode, Floats, Ids, Longs

_FLORET_BYTES = 8  # by which floret's header is longer
_LOSS_NAMES = {number: name for name, number in LOSSES.items()}
_MAGIC_AND_VERSION = struct.Struct("<2i")
_PRUNED_COUNT = struct.Struct("<q")  # the number of buckets that pruning kept, or -1
_SIGNATURE_BYTES = 64  # enough to recognise an archive of fw2v's
_ROWS_TESTED_FOR_ZERO = 1000
_MAX_SIZE = 1 << 20  # as in the header of word2vec's formats
_MAX_EPOCHS = 1_000_000  # An update takes this setting over, and -iter has the same limit.
_MAX_INT32 = 2**31 - 1
# Long words under a high maxn have very many n-grams. These bound their hashes, which are held all
# at once, and the numbers that are added to compose every word, for each byte of the file.
_HASHES_PER_BYTE = 8
_ADDITIONS_PER_BYTE = 1024
_LEAST_FILE_BYTES = 1 << 19  # A smaller file may take as much as one of this length.


class _Sections(NamedTuple):
    """The content of a file, as fastText laid it out. A listing has a NUL after each entry."""

    args: Arguments
    word_listing: bytes
    word_counts: Longs
    label_listing: bytes
    label_counts: Longs
    pruning: Ids | None  # pairs of a bucket and its row, if buckets were pruned
    inputs: Floats | QuantizedRows
    outputs: Floats | QuantizedRows

    @property
    def is_classifier(self) -> bool:
        return self.args.model == SUPERVISED

    @property
    def scheme(self) -> Scheme:
        args = self.args
        has_ngrams = args.maxn > 0 or (self.is_classifier and args.word_ngrams > 1)
        bucket = args.bucket if has_ngrams else 0
        return Scheme(minn=max(args.minn, 1), maxn=args.maxn, bucket=bucket, floret_hashes=0)


class _InputRows(NamedTuple):
    """The two parts of the input matrix."""

    of_words: Floats | QuantizedRows
    of_ngrams: Floats | QuantizedRows
    buckets: Longs | None  # of the n-gram rows, ascending; None if every bucket has a row


@contextlib.contextmanager
def _as_damage() -> Iterator[None]:
    """Refuse the file if a check that it shares with other formats raises ValueError."""
    try:
        yield
    except ValueError as fault:
        raise damaged(fault) from None


def _check_arguments(args: Arguments) -> None:
    """Raise ValueError for a setting that fastText cannot have. `Scheme` checks the n-grams'."""
    check_range("dim", args.dim, lowest=1, highest=_MAX_SIZE)
    check_range("model", args.model, lowest=CBOW, highest=SUPERVISED)
    check_range("loss", args.loss, lowest=min(_LOSS_NAMES), highest=max(_LOSS_NAMES))
    check_range("number of buckets", args.bucket, lowest=0, highest=_MAX_INT32)
    check_range("epoch", args.epoch, lowest=0, highest=_MAX_EPOCHS)
    check_range("ws", args.ws, lowest=0, highest=_MAX_INT32)
    if args.loss == LOSSES[NEGATIVES]:
        check_range("neg", args.neg, lowest=0, highest=_MAX_INT32)
    if not math.isfinite(args.t):
        raise ValueError(f"its t is {args.t}")


def _read_header(cursor: Cursor, has_magic: bool) -> tuple[Arguments, int, int]:
    """Return the arguments, and the numbers of words and of labels."""
    version = cursor.unpack(_MAGIC_AND_VERSION)[1] if has_magic else 0
    if version > FASTTEXT.version:
        raise Unreadable(f"it is a fastText model of version {version}, and the latest known is 12")
    args = Arguments(*cursor.unpack(ARGUMENTS))
    if not cursor.has_sizes(0) and cursor.has_sizes(_FLORET_BYTES):
        raise Unreadable("it is floret's .bin, which only looks like fastText's. Use its .vec file")
    if not cursor.has_sizes(0):
        raise damaged("its numbers of words and labels do not add up")
    with _as_damage():
        _check_arguments(args)
    _, words, labels, _ = cursor.unpack(SIZES)
    # Until version 12, classifiers had no character n-grams, whatever their header said.
    is_early_classifier = version < 12 and args.model == SUPERVISED
    if is_early_classifier or not args.bucket or args.maxn < max(args.minn, 1):
        args = args._replace(minn=min(args.minn, MAX_NGRAM), maxn=0)
    has_word_ngrams = args.bucket > 0 and args.model == SUPERVISED
    word_ngrams = max(args.word_ngrams, 1) if has_word_ngrams else 1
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
        inputs=inputs,
        outputs=outputs,
    )


def _decoded(listing: bytes) -> list[str]:
    return listing.decode(errors="backslashreplace").split("\0")[:-1]


def _prefix_of(labels: list[str]) -> str:
    """Return what marked the labels, which the file does not say."""
    common = os.path.commonprefix([label[:-1] for label in labels])  # noqa: RUF071
    return LABEL_PREFIX if common.startswith(LABEL_PREFIX) else re.sub(r"[^\W_]+$", "", common)


def _pruned_rows(sections: _Sections, inputs: QuantizedRows, pruning: Ids) -> _InputRows:
    """Put the n-grams' rows in the order of their buckets, given pairs of a bucket and its row."""
    word_count = len(sections.word_counts)
    buckets, rows = pruning.astype(np.int64).reshape(-1, 2)[np.argsort(pruning[::2])].T
    check_fit(len(inputs) == word_count + len(rows), "input matrix")
    check_fit(np.array_equal(np.sort(rows), np.arange(len(rows))), "list of n-grams")
    if not sections.scheme.bucket:
        # The file has buckets, but no n-gram of any kind could find one.
        buckets = rows = rows[:0]
    ordered = inputs.reordered(np.append(np.arange(word_count), word_count + rows))
    return _InputRows(
        of_words=ordered.first(word_count),
        of_ngrams=ordered.part(slice(word_count, None)),
        buckets=buckets,
    )


def _input_rows(sections: _Sections) -> _InputRows:
    """Return the rows of the words and of the n-grams, once they are known to fit the header."""
    inputs = sections.inputs
    word_count = len(sections.word_counts)
    ngrams = slice(word_count, word_count + sections.scheme.bucket)
    check_fit(len(inputs) >= word_count, "input matrix")
    if not isinstance(inputs, QuantizedRows):
        check_fit(sections.pruning is None, "list of n-grams")
        rows = _InputRows(inputs[:word_count], inputs[ngrams], buckets=None)
    elif sections.pruning is None:
        rows = _InputRows(inputs.first(word_count), inputs.part(ngrams), buckets=None)
    else:
        check_fit(sections.is_classifier, "list of n-grams")
        rows = _pruned_rows(sections, inputs, sections.pruning)
    with _as_damage():
        sections.scheme.check(len(rows.of_ngrams), rows.buckets, sections.args.word_ngrams)
    if isinstance(inputs, QuantizedRows) and inputs.is_small:
        # Decoded rows are added on whole registers, which is faster.
        return rows._replace(of_words=whole(rows.of_words), of_ngrams=whole(rows.of_ngrams))
    return rows


def _check_dictionary(sections: _Sections, file_bytes: int) -> None:
    """Refuse counts that overflow, and words whose n-grams are out of proportion to the file."""
    for counts in sections.word_counts, sections.label_counts:
        # The quick sum of floats is rounded, so one near the limit is taken again exactly.
        if counts.sum(dtype=float) > MAX_COUNT / 2 and sum(counts.tolist()) > MAX_COUNT:
            raise damaged("the sum of its counts does not fit in 64 bits")
    if not sections.args.maxn:
        return
    hashes = most_hashes(Spellings.parse(sections.word_listing), sections.scheme)
    allowed_per_byte = min(_HASHES_PER_BYTE, _ADDITIONS_PER_BYTE / sections.args.dim)
    if hashes > allowed_per_byte * max(file_bytes, _LEAST_FILE_BYTES):
        raise Unreadable(
            f"it is a fastText model whose words have up to {hashes:,} n-grams, which is out of "
            f"all proportion to its {file_bytes:,} bytes. Train it again with a lower -maxn"
        )


def _check_distinct(entries: list[str], noun: str) -> None:
    if len(set(entries)) < len(entries):
        [(repeated, _)] = Counter(entries).most_common(1)
        raise damaged(f"its dictionary lists the {noun} {brief(repeated)} twice")


def _settings(args: Arguments, scheme: Scheme) -> dict[str, Any]:
    min_count = max(args.min_count, 0)  # A negative one leaves out no more words than 0 does.
    settings: dict[str, Any] = {"size": args.dim, "iter": args.epoch, "min-count": min_count}
    if args.model == SUPERVISED:
        settings |= {"loss": _LOSS_NAMES[args.loss], "word-ngrams": args.word_ngrams}
        return settings | scheme.as_settings()
    settings |= {
        "window": args.ws,
        "sample": max(args.t, 0.0),  # With a negative t, fastText keeps every token.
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
    sections: _Sections, rows: _InputRows, original: memoryview, is_all_utf8: bool
) -> ClassifierParts:
    labels = _decoded(sections.label_listing)
    check_fit(0 < len(labels) == len(sections.outputs), "output matrix")
    _check_distinct(labels, noun="label")
    prefix = _prefix_of(labels)
    return ClassifierParts(
        labels=[label.removeprefix(prefix) for label in labels],
        label_counts=sections.label_counts,
        prefix=prefix,
        loss=_LOSS_NAMES[sections.args.loss],
        word_ngrams=sections.args.word_ngrams,
        scheme=sections.scheme,
        word_rows=rows.of_words,
        ngram_rows=rows.of_ngrams,
        buckets=rows.buckets,
        outputs=whole(sections.outputs),  # Every text is scored against all the labels.
        spellings=None if is_all_utf8 else sections.word_listing,
        original=original,
        is_quantized=isinstance(sections.inputs, QuantizedRows),
    )


def _word_vectors(
    sections: _Sections, rows: _InputRows, words: list[str], has_magic: bool
) -> Stored:
    matrices = {}
    # The commonest words come first, so if their rows are zero, all are.
    if (
        len(sections.outputs) == len(words)
        and whole(sections.outputs)[:_ROWS_TESTED_FOR_ZERO].any()
    ):
        name = "tree" if sections.args.loss == LOSSES[TREE] else "outputs"
        matrices[name] = whole(sections.outputs)
    subwords = None
    vectors: Floats | ComposedRows = whole(rows.of_words)
    if sections.args.maxn > 0:
        spellings = Spellings.parse(sections.word_listing, end_is_word=not has_magic)
        subwords = Subwords(sections.scheme, rows.of_ngrams, buckets=None, known=spellings)
        vectors = ComposedRows(subwords, spellings, whole(rows.of_words))
    common = _common_record(sections)
    if not sections.word_counts.any():
        common = replace(common, counts=None)  # Whatever wrote the file did not know them.
    record = Word2vecRecord.extending(common, subwords=subwords, matrices=matrices)
    return Stored(words, vectors, record)


def read_fasttext(file: str | bytes, decode: Decode | None = None) -> tuple[Stored, list[str]]:
    """Return the model, and those of its words that need a warning for not being UTF-8.

    :param file: The path of an uncompressed file, or its content.
    :param decode: What turns the bytes of a word into text, if not UTF-8 with escapes.
    """
    content: mmap.mmap | bytes
    if isinstance(file, bytes):
        content = file
    else:
        with open(file, "rb", opener=opener) as stream:
            content = mapped(stream)
    has_magic = content[: len(FASTTEXT_MAGIC)] == FASTTEXT_MAGIC
    cursor = Cursor(content)
    sections = _read_sections(cursor, has_magic)
    common = _common_record(sections)
    if SIGNATURE.match(content[cursor.at : cursor.at + _SIGNATURE_BYTES]):
        # To a classifier that it trained, fw2v appends its own file, or in a .ftz its text rules.
        name = file if isinstance(file, str) else "The model"
        archive = Archive(file, name, CLASSIFIER, MODEL)
        appended = read_model(archive)
        if archive.kind is CLASSIFIER:
            return appended, []
        if appended.record.rules.tokenize == AUTO:
            raise damaged("its text rules are not those of a quantized classifier")
        common = replace(common, rules=appended.record.rules)
    rows = _input_rows(sections)
    _check_dictionary(sections, file_bytes=len(content))
    words, not_utf8 = _words_in(sections.word_listing, decode)
    if not decode:  # A program's own decoding may merge words, as gensim's does.
        _check_distinct(words, noun="word")
    if not sections.is_classifier:
        return _word_vectors(sections, rows, words, has_magic), not_utf8
    parts = _classifier_parts(sections, rows, memoryview(content), is_all_utf8=not not_utf8)
    return stored_classifier(words, parts, common), []
