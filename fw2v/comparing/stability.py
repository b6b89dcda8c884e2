"""The stability of neighbours under other seeds and samples (Antoniak and Mimno 2018)."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fw2v.comparing.corpora import Corpora, Given, read_corpora
from fw2v.comparing.documents import Span
from fw2v.comparing.results import Neighbor, Neighborhood, Stability
from fw2v.compute.random import random_key, shuffled
from fw2v.errors import SettingError
from fw2v.progress import Listener
from fw2v.settings.analysis import MAX_FOLLOWED, StabilitySettings
from fw2v.settings.files import SeriesFiles
from fw2v.settings.models import TrainSettings
from fw2v.text.spool import Spool
from fw2v.text.tokenizer import UNKNOWN
from fw2v.types import LINE_END, Flags, Floats, Longs
from fw2v.vectors.cosines import best_rows
from fw2v.vectors.word_vectors import WordVectors

_VERDICTS = {"stable": 0.5, "partly stable": 0.25, "unstable": 0}  # from this stability up


def subsample(documents: Sequence[Span], fraction: float, seed: int, run: int) -> list[Span]:
    """Draw documents without replacement, as a repeat would make rare words look related.

    Odd runs reverse the previous run's order, so that all documents are used evenly.
    """
    order = shuffled(len(documents), random_key(seed, "sample", run // 2))[:: -1 if run % 2 else 1]
    return [documents[k] for k in sorted(order[: round(fraction * len(documents))])]


def _fill(sample: Spool, corpora: Corpora, documents: Sequence[Span]) -> Longs:
    """Copy `documents` into `sample`, apply -min-count, and return the word counts."""
    for start, stop in documents:
        for ids in corpora.spool.pieces(start, stop):
            sample.append(ids)
        sample.append(np.array([LINE_END], np.int32))
    counts = sample.counts(len(corpora.vocabulary.words))
    if corpora.series.given is None:
        counts[counts < corpora.settings.min_count] = 0
    sample.rewrite(np.where(counts, np.arange(len(counts)), UNKNOWN).astype(np.int32), sample)
    return counts


class _Tally:
    """One word's neighbours, over the runs whose subsample contains it."""

    def __init__(self, row: int, words: int) -> None:
        self.row, self._nearest = row, Counter[int]()
        self._cosines: Floats = np.zeros(words, np.float32)  # summed
        self._present: list[Flags] = []
        self._listed = 0

    def add(self, vectors: WordVectors, present: Flags, top: int) -> None:
        if present[self.row]:
            cosines = vectors.cosines(vectors.unit_vectors([self.row])[0], 0, len(vectors))
            nearest = best_rows(np.where(present, cosines, -np.inf), top, [self.row])
            self._nearest.update(nearest.tolist())
            self._listed = max(self._listed, len(nearest))
            self._cosines += cosines * present
            self._present.append(present)

    def result(self, words: list[str], count: int, options: StabilitySettings) -> Neighborhood:
        runs, neighbours = options.runs, []
        for row, times in self._nearest.items():
            together = sum(int(present[row]) for present in self._present)
            cosine = float(self._cosines[row]) / together
            neighbours.append(Neighbor(words[row], times / runs, cosine))
        neighbours.sort(key=lambda near: (-near.share, -near.cosine))
        agreements = sum(times * (times - 1) for times in self._nearest.values())
        stability = agreements / (runs * (runs - 1) * max(self._listed, 1))
        verdict = next(name for name, floor in _VERDICTS.items() if stability >= floor)
        return Neighborhood(words[self.row], count, stability, verdict, neighbours[: options.top])


def find_stability(
    corpus: Given,
    files: SeriesFiles,
    options: StabilitySettings,
    settings: TrainSettings,
    listener: Listener,
) -> Stability:
    if not options.words:
        raise SettingError("-words names no word.")
    with read_corpora({"-train": corpus}, files, settings, listener) as corpora:
        words, rows = corpora.vocabulary.words, corpora.rows_of(options.words)
        if len(rows) > MAX_FOLLOWED:
            raise SettingError(f"-words takes at most {MAX_FOLLOWED:,} words at a time.")
        tallies = [_Tally(row, len(words)) for row in rows]
        for run in range(options.runs):
            documents = subsample(corpora.documents[0], options.fraction, settings.seed, run)
            with Spool() as sample:
                counts = _fill(sample, corpora, documents)
                vectors = corpora.train(sample, counts, run, f"Run {run + 1} of {options.runs}")
            present = counts > 0
            for tally in tallies:
                tally.add(vectors, present, options.top)
        uses = corpora.counts(0)
    return Stability([t.result(words, int(uses[t.row]), options) for t in tallies], options.runs)
