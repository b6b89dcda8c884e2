"""Writing a classifier so that fastText gives its labels.

Both add up the rows of a text, and they differ only in what they divide by. That changes no rank.
But fastText finds a word's row only by its spelling, so it does without the rows of rare words.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from fw2v.classifier.features import Features, token_table
from fw2v.errors import Fw2vError
from fw2v.formats.archive import row_slices
from fw2v.formats.classifier import ClassifierParts
from fw2v.formats.fasttext_layout import LOSSES, SUPERVISED, Arguments
from fw2v.formats.fasttext_writing import (
    DEFAULT_NEGATIVES,
    DEFAULT_SAMPLE,
    DEFAULT_UPDATE_RATE,
    DEFAULT_WINDOW,
    write_parts,
)
from fw2v.formats.model import write_model
from fw2v.formats.records import ClassifierRecord, Stored
from fw2v.progress import log
from fw2v.settings.classifier import LABEL_PREFIX
from fw2v.subwords.table import Subwords, row_sums
from fw2v.tokens.text_rules import TextRules
from fw2v.types import Floats

_ROWS_AT_ONCE = 8192
_AROUND_WORD = re.compile(r"(\W*)([^\W_]+)(\W*)")
_COMMON_PATTERNS = 12
_COMMON_WORDS = 30_000


def _likely_tokens(words: list[str]) -> list[str]:
    """Return tokens that the model lacks, but can read and will meet, such as `Soup?` for `soup`.

    They are its commonest words, with the capitals and punctuation that its own tokens often have.
    """
    patterns = Counter[tuple[str, bool, str]]()
    plain_words = []
    for match in filter(None, map(_AROUND_WORD.fullmatch, words)):
        before, word, after = match.groups()
        patterns[before, word.istitle(), after] += 1
        if match.group() == word.lower():
            plain_words.append(word)
    tokens = (
        f"{before}{word.capitalize() if is_title else word}{after}"
        for (before, is_title, after), _ in patterns.most_common(_COMMON_PATTERNS)
        for word in plain_words[:_COMMON_WORDS]
    )
    return sorted(set(tokens).difference(words))


def _word_rows(parts: ClassifierParts, features: Features, listing: bytes) -> Iterator[Floats]:
    """Yield each token's row plus those of the words within it, as fastText looks up only one."""
    only_words = features._replace(scheme=parts.scheme._replace(maxn=0), rare_buckets=0)
    table = token_table(only_words, listing)
    for start in range(0, len(table.hashes), _ROWS_AT_ONCE):
        yield row_sums(parts.word_rows, table.rows, table.starts[start : start + _ROWS_AT_ONCE + 1])


def _with_column(pieces: Iterable[Floats], value: float) -> Iterator[Floats]:
    return (np.pad(rows, ((0, 0), (0, 1)), constant_values=value) for rows in pieces)


def _labels(parts: ClassifierParts) -> list[tuple[bytes, int]]:
    prefix = parts.prefix or LABEL_PREFIX
    names = [re.sub(rb"[\s\0]", b"_", f"{prefix}{label}".encode()) for label in parts.labels]
    if len(set(names)) < len(names):
        raise Fw2vError("fastText's labels hold no spaces, and with _ for those, two are equal.")
    return list(zip(names, parts.label_counts.tolist(), strict=True))


def _warn_of_rules(rules: TextRules) -> None:
    steps = {
        "-tokenize words": rules.tokenize == "words",
        "-lowercase 1": rules.lowercase,
        "-stopwords": rules.stopwords,
        "-phrases": rules.phrases,
    }
    flags = [flag for flag, is_taken in steps.items() if is_taken]
    if flags:
        log.warning(
            f"fastText does not do what {' '.join(flags)} did, so give it only text that "
            "fw2v tokenize has prepared in that way."
        )


def _arguments(record: ClassifierRecord, size: int) -> Arguments:
    parts = record.parts
    scheme = parts.scheme
    return Arguments(
        dim=size,
        ws=DEFAULT_WINDOW,
        epoch=record.settings.get("iter") or 0,  # 0 stands for unknown.
        min_count=record.settings.get("min-count") or 0,
        neg=DEFAULT_NEGATIVES,
        word_ngrams=parts.word_ngrams,
        loss=LOSSES[parts.loss],
        model=SUPERVISED,
        bucket=scheme.bucket,
        minn=scheme.minn if scheme.maxn else 0,
        maxn=scheme.maxn,
        lr_update_rate=DEFAULT_UPDATE_RATE,
        t=DEFAULT_SAMPLE,
    )


def write_for_fasttext(
    stream: BinaryIO, stored: Stored, features: Features, listing: bytes
) -> None:
    """Write a classifier as fastText's `.bin`. One that fw2v trained is followed by its own file.

    fastText reads no further than its own part. From the rest, fw2v gets back the text rules and
    the very same probabilities.

    :param features: The classifier's index of words and n-grams.
    :param listing: The bytes of its words, a line each.
    """
    record = stored.record
    assert isinstance(record, ClassifierRecord) and record.counts is not None
    parts = record.parts
    if parts.original:
        stream.write(parts.original)
        return
    if parts.squares is None and parts.buckets is not None:
        raise Fw2vError("A .bin cannot hold a pruned classifier. Use the .ftz that it came from.")
    _warn_of_rules(record.rules)
    added_tokens = _likely_tokens(stored.words) if len(features.folding) else []
    listing += "".join(f"{token}\n" for token in added_tokens).encode()
    counts = record.counts.clip(1).tolist() + [1] * len(added_tokens)
    ngram_rows, buckets = parts.ngrams
    subwords = Subwords(parts.scheme, ngram_rows, buckets=buckets, known=[])
    word_rows = _word_rows(parts, features, listing)
    inputs: Iterable[Floats] = itertools.chain(word_rows, subwords.every_bucket())
    outputs: Iterable[Floats] = row_slices(parts.outputs * np.float32(parts.mean_scale))
    size = parts.outputs.shape[1]
    shift = float(parts.link[0])
    if shift:
        # fastText has no bias, but the mean of a column of ones is 1 whatever the text.
        inputs = _with_column(inputs, 1)
        outputs = _with_column(outputs, -shift)
        size += 1
    write_parts(
        stream,
        _arguments(record, size),
        words=list(zip(listing.split(b"\n")[:-1], counts, strict=True)),
        labels=_labels(parts),
        inputs=inputs,
        outputs=outputs,
    )
    if parts.squares is not None:
        write_model(stream, stored)
