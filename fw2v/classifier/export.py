"""Writing a classifier so that fastText gives its labels.

Both add up the rows of a text, and they differ only in what they divide by. That changes no rank.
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
from fw2v.formats.fasttext_writing import write_parts
from fw2v.formats.model import write_model
from fw2v.formats.records import ClassifierRecord, Stored
from fw2v.progress import log
from fw2v.settings.classifier import LABEL_PREFIX
from fw2v.subwords.table import Subwords, row_sums
from fw2v.tokens.text_rules import TextRules
from fw2v.types import Floats

_ROWS_AT_ONCE = 8192
_AROUND_WORD = re.compile(r"(\W*)([^\W_]+)(\W*)")
_COMMON_PATTERNS, _COMMON_WORDS = 12, 30_000


def _likely_tokens(words: list[str]) -> list[str]:
    """Return tokens that the model lacks, but can read and will meet, such as `Soup?` for `soup`.

    They are its commonest words, with the capitals and punctuation that its own tokens often have.
    """
    found = [match for match in map(_AROUND_WORD.fullmatch, words) if match]
    patterns = Counter((x[1], x[2].istitle(), x[3]) for x in found).most_common(_COMMON_PATTERNS)
    plain = [x[0] for x in found if x[0] == x[2].lower()][:_COMMON_WORDS]
    tokens = (
        f"{before}{word.capitalize() if is_title else word}{after}"
        for (before, is_title, after), _ in patterns
        for word in plain
    )
    return sorted(set(tokens).difference(words))


def _word_rows(parts: ClassifierParts, features: Features, listing: bytes) -> Iterator[Floats]:
    """Yield each token's row plus those of the words within it, as fastText looks up only one."""
    table = token_table(features._replace(scheme=parts.scheme._replace(maxn=0)), listing)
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


def write_for_fasttext(
    stream: BinaryIO, stored: Stored, features: Features, listing: bytes
) -> None:
    """Write a classifier as fastText's `.bin`. One that fw2v trained is followed by its own file.

    fastText reads no further than its own part. From the rest, fw2v gets back the text rules and
    the very same probabilities.

    :param features: The classifier's index of words and n-grams.
    :param listing: The bytes of its words, a line each.
    """
    model = stored.record
    assert isinstance(model, ClassifierRecord) and model.counts is not None
    parts = model.parts
    if parts.original:
        stream.write(parts.original)
        return
    if parts.squares is None and parts.buckets is not None:
        raise Fw2vError("A .bin cannot hold a pruned classifier. Use the .ftz that it came from.")
    _warn_of_rules(model.rules)
    added = _likely_tokens(stored.words) if len(features.folding) else []
    listing += "".join(f"{token}\n" for token in added).encode()
    counts = model.counts.clip(1).tolist() + [1] * len(added)
    scheme, size, shift = parts.scheme, parts.outputs.shape[1], float(parts.link[0])
    ngram_rows = Subwords(scheme, parts.ngram_rows, parts.buckets, []).every_bucket()
    inputs: Iterable[Floats] = itertools.chain(_word_rows(parts, features, listing), ngram_rows)
    outputs: Iterable[Floats] = row_slices(parts.outputs * np.float32(parts.mean_scale))
    if shift:  # the mean of a column of ones is 1, whatever the text
        inputs, outputs, size = _with_column(inputs, 1), _with_column(outputs, -shift), size + 1
    arguments = Arguments(
        dim=size,
        ws=5,
        epoch=model.settings["iter"],
        min_count=min(model.settings["min-count"], 2**31 - 1),
        neg=5,
        word_ngrams=parts.word_ngrams,
        loss=LOSSES[parts.loss],
        model=SUPERVISED,
        bucket=scheme.bucket,
        minn=scheme.minn * bool(scheme.maxn),
        maxn=scheme.maxn,
        lr_update_rate=100,
        t=1e-4,
    )
    words = list(zip(listing.split(b"\n")[:-1], counts, strict=True))
    write_parts(stream, arguments, words, _labels(parts), inputs, outputs)
    if parts.squares is not None:
        write_model(stream, stored)
