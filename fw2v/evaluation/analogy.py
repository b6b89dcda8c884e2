"""Answering and scoring analogies: a is to b as c is to what?"""

import hashlib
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

# Questions share few words, so each word's cosines are worked out once, for this many words
# against this many candidates at a time.
_WORDS_AT_ONCE = 512
_CANDIDATES_AT_ONCE = 32_768
_GENSIM_SHORTLIST = 5


class Method(NamedTuple):
    """A candidate x scores `combine(relate(s(x, a), s(x, b)), s(x, c))`."""

    similarity: Callable[[Floats], Floats]  # s, from the cosine
    relate: Callable[[Floats, Floats], Floats]
    combine: Callable[[Floats, Floats], Floats]


METHODS = {
    "add": Method(lambda cosine: cosine, lambda a, b: b - a, np.add),
    "mul": Method(
        lambda cosine: np.divide(1 + cosine, 2), lambda a, b: b / (a + 0.001), np.multiply
    ),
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
    # By section: each question that was answered, as it was matched, and whether rightly.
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
        """Semantic, syntactic and total. Mikolov's syntactic sections are named gram1 to gram9."""
        syntactic = [score for score in self.sections if score.name.lower().startswith("gram")]
        semantic = [score for score in self.sections if score not in syntactic]
        return [Score.sum("semantic", semantic), Score.sum("syntactic", syntactic), self.overall]


class _Question:
    def __init__(self, rows: list[int], passed_over: set[str], expected: str) -> None:
        self.rows = rows  # of a, b and c
        self.passed_over = passed_over  # spellings that cannot be the answer
        self.expected = expected
        self.leaders: list[tuple[float, int]] = []  # minus the score, and the row

    def consider(self, scores: Floats, start: int, spellings: list[str]) -> None:
        """Note the best candidates of a slice, down to one that can be the answer."""
        for row in self.rows:
            if 0 <= row - start < len(scores):
                scores[row - start] = -np.inf
        while scores[best := int(scores.argmax())] > -np.inf:
            self.leaders.append((-float(scores[best]), start + best))
            if spellings[start + best] not in self.passed_over:
                break
            scores[best] = -np.inf


def _groups(questions: Iterable[_Question]) -> Iterator[tuple[list[int], list[_Question]]]:
    """Runs of questions, each with the rows that it asks about."""
    rows: set[int] = set()
    group: list[_Question] = []
    for question in questions:
        if len(rows) >= _WORDS_AT_ONCE:
            yield sorted(rows), group
            rows, group = set(), []
        rows.update(question.rows)
        group.append(question)
    yield sorted(rows), group


def _find_leaders(
    vectors: WordVectors, spellings: list[str], questions: list[_Question], method: Method
) -> None:
    for rows, group in _groups(questions):
        units = vectors.unit_vectors(rows)
        for start in range(0, len(spellings), _CANDIDATES_AT_ONCE):
            cosines = vectors.cosines(
                units, start, min(start + _CANDIDATES_AT_ONCE, len(spellings))
            )
            similar = dict(zip(rows, map(method.similarity, cosines), strict=True))
            pair = None
            for question in group:
                a, b, c = question.rows
                if pair != (a, b):
                    pair, relation = (a, b), method.relate(similar[a], similar[b])
                question.consider(method.combine(relation, similar[c]), start, spellings)


def _is_correct(question: _Question, spellings: list[str], protocol: str) -> bool:
    leaders = sorted(question.leaders)
    if protocol == "word2vec":
        leaders = [leader for leader in leaders if leader[0] < 0]  # C wants a score above 0
    shortlist = [spellings[row] for _, row in leaders[:_GENSIM_SHORTLIST]]
    # When its whole shortlist is a, b and c in other cases, gensim answers with the last.
    answers = [word for word in shortlist if word not in question.passed_over] or shortlist[-1:]
    return answers[:1] == [question.expected]


def _ascii_upper(word: str) -> str:
    return word.encode().upper().decode()


def evaluate_analogies(
    vectors: WordVectors, sections: Sequence[Section], settings: AnalogySettings
) -> AnalogyResult:
    """Both protocols ignore case, and take a word's vector from its first row."""
    gensim = settings.protocol == "gensim"
    lookup = Lookup(vectors.words, settings.restrict, str.upper if gensim else _ascii_upper)
    spellings, digest = lookup.spellings, hashlib.sha256()

    def pose(section: Section) -> Iterator[_Question]:
        for words in section.questions:
            if rows := lookup.rows(words):
                digest.update(f"{' '.join(words)}\n".encode())
                *given, expected = (spellings[row] for row in rows)
                yield _Question(rows[:3], set(given) if gensim else set(), expected)

    posed = [list(pose(section)) for section in sections]
    if not any(posed):
        remedy = "Raise -restrict" if len(spellings) == settings.restrict else "Train on more text"
        raise Fw2vError(
            f"No question can be answered: each has a word that is not among the "
            f"{len(spellings):,} words of the vectors. {remedy}, or use other questions."
            + lookup.show_missing()
        )
    lookup.warn_of_doubts("questions")
    everything = [question for questions in posed for question in questions]
    _find_leaders(vectors, spellings, everything, METHODS[settings.method])
    outcomes = [
        [
            (
                (*(spellings[r] for r in q.rows), q.expected),
                _is_correct(q, spellings, settings.protocol),
            )
            for q in questions
        ]
        for questions in posed
    ]
    scores = [
        Score(section.name, sum(right for _, right in own), len(own), len(section.questions))
        for section, own in zip(sections, outcomes, strict=True)
    ]
    return AnalogyResult(scores, len(spellings), settings, digest.hexdigest()[:16], outcomes)
