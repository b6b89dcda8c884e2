"""Training matrices that a program holds, on a vocabulary of its choice, an epoch at a time."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from fw2v.compat.keys import KeyedCorpus
from fw2v.corpus.vocabulary import Vocabulary
from fw2v.progress import log
from fw2v.runs.pipeline import Pipeline
from fw2v.settings.models import TrainSettings
from fw2v.sgd.huffman import Paths
from fw2v.tokens.tokenizer import UNKNOWN
from fw2v.types import Doubles, Floats, Longs
from fw2v.word2vec.parameters import init_uniform
from fw2v.word2vec.trainer import Word2vecTrainer

Continuation = tuple[Pipeline, Word2vecTrainer]


def grown(matrices: Mapping[str, Floats], words: int, settings: TrainSettings) -> dict[str, Floats]:
    """Return `matrices` with untrained rows up to `words`, and a new tree, as its nodes change."""
    names = ["inputs"] + ["outputs"] * settings.has_outputs + ["tree"] * settings.hs
    larger = {name: np.zeros((words, settings.size), np.float32) for name in names}
    init_uniform(larger["inputs"], settings)
    for name in larger.keys() & matrices.keys() - {"tree"}:
        larger[name][: len(matrices[name])] = matrices[name]
    return larger


def continuation(
    matrices: Mapping[str, Floats],
    rows: Mapping[Any, int],
    counts: Longs,
    multipliers: Doubles,
    corpus: KeyedCorpus,
    settings: TrainSettings,
    tree: Paths | None,
) -> Continuation | None:
    """Return a trainer that is yet to be filled with `matrices`, or None if the corpus is no use.

    `rows` gives each key's row, in the order of the rows.
    """
    spool = corpus.spool
    mapping = np.array([rows.get(key, UNKNOWN) for key in corpus.keys], np.int32)
    mapping[counts[mapping.clip(0)] == 0] = UNKNOWN
    spool.rewrite(mapping, spool)
    if spool.longest_line < 2 or np.count_nonzero(counts) < 2:
        log.warning("No sentence has two words of the vocabulary, so nothing was trained.")
        return None
    words, tokens = list(map(str, rows)), int(corpus.counts.sum())
    vocabulary = Vocabulary(words, counts, corpus.sentences, tokens, len(corpus.keys), tree=tree)
    pipeline = Pipeline(settings, spool, vocabulary)
    trainer = cast(Word2vecTrainer, pipeline.build())
    trainer.set_rate_multipliers(multipliers)
    trainer.starts_trained = any(matrices[name].any() for name in matrices.keys() - {"inputs"})
    return pipeline, trainer
