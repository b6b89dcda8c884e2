"""The analogy test: a is to b as c is to what?"""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fw2v.errors import Fw2vError
from fw2v.evaluation.lookup import Lookup
from fw2v.formats.questions import Section
from fw2v.settings.analysis import AnalogySettings
from fw2v.types import Floats
from fw2v.vectors.word_vectors import WordVectors

# Questions share few words, so each word's cosines are computed once, for this many words
# against this many candidates at a time.
_WORDS_AT_ONCE = 512
_CANDIDATES_AT_ONCE = 32_768
_GENSIM_SHORTLIST = 5


class Method(NamedTuple):
    """A scoring rule: candidate x scores `combine(relate(s(x, a), s(x, b)), s(x, c))`."""

    similarity: Callable[[Floats], Floats]  # s, from the cosine
    relate: Callable[[Floats, Floats], Floats]
    combine: Callable[[Floats, Floats], Floats]


METHODS = {
    "add": Method(lambda cos: cos, lambda a, b: b - a, np.add),
    "mul": Method(lambda cos: np.divide(1 + cos, 2), lambda a, b: b / (a + 0.001), np.multiply),
}


@dataclass(frozen=True)
class Score:
    name: str
    correct: int
    answered: int  # the paper's nMAX: questions whose four words are all among the candidates
    total: int

    @classmethod
    def sum(cls, name: str, scores: Iterable["Score"]) -> "Score":
        counts = [(0, 0, 0), *((score.correct, score.answered, score.total) for score in scores)]
        return cls(name, *map(sum, zip(*counts, strict=True)))


@dataclass(frozen=True)
class AnalogyResult:
    sections: list[Score]
    candidates: int
    settings: AnalogySettings
    answered_digest: str  # equal when the same questions were answered
    # By section: each answered question, case-folded, and whether the answer was right.
    outcomes: list[list[tuple[tuple[str, ...], bool]]] = field(default_factory=list, repr=False)

    @property
    def overall(self) -> Score:
        return Score.sum("total", self.sections)

    @property
    def correct(self) -> int:
        return self.overall.correct

    @property
    def answered(self) -> int:
        return self.overall.answered

    @property
    def total(self) -> int:
        return self.overall.total

    @property
    def accuracy(self) -> float:
        return self.correct / self.answered

    def summary(self) -> list[Score]:
        """Return the semantic, syntactic and total scores. Syntactic sections are named gram*."""
        syntactic = [score for score in self.sections if score.name.lower().startswith("gram")]
        semantic = [score for score in self.sections if score not in syntactic]
        return [Score.sum("semantic", semantic), Score.sum("syntactic", syntactic), self.overall]


class _Question:
    def __init__(self, rows: list[int], excluded: set[str], expected: str) -> None:
        self.rows = rows  # of a, b and c
        self.excluded = excluded  # case-folded words that cannot be the answer
        self.expected = expected
        self.best: list[tuple[float, int]] = []  # minus the score, and the row

    def consider(self, scores: Floats, start: int, folded: list[str]) -> None:
        """Record the best candidates of a slice, down to the first that is not excluded."""
        for row in self.rows:
            if 0 <= row - start < len(scores):
                scores[row - start] = -np.inf
        while scores[top := int(scores.argmax())] > -np.inf:
            self.best.append((-float(scores[top]), start + top))
            if folded[start + top] not in self.excluded:
                break
            scores[top] = -np.inf


def _batches(questions: Iterable[_Question]) -> Iterator[tuple[list[int], list[_Question]]]:
    """Yield batches of questions, each with the rows that it needs."""
    rows: set[int] = set()
    batch: list[_Question] = []
    for question in questions:
        if len(rows) >= _WORDS_AT_ONCE:
            yield sorted(rows), batch
            rows, batch = set(), []
        rows.update(question.rows)
        batch.append(question)
    yield sorted(rows), batch


def _find_best(
    vectors: WordVectors, folded: list[str], questions: list[_Question], method: Method
) -> None:
    for rows, batch in _batches(questions):
        units = vectors.unit_vectors(rows)
        for start in range(0, len(folded), _CANDIDATES_AT_ONCE):
            cosines = vectors.cosines(units, start, min(start + _CANDIDATES_AT_ONCE, len(folded)))
            similar = dict(zip(rows, map(method.similarity, cosines), strict=True))
            pair = None
            for question in batch:
                a, b, c = question.rows
                if pair != (a, b):
                    pair, relation = (a, b), method.relate(similar[a], similar[b])
                question.consider(method.combine(relation, similar[c]), start, folded)


def _is_correct(question: _Question, folded: list[str], protocol: str) -> bool:
    best = sorted(question.best)
    if protocol == "word2vec":
        best = [entry for entry in best if entry[0] < 0]  # C wants a score above 0
    shortlist = [folded[row] for _, row in best[:_GENSIM_SHORTLIST]]
    # When its whole shortlist is a, b and c in other cases, gensim answers with the last.
    answers = [word for word in shortlist if word not in question.excluded] or shortlist[-1:]
    return answers[:1] == [question.expected]


def _ascii_upper(word: str) -> str:
    return word.encode().upper().decode()


def evaluate_analogies(
    vectors: WordVectors, sections: Sequence[Section], settings: AnalogySettings
) -> AnalogyResult:
    """Score the questions, ignoring case and using the first row of each word."""
    gensim = settings.protocol == "gensim"
    lookup = Lookup(vectors.words, settings.restrict, str.upper if gensim else _ascii_upper)
    folded, digest = lookup.folded, hashlib.sha256()

    def pose(section: Section) -> Iterator[_Question]:
        for words in section.questions:
            if rows := lookup.rows(words):
                digest.update(f"{' '.join(words)}\n".encode())
                *given, expected = (folded[row] for row in rows)
                yield _Question(rows[:3], set(given) if gensim else set(), expected)

    def outcome(question: _Question) -> tuple[tuple[str, ...], bool]:
        words = *(folded[row] for row in question.rows), question.expected
        return words, _is_correct(question, folded, settings.protocol)

    posed = [list(pose(section)) for section in sections]
    if not any(posed):
        remedy = "Raise -restrict" if len(folded) == settings.restrict else "Train on more text"
        raise Fw2vError(
            f"No question can be answered: each has a word that is not among the "
            f"{len(folded):,} words of the vectors. {remedy}, or use other questions."
            + lookup.describe_missing()
        )
    lookup.warn_of_mismatches("questions")
    _find_best(vectors, folded, list(itertools.chain(*posed)), METHODS[settings.method])
    outcomes = [[outcome(question) for question in questions] for questions in posed]
    scores = [
        Score(section.name, sum(right for _, right in marks), len(marks), len(section.questions))
        for section, marks in zip(sections, outcomes, strict=True)
    ]
    return AnalogyResult(scores, len(folded), settings, digest.hexdigest()[:16], outcomes)
