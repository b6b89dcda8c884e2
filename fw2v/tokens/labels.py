"""The labels of fastText's format, which are tokens that start with a prefix."""

import re
from collections.abc import Iterable, Iterator

from fw2v.progress import log
from fw2v.settings.classifier import LABEL_PREFIX
from fw2v.tokens.text_rules import TextRules
from fw2v.tokens.words import normalized

_WIDE_SPACES = "\N{NO-BREAK SPACE}".encode(), "\N{IDEOGRAPHIC SPACE}".encode()
_AFTER_LABEL = re.compile(rb"\s|%b|%b|\Z" % _WIDE_SPACES)


def split_labels(text: bytes, prefix: bytes) -> tuple[list[bytes], bytes]:
    """Return the labels in `text` without their prefix, and the text that is left."""
    labels, kept, start, at = [], [], 0, text.find(prefix)
    while at >= 0:
        stop = _AFTER_LABEL.search(text, at).start()  # type: ignore[union-attr]
        if at == 0 or text[at - 1 : at].isspace() or text.endswith(_WIDE_SPACES, 0, at):
            labels.append(text[at + len(prefix) : stop])
            kept.append(text[start:at])
            start = stop
        at = text.find(prefix, stop)
    return labels, b"".join([*kept, text[start:]])


def with_plain_spelling(text: bytes) -> bytes:
    """Return `text` in NFC and with ordinary spaces, as a classifier reads it by default."""
    if text.isascii():
        return text
    for space in _WIDE_SPACES:
        text = text.replace(space, b" ")
    return normalized(text, TextRules())


def without_labels(chunks: Iterable[bytes], text_rules: int) -> Iterator[bytes]:
    """Leave labels out of a corpus for word vectors, as they are no words."""
    prefix, count = LABEL_PREFIX.encode(), 0
    for chunk in chunks:
        if text_rules > 1 and prefix in chunk:
            labels, chunk = split_labels(chunk.replace(b"\xef\xbb\xbf" + prefix, prefix), prefix)
            count, chunk = count + len(labels), chunk or b" "  # an empty chunk is a break
        yield chunk
    if count:
        log.warning(
            f"Left out {count:,} label(s) that start with {LABEL_PREFIX}. "
            "To train a classifier on them, use fw2v supervised."
        )
