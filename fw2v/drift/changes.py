"""Which words two corpora use differently, by temporal referencing (Dubossarsky et al. 2019).

One model is trained on both. A word's vector on a side is the mean of its contexts there.
"""

import contextlib
import logging
from collections.abc import Iterator, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from fw2v.drift.contexts import Contexts
from fw2v.drift.corpora import Corpora, Given, read_corpora
from fw2v.drift.documents import joined
from fw2v.drift.figure import draw_changes, figure_for
from fw2v.drift.permutations import FEWEST_DOCUMENTS, Permutations, Trial, discovery_rates
from fw2v.drift.results import LEVEL, Change, Drift, Uses
from fw2v.errors import Fw2vError
from fw2v.progress import Listener, Progress
from fw2v.settings.analysis import DriftSettings
from fw2v.settings.files import DriftFiles
from fw2v.settings.models import TrainSettings
from fw2v.system.failures import Failures
from fw2v.system.parallel import map_in_order
from fw2v.system.streams import examples
from fw2v.types import Longs
from fw2v.vectors.cosines import best_rows, units

log = logging.getLogger(__name__)

_NUMBERS_AT_ONCE = 1 << 26
_SPANS_FOR_THREADS = 4  # each has sums of its own for every word
_FEWEST_TESTED = 10  # words


def _neighbours(
    corpora: Corpora, contexts: Contexts, side: int, among: Longs, rows: Sequence[int], top: int
) -> Iterator[list[str]]:
    """The words of `among` whose contexts on a side are most like those of each of `rows`."""
    spans = joined(corpora.documents[side], _SPANS_FOR_THREADS)
    sums, uses = (by_span.sum(axis=0) for by_span in contexts.summed(among, spans))
    mean = sums.sum(axis=0, dtype=float) / max(uses.sum(), 1)
    vectors = units(sums - np.outer(uses, mean).astype(np.float32))
    words, places = corpora.vocabulary.words, np.searchsorted(among, rows)
    for batch in np.array_split(places, 1 + len(places) * len(among) // _NUMBERS_AT_ONCE):
        for place, cosines in zip(batch, vectors[batch] @ vectors.T, strict=True):
            yield [words[row] for row in among[best_rows(cosines, top, [place])]]


def _trials(corpora: Corpora, contexts: Contexts, rows: Longs, runs: int) -> Iterator[Trial | None]:
    (before, after), settings = corpora.documents, corpora.settings
    permutations = Permutations(
        contexts.backgrounds(before + after), len(before), runs, settings.seed
    )
    at_once = max(1, _NUMBERS_AT_ONCE // (len(before + after) * settings.size))
    for first in range(0, len(rows), at_once):
        corpora.series.listener(Progress("Dealing", first, len(rows)))
        sums, uses = contexts.summed(rows[first : first + at_once], before + after)
        by_word = zip(sums.swapaxes(0, 1), uses.T, strict=True)
        with threadpool_limits(1):
            yield from map_in_order(lambda own: permutations.trial(*own), by_word, settings.threads)


def _too_small(words: int, asked: DriftSettings) -> Fw2vError:
    return Fw2vError(
        f"The corpora are too small or too unlike to judge: only {words} word(s) occur "
        f"{asked.min_uses:,} times and in {FEWEST_DOCUMENTS} documents on each side. "
        "Use more text, or lower -min-uses."
    )


def _compare(corpora: Corpora, asked: DriftSettings) -> Drift:
    words, chosen = corpora.vocabulary.words, corpora.rows_of(asked.words)
    old, new = counts = corpora.counts(0), corpora.counts(1)
    frequent = np.flatnonzero(np.minimum(old, new) >= asked.min_uses)
    if len(frequent) < _FEWEST_TESTED:
        raise _too_small(len(frequent), asked)
    vectors = corpora.train(corpora.spool, corpora.vocabulary.counts, 0, "Training")
    contexts = Contexts(corpora.spool, vectors.matrix, old + new, corpora.settings)
    tried = zip(frequent.tolist(), _trials(corpora, contexts, frequent, asked.runs), strict=True)
    trials = {row: trial for row, trial in tried if trial}
    if len(trials) < _FEWEST_TESTED:
        raise _too_small(len(trials), asked)
    rates = discovery_rates(list(trials.values()))
    q = dict(zip(trials, rates.tolist(), strict=True))

    top = (asked.top or None) if "top" in asked.given() or not chosen else None
    listed = sorted(q.keys() & (chosen or q), key=lambda row: (q[row], -trials[row].change, row))
    listed = listed[:top]
    near = [
        _neighbours(
            corpora, contexts, side, np.flatnonzero(own >= asked.min_uses), listed, asked.neighbors
        )
        for side, own in enumerate(counts)
    ]

    def uses_of(rows: Sequence[int]) -> list[Uses]:
        return [Uses(words[row], int(old[row]), int(new[row])) for row in rows]

    def only(here: Longs, there: Longs) -> list[int]:
        rows = chosen or np.flatnonzero(here >= asked.min_uses).tolist()
        return sorted((r for r in rows if here[r] and not there[r]), key=lambda r: -here[r])[:top]

    gone, come = only(old, new), only(new, old)
    rare = uses_of([row for row in chosen if row not in q and bool(old[row]) == bool(new[row])])
    if rare:
        log.warning(
            f"Too rare to test: {examples(own.word for own in rare)}. A word needs "
            f"{asked.min_uses:,} uses (-min-uses) and {FEWEST_DOCUMENTS} documents on each side."
        )
    changes = [
        Change(words[row], trials[row].change, q[row], int(old[row]), int(new[row]), *both)
        for row, *both in zip(listed, *near, strict=True)
    ]
    return Drift(changes, uses_of(gone), uses_of(come), rare, len(q), int(np.sum(rates <= LEVEL)))


def find_drift(
    before: Given,
    after: Given,
    files: DriftFiles,
    asked: DriftSettings,
    settings: TrainSettings,
    listener: Listener,
) -> tuple[Drift, Failures]:
    """Return what was found, and any failure of `-plot`, which is yet to be raised."""
    if asked.runs * LEVEL < 1:
        log.warning(
            f"With -runs {asked.runs}, a word that changed alone cannot reach q ≤ {LEVEL}. "
            "More runs cost little, as they train nothing."
        )
    failures = Failures()
    with contextlib.ExitStack() as figure:
        axes = figure.enter_context(figure_for(files.plot)) if files.plot else None
        sides = {"-before": before, "-after": after}
        with read_corpora(sides, files, settings, listener) as corpora:
            found = _compare(corpora, asked)
        if files.plot:
            with failures.deferring(), figure.pop_all():
                draw_changes(axes, found, chosen=bool(asked.words))
    return found, failures
