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

_LONGEST = 500  # A quotation has about this many characters at most.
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
_BATCH = 1 << 22  # Quotations are scored about this many characters at a time.
_FEWEST_TOKENS = 8  # A shorter quotation, such as a heading, is taken only for lack of others.
_SHORT_PENALTY = 2  # Scores are cosines, so this puts a short quotation below every other.
_SPARE = 4  # This many candidates are kept for each passage, as several may share a document.
_NO_SLOT = -1


class _Quotation(NamedTuple):
    text: str
    original: Original
    line: int


class _Candidate(NamedTuple):
    score: float
    quotation: _Quotation


def _quotations(
    originals: Originals, original: Original, counts_blank: bool
) -> Iterator[_Quotation]:
    """Split one file or row into quotations, each with the number of its line.

    :param counts_blank: Whether lines without text are numbered too.
    """
    line = 1
    line_has_text = False
    carried_over = ""
    pieces = codecs.iterdecode(originals.pieces([original]), "utf-8", "replace")
    next_piece = next(pieces, None)
    while next_piece is not None:
        text = carried_over + next_piece
        carried_over = ""
        next_piece = next(pieces, None)
        # Near the end of a piece, a quotation may run on into the next.
        limit = len(text) if next_piece is None else len(text) - 2 * _LONGEST
        for match in _QUOTATION.finditer(text):
            if match.start() >= limit:
                carried_over = text[match.start() :]
                break
            matched = match[0]
            if matched[0] in "\r\n":
                if line_has_text or counts_blank:
                    line += 1
                line_has_text = False
            else:
                line_has_text = True
                yield _Quotation(matched.strip("\ufeff").strip(), original, line)


class Quoter:
    """A finder of passages, which reads the kept text again, a sentence at a time.

    :param rows: The words to quote. A word's slot is its position here.
    :param top: The most passages for one word in one group.
    """

    def __init__(
        self, corpora: Corpora, contexts: ContextSpace, rows: Sequence[int], top: int
    ) -> None:
        self._corpora = corpora
        self._contexts = contexts
        self._top = top
        self._rules = corpora.series.rules(corpora.settings)
        self._reader = TextReader(self._rules)
        # LINE_END is -1, so as an index it finds the one extra entry at the end.
        self._slots = np.full(len(corpora.vocabulary.words) + 1, _NO_SLOT, np.int32)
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
        text = b"".join(b"%b %b " % (quotation.text.encode(), LINE_MARK) for quotation in batch)
        with Spool() as spool:
            counted = self._reader.read([text + b"\n"], spool, self._corpora.settings)
            ids = spool.read(0, spool.length)
        rows_by_id = counted.positions_in(self._corpora.vocabulary.words)
        mark_id = counted.ids_of([LINE_MARK])[0]
        rows_by_id[mark_id] = LINE_END  # The marks take the place of the reader's line ends.
        rows: Ids = rows_by_id[ids[ids != LINE_END]]
        return rows[rows != UNKNOWN]

    def _best_uses(self, ids: Ids, directions: Floats) -> tuple[Ids, Longs, Floats]:
        """Return the slot, the quotation's number and the score of each word's best uses."""
        places = np.flatnonzero(self._slots[ids] != _NO_SLOT)
        slots = self._slots[ids[places]]
        quotation_ends = np.flatnonzero(ids == LINE_END)
        quotation_numbers = np.searchsorted(quotation_ends, places)
        token_counts = np.diff(quotation_ends, prepend=-1) - 1

        scores = self._contexts.projected(ids, places, slots, directions)
        scores[token_counts[quotation_numbers] < _FEWEST_TOKENS] -= _SHORT_PENALTY
        order = np.lexsort((-scores, slots))  # This sorts by slot, and then the best first.
        sorted_slots = slots[order]
        ranks_in_slot = np.arange(len(order)) - np.searchsorted(sorted_slots, sorted_slots)
        best = order[ranks_in_slot < _SPARE * self._top]
        return slots[best], quotation_numbers[best], scores[best]

    def _source(self, quotation: _Quotation) -> str:
        """Return where a quotation is from, such as "news.csv, row 7"."""
        name = printable_text(quotation.original.name)
        if quotation.original.row:
            return f"{name}, row {quotation.original.row}"
        if self._rules.unit == "file":
            return name
        return f"{name}, {self._rules.unit} {quotation.line}"

    def _chosen(self, candidates: list[_Candidate]) -> list[Passage]:
        """Return the best distinct passages, from different documents as far as they go."""
        best_by_text: dict[str, _Quotation] = {}
        best_by_document: dict[Original, _Quotation] = {}
        for _, quotation in candidates:
            if quotation.text not in best_by_text:
                best_by_text[quotation.text] = quotation
                best_by_document.setdefault(quotation.original, quotation)
        ranked = list(dict.fromkeys([*best_by_document.values(), *best_by_text.values()]))
        chosen = ranked[: self._top]
        return [Passage(quotation.text, self._source(quotation)) for quotation in chosen]

    def passages(self, group: int, directions: Floats) -> list[list[Passage]]:
        """Return, by word, the group's passages whose contexts lie furthest in its direction.

        :param group: The number of the group.
        :param directions: A vector of unit length for each slot.
        """
        candidates_by_slot: dict[int, list[_Candidate]] = defaultdict(list)
        for batch in self._batches(group):
            slots, numbers, scores = self._best_uses(self._encoded(batch), directions)
            uses = zip(slots.tolist(), numbers.tolist(), scores.tolist(), strict=True)
            for slot, number, score in uses:
                candidates_by_slot[slot].append(_Candidate(score, batch[number]))
            for candidates in candidates_by_slot.values():
                candidates.sort(key=lambda candidate: -candidate.score)
                del candidates[_SPARE * self._top :]
        return [self._chosen(candidates_by_slot[slot]) for slot in range(len(directions))]
