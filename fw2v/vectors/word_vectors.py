"""Words and their vectors, and the questions that they answer."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fw2v import io
from fw2v.errors import Fw2vError, SettingError, UnknownWordError, brief
from fw2v.formats.model import ModelRecord, Stored
from fw2v.formats.names import vector_format
from fw2v.items.prediction import Contexts, Predictor
from fw2v.items.recommender import ItemPredictor
from fw2v.progress import ignore
from fw2v.settings.analysis import EmbedSettings
from fw2v.settings.files import OUTPUT_FORMATS
from fw2v.settings.text import AUTO
from fw2v.system.checked import LazyRows
from fw2v.system.streams import examples
from fw2v.tokens.query_tokenizer import QueryTokenizer
from fw2v.tokens.text_rules import TextRules
from fw2v.types import Floats, Longs
from fw2v.vectors import cosines
from fw2v.vectors.arithmetic import MINUS, Terms, signed_terms
from fw2v.vectors.exporting import export
from fw2v.vectors.index import Index, nearest_spellings

if TYPE_CHECKING:
    from fw2v.subwords.table import ComposedRows
    from fw2v.vectors.embedding import Embedder

Query = str | Floats  # a word, or a vector
Ranking = list[tuple[str, float]]

_UNWRITABLE = re.compile("[\0\n\r\ud800-\udfff]")


def _checked_words(given: Iterable[str]) -> list[str]:
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise SettingError(f"The words must be a list of strings, not {brief(given)}.")
    words = given.tolist() if isinstance(given, np.ndarray) else list(given)
    for row, word in enumerate(words):
        if not isinstance(word, str):
            raise SettingError(f"Word {row:,} is {brief(word)}, which is not a string.")
        if _UNWRITABLE.search(word):
            raise SettingError(
                f"The word {brief(word)} holds a line break, NUL or a lone surrogate, which no "
                "vector file can."
            )
    if len(set(words)) < len(words):
        raise SettingError(f"The word {brief(Counter(words).most_common(1)[0][0])} is repeated.")
    return words


def _checked_matrix(given: Any, words: int) -> Floats:
    try:
        matrix = np.require(given, np.float32, ["A", "E"])
    except (TypeError, ValueError) as error:
        raise SettingError(f"The matrix must be rows of numbers ({error}).") from None
    if matrix.ndim != 2 or len(matrix) != words or not matrix.shape[1]:
        raise SettingError(
            f"{words:,} word(s) need a matrix of as many rows, not one of shape {matrix.shape}."
        )
    in_rows = matrix.strides[1] == 4 and matrix.strides[0] >= 4 * matrix.shape[1]
    return matrix if in_rows else np.ascontiguousarray(matrix)


class WordVectors:
    """Row i of `matrix` is the vector of `words[i]`. Treat both as read-only."""

    def __init__(
        self,
        words: Iterable[str],
        matrix: "ArrayLike | LazyRows | ComposedRows",
        model: ModelRecord | None = None,
    ) -> None:
        """Hold a vector for each word. The words are checked, unless they come with a `model`."""
        listed = words if model and isinstance(words, list) else _checked_words(words)
        is_lazy = model and model.kind and not isinstance(matrix, np.ndarray)
        rows: Any = matrix if is_lazy else _checked_matrix(matrix, len(listed))
        self.stored = Stored(listed, rows, model or ModelRecord())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self.stored)

    @property
    def words(self) -> list[str]:
        return self.stored.words

    @property
    def matrix(self) -> Floats:
        return self.stored.matrix

    @property
    def record(self) -> ModelRecord:
        return self.stored.record

    def __repr__(self) -> str:
        origin = f" from {self.report['model']}" if self.report else ""
        first = ", ".join([*map(brief, self.words[:4]), *["..."] * (len(self) > 4)])
        return f"<WordVectors: {len(self):,} words of size {self.size}{origin}: {first}>"

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self._index.find(word) is not None

    def __getitem__(self, words: str | Iterable[str]) -> Floats:
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self[[words]][0]
        return self._vectors_of(list(words), self.stored.vectors)

    def _vectors_of(
        self, words: list[str], known: "LazyRows | ComposedRows", shift: Floats | None = None
    ) -> Floats:
        """Return the vectors of the queries, with `shift` added to those that are composed."""
        rows = [-1 if self.is_composed(word) else self.row(word) for word in words]
        vectors = known[[max(row, 0) for row in rows]]
        if self.record.subwords and (new := [at for at, row in enumerate(rows) if row < 0]):
            vectors[new] = self.record.subwords.compose([self._as_token(words[at]) for at in new])
            vectors[new] += 0 if shift is None else shift
        return vectors

    @property
    def size(self) -> int:
        return int(self.stored.vectors.shape[1])

    @property
    def counts(self) -> Longs | None:
        return self.record.counts

    @property
    def report(self) -> dict[str, Any] | None:
        return self.record.report or None

    @cached_property
    def _index(self) -> Index:
        return Index(self.words, self.record.catalog)

    @cached_property
    def untrained_rows(self) -> list[int]:
        """The rows that are nobody's neighbours."""
        return self.stored.untrained_rows()

    @cached_property
    def tokenizer(self) -> QueryTokenizer:
        return QueryTokenizer(self.record.rules)

    @cached_property
    def _inverse_lengths(self) -> Floats:
        return cosines.inverses(cosines.lengths(self.matrix))

    @cached_property
    def predictor(self) -> Predictor | None:
        outputs = self.record.matrices.get("outputs")
        if outputs is not None and self.record.items:
            return ItemPredictor(outputs, self.record, self.record.items)
        return None if outputs is None else Predictor(outputs)

    @property
    def inputs(self) -> "LazyRows | ComposedRows":
        """The vectors as they were trained, before `-add-context` or `-center`."""
        return self.record.unread_matrices.get("inputs", self.stored.vectors)

    @cached_property
    def embedder(self) -> "Embedder":
        from fw2v.vectors.embedding import Embedder  # Numba is slow to import

        return Embedder(self.stored, self._index)

    def _as_token(self, word: str) -> str:
        return "_".join(self.tokenizer.tokens(word))

    def find(self, word: str) -> int | None:
        """Return the row of a word as it is given, as the corpus would spell it, or by its name."""
        if (row := self._index.find(word)) is None and (token := self._as_token(word)):
            row = self._index.find(token)
        if row is None and len(named := self._index.named(word)) == 1:
            return named[0]
        return row

    def name(self, word: str) -> str | None:
        """Return an item's name from `-item-name`, or None if it has none."""
        row, names = self.row(word), self.record.item_names
        return (names and names[row]) or None

    def _refuse_shared_name(self, name: str) -> None:
        if len(named := self._index.named(name)) > 1 and self.find(name) is None:
            ids = examples(self.words[row] for row in named)
            raise SettingError(f"{len(named):,} items are named {name}. Give an id, such as {ids}.")

    def is_composed(self, word: str) -> bool:
        """Whether it is outside the vocabulary, but gets a vector from its n-grams."""
        subwords = self.record.subwords
        if subwords is None or not isinstance(word, str) or self.find(word) is not None:
            return False
        return bool((token := self._as_token(word)) and subwords.can_compose([token])[0])

    def has_vector(self, word: str) -> bool:
        return self.find(word) is not None or self.is_composed(word)

    def row(self, word: str) -> int:
        """Raises UnknownWordError, which names the nearest spellings."""
        if not isinstance(word, str):
            raise SettingError(f"A word is a string, not {brief(word)}. For an id, use str(id).")
        if (row := self.find(word)) is None:
            self._refuse_shared_name(word)
            raise UnknownWordError(word, lambda: nearest_spellings(word, self.words))
        return row

    def _keeps_dash(self, text: str) -> bool:
        return bool(MINUS.search(self._as_token(text)))

    def _is_word_with_dash(self, text: str) -> bool:
        return text in self or (self._keeps_dash(text) and self.find(text) is not None)

    def terms_in(self, parts: Sequence[str]) -> Terms:
        """Return the words that a query adds, and those that it subtracts."""
        added, subtracted = signed_terms(parts, self._is_word_with_dash)
        if subtracted and not added:
            return Terms(self.words_in(parts), [])
        taken = [self._words_in([term]) for term in subtracted]
        if several := [words for words in taken if len(words) > 1]:
            raise SettingError(
                f"A minus stands before several words: {' '.join(several[0])}. Put one before each "
                "word to subtract, or leave out a dash that is only punctuation."
            )
        return Terms(self._words_in(added), [words[0] for words in taken])

    def _refuse_minus(self, queries: Iterable[Query]) -> None:
        """Refuse a minus that cannot be honoured, and that splitting the query would drop."""

        def is_word(text: str) -> bool:
            is_one_token = len(text) > 1 and len(text.split()) == 1
            return self._is_word_with_dash(text) or (is_one_token and self._keeps_dash(text))

        texts = [q for q in queries if isinstance(q, str) and not (MINUS.match(q) and q in self)]
        if subtracted := signed_terms(texts, is_word).subtracted:
            raise SettingError(
                f"Cannot subtract {subtracted[0]} here. Only distance can, from another word."
            )

    def words_in(self, parts: Sequence[str]) -> list[str]:
        """Return the words of a query in which none may be subtracted."""
        self._refuse_minus(parts)
        return self._words_in(parts)

    def _words_in(self, parts: Sequence[str]) -> list[str]:
        """Return the words of a query that came in `parts`, by the rules of the corpus."""
        for part in parts:
            self._refuse_shared_name(part)
        if len(parts) == 1 and parts[0] in self:
            return list(parts)
        if not self.tokenizer.changes_text:
            split = ([p] if self.find(p) is not None else self.tokenizer.tokens(p) for p in parts)
            return [word for words in split for word in words] or list(parts)
        whole = (self.find(part) if " " in part else None for part in parts)
        spelt = (p if row is None else self.words[row] for p, row in zip(parts, whole, strict=True))
        return self.tokenizer.tokens(" ".join(spelt)) or list(parts)

    def unit_vectors(self, rows: Sequence[int]) -> Floats:
        return cosines.units(self.stored.vectors[rows])

    def cosines(self, units: Floats, start: int, stop: int) -> Floats:
        """Return the cosines of `units` with the rows `start` to `stop`; 0 for a zero row."""
        return cosines.cosines(units, self.matrix[start:stop], self._inverse_lengths[start:stop])

    def trust(self, discount: float) -> Floats:
        """Return n / (n + discount) by word, as few uses put a vector near others by chance."""
        if self.counts is None or not discount >= 0:
            raise SettingError(
                "-discount takes a number of 0 or more, and the counts of a model from "
                "-save-model. For a file of vectors, use -restrict."
            )
        uses = self.counts.clip(1)
        return (uses / (uses + discount)).astype(np.float32)

    def _vector(self, query: Query) -> Floats:
        if isinstance(query, str) or not isinstance(query, Iterable):
            return self[query]
        vector = np.asarray(query)
        if vector.dtype.kind not in "fiu" or vector.shape != (self.size,):
            raise SettingError(
                f"A query is a word or a vector of {self.size} numbers, not {brief(query)}."
            )
        return vector.astype(np.float32)

    def _ranking(self, scores: Floats, top: int, asked: Iterable[Query]) -> Ranking:
        rows = {self.find(query) for query in asked if isinstance(query, str)}
        without = [row for row in rows if row is not None] + self.untrained_rows
        best = cosines.best_rows(scores, top, without)
        return [(self.words[row], float(scores[row])) for row in best]

    def similarity(self, first: Query, second: Query) -> float:
        """Return the cosine of two words or vectors."""
        return float(cosines.units(self._vector(first)) @ cosines.units(self._vector(second)))

    def nearest(
        self,
        *queries: Query | Sequence[Query],
        minus: Query | Sequence[Query] = (),
        top: int = 10,
        restrict: int = 0,
        discount: float = 0,
    ) -> Ranking:
        """Return the other words nearest to the summed unit vectors of `queries` less `minus`."""
        added, taken = list[Query](), _listed([minus])
        for query in _listed(queries):
            is_signed = isinstance(query, str) and signed_terms([query], self._is_word_with_dash)[1]
            terms = self.terms_in([query]) if is_signed else Terms([query], [])
            added, taken = added + terms.added, taken + terms.subtracted
        if not added + taken or restrict < 0:
            raise SettingError("Give a word or a vector, and no restrict below 0.")
        total = np.zeros(self.size, np.float32)
        for sign, part in ((1, added), (-1, taken)):
            total += sign * sum(cosines.units(self._vector(query)) for query in part)
        found = self.cosines(cosines.units(total), 0, restrict or len(self))
        if discount:
            found *= self.trust(discount)[: len(found)]
        return self._ranking(found, top, added + taken)

    def analogy(
        self, a: Query, b: Query, c: Query, top: int = 10, restrict: int = 0, discount: float = 0
    ) -> Ranking:
        """a is to b as c is to what?"""
        self._refuse_minus([a, b, c])
        return self.nearest(b, c, minus=[a], top=top, restrict=restrict, discount=discount)

    def predict(self, *words: str | Sequence[str], top: int = 10) -> Ranking:
        """Return the other words likeliest to occur with `words`, or a session's next items."""
        if self.predictor is None:
            raise Fw2vError(
                "Predicting takes output vectors, which these vectors lack. Give a model from "
                "train -save-model, trained without -negative 0."
            )
        if not (given := _listed(words)):
            raise SettingError("Give one or more words to predict from.")
        self._refuse_minus(given)
        rows = [-1 if self.is_composed(word) else self.row(word) for word in given]
        inputs = self._vectors_of(given, self.inputs, self.record.centre)
        (scores,), (normalizer,) = self.predictor.scores(Contexts.single(rows, inputs))
        best = cosines.best_rows(scores, top, self.untrained_rows)
        return [(self.words[row], math.exp(float(scores[row]) - normalizer)) for row in best]

    def embed(self, texts: Iterable[Any], pool: str = "mean", **flags: Any) -> Floats:
        """Return a row for each text or list of tokens, read by the model's rules."""
        from fw2v.sources.iterables import check_texts, texts_in_place
        from fw2v.sources.line_preserving import LinePreservingTexts

        check_texts(texts, "embed")
        defaults = self.record.rules.splitting | {"tokenize": AUTO, "pool": pool}
        settings = EmbedSettings.declare(defaults | flags)
        source = LinePreservingTexts(texts_in_place(texts), TextRules())
        with self.embedder.embedding(source, settings, ignore, 0) as (shape, pieces):
            embedded, done = np.empty(shape, np.float32), 0
            for rows in pieces:
                embedded[done : done + len(rows)], done = rows, done + len(rows)
        return embedded

    def save(
        self,
        path: str | os.PathLike[str],
        binary: bool | None = None,
        output_format: str | None = None,
    ) -> None:
        """Write the format that the name's ending chooses, unless an argument names one."""
        named = output_format or (None if binary is None else "binary" if binary else "text")
        if named not in (None, *OUTPUT_FORMATS) or (binary and named != "binary"):
            raise SettingError(f"Give binary=True, or an output_format among {OUTPUT_FORMATS}.")
        export(os.fspath(path), self.stored, vector_format(os.fspath(path), named))


def _listed(given: Iterable[Any]) -> list[Any]:
    """Return one list of the words and vectors, which may have come singly or in lists."""
    flat: list[Any] = []
    for item in given:
        several = isinstance(item, Iterable) and not isinstance(item, str)
        parts = list(item) if several else [item]
        flat += parts if all(isinstance(part, Iterable) for part in parts) else [item]
    return flat


def load_vectors(
    path: str, input_format: str | None = None, limit: int | None = None
) -> WordVectors:
    return WordVectors(*io.read_vectors(path, input_format, limit))
