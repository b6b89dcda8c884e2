"""Finding the words that groups use differently, by temporal referencing (Dubossarsky et al. 2019).

One model is trained on all the text. A word's vector in a group is the mean of its contexts there.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from fw2v.comparing.contexts import ContextSpace
from fw2v.comparing.corpora import Corpora, read_corpora
from fw2v.comparing.courses import Course, course_of
from fw2v.comparing.drift_figures import draw_drift
from fw2v.comparing.drift_results import Change, Drift, Usage, Uses
from fw2v.comparing.parts import Given
from fw2v.comparing.permutations import Permutations, Sample, WordTest, q_values
from fw2v.comparing.results import LEVEL, MIN_DOCUMENTS, are_periods
from fw2v.comparing.usages import usages_of
from fw2v.errors import Fw2vError
from fw2v.plots.figures import with_figure
from fw2v.progress import Listener, Progress, log
from fw2v.settings.analysis import DriftSettings
from fw2v.settings.files import DriftFiles
from fw2v.settings.models import TrainSettings
from fw2v.system.failures import Failures
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import examples
from fw2v.types import Floats, Longs

_NUMBERS_AT_ONCE = 1 << 26
_MIN_TESTED = 10  # words

Found = TypeVar("Found")


def _too_small(words: int, options: DriftSettings) -> Fw2vError:
    return Fw2vError(
        f"The corpora are too small or too unlike to judge: only {words} word(s) occur "
        f"{options.min_uses:,} times and in {MIN_DOCUMENTS} documents on each side. "
        "Use more text, or lower -min-uses."
    )


class _Comparison:
    def __init__(self, corpora: Corpora, options: DriftSettings, has_blocks: bool) -> None:
        self._corpora, self._options = corpora, options
        self._chosen = corpora.rows_of(options.words)
        self._top = (options.top or None) if "top" in options.given() or not self._chosen else None
        self._counts = corpora.counts()
        # Of several groups, one side is the group that uses the word most, and the other the rest.
        total, most = self._counts.sum(axis=0), self._counts.max(axis=0)
        self._frequent = np.flatnonzero(np.minimum(most, total - most) >= options.min_uses)
        self._is_in_one = (total == most) & (total > 0)
        if len(self._frequent) < _MIN_TESTED:
            raise _too_small(len(self._frequent), options)
        vectors = corpora.train()
        self._contexts = ContextSpace(corpora.spool, vectors.matrix, total, corpora.settings)
        backgrounds, seed = self._contexts.backgrounds(corpora.spans), corpora.settings.seed
        self._permutations = Permutations(
            backgrounds, corpora.sizes, options.runs, seed, has_blocks
        )

    def _each_sample(
        self, rows: Longs, work: Callable[[Sample], Found], phase: str
    ) -> Iterator[Found | None]:
        """Yield what `work` makes of each word's sample, or None if too few documents have it."""
        spans, settings = self._corpora.spans, self._corpora.settings

        def on_word(word: tuple[Floats, Longs]) -> Found | None:
            sample = self._permutations.sample(*word)
            return None if sample is None else work(sample)

        at_once = max(1, _NUMBERS_AT_ONCE // (len(spans) * settings.size))
        for first in range(0, len(rows), at_once):
            self._corpora.series.listener(Progress(phase, first, len(rows)))
            sums, uses = self._contexts.summed(rows[first : first + at_once], spans)
            by_word = zip(sums.swapaxes(0, 1), uses.T, strict=True)
            yield from map_in_order(on_word, by_word, settings.threads)

    def _courses(self, rows: list[int]) -> list[Course | None]:
        groups, fewest = self._corpora.groups, self._permutations.fewest
        if len(groups) == 2 and not are_periods(groups):
            return [None] * len(rows)

        def course(sample: Sample) -> Course | None:
            return course_of(sample, are_periods(groups), fewest)

        return list(self._each_sample(np.array(rows, int), course, "Tracing"))

    def _change(
        self, row: int, test: WordTest, q: float | None, usages: list[Usage], course: Course | None
    ) -> Change:
        low, high = (None, None) if q is None else test.interval
        turn = apart = None
        if course and q is not None and q <= LEVEL:
            group = self._corpora.groups[course.group]
            turn, apart = group.start, None if group.start else group.name
        for at, (position, *ends) in course.positions.items() if course else ():
            below, above = (None, None) if q is None else ends
            usages[at] = replace(usages[at], position=position, low=below, high=above)
        word, counts = self._corpora.vocabulary.words[row], self._counts[:, row].tolist()
        return Change(word, counts, test.change, q, low, high, turn, apart, usages)

    def _uses(self, rows: Sequence[int]) -> list[Uses]:
        words = self._corpora.vocabulary.words
        return [Uses(words[row], self._counts[:, row].tolist()) for row in rows]

    def _only_in_one(self) -> Iterator[Uses]:
        for counts in self._counts:
            rows = np.array(self._chosen or np.flatnonzero(counts >= self._options.min_uses), int)
            rows = rows[self._is_in_one[rows] & (counts[rows] > 0)]
            yield from self._uses(
                rows[np.argsort(-counts[rows], kind="stable")][: self._top].tolist()
            )

    def result(self) -> Drift:
        corpora, options, chosen = self._corpora, self._options, self._chosen
        tested = self._each_sample(self._frequent, self._permutations.test, "Permuting")
        tests = {row: own for row, own in zip(self._frequent.tolist(), tested, strict=True) if own}
        if len(tests) < _MIN_TESTED:
            raise _too_small(len(tests), options)
        q: dict[int, float | None] = dict.fromkeys(tests)
        if self._permutations.can_judge:
            q = dict(zip(tests, q_values(list(tests.values())).tolist(), strict=True))
        changed = {row for row, rate in q.items() if rate is not None and rate <= LEVEL}

        def place(row: int) -> tuple[float, ...]:
            """The changed words lead, by the least that they surely moved."""
            _, change, (low, _) = tests[row]
            return (0, -low, -change, row) if row in changed else (1, q[row] or 0, -change, row)

        listed = sorted(q.keys() & (chosen or q), key=place)[: self._top]
        usages = usages_of(corpora, self._contexts, self._counts, listed, options)
        changes = [
            self._change(row, tests[row], q[row], own, course)
            for row, own, course in zip(listed, usages, self._courses(listed), strict=True)
        ]
        rare = self._uses([row for row in chosen if row not in q and not self._is_in_one[row]])
        if rare:
            log.warning(
                f"Too rare to test: {examples(own.word for own in rare)}. A word needs "
                f"{options.min_uses:,} uses (-min-uses) and {MIN_DOCUMENTS} documents on each side."
            )
        only = list(self._only_in_one())
        return Drift(changes, only, rare, len(q), len(changed), list(corpora.groups))


def find_drift(
    sides: Mapping[str, Given],
    files: DriftFiles,
    options: DriftSettings,
    settings: TrainSettings,
    listener: Listener,
) -> tuple[Drift, Failures]:
    """Compare the corpora of `sides`, by flag. Return any failure of `-plot` too, to be raised."""
    if (options.runs + 1) * LEVEL < 1:
        log.warning(
            f"With -runs {options.runs}, no word can reach q ≤ {LEVEL}. "
            "More runs cost little, as they train nothing."
        )

    def compare() -> Drift:
        with read_corpora(sides, files, settings, listener, bool(options.passages)) as corpora:
            return _Comparison(corpora, options, bool(files.block)).result()

    return with_figure(compare, files.plot, partial(draw_drift, chosen=bool(options.words)))
