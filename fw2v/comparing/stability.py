"""The stability of neighbours under other seeds and samples (Antoniak and Mimno 2018)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fw2v.comparing.corpora import read_corpora
from fw2v.comparing.parts import Given
from fw2v.comparing.results import Result
from fw2v.errors import SettingError
from fw2v.formats.tables import TABLE_FORMATS, Table, aligned, printable_cell
from fw2v.progress import Listener
from fw2v.settings.analysis import MAX_FOLLOWED, StabilitySettings
from fw2v.settings.files import SeriesFiles
from fw2v.settings.models import TrainSettings
from fw2v.types import Flags, Floats
from fw2v.vectors.cosines import best_rows
from fw2v.vectors.word_vectors import WordVectors

_VERDICTS = {"stable": 0.5, "partly stable": 0.25, "unstable": 0}  # from this stability up


@dataclass(frozen=True)
class Neighbor:
    word: str
    share: float
    cosine: float


@dataclass(frozen=True)
class Neighborhood:
    word: str
    count: int
    stability: float
    verdict: str
    neighbors: list[Neighbor]


@dataclass(frozen=True)
class Stability(Result):
    words: list[Neighborhood]
    runs: int

    def as_table(self) -> str:
        blocks = []
        for item in self.words:
            rows = [[f"  {n.word}", f"{n.share:.0%}", f"{n.cosine:.3f}"] for n in item.neighbors]
            word = f"{printable_cell(item.word)} ({item.count:,} uses)"
            verdict = f"is {item.verdict}: two runs share {item.stability:.0%} of its neighbours"
            blocks.append(
                f"{word} {verdict}.\n" + aligned([["  neighbour", "share", "cosine"], *rows])
            )
        return "\n\n".join(blocks)

    def as_csv(self) -> str:
        rows = [["word", "count", "stability", "verdict", "neighbor", "share", "cosine"]]
        for item in self.words:
            start = [item.word, str(item.count), f"{item.stability:.3f}", item.verdict]
            cells = [[n.word, f"{n.share:.3f}", f"{n.cosine:.3f}"] for n in item.neighbors]
            rows += [start + near for near in cells or [["", "", ""]]]
        return TABLE_FORMATS["csv"](Table(rows, []))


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
            phase = f"Run {run + 1} of {options.runs}"
            vectors, counts = corpora.train_on_sample(options.fraction, run, phase)
            present = counts > 0
            for tally in tallies:
                tally.add(vectors, present, options.top)
        (uses,) = corpora.counts()
    return Stability([t.result(words, int(uses[t.row]), options) for t in tallies], options.runs)
