"""Quoting the sentences in which a group uses a word most typically."""

import codecs
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fw2v.comparing.contexts import ContextSpace
from fw2v.comparing.corpora import Corpora
from fw2v.comparing.drift_results import Passage
from fw2v.comparing.originals import Original, Originals
from fw2v.sources.rows import batches_by_length
from fw2v.system.streams import printable_text
from fw2v.tokens.reader import LINE_MARK, TextReader
from fw2v.tokens.spool import Spool
from fw2v.tokens.tokenizer import UNKNOWN
from fw2v.types import LINE_END, Floats, Ids, Longs

_LONGEST = 500  # characters of a quotation
# A line end; or sentences, up to the first full stop after 60 characters that follows no initial
# or title; or the rest of the line; or as many clauses, words or characters as fit.
_QUOTATION = re.compile(
    rf"""\r\n?|\n|\S(?:
        [^\r\n]{{60,{_LONGEST}}}?(?:[.!?](?<!\b[A-Z].)(?<!\b[A-Z][a-z].)["'”’)]*(?=\s)|[。！？।])
        |[^\r\n]{{0,{_LONGEST}}}(?=[\r\n])
        |[^\r\n]{{{_LONGEST // 2},{_LONGEST}}}(?:[;:,](?=\s)|[，；])
        |[^\r\n]{{0,{_LONGEST}}}(?=\s)
        |\S{{0,{_LONGEST}}})""",
    re.VERBOSE,
)
_BATCH = 1 << 22  # characters
_FEWEST_TOKENS = 8  # a shorter quotation, such as a heading, is taken only for lack of others
_SPARE = 4  # candidates kept for each passage, as several may come from one document


class _Quotation(NamedTuple):
    text: str
    original: Original
    line: int


def _quotations(
    originals: Originals, original: Original, counts_blank: bool
) -> Iterator[_Quotation]:
    """Split one file or row into quotations, each with the number of its line."""
    held, line, has_text = "", 1, False
    pieces = codecs.iterdecode(originals.pieces([original]), "utf-8", "replace")
    following = next(pieces, None)
    while following is not None:
        text, following = held + following, next(pieces, None)
        # Near the end of a piece, a quotation may run on into the next.
        limit, held = len(text) - (0 if following is None else 2 * _LONGEST), ""
        for found in _QUOTATION.finditer(text):
            if found.start() >= limit:
                held = text[found.start() :]
                break
            if found[0][0] in "\r\n":
                line, has_text = line + (has_text or counts_blank), False
            else:
                has_text = True
                yield _Quotation(found[0].strip("\ufeff").strip(), original, line)


class Quoter:
    """Finds passages by reading the kept text again, a sentence at a time."""

    def __init__(
        self, corpora: Corpora, contexts: ContextSpace, rows: Sequence[int], top: int
    ) -> None:
        self._corpora, self._contexts, self._top = corpora, contexts, top
        self._rules = corpora.series.rules(corpora.settings)
        self._reader = TextReader(self._rules)
        self._slots = np.full(len(corpora.vocabulary.words) + 1, -1, np.int32)  # last, LINE_END's
        self._slots[list(rows)] = np.arange(len(rows))

    def _batches(self, group: int) -> Iterator[list[_Quotation]]:
        counts_blank = self._rules.unit == "line"
        quotations = itertools.chain.from_iterable(
            _quotations(self._corpora.originals, original, counts_blank)
            for original in self._corpora.written[group]
        )
        return batches_by_length(quotations, _BATCH, lambda quotation: len(quotation.text))

    def _encoded(self, batch: list[_Quotation]) -> Ids:
        """Return the rows of the quotations' words, with exactly one LINE_END after each."""
        text = b"".join(b"%b %b " % (own.text.encode(), LINE_MARK) for own in batch)
        with Spool() as spool:
            counted = self._reader.read([text + b"\n"], spool, self._corpora.settings)
            ids = spool.read(0, spool.length)
        mark = counted.ids_of([LINE_MARK])[0]
        rows = counted.positions_in(self._corpora.vocabulary.words)
        rows[mark] = LINE_END
        found: Ids = rows[ids[ids != LINE_END]]
        return found[found != UNKNOWN]

    def _best_uses(self, ids: Ids, directions: Floats) -> tuple[Ids, Longs, Floats]:
        """Return the slot, the quotation and the score of each word's best uses."""
        places, ends = np.flatnonzero(self._slots[ids] >= 0), np.flatnonzero(ids == LINE_END)
        slots, owners = self._slots[ids[places]], np.searchsorted(ends, places)
        scores = self._contexts.projected(ids, places, slots, directions)
        scores -= 2 * (np.diff(ends, prepend=-1)[owners] <= _FEWEST_TOKENS)
        order = np.lexsort((-scores, slots))
        ranks = np.arange(len(order)) - np.searchsorted(slots[order], slots[order])
        best = order[ranks < _SPARE * self._top]
        return slots[best], owners[best], scores[best]

    def _source(self, quotation: _Quotation) -> str:
        (name, row, _, _), unit = quotation.original, self._rules.unit
        place = f", row {row}" if row else "" if unit == "file" else f", {unit} {quotation.line}"
        return printable_text(name) + place

    def _chosen(self, candidates: list[tuple[float, _Quotation]]) -> list[Passage]:
        """Return the best distinct passages, from different documents as far as they go."""
        distinct, firsts = dict[str, _Quotation](), dict[Original, _Quotation]()
        for _, own in candidates:
            if own.text not in distinct:
                distinct[own.text] = own
                firsts.setdefault(own.original, own)
        chosen = list(dict.fromkeys([*firsts.values(), *distinct.values()]))
        return [Passage(own.text, self._source(own)) for own in chosen[: self._top]]

    def passages(self, group: int, directions: Floats) -> list[list[Passage]]:
        """Return, by word, the group's passages whose contexts lie furthest in its direction."""
        found = defaultdict[int, list[tuple[float, _Quotation]]](list)
        for batch in self._batches(group):
            best = self._best_uses(self._encoded(batch), directions)
            for slot, owner, score in zip(*(own.tolist() for own in best), strict=True):
                found[slot].append((score, batch[owner]))
            for candidates in found.values():
                candidates.sort(key=lambda own: -own[0])
                del candidates[_SPARE * self._top :]
        return [self._chosen(found[slot]) for slot in range(len(directions))]
