"""Examples for a classifier: texts with labels, from lines, from tables or from Python."""

import itertools
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fw2v.errors import Fw2vError, SettingError, brief, needing_extra
from fw2v.progress import log
from fw2v.settings.text import TextSettings
from fw2v.sources import rows
from fw2v.sources.iterables import IterableCorpus, is_missing, texts_in_place
from fw2v.sources.line_preserving import LinePreservingSource, whole_texts
from fw2v.sources.source import Source
from fw2v.system.streams import input_name
from fw2v.tokens.labels import marked, split_labels
from fw2v.tokens.reader import LINE_MARK
from fw2v.tokens.splitting import with_plain_spelling
from fw2v.tokens.tokenizer import MAX_TOKEN_BYTES
from fw2v.types import BETWEEN_TOKENS, SENTENCE_END

Example = tuple[list[bytes], bytes]  # the labels, and the text on one line

_LONGEST_TOKEN = MAX_TOKEN_BYTES * 2 // 3  # lower case may lengthen it by half
_EXAMPLES_AT_ONCE = 1024
_ABSENT = object()


def in_batches(examples: Iterable[Example], length: int) -> Iterator[list[Example]]:
    remaining = iter(examples)
    while batch := list(itertools.islice(remaining, length)):
        yield batch


def _with_short_tokens(text: bytes) -> bytes:
    """Cut the tokens that the reader would drop, such as whole paragraphs of Chinese."""
    codes = np.frombuffer(text, np.uint8)
    half = MAX_TOKEN_BYTES // 2  # such a token fills at least one whole stretch of this length
    if not (codes[: len(codes) // half * half].reshape(-1, half).min(axis=1) > ord(" ")).any():
        return text
    edges = np.append(-1, np.flatnonzero(codes <= ord(" ")))
    edges = edges[(edges < 0) | np.isin(codes[edges], list(b" \t\n"))]
    long = np.flatnonzero(np.diff(edges) > MAX_TOKEN_BYTES - 1)
    cuts = []
    for start, stop in zip(edges[long] + 1, edges[long + 1], strict=True):
        for cut in range(start + _LONGEST_TOKEN, stop, _LONGEST_TOKEN) if codes[start] else ():
            cuts.append(cut - int(np.argmax(codes[cut : cut - 4 : -1] & 0xC0 != 0x80)))
    return np.insert(codes, cuts, ord(" ")).tobytes() if cuts else text


def _given_labels(given: Any, number: int) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    labels = [label for label in (given if several else [given]) if not is_missing(label)]
    for at, label in enumerate(labels):
        if isinstance(label, float) and label.is_integer():  # as in a column with gaps
            labels[at] = int(label)
        elif not isinstance(label, str | numbers.Integral | np.bool_):
            raise SettingError(
                f"Label {number:,} is {brief(label)}. A label is a string or a whole number."
            )
    return list(map(str, labels))


def given_examples(texts: Iterable[Any], labels: Iterable[Any]) -> Iterator[tuple[str, list[str]]]:
    """Pair a program's texts with its labels, of which each text has one or a list."""
    pairs = itertools.zip_longest(texts_in_place(texts), labels, fillvalue=_ABSENT)
    for number, (text, given) in enumerate(pairs):
        if not isinstance(text, str) or given is _ABSENT:
            ended = "labels" if given is _ABSENT else "texts"
            raise SettingError(f"Each text needs its labels, but {ended}= ends after {number:,}.")
        yield text, _given_labels(given, number)


@dataclass(frozen=True, eq=False, kw_only=True)
class ExampleSource(Source):
    """Labelled texts. The reader gets a line for each, which starts with its marked labels.

    :param given: The pairs of `given_examples`, in place of files.
    """

    given: IterableCorpus | None = None

    @property
    def _name(self) -> str:
        return input_name(self.paths[0]) if len(self.files) == 1 else "the input"

    def _of_lines(self, settings: TextSettings) -> Iterator[Example]:
        prefix = self.rules.label_prefix
        source = LinePreservingSource(files=self.files, rules=self.rules)
        for piece in whole_texts(source.pieces(settings)):
            for line in piece.split(LINE_MARK)[:-1]:
                yield split_labels(line, prefix)

    def _of_tables(self, settings: TextSettings) -> Iterator[tuple[str, list[str]]]:
        with needing_extra("tables", "-field"):
            from fw2v.sources.tables.reading import read_labelled

        for text, labels in read_labelled(self.files, self.rules, settings):
            if BETWEEN_TOKENS in text:
                text = next(texts_in_place([text.split(BETWEEN_TOKENS)]))
            yield text, labels.split(BETWEEN_TOKENS)

    def _of_rows(self, given: Iterable[tuple[str, list[str]]]) -> Iterator[Example]:
        prefix = self.rules.label_prefix
        for text, cells in given:
            labels = []
            for cell in (cell.strip().encode(errors="surrogatepass") for cell in cells):
                labels += split_labels(cell, prefix)[0] if cell.startswith(prefix) else [cell]
            yield labels, b"".join(rows.as_lines([text]))[:-1]

    def _all(self, settings: TextSettings) -> Iterator[Example]:
        if self.given:
            return self._of_rows(self.given.items)
        if self.rules.columns:
            return self._of_rows(self._of_tables(settings))
        return self._of_lines(settings)

    def examples(self, settings: TextSettings) -> Iterator[Example]:
        """Yield the texts that have labels. A few that have none get a warning."""
        labelled, unlabelled, first = 0, 0, 0
        for number, (labels, text) in enumerate(self._all(settings), 1):
            if labels := list(dict.fromkeys(filter(None, labels))):
                labelled += 1
                yield labels, text
            elif text.strip():
                unlabelled, first = unlabelled + 1, first or number
        unit = "row" if self.given or self.rules.columns else "line"
        if not labelled + unlabelled:
            raise Fw2vError(f"There are no examples in {self._name}.")
        if unlabelled > labelled:
            prefix = self.rules.label_prefix.decode(errors="backslashreplace")
            advice = (
                f" Each line needs a token such as {prefix}sport. Set another prefix with "
                "-label, or for a table give -field and -label-field."
            )
            raise Fw2vError(
                f"Only {labelled:,} of the {labelled + unlabelled:,} {unit}s of {self._name} "
                f"have a label.{advice * (unit == 'line')}"
            )
        if unlabelled:
            log.warning(
                f"Skipped {unlabelled:,} {unit}(s) of {self._name} without a label, of which the "
                f"first is {unit} {first:,}."
            )

    def _marked(self, settings: TextSettings) -> Iterator[bytes]:
        end = SENTENCE_END.encode()
        for batch in in_batches(self.examples(settings), _EXAMPLES_AT_ONCE):
            lines = (b"%b%b\n" % (b"".join(map(marked, labels)), text) for labels, text in batch)
            text = b"".join(lines).replace(end, b" ")
            yield _with_short_tokens(with_plain_spelling(text, self.rules))

    def _parts(self, settings: TextSettings) -> Iterator[Iterator[bytes]]:
        yield self._marked(settings)
