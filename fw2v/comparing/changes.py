"""Finding the changed words of two corpora, by temporal referencing (Dubossarsky et al. 2019).

One model is trained on both. A word's vector on a side is the mean of its contexts there.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from fw2v.comparing.contexts import Contexts
from fw2v.comparing.corpora import Corpora, Given, read_corpora
from fw2v.comparing.documents import joined
from fw2v.comparing.figure import draw_changes
from fw2v.comparing.permutations import MIN_DOCUMENTS, Permutations, WordTest, q_values
from fw2v.comparing.results import LEVEL, Change, Drift, Uses
from fw2v.errors import Fw2vError
from fw2v.plots.figures import drawing
from fw2v.progress import Listener, Progress, log
from fw2v.settings.analysis import DriftSettings
from fw2v.settings.files import DriftFiles
from fw2v.settings.models import TrainSettings
from fw2v.system.failures import Failures
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import examples
from fw2v.types import Longs
from fw2v.vectors.cosines import best_rows, units

_NUMBERS_AT_ONCE = 1 << 26
_SPANS_FOR_THREADS = 4  # each needs a separate sum for every word
_MIN_TESTED = 10  # words


def _neighbours(
    corpora: Corpora, contexts: Contexts, side: int, among: Longs, rows: Sequence[int], top: int
) -> Iterator[list[str]]:
    """Yield, for each of `rows`, the words of `among` with the most similar contexts on `side`."""
    spans = joined(corpora.documents[side], _SPANS_FOR_THREADS)
    sums, uses = (by_span.sum(axis=0) for by_span in contexts.summed(among, spans))
    mean = sums.sum(axis=0, dtype=float) / max(uses.sum(), 1)
    vectors = units(sums - np.outer(uses, mean).astype(np.float32))
    words, indices = corpora.vocabulary.words, np.searchsorted(among, rows)
    for batch in np.array_split(indices, 1 + len(indices) * len(among) // _NUMBERS_AT_ONCE):
        for index, cosines in zip(batch, vectors[batch] @ vectors.T, strict=True):
            yield [words[row] for row in among[best_rows(cosines, top, [index])]]


def _test_words(
    corpora: Corpora, contexts: Contexts, rows: Longs, permutations: Permutations
) -> Iterator[WordTest | None]:
    (before, after), settings = corpora.documents, corpora.settings
    at_once = max(1, _NUMBERS_AT_ONCE // (len(before + after) * settings.size))
    for first in range(0, len(rows), at_once):
        corpora.series.listener(Progress("Permuting", first, len(rows)))
        sums, uses = contexts.summed(rows[first : first + at_once], before + after)
        by_word = zip(sums.swapaxes(0, 1), uses.T, strict=True)
        yield from map_in_order(lambda w: permutations.test(*w), by_word, settings.threads)


def _too_small(words: int, options: DriftSettings) -> Fw2vError:
    return Fw2vError(
        f"The corpora are too small or too unlike to judge: only {words} word(s) occur "
        f"{options.min_uses:,} times and in {MIN_DOCUMENTS} documents on each side. "
        "Use more text, or lower -min-uses."
    )


def _compare(corpora: Corpora, options: DriftSettings, has_blocks: bool) -> Drift:
    words, chosen = corpora.vocabulary.words, corpora.rows_of(options.words)
    old, new = counts = corpora.counts(0), corpora.counts(1)
    frequent = np.flatnonzero(np.minimum(old, new) >= options.min_uses)
    if len(frequent) < _MIN_TESTED:
        raise _too_small(len(frequent), options)
    vectors = corpora.train(corpora.spool, corpora.vocabulary.counts, 0, "Training")
    contexts = Contexts(corpora.spool, vectors.matrix, old + new, corpora.settings)
    (before, after), seed = corpora.documents, corpora.settings.seed
    backgrounds = contexts.backgrounds(before + after)
    permutations = Permutations(backgrounds, len(before), options.runs, seed, has_blocks)
    tested = _test_words(corpora, contexts, frequent, permutations)
    results = {row: r for row, r in zip(frequent.tolist(), tested, strict=True) if r}
    if len(results) < _MIN_TESTED:
        raise _too_small(len(results), options)
    q: dict[int, float | None] = dict.fromkeys(results)
    if permutations.can_judge:
        q = dict(zip(results, q_values(list(results.values())).tolist(), strict=True))
    changed = {row for row, rate in q.items() if rate is not None and rate <= LEVEL}

    def place(row: int) -> tuple[float, ...]:
        """The changed words lead, by the least that they surely moved."""
        _, change, (low, _) = results[row]
        return (0, -low, -change, row) if row in changed else (1, q[row] or 0, -change, row)

    top = (options.top or None) if "top" in options.given() or not chosen else None
    listed = sorted(q.keys() & (chosen or q), key=place)
    listed = listed[:top]
    near = [
        _neighbours(corpora, contexts, side, among, listed, options.neighbors)
        for side, among in enumerate(np.flatnonzero(c >= options.min_uses) for c in counts)
    ]

    def uses_of(rows: Sequence[int]) -> list[Uses]:
        return [Uses(words[row], int(old[row]), int(new[row])) for row in rows]

    def only(here: Longs, there: Longs) -> list[int]:
        rows = chosen or np.flatnonzero(here >= options.min_uses).tolist()
        return sorted((r for r in rows if here[r] and not there[r]), key=lambda r: -here[r])[:top]

    gone, added = only(old, new), only(new, old)
    rare = uses_of([row for row in chosen if row not in q and bool(old[row]) == bool(new[row])])
    if rare:
        log.warning(
            f"Too rare to test: {examples(u.word for u in rare)}. A word needs "
            f"{options.min_uses:,} uses (-min-uses) and {MIN_DOCUMENTS} documents on each side."
        )
    changes = []
    for row, then, now in zip(listed, *near, strict=True):
        _, change, interval = results[row]
        low, high = interval if permutations.can_judge else (None, None)
        changes.append(
            Change(words[row], change, q[row], int(old[row]), int(new[row]), then, now, low, high)
        )
    return Drift(changes, uses_of(gone), uses_of(added), rare, len(q), len(changed), corpora.groups)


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
    failures = Failures()
    with contextlib.ExitStack() as figure:
        axes = figure.enter_context(drawing(files.plot, (1, 1), "-plot")) if files.plot else None
        # BLAS adds in an order that follows its threads, and so the machine's cores.
        with (
            read_corpora(sides, files, settings, listener) as corpora,
            threadpool_limits(1, "blas"),
        ):
            found = _compare(corpora, options, bool(files.block))
        if files.plot:
            with failures.deferring(), figure.pop_all():
                draw_changes(axes, found, chosen=bool(options.words))
    return found, failures
