"""The two usual ways to measure drift, which retrain for every permutation of the documents."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import fw2v
from fw2v.comparing.corpora import Corpora, read_corpora
from fw2v.comparing.permutations import WordTest, q_values
from fw2v.engine.dispatcher import BlockTrainer
from fw2v.engine.schedule import Block
from fw2v.kernels import Segment
from fw2v.progress import ignore
from fw2v.settings.analysis import DriftSettings
from fw2v.settings.files import SeriesFiles
from fw2v.settings.models import TrainSettings
from fw2v.sgd.windows import Windows
from fw2v.text.spool import Spool
from fw2v.types import LINE_END, Doubles, Flags, Floats
from fw2v.vectors.cosines import units
from fw2v.word2vec.trainer import Word2vecTrainer
from fw2v.word2vec.worker import Word2vecWorker

Method = Callable[[Corpora, Flags, int], tuple[Floats, Floats]]


def _copy(corpora: Corpora, chosen: Flags, spool: Spool, shift: int = 0) -> None:
    spans = np.array(corpora.documents[0] + corpora.documents[1])
    for start, stop in spans[chosen].tolist():
        for ids in corpora.spool.pieces(start, stop):
            spool.append(np.where(ids == LINE_END, ids, ids + shift))


def by_alignment(corpora: Corpora, early: Flags, run: int) -> tuple[Floats, Floats]:
    models = []
    for side, chosen in enumerate((early, ~early)):
        with Spool() as spool:
            _copy(corpora, chosen, spool)
            counts = spool.counts(len(corpora.vocabulary.words))
            models.append(corpora.train_on(spool, counts, 2 * run + side, "Training"))
    return models[0].matrix, fw2v.align(*models).vectors.matrix


class _Referencing(Word2vecTrainer):
    """Temporal referencing, in which a word has an input vector per side and one output vector."""

    def _segment(self, windows: Windows, block: Block) -> Segment:
        segment = super()._segment(windows, block)
        windows.inputs[:] = windows.words
        windows.words[:] %= len(self._totals) // 2
        return segment

    def _new_worker(self, threads: int) -> BlockTrainer:
        worker = Word2vecWorker(self.parameters, threads, self.schedule.block_length)
        windows = Windows.allocate(self._block_tokens, separate_inputs=True)
        return functools.partial(self._train_block, worker, windows)


def by_referencing(corpora: Corpora, early: Flags, run: int) -> tuple[Floats, Floats]:
    counts = corpora.vocabulary.counts
    words, settings = len(counts), corpora.settings.amended({"seed": run})
    with Spool() as spool:
        _copy(corpora, early, spool)
        _copy(corpora, ~early, spool, words)
        doubled = replace(corpora.vocabulary, counts=np.append(counts, 0 * counts))
        trainer = _Referencing(spool, doubled, settings)
        trainer.parameters.keep_thresholds[words:] = trainer.parameters.keep_thresholds[:words]
        trainer.run(ignore)
    return trainer.vectors()[:words], trainer.vectors()[words:]


BASELINES: dict[str, Method] = {"alignment": by_alignment, "referencing": by_referencing}


def _frequency_residuals(distances: Doubles, uses: Doubles) -> Doubles:
    """Subtract each word's mean distance, and the part that its counts in a permutation predict."""
    rare, common = np.log1p(uses.min(axis=2)), np.log1p(uses.max(axis=2))
    terms = np.stack([rare, common, rare**2, common**2, rare * common], axis=2)
    terms -= terms.mean(axis=1, keepdims=True)
    centred = distances - distances.mean(axis=1, keepdims=True)
    slopes = np.linalg.lstsq(terms.reshape(-1, 5), centred.ravel(), rcond=None)[0]
    return centred - terms @ slopes


def baseline_q_values(method: Method, before: Path, after: Path, runs: int) -> dict[str, float]:
    """Return each word's q-value, strongest first, from the logarithm of its cosine distance."""
    sides = {"-before": [str(before)], "-after": [str(after)]}
    with read_corpora(sides, SeriesFiles(), TrainSettings.declare({}), ignore) as corpora:
        words, least = corpora.vocabulary.words, np.minimum(corpora.counts(0), corpora.counts(1))
        rows = np.flatnonzero(least >= DriftSettings().min_uses)
        spans = corpora.documents[0] + corpora.documents[1]
        counts = np.array([corpora.spool.counts(len(words), *span)[rows] for span in spans])
        early = np.repeat([True, False], list(map(len, corpora.documents)))
        rng, distances, uses = np.random.default_rng(0), [], []
        for run in range(1 + runs):
            permuted = rng.permutation(early) if run else early
            old, new = method(corpora, permuted, run)
            distances.append(np.log(1 - (units(old[rows]) * units(new[rows])).sum(axis=1)))
            uses.append(
                np.column_stack([counts[permuted].sum(axis=0), counts[~permuted].sum(axis=0)])
            )
    scores = _frequency_residuals(np.column_stack(distances), np.stack(uses, axis=1))
    rates = q_values([WordTest(row.astype(np.float32), 0, (0, 0)) for row in scores])
    order = np.lexsort((-scores[:, 0] / scores[:, 1:].std(axis=1), rates))
    return {words[rows[k]]: rates[k] for k in order}
