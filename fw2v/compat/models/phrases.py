"""`Phrases` and `FrozenPhrases`, which count as `word2phrase` does and score as gensim does."""

import itertools
import json
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from typing_extensions import Self

from fw2v import io
from fw2v.compat.absent import missing_attribute
from fw2v.compat.files import FilePath, WrongKindError, existing
from fw2v.compat.keys import spool_sentences
from fw2v.compat.vocabulary import least_count
from fw2v.corpus.pairs import pair_counts
from fw2v.errors import Fw2vError, SettingError, brief
from fw2v.formats.detect import Unreadable
from fw2v.formats.gensim import Saved
from fw2v.formats.pickles import PICKLE_START
from fw2v.system.outputs import open_output
from fw2v.tokens.spool import Spool

Sentence = Iterable[str]
Scored = tuple[str, float | None]

ENGLISH_CONNECTOR_WORDS = frozenset(
    "a an and at by for from in of on or the to with without".split()  # noqa: SIM905
)
NEGATIVE_INFINITY = -math.inf
_FORMAT, _VERSION = "fw2v phrase model", 1
_SHARED = "min_count", "threshold", "delimiter"


def original_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """Score a pair as Mikolov et al. (2013) do, scaled by the number of words and pairs."""
    apart = worda_count * wordb_count
    return (bigram_count - min_count) / apart * len_vocab if apart else NEGATIVE_INFINITY


def npmi_scorer(
    worda_count: int,
    wordb_count: int,
    bigram_count: int,
    len_vocab: int,
    min_count: int,
    corpus_word_count: int,
) -> float:
    """Score a pair by its normalized pointwise mutual information (Bouma 2009)."""
    if bigram_count < max(min_count, 1) or not worda_count * wordb_count:
        return NEGATIVE_INFINITY
    first, second, both = (n / corpus_word_count for n in (worda_count, wordb_count, bigram_count))
    return math.log(both / (first * second)) / -math.log(both)


_SCORERS: dict[str, Callable[..., float]] = {"default": original_scorer, "npmi": npmi_scorer}


class _Joined:
    """A corpus with its phrases joined, which can be read as often as the corpus itself."""

    def __init__(self, phrases: "_PhraseJoiner", corpus: Any) -> None:
        self.obj, self.corpus = phrases, corpus

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.obj.join, self.corpus)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, index: Any) -> Any:
        return self.obj[self.corpus[index]]


class _PhraseJoiner:
    min_count: int
    threshold: float
    delimiter: str
    connector_words: frozenset[str]
    scoring: Any

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Any:
        """Return the phrase and its score if that passes the threshold, or else two Nones."""
        raise NotImplementedError

    def analyze_sentence(self, sentence: Sentence) -> Iterator[Scored]:
        """Yield the tokens from left to right, each with its score if it is a phrase."""
        waiting: list[str] = []  # a word, and the connectors after it
        for word in sentence:
            if word in self.connector_words and waiting:
                waiting.append(word)
                continue
            scored = waiting and self.score_candidate(waiting[0], word, waiting[1:])
            if scored and scored[1] is not None:
                yield scored[0], scored[1]
                waiting = []
                continue
            for token in waiting:
                yield token, None
            waiting = [word]
            if word in self.connector_words:
                yield waiting.pop(), None
        for token in waiting:
            yield token, None

    def join(self, sentence: Sentence) -> list[str]:
        return [token for token, _ in self.analyze_sentence(sentence)]

    def __getitem__(self, given: Any) -> Any:
        """Join the phrases of one sentence, or lazily those of a corpus."""
        rest = iter(given)
        first = list(itertools.islice(rest, 1))
        whole = itertools.chain(first, rest)
        if not first or isinstance(first[0], str):
            return self.join(whole)
        return _Joined(self, whole if rest is given else given)

    def find_phrases(self, sentences: Iterable[Sentence]) -> dict[str, float]:
        found = itertools.chain.from_iterable(map(self.analyze_sentence, sentences))
        return {phrase: score for phrase, score in found if score is not None}

    def _record(self) -> dict[str, Any]:
        named = next((name for name, own in _SCORERS.items() if own is self.scoring), None)
        shared = {name: np.asarray(getattr(self, name)).tolist() for name in _SHARED}
        return shared | {"connector_words": sorted(self.connector_words), "scoring": named}

    def save(self, fname_or_handle: FilePath, *_: Any, **pickling: Any) -> None:
        """Write one file of JSON, whatever the arguments for pickling say."""
        record = {"format": _FORMAT, "format_version": _VERSION} | self._record()
        with open_output(os.fspath(fname_or_handle)) as stream:
            stream.write(json.dumps(record).encode())

    @classmethod
    def load(cls, fname: FilePath, mmap: str | None = None) -> Self:
        """Open phrases that this layer or gensim 4 saved. They are frozen if they were then."""
        opened = io.open_vectors(path := existing(fname))
        if isinstance(opened, tuple) and PICKLE_START.match(opened[0]):
            return io.read_gensim(path, *opened, lambda saved: _restored(_record_of(saved)))
        try:
            record = (
                json.loads(b"".join([opened[0], *opened[1]])) if isinstance(opened, tuple) else {}
            )
            if record["format"] == _FORMAT and record["format_version"] > _VERSION:
                raise Fw2vError(f"{path} is of a later format than this fw2v reads. Upgrade fw2v.")
            return _restored(record)
        except (LookupError, TypeError, ValueError, RecursionError):
            raise WrongKindError(f"{path} is damaged, or was not saved by Phrases.") from None


class Phrases(_PhraseJoiner):
    def __init__(
        self,
        sentences: Iterable[Sentence] | None = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Callable[..., float] = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        self.scoring = _SCORERS.get(scoring) if isinstance(scoring, str) else scoring
        if not callable(self.scoring):
            raise SettingError(
                f"scoring must be 'default', 'npmi' or a function, not {brief(scoring)}."
            )
        fits = {"default": threshold > 0, "npmi": -1 <= threshold <= 1}.get(str(scoring), True)
        if min_count <= 0 or not fits:
            raise SettingError(
                "min_count must be 1 or more, and threshold above 0, or from -1 to 1 for npmi."
            )
        self.min_count, self.threshold, self.delimiter = min_count, threshold, delimiter
        self.connector_words, self.max_vocab_size = frozenset(connector_words), max_vocab_size
        self.vocab: dict[str, int] = {}  # the counts of words and of phrases
        self.corpus_word_count = 0
        if sentences is not None:
            self.add_vocab(sentences)

    def __str__(self) -> str:
        settings = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"Phrases<{len(self.vocab)} vocab, {settings}, max_vocab_size={self.max_vocab_size}>"

    def _noting_spans(
        self, sentences: Iterable[Sentence], spans: Counter[str]
    ) -> Iterator[Sentence]:
        """Yield `sentences`, and count in `spans` the pairs that have connectors between them."""
        for sentence in map(list, sentences):
            places = [at for at, word in enumerate(sentence) if word not in self.connector_words]
            apart = ((a, b) for a, b in itertools.pairwise(places) if b > a + 1)
            spans.update(self.delimiter.join(sentence[a : b + 1]) for a, b in apart)
            yield sentence

    def add_vocab(self, sentences: Iterable[Sentence]) -> None:
        spans, vocab = Counter[str](), self.vocab

        def add(tokens: Iterable[str], counts: Iterable[int]) -> None:
            for token, count in zip(tokens, counts, strict=True):
                vocab[token] = vocab.get(token, 0) + count

        with Spool() as spool:
            noted = self._noting_spans(sentences, spans) if self.connector_words else sentences
            keys, counts, _, _ = spool_sentences(noted, spool)
            eligible = np.array([key not in self.connector_words for key in keys], np.bool_)
            add(itertools.compress(keys, eligible), counts[eligible].tolist())
            for pairs, together in pair_counts(spool, counts, eligible):
                words = (map(keys.__getitem__, ids.tolist()) for ids in divmod(pairs, 1 << 32))
                add(map(self.delimiter.join, zip(*words, strict=True)), together.tolist())
        add(spans, spans.values())
        self.corpus_word_count += int(counts.sum())
        if len(vocab) > self.max_vocab_size:
            least = least_count(vocab, 1, self.max_vocab_size)
            self.vocab = {token: count for token, count in vocab.items() if count >= least}

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Any:
        vocab, phrase = self.vocab, self.delimiter.join([word_a, *in_between, word_b])
        if (
            (together := vocab.get(phrase))
            and (a := vocab.get(word_a))
            and (b := vocab.get(word_b))
        ):
            score = self.scoring(
                worda_count=a,
                wordb_count=b,
                bigram_count=together,
                len_vocab=len(vocab),
                min_count=self.min_count,
                corpus_word_count=self.corpus_word_count,
            )
            if score > self.threshold:
                return phrase, score
        return None, None

    def export_phrases(self) -> dict[str, float]:
        # Neither of the usual scores passes a phrase of fewer uses.
        is_usual = self.scoring is npmi_scorer or (
            self.scoring is original_scorer and self.threshold >= 0
        )
        least = self.min_count if is_usual else 0
        split = (token.split(self.delimiter) for token, n in self.vocab.items() if n >= least)
        scored = (self.score_candidate(x[0], x[-1], x[1:-1]) for x in split if len(x) > 1)
        return {phrase: score for phrase, score in scored if score is not None}

    def freeze(self) -> "FrozenPhrases":
        return FrozenPhrases(self)

    def _record(self) -> dict[str, Any]:
        if (record := super()._record())["scoring"] is None:
            raise SettingError("A file cannot hold a scoring function. Save freeze() instead.")
        sizes = {name: int(getattr(self, name)) for name in ("corpus_word_count", "max_vocab_size")}
        return record | sizes | {"vocab": self.vocab}


class FrozenPhrases(_PhraseJoiner):
    """The phrases that passed, without the counts."""

    def __init__(self, phrases_model: Phrases) -> None:
        for name in *_SHARED, "scoring", "connector_words":
            setattr(self, name, getattr(phrases_model, name))
        self.phrasegrams = phrases_model.export_phrases()

    def __str__(self) -> str:
        settings = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"FrozenPhrases<{len(self.phrasegrams)} phrases, {settings}>"

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> Any:
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self.phrasegrams.get(phrase, NEGATIVE_INFINITY)
        return (phrase, score) if score > self.threshold else (None, None)

    def _record(self) -> dict[str, Any]:
        return super()._record() | {
            "phrasegrams": {k: float(v) for k, v in self.phrasegrams.items()}
        }


def _record_of(saved: Saved) -> dict[str, Any]:
    if "Phrase" not in saved.kind:
        raise Unreadable(f"it holds gensim's {saved.kind}, and no phrases")
    named = {f"gensim.models.phrases.{own.__name__}": name for name, own in _SCORERS.items()}
    return saved.state | {"scoring": named[saved.plain["scoring"]]}


def _restored(record: dict[str, Any]) -> Any:
    is_frozen = "phrasegrams" in record
    made: Any = object.__new__(FrozenPhrases if is_frozen else Phrases)
    own = ["phrasegrams"] if is_frozen else ["vocab", "corpus_word_count", "max_vocab_size"]
    vars(made).update({name: record[name] for name in (*_SHARED, *own)})
    made.scoring = _SCORERS.get(record["scoring"])
    made.connector_words = frozenset(record["connector_words"])
    if not all(isinstance(token, str) for token in (made.delimiter, *dict.keys(record[own[0]]))):
        raise ValueError
    return made


Phraser = FrozenPhrases
__getattr__ = missing_attribute(__name__)
