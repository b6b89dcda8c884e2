"""Reading fastText's word vectors and classifiers, from `.bin` and `.ftz`."""

import os
import re
import struct
from typing import Any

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


def _read_header(cursor: Cursor, has_magic: bool) -> tuple[Arguments, int, int]:
    """Return the arguments, and the numbers of words and of labels."""
    version = cursor.unpack(struct.Struct("<2i"))[1] if has_magic else 0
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
        "negative": args.neg * (args.loss == LOSSES[NEGATIVES]),
        "hs": int(args.loss == LOSSES[TREE]),
    }
    return settings | (scheme.as_settings() if scheme.maxn else {})


def read_fasttext(path: str, decode: Decode | None = None) -> tuple[Stored, list[str]]:
    """Return the model, and those of its words that are not valid UTF-8."""
    with open(path, "rb", opener=opener) as stream:
        content = mapped(stream)
    cursor, has_magic = Cursor(content), content[:4] == FASTTEXT_MAGIC
    args, count, label_count = _read_header(cursor, has_magic)
    pruned = cursor.unpack(struct.Struct("<q"))[0] if has_magic else -1
    listing, counts = cursor.dictionary(count)
    label_listing, label_counts = cursor.dictionary(label_count)
    pruning = cursor.array("<i4", 2 * max(pruned, 0), "list of n-grams")
    is_quantized = has_magic and cursor.flag("input matrix")
    inputs = cursor.matrix(args.dim, is_quantized, "input matrix")
    both_quantized = has_magic and cursor.flag("output matrix") and is_quantized
    outputs = cursor.matrix(args.dim, both_quantized, "output matrix")
    if SIGNATURE.match(content[cursor.at : cursor.at + 64]):  # fw2v appends its own file.
        return read_model(Archive(path, path, CLASSIFIER)), []

    is_classifier = args.model == SUPERVISED
    has_ngrams = args.maxn > 0 or (is_classifier and args.word_ngrams > 1)
    scheme = Scheme(max(args.minn, 1), args.maxn, args.bucket * has_ngrams, 0)
    word_rows, ngram_rows = inputs[:count], inputs[count : count + scheme.bucket]
    is_whole = len(ngram_rows) == scheme.bucket if pruned < 0 else is_quantized and is_classifier
    check_fit(len(word_rows) == count and is_whole, "input matrix")
    words, invalid = _decoded(listing), []
    if decode:
        words = list(map(decode, listing.split(b"\0")[:-1]))
    elif not is_utf8(listing):
        invalid = [words[at] for at, raw in enumerate(listing.split(b"\0")) if not is_utf8(raw)]
    name = SupervisedSettings.model if is_classifier else TrainSettings.model
    report = {"model": name, "settings": _settings(args, scheme)}
    # fastText only splits at white space, which is what the plainest rules do.
    common = ModelRecord(file_format=FASTTEXT, report=report, knows_rules=True, counts=counts)

    if is_classifier:
        labels = _decoded(label_listing)
        prefix = _prefix_of(labels)
        ngram_rows, buckets = (ngram_rows, None) if pruned < 0 else _unpruned(ngram_rows, pruning)
        parts = ClassifierParts(
            [label.removeprefix(prefix) for label in labels],
            label_counts,
            prefix,
            _LOSS_NAMES.get(args.loss, ""),
            args.word_ngrams,
            scheme,
            word_rows,
            ngram_rows,
            buckets,
            outputs,
            spellings=listing if invalid else None,
            original=memoryview(content),
        )
        try:
            parts.check(count)
        except ValueError as error:
            raise Unreadable(f"it is a fastText classifier, but {error}") from None
        return stored_classifier(words, parts, common), []

    # The commonest words come first, so if their rows are zero, all are.
    has_outputs = len(outputs) == count and outputs[:1000].any()
    matrices = {"tree" if args.loss == LOSSES[TREE] else "outputs": outputs} if has_outputs else {}
    subwords = None
    vectors: Floats | ComposedRows = word_rows
    if has_ngrams:
        spellings = Spellings.parse(listing, not has_magic)
        subwords = Subwords(scheme, ngram_rows, None, spellings)
        vectors = ComposedRows(subwords, spellings, word_rows)
    record = Word2vecRecord.extending(common, subwords=subwords, matrices=matrices)
    return Stored(words, vectors, record), invalid
