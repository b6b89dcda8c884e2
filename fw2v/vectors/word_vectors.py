"""Words and their vectors, and the questions that they answer."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Self

import fw2v
from fw2v import io
from fw2v.errors import Fw2vError, SettingError, UnknownWordError, brief
from fw2v.formats.model import write_model
from fw2v.formats.names import vector_format
from fw2v.formats.records import ModelRecord, Stored
from fw2v.items.prediction import Predictor
from fw2v.progress import ignore
from fw2v.settings.analysis import EmbedSettings
from fw2v.settings.files import OUTPUT_FORMATS
from fw2v.settings.rules import MAX_COUNT
from fw2v.system.checked import LazyRows
from fw2v.system.streams import examples
from fw2v.tokens.reader import TextReader
from fw2v.tokens.text_rules import Columns, TextRules
from fw2v.types import Floats, Longs
from fw2v.vectors import cosines
from fw2v.vectors.arithmetic import MINUS, Terms, signed_terms
from fw2v.vectors.index import Index, nearest_spellings

if TYPE_CHECKING:
    from fw2v.subwords.table import ComposedRows
    from fw2v.vectors.embedding import Embedder
    from fw2v.vectors.requests import PredictionRequest

Query = str | Floats  # a word, or a vector
Ranking = list[tuple[str, float]]
USUAL_TOP = 10

_UNWRITABLE = re.compile("[\0\n\r\ud800-\udfff]")


def _check_is_word(word: object) -> None:
    if not isinstance(word, str):
        raise SettingError(f"A word is a string, not {brief(word)}. For an id, use str(id).")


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
    """Words and their vectors. Row i of `matrix` is that of `words[i]`; treat both as read-only.

    Each kind of model is a subclass, which adds what only that kind can do. What a kind cannot do
    is refused here, by the name of the kind.
    """

    _record_type: ClassVar[type[ModelRecord]] = ModelRecord

    def __init__(
        self,
        words: Iterable[str],
        matrix: "ArrayLike | LazyRows | ComposedRows",
        record: ModelRecord | None = None,
    ) -> None:
        """Hold a vector for each word.

        :param words: Distinct strings, without line breaks.
        :param matrix: A row of numbers for each word.
        :param record: What else is known of a model. Only fw2v gives it, with words that are sound.
        """
        listed = words if record and isinstance(words, list) else _checked_words(words)
        is_lazy = record and record.file_format and not isinstance(matrix, np.ndarray)
        rows: Any = matrix if is_lazy else _checked_matrix(matrix, len(listed))
        self.stored = Stored(listed, rows, record or ModelRecord())
        if type(self.record) is not self._record_type:
            # A pickle of release 0.3.0 names this class for a model of word2vec too.
            from fw2v.runs.kinds import class_of

            self.__class__ = class_of(self.record)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model's file and name one public function, which no later release moves."""
        stream = BytesIO()
        write_model(stream, self.stored)
        # The file keeps a report without its paths, its times and its machine.
        return fw2v.from_bytes, (stream.getvalue(),), {"report": self.record.report}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.stored = self.stored._replace(record=replace(self.record, report=state["report"]))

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
        return self._vectors_of(list(words))

    def _vectors_of(self, words: list[str]) -> Floats:
        rows = self._rows_of(words)
        return self.composed_or_stored(rows, self._tokens_to_compose(words, rows))

    def _rows_of(self, words: list[str]) -> Longs:
        """Return the row of each word, or -1 for one that is composed from its n-grams."""
        return np.array([-1 if self.is_composed(word) else self.row(word) for word in words], int)

    def _tokens_to_compose(self, words: list[str], rows: Longs) -> list[str]:
        return [self._as_token(word) for word, row in zip(words, rows, strict=True) if row < 0]

    def composed_or_stored(
        self, rows: Longs, new_tokens: Sequence[str], as_trained: bool = False
    ) -> Floats:
        """Return a vector for each of `rows`, composing from n-grams wherever a row is negative.

        :param new_tokens: The token to compose for each negative row, in turn.
        :param as_trained: Whether to return the `inputs`, in place of the vectors.
        """
        stored = self.inputs if as_trained else self.stored.vectors
        vectors = stored[np.maximum(rows, 0)]
        if new_tokens:
            assert self.record.subwords
            composed = self.record.subwords.compose(new_tokens)
            if as_trained and self.centre is not None:
                composed += self.centre
            vectors[rows < 0] = composed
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
    def reader(self) -> TextReader:
        """The reader of queries, by the rules of the model's corpus."""
        return TextReader(self.record.rules)

    @cached_property
    def text_rules(self) -> TextRules:
        """The rules by which new texts are read. Where none are known, the words imply them."""
        if self.record.knows_rules:
            return self.record.rules
        from fw2v.tokens.inferring import inferred_rules  # Numba is slow to import.

        return inferred_rules(self.words, self.record.rules)

    @cached_property
    def _inverse_lengths(self) -> Floats:
        return cosines.inverses(cosines.lengths(self.matrix))

    @property
    def inputs(self) -> "LazyRows | ComposedRows":
        """The vectors as they were trained, before `-add-context` or `-center`."""
        return self.stored.vectors

    @property
    def centre(self) -> Floats | None:
        """The vector that `-center 1` subtracted from every other, if any."""
        return self.record.subwords.centre if self.record.subwords else None

    @property
    def trained_matrices(self) -> Mapping[str, Floats]:
        """The matrices besides the vectors that training can go on from, such as `outputs`."""
        return {}

    @property
    def predictor(self) -> Predictor | None:
        """What scores every word for a context, if the model has output vectors."""
        return None

    @cached_property
    def embedder(self) -> "Embedder":
        """What gives a vector to each text of a source."""
        from fw2v.vectors.embedding import Embedder  # Numba is slow to import.

        return Embedder(self.stored, self._index, self.composed_or_stored)

    def _as_token(self, word: str) -> str:
        return "_".join(self.reader.tokens(word))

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
        _check_is_word(word)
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
        if not self.reader.changes_text:
            split = ([p] if self.find(p) is not None else self.reader.tokens(p) for p in parts)
            return [word for words in split for word in words] or list(parts)
        whole = (self.find(part) if " " in part else None for part in parts)
        spelt = (p if row is None else self.words[row] for p, row in zip(parts, whole, strict=True))
        return self.reader.tokens(" ".join(spelt)) or list(parts)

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

    def check_predicts(self) -> None:
        """Raise an error that names the kind of model, unless it can predict."""
        raise Fw2vError(
            f"Cannot predict from {self.record.kind}. That takes the whole of a model that train, "
            "nnlm or supervised wrote with -save-model."
        )

    def _likeliest(self, parts: list[str], top: int, skips_unknown: bool) -> Ranking:
        """Return at most `top` predictions for a text that came in `parts`."""
        raise NotImplementedError

    def predict(
        self, *words: str | Sequence[str], top: int = USUAL_TOP, skip_unknown: bool = False
    ) -> Ranking:
        """Return what the model finds likeliest for a text, as the command `predict` does.

        A model of `train` gives the other words that go with these, or a session's next items. A
        language model gives the next word, and a classifier its labels.

        :param words: The text, whole or word by word. It is read by the rules of the corpus.
        :param top: The most answers to give; 0 sets no limit.
        :param skip_unknown: Whether a model of `train` leaves out a word that it has no vector for,
            with a warning. Otherwise it raises `UnknownWordError`.
        :return: Pairs of a word or a label and its probability, the likeliest first.
        """
        self.check_predicts()
        parts = _listed(words)
        for part in parts:
            _check_is_word(part)
        return self._likeliest(parts, top or MAX_COUNT, skip_unknown)

    @property
    def input_columns(self) -> Columns:
        """The columns by which a table of new texts is read, unless flags name others."""
        return self.record.rules.columns

    def answer_lines(self, request: "PredictionRequest") -> Iterator[bytes]:
        """Return a line of answers for each text of a source, as `predict -input` writes them."""
        raise NotImplementedError

    def embed(self, texts: Iterable[Any], pool: str = "mean", **flags: Any) -> Floats:
        """Return a vector for each text, as the command `embed` does.

        :param texts: Strings or lists of tokens. They are read by the rules of the model's corpus.
        :param pool: "mean" for the mean of the words' vectors, or "sif" for one in which frequent
            words count for less.
        :param flags: Other flags of the command, such as `tokenize` and `lowercase`.
        :return: A matrix with a row for each text, which is zero if it has no known word.
        """
        from fw2v.sources.iterables import check_texts, texts_in_place
        from fw2v.sources.line_preserving import LinePreservingTexts

        check_texts(texts, "embed")
        settings = EmbedSettings.declare({"pool": pool} | flags)
        rules = self.text_rules.with_given_splitting(settings)
        source = LinePreservingTexts(texts=texts_in_place(texts), rules=rules)
        with self.embedder.embedding(source, settings, ignore, first_number=0) as (shape, pieces):
            embedded = np.empty(shape, np.float32)
            done = 0
            for rows in pieces:
                embedded[done : done + len(rows)] = rows
                done += len(rows)
        return embedded

    def _rotated_record(self, rotation: Floats) -> ModelRecord:
        subwords = self.record.subwords
        return replace(self.record, subwords=subwords and subwords.rotated(rotation))

    def rotated(self, rotation: Floats) -> Self:
        """Return a model of the same kind that gives the same answers, in a rotated space.

        :param rotation: An orthogonal matrix. The new vectors are `matrix @ rotation`.
        """
        return type(self)(self.words, self.matrix @ rotation, self._rotated_record(rotation))

    def format_by_name(self, path: str, default: str | None = None) -> str:
        """Return the format that this kind of model is written in under the name `path`.

        :param default: The format for an ending that implies none, in place of the kind's own.
        """
        return vector_format(path, None, default or "text")

    def write(self, path: str, output_format: str, threads: int = 1) -> None:
        """Write the model atomically, in one of the OUTPUT_FORMATS."""
        if output_format == "model2vec":
            from fw2v.vectors.model2vec import write_model2vec  # Its patterns are slow to import.

            write_model2vec(path, self.stored, self.text_rules)
        else:
            io.export(path, self.stored, output_format, threads)

    def summary_of(self, output_format: str) -> str:
        """Return what a file of this format holds of the model, for a message."""
        return f"{len(self):,} vectors of size {self.size}"

    def save(
        self,
        path: str | os.PathLike[str],
        binary: bool | None = None,
        output_format: str | None = None,
    ) -> None:
        """Write the model, or its vectors, atomically.

        :param path: The file. Its ending chooses the format: .fw2v for the whole model, .txt, .npy,
            or .bin, which is word2vec's binary format, or for a classifier fastText's.
        :param binary: True for word2vec's binary format and False for its text, whatever the name.
        :param output_format: Any format of the command `convert`, whatever the name.
        """
        named = output_format
        if named is None and binary is not None:
            named = "binary" if binary else "text"
        if named not in (None, *OUTPUT_FORMATS) or (binary and named != "binary"):
            raise SettingError(f"Give binary=True, or an output_format among {OUTPUT_FORMATS}.")
        path = os.fspath(path)
        self.write(path, named or self.format_by_name(path))


def _listed(given: Iterable[Any]) -> list[Any]:
    """Return one list of the words and vectors, which may have come singly or in lists."""
    flat: list[Any] = []
    for item in given:
        several = isinstance(item, Iterable) and not isinstance(item, str)
        parts = list(item) if several else [item]
        flat += parts if all(isinstance(part, Iterable) for part in parts) else [item]
    return flat
