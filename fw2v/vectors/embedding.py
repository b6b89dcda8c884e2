"""Computing one vector for each text of a source, in order."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fw2v.corpus.vocabulary import valid_words
from fw2v.formats.records import Stored
from fw2v.progress import Listener, log
from fw2v.settings.analysis import EmbedSettings
from fw2v.settings.text import TextSettings
from fw2v.sources.source import Source
from fw2v.subwords.table import ComposedRows
from fw2v.system.checked import verified_at
from fw2v.system.streams import examples
from fw2v.tokens.counting import WordCounts
from fw2v.tokens.reader import LINE_MARK, TextReader
from fw2v.tokens.spool import Spool
from fw2v.types import LINE_END, Floats, Ids, Longs
from fw2v.vectors.cosines import lengths
from fw2v.vectors.index import Index
from fw2v.vectors.pooling import COMPOSED, SKIPPED, TEXT_END, Piece, Weighting, pool

_ROWS_AT_ONCE = 4096
_FEWEST_JUDGED = 100  # tokens


def _warning_of_zeros(pieces: Iterable[Floats], first_number: int) -> Iterator[Floats]:
    done = count = 0
    numbers: list[int] = []
    for rows in pieces:
        zeros = np.flatnonzero(~rows.any(axis=1))
        numbers += (first_number + done + zeros[: 5 - len(numbers)]).tolist()
        done, count = done + len(rows), count + len(zeros)
        yield rows
    if count:
        log.warning(
            f"{count:,} of the {done:,} texts have no known word, and get zeros: number "
            + ", ".join([*map(str, numbers), *["..."] * (count > len(numbers))])
        )


class Texts(NamedTuple):
    """Texts as ids, with a LINE_MARK after each."""

    spool: Spool
    counted: WordCounts
    rows: Longs  # by id: the word's row, or else SKIPPED, COMPOSED or TEXT_END
    total: int


class Embedder:
    """Reads texts by a model's rules, finds the rows of their words, and pools their vectors."""

    def __init__(
        self, stored: Stored, index: Index, vectors_of: Callable[[Longs, list[str]], Floats]
    ) -> None:
        """Take a model's content, its `index` of words, and its `composed_or_stored`."""
        self._stored = stored
        self._index = index
        self._vectors_of = vectors_of
        self._weightings: dict[str, Weighting] = {}

    def _weighting(self, name: str) -> Weighting:
        if name == "mean":
            return Weighting.even(*self._stored.vectors.shape)
        matrix, model = self._stored.matrix, self._stored.record
        if model.counts is not None:
            return Weighting.smooth_inverse_frequency(matrix, model.counts)
        log.warning(
            "These vectors come without counts, so sif takes them to be in order of frequency, "
            "by Zipf's law. A model from -save-model has the counts."
        )
        return Weighting.smooth_inverse_frequency(matrix, 1e9 / np.arange(1, len(matrix) + 1))

    def _rows(self, counted: WordCounts) -> Longs:
        """Return, by id, each word's row, or else SKIPPED or COMPOSED."""
        rows, matrix = np.empty(len(counted), np.int64), self._stored.vectors
        valid = valid_words(counted)
        for first, listing in counted.listings():
            words = listing.decode(errors="surrogateescape").split("\n")[:-1]
            part = slice(first, first + len(words))
            rows[part] = self._index.find_all(words, SKIPPED)
            if subwords := self._stored.record.subwords:
                new = np.flatnonzero((rows[part] == SKIPPED) & valid[part])
                rows[first + new[subwords.can_compose([words[at] for at in new])]] = COMPOSED
        known = np.flatnonzero(rows >= 0)
        for ids in np.split(known, range(_ROWS_AT_ONCE, len(known), _ROWS_AT_ONCE)):
            rows[ids[~np.isfinite(lengths(matrix[rows[ids]]))]] = SKIPPED
        return rows

    def _piece(self, ids: Ids, rows: Longs, counted: WordCounts, weighting: Weighting) -> Piece:
        """Pair `ids` with their vectors. With subwords, those are a small matrix of their own."""
        _, matrix, model = self._stored
        if model.subwords is None:
            assert not isinstance(matrix, ComposedRows)
            # `_rows` has read, and so checked, every row that the text uses.
            return Piece(ids, rows, verified_at(matrix, []), weighting)
        distinct, places = np.unique(ids[ids != LINE_END], return_inverse=True)
        rows = rows[distinct]
        known, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows == COMPOSED)
        words = list(map(bytes.decode, counted.words(distinct[new].astype(int))))
        own = self._vectors_of(rows[np.append(known, new)], words)
        weights = np.append(weighting.weights[rows[known]], np.ones(len(new), np.float32))
        rows[np.append(known, new)] = np.arange(len(own))
        return Piece(places.astype(np.int32), rows, own, weighting._replace(weights=weights))

    @contextlib.contextmanager
    def reading(
        self, source: Source, settings: TextSettings, listener: Listener
    ) -> Iterator[Texts]:
        """Give the lines of `source`, as read by its rules, with each word's row."""
        with Spool() as spool:
            counted = TextReader(source.rules).read(
                source.chunks(settings), spool, settings, listener
            )
            mark = counted.ids_of([LINE_MARK])[0]
            rows = self._rows(counted)
            rows[mark], texts = TEXT_END, int(counted.counts[mark])
            tokens, unknown = spool.tokens - texts, counted.counts * (rows == SKIPPED)
            if tokens >= _FEWEST_JUDGED and 2 * unknown.sum() > tokens:
                commonest = counted.words(np.argsort(-unknown)[: min(5, np.count_nonzero(unknown))])
                log.warning(
                    f"{unknown.sum() / tokens:.0%} of the tokens have no vector, such as "
                    f"{examples(word.decode(errors='replace') for word in commonest)}. "
                    "Check -tokenize, -lowercase and -field."
                )
            if composed := counted.counts.sum(where=rows == COMPOSED):
                log.info(f"Composed {composed:,} unknown token(s) from their n-grams.")
            yield Texts(spool, counted, rows, texts)

    @contextlib.contextmanager
    def embedding(
        self, source: Source, settings: EmbedSettings, listener: Listener, first_number: int
    ) -> Iterator[tuple[tuple[int, int], Iterator[Floats]]]:
        """Give the shape and the rows of the lines' vectors. Messages count from `first_number`."""
        if settings.pool not in self._weightings:
            self._weightings[settings.pool] = self._weighting(settings.pool)
        weighting, size = self._weightings[settings.pool], self._stored.vectors.shape[1]
        with self.reading(source, settings, listener) as (spool, counted, rows, texts):
            pieces = (
                self._piece(x, rows, counted, weighting) for x in spool.pieces(0, spool.length)
            )
            yield (texts, size), _warning_of_zeros(pool(pieces, size), first_number)
